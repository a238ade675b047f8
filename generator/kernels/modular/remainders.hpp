// Finishes a modular product by the Chinese remainder theorem. A sum is its residues times their weights, less the
// nearest multiple of the moduli's product. That is exact in three doubles, which are only then rounded to one.
#pragma once

#include "../finish.hpp"
#include "../row_reader.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

template <Type T, bool DeviceScalars>
class RemainderKernel {
  using Value = Stored<T>;
  using Limbs = RemainderArguments::Limbs;
  static constexpr int components = sizeof(Value) / sizeof(double);
  static constexpr int planes = plane_count(components == 2);
  static constexpr int run_length = RemainderArguments::run;

 public:
  using Arguments = RemainderArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 3;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    if (load_global<int>(args.verdict) != 0) return;
    const Scalars<Value> scalars = resolve_scalars<Value>(args, {DeviceScalars});
    GS_ROLLED
    for (int row = static_cast<int>(block_index()); row < args.rows.size; row += static_cast<int>(block_count())) {
      int batch = row;
      take_remainder(batch, args.batch_rows);
      const Vector<i64, 2> start = offsets_of(args.rows, row);
      const auto row_scale = load_global<double>(args.row_scales[operand_a] + i64{row} * 8);
      GS_ROLLED
      for (int first = thread_index() * run_length; first < args.columns.size; first += threads * run_length) {
        u32 words[planes];
        GS_UNROLL
        for (int i = 0; i < planes; ++i)
          words[i] = load_global<u32>(args.planes + (i64{i} * args.rows.size + row) * args.pitch + first);
        GS_ROLLED
        for (int column = first; column < min_of(first + run_length, args.columns.size); ++column) {
          const Vector<i64, 2> place = offsets_of(args.columns, column);
          const auto column_scale =
              load_global<double>(args.row_scales[operand_b] + (i64{batch} * args.columns.size + column) * 8);
          const Value sum = sum_of(args, words, (column - first) * 8, row_scale * column_scale);
          const Value c = scalars.reads_c ? load_global<Value>(args.c + start.at[0] + place.at[0]) : Value{};
          store_global(args.d + start.at[1] + place.at[1],
                       apply_scalars(Op::plus_c, apply_scalars(Op::times_alpha, sum, scalars, c), scalars, c));
        }
      }
    }
  }

 private:
  /// Quicker than a conversion.
  static GS_DEVICE double double_of(u32 small) { return bit_cast<double>(bit_cast<u64>(0x1p52) | small) - 0x1p52; }

  /// Of complex numbers, a modulus has the products u and v of both embeddings. Their sum gives the real part, and
  /// their difference the imaginary.
  static GS_DEVICE Value sum_of(const Arguments& args, const u32 (&words)[planes], int shift, double scale) {
    const auto residue = [&](int plane) { return double_of((words[plane] >> shift & 0xFF) ^ 0x80); };
    Limbs sums[components] = {};
    GS_UNROLL
    for (int plane = 0; plane < planes; plane += components) {
      const double u = residue(plane);
      const double v = components == 2 ? residue(plane + components - 1) : 0;
      GS_UNROLL
      for (int i = 0; i < 3 * components; ++i) {
        double& sum = sums[i / 3].at[i % 3];
        sum = multiply_add(components == 1 ? u : i < 3 ? u + v : u - v, args.weights[plane + i / 3].at[i % 3], sum);
      }
    }
    Vector<double, components> parts;
    GS_UNROLL
    for (int c = 0; c < components; ++c) parts.at[c] = nearest_to_zero(args, sums[c]) * scale;
    return bit_cast<Value>(parts);
  }

  static GS_DEVICE double nearest_to_zero(const Arguments& args, Limbs x) {
    constexpr auto base = static_cast<double>(i64{1} << Arguments::limb_bits);
    const auto round = [](double small) { return small + 0x1.8p52 - 0x1.8p52; };
    const double multiple = round(x.at[2] * args.top_reciprocal);
    GS_UNROLL
    for (int i = 0; i < 3; ++i) x.at[i] = multiply_add(-multiple, args.product.at[i], x.at[i]);
    const double carry = round(x.at[0] / base);
    return multiply_add(multiply_add(x.at[2], base, x.at[1] + carry), base, multiply_add(-carry, base, x.at[0]));
  }
};

}  // namespace gemmsmith::kernels
