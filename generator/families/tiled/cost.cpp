// Predicts a tiled solution's time.
//
// An SM takes its tiles one after another. A step of a tile costs the slowest of the tensor cores, shared memory and
// the loads; an epilogue adds to that unless another team hides it. The whole cannot beat the memory's bandwidth.
// Constants are fitted to measurements on an H100, and times are in clocks unless named otherwise.
#include <algorithm>

#include "generator/families/direct/direct.hpp"
#include "generator/families/footprint.hpp"
#include "generator/families/tiled/tiled.hpp"

namespace gemmsmith {
namespace {

using kernels::Path;

constexpr double clocks_per_us = 1600;
constexpr double launch_us = 1.2;
constexpr double cluster_launch_us = 0.4;
constexpr double latency = 1100;             // from asking for a stage to having it
constexpr double step_overhead = 20;         // barriers and issue, where no other warpgroup covers them
constexpr double min_step = 120;             // of one turn of the main loop
constexpr double fill_weight = 0.4;          // of a byte written to a stage, against one that wgmma reads
constexpr double sm_bytes_per_clock = 55;    // from the L2 to one SM
constexpr double l2_bytes_per_clock = 4800;  // to all SMs
constexpr double l2_power_weight = 0.08;     // traffic costs power, and power costs clocks
constexpr double tma_line = 1.5;             // for each line of a box
constexpr double tma_box = 25;
constexpr double thread_run = 10;      // for each run that a warp moves; twice that if shifted
constexpr double tile_overhead = 250;  // finding the tile and draining the tensor cores
constexpr double piece_overhead = 90;
constexpr double store_bytes_per_clock = 3000;  // from all SMs
constexpr double staging_bytes_per_clock = 80;
constexpr double scattered_staging = 0.15;  // for each element staged without stmatrix
constexpr double short_run_bytes = 10;      // runs of this length get half the memory bandwidth
constexpr double pingpong_overlap = 0.1;    // the part of a hidden epilogue that shows all the same

/// What moving one tile, or one piece, of an operand takes.
struct Move {
  double bytes;   // to or from the L2, in whole sectors
  double engine;  // time of the copy engine
  double issue;   // time of threads, if all four schedulers take part
  double run_bytes;
};

Move move_of(const Tiling& tiling, Operand operand) {
  const kernels::OperandSpec& spec = tiling.spec.operands[operand];
  const kernels::TileLayout& layout = spec.layout;
  Footprint footprint(layout.element_bytes);
  int alignment = power_of_two_in(tiling.product.operands[operand].alignment_bytes, 32);
  double filled = 1;  // the part of an average tile that is inside the operand
  const auto add = [&](const kernels::Span& span) {
    const i64 extent = tiling.extent(span.axis);
    const i64 covered = tiling.tiles(span.axis) * tiling.spec.space.axes[span.axis].side;
    i64 left = std::min<i64>(span.side, extent);
    filled *= static_cast<double>(extent * span.side) / static_cast<double>(covered * left);
    for (const Mode& mode : tiling.modes_of(span.axis)) {
      footprint.add(mode.stride[operand] * layout.element_bytes, std::min(left, mode.extent));
      left = ceil_div(left, mode.extent);
    }
  };
  std::for_each_n(layout.along.spans, layout.along.rank, add);
  std::for_each_n(layout.across.spans, layout.across.rank, add);
  for (const Mode& mode : tiling.product.modes) {
    const i64 stride_bytes = mode.stride[operand] * layout.element_bytes;
    if (static_cast<double>(std::abs(stride_bytes)) >= footprint.run_bytes())
      alignment = power_of_two_in(stride_bytes, alignment);
  }

  Move move{32 * footprint.granules(32, alignment) * filled, 0, 0, footprint.run_bytes()};
  if (spec.path == Path::tma) {
    const double lines = 1.0 * layout.bytes() / std::min(layout.line_bytes, 128);
    move.engine = (lines * tma_line + spec.boxes.count() * tma_box) / spec.boxes.sharers;
  } else {
    const double warp_runs = spec.walk.size() / (32.0 * spec.vector);
    move.issue = warp_runs * thread_run * (spec.path == Path::shifted ? 2 : 1) * (1 + 0.2 * (spec.walk.rank - 2));
  }
  return move;
}

/// The tensor cores' time for one step, or shared memory's if that is longer.
double multiply_clocks(const Tiling& tiling) {
  const kernels::TiledSpec& spec = tiling.spec;
  const double rows = spec.rows.size();
  const double n = spec.space.size(Group::n);
  const double k = spec.space.size(Group::k);
  if (spec.producers == 0) return rows * n * k / 110 + 10 * step_overhead;
  const double shared_bytes = rows / 64 * (64 + n) * k * 2 + fill_weight * spec.shared.stage_bytes;
  const double busy = std::max({rows * n * k / 2048, shared_bytes / 128, min_step});
  return busy + (spec.warps_m == 4 ? step_overhead : 0);
}

double staging_clocks(const Tiling& tiling) {
  const kernels::TiledSpec& spec = tiling.spec;
  const kernels::TileLayout& layout = spec.operands[operand_d].layout;
  const int axis = layout.along.spans[0].axis;
  const bool in_order = axis == spec.rows.spans[0].axis || axis == spec.columns.spans[0].axis;
  const double scattered = in_order ? 0 : scattered_staging * layout.bytes() / layout.element_bytes;
  return layout.bytes() / staging_bytes_per_clock + scattered + piece_overhead;
}

double memory_us(const Tiling& tiling, const std::array<Move, operand_count>& moves, bool reads_c,
                 const Target& target) {
  double bytes = 0;
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    if (operand == operand_c && !reads_c) continue;
    bytes += tiling.product.distinct_bytes(operand) * (1 + short_run_bytes / moves[operand].run_bytes);
  }
  return bytes / target.memory_bytes_per_us;
}

}  // namespace

