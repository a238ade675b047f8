#include "generator/model/view.hpp"

#include <algorithm>
#include <stdexcept>

#include "generator/kernels/packing.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {
namespace {

/// A CSR matrix is its values, and packed weights are their bytes.
i64 stored_extent(const Problem& problem, Operand operand, const Tensor& tensor, std::size_t place) {
  if (operand == operand_a && problem.structure.nonzeros) return place == 0 ? *problem.structure.nonzeros : 1;
  const i64 extent = problem.own_extent(operand, place);
  const bool is_row = is_packed(tensor.type) && problem.is_summed(tensor.labels[place]);
  return is_row ? kernels::packed_row_bytes(tensor.type, std::min(extent, i64{1} << 62)) : extent;
}

/// False if the span in bytes passes 63 bits.
bool fill_view(const Problem& problem, Operand operand, View& view) {
  const Tensor& tensor = problem.tensor(operand);
  view.element_bytes = bytes_of(tensor.type);
  const bool is_sparse = operand == operand_a && problem.structure.nonzeros;
  bool overflows = false;
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    const Label label = tensor.labels[i];
    const i64 extent = stored_extent(problem, operand, tensor, i);
    const i64 stride = is_sparse ? 1 : tensor.strides[i];
    if (extent == 0) {
      view = {.element_bytes = view.element_bytes, .empty = true};
      return true;
    }
    if (extent == 1 || (label == problem.pointer_batch && operand < operand_count)) continue;
    View::Axis* const diagonal = std::ranges::find(view.axes, label, &View::Axis::label);
    if (diagonal == view.axes.end()) {
      view.axes.push_back({.label = label, .extent = extent, .stride = stride});
    } else {
      overflows |= __builtin_add_overflow(diagonal->stride, stride, &diagonal->stride);
    }
  }

  Span span{.end = 1};
  for (const View::Axis& axis : view.axes) {
    i64 reach = 0;
    overflows |= __builtin_mul_overflow(axis.extent - 1, axis.stride, &reach);
    i64& bound = axis.stride < 0 ? span.begin : span.end;
    overflows |= __builtin_add_overflow(bound, reach, &bound);
  }
  view.span = span;
  i64 size = 0;
  return !overflows && !__builtin_sub_overflow(span.end, span.begin, &size) &&
         !__builtin_mul_overflow(size, view.element_bytes, &size);
}

}  // namespace

bool View::is_packed() const {
  i64 filled = 1;
  for (std::size_t count = 0; count < axes.size(); ++count) {
    const auto next = std::ranges::find(axes, filled, [](const Axis& axis) { return std::abs(axis.stride); });
    if (next == axes.end()) return false;
    filled *= next->extent;
  }
  return true;
}

std::optional<View> try_view_of(const Problem& problem, Operand operand) {
  std::optional<View> view(std::in_place);
  if (!fill_view(problem, operand, *view)) view.reset();
  return view;
}

View view_of(const Problem& problem, Operand operand) {
  View view;
  if (!fill_view(problem, operand, view)) throw std::logic_error("the problem has not been checked");
  return view;
}

i64 nominal_batch_stride(const Problem& problem, Operand operand) {
  return round_up<i64>(2 * span_of(problem, operand).size() + 1, 256);
}

std::vector<i64> packed_strides(const std::vector<i64>& extents) {
  std::vector<i64> strides(extents.size(), 1);
  for (std::size_t i = extents.size(); i-- > 1;) {
    if (__builtin_mul_overflow(strides[i], std::max<i64>(extents[i], 1), &strides[i - 1])) {
      refuse("the span of a packed tensor with these extents passes 63 bits");
    }
  }
  return strides;
}

}  // namespace gemmsmith
