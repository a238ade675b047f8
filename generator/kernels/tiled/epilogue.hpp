// Takes a consumer's accumulators to D through shared memory, so that stores are long runs whatever D's index order.
//
// The tile leaves in subtiles, cut along N, that take turns in a few buffers. For each subtile: C comes into the buffer
// if beta is not zero, every thread puts its results in place of its part of C, and the buffer goes out to D. The
// expression's further inputs and outputs come and go with C and D, in other parts of the buffer.
#pragma once

#include "../finish.hpp"
#include "broadcasts.hpp"
#include "orders/bands.hpp"
#include "row_loader.hpp"
#include "staging.hpp"
#include "tma_mover.hpp"

namespace gemmsmith::kernels {

template <class Config, int O>
using Mover = Choose<operand_spec<Config, O>.path == Path::tma, TmaMover<Config, O>,
                     Choose<looks_up_rows<Config, O>(), RowLoader<Config, O>, ThreadMover<Config, O>>>;

/// TMA loads C and the other inputs only if it loads them all, stores D, and C has D's type.
template <class Config, class Atom>
class StagedEpilogue : Config {
  using Config::spec;
  static constexpr int threads = spec.storer_threads();
  static constexpr bool is_halved = spec.lead > 0;
  static constexpr int subtiles = spec.subtiles;
  static constexpr int buffers = spec.buffers;
  static constexpr int buffer_bytes = spec.shared.buffer_bytes;
  static constexpr bool adds_c = spec.adds_c;
  static constexpr bool loads_scalars = spec.fusion.device_scalars || spec.fusion.scaled;
  static constexpr bool loads_by_tma = spec.operands[operand_c].path == Path::tma;
  static constexpr bool stores_by_tma = spec.operands[operand_d].path == Path::tma;

  // Masks of the operands that pass through the buffers, besides C.
  static constexpr u32 inputs = Config::epilogue.inputs() & ~Broadcasts<Config>::operands;
  static constexpr u32 outputs = Config::epilogue.outputs();

  using Map = typename Atom::Map;
  using Stager = Staging<Config, Map>;
  using Value = typename Stager::Value;
  static constexpr int columns = Stager::columns;

 public:
  static constexpr int fetches = loads_by_tma ? subtiles : 0;

  /// Called by one thread of the block, with room for `storers * buffers` barriers.
  static GS_DEVICE void set_up(const TiledArguments& args, SharedAddress barriers) {
    if constexpr (stores_by_tma) Mover<Config, operand_d>::set_up(args);
    if constexpr (loads_by_tma) {
      constexpr int count = spec.storers() * buffers;
      for (int i = 0; i < count; ++i) barrier_init(barriers + 8 * i, 1);
    }
  }

  GS_DEVICE StagedEpilogue(const TiledArguments& args, SharedAddress barriers, int consumer, int thread)
      : args_(args),
        storer_(is_halved ? static_cast<int>(shuffle(thread / threads, 0)) : consumer),
        barriers_(barriers + 8 * buffers * storer_),
        thread_(is_halved ? thread % threads : thread) {}

  GS_DEVICE bool prepare(const Work& work) {
    if constexpr (loads_scalars) loaded_scalars_ = resolve_scalars<Value, spec.fusion>(args_);
    broadcasts_.fetch(args_, origin_of(work, 0), thread_);
    return loads_by_tma && has_inputs() && work.stores;
  }

  /// Brings a subtile's inputs into its buffer, or into the L2 if it must wait its turn for one.
  GS_DEVICE void fetch(const Work& work, int subtile) {
    if constexpr (loads_by_tma) {
      if (thread_ != 0) return;
      if (subtile < buffers) {
        request_inputs(work, subtile);
      } else {
        for_inputs([&](auto input) { Mover<Config, input>::prefetch(args_, origin_of(work, subtile)); });
      }
    }
  }

  GS_DEVICE void store(const Work& work, const Atom& atom) {
    if (!work.stores) return;
    share_broadcasts();
    const auto sums_of = [&](int subtile) {
      return [&atom, subtile](int gate, int i, int j) { return atom.at(i, (gate * subtiles + subtile) * columns + j); };
    };
    // By TMA a subtile takes few instructions; by threads, too many to compile once for each.
    if constexpr (loads_by_tma && !spec.rolls_subtiles) {
      with_or_without_c([&](bool with_c) GS_INLINE_LAMBDA {
        for_constant<subtiles>([&](auto subtile) {
          store_subtile(work, subtile, [&] { write(subtile, sums_of(subtile), with_c); });
          refill(work, subtile + buffers);
        });
      });
    } else {
      GS_ROLLED
      for (int subtile = 0; subtile < subtiles; ++subtile) {
        const auto with_sums = [&](const auto& use) {
          for_constant<subtiles>([&](auto which) {
            if (which == subtile) use(which, sums_of(which));
          });
        };
        store_subtile(work, subtile, [&]() GS_INLINE_LAMBDA {
          if constexpr (spec.rolls_subtiles) {
            stage_copy(subtile, with_sums);
          } else {
            with_sums([&](int which, const auto& sums) { stage(which, sums); });
          }
        });
        refill(work, subtile + buffers);
      }
    }
  }

