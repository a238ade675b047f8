// The keys of a problem that say what follows the sum, and how a call is made: `bias`, `activation`, `scales`,
// `epilogue`, `tensors`, `device_scalars` and `pointer_batch`.
#pragma once

#include "client/spec/draft.hpp"

namespace gemmsmith::client {

/// Into a draft that has its labels and types.
void read_extras(const Fields& problem, Draft& draft);

}  // namespace gemmsmith::client
