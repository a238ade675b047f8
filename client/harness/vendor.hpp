// A GPU maker's own libraries, which are the baseline.
#pragma once

#include <memory>
#include <vector>

#include "client/harness/contender.hpp"
#include "client/harness/testbed.hpp"
#include "client/spec/case.hpp"

namespace gemmsmith::harness {

constexpr i64 vendor_workspace_bytes = i64{64} << 20;  // twice what cuBLAS asks for on Hopper

class Vendor {
 public:
  virtual ~Vendor() = default;

  /// The ways in which the library offers to run the case; some may yet refuse when called. Each is given a set of
  /// operands outside a graph before it is within one. They must not outlive the vendor or the testbed. Throws
  /// `unsupported`, saying why, if there are none.
  virtual std::vector<Contender> contenders(Testbed& testbed, const client::Case& the_case) = 0;
};

/// cuBLAS, cuBLASLt and cuSPARSE on the current device. Throws `unsupported` if cuBLAS is not installed.
std::unique_ptr<Vendor> open_cublas();

/// cuSPARSE alone, likewise.
std::unique_ptr<Vendor> open_cusparse();

/// rocBLAS, likewise.
std::unique_ptr<Vendor> open_rocblas();

}  // namespace gemmsmith::harness
