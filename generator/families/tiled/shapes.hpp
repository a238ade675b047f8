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
  int consumers;
};

std::vector<Shape> shapes_for(const Atom& atom, const Contraction& arranged);

/// Gives the solution the shape's warps, and returns its rows along M, or 0 if the shape does not suit. Rows that M
/// cannot fill go to more elements of the batch.
int take_shape(const Shape& shape, const Contraction& arranged, Solution& solution);

/// Ways to make `size` from the first modes of a group, without those that waste far more of a tile than the best.
std::vector<Sides> sides_for(const Contraction& arranged, Group group, int size);

/// Likewise for a step of the sum, of any length, the most likely first.
std::vector<Sides> sum_sides_for(const Atom& atom, const Contraction& arranged);

/// The loaders that might suit the operand.
std::vector<Loader> loaders_for(const Atom& atom, const Contraction& contraction, Operand operand,
                                const Target& target);

/// Whether an atom for single warps leaves a producer the registers to gather: its elements must be wide enough for
/// asynchronous copies.
bool may_gather_apart(const Atom& atom, const Contraction& contraction, const Target& target);

/// Sets the producers, and what depends on them, to suit the solution's loaders. Returns false if nothing does.
/// Beside single warps, a solution that gathers keeps a producer if it has one: see `may_gather_apart`.
bool take_pipeline(const Contraction& contraction, const Target& target, Solution& solution);

}  // namespace gemmsmith
