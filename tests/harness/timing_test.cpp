// The race and the choice of a baseline, on a pretend GPU whose clock is moved by the contenders themselves.
#include <gtest/gtest.h>

#include <set>

#include "client/harness/evaluation.hpp"
#include "client/harness/race.hpp"
#include "tests/harness/operation_stand_in.hpp"
#include "tests/harness/stand_in.hpp"
#include "tests/harness/timed_testbed.hpp"

namespace gemmsmith::harness {
namespace {

constexpr gemmsmith_device_info small_gpu{.l2_bytes = 1 << 16, .memory_bytes = 1 << 24};

class PretendGpu : public TimedTestbed, public Vendor {
 public:
  static constexpr double graph_overhead_us = 5;
  static constexpr double direct_overhead_us = 1000;

  double drift_per_ms = 0;  // by how much of its first pace everything slows
  double elapsed_us = 0;
  std::vector<Contender> offers;

  /// Takes `cost_us` in a graph, and outside one computes as `inner` does.
  Contender costing(double cost_us, Contender inner = {}) {
    inner.run = [this, cost_us, run = inner.run](const Call& call) {
      if (captured_us_ != nullptr) *captured_us_ += cost_us;
      if (captured_us_ == nullptr) run(call);
    };
    return inner;
  }

  Graph capture(const std::function<void()>& enqueue) override {
    captured_us_ = std::make_shared<double>(graph_overhead_us);
    enqueue();
    return std::move(captured_us_);
  }

  std::vector<double> replay(const std::vector<Graph>& graphs) override {
    std::vector<double> times_us;
    for (const Graph& graph : graphs) {
      elapsed_us += times_us.emplace_back(*static_cast<double*>(graph.get()) * (1 + drift_per_ms * elapsed_us / 1000));
    }
    return times_us;
  }

  double time_directly(const std::function<void()>& enqueue) override {
    return replay({capture(enqueue)})[0] + direct_overhead_us;
  }

  std::vector<Contender> contenders(Testbed& /*testbed*/, const client::Case& the_case) override {
    if (the_case.problem.epilogue) throw Error(ErrorKind::unsupported, "it has an epilogue");
    return offers;
  }

