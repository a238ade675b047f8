// The soak: threads share one handle, its plans and a few streams, and replace the plans as they go.
//
// Each thread has its own data for every problem. It queues a burst of calls with nothing between them, and then the
// harness judges each. Memory is measured between laps, when all threads are at rest.
#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <mutex>
#include <numeric>
#include <span>

#include "client/harness/validator.hpp"
#include "generator/support/parallel.hpp"
#include "tests/stress/check.hpp"
#include "tests/stress/coverage.hpp"

#if GEMMSMITH_WITH_CUDA
#include "runtime/devices/cuda/driver.hpp"
#endif

namespace gemmsmith::stress {
namespace {

constexpr int soak_threads = 16;
constexpr int soak_streams = 8;
constexpr int laps = 6;  // after one to warm up
constexpr std::size_t longest_burst = 4;

constexpr i64 max_soaked_operand_bytes = i64{8} << 20;
constexpr i64 max_soaked_workspace_bytes = i64{1} << 20;

// What may be added after the warm-up. The C library and the driver's pool both take memory in large steps, when more
// calls than ever before happen to meet.
constexpr double host_allowance_mib = 8;
constexpr double device_allowance_mib = 64;

constexpr double mib = 1 << 20;

/// For each family, and for each path that is still missing, the largest problem that fits.
Samples soaked_samples(const Draw& draw) {
  Samples fitting = draw.all();
  std::erase_if(fitting, [](const Sample* sample) {
    return sample->operand_bytes > max_soaked_operand_bytes || sample->workspace_bytes > max_soaked_workspace_bytes;
  });
  std::ranges::stable_sort(fitting, std::greater{}, &Sample::products);
  Marks missing = path_marks();
  std::set<Family> families;
  Samples chosen;
  for (const Sample* sample : fitting) {
    if (!families.insert(sample->family).second && (sample->marks & missing).none()) continue;
    missing &= ~sample->marks;
    chosen.push_back(sample);
  }
  return chosen;
}

struct Usage {
  double host_mib = 0;
  std::optional<double> device_mib;  // of all processes
};

/// The device must be current.
Usage usage_of([[maybe_unused]] const std::string& device) {
  malloc_trim(0);
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  Usage usage{pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / mib};
#if GEMMSMITH_WITH_CUDA
  if (device.starts_with("cuda")) {
    std::size_t free_bytes = 0, total_bytes = 0;
    GS_CUDA_CALL(cuMemGetInfo, &free_bytes, &total_bytes);
    usage.device_mib = static_cast<double>(total_bytes - free_bytes) / mib;
  }
#endif
  return usage;
}

class Soak {
 public:
  Soak(const Draw& draw, const Samples& samples) : draw_(draw), samples_(samples), handle_(draw.device.name) {
    for (const Sample* sample : samples) cases_.push_back(case_of(sample->keys));
    while (plans_.size() < samples.size()) plans_.push_back(make_plan(plans_.size()));
    harness::open_testbed(handle_.device()).reset();  // compiles the harness's own kernels, once
    while (seats_.size() < soak_threads) {
      seats_.push_back({Dice(draw.options.seed + (seats_.size() << 32)),
                        harness::open_testbed(handle_.device(), harness::Blocks::recycled)});
    }
  }

  /// Throws for a wrong result.
  bool run(const Progress& tell_of_progress) {
    on_all_threads([&](std::size_t thread) { prepare(thread); });
    fmt::print("  {} problems, {} threads and {} streams\n", samples_.size(), soak_threads, soak_streams);
    fmt::print("  {:>8}{:>10}{:>10}{:>11}{:>12}\n", "seconds", "calls", "plans", "host MiB", "device MiB");
    const double start_s = tune::now_s();
    Usage warm, usage;
    for (int lap = 0; lap <= laps; ++lap) {
      tell_of_progress();
      const double end_s = tune::now_s() + draw_.options.soak_s / (lap == 0 ? 2 * laps : laps);
      on_all_threads([&](std::size_t thread) {
        do {
          run_burst(thread);
        } while (tune::now_s() < end_s && !has_failed_);
      });
      usage = usage_of(draw_.device.name);
      if (lap == 0) warm = usage;
      fmt::print("  {:>8.1f}{:>10}{:>10}{:>11.1f}{:>12}\n", tune::now_s() - start_s, calls_.load(), plans_made_.load(),
                 usage.host_mib, usage.device_mib ? fmt::format("{:.1f}", *usage.device_mib) : "-");
    }
    // The emulator keeps a stack for each thread of the largest kernel that each caller has met, and fills up slowly.
    if (!draw_.device.is_gpu) return true;
    const auto is_flat = [](const char* where, double growth_mib, double allowance_mib) {
      if (growth_mib > allowance_mib) fmt::print("FAILED: {} memory grew by {:.1f} MiB\n", where, growth_mib);
      return growth_mib <= allowance_mib;
    };
    const bool host_is_flat = is_flat("host", usage.host_mib - warm.host_mib, host_allowance_mib);
    return is_flat("device", usage.device_mib.value_or(0) - warm.device_mib.value_or(0), device_allowance_mib) &&
           host_is_flat;
  }

