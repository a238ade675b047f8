#include "generator/families/presum.hpp"

#include <algorithm>
#include <tuple>

#include "generator/families/direct/direct.hpp"
#include "generator/families/general/builtin.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/families/workspace.hpp"

namespace gemmsmith {
namespace {

/// Where neither input varies, the sum is A's.
bool is_own_sum(const Mode& mode, Operand operand) {
  return mode.group == Group::k && (operand == operand_a) == (mode.stride[operand_b] == 0) &&
         (mode.stride[operand_a] == 0 || mode.stride[operand_b] == 0);
}

bool is_one_sided(const Mode& mode) { return is_own_sum(mode, operand_a) || is_own_sum(mode, operand_b); }

double elements_of(const Contraction& contraction, Operand operand) {
  double elements = 1;
  for (const Mode& mode : contraction.modes)
    elements *= mode.stride[operand] != 0 ? static_cast<double>(mode.extent) : 1;
  return elements;
}

/// Completes the pass that takes an input to workspace, where it lies dense and in the order of `model`.
void move_input(Operand operand, Operand model, Contraction& pass, Contraction& product, Workspace& workspace) {
  std::vector<Mode*> modes;
  for (Mode& mode : product.modes) {
    if (mode.stride[operand] != 0) modes.push_back(&mode);
  }
  std::ranges::stable_sort(modes, {}, [&](const Mode* mode) {
    return std::tuple(mode->stride[model] == 0, std::abs(mode->stride[model]), std::abs(mode->stride[operand]));
  });
  i64 size = 1;
  for (Mode* mode : modes) {
    pass.modes.push_back({Group::m, mode->extent, {mode->stride[operand], 0, size, size}});
    mode->stride[operand] = size;
    size *= mode->extent;
  }
  Storage sums = workspace.take(product.sum_type(), size);
  sums.padded = false;
  pass.operands = {product.operands[operand], sums, sums, sums};
  product.operands[operand] = sums;
  fold_modes(pass);
}

/// A generated kernel is chosen for the architecture's usual card, so that a library's code objects serve every card.
Solution solution_for_pass(const Contraction& pass, bool general, const Target& target) {
  if (general) return thin_choice(pass, target).solution;
  const Target usual_card = target_for(target.arch);
  const std::vector<Candidate> direct = direct_candidates(pass, {}, usual_card);
  return direct.empty() ? thin_choice(pass, usual_card).solution : parse_solution(direct[0].solution);
}

Solution with_presum(Solution solution, bool presum) {
  solution.presum = presum;
  return solution;
}

}  // namespace

bool gains_by_presums(const Contraction& canonical) {
  const double products = static_cast<double>(canonical.outputs()) * static_cast<double>(canonical.extent(Group::k));
  return std::ranges::any_of(canonical.modes, is_one_sided) &&
         products > 1.5 * (elements_of(canonical, operand_a) + elements_of(canonical, operand_b));
}

Refusal make_presums(const Contraction& canonical, bool for_tiles, Presums& presums) {
  presums = {.product = canonical};
  Contraction& product = presums.product;
  if (std::erase_if(product.modes, is_one_sided) == 0) return "both inputs vary along every sum";
  if (for_tiles && product.sum_type() == Type::i32) return "no tile multiplies 32-bit integers";
  if (product.compute == Compute::tf32) product.compute = Compute::standard;  // which would round the sums

  Workspace workspace;
  for (const Operand operand : {operand_a, operand_b}) {
    Contraction pass{.unary = true};
    for (const Mode& mode : canonical.modes) {
      if (is_own_sum(mode, operand)) pass.modes.push_back({Group::k, mode.extent, {mode.stride[operand]}});
    }
    if (pass.modes.empty() && (!for_tiles || product.operands[operand].type == product.sum_type())) continue;
    if (elements_of(product, operand) > max_workspace_elements) return "a pass would move more than 2^36 elements";
    // The pass can afford to transpose a small input, so that threads read it in step with the large one.
    const Operand other = operand == operand_a ? operand_b : operand_a;
    const bool is_small = !for_tiles && 8 * elements_of(canonical, operand) <= elements_of(product, other);
    move_input(operand, is_small ? other : operand, presums.passes.emplace_back(std::move(pass)), product, workspace);
  }
  fold_modes(product);

  presums.bytes = workspace.bytes();
  for (Contraction& pass : presums.passes) move_before_workspace(presums.bytes, pass);
  move_before_workspace(presums.bytes, product);
  return {};
}

std::optional<Prediction> Presums::predict_passes(bool general, const Target& target) const {
  Prediction all;
  for (const Contraction& pass : passes) {
    const std::optional<Prediction> each = general ? thin_choice(pass, target).prediction
                                                   : predict(pass, solution_for_pass(pass, false, target), {}, target);
    if (!each) return std::nullopt;
    all = {all.us + each->us, std::max(all.workspace_bytes, each->workspace_bytes)};
  }
  return all;
}

Refusal add_presummed(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  Presums presums;
  Refusal refusal = make_presums(canonical, solution.family != Family::direct, presums);
  i64 scratch_bytes = 0;
  const auto add = [&](const Contraction& pass, const Solution& own) {
    const KernelFamily& family = family_for(pass, own);
    refusal =
        family.serves(pass) ? family.add_launches(pass, own, target, program) : "its family is not for the product";
    scratch_bytes = std::max(scratch_bytes, program.workspace_bytes);
  };
  for (const Contraction& pass : presums.passes) {
    if (refusal.empty()) add(pass, solution_for_pass(pass, solution.general != General::no, target));
  }
  if (refusal.empty()) add(presums.product, with_presum(solution, false));

  lift_workspace(presums.bytes, scratch_bytes, program);
  return refusal;
}

std::optional<Prediction> predict_presummed(const Contraction& canonical, const Solution& solution,
                                            const Conditions& conditions, const Target& target) {
  Presums presums;
  if (!make_presums(canonical, solution.family != Family::direct, presums).empty()) return std::nullopt;
  const std::optional<Prediction> product = predict(presums.product, with_presum(solution, false), conditions, target);
  if (!product) return std::nullopt;
  const std::optional<Prediction> passes = presums.predict_passes(solution.general != General::no, target);
  return passes ? std::optional(presums.whole(*passes, *product)) : std::nullopt;
}

std::vector<Candidate> presummed_candidates(const Contraction& canonical, const Conditions& conditions,
                                            const Target& target) {
  std::vector<Candidate> candidates;
  for (const bool for_tiles : {false, true}) {
    Presums presums;
    if (!gains_by_presums(canonical) || !make_presums(canonical, for_tiles, presums).empty()) continue;
    const std::optional<Prediction> passes = presums.predict_passes(false, target);
    if (!passes) continue;
    const auto search = for_tiles ? tiled_candidates : direct_candidates;
    for (const Candidate& each : search(presums.product, presums.remaining(conditions), target)) {
      const auto [us, workspace_bytes] = presums.whole(*passes, {each.predicted_us, each.workspace_bytes});
      if (workspace_bytes <= conditions.workspace_limit_bytes)
        candidates.push_back({to_string(with_presum(parse_solution(each.solution), true)), us, workspace_bytes});
    }
  }
  return candidates;
}

void vary_presummed(Neighbourhood& neighbours) {
  Presums presums;
  make_presums(neighbours.canonical, neighbours.origin.family != Family::direct, presums);
  Neighbourhood own(presums.product, neighbours.conditions, neighbours.target, with_presum(neighbours.origin, false));
  if (const auto vary = family_for(own.canonical, own.origin).vary) vary(own);
  for (const auto& [candidate, parameter] : own.found)
    neighbours.add(parameter, with_presum(parse_solution(candidate.solution), true));
}

}  // namespace gemmsmith
