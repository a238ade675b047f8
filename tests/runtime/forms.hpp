// One plan of each form that has its own way of going wrong beside other work, and operands for it.
//
// Results are compared bit for bit with a run that had the device to itself, and that run is spot-checked on the CPU.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "tests/runtime/gemm.hpp"

namespace gemmsmith::api {

struct Form {
  const char* name;
  gemmsmith_type type;  // bf16 or f32
  const char* solution;
  int launches;
  bool needs_hopper;

  friend std::ostream& operator<<(std::ostream& stream, const Form& form) { return stream << form.name; }
};

inline constexpr Form forms[] = {
    {"Plain", GEMMSMITH_F32, "plain", 1, false},
    {"DirectSplit", GEMMSMITH_F32, "direct,sharing=1x2x4/1x4x2/4x4,split=5", 2, false},
    {"UniformStream", GEMMSMITH_F32, "fma,m=32,n=32,k=16,a=gather,b=gather,d=threads,stream=yes", 2, false},
    {"Multicast", GEMMSMITH_BF16, "wgmma,m=64,n=48,k=64,warps=4,teams=2,cluster=2", 1, true},
    {"SecondKernel", GEMMSMITH_BF16, "wgmma,m=64,n=48,k=32,d=workspace,warps=4,split=3", 2, true},
    {"ClusterSum", GEMMSMITH_BF16, "wgmma,m=128,n=48,k=32,warps=8,stages=3,cluster=1x1x3,pieces=2", 1, true},
    {"Stream", GEMMSMITH_BF16, "wgmma,m=64,n=48,k=32,warps=4,stages=3,cluster=2,pieces=2,stream=yes", 2, true},
    {"Packed", GEMMSMITH_BF16, "wgmma,m=64,n=64,k=64,a=pack-k,b=pack-outer,warps=4", 3, true},
};

inline const Form& form_named(std::string_view name) { return *std::ranges::find(forms, name, &Form::name); }

/// A and B both have the sum contiguous.
inline Problem problem_of(const Form& form, const Shape& shape) {
  Problem problem;
  problem.set_tensor(GEMMSMITH_A, form.type, {'m', 'k'}, {shape.m, shape.k})
      .set_tensor(GEMMSMITH_B, form.type, {'n', 'k'}, {shape.n, shape.k})
      .set_tensor(GEMMSMITH_D, form.type, {'m', 'n'}, {shape.m, shape.n});
  return problem;
}

using Bytes = std::vector<unsigned char>;

/// Device memory, compared as bytes so that a NaN equals itself.
class Block {
 public:
  Block(const Handle& handle, const Bytes& bytes) : handle_(handle), size_(std::ssize(bytes)) { write(bytes); }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { gemmsmith_free(handle_.get(), data_); }

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  void write(const Bytes& bytes, gemmsmith_stream stream = nullptr) const {
    handle_.copy(data_, bytes.data(), size_, stream);
  }

  [[nodiscard]] Bytes read(gemmsmith_stream stream = nullptr) const {
    Bytes bytes(size_);
    handle_.copy(bytes.data(), data_, size_, stream);
    return bytes;
  }

 private:
  const Handle& handle_;
  std::int64_t size_;
  void* data_ = handle_.allocate(size_);
};

/// A bf16 number is the high half of an f32 one.
constexpr int element_bytes(const Form& form) { return form.type == GEMMSMITH_BF16 ? 2 : 4; }

template <class ValueAt>
Bytes elements(const Form& form, std::int64_t count, ValueAt value_at) {
  const int width = element_bytes(form);
  Bytes bytes(count * width);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint32_t bits = std::bit_cast<std::uint32_t>(static_cast<float>(value_at(i))) >> (32 - 8 * width);
    width == 2 ? std::memcpy(&bytes[2 * i], &bits, 2) : std::memcpy(&bytes[4 * i], &bits, 4);
  }
  return bytes;
}

inline double element(const Form& form, const Bytes& bytes, std::int64_t at) {
  const int width = element_bytes(form);
  std::uint32_t bits = 0;
  std::memcpy(&bits, &bytes[at * width], width);
  return std::bit_cast<float>(bits << (32 - 8 * width));
}

