// Host: the names of intrinsics/cuda*.hpp, as calls into the emulator (runtime/devices/host).
//
// A kernel is compiled while its user waits, so this side holds only arithmetic. The emulator is built once, with
// optimisation, and is reached through a table that the device hands to each kernel as it loads it.
#pragma once

#include "../base.hpp"
#include "../type.hpp"

#define GS_ENTRY_POINT(name, Kernel)                                                             \
  extern "C" __attribute__((visibility("default"))) const gemmsmith::kernels::host::Entry name = \
      gemmsmith::kernels::host::entry_of<Kernel>();

namespace gemmsmith::kernels {
namespace host {

/// What all threads of a warpgroup must agree on in one wgmma.
struct WgmmaOperands {
  Type type_a;
  Type type_b;
  int n;
  int sign;
  bool transpose_a;
  bool transpose_b;
  bool accumulate;
  u64 descriptor_a;
  u64 descriptor_b;

  bool operator==(const WgmmaOperands&) const = default;
};

/// One lane's part in a matrix instruction of an AMD GPU.
struct MatrixCoreOperands {
  Type type_a, type_b;
  int k;
  int factor_bytes, sum_bytes;
  const void *a, *b;
  void* d;
};

/// Each acts for the GPU thread that calls it, and never returns if that thread breaks a rule.
struct Calls {
  int (*thread_index)();
  u32 (*block_index)();
  u32 (*block_count)();
  void (*sync_warp)();
  void (*sync_block)();
  void (*named_barrier)(int id, int threads, bool wait);
  void (*arrive_cluster)();
  void (*wait_cluster)();
  u32 (*shuffle)(u32 value, int lane);
  void (*wait_for_prior_grid)();
  void (*set_registers)(int registers, bool grow);

  void (*check_global_load)(const void* address, int bytes);
  void (*check_global_store)(const void* address, int bytes);
  SharedAddress (*shared_base)();
  const void* (*shared_to_load)(SharedAddress address, int bytes);
  void* (*shared_to_store)(SharedAddress address, int bytes);
  Word (*load_shared_of)(int rank, SharedAddress address);
  void (*fence_async_proxy)();

  void (*copy_async)(SharedAddress target, const void* source, int bytes, int source_bytes);
  void (*commit_copies)();
  void (*wait_for_copies)(int pending);

  void (*barrier_init)(SharedAddress barrier, int arrivals);
  void (*barrier_arrive)(SharedAddress barrier, int expected_bytes);
  void (*barrier_arrive_at)(SharedAddress barrier, int rank);
  void (*barrier_wait)(SharedAddress barrier, u32 parity);

  void (*tma_load)(SharedAddress target, const TensorMap* map, int rank, const int* at, SharedAddress barrier);
  void (*tma_load_multicast)(SharedAddress target, const TensorMap* map, int rank, const int* at, SharedAddress barrier,
                             u16 blocks);
  void (*tma_store)(const TensorMap* map, int rank, const int* at, SharedAddress source);
  void (*commit_tma_stores)();
  void (*wait_for_tma_stores)(int pending);

  void (*load_matrices)(u32* m, int count, bool transposed, SharedAddress row);
  void (*store_matrices)(const u32* m, int count, bool transposed, SharedAddress row);
  void (*mma_m16n8k8)(double* d, const double* a, const double* b);
  void (*mma_m16n8)(void* d, const u32* a, const u32* b, Type type_a, Type type_b);
  void (*wgmma)(void* d, const u32* a_or_null, const WgmmaOperands& operands);
  void (*wgmma_fence)();
  void (*wgmma_commit)();
  void (*wgmma_wait)(int pending);

