// The staging of operands that the device cannot reach.
#pragma once

#include "runtime/frontends/blas/device.hpp"
#include "runtime/frontends/blas/part.hpp"

namespace gemmsmith::blas {

/// A matrix where the kernels can reach it: the caller's own, or a copy with every column aligned.
class Operand {
 public:
  /// `rows` and `columns` are those of op(matrix), and `part` is of the matrix as it is stored.
  Operand(Device& device, gemmsmith_type type, gemm::Operation operation, i64 rows, i64 columns, const void* pointer,
          i64 ld, Part part = Part::whole);

  [[nodiscard]] void* get() const { return copy_ ? copy_.get() : callers_; }
  [[nodiscard]] gemm::Matrix matrix(gemm::Operation operation = gemm::Operation::none) const {
    return gemm::column_major(type_, operation, get(), ld_);
  }

  void copy_in() const;

  /// What it throws is no `api::Error`, since the caller's matrix may then be half written.
  void copy_out() const;

 private:
  const api::Handle& handle_;
  gemmsmith_type type_;
  Part part_;
  i64 rows_;
  i64 columns_;
  void* callers_;
  i64 callers_pitch_bytes_ = 0;
  Buffers::Loan copy_;
  i64 ld_;  // of `get()`
};

}  // namespace gemmsmith::blas
