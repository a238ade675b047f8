// The preload between a mock of cuBLAS and a mock of the driver, which sees the stream that each kernel goes to.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <gemmsmith/cublas_preload.h>
#include <gtest/gtest.h>

#include "tests/runtime/mock_driver.hpp"

namespace gemmsmith {
namespace {

std::vector<CUstream> streams_of_launches() {
  std::vector<CUstream> streams;
  for (auto& [name, stream] : mock_driver::take_calls()) {
    EXPECT_NE(name, "cuStreamSynchronize");
    if (name == "cuLaunchKernelEx") streams.push_back(stream);
  }
  return streams;
}

TEST(PreloadOverAMockDriver, LaunchesOnTheStreamOfEachCall) {
  mock_driver::context_stack() = {mock_driver::primary_context(1)};
  ASSERT_EQ(gemmsmith_cublas_set_policy("all"), GEMMSMITH_SUCCESS);
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  cublasLtMatmulDescOpaque_t descriptor{};
  cublasLtMatrixLayoutOpaque_t layout{};
  cublasLtMatmulDescInit(&descriptor, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatrixLayoutInit(&layout, CUDA_R_32F, 1, 1, 1);

  const float one = 1;
  float d = 0;
  char objects[2]{};
  auto* const first = reinterpret_cast<CUstream>(&objects[0]);
  auto* const second = reinterpret_cast<CUstream>(&objects[1]);
  for (CUstream stream : {first, second, CU_STREAM_PER_THREAD, CUstream{}}) {
    cublasSetStream(handle, stream);
    EXPECT_EQ(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, &one, 1, &one, 1, &one, &d, 1),
              CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(streams_of_launches(), std::vector{stream});

    cublasSetStream(handle, first);  // cuBLASLt takes the call's stream, even from a handle that has one
    EXPECT_EQ(cublasLtMatmul(reinterpret_cast<cublasLtHandle_t>(handle), &descriptor, &one, &one, &layout, &one,
                             &layout, &one, &d, &layout, &d, &layout, nullptr, nullptr, 0, stream),
              CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(streams_of_launches(), std::vector{stream});
  }
  cublasDestroy(handle);
}

}  // namespace
}  // namespace gemmsmith
