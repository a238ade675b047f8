// The kernel of last resort: any problem, any device, no workspace.
//
// Ranks, element types and the epilogue are launch arguments, so a kernel for each sum type covers everything. A few
// threads share each element of D and add their parts in a fixed order. A *form* knows where that element's terms lie,
// and what becomes of their sum.
#pragma once

#include "../addressing.hpp"
#include "../finish.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

/// As a number, since the pointer to an operand that is not read is null.
GS_DEVICE char* displaced(char* pointer, i64 bytes) { return bit_cast<char*>(bit_cast<u64>(pointer) + bytes); }

/// Elements of whichever type a launch names.
template <Type SumType>
struct AnyElement {
  using Sum = Stored<SumType>;

  static GS_DEVICE Sum load(Type type, const char* address) {
    if constexpr (SumType == Type::f32) {
      if (type == Type::f16) return load_as<Type::f16>(address);
      if (type == Type::bf16) return load_as<Type::bf16>(address);
      if (is_fp8(type)) return detail::fp8_to_f32(type, load_global<u8>(address));
    }
    if constexpr (sizeof(Sum) == 4) {
      if (type == Type::i8) return load_as<Type::i8>(address);
    }
    return load_as<SumType>(address);
  }

  static GS_DEVICE void store(Type type, char* address, Sum value) {
    if constexpr (SumType == Type::f32) {
      if (type == Type::f16) return store_global(address, narrow<Type::f16>(value));
      if (type == Type::bf16) return store_global(address, narrow<Type::bf16>(value));
      if (is_fp8(type)) return store_global(address, detail::f32_to_fp8(type, value));
    }
    store_global(address, value);
  }

 private:
  template <Type T>
  static GS_DEVICE Sum load_as(const char* address) {
    return as<Sum>(widen<T>(load_global<Stored<T>>(address)));
  }
};

template <class Form>
struct PlainKernel {
  using Arguments = typename Form::Arguments;
  using Sum = typename Form::Sum;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 1;

  /// Leaves the total of each `lanes` neighbouring threads with the first of them.
  static GS_DEVICE Sum add_lanes(Sum sum, int lane, int lanes) {
    const SharedAddress mine = shared_base() + thread_index() * sizeof(Sum);
    for (int half = lanes / 2; half > 0; half /= 2) {
      store_shared(mine, sum);
      sync_block();
      if (lane < half) sum = sum + load_shared<Sum>(mine + half * sizeof(Sum));
      sync_block();
    }
    return sum;
  }

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    Scalars<Sum> scalars = resolve_scalars<Sum>(args, args.fusion);
    scalars.drops_sum = scalars.drops_sum || args.terms == 0;
    const int lane = thread_index() % args.lanes;
    const i64 outputs_per_block = threads / args.lanes;
    for (i64 first = block_index() * outputs_per_block; first < args.outputs;
         first += block_count() * outputs_per_block) {
      const i64 output = first + thread_index() / args.lanes;
      Form form(args);
      const bool exists = output < args.outputs && form.move_to(output);
      Sum sums[2] = {};
      for (int gate = 0; gate < form.gates() && !scalars.drops_sum; ++gate)
        sums[gate] = add_lanes(exists ? form.sum(gate, lane) : Sum{}, lane, args.lanes);
      if (exists && lane == 0) form.finish(sums, scalars);
    }
  }
};

}  // namespace gemmsmith::kernels
