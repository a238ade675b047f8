// The passes that work out what D should be, from the user's own indices and in compensated double precision.
//
// A long sum with few outputs is cut into slices, so that there is work for every thread:
//
//     sums[slice][output][part]  --FoldPass-->  sums[0][output][part]  --ScalePass-->  the expected D, in place
//
// `DirectSumPass` fills `sums` with one thread for each entry. `TiledSumPass` does the same through shared memory, and
// is many times faster when both inputs have free indices.
#pragma once

#include "client/harness/passes.hpp"

namespace gemmsmith::harness {

/// A sum that keeps what each addition rounds away (Knuth's two-sum).
struct WideSum {
  double high;
  double low;

  GS_DEVICE void add(double term) {
    const double sum = high + term;
    const double taken = sum - high;
    low += (high - (sum - taken)) + (term - taken);
    high = sum;
  }

  [[nodiscard]] GS_DEVICE double value() const { return high + low; }
};

/// A and B as real factors. Part `p` of a complex product is the sum over `q` of `left(q) * right(q, p)`.
struct Factors {
  Elements a, b;
  bool conjugate_a, conjugate_b;

  [[nodiscard]] GS_DEVICE double left(i64 offset, int q) const {
    const double value = a.read(offset, q);
    return q == 1 && conjugate_a ? -value : value;
  }

  [[nodiscard]] GS_DEVICE double right(i64 offset, int q, int p) const {
    const int part = p ^ q;
    const double value = b.read(offset, part);
    const bool both_imaginary = q == 1 && part == 1;
    return both_imaginary != (part == 1 && conjugate_b) ? -value : value;
  }
};

/// The terms of every sum, and where the sums of their slices go.
struct Slices {
  Space terms;
  i64 count;
  i64 length;   // in terms; the last slice may be shorter
  i64 entries;  // in one slice of `sums`: outputs times parts
  double* sums;

  [[nodiscard]] GS_DEVICE i64 begin(i64 slice) const { return slice * length; }
  [[nodiscard]] GS_DEVICE i64 end(i64 slice) const { return kernels::min_of(begin(slice + 1), terms.size); }
};

struct DirectSumPass {
  static constexpr const char* name = "sum_directly";
  Factors factors;
  Space outputs;
  Slices slices;

  [[nodiscard]] GS_DEVICE i64 items() const { return slices.count * outputs.size; }

  GS_DEVICE void operator()(Share share) const {
    const int parts = parts_of(factors.a.type);
    for (i64 item = share.first; item < items(); item += share.step) {
      const i64 slice = item / outputs.size;
      const Offsets output = outputs.at(item - slice * outputs.size);
      for (int p = 0; p < parts; ++p) {
        WideSum sum{};
        for (i64 term = slices.begin(slice); term < slices.end(slice); ++term) {
          const Offsets at = slices.terms.at(term, output);
          for (int q = 0; q < parts; ++q) sum.add(factors.left(at.a, q) * factors.right(at.b, q, p));
        }
        slices.sums[item * parts + p] = sum.value();
      }
    }
  }
};

constexpr int block_threads = 256;

/// A textbook tiled product of real matrices, in which a complex problem has twice the columns and twice the terms.
/// A block is 16 x 16 threads, each with 4 x 4 sums.
struct TiledSumPass {
  static constexpr const char* name = "sum_in_tiles";
  static constexpr int lanes = 16;  // threads along a side of the block, and terms in a step
  static constexpr int reach = 4;
  static constexpr int side = lanes * reach;

  Factors factors;
  Space rows, columns, batches;  // B's strides are zero in the rows, and A's in the columns
  Slices slices;

  struct Tile {
    i64 first_row, first_column, slice;
    Offsets batch;
  };

  struct Shared {
    Tile tile;
    Offsets row[side], column[side];
    double left[lanes][side + 1], right[lanes][side + 1];  // padded against bank conflicts
  };

  struct Private {
    WideSum sums[reach * reach];
  };

  [[nodiscard]] GS_DEVICE int shift() const { return parts_of(factors.a.type) - 1; }  // from elements to parts
  [[nodiscard]] GS_DEVICE i64 real_columns() const { return columns.size << shift(); }
  [[nodiscard]] GS_DEVICE i64 row_tiles() const { return ceil_div<i64>(rows.size, side); }
  [[nodiscard]] GS_DEVICE i64 column_tiles() const { return ceil_div<i64>(real_columns(), side); }
  [[nodiscard]] GS_DEVICE i64 tiles() const { return row_tiles() * column_tiles() * batches.size * slices.count; }

  /// `share` is the block's. `each_thread(body)` calls `body(thread, its Private)` on every thread, then waits for all.
  template <class EachThread>
  GS_DEVICE void operator()(Share share, Shared& shared, const EachThread& each_thread) const {
    for (i64 index = share.first; index < tiles(); index += share.step) {
      each_thread([&](int thread, Private&) {
        if (thread == 0) shared.tile = tile_at(index);
      });
      const Tile& tile = shared.tile;
      each_thread([&](int thread, Private& mine) { start(tile, thread, shared, mine); });
      for (i64 term = slices.begin(tile.slice) << shift(); term < slices.end(tile.slice) << shift(); term += lanes) {
        each_thread([&](int thread, Private&) { stage(tile, term, thread, shared); });
        each_thread([&](int thread, Private& mine) { multiply(thread, shared, mine); });
      }
      each_thread([&](int thread, Private& mine) { store(tile, thread, shared, mine); });
    }
  }

