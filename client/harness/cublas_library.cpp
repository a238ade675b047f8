#include "client/harness/cublas_library.hpp"

#include "client/harness/cuda_types.hpp"

namespace gemmsmith::harness::cublas {
namespace {

VendorLibrary open_library(const std::string& file) {
  return {"cuBLAS", cuda_paths(file, cuda_majors_for("libcublasLt"))};
}

const VendorLibrary& lt_library() {
  static const VendorLibrary opened = open_library("libcublasLt");
  return opened;
}

Functions open_functions() {
  Functions functions;
#define GS_BIND(name) library().bind(#name, functions.name);
#define GS_BIND_LT(name) lt_library().bind(#name, functions.name);
  GS_CUBLAS_FUNCTIONS(GS_BIND)
  GS_BIND(cublasGemmEx)
  GS_BIND(cublasGemmStridedBatchedEx)
  GS_CUBLAS_LT_FUNCTIONS(GS_BIND_LT)
#undef GS_BIND
#undef GS_BIND_LT
  return functions;
}

cublasComputeType_t compute_type(const Problem& problem) {
  switch (problem.tensors[operand_a].type) {
    case Type::f64:
    case Type::c128: return CUBLAS_COMPUTE_64F;
    case Type::i8: return CUBLAS_COMPUTE_32I;
    default: return problem.compute == Compute::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  }
}

}  // namespace

const VendorLibrary& library() {
  lt_library();  // first, so that cuBLAS finds it wherever it is
  static const VendorLibrary opened = open_library("libcublas");
  return opened;
}

const Functions& functions() {
  static const Functions opened = open_functions();
  return opened;
}

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail_call(call, functions().cublasGetStatusName(status),
            status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE);
}

void enter(cublasHandle_t handle, const Call& call) {
  GS_CUBLAS_CALL(cublasSetStream_v2, handle, static_cast<cudaStream_t>(call.stream));  // which forgets the workspace
  GS_CUBLAS_CALL(cublasSetWorkspace_v2, handle, call.workspace, vendor_workspace_bytes);
}

cudaDataType data_type(Type type) {
  if (const std::optional<cudaDataType> known = cuda_type(type)) return *known;
  throw Error(ErrorKind::unsupported, "cuBLAS has no type " + std::string(name_of(type)));
}

cublasOperation_t operation_of(const GemmMatrix& matrix) {
  return matrix.conjugated ? CUBLAS_OP_C : matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

Matrix::Matrix(const client::Case& the_case, const GemmMatrix& matrix, i64 origin)
    : operand(matrix.operand),
      type(data_type(the_case.problem.tensors[operand].type)),
      operation(operation_of(matrix)),
      rows(narrow(matrix.rows)),
      columns(narrow(matrix.columns)),
      leading(narrow(matrix.leading)),
      batch_stride(matrix.batch_stride) {
  const i64 element_bytes = bytes_of(the_case.problem.tensors[operand].type);
  const i64 addresses = alignment_of(the_case, operand) | (batch_stride | origin) * element_bytes;
  alignment_bytes = static_cast<u32>(addresses & -addresses);
}

Gemm::Gemm(const client::Case& the_case, const GemmCall& call, const std::array<i64, operand_count>& origins)
    : m(narrow(call.m)),
      n(narrow(call.n)),
      k(narrow(call.k)),
      batches(narrow(call.batches)),
      a(the_case, call.left, origins[call.left.operand]),
      b(the_case, call.right, origins[call.right.operand]),
      c(the_case, call.c, origins[call.c.operand]),
      d(the_case, call.d, origins[operand_d]),
      compute(compute_type(the_case.problem)),
      scalar_type(the_case.problem.scalar_type()),
      alpha(the_case.scalar(the_case.alpha)),
      beta(the_case.scalar(the_case.beta)) {
  // Beside an fp8 D, cuBLASLt wants a 16-bit C, even one that it does not read.
  if (is_fp8(the_case.problem.tensors[operand_d].type) && is_zero(scalar_type, &beta)) c.type = CUDA_R_16BF;
}

}  // namespace gemmsmith::harness::cublas
