// The plain family: for each sum type, a kernel that runs any dense contraction and one for any structure and epilogue.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

Kernel plain_kernel(Type sum_type, bool structured = false);

Launch plain_launch(const Contraction& contraction, const Target& target);

double predict_plain_us(const Contraction& contraction, const Target& target);

inline Refusal add_plain(const Contraction& canonical, const Solution& /*solution*/, const Target& target,
                         Program& program) {
  program.launches.push_back(plain_launch(canonical, target));
  return {};
}

inline std::optional<Prediction> predict_plain(const Contraction& canonical, const Solution& /*solution*/,
                                               const Conditions& /*conditions*/, const Target& target) {
  return Prediction{predict_plain_us(canonical, target)};
}

}  // namespace gemmsmith
