// What holds for every ranking, whatever the cost model prefers.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "client/spec/reader.hpp"
#include "generator/families/general/builtin.hpp"
#include "generator/families/modular/modular.hpp"
#include "generator/families/presum.hpp"
#include "generator/model/solution.hpp"
#include "generator/model/view.hpp"
#include "generator/support/error.hpp"
#include "tests/generator/problems.hpp"

namespace gemmsmith {
namespace {

/// The size of A, B and D, plus 64 MiB. Split numbers take twice their size, and inputs beside a presum four times.
double workspace_bound_bytes(const Problem& problem) {
  const Contraction canonical = canonical_form(problem, {});
  const double residues = suits_modular(canonical) ? 2.25 : 1;
  const double copies =
      gains_by_presums(canonical) ? 4 : std::max(residues, problem.compute == Compute::split ? 2.0 : 1.0);
  double bytes = 0x1p26;
  for (const Operand operand : {operand_a, operand_b, operand_d}) {
    const View view = view_of(problem, operand);
    double elements = 1;
    for (const View::Axis& axis : view.axes) elements *= axis.stride == 0 ? 1 : static_cast<double>(axis.extent);
    bytes += std::min(elements, static_cast<double>(view.span.size())) * view.element_bytes *
             (operand == operand_d ? residues : copies);
  }
  return bytes;
}

void expect_launchable(const Program& program, const Target& target) {
  for (const Launch& launch : program.launches) {
    EXPECT_TRUE(launch.blocks > 0 && launch.blocks < 1U << 31 && launch.blocks % launch.cluster == 0) << launch.blocks;
    EXPECT_TRUE(launch.threads > 0 && launch.threads <= 1024 && launch.threads % 32 == 0) << launch.threads;
    EXPECT_LE(launch.shared_bytes, target.shared_bytes);
    for (const PointerSlot& slot : launch.pointers) {
      if (slot.location.buffer != Buffer::workspace) continue;
      EXPECT_TRUE(slot.location.offset_bytes >= 0 && slot.location.offset_bytes <= program.workspace_bytes)
          << launch.kernel.name << " reaches byte " << slot.location.offset_bytes << " of " << program.workspace_bytes;
    }
  }
}

/// Returns whether a candidate uses tensor cores.
bool expect_sound_candidates(const client::Case& item, const char* arch,
                             i64 limit_bytes = Conditions{}.workspace_limit_bytes) {
  const Target target = target_for(arch);
  Conditions conditions = conditions_of(item);
  conditions.workspace_limit_bytes = limit_bytes;
  const std::vector<Candidate> candidates = rank_candidates(item.problem, conditions, target);
  const bool suits_plain = !item.problem.structure.members && !item.problem.structure.triangular;
  EXPECT_EQ(std::ranges::count(candidates, "plain", &Candidate::solution), suits_plain ? 1 : 0);
  EXPECT_FALSE(candidates.empty());
  for (const Candidate& candidate : candidates) {
    SCOPED_TRACE(candidate.solution + " on " + arch);
    EXPECT_TRUE(std::isfinite(candidate.predicted_us) && candidate.predicted_us > 0) << candidate.predicted_us;
    EXPECT_EQ(to_string(parse_solution(candidate.solution)), candidate.solution);
    EXPECT_LE(candidate.workspace_bytes, limit_bytes);
    EXPECT_LE(static_cast<double>(candidate.workspace_bytes), workspace_bound_bytes(item.problem));
    try {
      const Program program = generate(item.problem, conditions, target, candidate.solution);
      EXPECT_EQ(program.workspace_bytes, candidate.workspace_bytes);
      expect_launchable(program, target);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  return std::ranges::any_of(candidates, is_tiled, &Candidate::solution);
}

TEST(Candidates, OfEveryShippedProblemGenerate) {
  std::size_t problems = 0;
  for (const auto& file : std::filesystem::directory_iterator("configs")) {
    if (file.path().extension() != ".yaml") continue;
    for (const client::Case& item : client::read_specs({file.path().string()})) {
      SCOPED_TRACE(client::place_of(item));
      expect_sound_candidates(item, "sm_90a");
      expect_sound_candidates(item, "sm_80");
      ++problems;
    }
  }
  EXPECT_GT(problems, 100U);
}

TEST(Candidates, IncludeTensorCoresWithoutWorkspace) {
  for (const Type type : {Type::bf16, Type::f64}) {
    for (const client::Case& item :
         client::read_specs({"configs/ragged.yaml", "configs/strided.yaml", "configs/tccg.yaml"}, {.type = type})) {
      SCOPED_TRACE(client::place_of(item));
      EXPECT_TRUE(expect_sound_candidates(item, "sm_90a", 0));
    }
  }
}

// A library's code is built with no card at hand.
TEST(Candidates, TakeTheSameKernelsOnEveryCardOfAnArchitecture) {
  const Target usual = target_for("sm_90a");
  Target other = usual;
  other.sm_count = 46;
  other.l2_bytes /= 2;
  other.memory_bytes_per_us *= 1.6;
  const auto costs = std::make_shared<Costs>(*usual.costs);
  Dice dice(1);
  for (const Costs::Constant& constant : costs->constants()) constant.value *= dice.pick({0.25, 0.5, 2.0});
  other.costs = costs;
  for (const client::Case& item : client::read_specs({"configs/ragged.yaml", "configs/skinny.yaml"})) {
    for (const Candidate& candidate : rank_candidates(item.problem, conditions_of(item), other)) {
      SCOPED_TRACE(item.name + ": " + candidate.solution);
      const auto kernels_on = [&](const Target& card) {
        const Program program = generate(item.problem, conditions_of(item), card, candidate.solution);
        std::set<std::string> sources;
        for (const Launch& launch : program.launches) sources.insert(launch.kernel.source);
        for (const Kernel& kernel : program.on_other_cards) sources.insert(kernel.source);
        return sources;
      };
      ASSERT_TRUE(kernels_on(other) == kernels_on(usual));
    }
  }
}

TEST(Targets, HaveTheNameAndSharedMemoryThatADeviceReports) {
  EXPECT_EQ(target_for("sm_120a").arch, "sm_120");
  EXPECT_EQ(target_for("sm_90").arch, "sm_90a");
  EXPECT_EQ(target_for("sm_75").shared_bytes, 64 << 10);
  EXPECT_EQ(target_for("sm_103").shared_bytes, 227 << 10);
}

std::string first_choice_for(const std::string& keys) {
  const client::Case item = case_of(keys);
  return rank_candidates(item.problem, conditions_of(item), target_for("sm_90a")).at(0).solution;
}

TEST(Candidates, PassOverThePlainKernelWhereItWouldDivideForManyModes) {
  EXPECT_NE(first_choice_for("contraction: 'habgjd,iecfja->abcdefg', type: bf16, sizes: {a: 4, b: 4, c: 4, d: 4, e: 4, "
                             "f: 4, g: 4, h: 4, i: 4, j: 4}"),
            "plain");
}

TEST(Candidates, DoNotGatherLargeInputsOneLineForEachElement) {
  const std::string choice =
      first_choice_for("contraction: 'ikc,jkc->ijc', sizes: {i: 320, j: 320, k: 320, c: 96}, type: f32");
  EXPECT_TRUE(choice.find("gather") == std::string::npos || choice.find("batch=") != std::string::npos) << choice;
}

TEST(Candidates, TakeLongStepsWhereProducersGatherForASmallTile) {
  const std::string choice = first_choice_for("gemm: {m: 4096, n: 8, k: 9001, transa: T}, type: bf16");
  EXPECT_NE(choice.find(",k=256,"), std::string::npos) << choice;
}

TEST(Candidates, TakeNoLongStepsWhereOnlyTheShorterSideIsGathered) {
  Target h200 = target_for("sm_90a");
  h200.memory_bytes_per_us = 4.33e6;
  h200.l2_bytes = 60 << 20;
  const client::Case item = case_of("gemm: {m: 4096, n: 4, k: 11007, transa: T}, type: bf16");
  for (const auto& candidate : rank_candidates(item.problem, conditions_of(item), h200)) {
    EXPECT_FALSE(candidate.solution.starts_with("wgmma,m=64,n=32,k=256,a=pack-k,b=gather")) << candidate.solution;
  }
}

TEST(Candidates, SplitASumLessWhereEachCopyOfABroadcastWouldAddUpTheSlices) {
  const auto split_for = [](int copies) {
    const std::string sizes = fmt::format("{{b: {}, m: 32, n: 32, k: 65536}}", copies);
    return parse_solution(first_choice_for("contraction: 'mk,nk->bmn', type: bf16, sizes: " + sizes)).split;
  };
  EXPECT_LE(2 * split_for(256), split_for(1));
}

TEST(Candidates, DoNotGatherAgainForEachOfManyCopiesOfABroadcast) {
  const Target target = target_for("sm_90a");
  const auto problem_with = [](int copies) {
    return case_of(fmt::format("contraction: 'cmlk,knle->mcen', type: f64, a: {{strides: [0, 14, 2, 1]}}, "
                               "sizes: {{c: {}, m: 6, n: 64, e: 2, k: 2, l: 7}}",
                               copies))
        .problem;
  };
  const auto gathers_again = [](const Solution& solution) {
    return solution.family == Family::mma && solution.storer != Storer::workspace &&
           std::ranges::count(solution.loaders, Loader::gather) > 0;
  };
  const auto any_does = [&](int copies) {
    return std::ranges::any_of(rank_candidates(problem_with(copies), {}, target),
                               [&](const Candidate& each) { return gathers_again(parse_solution(each.solution)); });
  };
  EXPECT_TRUE(any_does(8));
  EXPECT_FALSE(any_does(2000));
  EXPECT_FALSE(gathers_again(builtin_choices(canonical_form(problem_with(2000), {}), {}, target, false)[0].solution));
}

TEST(Candidates, IncludeTheLargestTileWhereAnOutputTakesAnInputsBuffer) {
  const client::Case item = case_of(
      "contraction: 'mk,nk->mn', type: bf16, sizes: {m: 8192, n: 8192, k: 8192}, "
      "epilogue: 'pre = acc + bias; d = gelu(pre) + skip', tensors: {bias: n, skip: mn, pre: mn}");
  const auto is_largest = [](const Candidate& each) { return each.solution.starts_with("wgmma,m=128,n=256,"); };
  EXPECT_TRUE(
      std::ranges::any_of(rank_candidates(item.problem, conditions_of(item), target_for("sm_90a")), is_largest));
}

TEST(Candidates, OfRandomProblemsGenerate) {
  for (const u64 seed : seeds(200)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::allowed, dice.pick({1e3, 1e7, 1e11, 1e14}));
    SCOPED_TRACE(keys);
    const client::Case item = case_of(keys);
    expect_sound_candidates(item, "sm_90a", dice.pick<i64>({0, 4096, i64{1} << 40, i64{1} << 40}));
    expect_sound_candidates(item, "sm_80");
  }
}

TEST(Candidates, OfRandomProblemsIncludeTensorCoresWithoutWorkspace) {
  for (const u64 seed : seeds(100)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::never, 1e9);
    SCOPED_TRACE(keys);
    EXPECT_TRUE(expect_sound_candidates(case_of(keys), "sm_90a", 0));
  }
}

TEST(Candidates, OfExtremeProblemsGenerate) {
  for (const char* keys : {
           "gemm: {m: 1, n: 1, k: 1}",
           "gemm: {m: 0, n: 5, k: 5}",
           "gemm: {m: 5, n: 5, k: 0}",
           "gemm: {m: 1, n: 1, k: 1099511627776}",
           "gemm: {m: 1099511627776, n: 1, k: 1}",
           "gemm: {m: 1073737728, n: 64, k: 64}",
           "gemm: {m: 1000000000, n: 1000000000, k: 1000000000}",
           "gemm: {m: 1000001, n: 1000001, k: 1000001}",
           "gemm: {m: 3, n: 3, k: 3, batch: 100000000000000}",
           R"(contraction: "k,k->", sizes: {k: 4611686018427387903}, a: {strides: [0]}, b: {strides: [0]})",
           R"(contraction: "mk,nk->xmn", sizes: {x: 10000000000000, m: 64, n: 64, k: 64})",
           R"(contraction: "mk,nk->mn", sizes: {m: 64, n: 64, k: 64}, a: {strides: [36028797018963968, 1]})",
           // No two modes fold, and with their slices they are more than a kernel takes.
           R"(contraction: "mk,nk->abcdefghijlopmn", c: {strides: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]},
              sizes: {a: 2, b: 2, c: 2, d: 2, e: 2, f: 2, g: 2, h: 2, i: 2, j: 2, l: 2, o: 2, p: 2, m: 64, n: 64, k: 4096})",
           // Many outputs to a thread and many threads to a sum fill an older card's shared memory.
           R"(contraction: "km,kn->mn", sizes: {m: 8, n: 8, k: 10000000}, type: f32)",
       }) {
    SCOPED_TRACE(keys);
    expect_sound_candidates(case_of(keys), "sm_90a");
    expect_sound_candidates(case_of(keys), "sm_80");
  }
}

TEST(ForcedSolution, AtRandomIsRefusedOrCanBeLaunched) {
  int accepted = 0;
  for (const u64 seed : seeds(200)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::never, 1e7);
    const client::Case item = case_of(keys);
    for (int i = 0; i < 200; ++i) {
      const std::string solution = i % 20 == 0 ? random_direct_solution(dice, item) : random_tiled_solution(dice, item);
      SCOPED_TRACE(testing::Message() << solution << " for " << keys);
      try {
        expect_launchable(program_of(item, solution), target_for("sm_90a"));
        ++accepted;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::unsupported) << error.what();
      }
    }
  }
  EXPECT_GT(accepted, std::ssize(seeds(200)));
}

}  // namespace
}  // namespace gemmsmith
