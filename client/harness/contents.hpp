// What a case's group ends and sparse pattern are: its own, or seeded ones that are the same in every run.
#pragma once

#include "client/spec/case.hpp"

namespace gemmsmith::harness {

/// Of a ragged case. Throws `unsupported` for ends that leave D undefined.
std::vector<i64> group_ends_of(const client::Case& the_case);

/// Of a sparse case. A seeded one has some empty rows, and columns that are out of order and repeat.
std::shared_ptr<const client::SparsePattern> pattern_of(const client::Case& the_case);

}  // namespace gemmsmith::harness
