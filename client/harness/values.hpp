// What operands are filled with, for the CPU and the device alike.
#pragma once

#include "client/harness/numbers.hpp"

namespace gemmsmith::harness {

/// The finaliser of the SplitMix64 generator: a bijection whose outputs pass for independent.
GS_CONSTEXPR u64 scramble(u64 x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

GS_CONSTEXPR u64 random_bits(u64 seed, i64 counter) {
  return scramble(seed + static_cast<u64>(counter) * 0x9E3779B97F4A7C15);
}

/// An operand's contents as a function of the offset: overlapping views agree with themselves, and the CPU knows any
/// element without fetching it.
struct Values {
  enum class Kind : int {
    integers,  // from 1 to `limit` with either sign, times `scale`
    uniform,   // from `least` to `scale` with either sign
    normal,    // with `scale` as the standard deviation
    places,    // whole numbers below `scale`, of which `limit` in 64 are put out of that range
  };
  Kind kind;
  int limit;
  double scale;
  u64 seed;
  double least;

  /// The value before it is rounded to the operand's type.
  [[nodiscard]] GS_DEVICE double at(i64 offset, int part) const {
    const u64 bits = random_bits(seed, 2 * offset + part);
    const double sign = (bits & 1) != 0 ? -1 : 1;
    const double fraction = static_cast<double>(bits >> 11) * 0x1p-53;
    switch (kind) {
      case Kind::integers: return sign * scale * (1 + static_cast<int>((bits >> 32) * static_cast<u64>(limit) >> 32));
      case Kind::uniform: return sign * (least + (scale - least) * fraction);
      case Kind::places: {
        const double place = floor(scale * fraction);
        if (static_cast<int>(bits >> 2 & 63) >= limit) return place;
        // Just past either end, or so far that only the high bits tell.
        return (bits & 2) != 0 ? (sign < 0 ? -1 : scale) : place + (sign < 0 ? -0x1p31 : 0x1p32);
      }
      default:
        return scale * sqrt(-2 * log(1 - fraction)) * cos(0x1.921FB54442D18p-30 * static_cast<u32>(scramble(bits)));
    }
  }

  /// The weight in a byte of a packed operand, or in one of its nibbles.
  [[nodiscard]] GS_DEVICE double weight_at(Type type, i64 byte, int nibble) const {
    if (type != Type::packed_i4 && type != Type::packed_i8) return round_to(type, at(byte, 0));
    const double half_range = type == Type::packed_i4 ? 8 : 128;
    return fmax(-half_range, fmin(floor(at(byte, nibble)), half_range - 1));
  }

  [[nodiscard]] GS_DEVICE u64 code_at(Type type, i64 offset, int part) const {
    if (type == Type::packed_i8) return static_cast<u64>(weight_at(type, offset, 0) + 128);
    if (type != Type::packed_i4) return code_of(type, at(offset, part));
    return static_cast<u64>(weight_at(type, offset, 0) + 8 + 16 * (weight_at(type, offset, 1) + 8));
  }
};

}  // namespace gemmsmith::harness
