// A family is a kind of kernel with all that the generator knows about it. The rest of the generator reaches a family
// only through this interface, so a new one is a folder and a line in family.cpp.
#pragma once

#include <optional>
#include <set>
#include <span>

#include "generator/model/canonical.hpp"

namespace gemmsmith {

struct Prediction {
  double us = 0;
  i64 workspace_bytes = 0;
};

/// Collects the distinct solutions that differ from one in a single parameter, and can run its problem.
class Neighbourhood {
 public:
  Neighbourhood(const Contraction& canonical, const Conditions& conditions, const Target& target, Solution origin)
      : canonical(canonical), conditions(conditions), target(target), origin(std::move(origin)) {}

  void add(std::string_view parameter, const Solution& solution);

  /// The splits of the sum near the origin's.
  [[nodiscard]] std::set<int> splits() const;

  const Contraction& canonical;
  const Conditions& conditions;
  const Target& target;
  const Solution origin;
  std::vector<Variation> found;

 private:
  std::set<std::string> seen_{to_string(origin)};
};

/// Each function takes a canonical form, which for all but the plain family has outputs and terms.
struct KernelFamily {
  /// Whether it is for such problems at all. The others are called only if so.
  bool (*serves)(const Contraction&);

  /// Its rules and launches: adds those of the solution, with their workspace, or says why it cannot run.
  Refusal (*add_launches)(const Contraction&, const Solution&, const Target&, Program&);

  /// Its cost model. Nothing if the solution cannot run.
  std::optional<Prediction> (*predict)(const Contraction&, const Solution&, const Conditions&, const Target&);

  /// Its search: the few solutions worth measuring, within the workspace limit. Null if it has none.
  std::vector<Candidate> (*candidates)(const Contraction&, const Conditions&, const Target&);

  /// Its variations, along which a tuner climbs. Null if it has none.
  void (*vary)(Neighbourhood&);

  /// The split that fills the GPU here as the solution's own did with `tuned_outputs`. Null to keep that one.
  int (*adapted_split)(const Contraction&, const Solution&, i64 tuned_outputs, const Target&);
};

std::span<const KernelFamily* const> all_families();

/// The plain kernel stands in for every solution where there is nothing to multiply.
const KernelFamily& family_for(const Contraction& canonical, const Solution& solution);

/// A list's table does not count against the limit, since no solution can do without it.
inline bool fits(const Contraction& canonical, i64 workspace_bytes, const Conditions& conditions) {
  return workspace_bytes <= conditions.workspace_limit_bytes || canonical.structure().members;
}

/// Nothing if the solution cannot run the problem under the conditions.
std::optional<Prediction> predict(const Contraction& canonical, const Solution& solution, const Conditions& conditions,
                                  const Target& target);

}  // namespace gemmsmith
