// What calls share, and what they do not: for every form of plan, on the host device and on a GPU where there is one.
#include <deque>
#include <latch>
#include <thread>

#include "tests/runtime/on_device.hpp"

namespace gemmsmith::api {
namespace {

const auto host_and_gpu = testing::Values(std::string("host"), std::string("cuda"));

class ColdHandle : public WithStreams, public testing::WithParamInterface<std::string> {
  void SetUp() override { open(GetParam(), true); }
};

TEST_P(ColdHandle, ServesSixteenThreadsThatPlanEveryFormAtOnce) {
  constexpr int count = 2 * std::size(forms);
  std::array<Bytes, count> results;
  std::latch start(count);
  {
    std::array<std::jthread, count> threads;
    for (int i = 0; i < count; ++i) {
      threads[i] = std::jthread([&, i] {
        const Form& form = forms[i / 2];
        start.arrive_and_wait();
        EXPECT_NO_THROW(results[i] = Operands(*handle, form, shape()).result_alone(plan_of(form), streams[i % 8]));
      });
    }
  }
  for (int i = 0; i < count; i += 2) EXPECT_TRUE(results[i] == results[i + 1]) << forms[i / 2];
}

INSTANTIATE_TEST_SUITE_P(On, ColdHandle, host_and_gpu, [](const auto& info) { return info.param; });

class EveryForm : public WithStreams, public testing::WithParamInterface<std::tuple<std::string, Form>> {
  void SetUp() override { open(std::get<0>(GetParam()), form.needs_hopper); }

 protected:
  const Form form = std::get<1>(GetParam());
};

TEST_P(EveryForm, HasTheLaunchesThatItStandsFor) { EXPECT_EQ(plan_of(form).info().launches, form.launches); }

TEST_P(EveryForm, RunsOnEightStreamsWithDistinctData) {
  const Plan plan = plan_of(form);
  // Each run adds to the one before, so that a fault in any of them lasts.
  const auto accumulate = [&](const Operands& operands, gemmsmith_stream stream) {
    for (int run = 0; run < (on_gpu() ? 16 : 1); ++run) operands.execute(plan, stream, nullptr, run == 0 ? 0.F : 1.F);
    return operands.take(stream);
  };
  std::deque<Operands> sets;
  std::vector<Bytes> expected;
  expected.reserve(streams.size());
  for (unsigned i = 0; i < streams.size(); ++i) {
    expected.push_back(accumulate(sets.emplace_back(*handle, form, shape(), i), streams[0]));
  }
  ASSERT_TRUE(expected[0] != expected[1]);

  std::latch start(std::ssize(streams));
  std::vector<std::jthread> threads(streams.size());
  for (std::size_t i = 0; i < streams.size(); ++i) {
    threads[i] = std::jthread([&, i] {
      start.arrive_and_wait();
      EXPECT_TRUE(accumulate(sets[i], streams[i]) == expected[i]) << "stream " << i;
    });
  }
}

TEST_P(EveryForm, IgnoresWhatTheWorkspaceHolds) {
  const Plan plan = plan_of(form);
  const Operands operands(*handle, form, shape()), others(*handle, form, shape(), 1);
  const Bytes from_pool = operands.result_alone(plan, streams[0]);
  for (const unsigned char filling : {0xFF, 0x00, 0x01}) {
    const Block workspace(*handle, Bytes(plan.info().workspace_bytes + 1, filling));
    operands.execute(plan, streams[0], &workspace);
    EXPECT_TRUE(operands.take(streams[0]) == from_pool) << "filled with " << int{filling};
    if (filling != 0) continue;
    others.execute(plan, streams[0], &workspace);
    operands.execute(plan, streams[0], &workspace);
    EXPECT_TRUE(operands.take(streams[0]) == from_pool) << "as another call left it";
  }
}

TEST_P(EveryForm, ServesOtherScalarsThanItWasPlannedFor) {
  const Plan plan = plan_of(form);
  const Operands operands(*handle, form, shape());
  const Bytes product = operands.result_alone(plan, streams[0]);
  const auto times = [&](double factor) {
    return elements(form, shape().m * shape().n, [&](std::int64_t at) { return factor * element(form, product, at); });
  };
  operands.d.write(product, streams[0]);
  operands.execute(plan, streams[0], nullptr, 1);
  EXPECT_TRUE(operands.d.read(streams[0]) == times(2));

  const float zero = 0, four = 4;
  plan.execute(&zero, nullptr, nullptr, &four, operands.d.data(), operands.d.data(), nullptr, 0, streams[0]);
  EXPECT_TRUE(operands.d.read(streams[0]) == times(8));
}

TEST_P(EveryForm, RefusesAShiftedPointerAndLeavesDAlone) {
  const Plan plan = plan_of(form);
  const Operands operands(*handle, form, shape());
  const float one = 1, zero = 0;
  const char* shifted = static_cast<char*>(operands.a.data()) + element_bytes(form);
  EXPECT_EQ(gemmsmith_plan_execute(plan.get(), &one, shifted, operands.b.data(), &zero, nullptr, operands.d.data(),
                                   nullptr, 0, streams[0]),
            GEMMSMITH_INVALID_ARGUMENT);
  EXPECT_TRUE(operands.d.read(streams[0]) == operands.poison);
}

TEST_P(EveryForm, MultipliesAMatrixByItsOwnTranspose) {
  const Operands operands(*handle, form, {shape().n, shape().n, shape().k});
  const Plan plan(*handle, problem_of(form, operands.shape), Options().set_solution(form.solution));
  operands.b.write(operands.a.read());
  const Bytes from_a_copy = operands.result_alone(plan, streams[0]);
  const float one = 1, zero = 0;
  plan.execute(&one, operands.a.data(), operands.a.data(), &zero, nullptr, operands.d.data(), nullptr, 0, streams[0]);
  EXPECT_TRUE(operands.take(streams[0]) == from_a_copy);
}

TEST_P(EveryForm, WaitsForTheKernelAheadInAChain) {
  Chain chain(*handle, form, on_gpu() ? 2200 : 40, on_gpu() ? 264 : 72);
  for (const bool from_pool : {false, true}) {
    chain.execute(on_gpu() ? 1001 : 2, from_pool, streams[0]);
    EXPECT_TRUE(chain.is_right(streams[0])) << (from_pool ? "with the pool's workspace" : "with the caller's");
  }
}

INSTANTIATE_TEST_SUITE_P(On, EveryForm, testing::Combine(host_and_gpu, testing::ValuesIn(forms)),
                         [](const auto& info) { return std::get<0>(info.param) + "_" + std::get<1>(info.param).name; });

}  // namespace
}  // namespace gemmsmith::api
