// The fit, on times that the cost models themselves made with a constant changed.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "client/fit/descent.hpp"
#include "client/fit/loss.hpp"
#include "generator/generator.hpp"
#include "tests/runtime/support.hpp"

namespace gemmsmith::fit {
namespace {

namespace fs = std::filesystem;

/// As `tune --json` would write them, if the predictions were true.
void write_measurements(const fs::path& path) {
  std::string problems;
  for (const i64 size : {256, 640, 1536, 4096}) {
    Problem problem = make_gemm(size, 2 * size, 1024);
    for (Tensor& tensor : problem.tensors) tensor.type = Type::bf16;
    std::string candidates = R"({"solution": "from-another-version", "time_us": 1})";
    for (const Candidate& each :
         rank_candidates(problem, {.alignment_bytes = {256, 256, 256, 256}}, target_for("sm_90a"))) {
      candidates += fmt::format(R"(, {{"solution": "{}", "time_us": {}}})", each.solution, each.predicted_us);
    }
    problems += fmt::format(R"({}{{"candidates": [{}], "problem": {{"contraction": "mk,kn->mn", "type": "bf16",)"
                            R"( "sizes": {{"m": {}, "n": {}, "k": 1024}}}}}})",
                            problems.empty() ? "" : ", ", candidates, size, 2 * size);
  }
  std::ofstream(path) << R"({"device": {"arch": "sm_90a"}, "problems": [)" << problems << "]}";
}

std::string text_of(const fs::path& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

TEST(Fit, FindsAChangedConstantAndWritesOnlyThat) {
  const fs::path folder = fs::temp_directory_path() / fmt::format("gemmsmith-fit-{}", getpid());
  Constant& changed = *constants_matching({"tiled.latency"}).at(0);
  fs::create_directories((folder / changed.file).parent_path());
  fs::copy_file(changed.file, folder / changed.file);

  const double truth = changed.value = rounded(3 * changed.written);
  write_measurements(folder / "times.json");
  changed.value = changed.written;

  Readings readings;
  read_races(folder / "times.json", readings);
  EXPECT_EQ(readings.unusable, 4);
  Races races;
  for (const Race& race : readings.races) races.push_back(&race);
  EXPECT_GT(score_of(races).error, 0.03);

  const Constants constants = constants_matching({"latency", "gather_*"});
  fit_constants(constants, races, 16);
  EXPECT_LT(score_of(races).error, 0.005);
  EXPECT_NEAR(changed.value, truth, 0.02 * truth);
  for (const Constant* other : constants) EXPECT_EQ(other->value == other->written, other != &changed) << other->name;

  write_back(constants, folder);
  std::string expected = text_of(changed.file);
  const std::string before = fmt::format(" latency = {};", changed.written);
  expected.replace(expected.find(before), before.size(), fmt::format(" latency = {};", changed.value));
  EXPECT_EQ(text_of(folder / changed.file), expected);
  EXPECT_TRUE(fails_with("has changed since", [&] { write_back(constants, folder); }));
  EXPECT_TRUE(fails_with("no constant matches", [] { constants_matching({"misspelt"}); }));
  fs::remove_all(folder);
}

}  // namespace
}  // namespace gemmsmith::fit
