// `gemmsmith list`: the problems of some specs, expanded. It opens no device.
#include <fmt/format.h>

#include "client/commands/commands.hpp"
#include "client/output/records.hpp"
#include "client/output/table.hpp"
#include "client/spec/notation.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

std::string sizes_text(const Problem& problem) {
  std::string text;
  for (const auto& [label, extent] : problem.extents) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", utf8_of(label), extent);
  }
  return text;
}

std::string scalar_text(std::complex<double> value) {
  return value.imag() == 0 ? fmt::format("{}", value.real()) : fmt::format("[{},{}]", value.real(), value.imag());
}

/// Strides of A, B and D, and whatever else differs from its default.
std::string details_text(const Case& item) {
  const auto& tensors = item.problem.tensors;
  const bool c_is_like_d =
      tensors[operand_c].strides == tensors[operand_d].strides && item.offsets[operand_c] == item.offsets[operand_d];
  std::string text;
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    if (operand == operand_c && c_is_like_d) continue;
    text += fmt::format("{}{}[{}]", name_of(operand), tensors[operand].conjugate ? "*" : "",
                        fmt::join(tensors[operand].strides, ","));
    text += item.offsets[operand] == 0 ? " " : fmt::format("+{} ", item.offsets[operand]);
  }
  if (item.alpha != 1.0) text += fmt::format("alpha={} ", scalar_text(item.alpha));
  if (item.beta != 0.0) text += fmt::format("beta={} ", scalar_text(item.beta));
  const Problem& problem = item.problem;
  if (const Tensor* const bias = problem.find(operand_bias)) {
    text += fmt::format("bias={}:{}[{}]", letters_of(*bias), name_of(bias->type), fmt::join(bias->strides, ","));
    text += item.offsets[operand_bias] == 0 ? " " : fmt::format("+{} ", item.offsets[operand_bias]);
  }
  if (problem.activation != Activation::none) text += fmt::format("{} ", name_of(problem.activation));
  if (problem.scaled) {
    const auto& [a, b, c, d] = item.scales;
    text += fmt::format("scales={},{},{},{} ", a.value_or(1), b.value_or(1), c.value_or(1), d.value_or(1));
  }
  if (problem.device_scalars) text += "device_scalars ";
  if (problem.pointer_batch) text += fmt::format("pointer_batch={} ", utf8_of(*problem.pointer_batch));
  if (item.in_place) text += "in_place ";
  if (item.count != 1) text += fmt::format("count={} ", item.count);
  return text;
}

}  // namespace

Exit list(const Arguments& arguments) {
  const std::vector<Case> cases = read_cases(arguments);
  const Destinations destinations(arguments.json_path, arguments.csv_path, arguments.specs, Destinations::Json::spec);
  write_cases(destinations, cases);
  if (!arguments.json_path.empty() || !arguments.csv_path.empty()) return Exit::success;

  std::vector<Table::Row> rows;
  rows.reserve(cases.size());
  for (const Case& item : cases) {
    const Problem& problem = item.problem;
    rows.push_back({item.name, types_of(problem), contraction_of(problem), sizes_text(problem), details_text(item)});
  }
  destinations.print(Table({{"problem"}, {"types"}, {"contraction"}, {"sizes"}, {"strides and call"}}).render(rows));
  return Exit::success;
}

}  // namespace gemmsmith::client
