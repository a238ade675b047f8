// Every test here runs on the host device, and on a GPU where there is one.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "client/harness/evaluation.hpp"
#include "client/harness/harness.hpp"
#include "client/harness/reference.hpp"
#include "client/harness/validator.hpp"
#include "client/spec/reader.hpp"
#include "tests/harness/stand_in.hpp"

namespace gemmsmith::harness {
namespace {

class Validation : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      handle_.emplace(GetParam());
    } catch (const api::Error& error) {
      if (error.status() != GEMMSMITH_NO_DEVICE) throw;
      GTEST_SKIP() << error.what();
    }
    testbed_ = open_testbed(handle_->device());
  }

  [[nodiscard]] bool is_gpu() const { return handle_->device().is_gpu != 0; }

  /// What the first fill that finds a fault says.
  std::string fault_of(const client::Case& the_case, const Contender& contender) {
    const Verdict first = Validator(*testbed_, the_case, Fill::integers).judge(contender);
    return first.passed() ? Validator(*testbed_, the_case, Fill::random).judge(contender).fault : first.fault;
  }

  std::string fault_of(const std::string& keys, const Habits& habits = {}) {
    return fault_of(case_of(keys), stand_in(*testbed_, case_of(keys), habits));
  }

  /// A right result, and then one byte overwritten.
  Contender vandal(const client::Case& the_case, const std::function<const void*(const Call&)>& base,
                   i64 offset_bytes) {
    const auto run = [this, base, offset_bytes, honest = stand_in(*testbed_, the_case)](const Call& call) {
      honest.run(call);
      testbed_->set_bytes(static_cast<std::byte*>(const_cast<void*>(base(call))) + offset_bytes, 0x11, 1);
    };
    return {"vandal", run, 64};
  }

  std::optional<api::Handle> handle_;
  std::unique_ptr<Testbed> testbed_;
};

INSTANTIATE_TEST_SUITE_P(Devices, Validation, testing::Values("host", "cuda"),
                         [](const auto& info) { return std::string(info.param); });

