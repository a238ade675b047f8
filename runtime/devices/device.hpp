// What the runtime needs from a device. Every method may be called from several threads at once, and fails by
// throwing `Error`.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/model/problem.hpp"
#include "generator/model/program.hpp"
#include "generator/model/target.hpp"

namespace gemmsmith {

using Stream = void*;

struct DeviceInfo {
  std::string name;  // such as cuda:0 or host:sm_90a
  std::string model;
  bool is_gpu = false;
  int ordinal = 0;
  i64 memory_bytes = 0;
  Target target;
};

/// A device or a compiler, found or not.
struct Component {
  enum class Kind { device, compiler };
  Kind kind = Kind::device;
  bool available = false;
  std::string name;
  std::string detail;  // model or version; if it is not available, why
};

/// One execution of a plan. With the problem's extents and strides it says which bytes a kernel may touch.
struct Call {
  const Problem* problem = nullptr;
  std::array<const void*, tensor_count> operands{};  // element (0, ..., 0); null for one that must not be read
  std::array<const void*, 2> scalars{};              // alpha and beta, if they are in device memory
  std::array<const void*, operand_count> scales{};   // null for one that is not given
  void* workspace = nullptr;
  i64 workspace_bytes = 0;  // what the program asked for
  Stream stream = nullptr;
  bool has_launched = false;  // one of its kernels is already queued

  [[nodiscard]] const void* start_of(Buffer buffer) const {
    const auto from = [buffer](Buffer first) { return static_cast<int>(buffer) - static_cast<int>(first); };
    if (buffer == Buffer::workspace) return workspace;
    if (buffer >= Buffer::scale_a) return scales[from(Buffer::scale_a)];
    return buffer >= Buffer::alpha ? scalars[from(Buffer::alpha)] : operands[from(Buffer::a)];
  }
};

/// Equal runs of bytes, such as a matrix's columns, and how far apart they start on each side of a copy.
struct Runs {
  i64 bytes = 0;
  i64 count = 0;
  i64 target_pitch_bytes = 0;
  i64 source_pitch_bytes = 0;
};

/// A loaded kernel. Only the device that made it looks inside, and that device outlives it.
class Function {
 public:
  Function() = default;
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;
};

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  // Kernels. The runtime caches them, in memory and on disk.

  /// The kernel if the device has it built in, else null.
  virtual std::unique_ptr<Function> prebuilt(const Kernel& /*kernel*/) { return nullptr; }

  /// All that decides a kernel's code besides its source: compiler, version, options, architecture.
  virtual std::string compiler_identity() = 0;

  /// `source` is flattened: it includes none of the project's headers.
  virtual std::string compile(const std::string& name, const std::string& source) = 0;

  /// Loads bytes from `compile`, perhaps another process's.
  virtual std::unique_ptr<Function> load(const std::string& name, const std::string& code) = 0;

  /// How many blocks of a persistent launch to start: at most those asked for, in whole clusters.
  virtual u32 persistent_blocks(const Function& /*function*/, const Launch& launch) { return launch.blocks; }

  // Executing. A GPU does these without locks, heap or waiting.

  /// Makes the device current for the calls below, and says whether `leave` has to undo that.
  virtual bool enter() { return false; }
  virtual void leave() noexcept {}

  virtual void encode_tensor_map(const TensorMapShape& shape, const void* address, kernels::TensorMap& map) = 0;

  /// `arguments` are the launch's with the slots filled, aligned to 128 bytes and valid until the return.
  virtual void launch(const Function& function, const Launch& launch, const std::byte* arguments, const Call& call) = 0;

  /// Queues a copy of these bytes as they are now. A graph that captures it keeps them as long as the device lasts.
  virtual void upload(void* target, std::span<const std::byte> bytes, Stream stream) {
    copy(target, bytes.data(), std::ssize(bytes), stream);
  }

  /// From a private pool, in stream order, aligned to `workspace_alignment`.
  virtual void* acquire_workspace(i64 bytes, Stream stream) = 0;
  virtual void release_workspace(void* workspace, Stream stream) = 0;

  // Memory for callers, aligned to 256 bytes. `copy` waits for itself.

  virtual void* allocate(i64 bytes) = 0;
  virtual void deallocate(void* memory) = 0;
  virtual void copy(void* target, const void* source, i64 bytes, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;

  virtual void copy_runs(void* target, const void* source, const Runs& runs, Stream stream) {
    for (i64 run = 0; run < runs.count; ++run) {
      copy(static_cast<std::byte*>(target) + run * runs.target_pitch_bytes,
           static_cast<const std::byte*>(source) + run * runs.source_pitch_bytes, runs.bytes, stream);
    }
  }

  /// Whether `pointer` is into this device's own memory, whoever allocated it.
  virtual bool holds(const void* /*pointer*/) { return false; }
};

/// Keeps a device current for a scope, then gives the thread back as it was.
class DeviceScope {
 public:
  explicit DeviceScope(Device& device) : entered_(device.enter() ? &device : nullptr) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (entered_ != nullptr) entered_->leave();
  }

 private:
  Device* entered_;
};

// Each back end opens its devices and lists them with its compiler. Listing never throws for what is missing.

std::unique_ptr<Device> make_cuda_device(int ordinal);
std::vector<Component> list_cuda_components();

std::unique_ptr<Device> make_hip_device(int ordinal);
std::vector<Component> list_hip_components();
std::vector<Component> list_hip_gpus();  // a part of that, which throws `no_device` if there is none

/// `arch` is the architecture to emulate, or empty for sm_90a.
std::unique_ptr<Device> make_host_device(std::string_view arch);
std::vector<Component> list_host_components();

}  // namespace gemmsmith
