// What each kind of part of a tiled kernel must provide, and what it may count on.
//
//     scheduler -> loaders -> [stage|stage|stage] -> atom -> sums -> epilogue
//
// A pipeline puts them together: it decides which warps call what, and owns the stages and their barriers.
#pragma once

#include "blocks.hpp"

namespace gemmsmith::kernels {

/// Hands out work: a tile with its range of the sum. Items from 0 to `item_count` cover every step of every tile
/// once, and all threads of a block get the same answers.
template <class S>
concept SchedulerPart = requires(const typename S::Arguments& args, typename S::Work work, int number) {
  { S::first_item() } -> SameAs<int>;
  { S::item_stride() } -> SameAs<int>;
  { S::item_count(args) } -> SameAs<int>;
  S::reads_memory;  // so that the last and the next must follow `wait_for_prior_grid`
  { S::work(number, args) } -> SameAs<typename S::Work>;
  S::move_to_step(work, number, args);  // points `work.origin` at that one of `work.steps.count` steps
};

// A loader fills an operand's tile in the layout of its spec, with zeros past the end of the sum. Past the other edges
// the tile may hold any of the operand's elements. It reads nothing beyond the two ends of the view.

/// Each of a number of threads makes one, and all call it. The tile is complete once their asynchronous copies are.
template <class L, class S>
concept ThreadLoaderPart = !L::uses_tma && requires(const typename S::Arguments& args, const typename S::Work work,
                                                    SharedAddress tile, u32 thread) {
  L(args, thread).template load<128>(args, work.origin, tile, thread);
};

/// One thread calls it. The tile is complete once `bytes` have been counted on the barrier.
template <class L, class S>
concept TmaLoaderPart = L::uses_tma && requires(const typename S::Arguments& args, const typename S::Work work,
                                                SharedAddress tile, SharedAddress barrier) {
  L::bytes;
  L::set_up(args);  // before the grid ahead has finished
  L::load(args, work.origin, tile, barrier);
};

template <class L, class S>
concept LoaderPart = ThreadLoaderPart<L, S> || TmaLoaderPart<L, S>;

/// Says which sums a thread holds: a grid of `rows` by `columns`. Sum (i, j) belongs to row `row(i)` of the tile and
/// column `first_column() + column_step(j)`. Columns come in runs of `column_run` neighbours.
template <class M>
concept MapPart = requires(const M map, int warp, int lane, int i, int j) {
  M(warp, lane);
  M::rows + M::columns + M::column_run;
  { map.row(i) } -> SameAs<int>;
  { map.first_column() + M::column_step(j) } -> SameAs<int>;
};

/// Multiplies. Every thread of a consumer makes one for each tile, and gives it that tile's stages in order.
template <class A>
concept AtomPart = MapPart<typename A::Map> && requires(A atom, SharedAddress a, SharedAddress b, int i, int j) {
  A(i, j);  // the warp, within the consumer, and the lane
  atom.multiply(a, b, /*first_step=*/true);
  { atom.at(i, j) } -> SameAs<typename A::Sum>;
  A::lags;          // a stage is still being read when `multiply` returns, until the next call or `catch_up`
  A::loads_linger;  // it reads by ordinary loads, which may be in flight then and need a fence before TMA refills it
} &&(!A::lags || requires(A atom) { atom.catch_up(); });

/// Takes a consumer's sums to D, and stores no byte outside its elements. All of a consumer's threads make every call
/// but `set_up`. It may use named barrier `1 + consumer`, and the shared memory that the spec sets aside for it.
template <class E, class S, class A>
concept EpiloguePart = requires(E epilogue, const typename S::Arguments& args, const typename S::Work work,
                                const A atom, SharedAddress barriers, int consumer, int thread) {
  E::set_up(args, barriers);  // by one thread, before the grid ahead has finished
  E(args, barriers, consumer, thread);
  { epilogue.prepare(work) } -> SameAs<bool>;  // ahead of the tile's first step; whether it has inputs to fetch
  E::fetches;  // for such a tile, `fetch(work, number)` is called with each number below this, in turn, before `store`
  epilogue.store(work, atom);
  epilogue.finish();  // before the block ends
};

}  // namespace gemmsmith::kernels
