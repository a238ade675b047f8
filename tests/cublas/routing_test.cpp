// Which calls the preload takes, between mocks of cuBLAS and of the driver, where a size costs nothing to run.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <gemmsmith/cublas_preload.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>

#include "tests/cublas/mock.hpp"
#include "tests/runtime/builtin.hpp"
#include "tests/runtime/fresh_process.hpp"
#include "tests/runtime/mock_driver.hpp"

namespace gemmsmith {
namespace {

/// Terabytes apart, and never followed.
void* address(std::uintptr_t which) { return reinterpret_cast<void*>(which << 40); }  // NOLINT(*-no-int-to-ptr)

/// Whether the preload takes a product of packed matrices.
bool takes(cudaDataType type, int m, int n, int k) {
  mock_driver::context_stack() = {mock_driver::primary_context(0)};
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  const bool is_double = type == CUDA_R_64F || type == CUDA_C_64F;
  const std::array<double, 2> alpha{1.1, 1.1}, beta{};  // alpha is not zero when read as floats either
  const cublasStatus_t status =
      cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &alpha, address(1), type, k, address(2), type, k, &beta,
                   address(3), type, m, is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  cublasDestroy(handle);
  EXPECT_TRUE(status == CUBLAS_STATUS_SUCCESS || status == reached_mock) << status;
  return status == CUBLAS_STATUS_SUCCESS;
}

/// A handle in the first GPU's context, with built-in kernels for `platform` and an empty cache.
class Session {
 public:
  explicit Session(const char* platform) {
    write_hollow_builtin(mkdtemp(folder_.data()), platform);
    setenv("GEMMSMITH_BUILTIN", folder_.c_str(), 1);
    setenv("GEMMSMITH_CACHE_DIR", (folder_ + "/cache").c_str(), 1);
    mock_driver::context_stack() = {mock_driver::primary_context(0)};
    cublasCreate(&handle_);
  }
  ~Session() {
    cublasDestroy(handle_);
    std::filesystem::remove_all(folder_);
  }

  cublasStatus_t trsm() {
    return cublasDtrsm(handle_, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, order,
                       order, &one, matrix(1), order, matrix(2), order);
  }

  cublasStatus_t syrk() {
    return cublasDsyrk(handle_, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, order, order, &one, matrix(1), order, &one,
                       matrix(2), order);
  }

#if CUBLAS_VERSION >= 120500
  /// Group i has two members with 100 + i rows.
  cublasStatus_t grouped(const std::vector<double>& alphas) {
    const int count = static_cast<int>(alphas.size());
    const std::vector<cublasOperation_t> plain(count, CUBLAS_OP_N);
    const std::vector<int> full(count, order), sizes(count, 2);
    const std::vector<double> betas(count, 0);
    std::vector<int> rows(count);
    std::iota(rows.begin(), rows.end(), 100);
    return cublasDgemmGroupedBatched(handle_, plain.data(), plain.data(), rows.data(), full.data(), full.data(),
                                     alphas.data(), pointers(1), full.data(), pointers(2), full.data(), betas.data(),
                                     pointers(3), full.data(), count, sizes.data());
  }
#endif

  static double** pointers(int which) { return static_cast<double**>(address(which)); }

 private:
  static constexpr int order = 1024;
  static constexpr double one = 1;

  static double* matrix(int which) { return static_cast<double*>(address(which)); }

