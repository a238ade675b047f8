// Cuts an input of f32 or c64 into planes of high and low parts, with the sum contiguous: of f16, or where the guard
// has refused those, of tf32.
#pragma once

#include "../functions.hpp"
#include "../planes.hpp"
#include "../row_reader.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

template <Type T, Type Part>
class CutKernel {
  using Reader = RowReader<T, float>;
  using Run = typename Reader::Run;
  static constexpr int components = Reader::components;
  static constexpr int run_length = Reader::run_length;

 public:
  using Arguments = CutArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 2;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    if constexpr (Part == Type::f16) {
      Reader::for_rows(args, [&](int row) { scale_and_cut(args, row); });
    } else if (load_global<int>(args.verdict) != 0) {
      Reader::for_rows(args, [&](int row) {
        Reader::template for_runs<false>(args, row, [&](const Run& run, i64 place) { cut(args, run, 1, place); });
      });
    }
  }

 private:
  // Of a scaled row.
  static constexpr int top_exponent = 14;
  static constexpr float large = 0x1p7F;
  static constexpr float tiny = 0x1p-2F;  // below which the low part is subnormal in f16

  /// Of a row's largest element, either way. Within it a sum can take its two scales in turn.
  static constexpr int most_exponent = 48;

  /// As bits, so that a NaN is the largest of all.
  static GS_DEVICE u32 largest_size(const Arguments& args, int row) {
    u32 largest = 0;
    Reader::template for_runs<false>(args, row, [&](const Run& run, i64 /*place*/) {
      GS_UNROLL
      for (int e = 0; e < run_length * components; ++e)
        largest = max_of(largest, bit_cast<u32>(size_of(run[e / components].at[e % components])));
    });
    return Reader::over_row(largest, [](u32 x, u32 y) { return max_of(x, y); });
  }

  static GS_DEVICE void scale_and_cut(const Arguments& args, int row) {
    const u32 largest = largest_size(args, row);
    const int exponent = Format<float>::exponent_of(bit_cast<float>(largest));
    const bool is_held = max_of(exponent, -exponent) <= most_exponent;
    const float factor = Format<float>::power_of_two(is_held ? top_exponent - exponent : 0);
    RowReport report{};
    Reader::template for_runs<true>(args, row, [&](const Run& run, i64 place) {
      cut(args, run, factor, place);
      GS_UNROLL
      for (int e = 0; e < run_length; ++e) {
        bool is_large = true;
        GS_UNROLL
        for (const float x : run[e].at) {
          is_large = is_large && size_of(x) >= large / factor;
          const int is_tiny = x != 0 && size_of(x) < tiny / factor ? 1 : 0;
          report = {report.margin - is_tiny, report.has_tiny | is_tiny};
        }
        report.margin += is_large ? 1 : 0;
      }
    });
    report = Reader::over_row(report, [](RowReport x, RowReport y) {
      return RowReport{x.margin + y.margin, x.has_tiny | y.has_tiny};
    });
    if (!is_held) report = largest == 0 ? RowReport{args.terms.size, 0} : RowReport{-1, 1};
    if (!Reader::leads(args, row)) return;
    store_global(args.reports + row * i64{sizeof report}, report);
    store_global(args.scales + row * i64{sizeof(Stored<T>)}, Stored<T>{1 / factor});
  }

  static GS_DEVICE void cut(const Arguments& args, const Run& run, float factor, i64 place) {
    constexpr Planes planes{components, 2};
    constexpr int length = 16 / bytes_of(Part);
    const i64 plane_size = i64{args.rows.size} * args.pitch;
    GS_UNROLL
    for (int i = 0; i < components * run_length; i += length) {
      const int component = i / run_length;
      const float signed_factor = component == 1 && args.conjugate ? -factor : factor;
      Vector<Stored<Part>, length> parts[2];
      GS_UNROLL
      for (int e = 0; e < length; ++e) {
        const float x = run[i % run_length + e].at[component] * signed_factor;
        if constexpr (Part == Type::f16) {
          parts[0].at[e] = narrow<Part>(x);
          parts[1].at[e] = narrow<Part>(x - widen<Part>(parts[0].at[e]));
        } else {
          parts[0].at[e] = tf32_part(x, 0);
          parts[1].at[e] = tf32_part(x, 1);
        }
      }
      GS_UNROLL
      for (int level = 0; level < 2; ++level) {
        const i64 element = planes.number(component, level) * plane_size + place + i % run_length;
        store_global(args.planes + element * bytes_of(Part), parts[level]);
      }
    }
  }
};

}  // namespace gemmsmith::kernels
