#include "runtime/plan/settings.hpp"

#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "generator/support/environment.hpp"
#include "generator/support/lru_cache.hpp"
#include "runtime/library/index.hpp"
#include "runtime/plan/installation.hpp"

namespace gemmsmith {
namespace {

/// These are used long after they are read, when the program may have changed its folder.
std::string absolute(const std::string& path) {
  std::error_code no_folder;
  const std::string whole = std::filesystem::absolute(path, no_folder);
  return path.empty() || no_folder ? path : whole;
}

bool means_on(const std::string& word) { return word == "1" || word == "on" || word == "yes" || word == "true"; }

std::optional<Jit> jit_in_environment() {
  const std::string text = environment_word("GEMMSMITH_JIT");
  if (text.empty()) return std::nullopt;
  if (text == "background") return Jit::background;
  if (text == "builtin") return Jit::builtin;
  if (text == "cached" || !environment_switch("GEMMSMITH_JIT", true)) return Jit::cached;
  if (text != "wait" && !means_on(text))
    say_once("GEMMSMITH_JIT is '" + text + "', not one of wait, background, 0 and builtin, so it is taken for wait");
  return Jit::wait;
}

std::string find_builtin(const std::string& folder) {
  if (!environment_switch("GEMMSMITH_BUILTIN", true)) return "";
  if (const std::string word = environment_word("GEMMSMITH_BUILTIN"); !word.empty() && !means_on(word))
    return absolute(environment_text("GEMMSMITH_BUILTIN"));
  const std::string installed = folder + "/builtin";
  return access(index_path(installed).c_str(), F_OK) == 0 ? installed : "";
}

}  // namespace

void say(const std::string& line) { std::fprintf(stderr, "gemmsmith: %s\n", line.c_str()); }

void say_once(const std::string& line) {
  bool is_new = false;
  LruCache<std::string, bool>::lasting<Settings>(64).get(line, [&] { return is_new = true; });
  if (is_new) say(line);
}

Settings Settings::from_environment() {
  const std::string folder = private_folder();
  return {.device = environment_text("GEMMSMITH_DEVICE"),
          .cache_dir = absolute(find_cache_dir()),
          .library = environment_text("GEMMSMITH_LIBRARY"),
          .builtin = find_builtin(folder),
          .costs = environment_text("GEMMSMITH_COSTS"),
          .record = absolute(environment_text("GEMMSMITH_RECORD")),
          .table = environment_switch("GEMMSMITH_TABLE", true),
          .jit = jit_in_environment(),
          .logging = environment_switch("GEMMSMITH_LOG", false),
          .cache_limit_bytes = find_cache_limit_bytes(),
          .hot_ms = environment_number("GEMMSMITH_HOT_MS", Settings().hot_ms),
          .helper = folder + "/helper"};
}

void Settings::log(const std::string& line) const {
  if (logging) say(line);
}

}  // namespace gemmsmith
