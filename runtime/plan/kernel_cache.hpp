// The kernels loaded on one device. A kernel comes from memory, the device itself, a library, the disk or the
// compiler, in that order. However many threads want it, it is compiled once, while other kernels compile beside it.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/devices/device.hpp"
#include "runtime/library/code_store.hpp"
#include "runtime/library/disk_cache.hpp"
#include "runtime/plan/settings.hpp"
#include "runtime/select/selector.hpp"

namespace gemmsmith {

/// Those of the launches and then of `zero_alpha`.
SmallVector<const Kernel*, 8> kernels_of(const Program& program);

class KernelCache {
 public:
  struct Counters {
    std::atomic<i64> compiled = 0;
    std::atomic<i64> from_disk = 0;
    std::atomic<i64> from_library = 0;
    std::atomic<i64> compile_us = 0;
  };

  KernelCache(Device& device, const Settings& settings);

  using Libraries = std::vector<std::shared_ptr<const CodeStore>>;

  /// Kernels that are already loaded stay.
  void use_libraries(Libraries libraries);

  /// The function lives as long as the cache.
  const Function& get(const Kernel& kernel, Reach::Limit limit = Reach::compiler);

  /// In the order of `kernels_of`. The missing ones are got in parallel.
  std::vector<const Function*> get_all(const Program& program, Reach::Limit limit = Reach::compiler);

  /// Loads a program's kernels, if all are within a limit short of the compiler. What is loaded already counts as being
  /// in the cache, but as being in a library only if it is.
  bool has_all(const Program& program, Reach::Limit limit);

  // For a caller that gets code by other means. Neither waits for a compiler.

  /// Whether it is loaded, or could be from a library.
  bool is_at_hand(const Kernel& kernel);

  using Clock = std::chrono::steady_clock;

  /// Loads code that came from the disk, or else from a compile that began at `start`.
  void adopt(const Kernel& kernel, const std::string& code, std::optional<Clock::time_point> start);

  [[nodiscard]] const DiskCache& disk() const { return disk_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }

 private:
  struct Entry {
    std::mutex seeking, compiling;       // apart, so that looking in the libraries never waits for a compiler
    std::unique_ptr<Function> function;  // set once, before `ready`
    std::atomic<bool> ready = false;
    std::atomic<int> in_libraries = 0;         // the latest `libraries_number_` under which they had it
    std::atomic<int> sought_in_libraries = 0;  // and under which they were asked
    bool missed_disk = false;                  // asking the disk again would cost a millisecond each time
  };

  /// The headers cannot change within a process, so a kernel is known by its name and unit. Comparing a few
  /// units of one length is quicker than hashing one.
  struct SameKernel {
    std::size_t operator()(const Kernel& kernel) const {
      return std::hash<std::string>{}(kernel.name) + kernel.source.size();
    }
    bool operator()(const Kernel& x, const Kernel& y) const { return x.name == y.name && x.source == y.source; }
  };

  Entry& entry_of(const Kernel& kernel);
  [[nodiscard]] bool is_within(const Entry& entry, Reach::Limit limit) const {
    return entry.ready && (limit != Reach::library || entry.in_libraries == libraries_number_);
  }
  const Function* find(const Kernel& kernel, Reach::Limit limit);
  void seek_in_libraries(const Kernel& kernel, Entry& entry);
  std::unique_ptr<Function> load_from(const CodeStore& library, const Kernel& kernel);
  void publish(Entry& entry, std::unique_ptr<Function> function);
  void fetch(const Kernel& kernel, bool may_compile);
  bool has_compiler();

  Device& device_;
  const Settings& settings_;
  DiskCache disk_;
  Counters counters_;
  std::once_flag compiler_sought_;
  bool has_compiler_ = false;
  std::mutex entries_mutex_;  // for all below
  Libraries libraries_;
  std::atomic<int> libraries_number_ = 1;  // counts their changes
  std::unordered_map<Kernel, Entry, SameKernel, SameKernel> entries_;
};

}  // namespace gemmsmith
