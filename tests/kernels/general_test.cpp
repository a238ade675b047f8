// General kernels, and the built-in set's choice among them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "generator/support/error.hpp"
#include "tests/kernels/on_a_device.hpp"

namespace gemmsmith {
namespace {

std::vector<BuiltinChoice> choices_for(const client::Case& item, const Conditions& conditions, const Target& target,
                                       bool all) {
  return builtin_choices(canonical_form(item.problem, conditions), conditions, target, all);
}

class BuiltinSetOf : public testing::TestWithParam<std::string> {};

TEST_P(BuiltinSetOf, OffersOnlyWhatRunsOnItsOwnKernelsInTheWorkspaceThatItSays) {
  const Target target = target_for(GetParam());
  std::set<std::string> sources;
  for (const Kernel& kernel : builtin_kernels(target)) sources.insert(kernel.source);
  for (const u64 seed : seeds(400)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::allowed, dice.pick({1e4, 1e7, 1e10}));
    const client::Case item = case_of(keys);
    Conditions conditions = conditions_of(item);
    conditions.workspace_limit_bytes = dice.pick<i64>({0, 1 << 20, i64{1} << 40});
    for (const auto& [solution, prediction] : choices_for(item, conditions, target, true)) {
      SCOPED_TRACE(to_string(solution) + " for " + keys);
      Program program;
      ASSERT_EQ(make_program(canonical_form(item.problem, conditions), solution, conditions, target, program), "");
      EXPECT_EQ(program.workspace_bytes, prediction.workspace_bytes);
      for (const Launch& launch : program.launches) EXPECT_TRUE(sources.contains(launch.kernel.source));
    }
  }
}

TEST_P(BuiltinSetOf, FindsQuicklyWhatIsBestOfAllThatItOffers) {
  for (const u64 seed : seeds(200)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::never, 1e9);
    const client::Case item = case_of(keys);
    const auto best_us = [&](bool all) {
      return choices_for(item, conditions_of(item), target_for(GetParam()), all).at(0).prediction.us;
    };
    EXPECT_LE(best_us(false), 1.1 * best_us(true)) << keys;
  }
}

