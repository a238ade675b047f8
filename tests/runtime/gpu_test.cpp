// The promises about streams, graphs and contexts, which only a GPU can keep or break.
#if GEMMSMITH_WITH_CUDA

#include <gtest/gtest.h>

#include <deque>
#include <optional>
#include <thread>

#include "runtime/cuda/driver.hpp"
#include "tests/runtime/gemm.hpp"

namespace gemmsmith::api {
namespace {

constexpr Shape long_sum{4, 4, 1 << 19};  // splitting the sum takes workspace

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      handle.emplace("cuda");
    } catch (const Error& error) {
      if (error.status() != GEMMSMITH_NO_DEVICE) throw;
      GTEST_SKIP() << error.what();
    }
    GS_CUDA_CALL(cuDeviceGet, &device, 0);
    GS_CUDA_CALL(cuDevicePrimaryCtxRetain, &context, device);
    GS_CUDA_CALL(cuCtxSetCurrent, context);
    for (CUstream& stream : streams) GS_CUDA_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  }

  void TearDown() override {
    if (context == nullptr) return;
    for (CUstream stream : streams) GS_CUDA_CALL(cuStreamDestroy, stream);
    GS_CUDA_CALL(cuDevicePrimaryCtxRelease, device);
  }

  /// The best candidate that takes workspace, or else the best.
  [[nodiscard]] Plan plan_with_workspace(const Shape& shape) const {
    const Explanation explanation(*handle, shape.problem());
    for (const gemmsmith_candidate& candidate : explanation.candidates()) {
      if (candidate.workspace_bytes > 0) return {*handle, shape.problem(), Options().set_solution(candidate.solution)};
    }
    return {*handle, shape.problem()};
  }

  std::optional<Handle> handle;
  CUdevice device = 0;
  CUcontext context = nullptr;
  std::array<CUstream, 8> streams{};
};

TEST_F(Gpu, AFirstRunCanBeCapturedWithItsPoolWorkspace) {
  const Gemm gemm(*handle, long_sum);
  const Plan plan = plan_with_workspace(long_sum);
  const std::vector<float> before = gemm.d.read();
  const std::vector<float> after_two_runs = gemm.expected(2, 1);

  CUgraph graph = nullptr;
  GS_CUDA_CALL(cuStreamBeginCapture, streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL);
  gemm.execute(plan, 1, 1, streams[0]);
  GS_CUDA_CALL(cuStreamEndCapture, streams[0], &graph);
  EXPECT_EQ(gemm.d.read(), before);

  CUgraphExec executable = nullptr;
  GS_CUDA_CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
  for (int run = 0; run < 2; ++run) GS_CUDA_CALL(cuGraphLaunch, executable, streams[0]);
  EXPECT_EQ(gemm.d.read(streams[0]), after_two_runs);
  GS_CUDA_CALL(cuGraphExecDestroy, executable);
  GS_CUDA_CALL(cuGraphDestroy, graph);
}

TEST_F(Gpu, OnePlanRunsOnEightStreamsAtOnce) {
  const Plan plan = plan_with_workspace(long_sum);
  std::deque<Gemm> gemms;
  for (unsigned i = 0; i < streams.size(); ++i) gemms.emplace_back(*handle, long_sum, i);
  for (std::size_t run = 0; run < 4 * streams.size(); ++run) gemms[run % 8].execute(plan, 1, 0, streams[run % 8]);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    const std::vector<float> result = gemms[i].d.read(streams[i]);
    EXPECT_EQ(result, gemms[i].expected()) << "stream " << i;
  }
}

TEST_F(Gpu, EachKernelOfAChainWaitsForTheOneAhead) {
  constexpr int side = 256;
  std::vector<float> rotation(side * side);
  for (int i = 0; i < side; ++i) rotation[i * side + (i + 1) % side] = 1;
  const Array b(*handle, rotation);
  const std::vector<float> start = small_integers(side * side, 0);
  const std::array<Array, 2> links{Array(*handle, start), Array(*handle, rotation)};
  const Plan plan(*handle, Shape{side, side, side}.problem());
  const float one = 1;
  const float zero = 0;
  for (int i = 0; i < side; ++i) {
    plan.execute(&one, links[i % 2].data(), b.data(), &zero, nullptr, links[1 - i % 2].data(), nullptr, 0, streams[0]);
  }
  EXPECT_TRUE(links[0].read(streams[0]) == start);
}

TEST_F(Gpu, AThreadWithNoContextIsLeftWithNone) {
  std::jthread([] {
    const Handle own("cuda");
    const Gemm gemm(own, {8, 8, 8});
    const Plan plan(own, gemm.shape.problem());
    gemm.execute(plan);
    EXPECT_EQ(gemm.d.read(), gemm.expected());
    CUcontext current = nullptr;
    GS_CUDA_CALL(cuCtxGetCurrent, &current);
    EXPECT_EQ(current, nullptr);
  }).join();
}

TEST_F(Gpu, RunningOutOfMemoryIsAStatus) {
  void* memory = nullptr;
  EXPECT_EQ(gemmsmith_allocate(handle->get(), 16 * handle->device().memory_bytes, &memory), GEMMSMITH_OUT_OF_MEMORY);
}

}  // namespace
}  // namespace gemmsmith::api

#endif
