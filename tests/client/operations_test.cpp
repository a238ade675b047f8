// The keys of docs/operations.md and docs/epilogues.md: what they read as, what is refused, and the ways back to a
// spec.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "client/output/result.hpp"
#include "client/output/work.hpp"
#include "generator/model/keys.hpp"
#include "tests/client/command.hpp"
#include "tests/client/formats.hpp"

namespace gemmsmith::client {
namespace {

using Numbers = std::vector<i64>;

const std::string operation_cases = "tests/cases/operations.yaml";

/// The keys are on the fourth line.
std::string spec_with(const std::string& keys) {
  return "defaults: {type: bf16, contraction: 'mk,nk->mn', sizes: {g: 2, m: 10, n: 10, k: 200, r: 3}}\nproblems:\n"
         "  - {name: it,\n     " +
         keys + "}";
}

Case case_with(const std::string& keys, const ReadOptions& options = {}) {
  return parse_spec(spec_with(keys), "file", options).at(0);
}

TEST(Operations, BlocksLieInTheirOwnOrder) {
  const Problem problem =
      case_with("order: column, block_scales: {a: {k: 128, m: 1}, b: {n: 4, strides: [2]}}").problem;
  EXPECT_EQ(problem.tensor(operand_scales_a), (Tensor{Type::f32, {'k', 'm'}, {10, 1}, false, {2, 10}}));
  EXPECT_EQ(problem.tensor(operand_scales_b), (Tensor{Type::f32, {'n'}, {2}, false, {3}}));
  EXPECT_EQ(case_with("type: i8, block_scales: {a: {m: 1}}, alpha: 0.5").problem.tensors[operand_d].type, Type::bf16);
}

TEST(Operations, PackedWeightsRunAlongTheirSum) {
  const auto strides = [](const std::string& keys) { return case_with(keys).problem.tensors[operand_b].strides; };
  EXPECT_EQ(strides("types: {a: f16, b: packed_i4}"), (Numbers{128, 1}));
  EXPECT_EQ(strides("types: {a: f16, b: packed_i8}, contraction: 'mk,gkn->gmn'"), (Numbers{2560, 1, 256}));
  EXPECT_EQ(strides("types: {a: f16, b: packed_i4}, order: column"), (Numbers{128, 1}));
}

TEST(Operations, GathersAndWindowsGiveAnInputItsOwnExtents) {
  const Problem gathered = case_with("order: column, gather: {a: {index: m, extent: 7, type: i64}}").problem;
  EXPECT_EQ(gathered.tensors[operand_a], (Tensor{Type::bf16, {'m', 'k'}, {1, 7}, false, {7, 200}}));
  EXPECT_EQ(gathered.tensor(operand_indices_a), (Tensor{Type::i64, {'m'}, {1}}));
  const Problem slid =
      case_with("contraction: 'km,nrk->mn', windows: {a: {position: m, tap: r, stride: 2, padding: 1}}").problem;
  EXPECT_EQ(slid.tensors[operand_a], (Tensor{Type::bf16, {'k', 'm'}, {19, 1}, false, {200, 19}}));
  EXPECT_EQ(slid.structure.windows, (std::vector<Window>{{operand_a, 'm', 'r', 2, 1, 1}}));
}

TEST(Operations, SweepsCarryWhatFollowsFromAnExtent) {
  const std::vector<Case> cases = parse_spec(R"(problems:
    - {gemm: {m: [3, 5], n: 2, ldb: 8}, type: f64, triangular: {uplo: upper, solve: true}, in_place: true, b: {offset: 1}}
    - {contraction: 'mk,kn->mn', type: f32, sizes: {m: [4, 6], n: 1, k: 9}, sparse: {per_row: 3}})",
                                             "file");
  ASSERT_EQ(cases.size(), 4);
  EXPECT_EQ(cases[1].problem.extents.at('k'), 5);
  EXPECT_EQ(cases[1].problem.tensors[operand_d].strides, (Numbers{1, 8, 16}));
  EXPECT_EQ(cases[1].offsets[operand_d], 1);
  EXPECT_EQ(cases[3].problem.structure.nonzeros, 18);
}

TEST(Operations, SeededMembersKeepTheSizesThatAreGiven) {
  const auto list = [](int seed) {
    return case_with("sizes: {k: 5}, members: {count: 400, largest: 99, seed: " + std::to_string(seed) + "}").problem;
  };
  const Problem problem = list(1);
  EXPECT_EQ(problem, list(1));
  EXPECT_NE(problem, list(2));
  int below_ten = 0;
  for (int number = 0; number < 400; ++number) {
    const Problem member = problem.member(number);
    const i64 n = member.extents.at('n');
    EXPECT_TRUE(n >= 1 && n <= 99 && member.extents.at('k') == 5);
    EXPECT_EQ(member.tensors[operand_c].strides, (Numbers{n, 1}));
    below_ten += n < 10 ? 1 : 0;
  }
  EXPECT_NEAR(below_ten, 200, 40);
}

TEST(Operations, RetypingKeepsIndicesScalesAndPackedWeights) {
  const Problem problem = case_with(
                              "types: {a: bf16, b: packed_i4}, block_scales: {b: {n: 1}}, gather: {a: {index: m}}, "
                              "epilogue: d = acc + u, tensors: {u: n}",
                              {.type = Type::f16})
                              .problem;
  std::vector<Type> types;
  for (const Operand operand : problem.operands()) types.push_back(problem.tensor(operand).type);
  EXPECT_EQ(types, (std::vector{Type::f16, Type::packed_i4, Type::f16, Type::f16, Type::f32, Type::i32, Type::f16}));
  EXPECT_EQ(case_with("type: f32, compute: split", {.type = Type::c128}).problem.compute, Compute::split);
}

TEST(Operations, RefusalsNameTheLineAndTheCause) {
  const std::string ragged = "contraction: 'mk,gnk->mn', ragged: {index: m, groups: g, ends: ";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {ragged + "[5, 4]}", "'ends' are cumulative, but fall from 5 to 4"},
      {ragged + "[5, 11]}", "past the extent 10 of index 'm'"},
      {ragged + "[5]}", "'ends' has 1 numbers, but there are 2 groups"},
      {"ragged: {index: m}", "'ragged' needs 'groups'"},
      {"ragged: {index: z, groups: g}", "the ragged index 'z'"},
      {"gather: {a: {index: n}}", "gathered along index 'n'"},
      {"gather: {a: {index: m, type: f32}}", "must be one of i32, i64"},
      {"scales: {a: {m: 1}}", "'block_scales' takes maps"},
      {"block_scales: {a: {k: 100}}", "a power of two"},
      {"block_scales: {a: {n: 1}}", "index 'n' of A's scales"},
      {"block_scales: {a: {z: 1}}", "index 'z' of A's scales"},
      {"block_scales: {a: {m: 1, stride: [1]}}", "did you mean 'strides'"},
      {"block_scales: {a: {m: 1, indices: mk}}", "'indices' must be the letters that have a block"},
      {"zeros: {b: {n: 1}}", "only packed weights have zeros"},
      {"members: [{sizes: {z: 1}}]", "'z' in a member's 'sizes'"},
      {"members: [{}, {a: {strides: [1]}}]", "needs 2 strides for A"},
      {"members: [{d: {strides: [1, 1]}}]", "share an address"},
      {"members: {count: 2, largest: 3}, triangle: lower", "goes with no other operation"},
      {"device_pointers: true", "goes with 'members'"},
      {"triangle: {uplo: left}", "one of lower, upper"},
      {"triangle: {uplo: lower, row: m, column: k}", "two indices of D"},
      {"type: f32, triangular: lower", "must be square, not 10 by 200"},
      {"type: f32, sizes: {m: 4, n: 4}, triangular: lower, beta: 1", "'beta' is wrong"},
      {"type: f32, sizes: {m: 4, n: 4}, triangular: lower, in_place: true, d: {offset: 1}", "B overlaps D"},
      {"sparse: {pattern: stencil}", "needs 'nonzeros', 'per_row' or 'file'"},
      {"sparse: {nonzeros: 1, per_row: 1}", "cannot be given together"},
      {"sparse: {file: absent.mtx}", "absent.mtx"},
      {"windows: {a: [{position: n, tap: r}]}", "position 'n'"},
      {"windows: {a: [{position: m, tap: r, stride: 0}]}", "must be positive"},
      {"gate: k", "has the extent 200, not 2"},
      {"epilogue: d = acc +", "column 10"},
      {"epilogue: d = acc + u, tensors: {u: k}", "index 'k'"},
      {"tensors: {u: n}", "there is none"}};
  for (const auto& [keys, cause] : mistakes) {
    expect_refused(spec_with(keys), cause);
    expect_refused(spec_with(keys), "file:4: ");
  }
}

