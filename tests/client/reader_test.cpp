// What specs mean, however they are typed or saved.
#include "client/spec/reader.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "client/spec/notation.hpp"
#include "client/text.hpp"
#include "client/text_file.hpp"
#include "generator/support/error.hpp"
#include "tests/client/cases.hpp"

namespace gemmsmith::client {
namespace {

using Strides = std::vector<i64>;

Case only(const std::string& entry, const ReadOptions& options = {}) {
  const std::vector<Case> cases = parse_spec("defaults: {type: f32}\nproblems:\n  - " + entry, "spec.yaml", options);
  EXPECT_EQ(cases.size(), 1U);
  return cases.at(0);
}

const Strides& strides(const Case& item, Operand operand) { return item.problem.tensors[operand].strides; }

std::vector<std::string> names(const std::string& spec, const ReadOptions& options = {}) {
  std::vector<std::string> found;
  for (const Case& item : parse_spec(spec, "spec.yaml", options)) found.push_back(item.name);
  return found;
}

TEST(Reader, EveryShippedSpecReads) {
  for (const char* folder : {"configs", "tests/cases"}) {
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      if (file.path().extension() != ".yaml") continue;
      EXPECT_FALSE(read_specs({file.path()}).empty()) << file.path();
    }
  }
}

TEST(Reader, ContractionIsRowMajorUnlessTold) {
  const std::string entry = "{contraction: 'bmk,kn->bmn', sizes: {k: 7, m: 3, n: 5, b: 2}";
  const Case row = only(entry + "}");
  EXPECT_EQ(strides(row, operand_a), (Strides{21, 7, 1}));
  EXPECT_EQ(strides(row, operand_c), (Strides{15, 5, 1}));
  EXPECT_EQ(strides(only(entry + ", order: column}"), operand_a), (Strides{1, 2, 6}));
  EXPECT_EQ(row.name, "bmk,kn->bmn/b=2,m=3,n=5,k=7");
  EXPECT_EQ(row.file, "spec.yaml");
  EXPECT_EQ(row.line, 3);
  EXPECT_EQ(row.alpha, 1.0);
  EXPECT_EQ(row.beta, 0.0);
}

TEST(Reader, CFollowsDKeyByKey) {
  const std::string entry = "{contraction: 'm,n->mn', sizes: {m: 3, n: 5}, d: {strides: [8, -1], offset: 4}";
  const Case follows = only(entry + ", c: {offset: 1}}");
  EXPECT_EQ(strides(follows, operand_c), (Strides{8, -1}));
  EXPECT_EQ(follows.offsets, (std::array<i64, tensor_count>{0, 0, 1, 4}));
  const Case own = only(entry + ", c: {strides: [0, 1]}}");
  EXPECT_EQ(strides(own, operand_c), (Strides{0, 1}));
  EXPECT_EQ(own.offsets[operand_c], 4);
}

TEST(Reader, GemmIsColumnMajorBlas) {
  const Case plain = only("gemm: {m: 3, n: 5, k: 7}");
  EXPECT_EQ(contraction_of(plain.problem), "mkb,knb->mnb");
  EXPECT_EQ(plain.problem.extents.at('b'), 1);
  EXPECT_EQ(strides(plain, operand_a), (Strides{1, 3, 21}));
  EXPECT_EQ(strides(plain, operand_b), (Strides{1, 7, 35}));
  EXPECT_EQ(strides(plain, operand_d), (Strides{1, 3, 15}));

  const Case turned = only("gemm: {m: 3, n: 5, k: 7, batch: 2, transa: C, transb: T, lda: 9, ldc: 4, stride_b: 0}");
  EXPECT_EQ(strides(turned, operand_a), (Strides{9, 1, 27}));
  EXPECT_EQ(strides(turned, operand_b), (Strides{5, 1, 0}));
  EXPECT_EQ(strides(turned, operand_c), (Strides{1, 4, 20}));
  EXPECT_TRUE(turned.problem.tensors[operand_a].conjugate);
  EXPECT_FALSE(turned.problem.tensors[operand_b].conjugate);
}

TEST(Reader, OperandsOverrideGemm) {
  const Case item = only(
      "{gemm: {m: 3, n: 5, k: 7, transa: C, transb: R, ldc: 4}, a: {conj: false, strides: [2, 6, 0]},"
      " d: {strides: [5, 1, 0]}}");
  EXPECT_EQ(strides(item, operand_a), (Strides{2, 6, 0}));
  EXPECT_FALSE(item.problem.tensors[operand_a].conjugate);
  EXPECT_TRUE(item.problem.tensors[operand_b].conjugate);
  EXPECT_EQ(strides(item, operand_b), (Strides{1, 7, 35}));
  EXPECT_EQ(strides(item, operand_c), (Strides{1, 4, 20}));
  EXPECT_EQ(strides(item, operand_d), (Strides{5, 1, 0}));
}

TEST(Reader, ListsAndRangesGiveEveryCombination) {
  const std::string spec =
      "problems: [{name: s, type: f16, gemm: {m: 4, n: [1, {from: 8, to: 6, step: -2}], k: {from: 2, to: 7, step: "
      "4}}}]";
  EXPECT_EQ(names(spec),
            (std::vector<std::string>{"s/n=1,k=2", "s/n=1,k=6", "s/n=8,k=2", "s/n=8,k=6", "s/n=6,k=2", "s/n=6,k=6"}));
  EXPECT_EQ(names(spec, {.filters = {"*n=8*"}}).size(), 2U);
  EXPECT_EQ(names(spec, {.filters = {"s"}}).size(), 6U);
  EXPECT_EQ(names(spec, {.filters = {"t*"}}).size(), 0U);
}

TEST(Reader, TypesFollowFromThoseGiven) {
  const auto types = [](const std::string& keys, const ReadOptions& options = {}) {
    return types_of(only("{gemm: {m: 1, n: 1, k: 1}, " + keys + "}", options).problem);
  };
  EXPECT_EQ(types("type: i8"), "i8->i32");
  EXPECT_EQ(types("types: {a: e4m3, b: e5m2}"), "e4m3,e5m2->bf16");
  EXPECT_EQ(types("types: {a: f16, b: f16, c: f16, d: f32}"), "f16+f16->f32");
  EXPECT_EQ(types("type: bf16, types: {d: f32}"), "bf16->f32");
  EXPECT_EQ(types("compute: tf32"), "f32/tf32");
  EXPECT_EQ(types("types: {a: c64, b: c64, d: c64, compute: split}"), "c64/split");
  EXPECT_EQ(types("compute: tf32", {.type = Type::e4m3}), "e4m3->bf16");
  EXPECT_EQ(types("types: {a: f16, b: f16, d: f32}", {.type = Type::i8}), "i8->i32");
}

TEST(Reader, DefaultsAreNotMergedDeeply) {
  const auto cases = parse_spec(R"(
defaults: {types: {a: f16, b: f16, d: f32}, a: {offset: 3}, gemm: {m: 2, n: 2, k: 2}, sizes: {i: 4, j: 5}, count: 7}
problems:
  - {}
  - {type: c64, a: {conj: true}, contraction: 'i,i->'}
)",
                                "spec.yaml");
  EXPECT_EQ(types_of(cases.at(0).problem), "f16->f32");
  EXPECT_EQ(cases.at(0).offsets[operand_a], 3);
  EXPECT_EQ(types_of(cases.at(1).problem), "c64");
  EXPECT_EQ(cases.at(1).offsets[operand_a], 0);
  EXPECT_EQ(cases.at(1).problem.extents, (std::map<Label, i64>{{'i', 4}}));
  EXPECT_EQ(cases.at(1).count, 7);
}

