// The command from outside: its output, its files and its exit status.
#include "tests/client/command.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/client/cases.hpp"

namespace gemmsmith::client {
namespace {

using Json = nlohmann::json;

const std::string tiny = "problems:\n  - {name: tiny, type: f32, gemm: {m: 3, n: 4, k: 5}}\n";
const std::string bf16_gemm = " configs/quickstart.yaml --filter plain-gemm --device host --json -";

testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in:\n" << text.substr(0, 2000);
}

class Command : public CommandTest {
 protected:
  std::string tensor_core_solution() {
    return Json::parse(gemmsmith("explain" + bf16_gemm).out)["problems"][0]["solution"];
  }

  /// Runs a spec, expects every problem of it to pass, and returns their results.
  Json run_passes(const std::string& spec, const std::string& options) {
    const Output output = gemmsmith("run " + spec + " " + options + " --json -");
    EXPECT_EQ(output.status, 0) << output.err;
    Json problems = Json::parse(output.out).at("problems");
    EXPECT_EQ(problems.size(), read_specs({spec}).size());
    for (const Json& problem : problems) EXPECT_EQ(problem.at("status"), "passed") << problem.dump();
    return problems;
  }
};

class CommandOnGpu : public Command {
 protected:
  void SetUp() override {
    const Json components = Json::parse(gemmsmith("devices --json -").out).at("components");
    for (const Json& component : components) {
      if (component.at("available") && component.at("name").get<std::string>().starts_with("cuda:")) return;
    }
    GTEST_SKIP() << "there is no CUDA device";
  }
};

TEST_F(Command, ListShowsEachProblem) {
  const Output output = gemmsmith("list configs/quickstart.yaml --filter '*-view' --filter 'plain*' --type half");
  EXPECT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(std::ranges::count(output.out, '\n'), 3);
  EXPECT_TRUE(has(output.out, "padded-view  f16"));
  EXPECT_TRUE(has(output.out, "A[512,1]+64"));
}

TEST_F(Command, ListedJsonIsTheSameSpec) {
  const std::vector<std::string> specs{"tests/cases/edge.yaml", "tests/cases/large.yaml", "tests/cases/fused.yaml",
                                       "tests/cases/operations.yaml", "configs/types.yaml"};
  const Output output =
      gemmsmith(fmt::format("list {} - --json <{}", fmt::join(specs.begin(), specs.end() - 1, " "), specs.back()));
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(describe(parse_spec(output.out, "listed")), describe(read_specs(specs)));
}

TEST_F(Command, NamesStayText) {
  const std::string spec = write("names.yaml", R"(
defaults: {type: f32, gemm: {m: 1, n: 1, k: 1}}
problems: [{name: '=1+1'}, {name: 'a "b", c'}, {name: "../*/\e[2J\n<script>"}]
)");
  const Output output =
      gemmsmith("run " + spec + " --device host --csv " + path("r.csv") + " --json " + path("r.json"));
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_TRUE(has(read("r.csv"), "\n'=1+1,passed,"));
  EXPECT_TRUE(has(read("r.csv"), "\n\"a \"\"b\"\", c\",passed,"));
  EXPECT_EQ(Json::parse(read("r.json"))["problems"][2]["name"], "../*/\x1b[2J\n<script>");
  EXPECT_TRUE(has(output.out, "../*/\\x1b[2J\\x0a<script>"));
}

TEST_F(Command, BadInputGivesStatusTwoAndItsCause) {
  const std::string good = write("good.yaml", tiny);
  const std::string bad = write("bad.yaml", tiny + "  - {type: f32, gemm: {m: 3, n: 4, k: 5, ldc: 2}}\n");
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"run " + bad, "bad.yaml:3: "},
      {"list - <" + bad, "<stdin>:3: "},
      {"list " + path("absent.yaml"), "absent.yaml: cannot be opened"},
      {"list " + good + " --filter other", "no problem's name matches"},
      {"list " + good + " --type complex32", "ambiguous"},
      {"list " + good + " --json " + good, "would be overwritten"},
      {"list --json " + good + " configs/quickstart.yaml", "is a spec, and would be overwritten"},
      {"run --json " + write("spec.json", R"({"problems": []})") + " " + good, "is a spec, and would be overwritten"},
      {"list " + good + " --json - --csv -", "both --json and --csv"},
      {"run " + good + " --json " + path("no/folder.json"), "cannot be written"},
      {"run " + good + " --device host:vax", "vax"},
      {"run " + good + " --workspace-limit lots", "--workspace-limit"},
      {"run " + good + " --frobnicate", "--frobnicate"},
      {"--device host run " + good, "the first word must be a command (run, list,"},
      {"explain " + good + " --device host --solution nonsense", "good.yaml:2: "},
      {"run", "SPEC"},
      {"", "Usage"}};
  for (const auto& [arguments, cause] : mistakes) {
    const Output output = gemmsmith(arguments);
    EXPECT_EQ(output.status, 2) << arguments;
    EXPECT_EQ(output.out, "") << arguments;
    EXPECT_TRUE(has(output.err, cause)) << arguments;
  }
  EXPECT_EQ(read("good.yaml"), tiny);
}

