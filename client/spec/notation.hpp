// The small languages within a spec: contractions, names of types, and the BLAS shorthand.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "generator/model/problem.hpp"

namespace gemmsmith::client {

/// Sets each tensor's labels from text such as "mk, kn -> mn". Throws `invalid_argument`.
void set_contraction(Problem& problem, std::string_view text);

std::string letters_of(const Tensor& tensor);
std::string contraction_of(const Problem& problem);

/// Takes our names and the usual ones, in any case. Throws `invalid_argument` for an unknown or ambiguous one.
Type type_named(std::string_view name);

/// The type of D where none is given.
Type usual_output_type(Type a, Type b);

/// The type of a bias where none is given.
inline Type usual_bias_type(Type d) { return is_fp8(d) ? Type::bf16 : d; }

/// Likewise, for a problem that has the types of A and B, and its scales.
Type usual_output_type(const Problem& problem);

/// Of a bias or an epilogue's tensor where none is given.
inline Type usual_fused_type(const Problem& problem) {
  return problem.scalar_type() == Type::f32 ? usual_bias_type(problem.tensors[operand_d].type) : problem.scalar_type();
}

/// In the order of `Contents::Pattern`.
inline constexpr std::array<std::string_view, 3> pattern_names{"uniform", "stencil", "power-law"};

inline std::string_view uplo_name(Uplo uplo) { return uplo == Uplo::lower ? "lower" : "upper"; }

// Of the operand's array along one of its indices, in a problem that has its extents.
i64 own_extent_along(const Problem& problem, Operand operand, Label label);
void set_own_extent(Problem& problem, Operand operand, Label label, i64 extent);

/// Such as "bf16", "e4m3,e5m2->f32" or "f32/tf32".
std::string types_of(const Problem& problem);

/// Strides with no gaps, the first or the last index fastest; but packed weights run along their summed index. Throws
/// `invalid_argument` if they pass 63 bits.
std::vector<i64> default_strides(const Problem& problem, Operand operand, bool first_is_fastest);

/// What BLAS may do to an input. Bit 0 of a letter's position transposes, and bit 1 conjugates.
inline constexpr std::array<std::string_view, 4> transpose_letters{"N", "T", "R", "C"};

/// A column-major GEMM as BLAS states it, apart from its extents.
struct BlasLayout {
  struct Matrix {
    bool transposed = false;
    std::optional<i64> leading_dimension;  // by default packed
    std::optional<i64> batch_stride;       // by default the leading dimension times the columns as stored
  };

  static constexpr std::string_view contraction = "mkb,knb->mnb";

  std::array<Matrix, 3> matrices;  // A, B, and C with D

  /// For a problem that has this contraction and its extents. Throws `invalid_argument` if they pass 63 bits.
  [[nodiscard]] std::vector<i64> strides(const Problem& problem, Operand operand) const;
};

}  // namespace gemmsmith::client
