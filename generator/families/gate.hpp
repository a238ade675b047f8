// A tile holds both of a gate's sums only where the gate is an index of the kernel's B alone, which packed weights
// never are. A solution with the key `apart` runs two products instead. The first leaves its sums in workspace, and
// the second's epilogue reads them as one more input.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

/// About what the first product leaves.
double first_sums_bytes(const Contraction& canonical);

// As `KernelFamily` describes them.
bool suits_apart(const Contraction& canonical);
Refusal add_apart(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_apart(const Contraction& canonical, const Solution& solution,
                                        const Conditions& conditions, const Target& target);
std::vector<Candidate> apart_candidates(const Contraction& canonical, const Conditions& conditions,
                                        const Target& target);
void vary_apart(Neighbourhood& neighbours);

}  // namespace gemmsmith
