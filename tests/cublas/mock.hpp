#pragma once

#include <cublas_v2.h>

namespace gemmsmith {

/// What the mock's GEMMs answer.
constexpr cublasStatus_t reached_mock = CUBLAS_STATUS_LICENSE_ERROR;

// Attributes of cuBLASLt that are newer than the headers may be. The mock keeps one value of each for all descriptors.
constexpr int alpha_batch_stride = 39;
constexpr int beta_batch_stride = 40;
constexpr int batch_invariance_flags = 41;
constexpr int batch_invariance_unset = 0x8000;

/// Of the mock's latest grouped call.
struct GroupsReceived {
  int count = 0;
  int first_m = 0;
  double first_alpha = 0;
  const void* a_pointers = nullptr;
};
GroupsReceived& groups_received();

}  // namespace gemmsmith
