// The family for a CSR matrix: kernels/sparse.hpp has the idea.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

// As `KernelFamily` describes them.
Refusal add_sparse(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_sparse(const Contraction& canonical, const Solution& solution,
                                         const Conditions& conditions, const Target& target);
std::vector<Candidate> sparse_candidates(const Contraction& canonical, const Conditions& conditions,
                                         const Target& target);
void vary_sparse(Neighbourhood& neighbours);

}  // namespace gemmsmith
