// What the passes before a product of f16 planes are told at launch. families/halves.hpp has the idea.
#pragma once

#include "../row_arguments.hpp"

namespace gemmsmith::kernels {

/// What the guard must know of a row, or of the worst of all rows.
struct alignas(8) RowReport {
  int margin;  // its large elements, less its tiny ones
  int has_tiny;
};

struct CutArguments : RowArguments {
  char* reports;
};

struct MarginArguments {
  static constexpr int threads = 1024;

  const char* reports[2];  // of A's rows and of B's
  char* verdict;           // an int, which becomes 0 if f16 holds the product, and else 1
  int rows[2];
  int terms;
};

}  // namespace gemmsmith::kernels
