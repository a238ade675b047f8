// Takes a box of sums from shared memory to D, with whatever types and usual epilogue the launch names.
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
    const UsualEpilogue<Sum> usual(fusion, scalars);
    if (!usual.has_inputs() && fusion.activation == Activation::none && !fusion.scaled) {
      // Few warps share a scheduler, so a loop with no branch in it is several times as fast.
      return Outputs::narrow_to(output_.d.type, [&](auto only) {
        store_batches<bare_slots, decltype(only)>(corner, buffer, usual, part, [](auto&, int) {});
      });
    }
    store_batches<slots, Outputs>(corner, buffer, usual, part, [&](Sum(&values)[slots], int batch) {
      usual.finish(values, output_.d.type, [&](Operand operand, Sum(&inputs)[slots]) {
        const Walk& walk = operand == operand_c ? output_.c : output_.bias;
        const Place seat = place_of<Threads>(walk.bits, thread_);
        Outputs::load(inputs, slots_of<slots>(operand, walk, seat, corner, batch), walk.type);
      });
    });
  }

 private:
  template <int Count, class Stores, class Finish>
  GS_DEVICE void store_batches(const BoxCorner& corner, SharedAddress buffer, const UsualEpilogue<Sum>& usual, int part,
                               const Finish& finish) const {
    constexpr int batches = part_slots / Count;
    GS_ROLLED
    for (int i = 0; i < batches; ++i) {
      const int batch = part * batches + i;
      const Slots<Count> d = slots_of<Count>(operand_d, output_.d, seat_, corner, batch);
      Sum values[Count];
      GS_UNROLL
      for (int slot = 0; slot < Count; ++slot) values[slot] = usual.start(load_shared<Sum>(buffer + d[slot].shared));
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

  const Output& output_;
  u32 thread_;
  Place seat_;  // of this thread's first element of D
};

}  // namespace gemmsmith::kernels
