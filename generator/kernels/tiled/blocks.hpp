// Scales and zeros that change along the sum. Each stage has those of its step, a value for each row of the input's
// tile, so that an atom never learns of their layout or their blocks.
#pragma once

#include "../numbers.hpp"
#include "operands.hpp"

namespace gemmsmith::kernels {

template <class Config, int Threads, int O>
GS_DEVICE void load_blocks_of(const TiledArguments& args, const Origin& origin, SharedAddress stage, u32 thread) {
  constexpr int sum_axis = lowest_bit(Config::spec.space.mask(Group::k));
  constexpr int length = operand_spec<Config, O>.blocks.length;
  constexpr int depth = operand_spec<Config, O>.blocks.depth;
  constexpr int sum_bits = depth > 1 ? operand_spec<Config, O>.blocks.bits[sum_axis] : 0;
  constexpr int offset = operand_spec<Config, O>.offset_bytes;
  const View& view = view_of<Config, O>(args);
  for_batches<length * depth, Threads, 4>(thread, [&](int /*slot*/, u32 number) {
    Point local = point_in<operand_spec<Config, O>.walk>(number % length);
    local.at[sum_axis] = static_cast<int>(number / length) << sum_bits;
    const char* address = view.data;
    bool inside = true;
    for_axes<operand_spec<Config, O>.axes>([&](auto axis) {
      constexpr int bits = operand_spec<Config, O>.blocks.bits[axis];
      constexpr int mode = Config::spec.space.axes[axis].first_mode;
      const int place = origin.at[axis] + local.at[axis];
      inside = inside && place < edge_of<Config, axis>(args, origin);
      address += (place >> bits) * view.stride[mode];
    });
    copy_async<4>(stage + offset + 4 * number, address, inside ? 4 : 0);
  });
}

/// They are complete once these threads' copies are. What lies past an edge is zero.
template <class Config, int Threads>
GS_DEVICE void load_blocks(const TiledArguments& args, const Origin& origin, SharedAddress stage, u32 thread) {
  for_axes<extras_on<Config>(Path::blocks)>(
      [&](auto operand) { load_blocks_of<Config, Threads, operand>(args, origin, stage, thread); });
}

/// Operand O's value for a row of its input's tile, at a place in the step.
template <class Config, int O>
GS_DEVICE float block_value(SharedAddress stage, int row, int k) {
  constexpr BlockSpec blocks = operand_spec<Config, O>.blocks;
  constexpr int offset = operand_spec<Config, O>.offset_bytes;
  constexpr int terms = Config::spec.tile_k() / blocks.depth;
  constexpr int length = blocks.length;
  return load_shared<float>(stage + offset + 4 * (k / terms * length + (length == 1 ? 0 : row)));
}

/// What a thread's sums over one block of K are multiplied by.
template <class Config, class Map>
class BlockScales {
  static constexpr int of_a = Config::spec.inputs[operand_a].scales;
  static constexpr int of_b = Config::spec.inputs[operand_b].scales;
  static constexpr bool by_column = of_b != 0 && operand_spec<Config, of_b>.blocks.length > 1;

 public:
  GS_DEVICE BlockScales(const Map& map, SharedAddress stage, int k) {
    GS_UNROLL
    for (int i = 0; i < Map::rows; ++i) {
      rows_[i] = 1;
      if constexpr (of_a != 0) rows_[i] = block_value<Config, of_a>(stage, map.row(i), k);
      if constexpr (of_b != 0 && !by_column) rows_[i] *= block_value<Config, of_b>(stage, 0, k);
    }
    if constexpr (by_column) {
      GS_UNROLL
      for (int j = 0; j < Map::columns; ++j)
        columns_[j] = block_value<Config, of_b>(stage, map.first_column() + Map::column_step(j), k);
    }
  }

  template <class Total, class Partial>
  GS_DEVICE void add(Total& total, Partial partial, int i, int j) const {
    if constexpr (of_a + of_b == 0) {
      total += partial;
    } else {
      total += (by_column ? rows_[i] * columns_[j] : rows_[i]) * as<float>(partial);
    }
  }

 private:
  float rows_[Map::rows];
  float columns_[Map::columns];
};

}  // namespace gemmsmith::kernels
