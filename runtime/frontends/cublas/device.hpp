// One GPU's plans, and the choice of which tasks are worth taking from cuBLAS.
#pragma once

#include "runtime/frontends/cublas/task.hpp"

namespace gemmsmith::cublas {

class Device {
 public:
  explicit Device(const std::string& name);

  /// Null if there can be none.
  std::shared_ptr<const api::Plan> plan_of(const Task& task);

  /// Null if the task is left to cuBLAS. The answer depends on nothing that came before, so a problem's results keep
  /// their bits throughout a run.
  std::shared_ptr<const api::Plan> plan_if_worthwhile(const Task& task);

 private:
  struct Route;
  using Routes = LruCache<Task, std::shared_ptr<Route>, TaskHash>;

  std::shared_ptr<Route> route_of(const Task& task);
  const api::Plan* plan_of(const Task& task, Route& route) const;
  const api::Plan* judge_usual(const Task& task, Route& route, double tuned_us) const;
  const api::Plan* judge_other(const Task& task, Route& route, double tuned_us) const;

  api::Handle handle_;
  Routes routes_{8192};
  Routes list_routes_{256};  // each is as large as its list
  bool has_library_;
};

}  // namespace gemmsmith::cublas
