// The pipeline in which every warp both loads and multiplies.
//
// Copies run `stages - 1` steps ahead of the products. The one barrier of a step shows both that its stage has arrived
// and that the stage before it may be refilled. The epilogue's buffers lie over the stages.
//
// A GPU without asynchronous copies has two stages, and holds the next step in registers while it multiplies.
#pragma once

#include "parts.hpp"

namespace gemmsmith::kernels {

template <class Config, SchedulerPart Order, ThreadLoaderPart<Order> LoaderA, ThreadLoaderPart<Order> LoaderB,
          AtomPart Atom, EpiloguePart<Order, Atom> Epilogue>
class UniformWarps : Config {
  using Config::spec;
  static_assert(Epilogue::fetches == 0, "only a pipeline with producers lets an epilogue fetch");
  static constexpr int stages = spec.stages;
  static constexpr int stage_bytes = spec.shared.stage_bytes;
  static constexpr int b_offset = spec.shared.b_offset;
  static constexpr bool streams = spec.streams;
  static constexpr bool prefetches = spec.prefetches && requires { typename LoaderA::template Prefetch<1>; };

 public:
  using Arguments = typename Order::Arguments;
  using Work = typename Order::Work;
  static constexpr int threads = spec.threads();
  static constexpr int blocks_per_sm = spec.blocks_per_sm;

  static GS_DEVICE void run(const Arguments& args) {
    int thread = thread_index();
    Epilogue epilogue(args, 0, 0, thread);
    const LoaderA a(args, thread);
    const LoaderB b(args, thread);
    release_next_grid();
    wait_for_prior_grid();
    const int items = Order::item_count(args);
    GS_ROLLED
    for (int item = Order::first_item(); item < items; item += Order::item_stride()) {
      const Work work = Order::work(item, args);
      if (!streams || work.steps.count > 0) run_work(args, work, a, b, epilogue, thread);
    }
  }

  /// For a kernel whose work items have arguments of their own.
  static GS_DEVICE void run_work(const Arguments& args, const Work& work) {
    int thread = thread_index();
    Epilogue epilogue(args, 0, 0, thread);
    run_work(args, work, LoaderA(args, thread), LoaderB(args, thread), epilogue, thread);
  }

 private:
  static GS_DEVICE void run_work(const Arguments& args, Work work, const LoaderA& a, const LoaderB& b,
                                 Epilogue& epilogue, int& thread) {
    epilogue.prepare(work);
    if constexpr (prefetches) pin_register(thread);  // or all that follows from it would stay in registers
    Atom atom(thread / warp_threads, thread % warp_threads);
    if constexpr (prefetches) {
      add_prefetched_steps(atom, work, args, thread);
    } else {
      add_copied_steps(atom, a, b, work, args, thread);
    }
    sync_block();
    epilogue.store(work, atom);
  }

  static GS_DEVICE void add_copied_steps(Atom& atom, const LoaderA& a, const LoaderB& b, Work& work,
                                         const Arguments& args, int thread) {
    GS_ROLLED
    for (int step = 1 - stages; step < work.steps.count; ++step) {
      wait_for_copies<stages - 2>();
      sync_block();
      const int ahead = step + stages - 1;
      if (ahead < work.steps.count) {
        Order::move_to_step(work, ahead, args);
        a.template load<threads>(args, work.origin, stage(ahead), thread);
        b.template load<threads>(args, work.origin, stage(ahead) + b_offset, thread);
        if constexpr (spec.has_blocks()) load_blocks<Config, threads>(args, work.origin, stage(ahead), thread);
      }
      commit_copies();
      if (step >= 0) atom.multiply(stage(step), stage(step) + b_offset, step == 0);
    }
  }

  static GS_DEVICE void add_prefetched_steps(Atom& atom, Work& work, const Arguments& args, int thread) {
    if (work.steps.count <= 0) return;
    typename LoaderA::template Prefetch<threads> a(args, work.origin, thread);
    typename LoaderB::template Prefetch<threads> b(args, work.origin, thread);
    const auto fetch = [&](int step) {
      Order::move_to_step(work, step, args);
      a.fetch(args, work.origin, thread);
      b.fetch(args, work.origin, thread);
    };
    fetch(0);
    sync_block();  // the last tile has left the buffers
    GS_ROLLED
    for (int step = 0; step < work.steps.count; ++step) {
      a.deposit(args, work.origin, stage(step), thread);
      b.deposit(args, work.origin, stage(step) + b_offset, thread);
      sync_block();
      if (step + 1 < work.steps.count) fetch(step + 1);
      atom.multiply(stage(step), stage(step) + b_offset, step == 0);
    }
  }

  static GS_DEVICE SharedAddress stage(u32 step) { return shared_base() + step % stages * stage_bytes; }
};

}  // namespace gemmsmith::kernels
