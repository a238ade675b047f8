// Searches the tiled solutions with the cost model.
//
// A kind of solution is a choice of operand order, loaders and storer. The first round tries every kind with every
// shape, filling in the other parameters by rules of thumb. The second takes the best few and changes one parameter at
// a time.
#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "generator/families/direct/direct.hpp"
#include "generator/families/tiled/shapes.hpp"
#include "generator/families/tiled/tiled.hpp"

namespace gemmsmith {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
constexpr double hopeless = 1.2;  // times the best so far

constexpr int most_subtiles = 8;                  // more are slow to compile
constexpr int most_epilogue_instructions = 1024;  // of a subtile, likewise

/// What Hopper's 227 KiB leave for a tile's buffers, beside four stages of 128 x 256 x 64 halves and the barriers, with
/// 1 KiB to spare for a bias. Each KiB more counts as much as another subtile.
constexpr double free_buffer_kib = 33;

constexpr std::size_t refined_overall = 16;
constexpr std::size_t kept_overall = 12;

struct Proposal {
  Solution solution;
  double us = never;
  i64 workspace_bytes = 0;
};

bool faster(const Proposal& x, const Proposal& y) { return x.us < y.us; }

/// Solutions of one kind differ only in sizes.
auto kind_of(const Solution& s) { return std::tuple(s.loaders, s.storer, s.stream, s.cluster_k > 1, s.producers > 0); }

/// What an element takes in the epilogue's buffers: D's, and those of the other operands that are as large. An output
/// takes the place of an input as wide.
int buffered_bytes(const Contraction& canonical) {
  std::multiset<int> inputs;
  std::multiset<int> outputs;
  for (const Operand extra : std::span(all_tensors).subspan(operand_count, canonical.extras.size())) {
    const auto varies = [&](Group group) {
      return std::ranges::any_of(canonical.modes,
                                 [&](const Mode& mode) { return mode.group == group && mode.stride[extra] != 0; });
    };
    if (varies(Group::m) && varies(Group::n))
      (canonical.expression().writes(extra) ? outputs : inputs).insert(canonical.element_bytes(extra));
  }
  std::vector<int> places;
  std::ranges::set_union(inputs, outputs, std::back_inserter(places));
  return std::accumulate(places.begin(), places.end(), canonical.element_bytes(operand_d));
}

class Search {
 public:
  Search(const Contraction& canonical, const Conditions& conditions, const Target& target, Family family,
         const Atom& atom)
      : canonical_(canonical), conditions_(conditions), target_(target), family_(family), atom_(atom) {}

  std::vector<Proposal> run() {
    for (const bool swap : {false, true}) {
      const Contraction oriented = swap ? swap_operands(canonical_) : canonical_;
      if (is_packed(oriented.operands[operand_b].type)) continue;
      const std::vector<Loader> for_a = loaders_for(atom_, oriented, operand_a, target_);
      const std::vector<Loader> for_b = loaders_for(atom_, oriented, operand_b, target_);
      // A producer gains nothing by gathering what TMA could load as it is, which no pack is offered for.
      const auto suits_producer = [](Loader loader, const std::vector<Loader>& offered) {
        return loader != Loader::gather || std::ranges::count(offered, Loader::pack_k) > 0;
      };
      for (const Loader a : for_a) {
        for (const Loader b : for_b) {
          Solution kind{.family = family_, .swap = swap, .loaders = {a, b}};
          try_storers(kind);
          kind.producers = 1;
          if (gathers(kind) && may_gather_apart(atom_, oriented, target_) && suits_producer(a, for_a) &&
              suits_producer(b, for_b))
            try_storers(kind);
        }
      }
    }
    drop_repeated_gathers();
    keep_best(refined_overall);
    for (Proposal& proposal : proposals_) refine(proposal);
    keep_best(kept_overall);
    return std::move(proposals_);
  }

 private:
  void try_storers(Solution kind) {
    if (!take_pipeline(canonical_, target_, kind)) return;
    try_kind(kind);
    kind.storer = Storer::workspace;
    if (may_gain_from_workspace()) try_kind(kind);
  }

