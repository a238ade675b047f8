// What AMD's compilers make of generated kernels. This needs clang with lld or hipRTC, and llvm-objdump, but no GPU.
#include <gmock/gmock.h>

#include <set>

#include "client/harness/testbed.hpp"
#include "client/spec/reader.hpp"
#include "generator/compile/gpu_compiler.hpp"
#include "generator/compile/hip_compiler.hpp"
#include "generator/compile/source.hpp"
#include "generator/support/error.hpp"
#include "generator/support/process.hpp"
#include "generator/support/shared_library.hpp"
#include "runtime/select/selector.hpp"
#include "tests/generator/problems.hpp"
#include "tests/kernels/operations.hpp"
#include "tests/rocm/architectures.hpp"

namespace gemmsmith {
namespace {

using testing::HasSubstr;

/// By the newest llvm-objdump that there is; empty if there is none.
std::string disassemble(const std::string& code) {
  const Scratch scratch;
  scratch.write("kernel.hsaco", code);
  std::vector<std::string> programs;
  for (const std::string& root : rocm_roots()) programs.push_back(root + "/llvm/bin/llvm-objdump");
  for (int version = 26; version >= 19; --version) programs.push_back("llvm-objdump-" + std::to_string(version));
  for (const std::string& program : programs) {
    const ProcessResult result = run_process({program, "-d", scratch.path("kernel.hsaco")}, scratch);
    if (result.succeeded) return result.output;
  }
  return "";
}

/// The start of the name of the instruction for a type.
std::string instruction_for(const std::string& arch, Type type) {
  if (!arch.starts_with("gfx9")) return type == Type::f16 ? "v_wmma_f32_16x16x16_f16" : "v_wmma_f32_16x16x16_bf16";
  if (type == Type::i8) return "v_mfma_i32_16x16x";
  if (type == Type::f64 || type == Type::c128) return "v_mfma_f64_16x16x4";
  if (type == Type::f32 || type == Type::c64) return "v_mfma_f32_16x16x4";
  return is_fp8(type) || arch == "gfx950" ? "v_mfma_f32_16x16x32" : "v_mfma_f32_16x16x16";
}

class AmdCompiler : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      const std::string compiler = gpu_compiler_identity(GetParam());
      if (testing::Value(compiler, testing::ContainsRegex("clang version 1[5-8]|libhiprtc.so.5"))) {
        GTEST_SKIP() << "an old compiler may spill registers where a recent one does not: " << compiler;
      }
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// Compiles each kernel that is new, and finds `instruction` in those of the mma family.
  void expect_sound(const Program& program, const std::string& instruction = "") {
    for (const Launch& launch : program.launches) {
      if (!compiled_.insert(launch.kernel.source).second) continue;
      SCOPED_TRACE(launch.kernel.name);
      const auto [code, resources, log] = compile_for_gpu(launch.kernel.name, flatten(launch.kernel), GetParam());
      EXPECT_GT(resources.registers, 0);
      const bool indexes_own_arrays = launch.kernel.name.starts_with("plain_structured");
      EXPECT_TRUE(resources.spill_bytes == 0 || indexes_own_arrays) << resources.spill_bytes << " bytes of scratch";
      EXPECT_EQ(amd_metadata(code, ".vgpr_spill_count"), 0);
      EXPECT_EQ(amd_metadata(code, ".wavefront_size"), target_for(GetParam()).warp_threads);
      EXPECT_GE(amd_metadata(code, ".max_flat_workgroup_size"), launch.threads);
      const int lds_limit_bytes = (GetParam() == "gfx950" ? 160 : 64) << 10;
      EXPECT_LE(launch.shared_bytes + amd_metadata(code, ".group_segment_fixed_size"), lds_limit_bytes);
      if (!launch.kernel.name.starts_with("gemmsmith_mma")) continue;
      const std::string assembly = disassemble(code);
      if (assembly.empty()) GTEST_SKIP() << "llvm-objdump 19 or later was not found";
      EXPECT_NE(assembly.find(instruction), std::string::npos) << "it has no " << instruction;
    }
  }

  void expect_sound_choice(const client::Case& item) {
    const std::string& arch = GetParam();
    const std::string choice = selector_.select(item.problem, conditions_of(item)).solution;
    SCOPED_TRACE(item.name + ": " + choice);
    EXPECT_EQ(choice.starts_with("mma"), matrix_cores_take(arch, item.problem));
    expect_sound(program_of(item, choice, arch), instruction_for(arch, item.problem.tensors[operand_a].type));
  }

