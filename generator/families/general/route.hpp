// The way by which a contraction reaches a general kernel: at worst it is packed, multiplied and unpacked.
//
// TMA takes a tile along one *leading* mode of each of M, N and K, and counts the other modes like a batch. The modes
// of a group become one where every operand that has them lies in workspace.
#pragma once

#include <optional>

#include "generator/model/canonical.hpp"

namespace gemmsmith {

/// The further modes that a general kernel on TMA has room for.
constexpr int further_sum_modes = 1;
constexpr int further_output_modes = 3;

constexpr Group outer_group_of(Operand operand) { return operand == operand_a ? Group::m : Group::n; }

struct Route {
  std::array<bool, 2> packs{};
  std::array<bool, 2> k_major{};  // of the kernel's tiles, and so of the packs
  bool via_workspace = false;     // the sums go there first
  bool packs_d = false;           // and are finished on the way, so that a copy takes them to D
  bool widens = false;            // the packs convert fp8 to bf16
  bool swaps = false;             // A and B, so that TMA stores along M

  static Route of(const Solution& solution);

  [[nodiscard]] bool has_passes() const { return packs[operand_a] || packs[operand_b] || via_workspace; }
  [[nodiscard]] bool keeps_sums() const { return via_workspace && !packs_d; }
  [[nodiscard]] Group along(Operand operand) const { return k_major[operand] ? Group::k : outer_group_of(operand); }
  [[nodiscard]] Type input_type(const Contraction& oriented, Operand operand) const {
    return widens ? Type::bf16 : oriented.operands[operand].type;
  }
};

/// How an operand lies, for a tile whose lines go along one group.
struct Lines {
  const Mode* mode = nullptr;  // the group's contiguous one
  bool aligned = false;        // and all other strides to 16 bytes; then `mode` is null only for an empty group
  bool suits_tma = false;
  bool whole_words = false;  // threads can load 16 bytes at a time
};

Lines lines_of(const Contraction& contraction, Operand operand, Group along);

/// A contraction as a batch of matrices, by M, N and K.
struct Matrices {
  std::array<const Mode*, 3> leads{};  // null for an empty group
  std::array<bool, 3> joined{};
  std::array<i64, 3> extents{1, 1, 1};  // of each lead, with all that joins it
  i64 repeats = 1;                      // along the further outputs
  i64 sum_repeats = 1;
  bool suits_tma = true;  // if the operands that stay in place do
};

/// `lines` are those of A and B on this route.
Matrices matrices_of(const Contraction& oriented, const Route& route, const std::array<Lines, 2>& lines);

i64 workspace_bytes_of(const Contraction& oriented, const Route& route, const Matrices& matrices, int split);

/// Whether a product can be finished in workspace by a kernel that stores by TMA, which has no epilogue.
bool may_pack_d(const Contraction& oriented);

struct GeneralPasses {
  std::vector<Contraction> packs;
  std::optional<Contraction> pack_of_c;
  Contraction product;
  std::optional<Contraction> unpack;  // a copy, or a pass that adds up the slices and finishes the sums
  i64 slice_bytes = 0;
  i64 workspace_bytes = 0;
};

/// Takes a contraction that is small enough for the route: see `max_workspace_elements`.
GeneralPasses passes_of(Contraction oriented, const Route& route, int split);

/// Whether no pass of the route would move more than `max_workspace_elements`.
bool is_within_limits(const Contraction& oriented, const Route& route, int split);

}  // namespace gemmsmith
