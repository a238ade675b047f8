#include "tests/stress/form.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "generator/model/types.hpp"

namespace gemmsmith::stress {
namespace {

constexpr int in_a = 1, in_b = 2, in_d = 4;
constexpr int in_all = in_a | in_b | in_d;

/// So many elements are a 16-byte word in every type, and no kernel asks for better alignment.
constexpr i64 grain = 16;

constexpr double max_operand_elements = 0x1p24;

double between(Dice& dice, double low, double high) { return low + (high - low) * dice.below(1000) / 1000; }

/// The binary logarithms of a problem's outputs and of the terms in each.
struct Bulk {
  double outputs, terms;
};

Bulk random_bulk(Dice& dice) {
  const int lot = dice.below(100);
  if (lot < 8) return {between(dice, 0, 8), between(dice, 0, 5)};
  if (lot < 35) return {between(dice, 8, 15), between(dice, 3, 10)};
  if (lot < 72) return {between(dice, 14, 19), between(dice, 5, 10)};
  if (lot < 85) return {between(dice, 20.5, 24), between(dice, 3, 8)};  // many tiles for each SM
  if (lot < 98) return {between(dice, 4, 15), between(dice, 11, 16)};
  return {between(dice, 20, 22), between(dice, 10, 12)};
}

/// Packed weights, and integers that give floats, are left to operation_form.hpp.
std::vector<Type> dense_outputs(Type a, Type b) {
  if (is_packed(a) || is_packed(b)) return {};
  return a == Type::i8 && b == Type::i8 ? std::vector{Type::i32} : output_types(a, b);
}

}  // namespace

const std::vector<Mix>& all_mixes() {
  static const std::vector<Mix> mixes = [] {
    std::vector<Mix> all;
    for (const Type a : all_types) {
      for (const Type b : all_types) {
        for (const Type c : dense_outputs(a, b)) {
          for (const Type d : dense_outputs(a, b)) all.push_back({{a, b, c, d}});
        }
      }
    }
    for (const Type type : {Type::f32, Type::c64}) {
      for (const Compute compute : {Compute::tf32, Compute::split}) all.push_back({{type, type, type, type}, compute});
    }
    for (const Type type : {Type::f64, Type::c128}) all.push_back({{type, type, type, type}, Compute::split});
    return all;
  }();
  return mixes;
}

std::vector<Mix> basic_mixes() {
  std::vector<Mix> mixes = all_mixes();
  std::erase_if(mixes, [](const Mix& mix) {
    const auto& [a, b, c, d] = mix.types;
    return a != b || c != d || d != output_types(a, b)[0];
  });
  return mixes;
}

Mix random_mix(Dice& dice) {
  const Type a = dice.pick({Type::f16, Type::f16, Type::bf16, Type::bf16, Type::f32, Type::f32, Type::f32, Type::f64,
                            Type::c64, Type::c64, Type::c64, Type::c128, Type::i8, Type::e4m3, Type::e5m2,
                            dice.pick({Type::e4m3fnuz, Type::e5m2fnuz})});
  const Type b = !is_fp8(a) || dice.one_in(2) ? a : dice.pick({Type::e4m3, Type::e5m2});
  const std::vector<Type> outputs = dense_outputs(a, b);
  const Type d = outputs[dice.one_in(3) ? 0 : dice.below(outputs.size())];
  const Type c = dice.one_in(3) ? outputs[dice.below(outputs.size())] : d;
  if ((a == Type::f64 || a == Type::c128) && dice.one_in(4)) return {{a, b, c, d}, Compute::split};
  return {{a, b, c, d}, all_computes[a == Type::f32 || a == Type::c64 ? dice.below(all_computes.size()) : 0]};
}

std::string random_scalars(Dice& dice, Type input, Idle idle) {
  const auto general = [&] {
    if (input == Type::i8) return dice.pick({"3", "-7"});
    return is_complex(input) ? dice.pick({"[0.5, -2]", "[0, 1]", "[-0.3, 1.7]"}) : dice.pick({"0.25", "0.7", "-1.37"});
  };
  const char* alpha = idle == Idle::allowed && dice.one_in(40) ? "0" : dice.pick({"1", "1", "-1", "2", general()});
  return fmt::format(", alpha: {}, beta: {}", alpha, dice.pick({"0", "0", "1", "-2", general()}));
}

Form::Form(Dice& dice, const Mix& mix, double max_products)
    : mix_(mix), max_products_(max_products), is_tidy_(dice.below(5) < 3) {
  draw_indices(dice);
  layouts_[operand_a] = draw_layout(dice, draw_letters(dice, in_a), false);
  layouts_[operand_b] = draw_layout(dice, draw_letters(dice, in_b), false);
  const std::vector<int> outputs = draw_letters(dice, in_d);
  layouts_[operand_c] = draw_layout(dice, outputs, false);
  layouts_[operand_d] = draw_layout(dice, outputs, true);
  has_own_c_ = dice.one_in(4);
  for (bool& each : conjugate_) each = is_complex(mix.types[operand_a]) && dice.one_in(2);
  draw_fusion(dice);
}

void Form::draw_indices(Dice& dice) {
  const bool is_gemm = dice.one_in(3);
  double room = std::min(max_products_, 0x1p24) / 4;
  const auto add = [&](int role, bool is_fixed) {
    i64 least = is_fixed   ? dice.pick({1, 2, 3, 4, 5, 8, 12, 24})
                : is_tidy_ ? dice.pick({1, 8, 16, 16})
                           : dice.pick({1, 1, 1, 2, 4, 8, 16});
    if (static_cast<double>(least) > room) least = 1;
    room /= static_cast<double>(least);
    indices_.push_back({static_cast<char>('a' + indices_.size()), role, least, is_fixed});
  };
  for (const int role : {in_a | in_d, in_b | in_d, in_a | in_b}) {
    const int count = is_gemm ? 1 : dice.pick({0, 1, 1, 1, 1, 2, 2, 2, 3});
    for (int i = 0; i < count; ++i) add(role, i > 0 && dice.one_in(2));
  }
  for (int i = dice.pick({0, 0, 1, is_gemm ? 0 : 2}); i > 0; --i) add(in_all, dice.one_in(2));
  for (const int role : {in_a, in_b, in_d}) {
    if (!is_gemm && dice.one_in(10)) add(role, true);
  }
}

std::vector<int> Form::draw_letters(Dice& dice, int operand_bit) const {
  std::vector<int> letters;
  for (int i = 0; i < std::ssize(indices_); ++i) {
    const Index& index = indices_[i];
    const bool diagonal = operand_bit != in_d && index.is_fixed && index.least <= 5 && dice.one_in(10);
    if ((index.role & operand_bit) != 0) letters.insert(letters.end(), diagonal ? 2 : 1, i);
  }
  dice.shuffle(letters);
  return letters;
}

Form::Layout Form::draw_layout(Dice& dice, const std::vector<int>& indices, bool is_output) const {
  const int odds = is_tidy_ ? 30 : 8;
  Layout layout{.order = std::vector<int>(indices.size()),
                .first_stride = dice.one_in(2 * odds) ? dice.pick({2, 3}) : 1,
                .offset = is_tidy_ ? dice.pick({0, 0, 16}) : dice.pick({0, 0, 1, 1, 2, 4})};
  for (const int index : indices) {
    layout.places.push_back({.index = index,
                             .sign = !is_output && dice.one_in(odds) ? 0
                                     : dice.one_in(odds)             ? -1
                                                                     : 1,
                             .overlaps = !is_output && dice.one_in(odds),
                             .padding = !dice.one_in(4) ? -1
                                        : is_tidy_      ? 0
                                                        : dice.pick({0, 1, 2, 3, 4, 8})});
  }
  std::iota(layout.order.begin(), layout.order.end(), 0);
  dice.shuffle(layout.order);
  if (!is_tidy_ || indices.empty()) return layout;

  // As in most real problems, the batch comes last and the rows are aligned.
  std::ranges::stable_partition(layout.order, [&](int i) { return indices_[indices[i]].role != in_all; });
  Place& fastest = layout.places[layout.order[0]];
  if (indices_[fastest.index].least != grain) fastest.padding = 0;
  return layout;
}

void Form::draw_fusion(Dice& dice) {
  const Type input = mix_.types[operand_a];
  if (dice.one_in(4)) {
    const std::string outputs = letters_of(layouts_[operand_d]);
    std::string letters;
    for (const char letter : outputs) letters.append(dice.one_in(static_cast<int>(outputs.size())) ? 1 : 0, letter);
    const std::vector<Type> types =
        input == Type::i8 ? std::vector{Type::i32} : bias_types(input, mix_.types[operand_b]);
    const Type type = types[dice.below(types.size())];
    fused_keys_ +=
        fmt::format(R"(, bias: {{indices: "{}", type: {}, offset: {}}})", letters, name_of(type), dice.pick({0, 0, 1}));
  }
  if (!is_complex(input) && dice.one_in(4)) {
    fused_keys_ += fmt::format(", activation: {}", input == Type::i8 ? "relu" : dice.pick({"relu", "gelu", "silu"}));
  }
  is_scaled_ = sum_type_of(input) == Type::f32 && dice.one_in(5);
  if (dice.one_in(8)) fused_keys_ += ", device_scalars: true";

  const std::string inputs = letters_of(layouts_[operand_a]) + letters_of(layouts_[operand_b]);
  const auto batch = std::ranges::find(indices_, in_all, &Index::role);
  if (batch != indices_.end() && std::ranges::count(inputs, batch->letter) == 2 && dice.one_in(5)) {
    fused_keys_ += fmt::format(", pointer_batch: {}", batch->letter);
  }
}

std::vector<i64> Form::draw_extents(Dice& dice) const {
  // The open indices of D share out its bulk by weight, and the others that of the sum.
  const Bulk bulk = random_bulk(dice);
  std::array spare{bulk.terms, bulk.outputs};
  std::array total_weight{0.0, 0.0};
  const auto side_of = [](const Index& index) { return (index.role & in_d) != 0 ? 1 : 0; };
  std::vector<double> weights;
  for (const Index& index : indices_) {
    weights.push_back(index.is_fixed ? 0 : index.role == in_all ? dice.pick({0.3, 0.5, 2.0}) : between(dice, 0.5, 1.5));
    total_weight[side_of(index)] += weights.back();
    spare[side_of(index)] -= std::log2(index.least);
  }

  std::vector<i64> extents(indices_.size());
  const auto product = [&](int roles) {
    double all = 1;
    for (std::size_t i = 0; i < extents.size(); ++i) {
      if ((indices_[i].role & roles) != 0) all *= static_cast<double>(extents[i]);
    }
    return all;
  };
  for (int percent = 100; percent >= 0; percent -= 4) {
    for (std::size_t i = 0; i < extents.size(); ++i) {
      const Index& index = indices_[i];
      const double share = index.is_fixed ? 0 : weights[i] / total_weight[side_of(index)];
      const i64 multiple = std::lround(std::exp2(std::max(spare[side_of(index)], 0.0) * share * percent / 100));
      extents[i] = index.least * (index.least < grain ? multiple | 1 : multiple);
    }
    const double elements = std::max({product(in_a), product(in_b), product(in_d)});
    if (product(in_all) <= max_products_ && elements <= max_operand_elements) break;
  }
  return extents;
}

std::string Form::letters_of(const Layout& layout) const {
  std::string letters;
  for (const Place& place : layout.places) letters += indices_[place.index].letter;
  return letters;
}

std::string Form::keys_of(Dice& dice, const Layout& layout, const std::vector<i64>& extents) {
  std::vector<i64> strides(layout.places.size());
  i64 next = layout.first_stride;
  for (const int i : layout.order) {
    const Place& place = layout.places[i];
    strides[i] = place.sign * next;
    if (place.sign == 0) continue;
    const i64 extent = std::max<i64>(extents[place.index], 1);
    next *= place.overlaps ? ceil_div<i64>(extent, 2) : extent;
    if (place.padding >= 0) next = round_up(next + 1, grain) + place.padding + (next > 64 ? grain * dice.below(3) : 0);
  }
  return fmt::format("strides: [{}], offset: {}", fmt::join(strides, ", "), layout.offset * dice.pick({1, 3, 7}));
}

std::string Form::problem(Dice& dice, Idle idle) const {
  std::vector<i64> extents = draw_extents(dice);
  if (!extents.empty() && dice.one_in(25)) extents[dice.below(extents.size())] = 1;
  if (!extents.empty() && idle == Idle::allowed && dice.one_in(120)) extents[dice.below(extents.size())] = 0;
  std::vector<std::string> sizes;
  sizes.reserve(indices_.size());
  for (const Index& index : indices_) sizes.push_back(fmt::format("{}: {}", index.letter, extents[sizes.size()]));

  const auto& [a, b, c, d] = mix_.types;
  std::string keys =
      fmt::format(R"(contraction: "{},{}->{}", sizes: {{{}}}, types: {{a: {}, b: {}, c: {}, d: {}, compute: {}}})",
                  letters_of(layouts_[operand_a]), letters_of(layouts_[operand_b]), letters_of(layouts_[operand_d]),
                  fmt::join(sizes, ", "), name_of(a), name_of(b), name_of(c), name_of(d), name_of(mix_.compute));
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    if (operand == operand_c && !has_own_c_) continue;
    const char* conjugate = operand <= operand_b && conjugate_[operand] ? ", conj: true" : "";
    keys += fmt::format(", {:c}: {{{}{}}}", 'a' + operand, keys_of(dice, layouts_[operand], extents), conjugate);
  }
  if (!has_own_c_ && c == d && dice.one_in(3)) keys += ", in_place: true";
  if (is_scaled_) {
    keys += dice.pick({", scales: {a: 0.5, b: 4, c: 2, d: 0.25}", ", scales: {a: 0.3, b: 1.7, d: 0.9}",
                       ", scales: {b: 2}", ", scales: {c: -1.5, d: 2}"});
  }
  return keys + fused_keys_ + random_scalars(dice, a, idle);
}

}  // namespace gemmsmith::stress
