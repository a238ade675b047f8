// The figures and the table that follow from timed results, which only a GPU would otherwise exercise.
#include "client/output/result.hpp"

#include <gtest/gtest.h>

#include "client/output/result_table.hpp"
#include "client/spec/reader.hpp"

namespace gemmsmith::client {
namespace {

using harness::Status;

const std::vector<Case>& cases() {
  static const std::vector<Case> cases = parse_spec(R"(problems:
  - {name: shared, type: bf16, gemm: {m: 1000, n: 1000, k: 1000, batch: 2, stride_a: 0}}
  - {name: window, type: c64, contraction: 'mk,k->m', sizes: {m: 901, k: 100}, a: {strides: [1, 1]}, beta: 1}
)",
                                                    "spec.yaml");
  return cases;
}

Result timed(const Case& item, double time_us, double baseline_us) {
  return {
      .item = &item,
      .status = Status::passed,
      .solutions = {{.outcome = {.solution = "first", .status = Status::passed, .error = 0.25, .time_us = time_us}}},
      .baseline = {.name = "cuBLAS", .time_us = baseline_us}};
}

TEST(Result, RatesCountEachDistinctElementOnce) {
  const Rates shared = rates_of(timed(cases()[0], 10, 15), 10);
  EXPECT_DOUBLE_EQ(shared.tflops.value(), 400);
  EXPECT_DOUBLE_EQ(shared.gigabytes_per_s.value(), 1000);
  EXPECT_DOUBLE_EQ(shared.ratio.value(), 1.5);
  const Rates window = rates_of(timed(cases()[1], 1, 1), 1);
  EXPECT_DOUBLE_EQ(window.tflops.value(), 8 * 901 * 100 / 1e6);
  EXPECT_DOUBLE_EQ(window.gigabytes_per_s.value(), 8 * (1000 + 100 + 2 * 901) / 1e3);
}

TEST(Result, SummaryHasTheGeometricMeanAndTheMinimum) {
  std::vector<Result> results{timed(cases()[0], 1, 8), timed(cases()[1], 2, 1), timed(cases()[0], 1, 100)};
  results[1].solutions.push_back({.outcome = {.status = Status::passed, .time_us = 1.5}});
  results[2].status = Status::failed;
  EXPECT_EQ(ResultTable::footer(summarise(results)),
            "\nAgainst the baseline over 2 of 3: geometric mean 2.000x, minimum 0.500x (window)\n"
            "The first solution has 75.0% of the speed of the fastest (geometric mean)\n"
            "2 passed, 1 failed, 0 skipped\n");
}

TEST(Result, TableSaysWhenTheBaselineRanSomethingElse) {
  Result result = timed(cases()[0], 10, 15);
  result.baseline.name = "cuBLASLt (bare product)";
  const std::string lines = ResultTable(cases(), {.times = true, .baseline = true}).lines(result);
  EXPECT_TRUE(lines.ends_with("first\n    baseline: cuBLASLt (bare product)\n")) << lines;
}

TEST(Result, TableShowsNoTimeForACaseThatFailed) {
  const ResultTable table(cases(), {.times = true, .baseline = true});
  Result result = timed(cases()[0], 10, 15);
  EXPECT_EQ(table.header() + table.lines(result),
            "problem  types  status   error  time us  TFLOP/s   GB/s  baseline us   ratio  solution\n"
            "shared   bf16   passed    0.25     10.0      400   1000         15.0   1.50x  first\n");
  result.status = Status::failed;
  result.solutions.push_back(
      {.outcome = {.solution = "second", .status = Status::failed, .reason = "wrong", .error = 7}});
  EXPECT_EQ(table.lines(result),
            "shared   bf16   FAILED    0.25        -        -      -         15.0       -  first\n"
            "                FAILED    7.00        -        -      -                    -  second\n"
            "    wrong\n");
}

}  // namespace
}  // namespace gemmsmith::client
