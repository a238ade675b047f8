// The atom on the FP64 tensor cores: mma.sync m16n8k8, for f64, and for f32 and c64 widened in registers.
//
// A complex product is four real ones, and conjugation only changes their signs.
#pragma once

#include "../numbers.hpp"
#include "warp_map.hpp"

namespace gemmsmith::kernels {

/// This lane's element among eight rows or columns and one quad, which is four values of K. A sum may take its terms in
/// any order, and in this one a warp's loads touch every bank once, whether the tile's lines run along K or across it.
template <Operand O, class Config>
GS_DEVICE auto load_from_quad(const WarpMap<Config>& map, SharedAddress tile, int outer_step, int quad) {
  constexpr Type type = Config::spec.operands[O].type;
  constexpr int quads = sizeof(Stored<type>) == 8 && Config::spec.tile_k() % 16 == 0 ? 4 : 2;  // shuffled together
  const int lane = map.lane();
  const int k = (lane & 1) * 3 ^ (lane >> 1 & 1) * (quads == 4 ? 12 : 5) ^ (quad % 2 + quad % quads / 2 * 4);
  const int outer = map.template first_outer<O>() + lane / 4;
  return load_shared<Stored<type>>(tile + input_offset<Config, O>(outer, k, outer_step, quad / quads * quads * 4));
}

template <class Config>
class F64Atom : public WarpMap<Config>, Config {
  using Config::spec;
  static constexpr Type type = spec.operands[operand_a].type;
  static constexpr int components = is_complex(type) ? 2 : 1;
  static constexpr int tile_k = spec.tile_k();

 public:
  using Map = WarpMap<Config>;
  using Sum = Stored<type>;
  using Map::Map;
  static constexpr bool lags = false;
  static constexpr bool loads_linger = true;

  GS_DEVICE void multiply(SharedAddress a, SharedAddress b, bool /*first_step*/) {
    GS_UNROLL
    for (int quad = 0; quad < tile_k / 4; quad += 2) {
      Fragment<4> a_fragments[Map::fragments_m];
      GS_UNROLL
      for (int i = 0; i < 4 * Map::fragments_m; ++i) {
        load<operand_a>(a_fragments[i / 4], i % 4, a, i / 4 * 16 + i % 2 * 8, quad + i % 4 / 2);
      }
      GS_UNROLL
      for (int j = 0; j < Map::fragments_n; ++j) {
        Fragment<2> b_fragment;
        load<operand_b>(b_fragment, 0, b, Map::column_step(2 * j), quad);
        load<operand_b>(b_fragment, 1, b, Map::column_step(2 * j), quad + 1);
        add_products(j, a_fragments, b_fragment);
      }
    }
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const {
    const auto& sums = sums_[i / 2][j / 2];
    const int place = i % 2 * 2 + j % 2;
    if constexpr (components == 1) {
      return static_cast<Sum>(sums[0][place]);
    } else {
      return {static_cast<float>(sums[0][place]), static_cast<float>(sums[1][place])};
    }
  }

 private:
  template <int Count>
  using Fragment = double[components][Count];

  template <Operand O, int Count>
  GS_DEVICE void load(Fragment<Count>& fragment, int place, SharedAddress tile, int outer_step, int quad) const {
    constexpr bool conjugate = spec.operands[O].conjugate;
    const Sum value = conjugate_if(conjugate, load_from_quad<O>(*this, tile, outer_step, quad));
    if constexpr (components == 1) {
      fragment[0][place] = value;
    } else {
      fragment[0][place] = value.re;
      fragment[1][place] = value.im;
    }
  }

  GS_DEVICE void add_products(int j, const Fragment<4> (&a)[Map::fragments_m], const Fragment<2>& b) {
    GS_UNROLL
    for (int i = 0; i < Map::fragments_m; ++i) {
      mma_m16n8k8(sums_[i][j][0], a[i][0], b[0]);
      if constexpr (components == 2) mma_m16n8k8(sums_[i][j][1], a[i][0], b[1]);
    }
    if constexpr (components == 2) {
      const double negated[2] = {-b[1][0], -b[1][1]};
      GS_UNROLL
      for (int i = 0; i < Map::fragments_m; ++i) {
        mma_m16n8k8(sums_[i][j][0], a[i][1], negated);
        mma_m16n8k8(sums_[i][j][1], a[i][1], b[0]);
      }
    }
  }

  Fragment<4> sums_[Map::fragments_m][Map::fragments_n] = {};
};

}  // namespace gemmsmith::kernels
