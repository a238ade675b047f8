// Reads the rows of an input with any strides, for a pass that scales each row and cuts it into planes.
//
// A block takes 16 rows at a time. Eight lanes take a row's terms in turn, and each stores its own side by side. That
// reorders the sum, but alike in both inputs, and it fills sectors whether the rows or the terms are contiguous.
#pragma once

#include "addressing.hpp"
#include "numbers.hpp"
#include "row_arguments.hpp"

namespace gemmsmith::kernels {

GS_DEVICE Vector<i64, 2> offsets_of(const ModeList& list, int number) {
  Vector<i64, 2> offsets{};
  GS_ROLLED
  for (int i = 0; i < list.rank; ++i) {
    const int index = take_remainder(number, list.modes[i].extent);
    offsets.at[0] += index * list.modes[i].stride_bytes[0];
    offsets.at[1] += index * list.modes[i].stride_bytes[1];
  }
  return offsets;
}

/// All threads of the block make every call, also for a row past the last.
template <Type T, class Real>
class RowReader {
 public:
  static constexpr int components = sizeof(Stored<T>) / sizeof(Real);
  static constexpr int run_length = 16 / components;
  using Run = Vector<Real, components>[run_length];

  /// Calls `body(row)` for this thread's rows.
  template <class Body>
  static GS_DEVICE void for_rows(const RowArguments& args, const Body& body) {
    GS_ROLLED
    for (int first = static_cast<int>(block_index()) * block_rows; first < args.rows.size;
         first += static_cast<int>(block_count()) * block_rows)
      body(first + own_row());
  }

  /// Of a row's threads, one is.
  static GS_DEVICE bool leads(const RowArguments& args, int row) {
    return row < args.rows.size && team() == 0 && lane() == 0;
  }

  /// Calls `body(run, its place in a plane)`, with zeros past the last term. A second reading goes backwards, to start
  /// with what the first has left in the L2.
  template <bool Backwards, class Body>
  static GS_DEVICE void for_runs(const RowArguments& args, int row, const Body& body) {
    constexpr int turn = teams * chunk;
    const char* const start = args.input + offsets_of(args.rows, row).at[0];
    GS_ROLLED
    for (int done = 0; done < args.pitch; done += turn) {
      const int first = Backwards ? (args.pitch - 1) / turn * turn - done : done;
      sync_block();
      store_shared(shared_base() + 8 * thread_index(), offsets_of(args.terms, first + thread_index()).at[0]);
      sync_block();
      const int own = team() * chunk;
      if (row >= args.rows.size || first + own >= args.pitch) continue;
      Run run = {};
      GS_UNROLL
      for (int e = 0; e < run_length; ++e) {
        const int term = own + e * lanes + lane();
        if (first + term < args.terms.size)
          run[e] = load_global<Vector<Real, components>>(start + load_shared<i64>(shared_base() + 8 * term));
      }
      body(run, i64{row} * args.pitch + first + own + lane() * run_length);
    }
  }

  /// Folds the values of a row's threads, in a fixed order.
  template <class Value, class Fold>
  static GS_DEVICE Value over_row(Value own, const Fold& fold) {
    sync_block();
    store_shared(shared_base() + 16 * thread_index(), own);
    sync_block();
    Value total{};
    GS_UNROLL_BY(8)
    for (int i = 0; i < teams * lanes; ++i) {
      const int thread = (i / lanes * block_rows + own_row()) * lanes + i % lanes;
      total = fold(total, load_shared<Value>(shared_base() + 16 * thread));
    }
    return total;
  }

 private:
  static constexpr int lanes = 8;
  static constexpr int chunk = lanes * run_length;  // terms
  static constexpr int block_rows = RowArguments::block_rows;
  static constexpr int teams = RowArguments::threads / lanes / block_rows;  // that take a row's chunks in turn
  static_assert(RowArguments::pitch_unit % chunk == 0);

  static GS_DEVICE int lane() { return thread_index() % lanes; }
  static GS_DEVICE int own_row() { return thread_index() / lanes % block_rows; }
  static GS_DEVICE int team() { return thread_index() / lanes / block_rows; }
};

}  // namespace gemmsmith::kernels
