// Built-in libraries that take no minutes to make, and a place for them.
#pragma once

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "generator/generator.hpp"
#include "generator/support/files.hpp"
#include "runtime/library/builtin.hpp"
#include "runtime/library/code_store.hpp"
#include "runtime/library/index.hpp"
#include "runtime/plan/kernel_cache.hpp"

namespace gemmsmith {

/// Its code is no code, so it is for devices that run nothing.
inline void write_hollow_builtin(const std::string& folder, const std::string& platform) {
  Library library;
  library.add(builtin_marker(platform));
  library.merge_into(folder);
  const CodeStore store(folder, platform);
  for (const Kernel& kernel : builtin_kernels(target_for(arch_of(platform)))) store.store(kernel, "built in");
  for (const LibraryEntry& entry : builtin_operation_entries(std::string(arch_of(platform)))) {
    const Program program = generate(entry.problem, entry.conditions, target_for(arch_of(platform)), entry.solution);
    for (const Kernel* kernel : kernels_of(program)) store.store(*kernel, "built in");
  }
}

/// For what another thread or process does. It gives up after a minute.
template <class Condition>
bool comes_true(const Condition& condition) {
  for (int ms = 0; ms < 60'000 && !condition(); ms += 2) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return condition();
}

inline int count_files(const std::string& folder, std::string_view extension) {
  std::error_code absent;
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder, absent))
    count += file.path().extension() == extension ? 1 : 0;
  return count;
}

}  // namespace gemmsmith
