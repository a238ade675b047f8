// ?gemm_ and cblas_?gemm under all their names, with the argument checks of OpenBLAS.
#include "runtime/frontends/blas/gemm_checks.hpp"

namespace gemmsmith::blas {
namespace {

template <class Scalar, class Int, class Handler>
[[gnu::noinline]] void fortran_gemm(Symbol& symbol, Handler handler, char transa, char transb, GemmCall call) {
  const std::optional<gemm::Operation> a = fortran_operation(transa);
  const std::optional<gemm::Operation> b = fortran_operation(transb);
  if (!a || !b) return refuse_argument(symbol, !a ? at_transa : at_transb, handler);
  call.operation_a = *a;
  call.operation_b = *b;
  if (const Position bad = first_bad_size(call)) return refuse_argument(symbol, bad, handler);
  run_gemm<Scalar>(symbol, call, [&symbol](const GemmCall& passed) {
    const Int m = passed.m, n = passed.n, k = passed.k, lda = passed.lda, ldb = passed.ldb, ldc = passed.ldc;
    symbol.next(fortran_code(passed.operation_a), fortran_code(passed.operation_b), &m, &n, &k, passed.alpha, passed.a,
                &lda, passed.b, &ldb, passed.beta, passed.c, &ldc, letter_length, letter_length);
  });
}

template <class Scalar, class Int, class Handler>
[[gnu::noinline]] void cblas_gemm(Symbol& symbol, Handler handler, int layout, int transa, int transb, GemmCall call) {
  if (!row_major.of_cblas(layout)) return refuse_argument(symbol, 1, handler);
  const std::optional<gemm::Operation> a = cblas_operation(transa);
  const std::optional<gemm::Operation> b = cblas_operation(transb);
  if (!a || !b) return refuse_argument(symbol, 1 + (!a ? at_transa : at_transb), handler);
  call.operation_a = *a;
  call.operation_b = *b;
  const bool swapped = *row_major.of_cblas(layout);
  if (swapped) swap_operands(call);
  if (const Position bad = first_bad_size(call)) {
    return refuse_argument(symbol, 1 + (swapped ? before_swap(bad) : bad), handler);
  }
  run_gemm<Scalar>(symbol, call, [&symbol, layout, swapped](GemmCall passed) {
    if (swapped) swap_operands(passed);  // a BLAS may have kernels for one layout alone
    const Int m = passed.m, n = passed.n, k = passed.k, lda = passed.lda, ldb = passed.ldb, ldc = passed.ldc;
    symbol.next(layout, cblas_code(passed.operation_a), cblas_code(passed.operation_b), m, n, k,
                cblas_scalar_at<Scalar>(passed.alpha), passed.a, lda, passed.b, ldb,
                cblas_scalar_at<Scalar>(passed.beta), passed.c, ldc);
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GS_FORTRAN_GEMM(function, routine, Int, handler, type, Scalar)                                                \
  extern "C" GEMMSMITH_API void function(const char* transa, const char* transb, const Int* m, const Int* n,          \
                                         const Int* k, const void* alpha, const void* a, const Int* lda,              \
                                         const void* b, const Int* ldb, const void* beta, void* c, const Int* ldc) {  \
    GS_BLAS_SYMBOL(function, routine);                                                                                \
    if (takes_shortcut<char>(symbol, type, {*transa, *transb}, {*lda, *ldb, *ldc}, {*m, *n, *k}, {a, b, c})) {        \
      return symbol.next(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, letter_length, letter_length); \
    }                                                                                                                 \
    fortran_gemm<Scalar, Int>(symbol, handler, *transa, *transb,                                                      \
                              {type, {}, {}, *m, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc});                    \
  }

#define GS_CBLAS_GEMM(function, routine, Int, handler, type, Scalar)                                                \
  extern "C" GEMMSMITH_API void function(int layout, int transa, int transb, Int m, Int n, Int k,                   \
                                         CblasScalar<Scalar> alpha, const void* a, Int lda, const void* b, Int ldb, \
                                         CblasScalar<Scalar> beta, void* c, Int ldc) {                              \
    GS_BLAS_SYMBOL(function, routine);                                                                              \
    if (takes_shortcut<int>(symbol, type, {transa, transb}, {lda, ldb, ldc}, {m, n, k}, {a, b, c})) {               \
      return symbol.next(layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                     \
    }                                                                                                               \
    cblas_gemm<Scalar, Int>(symbol, handler, layout, transa, transb,                                                \
                            {type, {}, {}, m, n, k, address_of(alpha), a, lda, b, ldb, address_of(beta), c, ldc});  \
  }
// NOLINTEND(bugprone-macro-parentheses)

GS_BLAS_TYPES(GS_FORTRAN_GEMM, GS_CBLAS_GEMM, gemm, GEMM)

}  // namespace gemmsmith::blas
