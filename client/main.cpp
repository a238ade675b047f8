// The command line: from arguments to a command, and from whatever ends it to an exit status.
#include <CLI/CLI.hpp>
#include <cmath>
#include <filesystem>
#include <new>

#include "client/commands/commands.hpp"
#include "client/output/destinations.hpp"
#include "client/spec/values.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

/// Takes what a spec takes for a number, with an optional unit.
i64 parse_bytes(const std::string& text) {
  constexpr std::array<std::pair<std::string_view, int>, 5> units{
      {{"", 0}, {"KiB", 10}, {"MiB", 20}, {"GiB", 30}, {"B", 0}}};
  for (const auto& [unit, shift] : units) {
    if (text.size() < unit.size() || !same_word(text.substr(text.size() - unit.size()), unit)) continue;
    const auto count = parse_integer(text.substr(0, text.size() - unit.size()));
    if (count && *count >= 0 && *count <= std::numeric_limits<i64>::max() >> shift) return *count << shift;
  }
  throw CLI::ValidationError("--workspace-limit", "expected bytes, such as 0, 65536 or 64MiB, not " + in_quotes(text));
}

CLI::Option* add(CLI::App& command, const char* flag, const char* value_text, auto& value, const std::string& help) {
  return command.add_option(flag, value, help)->option_text(value_text);
}

void add_outputs(CLI::App& command, Arguments& arguments) {
  const std::string where = " to FILE; '-' or no FILE is standard output";
  add(command, "--json", "[FILE]", arguments.json_path, "Write JSON" + where)->expected(0, 1)->default_str("-");
  add(command, "--csv", "[FILE]", arguments.csv_path, "Write CSV" + where)->expected(0, 1)->default_str("-");
}

void add_problems(CLI::App& command, Arguments& arguments) {
  add(command, "SPEC", "...", arguments.specs,
      "Specs, Tensile files, logs of GEMM calls or tables of sizes; '-' is standard input. "
      "Or one problem: m=64 n=64 k=32 transa=T, or 'bik,kj->bij' b=8 i=64 j=64 k=32")
      ->required();
  add(command, "--filter", "GLOB", arguments.filters, "Keep the problems whose names match; may be repeated")
      ->allow_extra_args(false);
  add(command, "--type", "TYPE", arguments.type,
      "Retype every problem but for packed weights (i8 gives i32, and fp8 gives bf16)");
  command.add_flag("--drop-epilogues", arguments.drop_epilogues,
                   "Read logs, tables and Tensile's files without bias, activation and scales");
}

void add_specs(CLI::App& command, Arguments& arguments) {
  add_problems(command, arguments);
  add(command, "--library", "DIR", arguments.library, "Take tuned solutions and code objects from this library");
  add(command, "--device", "DEVICE", arguments.device,
      "cuda[:N], hip[:N] or host[:ARCH]; by default the first GPU, else host");
  add_outputs(command, arguments);
}

void add_workspace_limit(CLI::App& command, Arguments& arguments) {
  command
      .add_option_function<std::string>(
          "--workspace-limit", [&](const std::string& text) { arguments.workspace_limit_bytes = parse_bytes(text); },
          "Allow only solutions that need at most this much workspace")
      ->option_text("BYTES");
}

void add_selection(CLI::App& command, Arguments& arguments) {
  add(command, "--solution", "SOLUTION", arguments.solutions,
      "Force a solution, as 'explain' prints it, or 'builtin' for that set's choice")
      ->allow_extra_args(false);
  add(command, "--jit", "MODE", arguments.jit, "wait, background, 0 or builtin, in place of GEMMSMITH_JIT")
      ->check(CLI::IsMember({"wait", "1", "background", "0", "cached", "builtin"}));
  add_workspace_limit(command, arguments);
  add(command, "--max-solutions", "N", arguments.max_solutions, "Take only the N best-ranked candidates")
      ->check(CLI::Range(1, 1'000'000));
}

