// The memory that an operand's elements occupy.
#pragma once

#include <optional>
#include <vector>

#include "generator/model/problem.hpp"
#include "generator/support/small_vector.hpp"

namespace gemmsmith {

/// The offsets that a view reaches from its element (0, ..., 0), in elements.
struct Span {
  i64 begin = 0;  // never positive
  i64 end = 0;    // one past the highest; both are zero for an empty view

  [[nodiscard]] i64 size() const { return end - begin; }
};

/// An operand without its labels: a diagonal is one axis, and indices of extent 1 are left out. In a batch
/// of pointers it is what one of them points to.
struct View {
  struct Axis {
    Label label = 0;
    i64 extent = 0;
    i64 stride = 0;
    bool operator==(const Axis&) const = default;
  };

  int element_bytes = 0;
  bool empty = false;         // an extent is zero
  SmallVector<Axis, 6> axes;  // none if it is empty
  Span span;

  /// Whether its elements fill its span exactly, in whatever order.
  [[nodiscard]] bool is_packed() const;
};

/// Nothing if the span in bytes passes 63 bits. Every label needs an extent and a stride.
std::optional<View> try_view_of(const Problem& problem, Operand operand);

// These take a checked problem.

View view_of(const Problem& problem, Operand operand);

inline Span span_of(const Problem& problem, Operand operand) { return view_of(problem, operand).span; }

/// A stride along the batch of pointers that would keep its elements well apart, and aligned as the first one is. It is
/// more than any other stride of the operand times that one's extent.
i64 nominal_batch_stride(const Problem& problem, Operand operand);

/// Strides with no gaps, the last index fastest. Throws `invalid_argument` if they pass 63 bits.
std::vector<i64> packed_strides(const std::vector<i64>& extents);

}  // namespace gemmsmith
