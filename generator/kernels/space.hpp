// The index space of a kernel, as far as it is known when compiling.
//
// A mode is one extent with a stride in each operand. An axis is a run of modes counted as one index, fastest first;
// most axes have one mode. A tile is a box with a side along every axis, 1 for most. Sides are compiled in; extents and
// strides are launch arguments.
#pragma once

#include "arguments.hpp"

namespace gemmsmith::kernels {

/// A and D vary along M, B and D along N, all three along a batch mode and only D along a broadcast one. K is summed.
enum class Group : int { m, n, k, batch, broadcast };

struct Axis {
  Group group;
  int side;
  int first_mode;
  int modes;
};

struct Space {
  int rank;
  Axis axes[max_modes];

  /// The product of a group's sides.
  [[nodiscard]] GS_CONSTEXPR int size(Group group) const {
    int product = 1;
    for (int i = 0; i < rank; ++i) product *= axes[i].group == group ? axes[i].side : 1;
    return product;
  }

  /// Bit i is set if axis i is in the group.
  [[nodiscard]] GS_CONSTEXPR u32 mask(Group group) const {
    u32 bits = 0;
    for (int i = 0; i < rank; ++i) bits |= axes[i].group == group ? 1U << i : 0;
    return bits;
  }
};

GS_CONSTEXPR bool contains(u32 mask, int axis) { return (mask >> axis & 1U) != 0; }

}  // namespace gemmsmith::kernels
