// How much work a case is, which turns its time into rates.
#pragma once

#include "client/spec/case.hpp"

namespace gemmsmith::client {

/// A multiplication and an addition for each point of the index space, or four of each if complex. A ragged row counts
/// in one group, a triangle as half of its square, and a sparse matrix by its nonzeros.
double flops_of(const Case& item);

/// Counts once each distinct element that must be read or written.
double bytes_moved(const Case& item);

}  // namespace gemmsmith::client
