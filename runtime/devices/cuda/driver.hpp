// The CUDA driver, opened by name on first use so that nothing links it. Only for builds with GEMMSMITH_WITH_CUDA.
//
//   GS_CUDA_CALL(cuMemAlloc, &address, bytes);          throws an Error that names the call and the cause
//   CUresult result = cuda::driver().cuMemFree(address);   for destructors and expected failures
#pragma once

#include <cuda.h>

// From CUDA 13 on, cuda.h asks for a version that drivers before 12.8 lack. All have the first.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;  // NOLINT(readability-identifier-naming)
#endif

// To use another function, add it here. cuda.h renames many to their newest version, and that is the one looked up.
// clang-format off
#define GS_CUDA_DRIVER_FUNCTIONS(X)                                                                                   \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString)                                               \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem)                   \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                                                            \
  X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize)                    \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute)            \
  X(cuOccupancyMaxActiveClusters) X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuTensorMapEncodeTiled)                     \
  X(cuMemAlloc) X(cuMemFree) X(cuMemGetInfo) X(cuMemcpyAsync) X(cuMemcpy2DAsync) X(cuMemsetD8Async)                   \
  X(cuPointerGetAttributes) X(cuMemcpyHtoDAsync) X(cuStreamIsCapturing)                                               \
  X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolSetAttribute) X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync)        \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize)                                                         \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuThreadExchangeStreamCaptureMode)                                  \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventElapsedTime)                                           \
  X(cuGraphInstantiateWithFlags) X(cuGraphUpload) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuGraphDestroy)
// clang-format on

namespace gemmsmith::cuda {

/// A function that the installed driver lacks returns CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER.
struct Driver {
#define GS_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  GS_CUDA_DRIVER_FUNCTIONS(GS_DECLARE)
#undef GS_DECLARE
};

/// Opens and initialises the driver once. Throws `no_device`, saying why, where that fails.
const Driver& driver();

/// Throws `out_of_memory` or `device_failure`.
[[noreturn]] void fail(CUresult result, const char* call);

inline void check(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) fail(result, call);
}

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

/// Keeps a GPU's primary context alive, without making it current.
struct PrimaryContext {
  explicit PrimaryContext(int ordinal);
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;
  ~PrimaryContext() { driver().cuDevicePrimaryCtxRelease(device); }

  CUdevice device = 0;
  CUcontext context = nullptr;
};

}  // namespace gemmsmith::cuda

#define GS_CUDA_CALL(name, ...) ::gemmsmith::cuda::check(::gemmsmith::cuda::driver().name(__VA_ARGS__), #name)
