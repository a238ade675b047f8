// The family for `compute: split` in f64 and c128: exact products of 8-bit residues, by Ozaki's second scheme.
//
//     A, B --> residues --> GEMM of magnitudes --> verdict --+--> a GEMM for each plane --> remainders --> D
//                                                            +--> the native GEMM ---------------------> D
//
// Each row of A and B is scaled by a power of two, to a norm just under R, and rounded to whole numbers. R squared is
// under half the moduli's product, so the residues of a sum determine it. Only that rounding errs, by at most R sqrt(K)
// in a sum. The magnitudes are lower bounds of the elements' sizes. Where they show that an output's terms add up to
// 2^54 R in size, the error is within the native kernel's bound. If any output fails, the native kernel does them all.
// Both branches are launched, and one finds that it has no work.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

// As `KernelFamily` describes them.
bool suits_modular(const Contraction& canonical);
Refusal add_modular(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_modular(const Contraction& canonical, const Solution& solution,
                                          const Conditions& conditions, const Target& target);
std::vector<Candidate> modular_candidates(const Contraction& canonical, const Conditions& conditions,
                                          const Target& target);

}  // namespace gemmsmith
