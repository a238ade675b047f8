// Timing. A GPU's clock drifts by the minute, so contenders take turns and only their medians are compared.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/harness/buffer_sets.hpp"

namespace gemmsmith::harness {

struct Timing {
  std::optional<double> time_us;  // of one call
  std::string failure;            // why the contender could not be captured, if there is no time
};

constexpr int usual_rounds = 15;  // laps of the longest length in the default budget of 40 ms

/// Gives each contender about `budget_ms` of the device's time, going round `calls`, in at least `min_rounds` turns.
/// If one of them cannot be captured in a graph, none is.
std::vector<Timing> race(Stopwatch& timer, const std::vector<Call>& calls, const std::vector<Contender>& contenders,
                         double budget_ms, int min_rounds = usual_rounds);

}  // namespace gemmsmith::harness
