// From a direct solution to its launches, and the solutions worth trying.
#include <algorithm>
#include <limits>
#include <optional>

#include "generator/emit/memo.hpp"
#include "generator/emit/unit.hpp"
#include "generator/families/arguments.hpp"
#include "generator/families/direct/direct.hpp"
#include "generator/families/workspace.hpp"
#include "generator/model/error.hpp"

namespace gemmsmith {
namespace {

using kernels::DirectRole;

struct Passes {
  DirectPlan product;
  std::optional<Contraction> reduction;
  i64 workspace_bytes = 0;
};

/// A split sum's slices go to workspace, each dense and in D's order.
Refusal make_passes(const Contraction& canonical, const Solution& solution, Passes& passes) {
  if (solution.split == 1) return make_direct_plan(canonical, DirectRole::multiply, solution, passes.product);
  if (static_cast<double>(canonical.outputs()) * solution.split > max_workspace_elements) {
    return "a pass would move more than 2^36 elements";
  }
  Contraction product{canonical.modes, canonical.operands, canonical.compute};
  std::vector<Mode*> outputs;
  for (Mode& mode : product.modes) {
    if (mode.group != Group::k) outputs.push_back(&mode);
  }
  std::sort(outputs.begin(), outputs.end(), [](const Mode* x, const Mode* y) {
    return std::abs(x->stride[operand_d]) < std::abs(y->stride[operand_d]);
  });
  std::vector<Mode> reduced;
  i64 slice_size = 1;
  for (Mode* mode : outputs) {
    Mode& reduced_mode = reduced.emplace_back(*mode);
    reduced_mode.stride[operand_a] = slice_size;
    reduced_mode.stride[operand_b] = 0;
    mode->stride[operand_c] = mode->stride[operand_d] = slice_size;
    slice_size *= mode->extent;
  }
  Workspace workspace;
  Storage sums = workspace.take(canonical.sum_type(), slice_size * solution.split);
  sums.padded = false;
  product.operands[operand_c] = product.operands[operand_d] = sums;
  Refusal refusal = make_direct_plan(product, DirectRole::multiply, solution, passes.product);
  if (!refusal.empty()) return refusal;

  Mode& slices = passes.product.pass.modes.back();
  slices.stride[operand_c] = slices.stride[operand_d] = slice_size;
  reduced.push_back({Group::k, slices.extent, {slice_size}});
  passes.reduction = reduction_pass(canonical, sums, std::move(reduced));
  passes.workspace_bytes = workspace.bytes();
  return {};
}

Launch direct_launch(const DirectPlan& plan) {
  const kernels::DirectSpec& spec = plan.spec;
  Launch launch{.kernel = remembered_unit(spec, {}, [&] { return direct_kernel(spec); }),
                .blocks = static_cast<u32>(plan.work_items),
                .threads = spec.block_threads(),
                .shared_bytes = plan.shared_bytes,
                .persistent = true};

  ArgumentWriter<kernels::DirectArguments> arguments(launch);
  arguments.bind_scalars(plan.pass);
  arguments->work_items = static_cast<int>(plan.work_items);
  arguments->steps = plan.steps;
  arguments->plane_bytes = plan.pass.operands[operand_d].plane_bytes;
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    arguments->axes[axis] = {plan.pass.modes[axis].extent, kernels::make_divisor(plan.tiles(axis))};
  }
  std::vector<Operand> operands = operands_of(spec.role);
  if (plan.pass.writes_result()) operands.push_back(operand_c);
  if (plan.pass.bias) operands.push_back(operand_bias);
  for (const Operand operand : operands) arguments.bind_view(operand, plan.pass.storage(operand), plan.pass.modes);
  arguments.finish();
  return launch;
}

/// No split, and those that give each SM a few blocks.
std::vector<int> splits_for(const DirectPlan& unsplit, const Target& target) {
  std::vector<int> splits{1};
  for (const i64 blocks_per_sm : {4, 16}) {
    const i64 split = std::min<i64>(blocks_per_sm * target.sm_count / unsplit.work_items, unsplit.steps.total / 2);
    if (split > splits.back()) splits.push_back(static_cast<int>(split));
  }
  return splits;
}

/// The best of the ways that it has been shown to share out a pass.
struct PassChoice {
  Solution solution;
  DirectPlan plan;
  double us = std::numeric_limits<double>::infinity();
  Refusal refusal;

