// Anything that claims to compute a case: a plan, a vendor's library or a test's stand-in.
#pragma once

#include <gemmsmith/gemmsmith.h>

#include <array>
#include <functional>
#include <string>

#include "generator/kernels/base.hpp"
#include "generator/kernels/operand.hpp"

namespace gemmsmith::harness {

/// Each operand's pointer is to its element (0, ..., 0), and may be null if the operand is not used. In a batch of
/// pointers and in a list, those of A, B, C and D are to arrays.
struct Call {
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  void* workspace = nullptr;
  i64 workspace_bytes = 0;
  gemmsmith_stream stream = nullptr;

  // In device memory, for a case that has them there. An alpha on the host takes the place of the case's own.
  const void* alpha = nullptr;
  const void* beta = nullptr;
  std::array<const float*, operand_count> scales{};

  std::array<const void*, tensor_count> extras{};  // by their roles, the operands after D

  [[nodiscard]] const void* operand(Operand role) const {
    return role < operand_count ? std::array<const void*, operand_count>{a, b, c, d}[role] : extras[role];
  }
};

struct Contender {
  std::string name;
  std::function<void(const Call&)> run;  // queues the work on the call's stream, or throws `Error`
  i64 workspace_bytes = 0;

  // Of a vendor's.
  bool judged = true;      // it computes the very case that it was made for
  bool capturable = true;  // in a graph
};

}  // namespace gemmsmith::harness
