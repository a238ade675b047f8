#include "generator/families/tiled/tiling.hpp"

#include <fmt/format.h>

namespace gemmsmith {
namespace {

constexpr int tile_alignment = 1024;  // the period of the widest swizzle
constexpr int max_stages = 16;

/// Registers that a team's thread needs beside its accumulators.
constexpr int spare_registers = 32;

/// Registers that a gathering thread needs.
constexpr int gather_registers = 80;

Refusal check_wgmma(const Contraction& contraction, const Solution& s, int rows) {
  const Type type = contraction.operands[operand_a].type;
  const int m = product_of(s.sides_of(Group::m));
  const int n = product_of(s.sides_of(Group::n));
  if (type != Type::f16 && type != Type::bf16) return "wgmma takes f16 and bf16";
  if (s.warps_m % 4 != 0 || s.warps_n != 1) return "a team is a column of warpgroups: warps must be a multiple of 4";
  if (m % 64 != 0 || rows % (16 * s.warps_m) != 0) return "m, and each warpgroup's rows, must be multiples of 64";
  if (n % 8 != 0 || n > 256) return "n must be a multiple of 8, up to 256";
  if (product_of(s.sides_of(Group::k)) % 16 != 0) return "k must be a multiple of 16";
  if (s.teams > 4 || s.producers > 4) return "there are at most 4 teams and 4 producers";
  const bool gathers = s.loaders[operand_a] == Loader::gather || s.loaders[operand_b] == Loader::gather;
  if (s.producers > (gathers ? s.stages : 1)) return "several producers need a gather, and a stage each";
  if (s.cluster_m > 2 || s.cluster_n > 2) return "a cluster has at most 2 blocks each way";
  if (gathers && s.cluster_m * s.cluster_n > 1) return "a cluster needs both operands loaded by the copy engine";
  return {};
}

Refusal check_mma(const Contraction& contraction, const Solution& s, int rows) {
  const int warp_rows = rows / s.warps_m;
  if (contraction.operands[operand_a].type != Type::f64) return "mma takes f64";
  if (rows % (16 * s.warps_m) != 0 || product_of(s.sides_of(Group::m)) % warp_rows != 0) {
    return "each warp's rows must be a multiple of 16 that divides m";
  }
  if (product_of(s.sides_of(Group::k)) % 8 != 0) return "k must be a multiple of 8";
  if (s.teams != 1 || s.producers != 0 || s.cluster_m * s.cluster_n != 1)
    return "mma has no teams, producers or clusters";
  if (s.loaders[operand_a] == Loader::tma || s.loaders[operand_b] == Loader::tma || s.storer == Storer::tma) {
    return "mma does not use the copy engine: give a=gather, b=gather and d=threads";
  }
  return {};
}

/// The staging code splits a column's number into a thread's part, below `period`, and a constant. The coordinates must
/// split likewise.
bool splits_at(const Sides& sides, int period) {
  int product = 1;
  for (const int side : sides) {
    product *= side;
    if (product % period == 0) return true;
    if (period % product != 0) return false;
  }
  return false;
}

Refusal check_pieces(const Solution& s) {
  Sides piece = s.sides_of(Group::n);
  while (piece.size() > 1 && piece.back() == 1) piece.pop_back();
  if (piece.back() % s.pieces != 0) return "pieces must divide the last side of n";
  piece.back() /= s.pieces;
  if (!splits_at(piece, 8 * s.warps_n)) {
    return fmt::format("the first sides of a piece of n must divide {0} or make a multiple of {0}", 8 * s.warps_n);
  }
  if (s.pieces % s.buffers != 0) return "buffers must divide pieces";
  return {};
}

/// A block takes half an SM if it can, and the teams take the producers' registers if they must.
Refusal plan_registers(const Target& target, Tiling& tiling) {
  kernels::TiledSpec& spec = tiling.spec;
  if (spec.threads() > 1024) return fmt::format("{} threads are more than the 1024 of a block", spec.threads());
  const int n = spec.space.size(Group::n);
  const bool f64 = tiling.product.sum_type() == Type::f64;
  const int accumulators = spec.rows.size() * n / spec.team_threads() * (f64 ? 2 : 1);
  const int addresses =
      accumulators / spec.pieces / (tiling.product.element_bytes(operand_d) == 2 ? 8 : 4);  // in the staging buffer
  const bool by_threads = spec.operands[operand_c].path != kernels::Path::tma;
  const int spares = f64 ? 4 : 1 + (by_threads ? 1 : 0) + (tiling.scatters() ? 1 : 0);
  const int needed =
      std::max(accumulators + addresses + spare_registers * spares, spec.gathers() ? gather_registers : 0);

  spec.blocks_per_sm = 2;
  if (spec.shared.total_bytes > half_an_sm_bytes(target) || needed > spec.launch_registers()) spec.blocks_per_sm = 1;
  spec.moves_registers = needed + spare_registers > spec.launch_registers() && spec.blocks_per_sm == 1 &&
                         spec.team_registers() > spec.launch_registers();
  // The assembler wants each instruction to fit in the registers that a thread has at launch.
  if (needed > spec.team_registers() || (!f64 && n / 2 + 26 > spec.launch_registers())) {
    return fmt::format("it needs about {} registers, and {} threads have too few each", needed, spec.threads());
  }
  return {};
}

Refusal plan_shared_memory(const Target& target, kernels::TiledSpec& spec) {
  const auto bytes = [&](Operand operand) { return round_up(spec.operands[operand].layout.bytes(), tile_alignment); };
  kernels::SharedPlan& plan = spec.shared;
  plan.b_offset = bytes(operand_a);
  plan.stage_bytes = plan.b_offset + bytes(operand_b);
  plan.buffer_bytes = bytes(operand_d);
  plan.team_bytes = spec.buffers * plan.buffer_bytes;
  if (spec.operands[operand_c].type != spec.operands[operand_d].type) {
    plan.c_offset = plan.team_bytes;
    plan.team_bytes += bytes(operand_c);
  }
  const int ring_bytes = spec.stages * plan.stage_bytes;
  if (spec.producers > 0) {
    plan.staging = ring_bytes;
    plan.barriers = ring_bytes + spec.teams * plan.team_bytes;
    plan.total_bytes = plan.barriers + 8 * (2 * spec.stages + spec.teams * spec.buffers);
  } else {
    plan.total_bytes = std::max(ring_bytes, plan.team_bytes);
  }
  if (plan.total_bytes > target.shared_bytes) {
    return fmt::format("it needs {} bytes of shared memory, and a block has {}", plan.total_bytes, target.shared_bytes);
  }
  return {};
}

}  // namespace

i64 Tiling::extent(int axis) const {
  i64 product = 1;
  for (const Mode& mode : modes_of(axis)) product *= mode.extent;
  return product;
}

i64 Tiling::tiles(Group group) const {
  i64 product = 1;
  for (int axis = 0; axis < spec.space.rank; ++axis) product *= spec.space.axes[axis].group == group ? tiles(axis) : 1;
  return product;
}

i64 Tiling::clusters() const {
  return ceil_div<i64>(tiles(Group::m), spec.cluster_m) * ceil_div<i64>(tiles(Group::n), spec.cluster_n);
}

bool Tiling::may_stay(Operand operand) const {
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    const bool summed = spec.space.axes[axis].group == Group::k;
    if (!summed && kernels::contains(spec.operands[operand].axes, axis) && tiles(axis) > 1) return false;
  }
  // Even along an axis that it does not vary on, a tile has zeros past the edge.
  const bool same_edges = tiles(operand == operand_a ? Group::m : Group::n) == 1 && spec.space.size(Group::batch) == 1;
  return same_edges && spec.producers > 0 && spec.space.slice_axis < 0;
}

