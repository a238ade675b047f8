// What the symbols of GEMM, GEMMT, SYRK and HERK share: the checks of sizes, the two layouts, and the quick return.
#pragma once

#include <utility>

#include "runtime/frontends/blas/conventions.hpp"
#include "runtime/frontends/blas/multiply.hpp"

namespace gemmsmith::blas {

/// Where the arguments that can be wrong stand in ?gemm_. In CBLAS each stands one later, after the layout.
enum Position { at_none = 0, at_transa, at_transb, at_m, at_n, at_k, at_lda = 8, at_ldb = 10, at_ldc = 13 };

inline Position first_bad_size(const GemmCall& call) {
  if (call.m < 0) return at_m;
  if (call.n < 0) return at_n;
  if (call.k < 0) return at_k;
  if (call.lda < (transposes(call.operation_a) ? call.k : call.m)) return at_lda;
  if (call.ldb < (transposes(call.operation_b) ? call.n : call.k)) return at_ldb;
  if (call.ldc < call.m) return at_ldc;
  return at_none;
}

/// A row-major product is the column-major one of the transposes, in the other order.
inline void swap_operands(GemmCall& call) {
  std::swap(call.operation_a, call.operation_b);
  std::swap(call.m, call.n);
  std::swap(call.a, call.b);
  std::swap(call.lda, call.ldb);
  if (call.part != Part::whole) call.part = triangle(call.part != Part::upper);
}

inline Position before_swap(Position position) {
  switch (position) {
    case at_m: return at_n;
    case at_n: return at_m;
    case at_lda: return at_ldb;
    case at_ldb: return at_lda;
    default: return position;
  }
}

template <class Scalar>
void run_gemm(Symbol& symbol, const GemmCall& call, const PassOn<GemmCall>& pass_on) {
  if (call.m == 0 || call.n == 0 || (adds_nothing(call) && *static_cast<const Scalar*>(call.beta) == Scalar(1))) {
    return count(Outcome::empty);
  }
  route(symbol, call, [&](GemmCall given) {
    const i64 k_read = adds_nothing(given) ? 0 : given.k;
    const auto a = make_standard<Scalar>(given.operation_a, given.m, k_read, given.a, given.lda);
    const auto b = make_standard<Scalar>(given.operation_b, k_read, given.n, given.b, given.ldb);
    pass_on(given);
  });
}

}  // namespace gemmsmith::blas
