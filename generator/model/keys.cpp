#include "generator/model/keys.hpp"

#include <algorithm>

#include "generator/model/types.hpp"
#include "generator/support/hash.hpp"

namespace gemmsmith {
namespace {

char letter_of(Group group, bool capital = false) { return (capital ? "MNKBR" : "mnkbr")[static_cast<int>(group)]; }

std::string_view class_of(Type type) {
  if (bytes_of(type) == 2) return "16";
  return is_fp8(type) ? "8" : name_of(type);
}

char layout_of(const Contraction& canonical, Operand operand) {
  const Mode* fastest = canonical.fastest_mode(operand);
  if (fastest == nullptr) return '0';
  const int vector = useful_alignment_bytes / canonical.element_bytes(operand);
  const auto keeps_alignment = [&](const Mode& mode) {
    return &mode == fastest ? mode.stride[operand] == 1 : mode.stride[operand] % vector == 0;
  };
  return letter_of(fastest->group, canonical.operands[operand].alignment_bytes < useful_alignment_bytes ||
                                       !std::ranges::all_of(canonical.modes, keeps_alignment));
}

template <class Value>
void append_bytes(std::string& key, const Value* values, std::size_t count) {
  key.append(reinterpret_cast<const char*>(values), count * sizeof(Value));
}

/// It names modes by their places, so that renaming indices changes nothing.
std::string structure_key(const Contraction& canonical) {
  const Structure& s = canonical.structure();
  std::vector<i64> numbers{canonical.swapped ? 1 : 0, canonical.mode_of(s.ragged), canonical.mode_of(s.gate),
                           s.nonzeros.value_or(-1)};
  const auto add = [&](auto... more) { (numbers.push_back(static_cast<i64>(more)), ...); };
  if (const auto& t = s.triangle)
    add('t', t->uplo, canonical.mode_of(t->row), canonical.mode_of(t->column), t->hermitian);
  if (const auto& t = s.triangular) add('a', t->uplo, t->unit, t->solves);
  for (const Window& w : s.windows) {
    add('w', w.operand, canonical.mode_of(w.position), canonical.mode_of(w.tap), w.stride, w.dilation, w.padding,
        canonical.own_extent(w.operand, w.position));
  }
  for (const Operand input : {operand_a, operand_b}) {
    if (const auto label = canonical.label_of(indices_of(input))) add('g', canonical.own_extent(input, *label));
  }
  for (int operand = operand_count; operand < canonical.operand_end(); ++operand) {
    add(canonical.storage(operand).location.buffer);
    for (const Mode& mode : canonical.modes) add(canonical.block_bits(static_cast<Operand>(operand), mode));
  }
  std::string key;
  append_bytes(key, numbers.data(), numbers.size());
  if (!s.members) return key;
  std::string members(1, s.members->device_pointers ? 'd' : 'h');
  append_bytes(members, s.members->extents.data(), s.members->extents.size());
  for (const std::vector<i64>& strides : s.members->strides) append_bytes(members, strides.data(), strides.size());
  return key + digest_of(members);
}

}  // namespace

std::string exact_key(const Contraction& canonical, Compute compute) {
  std::string key(1, static_cast<char>(compute));
  key.reserve(32 + canonical.modes.size() * (1 + sizeof(i64) * (1 + canonical.operand_end())));
  for (int operand = 0; operand < canonical.operand_end(); ++operand) {
    const Storage& storage = canonical.storage(operand);
    key += {static_cast<char>(storage.type), static_cast<char>(storage.conjugate),
            static_cast<char>(std::min(storage.alignment_bytes, useful_alignment_bytes))};
  }
  const Fusion& fusion = canonical.fusion;
  key += {static_cast<char>(fusion.device_scalars), static_cast<char>(fusion.scaled), static_cast<char>(fusion.biased),
          static_cast<char>(fusion.activation), static_cast<char>(canonical.operands[operand_d].table_stride != 0)};
  for (const Mode& mode : canonical.modes) {
    key += letter_of(mode.group);
    append_bytes(key, &mode.extent, 1);
    append_bytes(key, mode.stride.data(), canonical.operand_end());
  }
  if (canonical.usual) return key;
  const Expression& epilogue = canonical.expression();
  append_bytes(key, epilogue.nodes, epilogue.size);
  append_bytes(key, epilogue.constants, epilogue.constant_count);
  return canonical.source ? key + structure_key(canonical) : key;
}

Size size_of(const Contraction& canonical) {
  return {canonical.extent(Group::m), canonical.extent(Group::n), canonical.extent(Group::k),
          canonical.extent(Group::batch) * canonical.extent(Group::broadcast)};
}

std::string operation_of(const Contraction& canonical) {
  const Structure& s = canonical.structure();
  std::string text;
  if (const int mode = canonical.mode_of(s.ragged); mode >= 0)
    (text += "+ragged-") += letter_of(canonical.modes[mode].group);
  if (s.gate) text += "+gate";
  if (s.triangle) text += "+triangle";
  if (s.triangular) text += s.triangular->solves ? "+trsm" : "+trmm";
  if (s.nonzeros) text += "+csr";
  if (s.members) text += "+list";
  if (!s.windows.empty()) text += "+windows";
  if (canonical.label_of(operand_indices_a) || canonical.label_of(operand_indices_b)) text += "+gather";
  if (std::ranges::any_of(canonical.extras, &Storage::within_sum)) text += "+blocks";
  if (is_packed(canonical.operands[operand_a].type) || is_packed(canonical.operands[operand_b].type)) text += "+packed";
  return text;
}

std::string class_of(const Contraction& canonical, Compute compute) {
  std::string text(class_of(canonical.operands[operand_a].type));
  for (const Operand operand : {operand_b, operand_d}) (text += '.') += class_of(canonical.operands[operand].type);
  if (compute != Compute::standard) (text += '.') += name_of(compute);
  text += '/';
  for (const Mode& mode : canonical.modes) {
    if (mode.group != Group::batch) text += letter_of(mode.group);
  }
  text += '/';
  for (const Operand operand : {operand_a, operand_b, operand_d}) text += layout_of(canonical, operand);
  return canonical.source ? text + operation_of(canonical) : text;
}

}  // namespace gemmsmith
