#include "generator/generator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/families/gate.hpp"
#include "generator/families/modular/modular.hpp"
#include "generator/families/plain.hpp"
#include "generator/families/presum.hpp"
#include "generator/model/keys.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {

Conditions with_modest_workspace(Conditions conditions, const Contraction& canonical) {
  // Planes double an operand, and widening one beside a presum may quadruple it. Residues double D too.
  const bool is_modular = suits_modular(canonical);
  const double copies = gains_by_presums(canonical)           ? 4
                        : is_modular                          ? 2.25
                        : canonical.compute == Compute::split ? 2
                                                              : 1;
  const double modest = copies * (canonical.distinct_bytes(operand_a) + canonical.distinct_bytes(operand_b)) +
                        (is_modular ? copies : 1) * canonical.distinct_bytes(operand_d) + 0x1p26 +
                        (suits_apart(canonical) ? first_sums_bytes(canonical) : 0);
  if (modest < static_cast<double>(conditions.workspace_limit_bytes))
    conditions.workspace_limit_bytes = static_cast<i64>(modest);
  return conditions;
}

std::vector<Candidate> rank_candidates(const Contraction& canonical, const Conditions& conditions,
                                       const Target& target) {
  const Conditions modest = with_modest_workspace(conditions, canonical);
  std::vector<Candidate> candidates;
  for (const KernelFamily* family : all_families()) {
    if (family->candidates == nullptr || canonical.is_empty() || !family->serves(canonical)) continue;
    std::ranges::move(family->candidates(canonical, modest, target), std::back_inserter(candidates));
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::predicted_us);
  if (canonical.outputs() > 0 && !predict(canonical, {}, conditions, target)) return candidates;

  Candidate plain{"plain", predict_plain_us(canonical, target)};
  const auto place = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
    return candidate.predicted_us + worthwhile_gain_us > plain.predicted_us;
  });
  candidates.insert(place, std::move(plain));
  return candidates;
}

int adapted_split(const Contraction& canonical, const Solution& solution, i64 tuned_outputs, const Target& target) {
  const auto adapt = family_for(canonical, solution).adapted_split;
  return solution.split == 1 || adapt == nullptr || !family_for(canonical, solution).serves(canonical)
             ? solution.split
             : adapt(canonical, solution, tuned_outputs, target);
}

Refusal make_program(const Contraction& canonical, const Solution& solution, const Conditions& conditions,
                     const Target& target, Program& program) {
  if (canonical.outputs() == 0) return {};
  // The same solution must give the same kernels at any ample alignment, or a library would lack them.
  const auto is_ample = [](const Storage& storage) { return storage.alignment_bytes > useful_alignment_bytes; };
  if (std::ranges::any_of(canonical.operands, is_ample) || std::ranges::any_of(canonical.extras, is_ample)) {
    Contraction lowered = canonical;
    for (int operand = 0; operand < lowered.operand_end(); ++operand) {
      if (is_ample(lowered.storage(operand))) lowered.storage(operand).alignment_bytes = useful_alignment_bytes;
    }
    return make_program(lowered, solution, conditions, target, program);
  }
  const KernelFamily& family = family_for(canonical, solution);
  if (!family.serves(canonical)) return "its family is not for such problems";
  Refusal refusal;
  try {
    refusal = family.add_launches(canonical, solution, target, program);
    if (refusal.empty() && !canonical.structure().members)
      program.zero_alpha.push_back(plain_launch(canonical, target));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
    return error.what();
  }
  if (!refusal.empty() || fits(canonical, program.workspace_bytes, conditions)) return refusal;
  return fmt::format("it needs {} bytes of workspace, and the limit is {}", program.workspace_bytes,
                     conditions.workspace_limit_bytes);
}

Program generate(const Problem& problem, const Conditions& conditions, const Target& target,
                 std::string_view solution) {
  const Solution parsed = parse_solution(solution);
  Program program;
  const Refusal refusal = make_program(canonical_form(problem, conditions), parsed, conditions, target, program);
  if (!refusal.empty())
    throw Error(ErrorKind::unsupported, fmt::format("'{}' cannot run this problem: {}", solution, refusal));
  return program;
}

std::optional<Candidate> assess(const Problem& problem, const Conditions& conditions, const Target& target,
                                std::string_view solution) {
  const Contraction canonical = canonical_form(problem, conditions);
  const Solution parsed = parse_solution(solution);
  const auto prediction = predict(canonical, parsed, with_modest_workspace(conditions, canonical), target);
  if (!prediction) return std::nullopt;
  return Candidate{to_string(parsed), prediction->us, prediction->workspace_bytes};
}

std::vector<Variation> variations(const Problem& problem, const Conditions& conditions, const Target& target,
                                  std::string_view solution) {
  const Contraction canonical = canonical_form(problem, conditions);
  const Conditions modest = with_modest_workspace(conditions, canonical);
  Neighbourhood neighbours(canonical, modest, target, parse_solution(solution));
  const auto vary = family_for(canonical, neighbours.origin).vary;
  if (vary != nullptr && predict(canonical, neighbours.origin, modest, target)) vary(neighbours);
  std::ranges::stable_sort(neighbours.found, {}, [](const Variation& each) { return each.candidate.predicted_us; });
  return std::move(neighbours.found);
}

}  // namespace gemmsmith