 private:
  Selector selector_{{target_for(GetParam()), GetParam(), "any"}, "", ""};
  std::set<std::string> compiled_;
};

TEST_P(AmdCompiler, LosesNothingInTheKernelsChosenForDenseGemmsAndAllTypes) {
  // These are slow to compile, so the other architectures get one size of each type and order of operands.
  client::ReadOptions options;
  if (GetParam() != "gfx942") options.filters = {"square-4096*", "*-4096"};
  for (const client::Case& item : client::read_specs({"configs/dense.yaml", "configs/types.yaml"}, options)) {
    expect_sound_choice(item);
  }
  if (GetParam() != "gfx942") return;
  expect_sound_choice(
      case_of("gemm: {m: 4096, n: 4096, k: 4096, transa: T}, types: {a: e4m3fnuz, b: e5m2fnuz, d: bf16}"));
}

TEST_P(AmdCompiler, KeepsUnalignedLoadsAndAFusedEpilogueInRegisters) {
  const client::Case item = case_of("gemm: {m: 131, n: 77, k: 99}, type: f16, bias: n, activation: gelu");
  expect_sound(program_of(item, "mma,m=64,n=64,k=32,a=gather,b=gather,d=threads,warps=2x2", GetParam()),
               instruction_for(GetParam(), Type::f16));
}

TEST_P(AmdCompiler, LosesNothingInTheBuiltinKernelsThatPackMultiplyAndUnpack) {
  const client::Case item = case_of("gemm: {m: 131, n: 77, k: 99}, type: f16");
  const char* solution = "mma,m=64,n=64,k=32,a=pack-k,b=gather,d=workspace,warps=2x2,general=kk";
  expect_sound(program_of(item, solution, GetParam()), instruction_for(GetParam(), Type::f16));
}

INSTANTIATE_TEST_SUITE_P(For, AmdCompiler, testing::ValuesIn(amd_architectures),
                         [](const auto& info) { return info.param; });

using AmdCompilerOfOperations = AmdCompiler;

TEST_P(AmdCompilerOfOperations, LosesNothingInTheKernelsChosenForLargeProblems) {
  for (const Operation& operation : operations) {
    SCOPED_TRACE(operation.name);
    expect_sound(operation.large_program(GetParam()), "v_mfma");
  }
}

INSTANTIATE_TEST_SUITE_P(For, AmdCompilerOfOperations, testing::Values("gfx942"),
                         [](const auto& info) { return info.param; });

using AmdCompilerOfPortableKernels = AmdCompiler;

TEST_P(AmdCompilerOfPortableKernels, TakesPlainAndDirectKernelsAndTheBenchsPasses) {
  const client::Case item = case_of(R"(contraction: "mk,k->m", sizes: {m: 70, k: 1001})");
  expect_sound(program_of(item, "plain", GetParam()));
  expect_sound(program_of(item, "direct,sharing=1x4/8x32,split=2", GetParam()));
  EXPECT_GT(compile_for_gpu("passes", harness::passes_source(), GetParam()).resources.registers, 0);
}

INSTANTIATE_TEST_SUITE_P(For, AmdCompilerOfPortableKernels, testing::Values("gfx906", "gfx1030"),
                         [](const auto& info) { return info.param; });

TEST(Hiprtc, CompilesWhatItKnowsAndIsNeverGivenAnotherArchitecture) {
  std::unique_ptr<HipCompiler> hiprtc;
  try {
    hiprtc = open_hiprtc();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  EXPECT_THAT(gpu_compiler_identity("gfx90a"), HasSubstr("hipRTC"));
  EXPECT_THAT(hiprtc->obstacle("gfx999"), HasSubstr("does not know gfx999"));
  EXPECT_THAT([] { compile_for_gpu("empty", "", "gfx999"); },
              testing::ThrowsMessage<Error>(HasSubstr("hiprtc: it does not")));
  EXPECT_THAT([] { compile_for_gpu("broken", "nonsense", "gfx90a"); },
              testing::ThrowsMessage<Error>(HasSubstr("nonsense")));
}

TEST(AmdMetadata, ReadsNumbersOfEveryLength) {
  using std::operator""sv;
  EXPECT_EQ(amd_metadata(".count\x7F...."sv, ".count"), 127);
  EXPECT_EQ(amd_metadata(".count\x05.count\xCC\x80...."sv, ".count"), 128);
  EXPECT_EQ(amd_metadata(".count\xCD\x03\x60...."sv, ".count"), 864);
  EXPECT_EQ(amd_metadata(".count\xCE\x00\x01\x00\x00"sv, ".count"), 65536);
}

}  // namespace
}  // namespace gemmsmith
