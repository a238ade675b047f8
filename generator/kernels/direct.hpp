// The kernel for work that is bound by memory: thin contractions, packing, and adding up the slices of a split sum.
//
// Each thread loads a small box of A and of B into registers, as wide as each operand's own contiguous axis allows,
// multiplies, and stores its box of D likewise. A transposition happens in the registers, and reuse between threads in
// the L1. Only an operand that no such boxes can cover in long runs is staged in shared memory.
#pragma once

#include "direct_fragment.hpp"
#include "finish.hpp"

namespace gemmsmith::kernels {

template <class Config>
class DirectKernel {
  static constexpr DirectSpec spec = Config::spec;
  static constexpr u32 sum_axes = spec.space.mask(Group::k);
  static constexpr u32 output_axes = ((1U << spec.space.rank) - 1) & ~sum_axes;
  static constexpr int working_threads = spec.threads.size();
  using A = Fragment<Config, operand_a>;
  using B = Fragment<Config, operand_b>;
  using C = Fragment<Config, operand_c>;
  using D = Fragment<Config, operand_d>;
  using Sum = SumOf<spec.operands[operand_a].type>;
  static constexpr Box outputs = D::spec.fragment;
  static constexpr Fusion fusion = spec.fusion;

 public:
  using Arguments = WithExtras<DirectArguments, spec.extras>;
  static constexpr int threads = spec.block_threads();
  static constexpr int blocks_per_sm = 1;

  static GS_DEVICE void run(const Arguments& args) {
    // Spare threads that fill up the last warp repeat the work of the first ones, but store nothing.
    const u32 thread = thread_index();
    const bool spare = working_threads != threads && thread >= working_threads;
    const Point seat = point_in<spec.threads>(thread % working_threads);
    release_next_grid();
    wait_for_prior_grid();
    const Scalars<Sum> scalars = resolve_scalars<Sum, fusion>(args);
    GS_ROLLED
    for (u32 item = block_index(); item < static_cast<u32>(args.work_items); item += block_count()) {
      Corner corner{};
      move_to_tile<output_axes>(corner, static_cast<int>(item), seat, args);
      D d;
      bool holds_result = !spare;
      if constexpr (spec.planes.count() > 1) {
        store_planes(corner, args, spare);
        continue;
      } else if constexpr (spec.role == DirectRole::copy) {
        copy(d, corner, args);
      } else {
        Sum sums[D::size] = {};
        if (!scalars.drops_sum) add_steps(sums, corner, seat, args);
        holds_result = add_threads(sums, seat, spare);
        if (holds_result) finish(d, sums, scalars, corner, args);
      }
      if (holds_result) d.store(args.views[operand_d], corner);
      if constexpr (D::staged) {
        sync_block();
        Stager<Config, operand_d>::flush(args.views[operand_d], corner);
        sync_block();
      }
    }
  }

 private:
  template <u32 Axes>
  static GS_DEVICE void move_to_tile(Corner& corner, int number, const Point& seat, const Arguments& args) {
    find_tile<Axes>(number, args.axes, [&](auto axis, int tile) {
      constexpr Sharing sharing = spec.sharing[axis];
      constexpr i64 side = sharing.side();
      corner.at[axis] = tile * side;
      corner.inside[axis] = static_cast<int>(min_of(args.axes[axis].extent - tile * side, side));
      corner.thread.at[axis] = seat.at[axis] * sharing.vector;
    });
  }

  static GS_DEVICE void move_windows(Corner& corner, const Arguments& args) {
    const auto at = [&](int axis) { return static_cast<int>(corner.at[axis]) + corner.thread.at[axis]; };
    for_constant<spec.windows.count>([&](auto w) {
      constexpr WindowSpec window = spec.windows.each[w];
      corner.windows[w] = args.windows[w];
      corner.windows[w].padding -= at(window.position) * window.stride + at(window.tap) * window.dilation;
    });
  }

  static GS_DEVICE void fetch_staged(const Corner& corner, const Arguments& args) {
    if constexpr (A::staged || B::staged) {
      sync_block();  // all have read what was there
      if constexpr (A::staged) Stager<Config, operand_a>::fetch(args.views[operand_a], corner);
      if constexpr (B::staged) Stager<Config, operand_b>::fetch(args.views[operand_b], corner);
      commit_copies();
      wait_for_copies<0>();
      sync_block();
    }
  }

  static GS_DEVICE void copy(D& d, const Corner& corner, const Arguments& args) {
    fetch_staged(corner, args);
    A a;
    a.load(args.views[operand_a], corner);
    GS_UNROLL
    for (int i = 0; i < D::size; ++i) d[point_in<outputs>(i)] = a[point_in<outputs>(i)];
  }

