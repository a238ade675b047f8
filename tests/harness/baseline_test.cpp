// What a vendor's library is asked for.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "client/harness/gemm_list.hpp"
#include "client/harness/peers.hpp"
#include "generator/support/error.hpp"
#include "tests/harness/stand_in.hpp"

namespace gemmsmith::harness {
namespace {

/// "m n k batches", then each matrix as its operand, operation, leading dimension and batch stride.
std::string gemm_of(const client::Case& the_case) {
  try {
    const GemmCall call = as_gemm_call(the_case);
    std::string text = fmt::format("{} {} {} {}", call.m, call.n, call.k, call.batches);
    for (const GemmMatrix& matrix : {call.left, call.right, call.c, call.d}) {
      const char operation = matrix.conjugated ? 'C' : matrix.transposed ? 'T' : 'N';
      text += fmt::format(", {} {} {} {}", "abcd"[matrix.operand], operation, matrix.leading, matrix.batch_stride);
    }
    return text;
  } catch (const Error& error) {
    return error.what();
  }
}

std::string gemm_of(const std::string& keys) { return gemm_of(case_of(keys)); }

TEST(GemmCall, AGemmStaysAsItWasWritten) {
  EXPECT_EQ(gemm_of("gemm: {m: 3, n: 4, k: 5, transa: C, lda: 9, ldc: 7}, type: c64"),
            "3 4 5 1, a C 9 0, b N 5 0, d N 7 0, d N 7 0");
  EXPECT_EQ(gemm_of("gemm: {m: 3, n: 4, k: 5, transb: T, batch: 6, stride_a: 0}, type: f32, beta: 1"),
            "3 4 5 6, a N 3 0, b T 4 20, c N 3 12, d N 3 12");
  EXPECT_EQ(gemm_of("gemm: {m: 3, n: 1, k: 5, transa: T}, type: i8"), "3 1 5 1, a T 5 0, b N 5 0, d N 3 0, d N 3 0");
}

TEST(GemmCall, IndicesFoldAndARowMajorOutputSwapsTheInputs) {
  EXPECT_EQ(gemm_of("contraction: 'xykl,kln->xyn', sizes: {x: 2, y: 3, k: 4, l: 5, n: 7}, type: f16"),
            "7 6 20 1, b N 7 0, a N 20 0, d N 7 0, d N 7 0");
  EXPECT_EQ(gemm_of("contraction: 'xkm,nk->xnm', sizes: {x: 2, m: 3, k: 4, n: 5}, type: f16"),
            "3 5 4 2, a N 3 12, b N 4 0, d N 3 15, d N 3 15");
  EXPECT_EQ(gemm_of("contraction: 'm,n->mn', sizes: {m: 3, n: 5}, type: f32"),
            "5 3 1 1, b T 1 0, a N 1 0, d N 5 0, d N 5 0");
}

TEST(GemmCall, WhatBlasCannotSayIsRefused) {
  for (const char* keys : {"contraction: 'abc,bad->cd', sizes: {a: 5, b: 3, c: 6, d: 4}, type: f32",
                           "contraction: 'bqhd,bkhd->bhqk', sizes: {b: 2, h: 3, q: 4, k: 5, d: 6}, type: f16",
                           "contraction: 'mk,kn->mn', sizes: {m: 4, n: 4, k: 4}, a: {strides: [8, 2]}, type: f32",
                           "contraction: 'mk,kn->mn', sizes: {m: 4, n: 4, k: 4}, a: {strides: [1, 1]}, type: f32",
                           "gemm: {m: 3, n: 4, k: 5, transa: R}, type: c64", "gemm: {m: 3, n: 4, k: 0}, type: f32"}) {
    EXPECT_TRUE(gemm_of(keys).starts_with("not one GEMM")) << keys << ": " << gemm_of(keys);
  }
}

TEST(TriangularCall, HasTheSideTriangleAndTransposeOfBlas) {
  const auto letters_of = [](const char* contraction, const char* uplo) {
    const TriangularCall call = as_triangular_call(case_of(fmt::format(
        "contraction: '{}', sizes: {{m: 4, k: 4, n: 3}}, type: f32, order: column, triangular: {{uplo: {}}}",
        contraction, uplo)));
    return std::string{call.on_left ? 'L' : 'R', call.uplo == Uplo::lower ? 'L' : 'U', call.a.transposed ? 'T' : 'N'};
  };
  EXPECT_EQ(letters_of("mk,kn->mn", "lower"), "LLN");
  EXPECT_EQ(letters_of("km,kn->mn", "upper"), "LLT");
  EXPECT_EQ(letters_of("km,nk->nm", "lower"), "RUN");
  EXPECT_EQ(letters_of("mk,nk->nm", "lower"), "RLT");
}

TEST(RankUpdate, TurnsTheTriangleOfARowMajorOutputOver) {
  const std::string keys = "contraction: 'mk,nk->mn', sizes: {m: 4, n: 4, k: 3}, type: c64, triangle: lower";
  EXPECT_EQ(as_rank_update(case_of(keys)).uplo, Uplo::upper);
  EXPECT_EQ(as_rank_update(case_of(keys + ", order: column")).uplo, Uplo::lower);
  EXPECT_FALSE(as_rank_update(case_of(keys)).hermitian);
  EXPECT_TRUE(as_rank_update(case_of(keys + ", b: {conj: true}")).hermitian);
}

TEST(GemmList, HasACallForEachGroupWithOutputs) {
  const std::unique_ptr<Testbed> testbed = open_host_testbed();
  const std::string sizes = ", sizes: {m: 9, n: 3, k: 9}, type: f32, ragged: {groups: g, ends: [2, 2, 7], index: ";
  GemmList rows(*testbed, case_of("contraction: 'mk,gnk->mn'" + sizes + "m}"));
  ASSERT_EQ(rows.entries().size(), 2U);
  EXPECT_EQ(rows.entries()[1].gemm.n, 5);
  std::array<float, 81> memory{};
  const Call own = rows.call_of(1, {memory.data(), memory.data(), nullptr, memory.data()});
  EXPECT_TRUE(own.a == &memory[18] && own.b == &memory[54] && own.c == nullptr && own.d == &memory[6]);

  const GemmList sums(*testbed, case_of("contraction: 'km,kn->gmn'" + sizes + "k}"));
  ASSERT_EQ(sums.entries().size(), 3U);
  EXPECT_EQ(sums.entries()[1].gemm.k, 0);
  EXPECT_EQ(sums.entries()[2].gemm.k, 5);
}

TEST(Peers, TheLastIsTheBareProduct) {
  const auto last_of = [](const std::string& keys) {
    const Peer peer = peers_of(case_of(keys)).back();
    return peer.difference + ": " + gemm_of(peer.the_case);
  };
  for (const char* weights : {"gnk", "ngk"}) {
    EXPECT_EQ(last_of(fmt::format("contraction: 'mk,{}->mn', sizes: {{g: 2, m: 3, n: 5, k: 8}}, type: bf16, gate: g",
                                  weights)),
              "bare product with both weights: 10 3 8 1, b T 8 0, a N 8 0, d N 10 0, d N 10 0");
  }
  const std::string product = "contraction: 'mk,nk->mn', sizes: {m: 5, n: 5, k: 8}, ";
  EXPECT_EQ(last_of(product + "types: {a: f16, b: packed_i4}, block_scales: {b: {n: 1}}"),
            "bare product on 16-bit weights: 5 5 8 1, b T 8 0, a N 8 0, d N 5 0, d N 5 0");
  EXPECT_EQ(last_of(product + "type: f16, triangle: lower, beta: 1"),
            "bare product, both triangles, in place: 5 5 8 1, b T 8 0, a N 8 0, d N 5 0, d N 5 0");
}

TEST(Peers, BlocksOfScalesAreLaidOutForTheVendor) {
  const std::vector<Peer> peers =
      peers_of(case_of("contraction: 'mk,nk->mn', sizes: {m: 8, n: 256, k: 384}, type: e4m3, "
                       "block_scales: {a: {m: 1, k: 128}, b: {n: 128, k: 128}}"));
  ASSERT_EQ(peers.at(1).difference, "scales in its own order");
  EXPECT_EQ(peers[1].the_case.problem.tensor(operand_scales_a).strides, (std::vector<i64>{1, 8}));
  EXPECT_EQ(peers[1].the_case.problem.tensor(operand_scales_b).strides, (std::vector<i64>{4, 1}));
}

}  // namespace
}  // namespace gemmsmith::harness
