// The hip device: an AMD GPU through the HIP runtime, whose memory and streams PyTorch and CuPy also use.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <tuple>

#include "generator/compile/gpu_compiler.hpp"
#include "generator/support/error.hpp"
#include "runtime/devices/captured_bytes.hpp"
#include "runtime/devices/device.hpp"
#include "runtime/devices/hip/runtime.hpp"

namespace gemmsmith {
namespace hip {
namespace {

int device_count() {
  int count = 0;
  GS_HIP_CALL(hipGetDeviceCount, &count);
  return count;
}

Target target_of(const hipDeviceProp_t& properties) {
#ifdef __HIP_PLATFORM_NVIDIA__
  // HIP has no calls for tensor maps, clusters or dependent launches, so the kernels are those of a GPU without them.
  Target target = target_for(properties.major >= 8 ? "sm_80" : "sm_50");
  target.arch = "sm_" + std::to_string(10 * properties.major + properties.minor);
#else
  // Code for gfx942 runs whatever the features that follow the name, as in gfx942:sramecc+:xnack-.
  const std::string_view name = properties.gcnArchName;
  Target target = target_for(name.substr(0, name.find(':')));
#endif
  target.sm_count = properties.multiProcessorCount;
  target.shared_bytes = static_cast<int>(properties.sharedMemPerBlock);
  // HIP does not report the cache behind the L2, and its memory clock says little of GDDR's rate.
  target.l2_bytes = std::max<i64>(target.l2_bytes, properties.l2CacheSize);
  return target;
}

DeviceInfo info_of(int ordinal) {
  if (const int count = device_count(); ordinal >= count) {
    throw Error(ErrorKind::no_device,
                "there is no hip:" + std::to_string(ordinal) + "; HIP's count of GPUs is " + std::to_string(count));
  }
  hipDeviceProp_t properties{};
  GS_HIP_CALL(hipGetDeviceProperties, &properties, ordinal);
  const Target target = target_of(properties);
  return {.name = "hip:" + std::to_string(ordinal),
          .model = properties.name[0] == '\0' ? target.arch : properties.name,
          .is_gpu = true,
          .ordinal = ordinal,
          .memory_bytes = static_cast<i64>(properties.totalGlobalMem),
          .target = target};
}

/// Lets this thread set things up while a stream is being captured, which would otherwise spoil the capture.
class RelaxedCapture {
 public:
  RelaxedCapture() { GS_HIP_CALL(hipThreadExchangeStreamCaptureMode, &mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { std::ignore = runtime().hipThreadExchangeStreamCaptureMode(&mode_); }

 private:
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

// Destructors ignore the runtime's results: at exit it may have shut down first.

struct HipFunction final : Function {
  explicit HipFunction(std::string object) : code(std::move(object)) {
    GS_HIP_CALL(hipModuleLoadData, &module, code.data());
  }
  ~HipFunction() override { std::ignore = runtime().hipModuleUnload(module); }

  std::string code;  // the runtime may go on reading it
  hipModule_t module = nullptr;
  hipFunction_t entry = nullptr;
};

class HipDevice final : public Device {
 public:
  explicit HipDevice(int ordinal) : info_(info_of(ordinal)) {}
  ~HipDevice() override { destroy(pool_); }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::string compiler_identity() override { return gpu_compiler_identity(info_.target.arch); }

  std::string compile(const std::string& name, const std::string& source) override {
    return compile_for_gpu(name, source, info_.target.arch).code;
  }

  std::unique_ptr<Function> load(const std::string& name, const std::string& code) override {
    const DeviceScope scope(*this);
    const RelaxedCapture relaxed;
    auto function = std::make_unique<HipFunction>(code);
    GS_HIP_CALL(hipModuleGetFunction, &function->entry, function->module, name.c_str());
    return function;
  }

  bool enter() override {
    int current = 0;
    GS_HIP_CALL(hipGetDevice, &current);
    // Even if it is current: on NVIDIA's platform this is what gives a new thread its context.
    GS_HIP_CALL(hipSetDevice, info_.ordinal);
    if (current == info_.ordinal) return false;
    callers_device_ = current;
    return true;
  }

  void leave() noexcept override { std::ignore = runtime().hipSetDevice(callers_device_); }

  void encode_tensor_map(const TensorMapShape& /*shape*/, const void* /*address*/,
                         kernels::TensorMap& /*map*/) override {
    throw Error(ErrorKind::unsupported, info_.name + " has no TMA");
  }

  void launch(const Function& function, const Launch& launch, const std::byte* arguments, const Call& call) override {
    // A grid has fewer than 2^32 threads. Kernels deal their work to however many blocks there are.
    const u32 blocks = std::min<u32>(launch.blocks, std::numeric_limits<u32>::max() / launch.threads);
    void* parameter = const_cast<std::byte*>(arguments);
    const hipError_t result = runtime().hipModuleLaunchKernel(
        static_cast<const HipFunction&>(function).entry, blocks, 1, 1, launch.threads, 1, 1, launch.shared_bytes,
        static_cast<hipStream_t>(call.stream), &parameter, nullptr);
    if (result == hipSuccess) return;
    fail(result, ("hipModuleLaunchKernel for " + launch.kernel.name + " (" + std::to_string(blocks) + " blocks of " +
                  std::to_string(launch.threads) + " threads, " + std::to_string(launch.shared_bytes) +
                  " shared bytes, " + std::to_string(launch.arguments.size()) + " bytes of arguments)")
                     .c_str());
  }

  /// Outside a capture, a copy from pageable memory is finished with it on returning.
  void upload(void* target, std::span<const std::byte> bytes, Stream stream) override {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    GS_HIP_CALL(hipStreamIsCapturing, static_cast<hipStream_t>(stream), &status);
    const std::byte* const source = status == hipStreamCaptureStatusNone ? bytes.data() : captured_.keep(bytes);
    GS_HIP_CALL(hipMemcpyAsync, target, source, bytes.size(), hipMemcpyDefault, static_cast<hipStream_t>(stream));
  }

  void* acquire_workspace(i64 bytes, Stream stream) override {
    const RelaxedCapture relaxed;  // another thread's capture would forbid it
    void* workspace = nullptr;
    GS_HIP_CALL(hipMallocFromPoolAsync, &workspace, bytes, pool(), static_cast<hipStream_t>(stream));
    if (workspace == nullptr) fail(hipErrorOutOfMemory, "hipMallocFromPoolAsync");  // up to ROCm 6.1 it claims success
    return workspace;
  }

  void release_workspace(void* workspace, Stream stream) override {
    const RelaxedCapture relaxed;
    GS_HIP_CALL(hipFreeAsync, workspace, static_cast<hipStream_t>(stream));
  }

  void* allocate(i64 bytes) override {
    void* memory = nullptr;
    GS_HIP_CALL(hipMalloc, &memory, bytes);
    return memory;
  }

  void deallocate(void* memory) override { GS_HIP_CALL(hipFree, memory); }

  void copy(void* target, const void* source, i64 bytes, Stream stream) override {
    GS_HIP_CALL(hipMemcpyAsync, target, source, bytes, hipMemcpyDefault, static_cast<hipStream_t>(stream));
    synchronize(stream);
  }

  void synchronize(Stream stream) override { GS_HIP_CALL(hipStreamSynchronize, static_cast<hipStream_t>(stream)); }

  void copy_runs(void* target, const void* source, const Runs& runs, Stream stream) override {
    const i64 pitch_bytes = std::max(runs.target_pitch_bytes, runs.source_pitch_bytes);
    if (pitch_bytes == runs.bytes) return copy(target, source, runs.bytes * runs.count, stream);
    if (pitch_bytes > std::numeric_limits<int>::max()) return Device::copy_runs(target, source, runs, stream);
    GS_HIP_CALL(hipMemcpy2DAsync, target, runs.target_pitch_bytes, source, runs.source_pitch_bytes, runs.bytes,
                runs.count, hipMemcpyDefault, static_cast<hipStream_t>(stream));
    synchronize(stream);
  }

  /// The kinds of memory were renumbered in ROCm 6, so this goes by the addresses that the memory has.
  bool holds(const void* pointer) override {
    hipPointerAttribute_t memory{};
    if (runtime().hipPointerGetAttributes(&memory, pointer) != hipSuccess) {
      std::ignore = runtime().hipGetLastError();  // older versions fail for memory that they do not know
      return false;
    }
    if (memory.devicePointer == nullptr) return false;
    return memory.isManaged != 0 || (memory.hostPointer == nullptr && memory.device == info_.ordinal);
  }

 private:
  /// HIP makes no pool while any stream is being captured, even for a relaxed thread. The default one serves until
  /// then.
  hipMemPool_t pool() {
    hipMemPool_t pool = pool_;
    if (pool != nullptr) return pool;
    hipMemPoolProps properties{};
    properties.allocType = hipMemAllocationTypePinned;
    properties.location.type = hipMemLocationTypeDevice;
    properties.location.id = info_.ordinal;
    const hipError_t result = runtime().hipMemPoolCreate(&pool, &properties);
    if (result != hipSuccess) std::ignore = runtime().hipGetLastError();
    if (result == hipErrorNotSupported) {
      throw Error(ErrorKind::unsupported, info_.name + " has no memory pools; pass a workspace");
    }
    if (result == hipErrorStreamCaptureUnsupported) {
      GS_HIP_CALL(hipDeviceGetDefaultMemPool, &pool, info_.ordinal);
      return pool;
    }
    check(result, "hipMemPoolCreate");
    if (hipMemPool_t rival = nullptr; !pool_.compare_exchange_strong(rival, pool)) {
      destroy(pool);
      return rival;
    }
    std::uint64_t keep_bytes = std::numeric_limits<std::uint64_t>::max();
    GS_HIP_CALL(hipMemPoolSetAttribute, pool, hipMemPoolAttrReleaseThreshold, &keep_bytes);
    // Otherwise the pool may make one stream wait for another in order to reuse its memory.
    int allow = 0;
    GS_HIP_CALL(hipMemPoolSetAttribute, pool, hipMemPoolReuseAllowInternalDependencies, &allow);
    return pool;
  }

  /// A capture forbids this too, and the pool is then left behind.
  static void destroy(hipMemPool_t pool) {
    if (pool != nullptr && runtime().hipMemPoolDestroy(pool) != hipSuccess) std::ignore = runtime().hipGetLastError();
  }

  static inline thread_local int callers_device_ = 0;  // scopes of different devices never nest

  DeviceInfo info_;
  CapturedBytes captured_;
  std::atomic<hipMemPool_t> pool_ = nullptr;  // made on first use
};

}  // namespace
}  // namespace hip

std::vector<Component> list_hip_gpus() {
  int version = 0;
  GS_HIP_CALL(hipRuntimeGetVersion, &version);
  std::vector<Component> devices;
  for (int ordinal = 0; ordinal < std::max(hip::device_count(), 1); ++ordinal) {
    const DeviceInfo info = hip::info_of(ordinal);
    devices.push_back({.available = true,
                       .name = info.name,
                       .detail = info.model + ", " + info.target.arch + ", " + std::to_string(info.target.sm_count) +
                                 " SMs, " + std::to_string(info.memory_bytes >> 20) + " MiB, HIP runtime " +
                                 std::to_string(version)});
  }
  return devices;
}

std::unique_ptr<Device> make_hip_device(int ordinal) { return std::make_unique<hip::HipDevice>(ordinal); }

}  // namespace gemmsmith
