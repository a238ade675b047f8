// What an entry says before its extents are known: a case that lacks them, and how each operand's array follows from
// them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "client/spec/case.hpp"
#include "client/spec/notation.hpp"
#include "client/spec/values.hpp"

namespace gemmsmith::client {

struct Layout {
  std::optional<std::vector<i64>> strides;  // else packed
  std::map<Label, i64> own_extents;         // where they are not the index's
  std::map<Label, i64> blocks;              // of scales and zeros
  int line = 0;                             // to blame for its strides, and for all of an operand after D
};

struct Draft {
  Case item;
  std::map<Operand, Layout> layouts;
  std::optional<BlasLayout> blas;
  bool first_is_fastest = false;

  /// Adds an operand after D.
  Tensor& add(Operand operand, std::vector<Label> labels, Type type, int line);

  /// Reads `strides` and `offset`, which are among the map's known keys.
  void read_layout(Operand operand, const Fields& map);

  /// Gives every operand its own extents and strides. Throws `invalid_argument` if they pass 63 bits.
  void lay_out(Problem& problem) const;
};

/// The strides that make D the very view that B is, where A is triangular. Nothing if their indices do not pair off.
std::optional<std::vector<i64>> strides_over_b(const Problem& problem);

}  // namespace gemmsmith::client
