// f64 and c128 from 8-bit residues: that the sums are exact where the guard lets them through, and native elsewhere.
#include <cmath>
#include <complex>
#include <limits>
#include <random>

#include "client/spec/reader.hpp"
#include "tests/kernels/on_a_device.hpp"

namespace gemmsmith {
namespace {

class Modular : public OnADevice, public testing::WithParamInterface<std::string> {
 protected:
  static constexpr int m = 37, n = 21, k = 150;

  void SetUp() override { open(GetParam(), false); }

  /// Of row-major A[m, k] and B[n, k].
  template <class Number>
  std::vector<Number> product(const std::vector<Number>& a, const std::vector<Number>& b, const std::string& solution) {
    const gemmsmith_type type = sizeof(Number) == sizeof(double) ? GEMMSMITH_F64 : GEMMSMITH_C128;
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

  /// Terms of 80 bits cancel in pairs, but for the last two, which come to `unit` times (row - column).
  template <class Number>
  void expect_exact(Number unit) {
    constexpr int half = k / 2 - 1;
    std::mt19937_64 random(1);
    const auto large = [&] { return static_cast<double>(static_cast<i64>(random()) >> 24); };
    std::vector<Number> a(std::size_t{m} * k), b(std::size_t{n} * k);
    for (int i = 0; i < m * half; ++i) {
      const int at = i / half * k + i % half;
      a[at + half] = -(a[at] = large() + unit * large());
      if (i < n * half) b[at + half] = b[at] = large() + unit * large();
    }
    for (int i = 0; i < m; ++i) std::tie(a[i * k + k - 2], a[i * k + k - 1]) = std::pair(unit * (1.0 * i), -unit);
    for (int j = 0; j < n; ++j) std::tie(b[j * k + k - 2], b[j * k + k - 1]) = std::pair(1.0, 1.0 * j);
    const std::vector<Number> d = product(a, b, "modular");
    for (int i = 0; i < m * n; ++i) {
      const int difference = i / n - i % n;
      ASSERT_EQ(d[i], unit * (1.0 * difference)) << "output " << i;
    }
  }
};

TEST_P(Modular, IsRightOnAwkwardProblems) {
  for (const client::Case& item : client::read_specs({"tests/cases/modular.yaml"})) expect_right(item, {"modular"});
}

TEST_P(Modular, IsRightInPanels) {
  expect_right(client::read_specs({"tests/cases/modular.yaml"}).at(1), {"modular,panels=4"});
}

TEST_P(Modular, KeepsWhatTheNativeSumWouldRoundAway) {
  expect_exact(1.0);
  expect_exact(std::complex<double>(2, -3));
}

TEST_P(Modular, LeavesWhatItCannotHoldToTheNativeKernel) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  // A's first row has one such element, which meets a zero. It would leave the others no bits, or has no norm.
  for (const double spike : {0x1p70, 0x1p600, infinity}) {
    std::vector<double> a(std::size_t{m} * k, 1), b(std::size_t{n} * k, 1);
    a[0] = spike;
    for (int j = 0; j < n * k; j += k) b[j] = 0;
    const std::vector<double> d = product(a, b, "modular");
    for (int i = 0; i < m * n; ++i)
      ASSERT_TRUE(i < n && spike == infinity ? std::isnan(d[i]) : d[i] == k - 1) << spike << ": " << d[i];
  }
}

INSTANTIATE_TEST_SUITE_P(On, Modular, devices, [](const auto& info) { return info.param; });

TEST(ModularChoice, IsForLargeProblemsWithinTheWorkspaceLimit) {
  const auto best = [](int side, i64 limit_bytes) {
    const std::string size = std::to_string(side);
    const client::Case item = case_of("gemm: {m: " + size + ", n: " + size + ", k: " + size +
                                      "}, types: {a: f64, b: f64, d: f64, compute: split}");
    Conditions conditions = conditions_of(item);
    conditions.workspace_limit_bytes = limit_bytes;
    const Candidate first = rank_candidates(item.problem, conditions, target_for("sm_90a")).at(0);
    EXPECT_LE(first.workspace_bytes, limit_bytes);
    return first.solution;
  };
  EXPECT_EQ(best(16384, i64{1} << 40), "modular");
  EXPECT_TRUE(best(16384, i64{6} << 30).starts_with("modular,panels="));
  EXPECT_TRUE(is_tiled(best(16384, 0)));
  EXPECT_TRUE(is_tiled(best(512, i64{1} << 40)));
}

}  // namespace
}  // namespace gemmsmith
