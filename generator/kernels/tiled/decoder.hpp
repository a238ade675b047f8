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
  static constexpr int line_terms = packed_line_terms(packed);
  static constexpr u32 ones = type == Type::f16 ? 0x3C003C00 : 0x3F803F80;
  static constexpr u32 minus_zeros = 0x80008000;

 public:
  /// For 16 terms from `k` on, of the tile's rows `row` and `row + 8`. `quarter` is the lane's place among four.
  static GS_DEVICE void decode(u32 (&fragment)[4], SharedAddress stage, int row, int quarter, int k) {
    constexpr TileLayout layout = Config::spec.operands[operand_a].layout;
    GS_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int own_row = row + i % 2 * 8;
      const u32 offset = tile_offset<layout>(16 * quarter, row, k / line_terms * packed_line_bytes, i % 2 * 8);
      u32 pair = pair_in(load_shared<Word>(stage + offset), k % line_terms / 8 + i / 2);
      if constexpr (zeros != 0)
        pair = multiply_add_pairs<type>(pair, ones, twice(-block_value<Config, zeros>(stage, own_row, k)));
      if constexpr (scales != 0)
        pair = multiply_add_pairs<type>(pair, twice(block_value<Config, scales>(stage, own_row, k)), minus_zeros);
      fragment[i] = pair;
    }
  }

 private:
  static GS_DEVICE u32 twice(float value) { return narrow_pair<type>(value, value); }

  /// An integer becomes a float by being put in the last places of a power of two, which is then taken away.
  static GS_DEVICE u32 pair_in(const Word& word, int number) {
    if constexpr (packed == Type::packed_i4) {
      constexpr u32 power = type == Type::f16 ? 0x64006400 : 0x43004300;  // 1024 or 128
      const u32 pair = (word.at[number / 4] >> number % 4 * 4 & 0x000F000F) | power;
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
};

}  // namespace gemmsmith::kernels
