#include "runtime/devices/host/tensor_map.hpp"

#include <algorithm>
#include <initializer_list>

#include "runtime/devices/host/fault.hpp"
#include "runtime/devices/host/global_memory.hpp"

namespace gemmsmith::host {
namespace {

constexpr u64 max_box_bytes = 228 << 10;  // all the shared memory of an SM

void require_one_of(const char* what, int value, std::initializer_list<int> legal) {
  if (std::ranges::find(legal, value) == legal.end()) fault("a tensor map cannot have {} {}", what, value);
}

void check_dimension(const TensorMapShape& shape, int i) {
  if (shape.extents[i] < 1 || shape.extents[i] > u64{1} << 32) {
    fault("extent {} of a tensor map is {}, not 1 to 2^32", i, shape.extents[i]);
  }
  if (i > 0 && (shape.stride_bytes[i] % 16 != 0 || shape.stride_bytes[i] >= u64{1} << 40)) {
    fault("stride {} of a tensor map is {} bytes, not a multiple of 16 below 2^40", i, shape.stride_bytes[i]);
  }
  if (shape.steps[i] < 1 || shape.steps[i] > (i == 0 ? 1 : 8)) fault("element stride {} of a tensor map is {}", i, shape.steps[i]);
  if (shape.box[i] < 1 || shape.box[i] > 256) fault("box side {} of a tensor map is {}, not 1 to 256", i, shape.box[i]);
}

void check_limits(const TensorMapShape& shape, const void* base) {
  require_one_of("rank", shape.rank, {1, 2, 3, 4, 5});
  require_one_of("an element size of", shape.element_bytes, {1, 2, 4, 8});
  require_one_of("a swizzle of", shape.swizzle_bytes, {0, 32, 64, 128});
  require_one_of("an L2 promotion of", shape.l2_promotion_bytes, {0, 64, 128, 256});
  const i64 address = range_of(base, 0).begin;
  if (address == 0 || address % 16 != 0) fault("the base of a tensor map, {:#x}, is null or not on 16 bytes", address);
  u64 box_bytes = shape.element_bytes;
  for (int i = 0; i < shape.rank; ++i) {
    check_dimension(shape, i);
    box_bytes *= ceil_div(shape.box[i], shape.steps[i]);
  }
  const int row_bytes = static_cast<int>(shape.box[0]) * shape.element_bytes;
  if (row_bytes % 16 != 0) fault("the inner box side of a tensor map is {} bytes, not a multiple of 16", row_bytes);
  if (shape.swizzle_bytes != 0 && row_bytes > shape.swizzle_bytes) {
    fault("the inner box side of a tensor map is {} bytes, more than its swizzle of {}", row_bytes,
          shape.swizzle_bytes);
  }
  if (box_bytes > max_box_bytes) fault("the box of a tensor map has {} bytes, more than shared memory", box_bytes);
}

}  // namespace

TensorMap encode_tensor_map(const TensorMapShape& shape, void* base) {
  check_limits(shape, base);
  TensorMap map{.base = static_cast<std::byte*>(base),
                .rounds_to_tf32 = shape.rounds_to_tf32,
                .rank = static_cast<u16>(shape.rank),
                .swizzle_bytes = static_cast<u32>(shape.swizzle_bytes),
                .signature = TensorMap::valid_signature};
  map.extents.fill(1);
  map.box.fill(1);
  for (int i = 0; i < shape.rank; ++i) {
    map.extents[i] = shape.extents[i];
    map.stride_bytes[i] = i == 0 ? shape.element_bytes : shape.stride_bytes[i];
    map.box[i] = static_cast<u16>(ceil_div(shape.box[i], shape.steps[i]));
    map.steps[i] = static_cast<u8>(shape.steps[i]);
  }
  return map;
}

BoxRow Box::row(u32 index) const {
  // A swizzled row takes a whole span, even when it is shorter.
  BoxRow row{.shared_offset = index * std::max(row_bytes(), map.swizzle_bytes)};
  u64 offset_bytes = 0;  // which wraps round
  for (int i = 1; i < map.rank; ++i) {
    const i64 coordinate = start[i] + i64{index % map.box[i]} * map.steps[i];
    if (coordinate < 0 || coordinate >= static_cast<i64>(map.extents[i])) return row;
    offset_bytes += static_cast<u64>(coordinate) * map.stride_bytes[i];
    index /= map.box[i];
  }
  const i64 first = std::max<i64>(start[0], 0);
  const i64 end = std::min(start[0] + map.box[0], static_cast<i64>(map.extents[0]));
  if (first >= end) return row;
  const auto element_bytes = static_cast<i64>(map.stride_bytes[0]);
  row.begin = static_cast<u32>((first - start[0]) * element_bytes);
  row.end = static_cast<u32>((end - start[0]) * element_bytes);
  row.global = map.base + static_cast<i64>(offset_bytes) + first * element_bytes;
  return row;
}

}  // namespace gemmsmith::host
