// The background stage: threads plan, run and judge problems in the mode `background`, before, while and after each
// switches from the built-in set's choice to its drawn solution.
//
// A problem whose solution is the library's own is left to the search. For the others a library names the solution and
// lacks its code. The cache starts empty, so the first lap waits for the helper and the second finds its kernels.
#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <list>

#include "client/harness/evaluation.hpp"
#include "client/harness/validator.hpp"
#include "generator/support/parallel.hpp"
#include "generator/support/process.hpp"
#include "runtime/library/build.hpp"
#include "runtime/library/builtin.hpp"
#include "tests/stress/check.hpp"
#include "tests/stress/coverage.hpp"

namespace gemmsmith::stress {
namespace {

constexpr int background_threads = 4;
constexpr i64 max_switching_bytes = i64{32} << 20;

std::string builtin_choice(const Stated& stated, const Target& target) {
  return builtin_candidates(stated.problem, stated.conditions, target, false).at(0).candidate.solution;
}

/// Dense products with kernels to compile: the library's choices for up to a half, and then one for each new path.
Samples switching_samples(const Draw& draw) {
  Samples chosen;
  std::set<std::size_t> groups;
  Marks missing = path_marks();
  for (const bool is_searched : {true, false}) {
    const int wanted = draw.options.background_problems / (is_searched ? 2 : 1);
    for (const Sample& sample : draw.samples) {
      if (std::ssize(chosen) == wanted) break;
      const bool suits = is_searched ? draw.has_builtin && sample.origin == Origin::choice
                                     : is_forced(sample.origin) && (sample.marks & missing).any();
      if (!suits || sample.family == Family::plain || sample.kernels.empty()) continue;
      if (sample.operand_bytes > max_switching_bytes || !groups.insert(sample.group).second) continue;
      const Stated stated(case_of(sample.keys));
      if (!stated.problem.is_usual() || builtin_choice(stated, draw.device.target) == sample.solution) continue;
      missing &= ~sample.marks;
      chosen.push_back(&sample);
    }
  }
  return chosen;
}

/// For a device with no built-in kernels it also has the few on which the samples start.
void write_library(const Draw& draw, const Samples& samples, const std::string& folder) {
  const std::string platform = platform_of(draw.device.target.arch, draw.device.is_gpu);
  Library first, better;
  for (const Sample* sample : samples) {
    const Stated stated(case_of(sample->keys));
    first.add({platform, "any", stated.problem, stated.conditions, builtin_choice(stated, draw.device.target)});
    if (is_forced(sample->origin)) better.add({platform, "any", stated.problem, stated.conditions, sample->solution});
  }
  if (!draw.has_builtin) {
    build_code_objects(first, folder, {.target = draw.device.target});
    better.add(builtin_marker(platform));
  }
  better.merge_into(folder);
}

/// One handle's life. It throws for a wrong result.
class Lap {
 public:
  Lap(const Draw& draw, const Samples& samples, const std::string& library, const Progress& tell_of_progress)
      : draw_(draw), samples_(samples), tell_of_progress_(tell_of_progress), handle_(draw.device.name) {
    handle_.set_library(library);
    harness::open_testbed(handle_.device()).reset();  // compiles the harness's own kernels, once
  }

  void run() {
    parallel_for(background_threads, background_threads, [&](std::size_t thread) {
      try {
        work(thread);
      } catch (...) {
        has_failed_ = true;
        throw;
      }
    });
    fmt::print("  {} problems switched after {} calls; {} kernels were compiled, and {} found in the cache\n",
               samples_.size(), early_calls_.load(), handle_.counter(GEMMSMITH_COUNTER_KERNELS_COMPILED),
               handle_.counter(GEMMSMITH_COUNTER_KERNELS_FROM_CACHE));
    if (early_calls_ < std::ssize(samples_)) throw std::runtime_error("a problem began with its better solution");
  }

 private:
  struct Task {
    Task(harness::Testbed& testbed, const Sample& sample, std::size_t thread)
        : sample(sample),
          item(case_of(sample.keys)),
          validator(testbed, item, thread < 2 ? harness::Fill::integers : harness::Fill::random, thread) {}

    const Sample& sample;
    client::Case item;
    harness::Validator validator;
  };

  /// Goes round the problems until it has judged each after its switch.
  void work(std::size_t thread) {
    const auto testbed = harness::open_testbed(handle_.device(), harness::Blocks::recycled);
    std::list<Task> tasks;
    for (const Sample* sample : samples_) tasks.emplace_back(*testbed, *sample, thread);
    for (auto task = tasks.begin(); !tasks.empty() && !has_failed_;) {
      const bool is_done = judge(*task, thread % 2 == 0);
      task = is_done ? tasks.erase(task) : std::next(task);
      if (task == tasks.end()) task = tasks.begin();
      if (is_done && thread == 0) tell_of_progress_();
    }
  }

  /// Says whether the problem had switched before the call.
  bool judge(Task& task, bool brings_workspace) {
    api::Options options = harness::plan_options(task.item);
    const auto plan = std::make_shared<const api::Plan>(handle_, harness::api_problem(task.item.problem),
                                                        options.set_jit(GEMMSMITH_JIT_BACKGROUND));
    const bool has_switched = plan->info().solution == task.sample.solution;
    harness::Contender contender = harness::contender_of(plan, task.item);
    if (!brings_workspace) {
      contender.run = [run = contender.run](const harness::Call& call) { run(without_workspace(call)); };
    }
    if (const harness::Verdict verdict = task.validator.judge(contender); !verdict.passed()) {
      throw std::runtime_error(verdict.fault + "\n  " +
                               command_for(draw_.device.name, {task.sample.keys, contender.name}));
    }
    if (!has_switched) ++early_calls_;
    return has_switched;
  }

  const Draw& draw_;
  const Samples& samples_;
  const Progress& tell_of_progress_;
  api::Handle handle_;
  std::atomic<i64> early_calls_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

bool check_background(const Draw& draw) {
  const Samples samples = switching_samples(draw);
  if (samples.empty()) {
    fmt::print("FAILED: the draw has no dense product with a kernel to compile\n");
    return false;
  }
  const Scratch scratch;
  return supervise(draw, samples, 3 * draw.options.timeout_s, [&](const Progress& tell_of_progress) {
    write_library(draw, samples, scratch.path("library"));
    setenv("GEMMSMITH_CACHE_DIR", scratch.path("cache").c_str(), 1);
    setenv("GEMMSMITH_HOT_MS", draw.device.is_gpu ? "1" : "0", 1);
    for (int lap = 0; lap < 2; ++lap) {
      tell_of_progress();
      Lap(draw, samples, scratch.path("library"), tell_of_progress).run();
    }
    return true;
  });
}

}  // namespace gemmsmith::stress
