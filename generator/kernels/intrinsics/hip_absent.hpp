// HIP: what AMD GPUs lack. Parts that serve every GPU name these in branches that their kernels never take, so they
// are declared, and a kernel that did call one would fail to link.
#pragma once

#include "../base.hpp"

#define GS_ABSENT __attribute__((device))

namespace gemmsmith::kernels {

GS_ABSENT u16 e4m3_to_f16(u8 bits);
GS_ABSENT u32 round_to_tf32(u32 bits);

GS_ABSENT void arrive_cluster();
GS_ABSENT void arrive_cluster_with_stores();
GS_ABSENT void wait_cluster();
GS_ABSENT Word load_shared_of(int rank, SharedAddress address);

GS_ABSENT void barrier_init(SharedAddress barrier, int arrivals);
GS_ABSENT void fence_barrier_init();
GS_ABSENT void barrier_arrive_expecting(SharedAddress barrier, int bytes);
GS_ABSENT void barrier_expect_copies(SharedAddress barrier);
GS_ABSENT void barrier_wait(SharedAddress barrier, u32 parity);
GS_ABSENT void fence_async_proxy();

GS_ABSENT void prefetch_tensor_map(const TensorMap* map);
GS_ABSENT u64 cache_policy(bool passing);
GS_ABSENT void commit_tma_stores();
template <int Rank, class... Arguments>
GS_ABSENT void tma_load(Arguments... arguments);
template <int Rank, class... Arguments>
GS_ABSENT void tma_load_multicast(Arguments... arguments);
template <int Rank, class... Arguments>
GS_ABSENT void tma_prefetch(Arguments... arguments);
template <int Rank, class... Arguments>
GS_ABSENT void tma_store(Arguments... arguments);

template <int Pending>
GS_ABSENT void wait_for_tma_stores();

template <int Count, bool Transposed>
GS_ABSENT void load_matrices(u32 (&m)[Count], SharedAddress row);
template <int Count, bool Transposed>
GS_ABSENT void store_matrices(SharedAddress row, const u32 (&m)[Count]);

}  // namespace gemmsmith::kernels
