#include "client/spec/extras.hpp"

#include <algorithm>
#include <cmath>

#include "client/spec/notation.hpp"
#include "client/text.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

constexpr auto bias_keys = words("indices", "type", "strides", "offset");
constexpr auto scale_keys = words("a", "b", "c", "d");

/// A problem can switch off a default with `none` or `false`, neither of which is taken for letters.
std::optional<Field> find_indexed(const Fields& problem, std::string_view key) {
  static constexpr auto absences = words("none", "false");
  const auto field = problem.find_filled(key);
  return field && field->node().kind == Node::Kind::scalar && is_among(field->text(), absences) ? std::nullopt : field;
}

/// Letters, written together or as a list.
std::vector<Label> labels_of(const Field& field, std::string_view what) {
  std::vector<Label> labels;
  for (const Field& item : field.node().kind == Node::Kind::list ? field.items() : std::vector{field}) {
    if (same_word(item.text(), "true")) item.expected(what);
    for (const char32_t letter : code_points_of(item.text()).value_or(U"?")) {
      if (letter == ' ' || letter == ',') continue;
      if (!is_letter(static_cast<Label>(letter))) item.expected(what);
      labels.push_back(static_cast<Label>(letter));
    }
  }
  return labels;
}

Activation activation_of(const Field& field) {
  static constexpr auto names = words("none", "relu", "gelu", "silu");
  if (same_word(field.text(), "swish")) return Activation::silu;
  if (same_word(field.text(), "gelu_tanh")) return Activation::gelu;
  return all_activations.at(field.choice(names));
}

void read_scales(const Field& field, Case& prototype) {
  const Fields scales(field, scale_keys);
  prototype.problem.scaled = true;
  for (int operand = 0; operand < operand_count; ++operand) {
    const auto scale = scales.find_filled(scale_keys[operand]);
    if (!scale) continue;
    if (std::isinf(static_cast<float>(scale->real()))) scale->refuse("is too large for f32, the type of scales");
    prototype.scales[operand] = scale->real();
  }
}

}  // namespace

void Extras::read(const Fields& problem, Case& prototype) {
  if (const auto bias = find_indexed(problem, "bias")) read_bias(*bias, prototype);
  if (const auto activation = problem.find_filled("activation")) {
    activation_line_ = activation->line();
    prototype.problem.activation = activation_of(*activation);
  }
  if (const auto scales = problem.find_filled("scales")) {
    scales_line_ = scales->line();
    read_scales(*scales, prototype);
  }
  if (const auto on_device = problem.find("device_scalars")) prototype.problem.device_scalars = on_device->boolean();
  if (const auto batch = find_indexed(problem, "pointer_batch")) {
    constexpr std::string_view what = "the letter of one batch index, such as b";
    pointer_batch_line_ = batch->line();
    const std::vector<Label> labels = labels_of(*batch, what);
    if (labels.size() != 1) batch->expected(what);
    prototype.problem.pointer_batch = labels[0];
  }
}

void Extras::read_bias(const Field& field, Case& prototype) {
  constexpr std::string_view what = "letters of D's indices, such as n";
  bias_line_ = field.line();
  Tensor& bias = prototype.problem.extras[operand_bias];
  bias.type = usual_bias_type(prototype.problem.tensors[operand_d].type);
  if (field.node().kind != Node::Kind::map) {
    bias.labels = labels_of(field, what);
    return;
  }
  const Fields given(field, bias_keys);
  bias.labels = labels_of(given.at("indices"), what);
  if (const auto type = given.find("type")) bias.type = read_at(*type, type_named);
  if (const auto offset = given.find("offset")) prototype.offsets[operand_bias] = offset->offset();
  if (const auto strides = given.find("strides")) bias_strides_ = strides->integers();
}

void Extras::set_strides(Problem& problem, bool first_is_fastest) const {
  if (!problem.has(operand_bias)) return;
  // An index that is not one of D's may have no extent, and is left for the check to name.
  const bool sized =
      std::ranges::all_of(problem.tensor(operand_bias).labels, [&](Label label) { return problem.extents.contains(label); });
  if (sized)
    problem.tensor(operand_bias).strides = bias_strides_ ? *bias_strides_ : default_strides(problem, operand_bias, first_is_fastest);
}

std::optional<int> Extras::line_of(const ProblemError& error) const {
  switch (error.part()) {
    case ProblemError::Part::activation: return activation_line_;
    case ProblemError::Part::scales: return scales_line_;
    case ProblemError::Part::pointer_batch: return pointer_batch_line_;
    default: return error.operand() == operand_bias ? std::optional(bias_line_) : std::nullopt;
  }
}

}  // namespace gemmsmith::client
