// TRSM and TRMM: a recursion that halves the triangle, so that all but the blocks of the diagonal is GEMM.
//
//     | A11  0  | | X1 |   | B1 |       X1 = solve(A11, B1);  B2 -= A21 * X1;  X2 = solve(A22, B2)
//     | A21 A22 | | X2 | = | B2 |
//
// A product in place has to go in the opposite order. With the key `copy` it reads a copy of B instead, and then all
// the GEMMs of one size are a single batch. With `general`, the GEMMs are the built-in set's.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

// As `KernelFamily` describes them.
Refusal add_triangular(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_triangular(const Contraction& canonical, const Solution& solution,
                                             const Conditions& conditions, const Target& target);
std::vector<Candidate> triangular_candidates(const Contraction& canonical, const Conditions& conditions,
                                             const Target& target);

}  // namespace gemmsmith
