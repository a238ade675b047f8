// Packed weights become fragments of A in registers, in the tokens' type: packing.hpp has arranged that a lane's part
// of a line is one word.
#pragma once

#include "../packing.hpp"
#include "blocks.hpp"

namespace gemmsmith::kernels {

template <class Config>
class Decoder {
  static constexpr Type packed = Config::spec.operands[operand_a].type;
  static constexpr Type type = Config::spec.operands[operand_b].type;
  static constexpr int scales = Config::spec.inputs[operand_a].scales;
  static constexpr int zeros = Config::spec.inputs[operand_a].zeros;
  static constexpr int parts = packed_line_terms(packed) / 16;  // of a line, each for one instruction
  static constexpr u32 ones = type == Type::f16 ? 0x3C003C00 : 0x3F803F80;
  static constexpr u32 minus_zeros = 0x80008000;

 public:
  static constexpr int line_terms = packed_line_terms(packed);

  /// Loads the line from term `k` on, of the tile's rows `row` and `row + 8`. `quarter` is the lane's place among four.
  GS_DEVICE void load(SharedAddress stage, int row, int quarter, int k) {
    constexpr TileLayout layout = Config::spec.operands[operand_a].layout;
    GS_UNROLL
    for (int i = 0; i < 2; ++i) {
      words_[i] =
          load_shared<Word>(stage + tile_offset<layout>(16 * quarter, row, k / line_terms * packed_line_bytes, 8 * i));
      GS_UNROLL
      for (int part = 0; part < parts; ++part) {
        if constexpr (zeros != 0)
          zeros_[i][part] = twice(-block_value<Config, zeros>(stage, row + 8 * i, k + 16 * part));
        if constexpr (scales != 0)
          scales_[i][part] = twice(block_value<Config, scales>(stage, row + 8 * i, k + 16 * part));
      }
    }
  }

  /// For the 16 terms from `k` on, which lie in that line.
  GS_DEVICE void decode(u32 (&fragment)[4], int k) const {
    const int part = k % line_terms / 16;
    GS_UNROLL
    for (int i = 0; i < 4; ++i) {
      u32 pair = pair_in(words_[i % 2], 2 * part + i / 2);
      if constexpr (zeros != 0) pair = multiply_add_pairs<type>(pair, ones, zeros_[i % 2][part]);
      if constexpr (scales != 0) pair = multiply_add_pairs<type>(pair, scales_[i % 2][part], minus_zeros);
      fragment[i] = pair;
    }
  }

 private:
  static GS_DEVICE u32 twice(float value) { return narrow_pair<type>(value, value); }

  /// An integer becomes a float by being put in the last places of a power of two, which is then taken away.
  static GS_DEVICE u32 pair_in(const Word& word, int number) {
    if constexpr (packed == Type::packed_i4) {
      constexpr u32 power = type == Type::f16 ? 0x64006400 : 0x43004300;  // 1024 or 128
      const u32 pair = and_or(word.at[number / 4] >> number % 4 * 4, 0x000F000F, power);
      return multiply_add_pairs<type>(pair, ones, minus_zeros | power | 0x00080008);
    } else {
      const u32 bytes = word.at[number / 2] >> number % 2 * 16;
      return narrow_pair<type>(value_of_byte(static_cast<u8>(bytes)), value_of_byte(static_cast<u8>(bytes >> 8)));
    }
  }

  static GS_DEVICE float value_of_byte(u8 byte) {
    if constexpr (packed == Type::packed_i8) return bit_cast<float>(0x4B000000U | byte) - (0x1p23F + 128);
    return widen < packed == Type::packed_e4m3 ? Type::e4m3 : Type::e5m2 > (byte);
  }

  Word words_[2];
  u32 zeros_[2][parts];  // the compiler merges those of one block
  u32 scales_[2][parts];
};

}  // namespace gemmsmith::kernels
