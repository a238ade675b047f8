// Chooses the solution for a problem. Plans and explanations both ask here, so they always agree.
#pragma once

#include <string>

#include "generator/generator.hpp"
#include "runtime/plan/handle.hpp"

namespace gemmsmith {

struct Options {
  Conditions conditions;
  std::string solution;  // forced, unless empty
  std::optional<Jit> jit;
  Jit default_jit = Jit::wait;   // where the environment has none either
  bool list_variations = false;  // for explanations
};

/// The options' conditions, with every operand aligned at least to its element.
Conditions conditions_for(const Problem& problem, const Options& options);

struct Choice : Selection {
  Jit jit = Jit::wait;  // the mode that applies: `wait` if the one asked for lacks the built-in kernels that it needs
  std::string warning;  // that the plain kernel is slow here. It is for when a plan runs, which it may never do
};

/// Of a plan when it is made.
constexpr Reach::Limit limit_of(Jit jit) {
  return jit == Jit::wait ? Reach::compiler : jit == Jit::cached ? Reach::cache : Reach::library;
}

Reach reach_of(Handle& handle, Jit jit);

/// An entry of a library, and a forced solution, are chosen with no prediction.
void complete_prediction(Selection& selection, const Problem& problem, const Conditions& conditions,
                         const Target& target);

// These take a checked problem, and compile nothing.

Choice select(Handle& handle, const Problem& problem, const Options& options);
std::vector<RankedCandidate> candidates_for(Handle& handle, const Problem& problem, const Options& options);

}  // namespace gemmsmith
