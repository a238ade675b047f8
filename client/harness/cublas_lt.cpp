// A GEMM by the algorithms that cuBLASLt's heuristic ranks first.
#include "client/harness/cublas_library.hpp"
#include "client/harness/peers.hpp"

namespace gemmsmith::harness::cublas {
namespace {

Shared<cublasLtMatmulDesc_t> describe_product(const Gemm& gemm) {
  cublasLtMatmulDesc_t product = nullptr;
  GS_CUBLAS_CALL(cublasLtMatmulDescCreate, &product, gemm.compute, data_type(gemm.scalar_type));
  Shared<cublasLtMatmulDesc_t> owner(product, functions().cublasLtMatmulDescDestroy);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, std::int32_t value) {
    GS_CUBLAS_CALL(cublasLtMatmulDescSetAttribute, product, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, gemm.a.operation);
  set(CUBLASLT_MATMUL_DESC_TRANSB, gemm.b.operation);
  return owner;
}

Shared<cublasLtMatrixLayout_t> describe_layout(const Matrix& matrix, std::int32_t batches) {
  cublasLtMatrixLayout_t layout = nullptr;
  GS_CUBLAS_CALL(cublasLtMatrixLayoutCreate, &layout, matrix.type, matrix.rows, matrix.columns, matrix.leading);
  Shared<cublasLtMatrixLayout_t> owner(layout, functions().cublasLtMatrixLayoutDestroy);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    GS_CUBLAS_CALL(cublasLtMatrixLayoutSetAttribute, layout, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{matrix.batch_stride});
  return owner;
}

Shared<cublasLtMatmulPreference_t> describe_conditions(const Gemm& gemm) {
  cublasLtMatmulPreference_t preference = nullptr;
  GS_CUBLAS_CALL(cublasLtMatmulPreferenceCreate, &preference);
  Shared<cublasLtMatmulPreference_t> owner(preference, functions().cublasLtMatmulPreferenceDestroy);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    GS_CUBLAS_CALL(cublasLtMatmulPreferenceSetAttribute, preference, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{vendor_workspace_bytes});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, gemm.a.alignment_bytes);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, gemm.b.alignment_bytes);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, gemm.c.alignment_bytes);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, gemm.d.alignment_bytes);
  return owner;
}

void set_scale_modes([[maybe_unused]] cublasLtMatmulDesc_t product, [[maybe_unused]] const Gemm& gemm,
                     [[maybe_unused]] const Problem& problem) {
#if CUBLAS_VERSION >= 120900
  for (const auto& [input, attribute] : {std::pair(gemm.a.operand, CUBLASLT_MATMUL_DESC_A_SCALE_MODE),
                                         std::pair(gemm.b.operand, CUBLASLT_MATMUL_DESC_B_SCALE_MODE)}) {
    const std::optional<ScaleForm> form = scale_form(problem, input);
    if (!form || form->strides != problem.tensor(scales_of(input)).strides) {
      throw Error(ErrorKind::unsupported, "cuBLASLt has no mode for these scales");
    }
    const std::int32_t mode = form->kind == ScaleForm::Kind::rows         ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F
                              : form->kind == ScaleForm::Kind::row_blocks ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F
                                                                          : CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
    GS_CUBLAS_CALL(cublasLtMatmulDescSetAttribute, product, attribute, &mode, sizeof mode);
  }
#else
  throw Error(ErrorKind::unsupported, "gemmsmith was built with a cuBLASLt that has no arrays of scales");
#endif
}

void set_scales(cublasLtMatmulDesc_t product, const void* a, const void* b) {
  GS_CUBLAS_CALL(cublasLtMatmulDescSetAttribute, product, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, &a, sizeof a);
  GS_CUBLAS_CALL(cublasLtMatmulDescSetAttribute, product, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, &b, sizeof b);
}

}  // namespace

std::vector<Run> lt_runs(cublasLtHandle_t handle, const Gemm& gemm, int most, const Problem* scaled) {
  const auto product = describe_product(gemm);
  if (scaled != nullptr) {
    set_scale_modes(product.get(), gemm, *scaled);
    const auto* aligned = reinterpret_cast<const void*>(allocation_alignment);  // the heuristic reads no scale
    set_scales(product.get(), aligned, aligned);
  }
  const auto a = describe_layout(gemm.a, gemm.batches);
  const auto b = describe_layout(gemm.b, gemm.batches);
  const auto d = describe_layout(gemm.d, gemm.batches);
  const bool c_is_d = gemm.c.operand == operand_d && gemm.c.type == gemm.d.type;
  const auto c = c_is_d ? d : describe_layout(gemm.c, gemm.batches);

  std::vector<cublasLtMatmulHeuristicResult_t> results(most);
  int count = 0;
  GS_CUBLAS_CALL(cublasLtMatmulAlgoGetHeuristic, handle, product.get(), a.get(), b.get(), c.get(), d.get(),
                 describe_conditions(gemm).get(), most, results.data(), &count);
  if (count == 0) throw Error(ErrorKind::unsupported, "cuBLASLt has no algorithm for this problem");

  std::vector<Run> runs(count);
  for (int i = 0; i < count; ++i) {
    runs[i] = [=, has_scales = scaled != nullptr, algorithm = results[i].algo](const Call& call) {
      if (has_scales) {
        set_scales(product.get(), call.extras[scales_of(gemm.a.operand)], call.extras[scales_of(gemm.b.operand)]);
      }
      const void* addend = c_is_d || gemm.c.operand == operand_c ? call.operand(gemm.c.operand) : nullptr;
      GS_CUBLAS_CALL(cublasLtMatmul, handle, product.get(), &gemm.alpha, call.operand(gemm.a.operand), a.get(),
                     call.operand(gemm.b.operand), b.get(), &gemm.beta, addend, c.get(), call.d, d.get(), &algorithm,
                     call.workspace, vendor_workspace_bytes, static_cast<cudaStream_t>(call.stream));
    };
  }
  return runs;
}

}  // namespace gemmsmith::harness::cublas
