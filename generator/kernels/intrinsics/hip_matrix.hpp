// HIP: the matrix cores. CDNA's instructions are called MFMA, and RDNA's WMMA.
#pragma once

#include "../type.hpp"
#include "hip.hpp"

namespace gemmsmith::kernels {

/// d += a * b by one wave, where a is 16 x K, b is K x 16, and each lane brings its registers of all three.
template <Type A, Type B, int K, class Sums, class Factor>
GS_DEVICE void multiply_16x16(Sums& d, const Factor& a, const Factor& b) {
#define GS_MFMA(name, ...) \
  d = __builtin_amdgcn_mfma_##name(bit_cast<__VA_ARGS__>(a), bit_cast<__VA_ARGS__>(b), d, 0, 0, 0)
#define GS_WMMA(name, ...) d = __builtin_amdgcn_wmma_##name(bit_cast<__VA_ARGS__>(a), bit_cast<__VA_ARGS__>(b), d)
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
  if constexpr (A == Type::f16 && K == 16) GS_MFMA(f32_16x16x16f16, Registers<_Float16, 4>);
  if constexpr (A == Type::bf16 && K == 16) GS_MFMA(f32_16x16x16bf16_1k, Registers<short, 4>);
  if constexpr (A == Type::f32) GS_MFMA(f32_16x16x4f32, float);
  if constexpr (A == Type::f64) GS_MFMA(f64_16x16x4f64, double);
#endif
#if defined(__gfx90a__)
  if constexpr (A == Type::i8 && K == 16) GS_MFMA(i32_16x16x16i8, int);
#elif defined(__gfx942__) || defined(__gfx950__)
  if constexpr (A == Type::i8 && K == 32) GS_MFMA(i32_16x16x32_i8, long);
  // The same instructions read the fnuz encodings on gfx942, and the others on gfx950.
  constexpr bool e4m3_a = A == Type::e4m3 || A == Type::e4m3fnuz;
  constexpr bool e4m3_b = B == Type::e4m3 || B == Type::e4m3fnuz;
  if constexpr (is_fp8(A) && e4m3_a && e4m3_b) GS_MFMA(f32_16x16x32_fp8_fp8, long);
  if constexpr (is_fp8(A) && e4m3_a && !e4m3_b) GS_MFMA(f32_16x16x32_fp8_bf8, long);
  if constexpr (is_fp8(A) && !e4m3_a && e4m3_b) GS_MFMA(f32_16x16x32_bf8_fp8, long);
  if constexpr (is_fp8(A) && !e4m3_a && !e4m3_b) GS_MFMA(f32_16x16x32_bf8_bf8, long);
#endif
#if defined(__gfx950__)
  if constexpr (A == Type::f16 && K == 32) GS_MFMA(f32_16x16x32_f16, Registers<_Float16, 8>);
  if constexpr (A == Type::bf16 && K == 32) GS_MFMA(f32_16x16x32_bf16, Registers<__bf16, 8>);
  if constexpr (A == Type::i8 && K == 64) GS_MFMA(i32_16x16x64_i8, Registers<int, 4>);
#elif defined(__gfx1100__)
  if constexpr (A == Type::f16) GS_WMMA(f32_16x16x16_f16_w32, Registers<_Float16, 16>);
  if constexpr (A == Type::bf16) GS_WMMA(f32_16x16x16_bf16_w32, Registers<short, 16>);
#elif defined(__gfx1201__)
  if constexpr (A == Type::f16) GS_WMMA(f32_16x16x16_f16_w32_gfx12, Registers<_Float16, 8>);
  if constexpr (A == Type::bf16) GS_WMMA(f32_16x16x16_bf16_w32_gfx12, Registers<short, 8>);
#endif
#undef GS_MFMA
#undef GS_WMMA
}

}  // namespace gemmsmith::kernels
