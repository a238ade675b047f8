// The C API with owners and exceptions, for C++17 and later. gemmsmith.h documents each call.
#pragma once

#include <gemmsmith/gemmsmith.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace gemmsmith::api {

class Error : public std::runtime_error {
 public:
  Error(gemmsmith_status status, const char* message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] gemmsmith_status status() const { return status_; }

 private:
  gemmsmith_status status_;
};

inline void throw_on_failure(gemmsmith_status status) {
  if (status != GEMMSMITH_SUCCESS) throw Error(status, gemmsmith_last_error());
}

namespace detail {

template <class Object, void (*Destroy)(Object*)>
class Owner {
 public:
  /// The C object, which stays owned.
  [[nodiscard]] Object* get() const { return object_.get(); }

 protected:
  template <class Create, class... Arguments>
  explicit Owner(Create create, Arguments... arguments) {
    Object* object = nullptr;
    throw_on_failure(create(arguments..., &object));
    object_.reset(object);
  }

  template <class Item>
  std::vector<Item> collect(const Item* (*item_at)(const Object*, int)) const {
    std::vector<Item> items;
    while (const Item* item = item_at(get(), static_cast<int>(items.size()))) items.push_back(*item);
    return items;
  }

 private:
  struct Deleter {
    void operator()(Object* object) const { Destroy(object); }
  };
  std::unique_ptr<Object, Deleter> object_;
};

}  // namespace detail

class Inventory : public detail::Owner<gemmsmith_inventory, gemmsmith_inventory_destroy> {
 public:
  Inventory() : Owner(gemmsmith_inventory_create) {}

  /// Their strings live as long as the inventory.
  [[nodiscard]] std::vector<gemmsmith_component> components() const& {
    return collect(gemmsmith_inventory_get_component);
  }
  void components() const&& = delete;
};

class Handle : public detail::Owner<gemmsmith_handle, gemmsmith_handle_destroy> {
 public:
  explicit Handle(const std::string& device = "") : Owner(gemmsmith_handle_create, device.c_str()) {}

  [[nodiscard]] const gemmsmith_device_info& device() const { return *gemmsmith_handle_get_device(get()); }
  [[nodiscard]] std::int64_t counter(gemmsmith_counter which) const {
    return gemmsmith_handle_get_counter(get(), which);
  }

  void set_library(const std::string& folder) { throw_on_failure(gemmsmith_handle_set_library(get(), folder.c_str())); }

  [[nodiscard]] void* allocate(std::int64_t bytes) const {
    void* memory = nullptr;
    throw_on_failure(gemmsmith_allocate(get(), bytes, &memory));
    return memory;
  }

  void free(void* memory) const { throw_on_failure(gemmsmith_free(get(), memory)); }

  void copy(void* target, const void* source, std::int64_t bytes, gemmsmith_stream stream = nullptr) const {
    throw_on_failure(gemmsmith_copy(get(), target, source, bytes, stream));
  }

  void copy_runs(void* target, std::int64_t target_pitch_bytes, const void* source, std::int64_t source_pitch_bytes,
                 std::int64_t bytes, std::int64_t count, gemmsmith_stream stream = nullptr) const {
    throw_on_failure(
        gemmsmith_copy_runs(get(), target, target_pitch_bytes, source, source_pitch_bytes, bytes, count, stream));
  }

  [[nodiscard]] bool is_device_memory(const void* pointer) const {
    int result = 0;
    throw_on_failure(gemmsmith_is_device_memory(get(), pointer, &result));
    return result != 0;
  }

  void synchronize(gemmsmith_stream stream = nullptr) const { throw_on_failure(gemmsmith_synchronize(get(), stream)); }
};

class Problem : public detail::Owner<gemmsmith_problem, gemmsmith_problem_destroy> {
 public:
  Problem() : Owner(gemmsmith_problem_create) {}

