#include "tests/stress/check.hpp"

#include <fmt/core.h>

#include "client/harness/evaluation.hpp"

namespace gemmsmith::stress {

Foundry::Foundry(const Draw& draw, const Samples& samples)
    : draw_(draw), compilers_(draw.options.jobs, [&draw](const Kernel& kernel) {
        return tune::compile_into_cache(draw.device, kernel);
      }) {
  for (const Sample* sample : samples) queue_.insert(queue_.end(), sample->kernels.begin(), sample->kernels.end());
}

void Foundry::advance() {
  compilers_.poll();
  for (; next_ < queue_.size(); ++next_) {
    const tune::Unit& unit = draw_.kernels[queue_[next_]];
    compilers_.offer(unit);
    if (compilers_.state_of(unit) == tune::Compilers::State::untouched) return;
  }
}

std::optional<std::string> Foundry::verdict_on(const Sample& sample) const {
  for (const std::size_t kernel : sample.kernels) {
    const tune::Unit& unit = draw_.kernels[kernel];
    const tune::Compilers::State state = compilers_.state_of(unit);
    if (state == tune::Compilers::State::failed) return compilers_.failure_of(unit);
    if (state != tune::Compilers::State::compiled) return std::nullopt;
  }
  return "";
}

void Foundry::wait(std::vector<tune::Channel> others) const {
  compilers_.watch(others);
  tune::wait_for_news(others, 0.2);
}

void compile_ahead(const Draw& draw, const Samples& samples) {
  Foundry foundry(draw, samples);
  for (const Sample* sample : samples) {
    for (foundry.advance(); !foundry.verdict_on(*sample); foundry.advance()) foundry.wait();
  }
}

harness::Contender contender_for(const api::Handle& handle, const client::Case& item, const Trial& trial) {
  return harness::contender_of(
      std::make_shared<const api::Plan>(handle, harness::api_problem(item.problem), options_for(item, trial)), item);
}

harness::Call without_workspace(harness::Call call) {
  call.workspace = nullptr;
  call.workspace_bytes = 0;
  return call;
}

std::string fault_in(const api::Handle& handle, harness::Testbed& testbed, const Trial& trial) {
  const client::Case item = case_of(trial.keys);
  harness::Planned planned;
  try {
    planned.contender = contender_for(handle, item, trial);
  } catch (const api::Error& error) {
    return std::string("planning failed: ") + error.what();
  }
  const harness::Evaluation evaluation{testbed, handle.device(), item, {.timing = false}, nullptr};
  const harness::Outcome outcome = evaluation.run({planned}).outcomes.front();
  return outcome.status == harness::Status::skipped ? "it was skipped: " + outcome.reason : outcome.reason;
}

bool supervise(const Draw& draw, const Samples& samples, double patience_s,
               const std::function<bool(const Progress&)>& work) {
  tune::Worker worker([&](const tune::Channel& parent) {
    try {
      parent.send({work([&] { parent.send({"progress"}); }) ? "passed" : "failed"});
    } catch (const std::exception& error) {
      parent.send({"broken", error.what()});
    }
  });
  const tune::Message silence{"broken", fmt::format("it made no progress for {:.0f} s", patience_s)};
  std::optional<tune::Message> news;
  do {
    news = tune::wait_for_news({worker.channel()}, patience_s) ? worker.channel().receive() : silence;
  } while (news && news->front() == "progress");
  if (news && news->front() != "broken") return news->front() == "passed";

  fmt::print("FAILED: {}\nThe stage's problems were:\n", news ? news->at(1) : worker.stop());
  for (const Sample* sample : samples) fmt::print("  {}\n", command_for(draw.device.name, *sample));
  return false;
}

}  // namespace gemmsmith::stress
