// The pipeline in which some warps only load and the others only multiply.
//
//     producers --full--> | stage | stage | stage | ... --> consumers --> epilogue
//               <-empty--
//
// Stages form a ring. Each has a `full` barrier that opens when its tiles have arrived, and an `empty` one that opens
// when every warp that reads it is done, in the whole cluster, since a peer's multicast also writes here.
//
// With one consumer, all its warpgroups share a tile (cooperative). With more, each has a tile of its own and they take
// turns at the tensor cores, so one's epilogue hides under another's main loop (ping-pong). A tile that is
// too large for that hides its epilogue by a *lead*: the second warpgroup holds back its last few steps until the first
// has finished, so each stores its half of the tile while the other multiplies.
//
// When TMA loads both operands, one thread is the whole producer. Otherwise whole warpgroups gather, and
// take the steps in turn, so that one has loads in flight while another waits for its own. A warpgroup also brings any
// scales.
//
// A block may start before the grid ahead has finished. It uses that time to bring its first steps into the L2, which
// is safe since the L2 sees every write.
#pragma once

#include "parts.hpp"

namespace gemmsmith::kernels {

template <class Config, SchedulerPart Order, LoaderPart<Order> LoaderA, LoaderPart<Order> LoaderB, AtomPart Atom,
          EpiloguePart<Order, Atom> Epilogue>
class SpecialisedWarps : Config {
  using Config::spec;
  static constexpr int stages = spec.stages;
  static constexpr int producers = spec.producers;
  static constexpr int consumers = spec.consumers;
  static constexpr int consumer_threads = spec.consumer_threads();
  static constexpr int storers = spec.storers();
  static constexpr int lead = min_of(int{spec.lead}, stages - 1);
  static constexpr int cluster = spec.cluster_m * spec.cluster_n;  // blocks that load for each other
  static constexpr bool streams = spec.streams;
  static constexpr bool gathers = spec.gathers() || spec.has_blocks();

  /// wgmma sees what threads have written only after a fence: the producer's if it waits for its loads, else its own.
  static constexpr bool producer_fences = spec.gathers() && !Atom::loads_linger && !spec.only_copies();
  static constexpr bool consumer_fences = spec.gathers() && !Atom::loads_linger && spec.only_copies();
  static constexpr bool any_tma = LoaderA::uses_tma || LoaderB::uses_tma;
  static constexpr int warpgroup_threads = 128;

  /// A parity tells only two phases apart. A producer that did not fill a stage last time knows that the phase before
  /// has ended only because a later stage was released, so the next consumer must then not release ahead of this one.
  static constexpr bool releases_in_order = stages % producers != 0;

  /// Finding a group's tile takes a search, so a lone consumer finds the next while its last products are in flight.
  static constexpr bool looks_ahead = spec.structure.ragged >= 0 && consumers == 1 && Atom::lags;

  static constexpr int fetches = Epilogue::fetches;

  /// Only under wgmma. In nested loops, the assembler may move any other atom's sums between registers in every step.
  static constexpr bool spreads_fetches = fetches > 0 && !Atom::loads_linger;

 public:
  using Arguments = typename Order::Arguments;
  using Work = typename Order::Work;
  static constexpr int threads = spec.threads();
  static constexpr int blocks_per_sm = spec.blocks_per_sm;

  static GS_DEVICE void run(const Arguments& args) {
    // The shuffle shows the compiler that the value is uniform, which keeps descriptors in uniform registers.
    const int warp = static_cast<int>(shuffle(thread_index() / warp_threads, 0));
    set_up(args);
    constexpr bool moves_registers = spec.moves_registers;
    if (warp < 4 * producers) {
      if constexpr (moves_registers) shrink_registers<spec.producer_registers()>();
      if (gathers || thread_index() == 0) produce(args, warp / 4);
    } else {
      if constexpr (moves_registers) grow_registers<spec.consumer_registers()>();
      consume(args, warp - 4 * producers);
    }
  }

 private:
  /// A position in the ring.
  struct Cursor {
    int stage = 0;
    u32 parity = 0;

