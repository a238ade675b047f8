// The atom for narrow types and tf32 on Hopper: wgmma, with both operands read from shared memory.
//
// Tensor cores truncate as they add, and keep only about 14 bits of fp8 sums. Where that would show, the atom promotes:
// it starts each 128 bytes of K from zero, and adds the result to its totals with ordinary arithmetic. That is
// also where scales for blocks of K come in.
//
// Operands may come as planes. A complex product is then four real ones, and each of those is three if the numbers are
// split: high times low, low times high, and high times high.
//
// Only 16-bit tiles may be M- or N-major. A tile of tf32 that is M-major goes through registers instead, as packed
// weights do.
#pragma once

#include "decoder.hpp"

namespace gemmsmith::kernels {

template <class Config>
class WarpgroupMap {
 public:
  static constexpr int blocks = Config::spec.rows.size() / 16 / Config::spec.warps_m;  // of 64 rows
  static constexpr int rows = 2 * blocks;
  static constexpr int columns = Config::spec.space.size(Group::n) / 4;
  static constexpr int column_run = 2;

  GS_DEVICE WarpgroupMap(int warp, int lane) : warp_(warp), lane_(lane) {}

  [[nodiscard]] GS_DEVICE int row(int i) const { return first_row(i / 2) + warp_ % 4 * 16 + i % 2 * 8 + lane_ / 4; }
  [[nodiscard]] GS_DEVICE int first_column() const { return lane_ % 4 * 2; }
  static GS_DEVICE int column_step(int j) { return j / 2 * 8 + j % 2; }

  [[nodiscard]] GS_DEVICE int first_row(int block) const {
    constexpr bool one_warpgroup = Config::spec.warps_m == 4;
    return ((one_warpgroup ? 0 : warp_ / 4 * blocks) + block) * 64;
  }

 private:
  int warp_;
  int lane_;
};

template <class Config>
class WgmmaAtom : public WarpgroupMap<Config>, Config {
  using Config::spec;
  static constexpr Type a_type = spec.operands[spec.decodes() ? operand_b : operand_a].type;
  static constexpr int components = spec.planes.components;
  static constexpr bool split = spec.planes.levels == 2;
  static constexpr int tile_n = spec.space.size(Group::n);
  static constexpr int tile_k = spec.tile_k();
  static constexpr int instruction_k = 32 / bytes_of(a_type);
  using Instruction = Wgmma<a_type, spec.operands[operand_b].type, tile_n>;
  static constexpr int promoted_k = spec.promoted_k > 0 ? spec.promoted_k : 4 * instruction_k;
  using Real = Choose<spec.has_blocks(), float, SumOf<a_type>>;
  using Registers = SumOf<a_type>[tile_n / 2];

 public:
  using Map = WarpgroupMap<Config>;
  using Sum = Choose<components == 2, Complex<float>, Real>;

  static constexpr bool lags = !spec.promotes() && !spec.transposes_in_registers() && !spec.decodes();
  static constexpr bool loads_linger = false;  // those that fed a finished wgmma have ended

  GS_DEVICE WgmmaAtom(int warp, int lane) : Map(warp, lane) {
    if constexpr (!lags) for_sums([](Real& sum) { sum = 0; });
  }

  GS_DEVICE void multiply(SharedAddress a, SharedAddress b, bool first_step) {
    if constexpr (lags) {
      for_sums([](Real& sum) { pin_register(sum); });
      wgmma_fence();
      GS_UNROLL
      for (int k = 0; k < tile_k; k += instruction_k) {
        GS_UNROLL
        for (int i = 0; i < accumulators; ++i) issue(sums_[i], i, a, b, k, {0, 0}, !first_step || k > 0);
      }
      wgmma_commit();
      wgmma_wait<1>();
    } else if constexpr (spec.decodes()) {
      multiply_decoded(a, b);
    } else if constexpr (spec.transposes_in_registers()) {
      multiply_transposed(a, b);
    } else {
      GS_UNROLL
      for (int k = 0; k < tile_k; k += promoted_k) {
        GS_UNROLL
        for (int i = 0; i < accumulators; ++i) promote(i, a, b, k, min_of(k + promoted_k, int{tile_k}));
      }
    }
  }