TEST_F(Command, ResultsReplaceEarlierResultsButNoKindOfSpec) {
  const std::string good = write("good.yaml", tiny);
  for (const char* spec : {"name,m,n,k\nsmall,8,8,8\n", "BenchmarkProblems:\n  - - {OperationType: GEMM}\n",
                           "rocblas-bench -f gemm -r f32_r --transposeA N --transposeB N -m 8 -n 8 -k 8\n"}) {
    EXPECT_EQ(gemmsmith("list --csv " + write("spec", spec) + " " + good).status, 2) << spec;
    EXPECT_EQ(read("spec"), spec);
  }
  const std::string files = " " + good + " --device host --json " + path("r.json") + " --csv " + path("r.csv");
  for (const std::string& command : {"run" + files, "explain" + files, "list " + good + " --csv " + path("r.csv"),
                                     "tune" + files + " --retune -o " + path("tuned")}) {
    for (int time = 0; time < 2; ++time) EXPECT_EQ(gemmsmith(command).status, 0) << command;
  }
}

TEST_F(Command, AMissingDeviceIsNeverEmulatedInSilence) {
  const std::string spec = write("tiny.yaml", tiny);
  EXPECT_EQ(gemmsmith("run " + spec + " --device cuda", "CUDA_VISIBLE_DEVICES=").status, 3);
  EXPECT_EQ(gemmsmith("run " + spec, "CUDA_VISIBLE_DEVICES= GEMMSMITH_DEVICE=cuda").status, 3);
  const Output output = gemmsmith("run " + spec, "CUDA_VISIBLE_DEVICES=");
  EXPECT_EQ(output.status, 0);
  EXPECT_TRUE(has(output.err, "using the host device"));
}

TEST_F(Command, ACompilerFailureGivesStatusThreeAndKeepsTheResults) {
  const Output output = gemmsmith("run" + bf16_gemm + " --solution '" + tensor_core_solution() + "'",
                                  "GEMMSMITH_JIT=0 GEMMSMITH_CACHE_DIR=" + path("cold"));
  EXPECT_EQ(output.status, 3) << output.err;
  const Json first = Json::parse(output.out)["problems"][0];
  EXPECT_EQ(first["status"], "failed");
  EXPECT_TRUE(has(first["reason"], "GEMMSMITH_JIT"));
}

TEST_F(Command, TheHostDeviceShowsNoTimes) {
  const Output output = gemmsmith("run " + write("tiny.yaml", tiny) + " --device host --baseline --json " + path("r"));
  EXPECT_EQ(output.status, 0) << output.err;
  EXPECT_FALSE(has(output.out, "TFLOP/s"));
  EXPECT_TRUE(has(output.out, "\n1 passed, 0 failed, 0 skipped\n"));
  const Json run = Json::parse(read("r"));
  EXPECT_EQ(run["device"]["is_gpu"], false);
  EXPECT_EQ(run["complete"], true);
  EXPECT_TRUE(run["problems"][0].at("time_us").is_null());
}

TEST_F(Command, RunTriesWhatExplainRanks) {
  const Json explained = Json::parse(gemmsmith("explain" + bf16_gemm).out)["problems"][0];
  const Json tried = Json::parse(gemmsmith("run" + bf16_gemm + " --max-solutions 2").out)["problems"][0];
  EXPECT_EQ(tried["solution"], explained["solution"]);
  ASSERT_EQ(tried["candidates"].size(), 2U);
  for (int rank = 0; rank < 2; ++rank) {
    EXPECT_EQ(tried["candidates"][rank]["status"], "passed");
    EXPECT_EQ(tried["candidates"][rank]["solution"], explained["candidates"][rank]["solution"]);
    EXPECT_EQ(tried["candidates"][rank]["predicted_us"], explained["candidates"][rank]["predicted_us"]);
  }
}

