// A kernel's parameter, as a launch keeps it. It has room for every rank, so most of it is zeros, which are left out:
// programs keep plans by the thousand, and new memory is slower to touch than a plan is to make.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

namespace gemmsmith {

class ArgumentBytes {
 public:
  ArgumentBytes() = default;
  explicit ArgumentBytes(std::size_t zeros) : size_(zeros) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  /// With zeros.
  void grow_to(std::size_t size) { size_ = std::max(size_, size); }

  template <class Arguments>
  void append(const Arguments& arguments) {
    static_assert(sizeof(Arguments) >= piece_bytes);
    const auto* const bytes = reinterpret_cast<const std::byte*>(&arguments);
    std::array<Piece, sizeof(Arguments) / piece_bytes + 1> found;
    Piece* end = found.data();
    const auto take = [&](std::size_t start) {
      if (is_blank(bytes + start)) return;
      end->at = static_cast<std::uint32_t>(size_ + start);
      std::memcpy(end++->bytes.data(), bytes + start, piece_bytes);
    };
#pragma GCC unroll 8
    for (std::size_t i = 0; i < sizeof(Arguments) / piece_bytes; ++i) take(i * piece_bytes);
    if (sizeof(Arguments) % piece_bytes != 0) take(sizeof(Arguments) - piece_bytes);  // it overlaps the one before
    pieces_.insert(pieces_.end(), found.data(), end);
    size_ += sizeof(Arguments);
  }

  void copy_to(std::byte* bytes) const {
    std::memset(bytes, 0, size_);
    for (const Piece& piece : pieces_) std::memcpy(bytes + piece.at, piece.bytes.data(), piece_bytes);
  }

  bool operator==(const ArgumentBytes&) const = default;

 private:
  static constexpr std::size_t piece_bytes = 32;

  struct Piece {
    std::uint32_t at;
    std::array<std::byte, piece_bytes> bytes;

    bool operator==(const Piece&) const = default;
  };

  static bool is_blank(const std::byte* piece) {
    const auto word = [&](int number) {
      std::uint64_t value = 0;
      std::memcpy(&value, piece + number * sizeof value, sizeof value);
      return value;
    };
    return (word(0) | word(1) | word(2) | word(3)) == 0;
  }

  std::size_t size_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace gemmsmith
