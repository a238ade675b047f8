#include "runtime/frontends/blas/triangular.hpp"

#include "runtime/frontends/blas/multiply.hpp"
#include "runtime/frontends/blas/operand.hpp"

namespace gemmsmith::blas {

TriangularCall sample_like(const TriangularCall& call, i64 order, const void* input, void* output) {
  return {call.type, {.solves = call.form.solves, .is_unit = true}, order, order, input, input, order, output, order};
}

std::string describe(const TriangularCall& call) {
  return "m=" + std::to_string(call.m) + ", n=" + std::to_string(call.n);
}

void run_on_device(const TriangularCall& call, bool can_pass_on) {
  constexpr gemm::Operation none = gemm::Operation::none;
  const void* const zero = gemm::zero.data();
  if (gemm::is_zero(call.type, call.alpha)) {  // an empty sum clears B, and reads nothing
    return run_on_device(
        GemmCall{call.type, none, none, call.m, call.n, 0, zero, nullptr, call.m, nullptr, 1, zero, call.b, call.ldb},
        can_pass_on);
  }

  Device& device = Device::instance();
  const Operand a(device, call.type, none, call.order(), call.order(), call.a, call.lda, call.part());
  const Operand b(device, call.type, none, call.m, call.n, call.b, call.ldb);
  const auto plan = device.plan_for(
      triangular_gemm(call.form, call.m, call.n, a.matrix(call.form.operation), b.matrix(), b.matrix()), can_pass_on);

  a.copy_in();
  b.copy_in();
  plan->execute(call.alpha, a.get(), b.get(), zero, nullptr, b.get());
  device.handle.synchronize();
  b.copy_out();
}

}  // namespace gemmsmith::blas
