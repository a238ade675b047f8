// A C++17 program of version 1.0, which calls every method of the wrapper on the host device.
#include <array>
#include <cstdio>
#include <gemmsmith/gemmsmith.hpp>

namespace {

namespace api = gemmsmith::api;

void require(bool holds, const char* subject) {
  if (!holds) throw std::logic_error(std::string(subject) + " no longer works");
}

void use_memory(const api::Handle& handle) {
  const std::array<float, 4> numbers{1, 2, 3, 4};
  std::array<float, 2> column{};
  void* memory = handle.allocate(sizeof(numbers));
  handle.copy(memory, numbers.data(), sizeof(numbers));
  handle.copy_runs(column.data(), 4, memory, 8, 4, 2);
  handle.synchronize();
  require(handle.is_device_memory(memory) && column[1] == 3, "device memory");
  handle.free(memory);
}

void multiply(const api::Handle& handle) {
  api::Problem problem;
  problem.set_tensor(GEMMSMITH_A, GEMMSMITH_F32, {'b'}, {1}).set_tensor(GEMMSMITH_B, GEMMSMITH_F32, {'b'}, {1}, {1});
  problem.set_tensor(GEMMSMITH_D, GEMMSMITH_F32, {'b'}, {1}).set_conjugate(GEMMSMITH_A);
  problem.set_compute(GEMMSMITH_COMPUTE_STANDARD).set_activation(GEMMSMITH_ACTIVATION_NONE);
  problem.set_scaled(false).set_device_scalars(false).check();
  api::Options options;
  options.set_alignment(GEMMSMITH_A, 4).set_alignment(GEMMSMITH_B, 4).set_alignment(GEMMSMITH_D, 4);
  options.set_workspace_limit(0).set_solution("plain").set_expect_beta().set_list_variations(false);

  const api::Plan plan(handle, problem, options);
  const float two = 2;
  const float zero = 0;
  float d = 0;
  plan.execute(&two, &two, &two, &zero, nullptr, &d);
  require(d == 8 && plan.info().launches == 1, "a plan");
  gemmsmith_arguments arguments{};
  arguments.alpha = arguments.beta = &zero;
  arguments.d = &d;
  plan.execute(arguments);
  require(d == 0, "executing with arguments");

  const api::Explanation explanation(handle, problem.set_pointer_batch('b'));
  require(explanation.info().predicted_us > 0 && !explanation.candidates().empty() && !explanation.launches().empty(),
          "an explanation");
}

void run() {
  const api::Inventory inventory;
  require(!inventory.components().empty(), "the inventory");

  api::Handle handle("host");
  handle.set_library("");
  require(handle.device().is_gpu == 0 && handle.counter(GEMMSMITH_COUNTER_KERNELS_COMPILED) == 0, "a handle");
  use_memory(handle);
  multiply(handle);

  try {
    api::throw_on_failure(gemmsmith_handle_set_library(handle.get(), "no such library"));
    require(false, "a refusal");
  } catch (const api::Error& error) {
    require(error.status() == GEMMSMITH_INVALID_ARGUMENT, "an error's status");
  }
}

}  // namespace

int main() {
  try {
    run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
