// Remembers the results of a pure function, for any number of threads and in bounded memory.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace gemmsmith {

template <class Value>
class Memo {
 public:
  explicit Memo(std::size_t capacity) : capacity_(capacity) {}

  /// The process's one memo for `Owner`. It is emptied when the library is unloaded, but never destroyed: a program may
  /// still plan as it exits.
  template <class Owner>
  static Memo& lasting(std::size_t capacity) {
    alignas(Memo) static std::byte storage[sizeof(Memo)];
    static Memo* const memo = new (storage) Memo(capacity);
    static const std::unique_ptr<Memo, void (*)(Memo*)> empties_at_exit(memo, [](Memo* same) {
      const std::scoped_lock lock(same->mutex_);
      decltype(values_)().swap(same->values_);
    });
    return *memo;
  }

  /// What `make()` gives, which must depend on the key alone. It runs unlocked, so two threads may both run it.
  template <class Make>
  Value get(std::string key, const Make& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = values_.find(key); found != values_.end()) return found->second;
    lock.unlock();
    Value value = make();
    lock.lock();
    if (values_.size() == capacity_) values_.clear();
    values_.emplace(std::move(key), value);
    return value;
  }

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace gemmsmith
