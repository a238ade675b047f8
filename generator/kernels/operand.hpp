// The operands of D = scale_d * activation(alpha * scale_a * scale_b * sum(A * B) + beta * scale_c * C + bias).
#pragma once

namespace gemmsmith {

/// Positions in the arrays that hold one thing for each operand.
enum Operand : int { operand_a, operand_b, operand_c, operand_d, operand_bias };
constexpr int operand_count = 4;  // that every problem has
constexpr int tensor_count = 5;   // with the bias

enum class Activation : unsigned char { none, relu, gelu, silu };

/// What a kernel does on the way to D besides applying an alpha and a beta that came with its launch.
struct Fusion {
  bool device_scalars = false;  // alpha and beta are in global memory
  bool scaled = false;          // so is each of the four scales, unless its pointer is null
  bool biased = false;
  Activation activation = Activation::none;

  bool operator==(const Fusion&) const = default;
};

}  // namespace gemmsmith
