#include "client/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>
#include <clocale>
#include <cstring>
#include <cwchar>
#include <cwctype>
#include <numeric>
#include <utility>
#include <vector>

namespace gemmsmith::client {
namespace {

using namespace std::string_view_literals;

constexpr const char* native_utf32 = std::endian::native == std::endian::little ? "UTF-32LE" : "UTF-32BE";

std::optional<std::string> convert(std::string input, const char* from, const char* to) {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string output(4 * input.size(), '\0');
  char* read = input.data();
  char* write = output.data();
  std::size_t unread = input.size();
  std::size_t unwritten = output.size();
  iconv(converter, &read, &unread, &write, &unwritten);
  iconv_close(converter);
  if (unread != 0) return std::nullopt;
  output.resize(output.size() - unwritten);
  return output;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool is_separator(char letter) { return letter == '_' || letter == '-' || letter == ' '; }

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

/// Insertions, deletions, substitutions and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= left.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      const auto same = [&](std::size_t l, std::size_t r) { return lower(left[l - 1]) == lower(right[r - 1]); };
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

/// Unicode's character classes, whatever the user's own locale is. Null on a system that lacks them.
locale_t unicode_locale() {
  static locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return locale;
}

}  // namespace

std::optional<std::string> decode_file(std::string bytes) {
  std::optional<std::string> text = std::move(bytes);
  if (text->starts_with("\xFF\xFE\0\0"sv) || text->starts_with("\0\0\xFE\xFF"sv)) {
    text = convert(std::move(*text), "UTF-32", "UTF-8");
  } else if (text->starts_with("\xFF\xFE") || text->starts_with("\xFE\xFF")) {
    text = convert(std::move(*text), "UTF-16", "UTF-8");
  } else if (text->starts_with("\xEF\xBB\xBF")) {
    text->erase(0, 3);
  }
  if (!text) return text;

  std::size_t kept = 0;
  bool after_return = false;
  for (const char byte : *text) {
    if (byte != '\n' || !after_return) (*text)[kept++] = byte == '\r' ? '\n' : byte;
    after_return = byte == '\r';
  }
  text->resize(kept);
  return text;
}

std::optional<std::u32string> code_points_of(std::string_view text) {
  if (is_ascii(text)) return std::u32string(text.begin(), text.end());
  const auto bytes = convert(std::string(text), "UTF-8", native_utf32);
  if (!bytes) return std::nullopt;
  std::u32string code_points(bytes->size() / sizeof(char32_t), 0);
  std::memcpy(code_points.data(), bytes->data(), bytes->size());
  return code_points;
}

std::string utf8_of(char32_t code_point) {
  if (code_point < 0x80) return {static_cast<char>(code_point)};
  const auto bytes = std::bit_cast<std::array<char, sizeof code_point>>(code_point);
  return convert({bytes.begin(), bytes.end()}, native_utf32, "UTF-8").value_or("?");
}

bool is_letter(char32_t code_point) {
  if (unicode_locale() == nullptr) return code_point >= 0xC0 || std::iswalpha(code_point) != 0;
  return iswalpha_l(code_point, unicode_locale()) != 0;
}

bool same_word(std::string_view left, std::string_view right) {
  while (true) {
    while (!left.empty() && is_separator(left.front())) left.remove_prefix(1);
    while (!right.empty() && is_separator(right.front())) right.remove_prefix(1);
    if (left.empty() || right.empty()) return left.empty() && right.empty();
    if (lower(left.front()) != lower(right.front())) return false;
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
}

std::optional<std::string_view> nearest_word(std::string_view word, std::span<const std::string_view> known) {
  constexpr std::size_t longest_word = 64;
  if (word.size() > longest_word) return std::nullopt;
  std::optional<std::string_view> nearest;
  std::size_t fewest_edits = word.size() / 2 + 1;
  for (const std::string_view candidate : known) {
    const std::size_t edits = edit_distance(word, candidate);
    if (edits < fewest_edits) {
      fewest_edits = edits;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string printable(std::string_view text) {
  const bool valid = code_points_of(text).has_value();
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte == 0x7F || (byte >= 0x80 && !valid)) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += letter;
    }
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest_bytes = 80;
  if (text.size() <= longest_bytes) return "'" + printable(text) + "'";
  std::size_t end = longest_bytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // not within a character
  return "'" + printable(text.substr(0, end)) + "...'";
}

std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 4> spaces{" ", "\t", "\n", "\u00A0"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of(separators));
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

int columns_of(std::string_view text) {
  if (is_ascii(text) || unicode_locale() == nullptr) return static_cast<int>(text.size());
  locale_t previous = uselocale(unicode_locale());
  int columns = 0;
  for (const char32_t code_point : code_points_of(text).value_or(U"")) {
    columns += std::max(0, wcwidth(static_cast<wchar_t>(code_point)));
  }
  uselocale(previous);
  return columns;
}

}  // namespace gemmsmith::client
