// The harness on the further operations, with a stand-in in place of the kernels.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "client/harness/buffer_sets.hpp"
#include "client/harness/contents.hpp"
#include "client/harness/validator.hpp"
#include "client/spec/reader.hpp"
#include "tests/harness/operation_stand_in.hpp"
#include "tests/harness/stand_in.hpp"

namespace gemmsmith::harness {
namespace {

using testing::HasSubstr;

/// What the first fill that finds a fault says.
std::string verdict_on(const client::Case& the_case, Fault fault = Fault::none) {
  const std::unique_ptr<Testbed> testbed = open_host_testbed();
  for (const Fill fill : {Fill::integers, Fill::random}) {
    const Verdict verdict = Validator(*testbed, the_case, fill).judge(operation_stand_in(the_case, fault));
    if (!verdict.passed()) return verdict.fault;
  }
  return "";
}

std::string verdict_on(const std::string& keys, Fault fault = Fault::none) { return verdict_on(case_of(keys), fault); }

/// The stand-in passes without the fault, and with it fails in these words.
void expect_caught(const std::string& keys, Fault fault, const std::string& words) {
  EXPECT_EQ(verdict_on(keys), "") << keys;
  EXPECT_THAT(verdict_on(keys, fault), HasSubstr(words)) << keys;
}

TEST(Operations, ARightResultPassesEverySmallCase) {
  int count = 0;
  for (const client::Case& the_case : client::read_specs({"tests/cases/operations.yaml"})) {
    double products = 1;
    for (const auto& [label, extent] : the_case.problem.extents) products *= static_cast<double>(extent);
    if (products > 50000) continue;
    EXPECT_EQ(verdict_on(the_case), "") << the_case.name;
    ++count;
  }
  EXPECT_GT(count, 70);
}

TEST(Operations, FaultsInRaggedGroupsFail) {
  const std::string rows =
      "contraction: 'mk,gnk->mn', sizes: {m: 9, n: 3, k: 5}, type: bf16, ragged: {index: m, groups: g, ends: [2, 2, "
      "7]}";
  expect_caught(rows, Fault::moves_group_boundary, "D[n=2, m=2] of group 2 is");
  expect_caught(rows, Fault::writes_past_last_end, "outside D's elements");
  const std::string sums =
      "contraction: 'km,kn->gmn', sizes: {m: 4, n: 3, k: 9}, type: f32, ragged: {index: k, groups: g, ends: [2, 2, 7]}";
  expect_caught(rows + ", block_scales: {a: {g: 1}}", Fault::uses_first_scale, "of group 2");
  expect_caught(sums, Fault::moves_group_boundary, "should be exactly");
  expect_caught(sums, Fault::multiplies_past_last_end_by_zero, "of group 2 is nan");
}

TEST(Operations, FaultsInGathersAndWindowsFail) {
  const std::string gather =
      "contraction: 'mk,nk->mn', sizes: {m: 150, n: 2, k: 3}, type: f16, gather: {a: {index: m, extent: 9, type: i64}}";
  expect_caught(gather, Fault::clamps_places, "should be exactly 0");
  expect_caught(gather, Fault::truncates_places, "should be exactly 0");
  expect_caught(
      "contraction: 'bwc,orc->bwo', sizes: {b: 2, w: 5, c: 2, o: 3, r: 3}, type: bf16, windows: {a: [{position: w, "
      "tap: r, extent: 5, padding: 1}]}",
      Fault::reads_padding, "w=4, b=0] is");
}

TEST(Operations, FaultsInListsFail) {
  const std::string member = "{sizes: {m: 4, n: 8, k: 3}}";
  for (const char* device_pointers : {"false", "true"}) {
    const std::string list = fmt::format(
        "contraction: 'mk,kn->mn', type: f64, members: [{0}, {0}, {0}], device_pointers: {1}", member, device_pointers);
    expect_caught(list, Fault::skips_last_member, "32 of 96 values are wrong: D[n=7, m=3] of member 2 is nan");
    expect_caught(list, Fault::overruns_member, "1 bytes outside D's elements");
    expect_caught(list, Fault::reuses_first_members_a, "of member 2");
  }
}

TEST(Operations, FaultsInScalesAndPackedWeightsFail) {
  const std::string product = "contraction: 'mk,nk->mn', sizes: {m: 3, n: 5, k: 200}, ";
  for (const char* types : {"type: e4m3", "types: {a: i8, b: i8, d: f16}", "types: {a: bf16, b: packed_i4}",
                            "types: {a: f16, b: packed_i8}", "types: {a: f16, b: packed_e4m3}"}) {
    const std::string scaled = product + types + ", block_scales: {b: {n: 1, k: 64}}";
    expect_caught(scaled, Fault::uses_first_scale, "should be exactly");
    EXPECT_THAT(verdict_on(scaled, Fault::drops_last_term), HasSubstr("should be exactly")) << types;
  }
  const std::string packed =
      product + "types: {a: bf16, b: packed_i4}, block_scales: {b: {n: 1}}, zeros: {b: {n: 1, k: 32}}";
  expect_caught(packed, Fault::ignores_zeros, "should be exactly");
  expect_caught(packed, Fault::swaps_nibbles, "should be exactly");
  expect_caught(product + "type: f32, block_scales: {a: {m: 1}}", Fault::keeps_few_bits, "random fill");
}

TEST(Operations, FaultsInTriangularOutputsFail) {
  const std::string update = "contraction: 'mk,nk->mn', sizes: {m: 5, n: 5, k: 3}, type: c64, beta: 2, ";
  expect_caught(update + "triangle: lower", Fault::writes_other_triangle, "outside D's elements");
  expect_caught(update + "triangle: {uplo: upper, hermitian: true}, in_place: true", Fault::keeps_imaginary_diagonal,
                ".imag is");
}

TEST(Operations, FaultsInTriangularMatricesFail) {
  for (const char* solve : {"false", "true"}) {
    const auto keys = [&](int order, const char* rest) {
      return fmt::format(
          "contraction: 'mk,kn->mn', sizes: {{m: {0}, k: {0}, n: 2}}, in_place: true, triangular: {{solve: {1}, {2}",
          order, solve, rest);
    };
    expect_caught(keys(6, "uplo: upper}, type: c128, a: {conj: true}"), Fault::reads_other_triangle, "is nan");
    expect_caught(keys(6, "uplo: lower, unit: true}, type: f64"), Fault::reads_unit_diagonal, "is nan");
    expect_caught(keys(200, "uplo: lower}, type: f32"), Fault::drops_last_term, "m=199] is");
    EXPECT_THAT(verdict_on(keys(200, "uplo: lower}, type: f32"), Fault::keeps_few_bits), HasSubstr("within"));
  }
  expect_caught(
      "contraction: 'mk,kn->mn', sizes: {m: 4, k: 4, n: 2}, type: f32, in_place: true, triangular: {uplo: lower}",
      Fault::overwrites_b_too_early, "should be exactly");
}

TEST(Operations, ASolveStaysFiniteWhenItIsTimedInPlace) {
  const std::unique_ptr<Testbed> testbed = open_host_testbed();
  for (const char* solve : {"false", "true"}) {
    client::Case timed =
        case_of(fmt::format("contraction: 'mk,kn->mn', sizes: {{m: 6, k: 6, n: 1}}, type: f32, alpha: 3, in_place: "
                            "true, triangular: {{uplo: lower, solve: {}}}",
                            solve));
    const BufferSets sets(*testbed, {.l2_bytes = 64, .memory_bytes = 1 << 20}, timed, 0);
    const Call& call = sets.calls().back();
    timed.alpha = *static_cast<const float*>(call.alpha);
    const float before = std::abs(static_cast<const float*>(call.b)[5]);
    const Contender contender = operation_stand_in(timed);
    for (int i = 0; i < 1000; ++i) contender.run(call);
    EXPECT_NEAR(std::abs(static_cast<const float*>(call.b)[5]), before, 0.01);
  }
}

TEST(Operations, FaultsInSparseProductsFail) {
  for (const char* pattern : {"uniform", "stencil", "power-law"}) {
    const std::string keys = fmt::format(
        "contraction: 'mk,kn->mn', sizes: {{m: 64, k: 64, n: 2}}, type: f32, sparse: {{nonzeros: 500, pattern: {}}}",
        pattern);
    expect_caught(keys, Fault::drops_repeated_columns, "should be exactly");
    EXPECT_THAT(verdict_on(keys, Fault::skips_empty_rows), HasSubstr("is nan but should be exactly 0"));
    EXPECT_THAT(verdict_on(keys, Fault::keeps_few_bits), HasSubstr("random fill"));
  }
}

TEST(Operations, SeededPatternsHaveTheirCountAndShape) {
  const auto longest_row = [](const char* name) {
    const auto pattern =
        pattern_of(case_of(fmt::format("contraction: 'mk,kn->mn', sizes: {{m: 1000, k: 900, n: 1}}, type: f32, sparse: "
                                       "{{nonzeros: 7001, pattern: {}}}",
                                       name)));
    const std::vector<i64>&starts = pattern->row_starts, &columns = pattern->columns;
    EXPECT_EQ(starts.front(), 0);
    EXPECT_EQ(starts.back(), 7001);
    EXPECT_EQ(columns.size(), 7001U);
    EXPECT_THAT(columns, testing::Each(testing::AllOf(testing::Ge(0), testing::Lt(900))));
    std::set<i64> lengths;
    for (std::size_t row = 0; row < 1000; ++row) lengths.insert(starts.at(row + 1) - starts[row]);
    EXPECT_EQ(*lengths.begin(), 0);
    return *lengths.rbegin();
  };
  EXPECT_EQ(longest_row("uniform"), 8);
  EXPECT_EQ(longest_row("stencil"), 8);
  EXPECT_GT(longest_row("power-law"), 100);
}

TEST(Operations, FaultsInGatesAndEpiloguesFail) {
  expect_caught("contraction: 'mk,gnk->mn', sizes: {g: 2, m: 3, n: 4, k: 9}, type: f16, gate: g, activation: silu",
                Fault::swaps_gate, "D[");
  const std::string product = "contraction: 'mk,nk->mn', sizes: {m: 12, n: 12, k: 2}, ";
  const std::string kept =
      product + "type: bf16, epilogue: 'pre = acc / 3; d = pre - acc / 3 + u', tensors: {pre: mn, u: n}";
  expect_caught(kept, Fault::skips_further_outputs, "pre[n=11, m=11] is nan");
  expect_caught(kept, Fault::overruns_further_outputs, "outside pre's elements");
  expect_caught(product +
                    "types: {a: f16, b: f16, d: f32}, epilogue: 'pre = acc / 3; d = pre', tensors: {pre: {indices: mn, "
                    "type: f16}}",
                Fault::rereads_rounded_outputs, "D[");
  expect_caught(product + "type: f32, epilogue: 'd = gelu(acc)'", Fault::takes_tanh_for_erf, "within");
  expect_caught(product + "type: f32, epilogue: 'd = acc < u', tensors: {u: mn}", Fault::makes_less_inclusive,
                "should be exactly 0");
  expect_caught(product + "type: f64, epilogue: 'd = round(acc * 0.5)'", Fault::rounds_ties_up, "should be exactly");
}

TEST(Operations, StepsPolesAndOverflowsPassYetLeaveALostTermVisible) {
  for (const char* text :
       {"d = floor(acc * 4096) + round(acc * 8192) + u", "d = where(acc * 0.1 > u * 0.1, acc, -acc)", "d = u / acc",
        "d = log(acc) + sqrt(-u)", "d = exp(acc * 9) + u", "d = acc / (u * u + exp(-acc))"}) {
    for (const char* type : {"f32", "f64"}) {
      const std::string keys = fmt::format(
          "contraction: 'mk,nk->mn', sizes: {{m: 24, n: 24, k: 9}}, type: {}, alpha: 0.3, epilogue: '{}', tensors: "
          "{{u: mn}}",
          type, text);
      expect_caught(keys, Fault::drops_last_term, "wrong");
    }
  }
}

}  // namespace
}  // namespace gemmsmith::harness
