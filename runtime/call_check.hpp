// The refusals that only a call's pointers can decide. All that the problem decides is worked out ahead, so that a
// valid call costs a few comparisons.
#pragma once

#include <array>
#include <vector>

#include "generator/model/overlap.hpp"
#include "runtime/device.hpp"

namespace gemmsmith {

class CallCheck {
 public:
  CallCheck(const Problem& problem, const std::array<int, operand_count>& alignment_bytes, i64 workspace_bytes);

  /// Refuses a null or misaligned pointer to an operand that is used.
  void check_pointer(Operand operand, const void* pointer) const;

  /// Refuses a workspace that is too small or misaligned.
  void check_workspace(const void* workspace, i64 bytes) const;

  /// Refuses a call that writes where it reads. An overlap that cannot be decided cheaply is taken on trust.
  void check_overlaps(const Call& call) const;

 private:
  std::array<int, operand_count> alignment_bytes_;
  std::array<int, operand_count> element_bytes_{};
  i64 workspace_bytes_;
  bool c_is_like_d_ = false;                 // so at one address they are the same view
  std::vector<OverlapTest> with_d_;          // for A, B and C
  std::vector<OverlapTest> with_workspace_;  // for each operand, if the plan has any workspace
};

}  // namespace gemmsmith
