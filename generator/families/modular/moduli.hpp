// The moduli of a modular product, and the constants that its passes derive from them.
#pragma once

#include <vector>

#include "generator/kernels/modular/arguments.hpp"

namespace gemmsmith {

/// A complex number x + iy has two residues for each modulus, x + jy and x - jy, where j is a square root of -1.
struct Moduli {
  std::vector<kernels::ResidueArguments::Plane> planes;
  std::vector<kernels::RemainderArguments::Limbs> weights;
  kernels::RemainderArguments::Limbs product_limbs{};
  double product = 0;
};

const Moduli& moduli_for(bool complex);

}  // namespace gemmsmith
