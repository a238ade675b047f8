// The host device: the kernels of a GPU, compiled for the CPU and run on the emulator.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "generator/support/error.hpp"
#include "generator/support/fork.hpp"
#include "runtime/devices/device.hpp"
#include "runtime/devices/host/call_memory.hpp"
#include "runtime/devices/host/compiler.hpp"
#include "runtime/devices/host/instructions.hpp"
#include "runtime/devices/host/machine.hpp"
#include "runtime/devices/host/prebuilt.hpp"

namespace gemmsmith {
namespace host {
namespace {

using kernels::host::Entry;

/// So few that the blocks of a small problem still loop over several tiles.
constexpr u32 persistent_clusters = 3;

constexpr std::size_t allocation_alignment = 256;
static_assert(allocation_alignment % workspace_alignment == 0);

struct HostFunction final : Function {
  explicit HostFunction(const Entry* entry, std::shared_ptr<const void> code = nullptr)
      : entry(entry), code(std::move(code)) {}

  const Entry* entry;
  std::shared_ptr<const void> code;  // keeps it loaded
};

/// What all host devices have allocated: they share one memory, as the handles of one GPU do.
class Allocations {
 public:
  static Allocations& instance() {
    alignas(Allocations) static std::byte storage[sizeof(Allocations)];  // never destroyed: callers free at exit
    static auto* const allocations = new (storage) Allocations;
    return *allocations;
  }

  void add(const void* memory, i64 bytes) {
    const std::lock_guard lock(mutex_);
    ranges_[memory] = range_of(memory, bytes);
  }

  void remove(const void* memory) {
    const std::lock_guard lock(mutex_);
    ranges_.erase(memory);
  }

  bool contain(const void* pointer) {
    const std::lock_guard lock(mutex_);
    const auto after = ranges_.upper_bound(pointer);
    return after != ranges_.begin() && std::prev(after)->second.contains(range_of(pointer, 1));
  }

