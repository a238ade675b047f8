// Epilogues, scalars in device memory and batches of pointers, in every family of kernels.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "client/harness/evaluation.hpp"
#include "client/harness/validator.hpp"
#include "generator/compile/nvrtc.hpp"
#include "generator/compile/source.hpp"
#include "generator/kernels/finish.hpp"
#include "generator/model/types.hpp"
#include "tests/generator/problems.hpp"

namespace gemmsmith {
namespace {

template <Activation A, bool Coarse, class Real>
void expect_accurate(long double share_of_x) {
  const long double root = std::sqrt(2 / std::numbers::pi_v<long double>);
  for (int step = -4000; step <= 4000; ++step) {
    const auto x = static_cast<Real>(std::sinh(step / 400.0));
    const long double wide = x;
    const long double gate = A == Activation::gelu ? root * (wide + 0.044715L * wide * wide * wide) : wide / 2;
    const long double error = kernels::activate<Coarse>(A, x) - wide / 2 * (1 + std::tanh(gate));
    ASSERT_LE(std::abs(error), share_of_x * std::abs(wide)) << name_of(A) << " of " << x;
  }
  constexpr Real largest = std::numeric_limits<Real>::max();
  EXPECT_EQ((kernels::activate<Coarse>(A, largest)), largest);
  EXPECT_EQ((kernels::activate<Coarse>(A, -largest)), 0);
  EXPECT_TRUE(std::isnan(kernels::activate<Coarse>(A, std::numeric_limits<Real>::quiet_NaN())));
}

TEST(Activations, AreAsAccurateAsPromised) {
  expect_accurate<Activation::gelu, true, float>(0x1p-12 + 0x1p-22);
  expect_accurate<Activation::silu, true, float>(0x1p-12 + 0x1p-22);
  expect_accurate<Activation::gelu, false, float>(0x1p-22);
  expect_accurate<Activation::silu, false, float>(0x1p-22);
  expect_accurate<Activation::gelu, false, double>(0x1p-51);
  expect_accurate<Activation::silu, false, double>(0x1p-51);
  EXPECT_TRUE(std::isnan(kernels::activate<true>(Activation::relu, std::numeric_limits<float>::quiet_NaN())));
}

/// Adds some of all that the problem's types and indices allow.
std::string with_random_extras(Dice& dice, std::string keys) {
  const Problem problem = case_of(keys).problem;
  const auto& [a, b, c, d] = problem.tensors;
  for (const Label label : d.labels) {
    if (std::ranges::count(a.labels, label) != 1 || std::ranges::count(b.labels, label) != 1 || dice.one_in(4))
      continue;
    keys += fmt::format(", pointer_batch: {:c}", label);
    if (dice.one_in(2)) return keys;
    break;
  }
  if (!dice.one_in(4)) {
    std::string letters;
    std::vector<int> strides;
    for (const Label label : d.labels) {
      if (dice.one_in(2)) continue;
      letters += static_cast<char>(label);
      strides.push_back(dice.pick({1, 1, 1, 0, -1, 8, 77}));
    }
    const std::vector<Type> types = a.type == Type::i8 ? std::vector{Type::i32} : bias_types(a.type, b.type);
    keys += fmt::format(", bias: {{indices: '{}', strides: [{}], ", letters, fmt::join(strides, ", "));
    keys += fmt::format("type: {}, ", name_of(types[dice.below(types.size())]));
    keys += fmt::format("offset: {}}}", dice.pick({0, 0, 1}));
  }
  const int activations = is_complex(a.type) ? 1 : a.type == Type::i8 ? 2 : 4;
  keys += fmt::format(", activation: {}", name_of(all_activations[dice.below(activations)]));
  if (sum_type_of(a.type) == Type::f32 && dice.one_in(3)) {
    keys += dice.pick({", scales: {a: 0.5, b: -4, c: 2, d: 0.25}", ", scales: {b: 0.3, d: 1.7}"});
  }
  if (dice.one_in(2)) keys += ", device_scalars: true";
  const std::size_t alpha = keys.find("alpha: ");
  if (dice.one_in(6)) keys.replace(alpha, keys.find(',', alpha) - alpha, "alpha: 0");
  return keys;
}

class Fused : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      handle_.emplace(GetParam());
    } catch (const api::Error& error) {
      if (error.status() != GEMMSMITH_NO_DEVICE) throw;
      GTEST_SKIP() << error.what();
    }
    harness_.emplace(*handle_);
  }

  void expect_right(const std::string& keys, const std::string& solution) {
    const harness::Outcome outcome = harness_->run(case_of(keys), {solution}, {.timing = false}).outcomes.at(0);
    EXPECT_TRUE(outcome.status == harness::Status::passed)
        << outcome.reason << "\n  solution: " << solution << "\n  problem: {" << keys << "}";
  }

  void try_candidates(int count, bool tiled) {
    for (const u64 seed : seeds(count)) {
      Dice dice(seed);
      const std::string keys = with_random_extras(dice, random_problem(dice, Empty::never, 1e5));
      std::vector<std::string> all = harness::candidates_of(*handle_, case_of(keys));
      std::erase_if(all, [&](const std::string& s) { return s == "plain" || is_tiled(s) != tiled; });
      if (!all.empty()) expect_right(keys, all[dice.below(all.size())]);
    }
  }

  /// Whatever is not refused has to be right.
  void try_forced(int count, decltype(random_tiled_solution)& random_solution) {
    for (const u64 seed : seeds(count)) {
      Dice dice(~seed);
      const std::string keys = with_random_extras(dice, random_problem(dice, Empty::never, 2e4));
      const client::Case item = case_of(keys);
      for (int attempt = 0; attempt < 20000; ++attempt) {
        const std::string solution = random_solution(dice, item);
        const std::optional<Error> failure = harness::plan_all(*handle_, item, {solution}, i64{1} << 40).at(0).failure;
        if (failure && failure->kind() != ErrorKind::compiler_failure) continue;
        expect_right(keys, solution);
        break;
      }
    }
  }

  std::optional<api::Handle> handle_;
  std::optional<harness::Harness> harness_;
};

