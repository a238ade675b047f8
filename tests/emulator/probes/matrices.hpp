// Probes of the matrix instructions. They move registers as they are: the lane maps are the tests' business.
#pragma once

#include "numbers.hpp"
#include "probe.hpp"

namespace gemmsmith::kernels {

struct MoveSettings {
  bool store;
  bool transposed;
  int count;
};

/// Lane l names word 5l % 32 of shared memory, which starts as A. Its registers start as word l of B.
struct MoveProbe : Probe<MoveSettings, 32> {
  static constexpr int bytes = 512;

  template <int Count, bool Transposed>
  static GS_DEVICE void move(const Arguments& args) {
    if (args.settings.count != Count || args.settings.transposed != Transposed) return;
    const int lane = thread_index();
    const SharedAddress row = shared_base() + 5 * lane % 32 * 16;
    auto word = get<Word>(args.b, lane);
    u32 registers[Count];
    if (args.settings.store) {
      for (int i = 0; i < Count; ++i) registers[i] = word.at[i];
      store_matrices<Count, Transposed>(row, registers);
      sync_block();
      dump_shared(args.d, bytes, threads);
    } else {
      load_matrices<Count, Transposed>(registers, row);
      for (int i = 0; i < Count; ++i) word.at[i] = registers[i];
      put(args.d, lane, word);
    }
  }

  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    fill_shared(args.a, bytes, threads);
    move<2, false>(args);
    move<2, true>(args);
    move<4, false>(args);
    move<4, true>(args);
  }
};

/// Register i of lane l is element 32i + l of its operand. The sums start at l.
struct MmaProbe : Probe<NoSettings, 32> {
  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    const int lane = thread_index();
    double a[4];
    double b[2];
    double d[4];
    for (int i = 0; i < 4; ++i) a[i] = get<double>(args.a, 32 * i + lane);
    for (int i = 0; i < 2; ++i) b[i] = get<double>(args.b, 32 * i + lane);
    for (double& sum : d) sum = lane;
    mma_m16n8k8(d, a, b);
    for (int i = 0; i < 4; ++i) put(args.d, 32 * i + lane, d[i]);
  }
};

struct PackedMmaSettings {
  Type a, b;
};

/// As `MmaProbe`, for the types whose registers hold 4 bytes of K.
struct PackedMmaProbe : Probe<PackedMmaSettings, 32> {
  template <Type A, Type B>
  static GS_DEVICE void multiply(const Arguments& args) {
    if (args.settings.a != A || args.settings.b != B) return;
    const int lane = thread_index();
    u32 a[4];
    u32 b[2];
    SumOf<A> d[4];
    for (int i = 0; i < 4; ++i) a[i] = get<u32>(args.a, 32 * i + lane);
    for (int i = 0; i < 2; ++i) b[i] = get<u32>(args.b, 32 * i + lane);
    for (SumOf<A>& sum : d) sum = static_cast<SumOf<A>>(lane);
    mma_m16n8<A, B>(d, a, b);
    for (int i = 0; i < 4; ++i) put(args.d, 32 * i + lane, d[i]);
  }

  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    multiply<Type::f16, Type::f16>(args);
    multiply<Type::bf16, Type::bf16>(args);
    multiply<Type::f32, Type::f32>(args);
    multiply<Type::i8, Type::i8>(args);
    multiply<Type::e4m3, Type::e5m2>(args);
    multiply<Type::e5m2, Type::e4m3>(args);
  }
};

/// How wgmma takes A.
enum class FormOfA : int { plain, negated, in_registers };

struct WgmmaSettings {
  static constexpr int steps = 4;

  /// A row of boxes along the contiguous dimension, one after another in shared memory.
  struct Tile {
    bool mn_major;
    int shared_offset;
    int boxes;
    int box_width;
    int box_bytes;
    u64 descriptors[steps];  // with start addresses that count from the start of shared memory
  };
  Tile tiles[2];
  FormOfA form;
};

/// Loads both operands by TMA and multiplies them over 128 bytes of K. Register i of thread t goes to D[128i + t].
/// If A is to be in registers, they come from there too, four for each step.
template <Type A, Type B, int N>
struct WgmmaProbe : Probe<WgmmaSettings, 128> {
  static constexpr int bytes = 40 << 10;

  static GS_DEVICE void load(const Arguments& args, SharedAddress barrier) {
    for (int side = 0; side < 2; ++side) {
      const WgmmaSettings::Tile& tile = args.settings.tiles[side];
      barrier_arrive_expecting(barrier, tile.boxes * tile.box_bytes);
      for (int box = 0; box < tile.boxes; ++box) {
        const int at[5] = {box * tile.box_width, 0};
        tma_load<2>(shared_base() + tile.shared_offset + box * tile.box_bytes, &args.maps[side], at, barrier,
                    cache_policy(true));
      }
    }
  }

  template <bool TransposeA, bool TransposeB, FormOfA Form = FormOfA::plain>
  static GS_DEVICE void multiply(const Arguments& args) {
    const WgmmaSettings::Tile& a = args.settings.tiles[0];
    const WgmmaSettings::Tile& b = args.settings.tiles[1];
    if (a.mn_major != TransposeA || b.mn_major != TransposeB || args.settings.form != Form) return;
    constexpr bool in_registers = Form == FormOfA::in_registers;
    const u64 base = (shared_base() & 0x3FFFF) >> 4;
    u32 fragments[WgmmaSettings::steps][4];
    GS_UNROLL
    for (int i = 0; in_registers && i < 4 * WgmmaSettings::steps; ++i) {
      fragments[i / 4][i % 4] = get<u32>(args.d, threads * i + thread_index());
      pin_register(fragments[i / 4][i % 4]);
    }
    SumOf<A> d[N / 2];
    GS_UNROLL
    for (int i = 0; i < N / 2; ++i) {
      d[i] = in_registers ? 0 : 99;  // from shared memory, the first step must overwrite this
      pin_register(d[i]);
    }
    wgmma_fence();
    GS_UNROLL
    for (int step = 0; step < WgmmaSettings::steps; ++step) {
      if constexpr (in_registers) {
        Wgmma<A, B, N>::issue_from_registers(d, fragments[step], b.descriptors[step] + base);
      } else {
        constexpr int sign = Form == FormOfA::negated ? -1 : 1;
        Wgmma<A, B, N>::template issue<TransposeA, TransposeB, sign>(d, a.descriptors[step] + base,
                                                                     b.descriptors[step] + base, step > 0);
      }
      wgmma_commit();
      wgmma_wait<1>();
    }
    wgmma_wait<0>();
    GS_UNROLL
    for (int i = 0; i < N / 2; ++i) {
      pin_register(d[i]);
      put(args.d, threads * i + thread_index(), d[i]);
    }
  }

  static GS_DEVICE void run(const Arguments& args) {
    const SharedAddress barrier = shared_base() + bytes;
    set_up_barrier(barrier, 2);
    wait_for_prior_grid();
    if (thread_index() == 0) load(args, barrier);
    barrier_wait(barrier, 0);
    multiply<false, false>(args);
    if constexpr (bytes_of(A) == 2) {
      multiply<false, true>(args);
      multiply<true, false>(args);
      multiply<true, true>(args);
    } else if constexpr (A == Type::f32) {
      multiply<false, false, FormOfA::negated>(args);
      multiply<false, false, FormOfA::in_registers>(args);
    }
  }
};

}  // namespace gemmsmith::kernels
