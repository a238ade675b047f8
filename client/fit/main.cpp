// gemmsmith_fit: fits the cost models' constants to measurements. docs/tuning.md describes it.
#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <array>

#include "client/fit/descent.hpp"
#include "client/fit/loss.hpp"
#include "client/text.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith::fit {
namespace {

constexpr const char* usage = R"(usage: gemmsmith_fit [OPTION...] MEASUREMENTS.json...
  --only GLOB   fit only such constants, as in 'f64_*' or 'direct.*'; may be repeated
  --rounds N    of the descent; 12 by default, and 0 only reports
  --worst N     list the N problems that lose most by the best predicted solution
  --write       put the new values into the source
)";

struct Options {
  std::vector<std::string> files;
  std::vector<std::string> globs;
  int rounds = 12;
  std::size_t worst = 0;
  bool write = false;
};

/// There are no files if the command line is wrong.
Options parse_options(int count, char** words) {
  constexpr std::array<option, 5> known{{{"only", required_argument, nullptr, 'o'},
                                         {"rounds", required_argument, nullptr, 'r'},
                                         {"worst", required_argument, nullptr, 'l'},
                                         {"write", no_argument, nullptr, 'w'}}};
  Options options;
  for (int key = 0; (key = getopt_long(count, words, "", known.data(), nullptr)) != -1;) {
    switch (key) {
      case 'o': options.globs.emplace_back(optarg); break;
      case 'r': options.rounds = parse_number<int>(optarg); break;
      case 'l': options.worst = parse_number<std::size_t>(optarg); break;
      case 'w': options.write = true; break;
      default: return {};
    }
  }
  options.files.assign(words + optind, words + count);
  return options;
}

void print_score(std::string_view label, const Races& races) {
  if (races.empty()) return;
  const Score score = score_of(races);
  fmt::print("{:<36}{:>9}{:>8.1f}%{:>8.2f}%{:>8.1f}%\n", label, races.size(), 100 * score.error, 100 * score.regret,
             100 * score.worst_regret);
}

void print_worst(const Races& races, std::size_t count) {
  std::vector<std::pair<double, const Race*>> regrets;
  for (const Race* race : races) regrets.emplace_back(score_of({race}).regret, race);
  std::ranges::sort(regrets, std::greater{});
  regrets.resize(std::min(count, regrets.size()));
  for (const auto& [regret, race] : regrets) {
    fmt::print("\n{} loses {:.1f}%\n", client::printable(race->name), 100 * regret);
    const Measurement& winner = *std::ranges::min_element(race->measurements, {}, &Measurement::time_us);
    for (const Measurement* each : {&favourite_of(*race), &winner}) {
      fmt::print("  {:9.2f} us, predicted {:9.2f}  {}\n", each->time_us, each->predict_us(), each->solution);
    }
  }
}

void print_changes(const Constants& constants) {
  std::size_t changed = 0;
  fmt::print("\n");
  for (const Constant* constant : constants) {
    if (constant->value == constant->written) continue;
    fmt::print("{:<36}{:>9} -> {}\n", constant->full_name(), constant->written, constant->value);
    ++changed;
  }
  fmt::print("{} of {} constants changed\n", changed, constants.size());
}

void run(const Options& options) {
  Readings readings;
  for (const std::string& file : options.files) read_races(file, readings);
  Races all, fitted, held_back;
  for (const Race& race : readings.races) {
    all.push_back(&race);
    (race.held_back ? held_back : fitted).push_back(&race);
  }
  if (all.empty()) throw Error(ErrorKind::invalid_argument, "the files hold no times of candidates");
  fmt::print("{} measurements, and {} that this version cannot predict\n\n", log_predictions(all).size(),
             readings.unusable);
  const Constants constants = constants_matching(options.globs);

  fmt::print("{:<36}{:>9}{:>9}{:>9}{:>9}\n", "", "problems", "error", "regret", "worst");
  print_score("before: all", all);
  if (options.rounds > 0 && !fitted.empty() && !held_back.empty()) {
    print_score("before: fitted part", fitted);
    print_score("before: held-back part", held_back);
    fit_constants(constants, fitted, options.rounds);
    print_score("after: fitted part", fitted);
    print_score("after: held-back part", held_back);
  }
  if (options.rounds > 0) {
    fit_constants(constants, all, held_back.empty() || fitted.empty() ? options.rounds : options.rounds / 2);
    print_score("after going on with all", all);
    print_changes(constants);
  }
  print_worst(all, options.worst);
  if (options.write) write_back(constants, GEMMSMITH_SOURCE_DIR);
}

}  // namespace
}  // namespace gemmsmith::fit

int main(int count, char** words) {
  try {
    const gemmsmith::fit::Options options = gemmsmith::fit::parse_options(count, words);
    if (!options.files.empty()) {
      gemmsmith::fit::run(options);
      return 0;
    }
    std::fputs(gemmsmith::fit::usage, stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gemmsmith_fit: %s\n", error.what());
  }
  return 2;
}
