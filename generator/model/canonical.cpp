#include "generator/model/canonical.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>
#include <tuple>

#include "generator/model/types.hpp"
#include "generator/model/view.hpp"
#include "generator/support/error.hpp"
#include "generator/support/small_vector.hpp"

namespace gemmsmith {
namespace {

Storage storage_of(const Problem& problem, Operand role) {
  const Tensor& tensor = problem.tensor(role);
  return {.type = tensor.type,
          .location = {static_cast<Buffer>(role)},
          .conjugate = tensor.conjugate && is_complex(tensor.type),
          .table_stride = problem.pointer_batch && role < operand_count ? nominal_batch_stride(problem, role) : 0,
          .within_sum = is_within_sum(problem, role)};
}

/// The labels that the problem's structure speaks of.
std::set<Label> structured_labels(const Problem& problem) {
  const Structure& structure = problem.structure;
  std::set<Label> labels;
  for (const std::optional<Label>& label : {structure.ragged, structure.gate, problem.label_of(operand_group_ends),
                                            problem.label_of(operand_indices_a), problem.label_of(operand_indices_b)}) {
    if (label) labels.insert(*label);
  }
  if (structure.triangle) labels.insert({structure.triangle->row, structure.triangle->column});
  if (structure.triangular || structure.nonzeros) labels.insert({problem.row_label(), problem.summed_label(operand_a)});
  for (const Window& window : structure.windows) labels.insert({window.position, window.tap});
  for (const Operand input : {operand_a, operand_b}) {
    if (is_packed(problem.tensors[input].type)) labels.insert(problem.summed_label(input));
  }
  for (const auto& [role, tensor] : problem.extras) {
    for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
      if (problem.own_extent(role, i) > 1 && is_within_sum(problem, role)) labels.insert(tensor.labels[i]);
    }
  }
  return labels;
}

/// Strides say nothing of a labelled mode, which may have one value or be read through indices.
Group group_by_label(const Problem& problem, Label label) {
  if (problem.is_summed(label)) return Group::k;
  if (label == problem.label_of(operand_group_ends)) return Group::batch;
  return output_group(problem.depends_on(operand_a, label) ? 1 : 0, problem.depends_on(operand_b, label) ? 1 : 0);
}

/// A window is a view whose rows overlap, and which starts in the padding.
void slide_windows(const Problem& problem, std::vector<Mode>& modes, Contraction& contraction) {
  const auto mode_of = [&](Label label) { return std::ranges::find(modes, std::optional(label), &Mode::label); };
  for (const Window& window : problem.structure.windows) {
    i64& stride = mode_of(window.position)->stride[window.operand];
    Storage& storage = contraction.operands[window.operand];
    storage.location.offset_bytes -= window.padding * stride * bytes_of(storage.type);
    mode_of(window.tap)->stride[window.operand] = stride * window.dilation;
    stride *= window.stride;
  }
}

/// One mode for each index, with the strides of a diagonal added up. One that no operand varies along has extent 1.
std::vector<Mode> modes_of(const Problem& problem, const std::vector<Listed>& listed, Contraction& contraction) {
  struct Index {
    Label label;
    i64 extent;
  };
  SmallVector<Index, 8> indices;
  for (const auto& [label, extent] : problem.extents) indices.push_back({label, extent});
  const auto place_of = [&](Label label) { return std::ranges::find(indices, label, &Index::label) - indices.begin(); };
  std::vector<Mode> modes(indices.size(), {Group::k});
  for (const Label label : contraction.usual ? std::set<Label>() : structured_labels(problem)) {
    modes.at(place_of(label)) = {
        .group = group_by_label(problem, label), .extent = problem.extents.at(label), .label = label};
  }
  for (int operand = 0; operand < contraction.operand_end(); ++operand) {
    Storage& storage = contraction.storage(operand);
    const auto role = static_cast<Operand>(storage.location.buffer);
    const Tensor& tensor = problem.tensor(role);
    for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
      const Label label = tensor.labels[i];
      const std::size_t place = place_of(label);
      Mode& mode = modes.at(place);
      const i64 extent = indices[place].extent;
      const i64 table_stride = label == problem.pointer_batch ? storage.table_stride : 0;
      const bool stretches = operand >= operand_count && problem.own_extent(role, i) == 1;
      if (stretches || (extent == 1 && table_stride == 0 && !mode.label)) continue;
      if (label == problem.structure.gate && (role == operand_bias || is_scale(role)) && !storage.within_sum) {
        storage.location.offset_bytes =
            listed[operand - operand_count].gate * tensor.strides[i] * bytes_of(tensor.type);
        continue;
      }
      mode.extent = extent;
      // An empty tensor may have any strides, so this sum can wrap; it is then never used.
      mode.stride[operand] = static_cast<i64>(static_cast<u64>(mode.stride[operand]) + tensor.strides[i]);
      if (table_stride != 0) mode.stride[operand] = table_stride;
      if (operand == operand_d && !mode.label)
        mode.group = output_group(mode.stride[operand_a], mode.stride[operand_b]);
    }
  }
  slide_windows(problem, modes, contraction);
  return modes;
}

