// The GEMMs of cublas_v2.h, which take their stream and modes from a handle.
#include "runtime/frontends/cublas/request.hpp"

namespace gemmsmith::cublas {

// The entry points differ in their scalars, in the width of their integers, and in how they give types and batches.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
// clang-format off

#define GS_SHAPE(Int) cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n, Int k

/// The variable arguments are the entry point's own, after k.
#define GS_INTERCEPT(name, operands, ...)                                                                              \
  static Next next(#name);                                                                                             \
  return intercept(next, Request{handle, transa, transb, m, n, k, alpha, beta, GS_UNWRAP operands},                    \
                   handle, transa, transb, m, n, k, __VA_ARGS__)
#define GS_UNWRAP(...) __VA_ARGS__

#define GS_PLAIN(name, Int, T, type, compute)                                                                          \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_SHAPE(Int), const T* alpha, const T* a, Int lda, const T* b,         \
                                               Int ldb, const T* beta, T* c, Int ldc) {                                \
    GS_INTERCEPT(name, ({a, type, lda}, {b, type, ldb}, {c, type, ldc}, compute),                                      \
                 alpha, a, lda, b, ldb, beta, c, ldc);                                                                 \
  }

#define GS_STRIDED(name, Int, T, type, compute)                                                                        \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_SHAPE(Int), const T* alpha, const T* a, Int lda, long long sa,       \
                                               const T* b, Int ldb, long long sb, const T* beta, T* c, Int ldc,        \
                                               long long sc, Int batch) {                                              \
    GS_INTERCEPT(name, ({a, type, lda, sa}, {b, type, ldb, sb}, {c, type, ldc, sc}, compute, batch),                   \
                 alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, batch);                                              \
  }

#define GS_POINTERS(name, Int, T, type, compute)                                                                       \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_SHAPE(Int), const T* alpha, const T* const* a, Int lda,              \
                                               const T* const* b, Int ldb, const T* beta, T* const* c, Int ldc,        \
                                               Int batch) {                                                            \
    GS_INTERCEPT(name, ({a, type, lda}, {b, type, ldb}, {c, type, ldc}, compute, batch, true),                         \
                 alpha, a, lda, b, ldb, beta, c, ldc, batch);                                                          \
  }

#define GS_MIXED(name, Int)                                                                                            \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_SHAPE(Int), const float* alpha, const void* a, cudaDataType ta,      \
                                               Int lda, const void* b, cudaDataType tb, Int ldb, const float* beta,    \
                                               void* c, cudaDataType tc, Int ldc) {                                    \
    GS_INTERCEPT(name, ({a, ta, lda}, {b, tb, ldb}, {c, tc, ldc}, CUBLAS_COMPUTE_32F, 1, false, true),                 \
                 alpha, a, ta, lda, b, tb, ldb, beta, c, tc, ldc);                                                     \
  }

#define GS_PLAIN_EX(name, Int)                                                                                         \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_SHAPE(Int), const void* alpha, const void* a, cudaDataType ta,       \
                                               Int lda, const void* b, cudaDataType tb, Int ldb, const void* beta,     \
                                               void* c, cudaDataType tc, Int ldc, cublasComputeType_t compute,         \
                                               cublasGemmAlgo_t algorithm) {                                           \
    GS_INTERCEPT(name, ({a, ta, lda}, {b, tb, ldb}, {c, tc, ldc}, compute),                                            \
                 alpha, a, ta, lda, b, tb, ldb, beta, c, tc, ldc, compute, algorithm);                                 \
  }

#define GS_STRIDED_EX(name, Int)                                                                                       \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_SHAPE(Int), const void* alpha, const void* a, cudaDataType ta,       \
                                               Int lda, long long sa, const void* b, cudaDataType tb, Int ldb,         \
                                               long long sb, const void* beta, void* c, cudaDataType tc, Int ldc,      \
                                               long long sc, Int batch, cublasComputeType_t compute,                   \
                                               cublasGemmAlgo_t algorithm) {                                           \
    GS_INTERCEPT(name, ({a, ta, lda, sa}, {b, tb, ldb, sb}, {c, tc, ldc, sc}, compute, batch),                         \
                 alpha, a, ta, lda, sa, b, tb, ldb, sb, beta, c, tc, ldc, sc, batch, compute, algorithm);              \
  }

#define GS_POINTERS_EX(name, Int)                                                                                      \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_SHAPE(Int), const void* alpha, const void* const* a,                 \
                                               cudaDataType ta, Int lda, const void* const* b, cudaDataType tb,        \
                                               Int ldb, const void* beta, void* const* c, cudaDataType tc, Int ldc,    \
                                               Int batch, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {   \
    GS_INTERCEPT(name, ({a, ta, lda}, {b, tb, ldb}, {c, tc, ldc}, compute, batch, true),                               \
                 alpha, a, ta, lda, b, tb, ldb, beta, c, tc, ldc, batch, compute, algorithm);                          \
  }

#define GS_ONE_TYPE(plain, stem, ...)                                                                                  \
  GS_BOTH_WIDTHS(GS_PLAIN, plain, __VA_ARGS__)                                                                         \
  GS_BOTH_WIDTHS(GS_STRIDED, stem##StridedBatched, __VA_ARGS__)                                                        \
  GS_BOTH_WIDTHS(GS_POINTERS, stem##Batched, __VA_ARGS__)

GS_ONE_TYPE(cublasHgemm, cublasHgemm, __half, CUDA_R_16F, CUBLAS_COMPUTE_16F)
GS_ONE_TYPE(cublasSgemm_v2, cublasSgemm, float, CUDA_R_32F, CUBLAS_COMPUTE_32F)
GS_ONE_TYPE(cublasDgemm_v2, cublasDgemm, double, CUDA_R_64F, CUBLAS_COMPUTE_64F)
GS_ONE_TYPE(cublasCgemm_v2, cublasCgemm, cuComplex, CUDA_C_32F, CUBLAS_COMPUTE_32F)
GS_ONE_TYPE(cublasZgemm_v2, cublasZgemm, cuDoubleComplex, CUDA_C_64F, CUBLAS_COMPUTE_64F)
GS_BOTH_WIDTHS(GS_MIXED, cublasSgemmEx)
GS_BOTH_WIDTHS(GS_PLAIN_EX, cublasGemmEx)
GS_BOTH_WIDTHS(GS_STRIDED_EX, cublasGemmStridedBatchedEx)
GS_BOTH_WIDTHS(GS_POINTERS_EX, cublasGemmBatchedEx)

// clang-format on

// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

}  // namespace gemmsmith::cublas
