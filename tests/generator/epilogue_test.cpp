// How an epilogue's text is read, and what is said of a bad one.
#include "generator/model/epilogue.hpp"

#include <gtest/gtest.h>

#include <span>

#include "tests/runtime/support.hpp"

namespace gemmsmith {
namespace {

struct Text {
  std::string text;
  std::vector<std::string> names;
  Type type = Type::f32;
  bool gated = false;

  [[nodiscard]] Expression parsed() const { return parse_epilogue({text, names}, type, gated); }
};

void expect_refusal(const Text& text, const std::string& words) {
  EXPECT_TRUE(fails_with(words, [&] { return text.parsed(); })) << text.text;
}

/// Each operation with its operands, in order.
std::vector<std::array<int, 4>> operations_of(const std::string& text) {
  const Expression expression = Text{"x = 2; y = 3; z = 5\n" + text}.parsed();
  std::vector<std::array<int, 4>> operations;
  for (const kernels::Node& node : std::span(expression.nodes, expression.size)) {
    operations.push_back({static_cast<int>(node.op), node.x, node.y, node.z});
  }
  return operations;
}

std::string repeated(const std::string& part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}

TEST(Epilogues, BindOperatorsAsTheManualSays) {
  const std::array<std::string, 3> readings[] = {
      {"x + y * z", "x + (y * z)", "(x + y) * z"},          {"x - y - z", "(x - y) - z", "x - (y - z)"},
      {"x / y * z", "(x / y) * z", "x / (y * z)"},          {"-acc ** x", "-(acc ** x)", "(-acc) ** x"},
      {"x < y + z", "x < (y + z)", "(x < y) + z"},          {"x & y < z", "x & (y < z)", "(x & y) < z"},
      {"x | y & z", "x | (y & z)", "(x | y) & z"},          {"acc ** x ** y", "acc ** (x ** y)", "(acc ** x) ** y"},
      {"min(x,\n y) > z", "z < min(x, y)", "min(x, y) < z"}};
  for (const auto& [bare, right, wrong] : readings) {
    EXPECT_EQ(operations_of("d = " + bare), operations_of("d = " + right)) << bare;
    EXPECT_NE(operations_of("d = " + bare), operations_of("d = " + wrong)) << bare;
  }
}

TEST(Epilogues, CallEachFunctionByTheNameOfItsOperation) {
  for (int op = static_cast<int>(Op::floor); op < kernels::op_count; ++op) {
    const std::string name = spelling_of(static_cast<Op>(op));
    EXPECT_EQ(static_cast<int>(Text{"d = " + name + "(acc)"}.parsed().nodes[1].op), op) << name;
  }
  expect_refusal({"d = residue(acc)"}, "clamp, conj, erf, exp, floor, gelu, gelu_tanh, log, max, min, pow, relu");
}

TEST(Epilogues, AreRefusedWithTheColumnAndTheCause) {
  expect_refusal({"= acc"}, "column 1: expected a name to assign");
  expect_refusal({"d acc"}, "column 3: expected '='");
  expect_refusal({"d = acc +"}, "column 10: expected a number, a name or '('");
  expect_refusal({"d = acc acc"}, "column 9: expected an operator or ';'");
  expect_refusal({"d = 1 < acc < 2"}, "column 13: expected an operator or ';'");
  expect_refusal({"d = (acc"}, "column 9: expected ')'");
  expect_refusal({"x = acc\nd = x +* 2"}, "line 2, column 8: expected a number");
  expect_refusal({"d = skip"}, "column 5: 'skip' is no tensor");
  expect_refusal({"d = swish(acc)"}, "column 5: 'swish' is not one of the functions abs, clamp");
  expect_refusal({"d = min(acc)"}, "column 5: min takes 2 argument(s), not 1");
  expect_refusal({"acc = 1; d = acc"}, "column 1: acc cannot be assigned");
  expect_refusal({"d = acc; d = acc"}, "column 10: 'd' is assigned twice");
  expect_refusal({"d = u; u = acc", {"u"}}, "column 8: 'u' is read before it is assigned");
  expect_refusal({"d = acc[0]"}, "column 5: only a gate gives acc an index");
  expect_refusal({.text = "d = acc", .gated = true}, "column 5: with a gate, write acc[0] or acc[1]");
  expect_refusal({.text = "d = acc[2]", .gated = true}, "column 9: expected 0 or 1");
}

TEST(Epilogues, TakeOnlyWhatSuitsTheirValues) {
  expect_refusal({"d = 1e39"}, "column 5: this number is no value of f32");
  EXPECT_EQ((Text{"d = 1e39", {}, Type::f64}.parsed().constants[0]), 1e39);
  expect_refusal({"d = 1e999", {}, Type::f64}, "column 5: this is no number, or is out of range");
  expect_refusal({"d = 0.5", {}, Type::i32}, "column 5: this number is no value of i32");
  expect_refusal({"d = acc / 2", {}, Type::i32}, "column 9: this is not for values of i32");
  expect_refusal({"d = relu(acc)", {}, Type::c64}, "column 5: this is not for values of c64");
}

TEST(Epilogues, NeedDAndEachOfTheirTensors) {
  expect_refusal({""}, "does not assign d");
  expect_refusal({"x = acc"}, "does not assign d");
  expect_refusal({"d = acc", {"u"}}, "does not use the tensor 'u'");
  expect_refusal({"d = u", {"u", "u"}}, "two tensors are named 'u'");
  for (const std::string name : {"", "2u", "u*/", "acc", "d"}) {
    expect_refusal({"d = acc", {name}}, "'" + name + "' cannot name a tensor");
  }
}

TEST(Epilogues, ReachEachLimitAndGoNoFurther) {
  const auto expect_limit = [](int limit, const std::string& words, const auto& text_of) {
    EXPECT_TRUE(text_of(limit).parsed().writes(operand_d)) << words;
    expect_refusal(text_of(limit + 1), words);
  };
  expect_limit(4096, "more than 4096 bytes", [](int bytes) { return Text{"d = acc" + repeated(" ", bytes - 7)}; });
  expect_limit(32, "column 37: it nests over 32 deep",
               [](int levels) { return Text{"d = " + repeated("(", levels - 1) + "acc" + repeated(")", levels - 1)}; });
  // Reading the sum and storing D are two of them.
  expect_limit(64, "over 64 operations", [](int count) { return Text{"d = acc" + repeated(" + acc", count - 2)}; });
  expect_limit(24, "over 24 numbers", [](int count) {
    Text text{"d = acc"};
    for (int i = 0; i < count; ++i) text.text += " + " + std::to_string(i);
    return text;
  });
  expect_limit(8, "at most 8 tensors", [](int count) {
    Text text{"d = acc"};
    for (int i = 0; i < count; ++i) text.text += " + " + text.names.emplace_back("t" + std::to_string(i));
    return text;
  });
  for (const char* const opening : {"(", "-", "abs(", "2**"}) {
    expect_refusal({"d = " + repeated(opening, 1000)}, "nests over 32 deep");
  }
}

}  // namespace
}  // namespace gemmsmith
