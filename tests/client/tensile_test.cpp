// Tensile's files: our own fixtures, and real ones with the problems that Tensile's parser finds in them.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/client/command.hpp"
#include "tests/client/formats.hpp"

namespace gemmsmith::client {
namespace {

using Json = nlohmann::json;

std::string config(const std::string& type, const std::string& sizes) {
  return "BenchmarkProblems:\n- - {" + type + "}\n  - BenchmarkFinalParameters: [ProblemSizes: [" + sizes + "]]\n";
}

std::string names_of(const std::string& text) {
  std::string names;
  for (const Case& item : parse_spec(text, "file")) names += item.name.substr(item.name.find('/') + 1) + " ";
  return names;
}

TEST(Tensile, Config) {
  expect_problems(read_fixture("tensile_config.yaml").cases, R"(
    - &gemm {contraction: "lik,ljk->ijk", sizes: {i: 4, j: 4, k: 1, l: 3}, order: column,
             types: {a: f16, b: f16, d: f32}, alpha: -1, beta: 1}
    - {<<: *gemm, sizes: {i: 8, j: 8, k: 1, l: 3}}
    - {<<: *gemm, sizes: {i: 5, j: 6, k: 2, l: 7}, a: {strides: [1, 10, 50]}, c: {strides: [1, 9, 54]},
       d: {strides: [1, 8, 48]}}
    - {contraction: "mikl,mlkj->ij", sizes: {i: 3, j: 4, k: 5, l: 2, m: 4}, type: i8, alpha: -1, count: 9,
       a: {strides: [1, 4, -16, 80], offset: 64}, b: {strides: [1, 4, 8, 0]}, c: {strides: [1, 3]}, d: {strides: [2, 6]}}
    - {contraction: "nmijol,nmokl->ijkl", sizes: {i: 6, j: 4, k: 4, l: 2, m: 3, n: 2, o: 3}, order: column, type: f32,
       alpha: -1, a: {strides: [2, 8, 1, 16, 72, 216]}, b: {strides: [1, 2, 6, 18, 0]}})");
}

TEST(Tensile, LibraryLogic) {
  expect_problems(read_fixture("tensile_logic.yaml").cases, R"(
    - &gemm {contraction: "ilk,jlk->ijk", sizes: {i: 8, j: 6, k: 2, l: 4}, order: column, beta: 1,
             types: {a: e4m3fnuz, b: e5m2fnuz, d: e5m2fnuz}, a: {strides: [1, 7, 28]}, c: {strides: [1, 10, 60]}}
    - {<<: *gemm, sizes: {i: 3, j: 2, k: 1, l: 5}, a: {}, c: {}})");
  EXPECT_EQ(names_of("ProblemType: {DataType: 0}\nSolutions: []\nLibrary: {table: [[[2, 3, 4], [0, 1.0]]]}"), "2x3x4 ");
}

TEST(Tensile, Ranges) {
  EXPECT_EQ(names_of(config("DataType: s", "Range: [[2, 1, 2, 11], [5, 1], 1]")), "2x5x5 3x5x5 6x5x5 11x5x5 ");
  EXPECT_EQ(names_of(config("DataType: s", "Range: [[1, 2], [3, 2, 5]]")), "1x3x1 2x3x2 1x5x1 2x5x2 ");
  EXPECT_EQ(names_of(config("DataType: s", "Range: [[4], 0, [1], [2, 2, 6]]")), "4x4x1 4x4x1#2 ");  // the last is ldd
  EXPECT_EQ(names_of("BenchmarkProblems: [[{DataType: d, Batched: 1}]]"),
            "64x64x1x64 128x128x1x128 256x256x1x256 448x448x1x448 ");
  EXPECT_EQ(names_of(config("DataType: s", "")), "");
}

TEST(Tensile, ChannelsLastConvolution) {
  const std::string type =
      "OperationType: ConvolutionForward, DataType: s, ConvolutionConfig: "
      "[TensorAFormat: NHWC, TensorBFormat: KYXC, Filter: 1x2, PackedSpatialDims: 0]";
  expect_problems(parse_spec(config(type, "Conv: {n: 2, c: 3, k: 4, h: 5, w: 7}"), "file"), R"(
    - {contraction: "nmjkl,nmil->ijkl", sizes: {i: 4, j: 6, k: 5, l: 2, m: 2, n: 3}, order: column, type: f32, alpha: 2,
       a: {strides: [1, 3, 3, 21, 105]}, b: {strides: [1, 3, 6, 0]}})");
}

TEST(Tensile, RefusesByName) {
  const std::string forward = "OperationType: ConvolutionForward, DataType: s, ConvolutionConfig: ";
  expect_refused(config("DataType: s, ZeroPadB: [[1, 2, 1, 1]]", ""), "file:2: 'ZeroPadB'");
  expect_refused(config("DataType: s, OperationType: ConvolutionBackwardData", ""), "ConvolutionBackwardData");
  expect_refused(config(forward + "[PadEnd: 0x1]", ""), "'PadEnd' needs ZeroPad");
  expect_refused(config(forward + "[]", "Conv: {n: 1, c: 1, k: 1, h: 4, w: 4, p: 1}"), "file:3: 'p' needs ZeroPad");
  expect_refused(config(forward + "[]", "Conv: {n: 1, c: 1, k: 1, h: 4, w: 4, x: 3}"), "as in ConvolutionConfig");
  expect_refused(config("DataType: h, UseScaleAlphaVec: 1", ""), "'UseScaleAlphaVec'");
  expect_refused(config("DataType: h, UseScaleAB: Vector", ""), "'UseScaleAB' is 'Vector'");
  expect_refused(config("DataType: h, GroupedGemm: True", ""), "'GroupedGemm'");
  expect_refused(config("DataType: h, Activation: True, ActivationType: tanh", ""), "'tanh'");
  expect_refused(config("DataType: h, DataTypeA: F8", ""), "'DataTypeA'");
  expect_refused(config("DataType: s", "Exact: [1, 2, 3, 4]"), "file:3: 'Exact' must be 3 sizes");
  expect_refused(config("DataType: s", "Exact: {sizes: [4, 4, 4], stridesD: [1, 2]}"), "share an address");
  expect_refused(config("DataType: s", "Range: [[8, 0, 9]]"), "never ends");
  expect_refused(config("DataType: s", "Range: [[8], 16, 0]"), "earlier index");
  expect_refused(config("DataType: s", "Range: [[1, 1e18], [1, 1e18], [1, 1e18]]"), "limit of 1000000 problems");
}

TEST(Tensile, Epilogues) {
  const std::string text =
      "BenchmarkProblems:\n"
      "- - {DataType: h, TransposeB: 0, UseBeta: 0, UseBias: 3, Activation: True, ActivationType: all, UseScaleAB: "
      "Scalar}\n"
      "  - BenchmarkFinalParameters: [ProblemSizes: [Exact: [2, 3, 4]], BiasTypeArgs: [s], FactorDimArgs: [1],\n"
      "                               ActivationArgs: [[Enum: none], [Enum: gelu]]]\n";
  const std::string product = "contraction: 'ik,kj->ij', sizes: {i: 2, j: 3, k: 4}, order: column, type: f16, alpha: 2";
  expect_read(text, "- &first {" + product +
                        ", bias: {indices: j, type: f32}, scales: {a: 1, b: 1}}\n"
                        "- {<<: *first, activation: gelu}");
  expect_read(text, "- {" + product + "}", {.drop_epilogues = true});
  EXPECT_EQ(parse_spec(config("DataType: h, UseE: 1", "Exact: [1, 2, 3]"), "", {.drop_epilogues = true}).size(), 1);
}

TEST(Tensile, ABiasForEachBatch) {
  const std::string type = "DataType: s, Batched: 1, UseBias: 1, SetConstStrideBias: ";
  const auto strides = [&](const std::string& pairs) {
    return parse_spec(config(type + pairs, "Exact: [5, 3, 2, 4]"), "file").at(0).problem.tensor(operand_bias).strides;
  };
  EXPECT_EQ(strides("[[2, -1]]"), (std::vector<i64>{1, 5}));
  EXPECT_EQ(strides("[[2, 0]]"), std::vector<i64>{1});
}

TEST(Tensile, Fp8DependsOnTheProgram) {
  const auto types = [](const std::string& type, const std::string& more = "") {
    return types_of(parse_spec(config(type + ", DestDataType: s", "Exact: [1, 2, 3]") + more, "file").at(0).problem);
  };
  EXPECT_EQ(types("DataType: F8"), "e4m3fnuz->f32");
  EXPECT_EQ(types("DataType: 11"), "e5m2fnuz->f32");
  EXPECT_EQ(types("DataType: 11, UseBias: 0"), "e4m3fnuz->f32");
  EXPECT_EQ(types("DataType: 18"), "e5m2,e4m3->f32");
  EXPECT_EQ(types("DataType: F8B8, UseBias: 0"), "e4m3,e5m2->f32");
  EXPECT_EQ(types("DataType: F8, MacDataTypeA: B8"), "e5m2,e4m3->f32");
  EXPECT_EQ(types("DataType: B8N, UseBias: 0"), "e5m2fnuz->f32");
  EXPECT_EQ(types("DataType: F8", "- [{DataType: F8N, DestDataType: s}]"), "e4m3->f32");
  EXPECT_EQ(types("DataType: F8, UseBias: 0", "TestParameters: {marks: [skip-gfx1200]}"), "e4m3fnuz->f32");
  EXPECT_EQ(types("DataType: F8", "LibraryLogic: {ArchitectureName: gfx1201}"), "e4m3->f32");
  EXPECT_EQ(types("DataType: F8, UseBias: 0", "LibraryLogic: {ArchitectureName: gfx942}"), "e4m3fnuz->f32");
}

using TensileCommand = CommandTest;

TEST_F(TensileCommand, TakesATypeAndItsSizesFromTwoFiles) {
  const std::string type = write("type", "ProblemType: {DataType: z, ComplexConjugateB: true}\nForkParameters: []\n");
  const std::string sizes = write("sizes", "- Exact: [2, 3, 4]\n");
  EXPECT_TRUE(contains(gemmsmith("list " + type + " " + sizes).out, "Cij_Aik_BjkC_c128/2x3x4"));
  EXPECT_TRUE(contains(gemmsmith("list " + type).err, "no sizes"));
  EXPECT_TRUE(contains(gemmsmith("list " + sizes).err, "ProblemType first"));
}

/// A line of an expected file as an entry of our own, in which a mirror is a negative stride and i8x4 is an index.
Json entry_of(Json line) {
  const std::string written = line["contraction"];
  const std::vector<std::string_view> parts = split(written, ",->");
  const bool packs_four = line["types"]["a"] == "i8x4";
  const std::string extra = packs_four ? std::string(1, static_cast<char>('i' + line["sizes"].size())) : "";
  Json entry{{"sizes", line["sizes"]}};
  entry["contraction"] =
      extra + std::string(parts[0]) + "," + extra + std::string(parts[1]) + "->" + std::string(parts[2]);
  if (packs_four) entry["sizes"][extra] = 4;
  for (int operand = 0; operand < operand_count; ++operand) {
    const std::string key(1, "abcd"[operand]);
    std::vector<i64> strides = line[key]["strides"];
    for (const Json& letter : line[key]["mirror"]) strides[parts[operand].find(letter.get<std::string>())] *= -1;
    std::string type = line["types"][key];
    if (type == "i8x4") {
      for (i64& stride : strides) stride *= 4;
      strides.insert(strides.begin(), 1);
      type = "i8";
    }
    entry["types"][key] = type == "e4m3" || type == "e5m2" ? type + "fnuz" : type;
    entry[key] = {{"strides", strides}, {"conj", line[key]["conj"]}};
  }
  return entry;
}

TEST(Tensile, FindsWhatTensileFindsInItsOwnFiles) {
  const std::filesystem::path folder = "../shared/tensile";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "Tensile's own files are not in " << folder;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".yaml") continue;
    SCOPED_TRACE(file.path());
    std::ifstream lines(std::filesystem::path(file).replace_extension(".expected.jsonl"));
    std::string entries;
    std::set<std::string> seen;  // Tensile tells f16 sums from f32 sums, and we do not
    bool is_padded = false;
    for (std::string line; std::getline(lines, line);) {
      is_padded |= contains(line, "zero_pad");
      const std::string entry = "- " + entry_of(Json::parse(line)).dump() + "\n";
      if (seen.insert(entry).second) entries += entry;
    }
    if (is_padded) {
      expect_refused((std::ostringstream() << std::ifstream(file.path()).rdbuf()).str(), "ZeroPad");
      continue;
    }
    std::vector<Case> cases = read_specs({file.path()});
    for (Case& item : cases) item = {.problem = item.problem};
    expect_problems(cases, entries);
  }
}

}  // namespace
}  // namespace gemmsmith::client
