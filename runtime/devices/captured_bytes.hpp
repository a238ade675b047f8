// A graph's copy reads its source each time that the graph runs, long after the call that was captured.
#pragma once

#include <cstddef>
#include <mutex>
#include <set>
#include <span>
#include <vector>

namespace gemmsmith {

class CapturedBytes {
 public:
  /// A copy that lasts as long as this does. Equal bytes share one.
  const std::byte* keep(std::span<const std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    return kept_.emplace(bytes.begin(), bytes.end()).first->data();
  }

 private:
  std::mutex mutex_;
  std::set<std::vector<std::byte>> kept_;
};

}  // namespace gemmsmith
