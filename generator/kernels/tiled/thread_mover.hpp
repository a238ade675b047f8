// Moves an operand's tile with ordinary threads, for any strides and any alignment.
//
// The tile is cut into runs that are contiguous in both memories. Runs are numbered in the order of global memory and
// dealt to the threads in turn, so a warp's accesses coalesce whatever the order in shared memory.
#pragma once

#include "../numbers.hpp"
#include "../packing.hpp"
#include "../shifted.hpp"
#include "operands.hpp"

namespace gemmsmith::kernels {

template <class Config, int O>
struct ThreadMover {
  static constexpr OperandSpec spec = operand_spec<Config, O>;
  static constexpr bool uses_tma = false;

  GS_DEVICE ThreadMover(const TiledArguments& /*args*/, u32 /*thread*/) {}  // it keeps nothing from tile to tile

  /// Fills the tile, with zeros past the operand's edges. It is complete once these threads' copies are.
  template <int Threads>
  static GS_DEVICE void load(const TiledArguments& args, const Origin& origin, SharedAddress tile, u32 thread) {
    if constexpr (spec.path == Path::shifted) {
      load_shifted<Threads>(args, origin, tile, thread);
    } else if constexpr (run_bytes >= 4 && !spec.rounds_to_tf32 && !Config::spec.prefetches) {
      if constexpr (deals_evenly<Threads>() && is_whole) {
        if (lies_inside(args, origin)) return load_inside<Threads>(args, origin, tile, thread);
      }
      // A producer that gives up registers has too few to unroll this beside a long `load_inside`.
      constexpr int batch = Config::spec.moves_registers && Config::spec.only_copies() && runs > 16 * Threads ? 2 : 8;
      Run found[batch];
      const auto find = [&](int slot, u32 number) { found[slot] = locate(args, origin, number); };
      const auto copy = [&](int slot, u32 /*number*/) {
        copy_async<run_bytes>(tile + found[slot].shared_offset(), found[slot].address, found[slot].bytes());
      };
      if constexpr (gathered >= 0) {  // whose indices are in flight together
        for_batches<runs, Threads, batch>(thread, find, copy);
      } else {
        for_batches<runs, Threads, batch>(thread, [&](int slot, u32 number) {
          find(slot, number);
          copy(slot, number);
        });
      }
    } else {
      constexpr int batch = O >= operand_c && run_bytes > 4 ? 4 : 8;
      Bits bits[batch];
      for_batches<runs, Threads, batch>(
          thread,
          [&](int slot, u32 number) {
            const Run run = locate(args, origin, number);
            bits[slot] = run.remaining > 0 ? run.kept(load_global<Bits>(run.address)) : Bits{};
          },
          [&](int slot, u32 number) { put(tile + locate(args, origin, number).shared_offset(), bits[slot]); });
    }
  }

  template <int Threads>
  static GS_DEVICE void store(const TiledArguments& args, const Origin& origin, SharedAddress tile, u32 thread) {
    if constexpr (spec.path == Path::shifted) {
      for_batches<runs, Threads, 2>(
          thread, [&](int /*slot*/, u32 number) { store_shifted(locate(args, origin, number), tile); });
    } else {
      Bits bits[4];
      for_batches<runs, Threads, 4>(
          thread,
          [&](int slot, u32 number) {
            bits[slot] = load_shared<Bits>(tile + locate(args, origin, number).shared_offset());
          },
          [&](int slot, u32 number) {
            const Run run = locate(args, origin, number);
            // The extent is a whole number of runs.
            if (run.remaining > 0) store_global(run.address, run.kept(bits[slot]));
          });
    }
  }

  /// `load` in two halves, with a thread's runs in its registers between them.
  template <int Threads>
  class Prefetch;

 protected:
  static constexpr int element_bytes = spec.layout.element_bytes;
  static constexpr int vector = spec.vector;
  static constexpr int run_bytes = vector * element_bytes;
  static constexpr u32 runs = spec.walk.size() / vector;
  static constexpr int outside = -(1 << 30);
  using Bits = RawBytes<run_bytes>;

