// What D should be, or with a gate or an epilogue `acc`, worked out on the testbed and checked by the CPU.
#pragma once

#include "client/harness/pieces.hpp"

namespace gemmsmith::harness {

/// A, B, C and the bias: where the device finds them, and how the CPU makes them again.
struct Sources {
  std::array<Elements, usual_count> elements{};  // those that are not used may be null
  std::array<Values, usual_count> values{};
  std::array<bool, 2> conjugates{};
  std::array<std::optional<Derived>, 2> derived;  // in place of an input's elements and values

  const client::SparsePattern* pattern = nullptr;  // of a sparse A
  SparseRows sparse{};
};

/// One double for each part of each output, piece after piece, in the order of `geometry.outputs` and not yet rounded.
Memory compute_reference(Testbed& testbed, const std::vector<Piece>& pieces, const Sources& sources);

/// The most terms that the CPU adds up for one entry. A longer sum is checked a slice at a time.
constexpr i64 max_checked_terms = i64{1} << 15;

/// The CPU's check of the reference. It makes the operands afresh from their values, so it also checks the fill, and it
/// multiplies in long double. A small piece is checked in full. In a large one it takes random entries, and those
/// that use an operand's last element or lie either side of offsets 2^31 and 2^32, in elements and in bytes.
struct SpotCheck {
  Testbed& testbed;
  const Piece& piece;
  const Sources& sources;

  // Both throw `device_failure` where the CPU disagrees.

  /// Checks the sums of slices, before they are folded.
  void check_slices(const Slices& slices) const;

  /// Checks what D should be.
  void check_results(const double* expected) const;
};

}  // namespace gemmsmith::harness
