#include "generator/model/types.hpp"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "generator/support/error.hpp"

namespace gemmsmith {
namespace {

template <class Value, std::size_t Count>
std::optional<Value> find_by_name(const std::array<Value, Count>& values, std::string_view name) {
  for (const Value value : values) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

template <class Part>
Scalar scalar_of(Part real, Part imaginary = 0) {
  const std::array parts{real, imaginary};
  Scalar scalar;
  std::memcpy(scalar.bytes.data(), parts.data(), sizeof(parts));
  return scalar;
}

template <class Part, int Count>
bool all_parts_zero(const void* scalar) {
  std::array<Part, Count> parts{};
  std::memcpy(parts.data(), scalar, sizeof(parts));
  return parts == std::array<Part, Count>{};
}

}  // namespace

std::string_view name_of(Type type) {
  static constexpr std::array<std::string_view, type_count> names{
      "f16",  "bf16",     "f32",      "f64", "c64",       "c128",      "i8",          "i32",        "e4m3",
      "e5m2", "e4m3fnuz", "e5m2fnuz", "i64", "packed_i4", "packed_i8", "packed_e4m3", "packed_e5m2"};
  return names.at(static_cast<std::size_t>(type));
}

std::string_view name_of(Compute compute) {
  static constexpr std::array<std::string_view, all_computes.size()> names{"standard", "tf32", "split"};
  return names.at(static_cast<std::size_t>(compute));
}

std::string_view name_of(Activation activation) {
  static constexpr std::array<std::string_view, all_activations.size()> names{"none", "relu", "gelu", "silu"};
  return names.at(static_cast<std::size_t>(activation));
}

std::string_view name_of(Operand operand) { return role_table.at(operand).name; }

std::string names_of(std::span<const Type> types) {
  std::string names;
  for (const Type type : types) (names += names.empty() ? "" : " or ") += name_of(type);
  return names;
}

bool is_letter(Label label) { return u_isUAlphabetic(label) != 0 || (label > 0x7F && u_isdigit(label) != 0); }

std::string utf8_of(char32_t code_point) {
  std::array<char, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code_point);
  return {bytes.data(), size};
}

std::string label_text(Label label) { return is_letter(label) ? utf8_of(label) : std::to_string(label); }

std::optional<Type> parse_type(std::string_view name) {
  for (int type = 0; type < type_count; ++type) {
    if (name_of(static_cast<Type>(type)) == name) return static_cast<Type>(type);
  }
  return std::nullopt;
}

std::optional<Compute> parse_compute(std::string_view name) { return find_by_name(all_computes, name); }

std::optional<Activation> parse_activation(std::string_view name) { return find_by_name(all_activations, name); }

std::vector<Type> output_types(Type a, Type b) {
  if (is_fp8(a) && is_fp8(b)) {
    return {Type::bf16, Type::f16, Type::f32, Type::e4m3, Type::e5m2, Type::e4m3fnuz, Type::e5m2fnuz};
  }
  if (is_packed(a)) std::swap(a, b);
  if (is_packed(b) ? bytes_of(a) != 2 : a != b || a == Type::i32 || a == Type::i64) return {};
  if (a == Type::i8) return {Type::i32, Type::bf16, Type::f16, Type::f32};
  if (a == Type::f16 || a == Type::bf16) return {a, Type::f32};
  return {a};
}

std::vector<Type> bias_types(Type a, Type b) {
  std::vector<Type> types = output_types(a, b);
  std::erase_if(types, is_fp8);
  return types;
}

std::vector<Type> epilogue_types(Type scalar_type, bool output) {
  if (scalar_type != Type::f32) return {scalar_type};
  std::vector<Type> types = output_types(Type::e4m3, Type::e4m3);
  if (!output) types.push_back(Type::i8);
  return types;
}

std::string_view supported_mixes() {
  return "f32, f64, c64 and c128 give their own type; f16 and bf16, also against packed weights, give their own or "
         "f32; "
         "i8 gives i32, f16, bf16 or f32; "
         "any two of e4m3, e5m2, e4m3fnuz and e5m2fnuz give f16, bf16, f32 or one of those four; "
         "f32 and c64 may also have compute tf32 or split, and f64 and c128 split";
}

Scalar make_scalar(Type sum_type, double real, double imaginary) {
  if (imaginary != 0 && !is_complex(sum_type)) {
    refuse("a scalar has an imaginary part, but the output is real");
  }
  if (sum_type == Type::f64 || sum_type == Type::c128) return scalar_of(real, imaginary);
  if (sum_type != Type::i32) return scalar_of(static_cast<float>(real), static_cast<float>(imaginary));
  if (real != std::trunc(real) || real < std::numeric_limits<int>::min() || real > std::numeric_limits<int>::max()) {
    refuse("the scalars of an i8 problem must be integers that fit 32 bits");
  }
  return scalar_of(static_cast<int>(real));
}

bool is_zero(Type sum_type, const void* scalar) {
  switch (sum_type) {
    case Type::i32: return all_parts_zero<int, 1>(scalar);
    case Type::f64: return all_parts_zero<double, 1>(scalar);
    case Type::c64: return all_parts_zero<float, 2>(scalar);
    case Type::c128: return all_parts_zero<double, 2>(scalar);
    default: return all_parts_zero<float, 1>(scalar);
  }
}

}  // namespace gemmsmith
