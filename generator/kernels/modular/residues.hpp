// Turns an input of f64 or c128 into planes of 8-bit residues, and one of magnitudes, with the sum contiguous.
//
// A block reads its rows twice: for their norms, and then to scale, round and reduce them.
#pragma once

#include "../functions.hpp"
#include "../row_reader.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

template <Type T>
class ResidueKernel {
  using Reader = RowReader<T, double>;
  using Run = typename Reader::Run;
  static constexpr int components = Reader::components;
  static constexpr int run_length = Reader::run_length;
  static constexpr int limbs = ResidueArguments::limbs;
  static constexpr int limb_bits = ResidueArguments::limb_bits;
  static constexpr int planes = plane_count(components == 2);

 public:
  using Arguments = ResidueArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 1;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    if (block_index() == 0 && thread_index() == 0) store_global(args.verdict, 0);
    Reader::for_rows(args, [&](int row) {
      const Scaling scaling = scaling_of(args, row);
      if (Reader::leads(args, row)) store_global(args.scales + i64{row} * 8, 1 / scaling.factor);
      Reader::template for_runs<true>(
          args, row, [&](const Run& numbers, i64 place) { reduce(args, numbers, scaling, args.planes + place); });
    });
  }

 private:
  /// A row that is not finite, or whose squares leave the range, has magnitudes of zero, which the guard refuses.
  struct Scaling {
    double factor;
    bool is_zero, is_held;
  };

  static GS_DEVICE Scaling scaling_of(const Arguments& args, int row) {
    using Totals = Vector<double, 2>;  // of squares and of sizes
    Totals totals{};
    Reader::template for_runs<false>(args, row, [&](const Run& numbers, i64 /*place*/) {
      GS_UNROLL
      for (int e = 0; e < run_length * components; ++e) {
        const double x = numbers[e / components].at[e % components];
        totals = {{multiply_add(x, x, totals.at[0]), totals.at[1] + size_of(x)}};
      }
    });
    totals = Reader::over_row(totals, [](Totals x, Totals y) {
      return Totals{{x.at[0] + y.at[0], x.at[1] + y.at[1]}};
    });
    const bool is_held = totals.at[0] > 0x1p-800 && totals.at[0] < 0x1p800;
    const int exponent = is_held ? Format<double>::exponent_of(args.norm_squared / totals.at[0]) >> 1 : 0;
    return {Format<double>::power_of_two(exponent), totals.at[1] == 0, is_held};
  }

  template <class Byte>
  static GS_DEVICE void store_bytes(char* address, const Byte& byte) {
    Vector<u32, run_length / 4> words{};
    GS_UNROLL
    for (int e = 0; e < run_length; ++e) words.at[e / 4] |= (byte(e) & 0xFF) << e % 4 * 8;
    store_global(address, words);
  }

  static GS_DEVICE void reduce(const Arguments& args, const Run& numbers, const Scaling& scaling, char* address) {
    const i64 plane_bytes = i64{args.rows.size} * args.pitch;
    int parts[run_length][components * limbs];
    store_bytes(address + planes * plane_bytes, [&](int e) {
      double largest = 0;
      GS_UNROLL
      for (int c = 0; c < components; ++c) {
        const double x =
            scaling.is_held ? numbers[e].at[c] * (c == 1 && args.conjugate ? -scaling.factor : scaling.factor) : 0;
        const auto whole = static_cast<i64>(round_of(x));
        GS_UNROLL
        for (int i = 0; i < limbs; ++i)
          parts[e][c * limbs + i] =
              static_cast<int>(whole >> i * limb_bits & (i < limbs - 1 ? (1 << limb_bits) - 1 : -1));
        largest = max_of(largest, size_of(x));
      }
      return static_cast<u32>(scaling.is_zero ? 127 : min_of(static_cast<int>(largest * args.magnitude_scale), 127));
    });
    GS_ROLLED
    for (int number = 0; number < planes; ++number) {
      const Arguments::Plane& plane = args.plane[number];
      const int half = plane.modulus / 2;
      store_bytes(address + number * plane_bytes, [&](int e) {
        int sum = half + parts[e][0];
        GS_UNROLL
        for (int i = 1; i < components * limbs; ++i) sum += parts[e][i] * plane.factors[i];
        return residue_of(sum, plane.modulus, plane.reciprocal) - half;
      });
    }
  }
};

}  // namespace gemmsmith::kernels
