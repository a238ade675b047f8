// What cublasLtMatmul fuses with its product: scales, a bias, an activation and a second output.
#include "runtime/frontends/cublas/lt.hpp"

namespace gemmsmith::cublas {
namespace {

bool is_fp8(const gemm::Matrix& matrix) { return matrix.type == GEMMSMITH_E4M3 || matrix.type == GEMMSMITH_E5M2; }

Obstacle read_bias(cublasLtMatmulDesc_t descriptor, Call& call) {
  gemm::Gemm& gemm = call.gemm;
  std::optional<gemmsmith_type> type = gemm.matrices[GEMMSMITH_D].type;
  if (const auto stated = get<std::int32_t>(descriptor, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE); stated >= 0) {
    type = type_of(static_cast<cudaDataType>(stated));
  } else if (is_fp8(gemm.matrices[GEMMSMITH_A])) {
    type = gemm.matrices[GEMMSMITH_C].type == GEMMSMITH_F16 ? GEMMSMITH_F16 : GEMMSMITH_BF16;
  }
  if (!type) return "the bias's type";
  if (gemm.pointer_batch != 0) return "a bias with a batch of pointers";

  call.arguments.bias = get<const void*>(descriptor, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  if (call.arguments.bias == nullptr) return "a null bias";
  gemm.has_bias = 1;
  gemm.bias = {.row_stride = 1,
               .batch_stride = gemm.batch > 1 ? get<i64>(descriptor, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE) : 0,
               .type = *type,
               .alignment_bytes = gemm::alignment_bytes_of(call.arguments.bias)};
  return nullptr;
}

/// Needs the bias.
Obstacle read_second_output(cublasLtMatmulDesc_t descriptor, Call& call) {
  const gemm::Gemm& gemm = call.gemm;
  const auto stated = get<std::int32_t>(descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE);
  const std::optional<gemmsmith_type> type =
      stated >= 0 ? type_of(static_cast<cudaDataType>(stated)) : gemm.matrices[GEMMSMITH_D].type;
  if (!type || gemm::bytes_of(*type) == 1) return "the second output's type";
  if (get<void*>(descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER) != nullptr ||
      get<void*>(descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER) != nullptr) {
    return "a scale for the second output, or its largest value";
  }
  if (gemm.pointer_batch != 0) return "a second output with a batch of pointers";
  if (gemm.matrices[GEMMSMITH_D].row_stride != 1) return "a second output with a D in row order";

  const void* const pointer = get<void*>(descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER);
  const auto ld = get<i64>(descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD);
  if (pointer == nullptr || ld < gemm.m) return "a null second output, or too small a leading dimension for it";
  call.before_gelu = gemm::column_major(*type, gemm::Operation::none, pointer, ld);
  if (gemm.batch > 1) {
    call.before_gelu->batch_stride = get<i64>(descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE);
  }
  call.arguments.operands[Task::second_output] = pointer;
  call.arguments.operands[Task::named_bias] = std::exchange(call.arguments.bias, nullptr);
  return nullptr;
}

/// cuBLASLt defines these layouts only within the limits that are checked here.
Obstacle read_array_of_scales(int mode, int operand, const float* scales, Call& call) {
  const gemm::Gemm& gemm = call.gemm;
  if (operand > GEMMSMITH_B || mode < scale_outer_vector || mode > scale_block_128x128) return "the mode of a scale";
  if (gemm.batch > 1) return "scales for rows or blocks in a batch";
  if (gemm::alignment_bytes_of(scales) < gemm::full_alignment_bytes) return "scales that are not aligned to 16 bytes";
  if (mode != scale_outer_vector) {
    const gemm::Matrix& matrix = gemm.matrices[operand];
    const i64 term_stride = operand == GEMMSMITH_A ? matrix.column_stride : matrix.row_stride;
    if (term_stride != 1) return "scales for blocks of an operand whose terms are not adjacent";
    if (gemm.m % 4 != 0 || gemm.n % 4 != 0 || gemm.k == 0) return "scales for blocks with these sizes";
  }
  call.scalings[operand] = mode == scale_outer_vector ? Scaling::lines
                           : mode == scale_vector_128 ? Scaling::segments
                                                      : Scaling::blocks;
  call.arguments.operands[GEMMSMITH_SCALES_A + operand] = scales;
  return nullptr;
}

}  // namespace

Obstacle read_epilogue(cublasLtMatmulDesc_t descriptor, Call& call) {
  const auto epilogue = get<std::uint32_t>(descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE);
  switch (epilogue) {
    case CUBLASLT_EPILOGUE_DEFAULT:
    case CUBLASLT_EPILOGUE_BIAS: break;
    case CUBLASLT_EPILOGUE_RELU:
    case CUBLASLT_EPILOGUE_RELU_BIAS: call.gemm.activation = GEMMSMITH_ACTIVATION_RELU; break;
    case CUBLASLT_EPILOGUE_GELU:
    case CUBLASLT_EPILOGUE_GELU_AUX:
    case CUBLASLT_EPILOGUE_GELU_AUX_BIAS:
    case CUBLASLT_EPILOGUE_GELU_BIAS: call.gemm.activation = GEMMSMITH_ACTIVATION_GELU; break;
    default: return "an epilogue with a gradient or a mask of bits";
  }
  if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) {
    if (const Obstacle obstacle = read_bias(descriptor, call)) return obstacle;
  }
  const bool has_second = epilogue == CUBLASLT_EPILOGUE_GELU_AUX || epilogue == CUBLASLT_EPILOGUE_GELU_AUX_BIAS;
  return has_second ? read_second_output(descriptor, call) : nullptr;
}

Obstacle read_scales(cublasLtMatmulDesc_t descriptor, Call& call) {
  if (get<void*>(descriptor, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER) != nullptr) return "the largest value of D";
  const auto& matrices = call.gemm.matrices;
  const std::array scales{&call.arguments.scale_a, &call.arguments.scale_b, &call.arguments.scale_c,
                          &call.arguments.scale_d};
  for (int operand = 0; operand < std::ssize(scales); ++operand) {
    const auto* scale = get<const float*>(descriptor, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER + operand);
    if (scale == nullptr) continue;
    if (!is_fp8(matrices[operand])) return "a scale for an operand that is not fp8";
    if (call.gemm.pointer_batch != 0) return "scales with a batch of pointers";
    if (const auto mode = get<std::int32_t>(descriptor, a_scale_mode + operand); mode != scale_scalar) {
      if (const Obstacle obstacle = read_array_of_scales(mode, operand, scale, call)) return obstacle;
    } else {
      *scales[operand] = scale;
      call.gemm.scaled = 1;
    }
  }
  const bool computes_scales = is_fp8(matrices[GEMMSMITH_D]) && get<void*>(descriptor, d_out_scale_pointer) != nullptr;
  return computes_scales ? "scales that are computed for D" : nullptr;
}

}  // namespace gemmsmith::cublas
