#include "runtime/devices/host/compiler.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "generator/support/error.hpp"
#include "generator/support/process.hpp"

namespace gemmsmith::host {
namespace {

// -O1: it compiles nearly as quickly as -O0, and the emulator does the heavy work, so -O2 costs more than it saves.
// -funwind-tables: a fault is thrown through the kernel's frames.
// -nostdlib: the process already has the little that a kernel needs, and linking is quicker without.
constexpr std::array options = {
    "-std=c++20", "-O1",     "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-math-errno", "-funwind-tables",
    "-nostdlib",  "-shared", "-pipe"};

[[noreturn]] void fail(const std::string& message) { throw Error(ErrorKind::compiler_failure, message); }

std::vector<std::string> compiler_command() {
  std::vector<std::string> command = command_in("CXX");
  if (command.empty()) command.emplace_back("c++");
  return command;
}

/// Returns what the compiler printed. `task` completes "failed to ...".
std::string run_compiler(const std::vector<std::string>& arguments, const Scratch& scratch, const std::string& task) {
  std::vector<std::string> command = compiler_command();
  command.insert(command.end(), arguments.begin(), arguments.end());
  const ProcessResult result = run_process(command, scratch);
  if (!result.started) fail("cannot run the host compiler '" + command[0] + "' (set CXX): " + result.output);
  if (!result.succeeded) fail("the host compiler '" + command[0] + "' failed to " + task + ":\n" + result.output);
  return result.output;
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
  // For a path that it has seen, the loader gives the old object, and a deleted folder's name may be drawn again.
  static constinit std::atomic<unsigned long long> loads = 0;
  const std::string file = "kernel-" + std::to_string(loads++) + ".so";
  const Scratch scratch;
  scratch.write(file.c_str(), code);
  // The loader gives a closed object's addresses to the next, under a lock that ThreadSanitizer cannot see.
  static constinit std::mutex loader;
  std::unique_lock lock(loader);
  void* const handle = dlopen(scratch.path(file.c_str()).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("cannot load kernel " + name + ": " + dlerror());
  lock.unlock();
  const std::shared_ptr<void> object(handle, [](void* opened) {
    const std::scoped_lock closing(loader);
    dlclose(opened);
  });
  const void* const symbol = dlsym(handle, name.c_str());
  if (symbol == nullptr) fail("the code of kernel " + name + " has no entry point of that name");
  return {object, symbol};
}

}  // namespace gemmsmith::host
