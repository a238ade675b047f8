// Probes of shuffles, barriers, the register pool and arithmetic.
#pragma once

#include "probe.hpp"

namespace gemmsmith::kernels {

/// Each thread writes four words, all of them values that other threads held.
struct ExchangeProbe : Probe<NoSettings, 96> {
  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    const int thread = thread_index();
    const u32 mine = 1000 * (block_count() * 10 + block_index()) + thread;
    Word seen{{shuffle(mine, 3 * thread + 1), shuffle_xor(mine, 5)}};
    store_shared(shared_base() + 4 * thread, mine);
    sync_warp();
    seen.at[2] = load_shared<u32>(shared_base() + 4 * (thread ^ 31));
    sync_block();
    seen.at[3] = load_shared<u32>(shared_base() + 4 * ((thread + 40) % threads));
    put(args.d, block_index() * threads + thread, seen);
  }
};

/// The first warpgroup gives up its registers, and passes a number to each thread of the others in every round.
struct HandoverProbe : Probe<NoSettings, 384> {
  static constexpr int rounds = 3;
  static constexpr int full = 1;
  static constexpr int empty = 15;

  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    const int thread = thread_index();
    const SharedAddress slot = shared_base() + 4 * (thread % 128);
    if (thread < 128) {
      shrink_registers<40>();
      for (int round = 0; round < rounds; ++round) {
        sync_named(empty, threads);
        store_shared(slot, 1000 * round + thread);
        arrive_named(full, threads);
      }
    } else {
      grow_registers<232>();
      for (int round = 0; round < rounds; ++round) {
        arrive_named(empty, threads);
        sync_named(full, threads);
        put(args.d, 256 * round + thread - 128, load_shared<int>(slot));
      }
    }
  }
};

/// Each block fills its shared memory from its part of A. Then it copies that of every block in its cluster to D.
struct ClusterProbe : Probe<NoSettings, 64> {
  static constexpr int cluster = 3;
  static constexpr int bytes = 16 * threads;

  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    const int thread = thread_index();
    const i64 block = block_index();
    store_shared(shared_base() + 16 * thread, get<Word>(args.a, block * threads + thread));
    arrive_cluster_with_stores();
    wait_cluster();
    const int word = threads - 1 - thread;
    for (int rank = 0; rank < cluster; ++rank) {
      put(args.d, (block * cluster + rank) * threads + word, load_shared_of(rank, shared_base() + 16 * word));
    }
    arrive_cluster_with_stores();
    wait_cluster();
  }
};

struct ArithmeticSettings {
  int count;
};

/// From each word x of A and y of B, eight words.
struct ArithmeticProbe : Probe<ArithmeticSettings, 128> {
  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    for (int i = thread_index(); i < args.settings.count; i += threads) {
      const auto x = get<u32>(args.a, i);
      const auto y = get<u32>(args.b, i);
      const auto low = bit_cast<float>(x);
      const auto high = bit_cast<float>(y);
      const Word narrowed{
          {round_to_f16x2(low, high), round_to_bf16x2(low, high), multiply_high(x, y), funnel_shift(x, y, i)}};
      put(args.d, i64{2} * i, narrowed);
      put(args.d, i64{2} * i + 1, Word{{bit_cast<u32>(f16_to_f32(static_cast<u16>(i))), round_to_tf32(x)}});
    }
  }
};

}  // namespace gemmsmith::kernels
