// A CSR matrix times a dense one.
//
// Rows and nonzeros count alike as work, and their sequence is cut into equal *spans*, so skewed rows are shared out
// evenly. A row belongs to the span in which it starts. A block stages a span's nonzeros in shared memory, and its
// teams of lanes then take the rows in turn. A long row is left until last, when all the teams share it. No row leaves
// its block, so nothing passes through workspace, and every sum has a fixed order.
#pragma once

#include "addressing.hpp"
#include "finish.hpp"
#include "sparse_spec.hpp"

namespace gemmsmith::kernels {

template <class Config>
class SparseKernel {
  static constexpr SparseSpec spec = Config::spec;
  static constexpr int vector = spec.vector;
  static constexpr int lanes = spec.lanes;
  static constexpr int teams = SparseSpec::threads / lanes;
  static constexpr int span = spec.span;
  static constexpr int long_row = SparseSpec::long_row;
  static constexpr int long_slots = span / long_row + 1;
  using Value = Stored<spec.value_type>;
  using Index = Choose<spec.index_type == Type::i64, i64, int>;
  using Values = Value[vector];

 public:
  using Arguments = WithExtras<SparseArguments, spec.extras>;
  static constexpr int threads = SparseSpec::threads;
  static constexpr int blocks_per_sm = sizeof(Values) <= 16 ? 4 : 2;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    GS_ROLLED
    for (int item = static_cast<int>(block_index()); item < args.work_items; item += static_cast<int>(block_count())) {
      int strip = item;
      const i64 first_span = i64{take_remainder(strip, args.pieces)} * args.spans;
      const SparseKernel kernel(args, (strip * lanes + thread_index() % lanes) * vector);
      sync_block();
      if (thread_index() <= args.spans) {
        const i64 place = (first_span + thread_index()) * span;
        const i64 row = first_where(i64{0}, args.rows, [&](i64 r) { return kernel.start_of(r) + r >= place; });
        store_shared(shared_base() + 8 * thread_index(), row);
      }
      sync_block();
      GS_ROLLED
      for (int i = 0; i < args.spans; ++i)
        kernel.do_rows(load_shared<i64>(shared_base() + 8 * i), load_shared<i64>(shared_base() + 8 * i + 8));
    }
  }

 private:
  struct Nonzero {
    Value value;
    Index column;  // negative if it is out of range
  };

  GS_DEVICE SparseKernel(const Arguments& args, int column)
      : args_(args),
        scalars_(resolve_scalars<Value, spec.fusion>(args)),
        column_(column),
        b_(address_of<operand_b>(0)) {}

  template <int O>
  [[nodiscard]] GS_DEVICE const View& view() const {
    if constexpr (O < operand_count) {
      return args_.views[O];
    } else {
      return extra_view(args_, Constant<O>{});
    }
  }

  /// Of this lane's first column. The others follow it along the first mode.
  template <int O>
  [[nodiscard]] GS_DEVICE char* address_of(i64 row) const {
    const View& own = view<O>();
    return own.data + row * own.stride[0] + offset_of<spec.space, 2, 0>({{0, column_}}, own, args_.axes);
  }

  template <int O>
  GS_DEVICE void load(Values& values, const char* address) const {
    constexpr SparseOperand own = operand_spec<Config, O>;
    using Run = Vector<Stored<own.type>, own.vector>;
    GS_UNROLL
    for (int first = 0; first < vector; first += own.vector) {
      const i64 step = own.vector > 1 ? sizeof(Stored<own.type>) : view<O>().stride[1];
      const Run run = bit_cast<Run>(load_global<RawBytes<sizeof(Run)>>(address + first * step));
      GS_UNROLL
      for (int e = 0; e < own.vector; ++e)
        values[first + e] = conjugate_if(own.conjugate, as<Value>(widen<own.type>(run.at[e])));
    }
  }

  template <int O>
  GS_DEVICE void store(const Values& values, char* address) const {
    constexpr SparseOperand own = operand_spec<Config, O>;
    GS_UNROLL
    for (int first = 0; first < vector; first += own.vector) {
      Vector<Stored<own.type>, own.vector> run;
      GS_UNROLL
      for (int e = 0; e < own.vector; ++e) run.at[e] = narrow<own.type>(values[first + e]);
      store_global(address + first * view<O>().stride[1], bit_cast<RawBytes<sizeof run>>(run));
    }
  }

  [[nodiscard]] GS_DEVICE i64 start_of(i64 row) const {
    const i64 start = load_global<Index>(args_.row_starts + row * sizeof(Index));
    return min_of(max_of(start, i64{0}), args_.nonzeros);
  }

  [[nodiscard]] GS_DEVICE Nonzero nonzero_at(i64 entry) const {
    constexpr SparseOperand a = spec.operands[operand_a];
    const auto value = load_global<Stored<a.type>>(args_.views[operand_a].data + entry * sizeof(Stored<a.type>));
    const auto column = load_global<Index>(args_.column_indices + entry * sizeof(Index));
    return {conjugate_if(a.conjugate, as<Value>(widen<a.type>(value))), column < args_.terms ? column : -1};
  }

