// `gemmsmith list`: the problems of some specs, expanded. It opens no device.
#include "client/commands/commands.hpp"
#include "client/output/case_text.hpp"
#include "client/output/records.hpp"
#include "client/output/table.hpp"
#include "client/spec/notation.hpp"

namespace gemmsmith::client {

Exit list(const Arguments& arguments) {
  const std::vector<Case> cases = read_cases(arguments);
  const Destinations destinations(arguments.json_path, arguments.csv_path, arguments.specs, Destinations::Json::spec);
  write_cases(destinations, cases);
  if (!arguments.json_path.empty() || !arguments.csv_path.empty()) return Exit::success;

  std::vector<Table::Row> rows;
  rows.reserve(cases.size());
  for (const Case& item : cases) {
    const Problem& problem = item.problem;
    rows.push_back({item.name, types_of(problem), contraction_of(problem), sizes_text(problem), details_text(item)});
  }
  destinations.print(Table({{"problem"}, {"types"}, {"contraction"}, {"sizes"}, {"strides and call"}}).render(rows));
  return Exit::success;
}

}  // namespace gemmsmith::client
