// From a way of sharing out modes to all that the direct kernel knows.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "generator/families/direct/direct.hpp"
#include "generator/families/windows.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

using kernels::Box;
using kernels::DirectRole;
using kernels::Sharing;

constexpr i64 max_count = (i64{1} << 31) - 1;

/// The axes that `side` gives more than 1, by rising `key`.
template <class Side, class Key>
Box make_box(int rank, const Side& side, const Key& key) {
  Box box{};
  for (int axis = 0; axis < rank; ++axis) {
    if (side(axis) <= 1) continue;
    int place = box.rank++;
    for (; place > 0 && key(axis) < key(box.spans[place - 1].axis); --place) box.spans[place] = box.spans[place - 1];
    box.spans[place] = {axis, side(axis)};
  }
  return box;
}

/// Neighbouring threads should be neighbours in memory, so modes are ordered by their smallest step in a large operand.
i64 closest_step_bytes(const Contraction& pass, DirectRole role, Staged staged, const Mode& mode, int vector) {
  double largest = 0;
  for (const Operand operand : operands_of(role)) largest = std::max(largest, pass.distinct_bytes(operand));
  i64 closest = std::numeric_limits<i64>::max();
  for (const Operand operand : operands_of(role)) {
    if (mode.stride[operand] == 0 || pass.distinct_bytes(operand) < largest / 8) continue;
    if (is_staged(staged, operand) && operand != operand_d) continue;
    const i64 step =
        std::abs(mode.stride[operand]) * pass.element_bytes(operand) * std::min<i64>(vector, mode.extent - 1);
    closest = std::min(closest, step - (operand == operand_d ? 0 : 1));  // loads win a tie
  }
  return closest;
}

/// The row takes the contiguous axis and as many more as continue it.
Refusal make_stage(Operand operand, DirectPlan& plan) {
  const kernels::DirectSpec& spec = plan.spec;
  const std::vector<Mode>& modes = plan.pass.modes;
  kernels::DirectOperand& result = plan.spec.operands[operand];
  kernels::Stage& stage = result.stage;
  const auto side = [&](int axis) { return kernels::contains(result.axes, axis) ? spec.sharing[axis].side() : 1; };
  u32 in_row = 0;
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    if (side(axis) == 1 || modes[axis].stride[operand] != stage.row.size()) continue;
    stage.row.spans[stage.row.rank++] = {axis, side(axis)};
    in_row |= 1U << axis;
    if (side(axis) != modes[axis].extent) break;
    axis = -1;  // the next may be any
  }
  if (!stage.used()) return "a staged operand must be contiguous along a side";
  stage.rows = make_box(
      spec.space.rank, [&](int axis) { return kernels::contains(in_row, axis) ? 1 : side(axis); },
      [&](int axis) { return std::abs(modes[axis].stride[operand]); });

  const int element_bytes = plan.pass.element_bytes(operand);
  const int row_bytes = stage.row.size() * element_bytes;
  int run_bytes = power_of_two_in(plan.pass.operands[operand].alignment_bytes | row_bytes, 16);
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    if (!kernels::contains(in_row, axis))
      run_bytes = power_of_two_in(modes[axis].stride[operand] * element_bytes, run_bytes);
  }
  if (run_bytes < 4) run_bytes = element_bytes;  // the narrowest asynchronous copy
  // An odd number of units from row to row spreads a column over the banks.
  const int unit_bytes = std::max(run_bytes, 4);
  const int pitch_bytes = (ceil_div(row_bytes, unit_bytes) | 1) * unit_bytes;
  stage.vector = run_bytes / element_bytes;
  stage.pitch = pitch_bytes / element_bytes;
  stage.offset_bytes = plan.shared_bytes;
  plan.shared_bytes += round_up(stage.rows.size() * pitch_bytes, 16);
  return {};
}

