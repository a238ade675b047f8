// What a fill puts in the operands, and how close the result then has to be. docs/validation.md derives the bound.
#pragma once

#include <array>

#include "client/harness/geometry.hpp"

namespace gemmsmith::harness {

enum class Fill {
  integers,  // small enough that every partial sum is exact, in any order
  random,    // with every bit of the mantissa in use
};

struct FillSpec {
  Fill fill = Fill::random;
  std::array<Values, tensor_count> values{};  // of the inputs
  Values diagonal{};                          // of a triangular A
};

struct Allowance {
  /// No part of D, nor of any partial result on D's scale, is expected to be larger.
  double reach = 0;

  /// The error allowed in each part of D before it is rounded to D's type. Zero where the result has to be exact.
  double bound = 0;
};

/// The type in which factors are multiplied: A's, unless that is packed.
inline Type factor_type(const Problem& problem) {
  return problem.tensors[is_packed(problem.tensors[operand_a].type) ? operand_b : operand_a].type;
}

/// The extent of an input's own array along the index that it is gathered by.
i64 gathered_extent(const Problem& problem, Operand input);

// Where A is sparse, each term of a geometry stands for the `row_length` of a row.

/// `longest` is the piece of the problem with the longest sums.
FillSpec fill_spec_for(const Problem& problem, const Geometry& longest, Fill fill, u64 seed, i64 row_length = 1);

Allowance allowance_for(const Problem& problem, const Geometry& piece, const FillSpec& spec, i64 row_length = 1);

}  // namespace gemmsmith::harness
