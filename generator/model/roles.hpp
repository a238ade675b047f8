// What each role of an operand means, as one table. Names, checks, lowering, stored problems, recorded specs and the
// plain kernel's arguments are all read from it, so nothing needs to be inferred from the order of the roles.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "generator/kernels/expression.hpp"
#include "generator/kernels/operand.hpp"
#include "generator/kernels/type.hpp"

namespace gemmsmith {

struct Role {
  enum class Shape {
    any,      // any indices
    fused,    // any of D's; it meets the finished sums
    blocks,   // any of its input's, with one value for each block along them
    indices,  // one index, with a number for each of its values
    array,    // one index, with a length of its own
  };

  std::string_view key;   // in a stored problem; messages take what precedes "_a" or "_b" for a plural
  std::string_view name;  // in messages
  Shape shape;
  std::optional<Operand> input;  // A or B, if it is part of that factor, and so is read only for the sum
  std::span<const Type> types;   // empty if they follow from the problem's other types
  std::string_view spec_key;     // of the map in a spec that has it under "a" or "b"

  /// With blocks, each element x of the input stands for `op(x, the block's value)`. An input's operands act in the
  /// order of their roles, but its scales last.
  kernels::Op op;
  bool needs_packed;  // its input must be packed weights
};

inline constexpr std::array only_f32{Type::f32};
inline constexpr std::array index_types{Type::i32, Type::i64};

/// In the order of `Operand`.
inline constexpr auto role_table = [] {
  using enum Role::Shape;
  using kernels::Op;
  return std::to_array<Role>({
      {"a", "A", any, operand_a},
      {"b", "B", any, operand_b},
      {"c", "C", any},
      {"d", "D", any},
      {"bias", "the bias", fused},
      {"scales_a", "A's scales", blocks, operand_a, only_f32, "block_scales", Op::multiply},
      {"scales_b", "B's scales", blocks, operand_b, only_f32, "block_scales", Op::multiply},
      {"zeros_a", "A's zeros", blocks, operand_a, only_f32, "zeros", Op::subtract, true},
      {"zeros_b", "B's zeros", blocks, operand_b, only_f32, "zeros", Op::subtract, true},
      {"indices_a", "A's indices", indices, operand_a, index_types, "gather"},
      {"indices_b", "B's indices", indices, operand_b, index_types, "gather"},
      {"group_ends", "the group ends", indices, {}, index_types},
      {"row_offsets", "the row offsets", array, operand_a, index_types},
      {"column_indices", "the column indices", array, operand_a, index_types},
      {"tensor_0", "the epilogue's 1st tensor", fused},
      {"tensor_1", "the epilogue's 2nd tensor", fused},
      {"tensor_2", "the epilogue's 3rd tensor", fused},
      {"tensor_3", "the epilogue's 4th tensor", fused},
      {"tensor_4", "the epilogue's 5th tensor", fused},
      {"tensor_5", "the epilogue's 6th tensor", fused},
      {"tensor_6", "the epilogue's 7th tensor", fused},
      {"tensor_7", "the epilogue's 8th tensor", fused},
  });
}();
static_assert(role_table.size() == tensor_count, "each enumerator of Operand needs a row");

constexpr bool is_named(Operand operand) { return operand >= operand_named && operand <= operand_last_named; }
constexpr bool is_fused(Operand operand) { return role_table[operand].shape == Role::Shape::fused; }
constexpr bool has_blocks(Operand operand) { return role_table[operand].shape == Role::Shape::blocks; }

/// Kernels read scales, zeros and indices one at a time, so their alignment does not tell one problem from another.
constexpr bool gains_by_alignment(Operand operand) { return operand < operand_count || is_fused(operand); }

/// Whether all of the operand's extents are its own, and not its indices'.
constexpr bool has_own_extents(Operand operand) {
  return has_blocks(operand) || role_table[operand].shape == Role::Shape::array;
}

/// Since scales act last, those that stay the same along the sum can wait until it is finished.
constexpr bool is_scale(Operand operand) { return operand == operand_scales_a || operand == operand_scales_b; }

// These take A or B.
constexpr Operand scales_of(Operand input) { return static_cast<Operand>(int{operand_scales_a} + input); }
constexpr Operand zeros_of(Operand input) { return static_cast<Operand>(int{operand_zeros_a} + input); }
constexpr Operand indices_of(Operand input) { return static_cast<Operand>(int{operand_indices_a} + input); }

constexpr Operand named_operand(int number) { return static_cast<Operand>(operand_named + number); }

inline constexpr auto all_tensors = [] {
  std::array<Operand, tensor_count> roles{};
  for (int i = 0; i < tensor_count; ++i) roles[i] = static_cast<Operand>(i);
  return roles;
}();

}  // namespace gemmsmith