INSTANTIATE_TEST_SUITE_P(On, Fused, testing::Values("host", "cuda"), [](const auto& info) { return info.param; });

TEST_P(Fused, RandomProblemsAreRightWithThePlainKernel) {
  for (const u64 seed : seeds(200)) {
    Dice dice(seed);
    expect_right(with_random_extras(dice, random_problem(dice, Empty::allowed, 3000)), "plain");
  }
}

TEST_P(Fused, RandomProblemsAreRightWithDirectCandidates) { try_candidates(4, false); }
TEST_P(Fused, RandomProblemsAreRightWithTiledCandidates) { try_candidates(2, true); }
TEST_P(Fused, RandomProblemsAreRightWithForcedDirectSolutions) { try_forced(2, random_direct_solution); }
TEST_P(Fused, RandomProblemsAreRightWithForcedTiledSolutions) { try_forced(2, random_tiled_solution); }

const std::string everything =
    "contraction: 'bmk,bnk->bmn', sizes: {b: 3, m: 20, n: 24, k: 40}, pointer_batch: b, bias: bn, activation: gelu, "
    "device_scalars: true, scales: {a: 0.25, d: 3}";
const std::string split_sum = "direct,sharing=1x4/2x4/4x2/1,split=2";

TEST_P(Fused, ZeroScalarsInDeviceMemoryKeepNaNOut) {
  for (const char* scalars : {", alpha: 0, beta: 2", ", alpha: 2, beta: 0", ", alpha: 0, beta: 0"}) {
    expect_right(everything + scalars, split_sum);
  }
}

TEST_P(Fused, PointersReachTensorCoresByThreadsAndByPacks) {
  if (std::string_view(handle_->device().arch) != "sm_90a") GTEST_SKIP() << "wgmma needs sm_90a";
  const std::string keys = "gemm: {m: 40, n: 70, k: 72, batch: 3}, pointer_batch: b, beta: 2";
  expect_right(keys, "wgmma,m=64,n=32,k=64,warps=4,a=gather,b=pack-k,d=threads");
}

TEST(FusedKernels, CompileForGpus) {
  try {
    nvrtc_version();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  for (const Launch& launch : program_of(case_of(everything), split_sum).launches) {
    EXPECT_EQ(compile_cubin(launch.kernel.name, flatten(launch.kernel), "sm_90a").resources.spill_bytes, 0);
  }
}

TEST(FusedValidation, NoticesEachPartThatDiffers) {
  const api::Handle handle("host");
  const auto testbed = harness::open_host_testbed();
  const auto keys = [](const char* bias, const char* activation) {
    return fmt::format("gemm: {{m: 16, n: 16, k: 32}}, bias: {}, activation: {}, scales: {{d: 2}}", bias, activation);
  };
  const auto passes = [&](const std::string& computed, const std::string& wanted) {
    const auto planned = harness::plan_all(handle, case_of(computed), {"plain"}, 0);
    return harness::Validator(*testbed, case_of(wanted), harness::Fill::random)
        .judge(planned.at(0).contender.value())
        .passed();
  };
  const std::string wanted = keys("n", "gelu");
  EXPECT_TRUE(passes(wanted, wanted));
  EXPECT_FALSE(passes(keys("m", "gelu"), wanted));
  EXPECT_FALSE(passes(keys("n", "relu"), wanted));
  EXPECT_FALSE(passes(keys("n", "silu"), wanted));
}

}  // namespace
}  // namespace gemmsmith
