// What kernels are told at launch. The generator fills in these very structs.
#pragma once

#include "base.hpp"
#include "operand.hpp"
#include "type.hpp"

namespace gemmsmith::kernels {

/// Holds alpha or beta in any sum type.
struct alignas(16) Scalar {
  u64 bits[2];
};

/// The scalars of every kernel. Its `Fusion` says which of them count: see finish.hpp.
struct FinishArguments {
  Scalar alpha, beta;
  const char* device_alpha;
  const char* device_beta;
  const char* scales[operand_count];
};

/// The most modes, and so the most axes, that a kernel other than the plain one handles.
constexpr int max_modes = 14;

/// Divides numbers below 2^31 by a multiplication.
struct Divisor {
  u32 value = 1;
  u32 multiplier = 1;
  u32 shift = 0;
};

GS_CONSTEXPR Divisor make_divisor(i64 value) {
  u32 shift = 0;
  while (i64{1} << shift < value) ++shift;
  return {static_cast<u32>(value), static_cast<u32>((((i64{1} << shift) - value) << 32) / value + 1), shift};
}

/// In a batch of pointers, `data` lies as far from `table` as each element (0, ..., 0) does from its pointer, and there
/// are no ends.
struct View {
  char* data;             // element (0, ..., 0)
  const char* table;      // the array of pointers
  const char* begin;      // the first byte of the lowest element
  const char* end;        // one past the highest element
  i64 stride[max_modes];  // in bytes; for a tensor map, in steps of its last dimension
};

struct AxisSize {
  i64 extent;
  Divisor tiles;
  Divisor mode_extent;  // of the mode with this index, for axes that span several
};

/// The sum takes `steps` steps. A split sum has an extra output axis, whose index picks a slice of them.
struct Steps {
  int total;
  int per_slice;
};

/// Of an operand that is gathered, or has windows: where its array ends along that axis, and how far before it the
/// first window starts.
struct ArrayEdge {
  int extent;
  int padding;
};

struct DirectArguments : FinishArguments {
  int work_items;
  Steps steps;
  i64 plane_bytes;  // of D
  AxisSize axes[max_modes];
  View views[operand_count];
  ArrayEdge windows[3];
};

/// The walk over one batch element's tiles, counted in clusters: see tiled/orders/bands.hpp.
struct Raster {
  int tiles_m, tiles_n;  // in tiles
  int bands_of_n;        // 1 or 0: a bool would leave padding
  int length;            // of a band
  Divisor clusters, band_clusters, band_width, last_band_width;
  int last_band;
};

/// Stream-K: the tiles that would not fill a last wave, whose steps are dealt out in equal shares. See
/// tiled/orders/stream.hpp.
struct Tail {
  int first_item;
  int shares;
  int steps;  // of all its tiles
  Divisor share_steps, tile_steps;
  char* sums;
};

/// The table that the kernel of group_table.hpp leaves in workspace, with one more entry than there are groups.
struct Groups {
  struct alignas(8) Entry {
    int start;       // along the ragged axis
    int first_tile;  // likewise
  };

  const char* table;
  Divisor items_per_tile;  // of the ragged axis
  Divisor crossing;        // the clusters along the other of M and N
};

struct GroupTableArguments {
  static constexpr int threads = 128;

  const char* ends;
  i64 stride_bytes;
  char* table;
  Type type;
  int groups, extent;
  int side;  // of a tile along the ragged axis
};

/// See tiled/orders/guarded.hpp.
struct Guard {
  const char* verdict;
  int wanted;
};

struct TiledArguments : FinishArguments {
  int work_items;
  Raster raster;
  Tail tail;
  Steps steps;
  AxisSize axes[max_modes];
  View views[operand_count];
  bool passing[operand_count];  // the L2 need not keep it
  ArrayEdge gathered[2], windows[3];
  Groups groups;
  Guard guard;
  TensorMap maps[operand_count];
};

/// A kernel's arguments, and then those of the operands after D.
template <class Arguments, int Views, int Maps = 0>
struct WithExtras : WithExtras<Arguments, 0, Maps> {
  alignas(16) View extra_views[Views];
};

template <class Arguments, int Maps>
struct WithExtras<Arguments, 0, Maps> : Arguments {
  TensorMap extra_maps[Maps];
};

template <class Arguments>
struct WithExtras<Arguments, 0, 0> : Arguments {};

}  // namespace gemmsmith::kernels
