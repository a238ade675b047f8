// Tensile's files: our own fixtures, and real ones with the problems that Tensile's parser finds in them.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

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

TEST(Tensile, PadsAreWindows) {
  const std::string type = "OperationType: TensorContraction, DataType: s, UseBeta: 0, ZeroPadA: [[0, 2, -1, 4]]";
  const std::string sizes = "Exact: {sizes: [5, 4, 3], stridesA: [4, 6], padStartA: [2]}";
  const std::string entry =
      "- {contraction: 'i,jk->ij', sizes: {i: 5, j: 4, k: 3}, order: column, type: f32, alpha: 2, a: {strides: [2]}, "
      "windows: {a: {position: i, tap: k, extent: 13, stride: 2, dilation: 3, padding: 1}}";
  expect_read(config(type, sizes), entry + "}");
  expect_read(config(type + ", MirrorDimsA: [2]", sizes), entry + ", b: {strides: [1, -4], offset: 8}}");
}

TEST(Tensile, PaddedConvolution) {
  const std::string type =
      "OperationType: ConvolutionForward, DataType: s, ConvolutionConfig: "
      "[TensorAFormat: NHWC, TensorBFormat: KYXC, Filter: 3x1, Stride: 2x1, PadStart: 1xN, PadEnd: 1xN]";
  expect_read(config(type, "Conv: {n: 2, c: 3, k: 4, h: 6, w: 7, q_: 0, q: 2}"), R"(
    - {contraction: "ojkl,onmil->ijkl", sizes: {i: 4, j: 9, k: 3, l: 2, m: 3, n: 1, o: 3}, order: column, type: f32,
       alpha: 2, b: {strides: [1, 3, 3, 9, 0]},
       windows: {a: [{position: j, tap: n, extent: 7, padding: 2}, {position: k, tap: m, extent: 6, stride: 2, padding: 1}]}})");
}

TEST(Tensile, VectorsOfScales) {
  expect_read(config("DataType: h, UseBeta: 0, UseScaleAB: Vector", "Exact: [2, 3, 4]"),
              "- {contraction: 'ik,jk->ij', sizes: {i: 2, j: 3, k: 4}, order: column, type: f16, alpha: 2, "
              "block_scales: {a: {i: 1}, b: {j: 1}}}");
}

TEST(Tensile, RefusesByName) {
  const std::string forward = "OperationType: ConvolutionForward, DataType: s, ConvolutionConfig: ";
  expect_refused(config("DataType: s, ZeroPadB: [[0, 2, 1, 1]]", ""), "file:2: 'ZeroPadB' needs a free and a summed");
  expect_refused(config("DataType: s, ZeroPadB: [[1, 2, -1, 1]]", "Exact: [4, 4, 4]"), "Exact with 'padStartB'");
  expect_refused(config("DataType: s", "Exact: {sizes: [4, 4, 4], padEndA: [1]}"), "more values than there are pads");
  expect_refused(config("DataType: s, OperationType: ConvolutionBackwardData", ""), "ConvolutionBackwardData");
  expect_refused(config(forward + "[PadEnd: 0xN]", "Conv: {n: 1, c: 1, k: 1, h: 4, w: 4}"), "'Conv' needs 'q'");
  expect_refused(config(forward + "[]", "Conv: {n: 1, c: 1, k: 1, h: 4, w: 4, p: 1}"), "file:3: 'p' must be 0, as in");
  expect_refused(config(forward + "[]", "Conv: {n: 1, c: 1, k: 1, h: 4, w: 4, x: 3}"), "as in ConvolutionConfig");
  expect_refused(config("DataType: h, UseScaleAlphaVec: 1", ""), "'UseScaleAlphaVec'");
  expect_refused(config("DataType: h, UseScaleAB: Block", ""), "'UseScaleAB' is 'Block'");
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

/// Where A is read at one point of the index space, by the meaning of a window. Nothing if it is zero there.
std::optional<i64> offset_by_windows(const Problem& problem, std::map<Label, i64> at) {
  for (const Window& window : problem.structure.windows) {
    i64& place = at[window.position];
    place = place * window.stride + at[window.tap] * window.dilation - window.padding;
    if (place < 0 || place >= own_extent_along(problem, operand_a, window.position)) return std::nullopt;
  }
  const Tensor& a = problem.tensors[operand_a];
  i64 offset = 0;
  for (std::size_t i = 0; i < a.labels.size(); ++i) offset += at[a.labels[i]] * a.strides[i];
  return offset;
}

/// Likewise by the meaning of a zero pad, from a line of an expected file.
std::optional<i64> offset_by_pads(const Json& line, std::map<Label, i64> at) {
  const std::string letters = line["contraction"];
  const std::vector<i64> strides = line["a"]["strides"];
  i64 offset = 0;
  for (std::size_t i = 0; i < strides.size(); ++i) offset += at[letters[i]] * strides[i];
  for (const Json& pad : line["a"]["zero_pad"]) {
    const std::string free = pad["free"];
    const std::string sum = pad["sum"];
    const i64 place = at[free[0]] * strides[letters.find(free)] + at[sum[0]] * strides[letters.find(sum)];
    const i64 limit = line["sizes"][free].get<i64>() * strides[letters.find(free)] +
                      (line["sizes"][sum].get<i64>() - 1) * strides[letters.find(sum)] - pad["end"].get<i64>();
    if (place < pad["start"].get<i64>() || place >= limit) return std::nullopt;
    offset -= pad["start"].get<i64>();
  }
  return offset;
}

void expect_same_reads(const Problem& problem, const Json& line) {
  i64 points = 1;
  for (const auto& [label, extent] : problem.extents) points *= extent;
  for (i64 point = 0; point < points; point += 7) {
    std::map<Label, i64> at;
    for (i64 rest = point; const auto& [label, extent] : problem.extents)
      at[label] = std::exchange(rest, rest / extent) % extent;
    ASSERT_EQ(offset_by_windows(problem, at), offset_by_pads(line, at)) << point;
  }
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
    std::vector<Json> padded;
    for (std::string line; std::getline(lines, line);) {
      if (contains(line, "zero_pad")) padded.push_back(Json::parse(line));
      const std::string entry = "- " + entry_of(Json::parse(line)).dump() + "\n";
      if (seen.insert(entry).second) entries += entry;
    }
    std::vector<Case> cases = read_specs({file.path()});
    if (!padded.empty()) {
      ASSERT_EQ(cases.size(), padded.size());
      for (std::size_t i = 0; i < cases.size(); ++i) expect_same_reads(cases[i].problem, padded[i]);
      continue;
    }
    for (Case& item : cases) item = {.problem = item.problem};
    expect_problems(cases, entries);
  }
}

}  // namespace
}  // namespace gemmsmith::client
