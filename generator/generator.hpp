// The generator's front door: from a checked problem to ranked solutions, and from a solution to a program.
#pragma once

#include <array>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "generator/model/problem.hpp"
#include "generator/program.hpp"
#include "generator/target.hpp"

namespace gemmsmith {

/// What the caller promises about every call of a plan.
struct Conditions {
  std::array<int, tensor_count> alignment_bytes{16, 16, 16, 16, 16};  // of element (0, ..., 0); powers of two
  i64 workspace_limit_bytes = std::numeric_limits<i64>::max();
  bool expect_beta = false;  // a hint for ranking only: every program serves every beta
};

struct Candidate {
  std::string solution;  // in the form that `generate` reads
  double predicted_us = 0;
  i64 workspace_bytes = 0;
};

/// Solutions that can run the problem, the best predicted first. The plain kernel is always among them.
std::vector<Candidate> rank_candidates(const Problem& problem, const Conditions& conditions, const Target& target);

/// Throws `invalid_argument` for a solution that cannot be read, and `unsupported`, naming the limit, for one that
/// cannot run this problem.
Program generate(const Problem& problem, const Conditions& conditions, const Target& target, std::string_view solution);

/// The canonical form as a few lines of text.
std::string describe_canonical_form(const Problem& problem);

}  // namespace gemmsmith
