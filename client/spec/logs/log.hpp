// Logs of the GEMM calls that a program made. A log is whatever the program printed, so other lines are passed over,
// and a call that cannot be stated as a problem is counted and reported instead of spoiling the rest.
#pragma once

#include <string_view>

#include "client/spec/collector.hpp"
#include "client/spec/document.hpp"

namespace gemmsmith::client {

// Each is false if it finds no call of a library that it knows, and throws `Refusal` if it can use none that it finds.

bool read_log(std::string_view text, Collector& cases);

/// A rocBLAS or hipBLASLt profile that another tool has written out again, as any YAML or JSON.
bool read_log(const Node& root, Collector& cases);

}  // namespace gemmsmith::client
