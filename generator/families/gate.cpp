#include "generator/families/gate.hpp"

#include <algorithm>

#include "generator/families/tiled/tiled.hpp"
#include "generator/families/windows.hpp"
#include "generator/families/workspace.hpp"

namespace gemmsmith {
namespace {

struct Products {
  Contraction first, second;
  i64 bytes;  // of the first's sums, which lie before the workspace
};

/// The product at one value of the gate's index.
Contraction product_at(int value, Contraction product) {
  const auto gate = product.modes.begin() + product.gate_mode();
  for (int operand = 0; operand < product.operand_end(); ++operand) {
    Storage& storage = product.storage(operand);
    const i64 offset_bytes = value * gate->stride[operand] * bytes_of(storage.type);
    storage.location.offset_bytes += offset_bytes;
    storage.alignment_bytes = power_of_two_in(offset_bytes, storage.alignment_bytes);
  }
  product.modes.erase(gate);
  return product;
}

/// Lets the product leave its bare sums in workspace, dense and in D's order.
void keep_sums(Contraction& product, Workspace& workspace) {
  std::vector<Mode*> modes;
  for (Mode& mode : product.modes) {
    if (mode.stride[operand_d] != 0) modes.push_back(&mode);
    mode.stride[operand_c] = 0;
  }
  std::ranges::stable_sort(modes, {}, [](const Mode* mode) { return std::abs(mode->stride[operand_d]); });
  const Type type = product.sum_type();
  i64 size = 1;
  for (Mode* mode : modes) {
    mode->stride[operand_c] = mode->stride[operand_d] = size;
    size = mode == modes[0] ? padded_row(mode->extent, type) : size * mode->extent;
  }
  Storage sums = workspace.take(type, size);
  sums.padded = false;  // the second product reads no further than D reaches
  product.operands[operand_c] = product.operands[operand_d] = sums;
  product.epilogue = nullptr;
  product.fusion = {};
}

Products products_of(const Contraction& canonical) {
  Products products{product_at(0, canonical), product_at(1, canonical)};
  auto& [first, second, bytes] = products;
  Workspace workspace;
  keep_sums(first, workspace);

  const int place = second.operand_end();
  second.extras.push_back(first.operands[operand_d]);
  for (std::size_t i = 0; i < second.modes.size(); ++i)
    second.modes[i].stride[place] = first.modes[i].stride[operand_d];
  Expression epilogue = second.expression();
  for (kernels::Node& node : std::span(epilogue.nodes, epilogue.size)) {
    if (node.op == Op::sum)
      node = node.x == 0 ? kernels::Node{Op::input, static_cast<u8>(place)} : kernels::Node{Op::sum};
  }
  second.epilogue = std::make_shared<const Expression>(epilogue);

  bytes = workspace.bytes();
  move_before_workspace(bytes, first);
  move_before_workspace(bytes, second);
  return products;
}

Solution with_apart(Solution solution, bool apart) {
  solution.apart = apart;
  return solution;
}

}  // namespace

double first_sums_bytes(const Contraction& canonical) {
  return canonical.distinct_bytes(operand_d) / canonical.element_bytes(operand_d) * bytes_of(canonical.sum_type());
}

bool suits_apart(const Contraction& canonical) {
  if (canonical.gate_mode() < 0 || canonical.operand_end() == max_operands) return false;
  const Mode& gate = canonical.modes[canonical.gate_mode()];
  const auto is_indirect = [&](Operand input) {
    return slides(canonical, input, gate) || gate.label == canonical.label_of(indices_of(input));
  };
  return !is_indirect(operand_a) && !is_indirect(operand_b) && first_sums_bytes(canonical) <= max_workspace_elements;
}

Refusal add_apart(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  if (solution.general != General::no) return "general kernels take no gate";
  const auto [first, second, bytes] = products_of(canonical);
  Refusal refusal = add_tiled(first, solution, target, program);
  const i64 scratch_bytes = program.workspace_bytes;
  if (refusal.empty()) refusal = add_tiled(second, solution, target, program);
  lift_workspace(bytes, std::max(scratch_bytes, program.workspace_bytes), program);
  return refusal;
}

std::optional<Prediction> predict_apart(const Contraction& canonical, const Solution& solution,
                                        const Conditions& conditions, const Target& target) {
  if (solution.general != General::no) return std::nullopt;
  const auto [first, second, bytes] = products_of(canonical);
  const std::optional<Prediction> one = predict_tiled(first, solution, conditions, target);
  const std::optional<Prediction> other = one ? predict_tiled(second, solution, conditions, target) : std::nullopt;
  if (!other) return std::nullopt;
  return Prediction{one->us + other->us, bytes + std::max(one->workspace_bytes, other->workspace_bytes)};
}

// The second product has more to store and to hold, so what suits it mostly suits the first.
std::vector<Candidate> apart_candidates(const Contraction& canonical, const Conditions& conditions,
                                        const Target& target) {
  std::vector<Candidate> candidates;
  for (const Candidate& each : tiled_candidates(products_of(canonical).second, conditions, target)) {
    const Solution solution = with_apart(parse_solution(each.solution), true);
    if (const std::optional<Prediction> prediction = predict(canonical, solution, conditions, target))
      candidates.push_back({to_string(solution), prediction->us, prediction->workspace_bytes});
  }
  return candidates;
}

void vary_apart(Neighbourhood& neighbours) {
  const Contraction second = products_of(neighbours.canonical).second;
  Neighbourhood own(second, neighbours.conditions, neighbours.target, with_apart(neighbours.origin, false));
  vary_tiled(own);
  for (const auto& [candidate, parameter] : own.found)
    neighbours.add(parameter, with_apart(parse_solution(candidate.solution), true));
}

}  // namespace gemmsmith
