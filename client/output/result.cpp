#include "client/output/result.hpp"

#include <algorithm>
#include <cmath>

#include "client/output/work.hpp"

namespace gemmsmith::client {

std::optional<double> Result::time_us() const {
  return status == harness::Status::passed ? chosen().outcome.time_us : std::nullopt;
}

std::string_view name_of(harness::Status status) {
  if (status == harness::Status::skipped) return "skipped";
  return status == harness::Status::passed ? "passed" : "failed";
}

Rates rates_of(const Case& item, double time_us, double baseline_us) {
  if (time_us <= 0) return {};
  Rates rates{.tflops = flops_of(item) / time_us / 1e6, .gigabytes_per_s = bytes_moved(item) / time_us / 1e3};
  if (baseline_us > 0) rates.ratio = baseline_us / time_us;
  return rates;
}

Rates rates_of(const Result& result, std::optional<double> time_us) {
  return rates_of(*result.item, time_us.value_or(0), result.baseline.time_us.value_or(0));
}

Summary summarise(const std::vector<Result>& results) {
  Summary summary;
  double log_ratios = 0;
  double log_shares = 0;
  for (const Result& result : results) {
    summary.passed += result.status == harness::Status::passed ? 1 : 0;
    summary.failed += result.status == harness::Status::failed ? 1 : 0;
    summary.skipped += result.status == harness::Status::skipped ? 1 : 0;
    const double time_us = result.time_us().value_or(0);
    if (time_us <= 0) continue;

    if (const auto ratio = rates_of(result, time_us).ratio) {
      log_ratios += std::log(*ratio);
      if (++summary.compared == 1 || *ratio < summary.least_ratio) {
        summary.least_ratio = *ratio;
        summary.least_name = result.item->name;
      }
    }
    if (result.solutions.size() > 1) {
      double best_us = time_us;
      for (const SolutionResult& each : result.solutions)
        best_us = std::min(best_us, each.outcome.time_us.value_or(best_us));
      log_shares += std::log(best_us / time_us);
      ++summary.raced;
    }
  }
  if (summary.compared > 0) summary.mean_ratio = std::exp(log_ratios / summary.compared);
  if (summary.raced > 0) summary.mean_share_of_best = std::exp(log_shares / summary.raced);
  return summary;
}

}  // namespace gemmsmith::client
