// Cases as text, so that tests can compare them and show where they differ.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "client/output/case_text.hpp"
#include "client/spec/notation.hpp"
#include "client/spec/reader.hpp"
#include "generator/model/types.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith::client {

/// Everything but where each case was written.
inline std::string describe(const std::vector<Case>& cases) {
  std::ostringstream text;
  text.precision(17);
  for (const Case& item : cases) {
    text << item.name << ' ' << contraction_of(item.problem) << ' ' << types_of(item.problem);
    for (const auto& [label, extent] : item.problem.extents) text << ' ' << label << '=' << extent;
    for (int operand = 0; operand < operand_count; ++operand) {
      text << " | +" << item.offsets[operand] << (item.problem.tensors[operand].conjugate ? " conj" : "");
      for (const i64 stride : item.problem.tensors[operand].strides) text << ' ' << stride;
    }
    if (const Tensor* const bias = item.problem.find(operand_bias)) {
      text << " | " << letters_of(*bias) << ' ' << name_of(bias->type) << " +" << item.offsets[operand_bias];
      for (const i64 stride : bias->strides) text << ' ' << stride;
    }
    if (item.problem.activation != Activation::none) text << ' ' << name_of(item.problem.activation);
    for (const std::optional<double>& scale : item.scales) {
      if (item.problem.scaled) text << " *" << scale.value_or(1);
    }
    if (item.problem.device_scalars) text << " device_scalars";
    if (item.problem.pointer_batch) text << " pointers " << *item.problem.pointer_batch;
    if (!item.problem.is_usual()) text << " | " << details_text(item) << problem_text(item.problem, {});
    text << " | " << item.alpha << item.beta << ' ' << item.in_place << ' ' << item.count << '\n';
  }
  return text.str();
}

}  // namespace gemmsmith::client