  /// A small output may need a split sum, a broadcast need not be computed twice, and D's order may suit no tile.
  [[nodiscard]] bool may_gain_from_workspace() const {
    const Mode* fastest = canonical_.fastest_mode(operand_d);
    return conditions_.workspace_limit_bytes > 0 &&
           (canonical_.outputs() < i64{target_.sm_count} * 256 * 128 || canonical_.extent(Group::broadcast) > 1 ||
            fastest == nullptr || fastest->group == Group::batch || std::abs(fastest->stride[operand_d]) != 1 ||
            fastest->extent < 8 || canonical_.operands[operand_d].table_stride != 0);
  }

  /// Where every SM would gather the very same tiles for its copies of a broadcast, they queue for the L2's lines.
  void drop_repeated_gathers() {
    const auto repeats = [](const Proposal& proposal) {
      return gathers(proposal.solution) && proposal.solution.storer != Storer::workspace;
    };
    if (canonical_.extent(Group::broadcast) >= target_.sm_count && !std::ranges::all_of(proposals_, repeats))
      std::erase_if(proposals_, repeats);
  }

  /// A cluster along K leaves its sums where its stages were.
  [[nodiscard]] int stages_for_sums(const Solution& s) const {
    const int batch = product_of(s.sides_of(Group::batch));
    const int m = product_of(s.sides_of(Group::m));
    const int n = product_of(s.sides_of(Group::n));
    const int row_bytes = product_of(s.sides_of(Group::k)) * canonical_.element_bytes(operand_a) * atom_.planes.levels;
    return ceil_div(batch * m * n * bytes_of(canonical_.sum_type()), batch * (m + n) * row_bytes);
  }

  /// Gives the solution the best number of stages, and predicts its time. `tiling_` is left as it was made.
  Proposal with_best_stages(const Contraction& arranged, Solution solution) {
    solution.stages = std::max(solution.producers, 2);
    if (solution.cluster_k > 1) solution.stages = std::max(solution.stages, stages_for_sums(solution));
    const int fewest = solution.stages;
    if (!make_tiling(arranged, solution, target_, tiling_).empty()) return {};
    const i64 steps_of_an_sm =
        ceil_div<i64>(tiling_.work_items() * tiling_.spec.cluster(), target_.sm_count) * tiling_.steps.per_slice;
    const auto fitting = [&](int blocks) {
      const int stages = fitting_stages(tiling_, shared_bytes_for(blocks, target_));
      return steps_of_an_sm > 4 ? stages : std::min(stages, std::max(fewest, 4));
    };
    const int most = fitting(1);
    const bool may_stay = tiling_.may_stay(operand_a) || tiling_.may_stay(operand_b);

    Proposal best;
    for (const int stages :
         std::set{most, fitting_stages(tiling_, tiling_.uncrowded_shared_bytes(target_)), fitting(2),
                  solution.producers == 0 ? fitting(3) : 0, may_stay ? most - most % tiling_.steps.total : 0}) {
      if (stages < fewest || stages > most || !set_stages(stages, target_, tiling_).empty()) continue;
      if (tiling_.workspace_bytes() > conditions_.workspace_limit_bytes) continue;
      solution.stages = stages;
      const double us = predict_tiled_us(tiling_, conditions_, target_);
      if (us <= best.us) best = {solution, us, tiling_.workspace_bytes()};
    }
    return best;
  }

  /// The ways in which a tile can leave, as (subtiles, buffers).
  [[nodiscard]] std::vector<std::pair<int, int>> cuts_of(const Solution& solution) const {
    std::vector<std::pair<int, int>> cuts;
    const int n = product_of(solution.sides_of(Group::n));
    const int sums =
        n * product_of(solution.sides_of(Group::m)) / (solution.warps_m * solution.warps_n * target_.warp_threads);
    const int instructions = canonical_.expression().instructions();
    const bool may_be_many = canonical_.element_bytes(operand_d) > 2 || is_long(canonical_.expression());
    for (int subtiles = 1; subtiles <= (may_be_many ? most_subtiles : 6); ++subtiles) {
      if (solution.sides_of(Group::n).back() % subtiles != 0 || n / subtiles % (atom_.columns * solution.warps_n) != 0)
        continue;
      if (solution.cluster_k > 1 && subtiles > solution.cluster_k) break;
      if (sums / subtiles * instructions > most_epilogue_instructions && subtiles < 4 && solution.cluster_k == 1)
        continue;
      for (const int buffers : std::set{1, 2, subtiles}) {
        if (subtiles % buffers == 0) cuts.emplace_back(subtiles, buffers);
      }
    }
    return cuts;
  }

