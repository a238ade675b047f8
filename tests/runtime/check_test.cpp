#include "generator/model/check.hpp"

#include <cstring>
#include <limits>

#include "generator/model/types.hpp"
#include "tests/runtime/support.hpp"

namespace gemmsmith {
namespace {

using Part = ProblemError::Part;

void expect_refusal(const Problem& problem, Part part, std::optional<Operand> operand, std::string_view words) {
  EXPECT_TRUE(fails_with(words, [&] { check(problem); })) << words;
  try {
    check(problem);
  } catch (const ProblemError& error) {
    EXPECT_TRUE(error.part() == part && error.operand() == operand) << words;
  }
}

Problem gemm_with_strides(Operand operand, std::vector<i64> strides) {
  Problem problem = make_gemm(4, 3, 5);
  problem.tensors[operand].strides = std::move(strides);
  return problem;
}

Problem gemm_with_types(Type a, Type b, Type c, Type d, Compute compute = Compute::standard) {
  Problem problem = make_gemm(4, 3, 5);
  const std::array types{a, b, c, d};
  for (int operand = 0; operand < operand_count; ++operand) problem.tensors[operand].type = types[operand];
  problem.compute = compute;
  return problem;
}

TEST(Check, AcceptsAnyInputStrides) {
  for (const Operand operand : {operand_a, operand_b, operand_c}) {
    EXPECT_NO_THROW(check(gemm_with_strides(operand, {0, 0})));
    EXPECT_NO_THROW(check(gemm_with_strides(operand, {-1, 1})));
  }
}

TEST(Check, IgnoresTheStridesOfUnitAndEmptyExtents) {
  Problem unit = make_gemm(1, 3, 5);
  unit.tensors[operand_a].strides[0] = std::numeric_limits<i64>::min();
  unit.tensors[operand_d].strides[0] = 0;
  EXPECT_NO_THROW(check(unit));

  Problem empty = make_gemm(4, 0, 5);
  empty.tensors[operand_d].strides = {0, 0};
  EXPECT_NO_THROW(check(empty));
}

TEST(Check, RefusesOutputsThatCollide) {
  expect_refusal(gemm_with_strides(operand_d, {0, 1}), Part::strides, operand_d, "share an address");
  expect_refusal(gemm_with_strides(operand_d, {1, 3}), Part::strides, operand_d, "share an address");
  expect_refusal(gemm_with_strides(operand_d, {2, 3}), Part::strides, operand_d, "strides [2, 3] over extents [4, 3]");
  EXPECT_NO_THROW(check(gemm_with_strides(operand_d, {3, 5})));
}

TEST(Check, RefusesBadIndices) {
  Problem problem = make_gemm(4, 3, 5);
  problem.extents['k'] = -5;
  expect_refusal(problem, Part::extents, operand_a, "index 'k' has the negative extent -5");
  problem.extents['k'] = 5;
  problem.extents.erase('n');
  expect_refusal(problem, Part::extents, operand_b, "index 'n' of B has no extent");

  expect_refusal(make_problem("m", "m", "mm", {{'m', 2}}), Part::labels, operand_d, "'m' is repeated in D");
  expect_refusal(gemm_with_strides(operand_b, {1}), Part::strides, operand_b, "B needs 2 strides");
  EXPECT_NO_THROW(check(make_problem(std::string(64, 'i'), "", "", {{'i', 1}})));
  expect_refusal(make_problem(std::string(65, 'i'), "", "", {{'i', 1}}), Part::labels, operand_a, "the limit is 64");

  problem = make_gemm(4, 3, 5);
  problem.tensors[operand_c].conjugate = true;
  expect_refusal(problem, Part::conjugate, operand_c, "only A and B");
  problem.tensors[operand_c].labels = {'n', 'm'};
  expect_refusal(problem, Part::labels, operand_c, "indices of D");
}

TEST(Check, RefusesWhatPasses63Bits) {
  EXPECT_NO_THROW(check(gemm_with_strides(operand_a, {i64{1} << 59, 1})));
  expect_refusal(gemm_with_strides(operand_a, {i64{1} << 60, 1}), Part::strides, operand_a, "63 bits");
  expect_refusal(gemm_with_strides(operand_a, {i64{1} << 59, -(i64{1} << 58)}), Part::strides, operand_a, "63 bits");
  expect_refusal(gemm_with_strides(operand_c, {1, std::numeric_limits<i64>::min()}), Part::strides, operand_c,
                 "63 bits");
  expect_refusal(make_problem("i", "j", "", {{'i', i64{1} << 32}, {'j', i64{1} << 32}}), Part::extents, std::nullopt,
                 "summed extents");
}

TEST(Check, KnowsTheMixesOfTypes) {
  using enum Type;
  EXPECT_NO_THROW(check(gemm_with_types(bf16, bf16, f32, bf16)));
  EXPECT_NO_THROW(check(gemm_with_types(e4m3, e5m2fnuz, f16, e5m2)));
  EXPECT_NO_THROW(check(gemm_with_types(i8, i8, i32, i32)));
  EXPECT_NO_THROW(check(gemm_with_types(c64, c64, c64, c64, Compute::split)));
  expect_refusal(gemm_with_types(f16, bf16, f32, f32), Part::types, std::nullopt, supported_mixes());
  expect_refusal(gemm_with_types(i32, i32, i32, i32), Part::types, std::nullopt, "A is i32");
  expect_refusal(gemm_with_types(f16, f16, f16, bf16), Part::types, operand_d, "D is bf16");
  expect_refusal(gemm_with_types(f32, f32, f64, f32), Part::types, operand_c, "C is f64");
  expect_refusal(gemm_with_types(f64, f64, f64, f64, Compute::tf32), Part::types, std::nullopt, "tf32 is for f32");
  expect_refusal(gemm_with_types(f16, f16, f16, f16, Compute::split), Part::types, std::nullopt, supported_mixes());
}

TEST(View, SpansNegativeStridesAndDiagonals) {
  const Span reversed = span_of(gemm_with_strides(operand_a, {-10, 2}), operand_a);
  EXPECT_EQ(reversed.begin, -30);
  EXPECT_EQ(reversed.end, 9);

  Problem diagonal = make_problem("ii", "", "", {{'i', 4}});
  diagonal.tensors[operand_a].strides = {5, -3};
  EXPECT_EQ(span_of(diagonal, operand_a).size(), 7);
  EXPECT_EQ(span_of(diagonal, operand_d).size(), 1);
  EXPECT_EQ(span_of(make_gemm(4, 3, 0), operand_a).size(), 0);
}

TEST(Roles, HaveTheirOwnRows) {
  for (const Operand input : {operand_a, operand_b}) {
    const std::string side(role_table[input].key);
    EXPECT_EQ(role_table[scales_of(input)].key, "scales_" + side);
    EXPECT_EQ(role_table[zeros_of(input)].key, "zeros_" + side);
    EXPECT_EQ(role_table[indices_of(input)].key, "indices_" + side);
  }
  for (const Operand operand : all_tensors) {
    const Role& role = role_table[operand];
    EXPECT_EQ(std::ranges::count(role_table, role.key, &Role::key), 1) << role.key;
    EXPECT_EQ(is_named(operand), role.key.starts_with("tensor_")) << role.key;
  }
}

TEST(Roles, WithBlocksSayAllThatThePlainKernelAndTheRecorderNeed) {
  for (const Operand operand : all_tensors) {
    if (!has_blocks(operand)) continue;
    const Role& role = role_table[operand];
    EXPECT_TRUE(role.input && !role.spec_key.empty() && !role.types.empty()) << role.key;
    EXPECT_EQ(kernels::arity_of(role.op), 2) << role.key;
    const std::vector<Type> readable = epilogue_types(Type::f32, /*output=*/false);
    for (const Type type : role.types) EXPECT_EQ(std::ranges::count(readable, type), 1) << role.key;
  }
}

TEST(Types, NamesParseBack) {
  for (const Type type : all_types) EXPECT_EQ(parse_type(name_of(type)), type);
  for (const Compute compute : all_computes) EXPECT_EQ(parse_compute(name_of(compute)), compute);
  EXPECT_FALSE(parse_type("f128"));
}

TEST(Types, LabelsPrintAsLettersOrNumbers) {
  EXPECT_EQ(label_text('k') + label_text(U'λ') + label_text(U'行') + label_text(U'𝑖'), "kλ行𝑖");
  EXPECT_EQ(label_text(3) + label_text(-1) + label_text('*'), "3-142");
}

TEST(Types, ScalarsTakeTheSumType) {
  std::array<float, 2> parts{};
  std::memcpy(parts.data(), make_scalar(Type::c64, 1.5, -2).bytes.data(), sizeof(parts));
  EXPECT_EQ(parts, (std::array{1.5F, -2.0F}));
  EXPECT_TRUE(is_zero(Type::f32, make_scalar(Type::f32, -0.0).bytes.data()));
  EXPECT_FALSE(is_zero(Type::c128, make_scalar(Type::c128, 0, 1).bytes.data()));
  EXPECT_FALSE(is_zero(Type::i32, make_scalar(Type::i32, -2147483648.0).bytes.data()));
  EXPECT_TRUE(fails_with("imaginary", [] { make_scalar(Type::f64, 1, 1); }));
  EXPECT_TRUE(fails_with("integers", [] { make_scalar(Type::i32, 0.5); }));
  EXPECT_TRUE(fails_with("integers", [] { make_scalar(Type::i32, 3e9); }));
}

}  // namespace
}  // namespace gemmsmith
