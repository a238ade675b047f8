#include "runtime/devices/cuda/tensor_map.hpp"

#include <string>

#include "runtime/devices/cuda/driver.hpp"

namespace gemmsmith::cuda {
namespace {

static_assert(sizeof(kernels::TensorMap) == sizeof(CUtensorMap) && alignof(kernels::TensorMap) >= alignof(CUtensorMap));

/// Other copies only move bits, so the size is all that matters.
CUtensorMapDataType data_type_of(const TensorMapShape& shape) {
  if (shape.rounds_to_tf32) return CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  switch (shape.element_bytes) {
    case 1: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    case 2: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case 4: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

CUtensorMapSwizzle swizzle_of(int bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

CUtensorMapL2promotion promotion_of(int bytes) {
  switch (bytes) {
    case 64: return CU_TENSOR_MAP_L2_PROMOTION_L2_64B;
    case 128: return CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    case 256: return CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
    default: return CU_TENSOR_MAP_L2_PROMOTION_NONE;
  }
}

std::string describe(const TensorMapShape& shape, const void* address) {
  const auto list = [&](const auto& values) {
    std::string text;
    for (int i = 0; i < shape.rank; ++i) text += (i == 0 ? "" : ", ") + std::to_string(values.at(i));
    return "[" + text + "]";
  };
  return "cuTensorMapEncodeTiled (elements of " + std::to_string(shape.element_bytes) + " bytes, extents " +
         list(shape.extents) + ", strides in bytes " + list(shape.stride_bytes) + ", box " + list(shape.box) +
         ", swizzle " + std::to_string(shape.swizzle_bytes) + ", address " +
         std::to_string(reinterpret_cast<u64>(address) % 256) + " modulo 256)";
}

}  // namespace

void encode_tensor_map(const TensorMapShape& shape, const void* address, kernels::TensorMap& map) {
  const CUresult result = driver().cuTensorMapEncodeTiled(
      reinterpret_cast<CUtensorMap*>(&map), data_type_of(shape), shape.rank, const_cast<void*>(address),
      shape.extents.data(), shape.stride_bytes.data() + 1, shape.box.data(), shape.steps.data(),
      CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(shape.swizzle_bytes), promotion_of(shape.l2_promotion_bytes),
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS) fail(result, describe(shape, address).c_str());
}

}  // namespace gemmsmith::cuda
