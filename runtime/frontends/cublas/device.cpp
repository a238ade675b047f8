#include "runtime/frontends/cublas/device.hpp"

#include <cmath>

#include "generator/support/environment.hpp"
#include "runtime/frontends/cublas/estimate.hpp"
#include "runtime/frontends/cublas/print.hpp"

namespace gemmsmith::cublas {
namespace {

/// A problem is planned only if cuBLAS is expected to take this many times as long as the best kernel could.
constexpr double clear_gain = 1.15;

/// cuBLAS can still serve whatever fails here. A failure that is not the problem's own is always worth a line.
template <class Step>
void attempt(const Task& task, const Step& step) {
  try {
    step();
  } catch (const api::Error& error) {
    const bool is_refusal = error.status() == GEMMSMITH_INVALID_ARGUMENT || error.status() == GEMMSMITH_UNSUPPORTED;
    if (gemm::is_logging()) return print(describe(task) + " is unsupported: " + error.what());
    if (!is_refusal) print_once(std::string("calls are left to cuBLAS: ") + error.what());
  }
}

std::string in_us(double time) { return std::to_string(std::lround(time)) + " us "; }

void log_verdict(const Task& task, bool is_taken, const std::string& reason) {
  if (gemm::is_logging()) print(describe(task) + (is_taken ? " is taken: " : " is declined: ") + reason);
}

}  // namespace

/// What is known of one problem. Judging and planning each happen at most once, and only when needed.
struct Device::Route {
  std::once_flag judged;
  const api::Plan* worthwhile = nullptr;
  std::optional<api::Plan> ready_plan;

  std::once_flag planned;
  std::optional<api::Plan> plan;
};

Device::Device(const std::string& name) : handle_(name), has_library_(!environment_text("GEMMSMITH_LIBRARY").empty()) {}

std::shared_ptr<const api::Plan> Device::plan_of(const Task& task) {
  const std::shared_ptr<Route> route = route_of(task);
  return {route, plan_of(task, *route)};
}

std::shared_ptr<const api::Plan> Device::plan_if_worthwhile(const Task& task) {
  const std::shared_ptr<Route> route = route_of(task);
  const auto judge = [&] {
    const double us = has_library_ ? api::measured_us(handle_, problem_of(task), options_of(task)) : 0;
    route->worthwhile = task.is_usual() ? judge_usual(task, *route, us) : judge_other(task, *route, us);
  };
  std::call_once(route->judged, [&] { attempt(task, judge); });
  return {route, route->worthwhile};
}

std::shared_ptr<Device::Route> Device::route_of(const Task& task) {
  Routes& routes = task.groups.empty() ? routes_ : list_routes_;
  std::optional<std::shared_ptr<Route>> known = routes.find(task);  // `get` would copy a list at every call
  return known ? std::move(*known) : routes.insert(task, std::make_shared<Route>());
}

const api::Plan* Device::plan_of(const Task& task, Route& route) const {
  std::call_once(route.planned,
                 [&] { attempt(task, [&] { route.plan.emplace(handle_, problem_of(task), options_of(task)); }); });
  return route.plan ? &*route.plan : nullptr;
}

const api::Plan* Device::judge_usual(const Task& task, Route& route, double tuned_us) const {
  const std::optional<Estimate> expected = estimate(task.gemm, handle_.device());
  const auto verdict = [&](bool take, double us, const char* source) {
    log_verdict(
        task, take,
        (us > 0 ? in_us(us) + source + ", " : "") + (expected ? in_us(expected->cublas_us) + "estimated for cuBLAS"
                                                              : "cuBLAS's rates on this GPU are unknown"));
    return take ? plan_of(task, route) : nullptr;
  };
  if (tuned_us > 0) {
    // The estimate flatters cuBLAS, so it overrules the user only for the type in which tuned kernels lose to it.
    const bool is_c128 = task.gemm.matrices[GEMMSMITH_A].type == GEMMSMITH_C128;
    return verdict(!is_c128 || !expected || tuned_us <= expected->cublas_us, tuned_us, "tuned");
  }
  if (!expected) return verdict(false, 0, "");
  if (expected->cublas_us < clear_gain * expected->floor_us) return verdict(false, expected->floor_us, "at best");
  const api::Plan* plan = plan_of(task, route);
  if (plan == nullptr) return nullptr;
  return verdict(plan->info().predicted_us <= expected->cublas_us, plan->info().predicted_us, "predicted");
}

const api::Plan* Device::judge_other(const Task& task, Route& route, double tuned_us) const {
  if (tuned_us == 0 && !is_expected_to_win(task, handle_.device())) {
    log_verdict(task, false, "on this GPU such a problem is taken only if it is tuned");
    return nullptr;
  }
  const api::Plan& plan = route.ready_plan.emplace(gemm::ready_plan(handle_, problem_of(task), options_of(task)));
  log_verdict(task, true, tuned_us > 0 ? in_us(tuned_us) + "tuned" : in_us(plan.info().predicted_us) + "predicted");
  return &plan;
}

}  // namespace gemmsmith::cublas
