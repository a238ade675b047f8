// A sum along which only one input varies is that input's own: `ij,jk->i` is `ij,j->i` once B is summed over k.
// A solution with the key `presum` does so in passes of its own, and the rest of it is for the product that remains.
//
// The sums keep the type in which sums are made, so a narrow type loses neither range nor accuracy. A direct kernel
// multiplies them by the other input as it is. Tiles need one type for both, so for them a pass widens that too.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

struct Presums {
  std::vector<Contraction> passes;
  Contraction product;
  i64 bytes = 0;  // of the passes' results, which lie before the workspace

  /// Of the passes alone; nothing if one cannot run. General ones run on built-in kernels.
  [[nodiscard]] std::optional<Prediction> predict_passes(bool general, const Target& target) const;

  /// With that of the product.
  [[nodiscard]] Prediction whole(const Prediction& passes, const Prediction& product) const {
    return {passes.us + product.us, bytes + std::max(passes.workspace_bytes, product.workspace_bytes)};
  }

  /// What is left for the product.
  [[nodiscard]] Conditions remaining(Conditions conditions) const {
    conditions.workspace_limit_bytes = std::max<i64>(conditions.workspace_limit_bytes - bytes, 0);
    return conditions;
  }
};

/// Whether summing first would save most of the products.
bool gains_by_presums(const Contraction& canonical);

Refusal make_presums(const Contraction& canonical, bool for_tiles, Presums& presums);

// As `KernelFamily` describes them.
Refusal add_presummed(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_presummed(const Contraction& canonical, const Solution& solution,
                                            const Conditions& conditions, const Target& target);
std::vector<Candidate> presummed_candidates(const Contraction& canonical, const Conditions& conditions,
                                            const Target& target);
void vary_presummed(Neighbourhood& neighbours);

}  // namespace gemmsmith
