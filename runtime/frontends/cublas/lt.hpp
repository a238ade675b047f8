// Reading cuBLASLt's descriptors.
#pragma once

#include <cublasLt.h>

#include "runtime/frontends/cublas/translate.hpp"

namespace gemmsmith::cublas {

// Attributes that only some versions of cuBLASLt 12 and 13 have. One build serves them all.
constexpr int layout_batch_mode = 8;
constexpr int in_counters_pointer = 29;
constexpr int out_counters_pointer = 30;
constexpr int a_scale_mode = 31;  // those of B, C and D follow
constexpr int d_out_scale_pointer = 36;
constexpr int alpha_batch_stride = 39;
constexpr int beta_batch_stride = 40;
constexpr int batch_invariance_flags = 41;
constexpr int batch_invariance_unset = 0x8000;  // the default, which leaves it to the environment
constexpr int strided_batch = 0;
constexpr int batch_of_pointers = 1;
constexpr int scale_scalar = 0;
constexpr int scale_outer_vector = 3;
constexpr int scale_vector_128 = 4;
constexpr int scale_block_128x128 = 5;

// An attribute that the loaded version lacks reads as zero, which in the others asks for nothing.

template <class Value>
Value get(cublasLtMatmulDesc_t descriptor, int attribute) {
  static Next next("cublasLtMatmulDescGetAttribute");
  Value value{};
  std::size_t written = 0;
  next(descriptor, attribute, static_cast<void*>(&value), sizeof(value), &written);
  return value;
}

template <class Value>
Value get(cublasLtMatrixLayout_t layout, int attribute) {
  static Next next("cublasLtMatrixLayoutGetAttribute");
  Value value{};
  std::size_t written = 0;
  next(layout, attribute, static_cast<void*>(&value), sizeof(value), &written);
  return value;
}

// These need the sizes and the matrices.
Obstacle read_epilogue(cublasLtMatmulDesc_t descriptor, Call& call);
Obstacle read_scales(cublasLtMatmulDesc_t descriptor, Call& call);

}  // namespace gemmsmith::cublas