  static GS_DEVICE SharedAddress staged_value(int number) {
    constexpr int offset = spec.values_offset();
    return shared_base() + offset + number * static_cast<int>(sizeof(Value));
  }
  static GS_DEVICE SharedAddress staged_column(int number) {
    constexpr int offset = spec.columns_offset();
    return shared_base() + offset + number * static_cast<int>(sizeof(Index));
  }
  static GS_DEVICE SharedAddress long_slot(int number) {
    constexpr int offset = spec.long_rows_offset();
    return shared_base() + offset + 8 * number;
  }

  /// Adds the products of `nonzero(i)` for i from `first` to `end`, with a few rows of B in flight.
  template <int Step, class Number, class Source>
  GS_DEVICE void add_products(Values& sums, Number first, Number end, const Source& nonzero) const {
    constexpr int batch = sizeof(Values) <= 16 ? 8 : 4;
    GS_ROLLED
    for (; first < end; first += batch * Step) {
      Nonzero a[batch];
      Values b[batch] = {};
      GS_UNROLL
      for (int i = 0; i < batch; ++i) a[i] = first + i * Step < end ? nonzero(first + i * Step) : Nonzero{{}, -1};
      GS_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (a[i].column >= 0) load<operand_b>(b[i], b_ + a[i].column * args_.views[operand_b].stride[0]);
      }
      GS_UNROLL
      for (int i = 0; i < batch * vector; ++i) {
        if (a[i / vector].column >= 0)
          sums[i % vector] = multiply_add(a[i / vector].value, b[i / vector][i % vector], sums[i % vector]);
      }
    }
  }

  GS_DEVICE void finish(const Values& sums, i64 row) const {
    constexpr int operands = operand_count + spec.extras;
    Values values[operands] = {};
    if (scalars_.reads_c) load<operand_c>(values[operand_c], address_of<operand_c>(row));
    for_axes<Config::epilogue.inputs()>([&](auto input) { load<input>(values[input], address_of<input>(row)); });
    GS_UNROLL
    for (int e = 0; e < vector; ++e) {
      evaluate<Config>(
          scalars_, [&](int /*gate*/) { return sums[e]; }, [&](int operand) -> Value& { return values[operand][e]; });
    }
    for_axes<Config::epilogue.outputs()>([&](auto output) { store<output>(values[output], address_of<output>(row)); });
  }

  GS_DEVICE void do_rows(i64 first_row, i64 end_row) const {
    constexpr int capacity = spec.capacity();
    if (first_row >= end_row) return;
    const i64 base = start_of(first_row);
    const auto from_base = [&](i64 entry, int most) {
      return static_cast<int>(min_of<i64>(max_of<i64>(entry - base, 0), most));
    };
    const int count = from_base(start_of(end_row), capacity);
    sync_block();  // the last span is done with
    if (thread_index() < long_slots) store_shared(long_slot(thread_index()), i64{-1});
    GS_UNROLL_BY(4)
    for (int i = thread_index(); i < count; i += threads) {
      const Nonzero nonzero = nonzero_at(base + i);
      store_shared(staged_value(i), nonzero.value);
      store_shared(staged_column(i), nonzero.column);
    }
    sync_block();

    GS_ROLLED
    for (i64 row = first_row + thread_index() / lanes; row < end_row; row += teams) {
      const i64 start = start_of(row);
      const i64 end = start_of(row + 1);
      if (end - start >= long_row) {  // no two of them start within that many
        store_shared(long_slot(from_base(start, span) / long_row), row);
      } else if (column_ < args_.columns) {
        Values sums = {};
        add_products<1>(sums, from_base(start, count), from_base(end, count), [](int i) {
          return Nonzero{load_shared<Value>(staged_value(i)), load_shared<Index>(staged_column(i))};
        });
        finish(sums, row);
      }
    }
    sync_block();
    GS_ROLLED
    for (int slot = 0; slot < long_slots; ++slot) {
      if (const i64 row = load_shared<i64>(long_slot(slot)); row >= 0) do_long_row(row);
    }
  }

  /// The teams' sums meet where the nonzeros were staged.
  GS_DEVICE void do_long_row(i64 row) const {
    const int team = thread_index() / lanes;
    Values sums = {};
    if (column_ < args_.columns)
      add_products<teams>(sums, start_of(row) + team, start_of(row + 1), [&](i64 entry) { return nonzero_at(entry); });
    GS_ROLLED
    for (int half = teams / 2; half > 0; half /= 2) {
      GS_UNROLL
      for (int e = 0; e < vector; ++e) store_shared(staged_value(e * threads + thread_index()), sums[e]);
      sync_block();
      GS_UNROLL
      for (int e = 0; e < vector; ++e) {
        if (team < half)
          sums[e] = sums[e] + load_shared<Value>(staged_value(e * threads + thread_index() + half * lanes));
      }
      sync_block();
    }
    if (team == 0 && column_ < args_.columns) finish(sums, row);
  }

  const Arguments& args_;
  Scalars<Value> scalars_;
  int column_;     // this lane's first
  const char* b_;  // its part of B's first row
};

}  // namespace gemmsmith::kernels
