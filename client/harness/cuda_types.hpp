// The element types as NVIDIA's libraries name them.
#pragma once

#include <library_types.h>

#include <optional>

#include "generator/kernels/type.hpp"

namespace gemmsmith::harness {

inline std::optional<cudaDataType> cuda_type(Type type) {
  switch (type) {
    case Type::f16: return CUDA_R_16F;
    case Type::bf16: return CUDA_R_16BF;
    case Type::f32: return CUDA_R_32F;
    case Type::f64: return CUDA_R_64F;
    case Type::c64: return CUDA_C_32F;
    case Type::c128: return CUDA_C_64F;
    case Type::i8: return CUDA_R_8I;
    case Type::i32: return CUDA_R_32I;
    case Type::e4m3: return CUDA_R_8F_E4M3;
    case Type::e5m2: return CUDA_R_8F_E5M2;
    default: return std::nullopt;
  }
}

}  // namespace gemmsmith::harness