  [[nodiscard]] GS_DEVICE Tile tile_at(i64 index) const {
    const i64 plane = index / row_tiles() / column_tiles();
    return {index % row_tiles() * side, index / row_tiles() % column_tiles() * side, plane / batches.size,
            batches.at(plane % batches.size)};
  }

  /// Rows and columns past the end repeat the last one, and are never stored.
  GS_DEVICE void start(const Tile& tile, int thread, Shared& shared, Private& mine) const {
    mine = {};
    if (thread >= side) return;
    shared.row[thread] = rows.at(kernels::min_of(tile.first_row + thread, rows.size - 1), tile.batch);
    shared.column[thread] =
        columns.at(kernels::min_of(tile.first_column + thread, real_columns() - 1) >> shift(), tile.batch);
  }

  GS_DEVICE void stage(const Tile& tile, i64 first_term, int thread, Shared& shared) const {
    const int lane = thread % lanes;
    const i64 term = (first_term + lane) >> shift();
    const bool inside = term < slices.end(tile.slice);
    const Offsets at = slices.terms.at(inside ? term : 0);
    const int q = lane & shift();
    for (int i = thread / lanes; i < side; i += lanes) {
      shared.left[lane][i] = inside ? factors.left(shared.row[i].a + at.a, q) : 0;
      shared.right[lane][i] = inside ? factors.right(shared.column[i].b + at.b, q, i & shift()) : 0;
    }
  }

  static GS_DEVICE void multiply(int thread, const Shared& shared, Private& mine) {
    double step[reach * reach] = {};
    GS_ROLLED
    for (int k = 0; k < lanes; ++k) {
      GS_UNROLL
      for (int i = 0; i < reach * reach; ++i) {
        step[i] += shared.left[k][row_of(thread, i)] * shared.right[k][column_of(thread, i)];
      }
    }
    GS_UNROLL
    for (int i = 0; i < reach * reach; ++i) mine.sums[i].add(step[i]);
  }

  GS_DEVICE void store(const Tile& tile, int thread, const Shared& shared, const Private& mine) const {
    GS_UNROLL
    for (int i = 0; i < reach * reach; ++i) {
      const int row = row_of(thread, i);
      const int column = column_of(thread, i);
      if (tile.first_row + row >= rows.size || tile.first_column + column >= real_columns()) continue;
      const i64 output = shared.row[row].expected + shared.column[column].expected - tile.batch.expected;
      slices.sums[tile.slice * slices.entries + (output << shift()) + (column & shift())] = mine.sums[i].value();
    }
  }

  /// Where in the tile a thread's sum `i` lies.
  static GS_DEVICE int row_of(int thread, int i) { return thread % lanes + i % reach * lanes; }
  static GS_DEVICE int column_of(int thread, int i) { return thread / lanes + i / reach * lanes; }
};

struct FoldPass {
  static constexpr const char* name = "fold";
  double* sums;
  const double* addends;
  i64 count;

  GS_DEVICE void operator()(Share share) const {
    for (i64 item = share.first; item < count; item += share.step) sums[item] += addends[item];
  }
};

struct Complex {
  double real, imaginary;
};

/// Turns each sum into `scale_d * activation(alpha * sum + beta * C + bias)`. What has no origin is not read.
struct ScalePass {
  static constexpr const char* name = "scale";
  Elements c, bias;
  Space outputs;
  Complex alpha, beta;
  Activation activation;
  double scale_d;
  double* sums;
  bool hermitian;
  i64 first_side;

  [[nodiscard]] GS_DEVICE i64 items() const { return outputs.size; }

  GS_DEVICE void operator()(Share share) const {
    const int parts = parts_of(c.type);
    for (i64 output = share.first; output < outputs.size; output += share.step) {
      double* sum = sums + output * parts;
      const Offsets at =
          c.origin != nullptr || bias.origin != nullptr ? outputs.at(output, {.side = first_side}) : Offsets{};
      Complex addend = read(c, at.c);
      if (hermitian && at.side == 0) addend.imaginary = 0;
      const Complex third = read(bias, at.bias);
      if (is_integer(c.type)) {
        const u64 total = wrapped(alpha.real) * wrapped(sum[0]) + wrapped(beta.real) * wrapped(addend.real);
        sum[0] = activated(value_of(Type::i32, total + wrapped(third.real)));
        continue;
      }
      const Complex first = times(alpha, {sum[0], parts == 2 ? sum[1] : 0});
      const Complex second = times(beta, addend);
      sum[0] = scale_d * activated(first.real + second.real + third.real);
      if (parts == 2) sum[1] = first.imaginary + second.imaginary + third.imaginary;
    }
  }

  [[nodiscard]] GS_DEVICE double activated(double x) const {
    switch (activation) {
      case Activation::relu: return x < 0 ? 0 : x;
      case Activation::gelu: return x / 2 * (1 + tanh(sqrt(2 / 0x1.921FB54442D18p1) * (x + 0.044715 * x * x * x)));
      case Activation::silu: return x / (1 + exp(-x));
      default: return x;
    }
  }

  static GS_DEVICE Complex read(const Elements& elements, i64 offset) {
    if (elements.origin == nullptr) return {};
    return {elements.read(offset, 0), parts_of(elements.type) == 2 ? elements.read(offset, 1) : 0};
  }

  static GS_DEVICE u64 wrapped(double whole) { return code_of(Type::i32, whole); }

  static GS_DEVICE Complex times(Complex x, Complex y) {
    return {x.real * y.real - x.imaginary * y.imaginary, x.real * y.imaginary + x.imaginary * y.real};
  }
};

}  // namespace gemmsmith::harness
