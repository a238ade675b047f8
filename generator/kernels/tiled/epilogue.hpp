// Takes a team's accumulators to D through shared memory, so that stores are long runs whatever D's index order.
//
// The tile leaves in pieces, cut along N, that take turns in a few buffers. For each piece: C comes into the buffer if
// beta is not zero, every thread puts its results in place of its part of C, and the buffer goes out to D.
#pragma once

#include "../finish.hpp"
#include "bias.hpp"
#include "staging.hpp"
#include "tile_order.hpp"

namespace gemmsmith::kernels {

/// `MoverC` uses the copy engine only if `MoverD` does, and C has D's type.
template <class Config, class Atom, class MoverC, class MoverD>
class StagedEpilogue {
  static constexpr TiledSpec spec = Config::spec;
  static constexpr int threads = spec.team_threads();
  static constexpr int pieces = spec.pieces;
  static constexpr int buffers = spec.buffers;
  static constexpr int buffer_bytes = spec.shared.buffer_bytes;
  static constexpr bool adds_c = spec.adds_c;
  static constexpr bool biased = spec.fusion.biased;
  static constexpr bool loads_scalars = spec.fusion.device_scalars || spec.fusion.scaled;
  using Map = typename Atom::Map;
  using Sum = typename Atom::Sum;

 public:
  /// Called by one thread of the block, with room for `teams * buffers` barriers.
  static GS_DEVICE void set_up(const TiledArguments& args, SharedAddress barriers) {
    if constexpr (MoverD::uses_tma) MoverD::set_up(args);
    if constexpr (MoverC::uses_tma) {
      constexpr int count = spec.teams * buffers;
      for (int i = 0; i < count; ++i) barrier_init(barriers + 8 * i, 1);
    }
  }

  GS_DEVICE StagedEpilogue(const TiledArguments& args, SharedAddress barriers, int team, int thread)
      : args_(args), barriers_(barriers + 8 * buffers * team), team_(team), thread_(thread) {}

  /// Ahead of the main loop, fetches as much of C as there are buffers for, and brings the rest into the L2.
  GS_DEVICE void prepare(const Work& work, int count = pieces) {
    if constexpr (loads_scalars) loaded_scalars_ = resolve_scalars<Sum, spec.fusion>(args_);
    if constexpr (biased) bias_.fetch(args_, work.origin, thread_);
    if constexpr (MoverC::uses_tma) {
      if (!reads_c() || !work.stores || thread_ != 0) return;
      wait_for_tma_stores<0>();
      GS_ROLLED
      for (int piece = 0; piece < count; ++piece) {
        if (piece < buffers) {
          request_c(work, piece);
        } else {
          MoverC::prefetch(args_, origin_of(work, piece));
        }
      }
    }
  }

  GS_DEVICE void store(const Work& work, const Atom& atom) {
    if (!work.stores) return;
    share_bias();
    // By the copy engine a piece takes few instructions; by threads, too many to compile once for each.
    if constexpr (MoverC::uses_tma) {
      for_constant<pieces>([&](auto piece) { store_piece(work, piece, [&] { stage<decltype(piece)::value>(atom); }); });
    } else {
      GS_ROLLED
      for (int piece = 0; piece < pieces; ++piece) {
        store_piece(work, piece, [&] {
          for_constant<pieces>([&](auto which) {
            if (which == piece) stage<which>(atom);
          });
        });
      }
    }
  }

  /// For a block that stores just one piece of one tile: the work whose first piece is the given one.
  static GS_DEVICE Work from_piece(Work work, int piece) {
    work.origin = origin_of(work, piece);
    return work;
  }

  template <class Sums>
  GS_DEVICE void store_first_piece(const Work& work, const Sums& sums) {
    share_bias();
    store_piece(work, 0, [&] { stage<0>(sums); });
  }

  /// Shared memory must outlive the stores that read it.
  GS_DEVICE void finish() {
    if constexpr (MoverD::uses_tma) {
      if (thread_ == 0) wait_for_tma_stores<0>();
    }
  }

 protected:
  [[nodiscard]] GS_DEVICE const TiledArguments& arguments() const { return args_; }
  [[nodiscard]] GS_DEVICE int thread() const { return thread_; }
  GS_DEVICE void sync_team() const { sync_named(1 + team_, threads); }

 private:
  /// Scalars that came with the launch cost no registers.
  [[nodiscard]] GS_DEVICE Scalars<Sum> scalars() const {
    return loads_scalars ? loaded_scalars_ : resolve_scalars<Sum, spec.fusion>(args_);
  }
  [[nodiscard]] GS_DEVICE bool reads_c() const { return adds_c && scalars().reads_c; }

