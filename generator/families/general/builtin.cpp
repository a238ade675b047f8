// Prices every kernel of the set on every route that could lead to it, and takes the cheapest. Routes that pack come
// after those that do not. Most routes and kernels are dropped unpriced, for a time that they cannot beat.
#include "generator/families/general/builtin.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "generator/families/general/general.hpp"
#include "generator/families/general/workload.hpp"
#include "generator/families/plain.hpp"
#include "generator/families/presum.hpp"
#include "generator/model/types.hpp"
#include "generator/support/error.hpp"
#include "generator/support/lru_cache.hpp"
#include "generator/support/small_vector.hpp"

namespace gemmsmith {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
constexpr double hopeless = 2;  // times the best: not worth listing

/// The part of a set that a problem of some types can use on one card.
struct Offer {
  std::shared_ptr<const BuiltinSet> set;
  const Prices& copy = set->row_named("copy").prices;
  const Prices& thin = set->row_named("thin").prices;
  const Prices& unpack = set->row_named("unpack").prices;
  std::vector<Member> members;
  unsigned tma_layouts = 0;
};

std::shared_ptr<const Offer> offer_for(const Factors& f, const Target& target) {
  std::string key{static_cast<char>(f.a), static_cast<char>(f.b), static_cast<char>(f.tf32),
                  static_cast<char>(target.f64_rate / 2), static_cast<char>(target.shared_bytes >> 11)};
  key += target.arch;
  return LruCache<std::string, std::shared_ptr<const Offer>>::lasting<Offer>(256).get(std::move(key), [&] {
    auto offer = std::make_shared<Offer>(Offer{BuiltinSet::of(target)});
    offer->members = offer->set->members(f, target);
    for (const Member& member : offer->members)
      offer->tma_layouts |= member.shape.producers > 0 ? member.row->layouts : 0;
    return offer;
  });
}

/// A member on a route; with no member, the thin kernel.
struct Pick {
  double us = never;
  i64 workspace_bytes = 0;
  const Member* member = nullptr;
  bool swap = false;
  Route route;
  int split = 1;

  [[nodiscard]] BuiltinChoice choice() const {
    Solution s = member == nullptr ? Solution{.family = Family::direct, .general = General::yes} : member->shape;
    s.split = split;
    if (member == nullptr) return {std::move(s), {us, workspace_bytes}};
    s.general = layout_with(route.k_major);
    s.swap = swap;
    s.widen = route.widens;
    for (const Operand operand : {operand_a, operand_b}) {
      if (route.packs[operand]) s.loaders[operand] = route.k_major[operand] ? Loader::pack_k : Loader::pack_outer;
    }
    if (route.via_workspace) s.storer = route.packs_d ? Storer::pack : Storer::workspace;
    return {std::move(s), {us, workspace_bytes}};
  }
};

using Picks = SmallVector<Pick, 1>;

class Chooser {
 public:
  /// With `all`, `picks` keeps the best for each kernel, apart for routes with and without passes.
  Chooser(const Contraction& oriented, bool swap, const Conditions& conditions, const Target& target, bool all,
          Picks& picks)
      : oriented_(oriented),
        swap_(swap),
        conditions_(conditions),
        target_(target),
        all_(all),
        picks_(picks),
        workloads_(oriented, conditions, target) {}

  void try_thin(const Offer& offer) {
    constexpr int splits_worth_trying = 4;
    constexpr i64 fewest_terms = 256;  // of a slice
    if (workloads_.least_thin_us(offer.thin) >= bound_us_) return;
    try_thin(offer, 1);
    const i64 most = std::min<i64>(oriented_.extent(Group::k) / fewest_terms, i64{8} * target_.sm_count);
    for (i64 split = most, tried = 0; split > 1 && tried < splits_worth_trying; split /= 4, ++tried)
      try_thin(offer, static_cast<int>(split));
  }

