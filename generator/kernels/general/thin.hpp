// The general kernel for products too thin for a tile, such as dots and batches of tiny matrices. Without B it adds up
// the slices of a split sum, unpacks a result, or converts an operand.
//
// Every element of its box is one product, with a sum of its own over the steps. Those that belong to the same output
// then meet in shared memory, where the box's bits along the sum come last.
#pragma once

#include "flush.hpp"

namespace gemmsmith::kernels {

/// A and B each have one of the types `Inputs`.
template <Type SumType, class Inputs, class Outputs>
class ThinKernel {
  using Sum = Stored<SumType>;
  static constexpr int size = 1 << thin_bits;
  static constexpr int slots = size / box_threads;

 public:
  using Arguments = BoxArguments;
  static constexpr int threads = box_threads;
  static constexpr int blocks_per_sm = thin_blocks_per_sm(sizeof(Sum));

  static GS_DEVICE void run(const Arguments& args) {
    const u32 thread = thread_index();
    const Place seats[2] = {place_of<threads>(args.inputs[operand_a].bits, thread),
                            place_of<threads>(args.inputs[operand_b].bits, thread)};
    const Flush<Sum, Outputs, threads, size> flush(args.output, thread);
    release_next_grid();
    if (args.has_pointers) wait_for_prior_grid();
    GS_ROLLED
    for (int item = BoxOrder::first_item(); item < args.work_items; item += BoxOrder::item_stride()) {
      BoxOrder::Work work = BoxOrder::work(item, args);
      wait_for_prior_grid();  // only now, so that the first box is found meanwhile
      Sum sums[slots] = {};
      GS_ROLLED
      for (int step = 0; step < work.steps.count; ++step) {
        BoxOrder::move_to_step(work, step, args);
        Sum a[slots] = {};
        Sum b[slots] = {};
        load(a, operand_a, seats[operand_a], work.origin, args);
        if (args.multiplies) load(b, operand_b, seats[operand_b], work.origin, args);
        GS_UNROLL
        for (int i = 0; i < slots; ++i) sums[i] = args.multiplies ? multiply_add(a[i], b[i], sums[i]) : sums[i] + a[i];
      }
      sync_block();  // the last box has left
      const Slots<slots> staged(seats[operand_a], args.inputs[operand_a].bits + lowest_bit(threads), 0);
      GS_UNROLL
      for (int i = 0; i < slots; ++i) store_shared(shared_base() + staged[i].shared, sums[i]);
      add_halves(thread, args);
      flush.store(work.tile, shared_base(), resolve_scalars<Sum>(args, args.output.fusion));
    }
  }

 private:
  static GS_DEVICE void load(Sum (&values)[slots], Operand operand, const Place& seat, const BoxCorner& corner,
                             const Arguments& args) {
    const Walk& walk = args.inputs[operand];
    Inputs::load(values, {corner.in(operand, walk) + seat, walk.bits + lowest_bit(threads), args.output.guards},
                 walk.type);
    GS_UNROLL
    for (Sum& value : values) value = conjugate_if(walk.conjugate, value);
  }

  /// Folds the box in two along each bit of the sum, in a fixed order.
  static GS_DEVICE void add_halves(u32 thread, const Arguments& args) {
    constexpr u32 sum_bytes = sizeof(Sum);
    sync_block();
    GS_ROLLED
    for (int bit = thin_bits - 1; bit >= thin_bits - args.sum_bits; --bit) {
      GS_ROLLED
      for (u32 low = thread * sum_bytes; low < sum_bytes << bit; low += threads * sum_bytes) {
        const Sum high = load_shared<Sum>(shared_base() + (low ^ args.output.staged[bit]));
        store_shared(shared_base() + low, load_shared<Sum>(shared_base() + low) + high);
      }
      sync_block();
    }
  }
};

}  // namespace gemmsmith::kernels
