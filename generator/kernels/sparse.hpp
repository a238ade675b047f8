// A CSR matrix times a dense one.
//
// Rows and nonzeros count alike as work, and their sequence is cut into equal *spans*, so skewed rows are shared out
// evenly. A row belongs to the span in which it starts. A block stages a span's nonzeros in shared memory, and its
// teams of lanes then take the rows in turn. A long row is left until last, when all the teams share it, and one that
// covers several spans gives each some of its columns. No sum leaves its block, so nothing passes through workspace,
// and every sum has a fixed order.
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
  static constexpr int least_long_row = SparseSpec::least_long_row;
  static constexpr int long_slots = span / least_long_row + 1;  // and one more says whether any is taken
  using Value = Stored<spec.value_type>;
  using Index = Choose<spec.index_type == Type::i64, i64, int>;
  using Values = Value[vector];
  static constexpr int batch = sizeof(Values) <= 16 ? 8 : 4;  // rows of B that a lane has in flight

 public:
  using Arguments = WithExtras<SparseArguments, spec.extras>;
  static constexpr int threads = SparseSpec::threads;
  static constexpr int blocks_per_sm = sizeof(Values) <= 16 ? 3 : 2;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    GS_ROLLED
    for (int item = static_cast<int>(block_index()); item < args.work_items; item += static_cast<int>(block_count())) {
      int strip = item;
      const i64 place = i64{take_remainder(strip, args.spans)} * span;
      const SparseKernel kernel(args, place, strip * lanes * vector);
      const auto [first_row, end_row] = kernel.find_rows();
      if (first_row > 0) kernel.do_long_row(first_row - 1, 0, 0);
      if (first_row < end_row) kernel.do_rows(first_row, end_row);
    }
  }

 private:
  struct Rows {
    i64 first, end;
  };

  GS_DEVICE SparseKernel(const Arguments& args, i64 place, int first_column)
      : args_(args), scalars_(resolve_scalars<Value, spec.fusion>(args)), place_(place), first_column_(first_column) {}

  /// Half of the threads look for each end, and every round narrows it down by as many times.
  [[nodiscard]] GS_DEVICE Rows find_rows() const {
    constexpr int bits = lowest_bit(threads / 2);
    const int which = thread_index() >> bits;
    const SharedAddress found = shared_base() + 8 * which;
    const auto is_earlier = [&](i64 row) {
      return row < 0 || (row < args_.rows && start_of(row) + row < place_ + which * span);
    };
    int shift = 0;
    while (args_.rows >> shift >> bits > 0) shift += bits;
    GS_ROLLED
    for (i64 low = 0; shift >= 0; shift -= bits) {
      const i64 row = low + (i64{thread_index() % (threads / 2)} << shift);
      const bool is_before = is_earlier(row - 1);
      const bool is_after = !is_earlier(row + (i64{1} << shift) - 1);
      sync_block();
      if (is_before && is_after) store_shared(found, row);
      sync_block();
      low = load_shared<i64>(found);
    }
    return {load_shared<i64>(shared_base()), load_shared<i64>(shared_base() + 8)};
  }

  template <int O>
  [[nodiscard]] GS_DEVICE const View& view() const {
    if constexpr (O < operand_count) {
      return args_.views[O];
    } else {
      return extra_view(args_, Constant<O>{});
    }
  }

  /// Of a lane's first column. The others follow it along the first mode.
  template <int O>
  [[nodiscard]] GS_DEVICE char* address_of(i64 row, int column) const {
    const View& own = view<O>();
    return own.data + row * own.stride[0] + offset_of<spec.space, 2, 0>({{0, column}}, own, args_.axes);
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

  struct Nonzero {
    Value value;
    Index column;
  };

  /// One that is out of range becomes a zero in the first column.
  [[nodiscard]] GS_DEVICE Nonzero nonzero_at(i64 entry) const {
    constexpr SparseOperand a = spec.operands[operand_a];
    const auto value = load_global<Stored<a.type>>(args_.views[operand_a].data + entry * sizeof(Stored<a.type>));
    const auto column = load_global<Index>(args_.column_indices + entry * sizeof(Index));
    if (column < 0 || column >= args_.terms) return {};
    return {conjugate_if(a.conjugate, as<Value>(widen<a.type>(value))), column};
  }

  static GS_DEVICE SharedAddress partial_sum(int number) {
    constexpr int offset = spec.sums_offset();
    return shared_base() + offset + number * static_cast<int>(sizeof(Value));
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

  /// Stages nonzeros, once the block is done with the last.
  GS_DEVICE void stage(i64 first, int count) const {
    sync_block();
    GS_UNROLL_BY(4)
    for (int i = thread_index(); i < count; i += threads) {
      const Nonzero nonzero = nonzero_at(first + i);
      store_shared(staged_value(i), nonzero.value);
      store_shared(staged_column(i), nonzero.column);
    }
  }

  /// Adds the products of staged nonzeros, with a few rows of B in flight. `b` is the lane's part of B's first row.
  GS_DEVICE void add_products(Values& sums, const char* b, int first, int end) const {
    const auto add = [&](int count) {
      Values rows[batch];
      GS_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i < count)
          load<operand_b>(rows[i], b + i64{load_shared<Index>(staged_column(first + i))} * args_.term_bytes);
      }
      GS_UNROLL
      for (int i = 0; i < batch && i < count; ++i) {
        const auto a = load_shared<Value>(staged_value(first + i));
        GS_UNROLL
        for (int e = 0; e < vector; ++e) sums[e] = multiply_add(a, rows[i][e], sums[e]);
      }
    };
    GS_ROLLED
    for (; end - first > batch; first += batch) add(batch);
    add(end - first);
  }

  /// Stores a lane's part of a row. Its inputs are on their way while `add(sums)` works.
  template <class Add>
  GS_DEVICE void finish(i64 row, int column, const Add& add) const {
    constexpr int operands = operand_count + spec.extras;
    Values values[operands] = {};
    if (scalars_.reads_c) load<operand_c>(values[operand_c], address_of<operand_c>(row, column));
    Values sums = {};
    add(sums);
    for_axes<Config::epilogue.inputs()>(
        [&](auto input) { load<input>(values[input], address_of<input>(row, column)); });
    GS_UNROLL
    for (int e = 0; e < vector; ++e) {
      evaluate<Config>(
          scalars_, [&](int /*gate*/) { return sums[e]; }, [&](int operand) -> Value& { return values[operand][e]; });
    }
    for_axes<Config::epilogue.outputs()>(
        [&](auto output) { store<output>(values[output], address_of<output>(row, column)); });
  }

  GS_DEVICE void do_rows(i64 first_row, i64 end_row) const {
    constexpr int capacity = spec.capacity();
    const i64 base = start_of(first_row);
    const auto from_base = [&](i64 row, int most) {
      return static_cast<int>(min_of<i64>(max_of<i64>(start_of(row) - base, 0), most));
    };
    const int count = from_base(end_row, capacity);
    const int rows = static_cast<int>(min_of<i64>(end_row - first_row, span));
    stage(base, count);
    for (int slot = thread_index(); slot <= long_slots; slot += threads) store_shared(long_slot(slot), i64{-1});
    sync_block();

    // A row that is far longer than its neighbours would keep their teams waiting.
    const int longest = min_of(max_of(4 * count / rows, int{least_long_row}), int{long_row}) - 1;
    const int column = first_column_ + thread_index() % lanes * vector;
    const char* const b = address_of<operand_b>(0, column);
    GS_ROLLED
    for (int own = thread_index() / lanes; own < rows; own += teams) {
      const i64 row = first_row + own;
      const int start = from_base(row, min_of(count, int{span}));
      const int end = from_base(row + 1, count);
      if (end - start > longest) {  // no two of them start within `least_long_row`
        store_shared(long_slot(start / least_long_row), row);
        store_shared(long_slot(long_slots), i64{0});
      } else if (column < args_.columns) {
        finish(row, column, [&](Values& sums) { add_products(sums, b, start, end); });
      }
    }
    sync_block();
    if (load_shared<i64>(long_slot(long_slots)) < 0) return;
    GS_ROLLED
    for (int slot = 0; slot < long_slots; ++slot) {
      if (const i64 row = load_shared<i64>(long_slot(slot)); row >= 0) do_long_row(row, base, count);
    }
  }

  /// Does this span's part of a row, if it has one. So many nonzeros are staged, from `base` on. A row that goes on
  /// past them is the span's last.
  GS_DEVICE void do_long_row(i64 row, i64 base, int staged) const {
    const i64 start = start_of(row);
    const i64 end = start_of(row + 1);
    const i64 part = max_of(ceil_div<i64>(place_ - (start + row), span), i64{0});
    int parts = 1;
    while (parts * 2 < lanes && i64{parts} * 2 * span <= end - start) parts *= 2;
    if (part >= parts) return;

    const int width = lanes / parts;
    const int team = thread_index() / width;
    const int column = first_column_ + (static_cast<int>(part) * width + thread_index() % width) * vector;
    const char* const b = address_of<operand_b>(0, column);
    Values sums = {};
    GS_ROLLED
    for (i64 first = start; first < end; first = base + staged) {
      if (first < base || first >= base + staged) {
        base = first;
        staged = static_cast<int>(min_of<i64>(end - first, span));
        stage(base, staged);
        sync_block();
      }
      const int last = static_cast<int>(min_of<i64>(end - base, staged));
      const int share = round_up(ceil_div(last - static_cast<int>(first - base), teams * parts), int{batch});
      const int own = static_cast<int>(first - base) + team * share;
      if (column < args_.columns) add_products(sums, b, own, min_of(own + share, last));
    }
    sync_block();
    GS_UNROLL
    for (int e = 0; e < vector; ++e) store_shared(partial_sum(e * threads + thread_index()), sums[e]);
    sync_block();
    if (team > 0 || column >= args_.columns) return;
    const int used = static_cast<int>(min_of<i64>(ceil_div<i64>(end - start, batch), teams * parts));
    finish(row, column, [&](Values& total) {
      GS_UNROLL_BY(4)
      for (int other = 0; other < used; ++other) {
        GS_UNROLL
        for (int e = 0; e < vector; ++e)
          total[e] = total[e] + load_shared<Value>(partial_sum(e * threads + other * width + thread_index()));
      }
    });
  }

  const Arguments& args_;
  Scalars<Value> scalars_;
  i64 place_;         // of the span, in the sequence
  int first_column_;  // of the strip
};

}  // namespace gemmsmith::kernels
