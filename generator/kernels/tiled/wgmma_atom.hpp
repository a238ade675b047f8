// The matrix atom for 16-bit operands on Hopper: wgmma, with both operands read from shared memory.
//
// An atom holds one thread's accumulators as a grid of `rows` by `columns`. Accumulator (i, j) belongs to row `row(i)`
// of the tile and column `first_column() + column_step(j)`.
#pragma once

#include "layout.hpp"

namespace gemmsmith::kernels {

template <class Config>
class WgmmaAtom {
  static constexpr TiledSpec spec = Config::spec;
  static constexpr int tile_m = spec.space.size(Group::m);
  static constexpr int tile_n = spec.space.size(Group::n);
  static constexpr int tile_k = spec.space.size(Group::k);
  static constexpr int tile_batch = spec.space.size(Group::batch);
  static constexpr int blocks = spec.rows.size() / 16 / spec.warps_m;  // of 64 rows, for each warpgroup

 public:
  using Sum = float;
  static constexpr int rows = 2 * blocks;
  static constexpr int columns = tile_n / 4;

  /// `warp` counts within the team, and is the same in all lanes.
  GS_DEVICE WgmmaAtom(int warp, int lane) : warp_(warp), lane_(lane) {}

  /// Starts the products of one stage. They are done after `wgmma_wait`.
  GS_DEVICE void multiply(SharedAddress a, SharedAddress b, bool first_step) {
    using Instruction = Wgmma<spec.operands[operand_a].type, tile_n>;
    constexpr bool transpose_a = !spec.k_major(operand_a);
    constexpr bool transpose_b = !spec.k_major(operand_b);
    pin();
    wgmma_fence();
    GS_UNROLL
    for (int k = 0; k < tile_k; k += 16) {
      GS_UNROLL
      for (int block = 0; block < blocks; ++block) {
        const int row = first_row(block);
        const int column = tile_batch == 1 ? 0 : row / tile_m * tile_n;
        Instruction::template issue<transpose_a, transpose_b>(
            sums_[block], descriptor<operand_a>(a, row, k), descriptor<operand_b>(b, column, k), !first_step || k > 0);
      }
    }
    wgmma_commit();
  }

  /// Keeps other uses of the accumulators on their own side of this point.
  GS_DEVICE void pin() {
    GS_UNROLL
    for (int i = 0; i < blocks * tile_n / 2; ++i) pin_register(sums_[i / (tile_n / 2)][i % (tile_n / 2)]);
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const { return sums_[i / 2][j / 2 * 4 + i % 2 * 2 + j % 2]; }
  [[nodiscard]] GS_DEVICE int row(int i) const { return first_row(i / 2) + warp_ % 4 * 16 + i % 2 * 8 + lane_ / 4; }
  [[nodiscard]] GS_DEVICE int first_column() const { return lane_ % 4 * 2; }
  static GS_DEVICE int column_step(int j) { return j / 2 * 8 + j % 2; }

 private:
  [[nodiscard]] GS_DEVICE int first_row(int block) const {
    constexpr bool one_warpgroup = spec.warps_m == 4;
    return ((one_warpgroup ? 0 : warp_ / 4 * blocks) + block) * 64;
  }

  /// Describes the 16 values of K from `k` on, for the rows of A or columns of B from `outer` on.
  template <Operand O>
  static GS_DEVICE u64 descriptor(SharedAddress tile, int outer, int k) {
    constexpr TileLayout layout = spec.operands[O].layout;
    constexpr bool k_major = spec.k_major(O);
    constexpr u32 next_column = layout.column_bytes();
    constexpr u32 next_eight_lines = 8 * layout.line_bytes;
    // The two stride fields change places for an unswizzled operand that is M- or N-major.
    constexpr bool exchanged = !k_major && layout.line_bytes == 16;
    constexpr u32 leading = exchanged ? next_eight_lines : next_column;
    constexpr u32 stride = exchanged ? next_column : next_eight_lines;
    constexpr u32 swizzle_mode = layout.line_bytes == 128  ? 1
                                 : layout.line_bytes == 64 ? 2
                                 : layout.line_bytes == 32 ? 3
                                                           : 0;
    const u32 offset = k_major ? unswizzled_offset<layout>(k, outer) : unswizzled_offset<layout>(outer, k);
    const u32 low = ((tile >> 4 & 0x3FFF) | leading >> 4 << 16) + (offset >> 4);
    return u64{stride >> 4 | swizzle_mode << 30} << 32 | low;
  }

  Sum sums_[blocks][tile_n / 2];
  int warp_;
  int lane_;
};

}  // namespace gemmsmith::kernels
