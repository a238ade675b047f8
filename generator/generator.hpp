// The generator's front door: from a checked problem to ranked solutions, and from a solution to a program.
#pragma once

#include "generator/families/family.hpp"
#include "generator/families/general/builtin.hpp"

namespace gemmsmith {

/// Another kernel has to beat the plain one by this much to be worth compiling.
constexpr double worthwhile_gain_us = 2.5;

/// Unless a solution is forced or tuned for the very problem, workspace stays within the operands' own size plus
/// 64 MiB.
Conditions with_modest_workspace(Conditions conditions, const Contraction& canonical);

/// Solutions that can run the problem, the best predicted first. The plain kernel is among them, but for a list
/// and a triangular A.
std::vector<Candidate> rank_candidates(const Contraction& canonical, const Conditions& conditions,
                                       const Target& target);
inline std::vector<Candidate> rank_candidates(const Problem& problem, const Conditions& conditions,
                                              const Target& target) {
  return rank_candidates(canonical_form(problem, conditions), conditions, target);
}

/// The split that fills the GPU at this size as the solution's own did at a size with `tuned_outputs`.
int adapted_split(const Contraction& canonical, const Solution& solution, i64 tuned_outputs, const Target& target);

/// Fills in an empty program, or says why the solution cannot run the problem.
Refusal make_program(const Contraction& canonical, const Solution& solution, const Conditions& conditions,
                     const Target& target, Program& program);

// These take a solution as text, and throw `invalid_argument` if it cannot be read.

/// Throws `unsupported`, naming the limit, if it cannot run this problem.
Program generate(const Problem& problem, const Conditions& conditions, const Target& target, std::string_view solution);

/// The solution with its prediction, or nothing if it cannot run the problem in a modest workspace.
std::optional<Candidate> assess(const Problem& problem, const Conditions& conditions, const Target& target,
                                std::string_view solution);

/// Those that can run the problem in a modest workspace, the best predicted first.
std::vector<Variation> variations(const Problem& problem, const Conditions& conditions, const Target& target,
                                  std::string_view solution);

}  // namespace gemmsmith
