// ?gemmt, which the reference calls ?gemmtr, under all its names.
#include "runtime/frontends/blas/gemm_checks.hpp"

namespace gemmsmith::blas {
namespace {

/// Completes the call in column-major terms, or gives the place in Fortran of its first bad argument.
int read_gemmt(std::optional<bool> is_upper, std::optional<gemm::Operation> a, std::optional<gemm::Operation> b,
               bool is_row_major, GemmCall& call) {
  enum Place { none, uplo, transa, transb };  // from n on, they are GEMM's
  if (!is_upper) return uplo;
  if (!a || !b) return !a ? transa : transb;
  if (call.n < 0) return at_n;
  call.part = triangle(*is_upper);
  call.operation_a = *a;
  call.operation_b = *b;
  if (!is_row_major) return first_bad_size(call);
  swap_operands(call);
  return before_swap(first_bad_size(call));
}

template <class Scalar, class Int, class Handler>
[[gnu::noinline]] void fortran_gemmt(Symbol& symbol, Handler handler, char uplo, char transa, char transb,
                                     GemmCall call) {
  const int bad = read_gemmt(upper.of_fortran(uplo), fortran_operation(transa), fortran_operation(transb), false, call);
  if (bad != 0) return refuse_argument(symbol, bad, handler);
  run_gemm<Scalar>(symbol, call, [&symbol](const GemmCall& passed) {
    const Int n = passed.n, k = passed.k, lda = passed.lda, ldb = passed.ldb, ldc = passed.ldc;
    symbol.next(upper.fortran_code(passed.part == Part::upper), fortran_code(passed.operation_a),
                fortran_code(passed.operation_b), &n, &k, passed.alpha, passed.a, &lda, passed.b, &ldb, passed.beta,
                passed.c, &ldc, letter_length, letter_length, letter_length);
  });
}

template <class Scalar, class Int, class Handler>
[[gnu::noinline]] void cblas_gemmt(Symbol& symbol, Handler handler, int layout, int uplo, int transa, int transb,
                                   GemmCall call) {
  if (!row_major.of_cblas(layout)) return refuse_argument(symbol, 1, handler);
  const bool swapped = *row_major.of_cblas(layout);
  const int bad = read_gemmt(upper.of_cblas(uplo), cblas_operation(transa), cblas_operation(transb), swapped, call);
  if (bad != 0) return refuse_argument(symbol, 1 + bad, handler);
  run_gemm<Scalar>(symbol, call, [&symbol, layout, swapped](GemmCall passed) {
    if (swapped) swap_operands(passed);
    const Int n = passed.n, k = passed.k, lda = passed.lda, ldb = passed.ldb, ldc = passed.ldc;
    symbol.next(layout, upper.cblas_code(passed.part == Part::upper), cblas_code(passed.operation_a),
                cblas_code(passed.operation_b), n, k, cblas_scalar_at<Scalar>(passed.alpha), passed.a, lda, passed.b,
                ldb, cblas_scalar_at<Scalar>(passed.beta), passed.c, ldc);
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GS_FORTRAN_GEMMT(function, routine, Int, handler, type, Scalar)                                              \
  extern "C" GEMMSMITH_API void function(const char* uplo, const char* transa, const char* transb, const Int* n,     \
                                         const Int* k, const void* alpha, const void* a, const Int* lda,             \
                                         const void* b, const Int* ldb, const void* beta, void* c, const Int* ldc) { \
    GS_BLAS_SYMBOL(function, routine);                                                                               \
    if (takes_shortcut<char>(symbol, type, {*transa, *transb}, {*lda, *ldb, *ldc}, {*n, *n, *k}, {a, b, c})) {       \
      return symbol.next(uplo, transa, transb, n, k, alpha, a, lda, b, ldb, beta, c, ldc, letter_length,             \
                         letter_length, letter_length);                                                              \
    }                                                                                                                \
    fortran_gemmt<Scalar, Int>(symbol, handler, *uplo, *transa, *transb,                                             \
                               {type, {}, {}, *n, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc});                  \
  }

#define GS_CBLAS_GEMMT(function, routine, Int, handler, type, Scalar)                                               \
  extern "C" GEMMSMITH_API void function(int layout, int uplo, int transa, int transb, Int n, Int k,                \
                                         CblasScalar<Scalar> alpha, const void* a, Int lda, const void* b, Int ldb, \
                                         CblasScalar<Scalar> beta, void* c, Int ldc) {                              \
    GS_BLAS_SYMBOL(function, routine);                                                                              \
    if (takes_shortcut<int>(symbol, type, {transa, transb}, {lda, ldb, ldc}, {n, n, k}, {a, b, c})) {               \
      return symbol.next(layout, uplo, transa, transb, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                  \
    }                                                                                                               \
    cblas_gemmt<Scalar, Int>(symbol, handler, layout, uplo, transa, transb,                                         \
                             {type, {}, {}, n, n, k, address_of(alpha), a, lda, b, ldb, address_of(beta), c, ldc}); \
  }
// NOLINTEND(bugprone-macro-parentheses)

GS_BLAS_TYPES(GS_FORTRAN_GEMMT, GS_CBLAS_GEMMT, gemmt, GEMMT)
GS_BLAS_TYPES(GS_FORTRAN_GEMMT, GS_CBLAS_GEMMT, gemmtr, GEMMTR)

}  // namespace gemmsmith::blas
