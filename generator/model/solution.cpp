#include "generator/model/solution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "generator/support/error.hpp"
#include "generator/support/parse.hpp"

namespace gemmsmith {
namespace {

constexpr int largest_product = 1 << 20;
constexpr std::size_t most_keys = 32;  // of a family

constexpr std::array<std::string_view, 9> family_names{"plain",      "direct", "wgmma",   "mma",   "fma",
                                                       "triangular", "sparse", "modular", "halves"};
constexpr std::array<std::string_view, 4> loader_names{"tma", "gather", "pack-k", "pack-outer"};
constexpr std::array<std::string_view, 4> storer_names{"tma", "threads", "workspace", "pack"};
constexpr std::array<std::string_view, 8> staged_names{"none", "a", "b", "ab", "d", "ad", "bd", "abd"};
constexpr std::array<std::string_view, 6> general_names{"no", "yes", "kk", "kn", "mk", "mn"};
constexpr std::array<std::string_view, 2> flag_names{"no", "yes"};

/// Calls `visit` on each part, empty ones too. Parts are too short for `find` to pay.
template <class Visit>
void for_parts(std::string_view text, char separator, const Visit& visit) {
  std::size_t start = 0;
  for (std::size_t end = 0; end <= text.size(); ++end) {
    if (end < text.size() && text[end] != separator) continue;
    visit(text.substr(start, end - start));
    start = end + 1;
  }
}

int parse_number(std::string_view text) {
  const int number = number_in<int>(text).value_or(0);
  if (number < 1 || number > largest_parameter)
    refuse(fmt::format("'{}' is not a whole number from 1 to {}", text, largest_parameter));
  return number;
}

/// Reads numbers joined by 'x' into the first places of `numbers`, and returns how many there are.
std::size_t parse_numbers(std::string_view text, std::span<int> numbers) {
  std::size_t count = 0;
  i64 product = 1;
  for_parts(text, 'x', [&](std::string_view part) {
    const int number = parse_number(part);
    product *= number;
    if (product > largest_product) refuse(fmt::format("the product of '{}' is above {}", text, largest_product));
    if (count == numbers.size()) refuse(fmt::format("'{}' has more than {} number(s)", text, numbers.size()));
    numbers[count++] = number;
  });
  return count;
}

void print_numbers(std::span<const int> numbers, bool trim_ones, std::string& text) {
  while (trim_ones && numbers.size() > 1 && numbers.back() == 1) numbers = numbers.first(numbers.size() - 1);
  for (const int& number : numbers) {
    if (&number != numbers.data()) text += 'x';
    for (const char digit : std::to_string(number)) text += digit;
  }
}

// Each kind of field prints and parses itself. Its `summary` is a number that tells its default from any other value.

template <class Enum>
struct Choice {
  Enum& value;
  std::span<const std::string_view> names;

  [[nodiscard]] int summary() const { return static_cast<int>(value); }
  void print(std::string& text) const { text += names[static_cast<int>(value)]; }
  void parse(std::string_view text) const {
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) refuse(fmt::format("'{}' is not one of {}", text, fmt::join(names, ", ")));
    value = static_cast<Enum>(found - names.begin());
  }
};

struct Number {
  int& value;

  [[nodiscard]] int summary() const { return value; }
  void print(std::string& text) const { print_numbers({&value, 1}, false, text); }
  void parse(std::string_view text) const { value = parse_number(text); }
};

struct Count {
  int& value;

  [[nodiscard]] int summary() const { return value; }
  void print(std::string& text) const { print_numbers({&value, 1}, false, text); }
  void parse(std::string_view text) const { value = text == "0" ? 0 : parse_number(text); }
};

/// Along M, N and maybe K.
template <std::size_t Size>
struct Grid {
  std::array<int*, Size> values;

  [[nodiscard]] int summary() const {
    return std::ranges::count(values, 1, [](const int* value) { return *value; });
  }
  void print(std::string& text) const {
    std::array<int, Size> numbers{};
    for (std::size_t i = 0; i < Size; ++i) numbers[i] = *values[i];
    print_numbers(numbers, true, text);
  }
  void parse(std::string_view text) const {
    std::array<int, Size> numbers{};
    numbers.fill(1);
    parse_numbers(text, numbers);
    for (std::size_t i = 0; i < Size; ++i) *values[i] = numbers[i];
  }
};

struct SideList {
  Sides& sides;

  [[nodiscard]] int summary() const { return std::ssize(sides); }
  void print(std::string& text) const { print_numbers(sides, false, text); }
  void parse(std::string_view text) const {
    std::array<int, kernels::max_modes> numbers{};
    sides.assign(numbers.data(), numbers.data() + parse_numbers(text, numbers));
  }
};

struct SharingList {
  std::vector<kernels::Sharing>& list;