TEST(Reader, AnyLetterIsAnIndexAndCaseMatters) {
  const Case item = only("{contraction: 'αA,a中->α中', sizes: {α: 2, A: 3, a: 4, 中: 5}}");
  EXPECT_EQ(item.problem.extents, (std::map<Label, i64>{{'A', 3}, {'a', 4}, {U'α', 2}, {U'中', 5}}));
  const auto json = parse_spec(
      R"({"problems": [{"contraction": "\ud835\udc00,->", "sizes": {"\ud835\udc00": 2}, "type": "f32"}]})", "a.json");
  EXPECT_EQ(json.at(0).problem.extents.at(0x1D400), 2);
}

TEST(Reader, StatedLimitsAreAccepted) {
  std::string letters;
  std::string sizes;
  for (char32_t letter = 0x4E00; letter < 0x4E00 + 64; ++letter) {
    letters += utf8_of(letter);
    sizes += utf8_of(letter) + ": 1, ";
  }
  const Case wide = only("{contraction: '" + letters + ",->" + letters + "', sizes: {" + sizes + "}}");
  EXPECT_EQ(strides(wide, operand_d).size(), 64U);

  const std::string million = "problems: [{type: f32, gemm: {m: {from: 1, to: 1000}, n: {from: 1, to: 1000}, k: 1}}]";
  EXPECT_EQ(names(million, {.filters = {"*m=1000,n=1000,*"}}).size(), 1U);

  const std::string json = R"({"problems": [{"type": "f32", "gemm": {"m": 1, "n": 1, "k": 1}}]})";
  EXPECT_EQ(names(json + std::string(32 << 20, ' ')).size(), 1U);
}