    GS_DEVICE void advance() {
      if (++stage < stages) return;
      stage = 0;
      parity ^= 1;
    }

    GS_DEVICE void skip(int steps) {
      const u32 ahead = stage + steps;
      stage = static_cast<int>(ahead % stages);
      parity ^= ahead / stages & 1;
    }
  };

  static GS_DEVICE SharedAddress tile_a(int stage) {
    constexpr int bytes = spec.shared.stage_bytes;
    return shared_base() + stage * bytes;
  }
  static GS_DEVICE SharedAddress tile_b(int stage) {
    constexpr int offset = spec.shared.b_offset;
    return tile_a(stage) + offset;
  }
  static GS_DEVICE SharedAddress full(int stage) {
    constexpr int offset = spec.shared.barriers;
    return shared_base() + offset + 8 * stage;
  }
  static GS_DEVICE SharedAddress empty(int stage) { return full(stages + stage); }
  static GS_DEVICE SharedAddress prior_grid_done() { return full(2 * stages); }
  static GS_DEVICE SharedAddress epilogue_barriers() { return full(2 * stages + 1); }

  /// Touches no operand, so it overlaps the end of the kernel ahead.
  static GS_DEVICE void set_up(const Arguments& args) {
    const int thread = thread_index();
    if (thread < stages) {
      barrier_init(full(thread), (any_tma ? 1 : 0) + (gathers ? warpgroup_threads / warp_threads : 0));
      barrier_init(empty(thread), cluster * consumer_threads / warp_threads);
    } else if (thread == warp_threads) {
      if constexpr (LoaderA::uses_tma) LoaderA::set_up(args);
      if constexpr (LoaderB::uses_tma) LoaderB::set_up(args);
      barrier_init(prior_grid_done(), 1);
      Epilogue::set_up(args, epilogue_barriers());
    }
    fence_barrier_init();
    if constexpr (cluster > 1) arrive_cluster();
    sync_block();
    if constexpr (cluster > 1) wait_cluster();
    release_next_grid();
  }

  static GS_DEVICE void finish_copies() {
    commit_copies();
    wait_for_copies<0>();
  }

  static GS_DEVICE void fill(const LoaderA& loader_a, const LoaderB& loader_b, const Arguments& args,
                             const Origin& origin, int stage, bool first_lap) {
    constexpr OperandSpec a = spec.operands[operand_a];
    constexpr OperandSpec b = spec.operands[operand_b];
    const bool loads_a = first_lap || !a.resident;
    const bool loads_b = first_lap || !b.resident;
    const int thread = thread_index() % warpgroup_threads;
    if (any_tma && (!gathers || thread == 0)) {
      // Blocks with the same M share A, and those with the same N share B.
      constexpr int cluster_m = spec.cluster_m;
      constexpr u32 same_n = (1U << cluster_m) - 1;
      constexpr u32 same_m = ((1U << cluster) - 1) / same_n;
      constexpr int a_bytes = LoaderA::uses_tma ? a.layout.bytes() : 0;
      constexpr int b_bytes = LoaderB::uses_tma ? b.layout.bytes() : 0;
      barrier_arrive_expecting(full(stage), (loads_a ? a_bytes : 0) + (loads_b ? b_bytes : 0));
      if constexpr (LoaderA::uses_tma) {
        if (loads_a)
          LoaderA::load(args, origin, tile_a(stage), full(stage), Order::rank_n(), same_m << Order::rank_m());
      }
      if constexpr (LoaderB::uses_tma) {
        if (loads_b)
          LoaderB::load(args, origin, tile_b(stage), full(stage), Order::rank_m(),
                        same_n << cluster_m * Order::rank_n());
      }
    }
    if constexpr (!LoaderB::uses_tma) {
      if (loads_b) loader_b.template load<warpgroup_threads>(args, origin, tile_b(stage), thread);
    }
    if constexpr (!LoaderA::uses_tma) {
      if (loads_a) loader_a.template load<warpgroup_threads>(args, origin, tile_a(stage), thread);
    }
    if constexpr (gathers) {
      load_blocks<Config, warpgroup_threads>(args, origin, tile_a(stage), thread);
      if constexpr (producer_fences) {
        finish_copies();
        fence_async_proxy();
      } else {
        barrier_expect_copies(full(stage));
      }
      sync_warp();
      if (thread % warp_threads == 0) barrier_arrive(full(stage));
    }
  }

