// Logs, and the commands and output of vendors' benchmarks, give the problems that a spec of our own would state.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "client/text_file.hpp"
#include "tests/client/command.hpp"
#include "tests/client/formats.hpp"

namespace gemmsmith::client {
namespace {

using testing::HasSubstr;

TEST(Logs, Rocblas) {
  const Reading log = read_fixture("rocblas.log");
  expect_problems(log.cases, R"(
    - {gemm: {m: 9, n: 8, k: 6, transb: T, lda: 12}, type: f32, count: 8}
    - {gemm: {m: 4, n: 5, k: 3, batch: 2, transa: T, stride_a: 0, stride_b: 16, ldc: 4}, d: {strides: [1, 8, 40]},
       types: {a: f16, b: f16, d: f32}, alpha: 2, beta: 1, count: 5}
    - {gemm: {m: 2, n: 3, k: 4, batch: 3, transa: C}, type: c128, alpha: [-1, 0.5], pointer_batch: b})");
  EXPECT_TRUE(contains(log.notes, "skipped 1 entry for functions other than GEMM")) << log.notes;
  EXPECT_TRUE(contains(log.notes, "line 4: 'm' must be at least 0")) << log.notes;
}

TEST(Logs, Hipblaslt) {
  const Reading log = read_fixture("hipblaslt.log");
  expect_problems(log.cases, R"(
    - {gemm: {m: 16, n: 8, k: 32, transa: T}, types: {a: e4m3fnuz, b: e5m2fnuz}, count: 40}
    - {gemm: {m: 6, n: 5, k: 4}, type: f32, compute: tf32, bias: m})");
  EXPECT_EQ(log.notes, "");
}

TEST(Logs, ProfileWrittenOutAgain) {
  const std::string problem = "- {gemm: {m: 2, n: 3, k: 4}, type: f64, count: 6}";
  expect_problems(parse_spec("- rocblas_function: rocblas_dgemm\n  M: 2\n  N: 3\n  K: 4\n  call_count: 6\n", ""),
                  problem);
  expect_problems(parse_spec("- {rocblas_function: rocblas_dgemm, M: 2,\n   N: 3, K: 4, call_count: 6}\n", ""),
                  problem);
  expect_problems(parse_spec(R"([{"function": "dgemm", "M": 2, "N": 3, "K": 4, "call_count": 6}])", ""), problem);
}

TEST(Logs, Cublas) {
  expect_problems(read_fixture("cublas.log").cases, R"(
    - {gemm: {m: 96, n: 80, k: 64, transb: T}, type: f32, compute: tf32, count: 2}
    - {gemm: {m: 96, n: 80, k: 64, transb: T}, type: f64}
    - {gemm: {m: 9, n: 8, k: 6, batch: 3, transa: C, stride_b: 0}, type: c64, compute: tf32}
    - {gemm: {m: 9, n: 8, k: 6, transa: T}, type: bf16})");
}

TEST(Logs, CublasLt) {
  const Reading log = read_fixture("cublaslt.log");
  expect_problems(log.cases, R"(
    - {gemm: {m: 9, n: 4, k: 6, transa: T, lda: 8}, types: {a: bf16, b: bf16, d: f32}, beta: 1}
    - {gemm: {m: 9, n: 4, k: 6, transa: T, lda: 8}, types: {a: bf16, b: bf16, d: f32}, beta: 1, bias: m}
    - {gemm: {m: 2, n: 3, k: 5, batch: 4, transa: T, stride_b: 0}, d: {strides: [3, 1, 6]}, type: f32, compute: tf32})");
}

TEST(Logs, TunableOp) {
  expect_problems(read_fixture("tunableop.csv").cases, R"(
    - {gemm: {m: 9, n: 8, k: 6, transa: T, lda: 7}, type: f16}
    - {gemm: {m: 9, n: 8, k: 6, transa: T, lda: 7}, type: f16, bias: m}
    - {gemm: {m: 4, n: 5, k: 3, batch: 2, transb: T}, type: c64}
    - {gemm: {m: 2, n: 3, k: 4}, type: f32, compute: tf32}
    - {gemm: {m: 16, n: 8, k: 32, transa: T}, types: {a: e4m3, b: e5m2}, scales: {a: 1, b: 1}})");
}

TEST(Logs, TunableOpFromATerminalOrASpreadsheet) {
  const std::string call = "GemmTunableOp_Half_NN,nn_2_3_4,Default,0.1";
  const std::string problem = "- {gemm: {m: 2, n: 3, k: 4}, type: f16, ";
  expect_read(call + ",\x1b[31mBLAS_PARAMS\x1b[0m: - { function: matmul, alpha: 2.0 }", problem + "alpha: 2}");
  expect_read(call + "\n,,,\n" + call + "\n```\n", problem + "count: 2}");
}

TEST(Logs, CopiedFromAWebPage) {
  expect_problems(parse_spec("$ rocblas-bench\u00A0-f gemm -m\u00A02 -n 3 -k 4", "file"),
                  "- {gemm: {m: 2, n: 3, k: 4}, type: f32}");
}

TEST(Logs, AreRefusedIfNoCallCanBeUsed) {
  expect_refused("rocblas-bench -f axpy -n 4\n", "file:1: the log has calls, but none is a GEMM");
  expect_refused("\nhipblaslt-bench -m 4 -n 4 -k 4 --a_type f4_r\n", "file:2: unknown type 'f4_r'");
  expect_refused("rocblas-bench -f gemm -m 4 -n 4 -k 4 --lda 3\n", "'lda' is less than");
}

const std::string small_gemm = "gemm: {m: 2, n: 3, k: 4";

std::string lt_line(const std::string& attributes,
                    const std::string& head = "[t][cublasLt][1][Trace][cublasLtMatmul]") {
  return head +
         " A=0X1 Adesc=[type=R_16F rows=2 cols=4 ld=2] Bdesc=[type=R_16F rows=4 cols=3 ld=4] "
         "Cdesc=[type=R_16F rows=2 cols=3 ld=2] Ddesc=[type=R_16F rows=2 cols=3 ld=2] "
         "computeDesc=[computeType=COMPUTE_32F " +
         attributes + "] beta=0 stream=0X0\n";
}

std::string f16_problem(const std::string& more = "") { return "- {" + small_gemm + "}, type: f16, " + more + "}\n"; }

TEST(Logs, ReadEpilogues) {
  expect_read(lt_line("emulationDesc=[x=1] epilogue=EPILOGUE_GELU_BIAS biasDataType=R_32F"),
              f16_problem("bias: {indices: m, type: f32}, activation: gelu"));
  expect_read(lt_line("aScalePointer=0x10 bScalePointer=0x0 aScaleMode=SCALAR_32F") + lt_line("dScalePointer=0x20"),
              f16_problem("scales: {a: 1}") + f16_problem("scales: {d: 1}"));
  expect_read(
      "hipblaslt-bench -m 2 -n 3 -k 4 --scaleA 1 --scaleC --activation_type swish --bias_type f32_r --c_equal_d",
      f16_problem("scales: {a: 1, c: 1}, activation: silu, in_place: true"));
  expect_read("hipblaslt-bench -m 2 -n 3 -k 4 --batch_count 5 --bias_vector --bias_stride 8",
              "- {" + small_gemm + ", batch: 5}, type: f16, bias: {indices: mb, strides: [1, 8]}}");
  expect_read(
      "GemmAndBiasTunableOp_Half_NN,nn_2_3_4_ld_2_4_2,Default,0.1,BLAS_PARAMS: - { function: matmul, alpha: 2.0, "
      "activation: RELU }",
      f16_problem("bias: m, activation: relu, alpha: 2"));
}

TEST(Logs, ReadScalesForRowsAndBlocks) {
  expect_read(lt_line("aScaleMode=OUTER_VEC_32F aScalePointer=0x10"), f16_problem("block_scales: {a: {m: 1}}"));
  expect_read(lt_line("aScalePointer=0x10 bScalePointer=0x20 aScaleMode=BLK128x128_32F bScaleMode=VEC128_32F"),
              f16_problem("block_scales: {a: {m: 128, k: 128, strides: [4, 1]}, b: {k: 128, n: 1}}"));
  expect_read("hipblaslt-bench -m 2 -n 3 -k 4 --scaleA 1 --scaleB 2",
              f16_problem("scales: {a: 1}, block_scales: {b: {n: 1}}"));
  expect_read("ScaledGemmTunableOp_Half_Half_Half_NN,nn_2_3_4_ld_2_4_2_rw_1_bias_None\n",
              f16_problem("block_scales: {a: {m: 1}, b: {n: 1}}"));
}

TEST(Logs, NameEachFeatureThatCannotBeRun) {
  const std::string command = "hipblaslt-bench -m 2 -n 3 -k 4 ";
  const std::vector<std::pair<std::string, std::string>> epilogues{
      {lt_line("epilogue=EPILOGUE_GELU_AUX"), "'EPILOGUE_GELU_AUX'"},
      {lt_line("aScalePointer=0x10 aScaleMode=VEC32_UE8M0"), "'scale_a: VEC32_UE8M0'"},
      {lt_line("amaxDPointer=0x10"), "'amaxDPointer'"},
      {lt_line("] alphaVector=1 x=["), "'alphaVector'"},
      {command + "--scaleB 3\n", "'scale_b: 3'"},
      {command + "--gradient\n", "'gradient'"},
      {command + "--activation_type clamp\n", "'clamp'"}};
  std::string log = command + "\n";
  for (const auto& [line, feature] : epilogues) {
    expect_refused(line, feature);
    expect_read(line, f16_problem(), {.drop_epilogues = true});
    log += line;
  }
  const std::string notes = expect_read(log, f16_problem());
  for (const auto& [line, feature] : epilogues) EXPECT_THAT(notes, HasSubstr(feature));

  expect_refused(command + "--swizzleA", "'swizzleA'");
  expect_refused(command + "--grouped_gemm", "'grouped_gemm'");
  expect_refused(command + "-m 5 --grouped_gemm", "grouped GEMMs");
  expect_refused(lt_line("fillMode=LOWER"), "'fillMode'");
  expect_refused("- {function: matmul, M: 2, N: 3, K: 4, a_type: f16_r, transA: [N, T]}", "'transa' must be");
  expect_refused("- function: sgemm\n  M: 2\n  N: 3\n  K: 4\n  transA: [N, T]", "'transa' must be");
}

TEST(Logs, Fp8GoesByTheTarget) {
  const std::string command = "hipblaslt-bench -m 2 -n 3 -k 4 -r f8_r\n";
  const auto problem = [](const std::string& type) {
    return "- {" + small_gemm + "}, types: {a: " + type + ", b: " + type + ", d: " + type + "}}";
  };
  EXPECT_THAT(expect_read(command, problem("e4m3")), HasSubstr("ambiguous"));
  const ReadOptions mi300{.target = [] { return "gfx942"; }};
  EXPECT_THAT(expect_read(command, problem("e4m3fnuz"), mi300), HasSubstr("as on gfx942"));
  expect_read("Device ID 0 : AMD Instinct MI300X gfx942:sramecc+:xnack-\n" + command, problem("e4m3fnuz"));
  expect_read(command + "Device ID 0 : gfx942\n[0]:transA,m,n,k,hipblaslt-Gflops\nN,2,3,4,1\n", problem("e4m3fnuz"));
  expect_read("# on gfx950\n" + command, problem("e4m3"), mi300);
}

TEST(Logs, RocblasTrace) {
  expect_read(
      "rocblas_create_handle,atomics_allowed\n"
      "rocblas_zgemm_strided_batched_64,C,N,2,3,4,(1,2),0x10,4,0,0x20,4,16,(0: 1),0x30,2,6,5,atomics_allowed\n"
      "rocblas_sgemm,112,111,2,3,4,0x7f10,0x10,4,0x20,4,0x7f14,0x30,2\n"
      "rocblas_gemm_ex_get_solutions,N,N,2,3,4,1,0x10,f16_r,2,0x20,f16_r,4,0,0x30,f16_r,2,0x30,f16_r,2,f32_r\n",
      R"(
    - {gemm: {m: 2, n: 3, k: 4, batch: 5, transa: C, stride_a: 0, stride_b: 16}, type: c128, alpha: [1, 2], beta: [0, 1]}
    - {gemm: {m: 2, n: 3, k: 4, transa: T}, type: f32})");
  expect_refused("rocblas_sgemm,N,N,2,3,4,1,0x10,2,0x20", "file:1: the line is cut short");
  expect_read("name,m,n,k\nrocblas_sgemm,2,3,4\n", "- {" + small_gemm + "}, type: f32}");
}

TEST(Logs, ACallAtSeveralLevelsCountsOnce) {
  const std::string trace = "rocblas_hgemm,N,N,2,3,4,1,0x10,2,0x20,4,0,0x30,2,atomics_allowed\n";
  const std::string bench = "./rocblas-bench -f gemm -r f16_r --transposeA N --transposeB N -m 2 -n 3 -k 4\n";
  expect_read(trace + trace + bench + bench, f16_problem("count: 2"));
  const std::string api = lt_line("", "[t][cublasLt][1][Api][cublasLtMatmul]");
  expect_read(api + api + lt_line("") + lt_line(""), f16_problem("count: 2"));
  expect_read(lt_line("", "[t][HIPBLASLT][1][Trace][rocblaslt_matmul]") + "hipblaslt-bench -m 2 -n 3 -k 4 --scaleA 1",
              f16_problem("scales: {a: 1}"));
}

TEST(Logs, CallsOfOtherTypesOrBatchesAreOtherCalls) {
  const std::string trace = "rocblas_hgemm,N,N,2,3,4,1,0x10,2,0x20,4,0,0x30,2,atomics_allowed\n";
  expect_read(trace + "rocblas-bench -f gemm -r f64_r -m 2 -n 3 -k 4",
              f16_problem() + "- {" + small_gemm + "}, type: f64}");
  expect_read(trace + "rocblas-bench -f gemm_strided_batched -r f16_r -m 2 -n 3 -k 4 --batch_count 5",
              f16_problem() + "- {" + small_gemm + ", batch: 5}, type: f16}");
}

TEST(Logs, ATraceThatEndsBeforeItsBetaIsCutShort) {
  const std::string line = lt_line("");
  expect_refused(line.substr(0, line.find("beta=") + 2), "cut short");
}

TEST(Logs, ANulCostsItsLine) {
  const std::string line = lt_line("");
  const std::string notes = expect_read(line + std::string(line).insert(90, 1, '\0') + line, f16_problem("count: 2"));
  EXPECT_THAT(notes, HasSubstr("1 line with a NUL byte or over 1 MiB long, the first on line 2"));

  // No argument of a block takes its default because its line was lost.
  std::string blocks = (std::ostringstream() << std::ifstream(fixtures / "cublas.log").rdbuf()).str();
  blocks.insert(blocks.find("CUBLAS_OP_T"), 1, '\0');
  for (const Case& item : parse_spec(blocks, "file")) EXPECT_EQ(item.count, 1);
  EXPECT_EQ(parse_spec(blocks, "file").size(), 4);
}

TEST(Logs, OnlyDistinctProblemsCountAgainstTheLimit) {
  const std::string line = lt_line("");
  const std::size_t calls = 2 * TextFile::piece_bytes / line.size();
  std::string log;
  for (std::size_t i = 0; i < calls; ++i) log += line;
  expect_read(log, f16_problem(fmt::format("count: {}", calls)), {.problem_limit = 1});
  EXPECT_THROW(parse_spec(log + lt_line("epilogue=EPILOGUE_RELU"), "file", {.problem_limit = 1}), Error);
}

using LogsCommand = CommandTest;

TEST_F(LogsCommand, ALogMayPassTheLimitOnFiles) {
  const std::string log = write("log", "");
  std::filesystem::resize_file(log, max_file_bytes + 1);  // a hole, as a rotated log starts with
  EXPECT_THAT(gemmsmith("list " + log).err, HasSubstr("larger than the limit"));
  std::ofstream(log, std::ios::app) << "\n" << lt_line("");
  EXPECT_THAT(gemmsmith("list " + log).out, HasSubstr("m=2,n=3,k=4"));
}

TEST_F(LogsCommand, Fp8GoesByTheArchitectureThatIsAskedFor) {
  const std::string log = write("log", "hipblaslt-bench -m 16 -n 16 -k 32 --a_type f8_r --b_type f8_r\n");
  const auto notes = [&](const std::string& command) { return gemmsmith(command + " --filter nothing " + log).err; };
  const std::string generate = "generate -o " + path("library");
  EXPECT_THAT(notes(generate + " --arch gfx942"), HasSubstr("read as e4m3fnuz and e5m2fnuz, as on gfx942"));
  EXPECT_THAT(notes(generate + " --arch gfx942 --arch gfx90a"), HasSubstr("read as e4m3 and e5m2;"));
  EXPECT_THAT(notes("explain --device host:gfx942"), HasSubstr("read as e4m3fnuz and e5m2fnuz, as on gfx942"));
  EXPECT_THAT(notes("explain --device host"), HasSubstr("read as e4m3 and e5m2;"));
}

TEST(BenchCommands, ReadEachSpellingOfAnOption) {
  expect_read("hipblas-bench -f gemm_ex -m 2 -n 3 -k 4 --compute_type_gemm c32f_fast_tf32",
              "- {" + small_gemm + "}, type: f32, compute: tf32}");
  expect_read("cutlass_profiler --problem-size::m=2 --n=3 --k=4 --A=f16:n --B=f16:n --C=f16 --epilogue::alpha=2",
              f16_problem("alpha: 2"));
  expect_read("hipblaslt-bench --api_method cpp -m 2 --beta 1", "- {gemm: {m: 2, n: 128, k: 128}, type: f16, beta: 1}");
  expect_refused("rocblas-bench -f gemm_ex3 -r h --composite_compute_type f8_f8_f32", "rounds the operands to fp8");
  expect_refused("rocblas-bench -f gemm_ex -r s --compute_type f64_r", "is wider than the sums");
  expect_refused("cutlass_profiler --m=2 --n=3 --k=4 --A=f32:n --B=f32:n --C=f32 --accum=f64",
                 "is wider than the sums");
  expect_refused("m,n,k,type,acc_type\n2,3,4,f16,f64\n", "is wider than the sums");
  expect_refused("m,n,k,relu\n2,3,4,1\n", "'relu'");
  expect_refused("rocblas-bench -f gemm_ex -r i8_r --c_type i32_r --d_type i32_r --flags 1", "'pack_int8x4'");
}

TEST(BenchCommands, AreToldFromTheLinesRoundThem) {
  const std::string command = "hipblaslt-bench -m 2 -n 3 -k 4";
  expect_read(command + "\n2. Then run it again\n" + command + " -i 5\n0.25\n", f16_problem("count: 2"));
  EXPECT_THAT(expect_read(command + "\n# " + command, f16_problem()), HasSubstr("is a comment"));
  expect_read("cmake --build . --target hipblaslt-bench -j 16\n" + command, f16_problem());
  expect_read(command + "\n# its time\ngrep -n us log", f16_problem());
  expect_refused("hipsparselt-bench -m 2 -n 3 -k 4", "this is not a spec");
}

TEST(BenchCommands, ReadAsTheyArePasted) {
  for (const char* text : {
           "hipblaslt-bench -m 2 -n 3\n\n  -k 4 --transA\nT",
           "> hipblaslt-bench -m 2 -n 3\\\n> -k 4 --transA T",
           "Run `hipblaslt-bench -m 2 -n 3 -k 4 --transA T` to see it.",
           "| 1 | `./hipblaslt-bench` -m 2 -n 3 -k 4 **--transA T** --a\\_type f16\\_r | 5 |\n",
           "```sh\nX=1 hipblaslt-bench -m 2 -n 3 -k 4 --transA=T -i $N 2>&1 | tail -n 2  # slow\n```",
           "B=\"${B:-$ROCM/hipblaslt-bench}\"\n\"$B\" -m 2 -n 3 -k 4 --transA T",
           "B=$(which hipblaslt-bench)\nout=$(${B} -m 2 -n 3 -k 4 --transA T)",
           "B='hipblaslt-bench -m 2 \\\n --transA T'\n$B -n 3 -k 4",
           "B=\"./hipblaslt-bench\"; $B -m 2 -n 3 -k 4 --transA T",
           "cmd=\"hipblaslt-bench -m 2 -n 3 -k 4 --transA T\"",
           "make hipblaslt-bench -j8 && hipblaslt-bench --help; hipblaslt-bench -m 2 -n 3 -k 4 --transA T --lda 0",
           "hipblas-bench -f gemm --a_type h -m 2 -n 3 -k 4 --transposeA T",
       }) {
    expect_read(text, "- {" + small_gemm + ", transa: T}, type: f16}");
  }
  EXPECT_THAT(expect_read("hipblaslt-bench -m 2 -n 3 -k 4 --novel 1", f16_problem()), HasSubstr("'novel' is ignored"));
}

TEST(BenchCommands, AreRefusedWhereAnOptionMightBeLost) {
  const std::string command = "hipblaslt-bench -m 2 -n 3 -k 4 ";
  expect_refused(command + "-v $TYPES", "'$TYPES' needs a shell");
  expect_refused("for m in 1 2; do hipblaslt-bench -m $m; done", "'$m' needs a shell");
  expect_refused(command + "\u2013transA T", "is neither an option");
  expect_refused(command + "--tra\nnsA T", "'tra' is cut short");
  expect_refused("hipblaslt-bench -m 40\n96 -n 3", "'96' is neither");
  expect_refused("B=./hipblaslt-bench\nT=\"--transA T\"\n$B -m 2 $T", "file:3: '$T' needs a shell");
  expect_refused(command + "--lda 2*8", "'2*8'");
  expect_refused(command + "--transA", "'transA' has no value");
  expect_refused(command + "\\", "cut short");
  expect_refused(command + "<b>--transA T</b>", "options follow the end");
  for (const char* gap : {"# small\n", "\n# the\n# type\n", "<br> ", "2>&1 "}) {
    for (const char* option : {"-r bf16_r", "--beta 1", "--transA T"})
      expect_refused(command + gap + option, "options follow the end");
  }
  expect_refused("`" + command + "`\n`-r bf16_r`", "options follow the end");
  expect_refused("CMD=\"" + command + "\"\nCMD+=\" -r bf16_r\"\n$CMD", "file:3: '$CMD+=' needs a shell");
  expect_refused("$BENCH --sizem 8 --sizen 9 -k 3", "does not name the program");
  expect_refused(command + "-n2048", "'-n2048' is neither");
  expect_refused("hipblaslt-bench --api_method c -m 2 -n 3 -k 4 --lda 2", "cut short before its types");
  expect_refused("$1 -f gemm -m 2 -n 3 -k 4", "does not name the program");
  expect_refused("hipblaslt-bench --yaml sizes.yaml", "'sizes.yaml'");
}

TEST(Logs, ALineWrappedAnywhereIsReadWholeOrRefused) {
  std::string traced = lt_line("epilogue=EPILOGUE_BIAS");
  traced.replace(traced.find("beta=0"), 6, "alpha=2 beta=1");
  for (const std::string& line : std::vector<std::string>{
           traced, "hipblaslt-bench -m 20 -n 30 -k 40 --bias_vector -r bf16_r --transA T",
           "hipblaslt-bench -m 20 -n 30 -k 4096 -i 10", "rocblas-bench -f gemm --alpha 1.25",
           "rocblas-bench -f gemm -r f32_c", "cutlass_profiler --A=f16:row --B=f16:row --C=f16 --m=20 --n=30 --k=4096",
           "rocblas_dgemm_batched,N,N,2,3,4,1,0x1,2,0x2,4,0,0x3,2,128,atomics_allowed",
           "GemmTunableOp_Half_TN,tn_10_20_32_ld_64_64_128,Default,0.1,BLAS_PARAMS: - { function: matmul, alpha: 2.0 }",
           "GemmTunableOp_Half_TN,tn_10_20_32_ld_64_64_128_rw_0_bias_float"}) {
    const std::string whole = describe(parse_spec(line, "file"));
    for (std::size_t at = 1; at < line.size(); ++at) {
      try {
        EXPECT_EQ(describe(parse_spec(std::string(line).insert(at, "\n"), "file")), whole) << line.substr(0, at);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::StartsWith("file:"));
      }
    }
  }
}

TEST(BenchOutput, HasEachProblemOnce) {
  const auto output = [](int solution, const std::string& row) {
    return fmt::format(
        "[{}]:transA,transB,m,n,k,a_type,bias_vector,hipblaslt-Gflops,us\n    {},8.5,3.5\n"
        "    --Solution index: 7\n",
        solution, row);
  };
  const std::string solutions = output(0, "N,N,2,3,4,f16_r,0") + "Winner: \n" + output(1, "N,N,2,3,4,f16_r,0");
  expect_read(solutions + output(0, "N,N,2,3,4,f16_r,1"), f16_problem() + f16_problem("bias: m"));
  expect_read("$ hipblaslt-bench -m 2 -n 3 -k 4\n" + solutions + output(0, "N,N,2,3,4,f16_r,1"),
              f16_problem() + f16_problem("bias: m"));
  expect_read(
      "rocblas-bench -f gemm -r h -m 2 -n 3 -k 4\ntransA,transB,M,N,K,alpha,lda,rocblas-Gflops,us\nN,N,2,3,4,1,2, 1.5, "
      "2\n",
      f16_problem());
  expect_read("transA,transB,M,N,K,alpha,lda,d_type,hipblaslt-Gflops,us\nN,N,2,3,4,1,2,f16_r,1,2\n", f16_problem());
  expect_read("[0]:TRANS A;M;N;K;A TYPE\nN;2;3;4;f16_r\n", f16_problem());
  expect_read("m,n,k,type,rocBLAS GFLOPS\n2,3,4,f16,1\n2,3,4,f16,2\n",
              f16_problem() + f16_problem());  // a user's table
  expect_refused("[0]:transA,grouped_gemm,m,n,k\nN,2,(2,5),(3,3),(4,4)\n", "grouped GEMMs");
  expect_refused("[0]:transA,transB,m,n,k,a_type,hipblaslt-Gflops\nN,N,2,3,4\n", "file:2: the row does not have");
}

TEST(BenchOutput, OfCutlass) {
  const std::string header = "Problem,OperationKind,Operation,m,n,k,A,B,C,D,beta,batch_count,op_class\n";
  expect_read(header +
                  "1,gemm,one,2,3,4,f16:column,f16:column,void:column,f16:row,1,1,tensorop\n"
                  "1,gemm,two,2,3,4,f16:column,f16:column,void:column,f16:row,1,1,tensorop\n"
                  "2,gemm,s1688tf32gemm_nt_align4,2,3,4,f32:column,f32:row,f32:column,f32:column,1,5,tensorop\n"
                  "3,gemm,cgemm_hn_align1,2,3,4,cf32:row,cf32:column,cf32:column,cf32:column,0,1,simt\n",
              R"(
    - {gemm: {m: 2, n: 3, k: 4}, type: f16, c: {strides: [3, 1, 6]}, d: {strides: [3, 1, 6]}}
    - {gemm: {m: 2, n: 3, k: 4, batch: 5, transb: T}, type: f32, compute: tf32, beta: 1}
    - {gemm: {m: 2, n: 3, k: 4, transa: C}, type: c64})");
  expect_refused(header + "1,spgemm,one,2,3,4,f16:row,f16:row,f16:row,f16:row,0,1,simt\n", "'spgemm'");
  expect_refused(header + "1,gemm,one,2,3,4,s8:nk32,s8:row,s32:row,s32:row,0,1,simt\n", "'nk32'");
  expect_refused("cutlass_profiler --m=2 --n=3 --k=4", "'A' must be one type and layout");
}

}  // namespace
}  // namespace gemmsmith::client
