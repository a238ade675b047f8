// How much of memory a box of elements touches, for the cost models.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "generator/kernels/arguments.hpp"

namespace gemmsmith {

/// Up to a line of the L2. Plans promise 16 bytes by default, and such a pointer is nearly always an allocation's own.
inline int likely_alignment(int promised_bytes) { return promised_bytes >= 16 ? 128 : promised_bytes; }

/// The least that the L2 moves.
constexpr int sector_bytes = 32;

class Footprint {
 public:
  explicit Footprint(int unit_bytes) : unit_bytes_(unit_bytes) {}

  /// Repeats what is there `count` times, `step_bytes` apart.
  void add(i64 step_bytes, i64 count) {
    if (step_bytes == 0 || count <= 1 || rank_ == static_cast<int>(steps_.size())) return;
    int place = rank_++;
    for (; place > 0 && steps_[place - 1].bytes > std::abs(step_bytes); --place) steps_[place] = steps_[place - 1];
    steps_[place] = {std::abs(step_bytes), count};
  }

  /// The length of the contiguous stretches.
  [[nodiscard]] double run_bytes() const { return measure(0).bytes; }

  /// The expected number of aligned granules touched, if stretches start at multiples of `alignment_bytes`.
  [[nodiscard]] double granules(int granule_bytes, int alignment_bytes) const {
    const Stretches stretches = measure(granule_bytes);
    const double step = std::min(alignment_bytes, granule_bytes);
    const double each = (std::ceil(stretches.bytes / step) * step + granule_bytes - step) / granule_bytes;
    return stretches.count * each;
  }

 private:
  struct Step {
    i64 bytes;
    i64 count;
  };
  struct Stretches {
    double bytes;
    double count;
  };

  /// Steps of up to `gap_bytes` do not break a stretch.
  [[nodiscard]] Stretches measure(int gap_bytes) const {
    Stretches stretches{static_cast<double>(unit_bytes_), 1};
    for (int i = 0; i < rank_; ++i) {
      const auto bytes = static_cast<double>(steps_[i].bytes);
      const auto count = static_cast<double>(steps_[i].count);
      if (bytes <= std::max<double>(stretches.bytes, gap_bytes)) {
        stretches.bytes += bytes * (count - 1);
      } else {
        stretches.count *= count;
      }
    }
    return stretches;
  }

  int unit_bytes_;
  int rank_ = 0;
  std::array<Step, kernels::max_modes> steps_;
};

/// The larger of two times that overlap, plus a little when they are close, since overlap is never perfect.
inline double overlapped(double x, double y) { return std::sqrt(std::sqrt(x * x * x * x + y * y * y * y)); }

/// Likewise, for two times that overlap well.
inline double closely_overlapped(double x, double y) { return std::sqrt(overlapped(x * x, y * y)); }

}  // namespace gemmsmith
