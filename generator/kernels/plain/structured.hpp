// The plain kernel's form for any structure and epilogue. It follows their definitions to the letter: it holds a
// coordinate for each mode, and works out every factor from those.
#pragma once

#include "../packing.hpp"
#include "kernel.hpp"

namespace gemmsmith::kernels {

template <Type SumType>
class StructuredForm : AnyElement<SumType> {
 public:
  using Arguments = StructuredArguments;
  using Sum = Stored<SumType>;

  GS_DEVICE explicit StructuredForm(const Arguments& args) : args_(args) {}

  [[nodiscard]] GS_DEVICE int gates() const { return args_.gate < 0 ? 1 : 2; }

  /// Says whether D has that element.
  GS_DEVICE bool move_to(i64 output) {
    GS_ROLLED
    for (int mode = 0; mode < args_.output_rank; output /= args_.extents[mode++])
      at_[mode] = output % args_.extents[mode];
    if (args_.row >= 0 && at_[args_.row] < at_[args_.column]) return false;
    if (args_.ragged < 0 || args_.ragged >= args_.output_rank) return true;
    const i64 groups = args_.extents[args_.groups];
    at_[args_.groups] = first_where(i64{0}, groups, [&](i64 group) { return end_of(group) > at_[args_.ragged]; });
    return at_[args_.groups] < groups;
  }

  GS_DEVICE Sum sum(int gate, int lane) {
    if (args_.gate >= 0) at_[args_.gate] = gate;
    if (args_.columns != 0) return sum_row(lane);
    const bool is_cut = args_.ragged >= args_.output_rank;
    const i64 start = is_cut && at_[args_.groups] > 0 ? end_of(at_[args_.groups] - 1) : 0;
    const i64 length = is_cut ? end_of(at_[args_.groups]) - start : 0;
    const i64 terms = is_cut ? args_.terms / args_.extents[args_.ragged] * length : args_.terms;
    Sum sum{};
    for (i64 term = lane; term < terms; term += args_.lanes) {
      i64 rest = term;
      GS_ROLLED
      for (int mode = args_.output_rank; mode < args_.sum_end; ++mode) {
        const i64 extent = mode == args_.ragged ? length : args_.extents[mode];
        at_[mode] = rest % extent + (mode == args_.ragged ? start : 0);
        rest /= extent;
      }
      sum = multiply_add(factor(operand_a), factor(operand_b), sum);
    }
    return sum;
  }

  GS_DEVICE void finish(const Sum (&sums)[2], const Scalars<Sum>& scalars) const {
    const Expression& epilogue = args_.epilogue;
    const Sum c = scalars.reads_c ? real_on_diagonal(element(operand_c)) : Sum{};
    Sum values[Expression::max_nodes] = {};
    GS_ROLLED
    for (int i = 0; i < epilogue.size; ++i) {
      const Node node = epilogue.nodes[i];
      if (node.op == Op::constant) values[i] = constant_of<Sum>(epilogue.constants[node.x]);
      if (node.op == Op::sum) values[i] = sums[node.x];
      if (node.op == Op::input && args_.tensors[node.x].data != nullptr) values[i] = element(node.x);
      if (node.op > Op::store && node.op < Op::negate) values[i] = apply_scalars(node.op, values[node.x], scalars, c);
      if (node.op >= Op::negate)
        values[i] = interpret<Op::negate, last_op>(node.op, values[node.x], values[node.y], values[node.z]);
    }
    // Last, since an output may be the very view that an input is.
    GS_ROLLED
    for (int i = 0; i < epilogue.size; ++i) {
      const Node node = epilogue.nodes[i];
      if (node.op != Op::store) continue;
      const Sum value = node.y == operand_d ? real_on_diagonal(values[node.x]) : values[node.x];
      this->store(args_.tensors[node.y].type, address_of(node.y), value);
    }
  }

 private:
  static constexpr auto last_op = static_cast<Op>(op_count - 1);

  /// `op` is one of those from `First` to `Last`.
  template <Op First, Op Last>
  static GS_DEVICE Sum interpret(Op op, Sum x, Sum y, Sum z = {}) {
    Sum value{};
    for_constant<static_cast<int>(Last) - static_cast<int>(First) + 1>([&](auto number) {
      constexpr auto each = static_cast<Op>(static_cast<int>(First) + number);
      if (op == each) value = apply<each, false>(x, y, z);
    });
    return value;
  }

