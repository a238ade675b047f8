// Which calls go to the program's own BLAS. The library looks for that once, so each test has a process of its own.
#include <sys/mman.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/blas/gemm_names.hpp"
#include "tests/blas/mocks.hpp"
#include "tests/blas/triangle_names.hpp"
#include "tests/runtime/builtin.hpp"
#include "tests/runtime/fresh_process.hpp"

namespace gemmsmith::blas_test {
namespace {

/// `file` is within the folder of mocks.
template <class Controls>
Controls& load(const std::string& file, const char* controls, int scope = RTLD_LOCAL) {
  void* const library = dlopen((GEMMSMITH_MOCKS "/" + file).c_str(), RTLD_NOW | scope);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return **static_cast<Controls**>(dlsym(library, controls));
}

MockBlas& load_blas(int scope = RTLD_LOCAL) { return load<MockBlas>("blas/libblas.so", "mock_blas", scope); }

/// Zeros, apart from the heap.
double* map_square(std::int64_t order) {
  return static_cast<double*>(
      mmap(nullptr, order * order * 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

void multiply(int order, const double* a, const double* b, double* c) {
  GemmName<double, int>{"dgemm_"}(
      {column_major, no_transpose, no_transpose, order, order, order, 1, a, order, b, order, 1, c, order});
}

void multiply_on_host(int order) {
  const double* const input = map_square(order);
  multiply(order, input, input, map_square(order));
}

void run_on_host(const char* name, Routine routine, int order) {
  const double* const input = map_square(order);
  TriangleName<double, int>{name, routine}({{column_major, no_transpose, transpose, order, order, order, 1, input,
                                             order, input, order, 1, map_square(order), order},
                                            routine,
                                            lower});
}

/// Copying it takes a quarter of a millisecond, and a CPU of 2 GFLOP/s takes 17.
constexpr int large = 256;

class BlasRouting : public testing::Test {
 protected:
  /// Leaves the choice to the library, and hides any real GPU.
  static void reset_environment() {
    for (const char* name : {"GEMMSMITH_DEVICE", "GEMMSMITH_BLAS_CPU_GFLOPS", "GEMMSMITH_LOG", "GEMMSMITH_JIT",
                             "GEMMSMITH_BLAS_COMPUTE"}) {
      unsetenv(name);
    }
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) setenv(name, "-1", 1);
  }

  template <class Body>
  static void alone(const Body& body) {
    in_fresh_process("", [&] {
      reset_environment();
      body();
    });
  }

  template <class Body>
  static void expect_exit(int status, const std::string& standard_error, const Body& body) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT((reset_environment(), body(), std::exit(HasFailure() ? 1 : 0)), testing::ExitedWithCode(status),
                standard_error);
  }

  /// The same in a test's parent and its children.
  static std::string scratch_path() {
    return GEMMSMITH_MOCKS "/" + std::string(testing::UnitTest::GetInstance()->current_test_info()->name());
  }

  void TearDown() override { std::filesystem::remove_all(scratch_path()); }
};

TEST_F(BlasRouting, EveryNameAndFormIsPassedOnOnceAndAsTheReferenceTakesIt) {
  for (const int scope : {RTLD_LOCAL, RTLD_GLOBAL}) {
    const auto call_all = [scope] {
      const MockBlas& blas = load_blas(scope);
      int calls = 0;
      for_each_name([&](const auto& gemm) { calls += expect_right_in_every_form(gemm); });
      EXPECT_EQ(blas.calls, calls);
      EXPECT_EQ(blas.refusals, 0);
    };
    alone(call_all);
    expect_exit(0, "BLAS: 1024 calls, 0 run on the device, 0 refused, 1024 passed on", [&] {
      setenv("GEMMSMITH_LOG", "1", 1);
      call_all();
    });
  }
}

TEST_F(BlasRouting, EveryNameAndFormOfATriangleIsPassedOnAsTheReferenceTakesIt) {
  for (const char* is_counting : {"0", "1"}) {  // which closes the shortcut
    alone([is_counting] {
      setenv("GEMMSMITH_LOG", is_counting, 1);
      const MockBlas& blas = load_blas();
      int calls = 0;
      for_each_triangle_name([&](const auto& name) { calls += expect_right_in_forms(name); });
      EXPECT_EQ(blas.calls, calls);
      EXPECT_EQ(blas.refusals, 0);
    });
  }
}

TEST_F(BlasRouting, GemmsMayBeSplitOnlyIfTheEnvironmentSaysSo) {
  const auto record_under = [](const char* word, const char* standard_error) {
    expect_exit(0, standard_error, [word] {
      setenv("GEMMSMITH_BLAS_COMPUTE", word, 1);
      setenv("GEMMSMITH_DEVICE", "host", 1);
      setenv("GEMMSMITH_RECORD", scratch_path().c_str(), 1);
      multiply_on_host(2);
    });
    return read_file(scratch_path()).value_or("");
  };
  EXPECT_NE(record_under("split", "").find("\"split\""), std::string::npos);
  EXPECT_EQ(record_under("spilt", "GEMMSMITH_BLAS_COMPUTE is 'spilt', not standard or split").find("\"split\""),
            std::string::npos);
}

TEST_F(BlasRouting, ANamedDeviceTakesEveryCall) {
  alone([] {
    setenv("GEMMSMITH_DEVICE", "host", 1);
    const MockBlas& blas = load_blas();
    double number = 3;
    blas.square_a_number(&number);
    EXPECT_EQ(number, 9);
    EXPECT_EQ(blas.calls, 0);
  });
}

TEST_F(BlasRouting, OfTwoPlugInsTheCallersOwnBlasIsTakenAndStaysLoaded) {
  alone([] {
    const MockBlas& first = load_blas();
    std::filesystem::copy_file(GEMMSMITH_MOCKS "/blas/libblas.so", scratch_path());
    const auto& second = load<MockBlas>(std::filesystem::path(scratch_path()).filename(), "mock_blas");
    double number = 3;
    second.square_a_number(&number);
    EXPECT_EQ(number, 9);

    void* const library = dlopen(scratch_path().c_str(), RTLD_NOW);
    dlclose(library);
    dlclose(library);
    multiply_on_host(2);
    EXPECT_EQ(first.calls, 0);
    EXPECT_EQ(second.calls, 2);
  });
}

TEST_F(BlasRouting, ThreadsPassCallsOnAtOnce) {
  alone([] {
    const MockBlas& blas = load_blas();
    const auto job = [] {
      double a = 3, c = 1;
      multiply(1, &a, &a, &c);
      return c == 10;
    };
    std::atomic<int> right = 0;
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 2000; ++i) right += job() ? 1 : 0;
      });
    }
    threads.clear();
    EXPECT_EQ(right, 6000);
    EXPECT_EQ(blas.calls, 6000);
  });
}

