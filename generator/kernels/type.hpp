// Element types, as values that host and device code share.
#pragma once

#include "base.hpp"

namespace gemmsmith {

enum class Type : int { f16, bf16, f32, f64, c64, c128, i8, i32, e4m3, e5m2, e4m3fnuz, e5m2fnuz };

GS_CONSTEXPR int bytes_of(Type type) {
  switch (type) {
    case Type::f16:
    case Type::bf16: return 2;
    case Type::f32:
    case Type::i32: return 4;
    case Type::f64:
    case Type::c64: return 8;
    case Type::c128: return 16;
    default: return 1;
  }
}

GS_CONSTEXPR bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }

/// AMD's fp8 formats, which have one zero and one NaN.
GS_CONSTEXPR bool is_fnuz(Type type) { return type == Type::e4m3fnuz || type == Type::e5m2fnuz; }

GS_CONSTEXPR bool is_fp8(Type type) { return type == Type::e4m3 || type == Type::e5m2 || is_fnuz(type); }

/// The type in which products of `input` are summed, which is also the type of alpha and beta.
GS_CONSTEXPR Type sum_type_of(Type input) {
  if (input == Type::i8) return Type::i32;
  return bytes_of(input) <= 2 ? Type::f32 : input;
}

}  // namespace gemmsmith
