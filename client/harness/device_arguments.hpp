// Makes what a case's calls are given besides their operands: scalars, scales and arrays of pointers.
#pragma once

#include <deque>
#include <vector>

#include "client/harness/contender.hpp"
#include "client/harness/layout.hpp"

namespace gemmsmith::harness {

/// By its role, the address of each operand's origin, or null.
using Origins = std::array<const void*, tensor_count>;

class DeviceArguments {
 public:
  DeviceArguments(Testbed& testbed, const client::Case& the_case, const Layout& layout);

  /// Takes operands that lie as the layout says, and gives a call in the form that the case asks for, with no
  /// workspace. That stays valid as long as this does.
  Call bind(const Origins& origins);

 private:
  const void* upload(const void* source, i64 bytes);
  const void* table_of(Operand operand, const void* origin);

  Testbed& testbed_;
  std::vector<Memory> memory_;
  Call scalars_;  // with nothing else

  /// From the origin to each pointer of a batch or a list; none where the operand is given as it is.
  std::array<std::vector<i64>, operand_count> pointer_offsets_bytes_;
  bool tables_on_host_;
  std::deque<std::vector<const std::byte*>> host_tables_;
};

}  // namespace gemmsmith::harness
