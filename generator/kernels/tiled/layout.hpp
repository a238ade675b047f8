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

/// `tile + swizzle(offset + step)` for a constant step. The pattern repeats, so most of the step becomes an
/// instruction's immediate and a thread keeps few addresses, provided that the compiler does not regroup the sum.
template <TileLayout L>
GS_DEVICE SharedAddress swizzled_address(SharedAddress tile, u32 offset, u32 step) {
  constexpr u32 period = L.swizzled() ? 8 * L.line_bytes : 1;
  SharedAddress near = tile + swizzle<L>(offset + step % period);
  pin_register(near);
  return near + step / period * period;
}

template <TileLayout L>
GS_DEVICE u32 tile_offset(u32 along, u32 across) {
  return swizzle<L>(unswizzled_offset<L>(along, across));
}

/// Of a thread's place plus a constant step. As above, whole lines and whole eights of lines stay out of the swizzle.
template <TileLayout L>
GS_DEVICE u32 tile_offset(u32 along, u32 across, u32 along_step, u32 across_step) {
  constexpr u32 line = L.line_bytes / L.element_bytes;
  constexpr bool regular = L.across.size() % 8 == 0;
  const u32 lines = regular ? along_step / line * line : 0;
  const u32 eights = across_step / 8 * 8;
  return tile_offset<L>(along + (along_step - lines), across + (across_step - eights)) +
         unswizzled_offset<L>(lines, eights);
}

/// Likewise in A's or B's tile, whichever way its lines go.
template <class Config, Operand O>
GS_DEVICE u32 input_offset(u32 outer, u32 k, u32 outer_step, u32 k_step) {
  constexpr TileLayout layout = Config::spec.operands[O].layout;
  constexpr bool k_major = Config::spec.k_major(O);
  return k_major ? tile_offset<layout>(k, outer, k_step, outer_step)
                 : tile_offset<layout>(outer, k, outer_step, k_step);
}

/// B's tile holds batch element after batch element. This is where the one for a row of the accumulators starts.
template <class Config>
GS_DEVICE int batch_column(int row) {
  constexpr int tile_m = Config::spec.space.size(Group::m);
  constexpr int tile_n = Config::spec.space.size(Group::n);
  constexpr bool batched = Config::spec.space.size(Group::batch) > 1;
  return batched ? row / tile_m * tile_n : 0;
}

}  // namespace gemmsmith::kernels
