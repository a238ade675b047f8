#include "client/harness/expectation.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "generator/model/epilogue.hpp"
#include "generator/model/overlap.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::harness {
namespace {

Expression expression_of(const Problem& problem) {
  if (problem.epilogue) return parse_epilogue(problem);
  Expression gated{};
  u8 first = append(gated, {Op::sum, 0});
  if (problem.activation == Activation::relu) first = append(gated, {Op::relu, first});
  if (problem.activation == Activation::gelu) first = append(gated, {Op::gelu_tanh, first});
  if (problem.activation == Activation::silu) first = append(gated, {Op::silu, first});
  const u8 second = append(gated, {Op::sum, 1});
  append(gated, {Op::store, append(gated, {Op::multiply, first, second}), operand_d});
  return gated;
}

Sources sources_of(const Problem& problem, const Dissection& dissection, const Operands& operands) {
  Sources sources{.pattern = dissection.layout.pattern.get()};
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_bias}) {
    sources.elements[operand] = operands[operand].elements;
    sources.values[operand] = dissection.spec.values[operand];
  }
  for (const Operand input : {operand_a, operand_b}) {
    sources.conjugates[input] = problem.tensors[input].conjugate;
    sources.derived[input] = derived_input(problem, input, dissection.spec);
  }
  if (sources.pattern != nullptr) {
    sources.sparse = {operands[operand_row_starts].elements, operands[operand_columns].elements,
                      stride_of(problem, operand_b, problem.tensors[operand_a].labels[1])};
  }
  return sources;
}

}  // namespace

std::string name_in(const Problem& problem, Operand operand) {
  return is_named(operand) ? problem.epilogue->names.at(operand - operand_named) : std::string(name_of(operand));
}

Dissection::Dissection(const client::Case& the_case, Fill fill, u64 seed)
    : layout(the_case), dense(dense_case(the_case)), pieces(pieces_of(the_case.problem, dense, layout)), spec{fill} {
  if (pieces.empty()) return;
  for (std::size_t row = 1; layout.pattern && row < layout.pattern->row_starts.size(); ++row) {
    longest_row = std::max(longest_row, layout.pattern->row_starts[row] - layout.pattern->row_starts[row - 1]);
  }
  const auto longest =
      std::ranges::max_element(pieces, {}, [](const Piece& piece) { return size_of(piece.geometry.terms); });
  spec = fill_spec_for(the_case.problem, longest->geometry, fill, seed, longest_row);
}

Expectation::Expectation(Testbed& testbed, const Problem& problem, const Dissection& dissection, Operands& operands)
    : testbed_(testbed), dissection_(dissection), operands_(operands), tables_(testbed) {
  const std::vector<Piece>& pieces = dissection.pieces;
  if (pieces.empty()) return;
  const Sources sources = sources_of(problem, dissection, operands);
  if (problem.structure.triangular && problem.structure.triangular->solves && dissection.layout.used[operand_a]) {
    pose_solve(sources, operands);
  } else {
    results_ = compute_reference(testbed, pieces, sources);
  }
  if (sources.pattern != nullptr) bound_rows(problem);

  entries_ =
      pieces.back().first_entry + size_of(indices_in(operand_d, pieces.back())) * parts_of(problem.scalar_type());
  if (has_expression(problem)) finished_ = testbed.allocate(2 * entries_ * i64{sizeof(double)});
  const auto* expected = reinterpret_cast<const double*>((finished_ ? finished_ : results_).get());
  const Tolerance tolerance{.of_row = tables_.put(row_bounds_)};
  for (const Piece& piece : pieces) {
    allowances_.push_back(allowance_for(problem, piece.geometry, dissection.spec, dissection.longest_row));
    if (!row_bounds_.empty()) allowances_.back().bound = 0;
    for (const Operand output : dissection.layout.outputs) {
      ComparePass comparison{operands[output].elements.from(piece.origins[output]),
                             tables_.space_of(indices_in(output, piece)),
                             expected,
                             piece.first_entry,
                             tolerance,
                             piece.geometry.hermitian && output == operand_d,
                             piece.side};
      if (finished_ && output == operand_d) epilogues_.push_back(epilogue_of(piece, comparison));
      if (finished_) comparison.tolerance = {.of_entry = expected + entries_};
      comparisons_[output].push_back(comparison);
    }
  }
}

void Expectation::pose_solve(const Sources& sources, Operands& operands) {
  const Problem& problem = dissection_.dense.problem;
  if (self_overlap(view_of(problem, operand_b)) != Overlap::no) {
    throw Error(ErrorKind::unsupported, "a solve cannot be checked where elements of B may share an address");
  }
  client::Case product = dissection_.dense;
  product.alpha = 1;
  Memory right_sides = compute_reference(testbed_, {{{}, Geometry(product)}}, sources);

  // D should be alpha times the solution, which is a product with a unit matrix: a sum of one term, 1 * B.
  client::Case solution = dissection_.dense;
  Tensor& renamed = solution.problem.tensors[operand_b];
  std::ranges::replace(renamed.labels, problem.summed_label(operand_a), problem.row_label());
  solution.problem.tensors[operand_c] = renamed;
  solution.problem.tensors[operand_a] = {.type = renamed.type};
  Sources unit = sources;
  unit.derived[operand_a] = Derived{.type = renamed.type, .triangular = true, .unit = true, .size = 1};
  const Geometry geometry(solution);
  results_ = compute_reference(testbed_, {{{}, geometry}}, unit);
  operands.replace_b(geometry.outputs, std::move(right_sides));
}

