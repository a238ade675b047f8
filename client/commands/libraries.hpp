// What `generate` and `merge` share.
#pragma once

#include "client/output/destinations.hpp"
#include "runtime/library/build.hpp"

namespace gemmsmith::client {

/// Builds the folder's code objects with a line of progress, then reports warnings and prints what the library holds.
void build_and_summarise(const Library& library, const std::string& folder, BuildOptions options,
                         const Destinations& destinations);

}  // namespace gemmsmith::client
