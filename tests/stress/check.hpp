// What the stages share: compiling ahead, judging one problem, and watching a process that runs kernels.
#pragma once

#include <functional>

#include "client/harness/contender.hpp"
#include "client/harness/testbed.hpp"
#include "tests/stress/stress.hpp"

namespace gemmsmith::stress {

/// Compiles the kernels of some samples into the cache on disk, in their order and on all cores.
class Foundry {
 public:
  Foundry(const Draw& draw, const Samples& samples);

  /// Takes in what has finished, and starts more. It never waits.
  void advance();

  /// Nothing while a kernel of the sample is yet to be compiled. Then why one could not be, or else an empty string.
  [[nodiscard]] std::optional<std::string> verdict_on(const Sample& sample) const;

  [[nodiscard]] bool has_started_all() const { return next_ == queue_.size(); }

  /// Sleeps until a compiler or one of the other channels has news, or for a moment.
  void wait(std::vector<tune::Channel> others = {}) const;

 private:
  const Draw& draw_;
  tune::Compilers compilers_;
  std::vector<std::size_t> queue_;
  std::size_t next_ = 0;
};

/// Waits for all. A kernel that does not compile fails again when it is planned.
void compile_ahead(const Draw& draw, const Samples& samples);

/// Throws `api::Error`.
harness::Contender contender_for(const api::Handle& handle, const client::Case& item, const Trial& trial);

/// So that the plan has to find its own.
harness::Call without_workspace(harness::Call call);

/// Validates as `gemmsmith run` does, and gives the fault, if any. A skipped problem counts as one. Throws where the
/// device can no longer be used.
std::string fault_in(const api::Handle& handle, harness::Testbed& testbed, const Trial& trial);

using Progress = std::function<void()>;

/// Does the work in a process of its own, and gives its result. If it throws, crashes or tells of no progress for
/// `patience_s`, that is printed with the samples.
bool supervise(const Draw& draw, const Samples& samples, double patience_s,
               const std::function<bool(const Progress&)>& work);

}  // namespace gemmsmith::stress
