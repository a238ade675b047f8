// Describes an operand to TMA.
//
// Every axis with a side gets a dimension of the tensor map, so that the hardware clips it. All the other axes share
// one more dimension, whose stride divides all of theirs: rank is limited by the tile, never by the tensor.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "generator/families/tiled/tiling.hpp"
#include "generator/kernels/packing.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

using kernels::TmaBoxes;

constexpr int max_rank = 5;
constexpr int max_box_side = 256;
constexpr i64 max_stride_bytes = i64{1} << 40;

bool legal_stride(i64 bytes) { return bytes >= 0 && bytes % 16 == 0 && bytes < max_stride_bytes; }

class MapBuilder {
 public:
  MapBuilder(Operand operand, Tiling& tiling)
      : operand_(operand), tiling_(tiling), spec_(tiling.spec_of(operand)), own_(tiling.map_of(operand)) {
    const kernels::TileLayout& layout = spec_.layout;
    spec_.boxes = {};
    own_ = {};
    map_ = {.element_bytes = layout.element_bytes,
            .swizzle_bytes = layout.swizzled() ? layout.line_bytes : 0,
            .l2_promotion_bytes = 128,
            .rounds_to_tf32 = spec_.rounds_to_tf32};
  }

  /// The reason against, or null.
  const char* build(int sharers) {
    const kernels::TileLayout& layout = spec_.layout;
    const Storage& storage = tiling_.product.storage(operand_);
    const kernels::Span first = layout.along.spans[0];
    const int line = layout.line_bytes / layout.element_bytes;
    if (storage.table_stride != 0) return "it is a batch of pointers";
    if (operand_ <= operand_b && tiling_.spec.inputs[operand_].indices != 0) return "it is gathered";
    if (operand_ > operand_b && structure_.row >= 0) return "it is a triangle";
    if (first.axis == structure_.ragged) return "its rows start wherever a group does";
    if (storage.alignment_bytes < 16) return "it is not aligned to 16 bytes";
    if (!tiling_.contiguous(first.axis, operand_) || first.side % line != 0)
      return "its tile's first axis is not contiguous";
    if (tiling_.writes(operand_) && !storage.padded && tiling_.extent(first.axis) * layout.element_bytes % 16 != 0) {
      return "its rows end within a 16-byte word, which a store would overwrite whole";
    }
    if (layout.along.rank + layout.across.rank > max_rank) return "its tile has more than 5 sides";

    // In the order of shared memory. One box covers as much of this as it can, and loops do the rest.
    add_dimension({first.axis, line});
    for (int i = 0; i < layout.across.rank; ++i) add_dimension(layout.across.spans[i], i + 1 == layout.across.rank);
    add_loop(0, first.side / line, line);
    for (int i = 1; i < layout.along.rank; ++i) add_dimension(layout.along.spans[i]);
    if (reason_ == nullptr && structure_.windows.operand == operand_) add_positions();
    if (reason_ == nullptr) add_rest();
    if (reason_ == nullptr) share(sharers);
    if (reason_ == nullptr && structure_.windows.operand == operand_) slide_windows();
    const int alignment = layout.swizzled() ? 8 * layout.line_bytes : 128;
    if (reason_ == nullptr && spec_.boxes.count() > 1 && layout.bytes() / spec_.boxes.count() % alignment != 0) {
      return "its boxes would not be aligned in shared memory";
    }
    if (reason_ == nullptr && layout.element_bytes == 16) halve_elements();
    return reason_;
  }

 private:
  void add_loop(int dimension, int count, int step) {
    if (count > 1) spec_.boxes.loops[spec_.boxes.loop_count++] = {dimension, count, step};
  }

  /// An input's rows are cut into boxes of about 64, so that a tile at the edge has few that TMA must fill with zeros.
  [[nodiscard]] int longest_box(kernels::Span span) const {
    const bool has_edge = operand_ <= operand_b && structure_.windows.operand != operand_ &&
                          span.axis != structure_.ragged && tiling_.spec.space.axes[span.axis].group != Group::k;
    const int columns = spec_.layout.bytes() / spec_.layout.column_bytes();
    for (const int side : {64, 56, 48, 40, 72, 88, 104}) {
      if (has_edge && span.side % side == 0 && span.side / side * columns <= TmaBoxes::most_unrolled) return side;
    }
    return max_box_side;
  }

