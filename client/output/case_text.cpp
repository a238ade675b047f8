#include "client/output/case_text.hpp"

#include <fmt/format.h>

#include "client/spec/notation.hpp"
#include "client/text.hpp"
#include "generator/model/epilogue.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

std::string scalar_text(std::complex<double> value) {
  return value.imag() == 0 ? fmt::format("{}", value.real()) : fmt::format("[{},{}]", value.real(), value.imag());
}

// These end each word with a space.

std::string layout_text(const Case& item, Operand operand) {
  return fmt::format("[{}]{} ", fmt::join(item.problem.tensor(operand).strides, ","),
                     item.offsets[operand] == 0 ? "" : fmt::format("+{}", item.offsets[operand]));
}

std::string fused_text(const Case& item, std::string_view name, Operand operand) {
  const Tensor& tensor = item.problem.tensor(operand);
  return fmt::format("{}={}:{}{}", name, letters_of(tensor), name_of(tensor.type), layout_text(item, operand));
}

std::string extras_text(const Case& item) {
  const Problem& problem = item.problem;
  std::string text = problem.has(operand_bias) ? fused_text(item, "bias", operand_bias) : "";
  if (problem.activation != Activation::none) text += fmt::format("{} ", name_of(problem.activation));
  if (problem.epilogue) {
    text += fmt::format("epilogue='{}' ", compact_text(*problem.epilogue));
    for (int number = 0; const std::string& name : problem.epilogue->names) {
      text += fused_text(item, name, named_operand(number++));
    }
  }
  if (problem.scaled) {
    const auto& [a, b, c, d] = item.scales;
    text += fmt::format("scales={},{},{},{} ", a.value_or(1), b.value_or(1), c.value_or(1), d.value_or(1));
  }
  if (problem.device_scalars) text += "device_scalars ";
  if (problem.pointer_batch) text += fmt::format("pointer_batch={} ", utf8_of(*problem.pointer_batch));
  return text;
}

std::string input_text(const Case& item, Operand input) {
  const Problem& problem = item.problem;
  const char letter = input == operand_a ? 'a' : 'b';
  std::string text;
  for (const Operand operand : {scales_of(input), zeros_of(input)}) {
    if (!problem.has(operand)) continue;
    std::vector<std::string> blocks;
    for (const Label label : problem.tensor(operand).labels) {
      blocks.push_back(fmt::format("{}:{}", utf8_of(label), i64{1} << problem.block_bits(operand, blocks.size())));
    }
    text += fmt::format("{}.{}={}{}", operand == scales_of(input) ? "block_scales" : "zeros", letter,
                        fmt::join(blocks, ","), layout_text(item, operand));
  }
  if (const auto label = problem.label_of(indices_of(input))) {
    text += fmt::format("gather.{}={}<{}:{} ", letter, utf8_of(*label), own_extent_along(problem, input, *label),
                        name_of(problem.tensor(indices_of(input)).type));
  }
  for (const Window& window : problem.structure.windows) {
    if (window.operand != input) continue;
    text += fmt::format("window.{}={}{}+{}{}-{}<{} ", letter, window.stride, utf8_of(window.position), window.dilation,
                        utf8_of(window.tap), window.padding, own_extent_along(problem, input, window.position));
  }
  return text;
}

std::string structure_text(const Case& item) {
  const Structure& structure = item.problem.structure;
  const Contents& contents = item.contents;
  std::string text;
  if (structure.gate) text += fmt::format("gate={} ", utf8_of(*structure.gate));
  if (structure.ragged) {
    const Tensor& ends = item.problem.tensor(operand_group_ends);
    text += fmt::format("ragged={}/{}:{} ", utf8_of(*structure.ragged), letters_of(ends), name_of(ends.type));
    if (contents.group_ends) text += fmt::format("ends={} ", fmt::join(*contents.group_ends, ","));
  }
  if (const auto& triangle = structure.triangle) {
    text += fmt::format("triangle={},{},{}{} ", uplo_name(triangle->uplo), utf8_of(triangle->row),
                        utf8_of(triangle->column), triangle->hermitian ? ",hermitian" : "");
  }
  if (const auto& triangular = structure.triangular) {
    text += fmt::format("triangular={}{}{} ", uplo_name(triangular->uplo), triangular->unit ? ",unit" : "",
                        triangular->solves ? ",solve" : "");
  }
  if (structure.nonzeros) {
    text += fmt::format("nonzeros={}:{} {} ", *structure.nonzeros, name_of(item.problem.tensor(operand_columns).type),
                        printable(contents.matrix ? contents.matrix->path
                                                  : pattern_names.at(static_cast<std::size_t>(contents.pattern))));
  }
  if (const auto& members = structure.members) {
    text += fmt::format("members={} {}", members->count, members->device_pointers ? "device_pointers " : "");
  }
  return text;
}

}  // namespace

std::string sizes_text(const Problem& problem) {
  std::string text;
  for (const auto& [label, extent] : problem.extents) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", utf8_of(label), extent);
  }
  return text;
}

std::string operation_of(const Problem& problem) {
  const Structure& structure = problem.structure;
  std::vector<std::string_view> kinds;
  if (structure.ragged) kinds.emplace_back("ragged");
  if (problem.has(operand_indices_a) || problem.has(operand_indices_b)) kinds.emplace_back("gather");
  if (structure.members) kinds.emplace_back("list");
  if (problem.has(operand_scales_a) || problem.has(operand_scales_b)) kinds.emplace_back("block_scales");
  if (structure.triangle) kinds.emplace_back("triangle");
  if (structure.triangular) kinds.emplace_back(structure.triangular->solves ? "trsm" : "trmm");
  if (structure.nonzeros) kinds.emplace_back("sparse");
  if (!structure.windows.empty()) kinds.emplace_back("windows");
  if (structure.gate) kinds.emplace_back("gate");
  if (problem.epilogue) kinds.emplace_back("epilogue");
  return fmt::format("{}", fmt::join(kinds, ", "));
}

std::string details_text(const Case& item) {
  const auto& tensors = item.problem.tensors;
  const bool c_is_like_d =
      tensors[operand_c].strides == tensors[operand_d].strides && item.offsets[operand_c] == item.offsets[operand_d];
  std::string text;
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    if (operand == operand_c && c_is_like_d) continue;
    const bool is_sparse = operand == operand_a && item.problem.structure.nonzeros;
    text += fmt::format("{}{}{}", name_of(operand), tensors[operand].conjugate ? "*" : "",
                        is_sparse ? "[csr] " : layout_text(item, operand));
  }
  if (item.alpha != 1.0) text += fmt::format("alpha={} ", scalar_text(item.alpha));
  if (item.beta != 0.0) text += fmt::format("beta={} ", scalar_text(item.beta));
  text += structure_text(item) + input_text(item, operand_a) + input_text(item, operand_b) + extras_text(item);
  if (item.in_place) text += "in_place ";
  if (item.count != 1) text += fmt::format("count={} ", item.count);
  return text;
}

}  // namespace gemmsmith::client