Refusal check_shape(const Contraction& arranged, const Solution& s, const Target& target) {
  if (!target.has_wgmma) return "tiled kernels need sm_90a, and this is " + target.arch;
  if (s.sides_of(Group::m).empty() || s.sides_of(Group::n).empty() || s.sides_of(Group::k).empty()) {
    return "m, n and k must be given";
  }
  const i64 rows = i64{product_of(s.sides_of(Group::m))} * product_of(s.sides_of(Group::batch));
  if (rows > 2048 || product_of(s.sides_of(Group::n)) > 512 || product_of(s.sides_of(Group::k)) > 512) {
    return "a tile has at most 2048 rows, and 512 along n and k";
  }
  if (s.warps_m > 32 || s.warps_n > 32) return "a block has at most 32 warps";
  if (s.stages < 2 || s.stages > max_stages) return fmt::format("there are 2 to {} stages", max_stages);
  if (s.split > 1 && s.storer != Storer::workspace) return "a split sum needs d=workspace";
  const auto check_family = s.family == Family::wgmma ? check_wgmma : check_mma;
  const Refusal refusal = check_family(arranged, s, static_cast<int>(rows));
  return refusal.empty() ? check_pieces(s) : refusal;
}

Refusal make_tiling(const Contraction& arranged, const Solution& solution, const Target& target, Tiling& tiling) {
  tiling = {};
  kernels::TiledSpec& spec = tiling.spec;
  spec.producers = solution.producers;
  spec.teams = solution.teams;
  spec.warps_m = solution.warps_m;
  spec.warps_n = solution.warps_n;
  spec.cluster_m = solution.cluster_m;
  spec.cluster_n = solution.cluster_n;
  spec.pieces = solution.pieces;
  spec.buffers = solution.buffers;
  spec.adds_c = solution.storer != Storer::workspace;

  Refusal refusal = check_shape(arranged, solution, target);
  if (refusal.empty()) refusal = make_axes(arranged, solution, tiling);
  if (refusal.empty()) refusal = make_movers(solution, tiling);
  return refusal.empty() ? set_stages(solution.stages, target, tiling) : refusal;
}

Refusal set_stages(int stages, const Target& target, Tiling& tiling) {
  tiling.spec.stages = stages;
  for (const Operand operand : {operand_a, operand_b}) {
    tiling.spec.operands[operand].resident = tiling.may_stay(operand) && stages % tiling.steps.total == 0;
  }
  const Refusal refusal = plan_shared_memory(target, tiling.spec);
  return refusal.empty() ? plan_registers(target, tiling) : refusal;
}

}  // namespace gemmsmith
