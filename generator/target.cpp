#include "generator/target.hpp"

#include <charconv>

#include "generator/model/error.hpp"

namespace gemmsmith {
namespace {

constexpr int oldest_capability = 50;

/// 90 for "sm_90" and "sm_90a"; 0 for a name of another form.
int capability_of(std::string_view arch) {
  if (!arch.starts_with("sm_")) return 0;
  arch.remove_prefix(3);
  if (arch.ends_with('a')) arch.remove_suffix(1);
  int capability = 0;
  const auto [end, error] = std::from_chars(arch.begin(), arch.end(), capability);
  return error == std::errc{} && end == arch.end() ? capability : 0;
}

}  // namespace

Target target_for(std::string_view arch) {
  const int capability = capability_of(arch);
  if (capability < oldest_capability) {
    throw Error(ErrorKind::unsupported,
                "unknown architecture '" + std::string(arch) + "': expected a name such as sm_80 or sm_90a");
  }
  if (capability == 90) {
    return {.arch = "sm_90a",
            .sm_count = 132,
            .shared_bytes = 232448,
            .l2_bytes = i64{50} << 20,
            .memory_bytes_per_us = 3.0e6,
            .has_wgmma = true,
            .has_dependent_launch = true};
  }
  return {.arch = std::string(arch),
          .sm_count = 108,
          .shared_bytes = 48 << 10,
          .l2_bytes = i64{40} << 20,
          .memory_bytes_per_us = 1.4e6,
          .has_dependent_launch = capability > 90};
}

}  // namespace gemmsmith
