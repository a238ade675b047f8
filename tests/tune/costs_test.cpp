// The cost constants: how well the shipped ones predict, their files, and the fit that writes those.
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <valarray>

#include "generator/generator.hpp"
#include "generator/model/types.hpp"
#include "generator/support/files.hpp"
#include "runtime/library/index.hpp"
#include "tests/client/command.hpp"
#include "tests/runtime/support.hpp"

namespace gemmsmith {
namespace {

TEST(ShippedCosts, PredictTheShippedMeasurements) {
  const Target target = target_for("sm_90a");
  std::map<std::string, std::vector<double>> errors;  // logarithms of predicted over measured time, by family
  for (const IndexLine& line : split_index(shipped_table(), "table")) {
    const LibraryEntry entry = parse_entry(line, "table");
    const Contraction canonical = canonical_form(entry.problem, entry.conditions);
    for (const auto& [solution, us] :
         std::map{std::pair(entry.solution, entry.time_us), {entry.reference, entry.reference_us}}) {
      if (us == 0) continue;
      const std::optional<Prediction> prediction =
          predict(canonical, parse_solution(solution), entry.conditions, target);
      ASSERT_TRUE(prediction) << "line " << line.number;
      errors[solution.substr(0, solution.find(','))].push_back(std::log(prediction.value_or(Prediction{}).us / us));
    }
  }
  // Within a few percent of what the constants reach, so that a slip in a formula or a number shows.
  struct Bounds {
    double bias, mean, worst;
  };
  for (const auto& [family, most] : std::map<std::string, Bounds>{
           {"direct", {0.054, 0.083, 0.35}}, {"mma", {0.033, 0.077, 0.38}}, {"wgmma", {0.064, 0.114, 0.53}}}) {
    SCOPED_TRACE(family);
    const std::valarray<double> logs(errors.at(family).data(), errors.at(family).size());
    const std::valarray<double> sizes = std::abs(logs);
    EXPECT_LT(std::abs(logs.sum()) / logs.size(), most.bias);
    EXPECT_LT(sizes.sum() / logs.size(), most.mean);
    EXPECT_LT(sizes.max(), most.worst);
  }
}

TEST(ShippedCosts, AreWholeInHoppersFileWhichServesArchitecturesWithNone) {
  EXPECT_EQ(costs_text(*target_for("sm_90").costs), read_file("configs/costs/sm_90a.txt"));
  for (const char* arch : {"sm_990", "gfx999"}) EXPECT_EQ(target_for(arch).costs, target_for("sm_90").costs);
}

class OwnCosts : public client::CommandTest {
 protected:
  /// As `tune --json` would write them, if the predictions for the target were true.
  std::string write_times(const Target& target, Type type = Type::bf16, const std::string& device_keys = "") {
    std::string problems;
    for (const i64 size : {256, 640, 1536, 4096}) {
      Problem problem = make_gemm(size, 2 * size, 1024);
      for (Tensor& tensor : problem.tensors) tensor.type = type;
      std::string candidates = R"({"solution": "from-another-version", "time_us": 1})";
      for (const Candidate& each : rank_candidates(problem, {.alignment_bytes = {256, 256, 256, 256}}, target))
        candidates += fmt::format(R"(, {{"solution": "{}", "time_us": {}}})", each.solution, each.predicted_us);
      problems += fmt::format(R"({}{{"candidates": [{}], "problem": {{"contraction": "mk,kn->mn", "type": "{}",)"
                              R"( "sizes": {{"m": {}, "n": {}, "k": 1024}}}}}})",
                              problems.empty() ? "" : ", ", candidates, name_of(type), size, 2 * size);
    }
    return write(target.arch + ".json", fmt::format(R"({{"device": {{"arch": "{}"{}}}, "problems": [{}]}})",
                                                    target.arch, device_keys, problems));
  }
};

TEST_F(OwnCosts, TheFitFindsAChangedConstantAndWritesOnlyThatForItsArchitecture) {
  Target card = target_for("sm_80");
  const auto truth = std::make_shared<Costs>(*card.costs);
  truth->tiled.tensor_weight *= 2;
  card.costs = truth;
  const std::string hoppers = write("sm_90a.txt", "tiled.latency 1\n");

  const Output output =
      gemmsmith("fit --only tensor_weight --only 'gather_*' --rounds 16 -o " + path("") + " " + write_times(card));
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_NE(output.out.find("on sm_80, and 4 that this version cannot predict"), std::string::npos) << output.out;
  Costs fitted = *read_costs(path(""), "sm_80");
  EXPECT_NEAR(fitted.tiled.tensor_weight / truth->tiled.tensor_weight, 1, 0.02);
  fitted.tiled.tensor_weight = truth->tiled.tensor_weight;
  EXPECT_EQ(costs_text(fitted), costs_text(*truth));
  EXPECT_EQ(read_file(hoppers), "tiled.latency 1\n");
}

TEST_F(OwnCosts, TheFitPredictsWithTheCardsFp64RateOrElseWithTheArchitectures) {
  const auto is_exact = [&](const Target& card, const std::string& device_keys) {
    const Output output = gemmsmith("fit --rounds 0 -o " + path("") + " " + write_times(card, Type::f64, device_keys));
    EXPECT_EQ(output.status, 0) << output.err;
    return output.out.find(" 0.0%    0.00%") != std::string::npos;
  };
  Target card = target_for("sm_90a");
  EXPECT_TRUE(is_exact(card, ""));
  card.f64_rate = 2;
  EXPECT_FALSE(is_exact(card, ""));
  EXPECT_TRUE(is_exact(card, R"(, "f64_fmas_per_sm_clock": 2)"));

  for (const std::string& command : {std::string("run"), "tune -o " + path("library")}) {
    const Output output = gemmsmith(command + " m=2 n=2 k=2 --device host:sm_80 --json -");
    EXPECT_NE(output.out.find(R"("f64_fmas_per_sm_clock":64.0)"), std::string::npos) << output.out;
  }
}

TEST_F(OwnCosts, TheFitRefusesWhatItCannotUseAndWritesNoConstants) {
  const std::string times = write_times(target_for("sm_80"));
  for (const auto& [arguments, cause] : std::map<std::string, std::string>{
           {times + " " + write_times(target_for("sm_90a")), "fit each by itself"},
           {times + " --only misspelt", "no constant matches 'misspelt'"},
           {write("bare.json", R"({"device": {}, "problems": []})"), "'arch' not found"},
           {write("idle.json", R"({"device": {"arch": "sm_80", "f64_fmas_per_sm_clock": 0}, "problems": []})"),
            "'f64_fmas_per_sm_clock' must be"},
           {"--measure m=2 n=2 k=2 --device host:sm_80", "no times of candidates"},
           {"", "needs files of times"}}) {
    const Output output = gemmsmith("fit -o " + path("") + " " + arguments);
    EXPECT_EQ(output.status, 2) << arguments;
    EXPECT_NE(output.err.find(cause), std::string::npos) << output.err;
  }
  EXPECT_TRUE(read_file(path("measurements-1.json")));
  EXPECT_FALSE(read_file(path("sm_80.txt")));
}

TEST_F(OwnCosts, ApplyToPlansAndTuningOnTheirArchitectureAlone) {
  write("sm_80.txt", "plain.launch_us 7000\n");
  const auto is_dear = [&](const std::string& command) {
    const Output output = gemmsmith(command + " m=2 n=2 k=2 --json -", "GEMMSMITH_COSTS=" + path(""));
    EXPECT_EQ(output.status, 0) << output.err;
    return output.out.find("\"predicted_us\":700") != std::string::npos;
  };
  EXPECT_TRUE(is_dear("explain --device host:sm_80"));
  EXPECT_TRUE(is_dear("tune --device host:sm_80 --only family=plain -o " + path("library")));
  EXPECT_FALSE(is_dear("explain --device host:sm_90a"));
}

TEST_F(OwnCosts, AFileReadsAsAnEditorSavedItOrIsRefusedByLine) {
  write("gfx942.txt", "# mine\r\n\r\n\ttiled.latency\t2e3 # slow\r\nplain.slowness 5");
  Costs expected = *shipped_costs("gfx942");
  expected.tiled.latency = 2000;
  expected.plain.slowness = 5;
  EXPECT_EQ(costs_text(*read_costs(path(""), "gfx942")), costs_text(expected));

  for (const std::string rest : {"", " 0", " -1", " nan", " inf", " 1e10", " 1,5", " 1 2", " = 1", "_us 1"}) {
    write("gfx942.txt", "\ntiled.latency" + rest);
    EXPECT_TRUE(fails_with("gfx942.txt:2: ", [&] { read_costs(path(""), "gfx942"); })) << rest;
  }
  for (const char* mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    write("gfx942.txt", mark + costs_text(expected));
    EXPECT_TRUE(fails_with("UTF-8 with no byte-order mark", [&] { read_costs(path(""), "gfx942"); }));
  }
  for (const char* name : {"missing", "gfx942.txt"})
    EXPECT_TRUE(fails_with("is not a folder", [&] { read_costs(path(name), "gfx942"); }));
}

}  // namespace
}  // namespace gemmsmith
