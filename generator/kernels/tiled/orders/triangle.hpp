// The scheduler of a triangular output. Its short columns, turned round, fill the space above its long ones, and the
// bands go over that rectangle. Movers leave out the elements above the diagonal.
//
//     a . . .        j i
//     b e . .   ->   a h       Each letter is a square of one or more tiles.
//     c f h .        b e
//     d g i j        c f
//                    d g
#pragma once

#include "bands.hpp"

namespace gemmsmith::kernels {

template <class Config>
struct TriangleOrder : BandOrder<Config> {
  static GS_DEVICE Work work(int item, const TiledArguments& args) {
    constexpr int row = Config::spec.structure.row;
    constexpr int column = Config::spec.structure.column;
    constexpr int square = Config::spec.square_side();
    const int order = ceil_div(static_cast<int>(args.axes[row].extent), square);
    const int even = 1 - order % 2;

    Work work = BandOrder<Config>::work(item, args);
    const int i = work.origin.at[row] / square;
    const int j = work.origin.at[column] / square;
    const bool is_turned = i < j + even;
    work.origin.at[row] += square * (is_turned ? order - 1 - 2 * i : -even);
    work.origin.at[column] += square * (is_turned ? order - even - 2 * j : 0);
    return work;
  }
};

}  // namespace gemmsmith::kernels
