// What the public API says when an operation is stated or called wrongly.
#include <array>
#include <functional>

#include "tests/runtime/gemm.hpp"
#include "tests/runtime/refusal.hpp"

namespace gemmsmith::api {
namespace {

using Change = std::function<void(Problem&)>;

constexpr Shape shape{4, 4, 6};

void expect_refusal(std::string_view words, const Change& change,
                    gemmsmith_status status = GEMMSMITH_INVALID_ARGUMENT) {
  Problem problem = shape.problem();
  EXPECT_TRUE(fails_with(status, words, [&] {
    change(problem);
    problem.check();
  })) << words;
}

Problem& with_groups(Problem& problem, gemmsmith_type type = GEMMSMITH_I32) {
  problem.set_tensor(GEMMSMITH_B, GEMMSMITH_F32, {'g', 'k', 'n'}, {2, shape.k, shape.n});
  return problem.set_tensor(GEMMSMITH_GROUP_ENDS, type, {'g'}, {2});
}

/// Two members of one shape, but that B's second has `terms`.
Problem& as_list(Problem& problem, std::int64_t terms = shape.k) {
  const std::array a{shape.m, shape.k, shape.m, shape.k};
  const std::array b{shape.k, shape.n, terms, shape.n};
  const std::array d{shape.m, shape.n, shape.m, shape.n};
  problem.set_members(GEMMSMITH_A, 2, a.data()).set_members(GEMMSMITH_B, 2, b.data());
  return problem.set_members(GEMMSMITH_D, 2, d.data());
}

TEST(OperationsApi, RefusesANullProblem) {
  for (const gemmsmith_status status :
       {gemmsmith_problem_set_epilogue(nullptr, "d = acc", 0, nullptr), gemmsmith_problem_set_gate(nullptr, 0),
        gemmsmith_problem_set_ragged(nullptr, 0),
        gemmsmith_problem_set_members(nullptr, GEMMSMITH_A, 0, nullptr, nullptr),
        gemmsmith_problem_set_device_pointers(nullptr, 1),
        gemmsmith_problem_set_triangle(nullptr, GEMMSMITH_LOWER, 0, 1, 0),
        gemmsmith_problem_set_triangular(nullptr, GEMMSMITH_LOWER, 0, 0),
        gemmsmith_problem_set_csr(nullptr, GEMMSMITH_I32, 0),
        gemmsmith_problem_add_window(nullptr, GEMMSMITH_A, 0, 1, 1, 1, 1, 0, 1)}) {
    EXPECT_EQ(status, GEMMSMITH_INVALID_ARGUMENT);
  }
  EXPECT_STREQ(gemmsmith_last_error(), "the problem is null");
}

TEST(OperationsApi, RefusesBadEpiloguesAndGates) {
  const auto with_names = [](int count, const char* const* names) {
    return [=](Problem& p) { throw_on_failure(gemmsmith_problem_set_epilogue(p.get(), "d = acc", count, names)); };
  };
  const std::array<const char*, 9> nulls{};
  expect_refusal("0 to 8 tensors", with_names(-1, nullptr));
  expect_refusal("0 to 8 tensors", with_names(9, nulls.data()));
  expect_refusal("a name is null", with_names(1, nullptr));
  expect_refusal("a name is null", with_names(1, nulls.data()));
  expect_refusal("column 10", [](Problem& p) { p.set_epilogue("d = acc +"); });
  expect_refusal("'u' has no tensor", [](Problem& p) { p.set_epilogue("d = acc + u", {"u"}); });
  expect_refusal("no name for its tensor 0", [](Problem& p) {
    p.set_epilogue("d = acc").set_tensor(GEMMSMITH_EPILOGUE_TENSOR, GEMMSMITH_F32, {'n'}, {shape.n});
  });
  expect_refusal("'u' is assigned, so it needs D's index 'm'", [](Problem& p) {
    p.set_epilogue("u = acc; d = u", {"u"}).set_tensor(GEMMSMITH_EPILOGUE_TENSOR, GEMMSMITH_F32, {'n'}, {shape.n});
  });
  expect_refusal("write the bias and the activation in it",
                 [](Problem& p) { p.set_epilogue("d = acc").set_activation(GEMMSMITH_ACTIVATION_RELU); });
  expect_refusal("an index of A or B that D lacks", [](Problem& p) { p.set_gate('z'); });
  expect_refusal("an index of A or B that D lacks", [](Problem& p) { p.set_gate('m'); });
  expect_refusal("has the extent 6, not 2", [](Problem& p) { p.set_gate('k'); });
}

TEST(OperationsApi, RefusesBadGroupsGathersAndScales) {
  expect_refusal("must be given too", [](Problem& p) { p.set_ragged('m'); });
  expect_refusal("no index is ragged", [](Problem& p) { with_groups(p); });
  expect_refusal("must be i32 or i64", [](Problem& p) { with_groups(p, GEMMSMITH_F32).set_ragged('m'); });
  expect_refusal("must be one of A's or B's", [](Problem& p) { with_groups(p).set_ragged('z'); });
  expect_refusal("D must have either", [](Problem& p) { with_groups(p).set_ragged('k'); });
  expect_refusal("A is gathered along index 'n'",
                 [](Problem& p) { p.set_tensor(GEMMSMITH_INDICES_A, GEMMSMITH_I32, {'n'}, {shape.n}); });
  expect_refusal("must be f32", [](Problem& p) { p.set_tensor(GEMMSMITH_SCALES_A, GEMMSMITH_F16, {'k'}, {1}); });
  expect_refusal("no power of two cuts its 6",
                 [](Problem& p) { p.set_tensor(GEMMSMITH_SCALES_A, GEMMSMITH_F32, {'k'}, {4}); });
  expect_refusal("only packed weights have zeros",
                 [](Problem& p) { p.set_tensor(GEMMSMITH_ZEROS_B, GEMMSMITH_F32, {'k'}, {1}); });
  expect_refusal("is not a gemmsmith_operand",
                 [](Problem& p) { p.set_tensor(GEMMSMITH_OPERAND_LIMIT, GEMMSMITH_F32, {}, {}); });
}

TEST(OperationsApi, RefusesBadLists) {
  static constexpr std::array extents{shape.m, shape.k};
  expect_refusal("no operand after D", [](Problem& p) { p.set_members(GEMMSMITH_BIAS, 1, extents.data()); });
  expect_refusal("C has to be set before", [](Problem& p) { p.set_members(GEMMSMITH_C, 1, extents.data()); });
  expect_refusal("a list has 0 to", [](Problem& p) { p.set_members(GEMMSMITH_A, -1, extents.data()); });
  expect_refusal("a list has 0 to", [](Problem& p) { p.set_members(GEMMSMITH_A, INT64_MAX, extents.data()); });
  expect_refusal("members of A are null", [](Problem& p) { p.set_members(GEMMSMITH_A, 1, nullptr); });
  expect_refusal("B needs as many members", [](Problem& p) { as_list(p).set_members(GEMMSMITH_A, 1, extents.data()); });
  expect_refusal("member 1: index 'k' has two extents: 6, then 5 in B", [](Problem& p) { as_list(p, 5); });
  expect_refusal("only a list", [](Problem& p) { p.set_device_pointers(); });
  expect_refusal(
      "goes with no other operation", [](Problem& p) { as_list(p).set_epilogue("d = -acc"); }, GEMMSMITH_UNSUPPORTED);
}

TEST(OperationsApi, RefusesBadTrianglesSparseMatricesAndWindows) {
  constexpr auto neither = static_cast<gemmsmith_uplo>(2);
  expect_refusal("2 is not a gemmsmith_uplo", [](Problem& p) { p.set_triangle(neither, 'm', 'n'); });
  expect_refusal("2 is not a gemmsmith_uplo", [](Problem& p) { p.set_triangular(neither, false, true); });
  expect_refusal("two indices of D", [](Problem& p) { p.set_triangle(GEMMSMITH_LOWER, 'm', 'm'); });
  expect_refusal("two indices of D", [](Problem& p) { p.set_triangle(GEMMSMITH_LOWER, 'm', 'z'); });
  expect_refusal("square, not 4 by 6", [](Problem& p) { p.set_triangular(GEMMSMITH_LOWER, false, true); });
  expect_refusal("must be i32 or i64", [](Problem& p) { p.set_csr(GEMMSMITH_I8, 1); });
  expect_refusal("cannot have -1 nonzeros", [](Problem& p) { p.set_csr(GEMMSMITH_I32, -1); });
  expect_refusal("a sparse A has two indices", [](Problem& p) {
    p.set_tensor(GEMMSMITH_A, GEMMSMITH_F32, {'k'}, {shape.k}).set_csr(GEMMSMITH_I32, 1);
  });
  expect_refusal("only A and B can have windows", [](Problem& p) { p.add_window(GEMMSMITH_D, 'm', 4, 'r', 3); });
  expect_refusal("position 'z'", [](Problem& p) { p.add_window(GEMMSMITH_A, 'z', 4, 'r', 3); });
  expect_refusal("lack its tap 'k'", [](Problem& p) { p.add_window(GEMMSMITH_A, 'm', 4, 'k', 6); });
  expect_refusal("must be positive", [](Problem& p) { p.add_window(GEMMSMITH_A, 'm', 4, 'r', 3, 0); });
  expect_refusal("padding not negative", [](Problem& p) { p.add_window(GEMMSMITH_A, 'm', 4, 'r', 3, 1, -1); });
  expect_refusal(
      "reaches too far", [](Problem& p) { p.add_window(GEMMSMITH_A, 'm', 4, 'r', 3, INT64_MAX); },
      GEMMSMITH_UNSUPPORTED);
}

TEST(OperationsApi, PackingRefusesBadWeightsAndThenWritesNothing) {
  EXPECT_EQ(gemmsmith_packed_row_bytes(GEMMSMITH_I8, 8), -1);
  EXPECT_EQ(gemmsmith_packed_row_bytes(GEMMSMITH_PACKED_I4, -1), -1);
  const std::array<signed char, 3> weights{-8, 7, 8};
  const std::vector<char> before(gemmsmith_packed_row_bytes(GEMMSMITH_PACKED_I4, 3), 'x');
  std::vector<char> packed = before;
  const auto refuses = [&](std::string_view words, auto... arguments) {
    return fails_with(GEMMSMITH_INVALID_ARGUMENT, words,
                      [&] { throw_on_failure(gemmsmith_pack_weights(arguments...)); });
  };
  EXPECT_TRUE(refuses("takes a packed type", GEMMSMITH_I8, 1, 3, weights.data(), packed.data()));
  EXPECT_TRUE(refuses("not negative", GEMMSMITH_PACKED_I4, -1, 3, weights.data(), packed.data()));
  EXPECT_TRUE(refuses("more than 63 bits", GEMMSMITH_PACKED_I4, INT64_MAX, 3, weights.data(), packed.data()));
  EXPECT_TRUE(refuses("null", GEMMSMITH_PACKED_I4, 1, 3, nullptr, packed.data()));
  EXPECT_TRUE(refuses("null", GEMMSMITH_PACKED_I4, 1, 2, weights.data(), nullptr));
  EXPECT_TRUE(refuses("weight 2 is 8, and not from -8 to 7", GEMMSMITH_PACKED_I4, 1, 3, weights.data(), packed.data()));
  EXPECT_EQ(packed, before);
}

class OperationCalls : public testing::Test {
 protected:
  void expect_refused_call(std::string_view words, const Plan& plan) {
    const std::vector<float> before = gemm.d.read();
    EXPECT_TRUE(fails_with(GEMMSMITH_INVALID_ARGUMENT, words, [&] { plan.execute(arguments); })) << words;
    EXPECT_EQ(gemm.d.read(), before);
  }

