// Counts what moving one tile of an operand asks of the hardware. The cost model puts prices on these counts.
#pragma once

#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {

struct Traffic {
  double sector_bytes = 0;     // to or from the L2, in whole sectors
  double requests = 0;         // to the L2: one for each 128-byte line that an access touches
  double partial_sectors = 0;  // that an access covers only in part
  double run_bytes = 0;        // of the tile's contiguous stretches
  double overfetch = 0;        // what whole 128-byte lines hold beyond the tile, as a part of it

  // By TMA.
  double boxes = 0;
  double lines = 0;
  double empty_lines = 0;    // past an edge
  double clipped_lines = 0;  // that an edge cuts

  // By threads.
  double warp_runs = 0;
  double modes = 0;  // that a run's address is made from

  /// As for so many tiles.
  void repeat(double times) {
    for (double* count :
         {&sector_bytes, &requests, &partial_sectors, &boxes, &lines, &empty_lines, &clipped_lines, &warp_runs})
      *count *= times;
  }
};

/// For C and D, a tile is one subtile. The tile is an average one if `edge_weight` is 0, and one at the edges if it
/// is 1.
Traffic traffic_of(const Tiling& tiling, Operand operand, double edge_weight);

}  // namespace gemmsmith
