// The atom for narrow types and tf32 on every GPU since Ampere: mma.sync m16n8, on fragments that ldmatrix loads.
//
// Counted in bytes, the instruction is the same for all these types: it takes 32 bytes of K, and a register holds 4.
#pragma once

#include "decoder.hpp"
#include "warp_map.hpp"

namespace gemmsmith::kernels {

template <class Config>
class MmaAtom : public WarpMap<Config>, Config {
  using Config::spec;
  static constexpr Type a_type = spec.operands[spec.decodes() ? operand_b : operand_a].type;
  static constexpr Type b_type = spec.operands[operand_b].type;
  static constexpr int word = 16 / bytes_of(a_type);  // in elements
  static constexpr int tile_k = spec.tile_k();

 public:
  using Map = WarpMap<Config>;
  using Sum = Choose<spec.has_blocks(), float, SumOf<a_type>>;
  using Map::Map;
  static constexpr bool lags = false;
  static constexpr bool loads_linger = true;

  GS_DEVICE void multiply(SharedAddress a, SharedAddress b, bool /*first_step*/) {
    if constexpr (spec.promotes()) {
      constexpr int promoted_k = spec.promoted_k > 0 ? spec.promoted_k : 8 * word;
      GS_UNROLL
      for (int k = 0; k < tile_k; k += promoted_k) {
        Sums partial = {};
        add_products(partial, a, b, k, min_of(k + promoted_k, int{tile_k}));
        const BlockScales<Config, Map> scales(*this, a, k);
        GS_UNROLL
        for (int e = 0; e < Map::rows * Map::columns; ++e) {
          const int i = e / Map::columns;
          const int j = e % Map::columns;
          scales.add(element(sums_, i, j), element(partial, i, j), i, j);
        }
      }
    } else {
      add_products(sums_, a, b, 0, tile_k);
    }
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const { return element(sums_, i, j); }

 private:
  using Sums = SumOf<a_type>[Map::fragments_m][Map::fragments_n][4];

  template <class Grid>
  static GS_DEVICE auto& element(Grid& sums, int i, int j) {
    return sums[i / 2][j / 2][i % 2 * 2 + j % 2];
  }

  GS_DEVICE void add_products(Sums& sums, SharedAddress a, SharedAddress b, int first_k, int end_k) const {
    Decoder<Config> decoders[Map::fragments_m];
    GS_UNROLL
    for (int k = first_k; k < end_k; k += 2 * word) {
      u32 a_fragments[Map::fragments_m][4];
      GS_UNROLL
      for (int i = 0; i < Map::fragments_m; ++i) {
        if constexpr (spec.decodes()) {
          if (k % Decoder<Config>::line_terms == 0) decoders[i].load(a, this->row(2 * i), this->lane() % 4, k);
          decoders[i].decode(a_fragments[i], k);
        } else {
          load<operand_a>(a_fragments[i], a, 16 * i, k);
        }
      }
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

  Sum sums_[Map::fragments_m][Map::fragments_n][4] = {};
};

}  // namespace gemmsmith::kernels
