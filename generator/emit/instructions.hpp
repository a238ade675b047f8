// Instruction wrappers that are too repetitive to write by hand.
#pragma once

#include <string>

#include "generator/kernels/type.hpp"

namespace gemmsmith {

/// The CUDA specialisation of `kernels::Wgmma<a, b, n>`, to follow the includes of a unit. Other compilers skip it.
std::string wgmma_wrapper(Type a, Type b, int n);

}  // namespace gemmsmith
