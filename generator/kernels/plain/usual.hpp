// The plain kernel's form for a dense product of any rank, with the usual epilogue.
#pragma once

#include "kernel.hpp"

namespace gemmsmith::kernels {

template <Type SumType>
class UsualForm : AnyElement<SumType> {
 public:
  using Arguments = UsualArguments;
  using Sum = Stored<SumType>;

  GS_DEVICE explicit UsualForm(const Arguments& args)
      : args_(args), at_{args.data[0], args.data[1], args.data[2], args.data[3], args.data[4]} {}

  static GS_DEVICE int gates() { return 1; }

  /// An operand that is not read has no table.
  GS_DEVICE bool move_to(i64 output) {
    advance(at_, args_.output_modes, args_.output_rank, output);
    if (args_.outputs_per_pointer == 0) return true;
    const i64 entry = output / args_.outputs_per_pointer;
    GS_UNROLL
    for (int i = 0; i < operand_count; ++i) {
      if (args_.tables[i] != nullptr) at_[i] += offset_from_table(args_.tables[i], entry);
    }
    return true;
  }

  [[nodiscard]] GS_DEVICE Sum sum(int /*gate*/, int lane) const {
    Sum sum{};
    for (i64 term = lane; term < args_.terms; term += args_.lanes) {
      char* factors[2] = {at_[operand_a], at_[operand_b]};
      advance(factors, args_.sum_modes, args_.sum_rank, term);
      sum = multiply_add(conjugate_if(args_.conjugate[0], this->load(args_.types[0], factors[0])),
                         conjugate_if(args_.conjugate[1], this->load(args_.types[1], factors[1])), sum);
    }
    return sum;
  }

  GS_DEVICE void finish(const Sum (&sums)[2], const Scalars<Sum>& scalars) const {
    const UsualEpilogue<Sum> usual(args_.fusion, scalars);
    Sum value[] = {usual.start(sums[0])};
    usual.finish(value, SumType, [&](Operand operand, Sum(&element)[1]) {
      element[0] = this->load(args_.types[operand], at_[operand]);
    });
    this->store(args_.types[operand_d], at_[operand_d], value[0]);
  }

 private:
  /// Moves the first `Count` pointers to the element with the given flat index.
  template <int Count, class Mode>
  static GS_DEVICE void advance(char* (&pointers)[Count], const Mode* modes, int rank, i64 index) {
    GS_ROLLED
    for (int r = 0; r < rank; ++r) {
      const i64 rest = r + 1 < rank ? index / modes[r].extent : 0;
      const i64 coordinate = index - rest * modes[r].extent;
      GS_UNROLL
      for (int i = 0; i < Count; ++i) pointers[i] = displaced(pointers[i], coordinate * modes[r].stride_bytes[i]);
      index = rest;
    }
  }

  const Arguments& args_;
  char* at_[usual_count];
};

}  // namespace gemmsmith::kernels
