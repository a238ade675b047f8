// A plain user of cuBLAS, run under the preload: over the real cuBLAS on a GPU, and over the mock on the host device.
#include <cmath>
#include <cstdlib>

#include "runtime/devices/cuda/driver.hpp"
#include "tests/cublas/fixture.hpp"

namespace gemmsmith {
namespace {

TEST_F(Preload, TakesEveryTypedForm) {
  expect_forms<__half>(cublasHgemm, cublasHgemmStridedBatched, cublasHgemmBatched);
  expect_forms<float>(cublasSgemm, cublasSgemmStridedBatched, cublasSgemmBatched);
  expect_forms<double>(cublasDgemm, cublasDgemmStridedBatched, cublasDgemmBatched);
  expect_forms<cuComplex>(cublasCgemm, cublasCgemmStridedBatched, cublasCgemmBatched);
  expect_forms<cuDoubleComplex>(cublasZgemm, cublasZgemmStridedBatched, cublasZgemmBatched);
  expect_forms<double>(cublasDgemm_64, cublasDgemmStridedBatched_64, cublasDgemmBatched_64);
}

TEST_F(Preload, TakesEveryMixedForm) {
  constexpr cudaDataType in = CUDA_R_16BF, out = CUDA_R_32F;
  const auto expect = [&](int count, const auto& call) { expect_product<__nv_bfloat16, float>(count, call); };
  expect(1, [&](const auto& p) {
    return cublasSgemmEx(handle, op_c, op_n, m, n, k, &two, p.a.get(), in, lda, p.b.get(), in, ldb, &three, p.c.get(),
                         out, ldc);
  });
  expect(batch, [&](const auto& p) {
    return cublasGemmStridedBatchedEx(handle, op_c, op_n, m, n, k, &two, p.a.get(), in, lda, stride_a, p.b.get(), in,
                                      ldb, stride_b, &three, p.c.get(), out, ldc, stride_c, batch, CUBLAS_COMPUTE_32F,
                                      any);
  });
  expect(batch, [&](const auto& p) {
    const auto untyped = [](const auto& pointers) { return (void* const*)pointers.get(); };
    return cublasGemmBatchedEx_64(handle, op_c, op_n, m, n, k, &two, untyped(p.a_pointers), in, lda,
                                  untyped(p.b_pointers), in, ldb, &three, untyped(p.c_pointers), out, ldc, batch,
                                  CUBLAS_COMPUTE_32F, any);
  });
  expect_product<std::int8_t, std::int32_t>(1, [&](const auto& p) {
    const std::int32_t alpha = 2, beta = 3;
    return cublasGemmEx_64(handle, op_c, op_n, m, n, k, &alpha, p.a.get(), CUDA_R_8I, lda, p.b.get(), CUDA_R_8I, ldb,
                           &beta, p.c.get(), CUDA_R_32I, ldc, CUBLAS_COMPUTE_32I, any);
  });
}

TEST_F(Preload, ReadsScalarsOnTheDeviceInThatPointerMode) {
  const Array<float> scalars(std::vector{2.0F, 3.0F});
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  expect_product<float>(1, [&](const auto& p) { return gemm(p, scalars.get(), scalars.get() + 1); });
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
  expect_product<float>(1, [&](const auto& p) { return gemm(p); });
}

TEST_F(Preload, KeepsAllOfF32UnlessTheMathModeAllowsLess) {
  const float needs_20_bits = 1 + 0x1p-20F, one = 1, zero = 0;
  const Array<float> a(std::vector<float>(64 * 64, needs_20_bits)), b(std::vector<float>(64 * 64, 1)), c(64 * 64, 0);
  const auto first = [&](int mode) {
    cublasSetMathMode(handle, static_cast<cublasMath_t>(mode));
    cublasSgemm(handle, op_n, op_n, 64, 64, 8, &one, a.get(), 64, b.get(), 64, &zero, c.get(), 64);
    EXPECT_EQ(went(), taken);
    return c.values()[0].real();
  };
  EXPECT_NEAR(first(CUBLAS_TF32_TENSOR_OP_MATH), 8, 1e-2);
  EXPECT_EQ(first(CUBLAS_DEFAULT_MATH), 8 * needs_20_bits);
  EXPECT_EQ(first(CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), 8 * needs_20_bits);
}

TEST_F(Preload, LeavesWhatItCannotHonourToCublas) {
  const Product<float> p;
  expect_forwarded(gemm(p, &two, &three, k - 1), unsupported, CUBLAS_STATUS_INVALID_VALUE);
  cublasSetMathMode(handle, CUBLAS_PEDANTIC_MATH);
  expect_forwarded(gemm(p), unsupported);
  cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH);
  cublasSetSmCountTarget(handle, 8);
  expect_forwarded(gemm(p), unsupported);
  cublasSetSmCountTarget(handle, 0);
  expect_forwarded(cublasGemmEx(handle, op_n, op_n, 2, 2, 2, &two, p.c.get(), CUDA_R_32F, 2, p.b.get(), CUDA_R_32F, 2,
                                &three, p.c.get(), CUDA_R_32F, 2, CUBLAS_COMPUTE_32F, any),
                   unsupported);  // C is also A
  cublasSgemmEx(handle, op_n, op_n, 1, 1, 1, &two, p.a.get(), CUDA_C_32F, 1, p.b.get(), CUDA_C_32F, 1, &three,
                p.c.get(), CUDA_C_32F, 1);
  EXPECT_EQ(went(), unsupported);  // its scalars are real
}

TEST_F(Preload, UsesTheHandlesWorkspaceUntilItsStreamIsSet) {
  constexpr int length = 1 << 18, room = 1 << 16;
  api::Problem dot;
  dot.set_tensor(GEMMSMITH_A, GEMMSMITH_F32, {'k'}, {length}).set_tensor(GEMMSMITH_B, GEMMSMITH_F32, {'k'}, {length});
  dot.set_tensor(GEMMSMITH_D, GEMMSMITH_F32, {}, {});
  const std::int64_t needed_bytes = api::Explanation(device(), dot).info().workspace_bytes;

  const Array<float> ones(std::vector<float>(length, 1)), sum(1, 0);
  const float zero = 0;
  for (const bool set_stream : {false, true}) {
    const Array<float> workspace(std::vector<float>(room, -1));
    cublasSetWorkspace(handle, workspace.get(), room * sizeof(float));
    if (set_stream) cublasSetStream(handle, nullptr);
    const cublasStatus_t status =
        cublasSgemm(handle, op_n, op_n, 1, 1, length, &two, ones.get(), 1, ones.get(), length, &zero, sum.get(), 1);
    expect_taken(status, sum.values(), {2.0 * length});
    const bool was_used = workspace.values() != std::vector<Value>(room, -1);
    EXPECT_EQ(was_used, !set_stream && needed_bytes > 0) << "the plan needs " << needed_bytes << " bytes";
  }
}

TEST_F(Preload, ObeysThePolicy) {
  EXPECT_EQ(set_policy("none"), GEMMSMITH_SUCCESS);
  EXPECT_EQ(set_policy("some"), GEMMSMITH_INVALID_ARGUMENT);
  expect_forwarded(gemm(Product<float>()), declined);
}

TEST_F(Preload, TakesByItselfWhatCublasIsSlowAt) {
  set_policy("auto");
  EXPECT_EQ(gemm(1001, 5003, 777), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(went(), taken);
}

TEST_F(Preload, LtTakesBatchesRowOrderAndASeparateD) {
  Matmul<float> p(CUDA_R_32F, CUDA_R_32F);
  p.set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_N);
  cublasLtMatrixLayoutInit(&p.layouts[0], CUDA_R_32F, m, k, lda);
  p.set(0, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
  const std::array<std::int64_t, 3> strides{stride_a, stride_b, stride_c};
  for (int operand = 0; operand < 3; ++operand) {
    p.set(operand, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
    p.set(operand, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, strides[operand]);
  }
  const Array<float> d(batch * stride_c, 3);
  const cublasStatus_t status = p.run(handle, d.get());
  expect_taken(status, d.values(), p.expected(batch));
  EXPECT_EQ(p.c.values(), p.c_before);
}

TEST_F(Preload, WorksOnTheCallersStreamSoThatAGraphHoldsIt) {
  if (device().device().is_gpu == 0) GTEST_SKIP() << "the host device has no streams";
  CUstream stream = nullptr;
  GS_CUDA_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  const Product<float> classic;
  Matmul<float> lt(CUDA_R_32F, CUDA_R_32F);
  cublasSetStream(handle, stream);

  CUgraph graph = nullptr;
  GS_CUDA_CALL(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  EXPECT_EQ(gemm(classic), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(lt.run(handle, nullptr, stream), CUBLAS_STATUS_SUCCESS);
  GS_CUDA_CALL(cuStreamEndCapture, stream, &graph);
  EXPECT_EQ(went(), (Counts{2, 0, 0}));
  EXPECT_TRUE(classic.c.values() == classic.c_before && lt.c.values() == lt.c_before);

  CUgraphExec executable = nullptr;
  GS_CUDA_CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
  GS_CUDA_CALL(cuGraphLaunch, executable, stream);
  device().synchronize(stream);
  EXPECT_EQ(classic.c.values(), classic.expected(1));
  EXPECT_EQ(lt.c.values(), lt.expected(1));

  cublasSetStream(handle, nullptr);
  GS_CUDA_CALL(cuGraphExecDestroy, executable);
  GS_CUDA_CALL(cuGraphDestroy, graph);
  GS_CUDA_CALL(cuStreamDestroy, stream);
}

TEST_F(Preload, LtAppliesBiasAndRelu) {
  Matmul<__nv_bfloat16> p(CUDA_R_16BF, CUDA_R_16BF);
  const Array<__nv_bfloat16> bias(m, 4);
  p.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
  p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.get());
  const cublasStatus_t status = p.run(handle);
  const auto finish = [&](Value value, int row) { return std::max(real(value + bias.values()[row]), 0.0); };
  expect_taken(status, p.c.values(), p.expected(1, 2, finish));
}

TEST_F(Preload, LtAppliesGelu) {
  Matmul<float> p(CUDA_R_32F, CUDA_R_32F);
  p.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU);
  EXPECT_EQ(p.run(handle), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(went(), taken);
  const auto gelu = [](Value x, int) { return x / 2.0 * (1.0 + tanh(0.7978845608 * (x + 0.044715 * x * x * x))); };
  const std::vector<Value> result = p.c.values(), expected = p.expected(1, 2, gelu);
  for (std::size_t i = 0; i < result.size(); ++i) EXPECT_NEAR(result[i].real(), expected[i].real(), 1e-5);
}

TEST_F(Preload, LtScalesFp8AndGivesItABf16Bias) {
  Matmul<__nv_fp8_e4m3, float> p(CUDA_R_8F_E4M3, CUDA_R_32F);
  const Array<float> scales(std::vector{0.25F, 6.0F});
  const Array<__nv_bfloat16> bias(m, 4);
  p.set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.get());
  p.set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.get() + 1);
  p.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.get());
  const cublasStatus_t status = p.run(handle);
  const auto finish = [&](Value value, int row) { return value + bias.values()[row]; };
  expect_taken(status, p.c.values(), p.expected(1, 2 * 0.25 * 6, finish));
}

TEST_F(Preload, LtLeavesModesThatItLacksToCublas) {
  const auto expect_left = [&](const auto& change) {
    Matmul<float> p(CUDA_R_32F, CUDA_R_32F);
    change(p);
    p.run(handle);
    EXPECT_EQ(went(), unsupported);
  };
  expect_left([](auto& p) { p.set(CUBLASLT_MATMUL_DESC_FILL_MODE, CUBLAS_FILL_MODE_LOWER); });
  expect_left([](auto& p) { p.set(CUBLASLT_MATMUL_DESC_TRANSC, CUBLAS_OP_T); });
  expect_left([](auto& p) { p.set(0, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_COL32); });
}

TEST_F(Preload, LtLeavesGradientsAndLargestValuesToCublas) {
  Matmul<float> p(CUDA_R_32F, CUDA_R_32F);
  const Array<float> second(64, 0);
  p.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BGRADA);
  p.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, second.get());
  p.run(handle);
  EXPECT_EQ(went(), unsupported);
  p.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
  p.set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, second.get());
  p.run(handle);
  EXPECT_EQ(went(), unsupported);
}

}  // namespace
}  // namespace gemmsmith
