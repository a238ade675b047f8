// The keys of a problem that make it more than a dense product: `ragged`, `gather`, `block_scales`, `zeros`, `gate`,
// `triangle`, `triangular`, `windows` and `sparse`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/spec/draft.hpp"

namespace gemmsmith::client {

class StructureKeys {
 public:
  /// Into a draft that has its labels.
  void read(const Fields& problem, Draft& draft);

  /// The indices that only these keys may name: counts of groups, and taps.
  [[nodiscard]] const std::vector<Label>& further_labels() const { return further_labels_; }

  /// Whether the index's extent follows from the rest where `sizes` lacks it.
  [[nodiscard]] bool implies(Label label) const;

  /// Adds the extents that are implied, and all that follows from extents but strides. `spec` is the path of the file
  /// that the entry is in. Throws `ProblemError`.
  void complete(Case& item, const std::string& spec);

 private:
  void read_ragged(const Field& field, Draft& draft);
  void read_triangle(const Field& field, Draft& draft);
  void read_triangular(const Field& field, Draft& draft);
  void read_windows(Operand input, const Field& field, Draft& draft);
  void read_sparse(const Field& field, Draft& draft);
  void complete_windows(Problem& problem) const;
  void complete_sparse(Case& item) const;

  std::vector<Label> further_labels_;
  std::map<Label, i64> implied_extents_;
  std::optional<std::pair<Label, Label>> square_;  // rows and columns, which have one extent
  std::vector<std::optional<i64>> window_extents_;

  std::optional<i64> per_row_;
  std::string matrix_file_;
  std::shared_ptr<const SparsePattern> matrix_;  // read when a case first needs it
};

}  // namespace gemmsmith::client
