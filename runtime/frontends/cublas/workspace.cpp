#include "runtime/frontends/cublas/workspace.hpp"

#include <map>
#include <mutex>

#include "runtime/frontends/cublas/next.hpp"

namespace gemmsmith::cublas {
namespace {

class Workspaces {
 public:
  static Workspaces& instance() {
    static auto* const workspaces = new Workspaces;  // never destroyed: handles are destroyed at exit too
    return *workspaces;
  }

  void set(cublasHandle_t handle, Workspace workspace) {
    const std::scoped_lock lock(mutex_);
    by_handle_[handle] = workspace;
  }

  void forget(cublasHandle_t handle) {
    const std::scoped_lock lock(mutex_);
    by_handle_.erase(handle);
  }

  Workspace get(cublasHandle_t handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_handle_.find(handle);
    return found == by_handle_.end() ? Workspace{} : found->second;
  }

 private:
  std::mutex mutex_;
  std::map<cublasHandle_t, Workspace> by_handle_;
};

}  // namespace

Workspace workspace_of(cublasHandle_t handle) { return Workspaces::instance().get(handle); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" GEMMSMITH_API cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* memory, size_t bytes) {
  static Next next("cublasSetWorkspace_v2");
  const cublasStatus_t status = next(handle, memory, bytes);
  if (status == CUBLAS_STATUS_SUCCESS) Workspaces::instance().set(handle, {memory, static_cast<gemm::i64>(bytes)});
  return status;
}

/// It also gives the handle back its default workspace.
extern "C" GEMMSMITH_API cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  static Next next("cublasSetStream_v2");
  Workspaces::instance().forget(handle);
  return next(handle, stream);
}

extern "C" GEMMSMITH_API cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  static Next next("cublasDestroy_v2");
  Workspaces::instance().forget(handle);
  return next(handle);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace gemmsmith::cublas
