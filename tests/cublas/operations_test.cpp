// The calls under the preload that are more than a GEMM: triangles, groups, arrays of scales and a second output. On a
// GPU, cuBLAS itself is held to the same results where the layouts are its own.
#include <cmath>

#include "tests/blas/plain_triangles.hpp"
#include "tests/cublas/fixture.hpp"

namespace gemmsmith {
namespace {

namespace plain = blas_test;

/// Of order 4 in each of two members, with a diagonal that keeps a solve exact.
template <class T>
std::vector<T> triangular_elements() {
  std::vector<T> elements(batch * stride_a);
  for (int i = 0; i < std::ssize(elements); ++i) {
    elements[i] = from_value<T>(i % stride_a % (lda + 1) == 0 ? Value(2) : Value(i % 5 - 2, i % 3 - 1));
  }
  return elements;
}

struct Form {
  cublasSideMode_t side;
  cublasFillMode_t uplo;
  cublasOperation_t trans;
  cublasDiagType_t diag = CUBLAS_DIAG_NON_UNIT;
};

/// A is of order 3 or 4, and C is 4 by 3, or of order 4 with a sum of 3 terms.
template <class T>
struct Triangles : Product<T> {
  [[nodiscard]] std::vector<Value> expected(plain::Routine routine, Form form, Value alpha, int count = 1) const {
    const std::vector<Value> x = triangle.values(), y = this->b.values();
    std::vector<Value> z = this->c_before;
    const bool is_triangular = routine == plain::Routine::trsm || routine == plain::Routine::trmm;
    for (int member = 0; member < count; ++member) {
      plain::plain_triangle<Value>(
          {{plain::column_major, plain::no_transpose + form.trans,
            form.trans == CUBLAS_OP_N ? mirror : plain::no_transpose, 4, is_triangular ? 3 : 4, 3, alpha,
            &x[member * stride_a], lda, y.data(), ldb, 3, &z[member * stride_c], short_ldc},
           routine,
           form.uplo == CUBLAS_FILL_MODE_UPPER ? plain::upper : plain::lower,
           plain::left + form.side,
           plain::non_unit + form.diag});
    }
    return z;
  }