  [[nodiscard]] GS_DEVICE char* address_of(int operand) const {
    const Arguments::Tensor& tensor = args_.tensors[operand];
    i64 offset = 0;
    GS_ROLLED
    for (int mode = 0; mode < args_.rank; ++mode)
      offset += (at_[mode] >> tensor.block_bits[mode]) * tensor.stride_bytes[mode];
    return displaced(tensor.data, offset);
  }

  [[nodiscard]] GS_DEVICE Sum load_from(int operand, const char* address) const {
    return conjugate_if(args_.tensors[operand].conjugate, this->load(args_.tensors[operand].type, address));
  }

  [[nodiscard]] GS_DEVICE Sum element(int operand) const { return load_from(operand, address_of(operand)); }

  [[nodiscard]] GS_DEVICE i64 index_at(int operand, const char* address, i64 limit) const {
    return min_of(max_of(load_index(args_.tensors[operand].type, address), i64{0}), limit);
  }

  [[nodiscard]] GS_DEVICE i64 end_of(i64 group) const {
    const Arguments::Tensor& ends = args_.tensors[args_.ends];
    return index_at(args_.ends, ends.data + group * ends.stride_bytes[args_.groups], args_.extents[args_.ragged]);
  }

  [[nodiscard]] GS_DEVICE Sum real_on_diagonal(Sum value) const {
    if constexpr (is_complex(SumType)) {
      if (args_.hermitian && at_[args_.row] == at_[args_.column]) value.im = 0;
    }
    return value;
  }

  [[nodiscard]] GS_DEVICE Sum factor(Operand operand) const {
    const Arguments::Input& input = args_.inputs[operand];
    const Arguments::Tensor& tensor = args_.tensors[operand];
    GS_ROLLED
    for (int i = 0; i < args_.window_count; ++i) {
      const Arguments::Window& w = args_.windows[i];
      const i64 place = at_[w.position] * w.stride + at_[w.tap] * w.dilation - w.padding;
      if (w.operand == operand && (place < 0 || place >= w.extent)) return {};
    }
    char* address = address_of(operand);
    if (input.indices != 0) {
      const i64 place = load_index(args_.tensors[input.indices].type, address_of(input.indices));
      if (place < 0 || place >= input.gathered_extent) return {};
      address = displaced(address, (place - at_[input.gathered]) * tensor.stride_bytes[input.gathered]);
    }
    if constexpr (SumType == Type::f32) {
      float value = input.packed < 0 ? load_from(operand, address) : weight(tensor.type, address, at_[input.packed]);
      GS_ROLLED
      for (int i = 0; i < input.adjustment_count; ++i)
        value = interpret<Op::add, Op::maximum>(input.adjustments[i].op, value, element(input.adjustments[i].operand));
      return value;
    }
    return load_from(operand, address);
  }

  static GS_DEVICE float weight(Type type, const char* row, i64 term) {
    const i64 bit = packed_bit_of(type, term);
    const u32 byte = load_global<u8>(row + bit / 8);
    if (type == Type::packed_i4) return static_cast<float>(byte >> bit % 8 & 15) - 8;
    if (type == Type::packed_i8) return static_cast<float>(byte) - 128;
    return detail::fp8_to_f32(type == Type::packed_e4m3 ? Type::e4m3 : Type::e5m2, byte);
  }

  GS_DEVICE Sum sum_row(int lane) {
    const Operand sparse = operand_a;
    const Type index_type = args_.tensors[args_.columns].type;
    const char* const start = address_of(args_.row_starts);
    const i64 end = index_at(args_.row_starts, start + bytes_of(index_type), args_.nonzeros);
    Sum sum{};
    for (i64 entry = index_at(args_.row_starts, start, args_.nonzeros) + lane; entry < end; entry += args_.lanes) {
      const i64 column = load_index(index_type, args_.tensors[args_.columns].data + entry * bytes_of(index_type));
      if (column < 0 || column >= args_.terms) continue;
      at_[args_.output_rank] = column;
      const Sum value = load_from(sparse, args_.tensors[sparse].data + entry * bytes_of(args_.tensors[sparse].type));
      sum = multiply_add(value, element(operand_b), sum);
    }
    return sum;
  }

  const Arguments& args_;
  i64 at_[Arguments::max_rank] = {};
};

}  // namespace gemmsmith::kernels
