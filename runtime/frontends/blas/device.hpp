// The device that the BLAS library runs on, with its plans and its memory for copies.
#pragma once

#include <map>
#include <mutex>
#include <variant>

#include "runtime/frontends/gemm/gemm.hpp"

namespace gemmsmith::blas {

using gemm::i64;

/// Device memory for copies of host operands. Freeing any waits for the whole GPU, so it is kept for later calls.
class Buffers {
 public:
  struct GiveBack {
    void operator()(void* memory) const {
      const std::scoped_lock lock(buffers->mutex_);
      buffers->idle_.emplace(bytes, memory);
    }

    Buffers* buffers;
    i64 bytes;
  };
  using Loan = std::unique_ptr<void, GiveBack>;

  explicit Buffers(const api::Handle& handle) : handle_(handle) {}

  Loan borrow(i64 bytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto fit = idle_.lower_bound(bytes); fit != idle_.end()) {
      const auto node = idle_.extract(fit);
      return {node.mapped(), {this, node.key()}};
    }
    while (!idle_.empty()) handle_.free(idle_.extract(idle_.begin()).mapped());  // all too small
    return {handle_.allocate(bytes), {this, bytes}};
  }

 private:
  const api::Handle& handle_;
  std::mutex mutex_;
  std::multimap<i64, void*> idle_;  // by size in bytes
};

/// It is used under a `ForkGuard`.
struct Device {
  /// Opens it at first. It is never destroyed: other libraries may multiply while the process exits.
  static Device& instance();

  /// What the cost model expects of a large GEMM. In f64, cards lie a hundred times apart.
  double flops_per_us(gemmsmith_type type);

  /// A call that can be passed on does not wait for the kernel of a triangle to be compiled, but gets an `api::Error`.
  std::shared_ptr<api::Plan> plan_for(const gemm::Gemm& gemm, bool can_pass_on);

  api::Handle handle;
  Buffers buffers{handle};
  gemm::Cache<api::Plan> plans;
  gemm::Cache<std::variant<api::Plan, api::Error>> ready_plans;
  LruCache<gemmsmith_type, double> rates{4};
};

}  // namespace gemmsmith::blas
