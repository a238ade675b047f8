// One case from start to finish: both fills for every contender, a screening among the vendor's, and the race.
#pragma once

#include <optional>
#include <vector>

#include "client/harness/harness.hpp"
#include "client/harness/testbed.hpp"
#include "client/harness/vendor.hpp"

namespace gemmsmith::harness {

/// A contender named after its solution, or what kept it from being planned.
struct Planned {
  std::optional<Contender> contender;
  std::optional<Error> failure;
};

/// Runs the plan with the case's scalars.
Contender contender_of(const std::shared_ptr<const api::Plan>& plan, const client::Case& the_case);

/// Plans on as many threads as there are cores, since each new kernel takes a second or so to compile.
std::vector<Planned> plan_all(const api::Handle& handle, const client::Case& the_case,
                              const std::vector<std::string>& solutions, i64 workspace_limit_bytes);

struct Evaluation {
  Testbed& testbed;
  const gemmsmith_device_info& device;
  const client::Case& the_case;
  Settings settings;
  std::function<Vendor&()> vendor;  // called if a baseline is to be timed; may throw `Error`

  /// As `Harness::run`, for any contenders.
  [[nodiscard]] Report run(const std::vector<Planned>& entrants) const;
};

}  // namespace gemmsmith::harness
