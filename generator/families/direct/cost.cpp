// Predicts a direct kernel's time: the slowest of memory, the caches, instruction issue and latency.
#include <algorithm>

#include "generator/families/direct/direct.hpp"
#include "generator/families/footprint.hpp"

namespace gemmsmith {
namespace {

/// What one warp, and one block, does to an operand in one step.
struct Traffic {
  double accesses;  // to global memory, by a warp
  double issues;
  double lines;    // of the L1 or shared memory, that a warp touches one after another
  double sectors;  // that the block moves to or from the L2
  double partial_sectors;
  double edge_sectors;
  double run_bytes;
};

/// The memory that the lanes of one access touch, as the threads are arranged.
Footprint warp_footprint(const DirectPlan& plan, Operand operand) {
  const kernels::DirectSpec& spec = plan.spec;
  const int element_bytes = plan.pass.element_bytes(operand);
  Footprint warp(spec.operands[operand].vector * element_bytes);
  for (int i = 0; i < spec.threads.rank && spec.threads.stride(i) < 32; ++i) {
    const kernels::Span span = spec.threads.spans[i];
    warp.add(plan.pass.modes[span.axis].stride[operand] * element_bytes * spec.sharing[span.axis].vector,
             std::min(span.side, ceil_div(32, spec.threads.stride(i))));
  }
  return warp;
}

/// How many lanes meet in a bank when they read their fragments from the stage.
double bank_conflicts(const kernels::DirectSpec& spec, const kernels::Stage& stage, int element_bytes) {
  if (spec.threads.rank == 0) return 1;
  const int axis = spec.threads.spans[0].axis;
  int step = 0;
  for (int i = 0; i < stage.row.rank; ++i) step += stage.row.spans[i].axis == axis ? stage.row.stride(i) : 0;
  for (int i = 0; i < stage.rows.rank; ++i)
    step += stage.rows.spans[i].axis == axis ? stage.rows.stride(i) * stage.pitch : 0;
  return step == 0 ? 1 : std::max(power_of_two_in(i64{step} * spec.sharing[axis].vector * element_bytes, 128) / 4, 1);
}

Traffic traffic_of(const DirectPlan& plan, Operand operand, const DirectCosts& costs) {
  const kernels::DirectSpec& spec = plan.spec;
  const kernels::DirectOperand& described = spec.operands[operand];
  const kernels::Stage& stage = described.stage;
  const int element_bytes = plan.pass.element_bytes(operand);
  const double elements = described.fragment.size();
  const auto stride_bytes = [&](int axis) { return plan.pass.modes[axis].stride[operand] * element_bytes; };

  Footprint block(element_bytes);
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    block.add(stride_bytes(axis), std::min<i64>(spec.sharing[axis].side(), plan.pass.modes[axis].extent));
  }
  int alignment = power_of_two_in(static_cast<i64>(block.run_bytes()),
                                  likely_alignment(plan.pass.operands[operand].alignment_bytes));
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    if (static_cast<double>(std::abs(stride_bytes(axis))) >= block.run_bytes())
      alignment = power_of_two_in(stride_bytes(axis), alignment);
  }

  Footprint warp = warp_footprint(plan, operand);
  int access_bytes = described.vector * element_bytes;
  Traffic traffic{.accesses = elements / described.vector, .run_bytes = block.run_bytes()};
  if (stage.used()) {
    access_bytes = stage.vector * element_bytes;
    const int row_lanes = std::min(stage.row.size() / stage.vector, 32);
    warp = Footprint(row_lanes * access_bytes);
    if (stage.rows.rank > 0) warp.add(stride_bytes(stage.rows.spans[0].axis), 32 / row_lanes);
    traffic.accesses = std::ceil(1.0 * stage.runs() / spec.block_threads());
    traffic.issues = traffic.accesses * (costs.staged_issues + costs.staged_row_issues * stage.rows.rank) + elements;
    traffic.lines =
        traffic.accesses * std::max(access_bytes / 4, 1) + elements * bank_conflicts(spec, stage, element_bytes);
  } else {
    traffic.issues = traffic.accesses * (described.shifted ? costs.shifted_issues : costs.access_issues);
    traffic.issues += traffic.accesses * 2 * spec.windows.count_over(operand);  // to check its edges
    if (described.shifted) traffic.accesses *= 2;
  }
  const int warp_alignment = power_of_two_in(static_cast<i64>(warp.run_bytes()), alignment);
  traffic.lines += traffic.accesses * std::max(warp.granules(128, warp_alignment), access_bytes / 4.0);

  // Loads meet in the L1; each store goes to the L2 by itself.
  traffic.sectors = block.granules(32, alignment);
  if (operand != operand_d) return traffic;
  const double whole_sectors =
      static_cast<double>(plan.pass.outputs()) * element_bytes / 32 / static_cast<double>(plan.work_items);
  traffic.edge_sectors = std::max(traffic.sectors - whole_sectors, 0.0);
  traffic.sectors =
      traffic.accesses * spec.block_threads() / 32 * warp.granules(32, warp_alignment) / spec.summing_threads();
  traffic.partial_sectors = std::max(traffic.sectors - whole_sectors, 0.0);
  return traffic;
}

/// An SM issues for 128 lanes in a clock, and may multiply for fewer.
double issues_per_product(Type type, const Target& target) {
  const double multiply_adds = is_complex(type) ? 4 : 1;
  return multiply_adds * 128 /
         (type == Type::f64 || type == Type::c128 ? std::max(target.f64_rate / 2, 2.0) : target.f32_rate);
}

