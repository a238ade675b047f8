// The kernel for work that is bound by memory: thin contractions, packing, and adding up the slices of a split sum.
//
// Nothing is staged. Each thread loads a small box of A and of B straight into registers, as wide as each operand's own
// contiguous axis allows, multiplies, and stores its box of D likewise. A transposition happens in the registers, and
// reuse between threads in the L1.
#pragma once

#include "addressing.hpp"
#include "direct_spec.hpp"
#include "numbers.hpp"
#include "shifted.hpp"

namespace gemmsmith::kernels {

/// Where a thread's box starts on every axis, and how far the axis goes on from there.
struct Corner {
  i64 at[max_modes];
  int remaining[max_modes];
};

/// One thread's elements of an operand.
template <class Config, Operand O>
struct Fragment {
  static constexpr DirectOperand spec = Config::spec.operands[O];
  static constexpr int size = spec.fragment.size();
  static constexpr int vector = spec.vector;
  using Element = Stored<spec.type>;
  using Run = Vector<Element, vector>;

  Run runs[size / vector];

  GS_DEVICE Element& operator[](const Point& point) {
    const int number = number_in<spec.fragment>(point);
    return runs[number / vector].at[number % vector];
  }

  GS_DEVICE auto value(const Point& point) { return conjugate_if(spec_conjugate, widen<spec.type>((*this)[point])); }

  /// What lies past an edge reads as zero.
  GS_DEVICE void load(const View& view, const Corner& corner) {
    if constexpr (spec.shifted) {
      ShiftedLoad loads[size / vector];
      const auto bytes = [](int remaining) { return max_of(min_of(remaining, int{vector}), 0) * int{sizeof(Element)}; };
      for_runs(view, corner,
               [&](int i, char* address, int remaining) { loads[i].start(view, address, bytes(remaining)); });
      for_runs(view, corner, [&](int i, char* address, int remaining) {
        runs[i] = bit_cast<Run>(loads[i].at_an_end() ? ShiftedLoad::load_slowly(address, bytes(remaining))
                                                     : loads[i].finish());
      });
    } else {
      for_runs(view, corner, [&](int i, char* address, int remaining) {
        runs[i] = bit_cast<Run>(remaining > 0 ? load_global<Bits>(address) : Bits{});
      });
    }
  }

  /// Stores whole runs: the extent is a multiple of them, or the operand is workspace with room for the last.
  GS_DEVICE void store(const View& view, const Corner& corner) {
    for_runs(view, corner, [&](int i, char* address, int remaining) {
      if (remaining > 0) store_global(address, bit_cast<Bits>(runs[i]));
    });
  }

 private:
  static constexpr bool spec_conjugate = spec.conjugate;
  using Bits = RawBytes<sizeof(Run)>;

  /// Calls `body(run, address, elements up to the edge)` for each run.
  template <class Body>
  static GS_DEVICE void for_runs(const View& view, const Corner& corner, const Body& body) {
    char* first = view.data;
    for_axes<spec.axes>([&](auto axis) { first += corner.at[axis] * view.stride[axis]; });
    GS_UNROLL
    for (int i = 0; i < size / vector; ++i) {
      const Point point = point_in<spec.fragment>(i * vector);
      char* address = first;
      int remaining = 1;
      bool inside = true;
      for_axes<spec.axes>([&](auto axis) {
        constexpr Sharing sharing = Config::spec.sharing[axis];
        const int step =
            point.at[axis] / sharing.vector * sharing.vector * sharing.threads + point.at[axis] % sharing.vector;
        address += step * view.stride[axis];
        if constexpr (spec.shifted && axis == spec.fragment.spans[0].axis) {
          remaining = corner.remaining[axis] - step;
        } else if constexpr (sharing.side() > 1) {
          inside = inside && step < corner.remaining[axis];
        }
      });
      body(i, address, inside ? remaining : 0);
    }
  }
};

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

 public:
  using Arguments = DirectArguments;
  static constexpr int threads = spec.block_threads();
  static constexpr int blocks_per_sm = 1;

  static GS_DEVICE void run(const Arguments& args) {
    // Spare threads that fill up the last warp repeat the work of the first ones, but store nothing.
    const u32 thread = thread_index();
    const bool spare = working_threads != threads && thread >= working_threads;
    const Point seat = point_in<spec.threads>(thread % working_threads);
    release_next_grid();
    wait_for_prior_grid();
    GS_ROLLED
    for (u32 item = block_index(); item < static_cast<u32>(args.work_items); item += block_count()) {
      Corner corner{};
      move_to_tile<output_axes>(corner, static_cast<int>(item), seat, args);
      D d;
      if constexpr (spec.role == DirectRole::copy) {
        copy(d, corner, args);
        if (!spare) d.store(args.views[operand_d], corner);
      } else {
        Sum sums[D::size] = {};
        add_steps(sums, corner, seat, args);
        if (add_threads(sums, seat, spare)) {
          scale(d, sums, corner, args);
          d.store(args.views[operand_d], corner);
        }
      }
    }
  }

 private:
  template <u32 Axes>
  static GS_DEVICE void move_to_tile(Corner& corner, int number, const Point& seat, const Arguments& args) {
    find_tile<Axes>(number, args.axes, [&](auto axis, int tile) {
      constexpr Sharing sharing = spec.sharing[axis];
      constexpr i64 side = sharing.side();
      const int into_tile = seat.at[axis] * sharing.vector;
      corner.at[axis] = tile * side + into_tile;
      corner.remaining[axis] = static_cast<int>(min_of(args.axes[axis].extent - tile * side, side)) - into_tile;
    });
  }

  static GS_DEVICE void copy(D& d, const Corner& corner, const Arguments& args) {
    A a;
    a.load(args.views[operand_a], corner);
    GS_UNROLL
    for (int i = 0; i < D::size; ++i) d[point_in<outputs>(i)] = a[point_in<outputs>(i)];
  }

  static GS_DEVICE void add_steps(Sum (&sums)[D::size], Corner& corner, const Point& seat, const Arguments& args) {
    constexpr int slice_axis = spec.space.slice_axis;
    constexpr int terms = spec.terms.size();
    StepRange steps{0, sum_axes == 0 ? 1 : args.steps.total};
    if constexpr (slice_axis >= 0) steps = steps_of_slice(args.steps, static_cast<int>(corner.at[slice_axis]));
    GS_ROLLED
    for (int step = 0; step < steps.count; ++step) {
      move_to_tile<sum_axes>(corner, steps.first + step, seat, args);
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

  static GS_DEVICE void scale(D& d, Sum (&sums)[D::size], const Corner& corner, const Arguments& args) {
    const Sum alpha = value_of<Sum>(args.alpha);
    const Sum beta = value_of<Sum>(args.beta);
    GS_UNROLL
    for (Sum& sum : sums) sum = alpha * sum;
    if (!is_zero(beta)) {
      C c;
      c.load(args.views[operand_c], corner);
      GS_UNROLL
      for (int i = 0; i < D::size; ++i) sums[i] = multiply_add(beta, c.value(point_in<outputs>(i)), sums[i]);
    }
    GS_UNROLL
    for (int i = 0; i < D::size; ++i) d[point_in<outputs>(i)] = narrow<D::spec.type>(sums[i]);
  }
};

}  // namespace gemmsmith::kernels
