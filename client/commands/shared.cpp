#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "client/commands/commands.hpp"
#include "client/output/work.hpp"
#include "client/spec/notation.hpp"
#include "client/spec/reader.hpp"
#include "client/text.hpp"
#include "generator/support/environment.hpp"
#include "runtime/library/builtin.hpp"

namespace gemmsmith::client {
namespace {

/// The one architecture that was asked for, else the GPU's, or the AMD one that is emulated. Empty if there is neither.
std::string target_of(const Arguments& arguments) try {
  if (!arguments.archs.empty()) return arguments.archs.size() == 1 ? arguments.archs[0] : "";
  const api::Handle handle(arguments.device);
  const std::string arch = handle.device().arch;
  return handle.device().is_gpu != 0 || arch.starts_with("gfx") ? arch : "";
} catch (const api::Error&) {
  return "";
}

}  // namespace

Exit exit_for(ErrorKind kind) { return harness::is_refusal(kind) ? Exit::bad_input : Exit::device_failure; }

std::vector<Case> read_cases(const Arguments& arguments) {
  ReadOptions options{.filters = arguments.filters, .drop_epilogues = arguments.drop_epilogues, .note = report};
  options.target = [&] { return target_of(arguments); };
  if (!arguments.type.empty()) options.type = type_named(arguments.type);
  std::vector<Case> cases = read_specs(arguments.specs, options);
  if (cases.empty() && !arguments.filters.empty())
    refuse("no problem's name matches --filter " + in_quotes(arguments.filters[0]) +
           "; 'gemmsmith list' shows the names");
  return cases;
}

api::Handle open_device(const Arguments& arguments) {
  // The option takes the variable's place, so that a library that is overridden is not even read.
  if (!arguments.library.empty()) setenv("GEMMSMITH_LIBRARY", arguments.library.c_str(), 1);
  if (!arguments.jit.empty()) setenv("GEMMSMITH_JIT", arguments.jit.c_str(), 1);
  // `run` plans the built-in set's choices by their own names, and those too may be compiled.
  if (std::ranges::count(arguments.solutions, builtin_solution) > 0 && environment_word("GEMMSMITH_JIT") == "builtin")
    setenv("GEMMSMITH_JIT", "wait", 1);
  try {
    return api::Handle(arguments.device);
  } catch (const api::Error& error) {
    const bool named = !arguments.device.empty() || !environment_text("GEMMSMITH_DEVICE").empty();
    if (named || error.status() != GEMMSMITH_NO_DEVICE) throw;
    report("found no usable GPU, so using the host device; 'gemmsmith devices' says why");
    return api::Handle("host");
  }
}

void warn_of_long_emulation(const std::vector<Case>& cases) {
  constexpr double many_flops = 1e10;
  const auto large = std::ranges::find_if(cases, [](const Case& item) { return flops_of(item) > many_flops; });
  if (large == cases.end()) return;
  report(place_of(*large) + " will take minutes or hours to emulate; extents in the hundreds take seconds");
}

void report(const std::string& message) { std::fprintf(stderr, "gemmsmith: %s\n", message.c_str()); }

}  // namespace gemmsmith::client
