// A case as the harness sees it: the user's own indices, each with its stride in every operand. Nothing is folded,
// swapped or regrouped by stride as in the canonical form, whose mistakes the harness has to catch.
#pragma once

#include <array>
#include <vector>

#include "client/harness/testbed.hpp"
#include "client/spec/case.hpp"

namespace gemmsmith::harness {

/// An index whose extent is not 1. On a diagonal its strides are added up.
struct Index {
  Label label = 0;
  Axis axis{};
  bool in_a = false;
  bool in_b = false;
};

using Indices = std::vector<Index>;

/// The product of the extents.
i64 size_of(const Indices& indices);

/// The indices that satisfy `keep`, by rising size of their stride in `operand`.
Indices select(const Indices& indices, Operand operand, const std::function<bool(const Index&)>& keep);

/// On a diagonal the sum of the strides. It is zero for an operand that is absent or empty.
i64 stride_of(const Problem& problem, Operand operand, Label label);

/// Whether the input has the index, or slides a window with it.
bool moves_with(const Problem& problem, Operand input, Label label);

/// Calls `visit` with each member of a list as a case of its own.
void for_each_member(const client::Case& list, const std::function<void(const client::Case&)>& visit);

/// Which of A, B, C, D and the bias take part in a case, or in any member of a list.
struct Usage {
  explicit Usage(const client::Case& the_case);

  std::array<bool, usual_count> used{};    // whether the operand's values count
  std::array<bool, usual_count> needed{};  // whether a call has to be given it
};

/// How often zero or overlapping strides may repeat one product in a sum; usually 1.
double repeats_in(const Problem& problem, const Indices& terms);

/// Of a case whose operands all lie as their strides say: pieces.hpp makes such cases of the others. With a gate or an
/// epilogue it describes `acc`.
struct Geometry : Usage {
  /// Throws `out_of_memory` for a case with too many products to check.
  explicit Geometry(const client::Case& the_case);

  /// The indices that move through the operand, which are all that it takes to visit each of its elements.
  [[nodiscard]] Indices view(Operand operand) const;

  Indices outputs;  // by rising stride in D, and then the gate. This is also the order of the expected results
  Indices terms;    // the summed indices
  std::array<Type, usual_count> types{};
  double repeats = 1;

  Complex alpha{}, beta{};  // rounded as a kernel gets them, times their scales; zero if their operands are not used
  Activation activation = Activation::none;
  double scale_d = 1;
  bool hermitian = false;
};

/// Whether D is more than `acc` with an activation and a scale.
inline bool has_expression(const Problem& problem) { return problem.epilogue || problem.structure.gate; }

/// The stride of `Offsets::side` along an index.
inline i64 side_stride(Uplo uplo, Label row, Label column, Label label) {
  const i64 below = label == row ? 1 : label == column ? -1 : 0;
  return uplo == Uplo::lower ? below : -below;
}

/// How far apart a case puts the elements of a batch of pointers; zero where there are not several.
i64 pointer_step_bytes(const Problem& problem, Operand operand);

/// The largest power of two, up to 256, that divides the address of the operand's element (0, ..., 0), or each of its
/// pointers.
i64 alignment_of(const client::Case& the_case, Operand operand);

/// `Space::at`, on the CPU.
Offsets offsets_at(const Indices& indices, i64 point, Offsets offsets = {});

}  // namespace gemmsmith::harness
