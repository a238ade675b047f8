// Addresses along modes that only the launch knows.
#pragma once

#include "../addressing.hpp"
#include "../numbers.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

GS_DEVICE Vector<i64, 2> offsets_of(const ModeList& list, int number) {
  Vector<i64, 2> offsets{};
  GS_ROLLED
  for (int i = 0; i < list.rank; ++i) {
    const int index = take_remainder(number, list.modes[i].extent);
    offsets.at[0] += index * list.modes[i].stride_bytes[0];
    offsets.at[1] += index * list.modes[i].stride_bytes[1];
  }
  return offsets;
}

}  // namespace gemmsmith::kernels
