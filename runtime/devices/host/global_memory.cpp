#include "runtime/devices/host/global_memory.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/devices/host/fault.hpp"

namespace gemmsmith::host {
namespace {

constexpr i64 word_bytes = 16;

}  // namespace

Region::Region(const char* name, const void* base, const View& view, bool writable)
    : name_(name),
      writable_(writable),
      base_(range_of(base, 0).begin),
      ends_{base_, base_},
      run_bytes_(view.element_bytes) {
  std::vector<Dimension> moving;
  for (const View::Axis& axis : view.axes) {
    const i64 stride_bytes = axis.stride * view.element_bytes;
    if (stride_bytes < 0) ends_.begin += (axis.extent - 1) * stride_bytes;
    if (stride_bytes != 0) moving.push_back({axis.extent, std::abs(stride_bytes), 0});
  }
  std::ranges::sort(moving, {}, &Dimension::stride_bytes);

  // A dimension that continues or overlaps the one before it only lengthens that one.
  i64 span_bytes = view.element_bytes;
  for (const Dimension& next : moving) {
    const i64 reach_bytes = (next.extent - 1) * next.stride_bytes;
    Dimension* const last = dimensions_.empty() ? nullptr : &dimensions_.back();
    if (last == nullptr && next.stride_bytes <= run_bytes_) {
      run_bytes_ += reach_bytes;
    } else if (last != nullptr && next.stride_bytes % last->stride_bytes == 0 &&
               next.stride_bytes / last->stride_bytes <= last->extent) {
      last->extent += reach_bytes / last->stride_bytes;
    } else {
      dimensions_.push_back({next.extent, next.stride_bytes, span_bytes});
    }
    span_bytes += reach_bytes;
  }
  ends_.end = ends_.begin + span_bytes;
}

bool Region::find_run(ByteRange range, i64 origin, std::size_t rank) {
  if (rank == 0) {
    last_run_ = {origin, origin + run_bytes_};
    return true;
  }
  // Try each index whose slice reaches the range: one at most, unless the dimensions interleave.
  const Dimension& dimension = dimensions_[rank - 1];
  for (i64 index = std::min((range.end - 1 - origin) / dimension.stride_bytes, dimension.extent - 1); index >= 0;
       --index) {
    const i64 slice = origin + index * dimension.stride_bytes;
    if (slice + dimension.inner_bytes <= range.begin) break;
    if (find_run(range, slice, rank - 1)) return true;
  }
  return false;
}

bool Region::may_load(ByteRange range) {
  if (!ends_.contains(range)) return false;
  if (last_run_.contains(range)) return true;
  for (i64 word = range.begin & -word_bytes; word < range.end; word = round_up(last_run_.end, word_bytes)) {
    if (!find_run({word, word + word_bytes}, ends_.begin, dimensions_.size())) return false;
  }
  return true;
}

bool Region::may_store(ByteRange range) {
  if (!writable_ || !ends_.contains(range)) return false;
  if (last_run_.contains(range)) return true;
  for (i64 byte = range.begin; byte < range.end; byte = last_run_.end) {
    if (!find_run({byte, byte + 1}, ends_.begin, dimensions_.size())) return false;
  }
  return true;
}

i64 Region::distance_bytes(ByteRange range) const {
  return std::max({i64{0}, ends_.begin - range.begin, range.end - ends_.end});
}

std::string Region::locate(ByteRange range) const {
  return text("byte {} of {}, which spans bytes {} to {}{}{}", range.begin - base_, name_, ends_.begin - base_,
              ends_.end - 1 - base_, dimensions_.empty() ? "" : " with gaps", writable_ ? "" : " and is read-only");
}

GlobalMemory::GlobalMemory(std::vector<Region> regions) : regions_(std::move(regions)) {
  std::ranges::stable_sort(regions_, {}, [](const Region& region) { return region.ends().begin; });
  for (const Region& region : regions_)
    reaches_.push_back(std::max(region.ends().end, reaches_.empty() ? 0 : reaches_.back()));
}

template <class Allows>
bool GlobalMemory::any_region(ByteRange range, const Allows& allows) {
  auto region = regions_.begin() + (std::ranges::lower_bound(reaches_, range.end) - reaches_.begin());
  for (; region != regions_.end() && region->ends().begin <= range.begin; ++region) {
    if (allows(*region)) return true;
  }
  return false;
}

std::string GlobalMemory::locate(ByteRange range) const {
  const auto nearest =
      std::ranges::min_element(regions_, {}, [range](const Region& region) { return region.distance_bytes(range); });
  return text("{:#x}{}", range.begin, nearest == regions_.end() ? "" : ": " + nearest->locate(range));
}

void GlobalMemory::check_load(const char* instruction, const void* address, i64 bytes) {
  const ByteRange range = range_of(address, bytes);
  if (any_region(range, [range](Region& region) { return region.may_load(range); })) return;
  fault("{} reads {} bytes out of bounds at {}", instruction, bytes, locate(range));
}

void GlobalMemory::check_store(const char* instruction, const void* address, i64 bytes) {
  const ByteRange range = range_of(address, bytes);
  if (any_region(range, [range](Region& region) { return region.may_store(range); })) return;
  fault("{} writes {} bytes that are not all elements of the output, at {}", instruction, bytes, locate(range));
}

}  // namespace gemmsmith::host