const std::string clean = R"(problems:
  - {name: é, gemm: {m: 1000, n: 16, k: 2, transa: T, stride_a: -8}, type: bf16, beta: 0.5, in_place: true}
  - {name: y, contraction: 'mk,kn->mn', sizes: {m: 1000, n: 16, k: 2}, type: f64}
)";

std::string utf16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const char32_t unit : U"\uFEFF" + code_points_of(text).value()) {
    const auto low = static_cast<char>(unit);
    const auto high = static_cast<char>(unit >> 8);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

std::string with_line_ends(const std::string& end) {
  std::string text;
  for (const char letter : clean) text += letter == '\n' ? end : std::string(1, letter);
  return text;
}

void expect_same_as_clean(const std::string& variant) {
  EXPECT_EQ(describe(parse_spec(variant, "variant")), describe(parse_spec(clean, "clean"))) << variant;
}

TEST(Reader, EncodingsAndLineEndsDoNotMatter) {
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + clean, with_line_ends("\r\n"), with_line_ends("\r"), utf16(clean, true),
        utf16(with_line_ends("\r\n"), false), "---\n" + clean + "...\n"}) {
    expect_same_as_clean(variant);
  }
}

TEST(Reader, EveryUtfReadsAlikeAcrossThePiecesOfAFile) {
  const std::string spec = "problems: [{name: \U0001D456\uFFFD, gemm: {m: 1, n: 2, k: 3}, type: f32}]\r\n";
  for (std::size_t before = 0; before < 5; ++before) {  // the name, a surrogate pair, straddles two pieces
    for (const std::size_t unit_bytes : {1, 2, 4}) {
      const std::string padded =
          "#" + std::string(TextFile::piece_bytes / unit_bytes - 25 + before, 'x') + "\r\n" + spec;
      std::string bytes = unit_bytes == 1 ? "\uFEFF" + padded : "";
      const auto put = [&](char32_t unit) {
        for (std::size_t i = 0; i < unit_bytes; ++i) bytes += static_cast<char>(unit >> 8 * i);
      };
      for (const char32_t point : unit_bytes == 1 ? U"" : U"\uFEFF" + code_points_of(padded).value()) {
        const bool is_pair = unit_bytes == 2 && point > 0xFFFF;
        if (is_pair) put(0xD7C0 + (point >> 10));
        put(is_pair ? 0xDC00 + (point & 0x3FF) : point);
      }
      const Case item = parse_spec(bytes, "file").at(0);
      EXPECT_EQ(item.name, "\U0001D456\uFFFD") << unit_bytes << ' ' << before;
      EXPECT_EQ(item.line, 2);
    }
  }
}

