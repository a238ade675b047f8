// What a pass is told that cuts the rows of an input into planes, for `compute: split`.
#pragma once

#include "arguments.hpp"

namespace gemmsmith::kernels {

/// Modes that are counted by one number, the fastest first.
struct ModeList {
  static constexpr int max_rank = 12;

  struct Entry {
    Divisor extent;
    i64 stride_bytes[2];  // in the input, or in C and D
  };

  int rank;
  int size;
  Entry modes[max_rank];
};

struct RowArguments {
  static constexpr int threads = 512;
  static constexpr int block_rows = 16;
  static constexpr int shared_bytes = 16 * threads;
  static constexpr int pitch_unit = 128;

  const char* input;
  char* planes;
  char* scales;  // a number for each row, which undoes its scaling
  char* verdict;
  ModeList rows, terms;
  int pitch;  // of a plane's rows, in elements
  bool conjugate;
};

}  // namespace gemmsmith::kernels
