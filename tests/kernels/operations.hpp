// One problem of each operation, at a size that the host device can run and at one that fills a GPU.
#pragma once

#include <algorithm>
#include <array>
#include <ostream>
#include <stdexcept>
#include <string>

#include "tests/generator/problems.hpp"

namespace gemmsmith {

struct Operation {
  const char* name;
  const char* keys;
  const char* small_sizes;  // several tiles, and a part of one, along each index
  const char* large_sizes;
  const char* solution;  // for sm_90a: of the kind that large problems get and small ones do not

  [[nodiscard]] std::string with_sizes(const std::string& sizes) const { return keys + (", sizes: {" + sizes + "}"); }
  [[nodiscard]] std::string small() const { return with_sizes(small_sizes); }

  /// Of the best predicted solution at the large size.
  [[nodiscard]] Program large_program(const std::string& arch) const {
    const client::Case item = case_of(with_sizes(large_sizes));
    return program_of(item, rank_candidates(item.problem, conditions_of(item), target_for(arch)).at(0).solution, arch);
  }
};

inline std::ostream& operator<<(std::ostream& stream, const Operation& operation) { return stream << operation.name; }

inline constexpr auto operations = std::to_array<Operation>({
    {"RaggedRows", R"(contraction: "mk,gnk->mn", ragged: {index: m, groups: g})", "g: 4, m: 300, n: 264, k: 136",
     "g: 8, m: 32768, n: 4096, k: 2048",
     "wgmma,m=128,n=64,k=64,swap=yes,warps=4,teams=2,stages=3,cluster=2,pieces=2,buffers=2"},
    {"RaggedSum", R"(contraction: "km,kn->gmn", ragged: {index: k, groups: g})", "g: 4, m: 264, n: 72, k: 200",
     "g: 8, m: 4096, n: 4096, k: 32768", "wgmma,m=128,n=64,k=32,warps=8,stages=3,cluster=2,lead=2"},
    {"Gather", R"(contraction: "mk,nk->mn", gather: {a: {index: m, extent: 100}})", "m: 264, n: 72, k: 200",
     "m: 4096, n: 4096, k: 4096",
     "wgmma,m=128,n=64,k=64,a=gather,warps=8,stages=3,pieces=2,buffers=2,lead=2,stream=yes"},
    {"BlockScales", R"(contraction: "mk,nk->mn", type: e4m3, block_scales: {a: {m: 1, k: 128}, b: {n: 128, k: 128}})",
     "m: 264, n: 200, k: 272", "m: 4096, n: 4096, k: 4096",
     "wgmma,m=256,n=64,k=128,warps=8,stages=3,cluster=1x2,pieces=2,buffers=2"},
    {"PackedWeights",
     R"(contraction: "mk,nk->mn", types: {a: bf16, b: packed_i4},
        block_scales: {b: {n: 1, k: 128}}, zeros: {b: {n: 1, k: 128}})",
     "m: 40, n: 264, k: 392", "m: 4096, n: 4096, k: 4096",
     "wgmma,m=256,n=32,k=128,swap=yes,warps=8,stages=3,cluster=2,pieces=2,buffers=2"},
    {"Gate", R"(contraction: "mk,gnk->mn", gate: g, activation: silu, alpha: 0.25)", "g: 2, m: 264, n: 72, k: 264",
     "g: 2, m: 4096, n: 4096, k: 4096", "wgmma,m=128,n=32,k=64,warps=8,stages=3,cluster=2,lead=2"},
    {"Triangle", R"(contraction: "mk,nk->mn", triangle: lower, beta: 1)", "m: 264, n: 264, k: 72",
     "m: 4096, n: 4096, k: 4096", "wgmma,m=128,n=64,k=64,swap=yes,d=threads,warps=4,teams=2,stages=3,pieces=2"},
    {"Windows",
     R"(contraction: "bhwc,orsc->bhwo",
        windows: {a: [{position: h, tap: r, stride: 2, padding: 1}, {position: w, tap: s, stride: 2, padding: 1}]})",
     "b: 2, h: 5, w: 9, c: 64, o: 136, r: 3, s: 2", "b: 64, h: 28, w: 28, c: 128, o: 256, r: 3, s: 3",
     "wgmma,m=128,n=8x4,k=64,swap=yes,warps=4,teams=2,stages=3,cluster=1x2,pieces=2,buffers=2"},
    {"Epilogue",
     R"(contraction: "mk,nk->mn", epilogue: "pre = acc + bias; d = gelu(pre) + skip",
        tensors: {bias: n, skip: mn, pre: mn}, alpha: 0.25)",
     "m: 136, n: 264, k: 72", "m: 4096, n: 4096, k: 4096",
     "wgmma,m=128,n=64,k=64,swap=yes,warps=4,teams=2,stages=3,cluster=2,pieces=2"},
    {"Sparse", R"(contraction: "mk,kn->mn", type: f32, sparse: {per_row: 16, pattern: power-law})",
     "m: 150, k: 400, n: 40", "m: 512000, k: 512000, n: 64", "sparse,lanes=4,vector=4,span=256"},
    {"Solve", R"(contraction: "mk,kn->mn", type: f64, triangular: {uplo: upper, solve: true})", "m: 64, k: 64, n: 72",
     "m: 128, k: 128, n: 4096", "triangular,block=32"},
    {"List", R"(contraction: "mk,kn->mn", type: f64, members: {count: 5, largest: 80, seed: 1})", "k: 20", "k: 4096",
     "mma,m=64,n=64,k=16,a=gather,b=gather,d=threads,warps=2x2,stages=3"},
});

inline const Operation& operation_named(std::string_view name) {
  const auto* const found = std::ranges::find(operations, name, &Operation::name);
  if (found == operations.end()) throw std::logic_error("there is no operation " + std::string(name));
  return *found;
}

}  // namespace gemmsmith