  // What may leave out elements within the edges. A run then never goes along the axes that it depends on.
  static constexpr StructureSpec structure = Config::spec.structure;
  static constexpr int windows = structure.windows.count_over(O);
  static constexpr int gathered = O <= operand_b ? Config::spec.inputs[O % 2].gathered : -1;
  static constexpr bool is_triangle = O >= operand_c && structure.row >= 0;
  static constexpr bool is_hermitian = is_triangle && O <= operand_d && structure.hermitian;
  static constexpr bool is_whole = windows == 0 && gathered < 0 && !is_triangle && !is_packed(spec.type);

  struct Run {
    u32 along, across;  // in the tile
    int column;         // its coordinate in the tile on the first axis of the walk
    char* address;
    int remaining;  // elements from here to the operand's edge on that axis; `outside` if the whole row is past an edge
    bool is_real;   // it is on a Hermitian diagonal

    [[nodiscard]] GS_DEVICE u32 shared_offset(int shift = 0) const {
      return tile_offset<spec.layout>(along + shift, across);
    }
    [[nodiscard]] GS_DEVICE int bytes() const {
      return is_hermitian && is_real && remaining > 0 ? element_bytes / 2
                                                      : max_of(min_of(remaining, int{vector}), 0) * element_bytes;
    }
    [[nodiscard]] GS_DEVICE Bits kept(Bits bits) const {
      if constexpr (is_hermitian) {
        GS_UNROLL
        for (int i = run_bytes / 8; i < run_bytes / 4; ++i) bits.at[i] = is_real ? 0 : bits.at[i];
      }
      return bits;
    }
  };

  template <int Axis>
  static GS_DEVICE int edge(const TiledArguments& args, const Origin& origin) {
    constexpr Type type = spec.type;
    if constexpr (is_packed(type) && Axis == spec.walk.spans[0].axis)
      return static_cast<int>(packed_row_bytes(type, args.axes[Axis].extent));
    return edge_of<Config, Axis>(args, origin);
  }

  /// Says whether the operand has an element at a point within its edges, and moves that through any indices.
  static GS_DEVICE bool find_element(const TiledArguments& args, Point& point) {
    bool exists = true;
    for_constant<windows>([&](auto w) {
      exists = exists &&
               static_cast<u32>(place_in_window<Config, w>(args, point)) < static_cast<u32>(args.windows[w].extent);
    });
    if constexpr (is_triangle) {
      constexpr int row = structure.row;
      constexpr int column = structure.column;
      exists = point.at[row] >= point.at[column];
    }
    if constexpr (gathered >= 0) {
      constexpr int indices = Config::spec.inputs[O % 2].indices;
      constexpr int mode = Config::spec.space.axes[gathered].first_mode;
      constexpr Type type = operand_spec<Config, indices>.type;
      const View& view = view_of<Config, indices>(args);
      const int place = min_of(point.at[gathered], static_cast<int>(args.axes[gathered].extent) - 1);
      const i64 index = load_index(type, view.data + place * view.stride[mode]);
      exists = exists && static_cast<u64>(index) < static_cast<u64>(args.gathered[O].extent);
      point.at[gathered] = static_cast<int>(index);
    }
    return exists;
  }

  static GS_DEVICE Run locate(const TiledArguments& args, const Origin& origin, u32 number) {
    const Point local = point_in<spec.walk>(number * vector);
    Point point = origin;
    int remaining = 0;
    for_constant<spec.walk.rank>([&](auto i) {
      constexpr int axis = spec.walk.spans[i].axis;
      point.at[axis] = stored_place<Config, O, axis>(point.at[axis]) + local.at[axis];
      const int to_edge = edge<axis>(args, origin) - point.at[axis];
      remaining = i == 0 ? to_edge : to_edge > 0 ? remaining : outside;
    });
    if (!find_element(args, point)) remaining = outside;
    constexpr int row = is_hermitian ? structure.row : 0;
    constexpr int column = is_hermitian ? structure.column : 0;
    constexpr int first_axis = spec.walk.spans[0].axis;
    return {static_cast<u32>(number_in<spec.layout.along>(local)),
            static_cast<u32>(number_in<spec.layout.across>(local)),
            local.at[first_axis],
            view_of<Config, O>(args).data + offset<spec.axes>(args, point),
            remaining,
            point.at[row] == point.at[column]};
  }

