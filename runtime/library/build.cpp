#include "runtime/library/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "generator/compile/source.hpp"
#include "generator/support/parallel.hpp"
#include "runtime/devices/host/compiler.hpp"
#include "runtime/devices/host/prebuilt.hpp"
#include "runtime/library/builtin.hpp"
#include "runtime/library/code_store.hpp"
#include "runtime/library/disk_cache.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith {
namespace {

/// Each compiler takes some tens of MiB, and all together should stay under 1 GiB.
constexpr int most_compilers = 16;

/// The distinct kernels of a platform's entries, by stem. Every program has the plain kernel among them.
std::map<std::string, Kernel> kernels_for(const Library& library, const std::string& platform,
                                          const BuildOptions& options, BuildReport& report) {
  std::map<std::string, Kernel> kernels;
  const auto add = [&](const Kernel& kernel) {
    if (!is_emulated(platform) || host::find_prebuilt(kernel.name) == nullptr)
      kernels.try_emplace(CodeStore::stem_of(kernel), kernel);
  };
  const auto collect = [&](const Program& program) {
    std::ranges::for_each(program.on_other_cards, add);
    for (const std::vector<Launch>* launches : {&program.launches, &program.zero_alpha}) {
      for (const Launch& launch : *launches) add(launch.kernel);
    }
  };
  // Only a card can tell how much shared memory an unknown architecture has.
  Target target = target_for(arch_of(platform));
  if (options.target && options.target->arch == target.arch) target = *options.target;

  for (const LibraryEntry* entry : library.entries()) {
    if (entry->solution == builtin_solution) {
      // For every card of the architecture, whichever one is at hand.
      if (entry->platform != platform) continue;
      const Target usual_card = target_for(target.arch);
      std::ranges::for_each(builtin_kernels(usual_card), add);
      for (const LibraryEntry& typical : builtin_operation_entries(target.arch)) {
        if (assess(typical.problem, typical.conditions, usual_card, typical.solution))
          collect(generate(typical.problem, typical.conditions, usual_card, typical.solution));
      }
      continue;
    }
    if (!serves(entry->platform, platform)) continue;
    try {
      collect(generate(entry->problem, entry->conditions, target, entry->solution));
    } catch (const Error& error) {
      report.warnings.push_back(fmt::format("the entry for {} is kept, but has no code: {}",
                                            problem_text(entry->problem, entry->conditions), error.what()));
      collect(generate(entry->problem, entry->conditions, target, "plain"));
    }
  }
  return kernels;
}

class Builder {
 public:
  Builder(const std::string& folder, const std::string& platform, const BuildOptions& options)
      : platform_(platform), store_(folder, platform) {
    for (const std::string& donor : options.donors) donors_.emplace_back(donor, platform);
  }

  /// Makes sure that the store has the kernel, and returns the size of its code.
  std::size_t provide(const Kernel& kernel) {
    if (const std::optional<std::string> code = store_.find(kernel)) return code->size();
    const std::string code = obtain(kernel);
    store_.store(kernel, code);
    return code.size();
  }

  [[nodiscard]] const CodeStore& store() const { return store_; }
  [[nodiscard]] int compiled() const { return compiled_; }

 private:
  std::string obtain(const Kernel& kernel) {
    for (const CodeStore& donor : donors_) {
      if (std::optional<std::string> code = donor.find(kernel)) return std::move(*code);
    }
    const std::string source = flatten(kernel);
    return cache_.get(DiskCache::key_of(compiler_identity(), kernel.name, source), [&] {
      ++compiled_;
      return compile_for(platform_, kernel.name, source).code;
    });
  }

  std::string compiler_identity() {
    const std::scoped_lock lock(mutex_);
    if (identity_.empty()) identity_ = compiler_identity_for(platform_);
    return identity_;
  }

  std::string platform_;
  CodeStore store_;
  std::list<CodeStore> donors_;
  DiskCache cache_;
  std::atomic<int> compiled_ = 0;
  std::mutex mutex_;
  std::string identity_;
};

}  // namespace

std::string platform_named(std::string_view name) {
  if (name == "host") name = "host:sm_90a";
  return platform_of(target_for(arch_of(name)).arch, !is_emulated(name));
}

std::string compiler_identity_for(const std::string& platform) {
  return is_emulated(platform) ? host::compiler_identity() : gpu_compiler_identity(platform);
}

CodeObject compile_for(const std::string& platform, const std::string& name, const std::string& source) {
  if (is_emulated(platform)) return {host::compile_shared_object(name, source)};
  return compile_for_gpu(name, source, platform);
}

BuildReport build_code_objects(const Library& library, const std::string& folder, const BuildOptions& options) {
  std::set<std::string> platforms(options.platforms.begin(), options.platforms.end());
  if (platforms.empty()) {
    for (const LibraryEntry* entry : library.entries()) platforms.insert(entry->platform);
  }

  BuildReport report;
  for (const std::string& platform : platforms) {
    const std::map<std::string, Kernel> by_stem = kernels_for(library, platform, options, report);
    std::set<std::string> stems;
    std::vector<const Kernel*> kernels;
    for (const auto& [stem, kernel] : by_stem) {
      stems.insert(stem);
      kernels.push_back(&kernel);
    }

    Builder builder(folder, platform, options);
    std::mutex mutex;
    std::size_t done = 0;
    parallel_for(kernels.size(), std::min(usable_cores(), most_compilers), [&](std::size_t i) {
      const std::size_t bytes = builder.provide(*kernels[i]);
      const std::scoped_lock lock(mutex);
      report.bytes += static_cast<i64>(bytes);
      if (options.progress) options.progress(++done, kernels.size());
    });
    if (options.remove_stale) builder.store().keep_only(stems);
    report.kernels += static_cast<int>(kernels.size());
    report.compiled += builder.compiled();
  }
  return report;
}

}  // namespace gemmsmith
