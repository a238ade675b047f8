// Where the elements of a case's operands lie. Each operand is one allocation, even in a list:
//
//     [ member 0 | gap | member 1 | gap | ... ]       each at the case's offset from a 256-byte boundary
#pragma once

#include <optional>

#include "client/harness/geometry.hpp"

namespace gemmsmith::harness {

/// The bytes between the two ends of an operand.
struct Footprint {
  i64 origin_bytes = 0;  // from a 256-byte boundary below the lowest element to element (0, ..., 0)
  i64 end_bytes = 0;     // from that boundary to just past the highest element
};

/// The elements of an operand or a member that a kernel may use: none past the last end of a ragged index.
struct Patch {
  i64 origin = 0;   // in elements from the operand's
  Indices indices;  // with its strides as those in A, and the sides of its triangle
};

struct Region {
  Type type = Type::f32;
  Footprint footprint;
  std::vector<Patch> patches;  // one, or one for each member
};

struct Layout : Usage {
  /// Throws `out_of_memory` for an operand beyond any memory, and `unsupported` for contents that cannot be checked.
  explicit Layout(const client::Case& the_case);

  [[nodiscard]] bool is_output(Operand operand) const { return std::ranges::count(outputs, operand) > 0; }

  /// Puts the group ends, row starts or columns at `origin`, and says whether the operand is one of them.
  bool write_indices(Testbed& testbed, Operand operand, void* origin) const;

  std::vector<Operand> operands;  // that the case has
  std::vector<Operand> outputs;
  std::optional<Operand> in_d;  // the input that is D's own buffer
  std::array<Region, tensor_count> regions;

  std::vector<i64> group_ends;
  std::shared_ptr<const client::SparsePattern> pattern;
};

/// How many values of its index a block of scales or zeros has.
i64 block_length(const Problem& problem, Operand blocks, Label label);

}  // namespace gemmsmith::harness
