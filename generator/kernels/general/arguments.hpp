// What general kernels are told at launch. They know no rank, stride or epilogue when they are compiled.
//
// A block works on a box whose side along every mode is a power of two. Each bit of an element's number in the box then
// stands for one step along one mode, and all that a thread needs to know of the element is a sum over those bits:
//
//     bit            0     1     2     3    4    5        A *walk* lists the bits in the order of an operand's memory.
//     step          a+1   a+2   c+1   c+2  c+4  b+1       The first number the threads, so that accesses coalesce,
//     offset         2     4    600  1200 2400  8000      and the others each thread's own elements.
//
// So a kernel of any rank costs one addition for each address, and the same box is walked in one order as it is loaded
// and in another as it is stored.
#pragma once

#include "../arguments.hpp"

namespace gemmsmith::kernels {

/// How far one element of a box lies from another.
struct Place {
  i64 offset;  // in global memory, in bytes
  u32 shared;  // in shared memory. Swizzles are linear in the bits, so these add by exclusive or.

  /// A field for each mode whose last box passes its edge, with a guard bit above it. A box at the edge adds its
  /// *excess* to the field, which carries into the guard for just those elements that lie outside.
  u32 coordinates;
};

/// The coordinates of a bit for which no mode is left. It and all above it are guards.
constexpr u32 nowhere = 1U << 28;

/// Of an operand's part of a box.
constexpr int max_walk_bits = 15;

struct Walk {
  char* data;         // element (0, ..., 0)
  const char* table;  // as in `View`
  Type type;
  bool conjugate;
  bool wide;  // the walk counts aligned words of 16 bytes, and not elements
  Place bits[max_walk_bits];
};

/// All that takes a box of sums from shared memory to D. The three walks have the same order.
struct Output {
  Walk c, d, bias;
  Fusion fusion;
  u32 guards;
  u32 staged[max_walk_bits];  // where sums lie in shared memory, by the bits of whatever numbers them there
};

/// The boxes along one mode.
struct Loop {
  Divisor boxes;
  u32 excess;  // of the last
  i64 stride_bytes[usual_count];
};

struct BoxArguments : FinishArguments {
  static constexpr int max_loops = 24;  // more would need 2^32 elements, and the arguments should fit 4 KiB

  int work_items;
  int steps;
  Divisor slices;                // of the sum, which take its steps in turn
  i64 slice_bytes;               // in D
  u32 excess;                    // along the modes that one box covers
  int output_loops, loop_count;  // those over the sum come last
  bool has_pointers;             // the last loop over outputs is a batch of them
  bool multiplies;               // the thin kernel: else there is no B
  int sum_bits;                  // likewise: those of the box that lie along the sum
  Walk inputs[2];
  Output output;
  Loop loops[max_loops];
};

/// For a kernel that TMA feeds. Its tile is a box over its first two axes.
struct TileOutput {
  Output output;
  u32 excess[2];
  View bias;
};

struct GeneralTiledArguments : TiledArguments, TileOutput {};

// The boxes of the kernels that have no tile.
constexpr int box_threads = 256;
constexpr int thin_bits = 11;
GS_CONSTEXPR int copy_bits(int element_bytes) { return element_bytes <= 4 ? 12 : 11; }
GS_CONSTEXPR int copy_blocks_per_sm(int element_bytes) { return element_bytes < 16 ? 4 : 3; }
GS_CONSTEXPR int thin_blocks_per_sm(int sum_bytes) { return sum_bytes == 4 ? 3 : sum_bytes == 8 ? 2 : 1; }

}  // namespace gemmsmith::kernels