 private:
  std::mutex mutex_;
  std::map<const void*, ByteRange> ranges_;
};

/// What the driver would refuse.
void check_launch(const Launch& launch, const Entry& entry, const Target& target) {
  const auto require = [&](const char* what, i64 value, i64 least, i64 most) {
    if (value >= least && value <= most) return;
    fault("kernel {} is launched with {} {}, not {} to {}", launch.kernel.name, value, what, least, most);
  };
  require("threads", launch.threads, 1, std::min(entry.threads, 1024));
  require("blocks", launch.blocks, 1, (i64{1} << 31) - 1);
  require("blocks in a cluster", launch.cluster, 1, target.has_clusters ? 8 : 1);
  require("bytes of shared memory", launch.shared_bytes, 0, target.shared_bytes);
  if (launch.blocks % launch.cluster != 0) {
    fault("kernel {} is launched with {} blocks, not whole clusters of {}", launch.kernel.name, launch.blocks,
          launch.cluster);
  }
  require("bytes of arguments", std::ssize(launch.arguments), static_cast<i64>(entry.argument_bytes),
          max_argument_bytes);
}

class HostDevice final : public Device {
 public:
  explicit HostDevice(const Target& target)
      : info_{.name = "host:" + target.arch,
              .model = "emulated " + target.arch,
              .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
              .target = target} {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::unique_ptr<Function> prebuilt(const Kernel& kernel) override {
    const Entry* entry = find_prebuilt(kernel.name);
    return entry == nullptr ? nullptr : std::make_unique<HostFunction>(entry);
  }

  std::string compiler_identity() override {
    const std::lock_guard lock(mutex_);
    if (compiler_identity_.empty()) compiler_identity_ = host::compiler_identity();
    return compiler_identity_;
  }

  std::string compile(const std::string& name, const std::string& source) override {
    return compile_shared_object(name, source);
  }

  std::unique_ptr<Function> load(const std::string& name, const std::string& code) override {
    std::shared_ptr<const void> symbol = load_symbol(name, code);
    const auto* entry = static_cast<const Entry*>(symbol.get());
    *entry->calls = &instruction_table();
    return std::make_unique<HostFunction>(entry, std::move(symbol));
  }

  u32 persistent_blocks(const Function& /*function*/, const Launch& launch) override {
    return std::min(launch.blocks, persistent_clusters * launch.cluster);
  }

  void encode_tensor_map(const TensorMapShape& shape, const void* address, kernels::TensorMap& map) override {
    const TensorMap encoded = host::encode_tensor_map(shape, const_cast<void*>(address));
    map = {};
    std::memcpy(&map, &encoded, sizeof(encoded));
  }

  void launch(const Function& function, const Launch& launch, const std::byte* arguments, const Call& call) override {
    const ForkGuard guard;
    const Entry& entry = *static_cast<const HostFunction&>(function).entry;
    check_launch(launch, entry, info_.target);
    GlobalMemory memory = memory_of(call);
    // The first launch for a triangular A waits before it lets the next one start, and none of them writes A.
    std::optional<GlobalMemory> settled;
    if (call.problem->structure.triangular && call.has_launched) settled = memory_of(call, /*only_a=*/true);
    std::unique_ptr<Machine> machine = take_machine();
    machine->run({.kernel_name = launch.kernel.name,
                  .entry = &entry,
                  .arguments = {arguments, entry.argument_bytes},
                  .blocks = launch.blocks,
                  .threads = launch.threads,
                  .cluster = launch.cluster,
                  .shared_bytes = launch.shared_bytes,
                  .memory = &memory,
                  .settled_memory = settled ? &*settled : nullptr,
                  .target = &info_.target});
    const std::lock_guard lock(mutex_);
    idle_machines_.push_back(std::move(machine));
  }

  void* acquire_workspace(i64 bytes, Stream /*stream*/) override {
    return std::memset(allocate(bytes), poison_byte, bytes);
  }

  void release_workspace(void* workspace, Stream /*stream*/) override { deallocate(workspace); }

  void* allocate(i64 bytes) override {
    const ForkGuard guard;
    void* memory = nullptr;
    if (posix_memalign(&memory, allocation_alignment, std::max<i64>(bytes, 1)) != 0) {
      throw Error(ErrorKind::out_of_memory, text("the host device cannot allocate {} bytes", bytes));
    }
    Allocations::instance().add(memory, bytes);
    return memory;
  }

  void deallocate(void* memory) override {
    const ForkGuard guard;
    Allocations::instance().remove(memory);
    std::free(memory);
  }

  bool holds(const void* pointer) override {
    const ForkGuard guard;
    return Allocations::instance().contain(pointer);
  }

  void copy(void* target, const void* source, i64 bytes, Stream /*stream*/) override {
    if (bytes > 0) std::memmove(target, source, bytes);
  }

  void synchronize(Stream /*stream*/) override {}  // launches have finished when they return

 private:
  std::unique_ptr<Machine> take_machine() {
    const std::lock_guard lock(mutex_);
    if (idle_machines_.empty()) return std::make_unique<Machine>();
    std::unique_ptr<Machine> machine = std::move(idle_machines_.back());
    idle_machines_.pop_back();
    return machine;
  }

  DeviceInfo info_;
  std::mutex mutex_;
  std::string compiler_identity_;
  std::vector<std::unique_ptr<Machine>> idle_machines_;
};

}  // namespace
}  // namespace host

std::unique_ptr<Device> make_host_device(std::string_view arch) {
  return std::make_unique<host::HostDevice>(target_for(arch.empty() ? "sm_90a" : arch));
}

std::vector<Component> list_host_components() {
  Component compiler{.kind = Component::Kind::compiler, .name = "host C++"};
  try {
    compiler.detail = host::compiler_version();
    compiler.available = true;
  } catch (const Error& error) {
    compiler.detail = error.what();
  }
  return {
      {.available = true, .name = "host", .detail = "emulates sm_90a on the CPU, or another architecture as host:ARCH"},
      compiler};
}

}  // namespace gemmsmith