  /// Buffers that cost no stage, in as few subtiles as that allows.
  void cut_by_rule(Solution& solution) const {
    const i64 tile_bytes = i64{product_of(solution.sides_of(Group::m))} * product_of(solution.sides_of(Group::batch)) *
                           product_of(solution.sides_of(Group::n)) * solution.consumers *
                           (solution.storer == Storer::workspace ? bytes_of(canonical_.sum_type()) : buffered_bytes_);
    double best = never;
    for (const auto& [subtiles, buffers] : cuts_of(solution)) {
      const double kib = static_cast<double>(tile_bytes) * buffers / subtiles / 1024;
      const double penalty = std::max(kib - free_buffer_kib, 0.0) + subtiles + (buffers == 1 && subtiles > 1 ? 4 : 0);
      if (penalty >= best) continue;
      best = penalty;
      solution.subtiles = subtiles;
      solution.buffers = buffers;
    }
  }

  /// Completes a solution that has its kind and sides.
  Proposal complete(const Contraction& arranged, Solution solution) {
    cut_by_rule(solution);
    take_pipeline(canonical_, target_, solution);
    Proposal proposal = with_best_stages(arranged, solution);
    if (solution.storer == Storer::tma && (proposal.us == never || is_tensor_output())) {
      solution.storer = Storer::threads;
      proposal = std::min(proposal, with_best_stages(arranged, solution), faster);
    }
    if (family_ != Family::wgmma && gathers(solution) && solution.producers == 1 && proposal.us != never) {
      solution = proposal.solution;
      solution.producers = 2;
      proposal = std::min(proposal, with_best_stages(arranged, solution), faster);
      solution = proposal.solution;
      make_tiling(arranged, solution, target_, tiling_);
    }
    if (solution.storer == Storer::workspace && proposal.us != never) {
      solution.split =
          static_cast<int>(std::min<i64>(target_.sm_count / tiling_.work_items(), tiling_.steps.total / 2));
      if (solution.split > 1) proposal = std::min(proposal, with_best_stages(arranged, solution), faster);
    }
    if (proposal.us != never && solution.split == 1 && solution.consumers == 1)
      try_even_waves(arranged, proposal.solution);
    // The slower atoms seldom wait for loads, so they try a cluster only in `refine`.
    const bool tries_multicast = target_.has_multicast && family_ == Family::wgmma && !gathers(solution);
    if (proposal.us == never || proposal.us > 2 * best_us_ || !tries_multicast) return proposal;
    solution = proposal.solution;
    const int ragged = arranged.mode_of(arranged.structure().ragged);
    const bool along_m =
        ragged >= 0 && arranged.modes[ragged].group != Group::k
            ? arranged.modes[ragged].group == Group::n
            : product_of(solution.sides_of(Group::n)) * atom_.gates >= product_of(solution.sides_of(Group::m));
    (along_m ? solution.cluster_m : solution.cluster_n) = 2;
    return std::min(proposal, with_best_stages(arranged, solution), faster);
  }

