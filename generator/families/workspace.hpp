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
