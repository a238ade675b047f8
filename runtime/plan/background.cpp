#include "runtime/plan/background.hpp"

#include <dlfcn.h>
#include <semaphore.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "generator/compile/source.hpp"
#include "generator/support/error.hpp"
#include "generator/support/fork.hpp"
#include "runtime/plan/helper.hpp"
#include "runtime/plan/installation.hpp"

namespace gemmsmith {

/// A handle as the thread sees it, which may outlast the handle.
class Site {
 public:
  explicit Site(Handle& handle)
      : handle(handle), hot_ns(handle.settings().hot_ms * 1'000'000), helper(handle.settings(), handle.platform()) {}

  Handle& handle;
  std::atomic<bool> is_open = true;
  const i64 hot_ns;
  Helper helper;
};

/// The thread. It is never destroyed, so nothing that it touches while it waits can go at exit.
class Improver {
 public:
  static Improver& only() {
    static Improver& improver = *new Improver;
    return improver;
  }

  /// A forked child needs a thread of its own.
  void start() {
    if (process_ == getpid()) return;
    const std::scoped_lock lock(starting_);
    if (process_ == getpid()) return;
    if (const std::string module = own_module(); !module.empty())
      dlopen(module.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);

    // The program's signals are for its own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      std::thread([this] { work(); }).detach();
      process_ = getpid();
    } catch (const std::system_error& error) {
      say_once(std::string("plans will not be improved, since no thread can be started: ") + error.what());
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void send(std::shared_ptr<Prospect> owner) {
    Prospect& prospect = *owner;
    prospect.self_ = std::move(owner);
    prospect.next_ = inbox_.load();
    while (!inbox_.compare_exchange_weak(prospect.next_, &prospect)) {
    }
    sem_post(&news_);
  }

  /// Returns when the thread has seen what was changed before.
  void synchronise() { const std::scoped_lock lock(busy_); }

  void stop() {
    stopped_ = true;
    synchronise();
  }

 private:
  /// Held for all work but waiting.
  struct Shift {
    explicit Shift(std::mutex& busy) : lock(busy) {}
    ForkGuard guard;
    std::scoped_lock<std::mutex> lock;
  };
  struct Abandoned {};

  Improver() { sem_init(&news_, 0, 0); }

  void work() {
    pthread_setname_np(pthread_self(), "gemmsmith");
    while (!stopped_) {
      std::optional<Shift> shift(std::in_place, busy_);
      for (Prospect* sent = inbox_.exchange(nullptr); sent != nullptr; sent = sent->next_)
        jobs_.push_back(std::move(sent->self_));
      if (jobs_.empty()) {
        shift.reset();
        sem_wait(&news_);
        continue;
      }
      // Those that need no compile come first, and then the costliest. A job stays listed, for a child forked
      // meanwhile.
      const auto job = std::ranges::max_element(
          jobs_, {}, [](const auto& each) { return std::pair(!is_hot(*each), each->spent_ns_.load()); });
      take_up(**job, shift);
      jobs_.erase(job);
    }
  }

  static bool is_hot(const Prospect& prospect) { return prospect.spent_ns_ >= prospect.site_->hot_ns; }

  void take_up(Prospect& prospect, std::optional<Shift>& shift) {
    Site& site = *prospect.site_;
    const auto abandon_if_late = [&] {
      if (stopped_ || !site.is_open) throw Abandoned();
    };
    const Helper::Pause pause = [&](const std::function<void()>& wait) {
      shift.reset();
      wait();
      shift.emplace(busy_);
      abandon_if_late();
    };
    const bool hot = is_hot(prospect);
    try {
      abandon_if_late();
      if (improve(prospect, hot, pause)) return;
    } catch (const Abandoned&) {
      return;
    } catch (const std::exception& error) {
      if (hot) return say_once(std::string("plans stay on the built-in kernels, for want of better: ") + error.what());
    }
    prospect.due_ns_ = site.hot_ns;
  }

  /// Says whether the problem now has what `wait` would choose.
  static bool improve(Prospect& prospect, bool hot, const Helper::Pause& pause) {
    Handle& handle = prospect.site_->handle;
    Helper& helper = prospect.site_->helper;
    const Reach reach = reach_of(handle, Jit::wait);
    std::optional<Selection> best = hot ? prospect.selector_->select(prospect.problem_, prospect.conditions_, reach)
                                        : prospect.selector_->recall(prospect.problem_, prospect.conditions_, reach);
    if (!best || best->solution == prospect.first_solution_) return best.has_value();

    for (const Kernel* kernel : kernels_of(best->program)) {
      if (handle.kernels().is_at_hand(*kernel)) continue;
      const std::string source = flatten(*kernel);
      const std::string key = DiskCache::key_of(helper.compiler_identity(pause), kernel->name, source);
      if (const std::optional<std::string> code = handle.kernels().disk().find(key)) {
        handle.kernels().adopt(*kernel, *code, std::nullopt);
        continue;
      }
      if (!hot) return false;
      const auto start = std::chrono::steady_clock::now();
      const Helper::Answer answer = helper.compile(kernel->name, source, pause);
      handle.kernels().adopt(*kernel, answer.bytes, answer.compiled ? std::optional(start) : std::nullopt);
    }

    handle.settings().log("switching from " + prospect.first_solution_ + " to " + best->solution + ", as " +
                          best->reason);
    complete_prediction(*best, prospect.problem_, prospect.conditions_, handle.target());
    // The handle holds the prospect, so the form must not hold the handle.
    const std::shared_ptr<Handle> borrowed(std::shared_ptr<void>(), &handle);
    prospect.owned_ = std::make_unique<const PlanForm>(borrowed, prospect.problem_, prospect.conditions_,
                                                       std::move(*best), Reach::cache);
    prospect.better_.store(prospect.owned_.get(), std::memory_order_release);
    return true;
  }

  std::mutex starting_;
  std::atomic<pid_t> process_ = 0;  // that has the thread
  std::atomic<Prospect*> inbox_ = nullptr;
  sem_t news_{};
  std::atomic<bool> stopped_ = false;
  std::mutex busy_;
  std::vector<std::shared_ptr<Prospect>> jobs_;
};

Prospect::Prospect(std::shared_ptr<Site> site, Problem problem, const Conditions& conditions,
                   std::string first_solution)
    : site_(std::move(site)),
      selector_(site_->handle.selector()),
      problem_(std::move(problem)),
      conditions_(conditions),
      first_solution_(std::move(first_solution)),
      due_ns_(site_->hot_ns / 100) {}

void Prospect::execute(const PlanForm& first, const Inputs& inputs) {
  const PlanForm* const form = better();
  if (form == nullptr) {
    first.plan.execute(inputs);
    constexpr double longest_us = 1e9;
    const auto cost_ns = static_cast<i64>(1000 * std::min(first.info.predicted_us, longest_us));
    if ((spent_ns_ += cost_ns) >= due_ns_ && due_ns_.exchange(never) != never)
      Improver::only().send(shared_from_this());
    return;
  }
  try {
    if (form->plan.accepts_workspace(inputs)) return form->plan.execute(inputs);
  } catch (const Error& error) {
    // Any other failure has left D alone, and may be that of workspace which the first form does without.
    if (error.kind() == ErrorKind::device_failure) throw;
  }
  first.plan.execute(inputs);
}

Background::Background(Handle& handle) : site_(std::make_shared<Site>(handle)) {
  // Handlers run last first, so the thread stops before this handle's driver does.
  std::atexit([] { Improver::only().stop(); });
}

Background::~Background() {
  site_->is_open = false;
  Improver::only().synchronise();
}

std::shared_ptr<Prospect> Background::prospect_for(const Problem& problem, const Conditions& conditions,
                                                   const std::string& first_solution) {
  Improver::only().start();
  auto prospect = std::make_shared<Prospect>(site_, problem, conditions, first_solution);
  const Key key{prospect.get()};
  return prospects_.insert(key, std::move(prospect));
}

bool Background::Key::operator==(const Key& other) const {
  const auto all_of = [](const Prospect& x) { return std::tie(x.problem_, x.conditions_, x.selector_); };
  return all_of(*prospect) == all_of(*other.prospect);
}

std::size_t Background::KeyHash::operator()(const Key& key) const {
  std::size_t hash = 0;
  const auto add = [&](i64 number) { hash = hash * 0x9E3779B97F4A7C15 + number; };
  for (const auto& [label, extent] : key.prospect->problem_.extents) add(extent);
  for (const Tensor& tensor : key.prospect->problem_.tensors) std::ranges::for_each(tensor.strides, add);
  return hash;
}

}  // namespace gemmsmith
