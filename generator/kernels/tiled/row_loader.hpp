// Loads an input whose rows come through indices. A producer's threads look up their rows once for each tile, and a
// step then costs them little more than its copies.
#pragma once

#include "thread_mover.hpp"

namespace gemmsmith::kernels {

template <class Config, int O>
class RowLoader : public ThreadMover<Config, O> {
  using Base = ThreadMover<Config, O>;
  static constexpr int threads = 128;
  static constexpr u32 slots = Base::runs / threads;
  static constexpr u32 sum_axes = Config::spec.space.mask(Group::k);

 public:
  static GS_CONSTEXPR bool applies() {
    return !contains(sum_axes, Base::gathered) && Base::windows == 0 && Base::spec.is_copied() &&
           !is_packed(Base::spec.type) && slots <= 16 && Base::template deals_evenly<threads>();
  }

  using Base::Base;

  GS_DEVICE void start_tile(const TiledArguments& args, Origin origin, u32 thread) {
    for_axes<sum_axes>([&](auto axis) { origin.at[axis] = 0; });
    present_ = 0;
    for_batches<Base::runs, threads, slots>(thread, [&](int slot, u32 number) {
      const auto run = Base::locate(args, origin, number);
      starts_[slot] = run.address;
      present_ |= run.remaining > 0 ? 1U << slot : 0;
    });
  }

  template <int Threads>
  GS_DEVICE void load(const TiledArguments& args, const Origin& origin, SharedAddress tile, u32 thread) const {
    const i64 offset = Base::template offset<sum_axes & Base::spec.axes>(args, origin);
    const Point first = point_in<Base::spec.walk>(thread % threads * Base::vector);
    GS_UNROLL
    for (u32 slot = 0; slot < slots; ++slot) {
      const Point step = point_in<Base::spec.walk>(slot * threads * Base::vector);
      bool inside = (present_ >> slot & 1) != 0;
      for_axes<sum_axes>([&](auto axis) {
        inside = inside && origin.at[axis] + first.at[axis] + step.at[axis] < edge_of<Config, axis>(args, origin);
      });
      copy_async<Base::run_bytes>(tile + Base::place_of(first, step), starts_[slot] + offset,
                                  inside ? Base::run_bytes : 0);
    }
  }

 private:
  const char* starts_[max_of(slots, 1U)] = {};  // of its runs in the first step
  u32 present_ = 0;                             // a bit for each that has a row
};

template <class Config, int O>
GS_CONSTEXPR bool looks_up_rows() {
  if constexpr (O <= operand_b && Config::spec.producers > 0 && Config::spec.inputs[O % 2].gathered >= 0) {
    return RowLoader<Config, O>::applies();
  } else {
    return false;
  }
}

}  // namespace gemmsmith::kernels
