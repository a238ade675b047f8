// What the functions of cublas_v2.h share: a handle with a stream and modes, and column-major operands.
#pragma once

#include "runtime/frontends/cublas/translate.hpp"

#define GS_BOTH_WIDTHS(FORM, name, ...)      \
  FORM(name, int __VA_OPT__(, ) __VA_ARGS__) \
  FORM(name##_64, int64_t __VA_OPT__(, ) __VA_ARGS__)

namespace gemmsmith::cublas {

struct Operand {
  const void* pointer;
  cudaDataType type;
  i64 ld;
  i64 stride = 0;
};

/// The arguments of a GEMM.
struct Request {
  cublasHandle_t handle;
  cublasOperation_t transa;
  cublasOperation_t transb;
  i64 m;
  i64 n;
  i64 k;
  const void* alpha;
  const void* beta;
  Operand a;
  Operand b;
  Operand c;
  cublasComputeType_t compute;
  i64 batch = 1;
  bool of_pointers = false;
  bool real_scalars = false;  // whatever the operands' types

  /// Reads all but alpha and beta.
  Obstacle read_product(Call& call) const;
  Obstacle operator()(Call& call) const;
};

/// Takes the stream and the modes, which may change between any two calls. Needs the matrices' types.
Obstacle read_handle(cublasHandle_t handle, cublasComputeType_t compute, Call& call);

/// `rows` and `columns` are those of op(matrix).
Obstacle read_operand(const Operand& operand, cublasOperation_t trans, i64 rows, i64 columns, gemm::Matrix& matrix);

}  // namespace gemmsmith::cublas
