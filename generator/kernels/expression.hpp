// An epilogue as data: a list of operations, each on the values of earlier ones. A kernel that is compiled for it
// unrolls the list, and the plain kernel interprets it.
#pragma once

#include "base.hpp"
#include "operand.hpp"

namespace gemmsmith::kernels {

enum class Op : u8 {
  constant,  // number x
  sum,       // at value x of the gate's index
  input,     // an element of operand x
  store,     // x, to operand y

  // What the call's scalars do to x.
  times_alpha,
  plus_c,
  times_scale_d,

  negate,
  add,
  subtract,
  multiply,
  divide,
  less,  // comparisons give 1 or 0
  less_equal,
  equal,
  not_equal,
  where,    // y if x is not zero, and else z
  residue,  // of an integer x modulo y, less 128, as the modular family needs it
  minimum,
  maximum,
  absolute,
  conjugate,
  relu,

  // Functions of one real floating-point number, which an epilogue calls by these names.
  floor,
  round,
  sqrt,
  exp,
  log,
  tanh,
  sigmoid,
  erf,
  gelu,
  gelu_tanh,
  silu,
};

constexpr int op_count = static_cast<int>(Op::silu) + 1;

/// As it is spelt above. A table outside a function would be copied into every kernel's code object.
GS_CONSTEXPR const char* spelling_of(Op op) {
  constexpr const char* names[] = {
      "constant", "sum",      "input",    "store",     "times_alpha", "plus_c",    "times_scale_d", "negate", "add",
      "subtract", "multiply", "divide",   "less",      "less_equal",  "equal",     "not_equal",     "where",  "residue",
      "minimum",  "maximum",  "absolute", "conjugate", "relu",        "floor",     "round",         "sqrt",   "exp",
      "log",      "tanh",     "sigmoid",  "erf",       "gelu",        "gelu_tanh", "silu"};
  static_assert(sizeof(names) == op_count * sizeof(names[0]));
  return names[static_cast<int>(op)];
}

/// Of any activation but none.
GS_CONSTEXPR Op op_of(Activation activation) {
  return activation == Activation::relu ? Op::relu : activation == Activation::gelu ? Op::gelu_tanh : Op::silu;
}

struct Node {
  Op op;
  u8 x = 0, y = 0, z = 0;
};

/// How many of a node's x, y and z are earlier nodes.
GS_CONSTEXPR int arity_of(Op op) {
  if (op < Op::store) return 0;
  return op == Op::where ? 3 : op >= Op::add && op <= Op::maximum ? 2 : 1;
}

/// Its last node stores D.
struct Expression {
  static constexpr int max_nodes = 80;
  static constexpr int max_constants = 24;

  int size;
  int constant_count;
  Node nodes[max_nodes];
  double constants[max_constants];
  bool coarse;  // every output has at most 16 bits

  // Masks of operands.
  [[nodiscard]] GS_CONSTEXPR u32 inputs() const {
    u32 mask = 0;
    for (int i = 0; i < size; ++i) mask |= nodes[i].op == Op::input ? 1U << nodes[i].x : 0;
    return mask;
  }
  [[nodiscard]] GS_CONSTEXPR u32 outputs() const {
    u32 mask = 0;
    for (int i = 0; i < size; ++i) mask |= nodes[i].op == Op::store ? 1U << nodes[i].y : 0;
    return mask;
  }

  [[nodiscard]] GS_CONSTEXPR bool reads(int operand) const { return (inputs() >> operand & 1) != 0; }
  [[nodiscard]] GS_CONSTEXPR bool writes(int operand) const { return (outputs() >> operand & 1) != 0; }

  /// Roughly, for one element.
  [[nodiscard]] GS_CONSTEXPR int instructions() const {
    int count = 0;
    for (int i = 0; i < size; ++i) {
      const Op op = nodes[i].op;
      count += op >= Op::sqrt || op == Op::divide ? 12 : op == Op::residue ? 6 : op >= Op::negate ? 1 : 0;
    }
    return count;
  }
};

}  // namespace gemmsmith::kernels
