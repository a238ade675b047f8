// Device arrays of small integers, which every type holds exactly, and the product that is expected of them.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp8.h>

#include <gemmsmith/gemmsmith.hpp>

#include <array>
#include <complex>
#include <vector>

namespace gemmsmith {

using Value = std::complex<double>;

inline const api::Handle& device() {
  static const api::Handle handle;
  return handle;
}

template <class T>
T from_value(Value value) {
  if constexpr (requires(T t) { t.y; }) {
    return {static_cast<decltype(T::x)>(value.real()), static_cast<decltype(T::x)>(value.imag())};
  } else {
    return static_cast<T>(static_cast<float>(value.real()));
  }
}

template <class T>
Value to_value(T element) {
  if constexpr (requires { element.y; }) {
    return {element.x, element.y};
  } else {
    return static_cast<float>(element);
  }
}

template <class T>
class Array {
 public:
  explicit Array(const std::vector<T>& elements)
      : count_(std::ssize(elements)), memory_(static_cast<T*>(device().allocate(bytes()))) {
    device().copy(memory_, elements.data(), bytes());
  }
  Array(int count, int seed) : Array(integers(count, seed)) {}
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { gemmsmith_free(device().get(), memory_); }

  [[nodiscard]] T* get() const { return memory_; }

  [[nodiscard]] std::vector<Value> values() const {
    std::vector<T> elements(count_);
    device().copy(elements.data(), memory_, bytes());
    std::vector<Value> values(count_);
    for (std::int64_t i = 0; i < count_; ++i) values[i] = to_value(elements[i]);
    return values;
  }

 private:
  static std::vector<T> integers(int count, int seed) {
    std::vector<T> elements(count);
    for (int i = 0; i < count; ++i) elements[i] = from_value<T>(Value((i + i / 7 + seed) % 5 - 2, (i + seed) % 3 - 1));
    return elements;
  }

  // NOLINTNEXTLINE(bugprone-sizeof-expression): arrays of pointers are meant
  [[nodiscard]] std::int64_t bytes() const { return count_ * static_cast<std::int64_t>(sizeof(T)); }

  std::int64_t count_;
  T* memory_;
};

/// C = 2 * A^H * B + 3 * C, column-major. No two sizes are equal, so no two arguments can be mistaken for each other.
template <class In, class Out = In>
struct Product {
  static constexpr int m = 5, n = 3, k = 4, lda = 8, ldb = 12, ldc = 7, batch = 2;
  static constexpr int stride_a = 44, stride_b = 36, stride_c = 23;

  /// All of C's array, when the first `count` products have been done and `finish(value, row)` applied.
  template <class Finish>
  [[nodiscard]] std::vector<Value> expected(int count, Value alpha, const Finish& finish) const {
    const std::vector<Value> x = a.values(), y = b.values();
    std::vector<Value> z = c_before;
    for (int at = 0; at < count * m * n; ++at) {
      const int i = at % m, j = at / m % n, member = at / (m * n);
      Value sum;
      for (int l = 0; l < k; ++l) sum += conj(x[member * stride_a + i * lda + l]) * y[member * stride_b + j * ldb + l];
      Value& element = z[member * stride_c + j * ldc + i];
      element = finish(alpha * sum + 3.0 * element, i);
    }
    return z;
  }

  [[nodiscard]] std::vector<Value> expected(int count) const {
    return expected(count, 2, [](Value value, int) { return value; });
  }

  Array<In> a{batch * stride_a, 1};
  Array<In> b{batch * stride_b, 2};
  Array<Out> c{batch * stride_c, 3};
  std::vector<Value> c_before = c.values();

  // In reverse, which no stride from the arrays' starts would give.
  Array<const In*> a_pointers{{a.get() + stride_a, a.get()}};
  Array<const In*> b_pointers{{b.get() + stride_b, b.get()}};
  Array<Out*> c_pointers{{c.get() + stride_c, c.get()}};
};

}  // namespace gemmsmith
