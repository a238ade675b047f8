// Variations, limits, the budget, ranks, and the profiler on the host device with a pretend stopwatch.
#include <gtest/gtest.h>

#include <set>
#include <valarray>

#include "client/output/pace.hpp"
#include "client/spec/reader.hpp"
#include "client/tune/budget.hpp"
#include "client/tune/job.hpp"
#include "client/tune/ranks.hpp"
#include "tests/harness/timed_testbed.hpp"

namespace gemmsmith::tune {
namespace {

using client::Case;
using Texts = std::vector<std::string>;

Case case_of(const std::string& keys) { return client::parse_spec("problems: [{" + keys + "}]", "spec").at(0); }

TEST(Variations, AllRunAndAreDistinctAndRanked) {
  const Target target = target_for("sm_90a");
  std::set<std::string_view> parameters;
  for (const Case& item :
       client::read_specs({"configs/quickstart.yaml", "configs/skinny.yaml", "configs/ragged.yaml"})) {
    const Conditions conditions = conditions_of(item);
    const std::string origin = rank_candidates(item.problem, conditions, target).at(0).solution;
    std::set seen{origin};
    double latest_us = 0;
    for (const auto& [candidate, parameter] : variations(item.problem, conditions, target, origin)) {
      EXPECT_TRUE(seen.insert(candidate.solution).second) << candidate.solution;
      EXPECT_GE(candidate.predicted_us, std::exchange(latest_us, candidate.predicted_us));
      EXPECT_EQ(generate(item.problem, conditions, target, candidate.solution).workspace_bytes,
                candidate.workspace_bytes);
      parameters.insert(parameter);
    }
    EXPECT_EQ(seen.size() > 1, origin != "plain") << item.name;
  }
  for (const char* parameter : {"stages", "cluster", "pieces", "k", "n", "shape", "swap", "a", "b", "d", "split"}) {
    EXPECT_TRUE(parameters.contains(parameter)) << parameter;
  }
}

TEST(Variations, OfADirectSolutionKeepToTheWorkspaceLimitAndReachTheCApi) {
  const Case item = case_of("gemm: {m: 4096, n: 1, k: 4096}, type: f32");
  const api::Handle handle("host");
  const api::Problem problem = harness::api_problem(item.problem);
  for (const i64 limit_bytes : {0, 1 << 20}) {
    api::Options options = harness::plan_options(item, limit_bytes);
    options.set_solution("direct,sharing=4x32/1x8").set_list_variations();
    const api::Explanation explanation(handle, problem, options);
    Texts solutions;
    for (const gemmsmith_candidate& candidate : explanation.candidates()) solutions.emplace_back(candidate.solution);
    EXPECT_EQ(std::ranges::count(solutions, "direct,sharing=2x32/1x8"), 1);
    EXPECT_EQ(std::ranges::count(solutions, "direct,sharing=4x16/1x16"), 1);
    EXPECT_EQ(std::ranges::count(solutions, "direct,sharing=4x32/1x8,split=2"), limit_bytes > 0 ? 1 : 0);
  }
}

TEST(Limits, ValuesOfOneKeyAreAlternativesAndDefaultsCount) {
  const Limits limits({"cluster=2x1", "cluster=1", "swap=no"});
  EXPECT_TRUE(limits.allow("wgmma,m=128,n=64,k=64"));
  EXPECT_TRUE(limits.allow("wgmma,m=128,n=64,k=64,cluster=2"));
  EXPECT_FALSE(limits.allow("wgmma,m=128,n=64,k=64,swap=yes"));
  EXPECT_FALSE(limits.allow("plain"));
  EXPECT_EQ(limits.conform("wgmma,m=64,cluster=1x2,pieces=2"),
            (Texts{"wgmma,m=64,cluster=2,pieces=2", "wgmma,m=64,pieces=2"}));
  for (const char* text : {"stages", "colour=red", "stages=many", "family=magic", "m=64,n=64", "=", "sharing=x"}) {
    EXPECT_THROW(Limits({text}), Error) << text;
  }
}

TEST(Budget, FollowsTheWeightsAndPassesOnWhatIsLeft) {
  Budget budget(1000, 10);
  EXPECT_NEAR(budget.term_s(0, 6, 1), 600, 1);
  EXPECT_NEAR(budget.term_s(0, 1, 3), 300, 1);
  EXPECT_NEAR(budget.term_s(0, 6, 3), 1000, 1);
  budget.finish(6, -400);
  EXPECT_NEAR(budget.term_s(200, 1, 1), 200, 1);

  // Problems that end late make the next ones stop climbing sooner.
  budget.finish(2, 40);
  EXPECT_LT(budget.term_s(600, 1, 1), 195);
  EXPECT_EQ(budget.term_s(1001, 1, 1), 0);
}

TEST(Weights, FollowTheTimeOfACallTimesItsCountButLeaveEveryProblemSome) {
  const std::string large = "gemm: {m: 8192, n: 8192, k: 16384}, type: bf16";  // about 3 ms
  const std::vector<Case> cases{case_of("gemm: {m: 8, n: 8, k: 8}, type: bf16, count: 10"), case_of(large),
                                case_of(large + ", count: 3"), case_of("gemm: {m: 0, n: 8, k: 8}, type: bf16")};
  const auto shares = [&](ShareBy share_by) {
    const std::vector<Weighted> weighted = weigh(cases, {0, 1, 2, 3}, target_for("sm_90a"), share_by);
    EXPECT_TRUE(std::ranges::is_sorted(weighted, std::greater{}, &Weighted::weight));
    std::valarray<double> weights(cases.size());
    for (const auto& [problem, weight] : weighted) weights[problem] = weight;
    return std::valarray<double>(weights / weights.sum());
  };
  EXPECT_LT(std::abs(shares(ShareBy::time) - std::valarray{0.05, 0.25, 0.65, 0.05}).max(), 0.01);
  EXPECT_LT(std::abs(shares(ShareBy::count) * 15.0 - std::valarray{10.0, 1.0, 3.0, 1.0}).max(), 1e-9);
}

struct PretendClock : std::chrono::steady_clock {
  static time_point now() { return time_point(elapsed); }
  static inline duration elapsed{};
};

TEST(Pace, KeepsTheCostOfRewritingAGrowingIndexLinear) {
  constexpr std::chrono::microseconds to_tune(1000), to_write(10);  // an entry
  for (const int problems : {2'000, 200'000}) {
    client::Pace<PretendClock> pace;
    int stored = 0;
    i64 written = 0;
    for (int tuned = 1; tuned <= problems; ++tuned) {
      PretendClock::elapsed += to_tune;
      pace.if_due([&] {
        PretendClock::elapsed += tuned * to_write;
        written += stored = tuned;
      });
      ASSERT_GE(stored, 0.8 * tuned) << "a kill would lose too much";
    }
    EXPECT_LT(written, i64{7} * problems);
  }
}

Rank rank_in(const std::map<std::string, std::string>& environment) {
  return Rank::from_environment(
      [&](const char* name) { return environment.contains(name) ? environment.at(name).c_str() : nullptr; });
}

TEST(Ranks, ComeFromAStepButNotFromABatchScript) {
  EXPECT_EQ(rank_in({{"SLURM_PROCID", "0"}, {"SLURM_LOCALID", "0"}, {"SLURM_NTASKS", "8"}}).count, 1);
  const Rank rank = rank_in({{"SLURM_PROCID", "5"},
                             {"SLURM_LOCALID", "1"},
                             {"SLURM_STEP_NUM_TASKS", "8"},
                             {"SLURM_STEP_TASKS_PER_NODE", "4(x2)"}});
  EXPECT_EQ(std::tuple(rank.index, rank.count, rank.local_index, rank.local_count), std::tuple(5, 8, 1, 4));
  EXPECT_TRUE(rank.owns(13) && !rank.owns(12));
  EXPECT_EQ(rank.own_path("a.b/out.json"), "a.b/out.5.json");
  EXPECT_THROW(rank_in({{"PMI_RANK", "2"}, {"PMI_SIZE", "2"}, {"MPI_LOCALRANKID", "0"}}), Error);
  EXPECT_THROW(rank_in({{"PMI_RANK", "x"}, {"PMI_SIZE", "2"}, {"MPI_LOCALRANKID", "0"}}), Error);
}

class MillisecondTestbed : public harness::TimedTestbed {
  Graph capture(const std::function<void()>& enqueue) override { return enqueue(), Graph(); }
  std::vector<double> replay(const std::vector<Graph>& graphs) override { return std::vector(graphs.size(), 1000.0); }
};

TEST(Profiler, RacesThoseThatCanRunAndNamesEachBeforeItRuns) {
  const auto profiler =
      open_profiler(api::Handle("host"), harness::no_workspace_limit, std::make_unique<MillisecondTestbed>());
  const Case item = case_of("gemm: {m: 5, n: 4, k: 3}, type: f32, beta: 1");
  Texts blamed;
  const Blame blame = [&](const std::string& solution) { blamed.push_back(solution); };

  const std::vector<Reading> readings = profiler->measure(
      item, {.kind = Request::Kind::screening, .solutions = {"wgmma", "plain"}, .budget_ms = 3, .solo_first = true},
      blame);
  EXPECT_NE(readings.at(0).fault, "");
  EXPECT_EQ(readings.at(1).time_us, 1000);
  EXPECT_EQ(blamed, (Texts{"plain", ""}));
  EXPECT_EQ(profiler->measure(item, {.kind = Request::Kind::validate, .solutions = {"plain"}}, blame).at(0).fault, "");
  EXPECT_NE(profiler->measure(item, {.kind = Request::Kind::choose}, blame).at(0).solution, "");
}

}  // namespace
}  // namespace gemmsmith::tune
