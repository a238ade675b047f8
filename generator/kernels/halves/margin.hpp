// The guard of a product of f16 planes: whether every output has a large term for each of its tiny factors.
#pragma once

#include "../numbers.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

/// It takes one block.
struct MarginKernel {
  using Arguments = MarginArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 1;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    const RowReport a = worst_of(args.reports[operand_a], args.rows[operand_a], args.terms);
    const RowReport b = worst_of(args.reports[operand_b], args.rows[operand_b], args.terms);
    const bool is_held = a.has_tiny + b.has_tiny == 0 || a.margin >= args.terms - b.margin;
    if (thread_index() == 0) store_global(args.verdict, is_held ? 0 : 1);
  }

 private:
  static GS_DEVICE RowReport worse(RowReport x, RowReport y) {
    return {min_of(x.margin, y.margin), x.has_tiny | y.has_tiny};
  }

  /// For the first thread.
  static GS_DEVICE RowReport worst_of(const char* reports, int rows, int terms) {
    RowReport worst{terms, 0};
    GS_UNROLL_BY(4)
    for (i64 row = thread_index(); row < rows; row += threads)
      worst = worse(worst, load_global<RowReport>(reports + row * i64{sizeof worst}));
    const auto slot = [](int thread) { return shared_base() + thread * static_cast<int>(sizeof(RowReport)); };
    GS_UNROLL
    for (int count = threads; count > 1; count /= 2) {
      if (thread_index() < count) store_shared(slot(thread_index()), worst);
      sync_block();
      if (thread_index() < count / 2) worst = worse(worst, load_shared<RowReport>(slot(thread_index() + count / 2)));
      sync_block();
    }
    return worst;
  }
};

}  // namespace gemmsmith::kernels