Refusal describe_operand(Operand operand, bool staged, DirectPlan& plan) {
  const Contraction& pass = plan.pass;
  const kernels::DirectSpec& spec = plan.spec;
  kernels::DirectOperand& result = operand < operand_count ? plan.spec.operands[operand] : plan.extras.emplace_back();
  const bool is_output = pass.expression().writes(operand);
  const Storage& storage = pass.storage(operand);
  result = {.type = storage.type, .vector = 1, .conjugate = storage.conjugate};
  if (operand == operand_b && spec.role != DirectRole::multiply) return {};
  if (operand >= operand_count && !is_output && !pass.expression().reads(operand)) return {};

  int wide_axis = -1;
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    const Mode& mode = pass.modes[axis];
    if (!spans(mode, operand)) continue;
    result.axes |= 1U << axis;
    if (pass.picks_pointer(mode, operand)) result.table_axes |= 1U << axis;
    const int vector = power_of_two_in(spec.sharing[axis].vector, aligned_vector(pass, operand, mode));
    const int word = 16 / pass.element_bytes(operand);
    const bool shifts = !is_output && mode.stride[operand] == 1 && spec.sharing[axis].vector % word == 0 &&
                        vector * pass.element_bytes(operand) < 4 && may_shift(pass, operand);
    if (staged || (shifts ? word : vector) <= result.vector) continue;
    wide_axis = axis;
    result.vector = shifts ? word : vector;
    result.shifted = shifts;
  }
  result.fragment = make_box(
      spec.space.rank, [&](int axis) { return kernels::contains(result.axes, axis) ? spec.sharing[axis].each() : 1; },
      [&](int axis) { return axis != wide_axis; });
  const int register_bytes = std::max(pass.element_bytes(operand), spec.role == DirectRole::copy ? 2 : 4);
  if (result.fragment.size() * register_bytes > max_fragment_bytes) {
    return fmt::format("a thread would hold more than {} bytes of one operand", max_fragment_bytes);
  }
  if (staged && has_windows(pass, operand)) return "an operand with windows cannot be staged";
  return staged ? make_stage(operand, plan) : Refusal{};
}

Refusal check_sharing(const Contraction& pass, const std::vector<Sharing>& sharing) {
  if (pass.is_empty()) return "there is nothing to multiply";
  if (sharing.size() != pass.modes.size()) {
    return fmt::format("sharing has {} entries for {} modes", sharing.size(), pass.modes.size());
  }
  i64 threads = 1;
  i64 products = 1;
  for (std::size_t i = 0; i < sharing.size(); ++i) {
    threads *= sharing[i].threads;
    products *= sharing[i].each();
    if (threads > max_direct_threads) return fmt::format("a block has at most {} threads", max_direct_threads);
    if (products > max_direct_products)
      return fmt::format("a thread does at most {} products a step", max_direct_products);
    if (sharing[i].side() > 1 && pass.picks_pointer(pass.modes[i])) return "a batch of pointers has side 1";
    if (pass.modes[i].group == Group::k && !std::has_single_bit(static_cast<u32>(sharing[i].threads))) {
      return "the threads along a sum must be a power of two";
    }
  }
  return {};
}

Refusal count_work(int split, DirectPlan& plan) {
  kernels::Space& space = plan.spec.space;
  i64 steps = 1;
  plan.work_items = 1;
  for (int axis = 0; axis < space.rank; ++axis)
    (space.axes[axis].group == Group::k ? steps : plan.work_items) *= plan.tiles(axis);
  if (steps > max_count / 2 || plan.work_items > max_count / split) return "there are too many steps or tiles";
  plan.steps = {static_cast<int>(steps), static_cast<int>(ceil_div<i64>(steps, split))};
  if (split == 1) return {};
  plan.pass.modes.push_back({Group::broadcast, ceil_div(plan.steps.total, plan.steps.per_slice)});
  plan.work_items *= plan.pass.modes.back().extent;
  space.slice_axis = space.rank++;
  space.axes[space.slice_axis] = {Group::broadcast, 1, space.slice_axis, 1};
  return {};
}

}  // namespace

std::vector<Operand> operands_of(DirectRole role) {
  if (role == DirectRole::multiply) return {operand_a, operand_b, operand_d};
  return {operand_a, operand_d};
}

bool suits_direct(const Contraction& canonical) {
  if (canonical.sum_type() != sum_type_of(canonical.operands[operand_a].type)) return false;
  if (!canonical.source) return true;
  // A fragment has only the axes along which its operand varies, and needs those of its windows.
  const auto is_of_a_window = [&](const Mode& mode) {
    const auto in = [&](Operand input) { return slides(canonical, input, mode) && mode.stride[input] != 0; };
    return !mode.label || in(operand_a) || in(operand_b);
  };
  const Structure& structure = canonical.structure();
  const auto is_for_epilogue = [](const Storage& extra) {
    const auto role = static_cast<Operand>(extra.location.buffer);
    return !extra.within_sum && (role < operand_indices_a || role >= operand_named);
  };
  return structure == Structure{.windows = structure.windows} && !is_packed(canonical.operands[operand_a].type) &&
         !is_packed(canonical.operands[operand_b].type) && std::ranges::all_of(canonical.modes, is_of_a_window) &&
         std::ranges::all_of(canonical.extras, is_for_epilogue);
}

