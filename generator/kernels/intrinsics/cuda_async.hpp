// CUDA: asynchronous copies and the barriers in shared memory that track them.
#pragma once

#include "cuda.hpp"

namespace gemmsmith::kernels {

// Copies by threads (cp.async). Before sm_80 they are ordinary loads and stores, done at once.

/// Copies `source_bytes` bytes and fills the rest of `Bytes` (4, 8 or 16) with zeros. Both addresses are multiples of
/// `Bytes`. With no source bytes, nothing is read; with any, all `Bytes` must be there to read.
template <int Bytes>
GS_DEVICE void copy_async(SharedAddress target, const void* source, int source_bytes) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source), "r"(source_bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(target), "l"(source), "n"(Bytes),
                 "r"(source_bytes)
                 : "memory");
  }
#else
  using Run = Vector<u8, Bytes>;
  Run run = source_bytes > 0 ? load_global<Run>(source) : Run{};
  for (int i = 0; i < Bytes; ++i) run.at[i] = i < source_bytes ? run.at[i] : 0;
  store_shared(target, run);
#endif
}

GS_DEVICE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits until at most `Pending` of this thread's committed groups are unfinished.
template <int Pending>
GS_DEVICE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// Barriers in shared memory (mbarrier), 8 bytes each. A phase ends when all arrivals and all expected bytes are in.

GS_DEVICE void barrier_init(SharedAddress barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

/// Publishes this thread's `barrier_init`s to the cluster, ahead of a block or cluster barrier.
GS_DEVICE void fence_barrier_init() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

GS_DEVICE void barrier_arrive(SharedAddress barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// Keeps the phase from ending until the copies that this thread has started are in. It is no arrival.
GS_DEVICE void barrier_expect_copies(SharedAddress barrier) {
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

/// Expects `bytes` more from TMA in this phase, and arrives.
GS_DEVICE void barrier_arrive_expecting(SharedAddress barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/// Arrives at the barrier with the same address in block `rank` of the cluster.
GS_DEVICE void barrier_arrive_at(SharedAddress barrier, int rank) {
  asm volatile(
      "{.reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [remote];}" ::"r"(barrier),
      "r"(rank)
      : "memory");
}

/// Waits until the phase of the given parity has ended. A new barrier passes at once for parity 1.
GS_DEVICE void barrier_wait(SharedAddress barrier, u32 parity) {
  asm volatile(
      "{.reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again;}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

/// Whether it has ended, with no wait. The answer may lag.
GS_DEVICE bool barrier_is_open(SharedAddress barrier, u32 parity) {
  u32 is_open;
  asm volatile("{.reg .pred done; mbarrier.test_wait.parity.shared::cta.b64 done, [%1], %2; selp.u32 %0, 1, 0, done;}"
               : "=r"(is_open)
               : "r"(barrier), "r"(parity)
               : "memory");
  return is_open != 0;
}

// The tensor memory accelerator (TMA). Of the five coordinates, the first `Rank` count.

/// Orders this thread's ordinary accesses to shared memory before later ones by TMA or wgmma.
GS_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

GS_DEVICE void prefetch_tensor_map(const TensorMap* map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map)); }

/// What the L2 is to do with the lines of a copy. It drops passing ones first.
GS_DEVICE u64 cache_policy(bool passing) {
  u64 first, unchanged;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(unchanged));
  return passing ? first : unchanged;
}

/// Loads the box at `at`, zeros where it passes the tensor's edge, and counts all its bytes on `barrier`.
template <int Rank>
GS_DEVICE void tma_load(SharedAddress target, const TensorMap* map, const int (&at)[5], SharedAddress barrier,
                        u64 policy);

/// As `tma_load`, to the same address and barrier in every block of the cluster whose bit is set in `blocks`.
template <int Rank>
GS_DEVICE void tma_load_multicast(SharedAddress target, const TensorMap* map, const int (&at)[5], SharedAddress barrier,
                                  u16 blocks, u64 policy);

/// Stores the box at `at`, clipped to the tensor; along the first dimension, clipped only to 16 bytes.
template <int Rank>
GS_DEVICE void tma_store(const TensorMap* map, const int (&at)[5], SharedAddress source, u64 policy);

/// Brings the box at `at` into the L2.
template <int Rank>
GS_DEVICE void tma_prefetch(const TensorMap* map, const int (&at)[5]);

// On sm_120, a load that might go to another block of the cluster becomes a call into the driver's code.
#if __CUDA_ARCH__ >= 1000
#define GS_OWN_BLOCK "shared::cta"
#else
#define GS_OWN_BLOCK "shared::cluster"
#endif

#define GS_TMA_FORMS(rank, coordinates)                                                                                \
  template <>                                                                                                          \
  GS_DEVICE void tma_prefetch<rank>(const TensorMap* map, const int(&at)[5]) {                                         \
    asm volatile("cp.async.bulk.prefetch.tensor." #rank "d.L2.global [%5, " coordinates "];" ::"r"(at[0]), "r"(at[1]), \
                 "r"(at[2]), "r"(at[3]), "r"(at[4]), "l"(map));                                                        \
  }                                                                                                                    \
  template <>                                                                                                          \
  GS_DEVICE void tma_load<rank>(SharedAddress target, const TensorMap* map, const int(&at)[5], SharedAddress barrier,  \
                                u64 policy) {                                                                          \
    asm volatile("cp.async.bulk.tensor." #rank "d." GS_OWN_BLOCK                                                       \
                 ".global.mbarrier::complete_tx::bytes.L2::cache_hint [%5], [%6, " coordinates                         \
                 "], [%7], %8;" ::"r"(at[0]),                                                                          \
                 "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "r"(target), "l"(map), "r"(barrier), "l"(policy)      \
                 : "memory");                                                                                          \
  }                                                                                                                    \
  template <>                                                                                                          \
  GS_DEVICE void tma_load_multicast<rank>(SharedAddress target, const TensorMap* map, const int(&at)[5],               \
                                          SharedAddress barrier, u16 blocks, u64 policy) {                             \
    asm volatile("cp.async.bulk.tensor." #rank                                                                         \
                 "d.shared::cluster.global.mbarrier::complete_tx::bytes"                                               \
                 ".multicast::cluster.L2::cache_hint [%5], [%6, " coordinates "], [%7], %8, %9;" ::"r"(at[0]),         \
                 "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "r"(target), "l"(map), "r"(barrier), "h"(blocks),     \
                 "l"(policy)                                                                                           \
                 : "memory");                                                                                          \
  }                                                                                                                    \
  template <>                                                                                                          \
  GS_DEVICE void tma_store<rank>(const TensorMap* map, const int(&at)[5], SharedAddress source, u64 policy) {          \
    asm volatile("cp.async.bulk.tensor." #rank "d.global.shared::cta.bulk_group.L2::cache_hint [%5, " coordinates      \
                 "], [%6], %7;" ::"r"(at[0]),                                                                          \
                 "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "l"(map), "r"(source), "l"(policy)                    \
                 : "memory");                                                                                          \
  }
GS_TMA_FORMS(1, "{%0}")
GS_TMA_FORMS(2, "{%0, %1}")
GS_TMA_FORMS(3, "{%0, %1, %2}")
GS_TMA_FORMS(4, "{%0, %1, %2, %3}")
GS_TMA_FORMS(5, "{%0, %1, %2, %3, %4}")
#undef GS_TMA_FORMS
#undef GS_OWN_BLOCK

GS_DEVICE void commit_tma_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until at most `Pending` of this thread's committed groups of stores have yet to read their shared memory.
template <int Pending>
GS_DEVICE void wait_for_tma_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace gemmsmith::kernels
