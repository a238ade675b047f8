// How each element type is stored, and its conversions to and from the type in which it is summed.
#pragma once

#include "arguments.hpp"
#include "intrinsics.hpp"
#include "type.hpp"

namespace gemmsmith::kernels {

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

template <class T>
constexpr bool is_complex_sum = is_same<T, Complex<float>> || is_same<T, Complex<double>>;

template <class Real>
GS_DEVICE Complex<Real> operator+(Complex<Real> x, Complex<Real> y) {
  return {x.re + y.re, x.im + y.im};
}

template <class Real>
GS_DEVICE Complex<Real> operator*(Complex<Real> x, Complex<Real> y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

template <class Real>
GS_DEVICE Complex<Real> operator-(Complex<Real> x) {
  return {-x.re, -x.im};
}

/// By Smith's method, which squares no part and so keeps the whole range.
template <class Real>
GS_DEVICE Complex<Real> operator/(Complex<Real> x, Complex<Real> y) {
  if (max_of(y.re, -y.re) < max_of(y.im, -y.im)) {  // multiplies both by -i
    x = {x.im, -x.re};
    y = {y.im, -y.re};
  }
  const Real ratio = y.im / y.re;
  const Real scale = y.re + y.im * ratio;
  return {(x.re + x.im * ratio) / scale, (x.im - x.re * ratio) / scale};
}

/// A sum as one of the epilogue's values: the same, but that an integer may become f32.
template <class Value, class Sum>
GS_DEVICE Value as(Sum sum) {
  if constexpr (is_same<Value, Sum>) {
    return sum;
  } else {
    return static_cast<float>(static_cast<int>(sum));
  }
}

template <class Value>
GS_DEVICE Value constant_of(double number) {
  if constexpr (is_complex_sum<Value>) {
    return {static_cast<decltype(Value::re)>(number), 0};
  } else {
    return static_cast<Value>(number);
  }
}

/// x * y + z, written so that every product can fuse with an addition.
template <class T>
GS_DEVICE T multiply_add(T x, T y, T z) {
  return x * y + z;
}

template <class Real>
GS_DEVICE Complex<Real> multiply_add(Complex<Real> x, Complex<Real> y, Complex<Real> z) {
  return {x.re * y.re + z.re - x.im * y.im, x.re * y.im + z.im + x.im * y.re};
}

template <class T>
GS_DEVICE T conjugate_if(bool /*conjugate*/, T x) {
  return x;
}

template <class Real>
GS_DEVICE Complex<Real> conjugate_if(bool conjugate, Complex<Real> x) {
  return {x.re, conjugate ? -x.im : x.im};
}

template <class T>
GS_DEVICE bool is_zero(T x) {
  return x == T{};
}

template <class Real>
GS_DEVICE bool is_zero(Complex<Real> x) {
  return x.re == 0 && x.im == 0;
}

template <class Real>
GS_DEVICE void pin_register(Complex<Real>& x) {
  pin_register(x.re);
  pin_register(x.im);
}

template <class Sum>
GS_DEVICE Sum value_of(const Scalar& scalar) {
  return bit_cast<Vector<Sum, sizeof(Scalar) / sizeof(Sum)>>(scalar).at[0];
}

namespace detail {

template <Type T>
GS_CONSTEXPR auto stored_zero() {
  if constexpr (T == Type::f32) return float{};
  if constexpr (T == Type::f64) return double{};
  if constexpr (T == Type::c64) return Complex<float>{};
  if constexpr (T == Type::c128) return Complex<double>{};
  if constexpr (T == Type::i32) return u32{};  // unsigned, so that sums wrap
  if constexpr (bytes_of(T) == 2) return u16{};
  if constexpr (bytes_of(T) == 1) return u8{};
}

template <int Bytes>
GS_CONSTEXPR auto raw_zero() {
  if constexpr (Bytes == 1) return u8{};
  if constexpr (Bytes == 2) return u16{};
  if constexpr (Bytes >= 4) return Vector<u32, Bytes / 4>{};
}

/// The fnuz formats have one more in their bias, no infinities and no negative zero, whose bits mean NaN.
struct Fp8Format {
  int mantissa_bits;
  int bias;
  u32 largest;  // the bits of the largest finite value
  bool fnuz;
};

GS_CONSTEXPR Fp8Format fp8_format(Type type) {
  if (type == Type::e4m3) return {3, 7, 0x7E, false};
  if (type == Type::e5m2) return {2, 15, 0x7B, false};
  if (type == Type::e4m3fnuz) return {3, 8, 0x7F, true};
  return {2, 16, 0x7F, true};
}

GS_DEVICE float power_of_two(int exponent) { return bit_cast<float>(static_cast<u32>(exponent + 127) << 23); }

GS_DEVICE float fp8_to_f32(Type type, u32 bits) {
  const Fp8Format format = fp8_format(type);
  const u32 sign = (bits & 0x80U) << 24;
  const u32 magnitude = bits & 0x7FU;
  if (type == Type::e5m2 && magnitude == 0x7C) return bit_cast<float>(sign | 0x7F800000U);
  if (format.fnuz ? bits == 0x80 : magnitude > format.largest) return bit_cast<float>(0x7FC00000U);
  // Read as an f32, the same fields are off by the difference of the biases, for subnormal values too.
  return bit_cast<float>(sign | magnitude << (23 - format.mantissa_bits)) * power_of_two(127 - format.bias);
}

/// Rounds to nearest even; what is too large, infinity included, becomes the largest finite value.
GS_DEVICE u8 f32_to_fp8(Type type, float value) {
  const Fp8Format format = fp8_format(type);
  const u32 sign = bit_cast<u32>(value) >> 24 & 0x80U;
  const u32 absolute = bit_cast<u32>(value) & 0x7FFFFFFFU;
  if (absolute > 0x7F800000U) return format.fnuz ? 0x80 : 0x7F;
  const int dropped = 23 - format.mantissa_bits;
  u32 magnitude = 0;
  if (bit_cast<float>(absolute) < power_of_two(1 - format.bias)) {
    // Adding a number whose last place is the smallest subnormal leaves the rounded count in the low bits.
    const float anchor = power_of_two(1 - format.bias + dropped);
    magnitude = bit_cast<u32>(bit_cast<float>(absolute) + anchor) - bit_cast<u32>(anchor);
  } else {
    const u32 rounded = (absolute + (1U << (dropped - 1)) - 1 + (absolute >> dropped & 1U)) >> dropped;
    magnitude = min_of(rounded - (static_cast<u32>(127 - format.bias) << format.mantissa_bits), format.largest);
  }
  return static_cast<u8>(format.fnuz && magnitude == 0 ? 0 : sign | magnitude);
}

}  // namespace detail

template <Type T>
using Stored = decltype(detail::stored_zero<T>());

/// A type of the given size that moves in one instruction.
template <int Bytes>
using RawBytes = decltype(detail::raw_zero<Bytes>());

template <Type T>
using SumOf = Stored<sum_type_of(T)>;

template <Type T>
GS_DEVICE SumOf<T> widen(Stored<T> x) {
  if constexpr (T == Type::f16) {
    return f16_to_f32(x);
  } else if constexpr (T == Type::bf16) {
    return bit_cast<float>(static_cast<u32>(x) << 16);
  } else if constexpr (T == Type::i8) {
    return (x ^ 0x80U) - 0x80U;
  } else if constexpr (T == Type::e5m2) {
    return f16_to_f32(static_cast<u16>(x << 8));
  } else if constexpr (T == Type::e4m3 && converts_e4m3) {
    return f16_to_f32(e4m3_to_f16(x));
  } else if constexpr (T == Type::e4m3) {
    // As an f16 the fields are off by the biases' difference, and the carry makes the one NaN code an f16 NaN.
    const u32 magnitude = x & 0x7FU;
    return f16_to_f32(static_cast<u16>((x + (x & 0x80U)) << 7 | ((magnitude + 1) << 7 & 0x4000U))) * 256;
  } else if constexpr (is_fp8(T)) {
    return detail::fp8_to_f32(T, x);
  } else {
    return x;
  }
}

/// The high (0) or low (1) part of an f32, as tf32. What is not finite is all high part, and what is finite stays so.
GS_DEVICE float tf32_part(float x, int level) {
  constexpr u32 exponent = 0x7F800000;
  const u32 bits = bit_cast<u32>(x);
  if ((bits & exponent) == exponent) return level == 0 ? x + x : 0;  // the sum is a NaN that survives truncation
  const u32 rounded = round_to_tf32(bits);
  const auto high = bit_cast<float>((rounded & exponent) == exponent ? bits & 0xFFFFE000 : rounded);
  return level == 0 ? high : bit_cast<float>(round_to_tf32(bit_cast<u32>(x - high)));
}

/// Rounds two values to a 16-bit type, `low` into the low half.
template <Type T>
GS_DEVICE u32 narrow_pair(float low, float high) {
  return T == Type::f16 ? round_to_f16x2(low, high) : round_to_bf16x2(low, high);
}

template <Type T>
GS_DEVICE Stored<T> narrow(SumOf<T> x) {
  if constexpr (bytes_of(T) == 2) {
    return static_cast<u16>(narrow_pair<T>(x, 0));
  } else if constexpr (is_fp8(T)) {
    return detail::f32_to_fp8(T, x);
  } else {
    return x;
  }
}

}  // namespace gemmsmith::kernels
