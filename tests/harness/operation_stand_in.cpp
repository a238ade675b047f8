#include "tests/harness/operation_stand_in.hpp"

#include <complex>
#include <numbers>
#include <set>

#include "client/harness/numbers.hpp"
#include "generator/kernels/packing.hpp"
#include "generator/model/epilogue.hpp"

namespace gemmsmith::harness {
namespace {

using Value = std::complex<double>;

Value in_type(Type type, Value value) { return {round_to(type, value.real()), round_to(type, value.imag())}; }

Value function_of(Op op, Value first, Value second, Value third) {
  const double x = first.real(), y = second.real();
  const double cubic = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  const bool real = first.imag() == 0 && second.imag() == 0;
  switch (op) {
    case Op::negate: return -first;
    case Op::add: return first + second;
    case Op::subtract: return first - second;
    case Op::multiply: return real ? x * y : first * second;
    case Op::divide: return real ? x / y : first / second;
    case Op::less: return x < y ? 1 : 0;
    case Op::less_equal: return x <= y ? 1 : 0;
    case Op::equal: return x == y ? 1 : 0;
    case Op::not_equal: return x != y ? 1 : 0;
    case Op::where: return x != 0 ? second : third;
    case Op::minimum: return std::isnan(y) ? y : std::min(x, y);
    case Op::maximum: return std::isnan(y) ? y : std::max(x, y);
    case Op::absolute: return std::abs(x);
    case Op::conjugate: return std::conj(first);
    case Op::relu: return std::max(x, 0.0);
    case Op::floor: return std::floor(x);
    case Op::round: return std::nearbyint(x);
    case Op::sqrt: return std::sqrt(x);
    case Op::exp: return std::exp(x);
    case Op::log: return std::log(x);
    case Op::tanh: return std::tanh(x);
    case Op::sigmoid: return (1 + std::tanh(x / 2)) / 2;
    case Op::erf: return std::erf(x);
    case Op::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Op::gelu_tanh: return x / 2 * (1 + std::tanh(cubic));
    default: return x / (1 + std::exp(-x));
  }
}

/// One call of a problem that is no list or batch of pointers.
class Execution {
 public:
  Execution(const client::Case& the_case, const Problem& problem, const Call& call, Fault fault)
      : case_(the_case), problem_(problem), structure_(problem.structure), call_(call), fault_(fault) {
    if (problem.epilogue) expression_ = parse_epilogue(problem);
    for (const auto& [label, extent] : problem.extents) {
      const bool by_columns = structure_.nonzeros && label == problem.summed_label(operand_a);
      if (problem.is_summed(label) && !by_columns) summed_.push_back(label);
    }
  }

  void run() {
    std::vector<Label> outputs = problem_.tensors[operand_d].labels;
    if (structure_.triangular) {
      std::erase(outputs, problem_.row_label());
      return each(outputs, [&] { apply_triangle(); });
    }
    each(outputs, [&] {
      if (is_written()) finish();
    });
  }

 private:
  void each(const std::vector<Label>& labels, const std::function<void()>& body, std::size_t depth = 0) {
    if (depth == labels.size()) return body();
    const i64 extent = problem_.extents.at(labels[depth]);
    for (at_[labels[depth]] = 0; at_[labels[depth]] < extent; ++at_[labels[depth]]) each(labels, body, depth + 1);
  }

  [[nodiscard]] Elements elements(Operand operand) const {
    return {problem_.tensor(operand).type, const_cast<void*>(call_.operand(operand))};
  }

  [[nodiscard]] Value load(Operand operand, i64 offset) const {
    const Elements all = elements(operand);
    const Value value(all.read(offset, 0), is_complex(all.type) ? all.read(offset, 1) : 0);
    return problem_.tensor(operand).conjugate ? std::conj(value) : value;
  }

