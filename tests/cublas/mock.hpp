#pragma once

#include <cublas_v2.h>

namespace gemmsmith {

/// What the mock's GEMMs answer.
constexpr cublasStatus_t reached_mock = CUBLAS_STATUS_LICENSE_ERROR;

}  // namespace gemmsmith
