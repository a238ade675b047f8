// f64 and c128 from 8-bit residues: that the sums are exact where the guard lets them through, and native elsewhere.
#include <cmath>
#include <complex>
#include <limits>
#include <random>

#include "tests/kernels/split_product.hpp"

namespace gemmsmith {
namespace {

class Modular : public SplitProduct {
 protected:
  void SetUp() override { open(GetParam(), false); }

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
  EXPECT_EQ(best_split("f64", 16384, i64{1} << 40), "modular");
  EXPECT_TRUE(best_split("f64", 16384, i64{6} << 30).starts_with("modular,panels="));
  EXPECT_TRUE(is_tiled(best_split("f64", 16384, 0)));
  EXPECT_TRUE(is_tiled(best_split("f64", 512, i64{1} << 40)));
}

}  // namespace
}  // namespace gemmsmith
