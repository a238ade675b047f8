// `gemmsmith merge`: one library from several, with the faster entry for each problem.
#include "client/commands/commands.hpp"
#include "client/commands/libraries.hpp"

namespace gemmsmith::client {

Exit merge(const Arguments& arguments) {
  const Destinations destinations(arguments.json_path, arguments.csv_path);
  Library library;
  for (const std::string& folder : arguments.libraries) library.merge(Library::read(folder));
  build_and_summarise(library.merge_into(arguments.output), arguments.output,
                      {.donors = arguments.libraries, .remove_stale = true}, destinations);
  return Exit::success;
}

}  // namespace gemmsmith::client
