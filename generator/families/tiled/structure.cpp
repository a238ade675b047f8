// What a problem's structure asks of a tiled solution, and what it says of the kernel's axes.
#include <fmt/format.h>

#include <bit>

#include "generator/families/tiled/tiling.hpp"
#include "generator/families/windows.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

/// A mode with a label has an axis to itself.
int axis_of(const Tiling& tiling, std::optional<Label> label) {
  for (int axis = 0; label && axis < tiling.spec.space.rank; ++axis) {
    if (tiling.modes_of(axis)[0].label == label) return axis;
  }
  return -1;
}

/// The gate does not count.
bool is_alone_in_group(const Tiling& tiling, int axis) {
  const kernels::TiledSpec& spec = tiling.spec;
  return (spec.space.mask(spec.space.axes[axis].group) & ~spec.gate_mask()) == 1U << axis;
}

Refusal check_ragged(const Tiling& tiling) {
  const kernels::TiledSpec& spec = tiling.spec;
  const kernels::Axis& ragged = spec.space.axes[spec.structure.ragged];
  if (ragged.group > Group::k || !is_alone_in_group(tiling, spec.structure.ragged))
    return "the ragged index must be the only one of M, of N or of K";
  if (spec.space.axes[spec.structure.groups].side > 1) return "the groups have side 1";
  if (ragged.group == Group::k) return {};
  if ((ragged.group == Group::m ? spec.cluster_m : spec.cluster_n) > 1)
    return "a cluster cannot lie along a ragged index";
  const i64 most_tiles = tiling.extent(spec.structure.ragged) / ragged.side + tiling.extent(spec.structure.groups);
  return most_tiles > max_axis_extent / tiling.items_per_ragged_tile() ? "there are too many tiles" : "";
}

Refusal check_triangle(const Tiling& tiling) {
  const kernels::TiledSpec& spec = tiling.spec;
  const kernels::Axis& row = spec.space.axes[spec.structure.row];
  const kernels::Axis& column = spec.space.axes[spec.structure.column];
  if (std::max(row.group, column.group) != Group::n || row.group == column.group ||
      !is_alone_in_group(tiling, spec.structure.row) || !is_alone_in_group(tiling, spec.structure.column))
    return "a triangle's indices must be the only ones of M and N";
  if (std::max(row.side, column.side) % std::min(row.side, column.side) != 0)
    return "for a triangle, one of m and n must divide the other";
  return {};
}

/// Of the operands that act within the sum, those that `describe_input` hands to a kernel.
constexpr std::array tiled_roles{operand_scales_a, operand_scales_b, operand_zeros_a, operand_zeros_b};

Refusal describe_input(Operand input, Tiling& tiling) {
  const Contraction& product = tiling.product;
  const Operand role = product.role_of(input);
  const auto within_sum = [&](Operand extra) {
    const std::optional<Operand> place = product.place_of(extra);
    return place && product.storage(*place).within_sum ? int{*place} : 0;
  };
  const std::optional<Label> gathered = product.label_of(indices_of(role));
  tiling.spec.inputs[input] = {.scales = within_sum(scales_of(role)),
                               .zeros = within_sum(zeros_of(role)),
                               .indices = product.place_of(indices_of(role)).value_or(operand_a),
                               .gathered = axis_of(tiling, gathered)};
  return gathered && product.own_extent(role, *gathered) > max_axis_extent ? "a gathered extent is too large" : "";
}

}  // namespace

bool is_indirect(const Contraction& contraction, Operand input) {
  return contraction.label_of(indices_of(contraction.role_of(input))) || has_windows(contraction, input);
}