bool may_shift(const Contraction& pass, Operand operand) {
  return pass.storage(operand).table_stride == 0 && !has_windows(pass, operand);
}

int aligned_vector(const Contraction& pass, Operand operand, const Mode& mode) {
  if (mode.stride[operand] != 1 || slides(pass, operand, mode)) return 1;
  const Storage& storage = pass.storage(operand);
  const int element_bytes = bytes_of(storage.type);
  int bytes = power_of_two_in(storage.alignment_bytes, 16);
  for (const Mode& other : pass.modes) {
    if (&other != &mode) bytes = power_of_two_in(other.stride[operand] * element_bytes, bytes);
  }
  if (!storage.padded || mode.group == Group::k) bytes = power_of_two_in(mode.extent * element_bytes, bytes);
  return bytes / element_bytes;
}

Refusal make_direct_plan(const Contraction& pass, DirectRole role, const Solution& solution, DirectPlan& plan) {
  const std::vector<Sharing>& sharing = solution.sharing;
  const int split = solution.split;
  if (split > 1 && is_staged(solution.staged, operand_d)) return "the slices of a split sum cannot be staged";
  const int rank = static_cast<int>(pass.modes.size());
  if (rank + (split > 1 ? 1 : 0) > kernels::max_modes)
    return fmt::format("there are more than {} modes", kernels::max_modes);
  if (Refusal refusal = check_sharing(pass, sharing); !refusal.empty()) return refusal;

  // The one order serves threads and tiles alike.
  std::vector<std::pair<i64, int>> order;
  order.reserve(rank);
  for (int i = 0; i < rank; ++i)
    order.emplace_back(closest_step_bytes(pass, role, solution.staged, pass.modes[i], sharing[i].vector), i);
  std::sort(order.begin(), order.end());
  plan = {.pass = pass};
  kernels::DirectSpec& spec = plan.spec;
  spec.role = role;
  spec.fusion = pass.fusion;
  spec.planes = pass.operands[operand_d].planes;
  if (spec.planes.count() > 1 && is_staged(solution.staged, operand_d)) return "planes cannot be staged";
  spec.space.rank = rank;
  for (int axis = 0; axis < rank; ++axis) {
    plan.pass.modes[axis] = pass.modes[order[axis].second];
    spec.sharing[axis] = sharing[order[axis].second];
    spec.space.axes[axis] = {plan.pass.modes[axis].group, spec.sharing[axis].side(), axis, 1};
  }
  const auto as_they_are = [](int /*axis*/) { return 0; };
  spec.threads = make_box(
      rank, [&](int axis) { return spec.sharing[axis].threads; }, as_they_are);
  spec.terms = make_box(
      rank, [&](int axis) { return spec.space.axes[axis].group == Group::k ? spec.sharing[axis].each() : 1; },
      as_they_are);

  const auto axis_of = [&](Label label) { return plan.pass.mode_of(label); };
  Refusal refusal = describe_windows(plan.pass, axis_of, spec.windows);
  if (refusal.empty()) refusal = count_work(split, plan);
  if (spec.summing_threads() > 1) {
    plan.shared_bytes = spec.block_threads() * bytes_of(pass.sum_type());
    for (int axis = 0; axis < rank; ++axis)
      plan.shared_bytes *= spec.space.axes[axis].group == Group::k ? 1 : spec.sharing[axis].each();
  }
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    if (refusal.empty()) refusal = describe_operand(operand, is_staged(solution.staged, operand), plan);
  }
  spec.extras = static_cast<int>(pass.extras.size());
  for (int extra = operand_count; extra < pass.operand_end() && refusal.empty(); ++extra)
    refusal = describe_operand(static_cast<Operand>(extra), false, plan);
  if (refusal.empty() && plan.shared_bytes > max_direct_shared_bytes) {
    return fmt::format("it needs {} bytes of shared memory, of at most {}", plan.shared_bytes, max_direct_shared_bytes);
  }
  return refusal;
}

}  // namespace gemmsmith