double predict_tiled_us(const Tiling& tiling, const Conditions& conditions, const Target& target) {
  const kernels::TiledSpec& spec = tiling.spec;
  const std::array moves{move_of(tiling, operand_a), move_of(tiling, operand_b), move_of(tiling, operand_c),
                         move_of(tiling, operand_d)};
  const auto& [a, b, c, d] = moves;
  const bool reads_c = conditions.expect_beta && tiling.product.writes_result();
  const auto items = static_cast<double>(tiling.work_items());
  const double waves = std::ceil(items / std::max(target.sm_count / spec.cluster(), 1));
  const double busy_sms = items * spec.cluster() / waves;
  const double steps = tiling.steps.per_slice;

  const double l2_clocks = (a.bytes / spec.cluster_n + b.bytes / spec.cluster_m) * busy_sms / l2_bytes_per_clock;
  const double multiply = multiply_clocks(tiling) + l2_power_weight * l2_clocks;
  double load = std::max({l2_clocks, (a.bytes + b.bytes) / sm_bytes_per_clock, a.engine + b.engine, a.issue + b.issue,
                          (latency + multiply) / (spec.stages - 1)});
  if (spec.producers > 0 && spec.gathers()) load = std::max(load, (latency + 3 * (a.issue + b.issue)) / spec.producers);

  // The copy engine empties buffers in the background; threads, and pieces that wait for a buffer, hold the team up.
  const double write = std::max({d.bytes * busy_sms / store_bytes_per_clock, d.bytes / sm_bytes_per_clock, d.engine});
  const double issue_scale = 3.0 * 128 / spec.team_threads();
  const bool background = spec.operands[operand_d].path == Path::tma;
  const double staging = staging_clocks(tiling);
  double epilogue = tile_overhead + spec.pieces * staging;
  if (background) {
    epilogue +=
        (spec.pieces - spec.buffers) * (spec.buffers == 1 ? write + latency / 4 : std::max(write - staging, 0.0));
  } else {
    epilogue += spec.pieces * std::max(write, d.issue * issue_scale);
  }
  if (reads_c) {
    const bool prefetched = spec.operands[operand_c].path == Path::tma;
    epilogue +=
        (spec.pieces - (prefetched ? spec.buffers : 0)) * (latency + c.issue * issue_scale) + spec.pieces * staging / 2;
  }

  const double team_time = (steps * multiply + epilogue) / spec.teams;
  const double shared_time =
      std::max({steps * multiply + (spec.teams > 1 ? pingpong_overlap * epilogue : 0), team_time, steps * load,
                steps * (a.engine + b.engine) + spec.pieces * d.engine, spec.pieces * write});
  const double clocks =
      latency + (waves - 1) * shared_time + steps * std::max(multiply, load) + epilogue + (background ? write : 0);

  double us = launch_us + (spec.cluster() > 1 ? cluster_launch_us : 0);
  us += overlapped(clocks / clocks_per_us, memory_us(tiling, moves, reads_c, target));
  for (const Contraction& pack : tiling.packs) us += predict_pass_us(pack, target);
  return us + (tiling.reduction ? predict_pass_us(*tiling.reduction, target) : 0);
}

}  // namespace gemmsmith
