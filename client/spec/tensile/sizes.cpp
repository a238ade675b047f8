#include "client/spec/tensile/sizes.hpp"

#include <algorithm>

#include "client/spec/refusal.hpp"
#include "client/spec/tensile/section.hpp"

namespace gemmsmith::client::tensile {
namespace {

constexpr std::array leading_dimension_order{operand_d, operand_c, operand_a, operand_b};
constexpr i64 too_many = max_problems + 1;

/// [v], [first, last], [first, step, last] or [first, step, growth, last]. Stops once it has too many.
std::vector<i64> values_of(const Field& field) {
  const std::vector<i64> given = field.integers();
  if (given.empty() || given.size() > 4) field.expected("made of lists of 1 to 4 numbers, and of index numbers");
  if (given.size() == 1) return {given[0]};
  const i64 growth = given.size() == 4 ? given[2] : 0;
  i64 step = given.size() == 2 ? given[0] : given[1];
  i64 value = given[0];
  std::vector<i64> values;
  do {
    values.push_back(value);
    if (step <= 0 && growth <= 0 && value <= given.back()) field.refuse("never ends: its step does not advance");
    if (__builtin_add_overflow(value, step, &value) || __builtin_add_overflow(step, growth, &step)) break;
  } while (value <= given.back() && std::ssize(values) < too_many);
  return values;
}

}  // namespace

void Sizes::add_entries(const std::vector<Field>& entries) {
  for (const Field& entry : entries) {
    for (const auto& [key, value, merged] : entry.members()) {
      const Field field(key->text, key->line, *value);
      if (same_word(key->text, "Range")) {
        add_range(field);
      } else if (same_word(key->text, "Exact")) {
        add_exact(field);
      } else if (same_word(key->text, "Conv")) {
        add(size_of_convolution(field, type_));
      } else if (!same_word(key->text, "MinStride") && !same_word(key->text, "BiasTypeArgs")) {
        throw Refusal(key->line,
                      "unknown kind of size " + in_quotes(key->text) + "; the kinds are Exact, Range and Conv");
      }
    }
  }
}

void Sizes::add_logic_row(const Field& sizes) {
  Size size{.line = sizes.line()};
  complete(size, numbers_of(sizes), /*raises=*/false);
  add(std::move(size));
}

void Sizes::add_default(int line) {
  Range range{.line = line, .axes = std::vector<Axis>(std::max(type_.index_count, 3), {.follows = 0}), .size = 4};
  range.axes[0] = {.values = {64, 128, 256, 448}};
  if (type_.is_batched) range.axes[2] = {.values = {1}};
  add(std::move(range));
}

void Sizes::add_range(const Field& field) {
  const std::vector<Field> items = field.items();
  if (items.empty()) field.expected("a list with an item for each index");
  const std::size_t indices = type_.index_count;
  Range range{.line = field.line()};
  for (std::size_t i = 0; i < std::clamp(items.size(), indices, indices + (type_.is_gemm ? operand_count : 0)); ++i) {
    Axis& axis = range.axes.emplace_back();
    if (i >= items.size()) {
      axis.follows = 0;
    } else if (items[i].node().kind == Node::Kind::list) {
      axis.values = values_of(items[i]);
      range.size *= std::ssize(axis.values);
      if (range.size >= too_many) break;
    } else {
      axis.follows = items[i].integer_from(0);
      if (axis.follows >= i) {
        items[i].refuse("has a bare " + std::string(items[i].text()) +
                        ", which must number an earlier index; a size goes in brackets");
      }
    }
  }
  add(std::move(range));
}

void Sizes::add_exact(const Field& field) {
  static constexpr auto keys = words("sizes", "stridesA", "stridesB", "stridesC", "stridesD", "count");
  static constexpr auto pad_keys = words("padStartA", "padEndA", "padStartB", "padEndB");
  Size size{.line = field.line()};
  if (field.node().kind != Node::Kind::map) {
    complete(size, numbers_of(field));
    return add(std::move(size));
  }
  for (const auto& [key, value, merged] : field.members()) {
    if (!is_among(key->text, keys) && !is_among(key->text, pad_keys)) {
      throw Refusal(key->line, "unknown key " + in_quotes(key->text) + " in Exact");
    }
  }
  const Section given(field);
  for (int operand = 0; operand < operand_count; ++operand) {
    if (const auto strides = given.find(keys[1 + operand])) size.strides[operand] = strides->integers();
  }
  for (const Operand input : {operand_a, operand_b}) {
    const auto read = [&](std::string_view key, std::vector<i64>& values) {
      for (const Field& value : given.items(key)) values.push_back(value.integer());
      if (values.size() > type_.indices[input].pads.size()) given.at(key).refuse("has more values than there are pads");
    };
    read(pad_keys.at(input == operand_a ? 0 : 2), size.pad_starts[input]);
    read(pad_keys.at(input == operand_a ? 1 : 3), size.pad_ends[input]);
  }
  if (const auto count = given.find("count"); count && count->integer() != unset) size.count = count->integer_from(0);
  complete(size, numbers_of(given.at("sizes")));
  add(std::move(size));
}

void Sizes::add(Range range) {
  cases_->announce(range.size, range.line);
  ranges_.push_back(std::move(range));
}

void Sizes::add(Size size) {
  cases_->announce(1, size.line);
  exact_.push_back(std::move(size));
}

std::vector<i64> Sizes::numbers_of(const Field& sizes) const {
  std::vector<i64> numbers = sizes.integers();
  const i64 extra = std::ssize(numbers) - type_.index_count;
  if (extra != 0 && (!type_.is_gemm || extra != operand_count)) {
    sizes.expected(std::to_string(type_.index_count) + " sizes" +
                   (type_.is_gemm ? ", with or without ldd, ldc, lda and ldb" : ""));
  }
  return numbers;
}

void Sizes::complete(Size& size, std::vector<i64> numbers, bool raises) const {
  numbers.resize(type_.index_count + operand_count, unset);
  for (int i = 0; type_.is_gemm && i < operand_count; ++i) {
    const Operand operand = leading_dimension_order[i];
    const ProblemType::Indices& indices = type_.indices[operand];
    std::vector<i64>& strides = size.strides[operand];
    strides.resize(indices.order.size(), unset);
    const i64 given = numbers[type_.index_count + i];
    const i64 rows = numbers[indices.order[0]];
    if (strides[1] == unset) strides[1] = raises || given == unset ? std::max(given, rows) : given;
  }
  numbers.resize(type_.index_count);
  size.extents = std::move(numbers);
}

void Sizes::expand(const std::function<void(Case)>& take) const {
  for (const Range& range : ranges_) {
    for (i64 position = 0; position < range.size; ++position) {
      std::vector<i64> numbers;
      i64 rest = position;
      for (const Axis& axis : range.axes) {
        numbers.push_back(axis.follows ? numbers[*axis.follows] : axis.values[rest % std::ssize(axis.values)]);
        if (!axis.follows) rest /= std::ssize(axis.values);
      }
      Size size{.line = range.line};
      complete(size, std::move(numbers));
      take(type_.case_of(size));
    }
  }
  for (const Size& size : exact_) take(type_.case_of(size));
}

}  // namespace gemmsmith::client::tensile
