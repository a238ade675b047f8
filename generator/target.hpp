// What the generator knows about the GPU that it writes kernels for.
#pragma once

#include <string>
#include <string_view>

#include "generator/kernels/base.hpp"

namespace gemmsmith {

struct Target {
  std::string arch;  // as the compiler spells it, such as sm_90a
  int sm_count = 0;
  int shared_bytes = 0;  // the most that one block may have
  i64 l2_bytes = 0;
  double memory_bytes_per_us = 0;  // of a large copy, reads and writes together
  bool has_wgmma = false;          // and with it TMA, clusters and the m16n8k8 f64 instruction
  bool has_dependent_launch = false;
};

/// The best-known card of an architecture; a device overwrites the sizes with its own. Any `sm_NN` is accepted.
/// Throws `unsupported` for other names.
Target target_for(std::string_view arch);

}  // namespace gemmsmith
