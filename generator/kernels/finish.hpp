// From a sum to the elements of D and of any further outputs, for every kernel.
//
// A kernel resolves its scalars once. One that is compiled for its problem then has `evaluate` unroll the epilogue's
// expression for each element. A general kernel has a `UsualEpilogue`, which applies the same operations in the order
// of the usual epilogue, each if the launch switches it on.
#pragma once

#include "expression.hpp"
#include "functions.hpp"
#include "operand.hpp"

namespace gemmsmith::kernels {

template <class Sum>
struct Scalars {
  Sum alpha, beta;  // with the scales of A, B and C multiplied in
  float scale_d;
  bool drops_sum;  // alpha is zero, so a NaN among the sums must not reach D
  bool reads_c;    // beta is not zero
};

/// It reads global memory if the fusion says so, and then belongs after `wait_for_prior_grid`.
template <class Sum>
GS_DEVICE Scalars<Sum> resolve_scalars(const FinishArguments& args, Fusion fusion) {
  const Sum alpha = fusion.device_scalars ? load_global<Sum>(args.device_alpha) : value_of<Sum>(args.alpha);
  const Sum beta = fusion.device_scalars ? load_global<Sum>(args.device_beta) : value_of<Sum>(args.beta);
  Scalars<Sum> scalars{alpha, beta, 1, is_zero(alpha), !is_zero(beta)};
  if constexpr (is_same<Sum, float>) {
    const auto scale = [&](Operand operand) {
      return args.scales[operand] == nullptr ? 1.0F : load_global<float>(args.scales[operand]);
    };
    if (fusion.scaled) {
      if (!scalars.drops_sum) scalars.alpha *= scale(operand_a) * scale(operand_b);
      scalars.beta *= scale(operand_c);
      scalars.scale_d = scale(operand_d);
    }
  }
  return scalars;
}

/// Where the scalars came with the launch, a zero alpha takes another kernel.
template <class Sum, Fusion F>
GS_DEVICE Scalars<Sum> resolve_scalars(const FinishArguments& args) {
  Scalars<Sum> scalars = resolve_scalars<Sum>(args, {F.device_scalars, F.scaled});
  scalars.drops_sum = F.device_scalars && scalars.drops_sum;
  return scalars;
}

/// The sigmoid, SiLU and both GELUs are (1 + tanh(u)) / 2, or x times that. This is u; for the exact GELU, a fit that
/// leaves the factor within 2e-5.
template <Op O, class Real>
GS_DEVICE Real gate_of(Real x) {
  static_assert(O == Op::tanh || O == Op::sigmoid || O == Op::gelu || O == Op::gelu_tanh || O == Op::silu,
                "this function needs a branch in apply_function");
  constexpr double root = 0.7978845608028654;  // of 2 / pi
  if constexpr (O == Op::gelu) return x * polynomial(min_of(x * x, Real{49}), -3.15807e-4, 3.679826e-2, 0.7977178);
  return O == Op::gelu_tanh ? x * (x * x * Real(root * 0.044715) + Real(root)) : x * Real{0.5};
}

/// With `Coarse`, the result is for a type of at most 16 bits: see docs/epilogues.md.
template <Op O, bool Coarse, class Real>
GS_DEVICE Real apply_function(Real x) {
  if constexpr (O == Op::floor) {
    return round_of(x) > x ? round_of(x) - 1 : round_of(x);
  } else if constexpr (O == Op::round) {
    return round_of(x);
  } else if constexpr (O == Op::sqrt) {
    return square_root(x);
  } else if constexpr (O == Op::exp) {
    return exp_of(x);
  } else if constexpr (O == Op::log) {
    return log_of(x);
  } else if constexpr (O == Op::erf) {
    return erf_of(x);
  } else if constexpr (Coarse) {
    const float half = O == Op::sigmoid ? 0.5F : x * 0.5F;
    return O == Op::tanh ? approximate_tanh(x) : half * approximate_tanh(gate_of<O>(x)) + half;
  } else if constexpr (O == Op::tanh) {
    return tanh_of(x);
  } else if constexpr (O == Op::gelu) {
    const Real tail = erfc_of(size_of(x) * Real(0.7071067811865476)) / 2;
    return x * (x < 0 ? tail : 1 - tail);
  } else {  // this form loses nothing to cancellation where tanh nears -1
    return (O == Op::sigmoid ? 1 : x) * sigmoid_of(2 * gate_of<O>(x));
  }
}

/// Integers are unsigned, so that they wrap.
template <class Value>
GS_DEVICE bool is_less(Value x, Value y) {
  if constexpr (is_same<Value, u32>) return static_cast<int>(x) < static_cast<int>(y);
  return x < y;
}

/// An operation from `Op::negate` on. One that is not for such values is refused when the epilogue is read.
template <Op O, bool Coarse, class Value>
GS_DEVICE Value apply(Value x, Value y = {}, Value z = {}) {
  if constexpr (O == Op::negate) return -x;
  if constexpr (O == Op::add) return x + y;
  if constexpr (O == Op::subtract) return x + -y;
  if constexpr (O == Op::multiply) return x * y;
  if constexpr (O == Op::conjugate) return conjugate_if(true, x);
  if constexpr (O == Op::divide && !is_same<Value, u32>) return x / y;
  if constexpr (O == Op::residue && is_same<Value, u32>) return residue_of(x, y, ~0U / max_of(y, 1U)) - 128;
  if constexpr (!is_complex_sum<Value>) {
    if constexpr (O == Op::less) return is_less(x, y) ? 1 : 0;
    if constexpr (O == Op::less_equal) return is_less(x, y) || x == y ? 1 : 0;
    if constexpr (O == Op::equal) return x == y ? 1 : 0;
    if constexpr (O == Op::not_equal) return x != y ? 1 : 0;
    if constexpr (O == Op::where) return x != 0 ? y : z;
    if constexpr (O == Op::minimum) return is_less(y, x) || y != y ? y : x;
    if constexpr (O == Op::maximum) return is_less(x, y) || y != y ? y : x;
    if constexpr (O == Op::absolute) return is_less(x, Value{}) ? -x : x + 0;
    if constexpr (O == Op::relu) return is_less(x, Value{}) ? 0 : x;
    if constexpr (O >= Op::floor && !is_same<Value, u32>) return apply_function<O, Coarse>(x);
  }
  return x;
}

/// The operations that take the call's scalars. `c` counts only if they say so.
template <class Value>
GS_DEVICE Value apply_scalars(Op op, Value x, const Scalars<Value>& scalars, Value c) {
  if (op == Op::times_alpha) return scalars.drops_sum ? Value{} : scalars.alpha * x;
  if (op == Op::plus_c) return scalars.reads_c ? multiply_add(scalars.beta, c, x) : x;
  if constexpr (is_same<Value, float>) return x * scalars.scale_d;
  return x;
}

/// One element's part of `Config::epilogue`. `sum(gate)` gives a sum, and `element(operand)` a reference to the value
/// of an operand that it reads or writes; both take a `Constant`.
template <class Config, class Value, class Sums, class Elements>
GS_DEVICE void evaluate(const Scalars<Value>& scalars, const Sums& sum, const Elements& element) {
  constexpr int size = Config::epilogue.size;
  Value values[size] = {};
  for_constant<size>([&](auto i) {
    constexpr Node node = Config::epilogue.nodes[i];
    if constexpr (node.op == Op::constant) {
      constexpr double number = Config::epilogue.constants[node.x];
      values[i] = constant_of<Value>(number);
    } else if constexpr (node.op == Op::sum) {
      values[i] = as<Value>(sum(Constant<node.x>{}));
    } else if constexpr (node.op == Op::input) {
      values[i] = element(Constant<node.x>{});
    } else if constexpr (node.op == Op::store) {
      element(Constant<node.y>{}) = values[node.x];
    } else if constexpr (node.op < Op::negate) {
      values[i] = apply_scalars(node.op, values[node.x], scalars, element(Constant<operand_c>{}));
    } else {
      values[i] = apply<node.op, Config::epilogue.coarse>(values[node.x], values[node.y], values[node.z]);
    }
  });
}

/// For an activation that the launch names.
template <bool Coarse, class Sum>
GS_DEVICE Sum activate(Activation activation, Sum x) {
  if (activation == Activation::relu) return apply<op_of(Activation::relu), Coarse>(x);
  if (activation == Activation::gelu) return apply<op_of(Activation::gelu), Coarse>(x);
  return activation == Activation::silu ? apply<op_of(Activation::silu), Coarse>(x) : x;
}

/// The expression of a bias, an activation and single scales, with a switch on each optional operation.
template <class Sum>
class UsualEpilogue {
 public:
  GS_DEVICE UsualEpilogue(const Fusion& fusion, const Scalars<Sum>& scalars)
      : fusion_(fusion), scalars_(scalars), has_inputs_(scalars.drops_sum || scalars.reads_c || fusion.biased) {}