testing::AssertionResult says(const std::string& text, const std::string& words) {
  if (text.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << text << "' does not say '" << words << "'";
}

TEST_P(Validation, TheReferenceMatchesSumsWorkedByHand) {
  // conj(A) is [1-2i, 3+i] and B is [2+i, -1+4i], so the sum is (4-3i) + (-7+11i) = -3+8i.
  // Times alpha = 2i that is -16-6i, and beta * C = (1-i)(5+2i) = 7-3i.
  const Geometry geometry(case_of("contraction: 'k,k->', sizes: {k: 2}, type: c128, alpha: [0, 2], beta: [1, -1]"));
  const std::array<double, 12> numbers{1, 2, 3, -1, 2, 1, -1, 4, 5, 2};
  const Memory memory = testbed_->allocate(sizeof numbers);
  testbed_->upload(memory.get(), numbers.data(), sizeof numbers);
  auto* start = reinterpret_cast<double*>(memory.get());
  Tables tables(*testbed_);
  const Space outputs = tables.space_of(geometry.outputs), terms = tables.space_of(geometry.terms);
  tables.ready();
  const Factors factors{{Type::c128, start}, {Type::c128, start + 4}, true, false};
  const Slices slices{terms, 1, 2, 2, start + 10};

  for (const bool tiled : {false, true}) {
    if (tiled) testbed_->run(TiledSumPass{factors, outputs, outputs, outputs, slices});
    if (!tiled) testbed_->run(DirectSumPass{factors, outputs, slices}, 1);
    EXPECT_EQ(testbed_->fetch(start + 10), -3);
    EXPECT_EQ(testbed_->fetch(start + 11), 8);
    testbed_->run(
        ScalePass{
            {Type::c128, start + 8}, {}, outputs, geometry.alpha, geometry.beta, Activation::none, 1, slices.sums},
        1);
    EXPECT_EQ(testbed_->fetch(start + 10), -9);
    EXPECT_EQ(testbed_->fetch(start + 11), -9);
  }
}

TEST_P(Validation, TheCpuCatchesAWrongReference) {
  for (const int k : {8, 100000}) {
    const client::Case gemm = case_of(fmt::format("gemm: {{m: 3, n: 3, k: {}}}, type: f32", k));
    const Dissection dissection(gemm, Fill::random, 0);
    const Memory zeros = testbed_->allocate(12 * k);
    testbed_->set_bytes(zeros.get(), 0, 12 * k);
    const Elements unfilled{Type::f32, zeros.get()};
    const Sources sources{{unfilled, unfilled}, {dissection.spec.values[operand_a], dissection.spec.values[operand_b]}};
    EXPECT_THROW(compute_reference(*testbed_, dissection.pieces, sources), Error);
  }
}

TEST(SpotCheck, LooksEitherSideOf2To31And2To32) {
  constexpr i64 count = 600'000, stride = 1 << 13;
  const Dissection dissection(
      case_of(fmt::format("contraction: 'm,->m', sizes: {{m: {}}}, type: f32, a: {{strides: [{}]}}", count, stride)),
      Fill::integers, 0);
  const FillSpec& spec = dissection.spec;
  std::vector<double> results(count);
  for (i64 m = 0; m < count; ++m) {
    results[m] = spec.values[operand_a].at(m * stride, 0) * spec.values[operand_b].at(0, 0);
  }
  const std::unique_ptr<Testbed> testbed = open_host_testbed();
  const Sources sources{.values = {spec.values[operand_a], spec.values[operand_b]}};
  const SpotCheck check{*testbed, dissection.pieces.at(0), sources};
  EXPECT_NO_THROW(check.check_results(results.data()));
  for (const i64 boundary : {i64{1} << 29, i64{1} << 30, i64{1} << 31, i64{1} << 32}) {  // the first two are in bytes
    for (const i64 m : {boundary / stride - 1, boundary / stride}) {
      results[m] += 1;
      EXPECT_THROW(check.check_results(results.data()), Error) << "offset " << m * stride;
      results[m] -= 1;
    }
  }
}

TEST_P(Validation, ARightResultPassesEveryEdgeCase) {
  for (const client::Case& the_case : client::read_specs({"tests/cases/edge.yaml"})) {
    if (size_of(Geometry(the_case).outputs) > 100000) continue;
    EXPECT_EQ(fault_of(the_case, stand_in(*testbed_, the_case)), "") << the_case.name;
  }
}

TEST_P(Validation, ARightResultPassesInEveryTypeThroughTilesAndSlices) {
  for (const char* types : {"type: f16", "type: f32", "type: f64", "type: c64, a: {conj: true}", "type: i8",
                            "type: c128, b: {conj: true}", "types: {a: bf16, b: bf16, c: f32, d: bf16}",
                            "types: {a: e4m3, b: e5m2, d: e4m3}", "types: {a: e4m3fnuz, b: e5m2fnuz, d: e5m2fnuz}"}) {
    for (const char* sizes : {"{x: 5, m: 14, n: 35, b: 2, k: 3, l: 7}", "{x: 2, m: 5, n: 27, b: 1, k: 41, l: 13}"}) {
      const auto keys = fmt::format("contraction: 'xkbml,lnkb->mbnx', sizes: {}, alpha: 3, beta: -2, {}", sizes, types);
      EXPECT_EQ(fault_of(keys), "") << keys;
    }
  }
}

TEST_P(Validation, TheBoundAllowsForTruncationAndForRepeatedProducts) {
  EXPECT_EQ(fault_of("gemm: {m: 3, n: 3, k: 300000}, types: {a: f16, b: f16, d: f32}", {.truncates = true}), "");
  const std::string repeated =
      "contraction: 'mk,kn->mn', sizes: {m: 6, n: 6, k: 20000}, a: {strides: [1, 0]}, "
      "b: {strides: [0, 1]}, ";
  EXPECT_EQ(fault_of(repeated + "type: f32"), "");
  EXPECT_EQ(fault_of(repeated + "type: f16", {.truncates = true}), "");
}

TEST_P(Validation, ADroppedTermFails) {
  for (const char* keys : {"gemm: {m: 9, n: 7, k: 64}, type: bf16", "gemm: {m: 1, n: 1, k: 262147}, type: f16",
                           "gemm: {m: 4, n: 4, k: 14336}, type: bf16", "gemm: {m: 2, n: 2, k: 50}, type: i8"}) {
    EXPECT_TRUE(says(fault_of(keys, {.terms_dropped = 1}), "should be exactly")) << keys;
  }
}

TEST(ValidationOnRdna, AllowsInexactSumsOfIntegersButNoLostTerm) {
  const std::unique_ptr<Testbed> testbed = open_host_testbed();
  const auto passes = [&](const char* arch, const std::string& keys, const Habits& habits) {
    const gemmsmith_device_info device{.arch = arch, .is_gpu = 1};
    const client::Case gemm = case_of(keys);
    const Evaluation evaluation{*testbed, device, gemm, {.timing = false}};
    return evaluation.run({{stand_in(*testbed, gemm, habits)}}).outcomes.at(0).status == Status::passed;
  };
  for (const int k : {2, 64, 2048}) {
    for (const char* types : {"{a: f16, b: f16, d: f32}", "{a: bf16, b: bf16, d: bf16}"}) {
      const std::string keys = fmt::format("gemm: {{m: 5, n: 3, k: {}}}, types: {}", k, types);
      for (const char* arch : {"gfx1100", "gfx1201"}) {
        EXPECT_TRUE(passes(arch, keys, {.errs_downwards = true})) << arch << ", " << keys;
        EXPECT_FALSE(passes(arch, keys, {.terms_dropped = 1})) << arch << ", " << keys;
      }
    }
  }
  EXPECT_FALSE(
      passes("gfx942", "gemm: {m: 9, n: 7, k: 64}, types: {a: f16, b: f16, d: f32}", {.errs_downwards = true}));
  EXPECT_FALSE(passes("gfx1100", "gemm: {m: 9, n: 7, k: 64}, type: f32", {.errs_downwards = true}));
}

TEST_P(Validation, AnUnwrittenElementFails) {
  const std::string gemm = "gemm: {m: 5, n: 4, k: 3}, type: f32";
  EXPECT_TRUE(says(fault_of(gemm, {.skips_last_output = true}), "1 of 20 values are wrong: D[m=4, n=3] is nan"));
  EXPECT_TRUE(says(fault_of(gemm + ", beta: 1, in_place: true", {.skips_last_output = true}), "D[m=4, n=3]"));
}

TEST_P(Validation, ReadingCWhenBetaIsZeroFails) {
  EXPECT_TRUE(says(fault_of("gemm: {m: 5, n: 4, k: 3}, type: f16", {.always_reads_c = true}), "is nan"));
  EXPECT_TRUE(
      says(fault_of("gemm: {m: 5, n: 4, k: 3}, type: f16, in_place: true", {.always_reads_c = true}), "is nan"));
}

TEST_P(Validation, ReadingAGapFails) {
  const client::Case padded = case_of("gemm: {m: 5, n: 4, k: 3, lda: 8}, type: f32");
  EXPECT_TRUE(says(fault_of(padded, stand_in(*testbed_, case_of("gemm: {m: 5, n: 4, k: 3}, type: f32"))), "is nan"));
}

TEST_P(Validation, Tf32FailsUnlessItWasAskedFor) {
  for (const int k : {1, 64, 16384}) {
    const std::string gemm = fmt::format("gemm: {{m: 6, n: 6, k: {}}}, ", k);
    EXPECT_TRUE(says(fault_of(gemm + "type: f32", {.cuts_inputs_to_tf32 = true}), "random fill")) << k;
    EXPECT_EQ(fault_of(gemm + "types: {a: f32, b: f32, d: f32, compute: tf32}", {.cuts_inputs_to_tf32 = true}), "");
  }
}

TEST_P(Validation, SixteenBitPartialSumsFail) {
  for (const int k : {64, 1024, 8192, 65536}) {
    for (const auto& [name, type] : {std::pair("f16", Type::f16), std::pair("bf16", Type::bf16)}) {
      const int side = k < 10000 ? 16 : 6;
      const std::string gemm = fmt::format("gemm: {{m: {0}, n: {0}, k: {1}}}, type: {2}", side, k, name);
      EXPECT_TRUE(says(fault_of(gemm, {.splits = 2, .split_type = type}), "wrong")) << gemm;
    }
  }
  EXPECT_EQ(fault_of("gemm: {m: 8, n: 8, k: 1024}, type: f16", {.splits = 2, .split_type = Type::f32}), "");
}

TEST_P(Validation, AWriteOutsideDFails) {
  const client::Case padded = case_of("gemm: {m: 5, n: 4, k: 3, ldc: 6}, type: f32");
  for (const i64 offset_bytes : {-1, 20, 23, 92, 4000}) {
    EXPECT_TRUE(says(fault_of(padded, vandal(padded, &Call::d, offset_bytes)),
                     fmt::format("outside D's elements were written, the last at byte offset {} ", offset_bytes)));
  }
  EXPECT_TRUE(says(fault_of(padded, vandal(padded, &Call::workspace, 64)), "past the workspace"));
  EXPECT_EQ(fault_of(padded, vandal(padded, &Call::workspace, 63)), "");
}

TEST_P(Validation, AModifiedInputFails) {
  const client::Case gemm = case_of("gemm: {m: 5, n: 3, k: 3, lda: 7}, type: f16, beta: 1");
  EXPECT_TRUE(says(fault_of(gemm, vandal(gemm, &Call::a, 10)), "A or the memory"));
  EXPECT_TRUE(says(fault_of(gemm, vandal(gemm, &Call::b, 17)), "B or the memory"));
  EXPECT_TRUE(says(fault_of(gemm, vandal(gemm, &Call::c, 0)), "C or the memory"));
}

TEST_P(Validation, AFaultDoesNotSpoilTheNextContender) {
  const client::Case gemm = case_of("gemm: {m: 5, n: 4, k: 3, ldc: 6}, type: f32, beta: 2, in_place: true");
  Validator validator(*testbed_, gemm, Fill::random);
  for (const Contender& culprit : {vandal(gemm, &Call::a, 3), vandal(gemm, &Call::d, 20)}) {
    EXPECT_FALSE(validator.judge(culprit).passed());
    EXPECT_EQ(validator.judge(stand_in(*testbed_, gemm)).fault, "");
    EXPECT_EQ(validator.judge(stand_in(*testbed_, gemm)).fault, "");
  }
}

TEST_P(Validation, WhatIsNotReadIsNullOnceAndNaNOnce) {
  const client::Case gemm = case_of("gemm: {m: 2, n: 2, k: 2}, type: f32, alpha: 0, a: {offset: 3}");
  const auto look_for_null = [&](const Call& call) {
    EXPECT_TRUE(call.a == nullptr && call.b == nullptr && call.c == nullptr);
    EXPECT_EQ(testbed_->fetch(static_cast<const u64*>(call.workspace)), ~u64{0});
  };
  const auto look_for_nan = [&](const Call& call) {
    EXPECT_EQ(reinterpret_cast<u64>(call.a) % 256, 12U);
    for (const void* operand : {call.a, call.b, call.c, static_cast<const void*>(call.d)}) {
      EXPECT_TRUE(is_nan(testbed_->fetch(static_cast<const float*>(operand))));
    }
  };
  EXPECT_FALSE(Validator(*testbed_, gemm, Fill::integers).judge({"", look_for_null, 8}).passed());
  EXPECT_FALSE(Validator(*testbed_, gemm, Fill::random).judge({"", look_for_nan, 8}).passed());
}

TEST_P(Validation, TheHarnessReportsOnEachSolutionInOrder) {
  Harness harness(*handle_);
  const client::Case gemm = case_of("gemm: {m: 33, n: 20, k: 17, lda: 40}, type: f32, beta: 0.5");
  const Report report = harness.run(gemm, {"plain", "no-such-family", "plain"}, {.baseline = true, .budget_ms = 5});
  ASSERT_EQ(report.outcomes.size(), 3U);
  for (const Outcome& outcome : {report.outcomes[0], report.outcomes[2]}) {
    EXPECT_EQ(outcome.status, Status::passed) << outcome.reason;
    EXPECT_GT(outcome.error, 0);
    EXPECT_EQ(outcome.time_us.has_value(), is_gpu());
  }
  EXPECT_EQ(report.outcomes[1].solution, "no-such-family");
  EXPECT_EQ(report.outcomes[1].status, Status::skipped);
  EXPECT_EQ(report.outcomes[1].error_kind, ErrorKind::invalid_argument);
  EXPECT_NE(report.baseline.time_us.has_value(), !report.baseline.reason.empty());
}

TEST_P(Validation, WhatCannotFitIsSkipped) {
  Harness harness(*handle_);
  const Report report = harness.run(case_of("gemm: {m: 2, n: 2, k: 2, lda: 9000000000000}, type: f32"), {"plain"});
  EXPECT_EQ(report.outcomes.at(0).status, Status::skipped);
  EXPECT_EQ(report.outcomes.at(0).error_kind, ErrorKind::out_of_memory);
}

TEST_P(Validation, TheVendorsResultIsRightInEveryFormOfGemm) {
  if (!is_gpu()) GTEST_SKIP() << "the host device has no baseline";
  Harness harness(*handle_);
  for (const char* keys :
       {"gemm: {m: 65, n: 33, k: 47, transa: T, batch: 3, stride_b: 0}, type: bf16, a: {offset: 1}",
        "gemm: {m: 40, n: 24, k: 16, transb: C}, type: c64, alpha: [1, 2], beta: 1, c: {strides: [1, 48, 0]}",
        "contraction: 'xyk,nk->xyn', sizes: {x: 4, y: 8, n: 32, k: 64}, type: e4m3",
        "contraction: 'mk,nk->mn', sizes: {m: 64, n: 32, k: 64}, type: i8",
        "contraction: 'mk,k->m', sizes: {m: 50, k: 60}, type: f64, beta: 2, in_place: true"}) {
    const Report report = harness.run(case_of(keys), {"plain"}, {.baseline = true, .budget_ms = 3});
    if (says(report.baseline.reason, "not found") || says(report.baseline.reason, "built without")) {
      GTEST_SKIP() << report.baseline.reason;
    }
    EXPECT_TRUE(report.baseline.time_us) << keys << ": " << report.baseline.reason;
  }
}

TEST_P(Validation, TheVendorRunsEachOperationThatItHas) {
  if (!is_gpu()) GTEST_SKIP() << "the host device has no baseline";
  Harness harness(*handle_);
  const std::string square = "sizes: {m: 64, n: 64, k: 64}, contraction: ";
  const std::vector<std::pair<std::string, std::string>> names{
      {square + "'mk,kn->mn', type: f64, triangular: {uplo: lower, solve: true}, in_place: true", "cuBLAS TRSM"},
      {square + "'mk,nk->nm', type: c64, triangular: {uplo: upper, unit: true}, alpha: 2", "cuBLAS TRMM"},
      {square + "'mk,nk->mn', type: f32, triangle: lower, beta: 1", "cuBLAS SYRK on one input (in place)"},
      {square + "'mk,kn->mn', type: f32, sparse: {nonzeros: 300}", "cuSPARSE"},
      {square + "'mk,gnk->mn', type: bf16, ragged: {index: m, groups: g, ends: [7, 7, 60]}", "cuBLAS loop"},
      {square + "'km,kn->gmn', type: bf16, ragged: {index: k, groups: g, ends: [7, 7, 60]}", "cuBLAS loop"},
      {square + "'mk,nk->mn', types: {a: f16, b: packed_i4}", "(bare product on 16-bit weights)"},
      {"contraction: 'mk,kn->mn', type: f64, members: {count: 2000, largest: 9, seed: 1}", "cuBLAS grouped"},
      {"contraction: 'mk,kn->mn', type: c64, members: {count: 9, largest: 9, seed: 1}, device_pointers: true",
       "cuBLAS loop"}};
  for (const auto& [keys, name] : names) {
    const Report report = harness.run(case_of(keys), {""}, {.baseline = true, .budget_ms = 3});
    if (says(report.baseline.reason, "not found") || says(report.baseline.reason, "built without")) {
      GTEST_SKIP() << report.baseline.reason;
    }
    EXPECT_TRUE(report.baseline.time_us) << keys << ": " << report.baseline.reason;
    EXPECT_TRUE(says(report.baseline.name, name)) << keys;
  }
}

}  // namespace
}  // namespace gemmsmith::harness
