// The public API, on the host device and on a GPU where there is one.
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <thread>

#include "tests/runtime/gemm.hpp"
#include "tests/runtime/refusal.hpp"
#include "tests/runtime/variable.hpp"

namespace gemmsmith::api {
namespace {

constexpr Shape small{5, 8, 7};

class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      handle.emplace(GetParam());
    } catch (const Error& error) {
      if (error.status() != GEMMSMITH_NO_DEVICE) throw;
      GTEST_SKIP() << error.what();
    }
  }

  std::optional<Handle> handle;
};

INSTANTIATE_TEST_SUITE_P(Api, OnDevice, testing::Values("host", "cuda"), [](const auto& test) { return test.param; });

TEST_P(OnDevice, OnePlanServesEveryAlphaAndBeta) {
  const Plan plan(*handle, small.problem());
  EXPECT_EQ(plan.info().scalar_type, GEMMSMITH_F32);
  const Gemm gemm(*handle, small);
  for (const auto& [alpha, beta] : {std::pair(1.F, 0.F), {2.F, -3.F}, {0.F, 2.F}, {0.F, 0.F}}) {
    const std::vector<float> expected = gemm.expected(alpha, beta);
    gemm.execute(plan, alpha, beta);
    EXPECT_EQ(gemm.d.read(), expected) << alpha << ", " << beta;
  }
}

TEST_P(OnDevice, AppliesAnEpilogueWithScalarsThatChangeBetweenRuns) {
  Problem problem = Shape{1, 3, 2}.problem();
  problem.set_tensor(GEMMSMITH_BIAS, GEMMSMITH_F32, {'n'}, {3}).set_activation(GEMMSMITH_ACTIVATION_RELU);
  const Plan plan(*handle, problem.set_scaled().set_device_scalars());
  EXPECT_GT(plan.info().predicted_us, 0);
  const Array a(*handle, {1, 2}), b(*handle, {1, 2, 3, 4, 5, 6}), c(*handle, {1, 1, 1}), d(*handle, {0, 0, 0});
  const Array bias(*handle, {-100, 10, 20}), scalars(*handle, {2, 3, 0.5, 4});
  float* const at = scalars.data();
  const gemmsmith_arguments arguments{.alpha = at,
                                      .a = a.data(),
                                      .b = b.data(),
                                      .beta = at + 1,
                                      .c = c.data(),
                                      .d = d.data(),
                                      .bias = bias.data(),
                                      .scale_b = at + 2,
                                      .scale_d = at + 3};
  plan.execute(arguments);
  EXPECT_EQ(d.read(), (std::vector<float>{0, 4 * (12 + 3 + 10), 4 * (15 + 3 + 20)}));
  const float zero = 0;
  handle->copy(at, &zero, sizeof(zero));
  plan.execute(arguments);
  EXPECT_EQ(d.read(), (std::vector<float>{0, 4 * (3 + 10), 4 * (3 + 20)}));

  const auto refuses = [&](std::string_view words, const Plan& tried, const auto& change) {
    gemmsmith_arguments changed = arguments;
    change(changed);
    return fails_with(GEMMSMITH_INVALID_ARGUMENT, words, [&] { tried.execute(changed); });
  };
  EXPECT_TRUE(refuses("the bias is null", plan, [](auto& in) { in.bias = nullptr; }));
  EXPECT_TRUE(refuses("beta is in device memory", plan, [](auto& in) { in.c = nullptr; }));
  EXPECT_TRUE(refuses("D shares an element with the bias", plan, [&](auto& in) { in.bias = d.data(); }));
  EXPECT_TRUE(refuses("scale_c lies in D", plan, [&](auto& in) { in.scale_c = d.data() + 2; }));
  const Plan bare(*handle, Shape{1, 3, 2}.problem().set_device_scalars());
  EXPECT_TRUE(refuses("the problem has none", bare, [](auto& /*in*/) {}));
  EXPECT_TRUE(refuses("scale_b is given, but", bare, [](auto& in) { in.bias = nullptr; }));
}

