// What a fit minimises, and the figures by which it is judged. Predictions come as logarithms, in one list that runs
// through the races in order.
#pragma once

#include <span>

#include "client/fit/measurements.hpp"

namespace gemmsmith::fit {

std::vector<double> log_predictions(const Races& races);

/// The mean over the races of three terms: the error that a race's predictions share, their errors beside that, and the
/// time lost by taking the best predicted. Each is smooth and about linear in log time, so outliers do little harm.
class Loss {
 public:
  explicit Loss(const Races& races);

  /// `slopes`, if there are any, get the derivative by each prediction.
  double operator()(std::span<const double> logs, std::span<double> slopes = {}) const;

 private:
  struct Row {
    double log_time;
    double regret;  // the logarithm of its time over the winner's
    double weight;  // they add up to 1 in a race
  };

  static double of_race(std::span<const Row> rows, std::span<const double> logs, std::span<double> slopes);

  std::vector<std::vector<Row>> races_;
};

/// All are ratios, less one.
struct Score {
  double error = 0;   // the mean of prediction against measurement, in either direction
  double regret = 0;  // the mean of the best predicted solution's time against the winner's
  double worst_regret = 0;
};

Score score_of(const Races& races);

/// The race's best predicted solution.
const Measurement& favourite_of(const Race& race);

}  // namespace gemmsmith::fit
