// Tensile splits a problem in two: a ProblemType has the types and the indices, and each entry of ProblemSizes has
// their extents. Indices are numbers, which we letter from i as Tensile does, and tensors list theirs fastest first.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/spec/collector.hpp"
#include "client/spec/tensile/section.hpp"

namespace gemmsmith::client::tensile {

constexpr i64 unset = -1;  // Tensile's mark for a value that takes its default, or comes with each problem

constexpr std::string_view index_letters = "ijklmnopqrstuvwxyzabcdefgh";

/// An item of ZeroPadA or ZeroPadB. Its ends count elements, or are `unset`.
struct Pad {
  int free = 0, summed = 0;
  i64 start = unset, end = unset;
};

/// One problem's half.
struct Size {
  int line = 0;
  std::vector<i64> extents;                              // by index
  std::array<std::vector<i64>, operand_count> strides;   // by position; may be short, or hold `unset`
  std::array<std::vector<i64>, 2> pad_starts, pad_ends;  // of A and B, by pad
  i64 count = 1;
};

/// What a forward convolution's `Conv` entries need from its ConvolutionConfig. Lists run W, H, D.
struct Convolution {
  std::string roles;  // a letter for each index: N, K, C; W, H, D, or S for all of space; X, Y, Z of the filter
  std::vector<i64> image, filter, stride, dilation, pad_start, pad_end;

  [[nodiscard]] bool is_padded(std::size_t dimension) const {
    return pad_start[dimension] != 0 || pad_end[dimension] != 0;
  }
};

/// TensileLite, hipBLASLt's fork, numbers the types in its own way, and has given the codes F8 and B8 to the OCP
/// encodings. No file says which program it is for, so this gathers the signs.
struct Dialect {
  void observe_type(const Section& problem_type);
  void observe_version(const Section& section);
  void observe_target(std::string_view architecture);

  bool is_lite = false;
  std::optional<bool> f8_is_ocp;  // if the file shows it
};

struct ProblemType {
  /// Of an operand.
  struct Indices {
    std::vector<int> order;
    std::map<int, i64> constant_strides;
    std::vector<int> mirrored;
    std::vector<Pad> pads;
  };

  /// The GlobalParameters that are part of a problem.
  struct Call {
    double alpha = 1;
    double beta = 0;
    bool in_place = false;
    std::array<i64, operand_count> offsets{};
  };

  /// A library-logic file holds a convolution already lowered to a contraction. Throws `Refusal`.
  static ProblemType read(const Field& map, const Call& call, const Dialect& dialect, bool is_lowered,
                          Collector& cases);

  /// Throws `Refusal`. The case is not yet checked.
  [[nodiscard]] Case case_of(const Size& size) const;

  std::string name;
  Problem prototype;  // has the types, the labels, the conjugation and the epilogue
  std::array<std::optional<double>, operand_count> scales;
  Call call;
  std::array<Indices, operand_count> indices;
  int index_count = 0;
  bool is_gemm = false;
  bool is_batched = false;
  bool packs_four = false;  // an element of A and B is four i8 along the sum
  std::optional<Convolution> convolution;
};

/// Sets the types of the operands and of their products.
void read_types(const Section& section, const Dialect& dialect, ProblemType& type, Collector& cases);

Type element_type(const Field& code, const Dialect& dialect);

/// The type once for each epilogue that it is benchmarked with. `arguments` are a group's BenchmarkFinalParameters.
std::vector<ProblemType> with_epilogues(ProblemType type, const Section& section, const std::vector<Field>& arguments,
                                        const Dialect& dialect, Collector& cases);

/// Sets the indices, the constant strides and `convolution` from a ConvolutionConfig.
void lower_convolution(const Field& config, ProblemType& type);

/// The size that a `Conv` entry stands for.
Size size_of_convolution(const Field& entry, const ProblemType& type);

/// Reads an input's ZeroPad into a type that has its indices and both inputs' mirrors.
void read_pads(const Section& section, Operand input, ProblemType& type);

/// Turns an input's pads into windows, in a problem that has its extents and strides.
void add_windows(const ProblemType& type, Operand input, const Size& size, Problem& problem);

// These refuse a result that passes 63 bits.
i64 plus(i64 left, i64 right, int line);
i64 times(i64 left, i64 right, int line);

}  // namespace gemmsmith::client::tensile
