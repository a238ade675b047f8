// Every operation of docs/operations.md against the harness's reference, on the host device and on a GPU where there is
// one.
#include "tests/kernels/operations.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "client/spec/reader.hpp"
#include "generator/families/direct/direct.hpp"
#include "tests/kernels/on_a_device.hpp"

namespace gemmsmith {
namespace {

/// The second parameter is the start of the cases' names.
class SmallCases : public OnADevice, public testing::WithParamInterface<std::tuple<std::string, std::string>> {
  void SetUp() override { open(std::get<0>(GetParam()), false); }
};

const std::vector<std::string> kinds{"ragged", "gather", "list",   "scaled", "packed", "triangle",
                                     "trsm",   "trmm",   "sparse", "window", "gate",   "epilogue"};

std::vector<client::Case> cases_of(const std::string& kind) {
  return client::read_specs({"tests/cases/operations.yaml"}, {.filters = {kind + "*"}});
}

TEST(KindsOfSmallCases, LeaveNoneOut) {
  std::size_t count = 0;
  for (const std::string& kind : kinds) count += cases_of(kind).size();
  EXPECT_EQ(count, cases_of("").size());
}

TEST_P(SmallCases, AreRightWithTheChoiceAndWithPlain) {
  for (const client::Case& item : cases_of(std::get<1>(GetParam()))) {
    const Structure& structure = item.problem.structure;
    std::vector<std::string> solutions{""};
    if (!structure.members && !structure.triangular) solutions.emplace_back("plain");
    if (structure.nonzeros) solutions.emplace_back("sparse,lanes=8");  // most are too small to get that family
    expect_right(item, solutions);
  }
}

INSTANTIATE_TEST_SUITE_P(On, SmallCases, testing::Combine(devices, testing::ValuesIn(kinds)),
                         [](const auto& info) { return std::get<0>(info.param) + "_" + std::get<1>(info.param); });

class OfAnOperation : public OnADevice, public testing::WithParamInterface<std::tuple<std::string, Operation>> {};

std::string name_of_test(const testing::TestParamInfo<OfAnOperation::ParamType>& info) {
  return std::get<0>(info.param) + "_" + std::get<1>(info.param).name;
}

class LargeTiles : public OfAnOperation {
  void SetUp() override { open(std::get<0>(GetParam()), true); }
};

TEST_P(LargeTiles, AreRight) {
  const Operation& operation = std::get<1>(GetParam());
  expect_right(operation.small(), operation.solution);
}

INSTANTIATE_TEST_SUITE_P(On, LargeTiles, testing::Combine(devices, testing::ValuesIn(operations)), name_of_test);

class OnHopper : public OnADevice, public testing::WithParamInterface<std::string> {
  void SetUp() override { open(GetParam(), true); }
};

class Lead : public OnHopper {};

TEST_P(Lead, IsRightWhicheverWayTheHalvesLeave) {
  const std::string tile = "wgmma,m=128,n=64,k=64,warps=8,stages=4,pieces=2,buffers=2,lead=3";
  for (const char* k : {"72", "400"}) {  // too short for the lead, and long enough
    const std::string sizes = std::string("sizes: {m: 152, n: 136, k: ") + k + "}, beta: 1, ";
    expect_right(sizes + R"(contraction: "mk,nk->mn", bias: m)", tile + ",cluster=2");
    expect_right(sizes + R"(contraction: "mk,nk->mn", bias: n)", tile + ",swap=yes,d=threads");
  }
}

INSTANTIATE_TEST_SUITE_P(On, Lead, devices, [](const auto& info) { return info.param; });

class Fetches : public OnHopper {};

TEST_P(Fetches, AllComeHoweverFewTheSteps) {
  const std::string tile = "wgmma,m=64,n=104,k=16,swap=yes,warps=4,stages=4,pieces=13";  // more than the last steps
  for (const char* k : {"16", "32", "80", "240"}) {
    expect_right(std::string(R"(contraction: "mk,nk->mn", beta: 2, sizes: {m: 112, n: 72, k: )") + k + "}", tile);
  }
  expect_right(R"(contraction: "km,kn->gmn", beta: 2, sizes: {g: 3, m: 64, n: 64, k: 256},
                  ragged: {index: k, groups: g, ends: [0, 240, 256]})",
               "wgmma,m=64,n=64,k=16,swap=yes,warps=4,stages=4,pieces=4,buffers=2");
}

INSTANTIATE_TEST_SUITE_P(On, Fetches, devices, [](const auto& info) { return info.param; });

std::string best_for(const std::string& keys) {
  const client::Case item = case_of(keys);
  return rank_candidates(item.problem, conditions_of(item), target_for("sm_90a")).at(0).solution;
}

TEST(LongEpilogues, AreOfferedALeadWithOneBufferAndAStageMore) {
  const client::Case item = case_of(R"(contraction: "mk,nk->mn", sizes: {m: 2560, n: 3072, k: 8192},
                                       epilogue: "pre = acc; d = gelu(pre) + skip", tensors: {skip: mn, pre: mn})");
  EXPECT_THAT(rank_candidates(item.problem, conditions_of(item), target_for("sm_90a")),
              Contains(Field(&Candidate::solution, testing::ContainsRegex("n=256,.*stages=4,.*pieces=4,lead=3"))));
}

constexpr const char* gated_weights = R"(gate: g, activation: silu, types: {a: bf16, b: packed_i4}, alpha: 0.125, )";

TEST(GatesThatNoTileHolds, GetTwoProducts) {
  const std::string sizes = "sizes: {g: 2, m: 16, n: 14336, k: 4096}";
  for (const std::string& keys :
       {gated_weights + ("contraction: 'mk,gnk->mn', block_scales: {b: {g: 1, n: 1, k: 128}}, " + sizes),
        "contraction: 'gmk,gnk->mn', gate: g, " + sizes}) {
    EXPECT_THAT(best_for(keys), testing::HasSubstr("apart=yes")) << keys;
  }
  EXPECT_THAT(best_for("contraction: 'mk,gnk->mn', gate: g, sizes: {g: 2, m: 4096, n: 4096, k: 4096}"),
              Not(testing::HasSubstr("apart")));
}

class GateApart : public OnHopper {};

TEST_P(GateApart, IsRightForPackedExperts) {
  expect_right(gated_weights + std::string(R"(contraction: "mk,egnk->mn", sizes: {e: 3, g: 2, m: 40, n: 72, k: 256},
                   ragged: {index: m, groups: e}, bias: gn, beta: 1,
                   block_scales: {b: {e: 1, g: 1, n: 1, k: 128}}, zeros: {b: {e: 1, g: 1, n: 1, k: 128}})"),
               "wgmma,m=64,n=16,k=128,swap=yes,warps=4,stages=3,apart=yes");
}

TEST_P(GateApart, IsRightWithPassesOfItsOwnAndAnExpression) {
  expect_right(R"(contraction: "gmk,gnk->mn", sizes: {g: 2, m: 37, n: 21, k: 75}, gate: g,
                  epilogue: "y = acc[0]; d = acc[1] - 2 * y", tensors: {y: nm})",
               "mma,m=32,n=32,k=32,a=pack-k,b=gather,d=workspace,warps=2x2,split=2,apart=yes");
}

