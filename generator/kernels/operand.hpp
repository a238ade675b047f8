// The four operands of D = alpha * sum(A * B) + beta * C.
#pragma once

namespace gemmsmith {

/// Positions in the arrays that hold one thing for each operand.
enum Operand : int { operand_a, operand_b, operand_c, operand_d };
constexpr int operand_count = 4;

}  // namespace gemmsmith