  void consider(const std::vector<Solution>& solutions, const Contraction& pass, DirectRole role,
                const Target& target) {
    for (const Solution& other : solutions) {
      DirectPlan other_plan;
      refusal = make_direct_plan(pass, role, other, other_plan);
      const double other_us = refusal.empty() ? predict_direct_us(other_plan, target) : us;
      if (other_us < us) *this = {other, std::move(other_plan), other_us};
    }
  }
};

PassChoice choose_sharing(const Contraction& pass, DirectRole role, const Target& target) {
  PassChoice choice;
  choice.consider(propose_sharings(pass, role, target, false), pass, role, target);
  return choice;
}

/// Almost every size of a matrix that is not round has a best sharing of its own.
bool is_odd_matrix(const Contraction& pass) {
  const auto is_odd = [](const Mode& mode) { return mode.group != Group::k && mode.extent % 128 != 0; };
  return std::ranges::count_if(pass.modes, [](const Mode& mode) { return mode.group != Group::k; }) == 2 &&
         std::ranges::any_of(pass.modes, is_odd);
}

/// The same pass over many lines of `width` elements, with the same order and alignment.
Contraction stock_pass(Contraction pass, i64 width) {
  constexpr i64 lines = 4096;
  constexpr int widest_vector = 16;
  const auto offcut = [](i64 number) { return power_of_two_in(number, widest_vector) % widest_vector; };
  for (Mode& mode : pass.modes) {
    const bool summed = mode.group == Group::k;
    const bool along = mode.stride[operand_a] == 1;
    mode.extent = summed ? (mode.extent <= 4 ? 4 : 32) : (along ? width : lines) - offcut(mode.extent);
    for (i64& stride : mode.stride) {
      if (stride > 1) stride = (summed ? 2 * lines * width : along ? lines : width) + offcut(stride);
    }
  }
  return pass;
}

}  // namespace

Launch pass_launch(const Contraction& pass, DirectRole role, const Target& target, double spare_us) {
  const PassChoice own = choose_sharing(pass, role, target);
  if (own.plan.work_items == 0)
    throw Error(ErrorKind::unsupported, "a pass through workspace cannot run: " + own.refusal);
  if (!is_odd_matrix(pass)) return direct_launch(own.plan);
  PassChoice stock;
  for (const i64 width : {128, 32, 4096}) {
    stock.consider({choose_sharing(stock_pass(pass, width), role, target).solution}, pass, role, target);
    if (stock.us <= own.us + spare_us) break;
  }
  constexpr double tolerated_slowdown = 1.3;
  return direct_launch(stock.us <= tolerated_slowdown * own.us + spare_us ? stock.plan : own.plan);
}

Refusal add_direct(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  Passes passes;
  if (Refusal refusal = make_passes(canonical, solution, passes); !refusal.empty()) return refusal;
  program.launches.push_back(direct_launch(passes.product));
  if (passes.reduction)
    program.launches.push_back(pass_launch(*passes.reduction, DirectRole::reduce, target,
                                           spare_us(predict_direct_us(passes.product, target))));
  program.workspace_bytes = passes.workspace_bytes;
  return {};
}

std::optional<Candidate> assess_direct(const Contraction& canonical, const Conditions& conditions, const Target& target,
                                       const Solution& solution) {
  Passes passes;
  if (!make_passes(canonical, solution, passes).empty()) return std::nullopt;
  if (passes.workspace_bytes > conditions.workspace_limit_bytes) return std::nullopt;
  const double us =
      predict_direct_us(passes.product, target) + (passes.reduction ? predict_pass_us(*passes.reduction, target) : 0);
  return Candidate{to_string(solution), us, passes.workspace_bytes};
}

std::vector<Candidate> direct_candidates(const Contraction& canonical, const Conditions& conditions,
                                         const Target& target) {
  std::vector<Candidate> candidates;
  if (canonical.outputs() == 0 || canonical.extent(Group::k) == 0) return candidates;
  for (Solution& solution :
       propose_sharings(canonical, DirectRole::multiply, target, conditions.workspace_limit_bytes > 0)) {
    Passes unsplit;
    if (!make_passes(canonical, solution, unsplit).empty()) continue;
    for (const int split : splits_for(unsplit.product, target)) {
      solution.split = split;
      if (auto candidate = assess_direct(canonical, conditions, target, solution)) candidates.push_back(*candidate);
    }
  }
  return candidates;
}

}  // namespace gemmsmith
