// TensileLite's epilogues. A ProblemType says what its kernels can do, and the arguments beside ProblemSizes which
// types of bias, sides and activations are benchmarked.
#include <algorithm>
#include <set>

#include "client/spec/notation.hpp"
#include "client/spec/tensile/problem_type.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client::tensile {
namespace {

std::vector<Field> argument_items(const std::vector<Field>& arguments, std::string_view key) {
  for (const Field& argument : arguments) {
    if (const Section section(argument); section.has(key)) return section.items(key);
  }
  return {};
}

void read_scales(const Section& section, ProblemType& type) {
  if (const auto inputs = section.find_in_use("UseScaleAB")) {
    if (same_word(inputs->text(), "Vector")) {
      const std::vector<Label>& outputs = type.prototype.tensors[operand_d].labels;
      if (outputs.size() < 2) inputs->refuse("needs an index that D lacks");
      for (const Operand input : {operand_a, operand_b}) {
        type.prototype.extras[scales_of(input)] = {.labels = {outputs[input]}, .strides = {1}};
      }
    } else if (is_among(inputs->text(), words("Scalar", "true", "1"))) {
      type.scales[operand_a] = type.scales[operand_b] = 1;
    } else {
      inputs->refuse("is " + in_quotes(inputs->text()) + ", which " + unfused_cause);
    }
  }
  if (section.find_in_use("UseScaleCD")) type.scales[operand_c] = type.scales[operand_d] = 1;
  type.prototype.scaled = type.scales[operand_a] || type.scales[operand_c];
}

std::set<Activation> activations_of(const Section& section, const std::vector<Field>& arguments, Collector& cases) {
  if (!section.find_in_use("Activation")) return {Activation::none};
  std::vector<Field> names;
  const auto fixed = section.find("ActivationType");
  if (fixed && !is_among(fixed->text(), words("all", "hipblaslt_all"))) {
    names.push_back(*fixed);
  } else {
    for (const Field& setting : argument_items(arguments, "ActivationArgs")) {
      names.push_back(Section(setting.node().items.empty() ? setting : setting.items()[0]).at("Enum"));
    }
  }
  if (names.empty()) {
    cases.note("its kernels take an activation at run time, but it names none, so none is read");
    return {Activation::none};
  }
  std::set<Activation> activations;
  for (const Field& name : names) {
    const auto activation = parse_activation(folded(name.text()));
    if (!activation) name.refuse("is " + in_quotes(name.text()) + ", which " + unfused_cause);
    activations.insert(*activation);
  }
  return activations;
}

std::vector<std::optional<Tensor>> biases_of(const Section& section, const std::vector<Field>& arguments,
                                             const Dialect& dialect, const Tensor& d) {
  const auto use = section.find_in_use("UseBias");
  if (!use) return {std::nullopt};
  const std::size_t directions =
      same_word(use->text(), "true") ? 0 : use->choice(words("1", "2", "3"));  // M, N, either
  std::set<std::size_t> sides;
  for (const Field& side : argument_items(arguments, "FactorDimArgs")) sides.insert(side.choice(words("0", "1")));
  if (directions < 2 || sides.empty()) sides = {directions % 2};
  if (*sides.rbegin() >= d.labels.size()) use->refuse("needs an index that D lacks");

  std::set<Type> types;
  for (const Field& code : argument_items(arguments, "BiasTypeArgs")) types.insert(element_type(code, dialect));
  if (types.empty()) {  // then one of those that the kernels take
    const std::vector<Field> taken = section.items("BiasDataTypeList");
    const Type usual = usual_bias_type(d.type);
    const auto is_usual = [&](const Field& code) { return element_type(code, dialect) == usual; };
    types = {taken.empty() || std::ranges::any_of(taken, is_usual) ? usual : element_type(taken[0], dialect)};
  }
  Tensor bias{.labels = {0}, .strides = {1}};
  for (const Field& item : section.items("SetConstStrideBias")) {
    const std::vector<i64> pair = item.integers();
    if (pair.size() != 2 || pair[0] != 2 || d.labels.size() != 3 || bias.labels.size() > 1)
      item.expected("[2, stride], for the batch");
    if (pair[1] == 0) continue;
    bias.labels.push_back(d.labels[2]);
    bias.strides.push_back(pair[1]);
  }
  std::vector<std::optional<Tensor>> biases;
  for (const std::size_t side : sides) {
    bias.labels[0] = d.labels[side];
    for (const Type type : types) biases.emplace_back(bias)->type = type;
  }
  return biases;
}

}  // namespace

std::vector<ProblemType> with_epilogues(ProblemType type, const Section& section, const std::vector<Field>& arguments,
                                        const Dialect& dialect, Collector& cases) {
  static constexpr auto unfused_keys =
      words("UseE", "Gradient", "UseScaleAlphaVec", "UseScaleDVec", "UseScaleD", "OutputAmaxD", "UseGateResidual");
  if (cases.options().drop_epilogues) return {type};
  for (const std::string_view key : unfused_keys) {
    if (const auto field = section.find_in_use(key)) field->refuse(unfused_cause);
  }
  read_scales(section, type);
  std::vector<ProblemType> types;
  for (const auto& bias : biases_of(section, arguments, dialect, type.prototype.tensors[operand_d])) {
    for (const Activation activation : activations_of(section, arguments, cases)) {
      if (bias) type.prototype.extras[operand_bias] = *bias;
      type.prototype.activation = activation;
      types.push_back(type);
    }
  }
  return types;
}

}  // namespace gemmsmith::client::tensile