  /// Whether anything is added to the sums, or takes their place.
  [[nodiscard]] GS_DEVICE bool has_inputs() const { return has_inputs_; }

  /// The part that has no switch. A sum that must be dropped is left to `finish`.
  [[nodiscard]] GS_DEVICE Sum start(Sum sum) const { return apply_scalars(Op::times_alpha, sum, {scalars_.alpha}, {}); }

  /// Takes a few values at a time, so that each switch is paid once for all of them. `load(operand, elements)` fetches
  /// as many of C or of the bias. The activation is as accurate as `output` needs.
  template <int Count, class Load>
  GS_DEVICE void finish(Sum (&values)[Count], const Type& output, const Load& load) const {
    Sum inputs[Count] = {};
    const auto by_scalars = [&](Op op) {
      set(values, [&](int i) { return apply_scalars(op, values[i], scalars_, inputs[i]); });
    };
    if (has_inputs_) {
      if (scalars_.drops_sum) set(values, [](int /*i*/) { return Sum{}; });
      if (scalars_.reads_c) {
        load(operand_c, inputs);
        by_scalars(Op::plus_c);
      }
      if (fusion_.biased) {
        load(operand_bias, inputs);
        set(values, [&](int i) { return apply<Op::add, false>(values[i], inputs[i]); });
      }
    }
    if (!is_complex_sum<Sum> && fusion_.activation != Activation::none) activate_all(values, output);
    if (fusion_.scaled) by_scalars(Op::times_scale_d);
  }

 private:
  template <int Count, class Value>
  static GS_DEVICE void set(Sum (&values)[Count], const Value& value) {
    GS_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = value(i);
  }

  template <int Count>
  GS_DEVICE void activate_all(Sum (&values)[Count], const Type& output) const {
    const Activation activation = fusion_.activation;
    if (activation == Activation::relu)
      return set(values, [&](int i) { return activate<false>(Activation::relu, values[i]); });
    if constexpr (is_same<Sum, float>) {
      if (bytes_of(output) <= 2) return set(values, [&](int i) { return activate<true>(activation, values[i]); });
    }
    // The exact forms are long. The values pass by one copy of them, since a rolled loop cannot index registers.
    GS_ROLLED
    for (int turn = 0; turn < Count; ++turn) {
      const Sum activated = activate<false>(activation, values[0]);
      set(values, [&](int i) { return i + 1 < Count ? values[(i + 1) % Count] : activated; });
    }
  }

  const Fusion& fusion_;
  const Scalars<Sum>& scalars_;
  bool has_inputs_;
};

}  // namespace gemmsmith::kernels