  static GS_DEVICE void store_planes(const Corner& corner, const Arguments& args, bool spare) {
    constexpr Planes planes = spec.planes;
    fetch_staged(corner, args);
    A a;
    a.load(args.views[operand_a], corner);
    GS_UNROLL
    for (int plane = 0; plane < planes.count(); ++plane) {
      D d;
      GS_UNROLL
      for (int i = 0; i < D::size; ++i) {
        const auto components = bit_cast<Vector<float, planes.components>>(a.value(point_in<outputs>(i)));
        d[point_in<outputs>(i)] = tf32_part(components.at[plane % planes.components], plane / planes.components);
      }
      View view = args.views[operand_d];
      view.data += plane * args.plane_bytes;
      if (!spare) d.store(view, corner);
    }
  }

  static GS_DEVICE void add_steps(Sum (&sums)[D::size], Corner& corner, const Point& seat, const Arguments& args) {
    constexpr int slice_axis = spec.space.slice_axis;
    constexpr int terms = spec.terms.size();
    StepRange steps{0, sum_axes == 0 ? 1 : args.steps.total};
    if constexpr (slice_axis >= 0) steps = steps_of_slice(args.steps, static_cast<int>(corner.at[slice_axis]));
    GS_ROLLED
    for (int step = 0; step < steps.count; ++step) {
      move_to_tile<sum_axes>(corner, steps.first + step, seat, args);
      move_windows(corner, args);
      fetch_staged(corner, args);
      A a;
      B b;
      a.load(args.views[operand_a], corner);
      if constexpr (spec.role == DirectRole::multiply) b.load(args.views[operand_b], corner);
      GS_UNROLL
      for (int i = 0; i < D::size * terms; ++i) {
        Point point = point_in<outputs>(i % D::size);
        const Point term = point_in<spec.terms>(i / D::size);
        for_axes<sum_axes>([&](auto axis) { point.at[axis] = term.at[axis]; });
        Sum& sum = sums[i % D::size];
        if constexpr (spec.role == DirectRole::multiply) {
          sum = multiply_add(a.value(point), b.value(point), sum);
        } else {
          sum = sum + a.value(point);
        }
      }
    }
  }

  /// Adds up the threads that share each sum, in a fixed order, and says whether this one holds the totals.
  static GS_DEVICE bool add_threads(Sum (&sums)[D::size], const Point& seat, bool spare) {
    bool holds = !spare;
    for_constant<spec.threads.rank>([&](auto span) {
      constexpr Span sharers = spec.threads.spans[span];
      constexpr int stride = spec.threads.stride(span);
      if constexpr (contains(sum_axes, sharers.axis)) {
        GS_UNROLL
        for (int half = sharers.side / 2; half > 0; half /= 2) {  // the side is a power of two
          add_partner(sums, half * stride, seat.at[sharers.axis] < half && !spare);
        }
        holds = holds && seat.at[sharers.axis] == 0;
      }
    });
    return holds;
  }

  static GS_DEVICE void add_partner(Sum (&sums)[D::size], int distance, bool adds) {
    const auto slot = [](int i, int thread) { return shared_base() + (i * threads + thread) * u32{sizeof(Sum)}; };
    GS_UNROLL
    for (int i = 0; i < D::size; ++i) store_shared(slot(i, thread_index()), sums[i]);
    sync_block();
    GS_UNROLL
    for (int i = 0; i < D::size; ++i) {
      if (adds) sums[i] = sums[i] + load_shared<Sum>(slot(i, thread_index() + distance));
    }
    sync_block();
  }

  /// It stores any further outputs itself.
  static GS_DEVICE void finish(D& d, const Sum (&sums)[D::size], const Scalars<Sum>& scalars, const Corner& corner,
                               const Arguments& args) {
    constexpr int operands = operand_count + spec.extras;
    Sum values[operands][D::size] = {};
    const auto load = [&](auto operand, const View& view) {
      Fragment<Config, operand> fragment;
      fragment.load(view, corner);
      GS_UNROLL
      for (int i = 0; i < D::size; ++i) values[operand][i] = as<Sum>(fragment.value(point_in<outputs>(i)));
    };
    const auto round = [&](auto operand, auto& fragment) {
      constexpr Type type = operand_spec<Config, operand>.type;
      GS_UNROLL
      for (int i = 0; i < D::size; ++i) fragment[point_in<outputs>(i)] = narrow<type>(values[operand][i]);
    };
    if (scalars.reads_c) load(Constant<operand_c>{}, args.views[operand_c]);
    for_axes<Config::epilogue.inputs()>([&](auto input) { load(input, extra_view(args, input)); });
    GS_UNROLL
    for (int i = 0; i < D::size; ++i) {
      evaluate<Config>(
          scalars, [&](int /*gate*/) { return sums[i]; }, [&](int operand) -> Sum& { return values[operand][i]; });
    }
    round(Constant<operand_d>{}, d);
    for_axes<Config::epilogue.outputs() & ~(1U << operand_d)>([&](auto output) {
      Fragment<Config, output> fragment;
      round(output, fragment);
      fragment.store(extra_view(args, output), corner);
    });
  }
};

}  // namespace gemmsmith::kernels