TEST_F(BlasRouting, WithNoGpuLargeCallsArePassedOnToo) {
  expect_exit(0, "dgemm_: calls that are passed on go to .*/libblas.so.*program's BLAS: there is no GPU", [] {
    setenv("GEMMSMITH_LOG", "1", 1);
    setenv("GEMMSMITH_BLAS_CPU_GFLOPS", "2", 1);
    const MockBlas& blas = load_blas();
    multiply_on_host(large);
    EXPECT_EQ(blas.calls, 1);
  });
}

TEST_F(BlasRouting, WithNoGpuAndNoOtherBlasTheProcessEnds) {
  expect_exit(3, "DGEMM failed with m=2, n=2, k=2: there is no GPU", [] { multiply_on_host(2); });
}

TEST_F(BlasRouting, ARateThatIsNoNumberIsRemarkedOn) {
  expect_exit(0, "GEMMSMITH_BLAS_CPU_GFLOPS is 'quick', not a whole number.*so the rate is measured", [] {
    setenv("GEMMSMITH_BLAS_CPU_GFLOPS", "quick", 1);
    load_blas();
    multiply_on_host(2);
  });
}

TEST_F(BlasRouting, ARecordSaysThatNothingRanAndWhy) {
  std::ofstream(scratch_path()) << "of an earlier run";
  expect_exit(0, "GEMMSMITH_RECORD leaves out 2 calls that were passed on", [] {
    setenv("GEMMSMITH_RECORD", scratch_path().c_str(), 1);
    load_blas();
    multiply_on_host(2);
    multiply_on_host(3);
  });
  EXPECT_EQ(read_file(scratch_path()), "{\"problems\": [\n]}\n");
}

#ifdef GEMMSMITH_MOCK_HSA
TEST_F(BlasRouting, TheMemoryOfAnAmdGpuIsNotPassedOn) {
  expect_exit(3, "DGEMM failed with m=3", [] {
    const MockBlas& blas = load_blas();
    multiply_on_host(2);
    auto& device_address = load<MockHsa>("hsa/libhsa-runtime64.so", "mock_hsa");
    multiply_on_host(2);
    double* const on_device = map_square(3);
    device_address = on_device;
    multiply_on_host(2);
    setenv("GEMMSMITH_DEVICE", "absent", 1);  // too late to count as named, but it keeps HIP away from the mock
    if (blas.calls == 3) multiply(3, map_square(3), map_square(3), on_device);
  });
}
#endif

