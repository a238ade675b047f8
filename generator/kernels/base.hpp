// What device code has in place of the standard library, which run-time compilers do not promise.
#pragma once

#define GS_PRAGMA(text) _Pragma(#text)

#if defined(__HIP__)
#define GS_CUDA 0
#define GS_HIP 1
#define GS_DEVICE __attribute__((device, always_inline)) inline
#define GS_CONSTEXPR __attribute__((host, device, always_inline)) constexpr
#define GS_INLINE_LAMBDA __attribute__((always_inline))  // a call would move all that it captures to scratch memory
#define GS_UNROLL _Pragma("unroll")
#define GS_ROLLED _Pragma("unroll 1")
#define GS_UNROLL_BY(count) GS_PRAGMA(unroll count)
#elif defined(__CUDACC__)
#define GS_CUDA 1
#define GS_HIP 0
#define GS_DEVICE __device__ __forceinline__
#define GS_CONSTEXPR __host__ __device__ __forceinline__ constexpr
#define GS_INLINE_LAMBDA
#define GS_UNROLL _Pragma("unroll")
#define GS_ROLLED _Pragma("unroll 1")
#define GS_UNROLL_BY(count) GS_PRAGMA(unroll count)
#else
#define GS_CUDA 0
#define GS_HIP 0
#define GS_DEVICE inline
#define GS_CONSTEXPR constexpr
#define GS_INLINE_LAMBDA
#define GS_UNROLL  // loops stay rolled on the host, where compiling costs more than running
#define GS_ROLLED
#define GS_UNROLL_BY(count)
#endif

namespace gemmsmith {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using i64 = long;
static_assert(sizeof(i64) == 8);

template <class T>
GS_CONSTEXPR T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
GS_CONSTEXPR T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

namespace kernels {

template <class T, class U>
constexpr bool is_same = false;
template <class T>
inline constexpr bool is_same<T, T> = true;

template <class T, class U>
concept SameAs = is_same<T, U>;

template <bool First, class T, class U>
struct Chooser {
  using Type = T;
};
template <class T, class U>
struct Chooser<false, T, U> {
  using Type = U;
};

template <bool First, class T, class U>
using Choose = typename Chooser<First, T, U>::Type;

template <class T>
GS_CONSTEXPR T min_of(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GS_CONSTEXPR T max_of(T a, T b) {
  return a < b ? b : a;
}

/// An address in the block's shared memory.
using SharedAddress = u32;

/// `Count` elements that one instruction moves.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Vector {
  T at[Count];
};

/// The widest access: 16 aligned bytes.
using Word = Vector<u32, 4>;

/// TMA's description of a tensor. The device fills it in; kernels only pass its address.
struct alignas(128) TensorMap {
  u64 opaque[16];
};

template <int Value>
struct Constant {
  GS_CONSTEXPR operator int() const { return Value; }  // NOLINT(google-explicit-constructor)
};

/// Calls `body(Constant<0>{})` to `body(Constant<Count - 1>{})`, for loops whose index must be a constant.
template <int Count, class Body>
GS_DEVICE void for_constant(const Body& body) {
  if constexpr (Count > 0) {
    for_constant<Count - 1>(body);
    body(Constant<Count - 1>{});
  }
}

}  // namespace kernels
}  // namespace gemmsmith
