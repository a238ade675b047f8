// What has been worked out for each distinct GEMM, shared by threads.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "runtime/gemm/gemm.hpp"

namespace gemmsmith::gemm {

template <class Entry>
class Cache {
 public:
  /// `make` may compile, so it runs outside the lock. If two threads make one entry, both get the first.
  template <class Make>
  std::shared_ptr<Entry> get(const Gemm& gemm, const Make& make) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto found = entries_.find(gemm); found != entries_.end()) return found->second;
    }
    std::shared_ptr<Entry> made = make();
    const std::scoped_lock lock(mutex_);
    if (entries_.size() == most_entries) entries_.clear();  // the kernels stay in the handle, so little is lost
    return entries_.try_emplace(gemm, std::move(made)).first->second;
  }

 private:
  static constexpr std::size_t most_entries = 1 << 13;

  std::mutex mutex_;
  std::unordered_map<Gemm, std::shared_ptr<Entry>, GemmHash> entries_;
};

}  // namespace gemmsmith::gemm
