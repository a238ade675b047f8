// AMD's kernels against the harness's reference: on the host device as each architecture, and on a card if there is
// one.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <optional>

#include "client/harness/harness.hpp"
#include "client/spec/reader.hpp"
#include "tests/generator/problems.hpp"
#include "tests/rocm/architectures.hpp"

namespace gemmsmith {
namespace {

class OnAmd : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      handle_.emplace(GetParam() == "hip" ? "hip" : "host:" + GetParam());
    } catch (const api::Error& error) {
      if (error.status() != GEMMSMITH_NO_DEVICE) throw;
      GTEST_SKIP() << error.what();
    }
    harness_.emplace(*handle_);
  }

  [[nodiscard]] std::string arch() const { return handle_->device().arch; }
  [[nodiscard]] bool is_emulated() const { return handle_->device().is_gpu == 0; }

  [[nodiscard]] bool has_matrix_cores_for(const client::Case& item) const {
    return target_for(arch()).matrix_cores != MatrixCores::none && matrix_cores_take(arch(), item.problem);
  }

  /// So that each architecture has cases of its own.
  [[nodiscard]] u64 number() const { return std::ranges::find(amd_architectures, arch()) - amd_architectures.begin(); }

  void expect_right(const client::Case& item, const std::string& solution, const std::string& description) {
    const harness::Outcome outcome = harness_->run(item, {solution}, {.timing = false}).outcomes.at(0);
    EXPECT_TRUE(outcome.status == harness::Status::passed)
        << outcome.reason << "\n  solution: " << outcome.solution << "\n  problem: " << description;
  }

  std::vector<std::string> candidates_of(const client::Case& item, const std::string& family) {
    std::vector<std::string> all = harness::candidates_of(*handle_, item);
    std::erase_if(all, [&](const std::string& solution) { return !solution.starts_with(family); });
    return all;
  }

 private:
  std::optional<api::Handle> handle_;
  std::optional<harness::Harness> harness_;
};

/// Most of these are so small that the choice is the plain kernel, so the matrix cores are forced on them too. A kernel
/// takes long to compile for the emulator, so there the architectures share out a sample, unless it is a soak.
TEST_P(OnAmd, EdgeCasesAreRight) {
  const u64 period = is_emulated() && seeds(1).size() == 1 ? 20 : 1;
  u64 count = 4 * number();
  for (const client::Case& item : client::read_specs({"tests/cases/edge.yaml"})) {
    expect_right(item, "", item.name);
    if (!has_matrix_cores_for(item) || count++ % period != 0) continue;
    const std::vector<std::string> candidates = candidates_of(item, "mma");
    if (!candidates.empty()) expect_right(item, candidates[0], item.name);
  }
}

TEST_P(OnAmd, RandomContractionsAreRightWithTiledCandidates) {
  for (const u64 seed : seeds(3)) {
    Dice dice(seed + 1000 * number());
    const bool on_cores = seed % 3 != 0 && target_for(arch()).matrix_cores != MatrixCores::none;
    for (int attempt = 0;; ++attempt) {
      ASSERT_LT(attempt, 200) << "the family claims no problem";
      const std::string keys = random_problem(dice, Empty::never, 1e5);
      const client::Case item = case_of(keys);
      if (has_matrix_cores_for(item) != on_cores) continue;
      const std::vector<std::string> candidates = candidates_of(item, on_cores ? "mma" : "fma");
      if (candidates.empty()) continue;
      expect_right(item, candidates[dice.below(candidates.size())], keys);
      break;
    }
  }
}

/// Several steps, ragged edges and two waves each way, with A's tile along K and B's across it.
TEST_P(OnAmd, EveryKindOfInstructionIsRight) {
  const std::map<std::string, std::vector<const char*>> types{
      {"gfx90a", {"a: bf16, b: bf16, d: bf16", "a: i8, b: i8, d: i32", "a: c128, b: c128, d: c128"}},
      {"gfx942", {"a: e4m3fnuz, b: e5m2fnuz, d: f32", "a: f64, b: f64, d: f64", "a: c64, b: c64, d: c64"}},
      {"gfx950", {"a: f16, b: f16, d: f16", "a: i8, b: i8, d: i32", "a: e5m2, b: e4m3, d: bf16"}},
      {"gfx1100", {"a: f16, b: f16, d: f32"}},
      {"gfx1201", {"a: bf16, b: bf16, d: bf16"}}};
  if (!types.contains(arch())) GTEST_SKIP() << arch() << " has no matrix-core kernels";
  for (const char* mix : types.at(arch())) {
    const std::string keys = fmt::format(
        R"(contraction: "mk,kn->mn", sizes: {{m: 70, n: 80, k: 208}}, types: {{{}}}, a: {{conj: {}}}, alpha: 2, beta: -1)",
        mix, mix[3] == 'c');
    const client::Case item = case_of(keys);
    const int k = 64 / bytes_of(item.problem.tensors[operand_a].type);
    expect_right(item, fmt::format("mma,m=64,n=64,k={},a=gather,b=gather,d=threads,warps=2x2,pieces=2", k), keys);
  }
  if (arch() != "gfx90a") return;
  // So many factors that some are subnormal, in sums so short that their loss shows.
  const std::string keys = "gemm: {m: 8192, n: 16, k: 16}, types: {a: f16, b: f16, d: f32}";
  expect_right(case_of(keys), "mma,m=32,n=32,k=32,a=gather,b=gather,d=threads", keys);
}

INSTANTIATE_TEST_SUITE_P(As, OnAmd, testing::Values("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "hip"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith
