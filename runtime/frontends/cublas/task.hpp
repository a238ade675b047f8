// The problem of an intercepted call: a GEMM, and what only cuBLAS adds to one. Plans and decisions are kept by it.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "runtime/frontends/gemm/gemm.hpp"

namespace gemmsmith::cublas {

using gemm::i64;

/// How cuBLASLt lays out the scales of A or B, whose lines are the rows of A and the columns of B.
enum class Scaling : std::uint8_t {
  none,
  lines,     // one for each
  segments,  // one for each 128 terms of a line, the lines fastest
  blocks,    // one for each 128 terms of 128 lines, the terms fastest and padded to a multiple of 4
};

/// Members of a list that are alike.
struct Group {
  i64 m = 0;
  i64 n = 0;
  i64 k = 0;
  i64 count = 0;
  std::array<std::array<i64, 2>, 3> strides{};  // of the rows and columns of A, B and C

  bool operator==(const Group&) const = default;
};

struct Task {
  /// Whether cuBLAS's time for it can be estimated, and a built-in kernel is sure to take it.
  [[nodiscard]] bool is_usual() const {
    return gemm.structure == gemm::Structure::none && scalings == decltype(scalings){} && !before_gelu &&
           groups.empty();
  }

  /// Of the operands that are named in the epilogue.
  static constexpr auto second_output = api::epilogue_tensor(0);
  static constexpr auto named_bias = api::epilogue_tensor(1);

  gemm::Gemm gemm;                          // of a list, its first member
  std::array<Scaling, 2> scalings{};        // of A and B, whose scales are fully aligned
  std::optional<gemm::Matrix> before_gelu;  // a second output
  std::vector<Group> groups;                // if it is a list, whose arrays of pointers are in device memory

  bool operator==(const Task&) const = default;
};

struct TaskHash {
  std::size_t operator()(const Task& task) const;
};

api::Problem problem_of(const Task& task);
api::Options options_of(const Task& task);

/// One line, for logs.
std::string describe(const Task& task);

}  // namespace gemmsmith::cublas
