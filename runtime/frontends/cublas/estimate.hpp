// How long cuBLAS is expected to take, to set against gemmsmith's own prediction. It needs no plan.
#pragma once

#include <optional>

#include "runtime/frontends/cublas/task.hpp"

namespace gemmsmith::cublas {

struct Estimate {
  double cublas_us = 0;
  double floor_us = 0;  // which no kernel of gemmsmith's beats
};

/// None for a GPU whose rates are not known.
std::optional<Estimate> estimate(const gemm::Gemm& gemm, const gemmsmith_device_info& device);

/// For a task that is not a usual one: whether it is of a kind that cuBLAS is slow at, whatever its size.
bool is_expected_to_win(const Task& task, const gemmsmith_device_info& device);

}  // namespace gemmsmith::cublas