TEST_P(OnDevice, FollowsArraysOfPointers) {
  Problem problem;
  for (const gemmsmith_operand operand : {GEMMSMITH_A, GEMMSMITH_B})
    problem.set_tensor(operand, GEMMSMITH_F32, {'b', 'k'}, {3, 2});
  problem.set_tensor(GEMMSMITH_D, GEMMSMITH_F32, {'b'}, {3}).set_pointer_batch('b');
  const Array x(*handle, {1, 2}), y(*handle, {3, 4}), d(*handle, {0, 0, 0, 0});
  const std::array pointers{x.data(), y.data(),     y.data(), x.data(),    x.data(),
                            y.data(), d.data() + 3, d.data(), d.data() + 1};
  const Array room(*handle, std::vector<float>(2 * pointers.size()));
  handle->copy(room.data(), pointers.data(), sizeof(pointers));
  const float one = 1;
  const float zero = 0;
  Plan(*handle, problem, Options().set_alignment(GEMMSMITH_D, 4))
      .execute(&one, room.data(), room.data() + 6, &zero, nullptr, room.data() + 12);
  EXPECT_EQ(d.read(), (std::vector<float>{11, 25, 0, 5}));
}

TEST_P(OnDevice, ArgumentsOfALaterVersionAreTakenIfTheirNewFieldsAreZero) {
  const Plan plan(*handle, Shape{0, 1, 1}.problem());
  struct {
    gemmsmith_arguments known;
    std::int64_t later;
  } longer{};
  EXPECT_EQ(gemmsmith_plan_execute_with(plan.get(), &longer.known), GEMMSMITH_INVALID_ARGUMENT);
  longer.known.size = sizeof(longer);
  EXPECT_EQ(gemmsmith_plan_execute_with(plan.get(), &longer.known), GEMMSMITH_SUCCESS);
  longer.later = 1;
  EXPECT_EQ(gemmsmith_plan_execute_with(plan.get(), &longer.known), GEMMSMITH_UNSUPPORTED);
}

TEST_P(OnDevice, EmptyOperandsMayBeNull) {
  for (const Shape& shape : {Shape{0, 4, 3}, Shape{3, 4, 0}}) {
    const Gemm gemm(*handle, shape);
    ASSERT_EQ(gemm.a.data(), nullptr);
    const std::vector<float> expected = gemm.expected(1, 2);
    gemm.execute(Plan(*handle, shape.problem()), 1, 2);
    EXPECT_EQ(gemm.d.read(), expected);
  }
}

TEST_P(OnDevice, AShiftedPointerNeedsAPlanForIt) {
  const Array a(*handle, {9, 1, 2, 3, 4});
  const Array d(*handle, {-1});
  const float one = 1;
  const float zero = 0;
  const auto execute = [&](const Options& options) {
    Plan(*handle, Shape{1, 1, 4}.problem(), options).execute(&one, a.data() + 1, a.data(), &zero, nullptr, d.data());
  };
  EXPECT_TRUE(fails_with(GEMMSMITH_INVALID_ARGUMENT, "A is not aligned", [&] { execute({}); }));
  EXPECT_EQ(d.read()[0], -1);
  execute(Options().set_alignment(GEMMSMITH_A, 4));
  EXPECT_EQ(d.read()[0], 9 + 2 + 6 + 12);
}

TEST_P(OnDevice, UpdatesOneBlockOfAMatrixFromTwoOthers) {
  constexpr int side = 12;
  std::vector<float> expected = small_integers(side * side, 1);
  const Array matrix(*handle, expected);
  for (int i = 4; i < side; ++i) {
    for (int j = 4; j < side; ++j) {
      for (int k = 0; k < 4; ++k) expected[i * side + j] -= expected[i * side + k] * expected[k * side + j];
    }
  }
  Problem problem;
  problem.set_tensor(GEMMSMITH_A, GEMMSMITH_F32, {0, 2}, {8, 4}, {side, 1})
      .set_tensor(GEMMSMITH_B, GEMMSMITH_F32, {2, 1}, {4, 8}, {side, 1})
      .set_tensor(GEMMSMITH_D, GEMMSMITH_F32, {0, 1}, {8, 8}, {side, 1});
  const float alpha = -1;
  const float beta = 1;
  float* trailing = matrix.data() + 4 * side + 4;
  Plan(*handle, problem).execute(&alpha, matrix.data() + 4 * side, matrix.data() + 4, &beta, trailing, trailing);
  EXPECT_EQ(matrix.read(), expected);
}

