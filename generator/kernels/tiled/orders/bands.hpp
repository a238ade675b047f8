// The scheduler of a dense product: which tile a work item is.
//
//     band 0    band 1        Work items count clusters. They go across a band before they go down it, so the blocks
//     0  1  2 | 15 16 17      that run together cover a squarish patch of D and share their operands in the L2. Every
//     3  4  5 | 12 13 14      other band runs backwards, to start with what the last one left there. Batch elements and
//     6  7  8 |  9 10 11      slices of the sum follow one another.
#pragma once

#include "../operands.hpp"

namespace gemmsmith::kernels {

struct Work {
  static constexpr int whole = -1;

  Origin origin;  // of the tile; K is left to `move_to_step`
  StepRange steps;
  bool stores;       // false for a block that only fills up its cluster: it repeats a tile, to load for its peers
  int slot = whole;  // in workspace, for a part of a tile of stream-K's tail
};

template <class Config, class WithMore = ArgumentsOf<Config>>
struct BandOrder : Config {
  using Arguments = WithMore;
  using Work = kernels::Work;
  using Config::spec;
  static constexpr int cluster = spec.cluster();
  static constexpr int cluster_m = spec.cluster_m;
  static constexpr int cluster_n = spec.cluster_n;
  static constexpr int cluster_k = spec.cluster_k;
  static constexpr bool reads_memory = false;

  static GS_DEVICE int first_item() { return static_cast<int>(block_index() / cluster); }
  static GS_DEVICE int item_stride() { return static_cast<int>(block_count() / cluster); }
  static GS_DEVICE int item_count(const TiledArguments& args) { return args.work_items; }

  /// This block's place in its cluster: its rank is `rank_m() + cluster_m * rank_n()`, or else `rank_k()`.
  static GS_DEVICE int rank_m() { return static_cast<int>(block_index() % cluster_m); }
  static GS_DEVICE int rank_n() { return static_cast<int>(block_index() / cluster_m % cluster_n); }
  static GS_DEVICE int rank_k() { return static_cast<int>(block_index() % cluster_k); }

  /// Every tile has the whole of a gate. The last of the other axes takes any number, even one past its edge.
  template <u32 Axes>
  static GS_DEVICE void move_to_tile(Point& origin, int number, const TiledArguments& args) {
    find_tile<Axes & ~spec.gate_mask()>(number, args.axes, [&](auto axis, int tile) {
      constexpr int side = spec.space.axes[axis].side;
      origin.at[axis] = tile * side;
    });
  }

  /// The blocks that share a sum take its steps in turn, so that between them they read long runs of memory.
  static GS_DEVICE void move_to_step(Work& work, int step, const TiledArguments& args) {
    move_to_tile<spec.space.mask(Group::k)>(work.origin, work.steps.first + step * sharers_of_sum(args), args);
  }

  static GS_DEVICE int sharers_of_sum(const TiledArguments& args) {
    constexpr int slice_axis = spec.space.slice_axis;
    if constexpr (slice_axis >= 0) return cluster_k * static_cast<int>(args.axes[slice_axis].extent);
    return cluster_k;
  }

  static GS_DEVICE Work work(int item, const TiledArguments& args) {
    const Raster& raster = args.raster;
    int batch = item;
    int band = take_remainder(batch, raster.clusters);
    int down = take_remainder(band, raster.band_clusters);
    const int across = band * static_cast<int>(raster.band_width.value) +
                       take_remainder(down, band == raster.last_band ? raster.last_band_width : raster.band_width);
    if (band % 2 != 0) down = raster.length - 1 - down;
    const int m = (raster.bands_of_n ? down : across) * cluster_m + rank_m();
    const int n = (raster.bands_of_n ? across : down) * cluster_n + rank_n();

    Work work{{}, {0, args.steps.total}, cluster_m * cluster_n == 1 || (m < raster.tiles_m && n < raster.tiles_n)};
    move_to_tile<spec.space.mask(Group::m)>(work.origin, cluster_m == 1 ? m : min_of(m, raster.tiles_m - 1), args);
    move_to_tile<spec.space.mask(Group::n)>(work.origin, cluster_n == 1 ? n : min_of(n, raster.tiles_n - 1), args);
    move_to_tile<spec.space.mask(Group::batch)>(work.origin, batch, args);
    constexpr int slice_axis = spec.space.slice_axis;
    if constexpr (slice_axis >= 0) work.steps.first = work.origin.at[slice_axis] * cluster_k;
    if constexpr (slice_axis >= 0 || cluster_k > 1) {
      work.steps.first += rank_k();
      const int last = work.steps.first + (args.steps.per_slice - 1) * sharers_of_sum(args);
      work.steps.count = args.steps.per_slice - (last < args.steps.total ? 0 : 1);
    }
    return work;
  }
};

}  // namespace gemmsmith::kernels
