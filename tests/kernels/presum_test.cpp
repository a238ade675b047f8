// Sums along which only one input varies.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "generator/families/presum.hpp"
#include "generator/support/error.hpp"
#include "tests/kernels/on_a_device.hpp"

namespace gemmsmith {
namespace {

std::string best_for(const client::Case& item, const Conditions& conditions, bool builtin) {
  const Target target = target_for("sm_90a");
  if (!builtin) return rank_candidates(item.problem, conditions, target).at(0).solution;
  return to_string(builtin_choices(canonical_form(item.problem, conditions), conditions, target, false)[0].solution);
}

TEST(Presums, AreChosenWhereTheySaveWorkAndThereIsWorkspace) {
  for (const bool builtin : {false, true}) {
    for (const char* keys : {"contraction: 'ij,jk->i', sizes: {i: 4096, j: 4096, k: 4096}, type: f32",
                             "contraction: 'ij,kl->ik', sizes: {i: 512, j: 512, k: 512, l: 512}, type: i8",
                             "contraction: 'bsd,de->be', sizes: {b: 300, s: 500, d: 1024, e: 4096}",
                             "contraction: 'mk,nk->mn', sizes: {m: 900, n: 9000, k: 9000}, b: {strides: [1, 0]}"}) {
      EXPECT_THAT(best_for(case_of(keys), {}, builtin), testing::EndsWith("presum=yes")) << keys;
      EXPECT_THAT(best_for(case_of(keys), {.workspace_limit_bytes = 0}, builtin), Not(testing::HasSubstr("presum")));
    }
    // Twice the products on tensor cores are quicker than a product in f32.
    const client::Case pair = case_of("contraction: 'smk,nk->mn', sizes: {s: 2, m: 4096, n: 4096, k: 4096}");
    EXPECT_THAT(best_for(pair, {}, builtin), Not(testing::HasSubstr("presum")));
  }
}

TEST(Presums, OfASmallInputLieInTheOrderOfTheLargeOne) {
  const auto stride_of_sums_along_b = [](int rows) {
    const client::Case item =
        case_of(fmt::format("contraction: 'dab,bac->da', sizes: {{a: 4, b: 512, c: 9, d: {}}}", rows));
    Presums presums;
    EXPECT_EQ(make_presums(canonical_form(item.problem, {}), /*for_tiles=*/false, presums), "");
    return std::ranges::find(presums.product.modes, Group::k, &Mode::group)->stride[operand_b];
  };
  EXPECT_EQ(stride_of_sums_along_b(1000), 1);
  EXPECT_EQ(stride_of_sums_along_b(10), 4);
}

TEST(Presums, AreRefusedWhereThereAreNone) {
  const auto force = [] { program_of(case_of("gemm: {m: 9, n: 9, k: 9}"), "direct,general=yes,presum=yes"); };
  EXPECT_THAT(force, testing::ThrowsMessage<Error>(testing::HasSubstr("both inputs vary along every sum")));
}

TEST(Presums, StayInTheVariationsThatATunerTries) {
  const client::Case item = case_of("contraction: 'ij,jk->i', sizes: {i: 512, j: 512, k: 512}");
  const std::vector<Variation> found = variations(item.problem, {}, target_for("sm_90a"), best_for(item, {}, false));
  EXPECT_FALSE(found.empty());
  for (const Variation& each : found) EXPECT_THAT(each.candidate.solution, testing::EndsWith("presum=yes"));
}

class PresumKernels : public OnADevice, public testing::WithParamInterface<std::string> {
  void SetUp() override { open(GetParam(), true); }

 protected:
  /// The best of the direct family or of the tiled ones; empty if there is none.
  static std::string presummed(const std::string& keys, bool tiled) {
    const client::Case item = case_of(keys);
    const Contraction canonical = canonical_form(item.problem, conditions_of(item));
    for (const Candidate& each : presummed_candidates(canonical, conditions_of(item), target_for("sm_90a"))) {
      if (is_tiled(each.solution) == tiled) return each.solution;
    }
    return "";
  }
};

// The sums pass what bf16 and fp8 hold exactly, and D is wide enough to show it.
TEST_P(PresumKernels, KeepTheirSumsWide) {
  for (const char* types : {"{a: bf16, b: bf16, d: f32}", "{a: e4m3, b: e5m2, d: f32}"}) {
    const std::string keys = fmt::format("contraction: 'sm,n->mn', sizes: {{s: 40000, m: 3, n: 20}}, types: {}", types);
    expect_right(keys, presummed(keys, false));
    expect_right(keys, "direct,general=yes,presum=yes");
  }
}

TEST_P(PresumKernels, FeedTilesWithAnEpilogueAndANarrowResult) {
  const std::string keys = "contraction: 'bsd,de->be', sizes: {b: 40, s: 9, d: 72, e: 56}, bias: e, activation: relu";
  expect_right(keys, presummed(keys, true));
  expect_right(keys, "mma,m=32,n=32,k=16,a=gather,b=gather,d=workspace,warps=2x2,stages=3,general=kk,presum=yes");
}

TEST_P(PresumKernels, FeedAnExpressionAndArraysOfScales) {
  const std::string keys = R"(contraction: 'bsd,de->be', sizes: {b: 40, s: 9, d: 72, e: 56}, block_scales: {a: {b: 1}},
                              epilogue: 'pre = acc + r; d = relu(pre)', tensors: {r: be, pre: be})";
  for (const bool tiled : {false, true}) {
    ASSERT_NE(presummed(keys, tiled), "");
    expect_right(keys, presummed(keys, tiled));
  }
  const auto force_general = [&] { program_of(case_of(keys), "direct,general=yes,presum=yes"); };
  EXPECT_THROW(force_general(), Error);
}

TEST_P(PresumKernels, AreRightForRandomProblems) {
  for (const u64 seed : seeds(6)) {
    Dice dice(seed);
    std::string keys;
    std::string solution;
    while (solution.empty()) {
      keys = random_problem(dice, Empty::never, 5e4);
      solution = presummed(keys, seed % 3 == 0);
    }
    expect_right(keys, solution);
    expect_right(keys, "direct,general=yes,presum=yes");
  }
}

INSTANTIATE_TEST_SUITE_P(On, PresumKernels, devices, [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith
