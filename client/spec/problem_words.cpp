#include "client/spec/problem_words.hpp"

#include <algorithm>
#include <map>

#include "client/spec/values.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

constexpr auto word_keys =
    words("name", "contraction", "order", "type", "types", "compute", "alpha", "beta", "in_place", "count", "bias",
          "activation", "epilogue", "tensors", "gather", "members", "block_scales", "zeros", "triangle", "triangular");

std::string yaml_string(std::string_view text) {
  std::string string = "'";
  for (const char letter : text) string.append(letter == '\'' ? 2 : 1, letter);
  return string + "'";
}

/// "m=4,n=[1,2] k=8" is three settings: one ends at a comma or space that the next KEY= follows. An epilogue
/// has assignments of its own, and so is a whole argument.
std::vector<std::string_view> settings_of(std::string_view argument) {
  if (argument.starts_with("epilogue=")) return {argument};
  std::vector<std::string_view> settings;
  for (std::size_t equals = argument.find('='); equals != std::string_view::npos;) {
    const std::size_t start = argument.find_last_of(", ", equals);
    if (start == std::string_view::npos) {
      equals = argument.find('=', equals + 1);
      continue;
    }
    const std::string_view setting = argument.substr(0, start);
    settings.push_back(setting.substr(0, setting.find_last_not_of(", ") + 1));
    argument.remove_prefix(start + 1);
    equals = argument.find('=');
  }
  settings.push_back(argument);
  std::erase(settings, "");
  return settings;
}

}  // namespace

bool is_problem_word(std::string_view argument) {
  const std::string_view key = argument.substr(0, argument.find('='));
  return !contains(key, "/") && (key.size() < argument.size() || contains(key, "->") || contains(key, "\u2192"));
}

std::string spec_of_words(const std::vector<std::string>& arguments) {
  std::vector<std::pair<std::string_view, std::string_view>> settings;
  for (const std::string& argument : arguments) {
    for (const std::string_view setting : settings_of(argument)) {
      const std::size_t equals = setting.find('=');
      settings.emplace_back(equals == std::string_view::npos ? "contraction" : setting.substr(0, equals),
                            setting.substr(equals + 1));
    }
  }
  const bool is_contraction =
      std::ranges::any_of(settings, [](const auto& one) { return same_word(one.first, "contraction"); });

  std::map<std::string_view, std::string> maps;  // the members of each of the entry's maps; its own are under ""
  for (auto [key, value] : settings) {
    std::string_view map;
    if (const std::size_t dot = key.find('.'); dot != std::string_view::npos) {
      map = key.substr(0, dot);
      key.remove_prefix(dot + 1);
    } else if (is_contraction ? code_points_of(key).value_or(U"").size() == 1 : !is_among(key, word_keys)) {
      map = is_contraction ? "sizes" : "gemm";
    }
    const bool is_collection = value.starts_with('[') || value.starts_with('{');
    maps[map] += yaml_string(key) + ": " + (is_collection ? std::string(value) : yaml_string(value)) + ", ";
  }
  std::string entry;
  for (const auto& [key, members] : maps) entry += key.empty() ? members : yaml_string(key) + ": {" + members + "}, ";
  return "{defaults: {type: f32}, problems: [{" + entry + "}]}";
}

}  // namespace gemmsmith::client
