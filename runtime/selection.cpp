#include "runtime/selection.hpp"

#include <algorithm>

#include "generator/model/error.hpp"

namespace gemmsmith {
namespace {

Selection select_forced(const Problem& problem, const Conditions& conditions, const Target& target,
                        const std::string& solution) {
  Program program = generate(problem, conditions, target, solution);
  if (program.workspace_bytes > conditions.workspace_limit_bytes) {
    throw Error(ErrorKind::unsupported, "solution '" + solution + "' needs " + std::to_string(program.workspace_bytes) +
                                            " bytes of workspace, but the limit is " +
                                            std::to_string(conditions.workspace_limit_bytes));
  }
  return {.solution = solution, .reason = "it was forced", .program = std::move(program)};
}

}  // namespace

Conditions conditions_for(const Problem& problem, const Options& options) {
  Conditions conditions = options.conditions;
  for (int operand = 0; operand < operand_count; ++operand) {
    int& alignment_bytes = conditions.alignment_bytes[operand];
    alignment_bytes = std::max(alignment_bytes, bytes_of(problem.tensors[operand].type));
  }
  return conditions;
}

Selection select(Handle& handle, const Problem& problem, const Options& options) {
  const Conditions conditions = conditions_for(problem, options);
  const Target& target = handle.device().info().target;
  if (!options.solution.empty()) return select_forced(problem, conditions, target, options.solution);

  const bool jit = handle.settings().jit;
  for (const Candidate& candidate : rank_candidates(problem, conditions, target)) {
    Program program = generate(problem, conditions, target, candidate.solution);
    if (!jit && !handle.kernels().has_all(program)) continue;
    return {.solution = candidate.solution,
            .reason = jit ? "it has the shortest predicted time"
                          : "it has the shortest predicted time of those already compiled (GEMMSMITH_JIT=0)",
            .program = std::move(program)};
  }
  throw Error(ErrorKind::compiler_failure,
              "no kernel for this problem is in the cache, and GEMMSMITH_JIT=0 forbids compiling one");
}

}  // namespace gemmsmith
