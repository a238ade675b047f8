// Compiles ahead of a run, on all cores, so that the device seldom waits for the compiler.
//
// Workers choose the solutions of upcoming cases and plan each once. The plans are dropped: what lasts is their kernels
// in the handle's cache, where the harness then finds them.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "client/commands/commands.hpp"

namespace gemmsmith::client {

/// A solution to try.
struct Pick {
  std::string solution;  // empty for the library's choice where it could make none; planning will then say why
  std::optional<double> predicted_us;
};

class Planner {
 public:
  /// With `quiet`, workers run in batches between cases and never during one, so loading cannot disturb its timing.
  Planner(const api::Handle& handle, const std::vector<Case>& cases, const Arguments& arguments, bool quiet);
  ~Planner();

  /// Whether `take(index)` can be called, after waiting a moment for it. Cases are asked for in order.
  bool wait_briefly(std::size_t index);

  /// The solutions to try, the one that a caller would get first.
  std::vector<Pick> take(std::size_t index);

 private:
  struct Job {
    std::vector<Pick> picks;
    std::size_t unfinished = 1;  // at first its selection, then its plans
  };

  struct Task {
    std::size_t index;
    std::string solution;
  };

  void work();
  [[nodiscard]] std::vector<Pick> select(const Case& item) const;
  void compile(const Task& task) const;
  [[nodiscard]] std::size_t horizon_at(std::size_t index) const;

  const api::Handle& handle_;
  const std::vector<Case>& cases_;
  const Arguments& arguments_;
  const bool quiet_;

  std::mutex mutex_;  // for all below
  std::condition_variable changed_;
  std::vector<Job> jobs_;
  std::deque<Task> tasks_;
  std::size_t selected_ = 0;  // cases that a worker has taken up
  std::size_t finished_ = 0;
  std::size_t horizon_;  // the first case that workers may not take up yet
  bool stopping_ = false;

  std::vector<std::jthread> workers_;  // last, so that they end before the rest
};

}  // namespace gemmsmith::client
