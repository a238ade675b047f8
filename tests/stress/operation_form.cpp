#include "tests/stress/operation_form.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "generator/model/types.hpp"

namespace gemmsmith::stress {
namespace {

/// The harness checks many of these piece by piece, which is slower.
constexpr double max_operation_products = 0x1p27;

std::string in_any_order(Dice& dice, std::string letters) {
  if (dice.one_in(2)) std::ranges::reverse(letters);
  return letters;
}

const char* index_type(Dice& dice) { return dice.pick({"i32", "i32", "i64"}); }
const char* truth(Dice& dice) { return dice.pick({"true", "false"}); }
const char* uplo(Dice& dice) { return dice.pick({"lower", "upper"}); }

}  // namespace

OperationForm::OperationForm(Dice& dice, OperationKind kind, double max_products)
    : kind_(kind), is_tidy_(dice.below(5) < 3) {
  const auto side = static_cast<i64>(std::cbrt(std::min(max_products, max_operation_products)));
  draw_types(dice);
  kind == OperationKind::windows ? draw_windows(dice, side) : draw_product(dice, side);
}

void OperationForm::add_index(Dice& dice, const std::string& letters, i64 most) {
  indices_.push_back({letters, is_tidy_ ? 16 : dice.pick({1, 1, 2, 8, 16}), most});
}

void OperationForm::draw_types(Dice& dice) {
  using enum Type;
  input_ = dice.pick({bf16, bf16, f16, f16, f32, f64, c64, c128, i8, e4m3});
  if (kind_ == OperationKind::triangular) input_ = dice.pick({f32, f64, c64, c128});
  if (kind_ == OperationKind::scales) input_ = dice.pick({e4m3, e4m3, e5m2, i8, bf16, f32});
  if (kind_ == OperationKind::packed) input_ = dice.pick({bf16, f16});
  if (kind_ == OperationKind::gate || kind_ == OperationKind::epilogue) input_ = dice.pick({bf16, f16, f32, f64, e4m3});
  const Type b =
      kind_ == OperationKind::packed ? dice.pick({packed_i4, packed_i4, packed_i8, packed_e4m3, packed_e5m2}) : input_;
  std::vector<Type> outputs = bias_types(input_, b);
  if (input_ == i8)
    std::erase_if(outputs, [&](Type type) { return (type == i32) == (kind_ == OperationKind::scales); });
  keys_ = fmt::format("types: {{a: {}, b: {}, d: {}}}", name_of(input_), name_of(b),
                      name_of(outputs[dice.below(outputs.size())]));
}

void OperationForm::draw_product(Dice& dice, i64 side) {
  using enum OperationKind;
  const bool mixes = kind_ == gather || kind_ == scales || kind_ == packed || kind_ == gate || kind_ == epilogue;
  const bool is_ragged = kind_ == ragged || (mixes && dice.one_in(3));
  const bool cuts_sum = is_ragged && dice.one_in(3);
  const bool may_gate = kind_ == packed || (kind_ == triangle && !is_complex(input_) && input_ != Type::i8);
  const bool is_gated = kind_ == gate || (may_gate && dice.one_in(4));
  const std::string b_extra = std::string(is_ragged && !cuts_sum ? "g" : "") + (is_gated ? "u" : "");
  const std::string a_extra = kind_ == gate && dice.one_in(4) ? "u" : "";
  const std::string a = a_extra + (kind_ == sparse ? "mk" : in_any_order(dice, "mk"));
  const std::string b = b_extra + (kind_ == packed ? "nk" : in_any_order(dice, "nk"));
  const std::string d = (cuts_sum ? "g" : "") + in_any_order(dice, "mn");
  keys_ += fmt::format(R"(, contraction: "{},{}->{}")", a, b, d);

  if (kind_ != list) add_index(dice, kind_ == triangle ? "mn" : kind_ == triangular ? "mk" : "m", side);
  if (kind_ != list && kind_ != triangle) add_index(dice, "n", side);
  if (kind_ != triangular) add_index(dice, "k", side);

  if (is_ragged) {
    fixed_sizes_.push_back(fmt::format("g: {}", dice.pick({1, 2, 3, 8, 19})));
    keys_ += fmt::format(", ragged: {{index: {}, groups: g, type: {}}}", cuts_sum ? 'k' : 'm', index_type(dice));
  }
  if (is_gated) {
    fixed_sizes_.emplace_back("u: 2");
    keys_ += fmt::format(", gate: u, activation: {}", dice.pick({"none", "relu", "gelu", "silu"}));
  }
  if (kind_ == gather || (mixes && dice.one_in(5))) {
    const char index = kind_ == gather ? dice.pick({'m', 'm', 'k'}) : 'm';
    keys_ += fmt::format(", gather: {{a: {{index: {}, extent: {}, type: {}}}}}", index, dice.pick({1, 48, 777}),
                         index_type(dice));
  }
  if (kind_ == scales || kind_ == packed) draw_blocks(dice, b_extra);
  if (kind_ == epilogue) draw_epilogue(dice, d);
  if (kind_ == list) {
    keys_ += fmt::format(", members: {{count: {}, largest: {}, seed: {}}}, device_pointers: {}", dice.pick({1, 5, 30}),
                         side / 3 + 1, dice.below(1000), truth(dice));
  }
  if (kind_ == triangle) {
    keys_ +=
        fmt::format(", triangle: {{uplo: {}, hermitian: {}}}", uplo(dice), is_complex(input_) ? truth(dice) : "false");
  }
  if (kind_ == triangular) {
    keys_ += fmt::format(", triangular: {{uplo: {}, solve: {}, unit: {}}}", uplo(dice), truth(dice), truth(dice));
  }
  if (kind_ == triangle || kind_ == triangular) keys_ += fmt::format(", in_place: {}", truth(dice));
  if (kind_ == sparse) {
    keys_ += fmt::format(", sparse: {{per_row: {}, pattern: {}, type: {}}}", dice.pick({1, 4, 40}),
                         dice.pick({"uniform", "stencil", "power-law"}), index_type(dice));
  }
}

void OperationForm::draw_blocks(Dice& dice, const std::string& b_extra) {
  std::string outer;
  for (const char letter : b_extra) outer += fmt::format("{}: 1, ", letter);
  const int terms = dice.pick({32, 64, 128, 128, 1 << 20});
  const std::string b = fmt::format("b: {{{}n: {}, k: {}}}", outer, dice.pick({1, 1, 128}), terms);
  if (kind_ == OperationKind::packed) {
    keys_ += fmt::format(", block_scales: {{{}}}", b) + (dice.one_in(2) ? fmt::format(", zeros: {{{}}}", b) : "");
  } else {
    keys_ += fmt::format(", block_scales: {{a: {{m: 1, k: {}}}, {}}}", dice.pick({terms, 1 << 20}), b);
  }
}

void OperationForm::draw_epilogue(Dice& dice, const std::string& outputs) {
  const char* const text = dice.pick({"y = acc + u; d = gelu(y) + v", "y = acc * u; d = max(y, v)",
                                      "y = where(u > 0, acc, v); d = -y", "y = silu(acc); d = y * v - u"});
  keys_ += fmt::format(R"(, epilogue: "{}", tensors: {{u: {}, v: {}, y: {}}})", text, dice.pick({"m", "n"}),
                       dice.pick<std::string>({"n", outputs, outputs}),
                       dice.one_in(4) ? in_any_order(dice, outputs) : outputs);
}

void OperationForm::draw_windows(Dice& dice, i64 side) {
  const bool is_depthwise = dice.one_in(4);
  keys_ += fmt::format(R"(, contraction: "{}")",
                       is_depthwise ? dice.pick({"bhwc,rsc->bhwc", "bchw,crs->bchw"})
                                    : dice.pick({"bhwc,orsc->bhwo", "bhwc,rsco->bhwo", "bchw,ocrs->bohw"}));
  add_index(dice, "c", side / 4);
  if (!is_depthwise) add_index(dice, "o", side / 2);
  const auto root = static_cast<i64>(std::sqrt(side));
  indices_.insert(indices_.end(), {{"b", 1, 3}, {"h", 1, root}, {"w", is_tidy_ ? 2 : 1, root}});
  std::vector<std::string> windows;
  for (const auto& [position, tap] : {std::pair{'h', 'r'}, {'w', 's'}}) {
    fixed_sizes_.push_back(fmt::format("{}: {}", tap, dice.pick({1, 2, 3, 3})));
    windows.push_back(fmt::format("{{position: {}, tap: {}, extent: {}, stride: {}, dilation: {}, padding: {}}}",
                                  position, tap, dice.pick({7, 16, 45}), dice.pick({1, 1, 2, 3}), dice.pick({1, 1, 2}),
                                  dice.below(3)));
  }
  keys_ += fmt::format(", windows: {{a: [{}]}}", fmt::join(windows, ", "));
}

std::string OperationForm::problem(Dice& dice, Idle idle) const {
  std::vector<std::string> sizes = fixed_sizes_;
  for (const auto& [letters, unit, most] : indices_) {
    const int units = 1 + dice.below(std::max<i64>(most / unit, 1));
    const i64 extent = unit * (unit < 16 ? units | 1 : units);
    for (const char letter : letters) sizes.push_back(fmt::format("{}: {}", letter, extent));
  }
  std::string scalars = random_scalars(dice, input_, idle);
  if (kind_ == OperationKind::triangular) scalars.erase(scalars.find(", beta"));
  return fmt::format("{}, sizes: {{{}}}{}", keys_, fmt::join(sizes, ", "), scalars);
}

Family OperationForm::random_family(Dice& dice) const {
  if (kind_ == OperationKind::triangular) return Family::triangular;
  if (kind_ == OperationKind::sparse) return Family::sparse;
  if (kind_ == OperationKind::windows && dice.one_in(3)) return Family::direct;
  return dice.pick({Family::wgmma, Family::wgmma, Family::mma, Family::fma});
}

}  // namespace gemmsmith::stress
