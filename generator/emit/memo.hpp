// Writing a unit costs more than all the rest of planning, and a new size seldom needs a new unit.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <type_traits>

#include "generator/kernels/expression.hpp"
#include "generator/model/program.hpp"
#include "generator/support/lru_cache.hpp"

namespace gemmsmith {

/// The words in which a spec differs from a blank one, each after its place. Most of a spec is room for axes that a
/// problem lacks. Padding can make equal specs differ, but never unequal ones agree.
template <class Spec>
std::string key_of_spec(const Spec& spec) {
  static_assert(std::is_trivially_copyable_v<Spec> && sizeof(Spec) % sizeof(u32) == 0);
  using Words = std::array<u32, sizeof(Spec) / sizeof(u32)>;
  const auto words_of = [](Spec copy) {
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(&copy);
#endif
    Words words;
    std::memcpy(words.data(), &copy, sizeof copy);
    return words;
  };
  static const Words blank = words_of({});
  const Words words = words_of(spec);
  std::array<std::array<u32, 2>, std::tuple_size_v<Words>> changes;
  std::size_t count = 0;
  for (u32 place = 0; place < words.size(); ++place) {
    if (words[place] != blank[place]) changes[count++] = {place, words[place]};
  }
  return {reinterpret_cast<const char*>(changes.data()), count * sizeof(changes[0])};
}

/// The rest of a `Config` as a variant for the next function.
template <class Extra>
std::string key_of_rest(const std::vector<Extra>& extras, const std::shared_ptr<const kernels::Expression>& epilogue) {
  std::string key = epilogue ? key_of_spec(*epilogue) : "";
  for (const Extra& extra : extras) {
    const std::string own = key_of_spec(extra);
    key += std::to_string(key.size()) + ':' + std::to_string(own.size()) + own;
  }
  return std::to_string(key.size()) + ':' + key;
}

/// What `emit()` gives, which must depend on `spec` and `variant` alone.
template <class Spec, class Emit>
Kernel remembered_unit(const Spec& spec, std::string_view variant, const Emit& emit) {
  return LruCache<std::string, Kernel>::lasting<Emit>(4096).get(std::string(variant) + '\0' + key_of_spec(spec), emit);
}

}  // namespace gemmsmith
