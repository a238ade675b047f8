// Moves a block's box of an operand between global and shared memory, with all threads walking it in memory order.
//
// This serves what threads cannot reach in long runs by themselves: batches of tiny matrices, and unaligned transposes.
#pragma once

#include "addressing.hpp"
#include "direct_spec.hpp"
#include "numbers.hpp"
#include "shifted.hpp"

namespace gemmsmith::kernels {

/// Where a block's box starts on every axis, how much of it is inside the operands, and where this thread's part
/// starts.
struct Corner {
  i64 at[max_modes];
  int inside[max_modes];
  Point thread;
  ArrayEdge windows[3];  // whose padding counts from the thread's first element
};

/// The address of the operand's element that lies `step` into the block's box.
template <class Config, int O>
GS_DEVICE char* address_in_box(const View& view, const Corner& corner, const Point& step) {
  constexpr u32 axes = operand_spec<Config, O>.axes;
  constexpr u32 table_axes = operand_spec<Config, O>.table_axes;
  char* address = view.data;
  for_axes<table_axes>([&](auto axis) { address += offset_from_table(view.table, corner.at[axis]); });
  for_axes<axes & ~table_axes>([&](auto axis) { address += (corner.at[axis] + step.at[axis]) * view.stride[axis]; });
  return address;
}

template <class Config, int O>
class Stager {
  static constexpr DirectOperand operand = operand_spec<Config, O>;
  static constexpr Stage stage = operand.stage;
  static constexpr int element_bytes = bytes_of(operand.type);
  static constexpr int vector = stage.vector;
  static constexpr int run_bytes = vector * element_bytes;
  static constexpr int pitch = stage.pitch;
  using Bits = RawBytes<run_bytes>;

 public:
  static GS_DEVICE SharedAddress address_of(const Point& point) {
    return base() + (number_in<stage.rows>(point) * pitch + number_in<stage.row>(point)) * element_bytes;
  }

  /// What lies past an edge reads as zero. The box is complete once all threads' copies are.
  static GS_DEVICE void fetch(const View& view, const Corner& corner) {
    if constexpr (run_bytes >= 4) {
      for_runs(view, corner, [](int /*slot*/, SharedAddress shared, char* global, int count) {
        if (count <= 0 || count >= vector) return copy_async<run_bytes>(shared, global, count > 0 ? run_bytes : 0);
        // A copy of part of a run counts as reading all of it, which may pass the end of the operand.
        const Word part = ShiftedLoad::load_slowly(global, count * element_bytes);
        store_shared(shared, bit_cast<Vector<Bits, word_bytes / run_bytes>>(part).at[0]);
      });
    } else {
      Bits bits[batch];
      for_runs(
          view, corner,
          [&](int slot, SharedAddress /*shared*/, char* global, int count) {
            bits[slot] = count > 0 ? load_global<Bits>(global) : Bits{};
          },
          [&](int slot, SharedAddress shared, char* /*global*/, int /*count*/) { store_shared(shared, bits[slot]); });
    }
  }

  static GS_DEVICE void flush(const View& view, const Corner& corner) {
    for_runs(view, corner, [](int /*slot*/, SharedAddress shared, char* global, int count) {
      if (count >= vector) return store_global(global, load_shared<Bits>(shared));
      GS_ROLLED
      for (int i = 0; vector > 1 && i < count * element_bytes; i += element_bytes) {
        store_global(global + i, load_shared<RawBytes<element_bytes>>(shared + i));
      }
    });
  }

 private:
  static constexpr u32 threads = Config::spec.block_threads();
  static constexpr u32 runs = stage.runs();
  static constexpr u32 batch = run_bytes >= 4 ? 8 : 16;

  static GS_DEVICE SharedAddress base() {
    constexpr int offset = stage.offset_bytes;
    return shared_base() + offset;
  }

  /// Calls `phase(slot, shared, global, elements up to the edge)` for this thread's runs, a batch at a time.
  template <class... Phases>
  static GS_DEVICE void for_runs(const View& view, const Corner& corner, const Phases&... phases) {
    constexpr u32 row_runs = stage.row.size() / vector;
    constexpr int last_axis = stage.row.spans[stage.row.rank - 1].axis;
    constexpr int inner = stage.row.stride(stage.row.rank - 1);
    char* const first = address_in_box<Config, O>(view, corner, {});
    const auto visit = [&](const auto& phase, int slot, u32 number) {
      const u32 row = row_runs == runs ? 0 : number / row_runs;
      const int column = static_cast<int>(number - row * row_runs) * vector;
      const Point point = point_in<stage.rows>(row);
      char* global = first + i64{column} * element_bytes;
      int count = corner.inside[last_axis] * inner - column;
      for_constant<stage.rows.rank>([&](auto i) {
        constexpr int axis = stage.rows.spans[i].axis;
        global += point.at[axis] * view.stride[axis];
        if (point.at[axis] >= corner.inside[axis]) count = 0;
      });
      phase(slot, base() + (row * pitch + column) * element_bytes, global, count);
    };
    for_batches<runs, threads, batch>(thread_index(), [&](int slot, u32 number) { visit(phases, slot, number); }...);
  }
};

}  // namespace gemmsmith::kernels
