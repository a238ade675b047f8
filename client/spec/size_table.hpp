// A table of GEMM sizes under a header that has m, n and k, as a spreadsheet saves it or a person types it.
#pragma once

#include <string_view>

#include "client/spec/collector.hpp"

namespace gemmsmith::client {

/// False if the text has no such header near its top. Throws `Refusal`.
bool read_size_table(std::string_view text, Collector& cases);

}  // namespace gemmsmith::client
