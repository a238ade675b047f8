// Probes that are correct but for one planted fault. They are never run on a GPU.
#pragma once

#include "probe.hpp"

namespace gemmsmith::kernels {

enum class Fault {
  none,
  no_prior_grid_wait,
  too_many_registers,
  no_sync_after_init,
  divergent_shuffle,
  shared_out_of_bounds,
  shared_misaligned,
  barrier_overwritten,
  box_misaligned,
  coordinate_misaligned,
  map_copied,
  too_many_bytes_expected,
  no_copy_wait,
  no_proxy_fence,
  no_full_wait,
  no_wgmma_fence,
  stage_reused_early,
  no_wgmma_wait,
  no_store_wait,
  store_source_reused,
  load_never_waited_for,
  no_sync_before_exit,
};

/// A GEMM's steps in miniature, for a cluster of two. It loads 8 x 16 ones from A by TMA, copies 64 x 16 ones from B by
/// cp.async, multiplies them, and stores one sum of each thread by TMA.
struct PipelineProbe : Probe<Fault, 384> {
  static constexpr int copied = 0;
  static constexpr int loaded = 2048;
  static constexpr int staged = 2304;
  static constexpr int full = 2816;
  static constexpr int empty = 2824;
  static constexpr int bytes = 2832;

  static GS_DEVICE u64 descriptor(int offset) {
    return (shared_base() % (1 << 18) + offset) / 16 | u64{128 / 16} << 16 | u64{256 / 16} << 32;
  }

  static GS_DEVICE void load(const Arguments& args) {
    const Fault fault = args.settings;
    const TensorMap copy = args.maps[0];
    const int at[5] = {fault == Fault::coordinate_misaligned ? 1 : 0};
    barrier_arrive_expecting(shared_base() + full, fault == Fault::too_many_bytes_expected ? 272 : 256);
    tma_load<1>(shared_base() + loaded + (fault == Fault::box_misaligned ? 16 : 0),
                fault == Fault::map_copied ? &copy : args.maps, at, shared_base() + full, cache_policy(false));
  }

  static GS_DEVICE float multiply(const Arguments& args) {
    const Fault fault = args.settings;
    if (thread_index() == 0) load(args);
    copy_async<16>(shared_base() + copied + 16 * thread_index(), args.b + i64{16} * thread_index(), 16);
    commit_copies();
    if (fault != Fault::no_copy_wait) wait_for_copies<0>();
    if (fault != Fault::no_proxy_fence) fence_async_proxy();
    if (fault != Fault::no_full_wait) barrier_wait(shared_base() + full, 0);
    sync_named(1, 128);

    float d[4] = {};
    if (fault != Fault::no_wgmma_fence) wgmma_fence();
    Wgmma<Type::bf16, Type::bf16, 8>::issue<false, false, 1>(d, descriptor(copied), descriptor(loaded), false);
    wgmma_commit();
    sync_named(1, 128);
    if (fault == Fault::stage_reused_early && thread_index() == 0) load(args);
    if (fault != Fault::no_wgmma_wait) wgmma_wait<0>();
    const float sum = d[0];
    wgmma_wait<0>();
    return sum;
  }

  static GS_DEVICE void store(const Arguments& args, float sum) {
    const Fault fault = args.settings;
    store_shared(shared_base() + staged + 4 * thread_index(), sum);
    fence_async_proxy();
    sync_named(1, 128);
    if (thread_index() != 0) return;
    const int at[5] = {128 * static_cast<int>(block_index())};
    tma_store<1>(&args.maps[1], at, shared_base() + staged, cache_policy(true));
    commit_tma_stores();
    if (fault == Fault::store_source_reused) store_shared(shared_base() + staged, sum);
    if (fault != Fault::no_store_wait) wait_for_tma_stores<0>();
    if (fault == Fault::load_never_waited_for) load(args);
  }

  static GS_DEVICE void run(const Arguments& args) {
    const Fault fault = args.settings;
    const int thread = thread_index();
    if (thread == 0) barrier_init(shared_base() + full, 1);
    if (thread == 0) barrier_init(shared_base() + empty, 1);
    if (fault != Fault::no_sync_after_init) sync_cluster();
    barrier_wait(shared_base() + empty, 1);
    if (thread >= 128) return shrink_registers<136>();
    fault == Fault::too_many_registers ? grow_registers<240>() : grow_registers<232>();
    if (fault != Fault::no_prior_grid_wait) wait_for_prior_grid();

    if (fault == Fault::divergent_shuffle && thread == 7) shuffle(0, 0);
    if (fault == Fault::shared_out_of_bounds) load_shared<u32>(shared_base() + bytes);
    if (fault == Fault::shared_misaligned) load_shared<u64>(shared_base() + 4);
    if (fault == Fault::barrier_overwritten) store_shared(shared_base() + full, 0);

    store(args, multiply(args));
    if (thread == 0) barrier_arrive_at(shared_base() + empty, 1 - static_cast<int>(block_index()));
    if (fault != Fault::no_sync_before_exit) sync_cluster();
  }
};

struct AccessSettings {
  bool store;
  int bytes;
  i64 offset;
};

/// One load from A, or one store to D, of 4 or 16 bytes.
struct AccessProbe : Probe<AccessSettings, 1> {
  template <class T>
  static GS_DEVICE void access(const Arguments& args) {
    if (args.settings.bytes != sizeof(T)) return;
    if (args.settings.store) return store_global(args.d + args.settings.offset, T{});
    load_global<T>(args.a + args.settings.offset);
  }

  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    access<u32>(args);
    access<Word>(args);
  }
};

}  // namespace gemmsmith::kernels
