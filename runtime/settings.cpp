#include "runtime/settings.hpp"

#include <cstdio>
#include <cstdlib>

namespace gemmsmith {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool switch_variable(const char* name, bool by_default) {
  const std::string value = variable(name);
  return value.empty() ? by_default : value != "0" && value != "off" && value != "false";
}

std::string find_cache_dir() {
  if (std::string chosen = variable("GEMMSMITH_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const std::string caches = variable("XDG_CACHE_HOME"); !caches.empty()) return caches + "/gemmsmith";
  if (const std::string home = variable("HOME"); !home.empty()) return home + "/.cache/gemmsmith";
  return "";
}

}  // namespace

Settings Settings::from_environment() {
  return {.device = variable("GEMMSMITH_DEVICE"),
          .cache_dir = find_cache_dir(),
          .library = variable("GEMMSMITH_LIBRARY"),
          .record = variable("GEMMSMITH_RECORD"),
          .table = switch_variable("GEMMSMITH_TABLE", true),
          .jit = switch_variable("GEMMSMITH_JIT", true),
          .logging = switch_variable("GEMMSMITH_LOG", false)};
}

void Settings::log(const std::string& line) const {
  if (logging) std::fprintf(stderr, "gemmsmith: %s\n", line.c_str());
}

}  // namespace gemmsmith