  void (*multiply_16x16)(const MatrixCoreOperands& operands);
};

/// Hidden, so that each shared object has its own and can be unloaded.
__attribute__((visibility("hidden"))) inline const Calls* calls = nullptr;

/// What a kernel's name stands for in its shared object.
struct Entry {
  const Calls** calls;
  void (*run)(const void* arguments);
  u64 argument_bytes;
  int threads;
  int blocks_per_sm;
};

template <class Kernel>
constexpr Entry entry_of() {
  using Arguments = typename Kernel::Arguments;
  return {&calls, [](const void* arguments) { Kernel::run(*static_cast<const Arguments*>(arguments)); },
          sizeof(Arguments), Kernel::threads, Kernel::blocks_per_sm};
}

}  // namespace host

// Threads.

// A GPU's compiler knows the width of its warps. Here a unit that counts on another width has to say so.
#ifndef GS_WARP_THREADS
#define GS_WARP_THREADS 32
#endif
constexpr int warp_threads = GS_WARP_THREADS;

inline int thread_index() { return host::calls->thread_index(); }
inline u32 block_index() { return host::calls->block_index(); }
inline u32 block_count() { return host::calls->block_count(); }

inline void sync_warp() { host::calls->sync_warp(); }
inline void sync_block() { host::calls->sync_block(); }
inline void sync_named(int id, int threads) { host::calls->named_barrier(id, threads, true); }
inline void arrive_named(int id, int threads) { host::calls->named_barrier(id, threads, false); }
inline void arrive_cluster() { host::calls->arrive_cluster(); }
inline void arrive_cluster_with_stores() { host::calls->arrive_cluster(); }
inline void wait_cluster() { host::calls->wait_cluster(); }

inline u32 shuffle(u32 value, int lane) { return host::calls->shuffle(value, lane); }
inline u32 shuffle_xor(u32 value, int lane_mask) { return shuffle(value, thread_index() ^ lane_mask); }

inline void wait_for_prior_grid() { host::calls->wait_for_prior_grid(); }
inline void release_next_grid() {}

template <int Registers>
void shrink_registers() {
  host::calls->set_registers(Registers, false);
}

template <int Registers>
void grow_registers() {
  host::calls->set_registers(Registers, true);
}

// Memory.

template <class T>
T load_global(const void* address) {
  host::calls->check_global_load(address, sizeof(T));
  T value;
  __builtin_memcpy(&value, address, sizeof(T));
  return value;
}

template <class T>
void store_global(void* address, const T& value) {
  host::calls->check_global_store(address, sizeof(T));
  __builtin_memcpy(address, &value, sizeof(T));
}

inline SharedAddress shared_base() { return host::calls->shared_base(); }

template <class T>
T load_shared(SharedAddress address) {
  T value;
  __builtin_memcpy(&value, host::calls->shared_to_load(address, sizeof(T)), sizeof(T));
  return value;
}

template <class T>
void store_shared(SharedAddress address, const T& value) {
  __builtin_memcpy(host::calls->shared_to_store(address, sizeof(T)), &value, sizeof(T));
}

inline Word load_shared_of(int rank, SharedAddress address) { return host::calls->load_shared_of(rank, address); }

// Arithmetic.

template <class To, class From>
To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

inline u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }

inline float square_root(float x) { return __builtin_sqrtf(x); }
inline double square_root(double x) { return __builtin_sqrt(x); }

/// Doubles a tiny argument over and over, then drops as many bits as the manual allows the hardware to get wrong.
inline float approximate_tanh(float x) {
  constexpr int doublings = 16;
  double value = static_cast<double>(min_of(max_of(x, -32.0F), 32.0F)) / (1 << doublings);
  for (int i = 0; i < doublings; ++i) value = 2 * value / (1 + value * value);
  return bit_cast<float>(bit_cast<u32>(static_cast<float>(value)) & ~0xFFFU);
}

inline u32 funnel_shift(u32 low, u32 high, u32 bits) { return static_cast<u32>((u64{high} << 32 | low) >> bits % 32); }

