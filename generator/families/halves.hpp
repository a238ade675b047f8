// The family for `compute: split` in f32 and c64 that cuts each number into two of f16, at twice the rate of tf32.
//
//     A, B --> planes of f16 --> verdict --+--> three products, scaled back -------> D
//                                          +--> planes of tf32 --> three products --> D
//
// Each row of A and B is scaled by a power of two, so that its largest element is just under 2^15. The two parts then
// hold 22 bits of every element but a *tiny* one, under 2^-2, which errs by up to 2^-25 and its term by 2^-10. Two
// *large* elements, from 2^7 on, make a term of 2^14. So an output that has such a term for each tiny factor errs by
// at most 2^-24 of its terms' sizes more than with tf32. The guard shows that by counting: a row and a column have at
// least as many large elements in common as they have together beyond the number of terms.
// Both branches are launched, and one finds that it has no work.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

// As `KernelFamily` describes them.
bool suits_halves(const Contraction& canonical);
Refusal add_halves(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_halves(const Contraction& canonical, const Solution& solution,
                                         const Conditions& conditions, const Target& target);
std::vector<Candidate> halves_candidates(const Contraction& canonical, const Conditions& conditions,
                                         const Target& target);

}  // namespace gemmsmith
