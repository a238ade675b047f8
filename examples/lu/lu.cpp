// A tiled LU factorisation of a complex matrix without pivoting, in place on the GPU.    lu [ORDER [TILE]]
//
//      k    j         Step k factors the panel, P over L, on the CPU. Then for each later column of tiles j:
//    +---+---+---+
//  k | P | U |   |        U = inverse(lower(P)) * U
//    +---+---+---+        T = T - L * U
//    | L | T |   |
//    |   |   |   |    L, U and T are blocks of one matrix. The columns are dealt out to several streams, and the next
//    +---+---+---+    panel leaves as soon as its own column is done, so the CPU works while the GPU updates the rest.
#include <gemmsmith/gemmsmith.hpp>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <vector>

#include "../common/matrix.hpp"

namespace {

namespace api = gemmsmith::api;
using Complex = std::complex<double>;
using Block = gpu::Block<Complex>;
using Matrix = gpu::Matrix<Complex>;
using gpu::Index;

/// C = alpha * A * B + beta * C, with one plan for each shape. Streams share plans freely.
class Multiplier {
 public:
  explicit Multiplier(const api::Handle& handle) : handle_(handle) {}

  void operator()(Complex alpha, Block a, Block b, Complex beta, Block c, const gpu::Stream& stream) {
    const Shape shape{c.rows, c.columns, a.columns, a.ld, b.ld, c.ld};
    auto plan = plans_.find(shape);
    if (plan == plans_.end()) {
      api::Problem problem;
      problem.set_tensor(GEMMSMITH_A, GEMMSMITH_C128, {'m', 'k'}, {a.rows, a.columns}, {1, a.ld})
          .set_tensor(GEMMSMITH_B, GEMMSMITH_C128, {'k', 'n'}, {b.rows, b.columns}, {1, b.ld})
          .set_tensor(GEMMSMITH_D, GEMMSMITH_C128, {'m', 'n'}, {c.rows, c.columns}, {1, c.ld});
      plan = plans_.try_emplace(shape, handle_, problem, api::Options().set_expect_beta(beta != 0.0)).first;
    }
    plan->second.execute(&alpha, a.data, b.data, &beta, c.data, c.data, nullptr, 0, stream.get());
  }

 private:
  using Shape = std::array<Index, 6>;

  const api::Handle& handle_;
  std::map<Shape, api::Plan> plans_;
};

/// Below the row `pivot`, subtracts `factor` times that column of the source from a column of the target.
void eliminate(Block target, Index column, Block source, Index pivot, Complex factor) {
  for (Index i = pivot + 1; i < target.rows; ++i) target(i, column) -= source(i, pivot) * factor;
}

void factor_panel(Block panel) {
  for (Index j = 0; j < panel.columns; ++j) {
    for (Index k = 0; k < j; ++k) eliminate(panel, j, panel, k, panel(k, j));
    const Complex scale = 1.0 / panel(j, j);
    for (Index i = j + 1; i < panel.rows; ++i) panel(i, j) *= scale;
  }
}

/// The inverse of the unit lower triangle at the top of a factored panel. It turns a triangular solve into a product.
void invert_lower(Block inverse, Block panel) {
  for (Index j = 0; j < inverse.columns; ++j) {
    for (Index i = 0; i < inverse.rows; ++i) inverse(i, j) = i == j ? 1 : 0;
    for (Index k = j; k < inverse.rows; ++k) eliminate(inverse, j, panel, k, inverse(k, j));
  }
}

class Factoriser {
 public:
  Factoriser(const api::Handle& handle, Index order, Index tile)
      : tile_(tile),
        multiply_(handle),
        panel_(Matrix::on_host(order, tile)),
        inverse_(Matrix::on_host(tile, tile)),
        inverses_(Matrix::on_device(handle, tile, order)),
        rows_(Matrix::on_device(handle, tile, order)) {}

  void factor(Block a) {
    fetch_panel(a, 0);
    for (Index k = 0; k < a.rows; k += tile_) {
      finish_panel(a, k);
      for (gpu::Stream& stream : update_streams_) stream.follow(panel_stream_);
      for (Index j = k + tile_; j < a.rows; j += tile_) {
        update(a, k, j);
        if (j == k + tile_) fetch_panel(a, j);
      }
    }
    panel_stream_.synchronize();  // the last panel has followed every update
  }