 private:
  std::shared_ptr<double> captured_us_;
};

TEST(Race, TheCostOfLaunchingAGraphVanishes) {
  for (const double cost_us : {2.0, 30.0, 900.0, 9000.0}) {
    PretendGpu gpu;
    const std::vector<Timing> timings = race(gpu, std::vector<Call>(7), {gpu.costing(cost_us)}, 40);
    EXPECT_NEAR(timings.at(0).time_us.value() / cost_us, 1, 0.011);
    EXPECT_LT(gpu.elapsed_us, 70000);
  }
}

TEST(Race, ADriftingClockLeavesRatiosAlone) {
  PretendGpu gpu;
  gpu.drift_per_ms = 0.001;
  const auto timings = race(gpu, std::vector<Call>(3), {gpu.costing(100), gpu.costing(200), gpu.costing(100)}, 40);
  EXPECT_GT(timings[0].time_us.value(), 104);
  EXPECT_NEAR(timings[2].time_us.value() / timings[0].time_us.value(), 1, 0.01);
  EXPECT_NEAR(timings[1].time_us.value() / timings[0].time_us.value(), 2, 0.02);
}

TEST(Race, AHopelessContenderRunsOnce) {
  PretendGpu gpu;
  const auto timings = race(gpu, std::vector<Call>(2), {gpu.costing(1e6), gpu.costing(1000)}, 40);
  EXPECT_NEAR(timings[0].time_us.value(), 1e6, 10);
  EXPECT_LT(gpu.elapsed_us, 1.1e6);
}

TEST(Race, IfOneContenderCannotBeCapturedNoneIs) {
  PretendGpu gpu;
  Contender loner = gpu.costing(9000);
  loner.capturable = false;
  const auto timings = race(gpu, std::vector<Call>(2), {gpu.costing(5000), loner}, 40);
  EXPECT_NEAR(timings[0].time_us.value(), 5000 + PretendGpu::direct_overhead_us, 10);
  EXPECT_NEAR(timings[1].time_us.value(), 9000 + PretendGpu::direct_overhead_us, 10);
}

TEST(RaceOnGpu, AKernelAgainstItselfIsLevelWithinTwoPercent) {
  std::optional<api::Handle> handle;
  try {
    handle.emplace("cuda");
  } catch (const api::Error& error) {
    if (error.status() != GEMMSMITH_NO_DEVICE) throw;
    GTEST_SKIP() << error.what();
  }
  const Report report = Harness(*handle).run(case_of("gemm: {m: 2048, n: 2048, k: 2048}, type: bf16"), {"", ""});
  EXPECT_NEAR(report.outcomes.at(0).time_us.value() / report.outcomes.at(1).time_us.value(), 1, 0.02);
}

TEST(BufferSets, OutgrowTheL2AndKeepTheCasesAlignment) {
  PretendGpu gpu;
  const client::Case gemm = case_of("gemm: {m: 32, n: 32, k: 32}, type: f32, b: {offset: 1}, beta: 1, in_place: true");
  const BufferSets sets(gpu, small_gpu, gemm, 0);
  std::set<const void*> distinct;
  for (const Call& call : sets.calls()) {
    distinct.insert({call.a, call.b, call.d});
    EXPECT_EQ(call.c, call.d);
    EXPECT_EQ(reinterpret_cast<u64>(call.b) % 256, 4U);
    EXPECT_NE(static_cast<const float*>(call.b)[1023], 0);
  }
  EXPECT_GT(std::ssize(distinct) * 4096, 2 * small_gpu.l2_bytes);
  EXPECT_EQ(BufferSets(gpu, small_gpu, case_of("gemm: {m: 1, n: 1, k: 1}, type: f32"), 0).calls().size(), 256U);
  EXPECT_EQ(BufferSets(gpu, small_gpu, case_of("gemm: {m: 1, n: 1, k: 2, lda: 700000}, type: f32"), 0).calls().size(),
            1U);
}

TEST(Evaluation, OnlyRightResultsAreTimed) {
  PretendGpu gpu;
  const client::Case gemm = case_of("gemm: {m: 8, n: 8, k: 8}, type: f32");
  const Contender right = stand_in(gpu, gemm);
  const Contender wrong = stand_in(gpu, gemm, {.terms_dropped = 1});
  const Contender rough = stand_in(gpu, gemm, {.cuts_inputs_to_tf32 = true});
  const Contender refusing{"", [](const Call&) { throw Error(ErrorKind::unsupported, "not today"); }};
  gpu.offers = {gpu.costing(90, right), refusing, gpu.costing(10, wrong), gpu.costing(70, rough)};

  const Evaluation evaluation{gpu, small_gpu, gemm, {.baseline = true}, [&]() -> Vendor& { return gpu; }};
  const Report report = evaluation.run({{gpu.costing(20, rough)}, {gpu.costing(50, right)}, {refusing}});
  EXPECT_EQ(report.outcomes[0].status, Status::failed);
  EXPECT_FALSE(report.outcomes[0].time_us);
  EXPECT_NEAR(report.outcomes[1].time_us.value(), 50, 0.5);
  EXPECT_EQ(report.outcomes[2].status, Status::failed);
  EXPECT_EQ(report.outcomes[2].reason, "not today");
  EXPECT_NEAR(report.baseline.time_us.value(), 70, 0.5);

  gpu.offers = {refusing};
  EXPECT_EQ(evaluation.run({{gpu.costing(50, right)}}).baseline.reason, "not today");
}

TEST(Evaluation, ABaselineOfAnotherCaseSaysSoAndIsNotJudged) {
  PretendGpu gpu;
  const client::Case fused = case_of("gemm: {m: 8, n: 8, k: 8}, type: f32, epilogue: 'd = acc + 1'");
  gpu.offers = {gpu.costing(70, stand_in(gpu, case_of("gemm: {m: 8, n: 8, k: 8}, type: f32")))};
  const Evaluation evaluation{gpu, small_gpu, fused, {.baseline = true}, [&]() -> Vendor& { return gpu; }};
  const Report report = evaluation.run({{gpu.costing(50, operation_stand_in(fused))}});
  EXPECT_EQ(report.baseline.name, "stand-in (bare product)");
  EXPECT_NEAR(report.baseline.time_us.value(), 70, 0.5);
}

}  // namespace
}  // namespace gemmsmith::harness
