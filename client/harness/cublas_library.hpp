// cuBLAS and cuBLASLt as they are opened at run time, and a GEMM in their terms.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include "client/harness/gemm_list.hpp"
#include "client/harness/vendor.hpp"
#include "client/harness/vendor_library.hpp"
#include "generator/model/types.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::harness::cublas {

// clang-format off
#define GS_CUBLAS_FUNCTIONS(X) \
  X(cublasCreate_v2) X(cublasDestroy_v2) X(cublasSetStream_v2) X(cublasSetWorkspace_v2) X(cublasGetStatusName)
#define GS_CUBLAS_LT_FUNCTIONS(X)                                                                            \
  X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtMatmul) X(cublasLtMatmulAlgoGetHeuristic)                   \
  X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescDestroy) X(cublasLtMatmulDescSetAttribute)                 \
  X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutDestroy) X(cublasLtMatrixLayoutSetAttribute)           \
  X(cublasLtMatmulPreferenceCreate) X(cublasLtMatmulPreferenceDestroy) X(cublasLtMatmulPreferenceSetAttribute)
// clang-format on

/// The header overloads its two general GEMMs for an older type of argument. This picks the exported one.
template <class... Rest>
struct Exported {
  using Gemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                                  Rest..., cublasComputeType_t, cublasGemmAlgo_t);
};
using GemmEx = Exported<const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                        cudaDataType, int>::Gemm;
using BatchedGemmEx = Exported<const void*, cudaDataType, int, long long, const void*, cudaDataType, int, long long,
                               const void*, void*, cudaDataType, int, long long, int>::Gemm;

struct Functions {
  GS_CUBLAS_FUNCTIONS(GS_VENDOR_FUNCTION)
  GS_CUBLAS_LT_FUNCTIONS(GS_VENDOR_FUNCTION)
  decltype(static_cast<GemmEx>(&::cublasGemmEx)) cublasGemmEx = nullptr;
  decltype(static_cast<BatchedGemmEx>(&::cublasGemmStridedBatchedEx)) cublasGemmStridedBatchedEx = nullptr;
};

// These throw `unsupported` if cuBLAS is not installed.
const VendorLibrary& library();
const Functions& functions();

/// For a function that differs by type or that older releases lack.
template <class Function>
Function* function_named(const std::string& name) {
  Function* function = nullptr;
  library().bind(name, function);
  return function;
}

void check(cublasStatus_t status, const char* call);

#define GS_CUBLAS_CALL(name, ...) check(functions().name(__VA_ARGS__), #name)

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Gives the handle the call's stream and workspace, with which cuBLAS allocates nothing in a graph.
void enter(cublasHandle_t handle, const Call& call);

cudaDataType data_type(Type type);
inline int narrow(i64 size) { return narrow_for("cuBLAS", size); }
cublasOperation_t operation_of(const GemmMatrix& matrix);

/// One operand in cuBLAS's terms.
struct Matrix {
  /// It starts `origin` elements past the case's operand.
  Matrix(const client::Case& the_case, const GemmMatrix& matrix, i64 origin);

  Operand operand;
  cudaDataType type;
  cublasOperation_t operation;
  int rows, columns, leading;
  i64 batch_stride;
  u32 alignment_bytes = 0;  // of every matrix in the batch
};

struct Gemm {
  Gemm(const client::Case& the_case, const GemmCall& call, const std::array<i64, operand_count>& origins = {});

  int m, n, k, batches;
  Matrix a, b, c, d;
  cublasComputeType_t compute;
  Type scalar_type;
  Scalar alpha, beta;
};

using Run = std::function<void(const Call&)>;

/// One for each of the first algorithms of cuBLASLt's heuristic. Give `scaled` if A and B have arrays of scales.
std::vector<Run> lt_runs(cublasLtHandle_t handle, const Gemm& gemm, int most, const Problem* scaled = nullptr);

/// For a list whose GEMMs are in place. Nothing if one has a batch or is complex, or if cuBLAS is too old.
std::optional<Contender> grouped_contender(cublasHandle_t handle, Testbed& testbed,
                                           const std::shared_ptr<GemmList>& list, const std::vector<Gemm>& gemms);

// For a triangular A, and for a triangular output.
Contender triangular_contender(cublasHandle_t handle, const client::Case& the_case);
Contender rank_update_contender(cublasHandle_t handle, const client::Case& the_case);

}  // namespace gemmsmith::harness::cublas
