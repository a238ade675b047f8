// The matrix atom for f64: mma.sync m16n8k8, on fragments loaded from shared memory. wgmma_atom.hpp says what an atom
// is.
//
// A warp has a band of rows and every `warps_n`-th group of eight columns, so all warps share in each piece of the
// epilogue.
#pragma once

#include "layout.hpp"

namespace gemmsmith::kernels {

template <class Config>
class F64Atom {
  static constexpr TiledSpec spec = Config::spec;
  static constexpr int tile_m = spec.space.size(Group::m);
  static constexpr int tile_n = spec.space.size(Group::n);
  static constexpr int tile_k = spec.space.size(Group::k);
  static constexpr int warps_n = spec.warps_n;
  static constexpr int fragments_m = spec.rows.size() / 16 / spec.warps_m;
  static constexpr int fragments_n = tile_n / 8 / warps_n;

 public:
  using Sum = double;
  static constexpr int rows = 2 * fragments_m;
  static constexpr int columns = 2 * fragments_n;

  GS_DEVICE F64Atom(int warp, int lane)
      : first_row_(warp / warps_n * fragments_m * 16), warp_column_(warp % warps_n * 8), lane_(lane) {}

  GS_DEVICE void multiply(SharedAddress a, SharedAddress b) {
    const int column = first_row_ / tile_m * tile_n + warp_column_ + lane_ / 4;  // in B's tile, batch after batch
    GS_UNROLL
    for (int step = 0; step < tile_k; step += 8) {
      const int k = step + lane_ % 4;
      double a_fragments[fragments_m][4];
      GS_UNROLL
      for (int i = 0; i < 4 * fragments_m; ++i) {
        a_fragments[i / 4][i % 4] = load<operand_a>(a, row(i / 4 * 2 + i % 2), k + i % 4 / 2 * 4);
      }
      GS_UNROLL
      for (int j = 0; j < fragments_n; ++j) {
        const int n = column + column_step(2 * j);
        const double b_fragment[2] = {load<operand_b>(b, n, k), load<operand_b>(b, n, k + 4)};
        GS_UNROLL
        for (int i = 0; i < fragments_m; ++i) mma_m16n8k8(sums_[i][j], a_fragments[i], b_fragment);
      }
    }
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const { return sums_[i / 2][j / 2][i % 2 * 2 + j % 2]; }
  [[nodiscard]] GS_DEVICE int row(int i) const { return first_row_ + i * 8 + lane_ / 4; }
  [[nodiscard]] GS_DEVICE int first_column() const { return warp_column_ + lane_ % 4 * 2; }
  static GS_DEVICE int column_step(int j) { return j / 2 * 8 * warps_n + j % 2; }

 private:
  template <Operand O>
  static GS_DEVICE double load(SharedAddress tile, int outer, int k) {
    constexpr TileLayout layout = spec.operands[O].layout;
    constexpr bool k_major = spec.k_major(O);
    return load_shared<double>(tile + (k_major ? tile_offset<layout>(k, outer) : tile_offset<layout>(outer, k)));
  }

  Sum sums_[fragments_m][fragments_n][4] = {};
  int first_row_;
  int warp_column_;
  int lane_;
};

}  // namespace gemmsmith::kernels
