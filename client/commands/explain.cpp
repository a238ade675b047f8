// `gemmsmith explain`: what planning would do with each problem, and why. It compiles nothing.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "client/commands/commands.hpp"
#include "client/output/case_text.hpp"
#include "client/output/records.hpp"
#include "client/output/table.hpp"
#include "client/spec/notation.hpp"
#include "client/spec/reader.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

api::Explanation explanation_of(const api::Handle& handle, const Case& item, const Arguments& arguments) {
  try {
    api::Options options = harness::plan_options(item, arguments.workspace_limit_bytes);
    if (!arguments.solutions.empty()) options.set_solution(arguments.solutions.front());
    return {handle, harness::api_problem(item.problem), options};
  } catch (const api::Error& error) {
    throw Error(kind_of(error), place_of(item) + ": " + error.what());
  }
}

std::string section(std::string_view title, std::string_view lines) {
  std::string text = fmt::format("  {}\n", title);
  for (const std::string_view line : lines_of(lines)) text += fmt::format("    {}\n", line);
  return text;
}

std::string candidates_text(const api::Explanation& explanation, i64 most) {
  const std::vector<gemmsmith_candidate> candidates = explanation.candidates();
  std::vector<Table::Row> rows;
  for (const gemmsmith_candidate& candidate : candidates) {
    if (std::ssize(rows) == most) break;
    const bool chosen = std::string_view(candidate.solution) == explanation.info().solution;
    rows.push_back({chosen ? "*" : "", figure(candidate.predicted_us),
                    bytes_text(static_cast<double>(candidate.workspace_bytes)), candidate.origin, candidate.solution});
  }
  Table table(
      {{" "}, {"predicted us", Table::Align::right}, {"workspace", Table::Align::right}, {"from"}, {"solution"}});
  const std::size_t left_out = candidates.size() - rows.size();
  return table.render(rows) + (left_out > 0 ? fmt::format("and {} more", left_out) : "");
}

std::string launches_text(const api::Explanation& explanation) {
  std::string text;
  for (const gemmsmith_launch& launch : explanation.launches()) {
    text += fmt::format("{}: {} x {} threads", launch.kernel, launch.blocks, launch.threads);
    if (launch.cluster > 1) text += fmt::format(", clusters of {} blocks", launch.cluster);
    if (launch.shared_bytes > 0) text += fmt::format(", {} of shared memory", bytes_text(launch.shared_bytes));
    text += '\n';
  }
  return text.empty() ? "none: the output is empty" : text;
}

std::string explanation_text(const Case& item, const api::Explanation& explanation, const Arguments& arguments) {
  const gemmsmith_explanation_info& info = explanation.info();
  return fmt::format("\n{}: {} in {}\n", printable(item.name), contraction_of(item.problem), types_of(item.problem)) +
         (item.problem.is_usual() ? "" : section("As stated", details_text(item))) +
         section("Canonical form", info.canonical_form) +
         section("Candidates", candidates_text(explanation, arguments.max_solutions)) +
         section("Choice", fmt::format("{}\n{}", info.solution, info.reason)) +
         section("Launches", launches_text(explanation));
}

/// Each kernel is a whole unit, so where there are several a macro picks one and the text still compiles as it is.
std::string sources_text(const std::vector<Case>& cases, const std::vector<api::Explanation>& explanations) {
  struct Unit {
    std::string title;
    std::string_view source;
  };
  std::vector<Unit> units;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    for (const gemmsmith_launch& launch : explanations[i].launches()) {
      if (std::ranges::count(units, launch.source, &Unit::source) > 0) continue;
      units.push_back({fmt::format("{} for {}", launch.kernel, in_quotes(cases[i].name)), launch.source});
    }
  }
  if (units.empty()) return "// No kernel is needed: the output is empty.\n";
  if (units.size() == 1) return std::string(units[0].source);

  std::string contents = "// Compile with -DGEMMSMITH_KERNEL=N for another of these kernels.\n";
  std::string sources;
  for (std::size_t i = 0; i < units.size(); ++i) {
    contents += fmt::format("//   {}: {}\n", i, units[i].title);
    sources += fmt::format("\n#if GEMMSMITH_KERNEL == {}\n{}\n#endif\n", i, units[i].source);
  }
  // A plan's multiplication is longer than the passes round it.
  const auto first_plan =
      std::span(units).first(std::clamp<std::size_t>(explanations[0].launches().size(), 1, units.size()));
  const auto longest = std::ranges::max_element(first_plan, {}, [](const Unit& unit) { return unit.source.size(); });
  return fmt::format("{}#ifndef GEMMSMITH_KERNEL\n#define GEMMSMITH_KERNEL {}\n#endif\n{}", contents,
                     longest - first_plan.begin(), sources);
}

}  // namespace

Exit explain(const Arguments& arguments) {
  const std::vector<Case> cases = read_cases(arguments);
  const Destinations destinations(arguments.json_path, arguments.csv_path, arguments.specs);
  if (arguments.source && destinations.data_on_stdout())
    refuse("--source needs standard output; give --json or --csv a file");
  const api::Handle handle = open_device(arguments);
  const bool with_text = !arguments.source && !destinations.data_on_stdout();
  const bool keep = arguments.source || !arguments.json_path.empty() || !arguments.csv_path.empty();
  std::string heading = fmt::format("Device {}: {}\n", handle.device().name, handle.device().model);

  std::vector<api::Explanation> explanations;
  for (const Case& item : cases) {
    api::Explanation explanation = explanation_of(handle, item, arguments);
    if (with_text) destinations.print(std::exchange(heading, "") + explanation_text(item, explanation, arguments));
    if (keep) explanations.push_back(std::move(explanation));
  }
  if (arguments.source) destinations.print(sources_text(cases, explanations));
  write_explanations(destinations, cases, explanations);
  return Exit::success;
}

}  // namespace gemmsmith::client
