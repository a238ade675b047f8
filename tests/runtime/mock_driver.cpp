#include "tests/runtime/mock_driver.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

namespace gemmsmith::mock_driver {
namespace {

struct State {
  std::mutex mutex;
  Machine machine;
  bool has_started = false;
  std::vector<Call> calls;
  int failing_call = 0;
  CUresult failure = CUDA_SUCCESS;
  bool has_loaded_strictly = false;
  bool has_shut_down = false;
  int live_objects = 0;
  std::array<char, 2> contexts{};  // only their addresses matter
};

State& state() {
  static State& only = *new State;
  return only;
}

CUcontext current() { return context_stack().empty() ? nullptr : context_stack().back(); }

/// Records the call, and does `work` unless the call is to fail.
template <class Work>
CUresult answer(const char* name, const Work& work, CUstream stream = nullptr) {
  const std::scoped_lock lock(state().mutex);
  if (state().has_shut_down) return CUDA_ERROR_DEINITIALIZED;
  state().calls.push_back({name, stream});
  if (std::ssize(state().calls) == state().failing_call) return state().failure;
  work();
  return CUDA_SUCCESS;
}

template <class Work>
CUresult answer_in_context(const char* name, const Work& work, CUstream stream = nullptr) {
  const bool is_primary = current() == primary_context(0) || current() == primary_context(1);
  return is_primary ? answer(name, work, stream) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult give_back() {
  const std::scoped_lock lock(state().mutex);
  if (state().has_shut_down) return CUDA_ERROR_DEINITIALIZED;
  --state().live_objects;
  return CUDA_SUCCESS;
}

/// An object is the context that it was made in.
template <class Object>
void create(Object* object) {
  ++state().live_objects;
  *object = reinterpret_cast<Object>(current());
}

void allocate(CUdeviceptr* address, std::size_t bytes) {
  ++state().live_objects;
  *address = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes / 256 + 1) * 256));
}

void* pointer_to(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT(*-no-int-to-ptr)

int attribute_of(CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return machine().capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return machine().capability % 10;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return machine().f32_to_f64_ratio;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 132;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 << 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 50 << 20;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return 1;
    default: return 0;
  }
}

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

constexpr auto nothing = [] {};

}  // namespace

Machine& machine() { return state().machine; }

bool has_started() { return state().has_started; }

std::vector<Call> take_calls() {
  const std::scoped_lock lock(state().mutex);
  return std::exchange(state().calls, {});
}

void fail_call(int number, CUresult result) {
  take_calls();
  state().failing_call = number;
  state().failure = result;
}

void shut_down() { state().has_shut_down = true; }

bool has_loaded_strictly() { return state().has_loaded_strictly; }

int live_objects() { return state().live_objects; }

CUcontext primary_context(int ordinal) { return reinterpret_cast<CUcontext>(&state().contexts.at(ordinal)); }

std::vector<CUcontext>& context_stack() {
  thread_local std::vector<CUcontext> stack;
  return stack;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  state().has_started = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = machine().cuda_version;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult /*result*/, const char** name) {
  *name = "MOCK_ERROR";
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*result*/, const char** text) {
  *text = "as the mock was told";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return answer("cuDeviceGetCount", [&] { *count = 2; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return answer("cuDeviceGet", [&] { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  return answer("cuDeviceGetName", [&] { std::strncpy(name, machine().model.c_str(), length); });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) {
  return answer("cuDeviceTotalMem", [&] { *bytes = std::size_t{80} << 30; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  return answer("cuDeviceGetAttribute", [&] { *value = attribute_of(which); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer("cuDevicePrimaryCtxRetain", [&] {
    ++state().live_objects;
    *context = primary_context(device);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) { return give_back(); }

CUresult cuDevicePrimaryCtxGetState(CUdevice /*device*/, unsigned* /*flags*/, int* active) {
  return answer("cuDevicePrimaryCtxGetState", [&] { *active = 1; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer("cuCtxGetCurrent", [&] { *context = current(); });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return answer("cuCtxGetId", [&] { *id = reinterpret_cast<unsigned long long>(context); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return answer("cuCtxGetDevice", [&] { *device = current() == primary_context(1) ? 1 : 0; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (state().has_shut_down) return CUDA_ERROR_DEINITIALIZED;
  context_stack().push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = context_stack().at(context_stack().size() - 1);
  context_stack().pop_back();
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*code*/) {
  return answer_in_context("cuModuleLoadData", [&] {
    create(module);
    state().has_loaded_strictly |= capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  });
}

CUresult cuModuleUnload(CUmodule /*module*/) { return give_back(); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* /*name*/) {
  return answer_in_context("cuModuleGetFunction", [&] { *function = reinterpret_cast<CUfunction>(module); });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute /*which*/, CUfunction /*function*/) {
  return answer_in_context("cuFuncGetAttribute", [&] { *value = 0; });
}

CUresult cuFuncSetAttribute(CUfunction /*function*/, CUfunction_attribute /*which*/, int /*value*/) {
  return answer_in_context("cuFuncSetAttribute", nothing);
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction /*function*/, const CUlaunchConfig* /*config*/) {
  return answer_in_context("cuOccupancyMaxActiveClusters", [&] { *clusters = 64; });
}

CUresult cuTensorMapEncodeTiled(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*, const cuuint64_t*,
                                const cuuint64_t*, const cuuint32_t*, const cuuint32_t*, CUtensorMapInterleave,
                                CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return answer_in_context("cuTensorMapEncodeTiled", nothing);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** /*arguments*/, void** /*extra*/) {
  if (reinterpret_cast<CUcontext>(function) != current()) return CUDA_ERROR_INVALID_CONTEXT;
  return answer("cuLaunchKernelEx", nothing, config->hStream);
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* /*properties*/) {
  return answer_in_context("cuMemPoolCreate", [&] { create(pool); });
}

CUresult cuMemPoolDestroy(CUmemoryPool /*pool*/) { return give_back(); }

CUresult cuMemPoolSetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute /*which*/, void* /*value*/) {
  return answer("cuMemPoolSetAttribute", nothing);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool /*pool*/, CUstream stream) {
  return answer_in_context(
      "cuMemAllocFromPoolAsync", [&] { allocate(address, bytes); }, stream);
}

/// The memory is freed even if the call is to fail, since the caller could do no more about it.
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  std::free(pointer_to(address));
  give_back();
  return answer_in_context("cuMemFreeAsync", nothing, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  return answer_in_context(
      "cuMemcpyAsync", [&] { std::memcpy(pointer_to(target), pointer_to(source), bytes); }, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, std::size_t bytes, CUstream stream) {
  return answer_in_context("cuMemcpyHtoDAsync", [&] { std::memcpy(pointer_to(target), source, bytes); }, stream);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return answer_in_context("cuStreamIsCapturing", [&] { *status = CU_STREAM_CAPTURE_STATUS_NONE; }, stream);
}

CUresult cuStreamSynchronize(CUstream stream) { return answer_in_context("cuStreamSynchronize", nothing, stream); }

// Drivers before CUDA 12.8 have it only under this name.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* ms, CUevent /*start*/, CUevent /*end*/) {
  return answer("cuEventElapsedTime", [&] { *ms = 1; });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

}  // namespace gemmsmith::mock_driver
