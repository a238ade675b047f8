// What the kernel of diagonal.hpp is told at launch.
#pragma once

#include "arguments.hpp"

namespace gemmsmith::kernels {

/// Its operands are A, B, a copy of B in C's place if that is wanted, and D.
struct DiagonalArguments : FinishArguments {
  static constexpr int threads = 512;
  static constexpr int lanes = 16;  // that share a right-hand side
  static constexpr int max_rank = 6;

  struct Loop {
    Divisor extent;
    i64 stride_bytes[operand_count];
  };

  char* data[operand_count];
  const char* tables[operand_count];  // of a batch of pointers, which is then the last loop
  i64 row_bytes[operand_count];
  i64 column_bytes;  // of A
  int rows;          // of all the blocks together
  int sides;         // right-hand sides for each triangle
  int width;         // of those, for each block of threads. Threads beyond it only help to load the triangle
  int side_rank, rank;  // the loops over those, and then over the batch
  Loop loops[max_rank];
  int work_items;
  Divisor strips, blocks;
  bool upper, unit, conjugate;
  bool is_first;  // of its program's launches, so that A may still be being written
};

GS_CONSTEXPR int diagonal_shared_bytes(int order, int element_bytes) { return order * (order + 2) * element_bytes; }

}  // namespace gemmsmith::kernels
