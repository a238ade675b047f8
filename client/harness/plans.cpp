// gemmsmith's own solutions as contenders, through the public API alone.
#include "client/harness/evaluation.hpp"

#include <algorithm>

#include "generator/support/parallel.hpp"

namespace gemmsmith::harness {
namespace {

Planned plan_one(const api::Handle& handle, const client::Case& the_case, const std::string& solution,
                 i64 workspace_limit_bytes) {
  try {
    api::Options options = plan_options(the_case, workspace_limit_bytes);
    options.set_solution(solution);
    const auto plan = std::make_shared<const api::Plan>(handle, api_problem(the_case.problem), options);
    return {.contender = contender_of(plan, the_case)};
  } catch (const api::Error& error) {
    return {.failure = Error(kind_of(error), error.what())};
  } catch (const Error& error) {
    return {.failure = error};
  }
}

}  // namespace

ErrorKind kind_of(const api::Error& error) {
  switch (error.status()) {
    case GEMMSMITH_INVALID_ARGUMENT: return ErrorKind::invalid_argument;
    case GEMMSMITH_UNSUPPORTED: return ErrorKind::unsupported;
    case GEMMSMITH_NO_DEVICE: return ErrorKind::no_device;
    case GEMMSMITH_COMPILER_FAILURE: return ErrorKind::compiler_failure;
    case GEMMSMITH_OUT_OF_MEMORY: return ErrorKind::out_of_memory;
    default: return ErrorKind::device_failure;
  }
}

std::vector<std::string> candidates_of(const api::Handle& handle, const client::Case& the_case) {
  const api::Explanation explanation(handle, api_problem(the_case.problem), plan_options(the_case));
  std::vector<std::string> solutions{explanation.info().solution};
  for (const gemmsmith_candidate& candidate : explanation.candidates()) {
    if (candidate.solution != solutions.front()) solutions.emplace_back(candidate.solution);
  }
  return solutions;
}

Contender contender_of(const std::shared_ptr<const api::Plan>& plan, const client::Case& the_case) {
  const auto run = [plan, alpha = the_case.scalar(the_case.alpha),
                    beta = the_case.scalar(the_case.beta)](const Call& call) {
    gemmsmith_arguments arguments{.alpha = call.alpha != nullptr ? call.alpha : &alpha,
                                  .a = call.a,
                                  .b = call.b,
                                  .beta = call.beta != nullptr ? call.beta : &beta,
                                  .c = call.c,
                                  .d = call.d,
                                  .workspace = call.workspace,
                                  .workspace_bytes = call.workspace_bytes,
                                  .stream = call.stream,
                                  .bias = call.extras[operand_bias],
                                  .scale_a = call.scales[operand_a],
                                  .scale_b = call.scales[operand_b],
                                  .scale_c = call.scales[operand_c],
                                  .scale_d = call.scales[operand_d]};
    std::copy(call.extras.begin() + usual_count, call.extras.end(), arguments.operands + usual_count);
    try {
      plan->execute(arguments);
    } catch (const api::Error& error) {
      throw Error(kind_of(error), error.what());
    }
  };
  return {plan->info().solution, run, plan->info().workspace_bytes};
}

std::vector<Planned> plan_all(const api::Handle& handle, const client::Case& the_case,
                              const std::vector<std::string>& solutions, i64 workspace_limit_bytes) {
  std::vector<Planned> planned(solutions.size());
  parallel_for(solutions.size(), usable_cores(),
               [&](std::size_t i) { planned[i] = plan_one(handle, the_case, solutions[i], workspace_limit_bytes); });
  return planned;
}

}  // namespace gemmsmith::harness