  const Handle handle{"host"};
  const Gemm gemm{handle, shape};
  const float one = 1;
  const float zero = 0;
  gemmsmith_arguments arguments{
      .alpha = &one, .a = gemm.a.data(), .b = gemm.b.data(), .beta = &zero, .d = gemm.d.data()};
};

TEST_F(OperationCalls, NeedJustTheirOwnOperandsApartFromTheOutputs) {
  Problem problem = shape.problem();
  problem.set_epilogue("u = acc; d = -u", {"u"})
      .set_tensor(GEMMSMITH_EPILOGUE_TENSOR, GEMMSMITH_F32, {'m', 'n'}, {shape.m, shape.n});
  const Plan plan(handle, problem, Options().set_solution("plain"));
  const Array kept(handle, std::vector<float>(shape.m * shape.n));
  const void*& named = arguments.operands[GEMMSMITH_EPILOGUE_TENSOR];
  expect_refused_call("is null", plan);
  named = gemm.d.data();
  expect_refused_call("shares an element", plan);
  named = gemm.a.data();
  expect_refused_call("shares an element with A", plan);
  named = kept.data();
  arguments.operands[GEMMSMITH_GROUP_ENDS] = kept.data();
  expect_refused_call("which the problem lacks", plan);

  arguments.operands[GEMMSMITH_GROUP_ENDS] = nullptr;
  plan.execute(arguments);
  EXPECT_EQ(kept.read(), gemm.expected());
  EXPECT_EQ(gemm.d.read(), gemm.expected(-1));
}

TEST_F(OperationCalls, NameTheMemberWhosePointerIsBad) {
  Problem problem = shape.problem();
  const Plan plan(handle, as_list(problem));
  const Array second(handle, std::vector<float>(shape.m * shape.n));
  const std::array a{gemm.a.data(), gemm.a.data()};
  std::array<const void*, 2> b{gemm.b.data(), nullptr};
  std::array d{gemm.d.data(), second.data()};
  arguments.a = a.data();
  arguments.b = b.data();
  arguments.d = d.data();
  expect_refused_call("B of member 1 is null", plan);
  b[1] = reinterpret_cast<const char*>(gemm.b.data()) + 1;
  expect_refused_call("B of member 1 is not aligned", plan);
}

TEST_F(OperationCalls, TakeNoBetaWithATriangularMatrix) {
  Problem problem = Shape{4, 4, 4}.problem();
  const Plan plan(handle, problem.set_triangular(GEMMSMITH_LOWER, false, true));
  arguments.beta = &one;
  arguments.c = gemm.d.data();
  expect_refused_call("beta must be zero", plan);
}

}  // namespace
}  // namespace gemmsmith::api
