// The epilogue of general tiled kernels: D may have any layout and alignment, and the launch names what is fused.
//
// A subtile's raw sums go to one buffer, each to the place that the bits of its row and column add up to. The launch
// chooses those places so that neither this nor D's walk over them meets in a bank.
#pragma once

#include "../tiled/orders/bands.hpp"
#include "flush.hpp"

namespace gemmsmith::kernels {

template <class Config, class Order, class Atom, class Outputs>
class BoxEpilogue : Config {
  using Config::spec;
  static constexpr int threads = spec.consumer_threads();
  static constexpr int subtiles = spec.subtiles;
  static constexpr int rows = spec.rows.size();
  static constexpr int columns = spec.columns.size();  // of a subtile
  using Arguments = typename Order::Arguments;
  using Map = typename Atom::Map;
  using Sum = typename Atom::Sum;

 public:
  static constexpr int fetches = 0;

  static GS_DEVICE void set_up(const Arguments& /*args*/, SharedAddress /*barriers*/) {}

  GS_DEVICE BoxEpilogue(const Arguments& args, SharedAddress /*barriers*/, int consumer, int thread)
      : args_(args), consumer_(consumer), thread_(thread) {}

  GS_DEVICE bool prepare(const typename Order::Work& /*work*/) { return false; }

  GS_DEVICE void store(const BoxOrder::Work& work, const Atom& atom) { store_at(work.tile, atom); }

  GS_DEVICE void store(const Work& work, const Atom& atom) {
    constexpr u32 axes = ((1U << spec.space.rank) - 1) & ~spec.space.mask(Group::k);
    BoxCorner corner{};
    for_constant<3>([&](auto i) {
      constexpr int operand = operand_c + i;
      const View& view = operand == operand_bias ? args_.bias : args_.views[operand % operand_count];
      corner.offset[operand] = offset_of<spec.space, axes, axes>(work.origin, view, args_.axes);
    });
    for_constant<2>([&](auto axis) {
      constexpr int side = spec.space.axes[axis].side;
      if (work.origin.at[axis] + side > args_.axes[axis].extent) corner.excess += args_.excess[axis];
    });
    if (work.stores) store_at(corner, atom);
  }

  GS_DEVICE void finish() {}

 private:
  GS_DEVICE void store_at(const BoxCorner& corner, const Atom& atom) {
    constexpr SharedPlan plan = spec.shared;
    const SharedAddress buffer = shared_base() + plan.staging + consumer_ * plan.storer_bytes;
    pin_register(thread_);  // or the thread's places would stay in registers through the main loop
    const Scalars<Sum> scalars = resolve_scalars<Sum>(args_, args_.output.fusion);
    const Flush<Sum, Outputs, threads, rows * columns * subtiles, rows * columns> flush(args_.output, thread_);
    GS_ROLLED
    for (int subtile = 0; subtile < subtiles; ++subtile) {
      sync_named(1 + consumer_, threads);  // the last subtile has left
      pin_register(thread_);
      for_constant<subtiles>([&](auto which) {
        if (which == subtile) stage<which>(atom, buffer);
      });
      sync_named(1 + consumer_, threads);
      flush.store(corner, buffer, scalars, subtile);
    }
  }

  /// The rows' bits come first in `staged`, and then the columns'.
  [[nodiscard]] GS_DEVICE u32 staged(int row, int column) const {
    u32 place = 0;
    for_constant<lowest_bit(rows * columns)>([&](auto bit) {
      if (contains(row + column * rows, bit)) place ^= args_.output.staged[bit];
    });
    return place;
  }

  /// A thread's rows and columns differ from its first in bits of their own, which are the same for all threads.
  template <int Subtile>
  GS_DEVICE void stage(const Atom& atom, SharedAddress buffer) const {
    constexpr int own_columns = Map::columns / subtiles;
    const Map map(thread_ / warp_threads, thread_ % warp_threads);
    const u32 first = staged(map.row(0), map.first_column());
    GS_UNROLL
    for (int i = 0; i < Map::rows; ++i) {
      const u32 row = first ^ staged(Map(0, 0).row(i), 0);
      GS_UNROLL
      for (int j = 0; j < own_columns; ++j)
        store_shared(buffer + (row ^ staged(0, Map::column_step(j))), atom.at(i, Subtile * own_columns + j));
    }
  }

  const Arguments& args_;
  int consumer_;
  int thread_;
};

}  // namespace gemmsmith::kernels