  /// No strides mean packed, the last index fastest.
  Problem& set_tensor(gemmsmith_operand operand, gemmsmith_type type, const std::vector<std::int32_t>& labels,
                      const std::vector<std::int64_t>& extents, const std::vector<std::int64_t>& strides = {}) {
    if (extents.size() != labels.size() || (!strides.empty() && strides.size() != labels.size())) {
      throw Error(GEMMSMITH_INVALID_ARGUMENT, "a tensor needs one extent and one stride for each label");
    }
    throw_on_failure(gemmsmith_problem_set_tensor(get(), operand, type, static_cast<int>(labels.size()), labels.data(),
                                                  extents.data(), strides.empty() ? nullptr : strides.data()));
    return *this;
  }

  Problem& set_conjugate(gemmsmith_operand operand, bool conjugate = true) {
    throw_on_failure(gemmsmith_problem_set_conjugate(get(), operand, conjugate ? 1 : 0));
    return *this;
  }

  Problem& set_compute(gemmsmith_compute compute) {
    throw_on_failure(gemmsmith_problem_set_compute(get(), compute));
    return *this;
  }

  Problem& set_activation(gemmsmith_activation activation) {
    throw_on_failure(gemmsmith_problem_set_activation(get(), activation));
    return *this;
  }

  Problem& set_scaled(bool scaled = true) {
    throw_on_failure(gemmsmith_problem_set_scaled(get(), scaled ? 1 : 0));
    return *this;
  }

  Problem& set_device_scalars(bool device_scalars = true) {
    throw_on_failure(gemmsmith_problem_set_device_scalars(get(), device_scalars ? 1 : 0));
    return *this;
  }

  Problem& set_pointer_batch(std::int32_t label) {
    throw_on_failure(gemmsmith_problem_set_pointer_batch(get(), label));
    return *this;
  }

  Problem& set_epilogue(const std::string& text, const std::vector<std::string>& names = {}) {
    std::vector<const char*> pointers;
    pointers.reserve(names.size());
    for (const std::string& name : names) pointers.push_back(name.c_str());
    throw_on_failure(
        gemmsmith_problem_set_epilogue(get(), text.c_str(), static_cast<int>(names.size()), pointers.data()));
    return *this;
  }

  Problem& set_gate(std::int32_t label) {
    throw_on_failure(gemmsmith_problem_set_gate(get(), label));
    return *this;
  }

  Problem& set_ragged(std::int32_t label) {
    throw_on_failure(gemmsmith_problem_set_ragged(get(), label));
    return *this;
  }

  /// Each array has `count` times the rank that the operand was set with.
  Problem& set_members(gemmsmith_operand operand, std::int64_t count, const std::int64_t* extents,
                       const std::int64_t* strides = nullptr) {
    throw_on_failure(gemmsmith_problem_set_members(get(), operand, count, extents, strides));
    return *this;
  }

  Problem& set_device_pointers(bool device_pointers = true) {
    throw_on_failure(gemmsmith_problem_set_device_pointers(get(), device_pointers ? 1 : 0));
    return *this;
  }

  Problem& set_triangle(gemmsmith_uplo uplo, std::int32_t row, std::int32_t column, bool hermitian = false) {
    throw_on_failure(gemmsmith_problem_set_triangle(get(), uplo, row, column, hermitian ? 1 : 0));
    return *this;
  }

  Problem& set_triangular(gemmsmith_uplo uplo, bool unit, bool solve) {
    throw_on_failure(gemmsmith_problem_set_triangular(get(), uplo, unit ? 1 : 0, solve ? 1 : 0));
    return *this;
  }

  Problem& set_csr(gemmsmith_type index_type, std::int64_t nonzeros) {
    throw_on_failure(gemmsmith_problem_set_csr(get(), index_type, nonzeros));
    return *this;
  }

  Problem& add_window(gemmsmith_operand operand, std::int32_t position, std::int64_t positions, std::int32_t tap,
                      std::int64_t taps, std::int64_t stride = 1, std::int64_t padding = 0, std::int64_t dilation = 1) {
    throw_on_failure(
        gemmsmith_problem_add_window(get(), operand, position, positions, tap, taps, stride, padding, dilation));
    return *this;
  }