/// A list's members have nothing in common but their labels. Its modes are those of the largest member, with the list
/// itself as a batch, and only say how large it is.
std::vector<Mode> list_modes(const Problem& problem) {
  std::vector<Mode> modes{{Group::batch, problem.structure.members->count}};
  for (const auto& [label, extent] : problem.extents) {
    Mode mode{.group = group_by_label(problem, label), .extent = std::max<i64>(extent, 1), .label = label};
    for (int operand = 0; operand < operand_count; ++operand) {
      const Tensor& tensor = problem.tensors[operand];
      for (std::size_t i = 0; i < tensor.labels.size(); ++i)
        mode.stride[operand] += tensor.labels[i] == label && extent > 0 ? tensor.strides[i] % (i64{1} << 40) : 0;
    }
    if (mode.group != Group::broadcast || problem.tensors[operand_d].has(label)) modes.push_back(mode);
  }
  return modes;
}

/// With no output, nothing else matters; with no terms, A and B do not.
void simplify_if_empty(std::vector<Mode>& modes) {
  const auto has_empty = [&](bool summed) {
    return std::any_of(modes.begin(), modes.end(),
                       [&](const Mode& mode) { return mode.extent == 0 && (mode.group == Group::k) == summed; });
  };
  if (has_empty(false)) {
    modes = {Mode{Group::m, 0}};
  } else if (has_empty(true)) {
    std::erase_if(modes, [](const Mode& mode) { return mode.group == Group::k && !mode.label; });
    for (Mode& mode : modes) {
      if (mode.group != Group::k) mode.group = Group::broadcast;
      mode.stride[operand_a] = mode.stride[operand_b] = 0;
    }
    modes.push_back({Group::k, 0});
  }
}

/// Counts a mode from its other end if that makes more of its strides positive.
void prefer_positive_strides(Mode& mode, Contraction& contraction) {
  const auto sign = [&](Operand operand) { return std::clamp<i64>(mode.stride[operand], -1, 1); };
  if (mode.label || 2 * sign(operand_a) + 2 * sign(operand_b) + 3 * sign(operand_d) >= 0) return;
  for (int operand = 0; operand < contraction.operand_end(); ++operand) {
    Storage& storage = contraction.storage(operand);
    storage.location.offset_bytes += (mode.extent - 1) * mode.stride[operand] * bytes_of(storage.type);
    mode.stride[operand] = -mode.stride[operand];
  }
}

bool may_fold(const Mode& inner, const Mode& outer, int operands) {
  if (outer.group != inner.group || &outer == &inner || outer.label || inner.label) return false;
  int operand = 0;
  while (operand < operands && continues(inner, outer, all_tensors[operand])) ++operand;
  return operand == operands;
}

