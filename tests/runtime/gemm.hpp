// A row-major f32 GEMM of small integers in a device's memory, for tests that use only the public API.
#pragma once

#include <gemmsmith/gemmsmith.hpp>
#include <random>
#include <vector>

namespace gemmsmith::api {

class Array {
 public:
  Array(const Handle& handle, const std::vector<float>& values)
      : handle_(handle), count_(values.size()), data_(static_cast<float*>(handle.allocate(bytes()))) {
    handle.copy(data_, values.data(), bytes());
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { gemmsmith_free(handle_.get(), data_); }

  [[nodiscard]] float* data() const { return data_; }

  [[nodiscard]] std::vector<float> read(gemmsmith_stream stream = nullptr) const {
    std::vector<float> values(count_);
    handle_.copy(values.data(), data_, bytes(), stream);
    return values;
  }

 private:
  [[nodiscard]] std::int64_t bytes() const { return static_cast<std::int64_t>(count_ * sizeof(float)); }

  const Handle& handle_;
  std::size_t count_;
  float* data_;
};

inline std::vector<float> small_integers(std::int64_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 7) - 3;
  return values;
}

struct Shape {
  std::int64_t m, n, k;

  [[nodiscard]] Problem problem() const {
    Problem made;
    made.set_tensor(GEMMSMITH_A, GEMMSMITH_F32, {'m', 'k'}, {m, k})
        .set_tensor(GEMMSMITH_B, GEMMSMITH_F32, {'k', 'n'}, {k, n})
        .set_tensor(GEMMSMITH_D, GEMMSMITH_F32, {'m', 'n'}, {m, n});
    return made;
  }
};

struct Gemm {
  Gemm(const Handle& handle, const Shape& size, unsigned seed = 0)
      : shape(size),
        a(handle, small_integers(size.m * size.k, 3 * seed)),
        b(handle, small_integers(size.k * size.n, 3 * seed + 1)),
        d(handle, small_integers(size.m * size.n, 3 * seed + 2)) {}

  /// D = alpha * A B + beta * D
  void execute(const Plan& plan, float alpha = 1, float beta = 0, gemmsmith_stream stream = nullptr) const {
    plan.execute(&alpha, a.data(), b.data(), &beta, d.data(), d.data(), nullptr, 0, stream);
  }

  /// What `execute` would leave in D.
  [[nodiscard]] std::vector<float> expected(float alpha = 1, float beta = 0) const {
    const std::vector<float> left = a.read();
    const std::vector<float> right = b.read();
    std::vector<float> result = d.read();
    for (std::int64_t at = 0; at < shape.m * shape.n; ++at) {
      float sum = 0;
      for (std::int64_t i = 0; i < shape.k; ++i)
        sum += left[at / shape.n * shape.k + i] * right[i * shape.n + at % shape.n];
      result[at] = alpha * sum + beta * result[at];
    }
    return result;
  }

  Shape shape;
  Array a;
  Array b;
  Array d;
};

}  // namespace gemmsmith::api