  /// For a block that stores just one subtile of one tile: the work whose first subtile is the given one.
  static GS_DEVICE Work from_subtile(Work work, int subtile) {
    constexpr Span cut = spec.columns.spans[spec.columns.rank - 1];
    work.origin.at[cut.axis] += subtile * cut.side;
    return work;
  }

  template <class Sums>
  GS_DEVICE void store_first_subtile(const Work& work, const Sums& sums) {
    share_broadcasts();
    store_subtile(work, 0, [&] { stage(0, [&](int /*gate*/, int i, int j) { return sums.at(i, j); }); });
  }

  /// Shared memory must outlive the stores that read it.
  GS_DEVICE void finish() {
    if constexpr (stores_by_tma) {
      if (thread_ == 0) wait_for_tma_stores<0>();
    }
  }

 protected:
  [[nodiscard]] GS_DEVICE const TiledArguments& arguments() const { return args_; }
  [[nodiscard]] GS_DEVICE int thread() const { return is_halved ? storer_ * threads + thread_ : thread_; }
  GS_DEVICE void sync_storer() const { sync_named(1 + storer_, threads); }

 private:
  /// Scalars that came with the launch cost no registers.
  [[nodiscard]] GS_DEVICE Scalars<Value> scalars() const {
    return loads_scalars ? loaded_scalars_ : resolve_scalars<Value, spec.fusion>(args_);
  }
  [[nodiscard]] GS_DEVICE bool reads_c() const { return adds_c && scalars().reads_c; }
  [[nodiscard]] GS_DEVICE bool has_inputs() const { return inputs != 0 || reads_c(); }

  template <class Body>
  GS_DEVICE void for_inputs(const Body& body) const {
    if (reads_c()) body(Constant<operand_c>{});
    for_axes<inputs>(body);
  }

  [[nodiscard]] GS_DEVICE SharedAddress own_memory() const {
    constexpr SharedPlan plan = spec.shared;
    return shared_base() + plan.staging + storer_ * plan.storer_bytes;
  }

  /// A C of another type than D's has a single buffer of its own.
  template <int O>
  [[nodiscard]] GS_DEVICE SharedAddress buffer(int subtile) const {
    constexpr int offset = operand_spec<Config, O>.offset_bytes;
    return own_memory() + offset + (O == operand_c && offset != 0 ? 0 : subtile % buffers * buffer_bytes);
  }

  GS_DEVICE void share_broadcasts() const {
    if constexpr (Broadcasts<Config>::operands != 0) {
      broadcasts_.share(own_memory(), thread_);
      sync_storer();
    }
  }

  [[nodiscard]] GS_DEVICE Origin origin_of(const Work& work, int subtile) const {
    constexpr Span half = spec.stored_rows().spans[spec.rows.rank - 1];
    Origin origin = from_subtile(work, subtile).origin;
    if constexpr (is_halved) origin.at[half.axis] += storer_ * half.side;
    return origin;
  }

  /// First waits until the stores that have begun have left the buffers.
  GS_DEVICE void request_inputs(const Work& work, int subtile) {
    wait_for_tma_stores<0>();
    const SharedAddress barrier = barriers_ + 8 * (subtile % buffers);
    int bytes = 0;
    for_inputs([&](auto input) { bytes += Mover<Config, input>::bytes; });
    barrier_arrive_expecting(barrier, bytes);
    for_inputs([&](auto input) {
      Mover<Config, input>::load(args_, origin_of(work, subtile), buffer<input>(subtile), barrier);
    });
  }

  /// Asks for a later subtile's inputs as soon as their buffer is free.
  GS_DEVICE void refill(const Work& work, int subtile) {
    if constexpr (loads_by_tma) {
      if (subtile < subtiles && has_inputs() && thread_ == 0) request_inputs(work, subtile);
    }
  }

