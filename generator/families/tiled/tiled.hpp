// The tiled families, wgmma, mma and fma: kernels with passes before and after where a solution asks for them.
#pragma once

#include "generator/families/family.hpp"
#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {

/// The launch of the kernel that multiplies.
Launch tiled_launch(Kernel kernel, const Tiling& tiling, const Target& target);

/// Whether a kernel of uniform warps should start early. Its blocks then go wherever the grids ahead leave room, so a
/// grid that cannot fill the GPU piles up on a few SMs, and may take twice as long.
bool gains_by_early_start(const Launch& launch, i64 steps, const Target& target);

double predict_tiled_us(const Tiling& tiling, const Conditions& conditions, const Target& target);

// As `KernelFamily` describes them.
Refusal add_tiled(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_tiled(const Contraction& canonical, const Solution& solution,
                                        const Conditions& conditions, const Target& target);
std::vector<Candidate> tiled_candidates(const Contraction& canonical, const Conditions& conditions,
                                        const Target& target);
void vary_tiled(Neighbourhood& neighbours);
int adapted_tiled_split(const Contraction& canonical, const Solution& solution, i64 tuned_outputs,
                        const Target& target);

}  // namespace gemmsmith