  /// It stops when loads could begin, since they would queue up behind it.
  static GS_DEVICE void prefetch_first_steps(const Arguments& args, Work work) {
    constexpr int most_bytes = 64 << 10;
    constexpr int most_steps = max_of(most_bytes / spec.shared.stage_bytes, 1);
    GS_ROLLED
    for (int step = 0; step < min_of(most_steps, work.steps.count) && !barrier_is_open(prior_grid_done(), 0); ++step) {
      Order::move_to_step(work, step, args);
      if constexpr (LoaderA::uses_tma) LoaderA::prefetch(args, work.origin, Order::rank_n());
      if constexpr (LoaderB::uses_tma) LoaderB::prefetch(args, work.origin, Order::rank_m());
    }
  }

  template <class Loader>
  static GS_DEVICE void start_tile(Loader& loader, const Arguments& args, const Origin& origin, u32 thread) {
    if constexpr (requires { loader.start_tile(args, origin, thread); }) loader.start_tile(args, origin, thread);
  }

  static GS_DEVICE void produce(const Arguments& args, int producer) {
    Cursor cursor;
    bool first_lap = true;
    int turn = 0;
    int item = Order::first_item();
    if constexpr (Order::reads_memory) wait_for_prior_grid();
    const int items = Order::item_count(args);
    if (Order::reads_memory && item >= items) return;
    Work work = Order::work(item, args);
    if constexpr (!Order::reads_memory) {
      if (any_tma && thread_index() == 0) prefetch_first_steps(args, work);
      wait_for_prior_grid();
    }
    const u32 thread = thread_index() % warpgroup_threads;
    LoaderA a(args, thread);
    LoaderB b(args, thread);
    while (true) {
      start_tile(a, args, work.origin, thread);
      start_tile(b, args, work.origin, thread);
      GS_ROLLED
      for (int step = 0; step < work.steps.count; ++step, cursor.advance(), turn = (turn + 1) % producers) {
        first_lap = first_lap && cursor.parity == 0;
        if (producers > 1 && turn != producer) continue;
        Order::move_to_step(work, step, args);
        barrier_wait(empty(cursor.stage), cursor.parity ^ 1);
        fill(a, b, args, work.origin, cursor.stage, first_lap);
      }
      item += Order::item_stride();
      if (item >= items) break;
      work = Order::work(item, args);
    }
    if constexpr (gathers && !producer_fences) finish_copies();
    // A block must outlive the signals that its peers send it.
    if constexpr (cluster > 1) {
      for (int i = 0; i < stages; ++i, cursor.advance()) barrier_wait(empty(cursor.stage), cursor.parity ^ 1);
    }
  }

  static GS_DEVICE void release(int stage, int lane) {
    if constexpr (cluster == 1) {
      if (lane == 0) barrier_arrive(empty(stage));
    } else {
      if (lane < cluster) barrier_arrive_at(empty(stage), lane);
    }
  }

  /// The named barrier at which a consumer waits for the one before it. The epilogue has those below, from 1.
  static GS_DEVICE int turn_barrier(int consumer) { return 1 + storers + consumer; }

  /// Returns how many of the epilogue's fetches are left to `for_steps`.
  static GS_DEVICE int prepare(Epilogue& epilogue, const Work& work) {
    const int count = epilogue.prepare(work) ? fetches : 0;
    if constexpr (fetches > 0 && !spreads_fetches) {
      GS_ROLLED
      for (int number = 0; number < count; ++number) epilogue.fetch(work, number);
    }
    return spreads_fetches ? count : 0;
  }

