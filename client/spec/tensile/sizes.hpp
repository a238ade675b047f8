// The sizes that go with one ProblemType: entries of ProblemSizes, or the rows of a library-logic file.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "client/spec/tensile/problem_type.hpp"

namespace gemmsmith::client::tensile {

/// Ranges stay folded until `expand`, so that a file can be counted before anything is spent on it. Whatever adds sizes
/// announces them to the collector, and throws `Refusal`.
class Sizes {
 public:
  Sizes(ProblemType type, Collector& cases) : type_(std::move(type)), cases_(&cases) {}

  void add_entries(const std::vector<Field>& entries);
  void add_logic_row(const Field& sizes);

  /// What Tensile benchmarks when a config names no sizes.
  void add_default(int line);

  /// Ranges come first, as in Tensile.
  void expand(const std::function<void(Case)>& take) const;

 private:
  /// One index or leading dimension of a range.
  struct Axis {
    std::vector<i64> values;
    std::optional<std::size_t> follows;  // instead, it has the value of this earlier axis
  };

  struct Range {
    int line = 0;
    std::vector<Axis> axes;
    i64 size = 1;
  };

  void add_range(const Field& field);
  void add_exact(const Field& field);
  void add(Range range);
  void add(Size size);
  [[nodiscard]] std::vector<i64> numbers_of(const Field& sizes) const;

  /// From the extents and any leading dimensions after them, which are raised to the rows that they span.
  void complete(Size& size, std::vector<i64> numbers, bool raises = true) const;

  ProblemType type_;
  Collector* cases_;
  std::vector<Range> ranges_;
  std::vector<Size> exact_;
};

}  // namespace gemmsmith::client::tensile
