// The values worth trying for each parameter of a tiled solution, given a contraction.
#pragma once

#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {

/// A tile's size and the warps that compute it.
struct Shape {
  int rows;
  int n;
  int warps_m;
  int warps_n;
  int teams;
};

std::vector<Shape> shapes_for(Family family, const Contraction& arranged);

/// Ways to make `size` from the first modes of a group, without those that waste far more of a tile than the best.
std::vector<Sides> sides_for(const Contraction& arranged, Group group, int size);

/// Likewise for a step of the sum, of any length, the most likely first.
std::vector<Sides> sum_sides_for(Family family, const Contraction& arranged);

/// The loaders that might suit the operand.
std::vector<Loader> loaders_for(Family family, const Contraction& contraction, Operand operand);

}  // namespace gemmsmith
