#include "tests/kernels/traits.hpp"

#include <algorithm>
#include <stdexcept>

#include "generator/emit/unit.hpp"
#include "generator/families/direct/direct.hpp"
#include "generator/families/tiled/tiling.hpp"
#include "tests/generator/problems.hpp"

namespace gemmsmith {
namespace {

using kernels::Path;

struct Traits {
  std::set<std::string> words;

  void add(const std::string& word, bool holds = true) {
    if (holds) words.insert(word);
  }
  void add(Operand operand, const std::string& word, bool holds = true) {
    add(std::string{static_cast<char>('a' + operand), ':'} + word, holds);
  }
};

void add_tma(Operand operand, const Tiling& tiling, Traits& traits) {
  const kernels::TmaBoxes& boxes = tiling.spec.operands[operand].boxes;
  const TensorMapShape& map = tiling.maps[operand].shape;
  traits.add(operand, "tma");
  traits.add(operand, "rank" + std::to_string(map.rank));
  traits.add(operand, "boxes", boxes.count() > 1);
  traits.add(operand, "multicast", boxes.sharers > 1);
  traits.add(operand, "rest", boxes.axes[boxes.rank - 1] == kernels::TmaBoxes::rest);
  for (int i = 1; i < map.rank; ++i) {
    traits.add(operand, "zero-stride", map.stride_bytes[i] == 0);
    const bool within_a_row = map.stride_bytes[i] > 0 && map.stride_bytes[i] < map.extents[0] * map.element_bytes;
    traits.add(operand, "overlapping", within_a_row && map.extents[i] > 1);
  }
}

void add_operand(Operand operand, const Tiling& tiling, Traits& traits) {
  const kernels::OperandSpec& spec = tiling.spec.operands[operand];
  const kernels::TileLayout& layout = spec.layout;
  if (spec.path == Path::tma) add_tma(operand, tiling, traits);
  traits.add(operand, "shifted", spec.path == Path::shifted);
  traits.add(operand, "vectors" + std::to_string(spec.vector * layout.element_bytes), spec.path == Path::vectors);
  traits.add(operand, layout.swizzled() ? "swizzle" + std::to_string(layout.line_bytes) : "unswizzled");
  traits.add(operand, "resident", spec.resident);
  traits.add(operand, "conjugate", spec.conjugate);
  traits.add(operand, "rounded", spec.rounds_to_tf32);
  traits.add(operand, "nonlinear", (spec.axes & ~spec.linear_axes) != 0);
  traits.add(operand, "workspace", tiling.product.operands[operand].location.buffer == Buffer::workspace);
  if (operand == operand_a || operand == operand_b) {
    traits.add(operand, tiling.spec.k_major(operand) ? "k-major" : "outer-major");
  }
}

Kernel add_tiled(const Contraction& canonical, const Solution& solution, const Target& target, Traits& traits) {
  Tiling tiling;
  make_tiling(arrange_modes(canonical, solution), solution, target, tiling);
  const kernels::TiledSpec& spec = tiling.spec;
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) add_operand(operand, tiling, traits);
  traits.add(operand_c, "own-type", spec.operands[operand_c].type != spec.operands[operand_d].type);
  const int staged = spec.operands[operand_d].layout.along.spans[0].axis;
  traits.add(operand_d, staged == spec.columns.spans[0].axis ? "columns"
                        : staged == spec.rows.spans[0].axis  ? "rows"
                                                             : "scattered");
  traits.add("cooperative", spec.producers > 0 && spec.consumers == 1 && spec.warps_m > 4);
  traits.add("ping-pong", spec.consumers > 1);
  traits.add("moves-registers", spec.moves_registers);
  traits.add("producers", spec.producers > 1);
  traits.add("odd-tiles", tiling.tiles(Group::m) % spec.cluster_m + tiling.tiles(Group::n) % spec.cluster_n > 0);
  traits.add("batch-side", spec.space.size(Group::batch) > 1);
  traits.add("reused-buffers", spec.subtiles > spec.buffers);
  traits.add("split", spec.space.slice_axis >= 0);
  traits.add("broadcast", tiling.reduction && tiling.reduction->extent(Group::broadcast) > 1);
  for (int axis = 0; axis < spec.space.rank; ++axis) traits.add("joined", spec.space.axes[axis].modes > 1);
  traits.add(std::string(tiling.atom.part.header));
  traits.add(spec.producers > 0 ? "specialised" : "uniform");
  traits.add("planes" + std::to_string(spec.planes.count()));
  traits.add("matrix-moves", spec.stages_matrices);
  traits.add("cluster-sum", spec.cluster_k > 1);
  traits.add("tail", tiling.tail.items > 0);
  traits.add("whole-waves", spec.streams && tiling.work_items() > tiling.tail.items);
  traits.add("no-tail", spec.streams && tiling.tail.items == 0);
  return tiled_kernel(solution.family, tiling.unit());
}

Kernel add_direct(const Contraction& canonical, const Solution& solution, Traits& traits) {
  DirectPlan plan;
  make_direct_plan(canonical, kernels::DirectRole::multiply, solution, plan);
  const kernels::DirectSpec& spec = plan.spec;
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    const kernels::DirectOperand& each = spec.operands[operand];
    traits.add(operand, each.shifted ? "shifted" : "vectors" + std::to_string(each.vector * bytes_of(each.type)));
    traits.add(operand, "conjugate", each.conjugate);
    traits.add(operand, "staged" + std::to_string(each.stage.vector * bytes_of(each.type)), each.stage.used());
  }
  traits.add("shared-sum", spec.summing_threads() > 1);
  traits.add("spare-threads", spec.block_threads() > spec.threads.size());
  return direct_kernel(spec, plan.extras, plan.pass.expression());
}

}  // namespace

std::set<std::string> traits_of(const client::Case& item, const std::string& solution, const Conditions& conditions,
                                const Target& target) {
  const Program program = generate(item.problem, conditions, target, solution);
  const Solution parsed = parse_solution(solution);
  if (item.problem.structure.members) return {"list"};
  if (parsed.family >= Family::triangular) return {std::string(name_of(parsed.family))};
  if (parsed.apart) return {"apart"};
  if (parsed.presum || parsed.general != General::no) return {parsed.presum ? "presum" : "general"};
  if (parsed.family == Family::direct && parsed.split > 1) {
    const bool reduces = program.launches.back().kernel.source.find("DirectRole::reduce") != std::string::npos;
    return {reduces ? "split" : "whole"};
  }
  const Contraction canonical = canonical_form(item.problem, conditions);
  Traits traits;
  const Kernel kernel = parsed.family == Family::direct ? add_direct(canonical, parsed, traits)
                                                        : add_tiled(canonical, parsed, target, traits);
  if (std::ranges::none_of(program.launches, [&](const Launch& each) { return each.kernel.source == kernel.source; })) {
    throw std::logic_error("the program has no kernel with this source:\n" + kernel.source);
  }
  return traits.words;
}

std::set<std::string> traits_of(const client::Case& item, const std::string& solution) {
  return traits_of(item, solution, conditions_of(item), target_for("sm_90a"));
}

}  // namespace gemmsmith
