// The scheduler of a product with a ragged index. Each group's tiles, or steps, start at the group's own start, and
// movers stop at its end. Both come from the table that kernels/group_table.hpp has just made.
//
// Scales count their blocks from the index's start, not the group's, and a step has just one scale. So beside scales a
// group's first step is cut short, and the others lie where a dense product's would:
//
//     blocks   |       |       |       |       |
//     steps         |0 |1      |2      |3  |
#pragma once

#include "bands.hpp"

namespace gemmsmith::kernels {

template <class Config>
struct GroupOrder : BandOrder<Config> {
  using Dense = BandOrder<Config>;
  static constexpr bool reads_memory = true;

  struct Work : Dense::Work {
    int sum_end = 0;  // where `origin.group_end` is only that of a step
  };

  static GS_DEVICE int item_count(const TiledArguments& args) {
    if constexpr (is_summed) return args.work_items;
    return entry(group_count(args), args).first_tile * static_cast<int>(args.groups.items_per_tile.value);
  }

  static GS_DEVICE void move_to_step(Work& work, int step, const TiledArguments& args) {
    if constexpr (follows_blocks) {
      const int place = (work.steps.first / side + step) * side;
      work.origin.at[ragged] = max_of(place, work.steps.first);
      work.origin.group_end = min_of(place + side, work.sum_end);
    } else if constexpr (is_summed) {
      work.origin.at[ragged] = work.steps.first + step * side;
    } else {
      Dense::move_to_step(work, step, args);
    }
  }

  static GS_DEVICE Work work(int item, const TiledArguments& args) {
    if constexpr (is_summed) {
      return ragged_sum(item, args);
    } else {
      return ragged_tile(item, args);
    }
  }

 private:
  static constexpr Space space = Config::spec.space;
  static constexpr int ragged = Config::spec.structure.ragged;
  static constexpr int groups = Config::spec.structure.groups;
  static constexpr int side = space.axes[ragged].side;
  static constexpr bool is_summed = space.axes[ragged].group == Group::k;
  static constexpr bool follows_blocks = is_summed && Config::spec.has_blocks();

  static GS_DEVICE int group_count(const TiledArguments& args) { return static_cast<int>(args.axes[groups].extent); }

  static GS_DEVICE Groups::Entry entry(int group, const TiledArguments& args) {
    return load_global<Groups::Entry>(args.groups.table + group * i64{sizeof(Groups::Entry)});
  }

  /// An empty group takes one step, of zeros.
  static GS_DEVICE Work ragged_sum(int item, const TiledArguments& args) {
    Work work{Dense::work(item, args)};
    const int start = entry(work.origin.at[groups], args).start;
    work.sum_end = work.origin.group_end = entry(work.origin.at[groups] + 1, args).start;
    const int skipped = follows_blocks ? start % side : 0;
    work.steps = {start, max_of(ceil_div(skipped + work.sum_end - start, int{side}), 1)};
    return work;
  }

  /// A group's items go first along the ragged axis, in bands, so that blocks which run together share its weights.
  static GS_DEVICE Work ragged_tile(int item, const TiledArguments& args) {
    constexpr u32 band_tiles = 16;
    constexpr bool along_m = space.axes[ragged].group == Group::m;
    const u32 per_tile = args.groups.items_per_tile.value;
    int tile = item;
    take_remainder(tile, args.groups.items_per_tile);
    const int group =
        first_where(0, group_count(args) - 1, [&](int g) { return entry(g + 1, args).first_tile > tile; });
    const Groups::Entry own = entry(group, args);
    const Groups::Entry next = entry(group + 1, args);

    const u32 band_start = (tile - own.first_tile) / band_tiles * band_tiles;
    const u32 height = min_of(next.first_tile - own.first_tile - band_start, band_tiles);
    const u32 number = item - (own.first_tile + band_start) * per_tile;
    int batch = static_cast<int>(number / height);
    const int crossing =
        take_remainder(batch, args.groups.crossing) * Dense::cluster + Dense::rank_m() + Dense::rank_n();
    const int crossings = along_m ? args.raster.tiles_n : args.raster.tiles_m;

    Work work{{{}, {0, args.steps.total}, crossing < crossings}};
    Dense::template move_to_tile<space.mask(along_m ? Group::n : Group::m)>(work.origin,
                                                                            min_of(crossing, crossings - 1), args);
    Dense::template move_to_tile<space.mask(Group::batch) & ~(1U << groups)>(work.origin, batch, args);
    work.origin.at[groups] = group;
    work.origin.at[ragged] = own.start + static_cast<int>(band_start + number % height) * side;
    work.origin.group_end = next.start;
    return work;
  }
};

}  // namespace gemmsmith::kernels
