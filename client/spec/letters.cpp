#include "client/spec/letters.hpp"

#include "client/text.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {

std::optional<Field> find_switched_on(const Fields& problem, std::string_view key) {
  static constexpr auto absences = words("none", "false");
  const auto field = problem.find_filled(key);
  return field && field->node().kind == Node::Kind::scalar && is_among(field->text(), absences) ? std::nullopt : field;
}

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

Label label_of(const Field& field, std::string_view what) {
  const std::vector<Label> labels = labels_of(field, what);
  if (labels.size() != 1) field.expected(what);
  return labels[0];
}

std::optional<Label> label_of_key(const Node& key) {
  const std::u32string letters = code_points_of(key.text).value_or(U"");
  return letters.size() == 1 ? std::optional(static_cast<Label>(letters[0])) : std::nullopt;
}

}  // namespace gemmsmith::client