TEST_P(OnDevice, ALongSumRunsWithNoWorkspaceAtAll) {
  const Gemm gemm(*handle, {4, 4, 1 << 16});
  const Plan plan(*handle, gemm.shape.problem(), Options().set_workspace_limit(0));
  EXPECT_EQ(plan.info().workspace_bytes, 0);
  gemm.execute(plan);
  EXPECT_EQ(gemm.d.read(), gemm.expected());
}

TEST_P(OnDevice, SixteenThreadsShareAHandleAndAPlan) {
  const Plan warm(*handle, small.problem());
  std::vector<std::jthread> threads(16);
  for (unsigned i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([&, i] {
      const Gemm shared(*handle, small, i);
      const Gemm own(*handle, {3 + i, 4, 6}, i);
      shared.execute(warm);
      own.execute(Plan(*handle, own.shape.problem()));
      EXPECT_TRUE(shared.d.read() == shared.expected() && own.d.read() == own.expected()) << "thread " << i;
    });
  }
}

TEST_P(OnDevice, APlanOutlivesItsHandle) {
  const Plan plan(Handle(GetParam()), small.problem());
  const Gemm gemm(*handle, small);
  gemm.execute(plan);
  EXPECT_EQ(gemm.d.read(), gemm.expected());
}

TEST_P(OnDevice, ExplainingCompilesNothingAndAgreesWithPlanning) {
  const Explanation explanation(*handle, small.problem());
  EXPECT_EQ(handle->counter(GEMMSMITH_COUNTER_KERNELS_COMPILED) + handle->counter(GEMMSMITH_COUNTER_KERNELS_FROM_CACHE),
            0);
  EXPECT_STREQ(explanation.candidates().at(0).solution, explanation.info().solution);
  const gemmsmith_launch launch = explanation.launches().at(0);
  EXPECT_NE(std::string_view(launch.source).find(launch.kernel), std::string_view::npos);
  EXPECT_EQ(std::string_view(launch.source).find("\n#include \""), std::string_view::npos);

  const Plan plan(*handle, small.problem());
  EXPECT_STREQ(plan.info().solution, explanation.info().solution);
  EXPECT_EQ(plan.info().launches, static_cast<int>(explanation.launches().size()));
}

TEST(Api, WithoutJitTheHostServesFromItsBuiltInKernel) {
  const Variable no_jit("GEMMSMITH_JIT", "0");
  const Variable no_cache("GEMMSMITH_CACHE_DIR", "/dev/null");
  const Handle handle("host");
  const Gemm gemm(handle, {64, 64, 64});
  gemm.execute(Plan(handle, gemm.shape.problem()));
  EXPECT_EQ(gemm.d.read(), gemm.expected());
  EXPECT_EQ(handle.counter(GEMMSMITH_COUNTER_KERNELS_COMPILED), 0);
}

TEST(Api, AForcedSolutionKeepsToTheWorkspaceLimit) {
  const Handle handle("host");
  Problem problem;
  problem.set_tensor(GEMMSMITH_A, GEMMSMITH_BF16, {'m', 'k'}, {64, 1 << 18})
      .set_tensor(GEMMSMITH_B, GEMMSMITH_BF16, {'n', 'k'}, {64, 1 << 18})
      .set_tensor(GEMMSMITH_D, GEMMSMITH_BF16, {'m', 'n'}, {64, 64});
  Options options;
  options.set_workspace_limit(0);
  EXPECT_EQ(Explanation(handle, problem, options).info().workspace_bytes, 0);

  const Explanation unlimited(handle, problem);
  int refused = 0;
  for (const gemmsmith_candidate& candidate : unlimited.candidates()) {
    if (candidate.workspace_bytes == 0) continue;
    ++refused;
    options.set_solution(candidate.solution);
    EXPECT_TRUE(fails_with(GEMMSMITH_UNSUPPORTED, std::to_string(candidate.workspace_bytes),
                           [&] { return Plan(handle, problem, options); }));
  }
  EXPECT_GT(refused, 0);
  options.set_solution("nonsense");
  EXPECT_TRUE(fails_with(GEMMSMITH_INVALID_ARGUMENT, "nonsense", [&] { return Plan(handle, problem, options); }));
}

