// Element types, as values that host and device code share.
#pragma once

#include "base.hpp"

namespace gemmsmith {

// clang-format off
enum class Type : int {
  f16, bf16, f32, f64, c64, c128, i8, i32, e4m3, e5m2, e4m3fnuz, e5m2fnuz,
  i64,                                             // for indices
  packed_i4, packed_i8, packed_e4m3, packed_e5m2,  // weights, as packing.hpp lays them out; their strides count bytes
};
// clang-format on

GS_CONSTEXPR int bytes_of(Type type) {
  switch (type) {
    case Type::f16:
    case Type::bf16: return 2;
    case Type::f32:
    case Type::i32: return 4;
    case Type::f64:
    case Type::i64:
    case Type::c64: return 8;
    case Type::c128: return 16;
    default: return 1;
  }
}

GS_CONSTEXPR bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }

/// AMD's fp8 formats, which have one zero and one NaN.
GS_CONSTEXPR bool is_fnuz(Type type) { return type == Type::e4m3fnuz || type == Type::e5m2fnuz; }

GS_CONSTEXPR bool is_fp8(Type type) { return type == Type::e4m3 || type == Type::e5m2 || is_fnuz(type); }

GS_CONSTEXPR bool is_packed(Type type) { return type >= Type::packed_i4; }

/// The type in which products of `input` are summed.
GS_CONSTEXPR Type sum_type_of(Type input) {
  if (input == Type::i8) return Type::i32;
  return bytes_of(input) <= 2 ? Type::f32 : input;
}

/// The type of alpha and beta: that of the sums, unless they are integers and the output is not.
GS_CONSTEXPR Type scalar_type_of(Type input, Type output) {
  return input == Type::i8 && output != Type::i32 && output != Type::i8 ? Type::f32 : sum_type_of(input);
}

}  // namespace gemmsmith