TEST_P(BuiltinSetOf, HasATileForALargeProductOfAnyTypeLayoutAndRank) {
  for (const char* type : {"f16", "bf16", "f32", "f64", "c64", "c128", "i8", "e4m3", "e5m2fnuz"}) {
    for (const char* keys :
         {"gemm: {m: 1024, n: 1024, k: 1024, transb: T}", "gemm: {m: 1001, n: 1003, k: 1005, transa: T}",
          "contraction: 'GrhgDaitxpC,HusgrGCcEha->usxcpHiDtE', sizes: {C: 4, D: 4, E: 4, G: 4, H: 4, a: 4, c: 4, g: 4, "
          "h: 4, i: 4, p: 4, r: 4, s: 4, t: 4, u: 4, x: 4}"}) {
      const client::Case item = case_of(fmt::format("{}, type: {}", keys, type));
      const std::string choice = to_string(choices_for(item, {}, target_for(GetParam()), false).at(0).solution);
      EXPECT_TRUE(is_tiled(choice)) << choice << " for " << keys << " in " << type;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, BuiltinSetOf, testing::Values("sm_90a", "sm_70", "sm_86", "gfx942", "gfx1100"),
                         [](const auto& info) { return info.param; });

TEST(GeneralSolutions, AreProposedWhereOtherFamiliesRunOutOfModes) {
  std::string sizes;
  for (char index = 'a'; index <= 'x'; ++index) sizes += fmt::format("{}: 2, ", index);
  const client::Case item =
      case_of("contraction: 'aqbrcsdteufvgwhx,xiwjvkultmsnroqp->aibjckdlemfngohp', type: f32, sizes: {" + sizes + "}");
  const Conditions conditions = conditions_of(item);
  EXPECT_THAT(rank_candidates(canonical_form(item.problem, conditions), conditions, target_for("sm_90a"))[0].solution,
              testing::HasSubstr("general="));
}

TEST(GeneralSolutions, PackOneOfTwoLargeInputsThatLieAlongDifferentSums) {
  const client::Case item = case_of("contraction: 'icd,djc->ij', sizes: {i: 280, j: 264, c: 336, d: 320}, type: f64");
  EXPECT_THAT(to_string(choices_for(item, conditions_of(item), target_for("sm_90a"), false).at(0).solution),
              testing::HasSubstr("pack-"));
}

TEST(GeneralSolutions, SplitASumNoFurtherThanItsStepsOnceAPackHasFoldedItsModes) {
  const client::Case item = case_of("contraction: 'ade,dbec->cba', sizes: {a: 269, b: 10, c: 10, d: 24, e: 24}");
  for (const BuiltinChoice& choice : choices_for(item, conditions_of(item), target_for("sm_90a"), true))
    EXPECT_NO_THROW(program_of(item, to_string(choice.solution)));
}

TEST(GeneralSolutions, StoreALinearLayerByTmaOnlyIfTheKernelCanAddItsBias) {
  const auto choice_with = [](const std::string& keys) {
    const client::Case item = case_of("contraction: 'mk,nk->mn', sizes: {m: 8192, n: 2304, k: 768}, " + keys);
    return choices_for(item, conditions_of(item), target_for("sm_90a"), false).at(0).solution;
  };
  EXPECT_EQ(choice_with("type: bf16, bias: n").storer, Storer::tma);
  for (const char* keys : {"type: bf16, bias: m", "type: f16, bias: n, activation: relu", "type: f64, bias: n"})
    EXPECT_NE(choice_with(keys).storer, Storer::tma) << keys;
}

TEST(GeneralSolutions, AreRefusedWithTheirCause) {
  const client::Case item = case_of("gemm: {m: 131, n: 77, k: 99, transa: T}");
  for (const auto& [solution, cause] :
       {std::pair{"wgmma,m=64,n=64,k=64,d=threads,warps=4,general=kk", "do not suit a general kernel on TMA"},
        {"mma,m=64,n=64,k=32,a=gather,b=gather,d=threads,warps=2x2,general=yes", "names its layout"},
        {"mma,m=64,n=48,k=32,a=gather,b=gather,d=threads,warps=2x2,general=kk", "powers of two"},
        {"mma,m=64,n=64,k=32,a=pack-outer,b=gather,d=threads,warps=2x2,general=kk", "the kernel's layout"},
        {"mma,m=64,n=64,k=32,a=gather,b=gather,d=threads,warps=2x2,split=2,general=kk", "needs d=workspace"}}) {
    const auto force = [&item, solution = solution] { program_of(item, solution); };
    EXPECT_THAT(force, testing::ThrowsMessage<Error>(testing::HasSubstr(cause))) << solution;
  }
}

class GeneralKernels : public OnADevice, public testing::WithParamInterface<std::string> {
  void SetUp() override { open(GetParam(), true); }
};

TEST_P(GeneralKernels, AreRightForRandomProblemsOnAnyRouteThatIsOffered) {
  for (const u64 seed : seeds(10)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::never, 3e5);
    const client::Case item = case_of(keys);
    const std::vector<BuiltinChoice> choices = choices_for(item, conditions_of(item), target_for("sm_90a"), true);
    expect_right(keys, to_string(choices[dice.below(choices.size())].solution));
  }
}

// Rows that end within a word, and those too short for one, with and without a transposition.
TEST_P(GeneralKernels, PackElementsOfEverySize) {
  for (const auto& [type, k] : {std::pair{"i8", 64}, {"bf16", 32}, {"f32", 16}, {"c64", 8}, {"c128", 8}}) {
    const std::string solution =
        fmt::format("mma,m=32,n=32,k={},a=pack-k,b=pack-k,d=threads,warps=2x2,stages=3,general=kk", k);
    const char* conjugate = type[0] == 'c' ? ", a: {conj: true}" : "";
    for (const char* sizes : {"m: 70, n: 37, k: 133, l: 1", "m: 33, n: 5, k: 3, l: 7"}) {
      expect_right(fmt::format("contraction: 'mlk,kln->mn', sizes: {{{}}}, type: {}{}", sizes, type, conjugate),
                   solution);
    }
  }
}

TEST_P(GeneralKernels, ConjugateEitherInputInEveryOrderAlignedOrNot) {
  for (const char* type : {"c64", "c128"}) {
    for (const auto& [words, layout] : {std::pair{"mk,nk", "kk"}, {"km,kn", "mn"}}) {
      for (const char* sizes : {"m: 32, n: 40, k: 16", "m: 33, n: 35, k: 9"}) {
        for (const char* operand : {"a", "b"}) {
          const std::string keys = fmt::format("contraction: '{}->mn', sizes: {{{}}}, type: {}, {}: {{conj: true}}",
                                               words, sizes, type, operand);
          expect_right(
              keys, fmt::format("mma,m=32,n=32,k=8,a=gather,b=gather,d=threads,warps=2x2,stages=3,general={}", layout));
          expect_right(keys, "direct,general=yes");
        }
      }
    }
  }
}

TEST_P(GeneralKernels, AreRightWhenFedByTma) {
  const std::string tile = "wgmma,m=64,n=64,k=64,warps=4,stages=3,";
  expect_right("contraction: 'bmk,bnk->bmn', sizes: {b: 2, m: 130, n: 72, k: 136}, beta: 2", tile + "general=kk");
  const std::string odd = "contraction: 'mk,nk->mn', sizes: {m: 131, n: 77, k: 299}, bias: n, activation: relu";
  expect_right(odd, tile + "a=pack-k,b=pack-k,d=threads,general=kk");
  expect_right(odd, tile + "a=pack-k,b=pack-k,d=workspace,split=2,general=kk");
  expect_right("contraction: 'bk,bk->b', sizes: {b: 3, k: 512}", tile + "d=workspace,split=2,general=kk");
}

TEST_P(GeneralKernels, AddABiasAlongTheLinesThatTmaStores) {
  for (const char* solution : {"wgmma,m=64,n=96,k=64,warps=4,stages=3,pieces=2,general=kk",
                               "wgmma,m=128,n=32,k=64,swap=yes,warps=4,teams=2,stages=3,cluster=2,general=kk"}) {
    expect_right("contraction: 'mk,nk->mn', sizes: {m: 130, n: 200, k: 72}, bias: n", solution);
    expect_right("contraction: 'bmk,bnk->bnm', sizes: {b: 2, m: 72, n: 70, k: 8}, bias: m, alpha: 2, beta: 3",
                 solution);
  }
}

// The batch innermost, odd rows, and more modes than a generated kernel has; with C absent, in D's place and apart.
TEST_P(GeneralKernels, FinishInWorkspaceWhatTmaCannotStore) {
  const std::string solution = "wgmma,m=64,n=64,k=64,a=pack-k,b=pack-k,d=pack,warps=4,stages=3,general=kk";
  for (const char* keys : {"contraction: 'ikc,jkc->ijc', sizes: {i: 70, j: 37, k: 24, c: 8}",
                           "gemm: {m: 67, n: 69, k: 40, batch: 3}, pointer_batch: b, in_place: true, alpha: 2, beta: 3",
                           "contraction: 'mk,nk->mn', sizes: {m: 65, n: 11, k: 9}, c: {strides: [1, 0]}, beta: -1",
                           "contraction: 'aibjckdlp,peifjgkhl->aebfcgdh', beta: 1, sizes: {a: 2, b: 3, c: 2, d: 2, e: "
                           "2, f: 2, g: 3, h: 2, "
                           "i: 2, j: 2, k: 2, l: 2, p: 2}"}) {
    expect_right(keys, solution);
    expect_right(keys, solution + ",swap=yes");
  }
}

INSTANTIATE_TEST_SUITE_P(On, GeneralKernels, devices, [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith
