// Every instruction that plain C++ cannot express. Code above this layer names no vendor.
//
// intrinsics/cuda*.hpp document each function; hip*.hpp give the same names to AMD GPUs, and host.hpp to the emulator.
#pragma once

#include "base.hpp"

#if GS_CUDA
#include "intrinsics/cuda.hpp"
#include "intrinsics/cuda_async.hpp"
#include "intrinsics/cuda_matrix.hpp"
#elif GS_HIP
#include "intrinsics/hip.hpp"
#include "intrinsics/hip_absent.hpp"
#include "intrinsics/hip_matrix.hpp"
#else
#include "intrinsics/host.hpp"
#endif

namespace gemmsmith::kernels {

/// No instruction moves across this. AMD's compiler would otherwise start so many loads early that it spills.
GS_DEVICE void fence_schedule() {
#if GS_HIP
  __builtin_amdgcn_sched_barrier(0);
#endif
}

}  // namespace gemmsmith::kernels
