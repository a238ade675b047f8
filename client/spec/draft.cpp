#include "client/spec/draft.hpp"

#include <algorithm>

namespace gemmsmith::client {
namespace {

void set_own_extents(Problem& problem, Operand operand, const Layout& layout) {
  for (const auto& [label, extent] : layout.own_extents) set_own_extent(problem, operand, label, extent);
  for (const auto& [label, block] : layout.blocks) {
    const i64 extent = problem.extents.at(label);
    set_own_extent(problem, operand, label, extent == 0 ? 0 : (extent - 1) / block + 1);
  }
}

/// Whether `gemm` gave the operand a layout in so many words.
bool has_blas_strides(const Draft& draft, Operand operand) {
  if (!draft.blas) return false;
  const BlasLayout::Matrix& matrix = draft.blas->matrices[std::min(operand, operand_c)];
  return matrix.leading_dimension || matrix.batch_stride;
}

std::vector<i64> strides_not_given(const Draft& draft, const Problem& problem, Operand operand) {
  const bool own_layout = operand < operand_count && has_blas_strides(draft, operand);
  if (operand == operand_c && (draft.item.in_place || !own_layout)) return problem.tensors[operand_d].strides;
  if (operand == operand_d && draft.item.in_place && problem.structure.triangular && !own_layout) {
    if (const auto strides = strides_over_b(problem)) return *strides;
  }
  if (draft.blas && operand < operand_count && (own_layout || !is_packed(problem.tensor(operand).type))) {
    return draft.blas->strides(problem, operand);
  }
  return default_strides(problem, operand, !has_blocks(operand) && (draft.first_is_fastest || draft.blas));
}

}  // namespace

Tensor& Draft::add(Operand operand, std::vector<Label> labels, Type type, int line) {
  layouts[operand].line = line;
  return item.problem.extras[operand] = {.type = type, .labels = std::move(labels)};
}

void Draft::read_layout(Operand operand, const Fields& map) {
  if (const auto strides = map.find("strides")) {
    layouts[operand].strides = strides->integers();
    layouts[operand].line = strides->line();
  }
  if (const auto offset = map.find("offset")) item.offsets[operand] = offset->offset();
}

void Draft::lay_out(Problem& problem) const {
  std::vector<Operand> operands = problem.operands();
  std::swap(operands[operand_c], operands[operand_d]);  // C follows D
  for (const Operand operand : operands) {
    Tensor& tensor = problem.tensor(operand);
    // An index that is not one of the problem's has no extent, and is left for the check to name.
    if (!std::ranges::all_of(tensor.labels, [&](Label label) { return problem.extents.contains(label); })) continue;
    const Layout& layout = layouts.at(operand);
    set_own_extents(problem, operand, layout);
    tensor.strides = layout.strides ? *layout.strides : strides_not_given(*this, problem, operand);
  }
}

std::optional<std::vector<i64>> strides_over_b(const Problem& problem) {
  const Tensor& b = problem.tensors[operand_b];
  const Tensor& d = problem.tensors[operand_d];
  const auto summed = std::ranges::find_if(b.labels, [&](Label label) { return !d.has(label); });
  if (summed == b.labels.end() || b.strides.size() != b.labels.size()) return std::nullopt;
  std::vector<i64> strides;
  strides.reserve(d.labels.size());
  for (const Label label : d.labels) {
    strides.push_back(b.strides[(b.has(label) ? std::ranges::find(b.labels, label) : summed) - b.labels.begin()]);
  }
  return strides;
}

}  // namespace gemmsmith::client
