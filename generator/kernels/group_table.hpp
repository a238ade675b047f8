// Turns a call's group ends into the table that tiled/orders/groups.hpp searches. An end that falls, or passes the
// extent, is moved to where it does not, so the kernel after this one can trust them all.
#pragma once

#include "addressing.hpp"

namespace gemmsmith::kernels {

/// One block, each of whose threads takes a run of groups.
struct GroupTableKernel {
  using Arguments = GroupTableArguments;
  static constexpr int threads = Arguments::threads;
  static constexpr int blocks_per_sm = 1;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    int highest = 0;
    walk(args, 0, [&](int /*group*/, int /*start*/, int end) { highest = end; });
    const int start = scan_before(highest, [](int x, int y) { return max_of(x, y); });
    int tiles = 0;
    walk(args, start, [&](int /*group*/, int from, int end) { tiles += ceil_div(end - from, args.side); });
    int tile = scan_before(tiles, [](int x, int y) { return x + y; });
    if (thread_index() == 0) store_global(args.table, Groups::Entry{});
    walk(args, start, [&](int group, int from, int end) {
      tile += ceil_div(end - from, args.side);
      store_global(args.table + (group + 1) * i64{sizeof(Groups::Entry)}, Groups::Entry{end, tile});
    });
  }

 private:
  /// Calls `visit(group, start, end)` for this thread's groups.
  template <class Visit>
  static GS_DEVICE void walk(const Arguments& args, int start, const Visit& visit) {
    const int each = ceil_div(args.groups, int{threads});
    for (int group = thread_index() * each; group < min_of((thread_index() + 1) * each, args.groups); ++group) {
      const i64 given = load_index(args.type, args.ends + group * args.stride_bytes);
      const int end = static_cast<int>(min_of<i64>(max_of<i64>(given, start), args.extent));
      visit(group, start, end);
      start = end;
    }
  }

  /// Combines the values of the threads before this one. Zero changes none.
  template <class Combine>
  static GS_DEVICE int scan_before(int value, const Combine& combine) {
    const SharedAddress own = shared_base() + thread_index() * 4;
    const auto exchange = [&](int distance) {
      sync_block();
      store_shared(own, value);
      sync_block();
      return thread_index() >= distance ? load_shared<int>(own - 4 * distance) : 0;
    };
    for (int distance = 1; distance < threads; distance *= 2) value = combine(value, exchange(distance));
    return exchange(1);
  }
};

}  // namespace gemmsmith::kernels
