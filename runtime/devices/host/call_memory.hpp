// The memory that the kernels of one call may touch: its operands' elements, its scalars and its workspace.
#pragma once

#include "runtime/devices/device.hpp"
#include "runtime/devices/host/global_memory.hpp"

namespace gemmsmith::host {

/// `only_a` leaves out the workspace and the other operands, but not the scalars or the arrays of pointers.
GlobalMemory memory_of(const Call& call, bool only_a = false);

}  // namespace gemmsmith::host
