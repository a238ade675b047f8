// What Netlib's testers miss: sizes past one tile, memory that must not be read or written, device pointers, threads
// and failures. It runs on a GPU where there is one, and else on the host device.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <gemmsmith/gemmsmith.hpp>

#include <cmath>
#include <complex>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#include "tests/blas/fixture.hpp"
#include "tests/blas/gemm_names.hpp"

extern "C" {
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);
void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*, int, double, double*, int);
void cblas_cgemm(int, int, int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*,
                 int);
}

namespace gemmsmith::blas_test {
namespace {

void dgemm(char transa, char transb, int m, int n, int k, double alpha, const double* a, int lda, const double* b,
           int ldb, double beta, double* c, int ldc) {
  dgemm_(&transa, &transb, &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc);
}

/// Column-major small integers, with NaN in the padding.
struct Matrix {
  Matrix(int rows, int columns, int ld, int seed) : rows(rows), columns(columns), ld(ld), values(ld * columns, NAN) {
    for (int j = 0; j < columns; ++j) {
      for (int i = 0; i < rows; ++i) at(i, j) = (i * 7 + j * 3 + i * j + seed) % 9 - 4;
    }
  }

  double& at(int i, int j) { return values[i + j * ld]; }
  double* data() { return values.data(); }
  [[nodiscard]] std::int64_t bytes() const { return std::ssize(values) * 8; }

  /// Padding included.
  bool operator==(const Matrix& other) const {
    const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
    return std::equal(values.begin(), values.end(), other.values.begin(), other.values.end(), same);
  }

