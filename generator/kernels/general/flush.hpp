// Takes a box of sums from shared memory to D, with whatever types and epilogue the launch names.
//
// Each thread finishes a few sums at a time, so that a branch on a type or an activation is paid once for all of them.
#pragma once

#include "../finish.hpp"
#include "walk.hpp"

namespace gemmsmith::kernels {

/// C, D and the bias have one of `Outputs`. A box of `Size` sums may come in parts of `PartSize`.
template <class Sum, class Outputs, int Threads, int Size, int PartSize = Size>
class Flush {
  static constexpr int part_slots = PartSize / Threads;
  static constexpr int slots = min_of(part_slots, 8);
  static constexpr int bare_slots = min_of(part_slots, sizeof(Sum) == 4 ? 16 : 8);

 public:
  GS_DEVICE Flush(const Output& output, u32 thread)
      : output_(output), thread_(thread), seat_(place_of<Threads>(output.d.bits, thread)) {}

  GS_DEVICE void store(const BoxCorner& corner, SharedAddress buffer, const Scalars<Sum>& scalars, int part = 0) const {
    const Fusion& fusion = output_.fusion;
    const bool has_inputs = scalars.drops_sum || scalars.reads_c || fusion.biased;
    if (!has_inputs && fusion.activation == Activation::none && !fusion.scaled) {
      // Few warps share a scheduler, so a loop with no branch in it is several times as fast.
      return Outputs::narrow_to(output_.d.type, [&](auto only) {
        store_batches<bare_slots, decltype(only)>(corner, buffer, scalars.alpha, part, [](auto&, int) {});
      });
    }
    store_batches<slots, Outputs>(corner, buffer, scalars.alpha, part, [&](Sum(&values)[slots], int batch) {
      if (has_inputs) add_inputs(values, corner, scalars, batch);
      if constexpr (!is_complex_sum<Sum>) {
        if (fusion.activation != Activation::none) activate_all(values);
      }
      if constexpr (is_same<Sum, float>) {
        if (fusion.scaled) for_each(values, [&](float x) { return x * scalars.scale_d; });
      }
    });
  }

 private:
  template <int Count, class Stores, class Finish>
  GS_DEVICE void store_batches(const BoxCorner& corner, SharedAddress buffer, Sum alpha, int part,
                               const Finish& finish) const {
    constexpr int batches = part_slots / Count;
    GS_ROLLED
    for (int i = 0; i < batches; ++i) {
      const int batch = part * batches + i;
      const Slots<Count> d = slots_of<Count>(operand_d, output_.d, seat_, corner, batch);
      Sum values[Count];
      GS_UNROLL
      for (int slot = 0; slot < Count; ++slot) values[slot] = alpha * load_shared<Sum>(buffer + d[slot].shared);
      finish(values, batch);
      Stores::store(values, d, output_.d.type);
    }
  }

  template <int Count>
  [[nodiscard]] GS_DEVICE Slots<Count> slots_of(Operand operand, const Walk& walk, const Place& seat,
                                                const BoxCorner& corner, int batch) const {
    constexpr int slot_bit = lowest_bit(Threads);
    constexpr int batch_bit = lowest_bit(Threads * Count);
    const Place first = corner.in(operand, walk) + place_of<Size / Threads / Count>(walk.bits + batch_bit, batch);
    return {first + seat, walk.bits + slot_bit, output_.guards};
  }

  template <class Change>
  static GS_DEVICE void for_each(Sum (&values)[slots], const Change& change) {
    GS_UNROLL
    for (Sum& value : values) value = change(value);
  }

  GS_DEVICE void add_inputs(Sum (&values)[slots], const BoxCorner& corner, const Scalars<Sum>& scalars,
                            int batch) const {
    Sum addends[slots] = {};
    const auto load = [&](Operand operand, const Walk& walk) {
      const Place seat = place_of<Threads>(walk.bits, thread_);
      Outputs::load(addends, slots_of<slots>(operand, walk, seat, corner, batch), walk.type);
    };
    if (scalars.drops_sum) for_each(values, [](Sum /*value*/) { return Sum{}; });
    if (scalars.reads_c) {
      load(operand_c, output_.c);
      GS_UNROLL
      for (int i = 0; i < slots; ++i) values[i] = multiply_add(scalars.beta, addends[i], values[i]);
    }
    if (output_.fusion.biased) {
      load(operand_bias, output_.bias);
      GS_UNROLL
      for (int i = 0; i < slots; ++i) values[i] = values[i] + addends[i];
    }
  }

  GS_DEVICE void activate_all(Sum (&values)[slots]) const {
    const Activation activation = output_.fusion.activation;
    if (activation == Activation::relu) return for_each(values, [](Sum x) { return apply<Op::relu, false>(x); });
    if constexpr (is_same<Sum, float>) {
      if (bytes_of(output_.d.type) <= 2) return for_each(values, [&](Sum x) { return activate<true>(activation, x); });
    }
    // The exact forms are long. The values pass by one copy of them, since a rolled loop cannot index registers.
    GS_ROLLED
    for (int turn = 0; turn < slots; ++turn) {
      const Sum activated = activate<false>(activation, values[0]);
      GS_UNROLL
      for (int i = 0; i < slots; ++i) values[i] = i + 1 < slots ? values[(i + 1) % slots] : activated;
    }
  }

  const Output& output_;
  u32 thread_;
  Place seat_;  // of this thread's first element of D
};

}  // namespace gemmsmith::kernels