  static constexpr int short_ldc = 5;
  int mirror = plain::transpose;
  Array<T> triangle{triangular_elements<T>()};
  Array<const T*> triangle_pointers{{triangle.get() + stride_a, triangle.get()}};
};

constexpr int short_ldc = Triangles<float>::short_ldc;
constexpr cublasSideMode_t left = CUBLAS_SIDE_LEFT, right = CUBLAS_SIDE_RIGHT;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER, upper = CUBLAS_FILL_MODE_UPPER;
constexpr cuDoubleComplex complex_alpha{2, -1}, complex_beta{3, 0};

TEST_F(Preload, SolvesInEveryForm) {
  for (int number = 0; number < 24; ++number) {
    const Form form{static_cast<cublasSideMode_t>(number % 2), static_cast<cublasFillMode_t>(number / 2 % 2),
                    static_cast<cublasOperation_t>(number / 8), static_cast<cublasDiagType_t>(number / 4 % 2)};
    const Triangles<cuDoubleComplex> p;
    const cublasStatus_t status = cublasZtrsm(handle, form.side, form.uplo, form.trans, form.diag, 4, 3, &complex_alpha,
                                              p.triangle.get(), lda, p.c.get(), short_ldc);
    expect_taken(status, p.c.values(), p.expected(plain::Routine::trsm, form, to_value(complex_alpha)));
  }
}

TEST_F(Preload, SolvesABatchOfPointers) {
  const Form form{right, lower, CUBLAS_OP_T};
  const Triangles<double> p;
  const double alpha = 2;
  const cublasStatus_t status =
      cublasDtrsmBatched_64(handle, form.side, form.uplo, form.trans, form.diag, 4, 3, &alpha,
                            p.triangle_pointers.get(), lda, p.c_pointers.get(), short_ldc, batch);
  expect_taken(status, p.c.values(), p.expected(plain::Routine::trsm, form, alpha, batch));
}

TEST_F(Preload, MultipliesByATriangleInPlaceOrNot) {
  const Form form{left, upper, op_n};
  const Triangles<double> p;
  const Array<double> elsewhere(batch * stride_c, 3);
  const double alpha = 2;
  for (const Array<double>* result : {&elsewhere, &p.c}) {
    EXPECT_EQ(p.c.values(), p.c_before);
    const cublasStatus_t status = cublasDtrmm(handle, form.side, form.uplo, form.trans, form.diag, 4, 3, &alpha,
                                              p.triangle.get(), lda, p.c.get(), short_ldc, result->get(), short_ldc);
    expect_taken(status, result->values(), p.expected(plain::Routine::trmm, form, alpha));
  }
}

TEST_F(Preload, UpdatesOneTriangle) {
  const double alpha = 2, beta = 3;
  for (const bool is_transposed : {false, true}) {
    const Form symmetric{left, is_transposed ? lower : upper, is_transposed ? CUBLAS_OP_T : op_n};
    const Form hermitian{left, symmetric.uplo, is_transposed ? op_c : op_n};
    std::array<Triangles<cuDoubleComplex>, 4> p;
    cublasStatus_t status = cublasZsyrk_64(handle, symmetric.uplo, symmetric.trans, 4, 3, &complex_alpha,
                                           p[0].triangle.get(), lda, &complex_beta, p[0].c.get(), short_ldc);
    expect_taken(status, p[0].c.values(), p[0].expected(plain::Routine::syrk, symmetric, to_value(complex_alpha)));

    status = cublasZherk(handle, hermitian.uplo, hermitian.trans, 4, 3, &alpha, p[1].triangle.get(), lda, &beta,
                         p[1].c.get(), short_ldc);
    expect_taken(status, p[1].c.values(), p[1].expected(plain::Routine::herk, hermitian, alpha));

    status = cublasZsyrkx(handle, symmetric.uplo, symmetric.trans, 4, 3, &complex_alpha, p[2].triangle.get(), lda,
                          p[2].b.get(), ldb, &complex_beta, p[2].c.get(), short_ldc);
    expect_taken(status, p[2].c.values(), p[2].expected(plain::Routine::gemmt, symmetric, to_value(complex_alpha)));

    status = cublasZherkx(handle, hermitian.uplo, hermitian.trans, 4, 3, &complex_alpha, p[3].triangle.get(), lda,
                          p[3].b.get(), ldb, &beta, p[3].c.get(), short_ldc);
    p[3].mirror = plain::adjoint;
    std::vector<Value> expected = p[3].expected(plain::Routine::gemmt, hermitian, to_value(complex_alpha));
    for (int i = 0; i < 4; ++i) expected[i * (short_ldc + 1)].imag(0);
    expect_taken(status, p[3].c.values(), expected);
  }
}

TEST_F(Preload, LeavesAWrongSolveAndOneWithAlphaOnTheDeviceToCublas) {
  const Triangles<double> p;
  const auto solve = [&](const double* alpha, int ld) {
    return cublasDtrsm(handle, left, lower, op_n, CUBLAS_DIAG_UNIT, 4, 3, alpha, p.triangle.get(), ld, p.c.get(), 4);
  };
  const double alpha = 2;
  expect_forwarded(solve(&alpha, 3), unsupported, CUBLAS_STATUS_INVALID_VALUE);
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  expect_forwarded(solve(p.triangle.get(), lda), unsupported);
}

#if CUBLAS_VERSION >= 120500
/// The first two groups are one list, the third is empty, and the last differs in its transposes and scalars.
template <class T, class Int, class Scalar>
struct Groups {
  static constexpr int count = 4, members = 5, room = 48;

