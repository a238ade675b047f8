// The elements of a column-major matrix that a routine may touch. The others may be another thread's, or not mapped.
#pragma once

#include <cstdint>
#include <utility>

namespace gemmsmith::blas {

enum class Part { whole, lower, upper, below_diagonal, above_diagonal };

constexpr Part triangle(bool is_upper, bool has_diagonal = true) {
  if (has_diagonal) return is_upper ? Part::upper : Part::lower;
  return is_upper ? Part::above_diagonal : Part::below_diagonal;
}

/// The first row that the part has of a column, and the one after its last.
constexpr std::pair<std::int64_t, std::int64_t> rows_in(Part part, std::int64_t rows, std::int64_t column) {
  switch (part) {
    case Part::lower: return {column, rows};
    case Part::upper: return {0, column + 1};
    case Part::below_diagonal: return {column + 1, rows};
    case Part::above_diagonal: return {0, column};
    default: return {0, rows};
  }
}

}  // namespace gemmsmith::blas
