// The tiled families, wgmma, mma and fma: kernels with passes before and after where a solution asks for them.
#pragma once

#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {

/// Adds the solution's launches and workspace to the program.
Refusal add_tiled(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);

double predict_tiled_us(const Tiling& tiling, const Conditions& conditions, const Target& target);

/// The best solution of each kind that the search finds, and the best few of all.
std::vector<Candidate> tiled_candidates(const Contraction& canonical, const Conditions& conditions,
                                        const Target& target);

}  // namespace gemmsmith