inline float f16_to_f32(u16 bits) {
  const u32 sign = (bits & 0x8000U) << 16;
  const u32 magnitude = bits & 0x7FFFU;
  if (magnitude < 0x0400) return bit_cast<float>(sign | bit_cast<u32>(static_cast<float>(magnitude) * 0x1p-24F));
  const u32 added_bias = magnitude < 0x7C00 ? 127 - 15 : 255 - 31;
  return bit_cast<float>(sign | ((magnitude << 13) + (added_bias << 23)));
}

namespace host {

constexpr u32 narrow_nan = 0x7FFF;

inline u32 shift_to_nearest_even(u32 value, int bits) {
  return (value + (1U << (bits - 1)) - 1 + (value >> bits & 1)) >> bits;
}

inline u32 round_to_f16(float value) {
  const u32 sign = bit_cast<u32>(value) >> 16 & 0x8000;
  const float magnitude = __builtin_fabsf(value);
  if (__builtin_isnan(value) != 0) return narrow_nan;
  if (magnitude >= 65520.0F) return sign | 0x7C00;
  // Floats just above one half are spaced as f16's subnormals are, so the addition does the rounding.
  if (magnitude < 0x1p-14F) return sign | (bit_cast<u32>(magnitude + 0.5F) - bit_cast<u32>(0.5F));
  return sign | shift_to_nearest_even(bit_cast<u32>(magnitude) - ((127U - 15) << 23), 13);
}

inline u32 round_to_bf16(float value) {
  return __builtin_isnan(value) != 0 ? narrow_nan : shift_to_nearest_even(bit_cast<u32>(value), 16);
}

}  // namespace host

constexpr bool converts_e4m3 = false;
u16 e4m3_to_f16(u8 bits);

inline u32 round_to_tf32(u32 bits) {
  return __builtin_isnan(bit_cast<float>(bits)) != 0 ? 0x7FFFE000 : (bits + 0x1000) & 0xFFFFE000;
}

inline u32 round_to_f16x2(float low, float high) { return host::round_to_f16(low) | host::round_to_f16(high) << 16; }
inline u32 round_to_bf16x2(float low, float high) { return host::round_to_bf16(low) | host::round_to_bf16(high) << 16; }

inline u32 and_or(u32 x, u32 mask, u32 bits) { return (x & mask) | bits; }

template <Type T>
u32 multiply_add_pairs(u32 x, u32 y, u32 z) {
  const auto half = [&](int shift) {
    const auto value = [&](u32 pair) {
      return T == Type::f16 ? f16_to_f32(pair >> shift) : bit_cast<float>(pair >> shift << 16);
    };
    return value(x) * value(y) + value(z);
  };
  return T == Type::f16 ? round_to_f16x2(half(0), half(16)) : round_to_bf16x2(half(0), half(16));
}

// Asynchronous copies and their barriers.

template <int Bytes>
void copy_async(SharedAddress target, const void* source, int source_bytes) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
  host::calls->copy_async(target, source, Bytes, source_bytes);
}

inline void commit_copies() { host::calls->commit_copies(); }

template <int Pending>
void wait_for_copies() {
  host::calls->wait_for_copies(Pending);
}

inline void barrier_init(SharedAddress barrier, int arrivals) { host::calls->barrier_init(barrier, arrivals); }
inline void fence_barrier_init() {}
inline void barrier_arrive(SharedAddress barrier) { host::calls->barrier_arrive(barrier, 0); }
inline void barrier_expect_copies(SharedAddress /*barrier*/) {  // here the thread waits in the barrier's stead
  commit_copies();
  wait_for_copies<0>();
}
inline void barrier_arrive_expecting(SharedAddress barrier, int bytes) { host::calls->barrier_arrive(barrier, bytes); }
inline void barrier_arrive_at(SharedAddress barrier, int rank) { host::calls->barrier_arrive_at(barrier, rank); }
inline void barrier_wait(SharedAddress barrier, u32 parity) { host::calls->barrier_wait(barrier, parity); }
inline bool barrier_is_open(SharedAddress /*barrier*/, u32 /*parity*/) { return false; }  // the answer may lag

