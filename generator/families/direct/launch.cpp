// From a direct solution to its launches.
#include <algorithm>
#include <optional>

#include "generator/emit/memo.hpp"
#include "generator/emit/unit.hpp"
#include "generator/families/arguments.hpp"
#include "generator/families/direct/direct.hpp"
#include "generator/families/windows.hpp"
#include "generator/families/workspace.hpp"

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
  if (solution.split == 1) return make_direct_plan(canonical, role_for(canonical), solution, passes.product);
  if (static_cast<double>(canonical.outputs()) * solution.split > max_workspace_elements) {
    return "a pass would move more than 2^36 elements";
  }
  Contraction product{canonical.modes, canonical.operands, canonical.compute};
  product.source = canonical.source;
  product.swapped = canonical.swapped;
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
  Refusal refusal = make_direct_plan(product, role_for(canonical), solution, passes.product);
  if (!refusal.empty()) return refusal;

  Mode& slices = passes.product.pass.modes.back();
  slices.stride[operand_c] = slices.stride[operand_d] = slice_size;
  reduced.push_back({Group::k, slices.extent, {slice_size}});
  passes.reduction = reduction_pass(canonical, sums, std::move(reduced));
  passes.workspace_bytes = workspace.bytes();
  return {};
}

}  // namespace

Launch direct_launch(const DirectPlan& plan) {
  const kernels::DirectSpec& spec = plan.spec;
  Launch launch{.kernel = remembered_unit(spec, key_of_rest(plan.extras, plan.pass.epilogue),
                                          [&] { return direct_kernel(spec, plan.extras, plan.pass.expression()); }),
                .blocks = static_cast<u32>(plan.work_items),
                .threads = spec.block_threads(),
                .shared_bytes = plan.shared_bytes,
                .persistent = true};

  ArgumentWriter<kernels::DirectArguments> arguments(launch);
  arguments.bind_scalars(plan.pass);
  arguments->work_items = static_cast<int>(plan.work_items);
  arguments->steps = plan.steps;
  write_window_edges(plan.pass, arguments->windows);
  arguments->plane_bytes = plan.pass.operands[operand_d].plane_bytes;
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    arguments->axes[axis] = {plan.pass.modes[axis].extent, kernels::make_divisor(plan.tiles(axis))};
  }
  std::vector<Operand> operands = operands_of(spec.role);
  if (plan.pass.writes_result()) operands.push_back(operand_c);
  for (const Operand operand : operands) arguments.bind_view(arguments->views[operand], plan.pass, operand);
  arguments.finish();
  append_extra_views(plan.pass, launch);
  return launch;
}

Refusal add_direct(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  Passes passes;
  if (Refusal refusal = make_passes(canonical, solution, passes); !refusal.empty()) return refusal;
  program.launches.push_back(direct_launch(passes.product));
  if (passes.reduction) {
    const Target usual_card = target_for(target.arch);
    const double spare = spare_us(predict_direct_us(passes.product, usual_card));
    program.launches.push_back(pass_launch(*passes.reduction, DirectRole::reduce, usual_card, spare));
  }
  program.workspace_bytes = passes.workspace_bytes;
  return {};
}

std::optional<Prediction> predict_direct(const Contraction& canonical, const Solution& solution,
                                         const Conditions& /*conditions*/, const Target& target) {
  Passes passes;
  if (!make_passes(canonical, solution, passes).empty()) return std::nullopt;
  const double reduction_us = passes.reduction ? predict_pass_us(*passes.reduction, target) : 0;
  return Prediction{predict_direct_us(passes.product, target) + reduction_us, passes.workspace_bytes};
}

}  // namespace gemmsmith
