// The kernels' conversions against the harness's, which share no code with them.
#include "generator/kernels/numbers.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "client/harness/numbers.hpp"

namespace gemmsmith {
namespace {

bool is_same(double x, double y) {
  return harness::bits_of(x) == harness::bits_of(y) || (std::isnan(x) && std::isnan(y));
}

template <Type T>
void expect_same_conversions() {
  for (u32 code = 0; code < 1U << 8 * bytes_of(T); ++code) {
    ASSERT_TRUE(is_same(kernels::widen<T>(code), harness::value_of(T, code))) << "widening 0x" << std::hex << code;
  }
  // No narrow type rounds below bit 12 of an f32, so the bits under that one only count as all zero or not.
  for (u32 high = 0; high < 1U << 20; ++high) {
    for (const u32 low : {0U, 1U, 0xFFFU}) {
      const auto value = std::bit_cast<float>(high << 12 | low);
      ASSERT_TRUE(is_same(harness::value_of(T, kernels::narrow<T>(value)), harness::round_to(T, value)))
          << "narrowing " << std::hexfloat << value;
    }
  }
}

TEST(Conversions, F16) { expect_same_conversions<Type::f16>(); }
TEST(Conversions, Bf16) { expect_same_conversions<Type::bf16>(); }
TEST(Conversions, E4m3) { expect_same_conversions<Type::e4m3>(); }
TEST(Conversions, E5m2) { expect_same_conversions<Type::e5m2>(); }
TEST(Conversions, E4m3Fnuz) { expect_same_conversions<Type::e4m3fnuz>(); }
TEST(Conversions, E5m2Fnuz) { expect_same_conversions<Type::e5m2fnuz>(); }

TEST(Conversions, I8) {
  for (u32 code = 0; code < 256; ++code) {
    EXPECT_EQ(static_cast<int>(kernels::widen<Type::i8>(code)), harness::value_of(Type::i8, code));
  }
}

/// What a tensor core reads of one part of a split number.
double part_as_read(float value, int level) {
  return std::bit_cast<float>(std::bit_cast<u32>(kernels::tf32_part(value, level)) >> 13 << 13);
}

TEST(SplitNumbers, KeepTheirRangeAnd22BitsDownToTheSubnormals) {
  for (u32 high = 0; high < 1U << 20; ++high) {
    for (const u32 low : {0U, 1U, 0x801U, 0xFFFU}) {
      const auto value = std::bit_cast<float>(high << 12 | low);
      const double sum = part_as_read(value, 0) + part_as_read(value, 1);
      const double bound = std::max(0x1p-22 * std::fabs(value), 0x1p-137);
      ASSERT_TRUE(std::isfinite(value) ? std::fabs(sum - value) <= bound : is_same(sum, value))
          << std::hexfloat << value << " became " << sum;
    }
  }
}

}  // namespace
}  // namespace gemmsmith