TEST(Operations, CountOnlyTheWorkThatIsAsked) {
  const auto expect_work = [](const std::string& keys, double products, double bytes) {
    const Case item = case_with(keys);
    EXPECT_DOUBLE_EQ(flops_of(item), 2 * products) << keys;
    EXPECT_DOUBLE_EQ(rates_of(item, 1e-3).gigabytes_per_s.value_or(0), bytes) << keys;
  };
  expect_work("contraction: 'mk,gnk->mn', ragged: {index: m, groups: g, ends: [1, 5]}", 10000, 2000 + 8000 + 100 + 8);
  expect_work("gather: {a: {index: m, extent: 1000}}", 20000, 4000 + 4000 + 200 + 40);
  expect_work("triangle: lower, beta: 1", 10000, 4000 + 4000 + 100 + 100);
  expect_work("type: f32, sizes: {m: 4, n: 3}, triangular: lower", 24, 32 + 48 + 48);
  expect_work("sparse: {nonzeros: 7}", 70, 14 + 4000 + 200 + 44 + 28);
  expect_work("types: {a: f16, b: packed_i4}, block_scales: {b: {n: 1}}", 20000, 4000 + 1280 + 200 + 40);
  expect_work("members: [{sizes: {k: 1}}, {sizes: {m: 1, k: 2}}]", 120, 240 + 64);
}

