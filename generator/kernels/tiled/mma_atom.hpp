// The atom for narrow types and tf32 on every GPU since Ampere: mma.sync m16n8, on fragments that ldmatrix loads.
//
// Counted in bytes, the instruction is the same for all these types: it takes 32 bytes of K, and a register holds 4.
#pragma once

#include "../numbers.hpp"
#include "warp_map.hpp"

namespace gemmsmith::kernels {

template <class Config>
class MmaAtom : public WarpMap<Config> {
  static constexpr TiledSpec spec = Config::spec;
  static constexpr Type a_type = spec.operands[operand_a].type;
  static constexpr Type b_type = spec.operands[operand_b].type;
  static constexpr int word = 16 / bytes_of(a_type);  // in elements
  static constexpr int tile_k = spec.tile_k();

 public:
  using Map = WarpMap<Config>;
  using Sum = SumOf<a_type>;
  using Map::Map;
  static constexpr bool lags = false;
  static constexpr bool loads_linger = true;

  GS_DEVICE void multiply(SharedAddress a, SharedAddress b, bool /*first_step*/) {
    if constexpr (is_fp8(a_type)) {
      // The instruction's own sums keep too few bits to be carried far.
      GS_UNROLL
      for (int k = 0; k < tile_k; k += 128) {
        Sums partial = {};
        add_products(partial, a, b, k, min_of(k + 128, int{tile_k}));
        GS_UNROLL
        for (int i = 0; i < Map::rows * Map::columns; ++i) element(sums_, i) += element(partial, i);
      }
    } else {
      add_products(sums_, a, b, 0, tile_k);
    }
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const { return sums_[i / 2][j / 2][i % 2 * 2 + j % 2]; }

 private:
  using Sums = Sum[Map::fragments_m][Map::fragments_n][4];

  static GS_DEVICE Sum& element(Sums& sums, int i) {
    return sums[i / 4 / Map::fragments_n][i / 4 % Map::fragments_n][i % 4];
  }

  GS_DEVICE void add_products(Sums& sums, SharedAddress a, SharedAddress b, int first_k, int end_k) const {
    GS_UNROLL
    for (int k = first_k; k < end_k; k += 2 * word) {
      u32 a_fragments[Map::fragments_m][4];
      GS_UNROLL
      for (int i = 0; i < Map::fragments_m; ++i) load<operand_a>(a_fragments[i], a, 16 * i, k);
      GS_UNROLL
      for (int j = 0; j + 1 < Map::fragments_n; j += 2) add_columns<2>(sums, j, a_fragments, b, k);
      if constexpr (Map::fragments_n % 2 != 0) add_columns<1>(sums, Map::fragments_n - 1, a_fragments, b, k);
    }
  }

  /// Loads `Count` matrices of 8 rows or columns by one word of K: a fragment of A, or one or two of B.
  template <Operand O, int Count>
  GS_DEVICE void load(u32 (&matrices)[Count], SharedAddress tile, int outer_step, int k_step) const {
    constexpr bool k_major = spec.k_major(O);
    const auto outer_of = [](int m) { return O == operand_a ? m % 2 * 8 : Map::column_step(m / 2 * 2); };
    const auto k_of = [](int m) { return (O == operand_a ? m / 2 : m % 2) * word; };
    const int lane = this->lane();
    const int first = this->template first_outer<O>();
    if constexpr (k_major || word == 8) {
      const int outer = first + outer_of(lane / 8) + (k_major ? lane % 8 : 0);
      const int k = k_of(lane / 8) + (k_major ? 0 : lane % 8);
      load_matrices<Count, !k_major>(matrices, tile + input_offset<Config, O>(outer, k, outer_step, k_step));
    } else {
      static_assert(word == 4, "8-bit tiles are K-major");
      GS_UNROLL
      for (int m = 0; m < Count; ++m) {
        matrices[m] = load_shared<u32>(
            tile + input_offset<Config, O>(first + lane / 4, lane % 4, outer_step + outer_of(m), k_step + k_of(m)));
      }
    }
    if constexpr (a_type == Type::f32) {
      GS_UNROLL
      for (u32& bits : matrices) bits = round_to_tf32(bits);
    }
  }

  template <int Fragments>
  GS_DEVICE void add_columns(Sums& sums, int j, const u32 (&a)[Map::fragments_m][4], SharedAddress tile, int k) const {
    u32 b[2 * Fragments];
    load<operand_b>(b, tile, Map::column_step(2 * j), k);
    GS_UNROLL
    for (int i = 0; i < Fragments * Map::fragments_m; ++i) {
      const int fragment = i / Map::fragments_m;
      mma_m16n8<a_type, b_type>(sums[i % Map::fragments_m][j + fragment], a[i % Map::fragments_m],
                                {b[2 * fragment], b[2 * fragment + 1]});
    }
  }

  Sums sums_ = {};
};

}  // namespace gemmsmith::kernels
