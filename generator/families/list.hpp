// The family for a list of problems: one tiled kernel whose threads load, and a table in workspace with a record for
// each member. Its solutions are those of `mma` and `fma`; the key `general` fixes the layout of their tiles.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

// As `KernelFamily` describes them.
Refusal add_list(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_list(const Contraction& canonical, const Solution& solution,
                                       const Conditions& conditions, const Target& target);
std::vector<Candidate> list_candidates(const Contraction& canonical, const Conditions& conditions,
                                       const Target& target);

}  // namespace gemmsmith
