// The host device's tensor maps: cuTensorMapEncodeTiled's limits, and the geometry of a box.
#pragma once

#include <array>
#include <cstddef>

#include "generator/model/program.hpp"

namespace gemmsmith::host {

/// What the 128 bytes of a `kernels::TensorMap` hold on this device.
struct TensorMap {
  static constexpr u32 valid_signature = 0x544D4150;

  std::byte* base;
  std::array<u64, 5> extents;       // 1 beyond the rank
  std::array<u64, 5> stride_bytes;  // the first is the size of an element
  std::array<u16, 5> box;           // 1 beyond the rank
  std::array<u8, 5> steps;          // between the elements of a box, which counts those that it takes
  bool rounds_to_tf32;
  u16 rank;
  u32 swizzle_bytes;
  u32 signature;
};
static_assert(sizeof(TensorMap) <= sizeof(kernels::TensorMap));

/// Throws `device_failure`, naming the limit, for what the driver would refuse.
TensorMap encode_tensor_map(const TensorMapShape& shape, void* base);

/// One row of a box: its elements along dimension 0.
struct BoxRow {
  u32 shared_offset;  // from the start of the box, before swizzling
  u32 begin;          // the bytes of the row that lie within the tensor; `begin` is a multiple of 16
  u32 end;
  std::byte* global;  // the address of byte `begin`
};

/// The box of a map that starts at some coordinates.
struct Box {
  TensorMap map;
  std::array<i64, 5> start;

  [[nodiscard]] u32 row_bytes() const { return map.box[0] * static_cast<u32>(map.stride_bytes[0]); }
  [[nodiscard]] u32 row_count() const { return u32{map.box[1]} * map.box[2] * map.box[3] * map.box[4]; }
  [[nodiscard]] BoxRow row(u32 index) const;
};

}  // namespace gemmsmith::host
