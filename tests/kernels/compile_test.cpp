// What the GPU's compiler says about generated kernels. This needs NVRTC, but no GPU.
#include <gtest/gtest.h>

#include <set>

#include "client/spec/reader.hpp"
#include "generator/compile/nvrtc.hpp"
#include "generator/compile/source.hpp"
#include "generator/model/error.hpp"
#include "tests/generator/problems.hpp"
#include "tests/kernels/covering.hpp"

namespace gemmsmith {
namespace {

class Compiler : public testing::Test {
 protected:
  void SetUp() override {
    try {
      nvrtc_version();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  void expect_clean_log(const Program& program, const std::string& arch = "sm_90a") {
    for (const Launch& launch : program.launches) {
      if (!compiled_.insert(arch + launch.kernel.source).second) continue;
      const Cubin cubin = compile_cubin(launch.kernel.name, flatten(launch.kernel), arch);
      EXPECT_GT(cubin.resources.registers, 0) << "the log has no report:\n" << cubin.log;
      EXPECT_EQ(cubin.resources.spill_bytes, 0) << cubin.log;
      EXPECT_TRUE(cubin.resources.warnings.empty()) << cubin.log;
    }
  }

 private:
  std::set<std::string> compiled_;
};

TEST_F(Compiler, LosesNothingInTheKernelsChosenForDenseGemms) {
  for (const client::Case& item : client::read_specs({"configs/dense.yaml"})) {
    const std::string choice = rank_candidates(item.problem, conditions_of(item), target_for("sm_90a"))[0].solution;
    SCOPED_TRACE(item.name + ": " + choice);
    EXPECT_TRUE(is_tiled(choice));
    expect_clean_log(program_of(item, choice));
  }
}

class CompilerOfCover : public Compiler, public testing::WithParamInterface<Cover> {};

TEST_P(CompilerOfCover, LosesNothing) {
  expect_clean_log(program_of(case_of(GetParam().problem), GetParam().solution));
}

INSTANTIATE_TEST_SUITE_P(Covering, CompilerOfCover, testing::ValuesIn(covering_set().begin(), covering_set().end()),
                         [](const auto& info) { return info.param.name; });

class CompilerForArchitecture : public Compiler, public testing::WithParamInterface<std::string> {};

TEST_P(CompilerForArchitecture, TakesPlainAndDirectKernels) {
  const std::string& arch = GetParam();
  try {
    compile_cubin("empty", "", arch);
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  for (const char* type : {"bf16", "i8", "c128"}) {
    const client::Case item = case_of(R"(contraction: "mk,k->m", sizes: {m: 70, k: 1001}, type: )" + std::string(type));
    expect_clean_log(program_of(item, "plain", arch), arch);
    expect_clean_log(program_of(item, "direct,sharing=1x4/8x32,split=2", arch), arch);
  }
}

INSTANTIATE_TEST_SUITE_P(Other, CompilerForArchitecture, testing::Values("sm_75", "sm_80", "sm_100"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith
