// Where packed weights lie. This is version 1 of a format that users store, so it never changes.
//
// A row is a run of *lines* of 64 bytes, each of 128 weights of 4 bits or of 64 of 8. Tensor cores take the terms
// 8p + 2q and 8p + 2q + 1 from lane q of four, so all that one lane needs of a line is in one word of 16 bytes:
//
//     bytes     0 to 15              16 to 31       32 to 47       48 to 63
//     terms     0 1 8 9 16 17 ...    2 3 10 11 ...  4 5 12 13 ...  6 7 14 15 ...
//
// Among the nibbles of four bytes the even terms come first, so that one mask leaves a pair in the halves of a
// register. An integer is stored with half of its range added.
#pragma once

#include "type.hpp"

namespace gemmsmith::kernels {

constexpr int packed_line_bytes = 64;

GS_CONSTEXPR int packed_bits(Type type) { return type == Type::packed_i4 ? 4 : 8; }
GS_CONSTEXPR int packed_line_terms(Type type) { return 8 * packed_line_bytes / packed_bits(type); }

GS_CONSTEXPR i64 packed_row_bytes(Type type, i64 terms) {
  return ceil_div<i64>(terms, packed_line_terms(type)) * packed_line_bytes;
}

/// Of a term's lowest bit, from the start of its row.
GS_CONSTEXPR i64 packed_bit_of(Type type, i64 term) {
  const int within = static_cast<int>(term % packed_line_terms(type));
  const int pair = within / 8;
  const int in_word =
      packed_bits(type) == 4 ? pair / 4 * 32 + within % 2 * 16 + pair % 4 * 4 : pair * 16 + within % 2 * 8;
  return term / packed_line_terms(type) * 8 * packed_line_bytes + within / 2 % 4 * 128 + in_word;
}

}  // namespace gemmsmith::kernels
