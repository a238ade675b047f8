#include "client/harness/peers.hpp"

#include <cstdlib>

#include "client/harness/fill.hpp"

namespace gemmsmith::harness {
namespace {

/// Lays a tensor out with no gaps, the first of `order` fastest.
void pack(const Problem& problem, const std::vector<Label>& order, Tensor& tensor) {
  tensor.labels = order;
  tensor.strides.clear();
  i64 stride = 1;
  for (const Label label : order) {
    tensor.strides.push_back(stride);
    stride *= std::max<i64>(problem.extents.at(label), 1);
  }
}

std::vector<Label> by_stride(const Problem& problem, Operand operand) {
  std::vector<Label> labels = problem.tensors[operand].labels;
  std::ranges::stable_sort(labels, {}, [&](Label label) { return std::abs(stride_of(problem, operand, label)); });
  return labels;
}

/// Gives D the gate's index, where it lies among the weights' own so that the two fold into one.
void open_gate(Problem& problem) {
  const Label gate = *problem.structure.gate;
  const Operand weights = problem.tensors[operand_b].has(gate) ? operand_b : operand_a;
  const i64 gate_stride = stride_of(problem, weights, gate);
  std::vector<Label> order = by_stride(problem, operand_d);
  auto place = order.end();
  for (auto label = order.begin(); label != order.end(); ++label) {
    const i64 stride = stride_of(problem, weights, *label);
    if (stride == 2 * gate_stride) place = label;
    if (stride * problem.extents.at(*label) == gate_stride) place = label + 1;
  }
  order.insert(place, gate);
  for (const Operand operand : {operand_c, operand_d}) pack(problem, order, problem.tensors[operand]);
  problem.structure.gate.reset();
}

/// Without what is fused, scaled or packed.
Peer bare(const client::Case& the_case) {
  Peer peer{the_case, "bare product"};
  Problem& problem = peer.the_case.problem;
  std::erase_if(problem.extras, [](const auto& extra) { return is_fused(extra.first) || has_blocks(extra.first); });
  problem.epilogue.reset();
  problem.activation = Activation::none;
  problem.scaled = problem.device_scalars = false;
  peer.the_case.scales = {};
  for (const Operand input : {operand_a, operand_b}) {
    if (!is_packed(problem.tensors[input].type)) continue;
    pack(problem, by_stride(problem, input), problem.tensors[input]);
    problem.tensors[input].type = factor_type(problem);
    peer.difference += " on 16-bit weights";
  }
  if (problem.tensors[operand_a].type == Type::i8 && problem.scalar_type() != Type::i32) {
    problem.tensors[operand_c].type = problem.tensors[operand_d].type = Type::i32;
    peer.the_case.alpha = 1;
    peer.the_case.beta = the_case.beta == 0.0 ? 0 : 1;
    peer.difference += " to i32";
  }
  if (problem.structure.gate) {
    open_gate(problem);
    peer.difference += " with both weights";
  }
  return peer;
}

/// With the input that BLAS overwrites in D's buffer; nothing if it is there already.
std::optional<Peer> in_place(Peer peer) {
  client::Case& the_case = peer.the_case;
  Problem& problem = the_case.problem;
  if (the_case.in_place || (the_case.beta == 0.0 && !problem.structure.triangular)) return std::nullopt;
  the_case.in_place = true;
  peer.difference += peer.difference.empty() ? "in place" : ", in place";
  const Operand input = problem.structure.triangular ? operand_b : operand_c;
  Tensor shared = problem.tensors[operand_d];
  if (input == operand_b) std::ranges::replace(shared.labels, problem.row_label(), problem.summed_label(operand_a));
  problem.tensors[input] = shared;
  the_case.offsets[input] = the_case.offsets[operand_d];
  if (auto& members = problem.structure.members) members->strides[input] = members->strides[operand_d];
  return peer;
}

}  // namespace

std::optional<ScaleForm> scale_form(const Problem& problem, Operand input) {
  const Tensor& matrix = problem.tensors[input];
  if (!problem.has(scales_of(input)) || matrix.labels.size() != 2 || !is_fp8(matrix.type)) return std::nullopt;
  const Tensor& scales = problem.tensor(scales_of(input));
  const bool row_first = problem.tensors[operand_d].has(matrix.labels[0]);
  const Label row = matrix.labels[row_first ? 0 : 1], term = matrix.labels[row_first ? 1 : 0];
  i64 row_count = 1, term_count = 1;
  for (std::size_t i = 0; i < scales.labels.size(); ++i) {
    (scales.labels[i] == row ? row_count : term_count) = problem.own_extent(scales_of(input), i);
  }
  const auto form = [&](ScaleForm::Kind kind, i64 row_stride, i64 term_stride) {
    ScaleForm found{kind};
    for (const Label label : scales.labels) found.strides.push_back(label == row ? row_stride : term_stride);
    return found;
  };
  const i64 rows = problem.extents.at(row);
  if (row_count == rows && term_count == 1) return form(ScaleForm::Kind::rows, 1, 1);
  if (term_count != ceil_div<i64>(problem.extents.at(term), 128)) return std::nullopt;
  if (row_count == rows) return form(ScaleForm::Kind::row_blocks, 1, rows);
  if (row_count != ceil_div<i64>(rows, 128)) return std::nullopt;
  return form(ScaleForm::Kind::square_blocks, round_up<i64>(term_count, 4), 1);
}

std::vector<Peer> peers_of(const client::Case& the_case) {
  std::vector<Peer> peers;
  const auto add = [&](const Peer& peer) {
    const auto is_same = [&](const Peer& other) { return other.the_case.problem == peer.the_case.problem; };
    if (std::ranges::any_of(peers, is_same)) return;
    peers.push_back(peer);
    if (std::optional<Peer> overwriting = in_place(peer)) peers.push_back(std::move(*overwriting));
  };
  add({the_case, ""});

  Peer reordered{the_case, "scales in its own order"};
  for (const Operand input : {operand_a, operand_b}) {
    if (const auto form = scale_form(the_case.problem, input)) {
      reordered.the_case.problem.tensor(scales_of(input)).strides = form->strides;
    }
  }
  add(reordered);

  Peer plainest = bare(the_case);
  add(plainest);
  if (plainest.the_case.problem.structure.triangle) {
    plainest.the_case.problem.structure.triangle.reset();
    plainest.difference += ", both triangles";
    add(plainest);
  }
  return peers;
}

}  // namespace gemmsmith::harness
