// The state of the one resident cluster: its blocks, warps and threads, and the work that they have in flight.
#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/kernels/intrinsics/host.hpp"
#include "generator/model/target.hpp"
#include "runtime/devices/host/global_memory.hpp"
#include "runtime/devices/host/shared_memory.hpp"
#include "runtime/devices/host/tensor_map.hpp"

namespace gemmsmith::host {

using kernels::warp_threads;  // of the GPUs that have NVIDIA's instructions; a block knows its own
constexpr int warpgroup_threads = 4 * warp_threads;

class Fibre;
class Machine;
struct Block;
struct Thread;

/// One launch, with its arguments filled in.
struct Grid {
  std::string_view kernel_name;
  const kernels::host::Entry* entry = nullptr;
  std::span<const std::byte> arguments;
  u32 blocks = 1;
  int threads = 1;
  int cluster = 1;
  int shared_bytes = 0;
  GlobalMemory* memory = nullptr;
  GlobalMemory* settled_memory = nullptr;  // may be read before `wait_for_prior_grid`; null if nothing may
  const Target* target = nullptr;
};

using WaitList = std::vector<Thread*>;

/// A thread's asynchronous operations, which it commits in groups and waits for oldest first.
template <class Operation>
class CommitQueue {
 public:
  void push(const Operation& operation) { entries_.push_back({operation, committed_}); }
  void commit() { ++committed_; }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// Calls `complete` on every committed operation but those of the newest `pending` groups.
  template <class Complete>
  void drain(int pending, const Complete& complete) {
    auto entry = entries_.begin();
    for (; entry != entries_.end() && entry->group < committed_ - pending; ++entry) complete(entry->operation);
    entries_.erase(entries_.begin(), entry);
  }

 private:
  struct Entry {
    Operation operation;
    i64 group;
  };
  std::vector<Entry> entries_;
  i64 committed_ = 0;
};

struct Copy {
  SharedAddress target;
  const void* source;
  int bytes;
  int source_bytes;
};

struct TmaLoad {
  Box box;
  SharedAddress target;
};

struct TmaStore {
  Box box;
  SharedAddress source;
  SharedMemory::Time issued_at;
};

struct Wgmma {
  kernels::host::WgmmaOperands operands;
  i64 group = 0;
  std::array<void*, warpgroup_threads> accumulators{};
  std::array<const u32*, warpgroup_threads> a_registers{};  // null if A is in shared memory
  std::array<int, 4> lanes_issued{};                        // in each warp
  SharedMemory::Time issued_at = 0;                         // when the first whole warp had issued it
};

/// How far a thread has come through its warpgroup's wgmma.
struct WgmmaProgress {
  i64 issued = 0;
  i64 committed = 0;
  bool fenced = false;
};

struct Thread {
  Machine* machine = nullptr;
  Block* block = nullptr;
  int index = 0;
  Fibre* fibre = nullptr;   // from its first instruction to its exit
  void* operand = nullptr;  // what it has brought to its cohort's meeting
  bool prior_grid_done = false;
  i64 cluster_arrivals = 0;
  i64 cluster_waits = 0;
  WgmmaProgress wgmma;
  CommitQueue<Copy> copies;
  CommitQueue<TmaStore> tma_stores;

  [[nodiscard]] int lane() const { return index % warp_threads; }
};

/// Threads that execute some instructions together: a warp, a warpgroup or a block.
struct Cohort {
  const char* kind = "";
  std::span<Thread> threads;
  int live = 0;
  int arrived = 0;               // at the current meeting
  std::string_view instruction;  // of the current meeting
  i64 meetings = 0;              // that have ended
  WaitList waiters;
};

struct Warpgroup {
  Cohort cohort;
  int registers = 0;  // of each thread
  std::deque<Wgmma> in_flight;
  i64 completed = 0;
};

struct NamedBarrier {
  int arrived = 0;
  int expected = 0;
  i64 openings = 0;
  WaitList waiters;
};

/// An mbarrier.
struct MemoryBarrier {
  int arrivals = 0;  // that each phase needs
  int pending_arrivals = 0;
  i64 pending_bytes = 0;
  i64 phase = 0;
  std::deque<TmaLoad> loads;  // in flight towards it
  WaitList waiters;
};

struct Block {
  u32 index = 0;
  int warp_threads = 0;
  std::vector<Thread> threads;
  Cohort cohort;
  std::vector<Cohort> warps;
  std::vector<Warpgroup> warpgroups;
  SharedMemory shared;
  std::array<NamedBarrier, 16> named_barriers;
  std::map<SharedAddress, MemoryBarrier> barriers;
  int free_registers = 0;  // that warpgroups have given up, for each thread of one warpgroup
  WaitList register_waiters;

  [[nodiscard]] bool exited() const { return cohort.live == 0; }
};

struct Cluster {
  std::vector<Block> blocks;
  int absent = 0;  // live threads that have yet to arrive at the cluster barrier
  i64 openings = 0;
  WaitList waiters;
};

inline Cohort& warp_of(Thread& thread) { return thread.block->warps[thread.index / thread.block->warp_threads]; }
inline Warpgroup& warpgroup_of(Thread& thread) { return thread.block->warpgroups[thread.index / warpgroup_threads]; }

}  // namespace gemmsmith::host
