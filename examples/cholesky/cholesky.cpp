// A tiled right-looking Cholesky factorisation in f64, in place on the GPU.
//
//     cholesky [--cublas] [ORDER [TILE [STREAMS]]]
//
//      k   j   i      Step k factors the diagonal tile P. Then for each later row of tiles i, and each j between:
//    +---+
//  k | P |                L = L * inverse(transpose(P))      TRSM
//    +---+---+            S = S - L * transpose(L)           SYRK
//  j | M |   |            G = G - L * transpose(M)           GEMM
//    +---+---+---+
//  i | L | G | S |    The rows are dealt out to the streams, and events stand for the tiles that they share. The next P
//    +---+---+---+    is factored on an urgent stream as soon as its SYRK is done, beside the rest of the step.
//
// With --cublas the same steps are also timed on cuBLAS's routines, and so is cuSOLVER's factorisation of the whole.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <vector>

#include "nvidia.hpp"
#include "routines.hpp"

namespace cholesky {
namespace {

/// Factors a diagonal tile: by cuSOLVER, or else by halving it down to blocks that the CPU factors.
class Diagonal {
 public:
  Diagonal(Routines& routines, Cusolver& cusolver) : routines_(routines), cusolver_(cusolver) {}

  void factor(Block a, gpu::Stream& stream) {
    if (cusolver_.is_found()) return cusolver_.potrf(a, stream);
    if (a.rows <= leaf_order) return factor_on_cpu(a, stream);
    const Index half = (a.rows / 2 + leaf_order - 1) / leaf_order * leaf_order, rest = a.rows - half;
    const Block first = a.part(0, 0, half, half), below = a.part(half, 0, rest, half);
    const Block second = a.part(half, half, rest, rest);
    factor(first, stream);
    routines_.trsm(first, below, stream);
    routines_.syrk(below, second, stream);
    factor(second, stream);
  }

 private:
  static constexpr Index leaf_order = 32;

  void factor_on_cpu(Block a, gpu::Stream& stream) {
    const Block l = leaf_.all.part(0, 0, a.rows, a.rows);
    copy(l, a, stream);
    stream.synchronize();
    for (Index j = 0; j < l.rows; ++j) {
      for (Index k = 0; k < j; ++k) {
        for (Index i = j; i < l.rows; ++i) l(i, j) -= l(i, k) * l(j, k);
      }
      const double scale = 1 / std::sqrt(l(j, j));
      for (Index i = j; i < l.rows; ++i) l(i, j) *= scale;
    }
    copy(a, l, stream);
  }

  Routines& routines_;
  Cusolver& cusolver_;
  Matrix leaf_ = Matrix::on_host(leaf_order, leaf_order);
};

class Factoriser {
 public:
  Factoriser(Diagonal& diagonal, Index order, Index tile, Index streams)
      : diagonal_(diagonal),
        tile_(tile),
        tiles_((order + tile - 1) / tile),
        solved_(tiles_),
        row_streams_(std::min(streams, tiles_)) {}

  /// Only the stream of its row writes a tile below the diagonal, so those writes need no events.
  void factor(Block a, Routines& routines) {
    const auto at = [&](Index i, Index j) {
      return a.part(i * tile_, j * tile_, std::min(tile_, a.rows - i * tile_), std::min(tile_, a.rows - j * tile_));
    };
    for (Index k = 0; k < tiles_; ++k) {
      diagonal_.factor(at(k, k), diagonal_stream_);
      diagonal_stream_.record(factored_);
      for (Index i = k + 1; i < tiles_; ++i) {
        gpu::Stream& stream = stream_of(i);
        stream.wait(factored_);
        routines.trsm(at(k, k), at(i, k), stream);
        stream.record(solved_[i]);
        routines.syrk(at(i, k), at(i, i), stream);
        if (i == k + 1) diagonal_stream_.follow(stream);
      }
      for (Index i = k + 2; i < tiles_; ++i) {
        for (Index j = k + 1; j < i; ++j) {
          stream_of(i).wait(solved_[j]);
          routines.gemm(at(i, k), at(j, k), at(i, j), stream_of(i));
        }
      }
    }
    diagonal_stream_.synchronize();  // it has followed each row's last work
  }

 private:
  gpu::Stream& stream_of(Index row) { return row_streams_[row % row_streams_.size()]; }

