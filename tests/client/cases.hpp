// Cases as text, so that tests can compare them and show where they differ.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "client/spec/notation.hpp"
#include "client/spec/reader.hpp"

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
    text << " | " << item.alpha << item.beta << ' ' << item.in_place << ' ' << item.count << '\n';
  }
  return text.str();
}

}  // namespace gemmsmith::client
