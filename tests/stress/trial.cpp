#include "tests/stress/trial.hpp"

#include "runtime/c_api/boundary.hpp"
#include "tests/runtime/fake_device.hpp"

namespace gemmsmith::stress {

api::Options options_for(const client::Case& item, const Trial& trial) {
  api::Options options = harness::plan_options(item);
  options.set_jit(trial.origin == Origin::builtin ? GEMMSMITH_JIT_BUILTIN : GEMMSMITH_JIT_WAIT);
  if (is_forced(trial.origin)) options.set_solution(trial.solution);
  return options;
}

std::string command_for(const std::string& device, const Trial& trial) {
  const std::string type = trial.keys.find("type") == std::string::npos ? ", type: bf16" : "";
  return "echo 'problems: [{" + trial.keys + type + "}]' | gemmsmith run - --no-timing --device " + device +
         (is_forced(trial.origin) ? " --solution " + trial.solution : "") +
         (trial.origin == Origin::builtin ? " --jit builtin" : "");
}

Stated::Stated(const client::Case& item)
    : problem(harness::api_problem(item.problem).get()->checked()),
      conditions(conditions_for(problem, harness::plan_options(item).get()->options)) {}

Chooser::Chooser(const tune::DeviceFacts& device) {
  Settings settings = Settings::from_environment();
  settings.cache_dir = settings.record = "";
  const DeviceInfo info{.name = device.name, .model = device.model, .is_gpu = device.is_gpu, .target = device.target};
  handle_ = std::make_unique<Handle>(std::make_unique<FakeDevice>(info), settings);
}

std::optional<Choice> Chooser::choose(const Problem& stated, const api::Options& options) const {
  try {
    return select(*handle_, stated, options.get()->options);
  } catch (const Error& error) {
    if (!harness::is_refusal(error.kind())) throw;
    return std::nullopt;
  }
}

}  // namespace gemmsmith::stress
