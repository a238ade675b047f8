// What Netlib's testers miss of the routines with a triangle: GEMMT, the wide names, and memory that must stay
// untouched.
#include <sys/mman.h>
#include <unistd.h>

#include "tests/blas/fixture.hpp"
#include "tests/blas/triangle_names.hpp"
#include "tests/runtime/fresh_process.hpp"

namespace gemmsmith::blas_test {
namespace {

using Doubles = TriangleName<double, int>;

/// A triangle of ones whose columns each end, at the diagonal, beside a page that allows no access.
class FencedTriangle {
 public:
  FencedTriangle(int order, int uplo, int diag)
      : bytes_((order + 1) * 2 * page_bytes_),
        pages_(static_cast<char*>(mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    for (int j = 0; j < order; ++j) {
      char* const page = pages_ + (2 * j + 1) * page_bytes_;
      EXPECT_EQ(mprotect(page, page_bytes_, PROT_READ | PROT_WRITE), 0);
      std::fill_n(reinterpret_cast<double*>(page), page_bytes_ / sizeof(double), 1);
    }
    const int skipped = diag == unit ? 1 : 0;
    data = uplo == lower ? reinterpret_cast<double*>(pages_ + page_bytes_) - skipped
                         : reinterpret_cast<double*>(pages_ + 2 * page_bytes_) - 1 + skipped;
    ld = static_cast<int>(2 * page_bytes_ / sizeof(double)) - 1;
  }
  FencedTriangle(const FencedTriangle&) = delete;
  FencedTriangle& operator=(const FencedTriangle&) = delete;
  ~FencedTriangle() { munmap(pages_, bytes_); }

  double* data;
  int ld;

 private:
  std::size_t page_bytes_ = sysconf(_SC_PAGESIZE);
  std::size_t bytes_;
  char* pages_;
};

/// It takes two panels to copy.
constexpr int past_a_panel = 259;

/// Emulating is slow, so the five names of a routine share out its forms.
void expect_names_right(bool with_triangular_a) {
  int number = 0;
  for_each_triangle_name([&](const auto& name) {
    if ((name.routine == Routine::trsm || name.routine == Routine::trmm) != with_triangular_a) return;
    EXPECT_GT(expect_right_in_forms(name, number++ % 5, 5), 0);
  });
}

TEST_F(Blas, EveryNameWithATriangularAIsRight) { expect_names_right(true); }

TEST_F(Blas, EveryNameWithATriangularResultIsRight) {
  in_fresh_process("", [] {
    if (environment_text("GEMMSMITH_DEVICE").starts_with("host")) setenv("GEMMSMITH_JIT", "0", 1);  // or each compiles
    expect_names_right(false);
  });
}

TEST_F(Blas, NeverTouchesTheOtherTriangleOfC) {
  constexpr int n = past_a_panel;
  std::vector<double> x(n);
  for (int i = 0; i < n; ++i) x[i] = i;
  for (const int uplo : {lower, upper}) {
    const FencedTriangle c(n, uplo, non_unit);
    Doubles{"dsyrk_", Routine::syrk}(
        {{column_major, no_transpose, no_transpose, n, n, 1, 2, x.data(), n, nullptr, 1, 3, c.data, c.ld},
         Routine::syrk,
         uplo});
    int wrong = 0;
    for (int j = 0; j < n; ++j) {
      for (int i = uplo == lower ? j : 0; i < (uplo == lower ? n : j + 1); ++i) {
        wrong += c.data[i + j * c.ld] == 2 * i * j + 3 ? 0 : 1;
      }
    }
    EXPECT_EQ(wrong, 0) << uplo;
  }
}

TEST_F(Blas, NeverReadsTheOtherTriangleOfANorAUnitDiagonal) {
  constexpr int m = past_a_panel;
  for (const int uplo : {lower, upper}) {
    const FencedTriangle a(m, uplo, unit);
    std::vector<double> b(m, 1), expected(m);
    for (int i = 0; i < m; ++i) expected[i] = uplo == lower ? i + 1 : m - i;
    Doubles{"dtrmm_", Routine::trmm}(
        {{column_major, no_transpose, no_transpose, m, 1, 0, 1, a.data, a.ld, nullptr, 1, 0, b.data(), m},
         Routine::trmm,
         uplo,
         left,
         unit});
    EXPECT_EQ(b, expected) << uplo;
  }
}

TEST_F(Blas, SolvesInPlaceOnTheDevice) {
  const api::Handle handle;
  std::vector<double> values{2, 1, NAN, 4, 6, 11};  // A, and then B
  auto* const memory = static_cast<double*>(handle.allocate(std::ssize(values) * 8));
  handle.copy(memory, values.data(), std::ssize(values) * 8);
  Doubles{"dtrsm_", Routine::trsm}(
      {{column_major, no_transpose, no_transpose, 2, 1, 0, 1, memory, 2, nullptr, 1, 0, memory + 4, 2},
       Routine::trsm,
       lower});
  values.resize(2);
  handle.copy(values.data(), memory + 4, 16);
  handle.free(memory);
  EXPECT_EQ(values, (std::vector<double>{3, 2}));
}

TEST_F(Blas, AZeroAlphaClearsBWithoutReadingItOrA) {
  std::vector<double> b{NAN, NAN, 7};
  Doubles{"dtrsm_", Routine::trsm}(
      {{column_major, no_transpose, no_transpose, 2, 1, 0, 0, nullptr, 2, nullptr, 1, 0, b.data(), 2},
       Routine::trsm,
       lower});
  EXPECT_EQ(b, (std::vector<double>{0, 0, 7}));
}

TEST_F(Blas, GemmtNamesItsBadArguments) {
  double c = 5;
  const auto expect_refused = [&](const char* name, const char* what, const auto& spoil) {
    TriangleArguments<double> call{{column_major, no_transpose, no_transpose, 2, 2, 3, 1, &c, 3, &c, 3, 0, &c, 2}};
    spoil(call);
    testing::internal::CaptureStderr();
    Doubles{name, Routine::gemmt}(call);
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              std::string("gemmsmith: argument ") + what + " has an illegal value\n");
  };
  expect_refused("dgemmt_", "1 of DGEMMT", [](auto& call) { call.uplo = lower + 1; });
  expect_refused("dgemmt_", "2 of DGEMMT", [](auto& call) { call.transa = conjugate + 1; });
  expect_refused("dgemmtr_", "4 of DGEMMTR", [](auto& call) { call.n = -1; });
  expect_refused("dgemmt_", "5 of DGEMMT", [](auto& call) { call.k = -1; });
  expect_refused("dgemmt_", "8 of DGEMMT", [](auto& call) { call.lda = 1; });
  expect_refused("dgemmt_", "10 of DGEMMT", [](auto& call) { call.ldb = 2; });
  expect_refused("dgemmt_", "13 of DGEMMT", [](auto& call) { call.ldc = 1; });
  expect_refused("cblas_dgemmt", "4 of cblas_dgemmt", [](auto& call) { call.transb = 0; });
  expect_refused("cblas_dgemmt", "9 of cblas_dgemmt", [](auto& call) { call.layout = row_major, call.lda = 2; });
  expect_refused("cblas_dgemmt", "11 of cblas_dgemmt", [](auto& call) { call.layout = row_major, call.ldb = 1; });
  EXPECT_EQ(c, 5);
}

}  // namespace
}  // namespace gemmsmith::blas_test