#ifdef GEMMSMITH_MOCK_GPU
class BlasOverMockDriver : public BlasRouting {
 protected:
  static MockGpu& load_gpu() {
    setenv("GEMMSMITH_BUILTIN", scratch_path().c_str(), 1);
    return load<MockGpu>("gpu/libcuda.so.1", "mock_gpu");
  }

  /// So that nothing is compiled.
  static void provide_kernels() { write_hollow_builtin(scratch_path(), "sm_90a"); }
};

TEST_F(BlasOverMockDriver, CallsThatCopyingAloneWouldSlowNeverStartTheDriver) {
  alone([] {
    const MockGpu& gpu = load_gpu();
    const MockBlas& blas = load_blas();
    for (const int order : {1, 8, 100}) multiply_on_host(order);
    EXPECT_EQ(blas.calls, 3) << "nor is the BLAS timed for them";
    multiply_on_host(large);
    EXPECT_GT(blas.calls, 4);
    EXPECT_FALSE(gpu.has_started());
  });
}

TEST_F(BlasOverMockDriver, ASlowBlasLosesLargeCallsForGoodAndIsTimedOnce) {
  expect_exit(0, "does 0.[01] GFLOP/s at order 64.*BLAS: 3 calls, 2 run on the device, 0 refused, 1 passed on", [] {
    setenv("GEMMSMITH_LOG", "1", 1);
    provide_kernels();
    const MockGpu& gpu = load_gpu();
    MockBlas& blas = load_blas();
    blas.us_per_flop = 0.01;
    multiply_on_host(large);
    EXPECT_GT(gpu.take_launches(), 0);

    blas.calls = 0;
    blas.us_per_flop = 0;
    multiply_on_host(large);
    EXPECT_GT(gpu.take_launches(), 0);
    EXPECT_EQ(blas.calls, 0);

    multiply_on_host(8);
    EXPECT_EQ(gpu.take_launches(), 0);
    EXPECT_EQ(blas.calls, 1);
  });
}

TEST_F(BlasOverMockDriver, LargeTrianglesGoToTheDeviceAndSmallOnesStay) {
  alone([] {
    setenv("GEMMSMITH_BLAS_CPU_GFLOPS", "2", 1);
    provide_kernels();
    const MockGpu& gpu = load_gpu();
    const MockBlas& blas = load_blas();
    for (const auto& [name, routine] : {std::pair("dtrsm_", Routine::trsm), std::pair("dsyrk_", Routine::syrk)}) {
      run_on_host(name, routine, 2 * large);
      EXPECT_GT(gpu.take_launches(), 0) << name;
      run_on_host(name, routine, 20);
      EXPECT_EQ(gpu.take_launches(), 0) << name;
    }
    EXPECT_EQ(blas.calls, 2);
  });
}

TEST_F(BlasOverMockDriver, AHostCallDoesNotWaitForATrianglesKernelToBeCompiled) {
  expect_exit(0, "DSYRK with n=512, k=512 goes to the program's BLAS.*GEMMSMITH_JIT=wait compiles one", [] {
    setenv("GEMMSMITH_BLAS_CPU_GFLOPS", "2", 1);
    setenv("GEMMSMITH_CACHE_DIR", (scratch_path() + "/cache").c_str(), 1);
    write_hollow_builtin(scratch_path(), "sm_80");  // for another GPU
    const MockGpu& gpu = load_gpu();
    const MockBlas& blas = load_blas();
    run_on_host("dsyrk_", Routine::syrk, 2 * large);
    EXPECT_EQ(gpu.take_launches(), 0);
    EXPECT_EQ(blas.calls, 1);
  });
}

TEST_F(BlasOverMockDriver, AQuickBlasKeepsItsCallsWhenItSlowsDown) {
  alone([] {
    const MockGpu& gpu = load_gpu();
    MockBlas& blas = load_blas();
    multiply_on_host(large);
    blas.calls = 0;
    blas.us_per_flop = 0.001;
    multiply_on_host(large);
    EXPECT_EQ(blas.calls, 1);
    EXPECT_FALSE(gpu.has_started());
  });
}

TEST_F(BlasOverMockDriver, ABlasWhoseThreadsAreSlowToWakeKeepsItsLargeCalls) {
  alone([] {
    const MockGpu& gpu = load_gpu();
    load_blas().us_per_call = 2500;
    multiply_on_host(4000);
    EXPECT_FALSE(gpu.has_started());
  });
}

