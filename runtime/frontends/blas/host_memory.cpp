// The quickest test comes first. Nothing on the heap is a GPU's. A process that has not loaded a driver has no GPU
// memory, and the loader's count of libraries says when to look for one again. A driver that is loaded is asked, by a
// call that does not start it. No answer about an address is kept, since the address may be mapped anew.
#include "runtime/frontends/blas/host_memory.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <sstream>

#include "generator/support/fork.hpp"
#include "generator/support/shared_library.hpp"

namespace gemmsmith::blas {
namespace {

/// Where the kernel does not say, the part of the heap that is yet to come.
std::uintptr_t find_heap_start() {
  constexpr int first_field_after_name = 3;
  constexpr int start_brk_field = 47;
  const ForkGuard guard;
  std::string text;
  std::getline(std::ifstream("/proc/self/stat"), text, '\0');
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  for (int field = first_field_after_name; field < start_brk_field; ++field) fields >> text;
  std::uintptr_t start = 0;
  const auto end = reinterpret_cast<std::uintptr_t>(sbrk(0));
  fields >> start;
  // Under an emulator such as Valgrind the kernel's heap is not the program's.
  const bool is_ours = start != 0 && start <= end && end - start < (std::uintptr_t{1} << 30);
  return is_ours ? start : end;
}

// The library is also built without the vendors' headers, so these repeat the few numbers of their binary interfaces.

using CudaQuery = int(unsigned count, const int* attributes, void** values, const void* pointer);

bool is_host_to(CudaQuery& query, const void* pointer) {
  constexpr std::array attributes{2, 8};            // CU_POINTER_ATTRIBUTE_MEMORY_TYPE and _IS_MANAGED
  constexpr std::array not_running{3, 4, 34, 100};  // not initialised, shut down, a stub, no device
  constexpr unsigned unknown = 0, pinned = 1;
  unsigned type = unknown;
  unsigned managed = 0;
  std::array<void*, 2> values{&type, &managed};
  const int result = query(values.size(), attributes.data(), values.data(), pointer);
  if (result != 0) return std::ranges::count(not_running, result) != 0;
  return managed == 0 && (type == unknown || type == pinned);
}

/// Any call of HIP starts it, so the question goes to the layer below.
struct HsaPointerInfo {
  std::uint32_t size = sizeof(HsaPointerInfo);
  std::uint32_t type = 0;
  std::array<void*, 5> unused{};
};
using HsaQuery = int(const void* pointer, HsaPointerInfo* info, void* allocate, void* agent_count, void* agents);

bool is_host_to(HsaQuery& query, const void* pointer) {
  constexpr int not_initialised = 0x100B;
  constexpr std::uint32_t unknown = 0, locked = 2;
  if (pointer == nullptr) return true;  // which it would refuse
  HsaPointerInfo info;
  const int result = query(pointer, &info, nullptr, nullptr, nullptr);
  return result == 0 ? info.type == unknown || info.type == locked : result == not_initialised;
}

constinit std::atomic<CudaQuery*> cuda_query = nullptr;
constinit std::atomic<HsaQuery*> hsa_query = nullptr;

template <class Query>
void look_for(const char* library, const char* symbol, std::atomic<Query*>& query) {
  // With no file of that name, this searches the global scope.
  if (Query* found = nullptr; query == nullptr && SharedLibrary({loaded_file(library)}).find(symbol, found)) {
    query = found;
  }
}

[[gnu::noinline]] void look_for_drivers() {
  if (heap_start == unknown_heap_start) heap_start = find_heap_start();
  static constinit std::atomic<unsigned long long> loads_seen = 0;
  const ForkGuard guard;
  unsigned long long loads = 0;
  const auto read_count = [](dl_phdr_info* object, std::size_t /*size*/, void* count) {
    *static_cast<unsigned long long*>(count) = object->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read_count, &loads);
  if (loads == loads_seen) return;
  look_for("libcuda", "cuPointerGetAttributes", cuda_query);
  look_for("libhsa-runtime64", "hsa_amd_pointer_info", hsa_query);
  dlerror();  // our misses are not the program's
  loads_seen = loads;
}

/// The loader's count is behind a lock, which costs a tenth of LAPACK's smallest calls, and at which threads would
/// queue. So within one tick of the kernel's clock only the first few calls read it, and the others go by what those
/// found. A tick is 10 ms at the most, and no driver loads, starts and allocates in ten times that.
void keep_drivers_up_to_date() {
  constexpr int readings_in_a_tick = 16;
  static constinit std::atomic<std::int64_t> latest_ns = -1;
  static constinit std::atomic<int> readings = 0;
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const std::int64_t ns = now.tv_sec * 1'000'000'000 + now.tv_nsec;
  if (latest_ns == ns && readings >= readings_in_a_tick) return;
  look_for_drivers();
  if (latest_ns.exchange(ns) != ns) readings = 0;
  ++readings;
}

/// All of a page is one kind of memory, and the operands of LAPACK's smallest calls often share one.
bool share_a_page(const void* x, const void* y) {
  constexpr std::uintptr_t smallest_page_bytes = 4096;
  return (reinterpret_cast<std::uintptr_t>(x) ^ reinterpret_cast<std::uintptr_t>(y)) < smallest_page_bytes;
}

[[gnu::noinline]] bool ask_drivers(const void* a, const void* b, const void* c) {
  CudaQuery* const cuda = cuda_query;
  HsaQuery* const hsa = hsa_query;
  const auto is_host = [&](const void* pointer) {
    return is_on_heap(pointer) ||
           ((cuda == nullptr || is_host_to(*cuda, pointer)) && (hsa == nullptr || is_host_to(*hsa, pointer)));
  };
  return is_host(a) && (share_a_page(b, a) || is_host(b)) && (share_a_page(c, a) || share_a_page(c, b) || is_host(c));
}

}  // namespace

bool are_host_to_drivers(const void* a, const void* b, const void* c) {
  keep_drivers_up_to_date();
  return (cuda_query == nullptr && hsa_query == nullptr) || ask_drivers(a, b, c);
}

}  // namespace gemmsmith::blas