TEST(Api, TheHostIsUsedOnlyWhenAskedFor) {
  {
    const Variable device("GEMMSMITH_DEVICE", "host:sm_80");
    EXPECT_STREQ(Handle().device().arch, "sm_80");
    EXPECT_STREQ(Handle("host").device().arch, "sm_90a");
  }
  const Variable device("GEMMSMITH_DEVICE", "");
  try {
    EXPECT_TRUE(Handle().device().is_gpu);
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), GEMMSMITH_NO_DEVICE);
  }
}

TEST(Api, RefusesUnknownDevices) {
  for (const char* name : {"tpu", "cuda:", "cuda:x", "cuda:-1", "cuda:0:0"}) {
    EXPECT_TRUE(fails_with(GEMMSMITH_INVALID_ARGUMENT, "unknown device", [&] { return Handle(name); })) << name;
  }
  EXPECT_TRUE(fails_with(GEMMSMITH_UNSUPPORTED, "unknown architecture", [] { return Handle("host:z80"); }));
  EXPECT_TRUE(fails_with(GEMMSMITH_NO_DEVICE, "", [] { return Handle("cuda:999"); }));
}

TEST(Api, TheInventoryListsDevicesThatOpenAndSaysWhyOthersDoNot) {
  const Inventory inventory;
  int opened = 0;
  for (const gemmsmith_component& component : inventory.components()) {
    EXPECT_STRNE(component.detail, "") << component.name;
    if (component.kind != GEMMSMITH_COMPONENT_DEVICE || component.available == 0) continue;
    EXPECT_GT(Handle(component.name).device().sm_count, 0);
    ++opened;
  }
  EXPECT_GE(opened, 1);
}

TEST(Api, RefusesIncompleteAndInconsistentProblems) {
  const auto refuses = [](std::string_view words, const auto& change) {
    Problem problem = small.problem();
    return fails_with(GEMMSMITH_INVALID_ARGUMENT, words, [&] { change(problem).check(); });
  };
  EXPECT_TRUE(refuses("A has not been set", [](Problem&) { return Problem(); }));
  EXPECT_TRUE(refuses("index 'k' has two extents: 7, then 6 in B", [](Problem& problem) -> Problem& {
    return problem.set_tensor(GEMMSMITH_B, GEMMSMITH_F32, {'k', 'n'}, {6, 8});
  }));
  EXPECT_TRUE(refuses("99 is not a gemmsmith_type", [](Problem& problem) -> Problem& {
    return problem.set_tensor(GEMMSMITH_B, static_cast<gemmsmith_type>(99), {}, {});
  }));
  EXPECT_TRUE(refuses("only A and B", [](Problem& problem) -> Problem& { return problem.set_conjugate(GEMMSMITH_D); }));
  EXPECT_TRUE(fails_with(GEMMSMITH_INVALID_ARGUMENT, "power of two", [] { Options().set_alignment(GEMMSMITH_A, 24); }));
}

TEST(Api, NullObjectsAreRefusedOrIgnored) {
  gemmsmith_plan* plan = nullptr;
  EXPECT_EQ(gemmsmith_plan_create(nullptr, nullptr, nullptr, &plan), GEMMSMITH_INVALID_ARGUMENT);
  EXPECT_STREQ(gemmsmith_last_error(), "the handle is null");
  EXPECT_EQ(gemmsmith_plan_execute(plan, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, 0, nullptr),
            GEMMSMITH_INVALID_ARGUMENT);
  EXPECT_EQ(gemmsmith_handle_create("host", nullptr), GEMMSMITH_INVALID_ARGUMENT);
  EXPECT_EQ(gemmsmith_plan_get_info(plan), nullptr);
  gemmsmith_plan_destroy(plan);
}

}  // namespace
}  // namespace gemmsmith::api
