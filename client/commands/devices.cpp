// `gemmsmith devices`: the devices and compilers that the runtime finds, and why it lacks the others.
#include "client/commands/commands.hpp"
#include "client/output/records.hpp"
#include "client/output/table.hpp"

namespace gemmsmith::client {

Exit devices(const Arguments& arguments) {
  const Destinations destinations(arguments.json_path, arguments.csv_path);
  if (!arguments.device.empty()) const api::Handle usable(arguments.device);  // or the command fails, saying why
  const api::Inventory inventory;
  const std::vector<gemmsmith_component> components = inventory.components();
  write_components(destinations, components);
  if (destinations.data_on_stdout()) return Exit::success;

  std::vector<Table::Row> rows;
  rows.reserve(components.size());
  for (const gemmsmith_component& component : components) {
    rows.push_back({component.kind == GEMMSMITH_COMPONENT_DEVICE ? "device" : "compiler", component.name,
                    component.available != 0 ? "found" : "missing", component.detail});
  }
  destinations.print(Table({{"kind"}, {"name"}, {"status"}, {"detail"}}).render(rows));
  return Exit::success;
}

}  // namespace gemmsmith::client
