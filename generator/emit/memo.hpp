// Writing a unit costs more than all the rest of planning, and a new size seldom needs a new unit.
#pragma once

#include <type_traits>

#include "generator/memo.hpp"
#include "generator/program.hpp"

namespace gemmsmith {

/// What `emit()` gives, which must depend on `spec` and `variant` alone. Specs are compared as bytes, so padding can
/// cause a miss but never a wrong hit.
template <class Spec, class Emit>
Kernel remembered_unit(Spec spec, std::string_view variant, const Emit& emit) {
  static_assert(std::is_trivially_copyable_v<Spec>);
  Memo<Kernel>& units = Memo<Kernel>::lasting<Emit>(4096);
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&spec);
#endif
  std::string key(reinterpret_cast<const char*>(&spec), sizeof(Spec));
  key += variant;
  return units.get(std::move(key), emit);
}

}  // namespace gemmsmith
