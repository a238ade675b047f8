// Moves constants to where the loss is least.
//
// A constant moves by factors, so it keeps its sign and zero stays zero. Running the models is dear, so each round
// measures how every prediction follows every constant, and takes many cheap steps on that linear picture, within a
// reach that shrinks when the picture misleads. Between descents, each constant also tries a few leaps, since one that
// hides behind a maximum has no slope.
#pragma once

#include "client/fit/constants.hpp"
#include "client/fit/measurements.hpp"

namespace gemmsmith::fit {

/// Starts from the present values. Leaves each constant rounded, or as it is written if moving it gains next to
/// nothing.
void fit_constants(const Constants& constants, const Races& races, int rounds);

}  // namespace gemmsmith::fit
