// A case as one column-major call, such as a strided-batched GEMM, which is what a vendor's BLAS can be asked for.
#pragma once

#include "client/harness/geometry.hpp"

namespace gemmsmith::harness {

struct GemmMatrix {
  Operand operand = operand_a;  // the case's own: the two inputs trade places when D is row-major
  bool transposed = false;
  bool conjugated = false;  // only if it is transposed too
  i64 rows = 0;             // as stored
  i64 columns = 0;
  i64 leading = 0;
  i64 batch_stride = 0;
};

/// `d = alpha * op(left) * op(right) + beta * c`. If C is not read, or is in place, `c` is `d`.
struct GemmCall {
  i64 m = 1, n = 1, k = 1, batches = 1;
  GemmMatrix left, right, c, d;
};

/// Indices fold into one where their strides allow, but a batch index stays one even if it has a zero stride, as it
/// would in the user's own call. Throws `unsupported`, saying why, if there is no such call.
GemmCall as_gemm_call(const client::Case& the_case);

/// TRSM or TRMM, from `b` to `d`.
struct TriangularCall {
  bool solves = false, unit = false, on_left = true;
  Uplo uplo = Uplo::lower;  // of `a` as it is stored
  GemmMatrix a, b, d;
};

/// SYRKX or HERKX: one triangle of a GEMM in place, just one of whose inputs is transposed.
struct RankUpdate {
  Uplo uplo = Uplo::lower;
  bool hermitian = false;
  GemmCall gemm;
};

// Likewise, for a triangular A and for a triangular output.
TriangularCall as_triangular_call(const client::Case& the_case);
RankUpdate as_rank_update(const client::Case& the_case);

}  // namespace gemmsmith::harness