TEST(Operations, SurviveALibrarysLine) {
  for (Case item : read_specs({operation_cases})) {
    Conditions promised;
    promised.alignment_bytes[item.problem.operands().back()] = 8;
    Problem problem;
    Conditions conditions;
    parse_problem(problem_text(item.problem, promised), problem, conditions);
    if (auto& epilogue = item.problem.epilogue) std::erase(epilogue->text, ' ');
    EXPECT_EQ(problem, item.problem) << item.name;
    EXPECT_EQ(conditions, promised) << item.name;
  }
}

// Or a plan with the default options would miss what was tuned from a spec, whose arrays are aligned.
TEST(Operations, AreTheSameProblemAtAnyAlignmentOfTheirScalesAndIndices) {
  Conditions aligned;
  aligned.alignment_bytes.fill(16);
  for (const Case& item : read_specs({operation_cases})) {
    const auto key_under = [&](const Conditions& conditions) {
      return exact_key(canonical_form(item.problem, conditions), item.problem.compute);
    };
    EXPECT_EQ(key_under({}), key_under(aligned)) << item.name;
  }
}

class OperationsCommand : public CommandTest {
 protected:
  std::vector<Case> read_matrix(const std::string& text, const std::string& sizes = "n: 2") {
    write("a.mtx", text);
    return read_specs(
        {write("spec.yaml",
               "problems: [{contraction: 'mk,kn->mn', type: f32, sparse: {file: a.mtx}, sizes: {" + sizes + "}}]")});
  }

  std::string refusal_of(const std::string& text, const std::string& sizes = "n: 2") try {
    read_matrix(text, sizes);
    return "accepted";
  } catch (const Error& error) {
    return error.what();
  }
};