double issues_per_conversion(Type type) {
  if (is_fnuz(type)) return 10;
  return is_fp8(type) ? 5 : bytes_of(type) < 4 ? 1 : 0;
}

}  // namespace

double predict_direct_us(const DirectPlan& plan, const Target& target) {
  const DirectCosts& costs = target.costs->direct;
  const kernels::DirectSpec& spec = plan.spec;
  const bool copies = spec.role == kernels::DirectRole::copy;
  const double steps = plan.steps.per_slice;
  const double warps = spec.block_threads() / 32.0;
  const auto items = static_cast<double>(plan.work_items);
  const double outputs = spec.operands[operand_d].fragment.size();
  const double rounds = std::log2(spec.summing_threads());

  double issues = costs.axis_issues * (spec.space.rank + 2 + steps) + rounds * (3 * outputs + 10);
  if (!copies) issues += steps * outputs * spec.terms.size() * issues_per_product(plan.pass.sum_type(), target);
  double lines = 2 * rounds * outputs;
  double barriers = 2 * rounds;
  double sectors = 0;
  double step_bytes = 0;  // that a block moves at once
  double memory_bytes = 0;
  double registers = costs.base_registers;
  for (const Operand operand : operands_of(spec.role)) {
    const kernels::DirectOperand& described = spec.operands[operand];
    const Traffic traffic = traffic_of(plan, operand, costs);
    const bool output = operand == operand_d;
    const double times = output ? 1 : steps;
    issues +=
        times * (traffic.issues + (copies ? 0 : issues_per_conversion(described.type)) * described.fragment.size());
    lines += times * traffic.lines;
    sectors += times * traffic.sectors;
    step_bytes += 32 * traffic.sectors;
    barriers += described.stage.used() ? 2 * times : 0;
    memory_bytes +=
        plan.pass.distinct_bytes(operand) * (output ? costs.write_weight + costs.write_run_bytes / traffic.run_bytes
                                                    : costs.read_weight + costs.read_run_bytes / traffic.run_bytes);
    memory_bytes +=
        items * (costs.partial_sector_bytes * traffic.partial_sectors + costs.edge_sector_bytes * traffic.edge_sectors);
    registers +=
        costs.data_registers * described.fragment.size() * std::max(bytes_of(described.type), copies ? 2 : 4) / 4;
    registers += described.stage.used() ? 0 : costs.access_registers * traffic.accesses;
  }

  const double blocks_per_sm = std::ceil(items / target.sm_count);
  const double by_shared = target.shared_bytes / (plan.shared_bytes + 1024.0);
  const double resident =
      std::clamp(std::min(std::floor(std::min(2048 / registers, 64.0) / warps), by_shared), 1.0, 32.0);
  const double busy = std::max({warps * issues / costs.issues_per_clock, warps * lines * costs.line_clocks,
                                sectors / costs.sectors_per_clock, costs.block_dispatch});
  const double lifetime =
      costs.block_start + steps * costs.latency + barriers * costs.barrier + issues * costs.serial_issue;
  const double sm_us = overlapped(blocks_per_sm * busy, std::max(blocks_per_sm / resident, 1.0) * lifetime) /
                       (costs.clock_weight * target.clocks_per_us);
  const double in_flight_bytes = std::min(resident * target.sm_count, items) * step_bytes;
  const double us_per_byte = 1 / target.memory_bytes_per_us + costs.memory_wait_us / in_flight_bytes;
  return costs.launch_us + overlapped(sm_us, memory_bytes * us_per_byte);
}

bool transposes(const Contraction& pass) {
  const Mode* const fastest = pass.fastest_mode(operand_d);
  return fastest != pass.fastest_mode(operand_a) || (fastest != nullptr && fastest->extent < pass.outputs() &&
                                                     fastest->extent * pass.element_bytes(operand_d) < 32);
}

double predict_pass_us(const Contraction& pass, const Target& target) {
  const auto& [start_us, efficiency, cached_speed_up, transposing_weight, unpacking_weight] = target.costs->pass;
  const double bytes =
      pass.distinct_bytes(operand_a) + pass.distinct_bytes(operand_d) * pass.operands[operand_d].planes.count();
  const bool cached = bytes < 0.5 * static_cast<double>(target.l2_bytes);
  const double slices_us = 0.03 * std::min<double>(static_cast<double>(pass.extent(Group::k)), 32);
  const double weight = !transposes(pass) ? 1 : pass.unary ? unpacking_weight : transposing_weight;
  const double memory_us = weight * bytes / (target.memory_bytes_per_us * efficiency * (cached ? cached_speed_up : 1));
  // Each copy of a broadcast output reads all its slices again from the L2, unless there are so many that they share
  // threads.
  const auto outputs = static_cast<double>(pass.outputs());
  const double readers = outputs / std::clamp(outputs / (2048.0 * target.sm_count), 1.0, 3.0);
  const double sectors = readers * static_cast<double>(pass.extent(Group::k)) * pass.element_bytes(operand_a) / 32;
  const double l2_us = sectors / (target.costs->direct.sectors_per_clock * target.sm_count * target.clocks_per_us);
  return start_us + slices_us + std::max(memory_us, l2_us);
}

}  // namespace gemmsmith