  [[nodiscard]] i64 offset_in(Operand operand) const {
    const Tensor& tensor = problem_.tensor(operand);
    const bool in_blocks = operand >= operand_scales_a && operand <= operand_zeros_b;
    if (in_blocks && fault_ == Fault::uses_first_scale) return 0;
    i64 offset = 0;
    for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
      offset += (at_[tensor.labels[i]] >> (in_blocks ? problem_.block_bits(operand, i) : 0)) * tensor.strides[i];
    }
    return offset;
  }

  [[nodiscard]] Value here(Operand operand) const { return load(operand, offset_in(operand)); }
  [[nodiscard]] i64 whole(Operand operand, i64 offset) const { return static_cast<i64>(load(operand, offset).real()); }

  void store(Operand operand, i64 offset, Value value) const {
    elements(operand).write(offset, 0, value.real());
    if (is_complex(problem_.tensor(operand).type)) elements(operand).write(offset, 1, value.imag());
  }

  [[nodiscard]] i64 end_of(i64 group) const {
    if (group < 0) return 0;
    const i64 end = whole(operand_group_ends, group * problem_.tensor(operand_group_ends).strides[0]);
    return group == 0 && fault_ == Fault::moves_group_boundary ? end + 1 : end;
  }

  [[nodiscard]] Value factor(Operand input) const {
    const Tensor& tensor = problem_.tensors[input];
    i64 offset = 0, bit = 0;
    for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
      const Label label = tensor.labels[i];
      const i64 extent = problem_.own_extent(input, i);
      i64 place = at_[label];
      if (problem_.label_of(indices_of(input)) == label) place = whole(indices_of(input), offset_in(indices_of(input)));
      if (fault_ == Fault::truncates_places) place = static_cast<int>(place);
      if (fault_ == Fault::clamps_places) place = std::clamp<i64>(place, 0, extent - 1);
      for (const Window& window : structure_.windows) {
        if (window.operand != input || window.position != label) continue;
        place = place * window.stride + at_[window.tap] * window.dilation - window.padding;
      }
      if (place < 0 || place >= extent + (fault_ == Fault::reads_padding && at_['b'] == 0 ? 1 : 0)) return 0;
      if (is_packed(tensor.type) && problem_.is_summed(label)) {
        bit = kernels::packed_bit_of(tensor.type, place) ^ (fault_ == Fault::swaps_nibbles ? 4 : 0);
      } else {
        offset += place * tensor.strides[i];
      }
    }
    const Value scale = problem_.has(scales_of(input)) ? here(scales_of(input)) : 1;
    if (!is_packed(tensor.type)) {
      const Value value = load(input, offset) * scale.real();
      return fault_ == Fault::keeps_few_bits ? in_type(Type::f16, value) : value;
    }
    const auto code = static_cast<double>(elements(input).read_code(offset + bit / 8, 0) >> bit % 8 &
                                          ((1U << kernels::packed_bits(tensor.type)) - 1));
    const Value weight = tensor.type == Type::packed_i4   ? code - 8
                         : tensor.type == Type::packed_i8 ? code - 128
                                                          : load(input, offset + bit / 8);
    const Value zero = problem_.has(zeros_of(input)) && fault_ != Fault::ignores_zeros ? here(zeros_of(input)) : 0;
    const Type tokens = problem_.tensors[input == operand_a ? operand_b : operand_a].type;
    return in_type(tokens, in_type(tokens, weight - in_type(tokens, zero)) * in_type(tokens, scale));
  }

  /// Also finds the group of the output.
  bool is_written() {
    if (const auto& triangle = structure_.triangle; triangle && fault_ != Fault::writes_other_triangle) {
      const i64 below = at_[triangle->row] - at_[triangle->column];
      if (triangle->uplo == Uplo::lower ? below < 0 : below > 0) return false;
    }
    if (fault_ == Fault::skips_empty_rows) {
      const i64 row = at_[problem_.row_label()];
      return whole(operand_row_starts, row) < whole(operand_row_starts, row + 1);
    }
    if (!structure_.ragged || problem_.is_summed(*structure_.ragged)) return true;
    const Label groups = *problem_.label_of(operand_group_ends);
    for (at_[groups] = 0; at_[groups] < problem_.extents.at(groups); ++at_[groups]) {
      if (at_[*structure_.ragged] < end_of(at_[groups])) return true;
    }
    at_[groups] = 0;
    return fault_ == Fault::writes_past_last_end;
  }

