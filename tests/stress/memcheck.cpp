// The memcheck stage: copies of this program check a share of the problems each, under compute-sanitizer.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "client/text.hpp"
#include "generator/support/parallel.hpp"
#include "generator/support/process.hpp"
#include "tests/stress/check.hpp"
#include "tests/stress/coverage.hpp"

namespace gemmsmith::stress {
namespace {

constexpr const char* sanitizer = "compute-sanitizer";
constexpr std::string_view announcement = "checking: ";

/// The sanitizer spends most of its time on the CPU, patching kernels.
constexpr int max_shards = 8;

// The harness's own kernels are slowed down too.
constexpr double max_sanitized_products = 0x1p24;
constexpr i64 max_sanitized_bytes = i64{4} << 20;

/// The first complaint in a shard's output, after the problem that was announced last before it.
std::string excerpt_of(const std::string& output) {
  constexpr int max_lines = 16;
  std::string excerpt;
  int lines = 0;
  for (const std::string_view line : client::lines_of(output)) {
    if (line.ends_with("COMPUTE-SANITIZER")) continue;
    const bool announces = line.starts_with(announcement);
    if (announces && lines == 0) excerpt.clear();
    if (!announces && ++lines > max_lines) break;
    if (!announces || lines == 0) excerpt += fmt::format("  {}\n", line);
  }
  return excerpt;
}

/// Empty if all is well.
std::string run_shard(const Draw& draw, const Samples& samples) {
  const Scratch scratch;
  std::string lines;
  for (const Sample* sample : samples)
    lines += fmt::format("{} {} {}\n", static_cast<int>(sample->origin), sample->solution, sample->keys);
  scratch.write("problems", lines);
  const double limit_s = draw.options.timeout_s * (4 + static_cast<double>(samples.size()) / 8);
  const ProcessResult result =
      run_process({"timeout", "--verbose", "--kill-after=5", std::to_string(limit_s), sanitizer, "--tool", "memcheck",
                   "--error-exitcode", "1", "--padding", "256", "--show-backtrace", "device",
                   std::filesystem::read_symlink("/proc/self/exe"), "--device", draw.device.name, "--check",
                   scratch.path("problems")},
                  scratch);
  // The summary shows that the sanitizer has watched, and the count that there was something to see.
  const bool is_clean = result.succeeded && client::contains(result.output, "ERROR SUMMARY: 0 errors") &&
                        client::contains(result.output, fmt::format("\n{} problems passed", samples.size()));
  return is_clean ? "" : "FAILED under the sanitizer:\n" + excerpt_of(result.output);
}

}  // namespace

/// First whatever adds a row to its family, then others with a new solution.
Samples sanitized_samples(const Draw& draw) {
  Samples shuffled = draw.all();  // or the built-in kernels, which are drawn early, would take most places
  Dice(draw.options.seed).shuffle(shuffled);
  Samples chosen;
  std::set<std::size_t> groups;
  std::array<Marks, all_families.size()> seen;
  for (const bool covers : {true, false}) {
    for (const Sample* each : shuffled) {
      const Sample& sample = *each;
      if (sample.products > max_sanitized_products || sample.operand_bytes > max_sanitized_bytes) continue;
      Marks& marks = seen.at(static_cast<int>(sample.family));
      const bool is_new = covers
                              ? (sample.marks & ~marks).any() && (sample.family != Family::plain || chosen.size() < 8)
                              : sample.family != Family::plain && !groups.contains(sample.group);
      const bool is_needed = (sample.marks & ~marks & path_marks()).any();
      if (!is_needed && (!is_new || std::ssize(chosen) >= draw.options.memcheck_problems)) continue;
      marks |= sample.marks;
      groups.insert(sample.group);
      chosen.push_back(&sample);
    }
  }
  return chosen;
}

bool check_memory(const Draw& draw) {
  if (!run_process({sanitizer, "--version"}, Scratch()).succeeded) {
    fmt::print("FAILED: {} is not on the PATH. It comes with the full CUDA toolkit.\n", sanitizer);
    return false;
  }
  const Samples samples = sanitized_samples(draw);
  compile_ahead(draw, samples);

  std::vector<Samples> shards(std::min<std::size_t>(std::min(draw.options.jobs, max_shards), samples.size()));
  for (std::size_t i = 0; i < samples.size(); ++i) shards[i % shards.size()].push_back(samples[i]);
  std::vector<std::string> complaints(shards.size());
  parallel_for(shards.size(), max_shards, [&](std::size_t i) { complaints[i] = run_shard(draw, shards[i]); });

  Samples passed;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    fmt::print("{}", complaints[i]);
    if (complaints[i].empty()) passed.insert(passed.end(), shards[i].begin(), shards[i].end());
  }
  const bool is_covered = report_coverage(draw, passed, Rows::paths);
  fmt::print("  {} of {} problems were in shards with no error\n", passed.size(), samples.size());
  return is_covered && !passed.empty() && passed.size() == samples.size();
}

bool check_file(const std::string& device, const std::string& path) {
  const api::Handle handle(device);
  const auto testbed = harness::open_testbed(handle.device());
  std::ifstream file(path);
  int passed = 0;
  Trial trial;
  for (int origin = 0; std::getline(file >> origin >> trial.solution >> std::ws, trial.keys); ++passed) {
    trial.origin = static_cast<Origin>(origin);
    fmt::print("{}{}\n", announcement, command_for(device, trial));
    if (const std::string fault = fault_in(handle, *testbed, trial); !fault.empty()) {
      fmt::print("{}\n", fault);
      return false;
    }
  }
  fmt::print("{} problems passed\n", passed);
  return true;
}

}  // namespace gemmsmith::stress
