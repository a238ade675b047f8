// The base of TRSM's and TRMM's recursion: blocks of the diagonal, each against a strip of right-hand sides.
//
// The triangle lies in shared memory. Sixteen lanes hold a right-hand side between them, row by row in turn. For each
// column, the lane that holds its row tells the others, and all update the rows below. That is substitution itself,
// with no inverse but of the diagonal's elements. An upper triangle is a lower one counted from its other end.
#pragma once

#include "addressing.hpp"
#include "diagonal_arguments.hpp"
#include "numbers.hpp"

namespace gemmsmith::kernels {

template <Type T, int Order, bool Solves>
class DiagonalKernel {
  using Number = Stored<T>;
  static constexpr int bytes = sizeof(Number);
  static constexpr int lanes = DiagonalArguments::lanes;
  static constexpr int slots = Order / lanes;
  using Rows = Number[slots];

 public:
  using Arguments = DiagonalArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 1;

  /// No later launch starts before the first has waited, so they may load their triangles without waiting.
  static GS_DEVICE void run(const Arguments& args) {
    if (args.is_first) wait_for_prior_grid();
    release_next_grid();
    GS_ROLLED
    for (int item = static_cast<int>(block_index()); item < args.work_items; item += static_cast<int>(block_count())) {
      int batch = item;
      const int side = take_remainder(batch, args.strips) * args.width + thread_index() / lanes;
      const int first_row = take_remainder(batch, args.blocks) * Order;
      const Block block{args, min_of(args.rows - first_row, Order), first_row, batch};
      const bool sweeps = thread_index() / lanes < args.width;
      const int rows = sweeps && side < args.sides ? block.size : 0;
      sync_block();  // the last triangle is done with
      load_triangle(block);
      char* const starts[] = {nullptr, block.start(operand_b, side), block.start(operand_c, side),
                              block.start(operand_d, side)};
      const auto for_rows = [&](Operand operand, const auto& body) {
        GS_UNROLL
        for (int slot = 0; slot < slots; ++slot) {
          const int row = slot * lanes + thread_index() % lanes;
          if (row < rows) body(slot, starts[operand] + block.row(row) * args.row_bytes[operand]);
        }
      };

      wait_for_prior_grid();
      Rows x = {};
      for_rows(operand_b, [&](int slot, const char* address) { x[slot] = load_global<Number>(address); });
      if (!Solves && args.data[operand_c] != nullptr)
        for_rows(operand_c, [&](int slot, char* address) { store_global(address, x[slot]); });
      // A product with the conjugate of A is the conjugate of one with A itself.
      GS_UNROLL
      for (Number& value : x) value = conjugate_if(args.conjugate, value_of<Number>(args.alpha) * value);
      wait_for_copies<0>();
      sync_block();
      if (sweeps) sweep(x, block.size, thread_index() % lanes);
      for_rows(operand_d,
               [&](int slot, char* address) { store_global(address, conjugate_if(args.conjugate, x[slot])); });
    }
  }

 private:
  struct Block {
    const Arguments& args;
    int size, first_row, batch;

    /// In the whole triangle, of a row of this one.
    [[nodiscard]] GS_DEVICE i64 row(int own) const { return first_row + (args.upper ? size - 1 - own : own); }

    /// Of row 0 and one right-hand side, or for A of its first element.
    [[nodiscard]] GS_DEVICE char* start(Operand operand, int side) const {
      i64 offset = 0;
      int rest = batch;
      int index = 0;
      GS_ROLLED
      for (int i = 0; i < args.rank; ++i) {
        index = i < args.side_rank ? take_remainder(side, args.loops[i].extent)
                                   : take_remainder(rest, args.loops[i].extent);
        offset += index * args.loops[i].stride_bytes[operand];
      }
      return args.data[operand] + offset +
             (args.tables[operand] == nullptr ? 0 : offset_from_table(args.tables[operand], index));
    }
  };

  // Columns have an odd length, so that a row of them touches every bank too.
  static GS_DEVICE SharedAddress element(int row, int column) {
    return shared_base() + (column * (Order + 1) + row) * bytes;
  }
  static GS_DEVICE SharedAddress diagonal(int row) { return element(row, Order); }

  static GS_DEVICE void load_triangle(const Block& block) {
    const Arguments& args = block.args;
    const char* const start = block.start(operand_a, 0);
    const auto address = [&](int row, int column) {
      return start + block.row(row) * args.row_bytes[operand_a] + block.row(column) * args.column_bytes;
    };
    const bool down_columns = args.row_bytes[operand_a] == bytes;
    const int along = thread_index() % Order;
    GS_UNROLL_BY(4)
    for (int across = thread_index() / Order; across < Order; across += threads / Order) {
      const int row = down_columns ? along : across;
      const int column = down_columns ? across : along;
      if (row > column) copy_async<bytes>(element(row, column), address(row, column), row < block.size ? bytes : 0);
    }
    commit_copies();
    if (thread_index() >= Order) return;
    const Number one = constant_of<Number>(1);
    const Number value = args.unit || along >= block.size ? one : load_global<Number>(address(along, along));
    store_shared(diagonal(along), Solves ? one / value : value);
  }

  static GS_DEVICE Number from_lane(Number value, int lane) {
    auto words = bit_cast<Vector<u32, bytes / 4>>(value);
    GS_UNROLL
    for (u32& word : words.at) word = shuffle(word, thread_index() / lanes * lanes + lane);
    return bit_cast<Number>(words);
  }

  /// A solve goes from the first column on. A product goes from the last, so that each row is used before it changes.
  static GS_DEVICE void sweep(Rows& x, int size, int lane) {
    for_constant<slots>([&](auto turn) {
      constexpr int slot = Solves ? turn : slots - 1 - turn;
      if (slot * lanes >= size) return;
      GS_UNROLL_BY(8)
      for (int step = 0; step < lanes; ++step) {
        const int holder = Solves ? step : lanes - 1 - step;
        const int column = slot * lanes + holder;
        const Number given = from_lane(x[slot], holder);
        const Number finished = given * load_shared<Number>(diagonal(column));
        const Number factor = Solves ? -finished : given;
        if (lane == holder) x[slot] = finished;
        GS_UNROLL
        for (int below = slot; below < slots; ++below) {
          if (below > slot || lane > holder)
            x[below] = multiply_add(load_shared<Number>(element(below * lanes + lane, column)), factor, x[below]);
        }
      }
    });
  }
};

}  // namespace gemmsmith::kernels
