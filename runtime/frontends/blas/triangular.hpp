// A BLAS TRSM or TRMM, with what `route` asks of a routine.
#pragma once

#include "runtime/frontends/blas/part.hpp"
#include "runtime/frontends/blas/route.hpp"

namespace gemmsmith::blas {

/// B = alpha * op(A) * B, or with A's inverse, or from the right. It is column-major, and alpha is in host memory.
struct TriangularCall {
  [[nodiscard]] i64 order() const { return form.is_right ? n : m; }
  [[nodiscard]] Part part() const { return triangle(form.is_upper, !form.is_unit); }

  gemmsmith_type type;
  gemm::Triangular form;
  i64 m;
  i64 n;
  const void* alpha;
  const void* a;
  i64 lda;
  void* b;
  i64 ldb;
};

TriangularCall sample_like(const TriangularCall& call, i64 order, const void* input, void* output);

inline Work work_of(const TriangularCall& call) {
  const double m = call.m;
  const double n = call.n;
  const double order = gemm::is_zero(call.type, call.alpha) ? 0 : call.order();
  return {.type = call.type,
          .flops = gemm::flops_of(call.type, m, n, order) / 2,
          .copied_elements = order * order / 2 + 2 * m * n,
          .operands = {call.a, call.b, call.b}};
}

std::string describe(const TriangularCall& call);

/// Takes checked arguments and a B that is not empty. Each operand may be in host or in device memory.
void run_on_device(const TriangularCall& call, bool can_pass_on);

}  // namespace gemmsmith::blas
