#include "client/harness/harness.hpp"

#include "client/harness/evaluation.hpp"
#include "runtime/c_api/boundary.hpp"

namespace gemmsmith::harness {

const Target& target_of(const api::Handle& handle) { return handle.get()->handle->target(); }

struct Harness::State {
  const api::Handle& handle;
  std::unique_ptr<Testbed> testbed;
  std::unique_ptr<Vendor> vendor;  // opened for the first baseline
};

Harness::Harness(const api::Handle& handle) : state_(new State{handle, open_testbed(handle.device())}) {}

Harness::~Harness() = default;

Report Harness::run(const client::Case& the_case, const std::vector<std::string>& solutions, const Settings& settings) {
  const std::vector<Planned> entrants = plan_all(state_->handle, the_case, solutions, settings.workspace_limit_bytes);
  const auto vendor = [this]() -> Vendor& {
    if (!state_->vendor) state_->vendor = is_amd(state_->handle.device().arch) ? open_rocblas() : open_cublas();
    return *state_->vendor;
  };
  state_->testbed->enter();
  Report report = Evaluation{*state_->testbed, state_->handle.device(), the_case, settings, vendor}.run(entrants);
  for (std::size_t i = 0; i < solutions.size(); ++i) {
    if (!entrants[i].contender) report.outcomes[i].solution = solutions[i];
  }
  return report;
}

}  // namespace gemmsmith::harness