  template <u32 Axes>
  static GS_DEVICE i64 offset(const TiledArguments& args, const Point& point) {
    return offset_of<Config::spec.space, Axes, spec.linear_axes, spec.table_axes>(point, view_of<Config, O>(args),
                                                                                  args.axes);
  }

  /// Whether every thread's runs lie at the same distances from its first, in both memories.
  template <int Threads>
  static GS_CONSTEXPR bool deals_evenly() {
    constexpr Box walk = spec.walk;
    constexpr int turn = Threads * vector;
    bool even = runs % Threads == 0 && runs / Threads <= 32;
    for (int i = 0; i < walk.rank; ++i) {
      const bool nested = walk.stride(i + 1) % turn == 0 || turn % walk.stride(i + 1) == 0;
      even = even && nested && contains(spec.linear_axes, walk.spans[i].axis);
    }
    return even;
  }

  static GS_DEVICE bool lies_inside(const TiledArguments& args, const Origin& origin) {
    bool inside = true;
    for_constant<spec.walk.rank>([&](auto i) {
      constexpr Span span = spec.walk.spans[i];
      inside = inside && origin.at[span.axis] + span.side <= edge_of<Config, span.axis>(args, origin);
    });
    return inside;
  }

  /// In the tile, of the run that lies a constant step from a thread's first.
  static GS_DEVICE u32 place_of(const Point& first, const Point& step) {
    return tile_offset<spec.layout>(number_in<spec.layout.along>(first), number_in<spec.layout.across>(first),
                                    number_in<spec.layout.along>(step), number_in<spec.layout.across>(step));
  }

  /// Away from the edges, a run costs little more than its copy.
  template <int Threads>
  static GS_DEVICE void load_inside(const TiledArguments& args, const Origin& origin, SharedAddress tile, u32 thread) {
    const View& view = view_of<Config, O>(args);
    const auto offset = [&](const Point& point) {
      return offset_of<Config::spec.space, spec.axes, spec.linear_axes>(point, view, args.axes);
    };
    const Point first = point_in<spec.walk>(thread % Threads * vector);
    const char* const start = locate(args, origin, thread % Threads).address;
    GS_UNROLL
    for (u32 number = 0; number < runs; number += Threads) {
      const Point step = point_in<spec.walk>(number * vector);
      copy_async<run_bytes>(tile + place_of(first, step), start + (offset(step) - offset({})), run_bytes);
    }
  }

  static GS_DEVICE void put(SharedAddress address, Bits bits) {
    if constexpr (spec.rounds_to_tf32) {
      GS_UNROLL
      for (u32& element : bits.at) element = round_to_tf32(element);
    }
    store_shared(address, bits);
  }

  template <int Threads>
  static GS_DEVICE void load_shifted(const TiledArguments& args, const Origin& origin, SharedAddress tile, u32 thread) {
    // Each load in flight takes nine registers. In an epilogue, the accumulators hold most of them.
    constexpr int batch = O >= operand_c ? 2 : Config::spec.producer_registers() >= 128 ? 8 : 4;
    ShiftedLoad loads[batch];
    bool at_an_end = false;
    for_batches<runs, Threads, batch>(
        thread,
        [&](int slot, u32 number) {
          const Run run = locate(args, origin, number);
          loads[slot].start(view_of<Config, O>(args), run.address, run.bytes());
        },
        [&](int slot, u32 number) {
          put(tile + locate(args, origin, number).shared_offset(), loads[slot].finish());
          at_an_end = at_an_end || loads[slot].at_an_end();
        });
    if (at_an_end) load_ends<Threads>(args, origin, tile, thread);
  }

  /// The runs that a shifted load leaves out.
  template <int Threads>
  static GS_DEVICE void load_ends(const TiledArguments& args, const Origin& origin, SharedAddress tile, u32 thread) {
    for_batches<runs, Threads, 1>(thread, [&](int /*slot*/, u32 number) {
      const Run run = locate(args, origin, number);
      if (ShiftedLoad::is_at_an_end(view_of<Config, O>(args), run.address, run.bytes())) {
        put(tile + run.shared_offset(), ShiftedLoad::load_slowly(run.address, run.bytes()));
      }
    });
  }

