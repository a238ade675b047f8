// What a tiled solution's parameters must satisfy among themselves, whatever the extents and strides.
#include <fmt/format.h>

#include <bit>

#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {
namespace {

constexpr int max_stages = 16;
constexpr int max_cluster = 8;

Refusal check_warps(const Atom& atom, const Solution& s, int rows) {
  const int m = product_of(s.sides_of(Group::m));
  const int n = product_of(s.sides_of(Group::n));
  if (s.family == Family::wgmma) {
    if (s.warps_m % 4 != 0 || s.warps_n != 1)
      return "a consumer is a column of warpgroups: warps must be a multiple of 4";
    if (m % 64 != 0 || rows % (16 * s.warps_m) != 0) return "m, and each warpgroup's rows, must be multiples of 64";
    if (n * atom.gates > 256) return fmt::format("n must be at most {}", 256 / atom.gates);
  } else if (rows % (atom.rows * s.warps_m) != 0 || m % (rows / s.warps_m) != 0) {
    return fmt::format("each warp's rows must be a multiple of {} that divides m", atom.rows);
  }
  if (!std::has_single_bit(static_cast<u32>(s.warps_n))) return "the warps along n must be a power of two";
  if (n % (atom.columns * s.warps_n) != 0) return fmt::format("n must be a multiple of {}", atom.columns * s.warps_n);
  if (product_of(s.sides_of(Group::k)) % atom.k != 0) return fmt::format("k must be a multiple of {}", atom.k);
  return {};
}

Refusal check_specialised_warps(const Solution& s, const Target& target) {
  if (!target.has_tma) return "producers need TMA, which " + target.arch + " lacks";
  if (s.cluster_m * s.cluster_n > 1 && !target.has_multicast)
    return "a cluster along m or n needs multicast, which " + target.arch + " lacks";
  if (s.consumers > 3 || s.producers > 4) return "there are at most 3 consumers (teams) and 4 producers";
  if (s.warps_m * s.warps_n % 4 != 0) return "beside producers, a consumer's warps must be a multiple of 4";
  if (s.producers > (gathers(s) ? s.stages : 1)) return "several producers need a gather, and a stage each";
  if (s.cluster_m > 2 || s.cluster_n > 2) return "a cluster has at most 2 blocks along m and along n";
  if (gathers(s) && s.cluster_m * s.cluster_n > 1) {
    return "a cluster along m or n needs both operands loaded by TMA";
  }
  return {};
}

Refusal check_uniform_warps(const Solution& s) {
  if (s.family == Family::wgmma) return "wgmma needs a producer";
  if (s.consumers != 1 || s.cluster_m * s.cluster_n != 1)
    return "several consumers (teams), and clusters along m or n, need a producer";
  if (s.loaders[operand_a] == Loader::tma || s.loaders[operand_b] == Loader::tma || s.storer == Storer::tma) {
    return "TMA needs a producer: give producers=1, or a=gather, b=gather and d=threads";
  }
  return {};
}

Refusal check_split(const Solution& s, const Target& target) {
  if (s.split > 1 && s.storer != Storer::workspace) return "a split sum needs d=workspace";
  if (s.stream && (s.consumers > 1 || s.split > 1 || s.cluster_k > 1))
    return "stream-K needs one consumer and no other split";
  if (s.cluster_k == 1) return {};
  if (!target.has_clusters) return target.arch + " has no clusters";
  if (s.cluster_k > max_cluster) return fmt::format("a cluster has at most {} blocks", max_cluster);
  if (s.consumers > 1 || s.cluster_m * s.cluster_n > 1)
    return "a cluster along k needs one consumer, and one block along m and n";
  if (s.subtiles > s.cluster_k) return "a cluster along k needs a block for each subtile (pieces)";
  return {};
}

/// The staging code splits a column's number into a thread's part, below `period`, and a constant. The coordinates must
/// split likewise.
bool splits_at(const Sides& sides, int period) {
  int product = 1;
  for (const int side : sides) {
    product *= side;
    if (product % period == 0) return true;
    if (period % product != 0) return false;
  }
  return false;
}

Refusal check_subtiles(const Atom& atom, const Solution& s) {
  Sides subtile = s.sides_of(Group::n);
  while (subtile.size() > 1 && subtile.back() == 1) subtile.pop_back();
  if (subtile.back() % s.subtiles != 0) return "pieces must divide the last side of n";
  subtile.back() /= s.subtiles;
  if (const int period = atom.columns * s.warps_n; !splits_at(subtile, period)) {
    return fmt::format("the first sides of a subtile of n must divide {0} or make a multiple of {0}", period);
  }
  if (s.subtiles % s.buffers != 0) return "buffers must divide pieces";
  return {};
}

}  // namespace

Refusal check_rules(const Atom& atom, const Solution& s, const Target& target) {
  if (s.sides_of(Group::m).empty() || s.sides_of(Group::n).empty() || s.sides_of(Group::k).empty()) {
    return "m, n and k must be given";
  }
  const i64 rows = i64{product_of(s.sides_of(Group::m))} * product_of(s.sides_of(Group::batch));
  if (rows > 2048 || product_of(s.sides_of(Group::n)) > 512 || product_of(s.sides_of(Group::k)) > 512) {
    return "a tile has at most 2048 rows, and 512 along n and k";
  }
  if (s.widen && s.general == General::no) return "only a general kernel widens";
  if (s.lead > 0 && (!atom.in_warpgroups || s.warps_m != 8 || s.consumers > 1 || s.cluster_k > 1))
    return "a lead needs wgmma with warps=8, one team and no cluster along k";
  if (s.storer == Storer::pack) return "only a general kernel has d=pack";
  if (s.warps_m > 32 || s.warps_n > 32) return "a block has at most 32 warps";
  if (s.stages < 2 || s.stages > max_stages) return fmt::format("there are 2 to {} stages", max_stages);
  if (is_amd(target.arch) && s.stages != 2) return "prefetching through registers takes 2 stages";
  Refusal refusal = check_split(s, target);
  if (refusal.empty()) refusal = check_warps(atom, s, static_cast<int>(rows));
  if (refusal.empty()) refusal = s.producers > 0 ? check_specialised_warps(s, target) : check_uniform_warps(s);
  return refusal.empty() ? check_subtiles(atom, s) : refusal;
}

}  // namespace gemmsmith
