#include "runtime/plan/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/model/keys.hpp"
#include "generator/support/error.hpp"
#include "runtime/library/builtin.hpp"

namespace gemmsmith {
namespace {

/// Of the plain kernel. Another one would take a small part of this.
constexpr double large_us = 200;

Jit asked_jit(const Handle& handle, const Options& options) {
  return options.jit.value_or(handle.settings().jit.value_or(options.default_jit));
}

/// A mode that was asked for is not dropped in silence. A default is, but for the log.
void tell_of_waiting(const Handle& handle, const Options& options) {
  const std::string line = "there are no built-in kernels for " +
                           (handle.has_builtin() ? "this operation" : handle.platform()) +
                           ", so this plan waits for the compiler";
  if (options.jit || handle.settings().jit) return say_once(line);
  handle.settings().log(line);
}

Jit jit_for(const Handle& handle, const Options& options) {
  const Jit jit = asked_jit(handle, options);
  if (jit == Jit::cached || jit == Jit::wait) return jit;
  // A forced solution is never replaced, and `builtin` is forced for the sake of kernels that no library has.
  if (options.solution == builtin_solution || (jit == Jit::background && !options.solution.empty())) return Jit::wait;
  return handle.has_builtin() ? jit : Jit::wait;
}

Selection forced(const Handle& handle, const Problem& problem, const Conditions& conditions, std::string solution) {
  const bool builtin = solution == builtin_solution;
  if (builtin) {
    const std::vector<RankedCandidate> ranked = builtin_candidates(problem, conditions, handle.target(), /*all=*/false);
    if (ranked.empty()) throw Error(ErrorKind::unsupported, "the built-in set has no solution for this operation");
    solution = ranked[0].candidate.solution;
  }
  Program program = generate(problem, conditions, handle.target(), solution);
  return {.solution = std::move(solution),
          .reason = builtin ? "it is the built-in set's choice, which was forced" : "it was forced",
          .program = std::move(program)};
}

std::string plain_warning(const Handle& handle, const Problem& problem, const Conditions& conditions, Jit jit) {
  std::string remedy = "GEMMSMITH_JIT=wait or background compiles a faster one, and 'gemmsmith generate' does so ahead";
  if (jit == Jit::wait) {
    remedy = "docs/operations.md lists the mixes that have no other; else a larger workspace limit may admit one";
  } else if (!handle.has_builtin()) {
    remedy = fmt::format("'gemmsmith generate --builtin --arch {} -o DIR' gives a library kernels for every problem",
                         handle.platform());
  }
  const Size size = size_of(canonical_form(problem, conditions));
  return fmt::format(
      "a problem of {}x{}x{}x{} runs on the plain kernel, which is many times slower than it could be: {}", size.m,
      size.n, size.k, size.batch, remedy);
}

}  // namespace

Conditions conditions_for(const Problem& problem, const Options& options) {
  Conditions conditions = options.conditions;
  const auto raise = [&](int operand, Type type) {
    int& alignment_bytes = conditions.alignment_bytes[operand];
    alignment_bytes = std::max(alignment_bytes, is_packed(type) ? useful_alignment_bytes : bytes_of(type));
  };
  for (int operand = 0; operand < operand_count; ++operand) raise(operand, problem.tensors[operand].type);
  for (const auto& [operand, tensor] : problem.extras) raise(operand, tensor.type);
  return conditions;
}

Reach reach_of(Handle& handle, Jit jit) {
  const Reach::Limit limit = limit_of(jit);
  return {limit, handle.has_builtin(),
          [&handle, limit](const Program& program) { return handle.kernels().has_all(program, limit); }};
}

void complete_prediction(Selection& selection, const Problem& problem, const Conditions& conditions,
                         const Target& target) {
  if (selection.predicted_us > 0 && !selection.program.launches.empty()) return;
  const Contraction canonical = canonical_form(problem, conditions);
  const auto prediction = canonical.outputs() == 0
                              ? std::nullopt
                              : predict(canonical, parse_solution(selection.solution), conditions, target);
  selection.predicted_us = prediction.value_or(Prediction{}).us;
}

Choice select(Handle& handle, const Problem& problem, const Options& options) {
  const Conditions conditions = conditions_for(problem, options);
  if (!options.solution.empty())
    return {forced(handle, problem, conditions, options.solution), jit_for(handle, options)};

  const auto choose = [&] {
    Jit jit = jit_for(handle, options);
    if (!problem.is_usual() && (jit == Jit::background || jit == Jit::builtin)) {
      if (auto ready = handle.selector()->recall(problem, conditions, reach_of(handle, jit)))
        return Choice{std::move(*ready), jit};
      jit = Jit::wait;
    }
    return Choice{handle.selector()->select(problem, conditions, reach_of(handle, jit)), jit};
  };
  Choice choice = choose();
  // The built-in library is taken on trust until a kernel is wanted, since checking it whole would take milliseconds.
  if (choice.builtin && !handle.kernels().has_all(choice.program, Reach::library)) {
    handle.give_up_builtin();
    choice = choose();
  }
  if (choice.jit != asked_jit(handle, options)) tell_of_waiting(handle, options);
  if (choice.predicted_us > large_us && choice.solution == "plain" && choice.jit != Jit::background)
    choice.warning = plain_warning(handle, problem, conditions, choice.jit);
  return choice;
}

std::vector<RankedCandidate> candidates_for(Handle& handle, const Problem& problem, const Options& options) {
  const Conditions conditions = conditions_for(problem, options);
  if (options.solution == builtin_solution)
    return builtin_candidates(problem, conditions, handle.target(), /*all=*/true);
  return handle.selector()->candidates(problem, conditions, reach_of(handle, jit_for(handle, options)));
}

}  // namespace gemmsmith
