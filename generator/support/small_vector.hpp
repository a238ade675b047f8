// A list of plain values that keeps off the heap until it has more than `Room`. Planning makes dozens of short lists,
// and a block of the heap for each would cost more than their contents.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace gemmsmith {

/// Its members do what a `std::vector`'s do, but pointers into it do not outlast a move.
template <class Value, std::size_t Room>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  using value_type = Value;

  SmallVector() {}  // with `= default`, empty braces would zero the room
  SmallVector(std::initializer_list<Value> values) { append(values); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  SmallVector& operator=(SmallVector other) noexcept {
    release();
    take(other);
    return *this;
  }

  operator std::vector<Value>() const { return {begin_, end_}; }  // NOLINT(google-explicit-constructor)

  [[nodiscard]] Value* begin() { return begin_; }
  [[nodiscard]] Value* end() { return end_; }
  [[nodiscard]] const Value* begin() const { return begin_; }
  [[nodiscard]] const Value* end() const { return end_; }
  [[nodiscard]] std::size_t size() const { return end_ - begin_; }
  [[nodiscard]] bool empty() const { return end_ == begin_; }
  Value& operator[](std::size_t i) { return begin_[i]; }
  const Value& operator[](std::size_t i) const { return begin_[i]; }

  void push_back(Value value) {
    if (end_ == limit_) grow();
    std::construct_at(end_++, value);
  }

  /// Takes any range but this one.
  template <class Values>
  void append(const Values& values) {
    for (const Value& value : values) push_back(value);
  }

  template <class Condition>
  void erase_if(const Condition& condition) {
    end_ = std::remove_if(begin_, end_, condition);
  }

 private:
  Value* room() { return reinterpret_cast<Value*>(room_.data()); }

  void release() {
    if (begin_ != room()) std::allocator<Value>().deallocate(begin_, limit_ - begin_);
  }

  /// In place of what this one had, which is not released.
  void take(SmallVector& other) {
    if (other.begin_ == other.room()) {
      begin_ = room();
      end_ = std::uninitialized_copy(other.begin_, other.end_, begin_);
      limit_ = begin_ + Room;
    } else {
      begin_ = std::exchange(other.begin_, other.room());
      end_ = std::exchange(other.end_, other.room());
      limit_ = std::exchange(other.limit_, other.room() + Room);
    }
  }

  [[gnu::noinline]] void grow() {
    const std::size_t capacity = 2 * size();
    Value* const larger = std::allocator<Value>().allocate(capacity);
    end_ = std::uninitialized_copy(begin_, end_, larger);
    release();
    begin_ = larger;
    limit_ = larger + capacity;
  }

  alignas(Value) std::array<std::byte, sizeof(std::array<Value, Room>)> room_;
  Value* begin_ = room();
  Value* end_ = begin_;
  Value* limit_ = begin_ + Room;
};

}  // namespace gemmsmith
