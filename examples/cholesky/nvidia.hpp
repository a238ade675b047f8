// cuBLAS and cuSOLVER, found when the program runs, so that it builds and runs without them.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "routines.hpp"

namespace cholesky {

// The numbers of their enumerations.
constexpr int lower = 0, right = 1, non_unit = 0, no_transpose = 0, transpose = 1;

/// It stays loaded.
class Library {
 public:
  Library(std::initializer_list<const char*> files) {
    for (const char* file : files) {
      if (library_ == nullptr && std::string_view(GPU_DEVICE) == "cuda") library_ = dlopen(file, RTLD_NOW);
    }
  }

  [[nodiscard]] bool is_found() const { return library_ != nullptr; }

  /// The arguments' types must be the function's.
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) {
    void*& function = functions_[name];
    if (function == nullptr) function = dlsym(library_, name);
    if (function == nullptr) throw std::runtime_error(std::string(name) + " is missing");
    const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
    if (status != 0) throw std::runtime_error(std::string(name) + " failed with status " + std::to_string(status));
  }

  /// One for each stream, which lasts as long as the process.
  void* handle_for(const gpu::Stream& stream, const char* create, const char* set_stream) {
    void*& handle = handles_[stream.get()];
    if (handle != nullptr) return handle;
    call(create, &handle);
    call(set_stream, handle, stream.get());
    return handle;
  }

 private:
  void* library_ = nullptr;
  std::map<std::string_view, void*> functions_;
  std::map<void*, void*> handles_;
};

class Cublas : public Routines {
 public:
  Cublas() {
    if (!library_.is_found()) throw std::runtime_error("--cublas needs the program for CUDA, and cuBLAS 12 or 13");
  }

  void trsm(Block l, Block b, gpu::Stream& stream) override {
    library_.call("cublasDtrsm_v2_64", handle_for(stream), right, lower, transpose, non_unit, b.rows, b.columns, &one,
                  l.data, l.ld, b.data, b.ld);
  }

  void syrk(Block a, Block c, gpu::Stream& stream) override {
    library_.call("cublasDsyrk_v2_64", handle_for(stream), lower, no_transpose, a.rows, a.columns, &minus_one, a.data,
                  a.ld, &one, c.data, c.ld);
  }

  void gemm(Block a, Block b, Block c, gpu::Stream& stream) override {
    library_.call("cublasDgemm_v2_64", handle_for(stream), no_transpose, transpose, c.rows, c.columns, a.columns,
                  &minus_one, a.data, a.ld, b.data, b.ld, &one, c.data, c.ld);
  }

 private:
  static constexpr double one = 1, minus_one = -1;

  void* handle_for(const gpu::Stream& stream) {
    return library_.handle_for(stream, "cublasCreate_v2", "cublasSetStream_v2");
  }

  Library library_{"libcublas.so.13", "libcublas.so.12"};
};

class Cusolver {
 public:
  explicit Cusolver(const api::Handle& handle) : handle_(handle), info_(Matrix::on_device(handle, 1, 1)) {}

  [[nodiscard]] bool is_found() const { return library_.is_found(); }

  /// Calls share a workspace, so they must not run at once. A failure of the factorisation shows in the residual.
  void potrf(Block a, gpu::Stream& stream) {
    void* const solver = library_.handle_for(stream, "cusolverDnCreate", "cusolverDnSetStream");
    const int order = static_cast<int>(a.rows), ld = static_cast<int>(a.ld);
    int elements = 0;
    library_.call("cusolverDnDpotrf_bufferSize", solver, lower, order, a.data, ld, &elements);
    if (!workspace_ || workspace_->all.rows < elements) {
      stream.synchronize();
      workspace_ = Matrix::on_device(handle_, std::max(elements, 1), 1);
    }
    library_.call("cusolverDnDpotrf", solver, lower, order, a.data, ld, workspace_->all.data, elements,
                  info_.memory.get());
  }

 private:
  const api::Handle& handle_;
  Library library_{"libcusolver.so.12", "libcusolver.so.11"};
  Matrix info_;
  std::optional<Matrix> workspace_;
};

}  // namespace cholesky
