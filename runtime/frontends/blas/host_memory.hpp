// Tells host memory from a GPU's in nanoseconds, and without loading or starting a driver.
#pragma once

#include <atomic>
#include <cstdint>

/// What `sbrk(0)` returns. Reading it spares each small call a call into the C library.
extern "C" [[gnu::visibility("default")]] void* __curbrk;

namespace gemmsmith::blas {

constexpr std::uintptr_t unknown_heap_start = UINTPTR_MAX;
inline constinit std::atomic<std::uintptr_t> heap_start = unknown_heap_start;

/// As it is now. It is false until `are_host_to_drivers` has first been called.
[[gnu::always_inline]] inline bool is_on_heap(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) >= heap_start.load(std::memory_order_relaxed) &&
         pointer < __atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
}

bool are_host_to_drivers(const void* a, const void* b, const void* c);

/// False if any is into the memory of any GPU or into managed memory, or if a driver that has started will not say.
[[gnu::always_inline]] inline bool are_in_host_memory(const void* a, const void* b, const void* c) {
  return (is_on_heap(a) && is_on_heap(b) && is_on_heap(c)) || are_host_to_drivers(a, b, c);
}

}  // namespace gemmsmith::blas