inline void fence_async_proxy() { host::calls->fence_async_proxy(); }
inline u64 cache_policy(bool /*passing*/) { return 0; }
inline void prefetch_tensor_map(const TensorMap* /*map*/) {}

template <int Rank>
void tma_load(SharedAddress target, const TensorMap* map, const int (&at)[5], SharedAddress barrier, u64 /*policy*/) {
  host::calls->tma_load(target, map, Rank, at, barrier);
}

template <int Rank>
void tma_load_multicast(SharedAddress target, const TensorMap* map, const int (&at)[5], SharedAddress barrier,
                        u16 blocks, u64 /*policy*/) {
  host::calls->tma_load_multicast(target, map, Rank, at, barrier, blocks);
}

template <int Rank>
void tma_store(const TensorMap* map, const int (&at)[5], SharedAddress source, u64 /*policy*/) {
  host::calls->tma_store(map, Rank, at, source);
}

template <int Rank>
void tma_prefetch(const TensorMap* /*map*/, const int (&/*at*/)[5]) {}

inline void commit_tma_stores() { host::calls->commit_tma_stores(); }

template <int Pending>
void wait_for_tma_stores() {
  host::calls->wait_for_tma_stores(Pending);
}

// Tensor cores.

template <int Count, bool Transposed>
void load_matrices(u32 (&m)[Count], SharedAddress row) {
  static_assert(Count == 2 || Count == 4);
  host::calls->load_matrices(m, Count, Transposed, row);
}

template <int Count, bool Transposed>
void store_matrices(SharedAddress row, const u32 (&m)[Count]) {
  static_assert(Count == 2 || Count == 4);
  host::calls->store_matrices(m, Count, Transposed, row);
}

inline void mma_m16n8k8(double (&d)[4], const double (&a)[4], const double (&b)[2]) {
  host::calls->mma_m16n8k8(d, a, b);
}

template <Type A, Type B, class Sum>
void mma_m16n8(Sum (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  host::calls->mma_m16n8(d, a, b, A, B);
}

template <Type A, Type B, int N>
struct Wgmma {
  static_assert(N >= 8 && N <= 256 && N % (A == Type::i8 && N > 32 ? 16 : 8) == 0);

  /// The emulator writes to `d` when the wgmma is waited for, so `d` must stay where it is until then.
  template <bool TransposeA, bool TransposeB, int Sign, class Sum>
  static void issue(Sum (&d)[N / 2], u64 descriptor_a, u64 descriptor_b, bool accumulate) {
    static_assert(bytes_of(A) == 2 || !(TransposeA || TransposeB));
    host::calls->wgmma(d, nullptr, {A, B, N, Sign, TransposeA, TransposeB, accumulate, descriptor_a, descriptor_b});
  }

  /// So must `a`.
  template <bool TransposeB = false>
  static void issue_from_registers(float (&d)[N / 2], const u32 (&a)[4], u64 descriptor_b) {
    host::calls->wgmma(d, a, {A, B, N, 1, false, TransposeB, true, 0, descriptor_b});
  }
};

inline void wgmma_fence() { host::calls->wgmma_fence(); }
inline void wgmma_commit() { host::calls->wgmma_commit(); }

template <int Pending>
void wgmma_wait() {
  host::calls->wgmma_wait(Pending);
}

template <class T>
void pin_register(T& /*value*/) {}

// Matrix cores.

template <class T, int Count>
using Registers = T[Count];

template <Type A, Type B, int K, class Sums, class Factor>
void multiply_16x16(Sums& d, const Factor& a, const Factor& b) {
  host::calls->multiply_16x16({A, B, K, sizeof(Factor), sizeof(Sums), &a, &b, &d});
}

}  // namespace gemmsmith::kernels
