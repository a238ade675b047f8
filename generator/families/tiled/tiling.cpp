#include "generator/families/tiled/tiling.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "generator/emit/memo.hpp"
#include "generator/families/tiled/amd.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

constexpr int tile_alignment = 1024;  // the period of the widest swizzle

/// Registers that a consumer's thread needs beside its accumulators.
constexpr int spare_registers = 32;

constexpr int fusion_registers = 8;

/// Registers that a gathering thread needs.
constexpr int gather_registers = 80;

/// An estimate: the more of what the main loop and the epilogue need.
int registers_needed(const Tiling& tiling) {
  const kernels::TiledSpec& spec = tiling.spec;
  const Atom& atom = tiling.atom;
  const int n = spec.space.size(Group::n);
  const int accumulators = spec.rows.size() * n / spec.consumer_threads();
  const int loaders = spec.producers == 0 ? spare_registers : 0;
  const int partial = spec.promotes() && atom.in_warpgroups ? n / 2 : 0;
  // With a long step, the assembler loads complex fragments further ahead than it has room for.
  const int deep = atom.sum_registers == 4 ? 2 * (spec.tile_k() - 8) : 0;
  const bool from_registers = spec.transposes_in_registers() || (spec.decodes() && atom.in_warpgroups);
  const int transposed =
      from_registers ? spec.rows.size() * spec.tile_k() / spec.consumer_threads() / (spec.decodes() ? 2 : 1) : 0;
  const int of_b = spec.inputs[operand_b].scales;
  const int scales =
      of_b != 0 && tiling.spec_of(static_cast<Operand>(of_b)).blocks.length > 1 ? n / spec.warps_n / 4 : 0;
  const int main_loop = transposed + static_cast<int>(atom.row_registers * spec.rows.size() / spec.warps_m) +
                        atom.fragment_registers + partial + deep + scales + spare_registers + loaders;

  const int addresses = accumulators / spec.subtiles / (tiling.product.element_bytes(operand_d) == 2 ? 8 : 4);
  const bool by_threads = spec.operands[operand_c].path != kernels::Path::tma;
  int fused = (spec.fusion == Fusion{} && !tiling.product.epilogue ? 0 : fusion_registers) +
              (spec.rolls_subtiles && spec.subtiles > 1 ? accumulators / spec.subtiles * atom.sum_registers : 0);
  for (const kernels::OperandSpec& extra : tiling.extras) {
    if (extra.path == kernels::Path::columns) fused += spec.columns.size() / spec.warps_n / 4 * atom.sum_registers;
    if (extra.path < kernels::Path::rows) fused += fusion_registers;
  }
  const int epilogue = addresses + fused + spare_registers * (1 + (by_threads ? 1 : 0) + (tiling.scatters() ? 1 : 0)) +
                       (spec.cluster_k > 1 ? spare_registers : 0);
  return std::max(accumulators * atom.sum_registers + std::max(main_loop, epilogue),
                  spec.gathers() ? gather_registers : 0);
}

/// An SM takes as many blocks as it can, and the consumers take the producers' registers if they must.
Refusal plan_registers(const Target& target, Tiling& tiling) {
  kernels::TiledSpec& spec = tiling.spec;
  if (spec.threads() > 1024) return fmt::format("{} threads are more than the 1024 of a block", spec.threads());
  const int needed = registers_needed(tiling);
  for (spec.blocks_per_sm = spec.producers > 0 ? 2 : 4; spec.blocks_per_sm > 1; --spec.blocks_per_sm) {
    if (spec.shared.total_bytes <= shared_bytes_for(spec.blocks_per_sm, target) && needed <= spec.launch_registers())
      break;
  }
  spec.moves_registers = needed + spare_registers > spec.launch_registers() && spec.blocks_per_sm == 1 &&
                         spec.consumer_registers() > spec.launch_registers();
  // The assembler wants each instruction to fit in the registers that a thread has at launch.
  const int widest_instruction = tiling.atom.in_warpgroups ? spec.space.size(Group::n) / 2 + 26 : 0;
  if (needed > spec.consumer_registers() || (spec.moves_registers && !target.has_setmaxnreg) ||
      widest_instruction > spec.launch_registers()) {
    return fmt::format("it needs about {} registers, and {} threads have too few each", needed, spec.threads());
  }
  return {};
}

/// Puts the extras that pass through a buffer after D, and returns its size. As D takes C's place, each output takes
/// that of an input with elements as wide.
int plan_buffer(int end, Tiling& tiling) {
  std::vector<const kernels::OperandSpec*> unshared;
  for (const bool outputs : {false, true}) {
    for (const Operand operand : tiling.extra_operands()) {
      kernels::OperandSpec& extra = tiling.spec_of(operand);
      if (extra.path >= kernels::Path::rows || tiling.writes(operand) != outputs) continue;
      const auto input = std::ranges::find(unshared, extra.layout.element_bytes,
                                           [](const auto* other) { return other->layout.element_bytes; });
      if (outputs && input != unshared.end()) {
        extra.offset_bytes = (*input)->offset_bytes;
        unshared.erase(input);
        continue;
      }
      extra.offset_bytes = std::exchange(end, end + round_up(extra.layout.bytes(), tile_alignment));
      if (!outputs) unshared.push_back(&extra);
    }
  }
  return end;
}

