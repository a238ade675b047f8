// The epilogue's inputs that vary only along a tile's rows or only along its columns, such as a bias.
//
// Each thread fetches an element or two before the main loop, so that no one waits for them after it. They then go
// through shared memory to the threads whose sums they belong to.
#pragma once

#include "../numbers.hpp"
#include "operands.hpp"

namespace gemmsmith::kernels {

template <class Config>
class Broadcasts : Config {
  using Config::spec;
  static constexpr int threads = spec.storer_threads();
  static constexpr int count = max_of(int{spec.extras}, 1);
  static constexpr int slots = ceil_div(max_of(spec.rows.size(), spec.space.size(Group::n)), threads);
  using Value = Stored<spec.value_type>;

 public:
  static constexpr u32 operands = extras_on<Config>(Path::rows) | extras_on<Config>(Path::columns);

  GS_DEVICE void fetch(const TiledArguments& args, const Point& origin, int thread) {
    for_elements(thread, [&](auto operand, int slot, int number) {
      constexpr OperandSpec own = operand_spec<Config, operand>;
      const Point local = point_in < own.path == Path::rows ? spec.rows : spec.columns > (number);
      const View& view = view_of<Config, operand>(args);
      Point point = origin;
      bool inside = view.data != nullptr;  // a general kernel's bias may be absent
      for_axes<own.axes>([&](auto axis) {
        point.at[axis] += local.at[axis];
        inside = inside && point.at[axis] < static_cast<int>(args.axes[axis].extent);
      });
      const i64 offset = offset_of<spec.space, own.axes, own.linear_axes>(point, view, args.axes);
      const auto element = inside ? load_global<Stored<own.type>>(view.data + offset) : Stored<own.type>{};
      // Widening it here would wait for it.
      if constexpr (bytes_of(own.type) < 4) {
        held_[operand - operand_count][slot] = bit_cast<Value>(u32{element});
      } else {
        held_[operand - operand_count][slot] = element;
      }
    });
  }

  /// The storer must meet between this and `Subtile`. `own` is the start of its shared memory.
  GS_DEVICE void share(SharedAddress own, int thread) const {
    for_elements(thread, [&](auto operand, int slot, int number) {
      constexpr Type type = operand_spec<Config, operand>.type;
      Value value = held_[operand - operand_count][slot];
      if constexpr (bytes_of(type) < 4) value = as<Value>(widen<type>(static_cast<Stored<type>>(bit_cast<u32>(value))));
      store_shared(address_of<operand>(own, number), value);
    });
  }

  /// What one thread needs of them in a subtile, of which it has so many columns.
  template <class Map, int Columns>
  class Subtile {
   public:
    GS_DEVICE Subtile(const Map& map, SharedAddress own, int subtile) {
      constexpr int width = spec.columns.size();
      for_axes<operands>([&](auto operand) {
        constexpr bool along_rows = operand_spec<Config, operand>.path == Path::rows;
        GS_UNROLL
        for (int i = 0; i < (along_rows ? Map::rows : Columns); ++i) {
          const int number = along_rows ? map.row(i) : subtile * width + map.first_column() + Map::column_step(i);
          values_[operand - operand_count][i] = load_shared<Value>(address_of<operand>(own, number));
        }
      });
    }

    template <int O>
    [[nodiscard]] GS_DEVICE Value at(int i, int j) const {
      constexpr bool along_rows = operand_spec<Config, O>.path == Path::rows;
      return values_[O - operand_count][along_rows ? i : j];
    }

   private:
    Value values_[count][Map::rows > Columns ? Map::rows : Columns];
  };

 private:
  template <int O>
  static GS_DEVICE SharedAddress address_of(SharedAddress own, int number) {
    constexpr int offset = operand_spec<Config, O>.offset_bytes;
    return own + offset + number * static_cast<int>(sizeof(Value));
  }

  /// Calls `body(operand, slot, number)` for each element that this thread fetches.
  template <class Body>
  static GS_DEVICE void for_elements(int thread, const Body& body) {
    for_axes<operands>([&](auto operand) {
      constexpr int length = spec.length_of(operand_spec<Config, operand>.path);
      GS_UNROLL
      for (int slot = 0; slot < ceil_div(length, threads); ++slot) {
        if (slot * threads + thread < length) body(operand, slot, slot * threads + thread);
      }
    });
  }

  Value held_[count][slots];
};

}  // namespace gemmsmith::kernels