  Value sum() {
    Value total, last;
    const auto add = [&](Value term) { total = in_type(problem_.scalar_type(), total + (last = term)); };
    each(summed_, [&] {
      if (structure_.nonzeros) {
        const i64 row = at_[problem_.row_label()];
        std::set<i64> seen;
        for (i64 i = whole(operand_row_starts, row); i < whole(operand_row_starts, row + 1); ++i) {
          const i64 column = at_[problem_.summed_label(operand_a)] = whole(operand_columns, i);
          if (fault_ != Fault::drops_repeated_columns || seen.insert(column).second)
            add(load(operand_a, i) * factor(operand_b));
        }
      } else if (!structure_.ragged || !problem_.is_summed(*structure_.ragged)) {
        add(factor(operand_a) * factor(operand_b));
      } else {
        const i64 term = at_[*structure_.ragged], group = at_[*problem_.label_of(operand_group_ends)];
        if (term >= end_of(group - 1) && term < end_of(group)) add(factor(operand_a) * factor(operand_b));
        if (term == end_of(group) && fault_ == Fault::multiplies_past_last_end_by_zero) add(0.0 * factor(operand_b));
      }
    });
    return fault_ == Fault::drops_last_term ? total - last : total;
  }

  [[nodiscard]] double scale(Operand operand) const { return case_.scales[operand].value_or(1); }

  [[nodiscard]] Value activated(Value value) const {
    const std::array ops{Op::conjugate, Op::relu, Op::gelu_tanh, Op::silu};
    const Activation activation = problem_.activation;
    return activation == Activation::none ? value : function_of(ops[static_cast<int>(activation)], value, 0, 0);
  }

  void finish() {
    const auto& triangle = structure_.triangle;
    const bool real = triangle && triangle->hermitian && at_[triangle->row] == at_[triangle->column];
    std::array<Value, 2> acc;
    for (int half = 0; half < (structure_.gate ? 2 : 1); ++half) {
      if (structure_.gate) at_[*structure_.gate] = fault_ == Fault::swaps_gate ? 1 - half : half;
      if (case_.alpha != 0.0) acc[half] = case_.alpha * scale(operand_a) * scale(operand_b) * sum();
      if (case_.beta != 0.0)
        acc[half] += case_.beta * scale(operand_c) * (real ? here(operand_c).real() : here(operand_c));
      if (problem_.has(operand_bias)) acc[half] += here(operand_bias);
      acc[half] = in_type(problem_.scalar_type(), acc[half]);
    }
    Value result = problem_.epilogue ? evaluate(acc) : activated(acc[0]);
    if (structure_.gate && !problem_.epilogue) result *= acc[1];
    if (real && fault_ != Fault::keeps_imaginary_diagonal) result.imag(0);
    store(operand_d, offset_in(operand_d), result * scale(operand_d));
  }

  [[nodiscard]] Value evaluate(const std::array<Value, 2>& acc) const {
    std::array<Value, Expression::max_nodes> values;
    for (int i = 0; i < expression_.size; ++i) {
      auto [op, x, y, z] = expression_.nodes[i];
      if (op == Op::gelu && fault_ == Fault::takes_tanh_for_erf) op = Op::gelu_tanh;
      if (op == Op::less && fault_ == Fault::makes_less_inclusive) op = Op::less_equal;
      const auto role = static_cast<Operand>(op == Op::input ? x : y);
      values[i] = op == Op::constant ? expression_.constants[x]
                  : op == Op::sum    ? acc[x]
                  : op == Op::input  ? here(role)
                  : op == Op::store  ? values[x]
                                     : function_of(op, values[x], values[y], values[z]);
      if (op == Op::round && fault_ == Fault::rounds_ties_up) values[i] = std::floor(values[x].real() + 0.5);
      values[i] = in_type(problem_.scalar_type(), values[i]);
      if (op != Op::store || role == operand_d || fault_ == Fault::skips_further_outputs) continue;
      store(role, offset_in(role), values[i]);
      if (fault_ == Fault::overruns_further_outputs) store(role, -1, values[i]);
      if (fault_ == Fault::rereads_rounded_outputs) values[x] = values[i] = here(role);
    }
    return values[expression_.size - 1];
  }