void plan_shared_memory(Tiling& tiling) {
  using kernels::Path;
  kernels::TiledSpec& spec = tiling.spec;
  kernels::SharedPlan& plan = spec.shared;
  const auto bytes = [&](Operand operand) { return round_up(spec.operands[operand].layout.bytes(), tile_alignment); };
  // Puts the extras that `size` gives any bytes after `end`, and returns the new end.
  const auto append = [&](int end, const auto& size) {
    for (kernels::OperandSpec& extra : tiling.extras) {
      if (size(extra) > 0) extra.offset_bytes = std::exchange(end, end + size(extra));
    }
    return round_up(end, tile_alignment);
  };
  using Extra = const kernels::OperandSpec&;
  plan.b_offset = bytes(operand_a);
  plan.stage_bytes = append(plan.b_offset + bytes(operand_b),
                            [](Extra e) { return round_up(4 * e.blocks.length * e.blocks.depth, 16); });
  plan.buffer_bytes = plan_buffer(bytes(operand_d), tiling);
  plan.storer_bytes = spec.buffers * plan.buffer_bytes;
  if (spec.operands[operand_c].type != spec.operands[operand_d].type) {
    spec.operands[operand_c].offset_bytes = plan.storer_bytes;
    plan.storer_bytes += bytes(operand_c);
  }
  plan.storer_bytes = append(plan.storer_bytes, [&](Extra e) {
    return e.path == Path::rows || e.path == Path::columns ? spec.length_of(e.path) * bytes_of(spec.value_type) : 0;
  });
  const int ring_bytes = spec.stages * plan.stage_bytes;
  if (spec.producers > 0) {
    plan.staging = ring_bytes;
    plan.barriers = ring_bytes + spec.storers() * plan.storer_bytes;
    plan.total_bytes = plan.barriers + 8 * (2 * spec.stages + 1 + spec.storers() * spec.buffers);
  } else {
    plan.total_bytes = std::max(ring_bytes, plan.storer_bytes);
  }
}

Refusal check_shared_memory(const Target& target, const Tiling& tiling) {
  const kernels::TiledSpec& spec = tiling.spec;
  if (spec.shared.total_bytes > target.shared_bytes) {
    return fmt::format("it needs {} bytes of shared memory, and a block has {}", spec.shared.total_bytes,
                       target.shared_bytes);
  }
  if (spec.cluster_k > 1 && tiling.tile_sum_bytes() > spec.stages * spec.shared.stage_bytes) {
    return "a cluster along k needs stages that can hold a tile's sums";
  }
  return {};
}

}  // namespace

void plan_tail(const Target& target, Tiling& tiling) {
  constexpr i64 most_parts_of_a_tile = 8;  // a smaller share would cost more to add up than it saves
  const i64 shares = tiling.resident_clusters(target);
  const i64 items = tiling.work_items() % shares;
  const i64 steps = tiling.steps.total;
  tiling.tail = {
      .items = items,
      .shares = items == 0 ? 0 : shares,
      .share_steps = static_cast<int>(std::max(ceil_div(items * steps, shares), ceil_div(steps, most_parts_of_a_tile))),
      .sums = {Buffer::workspace, tiling.pass_workspace_bytes}};
}

i64 Tiling::extent(int axis) const {
  i64 product = 1;
  for (const Mode& mode : modes_of(axis)) product *= mode.extent;
  return product;
}

std::string Tiling::variant() const { return key_of_rest(extras, product.epilogue) += atom.part.name; }

double Tiling::ragged_tiles() const {
  const auto groups = static_cast<double>(extent(spec.structure.groups));
  const auto rows = static_cast<double>(extent(spec.structure.ragged));
  return std::max(rows / spec.space.axes[spec.structure.ragged].side + groups / 2, std::min(groups, rows));
}

i64 Tiling::items_per_ragged_tile() const {
  const bool along_m = spec.space.axes[spec.structure.ragged].group == Group::m;
  return ceil_div<i64>(tiles(along_m ? Group::n : Group::m), spec.cluster()) *
         (tiles(Group::batch) / extent(spec.structure.groups));
}

i64 Tiling::tiles(int axis) const {
  if (axis != spec.structure.ragged) return ceil_div<i64>(extent(axis), spec.space.axes[axis].side);
  return std::max<i64>(std::lround(ragged_tiles() / static_cast<double>(extent(spec.structure.groups))), 1);
}

i64 Tiling::tiles(Group group) const {
  if (const int row = spec.structure.row; row >= 0 && group <= Group::n) {
    const int axis = spec.space.axes[row].group == group ? row : spec.structure.column;
    const i64 order = ceil_div<i64>(extent(row), spec.square_side());
    return (axis == row ? order | 1 : (order + 1) / 2) * (spec.square_side() / spec.space.axes[axis].side);
  }
  i64 product = 1;
  for (int axis = 0; axis < spec.space.rank; ++axis) product *= spec.space.axes[axis].group == group ? tiles(axis) : 1;
  return product;
}

