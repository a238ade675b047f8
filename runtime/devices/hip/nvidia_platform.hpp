// HIP's header for its NVIDIA platform, on which an NVIDIA GPU can check the hip device.
//
// HIP 5.2, which Debian has, predates CUDA 13. The names that CUDA has dropped since are given harmless meanings while
// the header is read, and the names that the header lacks are added after it.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <hip/hip_version.h>

#if HIP_VERSION_MAJOR > 5 || CUDA_VERSION < 13000
#include <hip/hip_runtime_api.h>
#else

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's and HIP's
struct OlderDeviceProperties : cudaDeviceProp {
  int clockRate = 0, memoryClockRate = 0, computeMode = 0;
  int kernelExecTimeoutEnabled = 0, cooperativeMultiDeviceLaunch = 0;
};
#define cudaDeviceProp OlderDeviceProperties
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrMax
#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED
#define GS_DROPPED(...) cudaErrorNotSupported
#define cudaBindTexture GS_DROPPED
#define cudaBindTexture2D GS_DROPPED
#define cudaGetTextureAlignmentOffset GS_DROPPED
#define cudaLaunchCooperativeKernelMultiDevice GS_DROPPED
#define cudaMemAdvise GS_DROPPED
#define cudaMemPrefetchAsync GS_DROPPED

#include <hip/hip_runtime_api.h>

#define hipMemAllocationTypePinned cudaMemAllocationTypePinned
#define hipMemLocationTypeDevice cudaMemLocationTypeDevice
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#define hipMemPoolReuseAllowInternalDependencies cudaMemPoolReuseAllowInternalDependencies

// It has the calls for graphs only if nvcc reads it.
template <auto Function, class... Arguments>
hipError_t call_cuda(Arguments... arguments) {
  return hipCUDAErrorTohipError(Function(arguments...));
}
constexpr auto hipThreadExchangeStreamCaptureMode =
    call_cuda<cudaThreadExchangeStreamCaptureMode, hipStreamCaptureMode*>;
constexpr auto hipStreamBeginCapture = call_cuda<cudaStreamBeginCapture, hipStream_t, hipStreamCaptureMode>;
constexpr auto hipStreamIsCapturing = call_cuda<cudaStreamIsCapturing, hipStream_t, hipStreamCaptureStatus*>;
constexpr auto hipStreamEndCapture = call_cuda<cudaStreamEndCapture, hipStream_t, hipGraph_t*>;
constexpr auto hipGraphInstantiateWithFlags =
    call_cuda<cudaGraphInstantiateWithFlags, hipGraphExec_t*, hipGraph_t, unsigned long long>;
constexpr auto hipGraphLaunch = call_cuda<cudaGraphLaunch, hipGraphExec_t, hipStream_t>;
constexpr auto hipGraphExecDestroy = call_cuda<cudaGraphExecDestroy, hipGraphExec_t>;
constexpr auto hipGraphDestroy = call_cuda<cudaGraphDestroy, hipGraph_t>;
// NOLINTEND(readability-identifier-naming)

#endif
