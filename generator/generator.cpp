#include "generator/generator.hpp"

#include "generator/canonical.hpp"
#include "generator/families/plain.hpp"
#include "generator/model/error.hpp"

namespace gemmsmith {

std::vector<Candidate> rank_candidates(const Problem& problem, const Conditions& conditions, const Target& target) {
  return {{"plain", predict_plain_us(canonical_form(problem, conditions), target)}};
}

Program generate(const Problem& problem, const Conditions& conditions, const Target& target,
                 std::string_view solution) {
  if (solution != "plain") throw Error(ErrorKind::invalid_argument, "unknown solution '" + std::string(solution) + "'");
  const Contraction contraction = canonical_form(problem, conditions);
  if (contraction.outputs() == 0) return {};
  const Launch launch = plain_launch(contraction, target);
  return {{launch}, {launch}};
}

std::string describe_canonical_form(const Problem& problem) { return describe(canonical_form(problem, {})); }

}  // namespace gemmsmith
