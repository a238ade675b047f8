// The guard of a modular product: whether every output's terms are large enough beside the norms of their rows.
#pragma once

#include "../numbers.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

struct VerdictKernel {
  using Arguments = VerdictArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 4;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    if (block_index() == 0 && thread_index() < plane_count(true))
      store_global(args.moduli + i64{4} * thread_index(), args.modulus[thread_index()]);
    bool refuses = false;
    GS_ROLLED
    for (i64 row = block_index(); row < args.rows; row += block_count()) {
      GS_UNROLL_BY(8)
      for (int column = thread_index(); column < args.columns; column += threads)
        refuses |= load_global<int>(args.sums + 4 * (row * args.pitch + column)) < args.least_sum;
    }
    if (refuses) store_global(args.verdict, 1);
  }
};

}  // namespace gemmsmith::kernels
