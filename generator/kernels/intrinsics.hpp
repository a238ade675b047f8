// Every instruction that plain C++ cannot express. Code above this layer names no vendor.
//
// intrinsics/cuda*.hpp document each function; intrinsics/host.hpp gives the same names to the emulator.
#pragma once

#include "base.hpp"

#if GS_CUDA
#include "intrinsics/cuda.hpp"
#include "intrinsics/cuda_async.hpp"
#include "intrinsics/cuda_matrix.hpp"
#else
#include "intrinsics/host.hpp"
#endif
