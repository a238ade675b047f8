// HIP: the names of intrinsics/cuda.hpp for AMD GPUs, from clang's built-ins alone. A warp is a wave, and shared memory
// is the LDS.
#pragma once

#include "../base.hpp"

/// The arguments are read where the launch put them. A parameter would be copied to scratch memory as soon as the
/// compiler lost track of a reference to it.
#define GS_ENTRY_POINT(name, Kernel)                                                                      \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, Kernel::threads))) void name(          \
      const Kernel::Arguments) {                                                                          \
    using Arguments = Kernel::Arguments;                                                                  \
    Kernel::run(*(const Arguments*)(const GS_CONSTANT Arguments*)__builtin_amdgcn_kernarg_segment_ptr()); \
  }

#define GS_GLOBAL __attribute__((address_space(1)))
#define GS_SHARED __attribute__((address_space(3)))
#define GS_CONSTANT __attribute__((address_space(4)))

namespace gemmsmith::kernels {

/// Consecutive registers, indexed like an array.
template <class T, int Count>
using Registers = T __attribute__((ext_vector_type(Count)));

template <class To, class From>
GS_DEVICE To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

// Threads.

#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__) || __AMDGCN_WAVEFRONT_SIZE == 32
constexpr int warp_threads = 32;
#else
constexpr int warp_threads = 64;
#endif

GS_DEVICE int thread_index() { return static_cast<int>(__builtin_amdgcn_workitem_id_x()); }
GS_DEVICE u32 block_index() { return __builtin_amdgcn_workgroup_id_x(); }
GS_DEVICE u32 block_count() { return __builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x(); }

GS_DEVICE void sync_warp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

GS_DEVICE void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/// A block has one barrier, so `threads` must be all of its threads.
GS_DEVICE void sync_named(int /*id*/, int /*threads*/) { sync_block(); }

GS_DEVICE u32 shuffle(u32 value, int lane) { return __builtin_amdgcn_ds_bpermute(4 * (lane % warp_threads), value); }
GS_DEVICE u32 shuffle_xor(u32 value, int lane_mask) { return shuffle(value, thread_index() ^ lane_mask); }

// The grids of a stream never overlap.
GS_DEVICE void wait_for_prior_grid() {}
GS_DEVICE void release_next_grid() {}

template <class T>
GS_DEVICE void pin_register([[maybe_unused]] T& value) {
#ifdef __HIP_DEVICE_COMPILE__  // hipcc reads a kernel for the host too
  asm volatile("" : "+v"(value));
#endif
}

// Memory. Naming the address space spares each access the test of which memory it means.

namespace hip {

template <int Bytes>
struct Bits {
  using Type = Registers<u32, Bytes / 4>;
};
template <>
struct Bits<1> {
  using Type = u8;
};
template <>
struct Bits<2> {
  using Type = u16;
};
template <>
struct Bits<4> {
  using Type = u32;
};

/// One memory holds values of many types in turn.
template <class T>
struct __attribute__((may_alias)) Cell {
  typename Bits<sizeof(T)>::Type bits;
};

}  // namespace hip

template <class T>
GS_DEVICE T load_global(const void* address) {
  const auto bits = ((const GS_GLOBAL hip::Cell<T>*)address)->bits;
  return bit_cast<T>(bits);
}

template <class T>
GS_DEVICE void store_global(void* address, const T& value) {
  ((GS_GLOBAL hip::Cell<T>*)address)->bits = bit_cast<decltype(hip::Cell<T>::bits)>(value);
}

// A shared address counts from the start of this array, which is all of the block's LDS.
extern __attribute__((shared, aligned(1024))) char shared_memory[];

GS_DEVICE SharedAddress shared_base() { return 0; }

template <class T>
GS_DEVICE T load_shared(SharedAddress address) {
  const auto bits = ((const GS_SHARED hip::Cell<T>*)((GS_SHARED char*)shared_memory + address))->bits;
  return bit_cast<T>(bits);
}

template <class T>
GS_DEVICE void store_shared(SharedAddress address, const T& value) {
  ((GS_SHARED hip::Cell<T>*)((GS_SHARED char*)shared_memory + address))->bits =
      bit_cast<decltype(hip::Cell<T>::bits)>(value);
}

/// Done at once, through registers.
template <int Bytes>
GS_DEVICE void copy_async(SharedAddress target, const void* source, int source_bytes) {
  using Run = Vector<u32, Bytes / 4>;
  Run run = source_bytes > 0 ? load_global<Run>(source) : Run{};
  GS_UNROLL
  for (int i = 0; i < Bytes / 4; ++i) {
    run.at[i] &= static_cast<u32>((u64{1} << min_of(max_of(8 * source_bytes - 32 * i, 0), 32)) - 1);
  }
  store_shared(target, run);
}

GS_DEVICE void commit_copies() {}

template <int Pending>
GS_DEVICE void wait_for_copies() {}

// Arithmetic.

GS_DEVICE u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }
GS_DEVICE u32 funnel_shift(u32 low, u32 high, u32 bits) { return __builtin_amdgcn_alignbit(high, low, bits); }

GS_DEVICE float f16_to_f32(u16 bits) { return static_cast<float>(bit_cast<_Float16>(bits)); }

GS_DEVICE float square_root(float x) { return __builtin_sqrtf(x); }
GS_DEVICE double square_root(double x) { return __builtin_sqrt(x); }

/// Near zero the difference would lose its digits, and the series has them.
GS_DEVICE float approximate_tanh(float x) {
  constexpr float two_log2_e = 2.885390082F;
  if (__builtin_fabsf(x) < 0.125F) return x - x * x * x * (1.0F / 3);
  return 1 - 2 * __builtin_amdgcn_rcpf(1 + __builtin_exp2f(two_log2_e * x));
}

constexpr bool converts_e4m3 = false;

GS_DEVICE u32 round_to_f16x2(float low, float high) {
  return bit_cast<u32>(Registers<_Float16, 2>{static_cast<_Float16>(low), static_cast<_Float16>(high)});
}

GS_DEVICE u32 round_to_bf16x2(float low, float high) {
#ifdef __gfx950__
  return bit_cast<u32>(Registers<__bf16, 2>{static_cast<__bf16>(low), static_cast<__bf16>(high)});
#else
  const auto round = [](float value) {
    const u32 bits = bit_cast<u32>(value);
    return value != value ? 0x7FFFU : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16;
  };
  return round(low) | round(high) << 16;
#endif
}

}  // namespace gemmsmith::kernels
