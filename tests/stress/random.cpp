// The random stage. Compilers work ahead, while the threads of one process check what is ready: processes would take
// turns on the GPU. A crash or a hang there takes all problems in flight with it, so those are then tried one by one.
#include <fmt/core.h>

#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "generator/support/parallel.hpp"
#include "tests/stress/check.hpp"
#include "tests/stress/coverage.hpp"

namespace gemmsmith::stress {
namespace {

/// Checking threads spin as they wait for the GPU, so only a few have work until the compilers are done.
constexpr int max_checks_beside_compilers = 4;
constexpr int max_checking_threads = 12;

/// Each thread keeps the blocks that it has used.
constexpr i64 device_bytes_of_a_thread = i64{6} << 30;

constexpr double starting_s = 120;
constexpr double progress_every_s = 20;
constexpr int max_breakdowns = 6;
constexpr std::size_t max_failures_shown = 30;

/// Answers each sample's place with {"checked", place, fault, kernels loaded, built-in ones loaded}, after a first
/// {"ready", threads}. The last answer may be {"broken", why}.
void serve_checks(const tune::Channel& parent, const Draw& draw) {
  std::mutex receiving, sending;
  const auto send = [&](const tune::Message& message) {
    const std::scoped_lock lock(sending);
    parent.send(message);
  };
  const auto receive = [&] {
    const std::scoped_lock lock(receiving);
    return parent.receive();
  };
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      send({"broken", error.what()});
    }
  };
  guarded([&] {
    const api::Handle handle(draw.device.name);
    // This compiles the harness's own kernels, once.
    harness::open_testbed(handle.device()).reset();
    const i64 room = handle.device().memory_bytes / device_bytes_of_a_thread;
    const int threads = std::min(draw.options.jobs,
                                 std::clamp(static_cast<int>(room), max_checks_beside_compilers, max_checking_threads));
    send({"ready", std::to_string(threads)});
    parallel_for(threads, threads, [&](std::size_t) {
      guarded([&] {
        const auto testbed = harness::open_testbed(handle.device(), harness::Blocks::recycled);
        while (const std::optional<tune::Message> message = receive()) {
          const std::string fault = fault_in(handle, *testbed, draw.samples[std::stoul(message->front())]);
          const i64 loaded =
              handle.counter(GEMMSMITH_COUNTER_KERNELS_COMPILED) + handle.counter(GEMMSMITH_COUNTER_KERNELS_FROM_CACHE);
          send({"checked", message->front(), fault, std::to_string(loaded),
                std::to_string(handle.counter(GEMMSMITH_COUNTER_KERNELS_FROM_LIBRARY))});
        }
      });
    });
  });
}

class RandomStage {
 public:
  explicit RandomStage(const Draw& draw) : draw_(draw), foundry_(draw, draw.all()) {}

  bool run() {
    double reported_s = tune::now_s();
    while (breakdowns_ < max_breakdowns && (next_ < draw_.samples.size() || !suspects_.empty() || !flying_.empty())) {
      foundry_.advance();
      if (!checker_) start_checker();
      hand_out();
      foundry_.wait({checker_->channel()});
      take_news();
      if (checker_) watch_the_clock();
      if (tune::now_s() - reported_s < progress_every_s) continue;
      reported_s = tune::now_s();
      fmt::print("  {} problems checked, {} kernels loaded\n", passed_.size() + failures_, loaded_);
    }
    checker_.reset();
    return conclude();
  }

 private:
  void start_checker() {
    checker_.emplace([this](const tune::Channel& parent) { serve_checks(parent, draw_); });
    started_s_ = tune::now_s();
    threads_ = 0;
  }

  void hand_out() {
    const auto send = [&](std::size_t place) {
      flying_[place] = tune::now_s();
      checker_->channel().send({std::to_string(place)});
    };
    if (threads_ == 0) return;
    if (!suspects_.empty()) {
      if (flying_.empty()) send(suspects_.front());
      return;
    }
    const int most_flying = foundry_.has_started_all() ? 2 * threads_ : max_checks_beside_compilers;
    for (; next_ < draw_.samples.size() && std::ssize(flying_) < most_flying; ++next_) {
      const Sample& sample = draw_.samples[next_];
      if (deadly_groups_.contains(sample.group)) continue;
      const std::optional<std::string> obstacle = foundry_.verdict_on(sample);
      if (!obstacle) return;
      obstacle->empty() ? send(next_) : settle(next_, *obstacle);
    }
  }

