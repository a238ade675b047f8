// The names of an epilogue's tensors on one line, and then its text. It is read for each kind of value, with and
// without a gate.
#include <algorithm>
#include <span>
#include <tuple>

#include "generator/model/epilogue.hpp"
#include "generator/model/types.hpp"
#include "generator/support/parse.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace gemmsmith::fuzz {
namespace {

void try_epilogue(const Epilogue& epilogue, Type type, bool gated) {
  const Expression expression = parse_epilogue(epilogue, type, gated);
  require(expression.size >= 1 && expression.size <= max_epilogue_nodes,
          "an epilogue's operations are within the limit");
  require(expression.writes(operand_d), "an epilogue assigns d");
  const std::span nodes(expression.nodes, expression.size);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const kernels::Node& node = nodes[i];
    if (node.op == Op::constant) {
      require(node.x < expression.constant_count, "a constant is in the table");
    } else if (node.op == Op::input) {
      require(node.x >= operand_named && node.x < operand_named + std::ssize(epilogue.names), "an input is a tensor");
    } else if (node.op == Op::sum) {
      require(node.x <= (gated ? 1 : 0), "only a gate has a second sum");
    } else {
      require(node.x < i && (node.op == Op::store || std::max(node.y, node.z) < i),
              "a value is made before it is used");
    }
  }

  const Epilogue compact{compact_text(epilogue), epilogue.names};
  require(compact.text.find_first_of(" \t\r\n") == std::string::npos, "the compact text is one word");
  const Expression again = without_refusal([&] { return parse_epilogue(compact, type, gated); });
  const auto parts = [](const kernels::Node& node) { return std::tuple(node.op, node.x, node.y, node.z); };
  require(std::ranges::equal(std::span(again.nodes, again.size), nodes, {}, parts, parts) &&
              std::ranges::equal(again.constants, expression.constants),
          "the compact text is the same epilogue");
}

}  // namespace

void try_input(std::string_view input) {
  Epilogue epilogue;
  for (std::string_view names = take_until(input, '\n'); !names.empty();) {
    epilogue.names.emplace_back(take_until(names, ' '));
  }
  epilogue.text = input;
  for (const Type type : sum_types) {
    for (const bool gated : {false, true}) unless_refused([&] { try_epilogue(epilogue, type, gated); });
  }
}

}  // namespace gemmsmith::fuzz
