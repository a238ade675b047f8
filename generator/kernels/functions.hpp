// Elementary functions in f32 and f64, good to a few units in the last place. No run-time compiler promises a maths
// library, and these are the same on every device.
#pragma once

#include "numbers.hpp"

namespace gemmsmith::kernels {

/// Of a signed x of at most 2^22 moduli, by Barrett's reduction. `reciprocal` is the largest u32 over the modulus.
GS_DEVICE u32 residue_of(u32 x, u32 modulus, u32 reciprocal) {
  const u32 positive = x + (modulus << 22);
  const u32 rest = positive - multiply_high(positive, reciprocal) * modulus;
  return min_of(rest, rest - modulus);
}

template <class Real>
struct Format {
  static constexpr bool wide = sizeof(Real) == 8;
  static constexpr int mantissa_bits = wide ? 52 : 23;
  static constexpr int bias = wide ? 1023 : 127;
  using Bits = Choose<wide, u64, u32>;

  // The high part of ln 2 is so short that its multiples are exact.
  static constexpr Real ln2_high = wide ? 0x1.62E42FEEp-1 : 0x1.62E4p-1;
  static constexpr Real ln2_low = wide ? 0x1.A39EF35793C76p-33 : 0x1.7F7D1Cp-20;

  /// Its last place is 1.
  static constexpr Real anchor = wide ? 0x1p52 : 0x1p23;

  /// Zero just below the normal numbers, and infinity just above them.
  static GS_DEVICE Real power_of_two(int exponent) {
    return bit_cast<Real>(static_cast<Bits>(exponent + bias) << mantissa_bits);
  }

  /// The floor of the binary logarithm of a normal number's size.
  static GS_DEVICE int exponent_of(Real x) {
    return static_cast<int>(bit_cast<Bits>(x) >> mantissa_bits & (2 * bias + 1)) - bias;
  }

  static GS_DEVICE Real infinity() { return power_of_two(bias + 1); }
};

template <class Real>
GS_DEVICE Real size_of(Real x) {
  return bit_cast<Real>(bit_cast<typename Format<Real>::Bits>(x) << 1 >> 1);
}

template <class Real>
GS_DEVICE Real with_sign_of(Real sign, Real size) {
  return sign < 0 ? -size : size;
}

/// Ties go to even.
template <class Real>
GS_DEVICE Real round_of(Real x) {
  constexpr Real anchor = Format<Real>::anchor;
  return size_of(x) < anchor ? with_sign_of(x, size_of(x) + anchor - anchor) : x;
}

/// e^x = 2^n * (1 + fraction).
template <class Real>
struct Exponential {
  using F = Format<Real>;
  int n;
  Real fraction = 1;