Refusal check_structure(const Contraction& arranged, const Solution& s) {
  const Structure& structure = arranged.structure();
  for (const Storage& extra : arranged.extras) {
    const auto role = static_cast<Operand>(extra.location.buffer);
    if (extra.within_sum && std::ranges::count(tiled_roles, role) == 0)
      return fmt::format("tiled kernels do not apply {}", name_of(role));
  }
  if (is_packed(arranged.operands[operand_b].type)) return "packed weights must be the kernel's A: see the key swap";
  // Loaders put zero bytes where an input has no element, and those do not decode to zero.
  if (is_packed(arranged.operands[operand_a].type) && is_indirect(arranged, operand_a))
    return "packed weights cannot be gathered or have windows";
  const int ragged = arranged.mode_of(structure.ragged);
  if (is_packed(arranged.operands[operand_a].type) && ragged >= 0 && arranged.modes[ragged].group == Group::k)
    return "packed weights come in whole lines, so their sum cannot be ragged";
  for (const Operand input : {operand_a, operand_b}) {
    if (packs(s.loaders[input]) && (is_indirect(arranged, input) || is_packed(arranged.operands[input].type)))
      return fmt::format("{} has to be read where it lies", name_of(input));
  }
  const int gate = arranged.gate_mode();
  if (gate >= 0 && arranged.modes[gate].group != Group::n)
    return "a gate must be an index of the kernel's B alone: see the keys swap and apart";
  if ((gate >= 0 || structure.ragged || structure.triangle) && s.storer == Storer::workspace)
    return "with a gate, a ragged index or a triangle, sums cannot go through workspace";
  if ((gate >= 0 || structure.ragged) && (s.stream || s.cluster_k > 1))
    return "with a gate or a ragged index, blocks cannot share a sum";
  if (structure.triangle && (structure.ragged || s.cluster_m * s.cluster_n > 1))
    return "a triangle has no ragged index, and no cluster along m or n";
  return {};
}

Refusal describe_structure(Tiling& tiling) {
  const Structure& structure = tiling.product.structure();
  kernels::StructureSpec& spec = tiling.spec.structure;
  spec.gate = axis_of(tiling, structure.gate);
  spec.ragged = axis_of(tiling, structure.ragged);
  spec.groups = axis_of(tiling, tiling.product.label_of(operand_group_ends));
  if (const std::optional<Triangle>& triangle = structure.triangle) {
    const bool lower = triangle->uplo == Uplo::lower;
    spec.row = axis_of(tiling, lower ? triangle->row : triangle->column);
    spec.column = axis_of(tiling, lower ? triangle->column : triangle->row);
    spec.hermitian =
        triangle->hermitian && is_complex(tiling.product.operands[operand_d].type) && tiling.product.writes_result();
  }
  const auto axis_with = [&](Label label) { return axis_of(tiling, label); };
  Refusal refusal = describe_windows(tiling.product, axis_with, spec.windows);
  for (const Operand input : {operand_a, operand_b}) {
    if (refusal.empty()) refusal = describe_input(input, tiling);
  }
  if (refusal.empty() && spec.ragged >= 0) refusal = check_ragged(tiling);
  return refusal.empty() && spec.row >= 0 ? check_triangle(tiling) : refusal;
}

Refusal describe_blocks(Operand operand, Operand input, Tiling& tiling) {
  kernels::TiledSpec& spec = tiling.spec;
  kernels::OperandSpec& own = tiling.spec_of(operand);
  const int sum_axis = kernels::lowest_bit(spec.space.mask(Group::k));
  const int tile_k = spec.tile_k();
  if (spec.space.size(Group::batch) > 1 || spec.space.axes[sum_axis].side != tile_k)
    return "with scales along the sum, a tile has one side along k and none along the batch";
  if (spec.decodes() && input == operand_b) return "beside packed weights, the tokens have no scales along the sum";
  for (int axis = 0; axis < spec.space.rank; ++axis)
    own.blocks.bits[axis] = std::min(tiling.product.block_bits(operand, tiling.modes_of(axis)[0]), 30);
  const auto is_one_block = [&](int axis) {
    const bool starts_anywhere = axis == spec.structure.ragged && axis != sum_axis;
    return !kernels::contains(own.axes, axis) ||
           (!starts_anywhere && (1 << own.blocks.bits[axis]) % spec.space.axes[axis].side == 0);
  };

  const kernels::TileLayout& layout = spec.operands[input].layout;
  own.path = kernels::Path::blocks;
  own.walk = spec.k_major(input) ? layout.across : layout.along;
  if (std::all_of(own.walk.spans, own.walk.spans + own.walk.rank,
                  [&](kernels::Span s) { return is_one_block(s.axis); }))
    own.walk = {};
  own.blocks.length = own.walk.size();
  own.blocks.depth = 1;
  if (is_one_block(sum_axis)) return {};
  if (sum_axis == spec.structure.ragged) return "blocks along a ragged sum must be a multiple of k";
  const int block = 1 << own.blocks.bits[sum_axis];
  const int instruction_k = 32 / tiling.product.element_bytes(operand_b);
  if (tile_k % block != 0 || block < instruction_k)
    return fmt::format("blocks along the sum must divide k or be a multiple of it, and have {} terms or more",
                       instruction_k);
  own.blocks.depth = tile_k / block;
  if (block < 4 * instruction_k) spec.promoted_k = std::min(spec.promoted_k > 0 ? spec.promoted_k : block, block);
  return {};
}

}  // namespace gemmsmith