  std::string folder_ = std::filesystem::temp_directory_path() / "gemmsmith-builtin-XXXXXX";
  cublasHandle_t handle_ = nullptr;
};

TEST(PreloadRouting, TakesASolveByItselfButNotASyrk) {
  in_fresh_process("", [] {
    Session session("sm_90a");
    EXPECT_EQ(session.trsm(), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(session.syrk(), reached_mock);
  });
}

TEST(PreloadRouting, LeavesASolveRatherThanCompileItsKernels) {
  in_fresh_process("", [] { EXPECT_EQ(Session("sm_80").trsm(), reached_mock); });
}

#if CUBLAS_VERSION >= 120500
TEST(PreloadRouting, TakesGroupsUnlessTheirScalarsKeepChanging) {
  in_fresh_process("", [] {
    Session session("sm_90a");
    EXPECT_EQ(session.grouped({1, 1, 1, 2, 2, 2}), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(session.grouped({1, 2, 1, 2, 1, 2}), reached_mock);
    EXPECT_EQ(groups_received().count, 6);
  });
}

TEST(PreloadRouting, CublasFinishesTheGroupsAfterARefusal) {
  in_fresh_process("", [] {
    Session session("sm_90a");
    session.grouped({1, 1, 2});
    mock_driver::take_calls();
    ASSERT_EQ(session.grouped({1, 1, 2}), CUBLAS_STATUS_SUCCESS);
    const std::vector<mock_driver::Call> calls = mock_driver::take_calls();
    const auto last =
        std::ranges::find(calls.rbegin(), calls.rend(), "cuMemAllocFromPoolAsync", &mock_driver::Call::name);
    mock_driver::fail_call(calls.rend() - last, CUDA_ERROR_OUT_OF_MEMORY);

    EXPECT_EQ(session.grouped({1, 1, 2}), reached_mock);
    EXPECT_EQ(groups_received().count, 1);
    EXPECT_EQ(groups_received().first_m, 102);
    EXPECT_EQ(groups_received().first_alpha, 2);
    EXPECT_EQ(groups_received().a_pointers, Session::pointers(1) + 4);
  });
}
#endif

TEST(PreloadRouting, LeavesAlignedProductsUnplannedThoughTheTableHasThem) {
  in_fresh_process("", [] {
    for (const cudaDataType type : {CUDA_R_16BF, CUDA_R_64F, CUDA_C_64F}) {
      for (const int size : {8, 1024, 4096}) EXPECT_FALSE(takes(type, size, size, size)) << type << ", " << size;
    }
    EXPECT_EQ(std::ranges::count(mock_driver::take_calls(), "cuModuleLoadData", &mock_driver::Call::name), 0);
  });
}

TEST(PreloadRouting, TakesWhatTheUserHasTunedUnlessItWasMeasuredAsSlower) {
  in_fresh_process("", [] {
    std::string library = std::filesystem::temp_directory_path() / "gemmsmith-library-XXXXXX";
    std::filesystem::copy_file("configs/tables/hopper.tsv", mkdtemp(library.data()) + std::string("/index.tsv"));
    setenv("GEMMSMITH_LIBRARY", library.c_str(), 1);
    EXPECT_TRUE(takes(CUDA_R_16BF, 1024, 1024, 1024));
    EXPECT_FALSE(takes(CUDA_R_16BF, 1024, 1000, 1024));
    EXPECT_FALSE(takes(CUDA_C_64F, 1536, 1536, 1536));
    std::filesystem::remove_all(library);
  });
}

TEST(PreloadRouting, DecidesAtAProblemsFirstCallHoweverManyCameBefore) {
  in_fresh_process("", [] {
    for (int tokens = 1; tokens <= 300; ++tokens) EXPECT_FALSE(takes(CUDA_R_16BF, 768, tokens, 768)) << tokens;
    for (int call = 0; call < 500; ++call) ASSERT_TRUE(takes(CUDA_R_16BF, 1001, 777, 3001)) << call;
  });
}

TEST(PreloadRouting, TakesLargeSgemmsOnlyOnCardsWhoseRatesItKnows) {
  in_fresh_process("", [] { EXPECT_TRUE(takes(CUDA_R_32F, 4096, 4096, 4096)); });
  in_fresh_process("", [] {
    mock_driver::machine() = {.model = "NVIDIA H20", .f32_to_f64_ratio = 64};
    EXPECT_FALSE(takes(CUDA_R_32F, 4096, 4096, 4096));
  });
}

TEST(PreloadRouting, LeavesWhatTheEnvironmentAsksOfCublas) {
  const auto expect = [](const char* variable, const char* value, std::array<bool, 3> bf16_f32_f64) {
    in_fresh_process("", [&] {
      setenv(variable, value, 1);
      gemmsmith_cublas_set_policy("all");
      const std::array taken{takes(CUDA_R_16BF, 1, 1, 1), takes(CUDA_R_32F, 1, 1, 1), takes(CUDA_R_64F, 1, 1, 1)};
      EXPECT_EQ(taken, bf16_f32_f64) << variable << "=" << value;
      EXPECT_EQ(takes(CUDA_C_32F, 1, 1, 1), taken[1]);
      EXPECT_EQ(takes(CUDA_C_64F, 1, 1, 1), taken[2]);
    });
  };
  expect("CUBLAS_BATCH_INVARIANCE_FLAGS", "8", {false, false, false});
  expect("CUBLAS_BATCH_INVARIANCE_FLAGS", "0", {true, true, true});
  expect("CUBLAS_EMULATE_SINGLE_PRECISION", "1", {true, false, true});
  expect("CUBLAS_EMULATE_DOUBLE_PRECISION", "1", {true, true, false});
}

TEST(PreloadRouting, LeavesADescriptorThatAsksForBatchInvarianceOrABatchOfScalars) {
  in_fresh_process("", [] {
    mock_driver::context_stack() = {mock_driver::primary_context(0)};
    gemmsmith_cublas_set_policy("all");
    cublasLtMatmulDescOpaque_t descriptor{};
    cublasLtMatrixLayoutOpaque_t layout{};
    cublasLtMatmulDescInit(&descriptor, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatrixLayoutInit(&layout, CUDA_R_32F, 1, 1, 1);
    const std::int32_t batch = 2;
    const std::int64_t stride = 1;
    cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof(batch));
    cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof(stride));
    const auto takes_with = [&](int attribute, auto value) {
      const auto which = static_cast<cublasLtMatmulDescAttributes_t>(attribute);
      cublasLtMatmulDescSetAttribute(&descriptor, which, &value, sizeof(value));
      const float one = 1;
      return cublasLtMatmul(static_cast<cublasLtHandle_t>(address(4)), &descriptor, &one, address(1), &layout,
                            address(2), &layout, &one, address(3), &layout, address(3), &layout, nullptr, nullptr, 0,
                            nullptr) == CUBLAS_STATUS_SUCCESS;
    };
    for (const int flags : {1, 4, 8}) EXPECT_FALSE(takes_with(batch_invariance_flags, flags)) << flags;
    for (const int flags : {0, batch_invariance_unset}) EXPECT_TRUE(takes_with(batch_invariance_flags, flags)) << flags;
    for (const int attribute : {alpha_batch_stride, beta_batch_stride}) {
      EXPECT_FALSE(takes_with(attribute, std::int64_t{1})) << attribute;
      EXPECT_TRUE(takes_with(attribute, std::int64_t{0})) << attribute;
    }
  });
}

}  // namespace
}  // namespace gemmsmith