void add_run_options(CLI::App& command, Arguments& arguments) {
  command.add_flag("--all-solutions", arguments.all_solutions, "Try every candidate, not only the choice");
  command.add_flag("--no-timing", arguments.no_timing, "Only validate");
  command.add_flag("--baseline", arguments.baseline, "Also time the vendor's library")->excludes("--no-timing");
  add(command, "--timing-ms", "MS", arguments.timing_ms, "Device time to spend on each contender")
      ->check(CLI::Range(0.001, 600'000.0));
}

void add_library_output(CLI::App& command, Arguments& arguments) {
  add(command, "-o,--output", "DIR", arguments.output, "The library to write; what it already holds is kept")
      ->required();
}

void add_seconds(CLI::App& command, const std::string& flag, double& seconds, const std::string& help) {
  const auto take = [flag, &seconds](double value) {
    if (std::isnan(value) || value <= 0) throw CLI::ValidationError(flag, "expected seconds, above zero");
    seconds = value;
  };
  command.add_option_function<double>(flag, take, help)->option_text("SECONDS");
}

void add_tune_options(CLI::App& command, Arguments& arguments) {
  add_specs(command, arguments);
  add_library_output(command, arguments);
  add_seconds(command, "--budget", arguments.budget_s, "Time for the whole run");
  add(command, "--share-by", "WHAT", arguments.share_by, "Share it by each problem's total 'time', or by 'count' alone")
      ->check(CLI::IsMember({"time", "count"}));
  add(command, "--max-solutions", "N", arguments.max_solutions, "Race at most N for each problem; 32 with no budget")
      ->check(CLI::Range(1, 1'000'000));
  add(command, "--only", "KEY=VALUE", arguments.limits, "Let only such solutions win, as in cluster=1; may be repeated")
      ->allow_extra_args(false);
  add_workspace_limit(command, arguments);
  command.add_flag("--retune", arguments.retune, "Also tune the problems that the library has");
  add(command, "-j,--jobs", "N", arguments.jobs, "Compilers to run at once")->check(CLI::Range(1, 512));
  add_seconds(command, "--timeout", arguments.timeout_s, "Drop a kernel that runs this much longer than it should");
}

void add_fit_options(CLI::App& command, Arguments& arguments) {
  command.add_option("TIMES", arguments.measurements, "Files from 'tune --json' or 'run --all-solutions --json'");
  add(command, "--measure", "SPEC...", arguments.specs, "First time the candidates of these specs");
  add(command, "-o,--output", "DIR", arguments.output, "The folder for GEMMSMITH_COSTS")->required();
  add(command, "--device", "DEVICE", arguments.device, "The GPU to measure")->needs("--measure");
  add_seconds(command, "--budget", arguments.budget_s, "Time for measuring");
  command.get_option("--budget")->needs("--measure");
  add(command, "--only", "GLOB", arguments.constants, "Fit only such constants, as in 'direct.*'; may be repeated")
      ->allow_extra_args(false);
  command.add_option("--rounds", arguments.rounds, "Of the descent; 0 only reports")->check(CLI::Range(0, 1000));
  command.add_option("--worst", arguments.worst, "List so many of the worst choices")->check(CLI::Range(0, 1'000'000));
}

void add_generate_options(CLI::App& command, Arguments& arguments) {
  add_problems(command, arguments);
  command.get_option("SPEC")->required(false);
  add(command, "--arch", "LIST", arguments.archs, "Such as sm_90a,gfx942 or host; by default those of --library")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--builtin", arguments.builtin, "Add the built-in kernels, on which every problem runs");
  add(command, "--library", "OLD", arguments.library, "Take over this library's entries, and rebuild their code");
  add(command, "--device", "DEVICE", arguments.device, "With no --arch, take this device's");
  add_library_output(command, arguments);
  add_outputs(command, arguments);
}

void print_prefix() {
  std::cout << std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path().string() << '\n';
  throw CLI::Success();
}

/// The parser would only list every word as unexpected, last first.
void check_first_word(const CLI::App& app, const std::string& word) {
  std::string commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == word) return;
    commands += (commands.empty() ? "" : ", ") + command->get_name();
  }
  if (word == "help") throw CLI::CallForHelp();
  if (word.starts_with('-') && app.get_option_no_throw(word) != nullptr) return;
  throw CLI::ValidationError("the first word must be a command (" + commands + "), not " + in_quotes(word));
}

