// What the GPU's compiler says about generated kernels. This needs NVRTC, but no GPU.
#include <gtest/gtest.h>

#include <set>

#include "client/spec/reader.hpp"
#include "generator/compile/nvrtc.hpp"
#include "generator/compile/source.hpp"
#include "generator/support/error.hpp"
#include "runtime/plan/handle.hpp"
#include "tests/generator/problems.hpp"
#include "tests/kernels/covering.hpp"
#include "tests/kernels/operations.hpp"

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

TEST_F(Compiler, LosesNothingInTheBuiltinKernelsOfEachRoute) {
  for (const char* keys : {"gemm: {m: 4095, n: 4095, k: 4095, transa: T}", "gemm: {m: 64, n: 64, k: 100000}",
                           "gemm: {m: 33, n: 35, k: 37, batch: 1000}", "gemm: {m: 999, n: 999, k: 999}, type: f64"}) {
    const client::Case item = case_of(keys);
    const Contraction canonical = canonical_form(item.problem, {});
    expect_clean_log(
        program_of(item, to_string(builtin_choices(canonical, {}, target_for("sm_90a"), false)[0].solution)));
  }
}

class CompilerOfCover : public Compiler, public testing::WithParamInterface<Cover> {};

TEST_P(CompilerOfCover, LosesNothing) {
  expect_clean_log(program_of(case_of(GetParam().problem), GetParam().solution));
}

INSTANTIATE_TEST_SUITE_P(Covering, CompilerOfCover, testing::ValuesIn(covering_set().begin(), covering_set().end()),
                         [](const auto& info) { return info.param.name; });

class CompilerOfOperation : public Compiler, public testing::WithParamInterface<Operation> {};

TEST_P(CompilerOfOperation, LosesNothingInTheKernelsChosenForALargeProblem) {
  expect_clean_log(GetParam().large_program("sm_90a"));
}

INSTANTIATE_TEST_SUITE_P(Each, CompilerOfOperation, testing::ValuesIn(operations),
                         [](const auto& info) { return info.param.name; });

TEST_F(Compiler, LosesNothingInThePlainKernelForOperations) {
  expect_clean_log(program_of(case_of(operation_named("RaggedRows").small()), "plain"));
}

class CompilerForArchitecture : public Compiler, public testing::WithParamInterface<std::string> {
  void SetUp() override {
    try {
      compile_cubin("empty", "", GetParam());
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

using CompilerOfTiles = CompilerForArchitecture;

TEST_P(CompilerOfTiles, LosesNothingInTheKernelsChosenForLargeGemms) {
  const std::string& arch = GetParam();
  // The architectures differ little, so only two get every type.
  const bool all_types = arch == "sm_90a" || arch == "sm_80";
  std::vector<std::string> types{"bf16", "e4m3", "f32"};
  if (all_types) types.insert(types.end(), {"i8", "f64", "c64", "c128", "f32, compute: tf32", "f32, compute: split"});
  for (const std::string& type : types) {
    const client::Case item = case_of("gemm: {m: 4096, n: 4096, k: 4096, transa: T}, type: " + type);
    const std::string choice = rank_candidates(item.problem, conditions_of(item), target_for(arch))[0].solution;
    SCOPED_TRACE(testing::Message() << type << ": " << choice);
    EXPECT_TRUE(type.ends_with("split") && arch == "sm_90a" ? choice == "halves" : is_tiled(choice));
    EXPECT_TRUE(type != "bf16" || choice.starts_with(arch == "sm_90a" ? "wgmma" : "mma"));
    expect_clean_log(program_of(item, choice, arch), arch);
  }
}

INSTANTIATE_TEST_SUITE_P(For, CompilerOfTiles, testing::Values("sm_80", "sm_86", "sm_89", "sm_90a", "sm_100", "sm_120"),
                         [](const auto& info) { return info.param; });

TEST_F(Compiler, NeedsNoFp8InstructionBeforeNvrtc12Point4) {
  const client::Case item = case_of("gemm: {m: 512, n: 512, k: 512, transa: T}, type: e4m3");
  const std::string choice = rank_candidates(item.problem, conditions_of(item), target_for("sm_89"))[0].solution;
  const Kernel kernel = program_of(item, choice, "sm_89").launches.at(0).kernel;
  const std::string as_12_1 =
      "#undef __CUDACC_VER_MAJOR__\n#define __CUDACC_VER_MAJOR__ 12\n"
      "#undef __CUDACC_VER_MINOR__\n#define __CUDACC_VER_MINOR__ 1\n";
  const std::string ptx = compile_cubin(kernel.name, as_12_1 + flatten(kernel), "compute_89").code;
  EXPECT_NE(ptx.find("mma.sync"), std::string::npos);
  EXPECT_EQ(ptx.find(".e4m3.e4m3"), std::string::npos);
}

TEST_F(Compiler, GivesPtxThatANewerGpuLoads) {
  std::unique_ptr<Device> gpu;
  try {
    gpu = open_device("cuda");
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const Kernel kernel = program_of(case_of("gemm: {m: 5, n: 5, k: 5}"), "plain", "sm_75").launches.at(0).kernel;
  EXPECT_NE(gpu->load(kernel.name, compile_cubin(kernel.name, flatten(kernel), "compute_75").code), nullptr);
}

TEST_F(Compiler, GivesPtxForAGpuThatItHasNeverHeardOf) {
  EXPECT_EQ(compilable_arch("sm_90a", 90), "sm_90a");
  const client::Case item = case_of("gemm: {m: 512, n: 512, k: 512}");
  const std::string choice = rank_candidates(item.problem, conditions_of(item), target_for("sm_990"))[0].solution;
  const Kernel kernel = program_of(item, choice, "sm_990").launches.at(0).kernel;
  const Cubin ptx = compile_cubin(kernel.name, flatten(kernel), compilable_arch("sm_990", 990));
  EXPECT_NE(ptx.code.find("mma.sync"), std::string::npos);
}

TEST_P(CompilerForArchitecture, TakesPlainAndDirectKernels) {
  const std::string& arch = GetParam();
  for (const char* type : {"bf16", "i8", "c128"}) {
    const client::Case item = case_of(R"(contraction: "mk,k->m", sizes: {m: 70, k: 1001}, type: )" + std::string(type));
    expect_clean_log(program_of(item, "plain", arch), arch);
    expect_clean_log(program_of(item, "direct,sharing=1x4/8x32,split=2", arch), arch);
  }
}

INSTANTIATE_TEST_SUITE_P(Other, CompilerForArchitecture, testing::Values("sm_60", "sm_70", "sm_75", "sm_80", "sm_100"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace gemmsmith
