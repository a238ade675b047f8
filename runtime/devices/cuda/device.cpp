// The cuda device: a GPU's primary context, which the CUDA runtime, PyTorch and CuPy also use.
#include "runtime/devices/device.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>

#include "generator/compile/nvrtc.hpp"
#include "generator/support/error.hpp"
#include "runtime/devices/captured_bytes.hpp"
#include "runtime/devices/cuda/driver.hpp"
#include "runtime/devices/cuda/tensor_map.hpp"

namespace gemmsmith {
namespace {

using cuda::address_of;
using cuda::driver;
using cuda::PrimaryContext;

constexpr double copy_share_of_peak = 0.9;

int device_count() {
  int count = 0;
  GS_CUDA_CALL(cuDeviceGetCount, &count);
  return count;
}

CUdevice device_at(int ordinal) {
  if (const int count = device_count(); ordinal >= count) {
    throw Error(ErrorKind::no_device, "there is no cuda:" + std::to_string(ordinal) +
                                          "; the driver's count of GPUs is " + std::to_string(count));
  }
  CUdevice device = 0;
  GS_CUDA_CALL(cuDeviceGet, &device, ordinal);
  return device;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  GS_CUDA_CALL(cuDeviceGetAttribute, &value, which, device);
  return value;
}

Target target_of(CUdevice device) {
  const int capability = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  Target target = target_for("sm_" + std::to_string(capability));
  target.sm_count = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  target.shared_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  target.l2_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);

