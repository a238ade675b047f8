// The operands of D = epilogue(alpha * sum(A * B) + beta * C).
#pragma once

namespace gemmsmith {

constexpr int max_named = 8;

/// An operand's role in a problem, numbered as in the C API; model/roles.hpp says what each means. Within a pass, and
/// in its kernel, the operands after D are numbered by their places in its list.
enum Operand : int {
  operand_a,
  operand_b,
  operand_c,
  operand_d,
  operand_bias,
  operand_scales_a,  // A stands for (A - zeros) * scales, which have one value for each block
  operand_scales_b,
  operand_zeros_a,
  operand_zeros_b,
  operand_indices_a,  // A is gathered through these along their one index
  operand_indices_b,
  operand_group_ends,  // of a ragged index
  operand_row_starts,  // of a CSR matrix
  operand_columns,
  operand_named,  // the first of those that an epilogue names
  operand_last_named = operand_named + max_named - 1,
  end_of_roles,
};

constexpr int operand_count = 4;  // that every problem has
constexpr int usual_count = 5;    // with the bias, which general kernels know too
constexpr int tensor_count = end_of_roles;
constexpr int max_operands = 16;          // of a pass
constexpr int max_structured_modes = 16;  // of a problem that has more than the usual epilogue

enum class Activation : unsigned char { none, relu, gelu, silu };

/// The usual epilogue, scale_d * activation(alpha * scale_a * scale_b * sum + beta * scale_c * C + bias), as the
/// switches that a general kernel takes. A kernel that is compiled for its problem has an `Expression` for the last
/// two.
struct Fusion {
  bool device_scalars = false;  // alpha and beta are in global memory
  bool scaled = false;          // so is each of the four scales, unless its pointer is null
  bool biased = false;
  Activation activation = Activation::none;

  bool operator==(const Fusion&) const = default;
};

}  // namespace gemmsmith
