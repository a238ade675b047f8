// cuBLAS has no way to ask for a handle's workspace, so the calls that change it are watched.
#pragma once

#include <cublas_v2.h>

#include "runtime/frontends/gemm/gemm.hpp"

namespace gemmsmith::cublas {

struct Workspace {
  void* memory = nullptr;
  gemm::i64 bytes = 0;
};

/// Empty unless the program has given the handle one.
Workspace workspace_of(cublasHandle_t handle);

}  // namespace gemmsmith::cublas
