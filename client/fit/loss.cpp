#include "client/fit/loss.hpp"

#include <algorithm>
#include <cmath>

namespace gemmsmith::fit {
namespace {

constexpr double shared_error_weight = 0.35;  // it changes no choice
constexpr double regret_weight = 0.7;
constexpr double noise = 0.02;  // of a measurement: errors below this count as their squares

/// A prediction that is this much slower than another is e times less likely to be taken. A sharper choice has no
/// slope to follow, and learns the races by heart.
constexpr double softness = 0.02;

double smooth_size(double error) { return std::sqrt(error * error + noise * noise); }

double best_us(const Race& race) {
  return std::ranges::min_element(race.measurements, {}, &Measurement::time_us)->time_us;
}

}  // namespace

std::vector<double> log_predictions(const Races& races) {
  std::vector<double> logs;
  for (const Race* race : races) {
    for (const Measurement& measurement : race->measurements) logs.push_back(std::log(measurement.predict_us()));
  }
  return logs;
}

Loss::Loss(const Races& races) {
  for (const Race* race : races) {
    std::vector<Row>& rows = races_.emplace_back();
    const double winner_us = best_us(*race);
    double total = 0;
    for (const Measurement& measurement : race->measurements) {
      const double speed = winner_us / measurement.time_us;
      total += rows.emplace_back(Row{std::log(measurement.time_us), -std::log(speed), speed * speed}).weight;
    }
    for (Row& row : rows) row.weight /= total;
  }
}

double Loss::of_race(std::span<const Row> rows, std::span<const double> logs, std::span<double> slopes) {
  const double least = std::ranges::min(logs);
  const auto odds = [&](std::size_t i) { return std::exp((least - logs[i]) / softness); };
  double shared = 0, all_odds = 0, regret = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    shared += rows[i].weight * (logs[i] - rows[i].log_time);
    all_odds += odds(i);
    regret += odds(i) * rows[i].regret;
  }
  regret /= all_odds;

  const auto error = [&](std::size_t i) { return logs[i] - rows[i].log_time - shared; };
  double errors = 0;
  double shared_slope = shared_error_weight * shared / smooth_size(shared);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    errors += rows[i].weight * smooth_size(error(i));
    shared_slope -= rows[i].weight * error(i) / smooth_size(error(i));
  }
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    slopes[i] = rows[i].weight * (error(i) / smooth_size(error(i)) + shared_slope) +
                regret_weight * odds(i) / all_odds * (regret - rows[i].regret) / softness;
  }
  return errors + shared_error_weight * smooth_size(shared) + regret_weight * regret;
}

double Loss::operator()(std::span<const double> logs, std::span<double> slopes) const {
  double total = 0;
  std::size_t first = 0;
  for (const std::vector<Row>& rows : races_) {
    total +=
        of_race(rows, logs.subspan(first, rows.size()), slopes.empty() ? slopes : slopes.subspan(first, rows.size()));
    first += rows.size();
  }
  const auto count = static_cast<double>(races_.size());
  for (double& slope : slopes) slope /= count;
  return total / count;
}

const Measurement& favourite_of(const Race& race) {
  return *std::ranges::min_element(race.measurements, {}, [](const Measurement& each) { return each.predict_us(); });
}

Score score_of(const Races& races) {
  double errors = 0, regrets = 0, worst = 0, measurements = 0;
  for (const Race* race : races) {
    for (const Measurement& measurement : race->measurements) {
      errors += std::abs(std::log(measurement.predict_us() / measurement.time_us));
      ++measurements;
    }
    const double regret = std::log(favourite_of(*race).time_us / best_us(*race));
    regrets += regret;
    worst = std::max(worst, regret);
  }
  return {std::expm1(errors / measurements), std::expm1(regrets / static_cast<double>(races.size())),
          std::expm1(worst)};
}

}  // namespace gemmsmith::fit
