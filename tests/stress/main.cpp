// The stress test's command line. CLI11 alone would take longer to compile than all the rest of the program.
#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "client/spec/values.hpp"
#include "client/tune/profiler_process.hpp"
#include "generator/support/parallel.hpp"
#include "tests/stress/coverage.hpp"

namespace gemmsmith::stress {
namespace {

constexpr const char* usage = R"(Usage: gemmsmith_stress [OPTION]... [random] [memcheck] [background] [soak]
Runs the stages named, or else all that the device has. Exit status: 0 passed, 1 failed, 2 it could not start.

  --device DEVICE          cuda[:N], hip[:N] or host[:ARCH]; by default the first GPU
  --seed N                 of the problems (1)
  --problems N             to draw (20000)
  --kernels N              the most that they may need, beside the built-in ones (2000)
  --max-products N         of one problem (2^33; 2^18 on the host device)
  --memcheck-problems N    to run under compute-sanitizer, or more if it takes more to cover every path (240)
  --background-problems N  to switch to a kernel that is compiled in the background (12)
  --soak-seconds N         after the warm-up (60)
  --timeout N              seconds after which a problem has hung (20; 600 on the host device)
  --jobs N                 compilers to run at once (all cores)
  --allow-gaps             pass even if a type, family or path got no problem, as in a small run
  --dry-run                only draw the problems, as for a GPU, and print their coverage and that of memcheck
)";

struct CommandLine {
  Options options;
  std::vector<std::string> stages;
  std::string file;  // to check, in place of all else
  bool is_dry = false;
  bool wants_help = false;
};

int count_in(const std::string& flag, const char* text) {
  const std::optional<i64> count = client::parse_integer(text);
  if (count && *count > 0 && *count <= 100'000'000) return static_cast<int>(*count);
  throw std::invalid_argument("--" + flag + " takes a whole number from 1 to 100000000, not '" + text + "'");
}

CommandLine parse_command_line(int argc, char** argv) {
  CommandLine line;
  Options& options = line.options;
  const std::map<std::string, std::function<void(int)>> counts{
      {"seed", [&](int n) { options.seed = n; }},
      {"problems", [&](int n) { options.problems = n; }},
      {"kernels", [&](int n) { options.kernels = n; }},
      {"max-products", [&](int n) { options.max_products = n; }},
      {"memcheck-problems", [&](int n) { options.memcheck_problems = n; }},
      {"background-problems", [&](int n) { options.background_problems = n; }},
      {"soak-seconds", [&](int n) { options.soak_s = n; }},
      {"timeout", [&](int n) { options.timeout_s = n; }},
      {"jobs", [&](int n) { options.jobs = n; }}};
  const std::map<std::string, std::string*> texts{{"device", &options.device}, {"check", &line.file}};
  const std::map<std::string, bool*> switches{
      {"allow-gaps", &options.allows_gaps}, {"dry-run", &line.is_dry}, {"help", &line.wants_help}};

  std::vector<option> known;
  known.reserve(counts.size() + texts.size() + switches.size() + 1);
  for (const auto& each : counts) known.push_back({each.first.c_str(), required_argument});
  for (const auto& each : texts) known.push_back({each.first.c_str(), required_argument});
  for (const auto& each : switches) known.push_back({each.first.c_str(), no_argument});
  known.emplace_back();
  for (int place = 0, code = 0; (code = getopt_long(argc, argv, "", known.data(), &place)) != -1;) {
    if (code != 0) throw std::invalid_argument("see --help");
    const std::string flag = known[place].name;
    if (counts.contains(flag)) counts.at(flag)(count_in(flag, optarg));
    if (texts.contains(flag)) *texts.at(flag) = optarg;
    if (switches.contains(flag)) *switches.at(flag) = true;
  }
  line.stages.assign(argv + optind, argv + argc);
  return line;
}

tune::DeviceFacts facts_of(const std::string& device) {
  const std::vector<client::Case> none;
  const auto open = [&] { return tune::open_profiler(api::Handle(device), harness::no_workspace_limit); };
  return tune::ProfilerProcess(none, open).facts();
}

bool report_draw(const Draw& draw) {
  const bool is_covered = report_coverage(draw, draw.all(), Rows::all);
  fmt::print("for memcheck:\n");
  return report_coverage(draw, sanitized_samples(draw), Rows::paths) && is_covered &&
         std::ssize(draw.samples) == draw.options.problems;
}

bool run_stages(CommandLine line) {
  const std::map<std::string, bool (*)(const Draw&)> stages{
      {"random", check_all}, {"memcheck", check_memory}, {"background", check_background}, {"soak", soak}};
  for (const std::string& stage : line.stages) {
    if (!stages.contains(stage)) throw std::invalid_argument("there is no stage '" + stage + "'; see --help");
  }
  const double start_s = tune::now_s();
  tune::DeviceFacts device = facts_of(line.options.device);
  if (line.is_dry) device.is_gpu = true;
  Options& options = line.options;
  if (options.max_products == 0) options.max_products = device.is_gpu ? 0x1p33 : 0x1p18;
  if (options.timeout_s == 0) options.timeout_s = device.is_gpu ? 20 : 600;
  if (options.jobs == 0) options.jobs = usable_cores();
  fmt::print("{}: {}, {}; seed {}\n", device.name, device.model, device.target.arch, options.seed);

  const Draw draw = draw_problems(options, device);
  fmt::print("drew {} problems that need {} kernels in {:.1f} s\n", draw.samples.size(), draw.kernels.size(),
             tune::now_s() - start_s);
  if (!draw.has_builtin) fmt::print("this device has no built-in kernels\n");
  if (line.is_dry) return report_draw(draw);

  if (line.stages.empty()) {
    line.stages = {"random", "memcheck", "background", "soak"};
    if (!device.name.starts_with("cuda")) std::erase(line.stages, "memcheck");
  }
  std::string summary;
  bool passed = true;
  for (const std::string& stage : line.stages) {
    fmt::print("{}:\n", stage);
    const double since_s = tune::now_s();
    const bool stage_passed = stages.at(stage)(draw);
    summary += fmt::format("{} {} in {:.1f} s; ", stage, stage_passed ? "passed" : "FAILED", tune::now_s() - since_s);
    passed = passed && stage_passed;
  }
  fmt::print("{}{:.1f} s in all\n", summary, tune::now_s() - start_s);
  return passed;
}

int run_program(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // workers share it, and may be killed
  try {
    const CommandLine line = parse_command_line(argc, argv);
    if (line.wants_help) return std::fputs(usage, stdout) < 0 ? 2 : 0;
    return (line.file.empty() ? run_stages(line) : check_file(line.options.device, line.file)) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gemmsmith_stress: %s\n", error.what());
    return 2;
  }
}

}  // namespace
}  // namespace gemmsmith::stress

int main(int argc, char** argv) { return gemmsmith::stress::run_program(argc, argv); }
