// The harness's own reading and writing of every element type, for the CPU and the device alike.
//
// Every element travels as a double, which holds all of them exactly, and the type is a run-time value, so that one
// compiled kernel serves all problems. A complex element is two parts, each handled like a real one. Nothing here is
// shared with the kernels under test: a mistake in their conversions must not be repeated by their judge.
#pragma once

#include "generator/kernels/type.hpp"

#if !GS_CUDA && !GS_HIP
#include <bit>
#include <cmath>
#endif

namespace gemmsmith::harness {

#if GS_CUDA
GS_DEVICE u64 bits_of(double value) { return static_cast<u64>(__double_as_longlong(value)); }
GS_DEVICE double double_of(u64 bits) { return __longlong_as_double(static_cast<long long>(bits)); }
#elif GS_HIP
GS_DEVICE u64 bits_of(double value) { return __builtin_bit_cast(u64, value); }
GS_DEVICE double double_of(u64 bits) { return __builtin_bit_cast(double, bits); }
GS_DEVICE double fabs(double x) { return __builtin_fabs(x); }
GS_DEVICE double fmax(double x, double y) { return __builtin_fmax(x, y); }
GS_DEVICE double fmin(double x, double y) { return __builtin_fmin(x, y); }
GS_DEVICE double rint(double x) { return __builtin_rint(x); }
/// A power of two, times the series of what is left. Without ROCm's device library there is no other.
GS_DEVICE double exp(double x) {
  constexpr double ln2_high = 0x1.62E42FEFA39EFp-1, ln2_low = 0x1.ABC9E3B39803Fp-56;
  if (x != x) return x;
  x = fmax(-800, fmin(x, 800));
  const double doublings = rint(x / ln2_high);
  const double rest = __builtin_fma(-doublings, ln2_high, x) - doublings * ln2_low;
  double series = 1;
  for (int term = 16; term > 0; --term) series = 1 + series * rest / term;
  return __builtin_amdgcn_ldexp(series, static_cast<int>(doublings));
}
GS_DEVICE double tanh(double x) { return 1 - 2 / (1 + exp(2 * x)); }
GS_DEVICE double floor(double x) { return __builtin_floor(x); }
/// Older compilers give the hardware's rough root, which one of Newton's steps mends.
GS_DEVICE double sqrt(double x) {
  const double root = __builtin_sqrt(x);
  return root > 0 && root < __builtin_inf() ? root + __builtin_fma(-root, root, x) / (2 * root) : root;
}
/// The exponent's, and the series of 2 * atanh for a mantissa near 1.
GS_DEVICE double log(double x) {
  if (!(x > 0 && x < __builtin_inf())) return x == 0 ? -__builtin_inf() : x < 0 ? __builtin_nan("") : x;
  const double mantissa = __builtin_amdgcn_frexp_mant(x);
  const int low = mantissa < 0.7 ? 1 : 0;
  const double ratio = (mantissa * (1 + low) - 1) / (mantissa * (1 + low) + 1);
  double series = 0;
  for (int odd = 25; odd > 0; odd -= 2) series = 1.0 / odd + series * ratio * ratio;
  return (__builtin_amdgcn_frexp_exp(x) - low) * 0x1.62E42FEFA39EFp-1 + 2 * ratio * series;
}
/// By the series whose terms are all positive.
GS_DEVICE double erf(double x) {
  if (fabs(x) > 6) return x < 0 ? -1 : 1;
  const double square = x * x;
  double series = 1;
  GS_ROLLED
  for (int odd = 241; odd > 1; odd -= 2) series = 1 + series * 2 * square / odd;
  return 0x1.20DD750429B6Dp0 * x * exp(-square) * series;
}
// This only shapes the random data that is timed, so the hardware's own precision is enough.
GS_DEVICE double cos(double x) { return __builtin_cosf(static_cast<float>(x)); }
#else
inline u64 bits_of(double value) { return std::bit_cast<u64>(value); }
inline double double_of(u64 bits) { return std::bit_cast<double>(bits); }
using std::cos, std::erf, std::exp, std::fabs, std::floor, std::fmax, std::fmin, std::log, std::rint, std::sqrt,
    std::tanh;
#endif

GS_DEVICE double infinity() { return double_of(0x7FF0000000000000); }
GS_DEVICE double not_a_number() { return double_of(0x7FF8000000000000); }
GS_DEVICE bool is_nan(double value) { return bits_of(value) << 1 > bits_of(infinity()) << 1; }
GS_DEVICE bool is_negative(double value) { return bits_of(value) >> 63 != 0; }

/// For exponents from -1022 to 1023.
GS_DEVICE double power_of_two(int exponent) { return double_of(static_cast<u64>(exponent + 1023) << 52); }
GS_DEVICE int exponent_of(double value) { return static_cast<int>(bits_of(value) >> 52 & 0x7FF) - 1023; }

GS_CONSTEXPR int parts_of(Type type) { return is_complex(type) ? 2 : 1; }
GS_CONSTEXPR bool is_integer(Type type) { return type == Type::i8 || type == Type::i32 || type == Type::i64; }

/// A binary floating-point format. The codes above `largest` are infinity, if it has one, and NaN.
struct Format {
  int mantissa_bits;
  int bias;
  u64 sign;     // the sign bit
  u64 largest;  // the code of the largest finite value
  u64 nan;      // the code of a NaN; where it is that of minus zero, there is no minus zero
  bool has_infinity;
};

/// The format of a floating-point type's parts.
GS_CONSTEXPR Format format_of(Type type) {
  switch (type) {
    case Type::f16: return {10, 15, 0x8000, 0x7BFF, 0xFFFF, true};
    case Type::bf16: return {7, 127, 0x8000, 0x7F7F, 0xFFFF, true};
    case Type::packed_e4m3:
    case Type::e4m3: return {3, 7, 0x80, 0x7E, 0xFF, false};
    case Type::packed_e5m2:
    case Type::e5m2: return {2, 15, 0x80, 0x7B, 0xFF, true};
    case Type::e4m3fnuz: return {3, 8, 0x80, 0x7F, 0x80, false};
    case Type::e5m2fnuz: return {2, 16, 0x80, 0x7F, 0x80, false};
    case Type::f32:
    case Type::c64: return {23, 127, 0x80000000, 0x7F7FFFFF, 0xFFFFFFFF, true};
    default: return {52, 1023, 0x8000000000000000, 0x7FEFFFFFFFFFFFFF, 0xFFFFFFFFFFFFFFFF, true};
  }
}

/// The byte that fills an element with NaN. Integers have none, and get a large value instead.
GS_CONSTEXPR u8 poison_of(Type type) { return is_integer(type) ? u8{0x7F} : static_cast<u8>(format_of(type).nan); }

/// The distance between neighbouring values of the format around `value`.
GS_DEVICE double spacing(const Format& format, double value) {
  return power_of_two(kernels::max_of(exponent_of(value), 1 - format.bias)) * power_of_two(-format.mantissa_bits);
}

GS_DEVICE double decode(const Format& format, u64 code) {
  const u64 magnitude = code & (format.sign - 1);
  double value = infinity();
  if (magnitude <= format.largest && code != format.nan) {
    const int exponent = kernels::max_of(static_cast<int>(magnitude >> format.mantissa_bits), 1);
    const u64 significand = magnitude - (static_cast<u64>(exponent - 1) << format.mantissa_bits);
    value =
        static_cast<double>(significand) * power_of_two(-format.mantissa_bits) * power_of_two(exponent - format.bias);
  } else if (magnitude != format.largest + 1 || !format.has_infinity) {
    return not_a_number();
  }
  return (code & format.sign) != 0 ? -value : value;
}

/// Rounds to the nearest value, ties to even. What is too large becomes infinite or, if `saturate`, the largest value.
/// For formats narrower than a double.
GS_DEVICE u64 encode(const Format& format, double value, bool saturate) {
  if (is_nan(value)) return format.nan;
  const double size = fmin(fabs(value), 0x1p200);
  const int exponent = kernels::max_of(exponent_of(size), 1 - format.bias);
  // The significand includes the hidden bit, so rounding up carries into the exponent by itself.
  const auto significand = static_cast<u64>(rint(size * power_of_two(format.mantissa_bits - exponent)));
  const u64 unbounded = (static_cast<u64>(exponent + format.bias - 1) << format.mantissa_bits) + significand;
  const u64 magnitude = kernels::min_of(unbounded, format.largest + (saturate ? 0 : 1));
  const bool negative = is_negative(value) && (magnitude | format.sign) != format.nan;
  return negative ? magnitude | format.sign : magnitude;
}

GS_DEVICE double value_of(Type type, u64 code) {
  switch (type) {
    case Type::i8: return static_cast<signed char>(code);
    case Type::i32: return static_cast<int>(code);
    case Type::i64: return static_cast<double>(static_cast<i64>(code));
    case Type::f64:
    case Type::c128: return double_of(code);
    default: return decode(format_of(type), code);
  }
}

/// Integers wrap, fp8 saturates, and the other formats overflow to infinity.
GS_DEVICE u64 code_of(Type type, double value) {
  switch (type) {
    case Type::i8:
    case Type::i32:
    case Type::i64: return static_cast<u64>(static_cast<i64>(rint(value)));
    case Type::f64:
    case Type::c128: return bits_of(value);
    default: return encode(format_of(type), value, is_fp8(type));
  }
}

GS_DEVICE double round_to(Type type, double value) { return value_of(type, code_of(type, value)); }

/// An operand in a device's memory, addressed by element offset from its element (0, ..., 0) and by part.
struct Elements {
  Type type;
  void* origin;

