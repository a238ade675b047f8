// The language of epilogues, which docs/epilogues.md describes.
#pragma once

#include "generator/kernels/expression.hpp"
#include "generator/model/problem.hpp"

namespace gemmsmith {

using kernels::Expression;
using kernels::Op;

constexpr int max_epilogue_bytes = 4096;
constexpr int max_epilogue_depth = 32;
constexpr int max_epilogue_nodes = 64;  // the rest of an expression's are for the scalars and scales

/// Appends a node and returns its number.
inline u8 append(Expression& expression, kernels::Node node) {
  expression.nodes[expression.size] = node;
  return static_cast<u8>(expression.size++);
}

/// Here `Op::sum` stands for `acc`, and operands are numbered by their roles. Values have the type `scalar_type`.
/// Throws `invalid_argument`, with the column and the cause.
Expression parse_epilogue(const Epilogue& epilogue, Type scalar_type, bool gated);

/// Of a checked problem that has one.
inline Expression parse_epilogue(const Problem& problem) {
  return parse_epilogue(problem.epilogue.value(), problem.scalar_type(), problem.structure.gate.has_value());
}

/// The same epilogue as one word, with no white space.
std::string compact_text(const Epilogue& epilogue);

/// D, and the tensors that a checked problem's epilogue assigns.
std::vector<Operand> outputs_of(const Problem& problem);

}  // namespace gemmsmith
