// The way on to the BLAS that the program has loaded. This library neither links nor loads one of its own.
#pragma once

#include <atomic>

namespace gemmsmith::blas {

/// The function that a symbol would stand for without us. It is looked for once, and its library then stays loaded.
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  [[nodiscard]] const char* name() const { return name_; }

  /// `caller` is an address in the code that called the symbol.
  [[gnu::always_inline]] void find_once(const void* caller) {
    if (address_.load(std::memory_order_acquire) == nullptr) find(caller);
  }

  /// After `find_once`.
  [[nodiscard]] bool exists() const { return address_.load(std::memory_order_acquire) != this; }

  /// It must exist, and the arguments' types must be the function's.
  template <class... Arguments>
  [[gnu::always_inline]] void operator()(Arguments... arguments) const {
    reinterpret_cast<void (*)(Arguments...)>(address_.load(std::memory_order_acquire))(arguments...);
  }

 private:
  void find(const void* caller);

  const char* name_;
  std::atomic<void*> address_ = nullptr;  // null until it is looked for, and `this` if there is none
};

}  // namespace gemmsmith::blas
