#include "runtime/frontends/blas/cpu_rate.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <limits>
#include <vector>

namespace gemmsmith::blas {
namespace {

// A sample that shows a BLAS at its best. Waking a hundred threads is a small part of the first length on an idle
// machine, and of the second on a busy or virtual one, where it can take a tick of the scheduler.
constexpr double long_sample_us = 2000;
constexpr double longest_sample_us = 20'000;

/// The first may have to start threads and touch buffers, and any may be interrupted.
constexpr int runs_of_a_sample = 3;

/// In every byte, it makes a number of each type that is so small that a unit triangle of it is well conditioned, and
/// so large that no result leaves the normal numbers, outside which some CPUs are slow.
constexpr unsigned char sample_byte = 0x3A;

}  // namespace

CpuRate::Timing CpuRate::time(gemm::i64 order, gemmsmith_type type, const Sample& sample) {
  const std::vector<unsigned char> input(order * order * gemm::bytes_of(type), sample_byte);
  std::vector<unsigned char> output = input;
  Timing best{.us = std::numeric_limits<float>::max()};
  for (int run = 0; run < runs_of_a_sample; ++run) {
    const auto start = std::chrono::steady_clock::now();
    best.flops = static_cast<float>(sample(order, input.data(), output.data()));
    const std::chrono::duration<float, std::micro> took = std::chrono::steady_clock::now() - start;
    best.us = std::min(best.us, took.count());
  }
  return best;
}

// Threads that come at once each time it, and none waits: the one that it waited for might be waiting for it.
bool CpuRate::reaches(double flops_per_us, double device_us, const char* name, gemmsmith_type type,
                      const Sample& sample) {
  for (std::size_t i = 0; i < orders.size(); ++i) {
    if (std::uint64_t untimed = 0; timings_[i] == untimed) {
      const Timing fresh = time(orders[i], type, sample);
      if (timings_[i].compare_exchange_strong(untimed, std::bit_cast<std::uint64_t>(fresh)) && gemm::is_logging()) {
        std::fprintf(stderr, "gemmsmith: %s: the program's BLAS does %.1f GFLOP/s at order %ld\n", name,
                     fresh.flops / fresh.us / 1000, orders[i]);
      }
    }
    const auto timing = std::bit_cast<Timing>(timings_[i].load());
    if (timing.flops >= flops_per_us * timing.us) return true;
    if (timing.us >= std::clamp(device_us, long_sample_us, longest_sample_us)) break;
  }
  return false;
}

}  // namespace gemmsmith::blas
