// Stands in for cuBLAS's handles and GEMMs where there is no GPU. cuBLASLt's descriptors need none, and stay real.
//
// A GEMM computes nothing, and answers with a status that only it gives. Like cuBLAS, it calls cublasLtMatmul through
// the loader on the way.
#include "tests/cublas/mock.hpp"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstring>

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  int sm_count_target = 0;
};

namespace {

/// Null for an attribute that is left to the real library.
std::int64_t* kept(int attribute) {
  static std::array<std::int64_t, 3> values{0, 0, gemmsmith::batch_invariance_unset};
  return attribute < gemmsmith::alpha_batch_stride ? nullptr : &values.at(attribute - gemmsmith::alpha_batch_stride);
}

template <class Value>
cublasStatus_t assign(Value& target, Value value) {
  target = value;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

gemmsmith::GroupsReceived& gemmsmith::groups_received() {
  static GroupsReceived received;
  return received;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) { return assign(*handle, new cublasContext); }

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t, void*, size_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream_v2(cublasHandle_t h, cudaStream_t stream) { return assign(h->stream, stream); }
cublasStatus_t cublasGetStream_v2(cublasHandle_t h, cudaStream_t* stream) { return assign(*stream, h->stream); }
cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t h, cublasPointerMode_t x) { return assign(h->pointer_mode, x); }
cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t h, cublasPointerMode_t* x) { return assign(*x, h->pointer_mode); }
cublasStatus_t cublasSetMathMode(cublasHandle_t h, cublasMath_t mode) { return assign(h->math_mode, mode); }
cublasStatus_t cublasGetMathMode(cublasHandle_t h, cublasMath_t* mode) { return assign(*mode, h->math_mode); }
cublasStatus_t cublasSetSmCountTarget(cublasHandle_t h, int count) { return assign(h->sm_count_target, count); }
cublasStatus_t cublasGetSmCountTarget(cublasHandle_t h, int* count) { return assign(*count, h->sm_count_target); }

#define GS_REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t descriptor, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  if (kept(attribute) == nullptr) return GS_REAL(cublasLtMatmulDescSetAttribute)(descriptor, attribute, value, bytes);
  std::memcpy(kept(attribute), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t descriptor, cublasLtMatmulDescAttributes_t attribute,
                                              void* value, size_t bytes, size_t* written) {
  if (kept(attribute) == nullptr) {
    return GS_REAL(cublasLtMatmulDescGetAttribute)(descriptor, attribute, value, bytes, written);
  }
  std::memcpy(value, kept(attribute), bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t, const void*, const void*, cublasLtMatrixLayout_t,
                              const void*, cublasLtMatrixLayout_t, const void*, const void*, cublasLtMatrixLayout_t,
                              void*, cublasLtMatrixLayout_t, const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t) {
  return gemmsmith::reached_mock;
}

cublasStatus_t cublasGemmEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void* alpha,
                            const void* a, cudaDataType, int, const void* b, cudaDataType, int, const void* beta,
                            void* c, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t) {
  return cublasLtMatmul({}, {}, alpha, a, {}, b, {}, beta, c, {}, c, {}, {}, {}, {}, {});
}

cublasStatus_t cublasDtrsm_v2(cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t,
                              int, int, const double*, const double*, int, double*, int) {
  return gemmsmith::reached_mock;
}

cublasStatus_t cublasDsyrk_v2(cublasHandle_t, cublasFillMode_t, cublasOperation_t, int, int, const double*,
                              const double*, int, const double*, double*, int) {
  return gemmsmith::reached_mock;
}

cublasStatus_t cublasDgemmGroupedBatched(cublasHandle_t, const cublasOperation_t*, const cublasOperation_t*,
                                         const int* m, const int*, const int*, const double* alpha,
                                         const double* const* a, const int*, const double* const*, const int*,
                                         const double*, double* const*, const int*, int count, const int*) {
  gemmsmith::groups_received() = {count, m[0], alpha[0], a};
  return gemmsmith::reached_mock;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
