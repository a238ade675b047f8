#include "runtime/frontends/blas/multiply.hpp"

#include "runtime/frontends/blas/operand.hpp"

namespace gemmsmith::blas {
namespace {

gemm::Structure structure_of(const GemmCall& call) {
  if (call.part == Part::whole) return gemm::Structure::none;
  return call.is_hermitian ? gemm::Structure::hermitian_triangle : gemm::Structure::triangle;
}

}  // namespace

GemmCall sample_like(const GemmCall& call, i64 order, const void* input, void* output) {
  GemmCall sample = call;
  sample.operation_a = sample.operation_b = gemm::Operation::none;
  sample.m = sample.n = sample.k = sample.lda = sample.ldb = sample.ldc = order;
  sample.alpha = sample.a = sample.b = sample.beta = input;
  sample.c = output;
  return sample;
}

std::string describe(const GemmCall& call) {
  return (call.part == Part::whole ? "m=" + std::to_string(call.m) + ", n=" : "n=") + std::to_string(call.n) +
         ", k=" + std::to_string(call.k);
}

void run_on_device(const GemmCall& call, bool can_pass_on) {
  Device& device = Device::instance();
  const i64 k = adds_nothing(call) ? 0 : call.k;  // so that A and B are not even copied
  const bool reads_c = !gemm::is_zero(call.type, call.beta);

  const Operand a(device, call.type, call.operation_a, call.m, k, call.a, call.lda);
  std::optional<Operand> own_b;
  if (!has_one_input(call)) own_b.emplace(device, call.type, call.operation_b, k, call.n, call.b, call.ldb);
  const Operand& b = own_b ? *own_b : a;
  const Operand c(device, call.type, gemm::Operation::none, call.m, call.n, call.c, call.ldc, call.part);
  gemm::Gemm gemm{.m = call.m,
                  .n = call.n,
                  .k = k,
                  .matrices = {a.matrix(call.operation_a), b.matrix(call.operation_b), c.matrix(), c.matrix()},
                  .structure = structure_of(call),
                  .is_upper = call.part == Part::upper,
                  .reads_c = reads_c};
  permit_split(gemm);
  const auto plan = device.plan_for(gemm, can_pass_on);

  a.copy_in();
  if (own_b) b.copy_in();
  if (reads_c) c.copy_in();
  // BLAS ignores alpha in an empty sum, even an infinite one.
  plan->execute(k == 0 ? gemm::zero.data() : call.alpha, a.get(), b.get(), call.beta, c.get(), c.get());
  device.handle.synchronize();
  c.copy_out();
}

}  // namespace gemmsmith::blas