  /// Shares the sum among the SMs that a last wave would leave idle. Such solutions are kinds of their own.
  void try_even_waves(const Contraction& arranged, Solution solution) {
    if (is_amd(target_.arch)) return;  // its prices count on a dependent launch, so there it is left to the tuner
    constexpr double full_enough = 0.97;
    const i64 items = tiling_.work_items();
    const i64 resident = tiling_.resident_clusters(target_);
    const int steps = tiling_.steps.total;
    if (steps < 4 || static_cast<double>(items) > full_enough * static_cast<double>(round_up(items, resident))) return;
    const auto keep = [&](Proposal proposal) {
      if (proposal.us < hopeless * best_us_) proposals_.push_back(std::move(proposal));
    };
    solution.stream = true;
    keep(with_best_stages(arranged, solution));
    solution.stream = false;
    solution.cluster_k = std::min(steps / 2, 8);
    while (solution.cluster_k > 1 && items > fitting_clusters(solution.cluster_k, target_)) --solution.cluster_k;
    if (solution.cluster_k < 2 || !target_.has_clusters) return;
    // Each block of the cluster should have a subtile to finish.
    for (const auto& [subtiles, buffers] : cuts_of(solution)) {
      if (buffers == 1) std::tie(solution.subtiles, solution.buffers) = std::pair(subtiles, 1);
    }
    keep(with_best_stages(arranged, solution));
  }

  [[nodiscard]] bool is_tensor_output() const {
    return std::count_if(canonical_.modes.begin(), canonical_.modes.end(),
                         [](const Mode& mode) { return mode.group == Group::m || mode.group == Group::n; }) > 2;
  }

  /// Tries each option for one group's sides, and keeps the best.
  void vary_sides(const Contraction& arranged, Group group, const std::vector<Sides>& options, Solution& base,
                  Proposal& best) {
    Solution solution = base;
    for (const Sides& sides : options) {
      solution.sides_of(group) = sides;
      Proposal proposal = complete(arranged, solution);
      if (proposal.us >= best.us) continue;
      best = std::move(proposal);
      base.sides_of(group) = sides;
    }
  }

  void try_kind(Solution base) {
    const Contraction arranged = arrange_modes(canonical_, base);
    const std::vector<Sides> sums = sum_sides_for(atom_, arranged);
    base.sides_of(Group::k) = sums[0];
    bool sum_chosen = false;
    for (const Shape& shape : shapes_for(atom_, arranged)) {
      const int tile_m = take_shape(shape, arranged, base);
      if (tile_m == 0) continue;
      const std::vector<Sides> rows = sides_for(arranged, Group::m, tile_m);
      std::vector<Sides> columns = sides_for(arranged, Group::n, shape.n);
      base.sides_of(Group::m) = rows[0];
      base.sides_of(Group::n) = columns[0];
      Proposal best;
      vary_sides(arranged, Group::m, rows, base, best);
      if (best.us == never) continue;
      if (!sum_chosen) {
        std::vector<Sides> same_size = sums;
        std::erase_if(same_size, [&](const Sides& sides) { return product_of(sides) != product_of(sums[0]); });
        vary_sides(arranged, Group::k, same_size, base, best);
        sum_chosen = true;
      }
      columns.erase(columns.begin());
      vary_sides(arranged, Group::n, columns, base, best);
      best_us_ = std::min(best_us_, best.us);
      proposals_.push_back(std::move(best));
      if (floor_us() > hopeless * best_us_) return;
    }
  }

  /// No tiling of the same kind as `tiling_` can take less.
  [[nodiscard]] double floor_us() const {
    double us = (canonical_.distinct_bytes(operand_a) + canonical_.distinct_bytes(operand_b) +
                 canonical_.distinct_bytes(operand_d)) /
                target_.memory_bytes_per_us;
    for (const Contraction& pack : tiling_.packs) us += predict_pass_us(pack, target_);
    return us;
  }

