// The index space of a kernel, as far as it is known when compiling.
//
// A mode is one extent with a stride in each operand. An axis is a run of modes counted as one index, fastest first;
// most axes have one mode. A tile is a box with a side along every axis, 1 for most. Sides are compiled in; extents and
// strides are launch arguments.
#pragma once

#include "arguments.hpp"
#include "operand.hpp"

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
  int slice_axis = -1;  // the output axis that numbers the slices of a split sum, if there is one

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

struct Span {
  int axis;
  int side;
};

/// Some axes in an order, fastest first, which numbers the points of a box from 0 to `size() - 1`.
struct Box {
  int rank;
  Span spans[max_modes];

  [[nodiscard]] GS_CONSTEXPR int size() const { return stride(rank); }

  /// How far apart the numbers of neighbours along span `index` are.
  [[nodiscard]] GS_CONSTEXPR int stride(int index) const {
    int product = 1;
    for (int i = 0; i < index; ++i) product *= spans[i].side;
    return product;
  }
};

struct WindowSpec {
  int position, tap;  // axes
  int stride, dilation;
};

/// They slide over one of A and B, which reads as zero beyond its array.
struct Windows {
  int operand = -1;
  int count = 0;
  WindowSpec each[3] = {};

  [[nodiscard]] GS_CONSTEXPR int count_over(int input) const { return input == operand ? count : 0; }
};

/// What a kernel knows of an operand. Those after D have a list of their own, which most kernels lack.
template <class Config, int O>
GS_CONSTEXPR const auto& find_operand_spec() {
  if constexpr (O < operand_count) {
    return Config::spec.operands[O];
  } else {
    return Config::extras[O - operand_count];
  }
}

/// A reference, since NVRTC would keep a copy in the code object.
template <class Config, int O>
constexpr const auto& operand_spec = find_operand_spec<Config, O>();

GS_CONSTEXPR bool contains(u32 mask, int axis) { return (mask >> axis & 1U) != 0; }

GS_CONSTEXPR int lowest_bit(u32 mask) {
  int axis = 0;
  while (!contains(mask, axis)) ++axis;
  return axis;
}

}  // namespace gemmsmith::kernels