TEST_F(BlasOverMockDriver, ManyCoresKeepThinProductsAndThoseThatTheCardIsSlowAt) {
  alone([] {
    setenv("GEMMSMITH_BLAS_CPU_GFLOPS", "1000", 1);
    provide_kernels();
    const MockGpu& gpu = load_gpu();
    const MockBlas& blas = load_blas();
    gpu.cut_down_f64();
    constexpr int order = 8192;
    double* const any = map_square(order);
    GemmName<double, int>{"dgemm_"}(
        {column_major, no_transpose, no_transpose, order, order, 64, -1, any, order, any, order, 1, any, order});
    EXPECT_FALSE(gpu.has_started());
    multiply_on_host(order);
    EXPECT_TRUE(gpu.has_started());
    EXPECT_EQ(gpu.take_launches(), 0);
    EXPECT_EQ(blas.calls, 2);
  });
}

TEST_F(BlasOverMockDriver, NoGpuMemoryIsPassedOnThoughTheDriverCameLate) {
  alone([] {
    provide_kernels();
    const MockBlas& blas = load_blas();
    multiply_on_host(2);
    const MockGpu& gpu = load_gpu();
    for (const auto& [is_managed, ordinal] : {std::pair(false, 0), std::pair(true, 0), std::pair(false, 1)}) {
      for (int operand = 0; operand < 3; ++operand) {
        std::array<std::vector<double>, 3> on_heap;
        on_heap.fill(std::vector<double>(4));
        std::array pointers{on_heap[0].data(), on_heap[1].data(), on_heap[2].data()};
        pointers[operand] = static_cast<double*>(gpu.allocate(40, is_managed, ordinal)) + 1;
        multiply(2, pointers[0], pointers[1], pointers[2]);
        EXPECT_GT(gpu.take_launches(), 0);
      }
    }
    EXPECT_EQ(blas.calls, 1);

    double* const pinned = map_square(2);
    gpu.pin(pinned, 32);
    multiply(2, pinned, pinned, map_square(2));
    EXPECT_EQ(blas.calls, 2);
  });
}

TEST_F(BlasOverMockDriver, AThreadSeesADriverThatAnotherHasLoaded) {
  alone([] {
    provide_kernels();
    const MockBlas& blas = load_blas();
    multiply_on_host(2);
    const MockGpu& gpu = load_gpu();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // a real one takes far longer to start
    auto* const on_device = static_cast<double*>(gpu.allocate(8, false, 0));
    std::jthread([&] { multiply(1, map_square(1), map_square(1), on_device); }).join();
    EXPECT_GT(gpu.take_launches(), 0);
    EXPECT_EQ(blas.calls, 1);
  });
}

TEST_F(BlasOverMockDriver, ADriverIsSeenAfterABurstOfCalls) {
  alone([] {
    provide_kernels();
    const MockBlas& blas = load_blas();
    double* const on_host = map_square(1);
    for (int i = 0; i < 100; ++i) multiply(1, on_host, on_host, on_host);
    const MockGpu& gpu = load_gpu();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // a real one takes far longer to start
    multiply(1, on_host, on_host, static_cast<double*>(gpu.allocate(8, false, 0)));
    EXPECT_GT(gpu.take_launches(), 0);
    EXPECT_EQ(blas.calls, 100);
  });
}

TEST_F(BlasOverMockDriver, WithNoOtherBlasTheSmallestCallRunsOnTheDevice) {
  alone([] {
    provide_kernels();
    const MockGpu& gpu = load_gpu();
    multiply_on_host(1);
    EXPECT_GT(gpu.take_launches(), 0);
  });
}

TEST_F(BlasOverMockDriver, AHostCallThatTheDeviceHasNoRoomForIsPassedOnAloud) {
  expect_exit(0, "DGEMM with m=256, n=256, k=256 goes to the program's BLAS.*cuMemAlloc", [] {
    setenv("GEMMSMITH_BLAS_CPU_GFLOPS", "2", 1);
    provide_kernels();
    load_gpu().is_out_of_memory = true;
    const MockBlas& blas = load_blas();
    multiply_on_host(large);
    EXPECT_EQ(blas.calls, 1);
  });
}

TEST_F(BlasOverMockDriver, AResultThatMayBeHalfWrittenIsNotComputedAgain) {
  expect_exit(3, "DGEMM failed with m=256, n=256, k=256: cuMemcpyAsync", [] {
    setenv("GEMMSMITH_BLAS_CPU_GFLOPS", "2", 1);
    provide_kernels();
    const MockGpu& gpu = load_gpu();
    load_blas();
    multiply_on_host(large);
    gpu.fail_last("cuMemcpyAsync", [] { multiply_on_host(large); });
  });
}
#endif

}  // namespace
}  // namespace gemmsmith::blas_test
