// CUDA: tensor-core instructions and the moves of their fragments.
#pragma once

#include "../base.hpp"
#include "../type.hpp"
#include "cuda.hpp"

namespace gemmsmith::kernels {

/// ldmatrix: `Count` (2 or 4) 8 x 8 matrices of 16-bit elements. Lane 8i + r gives the address of row r of matrix i.
template <int Count, bool Transposed>
GS_DEVICE void load_matrices(u32 (&m)[Count], SharedAddress row) {
#define GS_LOAD(form, list, ...) \
  asm volatile("ldmatrix.sync.aligned.m8n8." form ".shared.b16 " list ";" : __VA_ARGS__ : "r"(row) : "memory")
  if constexpr (Count == 2 && Transposed) {
    GS_LOAD("x2.trans", "{%0, %1}, [%2]", "=r"(m[0]), "=r"(m[1]));
  } else if constexpr (Count == 2) {
    GS_LOAD("x2", "{%0, %1}, [%2]", "=r"(m[0]), "=r"(m[1]));
  } else if constexpr (Transposed) {
    GS_LOAD("x4.trans", "{%0, %1, %2, %3}, [%4]", "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3]));
  } else {
    GS_LOAD("x4", "{%0, %1, %2, %3}, [%4]", "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3]));
  }
#undef GS_LOAD
}

/// stmatrix: the reverse of `load_matrices`.
template <int Count, bool Transposed>
GS_DEVICE void store_matrices(SharedAddress row, const u32 (&m)[Count]) {
#define GS_STORE(form, list, ...) \
  asm volatile("stmatrix.sync.aligned.m8n8." form ".shared.b16 [%0], " list ";" ::"r"(row), __VA_ARGS__ : "memory")
  if constexpr (Count == 2 && Transposed) {
    GS_STORE("x2.trans", "{%1, %2}", "r"(m[0]), "r"(m[1]));
  } else if constexpr (Count == 2) {
    GS_STORE("x2", "{%1, %2}", "r"(m[0]), "r"(m[1]));
  } else if constexpr (Transposed) {
    GS_STORE("x4.trans", "{%1, %2, %3, %4}", "r"(m[0]), "r"(m[1]), "r"(m[2]), "r"(m[3]));
  } else {
    GS_STORE("x4", "{%1, %2, %3, %4}", "r"(m[0]), "r"(m[1]), "r"(m[2]), "r"(m[3]));
  }
#undef GS_STORE
}

/// mma.m16n8k8 in f64, by one warp: d += a * b. Before sm_90 it takes four smaller instructions.
GS_DEVICE void mma_m16n8k8(double (&d)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
  GS_UNROLL
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
        : "d"(a[i]), "d"(b[i / 2]));
  }
#endif
}

/// Two fp8 values as two f16, which hold them exactly.
template <Type T>
GS_DEVICE u32 fp8x2_to_f16x2(u16 pair) {
  static_assert(is_fp8(T) && converts_e4m3, "fp8 on the tensor cores of sm_89 needs NVRTC 12.1 or later");
  u32 wide;
  if constexpr (T == Type::e4m3) asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(wide) : "h"(pair));
  if constexpr (T == Type::e5m2) asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(wide) : "h"(pair));
  return wide;
}

/// (x & mask) | bits in one instruction. Of two constants the compiler would make two.
GS_DEVICE u32 and_or(u32 x, u32 mask, u32 bits) {
  asm("lop3.b32 %0, %1, %2, %3, 0xEA;" : "=r"(x) : "r"(x), "r"(mask), "r"(bits));
  return x;
}

/// x * y + z in both halves, which are f16 or bf16, with one rounding.
template <Type T>
GS_DEVICE u32 multiply_add_pairs(u32 x, u32 y, u32 z) {
  if constexpr (T == Type::f16) asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(x) : "r"(x), "r"(y), "r"(z));
  if constexpr (T == Type::bf16) asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(x) : "r"(x), "r"(y), "r"(z));
  return x;
}

/// mma.m16n8 over 32 bytes of K, by one warp: d += a * b. f32 stands for tf32, and the sums of i8 wrap.
template <Type A, Type B, class Sum>
GS_DEVICE void mma_m16n8(Sum (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
#define GS_MMA(a_type, b_type, form, sum)                                                              \
  if constexpr (A == Type::a_type && B == Type::b_type)                                                \
  asm("mma.sync.aligned.m16n8" form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                                                     \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  GS_MMA(f16, f16, "k16.row.col.f32.f16.f16.f32", "+f");
  GS_MMA(bf16, bf16, "k16.row.col.f32.bf16.bf16.f32", "+f");
  GS_MMA(f32, f32, "k8.row.col.f32.tf32.tf32.f32", "+f");
  GS_MMA(i8, i8, "k32.row.col.s32.s8.s8.s32", "+r");
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4
  // These compilers have no fp8 form. Two of f16 do the same, with K in another order that A and B share.
  if constexpr (is_fp8(A)) {
    GS_UNROLL
    for (int half = 0; half < 2; ++half) {
      u32 wide_a[4], wide_b[2];
      GS_UNROLL
      for (int i = 0; i < 4; ++i) wide_a[i] = fp8x2_to_f16x2<A>(a[2 * half + i % 2] >> i / 2 * 16);
      GS_UNROLL
      for (int i = 0; i < 2; ++i) wide_b[i] = fp8x2_to_f16x2<B>(b[half] >> i * 16);
      mma_m16n8<Type::f16, Type::f16>(d, wide_a, wide_b);
    }
  }
#else
  GS_MMA(e4m3, e4m3, "k32.row.col.f32.e4m3.e4m3.f32", "+f");
  GS_MMA(e4m3, e5m2, "k32.row.col.f32.e4m3.e5m2.f32", "+f");
  GS_MMA(e5m2, e4m3, "k32.row.col.f32.e5m2.e4m3.f32", "+f");
  GS_MMA(e5m2, e5m2, "k32.row.col.f32.e5m2.e5m2.f32", "+f");
#endif
#undef GS_MMA
}

/// wgmma.m64nN over 32 bytes of K, with both operands in shared memory, by one warpgroup: d (+)= Sign * a * b.
///
///     template <bool TransposeA, bool TransposeB, int Sign>   // transposed is M- or N-major, for 16-bit types only
///     static void issue(Sum (&d)[N / 2], u64 descriptor_a, u64 descriptor_b, bool accumulate);
///
/// For tf32 and 16-bit types there is also d += a * b with A in registers, laid out in each warp as for `mma_m16n8`:
///
///     template <bool TransposeB>
///     static void issue_from_registers(float (&d)[N / 2], const u32 (&a)[4], u64 descriptor_b);
///
/// Each width has its own list of registers, so the generator writes the one specialisation that a kernel needs.
template <Type A, Type B, int N>
struct Wgmma;

/// Orders earlier accesses to accumulators before the wgmma that follow.
GS_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

GS_DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until at most `Pending` committed groups are unfinished.
template <int Pending>
GS_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

}  // namespace gemmsmith::kernels
