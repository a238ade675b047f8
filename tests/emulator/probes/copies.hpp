// Probes of cp.async, TMA and mbarriers.
#pragma once

#include "probe.hpp"

namespace gemmsmith::kernels {

/// Thread t copies t % (size + 1) bytes of its slot in each of three arrays, of 16, 8 and 4 bytes a thread.
struct CopyProbe : Probe<NoSettings, 32> {
  static constexpr int bytes = 28 * threads;

  template <int Bytes>
  static GS_DEVICE void copy(const Arguments& args, int array) {
    const int offset = array + Bytes * thread_index();
    copy_async<Bytes>(shared_base() + offset, args.a + offset, thread_index() % (Bytes + 1));
    commit_copies();
  }

  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    copy<16>(args, 0);
    copy<8>(args, 16 * threads);
    copy<4>(args, 24 * threads);
    wait_for_copies<2>();
    dump_shared(args.d, 16 * threads, threads);
    wait_for_copies<0>();
    sync_block();
    for (int i = 4 * threads + thread_index(); i < bytes / 4; i += threads) {
      put(args.d, i, load_shared<u32>(shared_base() + 4 * i));
    }
  }
};

struct BoxSettings {
  bool store;
  int rank;
  int at[5];
  int shared_offset;
  int box_bytes;
};

/// Fills shared memory from B. Then it either stores one box, or loads one and dumps shared memory.
struct BoxProbe : Probe<BoxSettings, 32> {
  static constexpr int bytes = 8192;

  static GS_DEVICE void run(const Arguments& args) {
    const BoxSettings& box = args.settings;
    const SharedAddress place = shared_base() + box.shared_offset;
    const SharedAddress barrier = shared_base() + bytes;
    prefetch_tensor_map(args.maps);
    set_up_barrier(barrier, 1);
    wait_for_prior_grid();
    fill_shared(args.b, bytes, threads);
    for_constant<5>([&](auto index) {
      constexpr int rank = index + 1;
      if (thread_index() != 0 || rank != box.rank) return;
      if (box.store) {
        tma_store<rank>(args.maps, box.at, place, cache_policy(true));
        commit_tma_stores();
        wait_for_tma_stores<0>();
      } else {
        barrier_arrive_expecting(barrier, box.box_bytes);
        tma_load<rank>(place, args.maps, box.at, barrier, cache_policy(true));
      }
    });
    if (box.store) return;
    barrier_wait(barrier, 0);
    dump_shared(args.d, bytes, threads);
  }
};

/// A ring of one stage over a cluster of two. In each round both blocks load one row of A for both, and dump the two.
struct MulticastProbe : Probe<NoSettings, 32> {
  static constexpr int rounds = 3;
  static constexpr int row_bytes = 128;

  static GS_DEVICE void run(const Arguments& args) {
    const SharedAddress full = shared_base() + 2 * row_bytes;
    const SharedAddress empty = full + 8;
    const int block = static_cast<int>(block_index());
    set_up_barrier(full, 2);
    set_up_barrier(empty, 2);
    wait_for_prior_grid();
    for (int round = 0; round < rounds; ++round) {
      if (thread_index() == 0) {
        barrier_wait(empty, (round + 1) % 2);
        barrier_arrive_expecting(full, 2 * row_bytes);
        const int at[5] = {0, rounds * block + round};
        tma_load_multicast<2>(shared_base() + block % 2 * row_bytes, args.maps, at, full, 0b11, cache_policy(true));
        barrier_arrive(full);
      }
      barrier_wait(full, round % 2);
      dump_shared(args.d + i64{rounds * block + round} * 2 * row_bytes, 2 * row_bytes, threads);
      fence_async_proxy();
      sync_block();
      if (thread_index() < 2) barrier_arrive_at(empty, thread_index());
    }
    sync_cluster();
  }
};

}  // namespace gemmsmith::kernels