  void check() const { throw_on_failure(gemmsmith_problem_check(get())); }
};

class Options : public detail::Owner<gemmsmith_options, gemmsmith_options_destroy> {
 public:
  Options() : Owner(gemmsmith_options_create) {}

  Options& set_alignment(gemmsmith_operand operand, std::int64_t bytes) {
    throw_on_failure(gemmsmith_options_set_alignment(get(), operand, bytes));
    return *this;
  }

  Options& set_workspace_limit(std::int64_t bytes) {
    throw_on_failure(gemmsmith_options_set_workspace_limit(get(), bytes));
    return *this;
  }

  Options& set_solution(const std::string& solution) {
    throw_on_failure(gemmsmith_options_set_solution(get(), solution.c_str()));
    return *this;
  }

  Options& set_expect_beta(bool expect_beta = true) {
    throw_on_failure(gemmsmith_options_set_expect_beta(get(), expect_beta ? 1 : 0));
    return *this;
  }

  Options& set_jit(gemmsmith_jit jit) {
    throw_on_failure(gemmsmith_options_set_jit(get(), jit));
    return *this;
  }

  Options& set_default_jit(gemmsmith_jit jit) {
    throw_on_failure(gemmsmith_options_set_default_jit(get(), jit));
    return *this;
  }

  Options& set_list_variations(bool list_variations = true) {
    throw_on_failure(gemmsmith_options_set_list_variations(get(), list_variations ? 1 : 0));
    return *this;
  }
};

class Plan : public detail::Owner<gemmsmith_plan, gemmsmith_plan_destroy> {
 public:
  Plan(const Handle& handle, const Problem& problem, const Options& options = {})
      : Owner(gemmsmith_plan_create, handle.get(), problem.get(), options.get()) {}

  [[nodiscard]] const gemmsmith_plan_info& info() const { return *gemmsmith_plan_get_info(get()); }

  void execute(const void* alpha, const void* a, const void* b, const void* beta, const void* c, void* d,
               void* workspace = nullptr, std::int64_t workspace_bytes = 0, gemmsmith_stream stream = nullptr) const {
    throw_on_failure(gemmsmith_plan_execute(get(), alpha, a, b, beta, c, d, workspace, workspace_bytes, stream));
  }

  /// Sets the arguments' `size` itself.
  void execute(gemmsmith_arguments arguments) const {
    arguments.size = sizeof(arguments);
    throw_on_failure(gemmsmith_plan_execute_with(get(), &arguments));
  }
};

inline double measured_us(const Handle& handle, const Problem& problem, const Options& options = {}) {
  double us = 0;
  throw_on_failure(gemmsmith_handle_get_measured_us(handle.get(), problem.get(), options.get(), &us));
  return us;
}

/// The operand that an epilogue's name of this number stands for.
constexpr gemmsmith_operand epilogue_tensor(int number) {
  return static_cast<gemmsmith_operand>(GEMMSMITH_EPILOGUE_TENSOR + number);
}

inline void pack_weights(gemmsmith_type type, std::int64_t rows, std::int64_t terms, const void* weights,
                         void* packed) {
  throw_on_failure(gemmsmith_pack_weights(type, rows, terms, weights, packed));
}

/// The strings of its results live as long as it does.
class Explanation : public detail::Owner<gemmsmith_explanation, gemmsmith_explanation_destroy> {
 public:
  Explanation(const Handle& handle, const Problem& problem, const Options& options = {})
      : Owner(gemmsmith_explanation_create, handle.get(), problem.get(), options.get()) {}

  [[nodiscard]] const gemmsmith_explanation_info& info() const { return *gemmsmith_explanation_get_info(get()); }

  [[nodiscard]] std::vector<gemmsmith_candidate> candidates() const& {
    return collect(gemmsmith_explanation_get_candidate);
  }
  void candidates() const&& = delete;

  [[nodiscard]] std::vector<gemmsmith_launch> launches() const& { return collect(gemmsmith_explanation_get_launch); }
  void launches() const&& = delete;
};

}  // namespace gemmsmith::api
