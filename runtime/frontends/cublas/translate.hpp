// cuBLAS's types, operations and scalars in gemmsmith's terms, for the classic interface and cuBLASLt alike.
#pragma once

#include "generator/support/environment.hpp"
#include "runtime/frontends/cublas/dispatch.hpp"

namespace gemmsmith::cublas {

inline std::optional<gemmsmith_type> type_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_16F: return GEMMSMITH_F16;
    case CUDA_R_16BF: return GEMMSMITH_BF16;
    case CUDA_R_32F: return GEMMSMITH_F32;
    case CUDA_R_64F: return GEMMSMITH_F64;
    case CUDA_C_32F: return GEMMSMITH_C64;
    case CUDA_C_64F: return GEMMSMITH_C128;
    case CUDA_R_8I: return GEMMSMITH_I8;
    case CUDA_R_32I: return GEMMSMITH_I32;
    case CUDA_R_8F_E4M3: return GEMMSMITH_E4M3;
    case CUDA_R_8F_E5M2: return GEMMSMITH_E5M2;
    default: return std::nullopt;
  }
}

inline std::optional<gemm::Operation> operation_of(cublasOperation_t operation) {
  switch (operation) {
    case CUBLAS_OP_N: return gemm::Operation::none;
    case CUBLAS_OP_T: return gemm::Operation::transpose;
    case CUBLAS_OP_C: return gemm::Operation::adjoint;
    default: return std::nullopt;
  }
}

/// What the environment asks of cuBLAS.
struct Switches {
  bool forbids_tf32 = environment_text("NVIDIA_TF32_OVERRIDE") == "0";
  bool batch_invariance = environment_switch("CUBLAS_BATCH_INVARIANCE_FLAGS", false);
  bool emulates_single = environment_switch("CUBLAS_EMULATE_SINGLE_PRECISION", false);
  bool emulates_double = environment_switch("CUBLAS_EMULATE_DOUBLE_PRECISION", false);
};

inline const Switches& switches() {
  static const Switches read;
  return read;
}

/// Needs the matrices' types. Sums are never less accurate than asked: those of CUBLAS_COMPUTE_16F are f32.
inline Obstacle set_compute(Call& call, cublasComputeType_t compute) {
  const gemmsmith_type a = call.gemm.matrices[GEMMSMITH_A].type;
  const gemmsmith_type sum = gemm::scalar_type_of(a);
  const bool sums_f32 = sum == GEMMSMITH_F32 || sum == GEMMSMITH_C64;
  const bool sums_f64 = sum == GEMMSMITH_F64 || sum == GEMMSMITH_C128;
  if (switches().batch_invariance) return "batch invariance";
  if ((switches().emulates_single && sums_f32 && sum == a) || (switches().emulates_double && sums_f64)) {
    return "emulation, which the environment asks for";
  }
  const auto only_if = [](bool fits) { return fits ? nullptr : "a compute type that does not go with the operands"; };
  switch (compute) {
    case CUBLAS_COMPUTE_16F: return only_if(a == GEMMSMITH_F16 && call.gemm.matrices[GEMMSMITH_D].type == a);
    case CUBLAS_COMPUTE_32F: return only_if(sums_f32);
    case CUBLAS_COMPUTE_32F_FAST_TF32:
      if (sum == a && !switches().forbids_tf32) call.gemm.compute = GEMMSMITH_COMPUTE_TF32;
      return only_if(sums_f32);
    case CUBLAS_COMPUTE_64F: return only_if(sums_f64);
    case CUBLAS_COMPUTE_32I: return only_if(a == GEMMSMITH_I8);
    default: return "a pedantic, down-converting or emulated compute type";
  }
}

/// Needs the matrices, and `device_scalars`.
inline Obstacle set_scalars(Call& call, const void* alpha, const void* beta, bool are_f16) {
  gemm::Gemm& gemm = call.gemm;
  if (alpha == nullptr || beta == nullptr) return "a null alpha or beta";
  if (are_f16) {
    if (gemm.device_scalars != 0) return "f16 scalars in device memory";
    alpha = new (&call.widened[0]) float(__half2float(*static_cast<const __half*>(alpha)));
    beta = new (&call.widened[1]) float(__half2float(*static_cast<const __half*>(beta)));
  }
  call.arguments.alpha = alpha;
  call.arguments.beta = beta;
  gemm.reads_c =
      gemm.device_scalars != 0 || !gemm::is_zero(gemm::scalar_type_of(gemm.matrices[GEMMSMITH_A].type), beta);
  if (gemm.reads_c == 0) gemm.matrices[GEMMSMITH_C] = gemm.matrices[GEMMSMITH_D];
  return nullptr;
}

/// Drops what must not set two problems apart, or cannot be known. Needs the sizes and the matrices.
inline Obstacle set_batch(Call& call, bool of_pointers) {
  gemm::Gemm& gemm = call.gemm;
  if (gemm.m <= 0 || gemm.n <= 0 || gemm.k < 0 || gemm.batch <= 0) return "an empty or negative size";
  gemm.pointer_batch = of_pointers;
  for (gemm::Matrix& matrix : gemm.matrices) {
    if (gemm.batch == 1 || of_pointers) matrix.batch_stride = 0;
    if (of_pointers) matrix.alignment_bytes = static_cast<std::int16_t>(gemm::bytes_of(matrix.type));
  }
  return nullptr;
}

}  // namespace gemmsmith::cublas
