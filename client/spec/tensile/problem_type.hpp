// Tensile splits a problem in two: a ProblemType has the types and the indices, and each entry of ProblemSizes has
// their extents. Indices are numbers, which we letter from i as Tensile does, and tensors list theirs fastest first.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/spec/collector.hpp"
#include "client/spec/values.hpp"

namespace gemmsmith::client::tensile {

constexpr i64 unset = -1;  // Tensile's mark for a value that takes its default, or comes with each problem

/// One problem's half.
struct Size {
  int line = 0;
  std::vector<i64> extents;                             // by index
  std::array<std::vector<i64>, operand_count> strides;  // by position; may be short, or hold `unset`
  i64 count = 1;
};

/// What a forward convolution's `Conv` entries need from its ConvolutionConfig. Lists run W, H, D.
struct Convolution {
  std::string roles;  // a letter for each index: N, K, C; W, H, D, or S for all of space; X, Y, Z of the filter
  std::vector<i64> image, filter, stride, dilation;
};

struct ProblemType {
  /// Of an operand.
  struct Indices {
    std::vector<int> order;
    std::map<int, i64> constant_strides;
    std::vector<int> mirrored;
  };

  /// The GlobalParameters that are part of a problem.
  struct Call {
    double alpha = 1;
    double beta = 0;
    bool in_place = false;
    std::array<i64, operand_count> offsets{};
  };

  /// A library-logic file holds a convolution already lowered to a contraction. Throws `Refusal`.
  static ProblemType read(const Field& map, const Call& call, bool is_lowered, Collector& cases);

  /// Throws `Refusal`. The case is not yet checked.
  [[nodiscard]] Case case_of(const Size& size) const;

  std::string name;
  Problem prototype;  // has the types, the labels and the conjugation
  Call call;
  std::array<Indices, operand_count> indices;
  int index_count = 0;
  bool is_gemm = false;
  bool is_batched = false;
  bool packs_four = false;  // an element of A and B is four i8 along the sum
  std::optional<Convolution> convolution;
};

/// Sets the indices, the constant strides and `convolution` from a ConvolutionConfig.
void lower_convolution(const Field& config, ProblemType& type);

/// The size that a `Conv` entry stands for.
Size size_of_convolution(const Field& entry, const ProblemType& type);

/// Refuses a product that passes 63 bits.
i64 times(i64 left, i64 right, int line);

}  // namespace gemmsmith::client::tensile