  Diagonal& diagonal_;
  Index tile_;
  Index tiles_;
  gpu::Event factored_;
  std::vector<gpu::Event> solved_;  // by row, its TRSM of this step
  gpu::Stream diagonal_stream_{-1};
  std::vector<gpu::Stream> row_streams_;
};

/// A matrix that is dominant on its diagonal, with NaN above it, and the check of its factor.
class Trial {
 public:
  Trial(const api::Handle& handle, Index order)
      : repeats_(handle.device().is_gpu != 0 ? 5 : 0),
        host_(Matrix::on_host(order, order)),
        original_(Matrix::on_device(handle, order, order)),
        work_(Matrix::on_device(handle, order, order)),
        x_(order),
        ax_(order) {
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> draw(-1, 1);
    for (double& x : x_) x = draw(random);
    const Block a = host_.all;
    for (Index j = 0; j < order; ++j) {
      std::fill_n(&a(0, j), j, NAN);
      a(j, j) = static_cast<double>(order) + 1 + draw(random);
      ax_[j] += a(j, j) * x_[j];
      for (Index i = j + 1; i < order; ++i) {
        a(i, j) = draw(random);
        ax_[i] += a(i, j) * x_[j];
        ax_[j] += a(i, j) * x_[i];
      }
    }
    copy(original_.all, a, stream_);
  }

  /// Prints the median time, which on a GPU leaves out the first run. `factor` returns when it is done.
  bool run(const char* name, const std::function<void(Block)>& factor) {
    std::vector<double> ms;
    for (int run = 0; run <= repeats_; ++run) {
      copy(work_.all, original_.all, stream_);
      stream_.synchronize();
      const auto start = std::chrono::steady_clock::now();
      factor(work_.all);
      if (run == 1) ms.clear();
      ms.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(ms.begin(), ms.end());
    copy(host_.all, work_.all, stream_);
    stream_.synchronize();
    const double error = residual(host_.all);
    std::printf("%-20s %9.2f ms, residual %.1e\n", name, ms[ms.size() / 2], error);
    return error < 1e-13;
  }

 private:
  /// The length of L * transpose(L) * x - A * x over that of A * x.
  [[nodiscard]] double residual(Block l) const {
    std::vector<double> product(l.rows);
    for (Index j = 0; j < l.rows; ++j) {
      double y = 0;
      for (Index i = j; i < l.rows; ++i) y += l(i, j) * x_[i];
      for (Index i = j; i < l.rows; ++i) product[i] += l(i, j) * y;
    }
    double error = 0, size = 0;
    for (Index i = 0; i < l.rows; ++i) {
      error += (product[i] - ax_[i]) * (product[i] - ax_[i]);
      size += ax_[i] * ax_[i];
    }
    return std::sqrt(error / size);
  }

  int repeats_;
  Matrix host_;
  Matrix original_;
  Matrix work_;
  std::vector<double> x_;
  std::vector<double> ax_;
  gpu::Stream stream_;
};

bool run(Index order, Index tile, Index streams, bool with_cublas) {
  const api::Handle handle(GPU_DEVICE);
  std::optional<Cublas> cublas;
  if (with_cublas) cublas.emplace();
  Gemmsmith ours(handle);
  Cusolver cusolver(handle);
  Diagonal diagonal(ours, cusolver);
  Factoriser factoriser(diagonal, order, tile, streams);
  Trial trial(handle, order);

  std::printf("Cholesky of order %ld in tiles of %ld on %s, the diagonal ones by %s\n", order, tile,
              handle.device().model, cusolver.is_found() ? "cuSOLVER" : "gemmsmith and the CPU");
  bool is_right = trial.run("tiles by gemmsmith", [&](Block a) { factoriser.factor(a, ours); });
  if (cublas) is_right &= trial.run("tiles by cuBLAS", [&](Block a) { factoriser.factor(a, *cublas); });
  if (cublas && cusolver.is_found()) {
    gpu::Stream stream;
    is_right &= trial.run("whole by cuSOLVER", [&](Block a) {
      cusolver.potrf(a, stream);
      stream.synchronize();
    });
  }
  return is_right;
}

}  // namespace
}  // namespace cholesky

int main(int argc, char** argv) {
  const bool with_cublas = argc > 1 && std::string_view(argv[1]) == "--cublas";
  const std::vector<const char*> sizes(argv + (with_cublas ? 2 : 1), argv + argc);
  const gpu::Index order = !sizes.empty() ? std::strtol(sizes[0], nullptr, 10) : 4096;
  const gpu::Index tile = sizes.size() > 1 ? std::strtol(sizes[1], nullptr, 10) : 1024;
  const gpu::Index streams = sizes.size() > 2 ? std::strtol(sizes[2], nullptr, 10) : 4;
  if (sizes.size() > 3 || order < 1 || order > 1'000'000 || tile < 1 || streams < 1) {
    std::fprintf(stderr, "usage: %s [--cublas] [ORDER [TILE [STREAMS]]], all positive and ORDER at most 1000000\n",
                 argv[0]);
    return 2;
  }
  try {
    return cholesky::run(order, std::min(tile, order), streams, with_cublas) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    const auto* ours = dynamic_cast<const gemmsmith::api::Error*>(&error);
    return ours != nullptr && ours->status() == GEMMSMITH_NO_DEVICE ? 77 : 3;  // 77 tells ctest that it was skipped
  }
}
