// What the kernel for a CSR matrix knows when it is compiled, and is told at launch.
#pragma once

#include "space.hpp"

namespace gemmsmith::kernels {

struct SparseOperand {
  Type type;
  int vector;  // of a lane's columns that move together
  bool conjugate;
};

struct SparseSpec {
  static constexpr int threads = 256;
  // Nonzeros from which on the whole block shares a row: at least, and at most.
  static constexpr int least_long_row = 32;
  static constexpr int long_row = 160;

  Space space;  // the rows of the operand at hand, and then all its columns as one axis
  SparseOperand operands[operand_count];
  int extras;
  Type index_type, value_type;
  int lanes;   // threads that share a row,
  int vector;  // and the columns of each
  int span;    // rows and nonzeros, together, that a block stages at a time
  Fusion fusion;

  [[nodiscard]] GS_CONSTEXPR int capacity() const { return span + long_row; }

  // Offsets in shared memory, which starts with the span's first and end rows.
  [[nodiscard]] static GS_CONSTEXPR int long_rows_offset() { return 32; }
  [[nodiscard]] GS_CONSTEXPR int sums_offset() const {
    return long_rows_offset() + round_up(span / least_long_row * 8 + 16, 16);
  }
  [[nodiscard]] GS_CONSTEXPR int values_offset() const {
    return sums_offset() + threads * vector * bytes_of(value_type);
  }
  [[nodiscard]] GS_CONSTEXPR int columns_offset() const {
    return values_offset() + round_up(capacity() * bytes_of(value_type), 8);
  }
  [[nodiscard]] GS_CONSTEXPR int shared_bytes() const { return columns_offset() + capacity() * bytes_of(index_type); }
};

struct SparseArguments : FinishArguments {
  const char* row_starts;
  const char* column_indices;
  i64 rows, terms, nonzeros;
  int columns;
  int term_bytes;  // from row to row of B
  int work_items;
  Divisor spans;  // the work items for each strip of columns
  AxisSize axes[max_modes];
  View views[operand_count];
};

}  // namespace gemmsmith::kernels
