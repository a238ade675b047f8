// What D should be, worked out on the bench and checked by the CPU.
#pragma once

#include "client/harness/recipe.hpp"

namespace gemmsmith::harness {

/// One double for each part of each output, in the order of `geometry.outputs` and not yet rounded to D's type.
/// The operands hold what `recipe` says; those that are not used may be null.
Memory compute_reference(Bench& bench, const Geometry& geometry, const Recipe& recipe, const Factors& factors,
                         const Elements& c, const Elements& bias);

}  // namespace gemmsmith::harness
