// A solution is a kernel's parameters by name, with one text form, such as
//
//     wgmma,m=128,n=256,k=64,warps=8,stages=4,cluster=2x1,pieces=4,buffers=2
//
// docs/solutions.md describes every key. Keys with their default value are left out.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "generator/kernels/direct_spec.hpp"

namespace gemmsmith {

enum class Family {
  plain,       // anything, slowly
  direct,      // work that is bound by memory, through registers
  wgmma,       // tiles, on Hopper's tensor cores for warpgroups
  mma,         // tiles, on tensor cores for single warps
  fma,         // tiles, on no tensor cores
  triangular,  // TRSM and TRMM
  sparse,      // a CSR matrix
  modular,     // f64 and c128 from 8-bit residues
  halves,      // f32 and c64 from pairs of f16
};

enum class Loader {
  tma,
  gather,
  pack_k,      // copied to workspace first, with K contiguous
  pack_outer,  // likewise, with M or N contiguous
};

enum class Storer {
  tma,
  threads,
  workspace,  // sums go to workspace, and a direct kernel takes them to D
  pack,       // general kernels: TMA stores the finished result in workspace, and a copy takes it to D
};

constexpr bool stores_by_tma(Storer storer) { return storer == Storer::tma || storer == Storer::pack; }

constexpr bool packs(Loader loader) { return loader == Loader::pack_k || loader == Loader::pack_outer; }

/// A tile's sides along the first axes of a group.
using Sides = std::vector<int>;

/// Which operands of a direct kernel pass through shared memory.
enum class Staged { none, a, b, ab, d, ad, bd, abd };

constexpr int staged_bit(Operand operand) { return operand == operand_d ? 4 : operand == operand_c ? 0 : 1 << operand; }
constexpr bool is_staged(Staged staged, Operand operand) {
  return (static_cast<int>(staged) & staged_bit(operand)) != 0;
}

/// Whether the kernel is general. A tiled one then names the contiguous group of A's tile and of B's.
enum class General { no, yes, kk, kn, mk, mn };

constexpr bool is_k_major(General layout, Operand operand) {
  return layout != General::mn && layout != (operand == operand_a ? General::mk : General::kn);
}

constexpr General layout_with(std::array<bool, 2> k_major) {
  return k_major[0] ? (k_major[1] ? General::kk : General::kn) : (k_major[1] ? General::mk : General::mn);
}

constexpr int largest_parameter = 65536;

struct Solution {
  Family family = Family::plain;
  int split = 1;  // slices of the sum
  General general = General::no;
  bool presum = false;  // an input is first summed along the modes that only it has, and the rest is for what remains

  // Tiled families.
  std::array<Sides, 4> sides;  // by `Group`
  bool swap = false;
  std::array<Loader, 2> loaders{};
  Storer storer = Storer::tma;
  int warps_m = 1, warps_n = 1;
  int consumers = 1;
  int producers = family == Family::wgmma ? 1 : 0;  // with none, every warp both loads and multiplies
  int stages = 2;
  int cluster_m = 1, cluster_n = 1, cluster_k = 1;
  int lead = 0;  // steps by which the first of two warpgroups finishes a tile early
  bool stream = false;
  bool apart = false;  // each of a gate's two sums has a product of its own
  bool widen = false;  // general kernels: packs convert fp8 to bf16
  int subtiles = 1;
  int buffers = 1;

  // The direct family.
  std::vector<kernels::Sharing> sharing;  // one for each mode of the canonical form
  Staged staged = Staged::none;

  // The triangular family.
  int block = 64;  // rows of the diagonal's blocks
  bool copies = false;

  // The modular family.
  int panels = 1;

  // The sparse family.
  int lanes = 1, vector = 1, span = 2048;

  [[nodiscard]] const Sides& sides_of(kernels::Group group) const { return sides[static_cast<int>(group)]; }
  Sides& sides_of(kernels::Group group) { return sides[static_cast<int>(group)]; }
};

int product_of(const Sides& sides);

std::string_view name_of(Family family);

std::string to_string(const Solution& solution);

/// Throws `invalid_argument`. Whether the solution can run a problem is for its family to say.
Solution parse_solution(std::string_view text);

struct Candidate {
  std::string solution;  // in the form that `generate` reads
  double predicted_us = 0;
  i64 workspace_bytes = 0;
};

/// A solution that differs from another in one parameter and in what follows from it, such as the stages that then fit.
struct Variation {
  Candidate candidate;
  std::string_view parameter;  // such as "cluster"; a constant
};

/// Why a solution cannot run a problem; empty if it can. The search meets too many of these to throw them.
using Refusal = std::string;

}  // namespace gemmsmith
