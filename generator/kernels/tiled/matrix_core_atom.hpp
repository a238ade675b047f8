// The atom on AMD's matrix cores: MFMA or WMMA with results of 16 x 16, as the spec's `instruction` describes it.
//
// A wave is `groups` groups of 16 lanes. The instruction gives a lane sums of one column, so B and A change places in
// it, and a lane then holds neighbouring columns of one row, which it can store together:
//
//                 group 0   group 1   group 2   group 3
//     lane 0    | s s s s | s s s s | s s s s | s s s s |
//     lane 1    | s s s s | s s s s | s s s s | s s s s |
//       ...
//
// A sum may take its terms in any order, provided that A and B agree. Each lane therefore takes a run of at least 16
// bytes of K, and deals it out to as many instructions as it lasts for. A complex product is four real ones, and
// conjugation only changes their signs.
#pragma once

#include "../numbers.hpp"
#include "layout.hpp"

namespace gemmsmith::kernels {

/// As warp_map.hpp, with groups of 16 columns.
template <class Config>
class WaveMap {
  static constexpr int warps_n = Config::spec.warps_n;

 public:
  static constexpr int groups = warp_threads / 16;
  static constexpr int fragments_m = Config::spec.rows.size() / 16 / Config::spec.warps_m;
  static constexpr int fragments_n = Config::spec.space.size(Group::n) / 16 / warps_n;
  static constexpr int column_run = 16 / groups;
  static constexpr int rows = fragments_m;
  static constexpr int columns = column_run * fragments_n;

  GS_DEVICE WaveMap(int warp, int lane)
      : warp_row_(warp / warps_n * fragments_m * 16), warp_column_(warp % warps_n * 16), lane_(lane) {}

  [[nodiscard]] GS_DEVICE int row(int i) const { return warp_row_ + i * 16 + lane_ % 16; }
  [[nodiscard]] GS_DEVICE int first_column() const { return warp_column_ + group() * column_run; }
  static GS_DEVICE int column_step(int j) { return j / column_run * 16 * warps_n + j % column_run; }

  [[nodiscard]] GS_DEVICE int group() const { return lane_ / 16; }

  /// The row of A's tile, or the column of B's, that this lane brings to its first fragment.
  template <Operand O>
  [[nodiscard]] GS_DEVICE int first_outer() const {
    if constexpr (O == operand_a) return row(0);
    // Where the groups take the instruction's results in turn, shuffling its input puts them back in runs.
    constexpr bool interleaves = Config::spec.instruction.interleaves_sums;
    const int place = lane_ % 16;
    const int column = interleaves ? place % groups * column_run + place / groups : place;
    return batch_column<Config>(warp_row_) + warp_column_ + column;
  }

 private:
  int warp_row_;
  int warp_column_;
  int lane_;
};

template <class Config>
class MatrixCoreAtom : public WaveMap<Config>, Config {
  using Config::spec;
  static constexpr Type type_a = spec.operands[operand_a].type;
  static constexpr Type type_b = spec.operands[operand_b].type;
  static constexpr int components = is_complex(type_a) ? 2 : 1;
  static constexpr int factors = spec.instruction.factors;
  static constexpr int instruction_k = spec.instruction.k;
  static constexpr int run = spec.instruction.run(type_a);
  static constexpr int run_instructions = run / factors;
  static constexpr int tile_k = spec.tile_k();

 public:
  using Map = WaveMap<Config>;
  using Sum = SumOf<type_a>;
  using Map::Map;
  static constexpr bool lags = false;
  static constexpr bool loads_linger = true;