bool fold_one_pair(std::vector<Mode>& modes, int operands) {
  for (Mode& inner : modes) {
    const auto outer = std::ranges::find_if(modes, [&](const Mode& mode) { return may_fold(inner, mode, operands); });
    if (outer == modes.end()) continue;
    inner.extent *= outer->extent;
    modes.erase(outer);
    return true;
  }
  return false;
}

std::size_t place_in(const Tensor& tensor, Label label) {
  return std::ranges::find(tensor.labels, label) - tensor.labels.begin();
}

/// The limit leaves room to round any extent up to whole tiles.
void refuse_endless(const Contraction& contraction) {
  constexpr i64 limit = i64{1} << 62;
  if (contraction.extent(Group::k) >= limit) {
    throw Error(ErrorKind::unsupported, "each element of D would be a sum of 2^62 terms or more");
  }
  if (contraction.outputs() >= limit) throw Error(ErrorKind::unsupported, "D has 2^62 elements or more");
}

}  // namespace

std::optional<Operand> Contraction::place_of(Operand role) const {
  for (int operand = operand_count; operand < operand_end(); ++operand) {
    if (storage(operand).location.buffer == static_cast<Buffer>(role)) return static_cast<Operand>(operand);
  }
  return std::nullopt;
}

const Structure& Contraction::structure() const {
  static const Structure dense;
  return source ? source->structure : dense;
}

int Contraction::mode_of(std::optional<Label> label) const {
  const auto mode = std::ranges::find(modes, label, &Mode::label);
  return !label || mode == modes.end() ? -1 : static_cast<int>(mode - modes.begin());
}

i64 Contraction::own_extent(Operand role, Label label) const {
  return source->own_extent(role, place_in(source->tensor(role), label));
}

i64 Contraction::own_stride(Operand role, Label label) const {
  return source->tensor(role).strides[place_in(source->tensor(role), label)];
}

int Contraction::block_bits(Operand operand, const Mode& mode) const {
  const auto role = static_cast<Operand>(storage(operand).location.buffer);
  if (!storage(operand).within_sum || mode.stride[operand] == 0) return 0;
  return source->block_bits(role, place_in(source->tensor(role), mode.label.value()));
}

i64 Contraction::extent(Group group) const {
  i64 product = 1;
  for (const Mode& mode : modes) product *= mode.group == group ? mode.extent : 1;
  return product;
}

i64 Contraction::outputs() const {
  i64 product = 1;
  for (const Mode& mode : modes) product *= mode.group != Group::k ? mode.extent : 1;
  return product;
}

const Mode* Contraction::fastest_mode(Operand operand) const {
  const Mode* fastest = nullptr;
  for (const Mode& mode : modes) {
    const i64 stride = std::abs(mode.stride[operand]);
    if (stride != 0 && (fastest == nullptr || stride < std::abs(fastest->stride[operand]))) fastest = &mode;
  }
  return fastest;
}

double Contraction::distinct_bytes(Operand operand) const {
  double elements = 1;
  double span = 1;
  for (const Mode& mode : modes) {
    if (mode.stride[operand] != 0) elements *= static_cast<double>(mode.extent);
    span += static_cast<double>(std::abs(mode.stride[operand]) * (mode.extent - 1));
  }
  if (storage(operand).type == Type::packed_i4) elements /= 2;
  return std::min(elements, span) * element_bytes(operand);
}

Group output_group(i64 stride_a, i64 stride_b) {
  if (stride_a != 0) return stride_b != 0 ? Group::batch : Group::m;
  return stride_b != 0 ? Group::n : Group::broadcast;
}

void fold_modes(Contraction& contraction) {
  std::vector<Mode>& modes = contraction.modes;
  std::erase_if(modes,
                [&](const Mode& mode) { return mode.extent == 1 && !mode.label && !contraction.picks_pointer(mode); });
  const auto key = [](const Mode& mode) {
    return std::make_tuple(mode.group, std::abs(mode.stride[operand_d]), std::abs(mode.stride[operand_a]),
                           std::abs(mode.stride[operand_b]), mode.extent, std::cref(mode.stride));
  };
  std::sort(modes.begin(), modes.end(), [&](const Mode& x, const Mode& y) { return key(x) < key(y); });
  while (fold_one_pair(modes, contraction.operand_end())) {
  }
}

