// Turns an input of f64 or c128 into planes of 8-bit residues, with the sum contiguous.
//
// A block reads its rows twice: for their norms, and then to scale, round and reduce them. Eight lanes take a row's
// terms in turn, and each stores its own side by side. That reorders the sum, but alike in both inputs, and it fills
// sectors whether the rows or the terms are contiguous.
#pragma once

#include "../functions.hpp"
#include "mode_list.hpp"

namespace gemmsmith::kernels {

template <Type T>
class ResidueKernel {
  static constexpr int components = sizeof(Stored<T>) / sizeof(double);
  static constexpr int lanes = 8;
  static constexpr int run_length = 16 / components;
  static constexpr int chunk = lanes * run_length;  // terms
  static constexpr int block_rows = ResidueArguments::block_rows;
  static constexpr int teams = ResidueArguments::threads / lanes / block_rows;  // that take a row's chunks in turn
  static constexpr int limbs = ResidueArguments::limbs;
  static constexpr int limb_bits = ResidueArguments::limb_bits;
  static constexpr int planes = plane_count(components == 2);
  using Number = Vector<double, components>;
  using Numbers = Number[run_length];

 public:
  using Arguments = ResidueArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 1;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    if (block_index() == 0 && thread_index() == 0) store_global(args.verdict, 0);
    GS_ROLLED
    for (int first = static_cast<int>(block_index()) * block_rows; first < args.rows.size;
         first += static_cast<int>(block_count()) * block_rows) {
      const int row = first + thread_index() / lanes % block_rows;
      const Scaling scaling = scaling_of(args, row);
      if (row < args.rows.size && team() == 0 && lane() == 0)
        store_global(args.scales + i64{row} * 8, 1 / scaling.factor);
      for_runs(args, row, [&](const Numbers& numbers, int place) {
        reduce(args, numbers, scaling, args.planes + i64{row} * args.pitch + place);
      });
    }
  }

 private:
  /// A row that is not finite, or whose squares leave the range, has magnitudes of zero, which the guard refuses.
  struct Scaling {
    double factor;
    bool is_zero, is_held;
  };

  static GS_DEVICE int lane() { return thread_index() % lanes; }
  static GS_DEVICE int team() { return thread_index() / lanes / block_rows; }

  /// Calls `body(numbers, their place in the row's planes)`, with zeros past the last term.
  template <class Body>
  static GS_DEVICE void for_runs(const Arguments& args, int row, const Body& body) {
    const char* const start = args.input + offsets_of(args.rows, row).at[0];
    GS_ROLLED
    for (int first = 0; first < args.pitch; first += teams * chunk) {
      sync_block();
      store_shared(shared_base() + 8 * thread_index(), offsets_of(args.terms, first + thread_index()).at[0]);
      sync_block();
      const int own = team() * chunk;
      if (row >= args.rows.size || first + own >= args.pitch) continue;
      Numbers numbers = {};
      GS_UNROLL
      for (int e = 0; e < run_length; ++e) {
        const int term = own + e * lanes + lane();
        if (first + term < args.terms.size)
          numbers[e] = bit_cast<Number>(load_global<Stored<T>>(start + load_shared<i64>(shared_base() + 8 * term)));
      }
      body(numbers, first + own + lane() * run_length);
    }
  }

  static GS_DEVICE Scaling scaling_of(const Arguments& args, int row) {
    Vector<double, 2> totals{};  // of squares and of sizes
    for_runs(args, row, [&](const Numbers& numbers, int /*place*/) {
      GS_UNROLL
      for (int e = 0; e < run_length * components; ++e) {
        const double x = numbers[e / components].at[e % components];
        totals = {{multiply_add(x, x, totals.at[0]), totals.at[1] + size_of(x)}};
      }
    });
    sync_block();
    store_shared(shared_base() + 16 * thread_index(), totals);
    sync_block();
    totals = {};
    GS_UNROLL_BY(8)
    for (int i = 0; i < teams * lanes; ++i) {
      const int thread = (i / lanes * block_rows + thread_index() / lanes % block_rows) * lanes + i % lanes;
      const auto part = load_shared<Vector<double, 2>>(shared_base() + 16 * thread);
      totals = {{totals.at[0] + part.at[0], totals.at[1] + part.at[1]}};
    }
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

  static GS_DEVICE void reduce(const Arguments& args, const Numbers& numbers, const Scaling& scaling, char* address) {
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
