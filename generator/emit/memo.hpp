// Writing a unit costs more than all the rest of planning, and a new size seldom needs a new unit.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <unordered_map>

#include "generator/program.hpp"

namespace gemmsmith {

/// Emptied when the library is unloaded, but never destroyed: a program may still plan as it exits.
template <class Emit>
class Memo {
 public:
  static Memo& instance() {
    alignas(Memo) static std::byte storage[sizeof(Memo)];
    static Memo* const memo = new (storage) Memo;
    static const std::unique_ptr<Memo, void (*)(Memo*)> empties_at_exit(memo, [](Memo* same) {
      const std::scoped_lock lock(same->mutex);
      decltype(units)().swap(same->units);
    });
    return *memo;
  }

  std::mutex mutex;
  std::unordered_map<std::string, Kernel> units;
};

/// What `emit()` gives, which must depend on `spec` and `variant` alone. Specs are compared as bytes, so padding can
/// cause a miss but never a wrong hit.
template <class Spec, class Emit>
Kernel remembered_unit(Spec spec, std::string_view variant, const Emit& emit) {
  static_assert(std::is_trivially_copyable_v<Spec>);
  constexpr std::size_t most_units = 1024;
  auto& [mutex, units] = Memo<Emit>::instance();
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&spec);
#endif
  std::string key(reinterpret_cast<const char*>(&spec), sizeof(Spec));
  key += variant;

  const std::scoped_lock lock(mutex);
  if (const auto found = units.find(key); found != units.end()) return found->second;
  if (units.size() == most_units) units.clear();
  return units.emplace(std::move(key), emit()).first->second;
}

}  // namespace gemmsmith