  /// To one column of B.
  void apply_triangle() {
    const auto [uplo, unit, solves] = *structure_.triangular;
    const Label column_label = problem_.summed_label(operand_a);
    i64 &row = at_[problem_.row_label()], &column = at_[column_label];
    const i64 order = problem_.extents.at(column_label);
    const auto nth = [&, lower = uplo == Uplo::lower](i64 step) { return lower ? step : order - 1 - step; };
    std::vector<Value> results(order);
    for (i64 step = 0; step < order && case_.alpha != 0.0; ++step) {
      row = nth(step);
      Value total;
      const i64 terms = step - (fault_ == Fault::drops_last_term && step == order - 1 ? 1 : 0);
      for (i64 earlier = 0; earlier < terms; ++earlier) {
        column = nth(earlier);
        total =
            in_type(problem_.scalar_type(), total + factor(operand_a) * (solves ? results[column] : factor(operand_b)));
      }
      column = nth(std::min(step + 1, order - 1));
      if (fault_ == Fault::reads_other_triangle) total += 0.0 * factor(operand_a);
      column = row;
      const Value diagonal = unit && fault_ != Fault::reads_unit_diagonal ? 1 : factor(operand_a);
      results[row] = in_type(problem_.scalar_type(), solves ? (case_.alpha * factor(operand_b) - total) / diagonal
                                                            : case_.alpha * (total + diagonal * factor(operand_b)));
      if (fault_ == Fault::overwrites_b_too_early) store(operand_d, offset_in(operand_d), results[row]);
    }
    for (row = 0; row < order; ++row) store(operand_d, offset_in(operand_d), results[row]);
  }

  const client::Case& case_;
  const Problem& problem_;
  const Structure& structure_;
  Call call_;
  Fault fault_;
  Expression expression_{};
  std::vector<Label> summed_;
  std::array<i64, 128> at_{};  // by label
};

Call element_of(Call call, i64 number) {
  const auto pointer = [&](const void* array) {
    return array == nullptr ? nullptr : static_cast<void* const*>(array)[number];
  };
  call.a = pointer(call.a);
  call.b = pointer(call.b);
  call.c = pointer(call.c);
  call.d = pointer(call.d);
  return call;
}

}  // namespace

Contender operation_stand_in(const client::Case& the_case, Fault fault) {
  const auto run = [the_case, fault](const Call& call) {
    Problem problem = the_case.problem;
    if (problem.pointer_batch) {
      const i64 count = std::exchange(problem.extents.at(*problem.pointer_batch), 1);
      for (i64 i = 0; i < count; ++i) Execution(the_case, problem, element_of(call, i), fault).run();
    } else if (const auto& members = problem.structure.members) {
      for (i64 i = 0; i < members->count - (fault == Fault::skips_last_member ? 1 : 0); ++i) {
        Call own = element_of(call, i);
        if (fault == Fault::reuses_first_members_a) own.a = element_of(call, 0).a;
        Execution(the_case, problem.member(i), own, fault).run();
        if (fault == Fault::overruns_member && i == 1) static_cast<char*>(own.d)[-1] = 0;
      }
    } else {
      Execution(the_case, problem, call, fault).run();
    }
  };
  return {"stand-in", run};
}

}  // namespace gemmsmith::harness