  void try_tiles(const Offer& offer, bool widens) {
    enter_members(offer);
    if (entrants_.empty()) return;
    pack_us_ = {};
    enum : unsigned { a = 1, b = 2, sums = 4, d = 8 };  // what passes through workspace
    unsigned needless = (stores_by_tma_ && is_matrices_) || !may_pack_d_ ? d : 0U;
    if (!widens) needless |= (is_ready(operand_a, offer) ? a : 0U) | (is_ready(operand_b, offer) ? b : 0U);
    for (const unsigned passes : {0, 4, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11}) {
      if ((passes & needless) != 0) continue;
      const Route route{.packs = {(passes & a) != 0, (passes & b) != 0},
                        .via_workspace = (passes & (sums | d)) != 0,
                        .packs_d = (passes & d) != 0,
                        .widens = widens,
                        .swaps = swap_};
      if (!widens || route.packs == std::array{true, true}) try_route(offer, route);
    }
  }

 private:
  struct Entrant {
    const Member* member;
    bool stores_by_tma;
    std::array<double, 2> least_us;  // by whether the route keeps its sums, and with their unpacking
  };

  /// Those that can store this D, and might win on some route.
  void enter_members(const Offer& offer) {
    entrants_ = {};
    least_us_ = {never, never};
    const double unpack_us = workloads_.least_unpack_us(offer.unpack);
    const bool tma_may_store = stores_by_tma_ || may_pack_d_;
    for (const Member& member : offer.members) {
      const bool by_tma = member.shape.storer == Storer::tma;
      const bool is_for_d = member.shape.swap == swap_ && member.factors.d == oriented_.operands[operand_d].type &&
                            (!oriented_.fusion.biased || adds_bias(member.shape, member.factors.d));
      if (by_tma && !(tma_may_store && is_for_d)) continue;
      auto [finishing_us, keeping_us] = workloads_.least_us(member);
      keeping_us += unpack_us;
      if (std::min(finishing_us, keeping_us) >= bound_us_) continue;
      entrants_.push_back({&member, by_tma, {finishing_us, keeping_us}});
      least_us_ = {std::min(least_us_[0], finishing_us), std::min(least_us_[1], keeping_us)};
    }
  }

  /// D's is for both ways. Each is priced when a route first needs it.
  double pack_us(const Offer& offer, Operand operand, bool widens) {
    std::optional<double>& us = pack_us_[operand];
    if (us) return *us;
    if (operand == operand_d)
      return us.emplace((conditions_.expect_beta ? 2 : 1) * offer.copy.time_us(workloads_.pack_of_d(), target_));
    return us.emplace((widens ? offer.unpack : offer.copy).time_us(workloads_.pack(operand, widens), target_));
  }

  void keep(Pick pick, const Matrices& matrices) {
    const auto kind = [](const Pick& p) {
      return std::tuple(p.member, p.route.packs[0] || p.route.packs[1], p.route.via_workspace);
    };
    Pick* const place = all_ ? std::ranges::find(picks_, kind(pick), kind) : picks_.begin();
    if (place != picks_.end() && place->us <= pick.us) return;
    if (pick.route.has_passes()) {
      if (!is_within_limits(oriented_, pick.route, pick.split)) return;
      pick.workspace_bytes = workspace_bytes_of(oriented_, pick.route, matrices, pick.split);
    }
    if (pick.workspace_bytes > conditions_.workspace_limit_bytes) return;
    if (!all_) bound_us_ = pick.us;
    if (place == picks_.end()) return picks_.push_back(pick);
    *place = pick;
  }

  void try_thin(const Offer& offer, int split) {
    const Route route{.k_major = {true, true}, .via_workspace = split > 1};
    double us = offer.thin.time_us(workloads_.thin(split), target_);
    if (split > 1 && us < bound_us_) us += offer.unpack.time_us(workloads_.unpack(split), target_);
    if (us < bound_us_) keep({.us = us, .route = route, .split = split}, workloads_.matrices(route));
  }

