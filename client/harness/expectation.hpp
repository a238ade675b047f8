// What each output of one fill should hold, and how nearly.
#pragma once

#include <string>

#include "client/harness/epilogue_pass.hpp"
#include "client/harness/operands.hpp"
#include "client/harness/reference.hpp"

namespace gemmsmith::harness {

/// A case in pieces, with the values of one fill.
struct Dissection {
  Dissection(const client::Case& the_case, Fill fill, u64 seed);

  Layout layout;
  client::Case dense;
  std::vector<Piece> pieces;
  i64 longest_row = 1;  // of a sparse A
  FillSpec spec;
};

/// What is allowed beyond the bound, as fractions of the reach.
struct Slack {
  double fixed = 0;
  double per_term = 0;
};

class Expectation {
 public:
  /// Computes the reference from operands that have just been filled. For a solve it then replaces B, which it takes
  /// for the solution, with the right-hand sides. The dissection and the operands must outlive this.
  Expectation(Testbed& testbed, const Problem& problem, const Dissection& dissection, Operands& operands);

  /// Queues the comparison of an output, which turns its right elements into canaries.
  void compare(Operand output, Slack slack, Findings* findings);

  /// Of the latest comparison.
  [[nodiscard]] std::string describe(Operand output, const Faults& wrong) const;

 private:
  void pose_solve(const Sources& sources, Operands& operands);
  void bound_rows(const Problem& problem);
  [[nodiscard]] Indices indices_in(Operand output, const Piece& piece) const;
  [[nodiscard]] EpiloguePass epilogue_of(const Piece& piece, const ComparePass& comparison);

  Testbed& testbed_;
  const Dissection& dissection_;
  const Operands& operands_;
  Tables tables_;
  Memory results_;                     // of the reference
  std::vector<Allowance> allowances_;  // of the pieces
  std::vector<double> row_bounds_;     // of a sparse A, in place of their bound
  i64 entries_ = 0;                    // of each output
  Memory finished_;                    // after an epilogue, the latest output's values and then its bounds

  std::vector<EpiloguePass> epilogues_;                             // of the pieces, if there is one
  std::array<std::vector<ComparePass>, tensor_count> comparisons_;  // likewise, for each output
};

/// For messages: its name in the epilogue, if it has one.
std::string name_in(const Problem& problem, Operand operand);

}  // namespace gemmsmith::harness
