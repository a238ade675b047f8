#include "runtime/frontends/blas/device.hpp"

namespace gemmsmith::blas {

Device& Device::instance() {
  static auto* const device = new Device;
  return *device;
}

double Device::flops_per_us(gemmsmith_type type) {
  return rates.get(type, [&] {
    constexpr i64 order = 4096;
    const gemm::Matrix square = gemm::column_major(type, gemm::Operation::none, nullptr, order);
    const gemm::Gemm large{.m = order, .n = order, .k = order, .matrices = {square, square, square, square}};
    const api::Explanation explanation(handle, problem_of(large), options_of(large));
    return gemm::flops_of(type, order, order, order) / explanation.info().predicted_us;
  });
}

std::shared_ptr<api::Plan> Device::plan_for(const gemm::Gemm& gemm, bool can_pass_on) {
  if (!can_pass_on || gemm.structure == gemm::Structure::none) {
    return plans.get(gemm, [&] { return std::make_shared<api::Plan>(handle, problem_of(gemm), options_of(gemm)); });
  }
  using Answer = std::variant<api::Plan, api::Error>;
  const std::shared_ptr<Answer> answer = ready_plans.get(gemm, [&] {
    try {
      return std::make_shared<Answer>(gemm::ready_plan(handle, problem_of(gemm), options_of(gemm)));
    } catch (const api::Error& error) {
      return std::make_shared<Answer>(error);
    }
  });
  if (const auto* error = std::get_if<api::Error>(answer.get())) throw api::Error(*error);
  return {answer, &std::get<api::Plan>(*answer)};
}

}  // namespace gemmsmith::blas
