// From numbers to points, and from points to addresses. Only this file and its callers know that operands are tensors.
#pragma once

#include "intrinsics.hpp"
#include "space.hpp"

namespace gemmsmith::kernels {

/// A coordinate on every axis. It is only ever indexed by constants, so it lives in registers, and unused axes vanish.
struct Point {
  int at[max_modes];
};

/// Returns `value % divisor`, and leaves the quotient in `value`.
GS_DEVICE int take_remainder(int& value, const Divisor& divisor) {
  const u32 dividend = value;
  value = static_cast<int>((multiply_high(dividend, divisor.multiplier) + dividend) >> divisor.shift);
  return static_cast<int>(dividend - value * divisor.value);
}

/// The point of the box with the given number.
template <Box B>
GS_DEVICE Point point_in(u32 number) {
  Point point{};
  for_constant<B.rank>([&](auto i) {
    constexpr Span span = B.spans[i];
    constexpr u32 stride = B.stride(i);
    point.at[span.axis] = static_cast<int>(i + 1 < B.rank ? number / stride % span.side : number / stride);
  });
  return point;
}

/// The number of a point within the box; other axes are ignored.
template <Box B>
GS_DEVICE int number_in(const Point& point) {
  int number = 0;
  for_constant<B.rank>([&](auto i) {
    constexpr int axis = B.spans[i].axis;
    constexpr int stride = B.stride(i);
    number += point.at[axis] * stride;
  });
  return number;
}

/// Calls `body(axis)` for each axis in the mask, with the axis as a `Constant`.
template <u32 Axes, class Body>
GS_DEVICE void for_axes(const Body& body) {
  if constexpr (Axes != 0) {
    body(Constant<lowest_bit(Axes)>{});
    for_axes<Axes&(Axes - 1)>(body);
  }
}

/// Numbers the tiles over some axes, the first fastest, and calls `body(axis, tile)` for the tile with that number.
template <u32 Axes, class Body>
GS_DEVICE void find_tile(int number, const AxisSize* sizes, const Body& body) {
  for_axes<Axes>([&](auto axis) {
    if constexpr (Axes >> axis == 1) {
      body(axis, number);
    } else {
      body(axis, take_remainder(number, sizes[axis].tiles));
    }
  });
}

/// The first number from `low` on, or else `high`, for which a test holds that goes on holding after it.
template <class Number, class Test>
GS_DEVICE Number first_where(Number low, Number high, const Test& holds) {
  GS_ROLLED
  while (low < high) {
    const Number middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

GS_DEVICE i64 load_index(Type type, const char* address) {
  return type == Type::i64 ? load_global<i64>(address) : load_global<int>(address);
}

/// The offset along a batch of pointers, which is the way from the table to where one of its entries points.
GS_DEVICE i64 offset_from_table(const char* table, i64 entry) {
  return load_global<i64>(table + entry * i64{sizeof(i64)}) - bit_cast<i64>(table);
}

/// The view's offset at a point, over the given axes. Along a linear axis each mode continues the one before it. A
/// table axis is a batch of pointers.
template <Space S, u32 Axes, u32 LinearAxes, u32 TableAxes = 0>
GS_DEVICE i64 offset_of(const Point& point, const View& view, const AxisSize* sizes) {
  i64 offset = 0;
  for_axes<Axes & TableAxes>([&](auto axis) { offset += offset_from_table(view.table, point.at[axis]); });
  for_axes<Axes & ~TableAxes>([&](auto axis) {
    constexpr int first = S.axes[axis].first_mode;
    constexpr int inner_modes = contains(LinearAxes, axis) ? 0 : S.axes[axis].modes - 1;
    int rest = point.at[axis];
    for_constant<inner_modes>(
        [&](auto i) { offset += take_remainder(rest, sizes[first + i].mode_extent) * view.stride[first + i]; });
    offset += rest * view.stride[first + inner_modes];
  });
  return offset;
}

/// Deals the numbers below `Count` to the threads in turn. A thread takes its own `Batch` at a time, and calls each
/// `phase(slot, number)` for the whole batch before the next phase, so that a batch's loads are in flight together.
template <u32 Count, u32 Threads, u32 Batch, class... Phases>
GS_DEVICE void for_batches(u32 thread, const Phases&... phases) {
  constexpr u32 slots = min_of(Batch, ceil_div(Count, Threads));
  GS_ROLLED
  for (u32 first = 0; first < Count; first += slots * Threads) {
    const auto run_phase = [&](const auto& phase) {
      GS_UNROLL
      for (u32 slot = 0; slot < slots; ++slot) {
        const u32 number = first + slot * Threads + thread % Threads;
        if (Count % (slots * Threads) == 0 || number < Count) phase(static_cast<int>(slot), number);
      }
    };
    (run_phase(phases), ...);
  }
}

template <class Arguments, int O>
GS_DEVICE const View& extra_view(const Arguments& args, Constant<O> /*operand*/) {
  return args.extra_views[O - operand_count];
}

/// The steps of the sum that one work item does.
struct StepRange {
  int first;
  int count;
};

GS_DEVICE StepRange steps_of_slice(const Steps& steps, int slice) {
  const int first = slice * steps.per_slice;
  return {first, min_of(steps.per_slice, steps.total - first)};
}

}  // namespace gemmsmith::kernels
