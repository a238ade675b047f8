// CUDA: the entry point, threads, memory and arithmetic.
#pragma once

#include "../base.hpp"

#if __CUDA_ARCH__ >= 700
#define GS_GRID_CONSTANT __grid_constant__
#else
#define GS_GRID_CONSTANT
#endif

/// Defines the kernel `name`. `Kernel` gives `Arguments`, `threads`, `blocks_per_sm` and `run(arguments)`.
#define GS_ENTRY_POINT(name, Kernel)                                                         \
  extern "C" __global__ __launch_bounds__(Kernel::threads, Kernel::blocks_per_sm) void name( \
      const GS_GRID_CONSTANT Kernel::Arguments arguments) {                                  \
    Kernel::run(arguments);                                                                  \
  }

namespace gemmsmith::kernels {

constexpr int warp_threads = 32;

// Grids, clusters and blocks all have one dimension.
GS_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
GS_DEVICE u32 block_index() { return blockIdx.x; }
GS_DEVICE u32 block_count() { return gridDim.x; }

GS_DEVICE void sync_warp() { __syncwarp(); }
GS_DEVICE void sync_block() { __syncthreads(); }

/// Named barrier `id` (1 to 15) opens when `threads` threads, in whole warps, have reached it.
GS_DEVICE void sync_named(int id, int threads) { asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory"); }

/// Counts towards a named barrier without waiting for it.
GS_DEVICE void arrive_named(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

/// The two halves of the barrier over all threads of the cluster that have not exited.
GS_DEVICE void arrive_cluster() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
GS_DEVICE void wait_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/// As `arrive_cluster`, and this thread's accesses to memory come before those that follow a wait.
GS_DEVICE void arrive_cluster_with_stores() { asm volatile("barrier.cluster.arrive.release;" ::: "memory"); }

/// Exchanges within a warp, all of whose lanes take part.
GS_DEVICE u32 shuffle(u32 value, int lane) { return __shfl_sync(~0U, value, lane); }
GS_DEVICE u32 shuffle_xor(u32 value, int lane_mask) { return __shfl_xor_sync(~0U, value, lane_mask); }

/// Waits until the grids ahead in the stream have finished. A thread calls it before it first touches global memory.
GS_DEVICE void wait_for_prior_grid() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Lets the next grid start, up to its own `wait_for_prior_grid`.
GS_DEVICE void release_next_grid() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Moves registers between warpgroups. All threads of a warpgroup make the same call.
template <int Registers>
GS_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
GS_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// Keeps the compiler from moving uses of a value across this point: out of a loop, or past an asynchronous write.
GS_DEVICE void pin_register(float& value) { asm volatile("" : "+f"(value)::"memory"); }
GS_DEVICE void pin_register(double& value) { asm volatile("" : "+d"(value)::"memory"); }
GS_DEVICE void pin_register(int& value) { asm volatile("" : "+r"(value)::"memory"); }
GS_DEVICE void pin_register(u32& value) { asm volatile("" : "+r"(value)::"memory"); }

// Memory. `T` has 1, 2, 4, 8 or 16 bytes, and the address is a multiple of that.

template <class T>
GS_DEVICE T load_global(const void* address) {
  __builtin_assume(__isGlobal(address));  // an address that was computed as a number would take a generic load
  return *static_cast<const T*>(address);
}

template <class T>
GS_DEVICE void store_global(void* address, const T& value) {
  __builtin_assume(__isGlobal(address));
  *static_cast<T*>(address) = value;
}

/// The start of the block's shared memory, a multiple of 1024.
GS_DEVICE SharedAddress shared_base() {
  extern __shared__ __align__(1024) char shared_memory[];
  return static_cast<SharedAddress>(__cvta_generic_to_shared(shared_memory));
}

template <class T>
GS_DEVICE T load_shared(SharedAddress address) {
  return *static_cast<const T*>(__cvta_shared_to_generic(address));
}

template <class T>
GS_DEVICE void store_shared(SharedAddress address, const T& value) {
  *static_cast<T*>(__cvta_shared_to_generic(address)) = value;
}

/// Loads from the same address in block `rank` of the cluster.
GS_DEVICE Word load_shared_of(int rank, SharedAddress address) {
  Word word;
  asm volatile(
      "{.reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %4, %5;\n"
      "ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [remote];}"
      : "=r"(word.at[0]), "=r"(word.at[1]), "=r"(word.at[2]), "=r"(word.at[3])
      : "r"(address), "r"(rank)
      : "memory");
  return word;
}

// Arithmetic.

template <class To, class From>
GS_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

GS_DEVICE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }

/// The low half of `(high:low) >> (bits % 32)`.
GS_DEVICE u32 funnel_shift(u32 low, u32 high, u32 bits) { return __funnelshift_r(low, high, bits); }

GS_DEVICE float square_root(float x) { return __fsqrt_rn(x); }
GS_DEVICE double square_root(double x) { return __dsqrt_rn(x); }

/// Off by at most 2^-11.
GS_DEVICE float approximate_tanh(float x) {
  float value;
#if __CUDA_ARCH__ >= 750
  asm("tanh.approx.f32 %0, %1;" : "=f"(value) : "f"(x));
#else
  asm("ex2.approx.f32 %0, %1;" : "=f"(value) : "f"(x * 0x1.715476p1F));
  value = 1 - 2 / (1 + value);
#endif
  return value;
}

GS_DEVICE float f16_to_f32(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

/// Whether one instruction does `e4m3_to_f16`, which must not be called otherwise.
#if __CUDA_ARCH__ >= (__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0 ? 900 : 890)
constexpr bool converts_e4m3 = true;
#else
constexpr bool converts_e4m3 = false;
#endif

GS_DEVICE u16 e4m3_to_f16(u8 bits) {
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(u16{bits}));
  return static_cast<u16>(pair);
}

/// Rounds the bits of an f32 to the nearest tf32. From sm_80 on.
GS_DEVICE u32 round_to_tf32(u32 bits) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
}

/// Rounds two values to nearest even, `low` into the low 16 bits.
GS_DEVICE u32 round_to_f16x2(float low, float high) {
  u32 bits;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
#else
  asm("{.reg .f16 l, h; cvt.rn.f16.f32 l, %2; cvt.rn.f16.f32 h, %1; mov.b32 %0, {l, h};}"
      : "=r"(bits)
      : "f"(high), "f"(low));
#endif
  return bits;
}

GS_DEVICE u32 round_to_bf16x2(float low, float high) {
#if __CUDA_ARCH__ >= 800
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
#else
  const auto round = [](float value) {
    const u32 bits = __float_as_uint(value);
    return value != value ? 0x7FFFU : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16;
  };
  return round(low) | round(high) << 16;
#endif
}

}  // namespace gemmsmith::kernels
