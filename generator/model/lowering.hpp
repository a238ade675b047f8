// All that a problem fuses, as one expression: its own epilogue, or else its bias, activation and gate; its scalars;
// and the scales that stay the same along the sum.
#pragma once

#include "generator/model/epilogue.hpp"

namespace gemmsmith {

/// An operand after D, as a pass lists it. One that varies along the gate is listed once for each of its two values.
struct Listed {
  Operand role;
  int gate = 0;

  bool operator==(const Listed&) const = default;
};

/// Whether the operand has blocks that must be applied term by term, and not to the finished sum.
bool is_within_sum(const Problem& problem, Operand operand);

std::vector<Listed> list_operands(const Problem& problem);

/// Operands are numbered by their places in that list. Null if it is just `bare_epilogue`.
std::shared_ptr<const Expression> lower_epilogue(const Problem& problem, const std::vector<Listed>& listed);

/// D = alpha * sum + beta * C.
inline constexpr Expression bare_epilogue{
    .size = 4, .nodes = {{Op::sum}, {Op::times_alpha, 0}, {Op::plus_c, 1}, {Op::store, 2, operand_d}}};

/// With a bias added.
inline constexpr Expression biased_epilogue{.size = 6,
                                            .nodes = {{Op::sum},
                                                      {Op::times_alpha, 0},
                                                      {Op::plus_c, 1},
                                                      {Op::input, operand_bias},
                                                      {Op::add, 2, 3},
                                                      {Op::store, 4, operand_d}}};

}  // namespace gemmsmith