Contraction swap_operands(Contraction contraction) {
  std::swap(contraction.operands[operand_a], contraction.operands[operand_b]);
  contraction.swapped = !contraction.swapped;
  for (Mode& mode : contraction.modes) {
    std::swap(mode.stride[operand_a], mode.stride[operand_b]);
    if (mode.group == Group::m || mode.group == Group::n) mode.group = mode.group == Group::m ? Group::n : Group::m;
  }
  fold_modes(contraction);
  return contraction;
}

Contraction canonical_form(const Problem& problem, const Conditions& conditions) {
  Contraction contraction{.compute = problem.compute, .fusion = problem.fusion(), .usual = problem.is_usual()};
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d})
    contraction.operands[operand] = storage_of(problem, operand);
  const std::vector<Listed> listed = list_operands(problem);
  for (const Listed& extra : listed) contraction.extras.push_back(storage_of(problem, extra.role));
  if (!contraction.usual || contraction.fusion != Fusion{}) contraction.epilogue = lower_epilogue(problem, listed);
  contraction.modes = modes_of(problem, listed, contraction);
  if (problem.structure.members ||
      std::ranges::any_of(contraction.modes, [](const Mode& mode) { return mode.label.has_value(); }) ||
      std::ranges::any_of(contraction.extras, &Storage::within_sum)) {
    contraction.source = std::make_shared<const Problem>(problem);
  }
  if (problem.structure.members) contraction.modes = list_modes(problem);
  simplify_if_empty(contraction.modes);
  refuse_endless(contraction);
  for (Mode& mode : contraction.modes) prefer_positive_strides(mode, contraction);
  for (int operand = 0; operand < contraction.operand_end(); ++operand) {
    Storage& storage = contraction.storage(operand);
    const int least = is_packed(storage.type) ? 16 : bytes_of(storage.type);
    const auto role = static_cast<Operand>(storage.location.buffer);
    const int promised = gains_by_alignment(role) ? std::clamp(conditions.alignment_bytes[role], least, 256) : least;
    storage.alignment_bytes = power_of_two_in(storage.location.offset_bytes, promised);
  }
  fold_modes(contraction);
  const Mode* fastest = contraction.fastest_mode(operand_d);
  if (fastest != nullptr && fastest->group == Group::m) contraction = swap_operands(std::move(contraction));
  return contraction;
}

std::string describe(const Contraction& contraction) {
  constexpr std::array group_names{"M", "N", "K", "batch", "broadcast"};
  std::string text;
  const auto heading = [&](Operand operand) {
    const Operand role =
        operand < operand_count ? operand : static_cast<Operand>(contraction.storage(operand).location.buffer);
    return fmt::format("{}in {}", operand == operand_a ? "stride " : "", name_of(role));
  };
  const auto add_row = [&](const char* group, const auto& extent, const auto& cell) {
    text += fmt::format("{:<10}{:>12}", group, extent);
    for (const Operand operand : std::span(all_tensors).first(contraction.operand_end()))
      text += fmt::format("{:>{}}", cell(operand), std::max<std::size_t>(14, heading(operand).size() + 2));
  };
  add_row("group", "extent", heading);
  text += '\n';
  for (const Mode& mode : contraction.modes) {
    add_row(group_names[static_cast<int>(mode.group)], mode.extent, [&](Operand operand) {
      return contraction.picks_pointer(mode, operand) ? "pointers" : std::to_string(mode.stride[operand]);
    });
    text += mode.label ? fmt::format("  index {}\n", label_text(*mode.label)) : "\n";
  }
  if (contraction.swapped) text += "A and B have changed places.\n";
  return text;
}

}  // namespace gemmsmith
