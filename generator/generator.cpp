#include "generator/generator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/families/direct/direct.hpp"
#include "generator/families/plain.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/model/error.hpp"

namespace gemmsmith {
namespace {

constexpr std::size_t max_direct_candidates = 6;

/// Another kernel has to beat the plain one by this much to be worth compiling.
constexpr double worthwhile_gain_us = 1.0;

void sort_by_time(std::vector<Candidate>& candidates) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& x, const Candidate& y) { return x.predicted_us < y.predicted_us; });
}

/// Unless a solution is forced, workspace stays within the operands' own size plus 64 MiB.
Conditions with_modest_workspace(Conditions conditions, const Contraction& contraction) {
  const double modest = contraction.distinct_bytes(operand_a) + contraction.distinct_bytes(operand_b) +
                        contraction.distinct_bytes(operand_d) + 0x1p26;
  if (modest < static_cast<double>(conditions.workspace_limit_bytes))
    conditions.workspace_limit_bytes = static_cast<i64>(modest);
  return conditions;
}

}  // namespace

std::vector<Candidate> rank_candidates(const Problem& problem, const Conditions& conditions, const Target& target) {
  const Contraction contraction = canonical_form(problem, conditions);
  const Conditions modest = with_modest_workspace(conditions, contraction);

  std::vector<Candidate> candidates = direct_candidates(contraction, modest, target);
  sort_by_time(candidates);
  candidates.resize(std::min(candidates.size(), max_direct_candidates));
  for (Candidate& candidate : tiled_candidates(contraction, modest, target)) candidates.push_back(std::move(candidate));
  sort_by_time(candidates);

  Candidate plain{"plain", predict_plain_us(contraction, target)};
  const auto place = std::find_if(candidates.begin(), candidates.end(), [&](const Candidate& candidate) {
    return candidate.predicted_us + worthwhile_gain_us > plain.predicted_us;
  });
  candidates.insert(place, std::move(plain));
  return candidates;
}

Program generate(const Problem& problem, const Conditions& conditions, const Target& target, std::string_view text) {
  const Solution solution = parse_solution(text);
  const Contraction contraction = canonical_form(problem, conditions);
  Program program;
  if (contraction.outputs() == 0) return program;
  program.zero_alpha = {plain_launch(contraction, target)};

  Refusal refusal;
  if (solution.family == Family::plain || contraction.extent(Group::k) == 0) {
    program.launches = program.zero_alpha;
  } else if (solution.family == Family::direct) {
    refusal = add_direct(contraction, solution, target, program);
  } else {
    refusal = add_tiled(contraction, solution, target, program);
  }
  if (refusal.empty() && program.workspace_bytes > conditions.workspace_limit_bytes) {
    refusal = fmt::format("it needs {} bytes of workspace, and the limit is {}", program.workspace_bytes,
                          conditions.workspace_limit_bytes);
  }
  if (!refusal.empty())
    throw Error(ErrorKind::unsupported, fmt::format("'{}' cannot run this problem: {}", text, refusal));
  return program;
}

std::string describe_canonical_form(const Problem& problem) { return describe(canonical_form(problem, {})); }

}  // namespace gemmsmith
