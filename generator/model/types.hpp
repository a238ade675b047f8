// Names of types, the mixes of them that are supported, and scalars.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/model/problem.hpp"

namespace gemmsmith {

inline constexpr std::array all_types{Type::f16, Type::bf16, Type::f32,  Type::f64,  Type::c64,      Type::c128,
                                      Type::i8,  Type::i32,  Type::e4m3, Type::e5m2, Type::e4m3fnuz, Type::e5m2fnuz};
inline constexpr std::array packed_types{Type::packed_i4, Type::packed_i8, Type::packed_e4m3, Type::packed_e5m2};
constexpr int type_count = static_cast<int>(packed_types.back()) + 1;
inline constexpr std::array sum_types{Type::f32, Type::f64, Type::c64, Type::c128, Type::i32};
inline constexpr std::array all_computes{Compute::standard, Compute::tf32, Compute::split};
inline constexpr std::array all_activations{Activation::none, Activation::relu, Activation::gelu, Activation::silu};

std::string_view name_of(Type type);
std::string_view name_of(Compute compute);
std::string_view name_of(Activation activation);

/// Such as "f16 or f32".
std::string names_of(std::span<const Type> types);

/// For messages, such as "A" or "the bias".
std::string_view name_of(Operand operand);

/// Whether a spec can name an index by this code point: a letter of any script, or a digit past ASCII.
bool is_letter(Label label);

std::string utf8_of(char32_t code_point);

/// The letter, in UTF-8, for a label that is the code point of one; else the number.
std::string label_text(Label label);

std::optional<Type> parse_type(std::string_view name);
std::optional<Compute> parse_compute(std::string_view name);
std::optional<Activation> parse_activation(std::string_view name);

/// The types that C and D may each have, the usual one first; none if A and B do not go together.
/// An fp8 output saturates at its largest finite value.
std::vector<Type> output_types(Type a, Type b);

/// The types that a bias may have: those of D but fp8.
std::vector<Type> bias_types(Type a, Type b);

/// The types that an epilogue's tensor may have, where it computes in `scalar_type`. Only an input may be i8.
std::vector<Type> epilogue_types(Type scalar_type, bool output);

/// One line that lists every mix.
std::string_view supported_mixes();

/// Alpha or beta as a kernel takes it: a value of the sum type in the first bytes.
struct alignas(16) Scalar {
  std::array<std::byte, 16> bytes{};
};

/// Rounds to `sum_type`. Throws `invalid_argument` for an imaginary part with a real type, and for what is not a
/// 32-bit integer with i32.
Scalar make_scalar(Type sum_type, double real, double imaginary = 0);

/// Whether the value at `scalar` is zero, of either sign.
bool is_zero(Type sum_type, const void* scalar);

}  // namespace gemmsmith
