// Values that name indices, and keys that can be switched off.
#pragma once

#include <optional>
#include <vector>

#include "client/spec/values.hpp"
#include "generator/model/problem.hpp"

namespace gemmsmith::client {

/// A problem can switch off a default with `none` or `false`, neither of which is taken for letters.
std::optional<Field> find_switched_on(const Fields& problem, std::string_view key);

/// Letters, written together or as a list. `what` is for the refusal.
std::vector<Label> labels_of(const Field& field, std::string_view what);

Label label_of(const Field& field, std::string_view what = "the letter of one index");

/// Nothing unless the key is one character.
std::optional<Label> label_of_key(const Node& key);

}  // namespace gemmsmith::client
