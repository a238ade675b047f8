// The passes that bring the further operations down to dense sums, or sum them where that would take too much room.
#pragma once

#include "client/harness/reference_passes.hpp"

namespace gemmsmith::harness {

/// What an input stands for at each point of its indices, where that is more than an element at some strides: it is
/// scaled, packed, gathered, triangular or seen through windows. Like `Values`, it needs no memory.
struct Derived {
  static constexpr int max_rank = 16;

  /// A point's coordinate along one index.
  struct Digit {
    i64 weight, extent;

    [[nodiscard]] GS_DEVICE i64 of(i64 point) const { return point / weight % extent; }
  };

  /// Of scales or zeros, along one index.
  struct Blocks {
    i64 length, stride;
  };

  struct Dimension {
    Digit digit;
    i64 stride, own_extent;  // of the input's array
    i64 side;
    Blocks scales, zeros;
    Digit tap;  // of extent 1 where there is no window
    i64 step, dilation, padding;
    bool gathered, packed;
  };

  Type type, place_type;
  Values values, diagonal, scales, zeros, places;
  i64 place_stride;
  bool scaled, shifted, triangular, unit;
  int rank;
  i64 size;
  Dimension dimensions[max_rank];

  /// Among the nibbles of a row, by the drawing in generator/kernels/packing.hpp.
  [[nodiscard]] GS_DEVICE i64 nibble_of(i64 term) const {
    const i64 line_terms = type == Type::packed_i4 ? 128 : 64;
    const i64 word = term % 8 / 2;
    const i64 pair = term % line_terms / 8;
    const i64 odd = term % 2;
    const i64 in_word = type == Type::packed_i4 ? 8 * (pair / 4) + 4 * odd + pair % 4 : 2 * (2 * pair + odd);
    return 128 * (term / line_terms) + 32 * word + in_word;
  }

  [[nodiscard]] GS_DEVICE double at(i64 point, int part) const {
    i64 offset = 0, scale_offset = 0, zero_offset = 0, side = 0, nibble = 0;
    GS_ROLLED
    for (int i = 0; i < rank; ++i) {
      const Dimension& dimension = dimensions[i];
      const i64 coordinate = dimension.digit.of(point);
      i64 place = coordinate;
      if (dimension.gathered) place = static_cast<i64>(round_to(place_type, places.at(coordinate * place_stride, 0)));
      place = place * dimension.step + dimension.tap.of(point) * dimension.dilation - dimension.padding;
      if (place < 0 || place >= dimension.own_extent) return 0;
      if (dimension.packed) nibble = nibble_of(place);
      if (!dimension.packed) offset += place * dimension.stride;
      side += coordinate * dimension.side;
      scale_offset += coordinate / dimension.scales.length * dimension.scales.stride;
      zero_offset += coordinate / dimension.zeros.length * dimension.zeros.stride;
    }
    if (side < 0) return 0;
    if (triangular && side == 0) return unit ? 1 - part : round_to(type, diagonal.at(offset, part));
    const double stored = is_packed(type) ? values.weight_at(type, offset + nibble / 2, static_cast<int>(nibble % 2))
                                          : round_to(type, values.at(offset, part));
    return (stored - (shifted ? round_to(Type::f32, zeros.at(zero_offset, 0)) : 0)) *
           (scaled ? round_to(Type::f32, scales.at(scale_offset, 0)) : 1);
  }
};

/// Writes a derived input out as packed doubles.
struct DerivePass {
  static constexpr const char* name = "derive";
  Derived input;
  double* dense;

  GS_DEVICE void operator()(Share share) const {
    const int parts = parts_of(input.type);
    for (i64 point = share.first; point < input.size; point += share.step) {
      for (int part = 0; part < parts; ++part) dense[point * parts + part] = input.at(point, part);
    }
  }
};

struct SparseRows {
  Elements row_starts, columns;
  i64 column_stride;  // in B
};

/// Sums with a thread for each output. An output's offset in A is its row.
struct SparseSumPass {
  static constexpr const char* name = "sum_sparsely";
  Factors factors;
  SparseRows rows;
  Space outputs;
  double* sums;

  GS_DEVICE void operator()(Share share) const {
    const int parts = parts_of(factors.a.type);
    for (i64 entry = share.first; entry < outputs.size * parts; entry += share.step) {
      const Offsets output = outputs.at(entry / parts);
      const auto p = static_cast<int>(entry % parts);
      const auto begin = static_cast<i64>(rows.row_starts.read_code(output.a, 0));
      const auto end = static_cast<i64>(rows.row_starts.read_code(output.a + 1, 0));
      WideSum sum{};
      for (i64 i = begin; i < end; ++i) {
        const i64 offset = output.b + static_cast<i64>(rows.columns.read_code(i, 0)) * rows.column_stride;
        for (int q = 0; q < parts; ++q) sum.add(factors.left(i, q) * factors.right(offset, q, p));
      }
      sums[entry] = sum.value();
    }
  }
};

/// Rounds results into an operand that has the outputs' strides in C.
struct StorePass {
  static constexpr const char* name = "store";
  Elements elements;
  Space outputs;
  const double* results;

  GS_DEVICE void operator()(Share share) const {
    const int parts = parts_of(elements.type);
    for (i64 output = share.first; output < outputs.size; output += share.step) {
      const i64 offset = outputs.at(output).c;
      for (int part = 0; part < parts; ++part) elements.write(offset, part, results[output * parts + part]);
    }
  }
};

}  // namespace gemmsmith::harness
