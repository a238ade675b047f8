// Predicts a direct kernel's time: the slowest of memory, the caches, instruction issue and latency.
#include <algorithm>

#include "generator/families/direct/direct.hpp"
#include "generator/families/footprint.hpp"

namespace gemmsmith {
namespace {

constexpr double clocks_per_us = 1750;
constexpr double launch_us = 1.6;
constexpr double latency_clocks = 900;     // of a load under traffic
constexpr double sectors_per_clock = 1.0;  // between one SM and the L2
constexpr double issues_per_clock = 3.0;   // warp instructions, on one SM
constexpr double short_run_bytes = 12;     // runs of this length get half the memory bandwidth

/// What one warp, or one block, does to an operand in one step.
struct Traffic {
  double accesses;  // instructions of a warp
  double lines;     // L1 lines that they touch, one after another
  double sectors;   // that the block moves to or from the L2
  double run_bytes;
};

Traffic traffic_of(const DirectPlan& plan, Operand operand) {
  const kernels::DirectSpec& spec = plan.spec;
  const kernels::DirectOperand& described = spec.operands[operand];
  const int element_bytes = plan.pass.element_bytes(operand);
  const auto stride_bytes = [&](int axis) { return plan.pass.modes[axis].stride[operand] * element_bytes; };

  Footprint warp(described.vector * element_bytes);
  for (int i = 0; i < spec.threads.rank && spec.threads.stride(i) < 32; ++i) {
    const kernels::Span span = spec.threads.spans[i];
    warp.add(stride_bytes(span.axis) * spec.sharing[span.axis].vector,
             std::min(span.side, ceil_div(32, spec.threads.stride(i))));
  }
  Footprint block(element_bytes);
  int alignment = power_of_two_in(plan.pass.operands[operand].alignment_bytes, 128);
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    block.add(stride_bytes(axis), std::min<i64>(spec.sharing[axis].side(), plan.pass.modes[axis].extent));
    if (plan.tiles(axis) > 1) alignment = power_of_two_in(stride_bytes(axis) * spec.sharing[axis].side(), alignment);
  }
  const double accesses = (described.shifted ? 2.0 : 1.0) * described.fragment.size() / described.vector;
  const double warps = spec.block_threads() / 32.0;
  // Loads meet in the L1; each store goes to the L2 by itself.
  const double sectors =
      operand == operand_d ? warps * accesses * warp.granules(32, alignment) : block.granules(32, alignment);
  return {accesses, accesses * std::max(warp.granules(128, alignment), described.vector * element_bytes / 4.0), sectors,
          block.run_bytes()};
}

double issues_per_product(Type type) {
  const double multiply_adds = is_complex(type) ? 4 : 1;
  return type == Type::f64 || type == Type::c128 ? 2 * multiply_adds : multiply_adds;
}

}  // namespace

double predict_direct_us(const DirectPlan& plan, const Target& target) {
  const kernels::DirectSpec& spec = plan.spec;
  const double steps = plan.steps.per_slice;
  const double warps = spec.block_threads() / 32.0;
  const int outputs = spec.operands[operand_d].fragment.size();
  const double rounds = std::log2(spec.summing_threads());

  double issues = 30 + 12 * spec.space.rank + rounds * (3 * outputs + 10);
  issues += steps * (15 + outputs * spec.terms.size() * issues_per_product(plan.pass.sum_type()));
  double lines = 2 * rounds * outputs;
  double sectors = 0;
  double memory_bytes = 0;
  int registers = 24;
  for (const Operand operand : operands_of(spec.role)) {
    const kernels::DirectOperand& described = spec.operands[operand];
    const Traffic traffic = traffic_of(plan, operand);
    const double times = operand == operand_d ? 1 : steps;
    const int element_bytes = bytes_of(described.type);
    const double conversion = spec.role == kernels::DirectRole::copy ? 0
                              : is_fp8(described.type)               ? 10
                              : element_bytes < 4                    ? 1
                                                                     : 0;
    issues += times * (traffic.accesses * (described.shifted ? 25 : 5) + conversion * described.fragment.size());
    lines += times * traffic.lines;
    sectors += times * traffic.sectors;
    memory_bytes += plan.pass.distinct_bytes(operand) * (1 + short_run_bytes / traffic.run_bytes);
    registers += described.fragment.size() * std::max(element_bytes, 2) / 4;
  }

  const double blocks_per_sm = std::ceil(static_cast<double>(plan.work_items) / target.sm_count);
  const double resident = std::clamp(std::floor(std::min(2048.0 / registers, 64.0) / warps), 1.0, 32.0);
  const double busy_clocks = std::max({warps * issues / issues_per_clock, warps * lines, sectors / sectors_per_clock});
  const double waiting_clocks =
      std::max(blocks_per_sm / resident, 1.0) * (steps * latency_clocks + 60 * rounds + issues * 2);
  const double sm_us = overlapped(blocks_per_sm * busy_clocks, waiting_clocks) / clocks_per_us;
  return launch_us + overlapped(sm_us, memory_bytes / target.memory_bytes_per_us);
}

double predict_pass_us(const Contraction& pass, const Target& target) {
  constexpr double efficiency = 0.9;
  constexpr double cached_speed_up = 1.5;  // what a pass reads or writes of workspace is often in the L2
  const double bytes = pass.distinct_bytes(operand_a) + pass.distinct_bytes(operand_d);
  const bool cached = bytes < 0.5 * static_cast<double>(target.l2_bytes);
  const double slices_us = 0.03 * std::min<double>(static_cast<double>(pass.extent(Group::k)), 32);
  return launch_us + slices_us + bytes / (target.memory_bytes_per_us * efficiency * (cached ? cached_speed_up : 1));
}

}  // namespace gemmsmith
