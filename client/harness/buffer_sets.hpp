// The operands that contenders are timed on.
#pragma once

#include <vector>

#include "client/harness/device_arguments.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::harness {

/// Copies of a case's operands, full of normal random data: so many that a launch finds its own gone from the L2.
///
/// A triangular A may be applied to the same B thousands of times. So it is close to a matrix of signs, and in place
/// alpha has the size 1.
class BufferSets {
 public:
  BufferSets(Testbed& testbed, const gemmsmith_device_info& device, const client::Case& the_case, i64 workspace_bytes);
  BufferSets(const BufferSets&) = delete;
  BufferSets& operator=(const BufferSets&) = delete;

  /// One for each set. They share the workspace.
  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }

 private:
  std::vector<Memory> memory_;
  std::optional<DeviceArguments> arguments_;
  Scalar alpha_;
  std::vector<Call> calls_;
};

}  // namespace gemmsmith::harness
