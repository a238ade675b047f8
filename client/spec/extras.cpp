#include "client/spec/extras.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/spec/letters.hpp"
#include "client/text.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

constexpr auto fused_keys = words("indices", "type", "strides", "offset");
constexpr auto scale_keys = words("a", "b", "c", "d");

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
    if (scale->node().kind == Node::Kind::map) scale->refuse("must be a number; 'block_scales' takes maps of blocks");
    if (std::isinf(static_cast<float>(scale->real()))) scale->refuse("is too large for f32, the type of scales");
    prototype.scales[operand] = scale->real();
  }
}

/// Its letters alone, or a map.
void read_tensor(Operand operand, const Field& field, Draft& draft) {
  constexpr std::string_view what = "letters of D's indices, such as n";
  const Type usual = usual_fused_type(draft.item.problem);
  if (field.node().kind != Node::Kind::map) {
    draft.add(operand, labels_of(field, what), usual, field.line());
    return;
  }
  const Fields given(field, fused_keys);
  const auto type = given.find("type");
  draft.add(operand, labels_of(given.at("indices"), what), type ? read_at(*type, type_named) : usual, field.line());
  draft.read_layout(operand, given);
}

void read_epilogue(const Fields& problem, Draft& draft) {
  const auto text = find_switched_on(problem, "epilogue");
  const auto tensors = find_switched_on(problem, "tensors");
  if (!text) {
    if (tensors && problem.is_own("tensors")) tensors->refuse("are those that 'epilogue' names, but there is none");
    return;
  }
  Epilogue& epilogue = draft.item.problem.epilogue.emplace(Epilogue{.text = std::string(text->text())});
  if (!tensors) return;
  for (const auto& [key, value, merged] : tensors->members()) {
    if (std::ranges::count(epilogue.names, key->text) > 0) {
      if (merged) continue;
      throw Refusal(key->line, fmt::format("the tensor {} is given twice", in_quotes(key->text)));
    }
    if (epilogue.names.size() == max_named) tensors->refuse(fmt::format("has more than the limit of {}", max_named));
    if (printable(key->text) != key->text) tensors->refuse(fmt::format("has the bad name {}", in_quotes(key->text)));
    read_tensor(named_operand(static_cast<int>(epilogue.names.size())), Field(key->text, key->line, *value), draft);
    epilogue.names.emplace_back(key->text);
  }
}

}  // namespace

void read_extras(const Fields& problem, Draft& draft) {
  Problem& own = draft.item.problem;
  if (const auto bias = find_switched_on(problem, "bias")) read_tensor(operand_bias, *bias, draft);
  if (const auto activation = problem.find_filled("activation")) own.activation = activation_of(*activation);
  if (const auto scales = problem.find_filled("scales")) read_scales(*scales, draft.item);
  read_epilogue(problem, draft);
  if (const auto on_device = problem.find("device_scalars")) own.device_scalars = on_device->boolean();
  if (const auto batch = find_switched_on(problem, "pointer_batch")) {
    own.pointer_batch = label_of(*batch, "the letter of one batch index, such as b");
  }
}

}  // namespace gemmsmith::client