  GS_DEVICE void multiply(SharedAddress a, SharedAddress b, bool /*first_step*/) {
    GS_UNROLL
    for (int k = 0; k < tile_k; k += run_instructions * instruction_k) {
      if constexpr (warp_threads == 32) fence_schedule();  // where fragments take twice the registers
      Fragment a_fragments[Map::fragments_m];
      GS_UNROLL
      for (int i = 0; i < Map::fragments_m; ++i) a_fragments[i] = load<operand_a>(a, 16 * i, k);
      GS_UNROLL
      for (int j = 0; j < Map::fragments_n; ++j) {
        const Fragment b_fragment = load<operand_b>(b, Map::column_step(j * Map::column_run), k);
        GS_UNROLL
        for (int part = 0; part < run_instructions; ++part) add_products(j, part, a_fragments, b_fragment);
      }
    }
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const {
    const auto& sums = sums_[i][j / Map::column_run];
    const int place = j % Map::column_run;
    if constexpr (components == 1) {
      return static_cast<Sum>(sums[0][place]);
    } else {
      return {sums[0][place], sums[1][place]};
    }
  }

 private:
  static GS_CONSTEXPR Type real_type(Type type) {
    return type == Type::c64 ? Type::f32 : type == Type::c128 ? Type::f64 : type;
  }

  static GS_CONSTEXPR auto real_sum() {
    if constexpr (type_a == Type::i8) {
      return 0;
    } else {
      return SumOf<real_type(type_a)>{};
    }
  }

  using Element = Stored<type_a>;
  using Sums = Registers<decltype(real_sum()), Map::column_run>;

  /// A lane's run: what it brings to each instruction.
  using Factor = RawBytes<factors * sizeof(Element)>;
  using Fragment = Vector<Factor, run_instructions>;

  /// Narrow elements across K would each take a register for their address. But where a lane's place and the step have
  /// no bits in common, the step only flips bits within a line, and so in few ways.
  template <Operand O>
  static GS_DEVICE u32 offset_in(u32 outer, u32 k, u32 outer_step, u32 k_step) {
    constexpr TileLayout layout = spec.operands[O].layout;
    constexpr bool apart = O == operand_b || (Map::fragments_m & (Map::fragments_m - 1)) == 0;
    if constexpr (spec.k_major(O) || sizeof(Element) > 2 || !apart) {
      return input_offset<Config, O>(outer, k, outer_step, k_step);
    } else {
      constexpr u32 in_line = layout.line_bytes - 1;
      const u32 step = tile_offset<layout>(outer_step, k_step);
      return (tile_offset<layout>(outer, k) ^ (step & in_line)) + (step & ~in_line);
    }
  }

  template <Operand O>
  [[nodiscard]] GS_DEVICE Fragment load(SharedAddress tile, int outer_step, int k_step) const {
    constexpr bool k_major = spec.k_major(O);
    constexpr int together = k_major ? sizeof(Word) / sizeof(Element) : 1;
    const int k = factors == instruction_k ? 0 : this->group() * run;  // on RDNA 3, every group brings all of K
    Vector<RawBytes<together * sizeof(Element)>, run / together> parts;
    GS_UNROLL
    for (int i = 0; i < run / together; ++i) {
      const u32 offset = offset_in<O>(this->template first_outer<O>(), k, outer_step, k_step + i * together);
      parts.at[i] = load_shared<RawBytes<together * sizeof(Element)>>(tile + offset);
    }
    return bit_cast<Fragment>(parts);
  }

  template <class Operands>
  static GS_DEVICE void add_product(Sums& sums, const Operands& a, const Operands& b) {
    multiply_16x16<real_type(type_b), real_type(type_a), instruction_k>(sums, b, a);
  }

  GS_DEVICE void add_products(int j, int part, const Fragment (&a)[Map::fragments_m], const Fragment& b) {
    if constexpr (components == 1) {
      GS_UNROLL
      for (int i = 0; i < Map::fragments_m; ++i) add_product(sums_[i][j][0], a[i].at[part], b.at[part]);
    } else {
      // All signs go to B's one fragment, and none to A's many.
      constexpr bool conjugate_a = spec.operands[operand_a].conjugate;
      constexpr bool conjugate_b = spec.operands[operand_b].conjugate;
      const Element y = conjugate_if(conjugate_b, bit_cast<Element>(b.at[part]));
      GS_UNROLL
      for (int i = 0; i < Map::fragments_m; ++i) {
        const auto x = bit_cast<Element>(a[i].at[part]);
        add_product(sums_[i][j][0], x.re, y.re);
        add_product(sums_[i][j][1], x.re, y.im);
        add_product(sums_[i][j][0], x.im, conjugate_a ? y.im : -y.im);
        add_product(sums_[i][j][1], x.im, conjugate_a ? -y.re : y.re);
      }
    }
  }

  Sums sums_[Map::fragments_m][Map::fragments_n][components] = {};
};

}  // namespace gemmsmith::kernels
