// Interval arithmetic: all that a right kernel may make of one operation of an epilogue, given all that it may have
// been given. A step, such as a comparison or `floor`, widens only the few ranges that straddle it.
#pragma once

#include "client/harness/numbers.hpp"
#include "generator/kernels/expression.hpp"

namespace gemmsmith::harness {

/// With a radius of zero it is one value, which may be infinite or NaN.
struct Range {
  double middle, radius;

  [[nodiscard]] GS_DEVICE double low() const { return middle - radius; }
  [[nodiscard]] GS_DEVICE double high() const { return middle + radius; }
  [[nodiscard]] GS_DEVICE bool is_anything() const { return radius == infinity(); }
};

/// For what lies too near a pole, an overflow or the edge of a function's domain to be told.
GS_DEVICE Range anything() { return {not_a_number(), infinity()}; }

GS_DEVICE bool is_finite(double value) { return fabs(value) < infinity(); }

GS_DEVICE Range between(double low, double high) {
  if (low == high) return {low, 0};
  return is_finite(high - low) ? Range{low / 2 + high / 2, (high - low) / 2} : anything();
}

GS_DEVICE Range truth(bool surely, bool surely_not) { return between(surely ? 1 : 0, surely_not ? 0 : 1); }

/// The real operations of an epilogue that computes in `type`, or in its parts.
struct Arithmetic {
  using Op = kernels::Op;

  Type type;
  bool coarse;  // every output has at most 16 bits, which allows quicker functions

  [[nodiscard]] GS_DEVICE Range choose(Range condition, Range x, Range y) const {
    if (!condition.is_anything() && !(fabs(condition.middle) <= condition.radius)) return x;
    if (condition.radius == 0) return y;
    if (is_nan(x.middle) || is_nan(y.middle)) return anything();
    return between(fmin(x.low(), y.low()), fmax(x.high(), y.high()));
  }

  /// An operation of one argument takes it twice.
  [[nodiscard]] GS_DEVICE Range apply(Op op, Range x, Range y) const {
    const bool compares = op >= Op::less && op <= Op::not_equal;
    if (x.is_anything() || y.is_anything()) return compares ? truth(false, false) : anything();
    if (is_nan(x.middle) || is_nan(y.middle)) return {!compares ? not_a_number() : op == Op::not_equal ? 1 : 0, 0};
    const bool same = x.radius == 0 && y.radius == 0 && x.middle == y.middle;
    const bool apart = x.high() < y.low() || y.high() < x.low();
    switch (op) {
      case Op::negate: return negated(x);
      case Op::add: return sum(x, y);
      case Op::subtract: return sum(x, {-y.middle, y.radius});
      case Op::multiply: return product(x, y);
      case Op::divide: return quotient(x, y);
      case Op::less: return truth(x.high() < y.low(), x.low() >= y.high());
      case Op::less_equal: return truth(x.high() <= y.low(), x.low() > y.high());
      case Op::equal: return truth(same, apart);
      case Op::not_equal: return truth(apart, same);
      case Op::minimum: return between(fmin(x.low(), y.low()), fmin(x.high(), y.high()));
      case Op::maximum: return between(fmax(x.low(), y.low()), fmax(x.high(), y.high()));
      case Op::absolute: return x.middle < 0 ? negated(x) : x;
      case Op::relu: return between(fmax(x.low(), 0.0), fmax(x.high(), 0.0));
      case Op::floor: return between(floor(x.low()), floor(x.high()));
      case Op::round: return between(rint(x.low()), rint(x.high()));
      case Op::gelu:
      case Op::gelu_tanh:
      case Op::silu: return activated(op, x);
      case Op::conjugate: return x;
      default: return rising(op, x);
    }
  }

  [[nodiscard]] GS_DEVICE Range sum(Range x, Range y) const {
    const double value = x.middle + y.middle;
    if (type == Type::i32) return {round_to(type, value), 0};
    const bool lossless = value - x.middle == y.middle && value - y.middle == x.middle;
    if (x.radius == 0 && y.radius == 0 && lossless && holds(value)) return {value, 0};
    return inexact(value, x.radius + y.radius, 4 * roundoff());
  }

