#include "runtime/library/problem_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "generator/model/check.hpp"
#include "generator/model/epilogue.hpp"
#include "generator/model/keys.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

template <class Value>
Value known(const std::optional<Value>& value) {
  if (!value) refuse("a type or an activation is unknown");
  return *value;
}

std::string text_of(Label label) {
  return is_ascii_letter(label) ? std::string(1, static_cast<char>(label)) : std::to_string(label);
}

std::string text_of(const Tensor& tensor) {
  std::string text = fmt::format("{}{}[", name_of(tensor.type), tensor.conjugate ? "*" : "");
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    text += fmt::format("{}{}:{}", i == 0 ? "" : ",", text_of(tensor.labels[i]), tensor.strides[i]);
    if (!tensor.own_extents.empty()) text += fmt::format("/{}", tensor.own_extents[i]);
  }
  return text + ']';
}

std::string_view text_of(Uplo uplo) { return uplo == Uplo::lower ? "lower" : "upper"; }

/// Its options, each after a space.
std::string text_of(const Structure& structure) {
  std::string text;
  if (structure.ragged) text += " ragged=" + text_of(*structure.ragged);
  if (structure.gate) text += " gate=" + text_of(*structure.gate);
  if (const auto& triangle = structure.triangle) {
    text += fmt::format(" triangle={},{},{}{}", text_of(triangle->uplo), text_of(triangle->row),
                        text_of(triangle->column), triangle->hermitian ? ",hermitian" : "");
  }
  if (const auto& triangular = structure.triangular) {
    text += fmt::format(" triangular={}{}{}", text_of(triangular->uplo), triangular->unit ? ",unit" : "",
                        triangular->solves ? ",solve" : "");
  }
  if (structure.nonzeros) text += fmt::format(" nonzeros={}", *structure.nonzeros);
  for (const Window& window : structure.windows) {
    text += fmt::format(" window={},{},{},{},{},{}", role_table[window.operand].key, text_of(window.position),
                        text_of(window.tap), window.stride, window.dilation, window.padding);
  }
  if (const auto& members = structure.members) {
    text += fmt::format(" members={}/{}", members->count, fmt::join(members->extents, ","));
    for (const std::vector<i64>& strides : members->strides) text += fmt::format("/{}", fmt::join(strides, ","));
    if (members->device_pointers) text += " device_pointers";
  }
  return text;
}

std::vector<int> useful_alignments(const Problem& problem, const Conditions& conditions) {
  std::vector<int> bytes;
  for (const Operand operand : problem.operands()) {
    bytes.push_back(std::min(conditions.alignment_bytes[operand], useful_alignment_bytes));
  }
  return bytes;
}

Label parse_label(std::string_view text) {
  return text.size() == 1 && is_ascii_letter(text[0]) ? text[0] : parse_number<Label>(text);
}

Tensor parse_tensor(std::string_view text) {
  std::string_view type = take_until(text, '[');
  if (!text.ends_with(']')) refuse("an operand cannot be read");
  text.remove_suffix(1);
  Tensor tensor{.conjugate = type.ends_with('*')};
  tensor.type = known(parse_type(take_until(type, '*')));
  while (!text.empty()) {
    tensor.labels.push_back(parse_label(take_until(text, ':')));
    std::string_view numbers = take_until(text, ',');
    tensor.strides.push_back(parse_number<i64>(take_until(numbers, '/')));
    if (!numbers.empty()) tensor.own_extents.push_back(parse_number<i64>(numbers));
  }
  if (!tensor.own_extents.empty() && tensor.own_extents.size() != tensor.labels.size()) {
    refuse("an operand lacks some of its own extents");
  }
  return tensor;
}

Uplo parse_uplo(std::string_view text) {
  if (text != "lower" && text != "upper") refuse("a triangle is neither lower nor upper");
  return text == "lower" ? Uplo::lower : Uplo::upper;
}

/// Takes `flag` if it is the next item of the list.
bool take_flag(std::string_view& list, std::string_view flag) {
  std::string_view rest = list;
  if (take_until(rest, ',') != flag) return false;
  list = rest;
  return true;
}

Window parse_window(std::string_view& text) {
  const std::string_view input = take_until(text, ',');
  if (input != "a" && input != "b") refuse("a window is over neither A nor B");
  return {.operand = input == "a" ? operand_a : operand_b,
          .position = parse_label(take_until(text, ',')),
          .tap = parse_label(take_until(text, ',')),
          .stride = parse_number<i64>(take_until(text, ',')),
          .dilation = parse_number<i64>(take_until(text, ',')),
          .padding = parse_number<i64>(take_until(text, ','))};
}

Members parse_members(std::string_view& text, const Problem& problem) {
  Members members{.count = parse_number<u32>(take_until(text, '/'))};
  const auto take_numbers = [&](std::size_t each) {
    std::vector<i64> numbers;
    for (std::string_view list = take_until(text, '/'); !list.empty();) {
      numbers.push_back(parse_number<i64>(take_until(list, ',')));
    }
    if (numbers.size() != each * static_cast<std::size_t>(members.count)) refuse("a list's members cannot be read");
    return numbers;
  };
  members.extents = take_numbers(problem.extents.size());
  for (int i = 0; i < operand_count; ++i) members.strides[i] = take_numbers(problem.tensors[i].labels.size());
  return members;
}