  void add_dimension(kernels::Span span, bool is_last_across = false) {
    const int dimension = map_.rank;
    const i64 terms = tiling_.extent(span.axis);
    const i64 extent = dimension == 0 && is_packed(spec_.type) ? kernels::packed_row_bytes(spec_.type, terms) : terms;
    const i64 stride_bytes =
        extent == 1 && span.axis != structure_.ragged ? 16 : tiling_.stride(span.axis, operand_) * map_.element_bytes;
    if (!kernels::contains(spec_.linear_axes, span.axis)) reason_ = "an axis spans modes that are not adjacent in it";
    if (dimension > 0 && !legal_stride(stride_bytes)) reason_ = "a stride is negative or not a multiple of 16 bytes";

    int side = spec_.boxes.loop_count > 0 ? 1 : std::min(span.side, is_last_across ? longest_box(span) : max_box_side);
    while (span.side % side != 0) --side;
    append(span.axis, extent, stride_bytes, side);
    add_loop(dimension, span.side / side, side);
    boxed_ |= 1U << span.axis;
  }

  void append(int axis, i64 extent, i64 stride_bytes, int side) {
    spec_.boxes.axes[map_.rank] = axis;
    map_.extents[map_.rank] = extent;
    map_.stride_bytes[map_.rank] = stride_bytes;
    map_.box[map_.rank] = side;
    spec_.boxes.rank = ++map_.rank;
  }

  [[nodiscard]] std::span<const kernels::WindowSpec> windows() const {
    return {structure_.windows.each, static_cast<std::size_t>(structure_.windows.count)};
  }

  /// Each window needs a dimension, whose edges are its padding. Its taps only move the box along that.
  void add_positions() {
    for (const kernels::WindowSpec& window : windows()) {
      if (kernels::contains(boxed_, window.tap) || window.position == spec_.boxes.axes[0])
        reason_ = "a window's taps have a side, or it slides along its lines";
      boxed_ |= 1U << window.tap;
      if (kernels::contains(boxed_, window.position)) continue;
      if (map_.rank == max_rank) reason_ = "its tile and its windows have more than 5 sides";
      if (reason_ == nullptr) add_dimension({window.position, 1});
    }
  }

  /// Until now those dimensions have counted positions. The map counts the array's own elements.
  void slide_windows() {
    constexpr int max_step = 8;
    const Contraction& product = tiling_.product;
    TmaBoxes& boxes = spec_.boxes;
    for (std::size_t i = 0; i < windows().size(); ++i) {
      const Window& stated = product.structure().windows[i];
      const int stride = windows()[i].stride;
      const auto dimension = std::find(boxes.axes, boxes.axes + boxes.rank, windows()[i].position) - boxes.axes;
      const i64 stride_bytes = product.own_stride(stated.operand, stated.position) * map_.element_bytes;
      map_.extents[dimension] = product.own_extent(stated.operand, stated.position);
      map_.stride_bytes[dimension] = stride_bytes;
      map_.steps[dimension] = map_.box[dimension] > 1 ? stride : 1;
      map_.box[dimension] *= map_.steps[dimension];
      own_.shift_bytes += stated.padding * stride_bytes;
      for (TmaBoxes::Loop& loop : std::span(boxes.loops, boxes.loop_count))
        loop.step *= loop.dimension == dimension ? stride : 1;
      if (!legal_stride(stride_bytes) || map_.extents[dimension] == 0 || map_.steps[dimension] > max_step ||
          map_.box[dimension] > max_box_side)
        reason_ = "a window's array or stride does not suit it";
    }
  }

