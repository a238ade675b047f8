// Any case as dense ones, which the reference knows how to sum.
//
// An input that is scaled, packed, gathered, triangular or seen through windows becomes an array of what it stands for.
// A ragged case then falls into a piece for each group, and a list into one for each member.
#pragma once

#include "client/harness/fill.hpp"
#include "client/harness/layout.hpp"
#include "client/harness/operation_passes.hpp"

namespace gemmsmith::harness {

/// Where a piece lies in the whole.
struct Placement {
  std::array<i64, tensor_count> origins{};  // in elements from each operand's own
  i64 number = 0;                           // of its group or member
  i64 start = 0;                            // of a group, along the ragged index
  i64 side = 0;                             // of its first output, in a triangle
};

struct Piece : Placement {
  Geometry geometry;
  i64 first_entry = 0;  // among the real numbers of D, piece after piece
};

/// The case with a packed array in place of each derived input. A sparse A has the stride 1 along its rows, and one
/// column. Types stay as they were.
client::Case dense_case(const client::Case& the_case);

/// How the array that `dense_case` has for the input is made; nothing if it is the input itself.
std::optional<Derived> derived_input(const Problem& problem, Operand input, const FillSpec& spec);

/// Calls `visit` with each group or member that has outputs, or else with the case itself.
void for_each_piece(const client::Case& the_case, const Layout& layout,
                    const std::function<void(const client::Case&, const Placement&)>& visit);

/// Those of `dense`, the dense form of a case with that problem.
std::vector<Piece> pieces_of(const Problem& problem, const client::Case& dense, const Layout& layout);

}  // namespace gemmsmith::harness
