// What the environment sets. A handle reads it once, when it is made.
#pragma once

#include <optional>
#include <string>

#include "runtime/library/disk_cache.hpp"

namespace gemmsmith {

/// As `gemmsmith_jit`.
enum class Jit { cached, wait, background, builtin };

/// Writes one line to standard error.
void say(const std::string& line);

/// Likewise, unless the process has said the same.
void say_once(const std::string& line);

struct Settings {
  std::string device;      // GEMMSMITH_DEVICE
  std::string cache_dir;   // GEMMSMITH_CACHE_DIR, else the user's cache folder; empty for no cache on disk
  std::string library;     // GEMMSMITH_LIBRARY
  std::string builtin;     // GEMMSMITH_BUILTIN, else the installed built-in library; empty for none
  std::string costs;       // GEMMSMITH_COSTS
  std::string record;      // GEMMSMITH_RECORD
  bool table = true;       // GEMMSMITH_TABLE
  std::optional<Jit> jit;  // GEMMSMITH_JIT
  bool logging = false;    // GEMMSMITH_LOG

  std::int64_t cache_limit_bytes = default_cache_limit_bytes;  // GEMMSMITH_CACHE_MIB

  /// GEMMSMITH_HOT_MS. A compile takes a second or so of another core, and typically gains a tenth from then on.
  std::int64_t hot_ms = 200;
  std::string helper;  // the program that compiles for `background`

  /// Throws `invalid_argument` for a value that cannot be read.
  static Settings from_environment();

  /// Writes one line to standard error, if logging is on.
  void log(const std::string& line) const;
};

}  // namespace gemmsmith