  void add_rewind() {
    constexpr i64 wrapping_bytes = (i64{1} << 62) / TmaBoxes::horizon * 4;  // `horizon` of these come to 2^64
    const auto dimension = std::ranges::find(spec_.boxes.axes, structure_.ragged) - spec_.boxes.axes;
    const auto stride_bytes = static_cast<i64>(map_.stride_bytes[dimension]);
    if (map_.rank + 2 > max_rank || stride_bytes >= wrapping_bytes ||
        tiling_.extent(structure_.ragged) >= TmaBoxes::horizon) {
      reason_ = "it has too many sides, or is too long, to be clipped at a group's end";
      return;
    }
    map_.extents[dimension] = TmaBoxes::horizon;
    append(TmaBoxes::rewind, TmaBoxes::horizon + 1, wrapping_bytes - stride_bytes, 1);
  }

  void add_rest() {
    const int ragged = structure_.ragged;
    // An input's rows from the next group reach only sums that are not stored, and TMA is slow to fill in zeros.
    const bool slides =
        ragged >= 0 && kernels::contains(boxed_, ragged) && (operand_ > operand_b || !tiling_.has_ragged_output());
    i64 step_bytes = slides ? tiling_.stride(ragged, operand_) * map_.element_bytes : 0;
    i64 reach_bytes = slides ? step_bytes * tiling_.extent(ragged) : 0;
    if (slides) add_rewind();
    for (int axis = 0; axis < tiling_.spec.space.rank; ++axis) {
      if (!kernels::contains(spec_.axes & ~boxed_, axis)) continue;
      const i64 stride_bytes = tiling_.stride(axis, operand_) * map_.element_bytes;
      if (!kernels::contains(spec_.linear_axes, axis)) reason_ = "an axis spans modes that are not adjacent in it";
      if (!legal_stride(stride_bytes)) reason_ = "a stride is negative or not a multiple of 16 bytes";
      step_bytes = std::gcd(step_bytes, stride_bytes);
      reach_bytes += stride_bytes * (tiling_.extent(axis) - 1);
    }
    if (reason_ != nullptr || ((spec_.axes & ~boxed_) == 0 && !slides)) return;
    step_bytes = std::max<i64>(step_bytes, 16);  // a general kernel has the dimension even where nothing varies
    if (map_.rank == max_rank) {
      reason_ = "its tile has 5 sides, and there are more axes";
    } else if (reach_bytes / step_bytes >= i64{1} << 31) {
      reason_ = "its offsets pass the range of a coordinate";
    } else {
      append(TmaBoxes::rest, reach_bytes / step_bytes + 1, step_bytes, 1);
      own_.rest_step_bytes = step_bytes;
    }
  }

  /// TMA's largest element has 8 bytes.
  void halve_elements() {
    map_.element_bytes /= 2;
    map_.extents[0] *= 2;
    map_.box[0] *= 2;
    if (map_.box[0] > max_box_side) reason_ = "its lines are too long";
  }

  /// Cuts the box along its slowest side if the boxes cannot be dealt out evenly as they are.
  void share(int sharers) {
    TmaBoxes& boxes = spec_.boxes;
    boxes.sharers = sharers;
    if (boxes.count() % sharers == 0) return;
    int dimension = map_.rank - 1;
    while (dimension > 0 && map_.box[dimension] == 1) --dimension;
    if (dimension == 0 || map_.box[dimension] % sharers != 0) {
      reason_ = "its tile cannot be divided among the cluster";
      return;
    }
    map_.box[dimension] /= sharers;
    add_loop(dimension, sharers, static_cast<int>(map_.box[dimension]));
    std::rotate(boxes.loops, boxes.loops + boxes.loop_count - 1, boxes.loops + boxes.loop_count);
  }

  Operand operand_;
  Tiling& tiling_;
  kernels::OperandSpec& spec_;
  Tiling::Map& own_;
  TensorMapShape& map_ = own_.shape;
  const kernels::StructureSpec& structure_ = tiling_.spec.structure;
  u32 boxed_ = 0;
  const char* reason_ = nullptr;
};

}  // namespace

Refusal make_tma(Operand operand, int sharers, Tiling& tiling) {
  if (const char* reason = MapBuilder(operand, tiling).build(sharers)) {
    return fmt::format("TMA cannot move {}: {}", name_of(std::min(operand, operand_d)), reason);
  }
  tiling.spec_of(operand).path = kernels::Path::tma;
  return {};
}

}  // namespace gemmsmith