i64 Tiling::work_items() const {
  return has_ragged_output() ? std::lround(ragged_tiles()) * items_per_ragged_tile() : clusters() * tiles(Group::batch);
}

i64 Tiling::clusters() const {
  return ceil_div<i64>(tiles(Group::m), spec.cluster_m) * ceil_div<i64>(tiles(Group::n), spec.cluster_n);
}

int fitting_clusters(int cluster, const Target& target) {
  // Clusters cannot span the groups that SMs come in, which mostly have 16, and a few of which have fewer.
  constexpr int group = 16;
  return cluster <= 2 ? target.sm_count / cluster : group / cluster * (target.sm_count * 10 / 11) / group;
}

i64 Tiling::resident_clusters(const Target& target) const {
  return std::max(fitting_clusters(spec.cluster(), target) * (spec.producers > 0 ? 1 : spec.blocks_per_sm), 1);
}

int Tiling::uncrowded_shared_bytes(const Target& target) const {
  constexpr int step_of_the_split_bytes = 32 << 10;
  const bool copies = spec.producers > 0 && spec.gathers() && spec.only_copies() && !spec.is_indexed();
  return copies ? target.shared_bytes - step_of_the_split_bytes : target.shared_bytes;
}

bool Tiling::may_stay(Operand operand) const {
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    const bool summed = spec.space.axes[axis].group == Group::k;
    if (!summed && kernels::contains(spec.operands[operand].axes, axis) && tiles(axis) > 1) return false;
  }
  // Even along an axis that it does not vary on, a tile has zeros past the edge.
  const bool same_edges = tiles(operand == operand_a ? Group::m : Group::n) == 1 && spec.space.size(Group::batch) == 1;
  return same_edges && spec.structure.ragged < 0 && spec.producers > 0 && spec.space.slice_axis < 0 && !spec.streams &&
         spec.cluster_k == 1;
}

Refusal make_tiling(const Contraction& arranged, const Solution& solution, const Target& target, Tiling& tiling) {
  const std::optional<Atom> atom = atom_for(solution.family, arranged, target);
  if (!atom) {
    return fmt::format("{} has no such instruction for {} with compute {}", target.arch,
                       name_of(arranged.operands[operand_a].type), name_of(arranged.compute));
  }
  if (Refusal refusal = check_rules(*atom, solution, target); !refusal.empty()) return refusal;

  tiling = {.atom = *atom};
  kernels::TiledSpec& spec = tiling.spec;
  spec.planes = atom->planes;
  spec.warp_threads = target.warp_threads;
  spec.prefetches = is_amd(target.arch);
  spec.instruction = atom->instruction;
  spec.producers = solution.producers;
  spec.consumers = solution.consumers;
  spec.warps_m = solution.warps_m;
  spec.warps_n = solution.warps_n;
  spec.cluster_m = solution.cluster_m;
  spec.cluster_n = solution.cluster_n;
  spec.cluster_k = solution.cluster_k;
  spec.streams = solution.stream;
  spec.lead = solution.lead;
  spec.subtiles = solution.subtiles;
  spec.buffers = solution.buffers;
  spec.adds_c = solution.storer != Storer::workspace;

  Refusal refusal = arranged.source ? check_structure(arranged, solution) : Refusal{};
  if (refusal.empty()) refusal = make_axes(arranged, solution, tiling);
  if (refusal.empty()) refusal = make_movers(solution, target, tiling);
  return refusal.empty() ? set_stages(solution.stages, target, tiling) : refusal;
}

Refusal set_stages(int stages, const Target& target, Tiling& tiling) {
  tiling.spec.stages = stages;
  for (const Operand operand : {operand_a, operand_b}) {
    tiling.spec.operands[operand].resident = tiling.may_stay(operand) && stages % tiling.steps.total == 0;
  }
  plan_shared_memory(tiling);
  Refusal refusal = check_shared_memory(target, tiling);
  if (refusal.empty())
    refusal = is_amd(target.arch) ? plan_amd_registers(target, tiling) : plan_registers(target, tiling);
  if (refusal.empty() && tiling.spec.streams) plan_tail(target, tiling);
  return refusal;
}

int fitting_stages(const Tiling& tiling, int room_bytes) {
  const kernels::TiledSpec& spec = tiling.spec;
  if (spec.shared.total_bytes > room_bytes) return 0;
  if (spec.producers == 0) return std::min(room_bytes / spec.shared.stage_bytes, spec.prefetches ? 2 : 4);
  return std::min(spec.stages + (room_bytes - spec.shared.total_bytes) / (spec.shared.stage_bytes + 16), 12);
}

Tiling tail_tiling(Tiling tiling) {
  tiling.spec.stages = 0;
  plan_shared_memory(tiling);
  return tiling;
}

}  // namespace gemmsmith
