// gemmsmith's own solutions as contenders, through the public API alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/harness/contender.hpp"
#include "client/harness/harness.hpp"

namespace gemmsmith::harness {

/// A contender named after its solution, or what kept it from being planned.
struct Planned {
  std::optional<Contender> contender;
  std::optional<Error> failure;
};

/// Plans on as many threads as there are cores, since each new kernel takes a second or so to compile.
std::vector<Planned> plan_all(const api::Handle& handle, const client::Case& the_case,
                              const std::vector<std::string>& solutions, i64 workspace_limit_bytes);

}  // namespace gemmsmith::harness
