// The refusals that only a call's pointers can decide. All that the problem decides is worked out ahead, so that a
// valid call costs a few comparisons.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "generator/model/overlap.hpp"
#include "runtime/devices/device.hpp"

namespace gemmsmith {

class CallCheck {
 public:
  CallCheck(const Problem& problem, const std::array<int, tensor_count>& alignment_bytes, i64 workspace_bytes);

  /// Refuses a null or misaligned pointer to an operand that is used, and an operand that the problem lacks. Returns
  /// null for one that has no elements.
  const void* checked_pointer(Operand operand, const void* pointer) const;

  /// Likewise for one member's pointer, of a list that has them on the host.
  void check_member(Operand operand, i64 member, const void* pointer) const;

  /// Refuses a workspace that is too small or misaligned.
  void check_workspace(const void* workspace, i64 bytes) const;

  /// Refuses scalars in device memory that are misaligned or would be overwritten, and scales that the problem lacks.
  void check_scalars(const Call& call) const;

  /// Refuses a call that writes where it reads. An overlap that cannot be decided cheaply is taken on trust, and so is
  /// all that an array of pointers points to.
  void check_overlaps(const Call& call) const;

 private:
  struct Facts {
    int element_bytes = 0;  // zero for an operand that the problem lacks
    int alignment_bytes = 1;
    bool is_empty = false;
    bool holds_packed_weights = false;
  };

  /// An operand that must not meet an output, or the workspace.
  struct Pair {
    Operand operand;
    std::optional<Operand> output;
    bool may_coincide;  // if they start at one address, since they are then the same view
    OverlapTest test;
  };

  [[nodiscard]] bool is_table(Operand operand) const { return has_tables_ && operand < operand_count; }

  std::array<Facts, tensor_count> facts_;
  Fusion fusion_;
  bool has_tables_;
  int scalar_bytes_;
  i64 workspace_bytes_;
  std::vector<Pair> pairs_;
  std::optional<OverlapTest> scalar_with_d_, scalar_with_workspace_;
};

}  // namespace gemmsmith
