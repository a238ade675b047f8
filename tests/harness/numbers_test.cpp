#include <gtest/gtest.h>

#include <bit>

#include "client/harness/epilogue_pass.hpp"
#include "client/harness/fill.hpp"
#include "client/harness/operation_passes.hpp"
#include "client/harness/testbed.hpp"
#include "generator/compile/nvrtc.hpp"
#include "tests/harness/stand_in.hpp"

namespace gemmsmith::harness {
namespace {

constexpr std::array narrow_floats{Type::f16, Type::bf16, Type::e4m3, Type::e5m2, Type::e4m3fnuz, Type::e5m2fnuz};

TEST(Numbers, CodesHaveThePublishedValues) {
  struct Row {
    Type type;
    u64 code;
    double value;
  };
  const Row rows[] = {
      {Type::f16, 0x3C00, 1},          {Type::f16, 0x7BFF, 65504},
      {Type::f16, 0x0001, 0x1p-24},    {Type::f16, 0xFC00, -infinity()},
      {Type::bf16, 0xC049, -3.140625}, {Type::bf16, 0x0001, 0x1p-133},
      {Type::e4m3, 0x38, 1},           {Type::e4m3, 0x7E, 448},
      {Type::e4m3, 0x81, -0x1p-9},     {Type::e5m2, 0x3C, 1},
      {Type::e5m2, 0x7B, 57344},       {Type::e5m2, 0x7C, infinity()},
      {Type::e4m3fnuz, 0x40, 1},       {Type::e4m3fnuz, 0xFF, -240},
      {Type::e4m3fnuz, 0x01, 0x1p-10}, {Type::e5m2fnuz, 0x40, 1},
      {Type::e5m2fnuz, 0x7F, 57344},   {Type::e5m2fnuz, 0x01, 0x1p-17},
      {Type::i8, 0x80, -128},          {Type::i32, 0xFFFFFFFE, -2},
  };
  for (const Row& row : rows) EXPECT_EQ(value_of(row.type, row.code), row.value) << std::hex << row.code;
}

TEST(Numbers, NarrowFloatsRoundToNearestEven) {
  for (const Type type : narrow_floats) {
    const Format format = format_of(type);
    for (u64 code = 0; code < format.largest; ++code) {
      const double low = value_of(type, code);
      const double middle = (low + value_of(type, code + 1)) / 2;
      ASSERT_EQ(code_of(type, low), code);
      ASSERT_EQ(code_of(type, std::nextafter(middle, 0.0)), code);
      ASSERT_EQ(code_of(type, middle), code + code % 2);
      ASSERT_EQ(code_of(type, -std::nextafter(middle, infinity())), (code + 1) | format.sign);
    }
  }
}

TEST(Numbers, SinglePrecisionAgreesWithTheProcessor) {
  for (i64 i = 0; i < 100000; ++i) {
    const double value = std::ldexp(static_cast<double>(static_cast<i64>(random_bits(1, i))), i % 280 - 220);
    const auto single = static_cast<float>(value);
    ASSERT_EQ(code_of(Type::f32, value), std::bit_cast<u32>(single));
    ASSERT_EQ(round_to(Type::f32, value), single);
  }
}

TEST(Numbers, EachKindOfTypeOverflowsInItsOwnWay) {
  EXPECT_EQ(round_to(Type::f16, 65519), 65504);
  EXPECT_EQ(round_to(Type::f16, 65520), infinity());
  EXPECT_EQ(round_to(Type::e4m3, 1e9), 448);
  EXPECT_EQ(round_to(Type::e5m2, -infinity()), -57344);
  EXPECT_EQ(round_to(Type::i32, 0x1p31 + 5), -0x1p31 + 5);
  EXPECT_EQ(code_of(Type::e4m3fnuz, -1e-30), 0U) << "minus zero would be NaN";
}

TEST(Numbers, PoisonIsNaN) {
  for (const Type type : narrow_floats) {
    EXPECT_TRUE(is_nan(value_of(type, every_byte(poison_of(type)) >> (64 - 8 * bytes_of(type)))));
  }
  EXPECT_TRUE(is_nan(value_of(Type::f64, every_byte(poison_of(Type::f64)))));
}

TEST(Numbers, ErrorLeavesOutTheOutputsOwnRounding) {
  EXPECT_EQ(error_of(Type::bf16, 256, 256.9, 0), 0);
  EXPECT_EQ(error_of(Type::bf16, 258, 256.9, 0), infinity());
  EXPECT_DOUBLE_EQ(error_of(Type::bf16, 258, 256.5, 2), 0.25);
  EXPECT_EQ(error_of(Type::f32, not_a_number(), 1, 1e30), infinity());
  EXPECT_EQ(error_of(Type::e4m3, 448, 1000, 0), 0);
  EXPECT_EQ(error_of(Type::e5m2, infinity(), 1e6, 1), infinity());
  EXPECT_GT(error_of(Type::f16, infinity(), 60000, 1), 1);
}

TEST(Values, NormalDataHasUnitVariance) {
  const Values normal{Values::Kind::normal, 1, 1, 7};
  constexpr int count = 40000;
  double sum = 0, squares = 0, fourths = 0;
  for (int i = 0; i < count; ++i) {
    const double value = normal.at(i, 0);
    sum += value;
    squares += value * value;
    fourths += value * value * value * value;
  }
  EXPECT_NEAR(sum / count, 0, 0.02);
  EXPECT_NEAR(squares / count, 1, 0.03);
  EXPECT_NEAR(fourths / count, 3, 0.2);
}

Allowance spec_of(const std::string& keys, Fill fill) {
  const client::Case the_case = case_of(keys);
  const Geometry geometry(the_case);
  return allowance_for(the_case.problem, geometry, fill_spec_for(the_case.problem, geometry, fill, 0));
}

TEST(FillSpec, IntegersAreExactWhereTheScalarsAllow) {
  EXPECT_EQ(spec_of("gemm: {m: 9, n: 9, k: 4096}, type: f32, alpha: 1.5, beta: -0.25", Fill::integers).bound, 0);
  EXPECT_EQ(spec_of("gemm: {m: 1, n: 1, k: 2147483653}, type: f16", Fill::integers).bound, 0);
  EXPECT_EQ(spec_of("gemm: {m: 9, n: 9, k: 99}, type: i8, alpha: 1001", Fill::random).bound, 0);
  EXPECT_GT(spec_of("gemm: {m: 9, n: 9, k: 99}, type: f32, alpha: 0.1", Fill::integers).bound, 0);
}

TEST(FillSpec, HalfPrecisionOutputsDoNotOverflow) {
  for (const Fill fill : {Fill::integers, Fill::random}) {
    EXPECT_LT(spec_of("gemm: {m: 1, n: 1, k: 2147483653}, type: f16", fill).reach, 65504);
    EXPECT_LT(spec_of("gemm: {m: 9, n: 9, k: 64}, type: f16, alpha: 70000, beta: 100000", fill).reach, 65504);
  }
}

TEST(Passes, CompileForTheGpu) {
  try {
    nvrtc_version();
  } catch (const std::exception& error) {
    GTEST_SKIP() << error.what();
  }
  const Cubin cubin = compile_cubin("passes", passes_source(), "sm_90a");
  const std::string properties = std::string("Function properties for ") + TiledSumPass::name;
  const int stack_bytes = std::stoi(cubin.log.substr(cubin.log.find(properties) + properties.size()));
  EXPECT_LT(stack_bytes, 128) << "sums have left their registers:\n" << cubin.log;
  for (const char* name :
       {FillPass::name, ComparePass::name, CanaryPass::name, ChecksumPass::name, DirectSumPass::name,
        TiledSumPass::name, FoldPass::name, ScalePass::name, DerivePass::name, SparseSumPass::name, StorePass::name,
        EpiloguePass::name, "many_fill", "many_compare", "many_sum_directly", "many_scale"}) {
    EXPECT_NE(cubin.log.find(std::string("entry function '") + name + "'"), std::string::npos) << name;
  }
}

}  // namespace
}  // namespace gemmsmith::harness
