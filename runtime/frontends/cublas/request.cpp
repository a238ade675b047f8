#include "runtime/frontends/cublas/request.hpp"

#include <algorithm>

#include "runtime/frontends/cublas/workspace.hpp"

namespace gemmsmith::cublas {

Obstacle read_handle(cublasHandle_t handle, cublasComputeType_t compute, Call& call) {
  static Next get_stream("cublasGetStream_v2");
  static Next get_pointer_mode("cublasGetPointerMode_v2");
  static Next get_math_mode("cublasGetMathMode");
  static Next get_sm_count_target("cublasGetSmCountTarget");
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode{};
  cublasMath_t math_mode{};
  int sm_count_target = 0;
  if (handle == nullptr || get_stream(handle, &stream) != CUBLAS_STATUS_SUCCESS ||
      get_pointer_mode(handle, &pointer_mode) != CUBLAS_STATUS_SUCCESS ||
      get_math_mode(handle, &math_mode) != CUBLAS_STATUS_SUCCESS ||
      get_sm_count_target(handle, &sm_count_target) != CUBLAS_STATUS_SUCCESS) {
    return "a handle that cannot be read";
  }
  if (sm_count_target != 0) return "a target for the count of SMs";

  switch (math_mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) {  // partial sums here are never narrowed
    case CUBLAS_DEFAULT_MATH: break;
    case CUBLAS_TF32_TENSOR_OP_MATH:
      if (compute == CUBLAS_COMPUTE_32F) compute = CUBLAS_COMPUTE_32F_FAST_TF32;
      break;
    case CUBLAS_TENSOR_OP_MATH:  // it only matters to wide operands, which it lets cuBLAS round to f16
      if (gemm::bytes_of(call.gemm.matrices[GEMMSMITH_A].type) <= 2) break;
      [[fallthrough]];
    default: return "a pedantic, down-converting or emulated math mode";
  }

  const Workspace workspace = workspace_of(handle);
  call.arguments.workspace = workspace.memory;
  call.arguments.workspace_bytes = workspace.bytes;
  call.arguments.stream = stream;
  call.gemm.device_scalars = pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
  return set_compute(call, compute);
}

Obstacle read_operand(const Operand& operand, cublasOperation_t trans, i64 rows, i64 columns, gemm::Matrix& matrix) {
  const std::optional<gemmsmith_type> type = type_of(operand.type);
  const std::optional<gemm::Operation> operation = operation_of(trans);
  if (!type || type == GEMMSMITH_E4M3 || type == GEMMSMITH_E5M2) return "an operand's type";
  if (!operation) return "an operation that is not N, T or C";
  if (operand.ld < std::max<i64>(trans == CUBLAS_OP_N ? rows : columns, 1)) return "too small a leading dimension";
  matrix = gemm::column_major(*type, *operation, operand.pointer, operand.ld);
  matrix.batch_stride = operand.stride;
  return nullptr;
}

Obstacle Request::read_product(Call& call) const {
  call.gemm = {.m = m, .n = n, .k = k, .batch = batch};
  call.arguments = {.a = a.pointer, .b = b.pointer, .c = c.pointer, .d = const_cast<void*>(c.pointer)};
  auto& matrices = call.gemm.matrices;
  if (const Obstacle obstacle = read_operand(a, transa, m, k, matrices[GEMMSMITH_A])) return obstacle;
  if (const Obstacle obstacle = read_operand(b, transb, k, n, matrices[GEMMSMITH_B])) return obstacle;
  if (const Obstacle obstacle = read_operand(c, CUBLAS_OP_N, m, n, matrices[GEMMSMITH_C])) return obstacle;
  matrices[GEMMSMITH_D] = matrices[GEMMSMITH_C];
  if (real_scalars && gemm::is_complex(matrices[GEMMSMITH_A].type)) return "an operand's type";

  if (const Obstacle obstacle = set_batch(call, of_pointers)) return obstacle;
  return read_handle(handle, compute, call);
}

Obstacle Request::operator()(Call& call) const {
  if (const Obstacle obstacle = read_product(call)) return obstacle;
  return set_scalars(call, alpha, beta, compute == CUBLAS_COMPUTE_16F);
}

}  // namespace gemmsmith::cublas
