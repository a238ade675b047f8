// Between a thread's sums and the buffers in shared memory where a subtile of each operand lies, in D's order.
//
// A place in a buffer is the sum of a row's offset and a column's, swizzled. The generator admits only sides for
// which a column's offset splits in turn into the thread's part and a constant, so the unrolled loops do almost no
// arithmetic.
#pragma once

#include "../numbers.hpp"
#include "layout.hpp"

namespace gemmsmith::kernels {

template <class Config, class Map>
class Staging : Config {
  using Config::spec;
  static constexpr Span lead = spec.operands[operand_d].layout.along.spans[0];

  /// Whether neighbouring columns, or else rows, of the accumulators are neighbours in the buffers.
  static constexpr bool along_columns = lead.axis == spec.columns.spans[0].axis;
  static constexpr bool along_rows = lead.axis == spec.rows.spans[0].axis;

 public:
  using Value = Stored<spec.value_type>;
  static constexpr int columns = Map::columns / spec.gates() / spec.subtiles;
  static constexpr int run = Map::column_run > 1 && along_columns&& lead.side % 2 == 0 && sizeof(Value) <= 8 ? 2 : 1;

  /// Those of a thread's elements that move together. With two rows, a warp's are 8 x 8 matrices of pairs.
  template <int Rows, int Columns>
  struct Block {
    static constexpr int size = Rows * Columns;
    static constexpr int pair = min_of(Columns, 2);

    const Map& map;
    int i, j;

    [[nodiscard]] GS_DEVICE int row(int element) const { return i + element / pair % Rows; }
    [[nodiscard]] GS_DEVICE int column(int element) const { return j + element / pair / Rows * pair + element % pair; }

    template <int O>
    GS_DEVICE void read(SharedAddress buffer, Value (&values)[size]) const {
      constexpr Type type = operand_spec<Config, O>.type;
      if constexpr (Rows == 2 && bytes_of(type) == 2) {
        u32 matrices[size / 2];
        load_matrices<size / 2, along_rows>(matrices, line_address<O>(buffer));
        GS_UNROLL
        for (int e = 0; e < size; ++e) values[e] = widen<type>(static_cast<u16>(matrices[e / 2] >> e % 2 * 16));
      } else {
        GS_UNROLL
        for (int first = 0; first < size; first += run) {
          const auto elements = load_shared<Vector<Stored<type>, run>>(address<O>(buffer, first));
          GS_UNROLL
          for (int e = 0; e < run; ++e) values[first + e] = as<Value>(widen<type>(elements.at[e]));
        }
      }
    }

    template <int O>
    GS_DEVICE void write(SharedAddress buffer, const Value (&values)[size]) const {
      constexpr Type type = operand_spec<Config, O>.type;
      if constexpr (Rows == 2 && bytes_of(type) == 2) {
        u32 matrices[size / 2];
        GS_UNROLL
        for (int m = 0; m < size / 2; ++m) matrices[m] = narrow_pair<type>(values[2 * m], values[2 * m + 1]);
        store_matrices<size / 2, along_rows>(line_address<O>(buffer), matrices);
      } else {
        GS_UNROLL
        for (int first = 0; first < size; first += run) {
          Vector<Stored<type>, run> elements;
          GS_UNROLL
          for (int e = 0; e < run; ++e) elements.at[e] = narrow<type>(values[first + e]);
          store_shared(address<O>(buffer, first), elements);
        }
      }
    }

   private:
    template <int O>
    [[nodiscard]] GS_DEVICE SharedAddress address(SharedAddress buffer, int element) const {
      constexpr TileLayout layout = operand_spec<Config, O>.layout;
      const u32 base = row_offset<layout>(map.row(row(element))) + column_offset<layout>(map.first_column());
      return swizzled_address<layout>(buffer, base, column_offset<layout>(Map::column_step(column(element))));
    }

    /// Each lane gives the address of one line of one matrix: lanes 8 to 15 of the lower rows, 16 to 31 of the next
    /// columns.
    template <int O>
    [[nodiscard]] GS_DEVICE SharedAddress line_address(SharedAddress buffer) const {
      constexpr TileLayout layout = operand_spec<Config, O>.layout;
      const int lane = thread_index() % warp_threads;
      const int top = map.row(i) - lane / 4;
      const int warp_column = map.first_column() - lane % 4 * 2;
      const u32 base = row_offset<layout>(top + (along_rows ? lane & 8 : lane % 16)) +
                       column_offset<layout>(warp_column + (along_rows ? lane % 8 : 0));
      const u32 left = column_offset<layout>(Map::column_step(j));
      const u32 to_right = Columns == 4 ? column_offset<layout>(Map::column_step(j + 2)) - left : 0;
      return swizzled_address<layout>(buffer, base + lane / 16 * to_right, left);
    }
  };

  /// Calls `body(block)` for all of a thread's part of a subtile.
  template <class Body>
  static GS_DEVICE void for_blocks(const Map& map, const Body& body) {
    constexpr int rows = spec.stages_matrices ? 2 : 1;
    constexpr int width = spec.stages_matrices ? 4 : run;
    GS_UNROLL
    for (int i = 0; i < Map::rows; i += rows) {
      GS_UNROLL
      for (int j = 0; j + width <= columns; j += width) body(Block<rows, width>{map, i, j});
      if constexpr (columns % width != 0) body(Block<rows, columns % width>{map, i, columns / width * width});
    }
  }

 private:
  template <TileLayout L>
  static GS_DEVICE u32 row_offset(int row) {
    return unswizzled_offset<L>(point_in<spec.rows>(row));
  }

  template <TileLayout L>
  static GS_DEVICE u32 column_offset(int column) {
    return unswizzled_offset<L>(point_in<spec.columns>(column));
  }
};

}  // namespace gemmsmith::kernels