  /// Whether a pack could only give the operand what it has: it is a batch of matrices that TMA can load.
  [[nodiscard]] bool is_ready(Operand operand, const Offer& offer) const {
    const bool k_major = is_k_major(own_layout_, operand);
    const auto is_offered = [&](General layout) {
      return (offer.tma_layouts & bit_of(layout)) != 0 && is_k_major(layout, operand) == k_major;
    };
    return is_matrices_ && workloads_.lines(operand, k_major).suits_tma && !oriented_.operands[operand].conjugate &&
           std::ranges::any_of(all_layouts, is_offered);
  }

  /// The layouts in which TMA could load A and B on this route.
  [[nodiscard]] unsigned tma_layouts(const Route& route) const {
    const auto suiting = [&](Operand o, unsigned k_major_layouts) {
      if (route.packs[o]) return ~0U;
      if (oriented_.operands[o].conjugate) return 0U;
      return (workloads_.lines(o, true).suits_tma ? k_major_layouts : 0) |
             (workloads_.lines(o, false).suits_tma ? ~k_major_layouts : 0);
    };
    return suiting(operand_a, bit_of(General::kk) | bit_of(General::kn)) &
           suiting(operand_b, bit_of(General::kk) | bit_of(General::mk));
  }

  /// Whether TMA could store D, along the direction that the canonical form gives it.
  [[nodiscard]] bool may_store_by_tma() const {
    const Group along = swap_ ? Group::m : Group::n;
    const Lines d = lines_of(oriented_, operand_d, along);
    if (!d.suits_tma || d.mode == nullptr || d.mode->extent * oriented_.element_bytes(operand_d) % 16 != 0)
      return false;
    const Lines c = lines_of(oriented_, operand_c, along);
    return suits_tma_epilogue(oriented_, d.mode) && c.suits_tma && c.mode == d.mode;
  }

  /// Of some layouts, the one most like the operands' own.
  [[nodiscard]] General likest(unsigned layouts) const {
    const int own = static_cast<int>(own_layout_) - static_cast<int>(General::kk);
    for (int change = 0; change < std::ssize(all_layouts); ++change) {
      if ((layouts & bit_of(all_layouts[own ^ change])) != 0) return all_layouts[own ^ change];
    }
    return General::no;
  }

  void try_route(const Offer& offer, Route route) {
    const int keeps = route.keeps_sums() ? 1 : 0;
    double passes_us = route.keeps_sums() ? offer.unpack.start_us : 0;
    const auto may_win = [&] {
      return passes_us + least_us_[keeps] < bound_us_ && passes_us + 1 + workloads_.input_us() < bound_us_;
    };
    if (route.packs_d && may_win()) passes_us += pack_us(offer, operand_d, route.widens);
    if (route.packs[operand_a] && may_win()) passes_us += pack_us(offer, operand_a, route.widens);
    if (route.packs[operand_b] && may_win()) passes_us += pack_us(offer, operand_b, route.widens);
    if (!may_win()) return;
    const unsigned by_tma = tma_layouts(route);
    const bool suits_threads =
        route.via_workspace ? route.keeps_sums() : has_outputs(route.input_type(oriented_, operand_a), oriented_);
    const bool suits_tma = route.via_workspace ? route.packs_d : stores_by_tma_;
    SmallVector<Supply, all_layouts.size()> supplies;
    std::array<const Supply*, all_layouts.size()> by_layout{};

    for (const auto& [member, stores_by_tma, least_us] : entrants_) {
      if (!(stores_by_tma ? suits_tma : suits_threads) || passes_us + least_us[keeps] >= bound_us_) continue;
      const bool loads_by_tma = member->shape.producers > 0;
      const General layout = likest(member->row->layouts & (loads_by_tma ? by_tma : ~0U));
      if (layout == General::no) continue;
      const Supply*& supply = by_layout[static_cast<int>(layout) - static_cast<int>(General::kk)];
      if (supply == nullptr) {
        route.k_major = {is_k_major(layout, operand_a), is_k_major(layout, operand_b)};
        supplies.push_back(workloads_.supply(route));
        supply = supplies.end() - 1;
      }
      if (!loads_by_tma || supply->matrices.suits_tma) try_member(offer, *member, *supply, passes_us);
    }
  }

