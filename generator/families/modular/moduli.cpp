#include "generator/families/modular/moduli.hpp"

#include <array>
#include <span>

namespace gemmsmith {
namespace {

using kernels::RemainderArguments;
using kernels::ResidueArguments;
using Wide = __uint128_t;

// The largest that are coprime, and of those the largest in which -1 has a square root. Both products have 118 bits.
constexpr std::array real_moduli{256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197};
constexpr std::array complex_moduli{241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97};
static_assert(real_moduli.size() == kernels::plane_count(false) &&
              2 * complex_moduli.size() == kernels::plane_count(true));

template <class Holds>
int first_that(const Holds& holds) {
  int x = 1;
  while (!holds(x)) ++x;
  return x;
}

RemainderArguments::Limbs limbs_of(Wide number) {
  RemainderArguments::Limbs limbs{};
  for (double& limb : limbs.at) {
    limb = static_cast<double>(number % (Wide{1} << RemainderArguments::limb_bits));
    number >>= RemainderArguments::limb_bits;
  }
  return limbs;
}

/// `root` stands for i.
ResidueArguments::Plane plane_of(int modulus, int root) {
  ResidueArguments::Plane plane{modulus, ~0U / modulus, {}};
  for (int i = 0; i < 2 * ResidueArguments::limbs; ++i) {
    const i64 power = (i64{1} << i % ResidueArguments::limbs * ResidueArguments::limb_bits) % modulus;
    const i64 factor = i < ResidueArguments::limbs ? power : power * root;
    plane.factors[i] = static_cast<int>((factor + modulus / 2) % modulus) - modulus / 2;
  }
  return plane;
}

Moduli make_moduli(std::span<const int> all, bool complex) {
  Wide product = 1;
  for (const int modulus : all) product *= modulus;
  Moduli moduli{.product_limbs = limbs_of(product), .product = static_cast<double>(product)};
  for (const int modulus : all) {
    // A multiple of the other moduli, which this one takes for 1 / divisor.
    const auto add = [&](int root, int divisor) {
      const Wide others = product / modulus;
      moduli.planes.push_back(plane_of(modulus, root));
      moduli.weights.push_back(
          limbs_of(others * first_that([&](int x) { return others % modulus * x * divisor % modulus == 1; })));
    };
    if (complex) {
      const int root = first_that([&](int x) { return (x * x + 1) % modulus == 0; });
      add(root, 2);
      add(modulus - root, 2 * root);
    } else {
      add(0, 1);
    }
  }
  return moduli;
}

}  // namespace

const Moduli& moduli_for(bool complex) {
  static const auto* const both = new std::array{make_moduli(real_moduli, false), make_moduli(complex_moduli, true)};
  return (*both)[complex ? 1 : 0];
}

}  // namespace gemmsmith
