// f32 and c64 from planes of f16: that they have all of f32's range, since the guard leaves to tf32 what f16 would
// lose.
#include <cmath>
#include <limits>

#include "tests/kernels/split_product.hpp"

namespace gemmsmith {
namespace {

class Halves : public SplitProduct {
 protected:
  void SetUp() override { open(GetParam(), /*needs_hopper=*/true); }

  static constexpr float odd = 1 + 0x1p-12F + 0x1p-20F;  // needs both parts

  /// Every element of A is `odd` times its row's scale. The first of each row, which meets a zero, is `spike` times
  /// that.
  void expect_held(float spike, int row_exponent) {
    std::vector<float> a(std::size_t{m} * k), b(std::size_t{n} * k, 1);
    const auto scale = [&](int row) { return std::ldexp(1.0F, (row % 3 - 1) * row_exponent); };
    for (int i = 0; i < m * k; ++i) a[i] = odd * scale(i / k) * (i % k == 0 ? spike : 1);
    for (int j = 0; j < n * k; j += k) b[j] = 0;
    const std::vector<float> d = product(a, b, "halves");
    for (int i = 0; i < m * n; ++i)
      ASSERT_NEAR(d[i] / scale(i / n) / (k - 1), odd, 0x1p-21) << spike << ", 2^" << row_exponent << ", output " << i;
  }
};

TEST_P(Halves, AreRightOnAwkwardProblems) {
  for (const client::Case& item : client::read_specs({"tests/cases/halves.yaml"})) expect_right(item, {"halves"});
}

TEST_P(Halves, HoldRowsOfAnyScale) {
  for (const int exponent : {40, 100}) expect_held(1, exponent);
}

TEST_P(Halves, HoldElementsFarBelowTheirRowsLargest) {
  for (const float spike : {0x1p16F, 0x1p22F, 0x1p60F}) expect_held(spike, 0);
}

TEST_P(Halves, LetAnInfinityReachOnlyItsOwnRow) {
  std::vector<float> a(std::size_t{m} * k, 1);
  a[0] = std::numeric_limits<float>::infinity();
  const std::vector<float> d = product(a, std::vector<float>(std::size_t{n} * k, 1), "halves");
  for (int i = 0; i < m * n; ++i) ASSERT_TRUE(i < n ? !std::isfinite(d[i]) : d[i] == k) << i << ": " << d[i];
}

INSTANTIATE_TEST_SUITE_P(On, Halves, devices, [](const auto& info) { return info.param; });

TEST(HalvesChoice, IsForLargeProblemsWithinTheWorkspaceLimit) {
  for (const char* type : {"f32", "c64"}) {
    EXPECT_EQ(best_split(type, 6000, i64{1} << 40), "halves");
    EXPECT_TRUE(is_tiled(best_split(type, 6000, 0)));
    EXPECT_TRUE(is_tiled(best_split(type, 300, i64{1} << 40)));
  }
}

}  // namespace
}  // namespace gemmsmith