TEST(Reader, BytesThatAreNotTextMatterOnlyWhereTheyAreRead) {
  expect_same_as_clean("# caf\xE9\n" + clean);
  EXPECT_THROW(parse_spec("name,m,n,k\ncaf\xE9,1,2,3\n", "file"), Error);
  EXPECT_EQ(printable("\xE9\u00E9\x7F"), "\\xe9\u00E9\\x7f");
  EXPECT_EQ(columns_of("a\u884Ce\u0301"), 4);
}

TEST(Reader, SpellingsDoNotMatter) {
  expect_same_as_clean(R"(Problems:
  - {NAME: é, GEMM: {M: 1e3, N: "16", K: 2.0, transA: t, strideA: '-8'}, Type: BFloat16, beta: '.5', in-place: Yes}
  - {name: ' y ', contraction: ' m k , k n -> m n ', sizes: {k: +2, m: 1_000, n: 0x10}, type: double}
)");
}

TEST(Reader, BracketsInNamesAndCommentsAreNotNesting) {
  std::string spec = "defaults: {type: f32, gemm: {m: 1, n: 1, k: 1}}\nproblems:\n";
  for (int i = 0; i < 1100; ++i) {
    spec += "  - name: it's in [0, 5), or {  # [[\n  - {name: '[it''s ['}\n  - {name: \"\\\" [\"}\n";
  }
  EXPECT_EQ(names(spec).size(), 3300U);
}

TEST(Reader, AnchorsAndMergeKeysWork) {
  expect_same_as_clean(R"(
shapes:
  small: &small {m: 1000, n: 16, k: 2}
base: &base {Type: f64, name: y}
problems:
  - {<<: *base, name: é, gemm: {<<: [{transa: T}, *small, {m: 1}], stride_a: -8}, type: bf16, beta: 0.5, in_place: true}
  - {<<: *base, contraction: 'mk,kn->mn', sizes: *small}
)");
}

TEST(Reader, JsonAndSeveralDocumentsWork) {
  expect_same_as_clean(
      "{\"problems\": [\n\t{\"name\": \"\\u00e9\", \"gemm\": {\"m\": 1e3, \"n\": 16, \"k\": 2, \"transa\": \"T\","
      " \"stride_a\": -8}, \"type\": \"bf16\", \"beta\": 0.5, \"in_place\": true},\n"
      "\t{\"name\": \"y\", \"contraction\": \"mk,kn->mn\", \"sizes\": {\"m\": 1000, \"n\": 16, \"k\": 2},"
      " \"type\": \"f64\"}]}");
  std::string split = clean;
  split.insert(split.rfind("  - "), "---\nproblems:\n");
  expect_same_as_clean(split);
}

TEST(Reader, TakesAnEpilogueInEachSpellingAndLetsAProblemSwitchItOff) {
  const std::vector<Case> cases = parse_spec(R"(
defaults: {name: x, gemm: {m: 4, n: 3, k: 2}, type: e4m3, bias: mn, activation: silu, pointer_batch: b}
problems:
  - {}
  - {bias: [m, n], activation: Swish}
  - {bias: {indices: "m n", type: bfloat16, strides: [1, 4], offset: 0}}
  - {bias: none, activation: none, pointer_batch: false}
)",
                                             "spec.yaml");
  EXPECT_EQ(describe({cases.at(1)}), describe({cases.at(0)}));
  EXPECT_EQ(describe({cases.at(2)}), describe({cases.at(0)}));
  EXPECT_TRUE(cases.at(0).problem.has(operand_bias) && cases.at(0).problem.pointer_batch == 'b');
  EXPECT_TRUE(cases.at(3).problem.fusion() == Fusion{} && !cases.at(3).problem.pointer_batch);
}

}  // namespace
}  // namespace gemmsmith::client
