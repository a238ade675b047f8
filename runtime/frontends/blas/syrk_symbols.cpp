// ?syrk and ?herk under all their names. Each is one triangle of a GEMM whose B is its A.
#include "runtime/frontends/blas/gemm_checks.hpp"

namespace gemmsmith::blas {
namespace {

/// The type in which the caller gives alpha and beta, which HERK has real.
template <class Scalar, bool IsHermitian>
using Factor = std::conditional_t<IsHermitian, decltype(std::real(Scalar())), Scalar>;

/// A factor as a `Scalar`. Its address still serves for the factor, since the real part comes first.
template <class Scalar, bool IsHermitian>
Scalar widened(const void* factor) {
  return *static_cast<const Factor<Scalar, IsHermitian>*>(factor);
}

/// Completes the call in column-major terms, or gives the place in Fortran of its first bad argument.
int read_syrk(std::optional<bool> is_upper, std::optional<gemm::Operation> operation, bool is_row_major,
              GemmCall& call) {
  enum Place { none, uplo, trans, n, k, lda = 7, ldc = 10 };
  if (!is_upper) return uplo;
  if (!operation) return trans;
  const gemm::Operation mirror = call.is_hermitian ? gemm::Operation::adjoint : gemm::Operation::transpose;
  if (gemm::is_complex(call.type) && operation != gemm::Operation::none && operation != mirror) {
    // In row-major order the reference takes either transpose for the routine's own.
    if (!is_row_major || !transposes(*operation)) return trans;
  }
  call.part = triangle(*is_upper);
  call.operation_a = transposes(*operation) ? mirror : gemm::Operation::none;
  call.operation_b = transposes(*operation) ? gemm::Operation::none : mirror;
  if (is_row_major) swap_operands(call);
  switch (first_bad_size(call)) {
    case at_none: return none;
    case at_m: return n;
    case at_k: return k;
    case at_ldc: return ldc;
    default: return lda;
  }
}

template <class Scalar, bool IsHermitian, class Int, class Handler>
[[gnu::noinline]] void fortran_syrk(Symbol& symbol, Handler handler, char uplo, char trans, GemmCall call) {
  call.is_hermitian = IsHermitian;
  const int bad = read_syrk(upper.of_fortran(uplo), fortran_operation(trans), false, call);
  if (bad != 0) return refuse_argument(symbol, bad, handler);
  const Scalar alpha = widened<Scalar, IsHermitian>(call.alpha), beta = widened<Scalar, IsHermitian>(call.beta);
  call.alpha = &alpha;
  call.beta = &beta;
  run_gemm<Scalar>(symbol, call, [&symbol](const GemmCall& passed) {
    const Int n = passed.n, k = passed.k, lda = passed.lda, ldc = passed.ldc;
    symbol.next(upper.fortran_code(passed.part == Part::upper), fortran_code(passed.operation_a), &n, &k, passed.alpha,
                passed.a, &lda, passed.beta, passed.c, &ldc, letter_length, letter_length);
  });
}

template <class Scalar, bool IsHermitian, class Int, class Handler>
[[gnu::noinline]] void cblas_syrk(Symbol& symbol, Handler handler, int layout, int uplo, int trans, GemmCall call) {
  if (!row_major.of_cblas(layout)) return refuse_argument(symbol, 1, handler);
  const bool swapped = *row_major.of_cblas(layout);
  call.is_hermitian = IsHermitian;
  const int bad = read_syrk(upper.of_cblas(uplo), cblas_operation(trans), swapped, call);
  if (bad != 0) return refuse_argument(symbol, 1 + bad, handler);
  const Scalar alpha = widened<Scalar, IsHermitian>(call.alpha), beta = widened<Scalar, IsHermitian>(call.beta);
  call.alpha = &alpha;
  call.beta = &beta;
  run_gemm<Scalar>(symbol, call, [&symbol, layout, swapped](GemmCall passed) {
    using Given = Factor<Scalar, IsHermitian>;
    const bool is_transposed = transposes(passed.operation_a) != swapped;
    const gemm::Operation mirror = IsHermitian ? gemm::Operation::adjoint : gemm::Operation::transpose;
    const Int n = passed.n, k = passed.k, lda = passed.lda, ldc = passed.ldc;
    symbol.next(layout, upper.cblas_code((passed.part == Part::upper) != swapped),
                cblas_code(is_transposed ? mirror : gemm::Operation::none), n, k, cblas_scalar_at<Given>(passed.alpha),
                passed.a, lda, cblas_scalar_at<Given>(passed.beta), passed.c, ldc);
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GS_FORTRAN_SYRK(function, routine, Int, handler, type, Scalar, hermitian)                                     \
  extern "C" GEMMSMITH_API void function(const char* uplo, const char* trans, const Int* n, const Int* k,             \
                                         const void* alpha, const void* a, const Int* lda, const void* beta, void* c, \
                                         const Int* ldc) {                                                            \
    GS_BLAS_SYMBOL(function, routine);                                                                                \
    if (takes_shortcut<char>(symbol, type, {*trans, *trans}, {*lda, *lda, *ldc}, {*n, *n, *k}, {a, a, c})) {          \
      return symbol.next(uplo, trans, n, k, alpha, a, lda, beta, c, ldc, letter_length, letter_length);               \
    }                                                                                                                 \
    fortran_syrk<Scalar, hermitian, Int>(symbol, handler, *uplo, *trans,                                              \
                                         {type, {}, {}, *n, *n, *k, alpha, a, *lda, a, *lda, beta, c, *ldc});         \
  }

#define GS_CBLAS_SYRK(function, routine, Int, handler, type, Scalar, hermitian)                                \
  extern "C" GEMMSMITH_API void function(int layout, int uplo, int trans, Int n, Int k,                        \
                                         CblasScalar<Factor<Scalar, hermitian>> alpha, const void* a, Int lda, \
                                         CblasScalar<Factor<Scalar, hermitian>> beta, void* c, Int ldc) {      \
    GS_BLAS_SYMBOL(function, routine);                                                                         \
    if (takes_shortcut<int>(symbol, type, {trans, trans}, {lda, lda, ldc}, {n, n, k}, {a, a, c})) {            \
      return symbol.next(layout, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);                              \
    }                                                                                                          \
    cblas_syrk<Scalar, hermitian, Int>(                                                                        \
        symbol, handler, layout, uplo, trans,                                                                  \
        {type, {}, {}, n, n, k, address_of(alpha), a, lda, a, lda, address_of(beta), c, ldc});                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

GS_BLAS_TYPES(GS_FORTRAN_SYRK, GS_CBLAS_SYRK, syrk, SYRK, false)
GS_BLAS_COMPLEX_TYPES(GS_FORTRAN_SYRK, GS_CBLAS_SYRK, herk, HERK, true)

}  // namespace gemmsmith::blas