  // Cards of one architecture differ: an H20 is an sm_90 like the H100, with its FP64 cut down, tensor cores and all.
  const int f32_to_f64 = attribute(device, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  if (f32_to_f64 > 2) target.f64_rate = std::min(target.f64_rate, target.f32_rate / f32_to_f64);

  const double transfers_per_us = 2e-3 * attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);  // two a cycle
  const double peak = transfers_per_us * attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  if (peak > 0) target.memory_bytes_per_us = copy_share_of_peak * peak;
  return target;
}

DeviceInfo info_of(int ordinal) {
  const CUdevice device = device_at(ordinal);
  std::array<char, 256> model{};
  GS_CUDA_CALL(cuDeviceGetName, model.data(), static_cast<int>(model.size()) - 1, device);
  std::size_t memory_bytes = 0;
  GS_CUDA_CALL(cuDeviceTotalMem, &memory_bytes, device);
  return {.name = "cuda:" + std::to_string(ordinal),
          .model = model.data(),
          .is_gpu = true,
          .ordinal = ordinal,
          .memory_bytes = static_cast<i64>(memory_bytes),
          .target = target_of(device)};
}

/// Lets this thread set things up while a stream is being captured, which would otherwise spoil the capture.
class RelaxedCapture {
 public:
  RelaxedCapture() { GS_CUDA_CALL(cuThreadExchangeStreamCaptureMode, &mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Destructors ignore the driver's results: at exit it may have shut down first.

void pop_context() {
  CUcontext popped = nullptr;
  driver().cuCtxPopCurrent(&popped);
}

template <class Destroy>
void while_current(const PrimaryContext& primary, const Destroy& destroy) {
  if (driver().cuCtxPushCurrent(primary.context) != CUDA_SUCCESS) return;
  destroy();
  pop_context();
}

struct PoolDeleter {
  void operator()(CUmemoryPool pool) const {
    while_current(primary, [pool] { driver().cuMemPoolDestroy(pool); });
  }

  const PrimaryContext& primary;
};

struct CudaFunction final : Function {
  CudaFunction(const PrimaryContext& owner, const std::string& code) : primary(owner) {
    GS_CUDA_CALL(cuModuleLoadData, &module, code.data());
  }
  ~CudaFunction() override {
    while_current(primary, [this] { driver().cuModuleUnload(module); });
  }

  const PrimaryContext& primary;
  CUmodule module = nullptr;
  CUfunction entry = nullptr;
  mutable std::atomic<int> resident_clusters = 0;  // asked once: a kernel has one shape of block and cluster
};

CUfunction entry_of(const Function& function) { return static_cast<const CudaFunction&>(function).entry; }

class LaunchConfig {
 public:
  LaunchConfig(const Launch& launch, Stream stream, bool dependent) {
    config_.gridDimX = launch.blocks;
    config_.blockDimX = launch.threads;
    config_.gridDimY = config_.gridDimZ = config_.blockDimY = config_.blockDimZ = 1;
    config_.sharedMemBytes = launch.shared_bytes;
    config_.hStream = static_cast<CUstream>(stream);
    config_.attrs = attributes_.data();
    if (launch.cluster > 1)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {static_cast<u32>(launch.cluster), 1, 1};
    if (dependent)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++];
    attribute.id = id;
    return attribute.value;
  }

  CUlaunchConfig config_{};
  std::array<CUlaunchAttribute, 2> attributes_{};
};

std::string describe(const char* call, const Launch& launch) {
  return std::string(call) + " for " + launch.kernel.name + " (" + std::to_string(launch.blocks) + " blocks of " +
         std::to_string(launch.threads) + " threads in clusters of " + std::to_string(launch.cluster) + ", " +
         std::to_string(launch.shared_bytes) + " shared bytes, " + std::to_string(launch.arguments.size()) +
         " bytes of arguments)";
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : info_(info_of(ordinal)), primary_(ordinal) {
    if (attribute(primary_.device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) create_pool();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::string compiler_identity() override { return nvrtc_identity(compiled_arch()); }

  std::string compile(const std::string& name, const std::string& source) override {
    return compile_cubin(name, source, compiled_arch()).code;
  }

  [[nodiscard]] std::string compiled_arch() const {
    return compilable_arch(info_.target.arch, info_.target.capability);
  }

  std::unique_ptr<Function> load(const std::string& name, const std::string& code) override {
    const DeviceScope scope(*this);
    const RelaxedCapture relaxed;
    auto function = std::make_unique<CudaFunction>(primary_, code);
    GS_CUDA_CALL(cuModuleGetFunction, &function->entry, function->module, name.c_str());
    int static_bytes = 0;
    GS_CUDA_CALL(cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->entry);
    GS_CUDA_CALL(cuFuncSetAttribute, function->entry, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                 info_.target.shared_bytes - static_bytes);
    return function;
  }

  /// Clusters cannot straddle the chip's groups of SMs, so fewer may fit than the count of SMs suggests.
  u32 persistent_blocks(const Function& function, const Launch& launch) override {
    if (launch.cluster == 1) return launch.blocks;
    std::atomic<int>& resident_clusters = static_cast<const CudaFunction&>(function).resident_clusters;
    if (resident_clusters == 0) {
      const DeviceScope scope(*this);
      const LaunchConfig config(launch, nullptr, false);
      const RelaxedCapture relaxed;
      int clusters = 0;
      cuda::check(driver().cuOccupancyMaxActiveClusters(&clusters, entry_of(function), config.get()),
                  describe("cuOccupancyMaxActiveClusters", launch).c_str());
      resident_clusters = std::max(clusters, 1);
    }
    return std::min<u32>(launch.blocks, resident_clusters * launch.cluster);
  }

  bool enter() override {
    CUcontext current = nullptr;
    GS_CUDA_CALL(cuCtxGetCurrent, &current);
    if (current == primary_.context) return false;
    GS_CUDA_CALL(cuCtxPushCurrent, primary_.context);
    return true;
  }

  void leave() noexcept override { pop_context(); }

  void encode_tensor_map(const TensorMapShape& shape, const void* address, kernels::TensorMap& map) override {
    cuda::encode_tensor_map(shape, address, map);
  }

  void launch(const Function& function, const Launch& launch, const std::byte* arguments, const Call& call) override {
    const LaunchConfig config(launch, call.stream, launch.starts_early && info_.target.has_dependent_launch);
    void* parameter = const_cast<std::byte*>(arguments);
    const CUresult result = driver().cuLaunchKernelEx(config.get(), entry_of(function), &parameter, nullptr);
    if (result != CUDA_SUCCESS) cuda::fail(result, describe("cuLaunchKernelEx", launch).c_str());
  }

  /// Outside a capture, the driver takes its own copy of pageable memory before it returns.
  void upload(void* target, std::span<const std::byte> bytes, Stream stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    GS_CUDA_CALL(cuStreamIsCapturing, static_cast<CUstream>(stream), &status);
    const std::byte* const source = status == CU_STREAM_CAPTURE_STATUS_NONE ? bytes.data() : captured_.keep(bytes);
    const RelaxedCapture relaxed;
    GS_CUDA_CALL(cuMemcpyHtoDAsync, address_of(target), source, bytes.size(), static_cast<CUstream>(stream));
  }

  void* acquire_workspace(i64 bytes, Stream stream) override {
    if (pool_ == nullptr) throw Error(ErrorKind::unsupported, info_.name + " has no memory pools; pass a workspace");
    const RelaxedCapture relaxed;  // another thread's capture would forbid it
    CUdeviceptr address = 0;
    GS_CUDA_CALL(cuMemAllocFromPoolAsync, &address, bytes, pool_.get(), static_cast<CUstream>(stream));
    return reinterpret_cast<void*>(address);
  }

  void release_workspace(void* workspace, Stream stream) override {
    const RelaxedCapture relaxed;
    GS_CUDA_CALL(cuMemFreeAsync, address_of(workspace), static_cast<CUstream>(stream));
  }

  void* allocate(i64 bytes) override {
    CUdeviceptr address = 0;
    GS_CUDA_CALL(cuMemAlloc, &address, bytes);
    return reinterpret_cast<void*>(address);
  }

  void deallocate(void* memory) override { GS_CUDA_CALL(cuMemFree, address_of(memory)); }

  void copy(void* target, const void* source, i64 bytes, Stream stream) override {
    GS_CUDA_CALL(cuMemcpyAsync, address_of(target), address_of(source), bytes, static_cast<CUstream>(stream));
    synchronize(stream);
  }

  void synchronize(Stream stream) override { GS_CUDA_CALL(cuStreamSynchronize, static_cast<CUstream>(stream)); }

  void copy_runs(void* target, const void* source, const Runs& runs, Stream stream) override {
    const i64 pitch_bytes = std::max(runs.target_pitch_bytes, runs.source_pitch_bytes);
    if (pitch_bytes == runs.bytes) return copy(target, source, runs.bytes * runs.count, stream);
    if (pitch_bytes > attribute(primary_.device, CU_DEVICE_ATTRIBUTE_MAX_PITCH)) {
      return Device::copy_runs(target, source, runs, stream);
    }
    const CUDA_MEMCPY2D request{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = address_of(source),
                                .srcPitch = static_cast<std::size_t>(runs.source_pitch_bytes),
                                .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstDevice = address_of(target),
                                .dstPitch = static_cast<std::size_t>(runs.target_pitch_bytes),
                                .WidthInBytes = static_cast<std::size_t>(runs.bytes),
                                .Height = static_cast<std::size_t>(runs.count)};
    GS_CUDA_CALL(cuMemcpy2DAsync, &request, static_cast<CUstream>(stream));
    synchronize(stream);
  }

  bool holds(const void* pointer) override {
    unsigned type = 0;  // stays so for memory that the driver does not know
    unsigned managed = 0;
    int ordinal = -1;
    std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    std::array<void*, 3> values{&type, &managed, &ordinal};
    GS_CUDA_CALL(cuPointerGetAttributes, values.size(), attributes.data(), values.data(), address_of(pointer));
    return managed != 0 || (type == CU_MEMORYTYPE_DEVICE && ordinal == info_.ordinal);
  }

 private:
  void create_pool() {
    const DeviceScope scope(*this);
    const RelaxedCapture relaxed;
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = primary_.device;
    CUmemoryPool pool = nullptr;
    GS_CUDA_CALL(cuMemPoolCreate, &pool, &properties);
    pool_.reset(pool);
    cuuint64_t keep_bytes = std::numeric_limits<cuuint64_t>::max();
    GS_CUDA_CALL(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_bytes);
    // Otherwise the pool may make one stream wait for another in order to reuse its memory.
    int allow = 0;
    GS_CUDA_CALL(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &allow);
  }

  DeviceInfo info_;
  PrimaryContext primary_;
  CapturedBytes captured_;
  std::unique_ptr<std::remove_pointer_t<CUmemoryPool>, PoolDeleter> pool_{nullptr, PoolDeleter{primary_}};
};

std::string driver_version() {
  int version = 0;
  GS_CUDA_CALL(cuDriverGetVersion, &version);
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace

std::unique_ptr<Device> make_cuda_device(int ordinal) { return std::make_unique<CudaDevice>(ordinal); }

std::vector<Component> list_cuda_components() {
  std::vector<Component> components;
  std::optional<Target> first;
  try {
    for (int ordinal = 0; ordinal < std::max(device_count(), 1); ++ordinal) {
      const DeviceInfo info = info_of(ordinal);
      if (ordinal == 0) first = info.target;
      components.push_back(
          {.available = true,
           .name = info.name,
           .detail = info.model + ", " + info.target.arch + ", " + std::to_string(info.target.sm_count) + " SMs, " +
                     std::to_string(info.memory_bytes >> 20) + " MiB, driver for CUDA " + driver_version()});
    }
  } catch (const Error& error) {
    components.push_back({.name = "cuda", .detail = error.what()});
  }

  Component compiler{.kind = Component::Kind::compiler, .name = "nvrtc"};
  try {
    compiler.detail =
        "NVRTC " + (first ? nvrtc_version_for(compilable_arch(first->arch, first->capability)) : nvrtc_version());
    compiler.available = true;
  } catch (const Error& error) {
    compiler.detail = error.what();
  }
  components.push_back(compiler);
  return components;
}

}  // namespace gemmsmith
