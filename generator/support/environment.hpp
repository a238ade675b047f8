// Environment variables, read alike by the runtime and by the libraries that are built on its C API.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "generator/support/error.hpp"
#include "generator/support/parse.hpp"

namespace gemmsmith {

/// Empty if it is not set.
inline std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// In lower case.
inline std::string environment_word(const char* name) {
  std::string value = environment_text(name);
  std::ranges::transform(value, value.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return value;
}

/// 0, off, no and false switch off, in any letter case. Any other text switches on.
inline bool environment_switch(const char* name, bool by_default) {
  const std::string value = environment_word(name);
  return value.empty() ? by_default : value != "0" && value != "off" && value != "no" && value != "false";
}

/// Throws `invalid_argument` unless it is a whole number of at most 32 bits.
inline std::int64_t environment_number(const char* name, std::int64_t by_default) {
  const std::string text = environment_text(name);
  if (text.empty()) return by_default;
  const auto number = number_in<std::uint32_t>(text);
  if (!number) refuse(name + (" is '" + text + "', not a whole number such as ") + std::to_string(by_default));
  return *number;
}

}  // namespace gemmsmith
