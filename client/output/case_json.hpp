// A case as an entry of a spec, with nothing left to a default.
#pragma once

#include "client/output/record_writer.hpp"
#include "client/spec/case.hpp"

namespace gemmsmith::client {

Records::Json case_json(const Case& item);

}  // namespace gemmsmith::client
