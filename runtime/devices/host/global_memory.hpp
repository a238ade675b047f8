// Which bytes of global memory a launch may touch.
//
// Global memory is the process's own. A view may span terabytes with a few elements or hold millions, so nothing is
// listed: an address is located from the strides, and a view without gaps needs only two comparisons.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/model/view.hpp"

namespace gemmsmith::host {

/// Addresses from `begin` up to, but not including, `end`.
struct ByteRange {
  i64 begin = 0;
  i64 end = 0;

  [[nodiscard]] bool contains(ByteRange other) const { return begin <= other.begin && other.end <= end; }
};

inline ByteRange range_of(const void* address, i64 bytes) {
  const auto begin = reinterpret_cast<std::intptr_t>(address);
  return {begin, begin + bytes};
}

/// The bytes of a strided view, as equal runs of consecutive bytes.
class Region {
 public:
  /// `view` is not empty, and has its element (0, ..., 0) at `base`.
  Region(const char* name, const void* base, const View& view, bool writable);

  /// Whether `range` lies between the two ends, and each aligned 16-byte word that it touches holds an element.
  bool may_load(ByteRange range);
  /// Whether every byte belongs to an element.
  bool may_store(ByteRange range);

  [[nodiscard]] ByteRange ends() const { return ends_; }
  [[nodiscard]] i64 distance_bytes(ByteRange range) const;
  /// Where `range` lies, for a message.
  [[nodiscard]] std::string locate(ByteRange range) const;

 private:
  struct Dimension {
    i64 extent;
    i64 stride_bytes;
    i64 inner_bytes;  // spanned by the dimensions before this one
  };

  /// Finds a run that overlaps `range`, among those that the first `rank` dimensions reach from `origin`.
  bool find_run(ByteRange range, i64 origin, std::size_t rank);

  const char* name_;
  bool writable_;
  i64 base_;
  ByteRange ends_;
  i64 run_bytes_;
  std::vector<Dimension> dimensions_;  // by rising stride
  ByteRange last_run_;                 // the one last found, where the next access most likely falls
};

/// The checks throw a fault that names `instruction` and the nearest region.
class GlobalMemory {
 public:
  explicit GlobalMemory(std::vector<Region> regions);

  void check_load(const char* instruction, const void* address, i64 bytes);
  void check_store(const char* instruction, const void* address, i64 bytes);

 private:
  [[nodiscard]] std::string locate(ByteRange range) const;

  template <class Allows>
  bool any_region(ByteRange range, const Allows& allows);

  std::vector<Region> regions_;  // by their first bytes
  std::vector<i64> reaches_;     // the furthest end of each region and those before it
};

}  // namespace gemmsmith::host
