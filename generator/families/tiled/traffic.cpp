#include "generator/families/tiled/traffic.hpp"

#include <algorithm>

#include "generator/families/footprint.hpp"

namespace gemmsmith {
namespace {

/// How much of a side lies inside the operand, on average and in the last tile.
struct Fill {
  double average;
  double last;
};

Fill fill_of(const Tiling& tiling, int axis, Operand operand) {
  const i64 side = tiling.spec.space.axes[axis].side;
  const i64 extent = tiling.extent(axis);
  if (axis == tiling.spec.structure.ragged) {
    if (operand <= operand_b && tiling.has_ragged_output() && tiling.spec.operands[operand].path == kernels::Path::tma)
      return {1, 1};
    const double filled =
        std::min(static_cast<double>(extent) / (tiling.ragged_tiles() * static_cast<double>(side)), 1.0);
    return {filled, filled};
  }
  const double average = static_cast<double>(extent) / static_cast<double>(round_up(extent, side));
  // Every tile takes all the steps of its sum, so none is worse than average along K.
  if (tiling.spec.space.axes[axis].group == Group::k) return {average, average};
  return {average, static_cast<double>((extent - 1) % side + 1) / static_cast<double>(side)};
}

/// The power of two, up to 128, at multiples of which stretches of `run_bytes` start and end.
int alignment_of(const Tiling& tiling, Operand operand, double run_bytes) {
  int alignment = power_of_two_in(static_cast<i64>(run_bytes),
                                  power_of_two_in(tiling.product.operands[operand].alignment_bytes, 128));
  for (const Mode& mode : tiling.product.modes) {
    const i64 stride_bytes = mode.stride[operand] * tiling.product.element_bytes(operand);
    if (static_cast<double>(std::abs(stride_bytes)) >= run_bytes) alignment = power_of_two_in(stride_bytes, alignment);
  }
  return alignment;
}

}  // namespace

Traffic traffic_of(const Tiling& tiling, Operand operand, double edge_weight) {
  const kernels::OperandSpec& spec = tiling.spec.operands[operand];
  const kernels::TileLayout& layout = spec.layout;
  Traffic traffic;
  Footprint footprint(layout.element_bytes);
  double box_bytes = layout.element_bytes;  // of the footprint
  double inside = 1;                        // the part of the tile that is inside the operand
  double lines_inside = 1;
  const auto add = [&](const kernels::Span& span) {
    const Fill fill = fill_of(tiling, span.axis, operand);
    inside *= fill.average;
    if (span.axis != layout.along.spans[0].axis)
      lines_inside *= fill.average + edge_weight * (fill.last - fill.average);
    i64 left = std::min<i64>(span.side, tiling.extent(span.axis));
    for (const Mode& mode : tiling.modes_of(span.axis)) {
      if (left > 1) traffic.modes += kernels::contains(spec.linear_axes, span.axis) ? 1 : 2;
      footprint.add(mode.stride[operand] * layout.element_bytes, std::min(left, mode.extent));
      box_bytes *= static_cast<double>(std::min(left, mode.extent));
      left = ceil_div(left, mode.extent);
    }
  };
  std::for_each_n(layout.along.spans, layout.along.rank, add);
  std::for_each_n(layout.across.spans, layout.across.rank, add);

  const double bytes = inside * layout.bytes();
  traffic.run_bytes = footprint.run_bytes();
  const int run_alignment = alignment_of(tiling, operand, traffic.run_bytes);
  traffic.overfetch = std::max(128 * footprint.granules(128, run_alignment) / box_bytes - 1, 0.0);

  // An access is a line of TMA, or the part of a warp's runs that is contiguous.
  const int first = layout.along.spans[0].axis;
  const i64 row_bytes = tiling.extent(first) * layout.element_bytes;
  const bool by_tma = spec.path == kernels::Path::tma;
  const double access_bytes = by_tma ? static_cast<double>(std::min<i64>(layout.line_bytes, row_bytes))
                                     : std::min(traffic.run_bytes, 32.0 * spec.vector * layout.element_bytes);
  const int alignment = by_tma ? alignment_of(tiling, operand, access_bytes)
                               : power_of_two_in(static_cast<i64>(access_bytes), run_alignment);
  const double accesses = bytes / access_bytes;
  const double offcut = std::max(1 - alignment / 32.0, 0.0);  // the chance that an end lies within a sector
  traffic.sector_bytes = accesses * (access_bytes + 32 * offcut);
  traffic.requests = accesses * (access_bytes + 128 - alignment) / 128;
  traffic.partial_sectors = accesses * std::min(2 * offcut, access_bytes / 32 + offcut);

  if (by_tma) {
    const auto row_lines =
        static_cast<double>(round_up<i64>(tiling.extent(first), tiling.spec.space.axes[first].side)) *
        layout.element_bytes / layout.line_bytes;
    traffic.boxes = spec.boxes.count();
    traffic.lines = 1.0 * layout.bytes() / layout.line_bytes;
    if (const kernels::StructureSpec& structure = tiling.spec.structure; structure.windowed == operand)
      traffic.lines *= structure.windows[structure.window_count - 1].stride;  // TMA visits those that it skips too
    const double touched = static_cast<double>(ceil_div<i64>(row_bytes, layout.line_bytes)) / row_lines;
    traffic.empty_lines = traffic.lines * (1 - lines_inside * touched);
    traffic.clipped_lines = row_bytes % layout.line_bytes == 0 ? 0 : traffic.lines * lines_inside / row_lines;
  } else {
    traffic.warp_runs = spec.walk.size() / (32.0 * spec.vector);
  }
  return traffic;
}

}  // namespace gemmsmith
