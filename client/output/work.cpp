#include "client/output/work.hpp"

#include <algorithm>

#include "client/spec/notation.hpp"
#include "generator/model/view.hpp"

namespace gemmsmith::client {
namespace {

double real_extent(const Problem& problem, Label label) { return static_cast<double>(problem.extents.at(label)); }

/// Of a list, the sum over its members.
template <class Measure>
double summed(const Problem& problem, const Measure& measure) {
  if (!problem.structure.members) return measure(problem);
  double sum = 0;
  for (i64 number = 0; number < problem.structure.members->count; ++number) sum += measure(problem.member(number));
  return sum;
}

/// How much of the ragged index is in some group.
double grouped_share(const Case& item, Label ragged) {
  if (item.problem.own_extent(operand_group_ends, 0) == 0) return 0;
  const auto& ends = item.contents.group_ends;
  return ends ? static_cast<double>(ends->back()) / std::max(real_extent(item.problem, ragged), 1.0) : 1;
}

double products_of(const Case& item, const Problem& problem) {
  const Structure& structure = problem.structure;
  double products = static_cast<double>(structure.nonzeros.value_or(1));
  for (const auto& [label, extent] : problem.extents) {
    const bool is_sparse = structure.nonzeros && problem.tensors[operand_a].has(label);
    if (!is_sparse && label != problem.label_of(operand_group_ends)) products *= static_cast<double>(extent);
  }
  if (structure.ragged) products *= grouped_share(item, *structure.ragged);
  return structure.triangle || structure.triangular ? products / 2 : products;
}

/// How much of the operand's array is touched, at most.
double touched_share(const Case& item, const Problem& problem, Operand operand) {
  const std::optional<Label>& ragged = problem.structure.ragged;
  const std::optional<Triangle>& triangle = problem.structure.triangle;
  const Tensor& tensor = problem.tensor(operand);
  const bool is_input = operand <= operand_b;
  const bool in_triangle = triangle && !is_input && tensor.has(triangle->row) && tensor.has(triangle->column);
  double share = in_triangle || (problem.structure.triangular && operand == operand_a) ? 0.5 : 1;
  if (ragged && tensor.has(*ragged)) share *= grouped_share(item, *ragged);
  if (const auto gathered = is_input ? problem.label_of(indices_of(operand)) : std::nullopt) {
    const auto source = static_cast<double>(std::max<i64>(own_extent_along(problem, operand, *gathered), 1));
    share = std::min(share * real_extent(problem, *gathered) / source, 1.0);
  }
  return share;
}

/// Exact but for overlapping strides, where it is the span.
double distinct_bytes(const Problem& problem, Operand operand) {
  const View view = view_of(problem, operand);
  double elements = 1;
  for (const View::Axis& axis : view.axes) elements *= axis.stride == 0 ? 1 : static_cast<double>(axis.extent);
  return std::min(elements, static_cast<double>(view.span.size())) * view.element_bytes;
}

}  // namespace

double flops_of(const Case& item) {
  const double products = summed(item.problem, [&](const Problem& problem) { return products_of(item, problem); });
  return item.alpha == 0.0 ? 0 : (is_complex(item.problem.tensors[operand_a].type) ? 8 : 2) * products;
}

double bytes_moved(const Case& item) {
  return summed(item.problem, [&](const Problem& problem) {
    const bool multiplies = item.alpha != 0.0 && products_of(item, problem) > 0;
    double bytes = 0;
    for (const Operand operand : problem.operands()) {
      const bool for_sum = role_table[operand].input || operand == operand_group_ends;
      if (operand == operand_c ? item.beta == 0.0 : for_sum && !multiplies) continue;
      bytes += distinct_bytes(problem, operand) * touched_share(item, problem, operand);
    }
    return bytes;
  });
}

}  // namespace gemmsmith::client
