// cublasLtMatmul, whose problem is read back from its descriptors. The algorithm that the caller chose is ignored.
#include <algorithm>

#include "runtime/frontends/cublas/lt.hpp"

namespace gemmsmith::cublas {
namespace {

/// op(matrix), as a layout describes it.
struct Layout {
  i64 rows = 0;
  i64 columns = 0;
  i64 batch = 0;
  int batch_mode = strided_batch;

  bool operator==(const Layout&) const = default;
};

Obstacle read_matrix(cublasLtMatrixLayout_t descriptor, cublasOperation_t trans, const void* pointer, Layout& layout,
                     gemm::Matrix& matrix) {
  if (descriptor == nullptr) return "a null layout";
  const std::optional<gemmsmith_type> type = type_of(get<cudaDataType>(descriptor, CUBLASLT_MATRIX_LAYOUT_TYPE));
  const std::optional<gemm::Operation> operation = operation_of(trans);
  const auto order = get<cublasLtOrder_t>(descriptor, CUBLASLT_MATRIX_LAYOUT_ORDER);
  if (!type) return "an operand's type";
  if (!operation) return "an operation that is not N, T or C";
  if (order != CUBLASLT_ORDER_COL && order != CUBLASLT_ORDER_ROW) return "a tiled order";
  if (gemm::is_complex(*type) && get<i64>(descriptor, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET) != 0) {
    return "planar complex numbers";
  }

  layout = {.rows = get<i64>(descriptor, CUBLASLT_MATRIX_LAYOUT_ROWS),
            .columns = get<i64>(descriptor, CUBLASLT_MATRIX_LAYOUT_COLS),
            .batch = get<std::int32_t>(descriptor, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
            .batch_mode = get<std::int32_t>(descriptor, layout_batch_mode)};
  const auto ld = get<i64>(descriptor, CUBLASLT_MATRIX_LAYOUT_LD);
  if (ld < std::max<i64>(order == CUBLASLT_ORDER_COL ? layout.rows : layout.columns, 1)) {
    return "too small a leading dimension";
  }
  matrix = gemm::column_major(*type, *operation, pointer, ld);
  if (layout.batch > 1) matrix.batch_stride = get<i64>(descriptor, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
  if (order == CUBLASLT_ORDER_ROW) std::swap(matrix.row_stride, matrix.column_stride);
  if (trans != CUBLAS_OP_N) std::swap(layout.rows, layout.columns);
  return nullptr;
}

Obstacle read_modes(cublasLtMatmulDesc_t descriptor, Call& call) {
  const auto pointer_mode = get<cublasLtPointerMode_t>(descriptor, CUBLASLT_MATMUL_DESC_POINTER_MODE);
  call.gemm.device_scalars = pointer_mode == CUBLASLT_POINTER_MODE_DEVICE;
  if (pointer_mode != CUBLASLT_POINTER_MODE_HOST && call.gemm.device_scalars == 0) return "a vector of alphas";
  if (get<cublasOperation_t>(descriptor, CUBLASLT_MATMUL_DESC_TRANSC) != CUBLAS_OP_N) return "a transposed C";
  if (get<cublasFillMode_t>(descriptor, CUBLASLT_MATMUL_DESC_FILL_MODE) != CUBLAS_FILL_MODE_FULL) return "a fill mode";
  if (get<std::int32_t>(descriptor, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET) != 0) return "a target for the count of SMs";
  if (get<void*>(descriptor, in_counters_pointer) != nullptr ||
      get<void*>(descriptor, out_counters_pointer) != nullptr) {
    return "counters of chunks";
  }
  if (call.gemm.batch > 1 &&
      (get<i64>(descriptor, alpha_batch_stride) != 0 || get<i64>(descriptor, beta_batch_stride) != 0)) {
    return "an alpha or a beta for each product of a batch";
  }
  if ((get<std::int32_t>(descriptor, batch_invariance_flags) & ~batch_invariance_unset) != 0) return "batch invariance";
  return set_compute(call, get<cublasComputeType_t>(descriptor, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE));
}

struct LtRequest {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t descriptor;
  std::array<cublasLtMatrixLayout_t, 4> layouts;  // by gemmsmith_operand
  gemmsmith_arguments arguments;

  Obstacle read_matrices(Call& call) const;
  Obstacle operator()(Call& call) const;
};

Obstacle LtRequest::read_matrices(Call& call) const {
  const std::array operations{get<cublasOperation_t>(descriptor, CUBLASLT_MATMUL_DESC_TRANSA),
                              get<cublasOperation_t>(descriptor, CUBLASLT_MATMUL_DESC_TRANSB), CUBLAS_OP_N,
                              CUBLAS_OP_N};
  const std::array<const void*, 4> pointers{arguments.a, arguments.b, arguments.c, arguments.d};
  std::array<Layout, 4> read;
  for (std::size_t operand = 0; operand < read.size(); ++operand) {
    const Obstacle obstacle = read_matrix(layouts[operand], operations[operand], pointers[operand], read[operand],
                                          call.gemm.matrices[operand]);
    if (obstacle != nullptr) return obstacle;
  }

  const auto& [a, b, c, d] = read;
  if (a != Layout{d.rows, a.columns, d.batch, d.batch_mode} ||
      b != Layout{a.columns, d.columns, d.batch, d.batch_mode} || c != d) {
    return "layouts that do not agree";
  }
  if (d.batch_mode != strided_batch && d.batch_mode != batch_of_pointers) return "a batch of groups";
  call.gemm.m = d.rows;
  call.gemm.n = d.columns;
  call.gemm.k = a.columns;
  call.gemm.batch = d.batch;
  return set_batch(call, d.batch_mode == batch_of_pointers);
}

Obstacle LtRequest::operator()(Call& call) const {
  if (handle == nullptr || descriptor == nullptr) return "a null handle or descriptor";
  call.arguments = arguments;
  if (const Obstacle obstacle = read_matrices(call)) return obstacle;
  if (const Obstacle obstacle = read_modes(descriptor, call)) return obstacle;
  if (const Obstacle obstacle = read_epilogue(descriptor, call)) return obstacle;
  if (const Obstacle obstacle = read_scales(descriptor, call)) return obstacle;

  const gemmsmith_type a = call.gemm.matrices[GEMMSMITH_A].type;
  const std::optional<gemmsmith_type> scalar = type_of(get<cudaDataType>(descriptor, CUBLASLT_MATMUL_DESC_SCALE_TYPE));
  const bool are_f16 = scalar == GEMMSMITH_F16 && a == GEMMSMITH_F16;
  if (!are_f16 && scalar != gemm::scalar_type_of(a)) return "the type of alpha and beta";
  return set_scalars(call, arguments.alpha, arguments.beta, are_f16);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" GEMMSMITH_API cublasStatus_t
cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void* alpha, const void* a,
               cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
               const void* c, cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
               const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  static Next next("cublasLtMatmul");
  const LtRequest request{.handle = handle,
                          .descriptor = descriptor,
                          .layouts = {a_layout, b_layout, c_layout, d_layout},
                          .arguments = {.alpha = alpha,
                                        .a = a,
                                        .b = b,
                                        .beta = beta,
                                        .c = c,
                                        .d = d,
                                        .workspace = workspace,
                                        .workspace_bytes = static_cast<i64>(workspace_bytes),
                                        .stream = stream}};
  return intercept(next, request, handle, descriptor, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout,
                   algorithm, workspace, workspace_bytes, stream);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace gemmsmith::cublas
