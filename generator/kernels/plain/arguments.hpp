// What the two forms of the plain kernel are told at launch. Each fits 4 KiB.
#pragma once

#include "../arguments.hpp"
#include "../expression.hpp"

namespace gemmsmith::kernels {

struct PlainArguments : FinishArguments {
  static constexpr int threads = 256;

  Fusion fusion;
  int lanes;  // threads that share one element of D: a power of two
  i64 outputs, terms;
};

struct UsualArguments : PlainArguments {
  static constexpr int max_output_rank = 48;  // more would need 2^49 elements of D
  static constexpr int max_sum_rank = 62;

  struct OutputMode {
    i64 extent;
    i64 stride_bytes[usual_count];
  };
  struct SumMode {
    i64 extent;
    i64 stride_bytes[2];
  };

  char* data[usual_count];
  const char* tables[operand_count];  // of a batch of pointers, as in `View`
  i64 outputs_per_pointer;            // zero if there is no such batch; else it is the last of the output modes
  Type types[usual_count];
  bool conjugate[2];
  int output_rank, sum_rank;
  OutputMode output_modes[max_output_rank];
  SumMode sum_modes[max_sum_rank];
};

/// Modes are named by their numbers, or -1; operands after D by theirs, or 0.
struct StructuredArguments : PlainArguments {
  static constexpr int max_rank = max_structured_modes;

  struct Tensor {
    char* data;
    Type type;
    bool conjugate;
    u8 block_bits[max_rank];
    i64 stride_bytes[max_rank];
  };

  /// An input's element x becomes `op(x, the operand's element)`.
  struct Adjustment {
    Op op;
    u8 operand;
  };

  struct Input {
    int adjustment_count;
    Adjustment adjustments[max_operands - operand_count];
    int indices;
    int gathered, packed;  // modes
    i64 gathered_extent;
  };

  struct Window {
    int operand, position, tap;
    i64 stride, dilation, padding, extent;
  };

  int output_rank, sum_end, rank;  // after the outputs and the sums come a gate, and groups that D lacks
  int gate, ragged, groups, ends;
  int row, column;  // of a lower triangle
  bool hermitian;
  int row_starts, columns;  // of a CSR matrix, whose summed mode is the only one
  i64 nonzeros;
  int window_count;
  Window windows[3];
  Input inputs[2];
  i64 extents[max_rank];
  Tensor tensors[max_operands];
  Expression epilogue;
};

static_assert(sizeof(UsualArguments) <= 4096 && sizeof(StructuredArguments) <= 4096);

}  // namespace gemmsmith::kernels
