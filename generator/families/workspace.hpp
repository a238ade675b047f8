// Hands out the parts of a plan's workspace.
#pragma once

#include "generator/model/canonical.hpp"

namespace gemmsmith {

class Workspace {
 public:
  Storage take(Type type, i64 elements) {
    const Storage storage{
        .type = type, .location = {Buffer::workspace, bytes_}, .alignment_bytes = workspace_alignment, .padded = true};
    bytes_ += round_up<i64>(elements * bytes_of(type), workspace_alignment);
    return storage;
  }

  [[nodiscard]] i64 bytes() const { return bytes_; }

 private:
  i64 bytes_ = 0;
};

// What one pass leaves for another lies *before* the workspace while they are made, so that each may use all of that.

inline void move_before_workspace(i64 kept_bytes, Contraction& pass) {
  for (int operand = 0; operand < pass.operand_end(); ++operand) {
    Location& location = pass.storage(operand).location;
    location.offset_bytes -= location.buffer == Buffer::workspace ? kept_bytes : 0;
  }
}

/// Ends that. `scratch_bytes` is the most that any of the passes needs for itself.
inline void lift_workspace(i64 kept_bytes, i64 scratch_bytes, Program& program) {
  const auto lift = [&](auto& slots) {
    for (auto& slot : slots) slot.location.offset_bytes += slot.location.buffer == Buffer::workspace ? kept_bytes : 0;
  };
  for (Launch& launch : program.launches) {
    lift(launch.pointers);
    lift(launch.tensor_maps);
  }
  program.workspace_bytes = kept_bytes + scratch_bytes;
}

/// Rows in workspace start at multiples of 16 bytes, and long ones at multiples of 128.
inline i64 padded_row(i64 elements, Type type) {
  return round_up<i64>(elements, (elements * bytes_of(type) > 512 ? 128 : 16) / bytes_of(type));
}

/// No pass moves more elements than this to or from workspace, which keeps the count of its tiles within 31 bits.
constexpr double max_workspace_elements = 0x1p36;

/// The pass that finishes `whole` from sums in workspace. `modes` are its output modes, with their strides in `sums` as
/// A's, and the slices as a mode of K.
inline Contraction reduction_pass(const Contraction& whole, const Storage& sums, std::vector<Mode> modes) {
  Contraction pass{.modes = std::move(modes),
                   .operands = {sums, sums, whole.operands[operand_c], whole.operands[operand_d]},
                   .extras = whole.extras,
                   .epilogue = whole.epilogue,
                   .fusion = whole.fusion,
                   .usual = whole.usual,
                   .unary = true};
  for (Mode& mode : pass.modes) {
    mode.label.reset();
    if (mode.group != Group::k) mode.group = output_group(mode.stride[operand_a], 0);
  }
  fold_modes(pass);
  return pass;
}

}  // namespace gemmsmith