void parse_structure(std::string_view key, std::string_view text, Problem& problem) {
  Structure& structure = problem.structure;
  if (key == "ragged") {
    structure.ragged = parse_label(take_until(text, ','));
  } else if (key == "gate") {
    structure.gate = parse_label(take_until(text, ','));
  } else if (key == "triangle") {
    structure.triangle = Triangle{parse_uplo(take_until(text, ',')), parse_label(take_until(text, ',')),
                                  parse_label(take_until(text, ',')), take_flag(text, "hermitian")};
  } else if (key == "triangular") {
    structure.triangular =
        Triangular{parse_uplo(take_until(text, ',')), take_flag(text, "unit"), take_flag(text, "solve")};
  } else if (key == "nonzeros") {
    structure.nonzeros = parse_number<i64>(take_until(text, ','));
  } else if (key == "window") {
    structure.windows.push_back(parse_window(text));
  } else if (key == "members") {
    structure.members = parse_members(text, problem);  // the line has the extents and strides of the largest already
  } else if (key == "device_pointers" && structure.members) {
    structure.members->device_pointers = true;
  } else {
    refuse("an option of the problem is unknown");
  }
  if (!text.empty()) refuse("an option of the problem has too many parts");
}

void parse_alignments(std::string_view text, const Problem& problem, Conditions& conditions) {
  for (const Operand operand : problem.operands()) {
    const int bytes = parse_number<int>(take_until(text, ','));
    const bool usual = bytes == Conditions().alignment_bytes[operand];
    if (!usual && (bytes < 1 || !std::has_single_bit(static_cast<u32>(bytes)))) {
      refuse("an alignment is not a power of two");
    }
    conditions.alignment_bytes[operand] = bytes;
  }
}

void parse_option(std::string_view text, Problem& problem, Conditions& conditions) {
  const std::string_view key = take_until(text, '=');
  const auto role = static_cast<Operand>(std::ranges::find(role_table, key, &Role::key) - role_table.begin());
  if (role >= operand_count && role < tensor_count) {
    problem.extras[role] = parse_tensor(text);
  } else if (key == "beta") {
    conditions.expect_beta = true;
  } else if (key == "compute") {
    problem.compute = known(parse_compute(text));
  } else if (key == "activation") {
    problem.activation = known(parse_activation(text));
  } else if (key == "scaled") {
    problem.scaled = true;
  } else if (key == "device_scalars") {
    problem.device_scalars = true;
  } else if (key == "pointer_batch") {
    problem.pointer_batch = parse_label(text);
  } else if (key == "epilogue") {
    problem.epilogue = Epilogue{.text = std::string(text)};
  } else if (key == "names" && problem.epilogue) {
    while (!text.empty()) problem.epilogue->names.emplace_back(take_until(text, ','));
  } else if (key == "align") {
    parse_alignments(text, problem, conditions);
  } else {
    parse_structure(key, text, problem);
  }
}

}  // namespace

std::string problem_text(const Problem& problem, const Conditions& conditions) {
  std::string text;
  for (const auto& [label, extent] : problem.extents) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", text_of(label), extent);
  }
  for (const Tensor& tensor : problem.tensors) text += ' ' + text_of(tensor);
  if (problem.compute != Compute::standard) text += fmt::format(" compute={}", name_of(problem.compute));
  for (const auto& [role, tensor] : problem.extras)
    text += fmt::format(" {}={}", role_table[role].key, text_of(tensor));
  if (problem.activation != Activation::none) text += fmt::format(" activation={}", name_of(problem.activation));
  if (problem.scaled) text += " scaled";
  if (problem.device_scalars) text += " device_scalars";
  if (problem.pointer_batch) text += " pointer_batch=" + text_of(*problem.pointer_batch);
  if (const auto& epilogue = problem.epilogue) {
    text += " epilogue=" + compact_text(*epilogue);
    if (!epilogue->names.empty()) text += fmt::format(" names={}", fmt::join(epilogue->names, ","));
  }
  text += text_of(problem.structure);
  if (const std::vector<int> bytes = useful_alignments(problem, conditions); bytes != useful_alignments(problem, {})) {
    text += fmt::format(" align={}", fmt::join(bytes, ","));
  }
  return conditions.expect_beta ? text + " beta" : text;
}

void parse_problem(std::string_view text, Problem& problem, Conditions& conditions) {
  for (std::string_view extents = take_until(text, ' '); !extents.empty();) {
    const Label label = parse_label(take_until(extents, '='));
    problem.extents[label] = parse_number<i64>(take_until(extents, ','));
  }
  for (Tensor& tensor : problem.tensors) tensor = parse_tensor(take_until(text, ' '));
  while (!text.empty()) parse_option(take_until(text, ' '), problem, conditions);
  check(problem);
}

}  // namespace gemmsmith
