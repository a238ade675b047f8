// The preload's lines on standard error.
#pragma once

#include <cstdio>
#include <mutex>
#include <set>
#include <string>

namespace gemmsmith::cublas {

inline void print(const std::string& line) { std::fprintf(stderr, "gemmsmith: cuBLAS: %s\n", line.c_str()); }

inline void print_once(const std::string& line) {
  static auto& mutex = *new std::mutex;  // like all state here, never destroyed: a program may multiply as it exits
  static auto& printed = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (printed.insert(line).second) print(line);
}

}  // namespace gemmsmith::cublas
