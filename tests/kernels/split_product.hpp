// A small product with `compute: split`, of numbers that a test chooses.
#pragma once

#include <complex>

#include "client/spec/reader.hpp"
#include "tests/kernels/on_a_device.hpp"

namespace gemmsmith {

class SplitProduct : public OnADevice, public testing::WithParamInterface<std::string> {
 protected:
  static constexpr int m = 37, n = 21, k = 150;

  /// Of row-major A[m, k] and B[n, k].
  template <class Number>
  std::vector<Number> product(const std::vector<Number>& a, const std::vector<Number>& b, const std::string& solution) {
    const gemmsmith_type type = std::is_same_v<Number, float>    ? GEMMSMITH_F32
                                : std::is_same_v<Number, double> ? GEMMSMITH_F64
                                                                 : GEMMSMITH_C128;
    api::Problem problem;
    problem.set_tensor(GEMMSMITH_A, type, {'m', 'k'}, {m, k})
        .set_tensor(GEMMSMITH_B, type, {'n', 'k'}, {n, k})
        .set_tensor(GEMMSMITH_D, type, {'m', 'n'}, {m, n})
        .set_compute(GEMMSMITH_COMPUTE_SPLIT);
    api::Options options;
    options.set_solution(solution);
    const api::Plan plan(handle(), problem, options);

    std::vector<Number> d(std::size_t{m} * n);
    const auto bytes = [](const std::vector<Number>& values) { return std::ssize(values) * i64{sizeof(Number)}; };
    const std::array memory{handle().allocate(bytes(a)), handle().allocate(bytes(b)), handle().allocate(bytes(d))};
    handle().copy(memory[0], a.data(), bytes(a));
    handle().copy(memory[1], b.data(), bytes(b));
    const Number alpha = 1, beta = 0;
    plan.execute(&alpha, memory[0], memory[1], &beta, memory[2], memory[2]);
    handle().copy(d.data(), memory[2], bytes(d));
    for (void* each : memory) gemmsmith_free(handle().get(), each);
    return d;
  }
};

/// The first candidate for a cube on Hopper.
inline std::string best_split(const std::string& type, int side, i64 limit_bytes) {
  const std::string size = std::to_string(side);
  const client::Case item = case_of("gemm: {m: " + size + ", n: " + size + ", k: " + size + "}, types: {a: " + type +
                                    ", b: " + type + ", d: " + type + ", compute: split}");
  Conditions conditions = conditions_of(item);
  conditions.workspace_limit_bytes = limit_bytes;
  const Candidate first = rank_candidates(item.problem, conditions, target_for("sm_90a")).at(0);
  EXPECT_LE(first.workspace_bytes, limit_bytes);
  return first.solution;
}

}  // namespace gemmsmith
