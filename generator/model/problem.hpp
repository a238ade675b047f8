// A problem as the user states it: D = alpha * sum(A * B) + beta * C over labelled indices with any strides, with a
// list of further operands, an epilogue and perhaps a structure. docs/operations.md says what each part means.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/model/roles.hpp"

namespace gemmsmith {

/// Names an index. Specs use the letter's code point.
using Label = int;

enum class Compute { standard, tf32, split };

constexpr int max_tensor_rank = 64;

struct Tensor {
  Type type = Type::f32;
  std::vector<Label> labels;
  std::vector<i64> strides;  // in elements, one for each label
  bool conjugate = false;    // A and B only

  /// Empty unless one differs from its index's: along blocks of scales, a gathered index or the positions of a window.
  std::vector<i64> own_extents;

  [[nodiscard]] bool has(Label label) const { return std::ranges::find(labels, label) != labels.end(); }
  bool operator==(const Tensor&) const = default;
};

/// The operand has the index `position`, and is read there at position * stride + tap * dilation - padding. Beyond its
/// own extent it is zero.
struct Window {
  Operand operand = operand_a;
  Label position = 0, tap = 0;
  i64 stride = 1, dilation = 1, padding = 0;

  bool operator==(const Window&) const = default;
};

constexpr int max_windows = 3;

enum class Uplo { lower, upper };

/// The part of C and D that is touched.
struct Triangle {
  Uplo uplo = Uplo::lower;
  Label row = 0, column = 0;
  bool hermitian = false;  // on the diagonal, imaginary parts are read and written as zero

  bool operator==(const Triangle&) const = default;
};

/// A is triangular. Its rows are the one index that B lacks, and its columns the one that is summed.
struct Triangular {
  Uplo uplo = Uplo::lower;
  bool unit = false;    // its diagonal is ones, and is not read
  bool solves = false;  // D = alpha * inverse(A) * B

  bool operator==(const Triangular&) const = default;
};

struct Epilogue {
  std::string text;
  std::vector<std::string> names;  // of the operands from `operand_named` on

  bool operator==(const Epilogue&) const = default;
};

/// A list of problems that differ only in extents, strides and pointers.
struct Members {
  i64 count = 0;
  std::vector<i64> extents;                             // member after member, in the order of `Problem::extents`
  std::array<std::vector<i64>, operand_count> strides;  // likewise, in the order of the operand's labels
  bool device_pointers = false;                         // the arrays of pointers are in device memory

  bool operator==(const Members&) const = default;
};

/// All that makes a problem more than a dense product, besides its operands.
struct Structure {
  std::optional<Label> ragged;  // the group ends cut this index
  std::optional<Label> gate;    // an index of extent 2 that is neither summed nor D's
  std::optional<Triangle> triangle;
  std::optional<Triangular> triangular;
  std::optional<i64> nonzeros;  // A is a CSR matrix over its two indices, and its strides mean nothing
  std::vector<Window> windows;
  std::optional<Members> members;  // the problem's own extents and strides are then those of the largest

  bool operator==(const Structure&) const = default;
};

struct Problem {
  std::map<Label, i64> extents;
  std::array<Tensor, operand_count> tensors;  // C has D's labels
  Compute compute = Compute::standard;

  std::map<Operand, Tensor> extras;  // the operands after D
  Activation activation = Activation::none;
  bool scaled = false;          // a call may give one scale for each of A, B, C and D
  bool device_scalars = false;  // a call gives alpha and beta in device memory

  /// Along this index A, B, C and D are arrays of pointers, and their strides mean nothing.
  std::optional<Label> pointer_batch;

  std::optional<Epilogue> epilogue;  // in place of a bias and an activation
  Structure structure;

  [[nodiscard]] bool has(Operand operand) const { return operand < operand_count || extras.contains(operand); }
  [[nodiscard]] const Tensor& tensor(Operand operand) const {
    return operand < operand_count ? tensors[operand] : extras.at(operand);
  }
  [[nodiscard]] Tensor& tensor(Operand operand) {
    return operand < operand_count ? tensors[operand] : extras.at(operand);
  }

  /// Null if there is none.
  [[nodiscard]] const Tensor* find(Operand operand) const { return has(operand) ? &tensor(operand) : nullptr; }

  /// Those that it has, in order.
  [[nodiscard]] std::vector<Operand> operands() const;

  /// Of the operand's array, along its label at that place.
  [[nodiscard]] i64 own_extent(Operand operand, std::size_t place) const {
    const Tensor& own = tensor(operand);
    return own.own_extents.empty() ? extents.at(own.labels[place]) : own.own_extents[place];
  }

  /// Of an operand with blocks: one along their label at that place has 2^bits values of the index.
  [[nodiscard]] int block_bits(Operand operand, std::size_t place) const;

  /// Whether the operand's value can change with the index, as it does with the taps of its windows.
  [[nodiscard]] bool depends_on(Operand operand, Label label) const;

  /// Whether the index is summed: an input depends on it, and it is neither D's nor the gate nor a count of groups.
  [[nodiscard]] bool is_summed(Label label) const;

  /// The index of a rank-1 operand, such as the group ends.
  [[nodiscard]] std::optional<Label> label_of(Operand operand) const {
    const bool has_one = has(operand) && !tensor(operand).labels.empty();
    return has_one ? std::optional(tensor(operand).labels[0]) : std::nullopt;
  }

  /// Of a triangular or sparse A, or of an operand that is packed: the index that it shares with the other input alone.
  [[nodiscard]] Label summed_label(Operand input) const;

  /// Of a triangular or sparse A: the index that it shares with D alone.
  [[nodiscard]] Label row_label() const;

  /// Of alpha and beta, and of all that the epilogue computes.
  [[nodiscard]] Type scalar_type() const { return scalar_type_of(tensors[operand_a].type, tensors[operand_d].type); }

  [[nodiscard]] Fusion fusion() const { return {device_scalars, scaled, has(operand_bias), activation}; }

  /// Whether it has nothing that version 1.0 lacked, which is what general kernels take.
  [[nodiscard]] bool is_usual() const;

  /// Makes A, which has its two labels, a CSR matrix.
  void set_csr(Type index_type, i64 nonzeros);

  /// One problem of a list.
  [[nodiscard]] Problem member(i64 number) const;

  /// Makes this a list of problems like it, and gives it the extents and strides of the largest.
  void set_members(Members members);

  bool operator==(const Problem&) const = default;
};

/// What the caller promises about every call of a plan.
struct Conditions {
  static constexpr auto usual_alignment_bytes = [] {
    std::array<int, tensor_count> bytes{};
    for (const Operand operand : all_tensors) bytes[operand] = gains_by_alignment(operand) ? 16 : 0;
    return bytes;
  }();

  /// Of element (0, ..., 0); powers of two, or zero where nothing is promised beyond the element's size.
  std::array<int, tensor_count> alignment_bytes = usual_alignment_bytes;
  i64 workspace_limit_bytes = std::numeric_limits<i64>::max();
  bool expect_beta = false;  // a hint for ranking only: every program serves every beta

  bool operator==(const Conditions&) const = default;
};

}  // namespace gemmsmith