  [[nodiscard]] int summary() const { return std::ssize(list); }
  void print(std::string& text) const {
    for (const kernels::Sharing& each : list) {
      if (&each != list.data()) text += '/';
      print_numbers(std::array{each.vector, each.threads, each.repeat}, true, text);
    }
  }
  void parse(std::string_view text) const {
    for_parts(text, '/', [this](std::string_view part) {
      std::array numbers{1, 1, 1};
      parse_numbers(part, numbers);
      list.push_back({numbers[0], numbers[1], numbers[2]});
    });
  }
};

/// Calls `visit(key, field)` for each key of the solution's family, in the order of the text form.
template <class Visit>
void for_fields(Solution& s, const Visit& visit) {
  if (s.family == Family::plain || s.family == Family::halves) return;
  if (s.family == Family::triangular) {
    visit("block", Number{s.block});
    visit("copy", Choice<bool>{s.copies, flag_names});
    return visit("general", Choice<General>{s.general, std::span(general_names).first(2)});
  }
  if (s.family == Family::modular) return visit("panels", Number{s.panels});
  if (s.family == Family::sparse) {
    visit("lanes", Number{s.lanes});
    visit("vector", Number{s.vector});
    return visit("span", Number{s.span});
  }
  if (s.family == Family::direct) {
    visit("sharing", SharingList{s.sharing});
    visit("staged", Choice<Staged>{s.staged, staged_names});
  } else {
    visit("m", SideList{s.sides[0]});
    visit("n", SideList{s.sides[1]});
    visit("k", SideList{s.sides[2]});
    visit("batch", SideList{s.sides[3]});
    visit("swap", Choice<bool>{s.swap, flag_names});
    visit("a", Choice<Loader>{s.loaders[0], loader_names});
    visit("b", Choice<Loader>{s.loaders[1], loader_names});
    visit("d", Choice<Storer>{s.storer, storer_names});
    visit("warps", Grid<2>{{&s.warps_m, &s.warps_n}});
    visit("teams", Number{s.consumers});
    visit("producers", Count{s.producers});
    visit("stages", Number{s.stages});
    visit("cluster", Grid<3>{{&s.cluster_m, &s.cluster_n, &s.cluster_k}});
    visit("pieces", Number{s.subtiles});
    visit("buffers", Number{s.buffers});
    visit("lead", Count{s.lead});
    visit("stream", Choice<bool>{s.stream, flag_names});
    visit("widen", Choice<bool>{s.widen, flag_names});
    visit("apart", Choice<bool>{s.apart, flag_names});
  }
  visit("split", Number{s.split});
  visit("general", Choice<General>{s.general, general_names});
  visit("presum", Choice<bool>{s.presum, flag_names});
}

/// Returns the key's place among those of the family.
int parse_field(Solution& solution, std::string_view key, std::string_view value) {
  int place = 0;
  bool known = false;
  for_fields(solution, [&](std::string_view name, const auto& field) {
    if (known) return;
    known = name == key;
    if (known) return field.parse(value);
    ++place;
  });
  if (known) return place;
  std::vector<std::string_view> keys;
  for_fields(solution, [&](std::string_view name, const auto& /*field*/) { keys.push_back(name); });
  refuse(keys.empty() ? "this family has no keys" : fmt::format("'{}' is not one of {}", key, fmt::join(keys, ", ")));
}

}  // namespace

int product_of(const Sides& sides) {
  int product = 1;
  for (const int side : sides) product *= side;
  return product;
}

std::string_view name_of(Family family) { return family_names[static_cast<int>(family)]; }

std::string to_string(const Solution& solution) {
  static const auto defaults = [] {
    std::array<std::array<int, most_keys>, family_names.size()> summaries{};
    for (std::size_t family = 0; family < summaries.size(); ++family) {
      Solution blank{.family = static_cast<Family>(family)};
      int* summary = summaries[family].data();
      for_fields(blank, [&](std::string_view /*key*/, const auto& field) { *summary++ = field.summary(); });
    }
    return summaries;
  }();

  std::string text;
  if (solution.family != Family::plain) text.reserve(128);
  text += name_of(solution.family);
  const int* default_summary = defaults[static_cast<int>(solution.family)].data();
  // Only parsing writes to a field.
  for_fields(const_cast<Solution&>(solution), [&](std::string_view key, const auto& field) {
    if (field.summary() != *default_summary++) field.print(((text += ',') += key) += '=');
  });
  return text;
}

Solution parse_solution(std::string_view text) {
  try {
    const std::size_t comma = text.find(',');
    Family family{};
    Choice<Family>{family, family_names}.parse(text.substr(0, comma));
    Solution solution{.family = family};
    if (comma == std::string_view::npos) return solution;
    u32 given = 0;  // a bit for each key
    for_parts(text.substr(comma + 1), ',', [&](std::string_view part) {
      const std::size_t equals = part.find('=');
      if (equals == std::string_view::npos || equals != part.rfind('='))
        refuse(fmt::format("'{}' is not of the form key=value", part));
      const std::string_view key = part.substr(0, equals);
      const u32 bit = 1U << parse_field(solution, key, part.substr(equals + 1));
      if ((given & bit) != 0) refuse(fmt::format("'{}' is given twice", key));
      given |= bit;
    });
    return solution;
  } catch (const Error& error) {
    refuse(fmt::format("cannot read the solution '{}': {}", text, error.what()));
  }
}

}  // namespace gemmsmith