TEST_P(GateApart, KeepsTheFirstSumsWholeOnAHermitianDiagonal) {
  expect_right(R"(contraction: "gmk,gnk->mn", sizes: {g: 2, m: 21, n: 21, k: 16}, type: c128, gate: g,
                  triangle: {uplo: lower, hermitian: true})",
               "mma,m=32,n=16,k=16,a=gather,b=gather,d=threads,warps=2x2,apart=yes");
}

INSTANTIATE_TEST_SUITE_P(On, GateApart, devices, [](const auto& info) { return info.param; });

class Gate : public OnHopper {};

TEST_P(Gate, IsRightBesideTapsThatTheOutputHas) {
  expect_right(R"(contraction: "mk,kng->rmn", sizes: {g: 2, r: 2, m: 32, n: 40, k: 32}, type: f32, gate: g,
                  windows: {b: [{position: k, tap: r, padding: 1}]})",
               "fma,m=32,n=32,k=8,a=gather,b=gather,d=threads,warps=1");
}

INSTANTIATE_TEST_SUITE_P(On, Gate, devices, [](const auto& info) { return info.param; });

class ScaledRaggedSum : public OnHopper {};

// Groups that start and end within one block, on its boundary, and several blocks apart.
TEST_P(ScaledRaggedSum, TakesEachTermWithItsOwnBlocksScale) {
  const std::string rest =
      R"(sizes: {m: 72, n: 40, k: 528}, ragged: {index: k, groups: g, ends: [3, 3, 9, 128, 130, 515]},
                              block_scales: {a: {m: 1, k: 128}, b: {n: 1, k: 256}})";
  expect_right("contraction: 'km,kn->gmn', " + rest, "wgmma,m=64,n=64,k=64,warps=4,teams=2,stages=3");
  expect_right("contraction: 'mk,nk->gmn', type: e4m3, " + rest,
               "wgmma,m=64,n=16,k=128,a=gather,b=gather,warps=4,producers=2,stages=4");
  expect_right("contraction: 'km,kn->gmn', " + rest, "mma,m=32,n=32,k=32,a=gather,b=gather,d=threads,warps=2x2");
}