  int rows, columns, ld;
  std::vector<double> values;
};

Matrix product(double alpha, Matrix a, Matrix b, double beta, Matrix c) {
  for (int j = 0; j < c.columns; ++j) {
    for (int i = 0; i < c.rows; ++i) {
      double sum = 0;
      for (int l = 0; l < a.columns; ++l) sum += a.at(i, l) * b.at(l, j);
      c.at(i, j) = alpha * sum + (beta == 0 ? 0 : beta * c.at(i, j));
    }
  }
  return c;
}

TEST_F(Blas, MultipliesPastOneTileAndLeavesThePaddingAlone) {
  Matrix a(141, 70, 150, 1), b(70, 133, 71, 2), c(141, 133, 143, 3);
  const Matrix expected = product(2, a, b, -3, c);
  dgemm('N', 'n', 141, 133, 70, 2, a.data(), a.ld, b.data(), b.ld, -3, c.data(), c.ld);
  EXPECT_TRUE(c == expected);
}

TEST_F(Blas, ZeroBetaOverwritesNan) {
  Matrix a(5, 4, 5, 1), b(4, 3, 4, 2), c(5, 3, 6, 3);
  const Matrix expected = product(1, a, b, 0, c);
  for (const double beta : {1.0, 0.0}) {  // the first call leaves NaN in the device's copy of C too
    std::ranges::fill(c.values, NAN);
    dgemm('N', 'N', 5, 3, 4, 1, a.data(), a.ld, b.data(), b.ld, beta, c.data(), c.ld);
  }
  EXPECT_TRUE(c == expected);
}

TEST_F(Blas, ZeroAlphaAndEmptySumsOnlyScaleC) {
  Matrix c(5, 3, 6, 3);
  const Matrix expected = product(0, {5, 0, 5, 0}, {0, 3, 1, 0}, 6, c);
  dgemm('N', 'N', 5, 3, 4, 0, nullptr, 5, nullptr, 4, 2, c.data(), c.ld);
  dgemm('N', 'N', 5, 3, 0, INFINITY, nullptr, 5, nullptr, 1, 3, c.data(), c.ld);
  EXPECT_TRUE(c == expected);
}

TEST_F(Blas, NeverTouchesTheMemoryBetweenColumns) {
  // Each column ends where a page that allows no access begins.
  constexpr int size = 3;
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const int ld = static_cast<int>(2 * page_bytes / sizeof(double));
  const std::size_t bytes = 3 * size * 2 * page_bytes;
  auto* pages = static_cast<char*>(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_NE(pages, MAP_FAILED);
  double* first = reinterpret_cast<double*>(pages + page_bytes) - size;
  for (int column = 0; column < 3 * size; ++column) {
    ASSERT_EQ(mprotect(pages + column * 2 * page_bytes, page_bytes, PROT_READ | PROT_WRITE), 0);
    std::fill_n(first + column * ld, size, 2.0);
  }

  double* c = first + 2 * size * ld;
  dgemm('T', 'N', size, size, size, 1, first, ld, first + size * ld, ld, 1, c, ld);
  for (int i = 0; i < size * size; ++i) EXPECT_EQ(c[i % size + i / size * ld], 14);
  munmap(pages, bytes);
}

TEST_F(Blas, TakesAnyMixOfHostAndDeviceOperands) {
  const api::Handle handle;
  for (int on_device = 0; on_device < 8; ++on_device) {
    std::array matrices{Matrix(5, 4, 7, 1), Matrix(4, 3, 5, 2), Matrix(5, 3, 6, 3)};
    const Matrix expected = product(2, matrices[0], matrices[1], 3, matrices[2]);
    std::array<double*, 3> pointers{};
    for (int i = 0; i < 3; ++i) {
      pointers[i] = matrices[i].data();
      if ((on_device >> i & 1) == 0) continue;
      pointers[i] = static_cast<double*>(handle.allocate(matrices[i].bytes() + 8)) + 1;  // aligned to 8 bytes only
      handle.copy(pointers[i], matrices[i].data(), matrices[i].bytes());
    }

    dgemm('N', 'N', 5, 3, 4, 2, pointers[0], 7, pointers[1], 5, 3, pointers[2], 6);
    for (int i = 0; i < 3; ++i) {
      const bool is_on_device = (on_device >> i & 1) != 0;
      EXPECT_EQ(handle.is_device_memory(pointers[i]), is_on_device);
      if (!is_on_device) continue;
      handle.copy(matrices[i].data(), pointers[i], matrices[i].bytes());
      handle.free(pointers[i] - 1);
    }
    EXPECT_TRUE(matrices[2] == expected) << "mix " << on_device;
  }
}

TEST_F(Blas, TakesComplexNumbersOnTheDeviceThatAreAlignedOnlyToTheirParts) {
  const api::Handle handle;
  std::vector<float> values{0, 1, 2, 3, 4, 0, 0};  // a gap, and then A, B and C
  auto* const memory = static_cast<float*>(handle.allocate(std::ssize(values) * 4));
  handle.copy(memory, values.data(), std::ssize(values) * 4);
  const std::complex<float> one = 1, zero = 0;
  cblas_cgemm(column_major, no_transpose, no_transpose, 1, 1, 1, &one, memory + 1, 1, memory + 3, 1, &zero, memory + 5,
              1);
  handle.copy(values.data(), memory, std::ssize(values) * 4);
  handle.free(memory);
  EXPECT_EQ(values, (std::vector<float>{0, 1, 2, 3, 4, -5, 10}));
}

TEST_F(Blas, ConjugatesInRowMajorOrder) {
  using Complex = std::complex<float>;
  const std::array<Complex, 2> a{{{1, 2}, {3, -1}}};
  const std::array<Complex, 4> b{{{0, 1}, {2, 0}, {1, 1}, {0, -3}}};
  const Complex alpha{0, 1}, beta{};
  std::array<Complex, 2> c{};
  cblas_cgemm(row_major, adjoint, no_transpose, 1, 2, 2, &alpha, a.data(), 1, b.data(), 2, &beta, c.data(), 2);
  for (int j = 0; j < 2; ++j) EXPECT_EQ(c[j], alpha * (std::conj(a[0]) * b[j] + std::conj(a[1]) * b[2 + j]));
}

TEST_F(Blas, EveryNameTakesEveryOperationAndALeadingDimensionOfZero) {
  for_each_name([](const auto& gemm) { expect_right_in_every_form(gemm); });
}

TEST_F(Blas, WideIntegersAreReadWhole) {
  constexpr std::int64_t wide = std::int64_t{1} << 32;
  for (const char* name : {"dgemm_64_", "cblas_dgemm64_", "cblas_dgemm_64"}) {
    const GemmName<double, std::int64_t> gemm{name};
    double a = 2, b = 3, c = 1;
    gemm({column_major, no_transpose, no_transpose, 1, 1, 1, 1, &a, wide, &b, wide, 1, &c, wide});
    EXPECT_EQ(c, 7) << name;
    testing::internal::CaptureStderr();
    gemm({column_major, no_transpose, no_transpose, wide + 1, 1, 1, 1, &a, 1, &b, 1, 1, &c, 1});
    EXPECT_TRUE(testing::internal::GetCapturedStderr().starts_with(
        gemm.is_cblas() ? "gemmsmith: argument 9 of cblas_dgemm" : "gemmsmith: argument 8 of DGEMM"));
  }
}

TEST_F(Blas, ServesThreadsAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([seed] {
      for (int size = 1; size < 10; ++size) {
        Matrix a(size, 3, size, seed), b(3, size, 4, seed + 1), c(size, size, size + seed, seed + 2);
        const Matrix expected = product(1, a, b, 1, c);
        dgemm('N', 'N', size, size, 3, 1, a.data(), a.ld, b.data(), b.ld, 1, c.data(), c.ld);
        EXPECT_TRUE(c == expected);
      }
    });
  }
}

TEST_F(Blas, NamesABadArgumentWhenTheProgramHasNoHandler) {
  double c = 5;
  testing::internal::CaptureStderr();
  dgemm('N', 'N', 2, 1, 1, 1, &c, 1, &c, 1, 0, &c, 2);
  cblas_dgemm(row_major, no_transpose, no_transpose, 1, 1, 2, 1, &c, 1, &c, 1, 0, &c, 1);
  cblas_dgemm(column_major, no_transpose, 0, 1, 1, 1, 1, &c, 1, &c, 1, 0, &c, 1);
  cblas_dgemm(column_major, conjugate + 1, no_transpose, 1, 1, 1, 1, &c, 1, &c, 1, 0, &c, 1);
  dgemm('N', 'N', 1, 1, 0, 1, &c, 0, &c, 0, 0, &c, 1);  // A is empty, but has a row
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "gemmsmith: argument 8 of DGEMM has an illegal value\n"
            "gemmsmith: argument 9 of cblas_dgemm has an illegal value\n"
            "gemmsmith: argument 3 of cblas_dgemm has an illegal value\n"
            "gemmsmith: argument 2 of cblas_dgemm has an illegal value\n"
            "gemmsmith: argument 8 of DGEMM has an illegal value\n");
  EXPECT_EQ(c, 5);
}

TEST_F(Blas, AMissingDeviceEndsTheProcessWithItsCause) {
  double one = 1;
  EXPECT_EXIT(
      {
        setenv("GEMMSMITH_DEVICE", "cuda:4096", 1);
        dgemm('N', 'N', 1, 1, 1, 1, &one, 1, &one, 1, 0, &one, 1);
      },
      testing::ExitedWithCode(3), "DGEMM failed with m=1, n=1, k=1: .*(driver|cuda|CUDA)");
}

TEST_F(Blas, RunningOutOfDeviceMemoryEndsTheProcessWithItsCause) {
  constexpr int huge = 1 << 28;  // no operand is touched before all three have room
  double one = 1;
  EXPECT_EXIT(dgemm('N', 'N', huge, huge, huge, 1, &one, huge, &one, huge, 0, &one, huge), testing::ExitedWithCode(3),
              "DGEMM failed .*(cannot allocate|out of memory)");
}

}  // namespace
}  // namespace gemmsmith::blas_test
