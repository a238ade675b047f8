// ?trsm and ?trmm under all their names.
#include "runtime/frontends/blas/conventions.hpp"
#include "runtime/frontends/blas/triangular.hpp"

namespace gemmsmith::blas {
namespace {

/// The arguments that say how A is applied. One that is wrong has no value.
struct Form {
  std::optional<bool> is_right;
  std::optional<bool> is_upper;
  std::optional<gemm::Operation> operation;
  std::optional<bool> is_unit;
};

/// Completes the call, or gives the place in Fortran of its first bad argument. In CBLAS each stands one later.
int read_arguments(const Form& form, bool is_row_major, TriangularCall& call) {
  enum Place { none, side, uplo, transa, diag, m, n, lda = 9, ldb = 11 };
  if (!form.is_right) return side;
  if (!form.is_upper) return uplo;
  if (!form.operation) return transa;
  if (!form.is_unit) return diag;
  if (call.m < 0) return m;
  if (call.n < 0) return n;
  call.form = {call.form.solves, *form.is_right, *form.is_upper, *form.is_unit, *form.operation};
  if (call.lda < call.order()) return lda;
  return call.ldb < (is_row_major ? call.n : call.m) ? ldb : none;
}

/// A row-major call is the column-major one of the transposes.
void transpose(TriangularCall& call) {
  std::swap(call.m, call.n);
  call.form.is_right = !call.form.is_right;
  call.form.is_upper = !call.form.is_upper;
}

template <class Scalar>
void run_triangular(Symbol& symbol, const TriangularCall& call, const PassOn<TriangularCall>& pass_on) {
  if (call.m == 0 || call.n == 0) return count(Outcome::empty);
  route(symbol, call, [&](TriangularCall given) {
    const i64 order_read = gemm::is_zero(given.type, given.alpha) ? 0 : given.order();
    const auto a =
        make_standard<Scalar>(given.form.operation, order_read, order_read, given.a, given.lda, given.part());
    pass_on(given);
  });
}

template <class Scalar, class Int, class Handler>
[[gnu::noinline]] void fortran_triangular(Symbol& symbol, Handler handler, char side, char uplo, char transa, char diag,
                                          TriangularCall call) {
  const Form form{right.of_fortran(side), upper.of_fortran(uplo), fortran_operation(transa), unit.of_fortran(diag)};
  if (const int bad = read_arguments(form, false, call)) return refuse_argument(symbol, bad, handler);
  run_triangular<Scalar>(symbol, call, [&symbol](const TriangularCall& passed) {
    const Int m = passed.m, n = passed.n, lda = passed.lda, ldb = passed.ldb;
    symbol.next(right.fortran_code(passed.form.is_right), upper.fortran_code(passed.form.is_upper),
                fortran_code(passed.form.operation), unit.fortran_code(passed.form.is_unit), &m, &n, passed.alpha,
                passed.a, &lda, passed.b, &ldb, letter_length, letter_length, letter_length, letter_length);
  });
}

template <class Scalar, class Int, class Handler>
[[gnu::noinline]] void cblas_triangular(Symbol& symbol, Handler handler, int layout, int side, int uplo, int transa,
                                        int diag, TriangularCall call) {
  if (!row_major.of_cblas(layout)) return refuse_argument(symbol, 1, handler);
  const bool transposed = *row_major.of_cblas(layout);
  const Form form{right.of_cblas(side), upper.of_cblas(uplo), cblas_operation(transa), unit.of_cblas(diag)};
  if (const int bad = read_arguments(form, transposed, call)) return refuse_argument(symbol, 1 + bad, handler);
  if (transposed) transpose(call);
  run_triangular<Scalar>(symbol, call, [&symbol, layout, transposed](TriangularCall passed) {
    if (transposed) transpose(passed);
    const Int m = passed.m, n = passed.n, lda = passed.lda, ldb = passed.ldb;
    symbol.next(layout, right.cblas_code(passed.form.is_right), upper.cblas_code(passed.form.is_upper),
                cblas_code(passed.form.operation), unit.cblas_code(passed.form.is_unit), m, n,
                cblas_scalar_at<Scalar>(passed.alpha), passed.a, lda, passed.b, ldb);
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GS_FORTRAN_TRIANGULAR(function, routine, Int, handler, type, Scalar, solves)                                   \
  extern "C" GEMMSMITH_API void function(const char* side, const char* uplo, const char* transa, const char* diag,     \
                                         const Int* m, const Int* n, const void* alpha, const void* a, const Int* lda, \
                                         void* b, const Int* ldb) {                                                    \
    GS_BLAS_SYMBOL(function, routine);                                                                                 \
    if (takes_shortcut<char>(symbol, type, {*transa, *transa}, {*lda, *ldb, *ldb},                                     \
                             {*m, *n, upper_case(*side) == 'R' ? *n : *m}, {a, b, b})) {                               \
      return symbol.next(side, uplo, transa, diag, m, n, alpha, a, lda, b, ldb, letter_length, letter_length,          \
                         letter_length, letter_length);                                                                \
    }                                                                                                                  \
    fortran_triangular<Scalar, Int>(symbol, handler, *side, *uplo, *transa, *diag,                                     \
                                    {type, {solves}, *m, *n, alpha, a, *lda, b, *ldb});                                \
  }

#define GS_CBLAS_TRIANGULAR(function, routine, Int, handler, type, Scalar, solves)                              \
  extern "C" GEMMSMITH_API void function(int layout, int side, int uplo, int transa, int diag, Int m, Int n,    \
                                         CblasScalar<Scalar> alpha, const void* a, Int lda, void* b, Int ldb) { \
    GS_BLAS_SYMBOL(function, routine);                                                                          \
    if (takes_shortcut<int>(symbol, type, {transa, transa}, {lda, ldb, ldb},                                    \
                            {m, n, side == right.cblas_code(true) ? n : m}, {a, b, b})) {                       \
      return symbol.next(layout, side, uplo, transa, diag, m, n, alpha, a, lda, b, ldb);                        \
    }                                                                                                           \
    cblas_triangular<Scalar, Int>(symbol, handler, layout, side, uplo, transa, diag,                            \
                                  {type, {solves}, m, n, address_of(alpha), a, lda, b, ldb});                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

GS_BLAS_TYPES(GS_FORTRAN_TRIANGULAR, GS_CBLAS_TRIANGULAR, trsm, TRSM, true)
GS_BLAS_TYPES(GS_FORTRAN_TRIANGULAR, GS_CBLAS_TRIANGULAR, trmm, TRMM, false)

}  // namespace gemmsmith::blas
