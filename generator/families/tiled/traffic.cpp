#include "generator/families/tiled/traffic.hpp"

#include <algorithm>
#include <cmath>

#include "generator/families/footprint.hpp"

namespace gemmsmith {
namespace {

/// The part of the tiles along an axis that lies inside the operand.
double fill_of(const Tiling& tiling, int axis, Operand operand) {
  const i64 side = tiling.spec.space.axes[axis].side;
  const auto extent = static_cast<double>(tiling.extent(axis));
  if (axis != tiling.spec.structure.ragged) return extent / static_cast<double>(round_up(tiling.extent(axis), side));
  if (operand <= operand_b && tiling.has_ragged_output() && tiling.spec.operands[operand].path == kernels::Path::tma)
    return 1;
  return std::min(extent / (tiling.ragged_tiles() * static_cast<double>(side)), 1.0);
}

/// The part of a tile's lines along an axis that TMA need not fill in or drop. The last tile may hold the others up, so
/// it has a weight of its own. `line` is their length along the axis.
double moved_lines_of(const Tiling& tiling, int axis, Operand operand, i64 line, double edge_weight) {
  const kernels::TmaBoxes& boxes = tiling.spec.operands[operand].boxes;
  if (axis == tiling.spec.structure.ragged) return fill_of(tiling, axis, operand);
  const i64 side = tiling.spec.space.axes[axis].side;
  const i64 extent = round_up(tiling.extent(axis), line);
  const bool is_summed = tiling.spec.space.axes[axis].group == Group::k;
  i64 box = side;
  for (const kernels::TmaBoxes::Loop& loop : std::span(boxes.loops, boxes.loop_count)) {
    if (operand <= operand_b && !is_summed && boxes.axes[loop.dimension] == axis) box = std::min<i64>(box, loop.step);
  }
  const auto empty = static_cast<double>(round_up(extent, box) - extent);
  const double average = 1 - empty / static_cast<double>(round_up(extent, side));
  // Every tile takes all the steps of its sum, so none is worse than average along K.
  return is_summed ? average : std::lerp(average, 1 - empty / static_cast<double>(side), edge_weight);
}

/// The power of two, up to 128, at multiples of which stretches of `run_bytes` start and end.
int alignment_of(const Tiling& tiling, Operand operand, double run_bytes) {
  int alignment =
      power_of_two_in(static_cast<i64>(run_bytes), likely_alignment(tiling.product.operands[operand].alignment_bytes));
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
    inside *= fill_of(tiling, span.axis, operand);
    if (span.axis != layout.along.spans[0].axis)
      lines_inside *= moved_lines_of(tiling, span.axis, operand, 1, edge_weight);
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
    constexpr double rolled_weight = 3;  // a loop works out each box's coordinates anew
    const bool is_rolled = spec.boxes.count() > kernels::TmaBoxes::most_unrolled * spec.boxes.sharers;
    traffic.boxes = spec.boxes.count() * (is_rolled ? rolled_weight : 1);
    traffic.lines = 1.0 * layout.bytes() / layout.line_bytes;
    if (const kernels::Windows& windows = tiling.spec.structure.windows; windows.operand == operand)
      traffic.lines *= windows.each[windows.count - 1].stride;  // TMA visits those that it skips too
    const double touched =
        moved_lines_of(tiling, first, operand, layout.line_bytes / layout.element_bytes, edge_weight);
    traffic.empty_lines = traffic.lines * (1 - lines_inside * touched);
    traffic.clipped_lines = row_bytes % layout.line_bytes == 0 ? 0 : traffic.lines * lines_inside / row_lines;
  } else {
    traffic.warp_runs = spec.walk.size() / (32.0 * spec.vector);
  }
  return traffic;
}

}  // namespace gemmsmith
