// The canonical form: the user's maths with labels forgotten and indices reduced to as few modes as possible.
//
// A contraction is a GEMM with richer addressing. Every index becomes a mode, which is an extent and a stride in each
// operand, and the strides alone decide its group. The passes of a plan (pack, multiply, reduce) are all contractions
// of this one form.
//
// An index that a structure speaks of, such as a ragged one, keeps its label and is never folded or dropped.
//
// A batch of pointers is a mode like any other, with nominal strides that are too long to fold. An operand knows it by
// that stride, so it stays one in every pass that reads or writes the operand in place, and in no other.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "generator/kernels/planes.hpp"
#include "generator/kernels/space.hpp"
#include "generator/model/lowering.hpp"
#include "generator/model/program.hpp"
#include "generator/model/solution.hpp"
#include "generator/model/target.hpp"

namespace gemmsmith {

using kernels::Group;

struct Mode {
  Group group = Group::m;
  i64 extent = 1;
  std::array<i64, max_operands> stride{};  // in elements; zero where the operand does not vary
  std::optional<Label> label;              // if the problem's structure speaks of it; it then stays as it is
};

/// Where an operand lies and what it holds.
struct Storage {
  Type type = Type::f32;
  Location location;  // of element (0, ..., 0)
  int alignment_bytes = 1;
  bool conjugate = false;
  bool padded = false;       // workspace whose contiguous rows have room up to a multiple of 16 bytes
  kernels::Planes planes{};  // workspace that holds each element as several of `type`
  i64 plane_bytes = 0;

  /// Unless it is zero, the buffer is an array of pointers, from each of which the location's offset counts, and the
  /// mode with this stride picks one.
  i64 table_stride = 0;

  bool within_sum = false;  // scales or zeros that apply term by term, whose strides are from block to block
};

struct Contraction {
  std::vector<Mode> modes;  // by group, then fastest first; a mode of extent 0 stands alone in its group
  std::array<Storage, operand_count> operands;
  Compute compute = Compute::standard;

  std::vector<Storage> extras;  // the operands after D; in a usual problem, just the bias

  // Only the pass that writes the caller's D has these.
  std::shared_ptr<const Expression> epilogue;  // null for `bare_epilogue`
  Fusion fusion;

  /// The problem, if it is no dense product. Its structure speaks of the modes by their labels.
  std::shared_ptr<const Problem> source;

  /// The pass runs only if an earlier one has left this int in workspace. Tiles heed it, where they need no workspace.
  struct Guard {
    Location verdict;
    int wanted;
  };
  std::optional<Guard> guard;

  bool usual = true;     // general kernels can run it
  bool swapped = false;  // A is the problem's B
  bool unary = false;    // a pass with no B, whose terms are A's elements
  bool packs_d = false;  // its C and D in workspace stand for the caller's

  [[nodiscard]] int operand_end() const { return operand_count + static_cast<int>(extras.size()); }
  [[nodiscard]] bool has(int operand) const { return operand < operand_end(); }
  [[nodiscard]] const Storage& storage(int operand) const {
    return operand < operand_count ? operands[operand] : extras[operand - operand_count];
  }
  [[nodiscard]] Storage& storage(int operand) {
    return operand < operand_count ? operands[operand] : extras[operand - operand_count];
  }

  /// The place of the problem's operand with that role, if there is one.
  [[nodiscard]] std::optional<Operand> place_of(Operand role) const;

  /// The role of A or B in the problem, and the other way round.
  [[nodiscard]] Operand role_of(Operand input) const { return swapped ? static_cast<Operand>(1 - input) : input; }

  [[nodiscard]] const Expression& expression() const { return epilogue ? *epilogue : bare_epilogue; }
  [[nodiscard]] const Structure& structure() const;

  /// The number of the mode with that label, or -1.
  [[nodiscard]] int mode_of(std::optional<Label> label) const;

  /// Or -1, also in a product that makes only one of a gate's sums.
  [[nodiscard]] int gate_mode() const { return mode_of(structure().gate); }

  /// The label along which the operand with that role has its one index.
  [[nodiscard]] std::optional<Label> label_of(Operand role) const {
    return source ? source->label_of(role) : std::nullopt;
  }

  /// Of the problem's operand with that role, along a label that it has.
  [[nodiscard]] i64 own_extent(Operand role, Label label) const;
  [[nodiscard]] i64 own_stride(Operand role, Label label) const;

  /// Of an operand that is within the sum: a block along the mode has 2^bits of its values.
  [[nodiscard]] int block_bits(Operand operand, const Mode& mode) const;

  /// The type of the epilogue's values, in which sums also pass through workspace.
  [[nodiscard]] Type sum_type() const {
    if (operands[operand_a].planes.components > 1) return Type::c64;
    return scalar_type_of(operands[operand_a].type, operands[operand_d].type);
  }
  [[nodiscard]] int element_bytes(Operand operand) const { return bytes_of(storage(operand).type); }
  [[nodiscard]] bool writes_result() const { return packs_d || operands[operand_d].location.buffer == Buffer::d; }

  /// Whether the mode is a batch of pointers in that operand, or in any.
  [[nodiscard]] bool picks_pointer(const Mode& mode, Operand operand) const {
    return storage(operand).table_stride != 0 && mode.stride[operand] == storage(operand).table_stride;
  }
  [[nodiscard]] bool picks_pointer(const Mode& mode) const {
    return picks_pointer(mode, operand_a) || picks_pointer(mode, operand_b) || picks_pointer(mode, operand_c) ||
           picks_pointer(mode, operand_d);
  }

  /// The product of the group's extents.
  [[nodiscard]] i64 extent(Group group) const;
  [[nodiscard]] i64 outputs() const;
  [[nodiscard]] bool is_empty() const { return outputs() == 0 || extent(Group::k) == 0; }

  /// The mode with the operand's smallest nonzero stride, or null.
  [[nodiscard]] const Mode* fastest_mode(Operand operand) const;

  /// Bytes that reading the operand once must move: overlapping elements count once.
  [[nodiscard]] double distinct_bytes(Operand operand) const;
};

/// The largest power of two, up to `limit`, that divides `value`.
inline int power_of_two_in(i64 value, int limit) {
  const i64 bits = value | limit;
  return static_cast<int>(bits & -bits);
}

/// Drops unit extents, adds up diagonals, turns negative strides round where most are, and folds modes that are
/// adjacent in every operand. A and B are swapped if that puts D's fastest mode in N.
Contraction canonical_form(const Problem& problem, const Conditions& conditions);

/// Sorts the modes and folds those that are adjacent in every operand. A batch of one pointer keeps its mode.
void fold_modes(Contraction& contraction);

/// The same result from B times A.
Contraction swap_operands(Contraction contraction);

/// The group of a mode that D has, given how A and B vary along it.
Group output_group(i64 stride_a, i64 stride_b);

/// Whether `outer` continues where `inner` ends in the operand.
inline bool continues(const Mode& inner, const Mode& outer, Operand operand) {
  i64 reach = 0;
  return !__builtin_mul_overflow(inner.stride[operand], inner.extent, &reach) && reach == outer.stride[operand];
}

std::string describe(const Contraction& contraction);

}  // namespace gemmsmith