  void take_news() {
    while (checker_ && checker_->channel().has_news()) {
      const std::optional<tune::Message> message = checker_->channel().receive();
      if (!message) return break_down(checker_->stop());
      if (message->front() == "broken") return break_down(message->at(1));
      if (message->front() == "ready") {
        threads_ = std::stoi(message->at(1));
        continue;
      }
      loaded_ = std::max<i64>(loaded_, std::stol(message->at(3)));
      builtin_loaded_ = std::max<i64>(builtin_loaded_, std::stol(message->at(4)));
      settle(std::stoul(message->at(1)), message->at(2));
    }
  }

  void watch_the_clock() {
    if (threads_ == 0 && tune::now_s() - started_s_ > starting_s) return break_down("the device does not open");
    for (const auto& [place, since_s] : flying_) {
      if (tune::now_s() - since_s < draw_.options.timeout_s) continue;
      return break_down(fmt::format("it hung: there was no result after {} s", draw_.options.timeout_s));
    }
  }

  void break_down(const std::string& cause) {
    checker_.reset();
    if (flying_.size() == 1) {
      const std::size_t culprit = flying_.begin()->first;
      const std::size_t group = draw_.samples[culprit].group;
      settle(culprit, cause);
      deadly_groups_.insert(group);
      std::erase_if(suspects_, [&](std::size_t place) { return draw_.samples[place].group == group; });
      unexplained_.clear();
      ++breakdowns_;
      return;
    }
    fmt::print("FAILED with {} problems in flight, which now run one by one: {}\n", flying_.size(), cause);
    has_broken_ = true;
    if (flying_.empty() || !unexplained_.empty()) ++breakdowns_;
    for (const auto& [place, since_s] : std::exchange(flying_, {})) {
      suspects_.push_back(place);
      unexplained_.push_back(place);
    }
  }

  void settle(std::size_t place, const std::string& fault) {
    flying_.erase(place);
    std::erase(suspects_, place);
    const Sample& sample = draw_.samples[place];
    if (fault.empty()) return passed_.push_back(&sample);
    ++failures_;
    if (failed_groups_.insert(sample.group).second && failed_groups_.size() <= max_failures_shown) {
      fmt::print("FAILED: {}\n  {}\n", fault, command_for(draw_.device.name, sample));
    }
  }

  bool conclude() const {
    const Options& options = draw_.options;
    const bool is_covered = report_coverage(draw_, passed_, Rows::all);
    if (!unexplained_.empty()) fmt::print("These were in flight at a failure that none of them repeats alone:\n");
    for (const std::size_t place : unexplained_) {
      fmt::print("  {}\n", command_for(draw_.device.name, draw_.samples[place]));
    }
    const auto not_run = options.problems - std::ssize(passed_) - failures_;
    fmt::print("  {} problems passed, {} failed (of {} solutions) and {} did not run\n", passed_.size(), failures_,
               failed_groups_.size(), not_run);
    fmt::print("  {} kernels were loaded, and {} built-in ones\n", loaded_, builtin_loaded_);
    const bool is_as_drawn = loaded_ <= std::ssize(draw_.kernels);
    if (!is_as_drawn) fmt::print("FAILED: that is more than the draw's {} kernels\n", draw_.kernels.size());
    return is_covered && !has_broken_ && std::ssize(passed_) == options.problems && is_as_drawn;
  }

  const Draw& draw_;
  Foundry foundry_;
  std::optional<tune::Worker> checker_;
  double started_s_ = 0;
  int threads_ = 0;  // of the checker, once it is ready

  // Samples go by their places in the draw.
  std::size_t next_ = 0;
  std::map<std::size_t, double> flying_;  // and since when
  std::deque<std::size_t> suspects_;
  std::vector<std::size_t> unexplained_;

  Samples passed_;
  i64 failures_ = 0;
  i64 loaded_ = 0;
  i64 builtin_loaded_ = 0;
  int breakdowns_ = 0;
  bool has_broken_ = false;
  std::set<std::size_t> failed_groups_;  // only the first failure of each is shown
  std::set<std::size_t> deadly_groups_;  // their other problems would only break the device again
};

}  // namespace

bool check_all(const Draw& draw) { return RandomStage(draw).run(); }

}  // namespace gemmsmith::stress
