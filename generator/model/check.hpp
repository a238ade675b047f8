// Which problems are valid. The rest of the generator takes only those.
#pragma once

#include <optional>
#include <string>

#include "generator/model/problem.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {

/// A refusal that says where in the problem the fault lies, so that a reader of files can point at it.
class ProblemError : public Error {
 public:
  // clang-format off
  enum class Part {
    labels, extents, strides, conjugate, types, activation, scales, pointer_batch,
    epilogue, gate, ragged, gather, members, triangle, triangular, sparse, windows,
  };
  // clang-format on

  ProblemError(ErrorKind kind, Part part, std::optional<Operand> operand, const std::string& message)
      : Error(kind, message), part_(part), operand_(operand) {}

  [[nodiscard]] Part part() const { return part_; }
  [[nodiscard]] std::optional<Operand> operand() const { return operand_; }

 private:
  Part part_;
  std::optional<Operand> operand_;
};

/// Throws `ProblemError` for the first fault. In a problem that passes, each operand's span in bytes and the number of
/// terms in the sum fit 63 bits, and no two elements of D share an address.
void check(const Problem& problem);

/// The part of that which a usual problem does not need. Each tensor has been checked by itself.
void check_structure(const Problem& problem);

}  // namespace gemmsmith