  template <class Pointer>
  static std::vector<Pointer> backwards(T* first) {
    std::vector<Pointer> pointers(members);
    for (int i = 0; i < members; ++i) pointers[i] = first + (members - 1 - i) * room;
    return pointers;
  }

  [[nodiscard]] std::vector<Value> expected() const {
    const std::vector<Value> x = a.values(), y = b.values();
    std::vector<Value> z = c_before;
    for (int group = 0, at = members * room; group < count; ++group) {
      for (int member = 0; member < sizes[group]; ++member) {
        at -= room;
        plain::plain_gemm<Value>({plain::column_major, plain::no_transpose + transa[group],
                                  plain::no_transpose + transb[group], m[group], n[group], k[group], alpha[group],
                                  &x[at], lda[group], &y[at], ldb[group], beta[group], &z[at], ldc[group]});
      }
    }
    return z;
  }

  std::array<cublasOperation_t, count> transa{op_n, op_n, op_n, CUBLAS_OP_T}, transb{op_n, op_n, op_n, CUBLAS_OP_T};
  std::array<Int, count> m{5, 1, 2, 3}, n{3, 4, 2, 2}, k{4, 6, 2, 5}, sizes{2, 1, 0, 2};
  std::array<Int, count> lda{6, 2, 2, 7}, ldb{5, 8, 2, 3}, ldc{7, 3, 2, 4};
  std::array<Scalar, count> alpha{2, 2, 9, -1}, beta{3, 3, 9, 0};
  Array<T> a{members * room, 1}, b{members * room, 2}, c{members * room, 3};
  std::vector<Value> c_before = c.values();
  Array<const T*> a_pointers{backwards<const T*>(a.get())}, b_pointers{backwards<const T*>(b.get())};
  Array<T*> c_pointers{backwards<T*>(c.get())};
};

TEST_F(Preload, TakesGroupsWithTheirOwnSizesTransposesAndScalars) {
  const Groups<double, int, double> p;
  cublasStatus_t status =
      cublasDgemmGroupedBatched(handle, p.transa.data(), p.transb.data(), p.m.data(), p.n.data(), p.k.data(),
                                p.alpha.data(), p.a_pointers.get(), p.lda.data(), p.b_pointers.get(), p.ldb.data(),
                                p.beta.data(), p.c_pointers.get(), p.ldc.data(), p.count, p.sizes.data());
  expect_taken(status, p.c.values(), p.expected());

  const Groups<__nv_bfloat16, std::int64_t, float> q;
  const auto untyped = [](const auto& pointers) { return (void* const*)pointers.get(); };
  status = cublasGemmGroupedBatchedEx_64(
      handle, q.transa.data(), q.transb.data(), q.m.data(), q.n.data(), q.k.data(), q.alpha.data(),
      untyped(q.a_pointers), CUDA_R_16BF, q.lda.data(), untyped(q.b_pointers), CUDA_R_16BF, q.ldb.data(), q.beta.data(),
      untyped(q.c_pointers), CUDA_R_16BF, q.ldc.data(), q.count, q.sizes.data(), CUBLAS_COMPUTE_32F);
  expect_taken(status, q.c.values(), q.expected());
}

TEST_F(Preload, RunsNoGroupIfALaterOneIsWrong) {
  Groups<double, int, double> p;
  p.ldc.back() = 1;
  cublasDgemmGroupedBatched(handle, p.transa.data(), p.transb.data(), p.m.data(), p.n.data(), p.k.data(),
                            p.alpha.data(), p.a_pointers.get(), p.lda.data(), p.b_pointers.get(), p.ldb.data(),
                            p.beta.data(), p.c_pointers.get(), p.ldc.data(), p.count, p.sizes.data());
  EXPECT_EQ(went(), unsupported);
  EXPECT_EQ(p.c.values(), p.c_before);
}
#endif

#if CUBLAS_VERSION >= 120900
TEST_F(Preload, LtScalesRowsAndBlocks) {
  constexpr int rows = 144, columns = 16, depth = 256;
  const Array<__nv_fp8_e4m3> a(rows * depth, 1), b(columns * depth, 2);
  std::vector<float> scales(2 * rows);
  for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = static_cast<float>(1 << (i + i / 5) % 4);
  const Array<float> on_device(scales);
  const auto scale = [&](cublasLtMatmulMatrixScale_t mode, int lines, int line, int term) {
    if (mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F) return scales[line];
    return scales[mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F ? line + term / 128 * lines
                                                                  : term / 128 + line / 128 * 4];
  };

  const std::vector<Value> x = a.values(), y = b.values();
  for (const auto& [mode_a, mode_b] :
       {std::pair(CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F),
        std::pair(CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F)}) {
    std::vector<Value> expected(rows * columns);
    for (int at = 0; at < rows * columns * depth; ++at) {
      const int l = at % depth, i = at / depth % rows, j = at / depth / rows;
      const double factor = scale(mode_a, rows, i, l) * scale(mode_b, columns, j, l);
      expected[i + j * rows] += x[l + i * depth].real() * y[l + j * depth].real() * factor;
    }

    Matmul<__nv_fp8_e4m3, float> p(CUDA_R_8F_E4M3, CUDA_R_32F);
    cublasLtMatrixLayoutInit(&p.layouts[0], CUDA_R_8F_E4M3, depth, rows, depth);
    cublasLtMatrixLayoutInit(&p.layouts[1], CUDA_R_8F_E4M3, depth, columns, depth);
    cublasLtMatrixLayoutInit(&p.layouts[2], CUDA_R_32F, rows, columns, rows);
    p.set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode_a);
    p.set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode_b);
    p.set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, on_device.get());
    p.set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, on_device.get());
    for (const char* policy : {"all", "auto"}) {
      set_policy(policy);
      const Array<float> d(rows * columns, 3);
      const float one = 1, zero = 0;
      const cublasStatus_t status = cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), &p.descriptor, &one,
                                                   a.get(), &p.layouts[0], b.get(), &p.layouts[1], &zero, d.get(),
                                                   &p.layouts[2], d.get(), &p.layouts[2], nullptr, nullptr, 0, nullptr);
      const bool is_ours = std::string_view(policy) == "all";
      EXPECT_EQ(went(), is_ours ? taken : declined);
      if (is_ours || status == CUBLAS_STATUS_SUCCESS) {
        EXPECT_EQ(d.values(), expected) << policy << ", mode " << mode_a;
      }
    }
  }
}
#endif

TEST_F(Preload, LtStoresWhatGeluWasGiven) {
  constexpr int ld = 8;
  for (const bool has_bias : {false, true}) {
    Matmul<float> p(CUDA_R_32F, CUDA_R_32F);
    const Array<float> bias(m, 4), second(ld * n, 1);
    std::vector<Value> expected_second = second.values();
    p.set(CUBLASLT_MATMUL_DESC_EPILOGUE, has_bias ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_AUX);
    p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.get());
    p.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, second.get());
    p.set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, std::int64_t{ld});
    const cublasStatus_t status = p.run(handle);

    const auto add_bias = [&](Value value, int row) { return has_bias ? value + bias.values()[row] : value; };
    const std::vector<Value> before = p.expected(1, 2, add_bias), result = p.c.values();
    for (int at = 0; at < m * n; ++at) {
      const double x = before[at % m + at / m * ldc].real();
      expected_second[at % m + at / m * ld] = x;
      EXPECT_NEAR(result[at % m + at / m * ldc].real(),
                  x / 2 * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))), 1e-5);
    }
    expect_taken(status, second.values(), expected_second);

    p.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_AUX);
    p.run(handle);
    EXPECT_EQ(went(), unsupported);
  }
}

}  // namespace
}  // namespace gemmsmith