  /// Calls `multiply(step)` for each step of a tile, and spreads the fetches that are `left` over the last steps. Any
  /// sooner, and A and B would push the inputs out of the L2 again. Of several steps the first does not wait for a
  /// fetch, and none tests for one.
  template <class Multiply>
  static GS_DEVICE void for_steps(const Work& work, Epilogue& epilogue, u32 left, const Multiply& multiply) {
    constexpr int last_steps = 12;
    const int steps = work.steps.count;
    int step = 0;
    const auto multiply_until = [&](int end) GS_INLINE_LAMBDA {
      GS_ROLLED
      for (; step < end; ++step) multiply(step);
    };
    if constexpr (spreads_fetches) {
      GS_ROLLED
      for (;; --left) {
        int end = max_of(steps - static_cast<int>(left * last_steps / fetches), min_of(steps - 1, 1));
        pin_register(end);  // or each step would work it out again
        multiply_until(end);
        if (left == 0) return;
        epilogue.fetch(work, static_cast<int>(fetches - left));
      }
    } else {
      multiply_until(steps);
    }
  }

  static GS_DEVICE void consume(const Arguments& args, int consumer_warp) {
    constexpr int consumer_warps = consumer_threads / warp_threads;
    const int consumer = consumers == 1 ? 0 : consumer_warp / consumer_warps;
    const int warp = consumer_warp - consumer * consumer_warps;
    const int lane = thread_index() % warp_threads;
    Epilogue epilogue(args, epilogue_barriers(), consumer, warp * warp_threads + lane);
    Cursor cursor;
    int turn = 0;
    wait_for_prior_grid();
    if (consumer_warp == 0 && lane == 0) barrier_arrive(prior_grid_done());
    const int items = Order::item_count(args);
    Work next{};
    if (looks_ahead && Order::first_item() < items) next = Order::work(Order::first_item(), args);
    GS_ROLLED
    for (int item = Order::first_item(); item < items; item += Order::item_stride(), turn = (turn + 1) % consumers) {
      const Work work = looks_ahead ? next : Order::work(item, args);
      if (consumers > 1 && turn != consumer) {
        cursor.skip(work.steps.count);
        continue;
      }
      if (streams && work.steps.count == 0) continue;
      const int fetches_left = prepare(epilogue, work);
      if (consumers > 1 && item != Order::first_item()) sync_named(turn_barrier(consumer), 2 * consumer_threads);

      // In a shorter sum, the leader could come to its barrier twice before the other has been there.
      const bool has_lead = lead > 0 && work.steps.count > stages;
      const int held_step = has_lead && warp >= 4 ? work.steps.count - lead : -1;

      // An atom that lags keeps one step's products in flight, so its stages are released one step late.
      Atom atom(warp, lane);
      int previous = 0;
      for_steps(work, epilogue, fetches_left, [&](int step) GS_INLINE_LAMBDA {
        if (lead > 0 && step == held_step) sync_named(turn_barrier(0), consumer_threads);
        barrier_wait(full(cursor.stage), cursor.parity);
        if constexpr (consumer_fences) fence_async_proxy();
        atom.multiply(tile_a(cursor.stage), tile_b(cursor.stage), step == 0);
        if constexpr (Atom::lags) {
          if (step > 0) release(previous, lane);
        } else {
          // An arrival does not wait for loads in flight, and TMA could overtake them.
          if constexpr (any_tma && Atom::loads_linger) fence_async_proxy();
          sync_warp();
          release(cursor.stage, lane);
        }
        previous = cursor.stage;
        cursor.advance();
      });
      if (has_lead && warp < 4) arrive_named(turn_barrier(0), consumer_threads);
      const bool hands_over = consumers > 1 && item + Order::item_stride() < items;
      if (hands_over && !releases_in_order)
        arrive_named(turn_barrier((consumer + 1) % consumers), 2 * consumer_threads);
      if (looks_ahead && item + Order::item_stride() < items) next = Order::work(item + Order::item_stride(), args);
      if constexpr (Atom::lags) {
        atom.catch_up();
        release(previous, lane);
      }
      if (hands_over && releases_in_order) arrive_named(turn_barrier((consumer + 1) % consumers), 2 * consumer_threads);
      epilogue.store(work, atom);
    }
    epilogue.finish();
  }
};

}  // namespace gemmsmith::kernels
