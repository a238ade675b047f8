// A BLAS GEMM, or one triangle of it, with what `route` asks of a routine.
#pragma once

#include "runtime/frontends/blas/part.hpp"
#include "runtime/frontends/blas/route.hpp"

namespace gemmsmith::blas {

/// C = alpha * op(A) * op(B) + beta * C, column-major. The scalars are in host memory.
struct GemmCall {
  gemmsmith_type type;
  gemm::Operation operation_a;
  gemm::Operation operation_b;
  i64 m;
  i64 n;
  i64 k;
  const void* alpha;
  const void* a;
  i64 lda;
  const void* b;
  i64 ldb;
  const void* beta;
  void* c;
  i64 ldc;
  Part part = Part::whole;  // of C
  bool is_hermitian = false;
};

GemmCall sample_like(const GemmCall& call, i64 order, const void* input, void* output);

/// Whether B is stored as the very matrix that A is, as in SYRK.
inline bool has_one_input(const GemmCall& call) {
  return call.part != Part::whole && call.a == call.b && call.lda == call.ldb &&
         transposes(call.operation_a) != transposes(call.operation_b);
}

inline bool adds_nothing(const GemmCall& call) { return call.k == 0 || gemm::is_zero(call.type, call.alpha); }

inline Work work_of(const GemmCall& call) {
  const double m = call.m;
  const double n = call.n;
  const double k = adds_nothing(call) ? 0 : call.k;
  const int copies_of_c = gemm::is_zero(call.type, call.beta) ? 1 : 2;
  const double share = call.part == Part::whole ? 1 : 0.5;
  return {.type = call.type,
          .flops = share * gemm::flops_of(call.type, m, n, k),
          .copied_elements = (has_one_input(call) ? m : m + n) * k + share * copies_of_c * m * n,
          .operands = {call.a, call.b, call.c}};
}

std::string describe(const GemmCall& call);

/// Takes checked arguments and a C that is not empty. Each operand may be in host or in device memory.
void run_on_device(const GemmCall& call, bool can_pass_on);

}  // namespace gemmsmith::blas