 private:
  [[nodiscard]] Index width(Block a, Index j) const { return std::min(tile_, a.columns - j); }
  gpu::Stream& stream_of(Index j) { return update_streams_[j / tile_ % update_streams_.size()]; }

  void fetch_panel(Block a, Index k) {
    panel_stream_.follow(stream_of(k));
    copy(panel_.all, a.part(k, k, a.rows - k, width(a, k)), panel_stream_);
  }

  void finish_panel(Block a, Index k) {
    const Block panel = panel_.all.part(0, 0, a.rows - k, width(a, k));
    const Block inverse = inverse_.all.part(0, 0, panel.columns, panel.columns);
    panel_stream_.synchronize();
    factor_panel(panel);
    invert_lower(inverse, panel);
    copy(a.part(k, k, panel.rows, panel.columns), panel, panel_stream_);
    copy(inverses_.all.part(0, k, inverse.rows, inverse.columns), inverse, panel_stream_);
  }

  void update(Block a, Index k, Index j) {
    gpu::Stream& stream = stream_of(j);
    const Index below = k + tile_;
    const Block l = a.part(below, k, a.rows - below, tile_);
    const Block u = a.part(k, j, tile_, width(a, j));
    const Block t = a.part(below, j, l.rows, u.columns);
    const Block old_u = rows_.all.part(0, j, u.rows, u.columns);  // a product cannot overwrite its own factor
    copy(old_u, u, stream);
    multiply_(1, inverses_.all.part(0, k, tile_, tile_), old_u, 0, u, stream);
    multiply_(-1, l, u, 1, t, stream);
  }

  Index tile_;
  Multiplier multiply_;
  Matrix panel_;
  Matrix inverse_;
  Matrix inverses_;  // one for each step, since a stream may be several steps behind
  Matrix rows_;
  gpu::Stream panel_stream_;
  std::array<gpu::Stream, 3> update_streams_;
};

/// Dominant on its diagonal, so that it needs no pivoting.
void fill_randomly(Block a) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> part(-1, 1);
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i) a(i, j) = {part(random), part(random)};
    a(j, j) += 2.0 * static_cast<double>(a.rows);
  }
}

/// The length of L * U * x - A * x over that of A * x, for an x with no pattern.
double residual(Block a, Block lu) {
  std::vector<Complex> ax(a.rows), ux(a.rows);
  for (Index j = 0; j < a.columns; ++j) {
    const Complex x = std::polar(1.0, static_cast<double>(j * j));
    for (Index i = 0; i < a.rows; ++i) ax[i] += a(i, j) * x;
    for (Index i = 0; i <= j; ++i) ux[i] += lu(i, j) * x;
  }
  std::vector<Complex> lux = ux;
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = j + 1; i < a.rows; ++i) lux[i] += lu(i, j) * ux[j];
  }
  double error = 0, size = 0;
  for (Index i = 0; i < a.rows; ++i) {
    error += std::norm(lux[i] - ax[i]);
    size += std::norm(ax[i]);
  }
  return std::sqrt(error / size);
}

bool run(Index order, Index tile) {
  const api::Handle handle(GPU_DEVICE);
  const Matrix original = Matrix::on_host(order, order);
  const Matrix factors = Matrix::on_host(order, order);
  const Matrix a = Matrix::on_device(handle, order, order);
  fill_randomly(original.all);

  Factoriser factoriser(handle, order, tile);
  gpu::Stream stream;
  copy(a.all, original.all, stream);
  stream.synchronize();
  factoriser.factor(a.all);
  copy(factors.all, a.all, stream);
  stream.synchronize();

  const double error = residual(original.all, factors.all);
  std::printf("LU of order %ld in tiles of %ld on %s: residual %.1e\n", order, tile, handle.device().model, error);
  return error < 1e-13;
}

}  // namespace

int main(int argc, char** argv) {
  const Index order = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 2000;
  const Index tile = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 128;
  if (argc > 3 || order < 1 || order > 1'000'000 || tile < 1) {
    std::fprintf(stderr, "usage: %s [ORDER [TILE]], both positive and ORDER at most 1000000\n", argv[0]);
    return 2;
  }
  try {
    return run(order, std::min(tile, order)) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    const auto* ours = dynamic_cast<const api::Error*>(&error);
    return ours != nullptr && ours->status() == GEMMSMITH_NO_DEVICE ? 77 : 3;  // 77 tells ctest that it was skipped
  }
}
