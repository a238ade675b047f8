// A problem as the user states it: D = alpha * sum(A * B) + beta * C over labelled indices with any strides.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "generator/kernels/operand.hpp"
#include "generator/kernels/type.hpp"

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
};

struct Problem {
  std::map<Label, i64> extents;
  std::array<Tensor, operand_count> tensors;  // C has D's labels
  Compute compute = Compute::standard;
};

}  // namespace gemmsmith