  /// Waits for the last step of an atom that lags.
  GS_DEVICE void catch_up() {
    wgmma_wait<0>();
    for_sums([](Real& sum) { pin_register(sum); });
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const {
    const int place = j / 2 * 4 + i % 2 * 2 + j % 2;
    if constexpr (components == 1) {
      return sums_[i / 2][place];
    } else {
      return {sums_[i / 2 * 2][place], sums_[i / 2 * 2 + 1][place]};
    }
  }

 private:
  static constexpr int accumulators = Map::blocks * components;

  /// 0 for the high part of A or B, and 1 for the low.
  struct Levels {
    int a, b;
  };

  template <class Body>
  GS_DEVICE void for_sums(const Body& body) {
    GS_UNROLL
    for (int i = 0; i < accumulators * tile_n / 2; ++i) body(sums_[i / (tile_n / 2)][i % (tile_n / 2)]);
  }

  /// A's fragments for a step, by instructions along K and then by blocks.
  static constexpr int fragment_count = Map::blocks * tile_k / instruction_k;
  using Fragments = u32[fragment_count][4];

  GS_DEVICE void multiply_transposed(SharedAddress a, SharedAddress b) {
    Fragments fragments;
    GS_UNROLL
    for (int f = 0; f < fragment_count; ++f) {
      GS_UNROLL
      for (int i = 0; i < 4; ++i) {
        fragments[f][i] =
            load_shared<u32>(a + input_offset<Config, operand_a>(this->row(0), this->first_column() / 2,
                                                                 f % Map::blocks * 64 + i % 2 * 8,
                                                                 f / Map::blocks * instruction_k + i / 2 * 4));
      }
    }
    issue_from_registers(fragments, 0, fragment_count, b);
    catch_up();
  }

  /// Each batch of fragments is decoded while the tensor cores work on the one before. No load could pass those, so
  /// all loads come first.
  GS_DEVICE void multiply_decoded(SharedAddress a, SharedAddress b) {
    constexpr int line_terms = Decoder<Config>::line_terms;
    constexpr int batch = 4 * Map::blocks;
    Decoder<Config> lines[tile_k / line_terms][Map::blocks];
    GS_UNROLL
    for (int i = 0; i < tile_k / line_terms * Map::blocks; ++i) {
      lines[i / Map::blocks][i % Map::blocks].load(a, this->row(i % Map::blocks * 2), this->first_column() / 2,
                                                   i / Map::blocks * line_terms);
    }
    Fragments fragments;
    GS_UNROLL
    for (int first = 0; first < fragment_count; first += batch) {
      GS_UNROLL
      for (int i = first; i < first + batch; ++i) {
        const int k = i / Map::blocks * instruction_k;
        lines[k / line_terms][i % Map::blocks].decode(fragments[i], k);
      }
      GS_UNROLL
      for (int i = 4 * first; i < 4 * (first + batch); ++i) pin_register(fragments[i / 4][i % 4]);
      issue_from_registers(fragments, first, first + batch, b);
    }
    catch_up();
  }

  GS_DEVICE void issue_from_registers(Fragments& fragments, int first, int end, SharedAddress b) {
    constexpr bool transpose_b = !spec.k_major(operand_b);
    if (first == 0) for_sums([](Real& sum) { pin_register(sum); });
    wgmma_fence();
    GS_UNROLL
    for (int i = first; i < end; ++i) {
      const int column = batch_column<Config>(this->first_row(i % Map::blocks));
      Instruction::template issue_from_registers<transpose_b>(
          sums_[i % Map::blocks], fragments[i], descriptor<operand_b>(b, column, i / Map::blocks * instruction_k));
    }
    wgmma_commit();
  }

  /// The small products come first, while the sum that truncates them is small too.
  GS_DEVICE void promote(int accumulator, SharedAddress a, SharedAddress b, int first_k, int end_k) {
    Registers partial;
    wgmma_fence();
    GS_UNROLL
    for (int k = first_k; split && k < end_k; k += instruction_k) {
      issue(partial, accumulator, a, b, k, {0, 1}, k > first_k);
      issue(partial, accumulator, a, b, k, {1, 0}, true);
    }
    GS_UNROLL
    for (int k = first_k; k < end_k; k += instruction_k) {
      issue(partial, accumulator, a, b, k, {0, 0}, split || k > first_k);
    }
    wgmma_commit();
    const BlockScales<Config, Map> scales(*this, a, first_k);
    wgmma_wait<0>();
    GS_UNROLL
    for (int i = 0; i < tile_n / 2; ++i) {
      pin_register(partial[i]);
      scales.add(sums_[accumulator][i], partial[i], accumulator * 2 + i / 2 % 2, i / 4 * 2 + i % 2);
      pin_register(sums_[accumulator][i]);
    }
  }

  /// Starts the products that belong in one accumulator, which is one component of one block of rows.
  GS_DEVICE void issue(Registers& sums, int accumulator, SharedAddress a, SharedAddress b, int k, Levels levels,
                       bool accumulate) const {
    constexpr Planes planes = spec.planes;
    constexpr bool transpose_a = !spec.k_major(operand_a);
    constexpr bool transpose_b = !spec.k_major(operand_b);
    const int row = this->first_row(accumulator / components);
    GS_UNROLL
    for (int from_a = 0; from_a < components; ++from_a) {
      const int from_b = from_a ^ accumulator % components;
      const u64 x = descriptor<operand_a>(a, row, k + tile_k * planes.number(from_a, levels.a));
      const u64 y = descriptor<operand_b>(b, batch_column<Config>(row), k + tile_k * planes.number(from_b, levels.b));
      if (from_a == 1 && from_b == 1) {
        Instruction::template issue<transpose_a, transpose_b, -1>(sums, x, y, true);
      } else {
        Instruction::template issue<transpose_a, transpose_b, 1>(sums, x, y, accumulate || from_a == 1);
      }
    }
  }

  /// Describes 32 bytes of K from `k` on, for the rows of A or columns of B from `outer` on.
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

  Real sums_[accumulators][tile_n / 2];
};

}  // namespace gemmsmith::kernels
