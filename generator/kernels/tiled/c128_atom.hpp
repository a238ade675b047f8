// The atom for c128: one real m16n8k8 on the FP64 tensor cores is a complex product of 8 x 8 x 4.
//
//     | d.re |    | a.re  -a.im |   | b.re |
//     |      | += |             | * |      |
//     | d.im |    | a.im   a.re |   | b.im |
//
// A lane's fragment of A is just this 2 x 2 matrix, and its fragment of B is an element as it lies in memory. So every
// load is of 16 bytes, and no instruction of a quad waits for another's sums. Conjugation changes signs in the matrix.
#pragma once

#include "f64_atom.hpp"

namespace gemmsmith::kernels {

template <class Config>
class C128Atom : public WarpMap<Config> {
  static constexpr int quads = Config::spec.tile_k() / 4;
  static constexpr bool conjugate_a = Config::spec.operands[operand_a].conjugate;
  static constexpr bool conjugate_b = Config::spec.operands[operand_b].conjugate;

 public:
  using Map = WarpMap<Config>;
  using Sum = Stored<Type::c128>;
  using Map::Map;
  static constexpr bool lags = false;
  static constexpr bool loads_linger = true;

  GS_DEVICE void multiply(SharedAddress a, SharedAddress b, bool /*first_step*/) {
    GS_UNROLL
    for (int quad = 0; quad < quads; ++quad) {
      Sum ys[Map::fragments_n];
      GS_UNROLL
      for (int j = 0; j < Map::fragments_n; ++j) {
        ys[j] = load_from_quad<operand_b>(*this, b, Map::column_step(2 * j), quad);
      }
      GS_UNROLL
      for (int i = 0; i < Map::rows; ++i) {
        const Sum x = load_from_quad<operand_a>(*this, a, 8 * i, quad);
        const double matrix[4] = {x.re, conjugate_a ? copy(x.im, true) : x.im, copy(x.im, conjugate_a == conjugate_b),
                                  copy(x.re, conjugate_b)};
        GS_UNROLL
        for (int turn = 0; turn < Map::fragments_n; ++turn) {
          const int j = i % 2 == 0 ? turn : Map::fragments_n - 1 - turn;  // so one factor always stays the same
          mma_m16n8k8(sums_[i][j], matrix, {ys[j].re, ys[j].im});
        }
      }
    }
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const { return {sums_[i][j / 2][j % 2], sums_[i][j / 2][2 + j % 2]}; }

 private:
  /// If the assembler could see that a fragment holds a value twice, it would copy it anew for every instruction.
  [[nodiscard]] GS_DEVICE double copy(double x, bool negate) const {
    return bit_cast<double>(bit_cast<u64>(x) ^ hidden_zero_ ^ (negate ? u64{1} << 63 : 0));
  }

  u64 hidden_zero_ = u64{shuffle(this->lane(), 0)} * 0x100000001;
  double sums_[Map::rows][Map::fragments_n][4] = {};
};

}  // namespace gemmsmith::kernels
