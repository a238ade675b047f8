// The three routines of a tiled Cholesky, on gemmsmith's kernels.
#pragma once

#include <array>
#include <map>

#include "../common/matrix.hpp"

namespace cholesky {

namespace api = gemmsmith::api;
using Block = gpu::Block<double>;
using Matrix = gpu::Matrix<double>;
using gpu::Index;

class Routines {
 public:
  virtual ~Routines() = default;

  /// B = B * inverse(transpose(L)), where L is the lower triangle of `l`.
  virtual void trsm(Block l, Block b, gpu::Stream& stream) = 0;

  /// C = C - A * transpose(A), in C's lower triangle.
  virtual void syrk(Block a, Block c, gpu::Stream& stream) = 0;

  /// C = C - A * transpose(B).
  virtual void gemm(Block a, Block b, Block c, gpu::Stream& stream) = 0;
};

/// Each is the product D[m, n] = A[m, k] * B[n, k], with one plan for each shape. Streams share plans freely.
class Gemmsmith : public Routines {
 public:
  explicit Gemmsmith(const api::Handle& handle) : handle_(handle) {}

  void trsm(Block l, Block b, gpu::Stream& stream) override { run(Kind::trsm, 1, l, b, 0, b, stream); }
  void syrk(Block a, Block c, gpu::Stream& stream) override { run(Kind::syrk, -1, a, a, 1, c, stream); }
  void gemm(Block a, Block b, Block c, gpu::Stream& stream) override { run(Kind::gemm, -1, a, b, 1, c, stream); }

 private:
  enum class Kind { trsm, syrk, gemm };
  using Shape = std::array<Index, 8>;

  void run(Kind kind, double alpha, Block a, Block b, double beta, Block d, const gpu::Stream& stream) {
    const auto address = [](Block block) { return reinterpret_cast<std::uintptr_t>(block.data); };
    const Index alignment = (address(a) | address(b) | address(d)) % 16 == 0 ? 16 : 8;
    const Shape shape{static_cast<Index>(kind), a.rows, b.rows, a.columns, a.ld, b.ld, d.ld, alignment};
    auto plan = plans_.find(shape);
    if (plan == plans_.end()) {
      // The solve is L * transpose(X) = transpose(B), so its result has the indices the other way round.
      const std::vector<std::int32_t> result = kind == Kind::trsm ? std::vector{+'n', +'m'} : std::vector{+'m', +'n'};
      api::Problem problem;
      problem.set_tensor(GEMMSMITH_A, GEMMSMITH_F64, {'m', 'k'}, {a.rows, a.columns}, {1, a.ld})
          .set_tensor(GEMMSMITH_B, GEMMSMITH_F64, {'n', 'k'}, {b.rows, b.columns}, {1, b.ld})
          .set_tensor(GEMMSMITH_D, GEMMSMITH_F64, result, {d.rows, d.columns}, {1, d.ld});
      if (kind == Kind::trsm) problem.set_triangular(GEMMSMITH_LOWER, /*unit=*/false, /*solve=*/true);
      if (kind == Kind::syrk) problem.set_triangle(GEMMSMITH_LOWER, 'm', 'n');
      api::Options options;
      for (const auto operand : {GEMMSMITH_A, GEMMSMITH_B, GEMMSMITH_C, GEMMSMITH_D}) {
        options.set_alignment(operand, alignment);
      }
      plan = plans_.try_emplace(shape, handle_, problem, options.set_expect_beta(beta != 0)).first;
    }
    plan->second.execute(&alpha, a.data, b.data, &beta, d.data, d.data, nullptr, 0, stream.get());
  }

  const api::Handle& handle_;
  std::map<Shape, api::Plan> plans_;
};

}  // namespace cholesky