TEST(Operations, CanBeWordsOfACommandLine) {
  expect_problems(
      read_specs({"m=4", "k=2", "triangle=upper", "epilogue=x = acc * u; d = max(x, 1)", "tensors.u=n"}),
      "- {gemm: {m: 4, n: 4, k: 2}, type: f32, triangle: upper, epilogue: 'x=acc*u;d=max(x,1)', tensors: {u: n}}");
}

TEST_F(OperationsCommand, ReadsMatrixMarketFilesBesideTheSpec) {
  const auto expect_pattern = [&](const std::string& text, const Numbers& row_starts, const Numbers& columns) {
    const Case item = read_matrix("%%MatrixMarket matrix coordinate " + text).at(0);
    EXPECT_EQ(item.contents.matrix->row_starts, row_starts) << text;
    EXPECT_EQ(item.contents.matrix->columns, columns) << text;
    EXPECT_EQ(item.problem.structure.nonzeros, std::ssize(columns));
    EXPECT_EQ(describe(parse_spec(gemmsmith("list --json - " + path("spec.yaml")).out, "listed")), describe({item}));
  };
  expect_pattern("real general\n% a comment\n3 4 3\n3 4 1.5\n1 2 -1e3\n3 1 0\n", {0, 1, 1, 3}, {1, 0, 3});
  expect_pattern("pattern symmetric\r\n3 3 2\r\n3 1\r\n2 2", {0, 1, 2, 3}, {2, 1, 0});
  expect_pattern("integer skew-symmetric\n2 2 1\n2 1 7\n", {0, 1, 2}, {1, 0});
  expect_pattern("complex hermitian\n2 2 2\n1 1 1 0\n2 1 7 1\n", {0, 2, 3}, {0, 1, 0});
  expect_pattern("real general\n2 2 0\n", {0, 0, 0}, {});
}

TEST_F(OperationsCommand, NamesWhatIsWrongInAMatrixMarketFile) {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  EXPECT_PRED2(contains, refusal_of(banner + "3 4 2\n1 1 1\n2 5 1\n"), "a.mtx:4: column 5 is outside 1 to 4");
  EXPECT_PRED2(contains, refusal_of(banner + "3 4 1\n0 1 1\n"), "a.mtx:3: row 0 is outside 1 to 3");
  EXPECT_PRED2(contains, refusal_of(banner + "3 4 2\n1 1 1\n"), "has 1 entries, but states 2");
  EXPECT_PRED2(contains, refusal_of(banner + "3 4 1\n1 1 1\n2 2 1\n"), "has 2 entries, but states 1");
  EXPECT_PRED2(contains, refusal_of(banner + "3 4 1\n1 1 1\n", "m: 5, n: 1"), "is 3 by 4, but 'sizes' makes A 5 by 4");
  EXPECT_PRED2(contains, refusal_of("%%MatrixMarket matrix array real general\n1 1\n1\n"), "coordinate");
  EXPECT_PRED2(contains, refusal_of(""), "spec.yaml:1: ");
}

TEST_F(OperationsCommand, RecordingsReadBackAsTheSameProblems) {
  std::set<std::string> run;
  std::set<std::string> recorded;
  for (const char* options : {"--filter list-own-strides --filter trsm-one",
                              "--solution plain --filter '*-ragged' --filter '*-hermitian' --filter sparse-stencil "
                              "--filter '*-2d-strided' --filter gate-kept --filter '*-i4-zeros'"}) {
    const Output output = gemmsmith("run " + operation_cases + " --device host --json - " + options,
                                    "GEMMSMITH_RECORD=" + path("record.json"));
    ASSERT_EQ(output.status, 0) << output.err;
    const nlohmann::json results = nlohmann::json::parse(output.out);
    for (const nlohmann::json& result : results["problems"]) {
      EXPECT_TRUE(result.contains("operation"));
      run.insert(problem_text(parse_spec("problems: [" + result["problem"].dump() + "]", "result").at(0).problem, {}));
    }
    for (const Case& item : read_specs({path("record.json")})) recorded.insert(problem_text(item.problem, {}));
  }
  EXPECT_EQ(run.size(), 10);
  EXPECT_EQ(recorded, run);
}

}  // namespace
}  // namespace gemmsmith::client