  [[nodiscard]] GS_DEVICE Range product(Range x, Range y) const {
    if (type == Type::i32) return {value_of(type, code_of(type, x.middle) * code_of(type, y.middle)), 0};
    const double value = x.middle * y.middle;
    const double radius = times(fabs(x.middle) + x.radius, y.radius) + times(fabs(y.middle), x.radius);
    const bool lossless =
        value == 0 || (round_to(Type::f32, x.middle) == x.middle && round_to(Type::f32, y.middle) == y.middle);
    if (radius == 0 && lossless && holds(value)) return {value, 0};
    return inexact(value, radius, 4 * roundoff());
  }

  [[nodiscard]] GS_DEVICE Range quotient(Range x, Range y) const {
    const double value = x.middle / y.middle;
    if (x.radius == 0 && y.radius == 0 && y.middle != 0) return inexact(value, 0, 8 * roundoff());
    if (fabs(y.middle) <= y.radius) return anything();  // the sign of a zero is not followed
    return inexact(value, (x.radius + times(fabs(value), y.radius)) / (fabs(y.middle) - y.radius), 8 * roundoff());
  }

 private:
  [[nodiscard]] GS_DEVICE double roundoff() const { return power_of_two(-format_of(type).mantissa_bits - 1); }
  [[nodiscard]] GS_DEVICE bool holds(double value) const { return round_to(type, value) == value; }

  [[nodiscard]] GS_DEVICE Range negated(Range x) const {
    return {type == Type::i32 ? round_to(type, -x.middle) : -x.middle, x.radius};
  }

  static GS_DEVICE double times(double size, double radius) { return radius == 0 ? 0 : size * radius; }

  /// Adds an operation's own error, as a fraction of its result, and lets that underflow or overflow.
  [[nodiscard]] GS_DEVICE Range inexact(double value, double radius, double fraction) const {
    if (!is_finite(radius)) return anything();
    if (!is_finite(value)) return {value, 0};
    const Format format = format_of(type);
    radius += fraction * (fabs(value) + radius) + power_of_two(16 - format.bias);
    const double largest = decode(format, format.largest);
    if (fabs(value) - radius > largest) return {value * infinity(), 0};
    return fabs(value) + radius > largest ? anything() : Range{value, radius};
  }

  static GS_DEVICE double logistic(double x) { return 1 / (1 + exp(-x)); }

  static GS_DEVICE double rising_at(Op op, double x) {
    switch (op) {
      case Op::sqrt: return sqrt(x);
      case Op::exp: return exp(x);
      case Op::log: return log(x);
      case Op::tanh: return tanh(x);
      case Op::sigmoid: return logistic(x);
      case Op::erf: return erf(x);
      default: return not_a_number();
    }
  }

  [[nodiscard]] GS_DEVICE Range rising(Op op, Range x) const {
    double ends[2];
    GS_ROLLED
    for (int i = 0; i < 2; ++i) ends[i] = rising_at(op, i == 0 ? x.low() : x.high());
    if (is_nan(ends[1])) return {ends[1], 0};
    const Range exact = between(ends[0], ends[1]);
    if (op == Op::sqrt) return inexact(exact.middle, exact.radius, 8 * roundoff());
    // The argument is rounded again as it is brought to base 2.
    if (op == Op::exp) return inexact(exact.middle, exact.radius, (8 + 2 * fmin(fabs(x.middle), 1000.0)) * roundoff());
    const double coarseness = coarse && (op == Op::tanh || op == Op::sigmoid) ? 0x1p-11 : 0;
    return inexact(exact.middle, exact.radius + 8 * roundoff() + coarseness, 8 * roundoff());
  }

  [[nodiscard]] GS_DEVICE Range activated(Op op, Range range) const {
    constexpr double steepest_slope = 1.13;
    const double x = range.middle;
    const double argument = op == Op::silu ? x : 0x1.9884533D43651p0 * (x + 0.044715 * x * x * x);  // sqrt(8 / pi)
    const double share = op == Op::gelu ? (1 + erf(x * 0x1.6A09E667F3BCDp-1)) / 2 : logistic(argument);
    const double own_error = (8 * roundoff() + (coarse ? 0x1p-12 : 0)) * (fabs(x) + range.radius);
    return inexact(x * share, steepest_slope * range.radius + own_error, 8 * roundoff());
  }
};

}  // namespace gemmsmith::harness
