#include "generator/families/general/forms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "generator/emit/unit.hpp"
#include "generator/families/general/route.hpp"
#include "generator/kernels/general/arguments.hpp"
#include "generator/model/types.hpp"
#include "generator/support/lru_cache.hpp"

namespace gemmsmith {
namespace {

Refusal check_general_rules(const Solution& s) {
  const auto is_simple = [](const Sides& sides) { return sides.size() <= 1; };
  if (s.general == General::yes) return "a general tiled kernel names its layout, as in general=kn";
  if (!std::ranges::all_of(s.sides, is_simple)) return "a general kernel has one side for each group";
  if (s.lead > 0) return "a general kernel has no lead";
  if (s.stream || s.cluster_k > 1) return "a general kernel splits its sum only through workspace";
  if (s.producers > 0 && (gathers(s) || product_of(s.sides_of(Group::batch)) > 1))
    return "with a producer, a general kernel loads by TMA and has no side along the batch";
  if (stores_by_tma(s.storer)) return s.producers > 0 ? "" : "TMA needs a producer";
  const auto is_power_of_two = [](const Sides& sides) { return std::has_single_bit<u32>(product_of(sides)); };
  if (!std::ranges::all_of(s.sides, is_power_of_two) || !std::has_single_bit<u32>(s.warps_m * s.subtiles))
    return "unless TMA stores D, a general kernel's sides, warps and pieces are powers of two";
  return s.buffers == 1 ? "" : "unless TMA stores D, a general kernel has one buffer";
}

Contraction stand_in(const Solution& s, const Factors& factors) {
  constexpr i64 side = 4096;  // several of any tile
  constexpr i64 matrix = side * side;
  const auto lead = [&](Group group, Operand operand) { return Route::of(s).along(operand) == group ? 1 : side; };
  const i64 d_along_m = s.swap ? 1 : side;
  const i64 d_along_n = s.swap ? side : 1;
  Contraction contraction{.modes = {{Group::m, side, {lead(Group::m, operand_a), 0, d_along_m, d_along_m}},
                                    {Group::n, side, {0, lead(Group::n, operand_b), d_along_n, d_along_n}},
                                    {Group::k, side, {lead(Group::k, operand_a), lead(Group::k, operand_b)}}},
                          .operands = {Storage{factors.a}, Storage{factors.b}, Storage{factors.d}, Storage{factors.d}},
                          .compute = factors.tf32 ? Compute::tf32 : Compute::standard};
  for (Storage& storage : contraction.operands) storage.alignment_bytes = 16;
  if (s.storer == Storer::tma && adds_bias(s, factors.d)) {
    contraction.extras = {Storage{factors.d}};
    contraction.modes[s.swap ? 0 : 1].stride[operand_bias] = 1;
    contraction.epilogue = std::make_shared<const Expression>(biased_epilogue);
  }
  const auto add = [&](Group group, int count) {
    const i64 output = group == Group::k ? 0 : matrix;
    contraction.modes.insert(contraction.modes.end(), count, {group, 2, {matrix, matrix, output, output}});
  };
  add(Group::k, s.producers > 0 ? further_sum_modes : 0);
  add(Group::batch, s.producers > 0 ? further_output_modes : 1);
  return contraction;
}

/// A walk keeps fewer addresses than the loaders that the tiling counts on, so more blocks fit and hide its latency.
int gathering_blocks(const Tiling& tiling, const Target& target) {
  constexpr int most_blocks = 6;
  const kernels::TiledSpec& spec = tiling.spec;
  const int sums = spec.rows.size() * spec.space.size(Group::n) / spec.threads() * tiling.atom.sum_registers;
  const bool is_narrow = spec.operands[operand_a].layout.element_bytes <= 2 && tiling.atom.matrix_map;
  const int others = is_narrow ? 64 : 88;
  int blocks = std::clamp(65536 / spec.threads() / (std::max(sums, 16) + others), 1, most_blocks);
  while (spec.shared.total_bytes > shared_bytes_for(blocks, target)) --blocks;
  return blocks;
}

/// As a list in a kernel's source.
template <class Wanted>
std::string types_where(const Wanted& wanted) {
  std::vector<std::string> names;
  for (const Type type : all_types) {
    if (wanted(type)) names.push_back(fmt::format("Type::{}", name_of(type)));
  }
  return fmt::format("Types<{}>", fmt::join(names, ", "));
}

KernelForm make_form(const Solution& solution, const Factors& factors, const Target& target) {
  KernelForm form;
  form.refusal = make_stand_in(solution, factors, target, form.tiling);
  if (!form.refusal.empty()) return form;
  const Tiling& tiling = form.tiling;
  form.kernel = stores_by_tma(solution.storer)
                    ? tiled_kernel(solution.family, tiling.unit())
                    : general_kernel(solution.family, tiling.unit(),
                                     types_where([&](Type type) { return has_output(factors.a, type); }));
  return form;
}

}  // namespace

Factors Factors::of(const Contraction& product) {
  const Type a = product.operands[operand_a].type;
  return {a, product.operands[operand_b].type, product.operands[operand_d].type,
          a == Type::f32 && product.compute == Compute::tf32};
}

Refusal make_stand_in(const Solution& solution, const Factors& factors, const Target& target, Tiling& tiling) {
  if (Refusal refusal = check_general_rules(solution); !refusal.empty()) return refusal;
  // The general epilogue's buffer holds sums, as if they were on their way to workspace.
  const bool by_tma = stores_by_tma(solution.storer);
  Solution shape = solution;
  shape.swap = by_tma && solution.swap;
  shape.loaders.fill(shape.producers > 0 ? Loader::tma : Loader::gather);
  shape.storer = by_tma ? Storer::tma : Storer::workspace;
  shape.split = by_tma || shape.producers == 0 ? 1 : 2;
  if (shape.producers > 0) shape.sides_of(Group::k).push_back(1);  // keeps the further mode apart
  Refusal refusal = make_tiling(stand_in(shape, factors), shape, target, tiling);
  if (!refusal.empty()) return refusal;

  kernels::TiledSpec& spec = tiling.spec;
  for (const Operand operand : {operand_a, operand_b}) {
    if (spec.k_major(operand) != is_k_major(solution.general, operand))
      return fmt::format("this atom takes {} only with K contiguous", name_of(operand));
  }
  tiling.reduction.reset();
  if (by_tma) return {};
  if (spec.producers == 0 && !is_amd(target.arch)) spec.blocks_per_sm = gathering_blocks(tiling, target);
  spec.operands[operand_c].path = spec.operands[operand_d].path = kernels::Path::vectors;
  const auto is_too_large = [](int elements) { return elements > 1 << kernels::max_walk_bits; };
  const auto elements_of = [&](Operand o) {
    return spec.operands[o].layout.bytes() / spec.operands[o].layout.element_bytes;
  };
  if (is_too_large(elements_of(operand_d) * spec.subtiles) || is_too_large(elements_of(operand_a)) ||
      is_too_large(elements_of(operand_b)))
    return "a general kernel's tiles have at most 32768 elements";
  if (spec.producers == 0 && std::min(elements_of(operand_a), elements_of(operand_b)) < spec.threads())
    return "a general kernel's tiles have an element for each thread";
  return {};
}

std::shared_ptr<const KernelForm> form_of(const Solution& s, const Factors& factors, const Target& target) {
  const bool by_tma = stores_by_tma(s.storer);
  const auto side = [&](Group group) { return s.sides_of(group).size() > 1 ? -1 : product_of(s.sides_of(group)); };
  const auto number = [](auto value) { return static_cast<int>(value); };
  const std::array numbers{number(s.family),
                           number(s.general),
                           side(Group::m),
                           side(Group::n),
                           side(Group::k),
                           side(Group::batch),
                           s.warps_m,
                           s.warps_n,
                           s.consumers,
                           s.producers,
                           s.stages,
                           s.cluster_m,
                           s.cluster_n,
                           s.cluster_k,
                           s.subtiles,
                           s.buffers,
                           number(s.stream),
                           s.lead,
                           number(s.producers > 0 && gathers(s)),
                           number(factors.a),
                           number(factors.b),
                           by_tma ? 2 * number(factors.d) + number(s.swap) : -1,
                           number(factors.tf32),
                           target.shared_bytes,
                           number(target.f64_rate)};
  using Key = std::pair<std::remove_const_t<decltype(numbers)>, std::string>;
  struct Hash {
    std::size_t operator()(const Key& key) const {
      return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.first.data()), sizeof key.first});
    }
  };
  return LruCache<Key, std::shared_ptr<const KernelForm>, Hash>::lasting<KernelForm>(1024).get(
      {numbers, target.arch}, [&] { return std::make_shared<const KernelForm>(make_form(s, factors, target)); });
}