  void try_member(const Offer& offer, const Member& member, const Supply& supply, double passes_us) {
    constexpr double most_items = 0x1p29;
    const Route& route = supply.route;
    Workload load = workloads_.tiled(member, supply);
    if (load.items > most_items || load.steps > most_items) return;
    Pick pick{.member = &member, .swap = swap_, .route = route};
    if (route.keeps_sums()) {
      // The slices should fill the GPU once, with a few steps each. A pack may fold the sum's modes into fewer steps.
      const double fewest_steps = static_cast<double>(oriented_.extent(Group::k)) / member.sides[2];
      pick.split = static_cast<int>(std::max(
          std::min({target_.sm_count * member.blocks_per_sm / load.items, load.steps / 2, fewest_steps}), 1.0));
      load = workloads_.split(load, pick.split);
    }
    pick.us = passes_us + member.row->prices.time_us(load, target_);
    if (pick.us >= bound_us_) return;
    if (route.keeps_sums())
      pick.us += offer.unpack.time_us(workloads_.unpack(pick.split), target_) - offer.unpack.start_us;
    keep(pick, supply.matrices);
  }

  [[nodiscard]] bool is_k_fastest(Operand operand) const {
    const Mode* const fastest = oriented_.fastest_mode(operand);
    return fastest == nullptr || fastest->group != outer_group_of(operand);
  }

  const Contraction& oriented_;
  bool swap_;
  const Conditions& conditions_;
  const Target& target_;
  bool all_;
  Picks& picks_;
  double bound_us_ = all_ || picks_.empty() ? never : picks_[0].us;  // that a pick must beat
  Workloads workloads_;
  SmallVector<Entrant, 32> entrants_;
  std::array<double, 2> least_us_{};  // of them all
  std::array<std::optional<double>, operand_count> pack_us_;
  bool may_pack_d_ = may_pack_d(oriented_);
  bool is_matrices_ = std::ranges::adjacent_find(oriented_.modes, {}, &Mode::group) == oriented_.modes.end();
  bool stores_by_tma_ = may_store_by_tma();
  General own_layout_ = layout_with({is_k_fastest(operand_a), is_k_fastest(operand_b)});
};

struct Scope {
  bool tiles, thin;
  bool all = false;
};

std::vector<BuiltinChoice> choices_for(const Contraction& canonical, const Conditions& conditions, const Target& target,
                                       const Scope& scope) {
  // The picks point into these.
  const Factors factors = Factors::of(canonical);
  const std::shared_ptr<const Offer> offer = offer_for(factors, target);
  const auto swapped_offer = factors.a == factors.b ? offer : offer_for({factors.b, factors.a}, target);
  const auto widened_offer = is_fp8(factors.a) ? offer_for({Type::bf16, Type::bf16}, target) : nullptr;

  Picks picks;
  const auto try_all = [&](const Contraction& oriented, bool swap, const Offer& own) {
    Chooser chooser(oriented, swap, conditions, target, scope.all, picks);
    if (scope.tiles) chooser.try_tiles(own, false);
    if (scope.thin && !swap) chooser.try_thin(own);
    if (scope.tiles && widened_offer) chooser.try_tiles(*widened_offer, true);
  };
  try_all(canonical, false, *offer);
  if (scope.tiles) try_all(swap_operands(canonical), true, *swapped_offer);
  std::vector<BuiltinChoice> choices;
  choices.reserve(picks.size() + 1);  // for the plain kernel
  for (const Pick& pick : picks) choices.push_back(pick.choice());
  return choices;
}

void add_presummed_choices(const Contraction& canonical, const Conditions& conditions, const Target& target,
                           const Scope& scope, std::vector<BuiltinChoice>& choices) {
  Presums presums;
  if (!make_presums(canonical, scope.tiles, presums).empty()) return;
  const Prediction passes = presums.predict_passes(true, target).value();
  for (BuiltinChoice& choice : choices_for(presums.product, presums.remaining(conditions), target, scope)) {
    choice.solution.presum = true;
    choice.prediction = presums.whole(passes, choice.prediction);
    if (choice.prediction.workspace_bytes <= conditions.workspace_limit_bytes) choices.push_back(std::move(choice));
  }
}

}  // namespace

