// The HIP runtime, opened by name on first use so that nothing links it. Only for builds with GEMMSMITH_WITH_HIP.
//
//   GS_HIP_CALL(hipMalloc, &memory, bytes);               throws an Error that names the call and the cause
//   hipError_t result = hip::runtime().hipFree(memory);   for destructors and expected failures
#pragma once

#ifdef __HIP_PLATFORM_NVIDIA__
#include "runtime/devices/hip/nvidia_platform.hpp"
#else
#include <hip/hip_runtime_api.h>
#endif

#include <type_traits>

// To use another function, add it here. The header renames some to their newest version, and that is the one looked up.
// clang-format off
#define GS_HIP_FUNCTIONS(X)                                                                                           \
  X(hipGetErrorName) X(hipGetLastError) X(hipRuntimeGetVersion) X(hipGetDeviceCount) X(hipGetDeviceProperties)        \
  X(hipGetDevice) X(hipSetDevice) X(hipDeviceSynchronize)                                                             \
  X(hipModuleLoadData) X(hipModuleUnload) X(hipModuleGetFunction) X(hipModuleLaunchKernel)                            \
  X(hipFree) X(hipMemcpyAsync) X(hipMemcpy2DAsync) X(hipMemsetAsync) X(hipPointerGetAttributes)                       \
  X(hipMemPoolCreate) X(hipMemPoolDestroy) X(hipMemPoolSetAttribute) X(hipDeviceGetDefaultMemPool) X(hipFreeAsync)    \
  X(hipStreamCreateWithFlags) X(hipStreamDestroy) X(hipStreamSynchronize) X(hipStreamIsCapturing)                     \
  X(hipStreamBeginCapture) X(hipStreamEndCapture) X(hipThreadExchangeStreamCaptureMode)                               \
  X(hipEventCreate) X(hipEventDestroy) X(hipEventRecord) X(hipEventElapsedTime)                                       \
  X(hipGraphInstantiateWithFlags) X(hipGraphLaunch) X(hipGraphExecDestroy) X(hipGraphDestroy)
// clang-format on

namespace gemmsmith::hip {

/// A function that the installed runtime lacks returns hipErrorNotSupported.
struct Runtime {
#define GS_DECLARE(name) std::decay_t<decltype(::name)> name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  GS_HIP_FUNCTIONS(GS_DECLARE)
#undef GS_DECLARE
  // The header overloads these two with templates.
  hipError_t (*hipMalloc)(void**, size_t) = nullptr;
  hipError_t (*hipMallocFromPoolAsync)(void**, size_t, hipMemPool_t, hipStream_t) = nullptr;
};

/// Opens the runtime once. Throws `no_device`, saying why, if it is missing or finds no GPU.
const Runtime& runtime();

/// Throws `out_of_memory` or `device_failure`.
[[noreturn]] void fail(hipError_t result, const char* call);

inline void check(hipError_t result, const char* call) {
  if (result != hipSuccess) fail(result, call);
}

}  // namespace gemmsmith::hip

#define GS_HIP_CALL(name, ...) ::gemmsmith::hip::check(::gemmsmith::hip::runtime().name(__VA_ARGS__), #name)
