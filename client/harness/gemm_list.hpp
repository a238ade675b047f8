// A ragged case or a list as GEMM calls, one for each group or member that has outputs.
#pragma once

#include <map>

#include "client/harness/contender.hpp"
#include "client/harness/gemm_call.hpp"

namespace gemmsmith::harness {

class GemmList {
 public:
  struct Entry {
    GemmCall gemm;
    std::array<i64, operand_count> origins{};  // in elements from the case's operands, or from a list's first member
    i64 number = 0;                            // of its group or member
  };

  /// Throws `unsupported`, saying why, unless each is one GEMM.
  GemmList(Testbed& testbed, const client::Case& the_case);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// An entry's share of a call of the case. The first time that it meets a list's pointers on the device, it waits for
  /// a copy of them.
  Call call_of(std::size_t entry, Call whole);

 private:
  const void* pointer_of(const Entry& entry, Operand operand, const void* given);

  Testbed& testbed_;
  std::vector<Entry> entries_;
  std::array<int, operand_count> element_bytes_{};
  std::optional<i64> members_;
  bool device_pointers_ = false;
  std::map<const void*, std::vector<const void*>> copies_;  // of arrays of pointers on the device
};

}  // namespace gemmsmith::harness