bool adds_bias(const Solution& s, Type output) {
  constexpr int most_registers = 176;  // of a thread, for its sums and a subtile's part of the bias
  const int n = product_of(s.sides_of(Group::n));
  const int sums = product_of(s.sides_of(Group::m)) * n / (32 * s.warps_m * s.warps_n);
  return bytes_of(output) == 2 && sums + n / (4 * s.subtiles) <= most_registers;
}

bool suits_tma_epilogue(const Contraction& pass, const Mode* line) {
  const Type type = pass.operands[operand_d].type;
  if (pass.operands[operand_c].type != type) return false;
  if (pass.fusion == Fusion{}) return true;
  const auto suits_bias = [&](const Mode& mode) { return &mode == line || mode.stride[operand_bias] == 0; };
  return pass.fusion == Fusion{.biased = true} && pass.storage(operand_bias).type == type &&
         std::ranges::all_of(pass.modes, suits_bias);
}

Kernel thin_kernel(Type sum_type) {
  return LruCache<Type, Kernel>::lasting<Type>(sum_types.size()).get(sum_type, [&] {
    const std::string inputs = types_where([&](Type type) { return sum_type_of(type) == sum_type; });
    const std::string outputs =
        types_where([&](Type type) { return sum_type_of(type) == sum_type && type != Type::i8; });
    return fixed_kernel("general/thin", name_of(sum_type),
                        fmt::format("ThinKernel<Type::{}, {}, {}>", name_of(sum_type), inputs, outputs));
  });
}

Kernel copy_kernel(int element_bytes) {
  return LruCache<int, Kernel>::lasting<Kernel>(8).get(element_bytes, [&] {
    return fixed_kernel("general/copy", std::to_string(element_bytes), fmt::format("CopyKernel<{}>", element_bytes));
  });
}

}  // namespace gemmsmith