TEST_F(Command, AForcedSolutionRunsWhatItCanAndRefusesTheRest) {
  const std::string solution = tensor_core_solution();
  const Output output =
      gemmsmith("run " + write("tiny.yaml", tiny) + bf16_gemm + " --filter tiny --solution '" + solution + "'");
  EXPECT_EQ(output.status, 2);
  EXPECT_TRUE(has(output.err, "tiny.yaml:2: problem 'tiny': "));
  const Json problems = Json::parse(output.out)["problems"];
  EXPECT_EQ(problems[0]["status"], "skipped");
  EXPECT_NE(problems[0].at("reason"), "");
  EXPECT_EQ(problems[1]["status"], "passed");
  EXPECT_EQ(problems[1]["solution"], solution);
}

TEST_F(Command, AProblemThatCannotBeCheckedIsSkippedAndNotCalledWrong) {
  const std::string spec = R"(problems: [{contraction: "mk,kn->mn", sizes: {m: 4, n: 3}, type: f32,
                                          triangular: {uplo: lower, solve: true}, b: {strides: [1, 0]}}])";
  const Output output = gemmsmith("run " + write("solve.yaml", spec) + " --device host --json -");
  EXPECT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(Json::parse(output.out)["problems"][0]["status"], "skipped");
}

TEST_F(Command, ExplainShowsTheChoiceWithinTheWorkspaceLimit) {
  const Output text = gemmsmith("explain configs/quickstart.yaml --device host");
  for (const char* part : {"padded-view", "Canonical form", "Candidates", "Choice"}) EXPECT_TRUE(has(text.out, part));
  const Json limited =
      Json::parse(gemmsmith("explain configs/ragged.yaml --device host --workspace-limit 0 --json").out);
  for (const Json& problem : limited.at("problems")) {
    for (const Json& candidate : problem.at("candidates")) EXPECT_EQ(candidate.at("workspace_bytes"), 0);
  }
}

TEST_F(Command, ExplainedSourceCompilesAsItIs) {
  if (shell("nvcc --version").status != 0) GTEST_SKIP() << "nvcc is not on the PATH";
  const std::string specs = "configs/quickstart.yaml " + write("tiny.yaml", tiny);
  const std::string source = write("kernel.cu", gemmsmith("explain " + specs + " --device host --source").out);
  const Output output = shell("nvcc -std=c++20 -arch=sm_90a -ptx " + source + " -o " + path("kernel.ptx"));
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_TRUE(has(read("kernel.ptx"), "wgmma.mma_async"));
}

TEST_F(Command, DevicesAlwaysHasTheHost) {
  const Output output = gemmsmith("devices");
  EXPECT_EQ(output.status, 0);
  EXPECT_TRUE(has(output.out, "host"));
  EXPECT_TRUE(has(output.out, "cuda"));
}

TEST_F(Command, QuickstartPassesOnTensorCoreKernels) {
  for (const Json& problem : run_passes("configs/quickstart.yaml", "--device host")) {
    EXPECT_FALSE(has(problem.at("solution"), "plain"));
  }
}

TEST_F(Command, EdgeCasesPassOnTheHost) { run_passes("tests/cases/edge.yaml", "--device host"); }

TEST_F(CommandOnGpu, QuickstartIsTimedBesideTheBaseline) {
  const Json first = run_passes("configs/quickstart.yaml", "--device cuda --baseline --timing-ms 2").at(0);
  EXPECT_TRUE(first.at("time_us").is_number());
  EXPECT_TRUE(first.at("ratio").is_number() || first.contains("baseline_reason")) << first.dump();
}

TEST_F(CommandOnGpu, EverySolutionPassesTheEdgeCases) {
  run_passes("tests/cases/edge.yaml", "--device cuda --all-solutions --no-timing");
}

TEST_F(CommandOnGpu, EverySolutionPassesTheFusedCases) {
  run_passes("tests/cases/fused.yaml", "--device cuda --all-solutions --no-timing");
}

TEST_F(CommandOnGpu, EverySolutionPassesTheOperations) {
  run_passes("tests/cases/operations.yaml", "--device cuda --all-solutions --no-timing");
}

TEST_F(CommandOnGpu, LargeCasesPass) {
  const Json device = Json::parse(gemmsmith("run " + write("tiny.yaml", tiny) + " --device cuda --json").out)["device"];
  if (device["memory_bytes"].get<i64>() < i64{32} << 30) GTEST_SKIP() << "the GPU has less than 32 GiB";
  run_passes("tests/cases/large.yaml", "--device cuda --no-timing");
}

}  // namespace
}  // namespace gemmsmith::client
