// A kind of problem with one of the operations of docs/operations.md, or a few that go together. As in form.hpp, only
// extents and scalars are left open.
#pragma once

#include "generator/model/solution.hpp"
#include "tests/stress/form.hpp"

namespace gemmsmith::stress {

enum class OperationKind {
  ragged,
  gather,
  list,
  scales,
  packed,
  triangle,
  triangular,
  sparse,
  windows,
  gate,
  epilogue
};

constexpr int operation_kinds = static_cast<int>(OperationKind::epilogue) + 1;

class OperationForm {
 public:
  OperationForm(Dice& dice, OperationKind kind, double max_products);

  /// The keys of one valid problem.
  std::string problem(Dice& dice, Idle idle) const;

  /// One that can run such problems.
  Family random_family(Dice& dice) const;

 private:
  /// Indices with one extent, which is a multiple of `unit` with as many factors of 2, up to 16.
  struct Index {
    std::string letters;
    i64 unit;
    i64 most;
  };

  void draw_types(Dice& dice);
  void draw_product(Dice& dice, i64 side);
  void draw_windows(Dice& dice, i64 side);
  void draw_blocks(Dice& dice, const std::string& b_extra);
  void draw_epilogue(Dice& dice, const std::string& outputs);
  void add_index(Dice& dice, const std::string& letters, i64 most);

  OperationKind kind_;
  Type input_ = Type::bf16;
  bool is_tidy_;  // aligned, as TMA needs it
  std::vector<Index> indices_;
  std::vector<std::string> fixed_sizes_;
  std::string keys_;
};

}  // namespace gemmsmith::stress