INSTANTIATE_TEST_SUITE_P(On, ScaledRaggedSum, devices, [](const auto& info) { return info.param; });

TEST(ScaledRaggedSums, GetTensorCores) {
  for (const char* contraction : {"km,kn->gmn", "mk,nk->gmn"}) {
    EXPECT_THAT(best_for(fmt::format("contraction: '{}', ", contraction) + R"(type: e4m3, ragged: {index: k, groups: g},
                    sizes: {g: 8, m: 4096, n: 7168, k: 32768}, block_scales: {a: {m: 1, k: 128}, b: {n: 1, k: 128}})"),
                testing::HasSubstr("mma,"));
  }
}

constexpr const char* two_windows = R"(windows: {a: [{position: h, tap: r, extent: 9, stride: 2, padding: 1},
                                                   {position: w, tap: s, extent: 11, dilation: 2, padding: 2}]}, )";

TEST(DepthwiseConvolutions, GetADirectKernel) {
  EXPECT_THAT(best_for(R"(contraction: "blc,rc->blc", sizes: {b: 8, l: 2048, c: 4096, r: 4},
                          windows: {a: [{position: l, tap: r, extent: 2048, padding: 3}]})"),
              testing::StartsWith("direct"));
}

class DirectWindows : public OnHopper {};

TEST_P(DirectWindows, AreRightInEachLayoutAndForTheFiltersGradient) {
  for (const char* contraction : {"bhwc,rsc->bhwc", "bchw,crs->bchw", "bhwc,bhwc->rsc"}) {
    const client::Case item = case_of(two_windows + fmt::format("contraction: '{}', beta: 1, ", contraction) +
                                      "sizes: {b: 2, h: 5, w: 12, c: 16, r: 3, s: 3}");
    const Contraction canonical = canonical_form(item.problem, conditions_of(item));
    expect_right(item, {direct_candidates(canonical, conditions_of(item), target_for("sm_90a")).at(0).solution});
  }
}

INSTANTIATE_TEST_SUITE_P(On, DirectWindows, devices, [](const auto& info) { return info.param; });

class OperationOnOtherArchitecture : public OfAnOperation {
  void SetUp() override { open("host:" + std::get<0>(GetParam()), false); }
};

TEST_P(OperationOnOtherArchitecture, IsRight) { expect_right(std::get<1>(GetParam()).small(), ""); }

INSTANTIATE_TEST_SUITE_P(On, OperationOnOtherArchitecture,
                         testing::Combine(testing::Values(std::string("sm_80"), std::string("gfx942")),
                                          testing::ValuesIn(operations)),
                         name_of_test);

}  // namespace
}  // namespace gemmsmith
