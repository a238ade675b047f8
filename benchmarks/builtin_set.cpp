// Makes a built-in set from candidates, which GEMMSMITH_BUILTIN_SET names, and from what `run --all-solutions --json`
// measured of them. make_builtin_set.sh runs both steps.
//
//     price RESULTS...             prints the candidates, with prices fitted to the races
//     choose KERNELS RESULTS...    prints those that serve the races best in so many kernels, priced among themselves
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <set>

#include "client/fit/measurements.hpp"
#include "generator/families/general/workload.hpp"

namespace gemmsmith {
namespace {

struct Runner {
  std::vector<PricedLoad> loads;
  double us;
  double loss;  // the logarithm of its time over the race's best
  double predicted_us = 0;

  [[nodiscard]] const SetRow* row() const { return loads.back().row; }
  [[nodiscard]] double error() const { return std::log(predicted_us / us); }
};

struct Race {
  Target target;
  std::vector<Runner> runners;

  void predict() {
    for (Runner& runner : runners) {
      runner.predicted_us = 0;
      for (const auto& [row, load] : runner.loads) runner.predicted_us += row->prices.time_us(load, target);
    }
  }
};

std::vector<Race> read_races(std::span<char*> paths, const BuiltinSet& set) {
  fit::Readings readings;
  for (const char* path : paths) fit::read_races(path, readings);
  std::vector<Race> races;
  for (const fit::Race& each : readings.races) {
    if (each.general.empty()) continue;
    const auto& [canonical, conditions, target] = *each.setting;
    const double best_us = std::ranges::min(each.general, {}, &fit::Measurement::time_us).time_us;
    Race& race = races.emplace_back(Race{target});
    for (const fit::Measurement& measurement : each.general) {
      race.runners.push_back({workloads_of(canonical, parse_solution(measurement.solution), conditions, target, set),
                              measurement.time_us, std::log(measurement.time_us / best_us)});
    }
    race.predict();
  }
  return races;
}

/// How the fit's loss changes with the logarithm of each runner's prediction. The loss has two parts: the errors of
/// those that win or are predicted to, and what a choice would lose if near ties were decided by chance.
std::vector<double> slopes_in(const Race& race) {
  constexpr double tolerance = 0.03;    // errors beyond it count linearly, so that a few misfits do not bend the rest
  constexpr double near_tie = 0.03;     // as a share of the time
  constexpr double choice_weight = 4;   // against the errors
  constexpr double drift_share = 0.85;  // of a race's mean error that is put down to the card, whose clock wanders
  const auto weight_of = [](double loss) { return std::exp(-3 * std::max(loss, 0.0)); };
  const double least_us = std::ranges::min(race.runners, {}, &Runner::predicted_us).predicted_us;
  const auto odds_of = [&](const Runner& runner) { return std::pow(least_us / runner.predicted_us, 1 / near_tie); };

  double errors = 0;
  double weights = 0.5;  // so that a race of one or two says little about the drift
  double odds = 0;
  double losses = 0;
  for (const Runner& runner : race.runners) {
    errors += weight_of(runner.loss) * runner.error();
    weights += weight_of(runner.loss);
    odds += odds_of(runner);
    losses += odds_of(runner) * runner.loss;
  }
  std::vector<double> slopes;
  slopes.reserve(race.runners.size());
  for (const Runner& runner : race.runners) {
    const double error = runner.error() - drift_share * errors / weights;
    slopes.push_back(weight_of(runner.loss + std::min(error, 0.0)) * error / std::hypot(error, tolerance) -
                     choice_weight * odds_of(runner) / odds * (runner.loss - losses / odds) / near_tie);
  }
  return slopes;
}

/// Holds the prices that the races say little about: ratios firmly near 1, and times weakly near their first guess.
double pull_on(double Prices::*which, double price, double guess) {
  const bool is_ratio = which == &Prices::m_major || which == &Prices::n_major || which == &Prices::memory;
  return is_ratio ? 2 * std::log(price) : 0.02 * std::log(price / guess);
}

/// Adam, on the logarithms of the prices.
void fit_prices(BuiltinSet& set, std::vector<Race>& races) {
  constexpr int steps = 600;
  constexpr double first_rate = 0.04;
  constexpr double nudge = 1e-4;
  constexpr auto prices = Prices::all();
  using ByPrice = std::vector<std::array<double, prices.size()>>;
  const BuiltinSet guess = set;
  ByPrice means(set.rows.size());
  ByPrice squares(set.rows.size());
  for (int step = 0; step < steps; ++step) {
    ByPrice slopes(set.rows.size());
    for (Race& race : races) {
      race.predict();
      const std::vector<double> own = slopes_in(race);
      for (std::size_t i = 0; i < own.size(); ++i) {
        for (const auto& [row, load] : race.runners[i].loads) {
          const double us = row->prices.time_us(load, race.target);
          for (std::size_t p = 0; p < prices.size(); ++p) {
            Prices nudged = row->prices;
            nudged.*prices[p] *= 1 + nudge;
            slopes[row - set.rows.data()][p] +=
                own[i] * (nudged.time_us(load, race.target) - us) / nudge / race.runners[i].predicted_us;
          }
        }
      }
    }
    const double rate = first_rate * (1 + std::cos(std::numbers::pi * step / steps)) / 2;
    for (std::size_t row = 0; row < set.rows.size(); ++row) {
      for (std::size_t p = 0; p < prices.size(); ++p) {
        double& price = set.rows[row].prices.*prices[p];
        const double slope = slopes[row][p] + pull_on(prices[p], price, guess.rows[row].prices.*prices[p]);
        means[row][p] = std::lerp(means[row][p], slope, 0.1);
        squares[row][p] = std::lerp(squares[row][p], slope * slope, std::max(0.01, 1.0 / (step + 1)));
        price *= std::exp(-rate * means[row][p] / (std::sqrt(squares[row][p]) + 1e-6));
      }
    }
  }

  double loss = 0;
  for (const Race& race : races) loss += std::ranges::min(race.runners, {}, &Runner::predicted_us).loss;
  fmt::print(stderr, "Over {} problems the choice loses {:.1f}% to the best of all candidates.\n", races.size(),
             100 * std::expm1(loss / static_cast<double>(races.size())));
}

int kernels_of(const SetRow& row) {
  return std::popcount(row.layouts) * static_cast<int>(std::ranges::count(row.types, ',') + 1);
}

double loss_with(const std::set<const SetRow*>& rows, const std::vector<Race>& races) {
  constexpr double unserved = 1.4;  // the loss of a problem that none of the rows ran for, as they seemed hopeless
  double total = 0;
  for (const Race& race : races) {
    const Runner* choice = nullptr;
    for (const Runner& runner : race.runners) {
      if ((choice == nullptr || runner.predicted_us < choice->predicted_us) && rows.contains(runner.row()))
        choice = &runner;
    }
    const double loss = choice == nullptr ? unserved : choice->loss;
    total += loss + loss * loss;  // a cliff is worse than many slopes
  }
  return total;
}

/// Whether a row serves what is never raced: a card whose FP64 units are cut down, or as the largest of its kind, a
/// large product with an epilogue or with no workspace.
bool must_stay(const SetRow& row, const BuiltinSet& set) {
  if (row.layouts == 0 || row.shape.starts_with("fma")) return true;
  const Solution own = parse_solution(row.shape);
  const auto area_of = [](const Solution& s) { return s.sides_of(Group::m)[0] * s.sides_of(Group::n)[0]; };
  const auto outdoes = [&](const SetRow& other) {
    if (other.types != row.types || other.shape.starts_with("fma")) return false;
    const Solution s = parse_solution(other.shape);
    return s.storer == own.storer && s.producers == own.producers &&
           std::pair(area_of(s), &row) > std::pair(area_of(own), &other);
  };
  return own.storer == Storer::threads && std::ranges::none_of(set.rows, outdoes);
}

/// Drops the row that would be missed least for each of its kernels, until the rest fit.
std::set<const SetRow*> choose_rows(const BuiltinSet& set, int room, const std::vector<Race>& races) {
  std::set<const SetRow*> rows;
  for (const SetRow& row : set.rows) {
    rows.insert(&row);
    room -= kernels_of(row);
  }
  while (room < 0) {
    const double loss = loss_with(rows, races);
    std::pair<double, const SetRow*> least{std::numeric_limits<double>::infinity(), nullptr};
    for (const SetRow* row : rows) {
      if (must_stay(*row, set)) continue;
      std::set<const SetRow*> others = rows;
      others.erase(row);
      least = std::min(least, {(loss_with(others, races) - loss) / kernels_of(*row), row});
    }
    if (least.second == nullptr) throw std::invalid_argument("no set has so few kernels");
    rows.erase(least.second);
    room += kernels_of(*least.second);
  }
  return rows;
}

void choose(BuiltinSet& set, int room, std::vector<Race> races) {
  const std::set<const SetRow*> rows = choose_rows(set, room, races);
  for (Race& race : races)
    std::erase_if(race.runners, [&](const Runner& runner) { return !rows.contains(runner.row()); });
  std::erase_if(races, [](const Race& race) { return race.runners.empty(); });
  fit_prices(set, races);
  std::vector<SetRow> chosen;
  chosen.reserve(rows.size());
  for (const SetRow* row : rows) chosen.push_back(*row);
  set.rows = std::move(chosen);
}

}  // namespace
}  // namespace gemmsmith

int main(int argc, char** argv) {
  namespace gs = gemmsmith;
  const std::span arguments(argv, argc);
  const std::string_view step = argc > 2 ? argv[1] : "";
  try {
    gs::BuiltinSet set = *gs::BuiltinSet::of(gs::target_for("sm_90a"));
    if (step == "price") {
      std::vector<gs::Race> races = gs::read_races(arguments.subspan(2), set);
      gs::fit_prices(set, races);
    } else if (step == "choose" && argc > 3) {
      gs::choose(set, std::stoi(argv[2]), gs::read_races(arguments.subspan(3), set));
    } else {
      throw std::invalid_argument("usage: price RESULTS... | choose KERNELS RESULTS...");
    }
    fmt::print("{}", set.text());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
  return 0;
}
