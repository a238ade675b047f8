// lib/gemmsmith/helper: the runtime's own program, for work that is done outside a user's process. It needs none of the
// command's dependencies.
//
//     helper builtin FOLDER STAMP PLATFORM...   makes the built-in library; `native` is the GPUs present, or sm_90a
//     helper identity PLATFORM                  these two are for `Helper`, and answer on standard output
//     helper compile PLATFORM NAME              takes the source on standard input
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <span>

#include "generator/compile/nvrtc.hpp"
#include "generator/support/error.hpp"
#include "generator/support/files.hpp"
#include "runtime/library/build.hpp"
#include "runtime/library/builtin.hpp"
#include "runtime/library/code_store.hpp"
#include "runtime/library/index.hpp"
#include "runtime/plan/handle.hpp"
#include "runtime/plan/helper.hpp"

namespace gemmsmith {
namespace {

std::set<std::string> native_platforms() {
  std::set<std::string> platforms;
  for (const Component& component : list_components()) {
    if (component.kind != Component::Kind::device || !component.available || component.name.starts_with("host"))
      continue;
    try {
      platforms.insert(open_device(component.name)->info().target.arch);
    } catch (const Error& error) {
      fmt::print("No built-in library for {}: {}\n", component.name, error.what());
    }
  }
  return platforms.empty() ? std::set<std::string>{"sm_90a"} : platforms;
}

/// Empty if a compiler here knows the platform. NVRTC only tells when it is tried.
std::string obstacle_to(const std::string& platform) {
  try {
    compiler_identity_for(platform);
    if (!is_emulated(platform) && !is_amd(platform)) compile_for(platform, "empty", "");
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

/// The folder is the build's own, so it ends with these platforms and no others. Code that is up to date stays.
/// The file `stamp` exists afterwards only if there was a compiler for each of them.
void make_builtin(const std::string& folder, const std::string& stamp, std::span<const std::string> names) {
  std::filesystem::remove(stamp);
  std::set<std::string> platforms;
  for (const std::string& name : names)
    platforms.merge(name == "native" ? native_platforms() : std::set{platform_named(name)});

  Library library;
  std::set<std::filesystem::path> kept;
  bool is_complete = true;
  for (const std::string& platform : platforms) {
    if (const std::string obstacle = obstacle_to(platform); !obstacle.empty()) {
      fmt::print("No built-in library for {}: {}\n", platform, obstacle);
      is_complete = false;
      continue;
    }
    library.add(builtin_marker(platform));
    kept.insert(std::filesystem::path(CodeStore(folder, platform).folder()).parent_path().filename());
  }
  make_folder(folder + "/code");
  for (const auto& code : std::filesystem::directory_iterator(folder + "/code")) {
    if (!kept.contains(code.path().filename())) std::filesystem::remove_all(code);
  }
  const BuildReport built = build_code_objects(library, folder, {.remove_stale = true});
  // A project that fetches this one links again whenever the index is written.
  const std::string index = index_text(library.entries());
  if (read_file(index_path(folder)) != index) replace_file(index_path(folder), index);
  if (is_complete) replace_file(stamp, "");
  if (built.compiled > 0) fmt::print("Compiled {} of {} built-in kernels\n", built.compiled, built.kernels);
}

/// A compiler that is a program is stopped first, so that its files are removed on the way out.
void end_soon(int /*signal*/) {
  std::signal(SIGTERM, SIG_IGN);
  kill(-getpid(), SIGTERM);
  alarm(1);
}

/// With no `name`, the compiler's identity.
void answer(std::string platform, const std::string& name) {
  // Of the program that asks, this holds nothing open, and does not outlive it.
  syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
  const bool is_nvidia = !is_emulated(platform) && !is_amd(platform);
  if (!is_nvidia) std::signal(SIGTERM, end_soon);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const Descriptor output(dup(STDOUT_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);  // where a compiler may print

  if (is_nvidia) platform = compilable_arch(platform, target_for(platform).capability);
  std::string bytes = compiler_identity_for(platform);
  std::string_view mark = found_mark;
  if (!name.empty()) {
    const std::string source = read_all(Descriptor(dup(STDIN_FILENO))).value_or("");
    bytes = DiskCache().get(DiskCache::key_of(bytes, name, source), [&] {
      mark = compiled_mark;
      return compile_for(platform, name, source).code;
    });
  }
  bytes += mark;
  if (write(*output, bytes.data(), bytes.size()) != std::ssize(bytes)) refuse("the answer cannot be written");
}

void serve(std::span<const std::string> words) {
  if (words.size() >= 3 && words[0] == "builtin") return make_builtin(words[1], words[2], words.subspan(3));
  if (words.size() == 2 && words[0] == "identity") return answer(words[1], "");
  if (words.size() == 3 && words[0] == "compile") return answer(words[1], words[2]);
  refuse("this program is for gemmsmith's own use");
}

}  // namespace
}  // namespace gemmsmith

int main(int argc, char** argv) {
  try {
    gemmsmith::serve(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
