// What a vendor is timed on where it cannot run the case itself: the nearest cases that it may.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/spec/case.hpp"

namespace gemmsmith::harness {

struct Peer {
  client::Case the_case;
  std::string difference;  // for the baseline's name; empty for the case itself
};

/// The case itself, and then ever plainer ones. None has a gather, a window or a group less.
std::vector<Peer> peers_of(const client::Case& the_case);

/// The scales of a matrix as cuBLASLt takes them.
struct ScaleForm {
  enum class Kind {
    rows,           // one for all terms of each row
    row_blocks,     // one for 128 terms of each row, with the rows fastest
    square_blocks,  // one for 128 terms of 128 rows, with the terms fastest and padded to a multiple of 4
  };
  Kind kind;
  std::vector<i64> strides;
};

/// Nothing if the input has no scales, or none of these kinds.
std::optional<ScaleForm> scale_form(const Problem& problem, Operand input);

}  // namespace gemmsmith::harness
