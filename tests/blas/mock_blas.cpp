#include <cctype>
#include <chrono>
#include <thread>

#include "tests/blas/mocks.hpp"
#include "tests/blas/plain_triangles.hpp"

namespace gemmsmith::blas_test {
namespace {

void square_a_number(double* number);

MockBlas controls{.square_a_number = square_a_number};

int operation_of(const char* letter) {
  return no_transpose + static_cast<int>(letters.find(static_cast<char>(std::toupper(*letter))));
}

template <class Scalar>
void compute(const Arguments<Scalar>& call) {
  ++controls.calls;
  if (call.transa == conjugate || call.transb == conjugate || call.lda == 0 || call.ldb == 0) {
    ++controls.refusals;
    return;
  }
  std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(
      controls.us_per_call + controls.us_per_flop * 2 * call.m * call.n * call.k));
  if (call.m < 16) plain_gemm(call);
}

template <class Scalar>
void compute_triangle(const TriangleArguments<Scalar>& call) {
  ++controls.calls;
  if (call.transa == conjugate || call.transb == conjugate || call.lda == 0 || call.ldb == 0) {
    ++controls.refusals;
  } else if (call.m < 16) {
    plain_triangle(call);
  }
}

/// Of an argument with two values.
int code_of(const char* letter, char first_letter, int first_code) {
  return first_code + (std::toupper(*letter) == first_letter ? 0 : 1);
}

template <class Scalar>
Scalar value_at(const void* scalar) {
  return *static_cast<const Scalar*>(scalar);
}

const void* address_of(const float& scalar) { return &scalar; }
const void* address_of(const double& scalar) { return &scalar; }
const void* address_of(const void* scalar) { return scalar; }

template <class Passed>
Passed passed(const void* scalar) {
  if constexpr (std::is_pointer_v<Passed>) {
    return scalar;
  } else {
    return value_at<Passed>(scalar);
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GS_FORTRAN(name, Int, Scalar)                                                                                \
  void name(const char* transa, const char* transb, const Int* m, const Int* n, const Int* k, const void* alpha,     \
            const void* a, const Int* lda, const void* b, const Int* ldb, const void* beta, void* c, const Int* ldc, \
            std::size_t = 1, std::size_t = 1) {                                                                      \
    using Input = const Scalar*;                                                                                     \
    compute<Scalar>({column_major, operation_of(transa), operation_of(transb), *m, *n, *k, *Input(alpha), Input(a),  \
                     *lda, Input(b), *ldb, *Input(beta), static_cast<Scalar*>(c), *ldc});                            \
  }

#define GS_CBLAS(name, fortran, Int, Passed)                                                                   \
  void name(int layout, int transa, int transb, Int m, Int n, Int k, Passed alpha, const void* a, Int lda,     \
            const void* b, Int ldb, Passed beta, void* c, Int ldc) {                                           \
    const char *letter_a = &letters[transa - no_transpose], *letter_b = &letters[transb - no_transpose];       \
    if (layout == column_major) {                                                                              \
      fortran(letter_a, letter_b, &m, &n, &k, address_of(alpha), a, &lda, b, &ldb, address_of(beta), c, &ldc); \
    } else {                                                                                                   \
      fortran(letter_b, letter_a, &n, &m, &k, address_of(alpha), b, &ldb, a, &lda, address_of(beta), c, &ldc); \
    }                                                                                                          \
  }

#define GS_NAMES(name, Scalar, Passed)                          \
  GS_FORTRAN(name##_, int, Scalar)                              \
  GS_FORTRAN(name##_64_, std::int64_t, Scalar)                  \
  GS_CBLAS(cblas_##name, name##_, int, Passed)                  \
  GS_CBLAS(cblas_##name##64_, name##_64_, std::int64_t, Passed) \
  GS_CBLAS(cblas_##name##_64, name##_64_, std::int64_t, Passed)

// The other routines. Each has one body, with its codes as CBLAS has them.
#define GS_UPLO code_of(uplo, 'U', upper)

#define GS_TRIANGULAR(fortran, cblas, Int, routine, Scalar, Passed)                                                    \
  void cblas(int layout, int side, int uplo, int transa, int diag, Int m, Int n, Passed alpha, const void* a, Int lda, \
             void* b, Int ldb) {                                                                                       \
    compute_triangle<Scalar>({{layout, transa, no_transpose, m, n, 0, value_at<Scalar>(address_of(alpha)),             \
                               static_cast<const Scalar*>(a), lda, nullptr, 1, 0, static_cast<Scalar*>(b), ldb},       \
                              routine,                                                                                 \
                              uplo,                                                                                    \
                              side,                                                                                    \
                              diag});                                                                                  \
  }                                                                                                                    \
  void fortran(const char* side, const char* uplo, const char* transa, const char* diag, const Int* m, const Int* n,   \
               const void* alpha, const void* a, const Int* lda, void* b, const Int* ldb, std::size_t, std::size_t,    \
               std::size_t, std::size_t) {                                                                             \
    cblas(column_major, code_of(side, 'L', left), GS_UPLO, operation_of(transa), code_of(diag, 'N', non_unit), *m, *n, \
          passed<Passed>(alpha), a, *lda, b, *ldb);                                                                    \
  }

#define GS_GEMMT(fortran, cblas, Int, routine, Scalar, Passed)                                                       \
  void cblas(int layout, int uplo, int transa, int transb, Int n, Int k, Passed alpha, const void* a, Int lda,       \
             const void* b, Int ldb, Passed beta, void* c, Int ldc) {                                                \
    compute_triangle<Scalar>(                                                                                        \
        {{layout, transa, transb, n, n, k, value_at<Scalar>(address_of(alpha)), static_cast<const Scalar*>(a), lda,  \
          static_cast<const Scalar*>(b), ldb, value_at<Scalar>(address_of(beta)), static_cast<Scalar*>(c), ldc},     \
         routine,                                                                                                    \
         uplo});                                                                                                     \
  }                                                                                                                  \
  void fortran(const char* uplo, const char* transa, const char* transb, const Int* n, const Int* k,                 \
               const void* alpha, const void* a, const Int* lda, const void* b, const Int* ldb, const void* beta,    \
               void* c, const Int* ldc, std::size_t, std::size_t, std::size_t) {                                     \
    cblas(column_major, GS_UPLO, operation_of(transa), operation_of(transb), *n, *k, passed<Passed>(alpha), a, *lda, \
          b, *ldb, passed<Passed>(beta), c, *ldc);                                                                   \
  }

#define GS_SYRK(fortran, cblas, Int, routine, Scalar, Passed)                                                          \
  void cblas(int layout, int uplo, int trans, Int n, Int k, Passed alpha, const void* a, Int lda, Passed beta,         \
             void* c, Int ldc) {                                                                                       \
    using Factor = std::conditional_t<std::is_pointer_v<Passed>, Scalar, Passed>;                                      \
    compute_triangle<Scalar>(                                                                                          \
        {{layout, trans, no_transpose, n, n, k, value_at<Factor>(address_of(alpha)), static_cast<const Scalar*>(a),    \
          lda, nullptr, 1, value_at<Factor>(address_of(beta)), static_cast<Scalar*>(c), ldc},                          \
         routine,                                                                                                      \
         uplo});                                                                                                       \
  }                                                                                                                    \
  void fortran(const char* uplo, const char* trans, const Int* n, const Int* k, const void* alpha, const void* a,      \
               const Int* lda, const void* beta, void* c, const Int* ldc, std::size_t, std::size_t) {                  \
    cblas(column_major, GS_UPLO, operation_of(trans), *n, *k, passed<Passed>(alpha), a, *lda, passed<Passed>(beta), c, \
          *ldc);                                                                                                       \
  }

#define GS_WIDTHS(FORM, name, ...)                               \
  FORM(name##_, cblas_##name, int, __VA_ARGS__)                  \
  FORM(name##_64_, cblas_##name##64_, std::int64_t, __VA_ARGS__) \
  [[gnu::alias("cblas_" #name "64_")]] decltype(cblas_##name##64_) cblas_##name##_64;

#define GS_TRIANGLES(letter, ...)                                    \
  GS_WIDTHS(GS_TRIANGULAR, letter##trsm, Routine::trsm, __VA_ARGS__) \
  GS_WIDTHS(GS_TRIANGULAR, letter##trmm, Routine::trmm, __VA_ARGS__) \
  GS_WIDTHS(GS_GEMMT, letter##gemmt, Routine::gemmt, __VA_ARGS__)    \
  GS_WIDTHS(GS_GEMMT, letter##gemmtr, Routine::gemmt, __VA_ARGS__)   \
  GS_WIDTHS(GS_SYRK, letter##syrk, Routine::syrk, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
MockBlas* mock_blas = &controls;

GS_NAMES(sgemm, float, float)
GS_NAMES(dgemm, double, double)
GS_NAMES(cgemm, std::complex<float>, const void*)
GS_NAMES(zgemm, std::complex<double>, const void*)
GS_TRIANGLES(s, float, float)
GS_TRIANGLES(d, double, double)
GS_TRIANGLES(c, std::complex<float>, const void*)
GS_TRIANGLES(z, std::complex<double>, const void*)
GS_WIDTHS(GS_SYRK, cherk, Routine::herk, std::complex<float>, float)
GS_WIDTHS(GS_SYRK, zherk, Routine::herk, std::complex<double>, double)
}

namespace {

void square_a_number(double* number) {
  const int one = 1;
  const double factor = *number, alpha = 1, beta = 0;
  dgemm_("N", "N", &one, &one, &one, &alpha, &factor, &one, &factor, &one, &beta, number, &one);
}

}  // namespace
}  // namespace gemmsmith::blas_test
