// Addresses within a tile in shared memory; spec.hpp draws the layout.
#pragma once

#include "../addressing.hpp"
#include "spec.hpp"

namespace gemmsmith::kernels {

/// Before swizzling, the offsets of the two directions simply add up.
template <TileLayout L>
GS_DEVICE u32 unswizzled_offset(u32 along, u32 across) {
  constexpr u32 line_bytes = L.line_bytes;
  constexpr u32 column_bytes = L.column_bytes();
  constexpr u32 element_bytes = L.element_bytes;
  const u32 bytes = along * element_bytes;
  return bytes / line_bytes * column_bytes + across * line_bytes + bytes % line_bytes;
}

template <TileLayout L>
GS_DEVICE u32 unswizzled_offset(const Point& point) {
  return unswizzled_offset<L>(number_in<L.along>(point), number_in<L.across>(point));
}

/// For tiles that start at a multiple of 1024.
template <TileLayout L>
GS_DEVICE u32 swizzle(u32 offset) {
  constexpr u32 mask = L.swizzled() ? L.line_bytes - 16 : 0;
  return offset ^ (offset >> 3 & mask);
}

template <TileLayout L>
GS_DEVICE u32 tile_offset(u32 along, u32 across) {
  return swizzle<L>(unswizzled_offset<L>(along, across));
}

}  // namespace gemmsmith::kernels
