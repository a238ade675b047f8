// One problem of a spec, fully expanded: the maths, the call that runs it, and where it was written.
#pragma once

#include <array>
#include <complex>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/model/problem.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {

/// A CSR matrix's row starts and columns.
struct SparsePattern {
  std::vector<i64> row_starts;
  std::vector<i64> columns;
  i64 column_count = 0;
  std::string path;  // absolute, of the file that it was read from
};

/// What the operands that hold indices are filled with. Gathers take seeded random places.
struct Contents {
  enum class Pattern { uniform, stencil, power_law };

  std::optional<std::vector<i64>> group_ends;  // else seeded: sizes by a softmax of normal numbers times 0.5

  Pattern pattern = Pattern::uniform;           // of a seeded CSR matrix, with just the problem's count of nonzeros
  std::shared_ptr<const SparsePattern> matrix;  // from a file, in its place; checked
};

struct Case {
  std::string name;  // any text: never trust it in a file name, in source or in markup
  Problem problem;   // checked, with every stride explicit

  /// Element (0, ..., 0) of each operand lies this many elements past a 256-byte boundary. Never negative.
  std::array<i64, tensor_count> offsets{};

  std::complex<double> alpha = 1;  // real for a real output, and whole for an integer one
  std::complex<double> beta = 0;
  std::array<std::optional<double>, operand_count> scales;  // none unless the problem is scaled

  /// C and D are one buffer, and so have the same type, strides and offset. With a triangular A, B and D are.
  bool in_place = false;
  i64 count = 1;  // how often the problem is called
  Contents contents;

  std::string file;
  int line = 0;  // from 1

  /// Alpha, beta or a scale, as a call takes it. Throws `invalid_argument` if the problem's scalars cannot hold it.
  [[nodiscard]] Scalar scalar(std::complex<double> value) const {
    return make_scalar(problem.scalar_type(), value.real(), value.imag());
  }
};

}  // namespace gemmsmith::client
