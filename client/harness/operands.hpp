// The operands of one fill of a case, in a testbed's memory.
//
//     input    [ guard | NaN  a a a NaN a a a | guard ]     guards and gaps hold NaN, and a checksum covers it all
//     output   [ guard |  ..  d d d ... d d d | guard ]     guards and gaps hold canaries, and the elements NaN or C
//
// The other triangle is a gap, and so is what lies between members or past the last end of a ragged index.
//
// The integer fill passes null for what must not be read, and ends each input's allocation with its last element, for
// memory checkers. The random fill passes NaN instead, and has the guards.
#pragma once

#include "client/harness/device_arguments.hpp"
#include "client/harness/fill.hpp"
#include "client/harness/operation_passes.hpp"
#include "client/harness/tables.hpp"

namespace gemmsmith::harness {

constexpr i64 guard_bytes = i64{16} << 10;  // more than a tile's row can overshoot
constexpr i64 word_bytes = 8;

/// Counts the bytes of a run of whole words that are not canaries.
void find_strays(Testbed& testbed, const std::byte* start, i64 bytes, Faults* faults);

class Operands {
 public:
  struct Storage {
    Memory memory;  // null for an operand that is passed as null, and for the input in D's buffer
    i64 bytes = 0;
    Elements elements{};
  };

  /// Allocates and fills them. The layout must outlive this.
  Operands(Testbed& testbed, const client::Case& the_case, const Layout& layout, const FillSpec& spec);

  [[nodiscard]] const Storage& operator[](Operand operand) const { return storage_[operand]; }

  /// With no workspace.
  [[nodiscard]] const Call& call() const { return call_; }

  /// Fills the inputs, and makes the outputs' buffers all canaries.
  void fill_inputs();

  /// Fills the outputs' elements, and so the input among them.
  void fill_outputs();

  /// From now on B holds `results`, rounded, at the strides that `outputs` has in C.
  void replace_b(const Indices& outputs, Memory results);

  void checksum_inputs(Findings* findings) const;

 private:
  [[nodiscard]] Storage allocate(Operand operand, Fill fill) const;
  [[nodiscard]] bool is_used(Operand operand) const;
  void fill(Operand operand);
  void fill_patches(Operand operand, const Values& values, FillPass::Part part, bool poison);

  Testbed& testbed_;
  const Layout& layout_;
  FillSpec spec_;
  std::optional<Triangular> triangular_;
  bool hermitian_;
  Tables tables_;
  std::array<Storage, tensor_count> storage_;
  std::array<std::vector<Space>, tensor_count> spaces_;  // of the patches
  Memory new_b_;
  Space new_b_space_{};
  DeviceArguments arguments_;
  Call call_;
};

}  // namespace gemmsmith::harness