  /// The threads of one row of the tile store its aligned words, one each, and share out the elements at its two ends:
  ///
  ///     runs      | 0     | 1     | 2     | 3     |
  ///     stores    hhh| 0     | 1     | 2     |ttttt
  static GS_DEVICE void store_shifted(const Run& run, SharedAddress tile) {
    constexpr int side = spec.walk.spans[0].side;
    const int length = min_of(run.remaining + run.column, side);  // of the row
    const int head = (word_bytes - misalignment_of(run.address)) % word_bytes / element_bytes;
    if (run.column + head + vector <= length) {
      const Word low = load_shared<Word>(tile + run.shared_offset());
      const Word high = load_shared<Word>(tile + run.shared_offset(head == 0 ? 0 : vector));
      store_global(run.address + head * element_bytes, shift_words(low, high, head * element_bytes));
    }
    const int tail_start = head + max_of(length - head, 0) / vector * vector;
    GS_UNROLL
    for (int i = 0; i < ceil_div(2 * vector, side / vector); ++i) {
      const int slot = run.column / vector + i * (side / vector);
      const int column = slot < vector ? slot : tail_start + slot - vector;
      if (column < (slot < vector ? min_of(head, length) : length)) {
        using Element = RawBytes<element_bytes>;
        const int shift = column - run.column;
        store_global(run.address + shift * element_bytes, load_shared<Element>(tile + run.shared_offset(shift)));
      }
    }
  }
};

template <class Config, int O>
template <int Threads>
class ThreadMover<Config, O>::Prefetch {
 public:
  /// Works out as much of each run's address as stays the same through a tile's steps.
  GS_DEVICE Prefetch(const TiledArguments& args, Origin origin, u32 thread) {
    for_axes<sum_axes>([&](auto axis) { origin.at[axis] = 0; });
    for_batches<runs, Threads, slots>(thread, [&](int slot, u32 number) {
      starts_[slot] = view_of<Config, O>(args).data + offset<spec.axes & ~uneven_axes>(args, point_of(origin, number));
      pin_register(starts_[slot]);  // or the compiler would work it out again in every step
    });
  }

  GS_DEVICE void fetch(const TiledArguments& args, const Origin& origin, u32 thread) {
    const i64 step_offset = offset<sum_axes & ~uneven_axes>(args, origin);
    for_batches<runs, Threads, slots>(thread, [&](int slot, u32 number) {
      const Run run = locate(args, origin, number);
      const char* address = gathered >= 0
                                ? run.address
                                : starts_[slot] + step_offset + offset<uneven_axes>(args, point_of(origin, number));
      if constexpr (shifted) {
        loads_[slot].start(view_of<Config, O>(args), address, run.bytes());
      } else {
        bits_[slot] = run.remaining > 0 ? load_global<Bits>(address) : Bits{};
      }
    });
  }

  /// `origin` is the one that was fetched.
  GS_DEVICE void deposit(const TiledArguments& args, const Origin& origin, SharedAddress tile, u32 thread) const {
    bool at_an_end = false;
    for_batches<runs, Threads, slots>(thread, [&](int slot, u32 number) {
      const SharedAddress address = tile + locate(args, origin, number).shared_offset();
      if constexpr (shifted) {
        put(address, loads_[slot].finish());
        at_an_end = at_an_end || loads_[slot].at_an_end();
      } else {
        put(address, bits_[slot]);
      }
    });
    if constexpr (shifted) {
      if (at_an_end) load_ends<Threads>(args, origin, tile, thread);
    }
  }

 private:
  static constexpr bool shifted = spec.path == Path::shifted;
  static constexpr u32 slots = ceil_div<u32>(runs, Threads);
  static constexpr u32 sum_axes = Config::spec.space.mask(Group::k) & spec.axes;
  static constexpr u32 uneven_axes = sum_axes & ~spec.linear_axes;  // along which runs move by different amounts

  static GS_DEVICE Point point_of(Point origin, u32 number) {
    const Point local = point_in<spec.walk>(number * vector);
    for_axes<spec.axes>([&](auto axis) { origin.at[axis] += local.at[axis]; });
    return origin;
  }

  char* starts_[slots] = {};
  // Only one of these is used.
  Bits bits_[slots] = {};
  ShiftedLoad loads_[slots] = {};
};

}  // namespace gemmsmith::kernels
