// What the kernel for a list of problems is told at launch, and finds in workspace.
#pragma once

#include "arguments.hpp"

namespace gemmsmith::kernels {

/// A record is the pointers to A, B, C and D, and then one of these for each mode.
struct alignas(16) ListMode {
  Divisor extent;
  alignas(16) i64 stride_bytes[operand_count];
};

GS_CONSTEXPR i64 list_record_bytes(int modes) { return operand_count * sizeof(i64) + modes * sizeof(ListMode); }

struct ListArguments : FinishArguments {
  int work_items, members;
  bool multiplies;
  const char* records;
  const char* first_items;              // an int for each record
  const char* pointers[operand_count];  // arrays in device memory, if a record has its number in place of a pointer
};

}  // namespace gemmsmith::kernels
