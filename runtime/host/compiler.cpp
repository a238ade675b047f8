#include "runtime/host/compiler.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>
#include <vector>

#include "generator/model/error.hpp"

namespace gemmsmith::host {
namespace {

// -O1: it compiles nearly as quickly as -O0, and the emulator does the heavy work, so -O2 costs more than it saves.
// -funwind-tables: a fault is thrown through the kernel's frames.
// -nostdlib: the process already has the little that a kernel needs, and linking is quicker without.
constexpr std::array options = {
    "-std=c++20", "-O1",     "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-funwind-tables",
    "-nostdlib",  "-shared", "-pipe"};

[[noreturn]] void fail(const std::string& message) { throw Error(ErrorKind::compiler_failure, message); }

std::string error_text(int code) { return std::generic_category().message(code); }

/// A private folder that is removed with all its files.
class Scratch {
 public:
  Scratch() {
    const char* parent = std::getenv("TMPDIR");
    folder_ = std::string(parent != nullptr && *parent != '\0' ? parent : "/tmp") + "/gemmsmith-XXXXXX";
    const std::string pattern = folder_;
    if (mkdtemp(folder_.data()) == nullptr) fail("cannot create " + pattern + " (set TMPDIR): " + error_text(errno));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path(const char* file) const { return folder_ + "/" + file; }

  void write(const char* file, const std::string& bytes) const {
    if (!(std::ofstream(path(file), std::ios::binary) << bytes << std::flush)) fail("cannot write " + path(file));
  }

  [[nodiscard]] std::string read(const char* file) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path(file), std::ios::binary).rdbuf();
    return bytes.str();
  }

 private:
  std::string folder_;
};

/// $CXX may have several words, as in "ccache g++".
std::vector<std::string> compiler_command() {
  const char* variable = std::getenv("CXX");
  std::istringstream words(variable == nullptr ? "" : variable);
  std::vector<std::string> command;
  for (std::string word; words >> word;) command.push_back(word);
  if (command.empty()) command.emplace_back("c++");
  return command;
}

/// Returns what the compiler printed. `task` completes "failed to ...".
std::string run_compiler(const std::vector<std::string>& arguments, const Scratch& scratch, const std::string& task) {
  std::vector<std::string> command = compiler_command();
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  const std::string log = scratch.path("log");

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run the host compiler '" + command[0] + "' (set CXX): " + error_text(error));

  // A program that ignores SIGCHLD gets no status, and the compiler's output has to tell.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) fail("the host compiler '" + command[0] + "' failed to " + task + ":\n" + scratch.read("log"));
  return scratch.read("log");
}

}  // namespace

std::string compiler_version() {
  const std::string output = run_compiler({"--version"}, Scratch(), "give its version");
  return output.substr(0, output.find('\n'));
}

std::string compiler_identity() {
  std::string identity = compiler_version();
  for (const std::string& word : compiler_command()) identity += " " + word;
  for (const char* option : options) identity += std::string(" ") + option;
  return identity;
}

std::string compile_shared_object(const std::string& name, const std::string& source) {
  const Scratch scratch;
  scratch.write("kernel.cpp", source);
  std::vector<std::string> arguments(options.begin(), options.end());
  arguments.insert(arguments.end(), {scratch.path("kernel.cpp"), "-o", scratch.path("kernel.so")});
  const std::string log = run_compiler(arguments, scratch, "compile kernel " + name);
  std::string code = scratch.read("kernel.so");
  if (code.empty()) fail("the host compiler wrote no code for kernel " + name + ":\n" + log);
  return code;
}

std::shared_ptr<const void> load_symbol(const std::string& name, const std::string& code) {
  const Scratch scratch;
  scratch.write("kernel.so", code);
  void* const handle = dlopen(scratch.path("kernel.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("cannot load kernel " + name + ": " + dlerror());
  const std::shared_ptr<void> object(handle, dlclose);
  const void* const symbol = dlsym(handle, name.c_str());
  if (symbol == nullptr) fail("the code of kernel " + name + " has no entry point of that name");
  return {object, symbol};
}

}  // namespace gemmsmith::host
