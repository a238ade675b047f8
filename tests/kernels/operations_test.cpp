// Every operation of docs/operations.md against the harness's reference, on the host device and on a GPU where there is
// one.
#include "tests/kernels/operations.hpp"

#include "client/spec/reader.hpp"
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

class Lead : public OnADevice, public testing::WithParamInterface<std::string> {
  void SetUp() override { open(GetParam(), true); }
};

TEST_P(Lead, IsRightWhicheverWayTheHalvesLeave) {
  const std::string tile = "wgmma,m=128,n=64,k=64,warps=8,stages=4,pieces=2,buffers=2,lead=3";
  for (const char* k : {"72", "400"}) {  // too short for the lead, and long enough
    const std::string sizes = std::string("sizes: {m: 152, n: 136, k: ") + k + "}, beta: 1, ";
    expect_right(sizes + R"(contraction: "mk,nk->mn", bias: m)", tile + ",cluster=2");
    expect_right(sizes + R"(contraction: "mk,nk->mn", bias: n)", tile + ",swap=yes,d=threads");
  }
}

INSTANTIATE_TEST_SUITE_P(On, Lead, devices, [](const auto& info) { return info.param; });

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
