#include "runtime/plan/kernel_cache.hpp"

#include <algorithm>
#include <future>

#include "generator/compile/source.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {

SmallVector<const Kernel*, 8> kernels_of(const Program& program) {
  SmallVector<const Kernel*, 8> kernels;
  for (const std::vector<Launch>* launches : {&program.launches, &program.zero_alpha}) {
    for (const Launch& launch : *launches) kernels.push_back(&launch.kernel);
  }
  return kernels;
}

KernelCache::KernelCache(Device& device, const Settings& settings)
    : device_(device), settings_(settings), disk_(settings.cache_dir, settings.cache_limit_bytes) {}

void KernelCache::use_libraries(Libraries libraries) {
  const std::scoped_lock lock(entries_mutex_);
  libraries_ = std::move(libraries);
  ++libraries_number_;
}

const Function& KernelCache::get(const Kernel& kernel, Reach::Limit limit) {
  if (const Function* function = find(kernel, limit)) return *function;
  throw Error(ErrorKind::compiler_failure,
              "kernel " + kernel.name +
                  (limit == Reach::cache ? " is in no library or cache, and GEMMSMITH_JIT=0 forbids compiling it"
                                         : " is in no library, and GEMMSMITH_JIT=builtin forbids compiling it"));
}

std::vector<const Function*> KernelCache::get_all(const Program& program, Reach::Limit limit) {
  const auto kernels = kernels_of(program);
  std::vector<const Function*> functions(kernels.size());
  std::vector<std::future<void>> loads;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (const Entry& entry = entry_of(*kernels[i]); is_within(entry, limit)) {
      functions[i] = entry.function.get();
      continue;
    }
    // This thread takes the first, and any for which no thread can be started.
    const std::launch policy = loads.empty() ? std::launch::deferred : std::launch::async | std::launch::deferred;
    loads.push_back(std::async(policy, [&, i] { functions[i] = &get(*kernels[i], limit); }));
  }
  for (std::future<void>& load : loads) load.get();
  return functions;
}

bool KernelCache::has_all(const Program& program, Reach::Limit limit) {
  return std::ranges::all_of(kernels_of(program), [&](const Kernel* kernel) { return find(*kernel, limit); });
}

KernelCache::Entry& KernelCache::entry_of(const Kernel& kernel) {
  const std::scoped_lock lock(entries_mutex_);
  return entries_[kernel];
}

const Function* KernelCache::find(const Kernel& kernel, Reach::Limit limit) {
  Entry& entry = entry_of(kernel);
  if (is_within(entry, limit)) return entry.function.get();
  const int number = libraries_number_;
  if (entry.sought_in_libraries != number) seek_in_libraries(kernel, entry);
  if (limit == Reach::library) return entry.in_libraries >= number ? entry.function.get() : nullptr;

  const std::scoped_lock lock(entry.compiling);
  const bool may_compile = limit == Reach::compiler;
  if (!entry.ready && (may_compile || (!entry.missed_disk && has_compiler()))) {
    fetch(kernel, may_compile);
    entry.missed_disk = !entry.ready;
  }
  return entry.ready ? entry.function.get() : nullptr;
}

bool KernelCache::is_at_hand(const Kernel& kernel) {
  return entry_of(kernel).ready || find(kernel, Reach::library) != nullptr;
}

void KernelCache::publish(Entry& entry, std::unique_ptr<Function> function) {
  const std::scoped_lock lock(entries_mutex_);
  if (!entry.ready) entry.function.swap(function);
  entry.ready = true;
}

void KernelCache::seek_in_libraries(const Kernel& kernel, Entry& entry) {
  const std::scoped_lock seeking(entry.seeking);
  std::unique_lock lock(entries_mutex_);
  const Libraries libraries = libraries_;
  const int number = libraries_number_;
  lock.unlock();
  if (entry.sought_in_libraries == number) return;

  std::unique_ptr<Function> function = device_.prebuilt(kernel);
  for (auto library = libraries.begin(); !function && library != libraries.end(); ++library)
    function = load_from(**library, kernel);
  if (function) {
    publish(entry, std::move(function));
    entry.in_libraries = number;
  }
  entry.sought_in_libraries = number;
}

std::unique_ptr<Function> KernelCache::load_from(const CodeStore& library, const Kernel& kernel) {
  const std::optional<std::string> code = library.find(kernel);
  if (!code) {
    settings_.log(library.folder() + " lacks " + kernel.name + ", or has it damaged or of another version");
    return nullptr;
  }
  try {
    std::unique_ptr<Function> function = device_.load(kernel.name, *code);
    ++counters_.from_library;
    settings_.log("loaded " + kernel.name + " from " + library.folder());
    return function;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::out_of_memory) throw;
    // It may come from a toolkit that is newer than this machine's driver.
    say_once("code in " + library.folder() + " cannot be loaded: " + error.what());
    return nullptr;
  }
}

/// The disk cache is keyed by the compiler, so without one it is out of reach.
bool KernelCache::has_compiler() {
  std::call_once(compiler_sought_, [this] {
    try {
      has_compiler_ = !device_.compiler_identity().empty();
    } catch (const Error& error) {
      settings_.log(std::string("there is no compiler: ") + error.what());
    }
  });
  return has_compiler_;
}

void KernelCache::fetch(const Kernel& kernel, bool may_compile) {
  const std::string source = flatten(kernel);
  const std::string key = DiskCache::key_of(device_.compiler_identity(), kernel.name, source);
  std::optional<Clock::time_point> start;
  const auto compile = [&] {
    start = Clock::now();
    return device_.compile(kernel.name, source);
  };
  if (const std::optional<std::string> code = may_compile ? disk_.get(key, compile) : disk_.find(key))
    adopt(kernel, *code, start);
}

void KernelCache::adopt(const Kernel& kernel, const std::string& code, std::optional<Clock::time_point> start) {
  if (start) {
    const i64 elapsed_us = (Clock::now() - *start) / std::chrono::microseconds(1);
    ++counters_.compiled;
    counters_.compile_us += elapsed_us;
    settings_.log("compiled " + kernel.name + " in " + std::to_string(elapsed_us / 1000) + " ms");
  }
  publish(entry_of(kernel), device_.load(kernel.name, code));
  if (start) return;
  ++counters_.from_disk;
  settings_.log("loaded " + kernel.name + " from " + settings_.cache_dir);
}

}  // namespace gemmsmith
