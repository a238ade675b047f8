// The routines with a triangle by their definitions, in CBLAS's terms.
#pragma once

#include <vector>

#include "tests/blas/plain_gemm.hpp"

namespace gemmsmith::blas_test {

constexpr int upper = 121, lower = 122, non_unit = 131, unit = 132, left = 141, right = 142;

enum class Routine { trsm, trmm, syrk, herk, gemmt };

/// The B of TRSM and TRMM is `c`. Only GEMMT has a `b`.
template <class Scalar>
struct TriangleArguments : Arguments<Scalar> {
  [[nodiscard]] bool has_triangular_a() const { return routine == Routine::trsm || routine == Routine::trmm; }
  [[nodiscard]] std::int64_t order() const { return side == left ? this->m : this->n; }

  /// Whether the triangle has that element of the matrix as it is stored.
  [[nodiscard]] bool has(std::int64_t i, std::int64_t j) const {
    return i == j ? diag == non_unit : (i < j) == (uplo == upper);
  }
  [[nodiscard]] std::int64_t place(std::int64_t i, std::int64_t j, std::int64_t ld) const {
    return this->layout == column_major ? i + j * ld : i * ld + j;
  }

  Routine routine = Routine::gemmt;
  int uplo = lower, side = left, diag = non_unit;
};

template <class Scalar>
void plain_triangular(const TriangleArguments<Scalar>& call) {
  const std::int64_t order = call.order();
  const bool is_flipped = (call.transa == transpose || call.transa == adjoint) != (call.side == right);
  // From the right, these are the transposes.
  const auto a = [&](std::int64_t i, std::int64_t j) {
    if (is_flipped) std::swap(i, j);
    Scalar value = call.has(i, j) ? call.a[call.place(i, j, call.lda)] : Scalar(i == j ? 1 : 0);
    if constexpr (!std::is_floating_point_v<Scalar>) {
      if (call.transa >= adjoint) value = std::conj(value);
    }
    return value;
  };
  const auto b = [&](std::int64_t i, std::int64_t j) -> Scalar& {
    return call.c[call.side == left ? call.place(i, j, call.ldc) : call.place(j, i, call.ldc)];
  };
  const bool solves = call.routine == Routine::trsm;
  const bool goes_down = ((call.uplo == lower) != is_flipped) == solves;
  for (std::int64_t j = 0; j < (call.side == left ? call.n : call.m); ++j) {
    for (std::int64_t step = 0; step < order; ++step) {
      const std::int64_t i = goes_down ? step : order - 1 - step;
      Scalar others = 0;
      for (std::int64_t l = 0; l < order; ++l) others += l == i ? 0 : a(i, l) * b(l, j);
      b(i, j) = solves ? (call.alpha * b(i, j) - others) / a(i, i) : call.alpha * (a(i, i) * b(i, j) + others);
    }
  }
}

template <class Scalar>
void plain_triangle(const TriangleArguments<Scalar>& call) {
  if (call.has_triangular_a()) return plain_triangular(call);
  std::vector<Scalar> product(call.n * call.n);
  Arguments<Scalar> whole = call;
  whole.c = product.data();
  whole.ldc = call.n;
  if (call.routine != Routine::gemmt) {
    whole.transb = call.transa != no_transpose ? no_transpose : call.routine == Routine::herk ? adjoint : transpose;
    whole.b = call.a;
    whole.ldb = call.lda;
  }
  plain_gemm(whole);
  for (std::int64_t i = 0; i < call.n; ++i) {
    for (std::int64_t j = 0; j < call.n; ++j) {
      if (!call.has(i, j)) continue;
      Scalar& result = call.c[call.place(i, j, call.ldc)];
      result = product[call.place(i, j, call.n)] + call.beta * result;
      if (i == j && call.routine == Routine::herk) result = std::real(result);
    }
  }
}

}  // namespace gemmsmith::blas_test
