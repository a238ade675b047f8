// How quick one routine of the program's BLAS is, by timing it. The count of cores would not tell: on the same CPU, the
// reference BLAS and a tuned one with threads are hundreds of times apart.
#pragma once

#include <array>
#include <atomic>
#include <functional>

#include "runtime/frontends/gemm/gemm.hpp"

namespace gemmsmith::blas {

class CpuRate {
 public:
  /// Runs the routine on square matrices, and returns its flops. `input` may stand for any that is read, and a scalar.
  using Sample = std::function<double(gemm::i64 order, const void* input, void* output)>;

  /// Times ever larger samples until one is that quick, or is long enough to show the BLAS at its best. So a quick
  /// BLAS is done with in microseconds. The first time of each order stands, and an answer therefore never changes.
  /// The longer the call would take on the device, the more a wrong answer costs, and the longer a sample has to be.
  bool reaches(double flops_per_us, double device_us, const char* name, gemmsmith_type type, const Sample& sample);

 private:
  struct Timing {
    float flops = 0;  // zero until it is timed
    float us = 0;
  };
  static constexpr std::array<gemm::i64, 6> orders{64, 128, 256, 512, 1024, 2048};

  static Timing time(gemm::i64 order, gemmsmith_type type, const Sample& sample);

  std::array<std::atomic<std::uint64_t>, orders.size()> timings_{};  // the bits of each
};

}  // namespace gemmsmith::blas
