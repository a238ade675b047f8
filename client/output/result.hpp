// What `run` learns about one case, and the figures that follow from it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/harness/harness.hpp"
#include "client/spec/case.hpp"

namespace gemmsmith::client {

/// One solution's part in a result.
struct SolutionResult {
  harness::Outcome outcome;
  std::optional<double> predicted_us;
};

struct Result {
  const Case* item = nullptr;
  harness::Status status = harness::Status::skipped;  // failed if any solution did
  std::string reason;
  std::vector<SolutionResult> solutions;  // the one that a caller would get comes first; there is always one
  harness::BaselineOutcome baseline;

  [[nodiscard]] const SolutionResult& chosen() const { return solutions.front(); }

  /// Of the chosen solution, and only if the case passed.
  [[nodiscard]] std::optional<double> time_us() const;
};

std::string_view name_of(harness::Status status);

struct Rates {
  std::optional<double> tflops;
  std::optional<double> gigabytes_per_s;
  std::optional<double> ratio;  // the baseline's time over this one: above 1 is faster
};

Rates rates_of(const Case& item, double time_us, double baseline_us = 0);
Rates rates_of(const Result& result, std::optional<double> time_us);

struct Summary {
  int passed = 0;
  int failed = 0;
  int skipped = 0;

  int compared = 0;       // cases with a ratio to the baseline
  double mean_ratio = 0;  // geometric
  double least_ratio = 0;
  std::string least_name;

  int raced = 0;                  // cases in which several solutions were timed
  double mean_share_of_best = 0;  // geometric, of the fastest solution's time over the chosen one's
};

Summary summarise(const std::vector<Result>& results);

}  // namespace gemmsmith::client
