// Writes the unit that is compiled for a kernel: its constants, its parts and its entry point.
#pragma once

#include "generator/kernels/direct_spec.hpp"
#include "generator/kernels/tiled/spec.hpp"
#include "generator/program.hpp"
#include "generator/solution.hpp"

namespace gemmsmith {

Kernel tiled_kernel(Family family, const kernels::TiledSpec& spec);

Kernel direct_kernel(const kernels::DirectSpec& spec);

}  // namespace gemmsmith