 private:
  /// What a thread has to itself.
  struct Seat {
    Dice dice;
    std::unique_ptr<harness::Testbed> testbed;
    std::vector<std::unique_ptr<harness::Validator>> validators;
  };

  struct Queued {
    std::size_t problem;
    harness::Call call;
  };

  void on_all_threads(const std::function<void(std::size_t thread)>& work) {
    parallel_for(soak_threads, soak_threads, [&](std::size_t thread) {
      try {
        seats_[thread].testbed->enter();
        work(thread);
      } catch (...) {
        has_failed_ = true;
        throw;
      }
    });
  }

  void prepare(std::size_t thread) {
    Seat& seat = seats_[thread];
    const harness::Fill fill = thread % 3 == 0 ? harness::Fill::random : harness::Fill::integers;
    for (const client::Case& item : cases_) {
      seat.validators.push_back(std::make_unique<harness::Validator>(*seat.testbed, item, fill, thread));
    }
    // One burst of all, so that the testbed has every workspace that it will need.
    std::vector<std::size_t> all(cases_.size());
    std::iota(all.begin(), all.end(), 0);
    judge_together(thread, all, {});
  }

  void run_burst(std::size_t thread) {
    Dice& dice = seats_[thread].dice;
    std::vector<std::size_t> problems(cases_.size());
    std::iota(problems.begin(), problems.end(), 0);
    dice.shuffle(problems);
    problems.resize(1 + dice.below(std::min(longest_burst, problems.size())));
    judge_together(thread, problems, {});
  }

  /// A validator sets its operands up, calls, and then judges. These are nested, so the innermost can make all the
  /// calls.
  void judge_together(std::size_t thread, std::span<const std::size_t> problems, std::vector<Queued> queued) {
    if (problems.empty()) return launch(thread, queued);
    const std::size_t problem = problems.front();
    const auto defer = [&](const harness::Call& call) {
      queued.push_back({problem, call});
      judge_together(thread, problems.subspan(1), std::move(queued));
    };
    const Sample& sample = *samples_[problem];
    const harness::Verdict verdict = seats_[thread].validators[problem]->judge({"", defer, sample.workspace_bytes});
    if (verdict.passed()) return;
    throw std::runtime_error(verdict.fault + "\n  " + command_for(draw_.device.name, sample));
  }

  void launch(std::size_t thread, const std::vector<Queued>& queued) {
    Seat& seat = seats_[thread];
    gemmsmith_stream stream = seats_[thread % soak_streams].testbed->stream();
    seat.testbed->synchronize();
    for (auto [problem, call] : queued) {
      call.stream = stream;
      if (seat.dice.one_in(2)) call = without_workspace(call);
      // The plan that is replaced may be in use, and is destroyed by its last user, with its kernels still queued.
      if (seat.dice.one_in(4)) replace_plan(problem);
      shared_plan(problem).run(call);
      ++calls_;
    }
    handle_.synchronize(stream);
  }

  harness::Contender make_plan(std::size_t problem) {
    ++plans_made_;
    return contender_for(handle_, cases_[problem], *samples_[problem]);
  }

  void replace_plan(std::size_t problem) {
    harness::Contender plan = make_plan(problem);
    const std::scoped_lock lock(plans_mutex_);
    std::swap(plans_[problem], plan);
  }

  harness::Contender shared_plan(std::size_t problem) {
    const std::scoped_lock lock(plans_mutex_);
    return plans_[problem];
  }

  const Draw& draw_;
  const Samples& samples_;
  api::Handle handle_;
  std::vector<client::Case> cases_;
  std::mutex plans_mutex_;
  std::vector<harness::Contender> plans_;  // a copy of one shares its plan
  std::vector<Seat> seats_;
  std::atomic<i64> calls_ = 0;
  std::atomic<i64> plans_made_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

bool soak(const Draw& draw) {
  const Samples samples = soaked_samples(draw);
  const auto has_workspace = [](const Sample* sample) { return sample->workspace_bytes > 0; };
  if (samples.empty() || (!draw.options.allows_gaps && std::ranges::none_of(samples, has_workspace))) {
    fmt::print("FAILED: the draw has no problem for the soak that uses workspace\n");
    return false;
  }
  compile_ahead(draw, samples);

  return supervise(draw, samples, draw.options.soak_s / laps + 2 * draw.options.timeout_s,
                   [&](const Progress& tell_of_progress) { return Soak(draw, samples).run(tell_of_progress); });
}

}  // namespace gemmsmith::stress