/// From -1 to 1 with every bit of the mantissa in use, so that the order of a sum shows in its result.
inline Bytes noise(const Form& form, std::int64_t count, std::uint64_t seed) {
  return elements(form, count, [&seed](std::int64_t /*at*/) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return static_cast<float>(static_cast<std::int32_t>(seed >> 32)) * 0x1p-31F;
  });
}

struct Operands {
  Operands(const Handle& handle, const Form& kind, const Shape& size, unsigned seed = 0)
      : form(kind),
        shape(size),
        poison(size.m * size.n * element_bytes(kind), 0xFF),
        a(handle, noise(kind, size.m * size.k, 2 * seed)),
        b(handle, noise(kind, size.n * size.k, 2 * seed + 1)),
        d(handle, poison) {}

  /// D = A B + beta * D
  void execute(const Plan& plan, gemmsmith_stream stream, const Block* workspace = nullptr, float beta = 0) const {
    const float alpha = 1;
    plan.execute(&alpha, a.data(), b.data(), &beta, d.data(), d.data(),
                 workspace == nullptr ? nullptr : workspace->data(), workspace == nullptr ? 0 : workspace->size(),
                 stream);
  }

  /// Waits for D, and leaves NaN in its place.
  [[nodiscard]] Bytes take(gemmsmith_stream stream) const {
    Bytes result = d.read(stream);
    d.write(poison, stream);
    return result;
  }

  [[nodiscard]] Bytes result_alone(const Plan& plan, gemmsmith_stream stream) const {
    execute(plan, stream);
    Bytes result = take(stream);
    const Bytes left = a.read(), right = b.read();
    for (std::int64_t at = shape.m * shape.n - 1; at >= 0; at -= shape.m * shape.n / 50 + 1) {
      double sum = 0;
      for (std::int64_t i = 0; i < shape.k; ++i) {
        sum += element(form, left, at / shape.n * shape.k + i) * element(form, right, at % shape.n * shape.k + i);
      }
      EXPECT_NEAR(element(form, result, at), sum, std::abs(sum) / 128 + 1e-2) << "element " << at << " of a lone run";
    }
    return result;
  }

  Form form;
  Shape shape;
  Bytes poison;
  Block a;
  Block b;
  Block d;
};

/// Products in which each D is the next A. B moves every row one place to the left, so a stale element shows.
class Chain {
 public:
  Chain(const Handle& handle, const Form& form, std::int64_t rows, std::int64_t side)
      : form_(form),
        side_(side),
        plan_(handle, problem_of(form, {rows, side, side}), Options().set_solution(form.solution)),
        start_(noise(form, rows * side, 1)),
        b_(handle, elements(form, side * side, [=](std::int64_t at) { return at % side == (at / side + 1) % side; })),
        links_{Block(handle, start_), Block(handle, start_)},
        workspace_(handle, Bytes(plan_.info().workspace_bytes + 1, 0xFF)) {}

  /// With the caller's workspace nothing comes between two kernels, not even the pool's work.
  void execute(int links, bool from_pool, gemmsmith_stream stream) {
    const float one = 1, zero = 0;
    for (const int end = done_ + links; done_ < end; ++done_) {
      plan_.execute(&one, links_[done_ % 2].data(), b_.data(), &zero, nullptr, links_[1 - done_ % 2].data(),
                    from_pool ? nullptr : workspace_.data(), from_pool ? 0 : workspace_.size(), stream);
    }
  }

  [[nodiscard]] bool is_right(gemmsmith_stream stream) const {
    const auto moved = [&](std::int64_t at) { return element(form_, start_, at - at % side_ + (at + done_) % side_); };
    return links_[done_ % 2].read(stream) == elements(form_, std::ssize(start_) / element_bytes(form_), moved);
  }

 private:
  Form form_;
  std::int64_t side_;
  Plan plan_;
  Bytes start_;
  Block b_;
  std::array<Block, 2> links_;
  Block workspace_;
  int done_ = 0;
};

}  // namespace gemmsmith::api
