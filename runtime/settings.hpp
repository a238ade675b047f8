// What the environment sets. A handle reads it once, when it is made.
#pragma once

#include <string>

namespace gemmsmith {

struct Settings {
  std::string device;     // GEMMSMITH_DEVICE
  std::string cache_dir;  // GEMMSMITH_CACHE_DIR, else the user's cache folder; empty for no cache on disk
  std::string library;    // GEMMSMITH_LIBRARY
  std::string record;     // GEMMSMITH_RECORD
  bool table = true;      // GEMMSMITH_TABLE
  bool jit = true;        // GEMMSMITH_JIT
  bool logging = false;   // GEMMSMITH_LOG

  static Settings from_environment();

  /// Writes one line to standard error, if logging is on.
  void log(const std::string& line) const;
};

}  // namespace gemmsmith