  [[nodiscard]] GS_DEVICE int part_bytes() const { return bytes_of(type) / parts_of(type); }

  /// The same elements, counted from the one at `offset`.
  [[nodiscard]] GS_DEVICE Elements from(i64 offset) const {
    return {type, origin == nullptr ? nullptr : static_cast<u8*>(origin) + offset * bytes_of(type)};
  }

  [[nodiscard]] GS_DEVICE u64 read_code(i64 offset, int part) const {
    const i64 at = offset * parts_of(type) + part;
    switch (part_bytes()) {
      case 1: return static_cast<const u8*>(origin)[at];
      case 2: return static_cast<const u16*>(origin)[at];
      case 4: return static_cast<const u32*>(origin)[at];
      default: return static_cast<const u64*>(origin)[at];
    }
  }

  GS_DEVICE void write_code(i64 offset, int part, u64 code) const {
    const i64 at = offset * parts_of(type) + part;
    switch (part_bytes()) {
      case 1: static_cast<u8*>(origin)[at] = static_cast<u8>(code); break;
      case 2: static_cast<u16*>(origin)[at] = static_cast<u16>(code); break;
      case 4: static_cast<u32*>(origin)[at] = static_cast<u32>(code); break;
      default: static_cast<u64*>(origin)[at] = code; break;
    }
  }

  [[nodiscard]] GS_DEVICE double read(i64 offset, int part) const { return value_of(type, read_code(offset, part)); }
  GS_DEVICE void write(i64 offset, int part, double value) const { write_code(offset, part, code_of(type, value)); }
};

}  // namespace gemmsmith::harness
