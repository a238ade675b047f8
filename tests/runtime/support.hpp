// Short ways to state a problem and to expect a refusal.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "generator/model/problem.hpp"
#include "generator/model/view.hpp"

namespace gemmsmith {

/// Packed row-major f32 operands, with one letter for each index.
inline Problem make_problem(std::string_view a, std::string_view b, std::string_view d, std::map<Label, i64> extents) {
  Problem problem{.extents = std::move(extents)};
  const std::array letters{a, b, d, d};
  for (int operand = 0; operand < operand_count; ++operand) {
    Tensor& tensor = problem.tensors[operand];
    tensor.labels.assign(letters[operand].begin(), letters[operand].end());
    std::vector<i64> sizes;
    sizes.reserve(tensor.labels.size());
    for (const Label label : tensor.labels) sizes.push_back(problem.extents.at(label));
    tensor.strides = packed_strides(sizes);
  }
  return problem;
}

inline Problem make_gemm(i64 m, i64 n, i64 k) { return make_problem("mk", "kn", "mn", {{'m', m}, {'n', n}, {'k', k}}); }

template <class Action>
testing::AssertionResult fails_with(std::string_view words, const Action& action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message was: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace gemmsmith
