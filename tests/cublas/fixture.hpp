// What the tests of a program under the preload share.
#pragma once

#include <dlfcn.h>
#include <gemmsmith/cublas_preload.h>
#include <gtest/gtest.h>

#include "tests/cublas/bench.hpp"
#include "tests/cublas/mock.hpp"

namespace gemmsmith {

using Counts = std::array<std::int64_t, 3>;
constexpr Counts taken{1, 0, 0}, declined{0, 1, 0}, unsupported{0, 0, 1};
constexpr cublasOperation_t op_c = CUBLAS_OP_C, op_n = CUBLAS_OP_N;
constexpr cublasGemmAlgo_t any = CUBLAS_GEMM_DEFAULT;

using Sizes = Product<float>;
constexpr int m = Sizes::m, n = Sizes::n, k = Sizes::k, lda = Sizes::lda, ldb = Sizes::ldb, ldc = Sizes::ldc;
constexpr int batch = Sizes::batch, stride_a = Sizes::stride_a, stride_b = Sizes::stride_b, stride_c = Sizes::stride_c;

#define GS_PRELOADED(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, #name))

class Preload : public testing::Test {
 protected:
  void SetUp() override {
    try {
      device();
    } catch (const api::Error& error) {
      GTEST_SKIP() << error.what();
    }
    ASSERT_NE(set_policy, nullptr) << "run this with LD_PRELOAD=libgemmsmith_cublas.so";
    ASSERT_EQ(set_policy("all"), GEMMSMITH_SUCCESS);
    ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  }

  void TearDown() override {
    if (handle != nullptr) cublasDestroy(handle);
  }

  /// Where the calls since the last look went.
  Counts went() {
    const Counts before = std::exchange(seen, counts());
    return {seen[0] - before[0], seen[1] - before[1], seen[2] - before[2]};
  }

  void expect_taken(cublasStatus_t status, const std::vector<Value>& result, const std::vector<Value>& expected) {
    EXPECT_EQ(status, CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(went(), taken);
    EXPECT_EQ(result, expected);
  }

  /// `call` does `count` of the products.
  template <class In, class Out = In, class Call>
  void expect_product(int count, const Call& call) {
    const Product<In, Out> p;
    const cublasStatus_t status = call(p);
    expect_taken(status, p.c.values(), p.expected(count));
  }

  void expect_forwarded(cublasStatus_t status, Counts where, cublasStatus_t from_cublas = CUBLAS_STATUS_SUCCESS) {
    EXPECT_EQ(status, device().device().is_gpu != 0 ? from_cublas : reached_mock);
    EXPECT_EQ(went(), where);
  }

  template <class T, class Plain, class Strided, class Pointers>
  void expect_forms(const Plain& plain, const Strided& strided, const Pointers& pointers) {
    const T alpha = from_value<T>(2), beta = from_value<T>(3);
    expect_product<T>(1, [&](const auto& p) {
      return plain(handle, op_c, op_n, m, n, k, &alpha, p.a.get(), lda, p.b.get(), ldb, &beta, p.c.get(), ldc);
    });
    expect_product<T>(batch, [&](const auto& p) {
      return strided(handle, op_c, op_n, m, n, k, &alpha, p.a.get(), lda, stride_a, p.b.get(), ldb, stride_b, &beta,
                     p.c.get(), ldc, stride_c, batch);
    });
    expect_product<T>(batch, [&](const auto& p) {
      return pointers(handle, op_c, op_n, m, n, k, &alpha, p.a_pointers.get(), lda, p.b_pointers.get(), ldb, &beta,
                      p.c_pointers.get(), ldc, batch);
    });
  }

  cublasStatus_t gemm(const Product<float>& p, const float* alpha = &two, const float* beta = &three, int ld = lda) {
    return cublasGemmEx(handle, op_c, op_n, m, n, k, alpha, p.a.get(), CUDA_R_32F, ld, p.b.get(), CUDA_R_32F, ldb, beta,
                        p.c.get(), CUDA_R_32F, ldc, CUBLAS_COMPUTE_32F, any);
  }

  /// C = A * B in bf16, with every matrix packed.
  cublasStatus_t gemm(int rows, int columns, int depth) {
    const Array<__nv_bfloat16> a(rows * depth, 1), b(depth * columns, 2), c(rows * columns, 3);
    const float zero = 0;
    const cublasStatus_t status =
        cublasGemmEx(handle, op_n, op_n, rows, columns, depth, &two, a.get(), CUDA_R_16BF, rows, b.get(), CUDA_R_16BF,
                     depth, &zero, c.get(), CUDA_R_16BF, rows, CUBLAS_COMPUTE_32F, any);
    device().synchronize();
    return status;
  }

  static Counts counts() {
    const auto count = GS_PRELOADED(gemmsmith_cublas_get_counter);
    if (count == nullptr) return {};
    return {count(GEMMSMITH_CUBLAS_TAKEN), count(GEMMSMITH_CUBLAS_DECLINED), count(GEMMSMITH_CUBLAS_UNSUPPORTED)};
  }

  static constexpr float two = 2, three = 3;
  decltype(&gemmsmith_cublas_set_policy) set_policy = GS_PRELOADED(gemmsmith_cublas_set_policy);
  cublasHandle_t handle = nullptr;
  Counts seen = counts();
};

/// The same products through cuBLASLt, whose descriptors the tests then change.
template <class In, class Out = In>
struct Matmul : Product<In, Out> {
  Matmul(cudaDataType in, cudaDataType out) {
    cublasLtMatmulDescInit(&descriptor, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    cublasLtMatrixLayoutInit(&layouts[0], in, k, m, lda);
    cublasLtMatrixLayoutInit(&layouts[1], in, k, n, ldb);
    cublasLtMatrixLayoutInit(&layouts[2], out, m, n, ldc);
  }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    constexpr std::size_t bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): some attributes are pointers
    EXPECT_EQ(cublasLtMatmulDescSetAttribute(&descriptor, attribute, &value, bytes), CUBLAS_STATUS_SUCCESS);
  }

  template <class T>
  void set(int operand, cublasLtMatrixLayoutAttribute_t attribute, T value) {
    EXPECT_EQ(cublasLtMatrixLayoutSetAttribute(&layouts[operand], attribute, &value, sizeof(T)), CUBLAS_STATUS_SUCCESS);
  }

  cublasStatus_t run(cublasHandle_t handle, Out* d = nullptr, cudaStream_t stream = nullptr) {
    const float alpha = 2, beta = 3;
    return cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), &descriptor, &alpha, this->a.get(), &layouts[0],
                          this->b.get(), &layouts[1], &beta, this->c.get(), &layouts[2],
                          d == nullptr ? this->c.get() : d, &layouts[2], nullptr, nullptr, 0, stream);
  }

  cublasLtMatmulDescOpaque_t descriptor{};
  std::array<cublasLtMatrixLayoutOpaque_t, 3> layouts{};
};

}  // namespace gemmsmith
