// What the generator hands to the runtime: kernels as source, and launches with holes for what only a call knows.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "generator/kernels/base.hpp"
#include "generator/kernels/operand.hpp"
#include "generator/model/argument_bytes.hpp"
#include "generator/support/small_vector.hpp"

namespace gemmsmith {

struct Kernel {
  std::string name;    // of the entry point
  std::string source;  // a unit that includes headers of generator/kernels by their path within that folder
};

/// The tensors, and the scales, are in the order of `Operand`. Alpha and beta are buffers only in device memory.
enum class Buffer { a, b, c, d, alpha = tensor_count, beta, scale_a, scale_b, scale_c, scale_d, workspace };

constexpr Buffer scale_of(Operand operand) { return static_cast<Buffer>(static_cast<int>(Buffer::scale_a) + operand); }

/// A place in one of a call's buffers. An operand's buffer starts at its element (0, ..., 0), or is its array of
/// pointers.
struct Location {
  Buffer buffer = Buffer::a;
  i64 offset_bytes = 0;
};

/// A tiled tensor map, with no interleaving and zero fill. Dimension 0 is contiguous.
struct TensorMapShape {
  int element_bytes = 0;
  int rank = 0;
  std::array<u64, 5> extents{};
  std::array<u64, 5> stride_bytes{};  // the first is unused
  std::array<u32, 5> box{};
  std::array<u32, 5> steps{1, 1, 1, 1, 1};  // between the elements that a box takes, of all those that it spans
  int swizzle_bytes = 0;                    // 0, 32, 64 or 128
  int l2_promotion_bytes = 0;               // 0, 64, 128 or 256
  bool rounds_to_tf32 = false;              // of f32 elements, as they are loaded
};

// Holes in a launch's arguments, each `at` a byte offset. Those in C stay zero when beta is zero, and so do
// those in a scale that is not given.

struct PointerSlot {
  std::size_t at = 0;
  Location location;
};

struct TensorMapSlot {
  std::size_t at = 0;
  Location location;
  TensorMapShape shape;
};

/// Takes the bytes of a scalar, in the problem's sum type. The steps of a recursion use the last two.
struct ScalarSlot {
  enum class Which { alpha, beta, one, minus_one };
  std::size_t at = 0;
  Which which = Which::alpha;
};

constexpr std::size_t max_argument_bytes = 32000;
constexpr std::size_t workspace_alignment = 256;

struct Launch {
  Kernel kernel;
  u32 blocks = 1;
  int threads = 1;
  int cluster = 1;  // blocks in a cluster
  int shared_bytes = 0;
  bool persistent = false;   // blocks loop over the work, so any whole number of clusters computes the same
  bool starts_early = true;  // as a dependent of the grid ahead, where the GPU can
  bool packs_c = false;      // and so is left out when beta is zero
  ArgumentBytes arguments;   // the kernel's one parameter, which needs an alignment of 128
  SmallVector<PointerSlot, 5> pointers;
  std::vector<TensorMapSlot> tensor_maps;
  SmallVector<ScalarSlot, 2> scalars;
};

/// What the host writes at the start of the workspace, ahead of the launches: a record for each member of a list.
struct Table {
  /// A hole for a member's pointers to A, B, C and D, where the call has them on the host.
  struct Slot {
    std::size_t at = 0;
    i64 member = 0;
    bool has_terms = true;
  };

  std::vector<std::byte> bytes;
  std::vector<Slot> slots;
  bool swapped = false;  // B's pointer comes first
};

/// Launches run in order. Every kernel waits for the grid ahead of it, so any may be launched as a dependent.
struct Program {
  std::vector<Launch> launches;    // none when D is empty
  std::vector<Launch> zero_alpha;  // run in their place when alpha is zero: they touch neither A nor B
  i64 workspace_bytes = 0;
  Table table;
  std::vector<Kernel> on_other_cards;  // that the solution launches only with another count of SMs
};

}  // namespace gemmsmith