  [[nodiscard]] GS_DEVICE SharedAddress bias_place() const {
    constexpr int offset = spec.shared.bias_offset;
    return buffer(0) + offset;
  }

  GS_DEVICE void share_bias() const {
    if constexpr (biased) {
      bias_.share(bias_place(), thread_);
      sync_team();
    }
  }

  [[nodiscard]] GS_DEVICE SharedAddress buffer(int piece) const {
    constexpr SharedPlan plan = spec.shared;
    return shared_base() + plan.staging + team_ * plan.team_bytes + piece % buffers * buffer_bytes;
  }

  [[nodiscard]] GS_DEVICE SharedAddress c_buffer(int piece) const {
    constexpr int offset = spec.shared.c_offset;
    return offset == 0 ? buffer(piece) : buffer(0) + offset;
  }

  static GS_DEVICE Point origin_of(const Work& work, int piece) {
    constexpr Span cut = spec.columns.spans[spec.columns.rank - 1];
    Point origin = work.origin;
    origin.at[cut.axis] += piece * cut.side;
    return origin;
  }

  GS_DEVICE void request_c(const Work& work, int piece) {
    const SharedAddress barrier = barriers_ + 8 * (piece % buffers);
    barrier_arrive_expecting(barrier, MoverC::bytes);
    MoverC::load(args_, origin_of(work, piece), buffer(piece), barrier);
  }

  /// Returns when the piece's buffer is free, and holds C if that is needed.
  GS_DEVICE void acquire(const Work& work, int piece) {
    if constexpr (MoverD::uses_tma) {
      if (thread_ == 0) wait_for_tma_stores<buffers - 1>();
    }
    if constexpr (MoverC::uses_tma) {
      if (!reads_c()) return sync_team();
      if (piece >= buffers && thread_ == 0) request_c(work, piece);
      barrier_wait(barriers_ + 8 * (piece % buffers), c_parity_);
      if (piece % buffers == buffers - 1) c_parity_ ^= 1;
    } else {
      // With two buffers, threads that have filled the last piece have all emptied the one before it.
      if (MoverD::uses_tma || buffers == 1) sync_team();
      if (!reads_c()) return;
      MoverC::template load<threads>(args_, origin_of(work, piece), c_buffer(piece), thread_);
      commit_copies();
      wait_for_copies<0>();
      sync_team();
    }
  }

  template <int Piece, class Sums>
  GS_DEVICE void stage(const Sums& sums) {
    if (reads_c()) {
      write<Piece, adds_c>(sums);
    } else {
      write<Piece, false>(sums);
    }
  }

  template <int Piece, bool WithC, class Sums>
  GS_DEVICE void write(const Sums& sums) {
    constexpr bool may_drop_sum = spec.fusion.device_scalars;  // else a zero alpha takes another kernel
    // Pinned, or the compiler would scale every piece ahead of the loop over them and run out of registers.
    Scalars<Sum> factors = scalars();
    pin_register(factors.alpha);
    const Map map(thread_ / warp_threads, thread_ % warp_threads);  // from the pinned number
    const typename Bias<Config, Sum>::template Piece<Map> bias(map, bias_place(), Piece);
    const auto finish = [&](int i, int j, Sum c) {
      const Sum sum = may_drop_sum && factors.drops_sum ? Sum{} : sums.at(i, Piece * (Map::columns / pieces) + j);
      Sum value = biased ? multiply_add(factors.alpha, sum, bias.at(i, j)) : factors.alpha * sum;
      if constexpr (WithC) value = multiply_add(factors.beta, c, value);
      return conclude<spec.fusion, spec.operands[operand_d].type>(value, factors);
    };
    Staging<Config, Map, Sum>::template write<WithC>(map, finish, buffer(Piece), c_buffer(Piece));
  }

  template <class Fill>
  GS_DEVICE void store_piece(const Work& work, int piece, const Fill& fill) {
    pin_register(thread_);  // likewise the thread's addresses, which would stay live through the main loop
    acquire(work, piece);
    fill();
    if constexpr (MoverD::uses_tma) {
      fence_async_proxy();
      sync_team();
      if (thread_ == 0) MoverD::store(args_, origin_of(work, piece), buffer(piece));
    } else {
      sync_team();
      MoverD::template store<threads>(args_, origin_of(work, piece), buffer(piece), thread_);
    }
  }

  const TiledArguments& args_;
  SharedAddress barriers_;
  int team_;
  int thread_;
  u32 c_parity_ = 0;
  Scalars<Sum> loaded_scalars_{};
  Bias<Config, Sum> bias_{};
};

}  // namespace gemmsmith::kernels
