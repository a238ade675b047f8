// All that a direct kernel knows when it is compiled.
#pragma once

#include "planes.hpp"
#include "space.hpp"

namespace gemmsmith::kernels {

/// How a block shares out its side of one axis: `repeat` times over, each of `threads` threads takes `vector`
/// neighbours.
struct Sharing {
  int vector = 1;
  int threads = 1;
  int repeat = 1;

  bool operator==(const Sharing&) const = default;

  [[nodiscard]] GS_CONSTEXPR int each() const { return vector * repeat; }
  [[nodiscard]] GS_CONSTEXPR int side() const { return vector * threads * repeat; }
};

/// A block's box of one operand in shared memory, as rows that are contiguous in global memory too.
struct Stage {
  Box row;  // all its axes but the last are whole, and each continues the one before
  Box rows;
  int vector;  // elements that move together
  int pitch;   // elements from row to row
  int offset_bytes;

  [[nodiscard]] GS_CONSTEXPR bool used() const { return row.rank > 0; }
  [[nodiscard]] GS_CONSTEXPR int runs() const { return rows.size() * row.size() / vector; }
};

struct DirectOperand {
  Type type;
  u32 axes;        // along which it varies
  u32 table_axes;  // the one, if any, along which it is a batch of pointers; its side is 1
  Box fragment;    // one thread's elements
  int vector;      // of them move together, along the fragment's first axis
  bool shifted;    // as 16 bytes at any alignment
  bool conjugate;
  Stage stage;
};

enum class DirectRole : int {
  multiply,  // D = alpha * sum(A * B) + beta * C
  reduce,    // D = alpha * sum(A) + beta * C
  copy,      // D = A, bit for bit or as planes
};

struct DirectSpec {
  DirectRole role;
  Space space;  // one mode to an axis
  Sharing sharing[max_modes];
  Box threads;  // numbers the block's threads
  Box terms;    // one thread's part of a step of the sum
  DirectOperand operands[operand_count];
  int extras;     // operands after D
  Planes planes;  // of D
  Fusion fusion;
  Windows windows;

  [[nodiscard]] GS_CONSTEXPR int block_threads() const { return round_up(threads.size(), 32); }

  /// Threads that share a sum.
  [[nodiscard]] GS_CONSTEXPR int summing_threads() const {
    int product = 1;
    for (int i = 0; i < space.rank; ++i) product *= space.axes[i].group == Group::k ? sharing[i].threads : 1;
    return product;
  }
};

}  // namespace gemmsmith::kernels