  void refine(Proposal& best) {
    const Contraction arranged = arrange_modes(canonical_, best.solution);
    const auto attempt = [&](const auto& change) {
      Solution solution = best.solution;
      change(solution);
      best = std::min(best, with_best_stages(arranged, std::move(solution)), faster);
    };
    for (const Sides& sides : sum_sides_for(atom_, arranged))
      attempt([&](Solution& s) { s.sides_of(Group::k) = sides; });
    // A producer that gathers waits once in each step, so a tile with room for longer ones may gain by them. Where it
    // gathers only the tile's shorter side, the model foresees a gain that does not come.
    const int longer = 2 * product_of(best.solution.sides_of(Group::k));
    const bool tall = product_of(best.solution.sides_of(Group::m)) >= product_of(best.solution.sides_of(Group::n));
    const Loader of_longer_side = best.solution.loaders[tall ? operand_a : operand_b];
    if (of_longer_side == Loader::gather && best.solution.producers > 0 && longer < arranged.extent(Group::k))
      attempt([&](Solution& s) { s.sides_of(Group::k) = sides_for(arranged, Group::k, longer).front(); });
    for (const auto& cluster : {std::pair{1, 1}, {2, 1}, {1, 2}, {2, 2}}) {
      attempt([&](Solution& s) { std::tie(s.cluster_m, s.cluster_n) = cluster; });
    }
    const auto attempt_cuts = [&] {
      for (const auto& cut : cuts_of(best.solution))
        attempt([&](Solution& s) { std::tie(s.subtiles, s.buffers) = cut; });
    };
    attempt_cuts();
    for (const int producers : {1, 2, 3, 4}) {
      if (best.solution.producers > 0) attempt([&](Solution& s) { s.producers = producers; });
    }
    if (atom_.in_warpgroups && best.solution.warps_m == 8) {
      attempt([&](Solution& s) { s.lead = tiling_.spec.promotes() ? 1 : 3; });
      if (best.solution.lead > 0 && is_long(canonical_.expression())) attempt_cuts();  // it needs fewer buffers
    }
    const int split = best.solution.split;
    for (const int other : {split / 2, split - 1, split + 1, 2 * split, 2 * split + 1}) {
      if (other >= 1 && best.solution.storer == Storer::workspace) attempt([&](Solution& s) { s.split = other; });
    }
  }

  /// Keeps the `count` best proposals, and the best of every other kind.
  void keep_best(std::size_t count) {
    std::stable_sort(proposals_.begin(), proposals_.end(), faster);
    std::set<decltype(kind_of(Solution{}))> kinds;
    std::vector<Proposal> kept;
    for (Proposal& proposal : proposals_) {
      if (kinds.insert(kind_of(proposal.solution)).second || kept.size() < count) kept.push_back(std::move(proposal));
    }
    proposals_ = std::move(kept);
  }

  const Contraction& canonical_;
  const Conditions& conditions_;
  const Target& target_;
  Family family_;
  const Atom& atom_;
  int buffered_bytes_ = buffered_bytes(canonical_);
  Tiling tiling_;
  std::vector<Proposal> proposals_;
  double best_us_ = never;
};

}  // namespace

std::vector<Candidate> tiled_candidates(const Contraction& canonical, const Conditions& conditions,
                                        const Target& target) {
  std::vector<Candidate> candidates;
  double best_rate = 0;
  for (const Family family : {Family::wgmma, Family::mma, Family::fma}) {
    const std::optional<Atom> atom = atom_for(family, canonical, target);
    if (!atom || atom->products_per_clock <= best_rate) continue;
    for (const Proposal& proposal : Search(canonical, conditions, target, family, *atom).run()) {
      candidates.push_back({to_string(proposal.solution), proposal.us, proposal.workspace_bytes});
    }
    // A slower atom is no rival, unless this one may have to wait for packs.
    const bool may_pack = atom->planes.count() > 1 || atom->truncates_f32;
    if (!may_pack && !candidates.empty()) best_rate = atom->products_per_clock;
  }
  return candidates;
}

/// A tiled block has an SM to itself, so the slices should make one full wave.
int adapted_tiled_split(const Contraction& canonical, const Solution& solution, i64 /*tuned_outputs*/,
                        const Target& target) {
  Solution unsplit = solution;
  unsplit.split = 1;
  Tiling tiling;
  if (!make_tiling(arrange_modes(canonical, unsplit), unsplit, target, tiling).empty()) return solution.split;
  return static_cast<int>(std::max<i64>(target.sm_count / (tiling.work_items() * tiling.spec.cluster()), 1));
}

}  // namespace gemmsmith