void Expectation::bound_rows(const Problem& problem) {
  const std::vector<i64>& starts = dissection_.layout.pattern->row_starts;
  std::unordered_map<i64, double> by_length;
  for (std::size_t row = 1; row < starts.size(); ++row) {
    const auto [known, is_new] = by_length.try_emplace(starts[row] - starts[row - 1]);
    if (is_new)
      known->second = allowance_for(problem, dissection_.pieces[0].geometry, dissection_.spec, known->first).bound;
    row_bounds_.push_back(known->second);
  }
}

/// The piece's outputs but the gate, with the strides of that output as those in D.
Indices Expectation::indices_in(Operand output, const Piece& piece) const {
  const Problem& problem = dissection_.dense.problem;
  Indices indices = piece.geometry.outputs;
  if (problem.structure.gate) indices.pop_back();
  if (output == operand_d) return indices;
  for (Index& index : indices) index.axis.strides.d = stride_of(problem, output, index.label);
  return indices;
}

EpiloguePass Expectation::epilogue_of(const Piece& piece, const ComparePass& comparison) {
  const Problem& problem = dissection_.dense.problem;
  const auto is_narrow = [&](Operand output) { return bytes_of(problem.tensor(output).type) <= 2; };
  auto* finished = reinterpret_cast<double*>(finished_.get()) + piece.first_entry;
  EpiloguePass pass{
      .expression = epilogues_.empty() ? expression_of(problem) : epilogues_[0].expression,
      .arithmetic = {problem.scalar_type(), std::ranges::all_of(dissection_.layout.outputs, is_narrow)},
      .scale_d = round_to(Type::f32, dissection_.dense.scales[operand_d].value_or(1)),
      .outputs = comparison.outputs,
      .sums = reinterpret_cast<const double*>(results_.get()) + piece.first_entry * (problem.structure.gate ? 2 : 1),
      .tolerance = comparison.tolerance,
      .expected = finished,
      .bounds = finished + entries_};
  std::vector<i64> strides;
  for (int i = 0; i < max_named; ++i) {
    const Operand input = named_operand(i);
    pass.inputs[i] = operands_[input].elements.from(piece.origins[input]);
    for (const Index& index : indices_in(input, piece)) strides.push_back(index.axis.strides.d);
  }
  pass.strides = tables_.put(strides);
  return pass;
}

void Expectation::compare(Operand output, Slack slack, Findings* findings) {
  for (std::size_t i = 0; i < allowances_.size(); ++i) {
    const auto terms = static_cast<double>(size_of(dissection_.pieces[i].geometry.terms) * dissection_.longest_row);
    const double bound = allowances_[i].bound + (slack.fixed + slack.per_term * terms) * allowances_[i].reach;
    ComparePass& comparison = comparisons_[output][i];
    comparison.findings = findings;
    (finished_ ? epilogues_[i].tolerance : comparison.tolerance).common = bound;
    if (!finished_) continue;
    epilogues_[i].target = output;
    tables_.ready().run(epilogues_[i], comparison.items());
  }
  tables_.run_all(comparisons_[output]);
}

std::string Expectation::describe(Operand output, const Faults& wrong) const {
  const Problem& problem = dissection_.dense.problem;
  const std::vector<Piece>& pieces = dissection_.pieces;
  const auto entry = static_cast<i64>(wrong.last);
  const auto piece = std::prev(std::ranges::upper_bound(pieces, entry, {}, &Piece::first_entry));
  const ComparePass& comparison = comparisons_[output][piece - pieces.begin()];
  const Elements& d = comparison.d;
  const int parts = parts_of(d.type);
  const i64 point = (entry - piece->first_entry) / parts;

  const Indices indices = indices_in(output, *piece);
  std::string position;
  for (const Index& index : indices) {
    const i64 coordinate = point / index.axis.strides.expected % index.axis.extent;
    position += fmt::format("{}{}={}", position.empty() ? "" : ", ", label_text(index.label),
                            coordinate + (index.label == problem.structure.ragged ? piece->start : 0));
  }
  const Offsets at = offsets_at(indices, point, {.side = piece->side});
  u64 code = 0;  // little-endian, so a narrow part lands in the low bits
  const i64 part_offset = at.d * parts + entry % parts;
  testbed_.download(&code, static_cast<const std::byte*>(d.origin) + part_offset * d.part_bytes(), d.part_bytes());

  const Tolerance& tolerance = comparison.tolerance;
  double expected = testbed_.fetch(comparison.expected + entry);
  double bound = tolerance.common + (tolerance.of_row != nullptr ? row_bounds_[at.a] : 0) +
                 (tolerance.of_entry != nullptr ? testbed_.fetch(tolerance.of_entry + entry) : 0);
  if (comparison.hermitian && at.side == 0 && entry % parts == 1) expected = bound = 0;

  const double got = value_of(d.type, code);
  const char* part = parts == 1 ? "" : entry % 2 == 0 ? ".real" : ".imag";
  const char* kind = problem.structure.members ? "member" : problem.structure.ragged ? "group" : nullptr;
  const std::string owner = kind != nullptr ? fmt::format(" of {} {}", kind, piece->number) : "";
  const std::string wanted = bound == 0 ? fmt::format("exactly {}", round_to(d.type, expected))
                                        : fmt::format("{} within {:.3g}", expected, bound);
  return fmt::format("{} of {} values are wrong: {}[{}]{}{} is {} but should be {}", wrong.count, entries_,
                     name_in(problem, output), position, part, owner, is_nan(got) ? not_a_number() : got, wanted);
}

}  // namespace gemmsmith::harness
