// One intercepted call's way: it is put into gemmsmith's terms, and then either run or left to cuBLAS.
#pragma once

#include <optional>
#include <span>

#include "runtime/frontends/cublas/next.hpp"
#include "runtime/frontends/cublas/task.hpp"

namespace gemmsmith::cublas {

/// Why a call is not supported, or null if it is.
using Obstacle = const char*;

struct Call : Task {
  gemmsmith_arguments arguments{};  // with the workspace that the caller gave cuBLAS, if any

  /// Alpha and beta, if the caller's are of a narrower type.
  alignas(16) std::array<std::array<std::byte, 16>, 2> widened{};
  bool is_done = false;
};

/// False under the policy `none`, and for what cuBLAS itself calls while it serves a forwarded call.
bool should_look();

/// Runs the parts of one call in order and gives its status, or gives none if those that are not done are left to
/// cuBLAS. None is run unless all have plans.
std::optional<cublasStatus_t> dispatch(const char* function, std::span<Call> parts, Obstacle obstacle) noexcept;

/// The body of an entry point. `describe` fills in a Call, and `arguments` are the entry point's own.
template <class Describe, class... Arguments>
cublasStatus_t intercept(Next& next, const Describe& describe, Arguments... arguments) {
  if (should_look()) {
    Call call;
    const Obstacle obstacle = describe(call);
    if (const std::optional<cublasStatus_t> status = dispatch(next.name(), {&call, 1}, obstacle)) return *status;
  }
  const Forwarding forwarding;
  return next(arguments...);
}

}  // namespace gemmsmith::cublas