Exit dispatch(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Generates, validates and times GPU kernels for D = alpha * sum(A * B) + beta * C.", "gemmsmith");
  app.set_version_flag("--version", std::string("gemmsmith ") + gemmsmith_version());
  app.add_flag_callback("--prefix", print_prefix, "Display the folder that holds bin and lib, and exit");
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 success, 1 a wrong result, 2 bad input, 3 a device or compiler failure.");

  CLI::App& run_command = *app.add_subcommand("run", "Select, compile, validate and time each problem");
  add_specs(run_command, arguments);
  add_selection(run_command, arguments);
  add_run_options(run_command, arguments);

  CLI::App& list_command = *app.add_subcommand("list", "Show the problems, expanded");
  add_specs(list_command, arguments);

  CLI::App& explain_command = *app.add_subcommand("explain", "Show the canonical form, the candidates and the choice");
  add_specs(explain_command, arguments);
  add_selection(explain_command, arguments);
  explain_command.get_option("--solution")->expected(1);
  explain_command.add_flag("--source", arguments.source, "Print the kernel's source instead");

  std::vector<std::string> result_paths;
  std::string page_path;
  CLI::App& report_command = *app.add_subcommand("report", "Show results as an HTML page; two files are compared");
  add(report_command, "RESULTS", "...", result_paths, "Files from 'run --json' or 'tune --json'")->required();
  add(report_command, "-o,--output", "FILE", page_path, "The page to write")->required();

  CLI::App& tune_command = *app.add_subcommand("tune", "Measure candidates, and write the winners to a library");
  add_tune_options(tune_command, arguments);

  CLI::App& fit_command = *app.add_subcommand("fit", "Fit the cost models to a GPU");
  add_fit_options(fit_command, arguments);

  CLI::App& generate_command = *app.add_subcommand("generate", "Write a library, with no GPU present");
  add_generate_options(generate_command, arguments);

  CLI::App& merge_command = *app.add_subcommand("merge", "Join libraries, keeping the faster entry for each problem");
  add(merge_command, "DIR", "...", arguments.libraries, "Libraries")->required();
  add_library_output(merge_command, arguments);
  add_outputs(merge_command, arguments);

  CLI::App& devices_command = *app.add_subcommand("devices", "Show devices and compilers, and why any is missing");
  add(devices_command, "--device", "DEVICE", arguments.device, "Fail unless this one opens");
  add_outputs(devices_command, arguments);

  try {
    if (argc > 1) check_first_word(app, argv[1]);
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::success;
  } catch (const CLI::ParseError& error) {
    refuse(printable(error.what()) + " (see --help)");
  }

  if (run_command.parsed()) {
    arguments.all_solutions |= run_command.count("--max-solutions") > 0;
    if (arguments.all_solutions && !arguments.solutions.empty() &&
        arguments.solutions != std::vector<std::string>{"builtin"})
      refuse("--solution excludes --all-solutions and --max-solutions, unless it is 'builtin' (see --help)");
    return run(arguments);
  }
  if (list_command.parsed()) return list(arguments);
  if (explain_command.parsed()) return explain(arguments);
  if (report_command.parsed()) return write_report(result_paths, page_path);
  arguments.jit = "wait";  // the rest measure what the generator finds, whatever the environment says
  if (tune_command.parsed()) return tune_library(arguments);
  if (fit_command.parsed()) return fit_costs(arguments);
  if (generate_command.parsed()) return generate(arguments);
  if (merge_command.parsed()) return merge(arguments);
  if (devices_command.parsed()) return devices(arguments);
  std::cerr << app.help();
  return Exit::bad_input;
}

bool has_printed_all() {
  const int error = standard_output_error();
  if (error != 0) report("standard output cannot be written: " + std::generic_category().message(error));
  return error == 0;
}

Exit dispatch_and_report(int argc, char** argv) {
  try {
    const Exit exit = dispatch(argc, argv);
    return has_printed_all() || exit != Exit::success ? exit : Exit::bad_input;
  } catch (const Error& error) {
    report(error.what());
    return exit_for(error.kind());
  } catch (const api::Error& error) {
    report(error.what());
    return exit_for(kind_of(error));
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  }
  return Exit::device_failure;
}

}  // namespace
}  // namespace gemmsmith::client

int main(int argc, char** argv) { return static_cast<int>(gemmsmith::client::dispatch_and_report(argc, argv)); }
