// The text form of solutions, what a forced one is refused for, and the units that it becomes.
#include "generator/model/solution.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "generator/support/error.hpp"
#include "tests/generator/problems.hpp"

namespace gemmsmith {
namespace {

template <class Action>
testing::AssertionResult is_refused(ErrorKind kind, std::string_view words, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    const bool as_expected = error.kind() == kind && std::string_view(error.what()).find(words) != std::string::npos;
    return testing::AssertionResult(as_expected) << "the message was: " << error.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

TEST(SolutionText, NamesEachParameter) {
  const Solution s = parse_solution(
      "wgmma,m=8x16,n=64,k=32,batch=2,swap=yes,a=pack-outer,b=gather,d=workspace,warps=8,teams=2,producers=3,stages=5,"
      "cluster=1x2,pieces=4,buffers=2,split=7");
  EXPECT_EQ(s.family, Family::wgmma);
  EXPECT_EQ(s.sides, (std::array<Sides, 4>{{{8, 16}, {64}, {32}, {2}}}));
  EXPECT_TRUE(s.swap && s.loaders[0] == Loader::pack_outer && s.loaders[1] == Loader::gather);
  EXPECT_EQ(s.storer, Storer::workspace);
  EXPECT_EQ((std::array{s.warps_m, s.warps_n, s.consumers, s.producers, s.stages}), (std::array{8, 1, 2, 3, 5}));
  EXPECT_EQ((std::array{s.cluster_m, s.cluster_n, s.subtiles, s.buffers, s.split}), (std::array{1, 2, 4, 2, 7}));
  EXPECT_EQ(parse_solution("direct,sharing=8x32/1/1x2x3").sharing,
            (std::vector<kernels::Sharing>{{8, 32, 1}, {1, 1, 1}, {1, 2, 3}}));
}

TEST(SolutionText, HasOneFormWithoutDefaults) {
  const auto tidied = [](const char* text) { return to_string(parse_solution(text)); };
  EXPECT_EQ(tidied("plain"), "plain");
  EXPECT_EQ(tidied("direct,split=1,sharing=4x1x1/1x1x2"), "direct,sharing=4/1x1x2");
  EXPECT_EQ(tidied("wgmma,warps=4x1,a=tma,k=64,n=8x1,m=64,swap=no"), "wgmma,m=64,n=8x1,k=64,warps=4");
}

TEST(SolutionText, SurvivesARoundTrip) {
  const client::Case item = case_of(R"(contraction: "xky,zk->yzx", sizes: {x: 40, y: 24, z: 72, k: 64})");
  for (const u64 seed : seeds(300)) {
    Dice dice(seed);
    const std::string text = seed % 2 == 0 ? random_tiled_solution(dice, item) : random_direct_solution(dice, item);
    const Solution first = parse_solution(text);
    const Solution second = parse_solution(to_string(first));
    const auto fields = [](const Solution& s) {
      return std::tie(s.family, s.split, s.sides, s.swap, s.loaders, s.storer, s.warps_m, s.warps_n, s.consumers,
                      s.producers, s.stages, s.cluster_m, s.cluster_n, s.subtiles, s.buffers, s.sharing, s.staged);
    };
    ASSERT_TRUE(fields(first) == fields(second)) << text << " became " << to_string(second);
  }
}

TEST(SolutionText, SaysWhatCannotBeRead) {
  const std::pair<const char*, const char*> faults[] = {
      {"", "is not one of plain, direct"},
      {"WGMMA", "'WGMMA' is not one of"},
      {"plain,split=2", "has no keys"},
      {"direct,m=64", "'m' is not one of sharing"},
      {"wgmma,", "key=value"},
      {"wgmma,m=1=2", "key=value"},
      {"wgmma,m=64,m=64", "given twice"},
      {"wgmma,m=", "not a whole number"},
      {"wgmma,m=0", "not a whole number"},
      {"wgmma,m=-64", "not a whole number"},
      {"wgmma,m=64x", "not a whole number"},
      {"wgmma,m=64 ", "not a whole number"},
      {"wgmma,stages=99999999999999999999", "not a whole number"},
      {"wgmma,m=65536x65536", "the product"},
      {"wgmma,m=1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1", "has more than"},
      {"wgmma,cluster=2x2x2x2", "has more than 3"},
      {"wgmma,a=dma", "'dma' is not one of tma, gather"},
      {"direct,sharing=4//4", "not a whole number"}};
  for (const auto& fault : faults) {
    EXPECT_TRUE(is_refused(ErrorKind::invalid_argument, fault.second, [&] { parse_solution(fault.first); }))
        << fault.first;
  }
}

TEST(ForcedSolution, IsRefusedWithTheLimitThatItPasses) {
  const std::string gemm = R"(contraction: "mk,nk->mn", sizes: {m: 512, n: 512, k: 512})";
  const std::string tile = "wgmma,m=64,n=64,k=64,warps=4";
  const std::array<std::string, 3> faults[] = {
      {gemm, "wgmma", "m, n and k must be given"},
      {gemm, "wgmma,m=96,n=64,k=64,warps=4", "multiples of 64"},
      {gemm, "wgmma,m=64,n=264,k=64,warps=4", "at most 256"},
      {gemm, "wgmma,m=64,n=64,k=24,warps=4", "multiple of 16"},
      {gemm, "wgmma,m=8x8,n=64,k=64,warps=4", "2 sides are given for a group of 1"},
      {gemm, "wgmma,m=256,n=256,k=16,warps=4,pieces=8", "registers"},
      {gemm, "wgmma,m=128,n=256,k=128,warps=8,stages=8", "bytes of shared memory"},
      {gemm, tile + ",pieces=3", "pieces must divide"},
      {gemm, tile + ",a=gather,cluster=2", "cluster"},
      {gemm + ", a: {offset: 1}", tile, "cannot move A: it is not aligned"},
      {gemm + ", b: {strides: [513, 1]}", tile, "cannot move B: a stride"},
      {gemm + ", type: f32", tile, "no such instruction for f32"},
      {gemm, "mma,m=64,n=64,k=16", "TMA needs a producer"},
      {gemm, tile + ",teams=2,stream=yes", "stream-K needs one consumer"},
      {gemm, tile + ",cluster=1x1x2,pieces=4", "a block for each subtile"},
      {gemm, "direct,sharing=1/1", "2 entries for 3 modes"},
      {gemm, "direct,sharing=1x64/1x64/1", "threads"},
      {gemm, "direct,sharing=1/1/1x3", "power of two"}};
  for (const auto& fault : faults) {
    EXPECT_TRUE(is_refused(ErrorKind::unsupported, fault[2], [&] { program_of(case_of(fault[0]), fault[1]); }))
        << fault[1];
  }
  const client::Case item = case_of(gemm);
  EXPECT_TRUE(is_refused(ErrorKind::unsupported, "sm_80", [&] { program_of(item, tile, "sm_80"); }));
  EXPECT_TRUE(is_refused(ErrorKind::unsupported, "needs 524288 bytes of workspace", [&] {
    generate(item.problem, {.workspace_limit_bytes = 1000}, target_for("sm_90a"), tile + ",a=pack-k");
  }));
}

TEST(ForcedSolution, IsRefusedASumTooLongToCount) {
  const auto sum_of = [](i64 terms) {
    const std::string keys = R"(contraction: "k,k->", a: {strides: [0]}, b: {strides: [0]}, sizes: {k: )";
    program_of(case_of(keys + std::to_string(terms) + "}"), "direct,sharing=1x256");
  };
  EXPECT_TRUE(is_refused(ErrorKind::unsupported, "too many steps", [&] { sum_of((i64{1} << 62) - 1); }));
  EXPECT_TRUE(is_refused(ErrorKind::unsupported, "2^62 terms", [&] { sum_of(std::numeric_limits<i64>::max()); }));
}

TEST(Unit, IsAScreenOfConstantsAndAPartsList) {
  const client::Case item = case_of(R"(contraction: "mk,nk->mn", sizes: {m: 512, n: 512, k: 512}, b: {offset: 1})");
  const Program program = program_of(item, "wgmma,m=128,n=64,k=32,b=gather,warps=8,stages=3");
  ASSERT_EQ(program.launches.size(), 1U);
  const Kernel& kernel = program.launches[0].kernel;
  EXPECT_EQ(kernel.name, "gemmsmith_wgmma_bf16_128x64x32");
  EXPECT_LT(std::ranges::count(kernel.source, '\n'), 80);
  for (const char* part :
       {"m64n64k16.f32.bf16.bf16", "SpecialisedWarps<", "Mover<Config, operand_a>", "Mover<Config, operand_b>",
        "Path::tma", "Path::shifted", ".stages = 3", "GS_ENTRY_POINT(gemmsmith_wgmma_bf16_128x64x32,"}) {
    EXPECT_NE(kernel.source.find(part), std::string::npos) << part << " is missing from\n" << kernel.source;
  }
}

TEST(Unit, HoldsNoExtentOrStride) {
  const client::Case small = case_of("gemm: {m: 256, n: 512, k: 64, transa: T}");
  const client::Case large = case_of("gemm: {m: 4104, n: 1000, k: 808, transa: T, lda: 1024, ldc: 8192}");
  for (const char* solution : {"plain", "direct,sharing=1x8/1x4/8x8", "wgmma,m=128,n=128,k=64,warps=8,cluster=2"}) {
    const Launch first = program_of(small, solution).launches.at(0);
    const Launch second = program_of(large, solution).launches.at(0);
    EXPECT_EQ(first.kernel.source, second.kernel.source);
    EXPECT_NE(first.arguments, second.arguments);
  }
}

TEST(Program, PacksThenMultipliesThenReduces) {
  const Program program = program_of(case_of("gemm: {m: 64, n: 64, k: 1024}"),
                                     "wgmma,m=64,n=64,k=64,a=pack-k,b=pack-outer,d=workspace,warps=4,split=4");
  std::string names;
  for (const Launch& launch : program.launches) names += launch.kernel.name + " ";
  EXPECT_EQ(names, "gemmsmith_copy_bf16 gemmsmith_copy_bf16 gemmsmith_wgmma_bf16_64x64x64 gemmsmith_reduce_f32 ");
  EXPECT_EQ(program.workspace_bytes, 2 * 64 * 1024 * 2 + 4 * 64 * 64 * 4);
}

TEST(Program, OfAnEmptyOutputLaunchesNothing) {
  const Program program = program_of(case_of("gemm: {m: 0, n: 64, k: 64}"), "wgmma,m=64,n=64,k=64,warps=4");
  EXPECT_TRUE(program.launches.empty() && program.zero_alpha.empty());
}

}  // namespace
}  // namespace gemmsmith
