// Stream-K, over another scheduler's whole tiles.
//
// The tiles that would not fill a last wave are the tail. Their steps are laid end to end and cut into one share for
// each cluster. A share is no longer than a tile, so it is at most two work items:
//
//     tiles   |      0      |      1      |      2      |
//     shares  |    0    |    1    |    2    |    3    |4|
//     slots   |    0    | 1 |  2  |   3   |4|    5    |6|
#pragma once

#include "bands.hpp"

namespace gemmsmith::kernels {

template <class Whole>
struct StreamOrder : Whole {
  static GS_DEVICE Work whole_work(int item, const TiledArguments& args) { return Whole::work(item, args); }

  /// An item of the tail may have no steps.
  static GS_DEVICE Work work(int item, const TiledArguments& args) {
    const Tail& tail = args.tail;
    if (item < tail.first_item) return whole_work(item, args);
    const int second = item - tail.first_item >= tail.shares ? 1 : 0;
    const int share = item - tail.first_item - second * tail.shares;
    const int length = static_cast<int>(tail.share_steps.value);
    int tile = share * length;
    const int begin = take_remainder(tile, tail.tile_steps) - second * args.steps.total;
    const int end = min_of(begin + min_of(length, tail.steps - share * length), args.steps.total);
    tile += second;
    Work work = whole_work(tail.first_item + tile, args);
    work.steps = {max_of(begin, 0), max_of(end - max_of(begin, 0), 0)};
    work.slot = slot_of(share, tile);
    return work;
  }

  /// The shares that have steps of one of the tail's tiles.
  static GS_DEVICE StepRange shares_of(int tile, const TiledArguments& args) {
    int first = tile * args.steps.total;
    int last = first + args.steps.total - 1;
    take_remainder(first, args.tail.share_steps);
    take_remainder(last, args.tail.share_steps);
    return {first, last - first + 1};
  }

  static GS_DEVICE int slot_of(int share, int tile) {
    return (share + tile) * Whole::cluster + static_cast<int>(block_index() % Whole::cluster);
  }
};

}  // namespace gemmsmith::kernels
