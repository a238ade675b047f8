// Extents given as lists and ranges, and every combination of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/spec/values.hpp"
#include "generator/model/problem.hpp"

namespace gemmsmith::client {

class Sweep {
 public:
  /// Takes a number, a range, or a list of either. The field's key names the index to the user.
  void add(Label label, const Field& extents);

  [[nodiscard]] bool has(Label label) const;

  /// The number of combinations, or some number past `max_problems`.
  [[nodiscard]] i64 size() const;

  /// The extents of one combination. The index that was added last varies fastest.
  [[nodiscard]] std::map<Label, i64> at(i64 position) const;

  /// Such as "m=64,k=128": all the indices, or only those that vary.
  [[nodiscard]] std::string describe(const std::map<Label, i64>& extents, bool all) const;

 private:
  /// Ranges stay folded, so a sweep can be counted before anything is spent on it.
  struct Run {
    i64 position = 0;  // of its first value among those of the index
    i64 first = 0;
    i64 step = 0;
  };

  struct Index {
    Label label = 0;
    std::string_view name;
    std::vector<Run> runs;
    i64 size = 0;

    void append(const Field& number_or_range);
  };

  std::vector<Index> indices_;
};

}  // namespace gemmsmith::client
