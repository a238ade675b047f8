#include "client/harness/contents.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "client/harness/values.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

using Pattern = client::Contents::Pattern;

constexpr u64 weight_seed = 1, column_seed = 2;

double fraction_of(u64 bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

/// The ends of runs that share out `total` in proportion to the weights.
std::vector<i64> ends_by_weight(std::vector<double> weights, i64 total) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  std::vector<i64> ends(weights.size());
  std::ranges::transform(weights, ends.begin(), [&](double so_far) {
    return so_far == weights.back() ? total : std::llround(so_far / weights.back() * static_cast<double>(total));
  });
  return ends;
}

double row_weight(Pattern pattern, i64 row) {
  constexpr i64 empty_row_period = 61;
  if (row % empty_row_period == 1) return 0;
  if (pattern != Pattern::power_law) return 1;
  // Pareto's distribution of shape 1.5, less its least value.
  return std::pow(1 - fraction_of(random_bits(weight_seed, row)), -1 / 1.5) - 1;
}

/// The neighbours of a point in a cube of `side` points each way, the nearest first, as distances between their
/// numbers.
std::array<i64, 27> stencil_of(i64 side) {
  std::array<i64, 27> distances{};
  auto* next = distances.begin();
  for (int moves = 0; moves <= 3; ++moves) {
    for (i64 i = 0; i < 27; ++i) {
      const i64 x = i % 3 - 1, y = i / 3 % 3 - 1, z = i / 9 - 1;
      if (x * x + y * y + z * z == moves) *next++ = x + side * (y + side * z);
    }
  }
  return distances;
}

}  // namespace

std::vector<i64> group_ends_of(const client::Case& the_case) {
  const Problem& problem = the_case.problem;
  const i64 groups = problem.extents.at(*problem.label_of(operand_group_ends));
  const i64 extent = problem.extents.at(*problem.structure.ragged);
  if (const auto& ends = the_case.contents.group_ends) {
    const bool fit = ends->empty() || (ends->front() >= 0 && ends->back() <= extent);
    if (std::ssize(*ends) == groups && fit && std::ranges::is_sorted(*ends)) return *ends;
    throw Error(ErrorKind::unsupported, "only ends that rise within the extent, one for each group, can be checked");
  }
  const Values normal{Values::Kind::normal, 1, 0.5, weight_seed};
  std::vector<double> weights(groups);
  for (i64 group = 0; group < groups; ++group) weights[group] = std::exp(normal.at(group, 0));
  return ends_by_weight(std::move(weights), extent);
}

std::shared_ptr<const client::SparsePattern> pattern_of(const client::Case& the_case) {
  if (the_case.contents.matrix) return the_case.contents.matrix;
  const Problem& problem = the_case.problem;
  const Pattern pattern = the_case.contents.pattern;
  const i64 rows = problem.extents.at(problem.tensors[operand_a].labels[0]);
  const i64 width = problem.extents.at(problem.tensors[operand_a].labels[1]);
  const i64 nonzeros = *problem.structure.nonzeros;
  if (nonzeros > 0 && (rows == 0 || width == 0)) {
    throw Error(ErrorKind::unsupported, "an empty matrix has no place for nonzeros");
  }

  std::vector<double> weights(rows + 1);
  for (i64 row = 0; row < rows; ++row) weights[row + 1] = row_weight(pattern, row);
  const auto matrix = std::make_shared<client::SparsePattern>();
  std::vector<i64>& row_starts = matrix->row_starts;
  std::vector<i64>& columns = matrix->columns;
  row_starts = ends_by_weight(std::move(weights), nonzeros);
  columns.reserve(nonzeros);

  const std::array<i64, 27> stencil = stencil_of(std::llround(std::cbrt(static_cast<double>(width))));
  for (i64 row = 0; row < rows; ++row) {
    constexpr i64 repeating_row_period = 16;
    const auto centre =
        static_cast<i64>(static_cast<double>(row) * static_cast<double>(width) / static_cast<double>(rows));
    for (i64 i = 0; i < row_starts[row + 1] - row_starts[row]; ++i) {
      i64 column = pattern == Pattern::stencil
                       ? centre + stencil[i % 27] + 2 * (i / 27)
                       : static_cast<i64>(fraction_of(random_bits(column_seed, row_starts[row] + i)) *
                                          static_cast<double>(width));
      if (column < 0 || column >= width) column = (column % width + width) % width;
      columns.push_back(i == 2 && row % repeating_row_period == 0 ? columns[row_starts[row]] : column);
    }
  }
  return matrix;
}

}  // namespace gemmsmith::harness