  /// Returns when the subtile's buffer is free, and holds the inputs.
  GS_DEVICE void acquire(const Work& work, int subtile) {
    if constexpr (stores_by_tma) {
      if (thread_ == 0) wait_for_tma_stores<buffers - 1>();
    }
    if constexpr (loads_by_tma) {
      if (!has_inputs()) return sync_storer();
      barrier_wait(barriers_ + 8 * (subtile % buffers), parity_);
      if (subtile % buffers == buffers - 1) parity_ ^= 1;
    } else {
      // With two buffers, threads that have filled the last subtile have all emptied the one before it.
      if (stores_by_tma || buffers == 1) sync_storer();
      if (!has_inputs()) return;
      for_inputs([&](auto input) {
        Mover<Config, input>::template load<threads>(args_, origin_of(work, subtile), buffer<input>(subtile), thread_);
      });
      commit_copies();
      wait_for_copies<0>();
      sync_storer();
    }
  }

  template <class Body>
  GS_DEVICE void with_or_without_c(const Body& body) const {
    if (!reads_c()) {
      body(false);
    } else {
      body(true);
    }
  }

  /// A short expression is compiled with C and without. `sums(gate, i, j)` are the subtile's.
  template <class Sums>
  GS_DEVICE void stage(int subtile, const Sums& sums) {
    if constexpr (spec.rolls_subtiles) {
      write(subtile, sums, reads_c());
    } else {
      with_or_without_c([&](bool with_c) GS_INLINE_LAMBDA { write(subtile, sums, with_c); });
    }
  }

  /// A long one is compiled just once, for a copy of whichever sums are the subtile's.
  template <class WithSums>
  GS_DEVICE void stage_copy(int subtile, const WithSums& with_sums) {
    constexpr int size = Map::rows * columns;
    typename Atom::Sum copy[spec.gates() * size] = {};
    with_sums([&](int /*which*/, const auto& sums) {
      GS_UNROLL
      for (int e = 0; e < static_cast<int>(sizeof copy / sizeof copy[0]); ++e) {
        copy[e] = sums(e / size, e % size / columns, e % columns);
        if constexpr (Config::spec.prefetches) pin_register(copy[e]);  // or hipRTC indexes the sums, in scratch memory
      }
    });
    stage(subtile, [&](int gate, int i, int j) { return copy[gate * size + i * columns + j]; });
  }

  template <class Sums>
  GS_DEVICE void write(int subtile, const Sums& sums, bool with_c) {
    // Pinned, or the compiler would scale every subtile ahead of the loop over them and run out of registers.
    Scalars<Value> factors = scalars();
    pin_register(factors.alpha);
    factors.reads_c = with_c;
    const Map map(thread_ / warp_threads, thread_ % warp_threads);  // from the pinned number
    const typename Broadcasts<Config>::template Subtile<Map, columns> broadcasts(map, own_memory(), subtile);
    Stager::for_blocks(map, [&]<class Block>(const Block& block) {
      constexpr int operands = operand_count + spec.extras;
      Value values[operands][Block::size] = {};
      if (with_c) block.template read<operand_c>(buffer<operand_c>(subtile), values[operand_c]);
      for_axes<inputs>([&](auto input) { block.template read<input>(buffer<input>(subtile), values[input]); });
      GS_UNROLL
      for (int e = 0; e < Block::size; ++e) {
        const int i = block.row(e);
        const int j = block.column(e);
        for_axes<Broadcasts<Config>::operands>(
            [&](auto input) { values[input][e] = broadcasts.template at<input>(i, j); });
        evaluate<Config>(
            factors, [&](int gate) { return sums(gate, i, j); },
            [&](int operand) -> Value& { return values[operand][e]; });
      }
      for_axes<outputs>([&](auto output) { block.template write<output>(buffer<output>(subtile), values[output]); });
    });
  }

  template <class Fill>
  GS_DEVICE void store_subtile(const Work& work, int subtile, const Fill& fill) {
    pin_register(thread_);  // likewise the thread's addresses, which would stay live through the main loop
    acquire(work, subtile);
    fill();
    if constexpr (stores_by_tma) fence_async_proxy();
    sync_storer();
    for_axes<outputs>([&](auto output) {
      using Own = Mover<Config, output>;
      if constexpr (Own::uses_tma) {
        if (thread_ == 0) Own::store(args_, origin_of(work, subtile), buffer<output>(subtile));
      } else {
        Own::template store<threads>(args_, origin_of(work, subtile), buffer<output>(subtile), thread_);
      }
    });
    if constexpr (stores_by_tma) {
      if (thread_ == 0) commit_tma_stores();
    }
  }

  const TiledArguments& args_;
  int storer_;
  SharedAddress barriers_;
  int thread_;
  u32 parity_ = 0;
  Scalars<Value> loaded_scalars_{};
  Broadcasts<Config> broadcasts_{};
};

}  // namespace gemmsmith::kernels