  GS_DEVICE explicit Exponential(Real x) {
    constexpr int degree = F::wide ? 13 : 7;
    constexpr Real log2_e = 0x1.71547652B82FEp0;
    constexpr Real limit = (F::bias + 1.25) / log2_e;
    constexpr Real anchor = Real{1.5} * F::anchor;  // adding it rounds to a whole number, which the low bits then hold
    x = x < -limit ? -limit : x > limit ? limit : x;
    const Real anchored = x * log2_e + anchor;
    const Real whole = anchored - anchor;
    const Real r = x - whole * F::ln2_high - whole * F::ln2_low;
    n = static_cast<short>(bit_cast<typename F::Bits>(anchored));
    for_constant<degree - 1>([&](auto i) {
      constexpr Real reciprocal = Real{1} / (degree - i);
      fraction = fraction * (r * reciprocal) + 1;
    });
    fraction *= r;
  }
};

/// Results that are below the normal numbers become zero.
template <class Real>
GS_DEVICE Real exp_of(Real x) {
  using F = Format<Real>;
  const Exponential<Real> e(x);
  const int n = min_of(max_of(e.n, -F::bias), int{F::bias});
  return (1 + e.fraction) * F::power_of_two(n) * (e.n > n ? 2 : 1);
}

template <class Real>
GS_DEVICE Real tanh_of(Real x) {
  using F = Format<Real>;
  const Exponential<Real> e(-2 * size_of(x));
  const Real scale = F::power_of_two(min_of(max_of(e.n, -F::bias), 0));
  const Real less_one = scale * e.fraction + (scale - 1);  // which keeps its digits near zero
  return with_sign_of(x, -less_one / (less_one + 2));
}

template <class Real>
GS_DEVICE Real sigmoid_of(Real x) {
  const Real small = exp_of(-size_of(x));
  return (x < 0 ? small : 1) / (1 + small);
}

/// x = 2^n * m with m near 1, and log(m) = 2 * atanh((m - 1) / (m + 1)).
template <class Real>
GS_DEVICE Real log_of(Real x) {
  using F = Format<Real>;
  constexpr int terms = F::wide ? 11 : 5;
  if (!(x > 0 && x < F::infinity())) return x == 0 ? -F::infinity() : x < 0 ? F::infinity() - F::infinity() : x;
  const int shift = x < 1 ? 64 : -64;  // away from both ends of the range
  const Real shifted = x * F::power_of_two(shift);
  const int exponent = F::exponent_of(shifted * Real{0x1.6A09E667F3BCDp0});
  const Real m = shifted * F::power_of_two(-exponent);
  const Real s = (m - 1) / (m + 1);
  Real series = 0;
  for_constant<terms>([&](auto i) {
    constexpr Real coefficient = Real{2} / (2 * (terms - i) - 1);
    series = series * (s * s) + coefficient;
  });
  const auto n = static_cast<Real>(exponent - shift);
  return n * F::ln2_high + (s * series + n * F::ln2_low);
}

/// The coefficients come highest first.
template <class Real, class... Coefficients>
GS_DEVICE Real polynomial(Real x, Coefficients... coefficients) {
  Real value = 0;
  ((value = value * x + static_cast<Real>(coefficients)), ...);
  return value;
}

/// For x >= 0. With t = 2 / (2 + x), erfc(x) * exp(x^2) / t is smooth in t, and these interpolate it at Chebyshev
/// nodes.
template <class Real>
GS_DEVICE Real erfc_of(Real x) {
  const Real t = 2 / (2 + x);
  const Real u = 2 * t - 1;
  const Real smooth =
      sizeof(Real) == 4
          ? polynomial(u, 4.42884147e-5, -3.67643616e-5, -3.04719086e-4, 4.31040022e-4, 1.53384704e-3, -3.24373307e-3,
                       -1.07533109e-2, 1.82217491e-2, 0.139735946, 0.343580313, 0.510791353)
          : polynomial(u, -9.7431157549140814e-10, -1.8983185717900799e-9, 1.2683080316045676e-8, 6.443597925046653e-9,
                       -6.8180765990655689e-8, 3.6201683260938796e-8, 1.7630181517105487e-7, -3.2654749792003859e-7,
                       -1.1319613509521393e-8, 1.0308565838096152e-6, -1.8167079024791187e-6, -5.7782229817987804e-7,
                       8.0586546141389292e-6, -1.0842910058395442e-5, -1.7074025151708481e-5, 7.2234167592393892e-5,
                       -1.7185781852311768e-5, -3.3153657308598261e-4, 4.1864803692931906e-4, 1.5453060137318343e-3,
                       -3.2395925341297785e-3, -1.075533094401701e-2, 1.8221115753444061e-2, 0.13973604627801435,
                       0.34358034220690528, 0.51079135262101153);
  return t * smooth * exp_of(-x * x);
}

template <class Real>
GS_DEVICE Real erf_of(Real x) {
  constexpr int terms = sizeof(Real) == 8 ? 15 : 8;
  Real series = 0;  // Taylor's, where 1 - erfc would lose digits
  for_constant<terms>([&](auto i) {
    constexpr int n = terms - 1 - i;
    series = series * (x * x * (Real{-1} / (n + 1))) + Real{1} / (2 * n + 1);
  });
  constexpr Real two_over_root_pi = 1.1283791670955126;
  return size_of(x) < Real{0.625} ? two_over_root_pi * x * series : with_sign_of(x, 1 - erfc_of(size_of(x)));
}

}  // namespace gemmsmith::kernels
