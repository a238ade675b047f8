// The constants of the cost models. Their values are data: a file for each architecture, as in configs/costs.
//
// Prices are in clocks of one SM unless named otherwise. They are fitted together to measurements, so each also absorbs
// what its model leaves out, and none is a datasheet figure.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// Declares fields of type double, and shows them with their names to whatever reads, writes or fits them.
#define GEMMSMITH_CONSTANTS(...) \
  double __VA_ARGS__;            \
  void show(const auto& see) { see(#__VA_ARGS__, __VA_ARGS__); }

namespace gemmsmith {

// clang-format off
struct TiledCosts {
  GEMMSMITH_CONSTANTS(
      // The launch.
      launch_us,
      full_sm_launch_us,  // more, for a block that must wait for the one ahead to leave
      cluster_launch_us, pass_weight,
      edge_weight,  // how much more than their share the tiles at the edges count

      // The main loop.
      shared_bytes_per_clock,
      fill_weight,  // of a byte written to a stage, against one that wgmma reads
      shared_power,  // traffic costs power, and power costs clocks
      l2_power,
      idle_power,  // what the busy SMs gain when others idle
      step_overhead,
      lone_step_overhead,  // more, where no other warpgroup covers it
      min_step,
      short_step_weight,  // what a step loses that takes under 128 bytes of the sum
      shallow_ring,  // what a step loses with only two stages
      shallow_exposure,  // likewise, of the memory's time
      cluster_step,  // a block waits for its peers
      lead_depth,  // how much shallower a lead leaves the ring
      lead_gain,  // the part of the time that it holds back which is saved
      promotion_weight,  // for each sum that a warp adds to its totals, in all four schedulers
      promotion_wait,  // where no other warpgroup covers it

      transposition, lone_transposition,

      // The main loop of single warps.
      tensor_weight, fragment_bytes_per_clock,
      fragment_weight,  // the part of the fragments' loads that shows
      widened_per_clock, widening_weight,
      lone_warp_weight,  // one warp cannot keep a tensor core busy
      warp_step_overhead,  // less where other warps cover it
      block_step_overhead,  // of uniform warps, less where other blocks cover it
      own_gather_weight,  // the part of their gathers that shows
      copy_weight,  // likewise, of a producer's
      shallow_copy_weight,  // more, with only two stages
      filling_weight,  // of a gather's instructions, in the time that a stage takes to fill
      uniform_latency, uniform_start,

      // Sums that blocks share.
      exchange_overhead, exchange_bytes_per_clock, tail_launch_us, tail_bytes_per_clock, tail_cached_part,
      tail_reread_weight,
      tail_step_weight,  // its blocks are at different places in the sum, and share less in the L2

      // Loads.
      latency, sm_bytes_per_clock,
      l2_bytes_per_clock,  // for all SMs
      l2_request_bytes,  // what a request costs the L2 beside its sectors
      queued_request, scattered_request, tma_box, tma_line, tma_request, tma_empty_line, tma_clipped_line,
      gather_run,  // for each run of a warp, if all four schedulers take part
      gather_shifted_run, gather_mode, gather_latency,
      gather_start,  // more, for the first step, whose long code is not yet in the SM's cache
      gather_stall,  // how much longer than its share of issue one producer takes
      copy_stall,    // likewise, for one that only starts asynchronous copies
      crowded_bytes_per_clock,  // of those copies, where shared memory leaves them little of the L1

      // The epilogue.
      tile_overhead, subtile_overhead, staging_bytes_per_clock,
      scattered_staging,  // for each element that stmatrix cannot place
      sm_store_bytes_per_clock,
      store_bytes_per_clock,  // for all SMs
      store_line, store_request,
      store_latency,  // until a buffer can be used again
      store_run,  // for each run of a warp, in a consumer of one warpgroup
      store_shifted_run, store_mode,
      rolled_subtile,  // more for each, where all share one copy of a long expression
      c_latency,       // of a subtile's inputs
      refill_latency,  // likewise, if the last steps have prefetched them
      hidden_epilogue,  // the part that shows even behind another consumer

      // Memory, in bytes at the bandwidth of a copy.
      idle_memory_weight,  // a part of the SMs cannot draw all of the bandwidth
      read_weight,
      reread_weight,  // more, for what several blocks ask for at about the same time
      write_weight,
      cached_weight,  // for workspace small enough to stay in the L2
      read_run_bytes,  // lost for each contiguous stretch
      write_run_bytes, overfetch_weight,
      paired_overfetch_weight,  // a cluster's blocks keep in step, and so share more lines
      partial_sector_bytes,  // the L2 reads in the rest of a sector that is written in part
      memory_exposure  // the part of the shorter of memory and SM time that adds to the longer
  )
};

struct DirectCosts {
  GEMMSMITH_CONSTANTS(
      clock_weight,  // idle tensor cores leave power for a quicker clock
      launch_us,
      latency,  // of a load under traffic
      memory_wait_us,  // for which the memory idles each time that the bytes in flight have arrived
      block_start, block_dispatch, barrier,
      serial_issue,  // a warp's own time for each instruction
      sectors_per_clock, line_clocks,

      // Instructions of one warp.
      issues_per_clock, axis_issues, access_issues, shifted_issues, staged_issues, staged_row_issues,

      // Registers, which decide how many blocks an SM holds.
      base_registers,
      data_registers,  // for each that the fragments fill
      access_registers,

      // Memory, in bytes at the bandwidth of a copy.
      read_weight, write_weight,
      read_run_bytes,  // lost for each contiguous stretch
      write_run_bytes,
      partial_sector_bytes,  // for each store that covers part of a sector
      edge_sector_bytes  // more, if no other store of the block covers the rest
  )
};

/// For the quick estimate of a pack or a reduction.
struct PassCosts {
  GEMMSMITH_CONSTANTS(
      start_us, efficiency,
      cached_speed_up,  // what a pass reads or writes of workspace is often in the L2
      transposing_weight,  // of a pack that changes the order
      unpacking_weight  // likewise, of a reduction
  )
};

struct PlainCosts {
  GEMMSMITH_CONSTANTS(
      launch_us,
      us_per_round,  // every resident thread handles one term
      us_per_division,  // by which a thread finds its place along one more mode
      slowness  // of narrow, scattered accesses against a copy
  )
};
// clang-format on

struct Costs {
  struct Constant {
    std::string name;  // with its model, as in tiled.latency
    double& value;
  };

  TiledCosts tiled;
  DirectCosts direct;
  PassCosts pass;
  PlainCosts plain;

  std::vector<Constant> constants();
};

/// Those that are compiled in: the architecture's own, or else Hopper's. They are parsed once.
std::shared_ptr<const Costs> shipped_costs(std::string_view arch);

inline std::string costs_path(const std::string& folder, const std::string& arch) {
  return folder + "/" + arch + ".txt";
}

/// The shipped ones, with what the architecture's file in the folder changes; just those if there is no folder or file.
/// Throws `invalid_argument` for a folder that does not exist, and for a line that is wrong.
std::shared_ptr<const Costs> read_costs(const std::string& folder, const std::string& arch);

/// As a file has them.
std::string costs_text(Costs costs);

}  // namespace gemmsmith
