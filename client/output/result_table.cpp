#include "client/output/result_table.hpp"

#include <fmt/core.h>

#include "client/spec/notation.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

using harness::Status;

std::vector<Table::Column> columns_for(ResultTable::Shape shape) {
  constexpr auto right = Table::Align::right;
  std::vector<Table::Column> columns{{"problem"}, {"types"}, {"status", Table::Align::left, 7}, {"error", right, 5}};
  if (shape.times) columns.insert(columns.end(), {{"time us", right}, {"TFLOP/s", right}, {"GB/s", right, 5}});
  if (shape.baseline) columns.insert(columns.end(), {{"baseline us", right}, {"ratio", right, 6}});
  if (shape.candidates) columns.push_back({shape.times ? "predicted us" : "tried", right});
  columns.push_back({"solution"});
  return columns;
}

std::string cell(std::optional<double> value) { return value ? figure(*value) : "-"; }

std::string error_cell(const harness::Outcome& outcome) {
  if (outcome.status == Status::skipped || outcome.error_kind) return "-";
  return outcome.error < 100 ? fmt::format("{:.2f}", outcome.error) : fmt::format("{:.0e}", outcome.error);
}

/// A reason may be a compiler's whole log.
std::string indented(std::string_view reason) {
  std::string text;
  for (const std::string_view line : lines_of(reason)) text += "    " + printable(line) + "\n";
  return text;
}

}  // namespace

ResultTable::ResultTable(const std::vector<Case>& cases, Shape shape) : shape_(shape), table_(columns_for(shape)) {
  for (const Case& item : cases) table_.make_room({item.name, types_of(item.problem)});
}

std::string ResultTable::row(const Result& result, const SolutionResult& each) const {
  const harness::Outcome& outcome = each.outcome;
  const bool first = &each == &result.chosen();
  const Status status = first ? result.status : outcome.status;
  Table::Row cells{first ? result.item->name : "", first ? types_of(result.item->problem) : "",
                   std::string(status == Status::failed ? "FAILED" : name_of(status)), error_cell(outcome)};
  const std::optional<double> time_us = first ? result.time_us() : outcome.time_us;
  const Rates rates = rates_of(result, time_us);
  if (shape_.times) cells.insert(cells.end(), {cell(time_us), cell(rates.tflops), cell(rates.gigabytes_per_s)});
  if (shape_.baseline) {
    cells.push_back(first ? cell(result.baseline.time_us) : "");
    cells.push_back(rates.ratio ? fmt::format("{:.2f}x", *rates.ratio) : "-");
  }
  if (shape_.candidates && shape_.times) cells.push_back(cell(each.predicted_us));
  if (shape_.candidates && !shape_.times) cells.push_back(first ? std::to_string(result.solutions.size()) : "");
  cells.push_back(outcome.solution);
  // A name with a remark in brackets says that the vendor ran something other than the problem.
  const bool is_remarkable = first && shape_.baseline && result.baseline.time_us && contains(result.baseline.name, "(");
  return table_.line(cells) + indented(outcome.reason) +
         indented(is_remarkable ? "baseline: " + result.baseline.name : "");
}

std::string ResultTable::lines(const Result& result) const {
  std::string text;
  for (const SolutionResult& each : result.solutions) {
    if (text.empty() || each.outcome.time_us || each.outcome.status != Status::passed) text += row(result, each);
  }
  return text;
}

std::string ResultTable::footer(const Summary& summary) {
  std::string text = "\n";
  if (summary.compared > 0) {
    text += fmt::format("Against the baseline over {} of {}: geometric mean {:.3f}x, minimum {:.3f}x ({})\n",
                        summary.compared, summary.passed + summary.failed + summary.skipped, summary.mean_ratio,
                        summary.least_ratio, printable(summary.least_name));
  }
  if (summary.raced > 0) {
    text += fmt::format("The first solution has {:.1f}% of the speed of the fastest (geometric mean)\n",
                        100 * summary.mean_share_of_best);
  }
  return text + fmt::format("{} passed, {} failed, {} skipped\n", summary.passed, summary.failed, summary.skipped);
}

}  // namespace gemmsmith::client
