// The pass that takes each `acc`, with its bound, through an epilogue to what one output should be, with a bound of its
// own. It shares the parsed nodes with the kernels, and none of their arithmetic.
#pragma once

#include "client/harness/passes.hpp"
#include "client/harness/ranges.hpp"

namespace gemmsmith::harness {

struct EpiloguePass {
  static constexpr const char* name = "evaluate";
  using Op = kernels::Op;

  struct Number {
    Range real, imaginary;
  };

  kernels::Expression expression;
  Arithmetic arithmetic;
  int target;  // the output's role
  double scale_d;

  Space outputs;
  const double* sums;  // [gate][output][part]
  Tolerance tolerance;
  Elements inputs[max_named];
  const i64* strides;  // [input][axis of `outputs`]

  double* expected;
  double* bounds;

  GS_DEVICE void operator()(Share share) const {
    const int parts = parts_of(arithmetic.type);
    for (i64 output = share.first; output < outputs.size; output += share.step) {
      Number result = evaluate(output);
      if (target == operand_d && scale_d != 1) result.real = arithmetic.apply(Op::multiply, result.real, {scale_d, 0});
      for (int part = 0; part < parts; ++part) {
        const Range range = part == 0 ? result.real : result.imaginary;
        expected[output * parts + part] = range.middle;
        bounds[output * parts + part] = range.radius;
      }
    }
  }

  [[nodiscard]] GS_DEVICE Number evaluate(i64 output) const {
    Number values[kernels::Expression::max_nodes];
    GS_ROLLED
    for (int i = 0; i < expression.size; ++i) {
      const kernels::Node node = expression.nodes[i];
      if (kernels::arity_of(node.op) == 0) {
        values[i] = leaf(node, output);
      } else if (node.op == Op::store) {
        if (node.y == target) return values[node.x];
        values[i] = values[node.x];
      } else if (node.op == Op::where) {
        values[i] = {arithmetic.choose(values[node.x].real, values[node.y].real, values[node.z].real), {}};
      } else {
        const Number& x = values[node.x];
        const Number& y = values[kernels::arity_of(node.op) == 2 ? node.y : node.x];
        values[i] = is_complex(arithmetic.type) ? complex_result(node.op, x, y)
                                                : Number{arithmetic.apply(node.op, x.real, y.real), {}};
      }
    }
    return {};
  }

  [[nodiscard]] GS_DEVICE Number leaf(kernels::Node node, i64 output) const {
    const bool complex = is_complex(arithmetic.type);
    if (node.op == Op::constant) return {{round_to(arithmetic.type, expression.constants[node.x]), 0}, {}};
    if (node.op == Op::sum) {
      const double* sum = sums + (node.x * outputs.size + output) * parts_of(arithmetic.type);
      const double bound = tolerance.at(tolerance.of_row != nullptr ? outputs.at(output).a : 0, 0);
      return {{sum[0], bound}, complex ? Range{sum[1], bound} : Range{}};
    }
    const int input = node.x - operand_named;
    i64 offset = 0;
    GS_ROLLED
    for (int i = 0; i < outputs.rank; ++i) {
      const Axis& axis = outputs.axes[i];
      offset += output / axis.strides.expected % axis.extent * strides[input * outputs.rank + i];
    }
    return {{inputs[input].read(offset, 0), 0}, {complex ? inputs[input].read(offset, 1) : 0, 0}};
  }

  static GS_DEVICE Range opposite(Range x) { return {-x.middle, x.radius}; }

  /// `a * b + c * d`.
  [[nodiscard]] GS_DEVICE Range dot(Range a, Range b, Range c, Range d) const {
    return arithmetic.sum(arithmetic.product(a, b), arithmetic.product(c, d));
  }

  [[nodiscard]] GS_DEVICE Number complex_result(Op op, const Number& x, Number y) const {
    if (op == Op::negate) return {opposite(x.real), opposite(x.imaginary)};
    if (op == Op::conjugate) return {x.real, opposite(x.imaginary)};
    if (!is_finite(x.real.middle + x.imaginary.middle + y.real.middle + y.imaginary.middle)) {
      return {anything(), anything()};
    }
    if (op == Op::subtract) y = {opposite(y.real), opposite(y.imaginary)};
    if (op == Op::add || op == Op::subtract) {
      return {arithmetic.sum(x.real, y.real), arithmetic.sum(x.imaginary, y.imaginary)};
    }
    if (op == Op::divide) y.imaginary = opposite(y.imaginary);
    const Number product{dot(x.real, y.real, opposite(x.imaginary), y.imaginary),
                         dot(x.real, y.imaginary, x.imaginary, y.real)};
    if (op == Op::multiply) return product;
    const Range norm = dot(y.real, y.real, y.imaginary, y.imaginary);
    return {arithmetic.quotient(product.real, norm), arithmetic.quotient(product.imaginary, norm)};
  }
};

}  // namespace gemmsmith::harness