BuiltinChoice thin_choice(const Contraction& pass, const Target& target) {
  return choices_for(pass, {}, target, {.tiles = false, .thin = true}).at(0);
}

std::vector<BuiltinChoice> builtin_choices(const Contraction& canonical, const Conditions& conditions,
                                           const Target& target, bool all) {
  std::vector<BuiltinChoice> choices;
  if (!canonical.is_empty()) choices = choices_for(canonical, conditions, target, {true, true, all});
  if (!canonical.is_empty() && gains_by_presums(canonical)) {
    for (const bool tiles : {false, true})
      add_presummed_choices(canonical, conditions, target, {tiles, !tiles, all}, choices);
  }
  const auto us_of = [](const BuiltinChoice& choice) { return choice.prediction.us; };
  std::ranges::sort(choices, {}, us_of);
  const double most_us = choices.empty() ? never : hopeless * us_of(choices[0]);
  std::erase_if(choices, [&](const BuiltinChoice& choice) { return us_of(choice) > most_us; });
  if (!all && !choices.empty()) choices.resize(1);
  // The plain kernel follows whatever the best is predicted to take, in case that passes a limit not foreseen here.
  const double plain_us = predict_plain_us(canonical, target);
  const double slowest_us = choices.empty() ? 0 : choices.back().prediction.us;
  if (choices.size() <= 1 || plain_us <= most_us) choices.push_back({{}, {std::max(plain_us, slowest_us)}});
  return choices;
}

// Only where the other families may run out of modes: a split, planes and an absent group each take one.
std::vector<Candidate> general_candidates(const Contraction& canonical, const Conditions& conditions,
                                          const Target& target) {
  if (canonical.modes.size() + 3 <= kernels::max_modes) return {};
  const auto [solution, prediction] = builtin_choices(canonical, conditions, target, false).front();
  if (solution.general == General::no) return {};
  return {{to_string(solution), prediction.us, prediction.workspace_bytes}};
}

std::vector<Kernel> builtin_kernels(const Target& target) {
  std::vector<Kernel> kernels;
  for (const Type type : sum_types)
    kernels.insert(kernels.end(), {plain_kernel(type), plain_kernel(type, /*structured=*/true), thin_kernel(type)});
  for (const int element_bytes : {1, 2, 4, 8, 16}) kernels.push_back(copy_kernel(element_bytes));
  const Target usual_card = target_for(target.arch);
  for (const Factors& factors : all_factors()) {
    for (Member member : offer_for(factors, usual_card)->members) {
      for (const General layout : all_layouts) {
        if ((member.row->layouts & bit_of(layout)) == 0) continue;
        member.shape.general = layout;
        const std::shared_ptr<const KernelForm> form = form_of(member.shape, member.factors, usual_card);
        if (!form->refusal.empty())
          refuse("the built-in set's " + member.row->shape + " cannot be built: " + form->refusal);
        if (std::ranges::find(kernels, form->kernel.source, &Kernel::source) == kernels.end())
          kernels.push_back(form->kernel);
      }
    }
  }
  return kernels;
}

}  // namespace gemmsmith
