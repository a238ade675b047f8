// Chooses a problem's solution, for a device that need not be present.
//
// An entry for this very problem comes first, the library's before the shipped table's. Else the shortest predicted
// time wins, among the built-in set's choice, the solutions of tuned neighbours and what the generator's search finds.
// Only that search takes more than microseconds, so it is left out where its kernels could not be compiled anyway, or
// where a neighbour in the library fits. Its result is remembered, and no choice depends on those before it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/select/query.hpp"

namespace gemmsmith {

class Selector {
 public:
  struct Audience {
    Target target;
    std::string platform;
    std::string model;
  };

  /// `library` is a folder, or empty for none; it throws as `Library::read` does. `table` is the text of an index, or
  /// empty; it is first read when needed, and must outlive the selector.
  Selector(Audience audience, const std::string& library, std::string_view table, DiskCache disk = DiskCache("", 0));

  /// Throws `compiler_failure` if nothing is within reach.
  Selection select(const Problem& problem, const Conditions& conditions, const Reach& reach = {}) const;

  /// What `select` gives, if that takes no search.
  std::optional<Selection> recall(const Problem& problem, const Conditions& conditions, const Reach& reach) const;

  /// All that `select` would weigh if it took no short cut, the most promising first.
  std::vector<RankedCandidate> candidates(const Problem& problem, const Conditions& conditions,
                                          const Reach& reach = {}) const;

  /// The time in the library's usable entry for this very problem, or 0. The shipped table does not count.
  double tuned_us(const Problem& problem, const Conditions& conditions) const;

  [[nodiscard]] bool library_has_builtin() const;

 private:
  const Source* table() const;
  Query query_for(const Problem& problem, const Conditions& conditions, const Reach& reach) const;
  std::string key_of(const Query& query) const;
  std::optional<Selection> without_search(Query& query) const;
  Selection by_search(Query& query) const;

  Audience audience_;
  std::unique_ptr<const Source> library_;
  std::string_view table_text_;
  mutable std::once_flag table_read_;
  mutable std::unique_ptr<const Source> table_;
  mutable std::once_flag context_made_;
  mutable std::string context_;  // a digest of all but the query that decides a choice
  mutable ChoiceCache choices_;
};

}  // namespace gemmsmith
