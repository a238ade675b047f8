// Chooses the kernel of a pass that packs an operand or adds up slices.
//
// Almost every size has a best sharing of its own, and the search for it is slow. So a pass over a matrix first tries a
// few stock sharings: the best ones for passes of the same kind and of fixed sizes.
#include <algorithm>
#include <limits>

#include "generator/families/direct/direct.hpp"
#include "generator/model/keys.hpp"
#include "generator/support/error.hpp"
#include "generator/support/lru_cache.hpp"

namespace gemmsmith {
namespace {

using kernels::DirectRole;

struct StockSize {
  i64 width, lines, slices;
};

constexpr std::array copy_sizes{StockSize{128, 4096}, StockSize{32, 4096}, StockSize{4096, 4096}};
constexpr std::array reduction_sizes{StockSize{128, 4096, 4}, StockSize{128, 256, 16}, StockSize{32, 128, 64}};

/// The model is fitted to kernels that fill the GPU, where other blocks hide a load's latency. A reduction is too small
/// for that, so each further step waits for the L2.
double predict_us(const DirectPlan& plan, const Target& target) {
  constexpr double round_trip_us = 0.5;
  return predict_direct_us(plan, target) + round_trip_us * (plan.steps.per_slice - 1);
}

/// The best of the ways that it has been shown to share out a pass.
struct PassChoice {
  Solution solution;
  DirectPlan plan;
  double us = std::numeric_limits<double>::infinity();
  Refusal refusal;

  void consider(const Solution& other, const Contraction& pass, DirectRole role, const Target& target,
                double least_gain_us = 0) {
    DirectPlan other_plan;
    refusal = make_direct_plan(pass, role, other, other_plan);
    const double other_us = refusal.empty() ? predict_us(other_plan, target) : us;
    if (other_us + least_gain_us < us) *this = {other, std::move(other_plan), other_us};
  }
};

PassChoice search_sharings(const Contraction& pass, DirectRole role, const Target& target) {
  PassChoice choice;
  for (const Solution& each : propose_sharings(pass, role, target, false)) {
    // Where slices lie in the order of D, a stage would only add a wait.
    if (role == DirectRole::copy || each.staged == Staged::none || transposes(pass))
      choice.consider(each, pass, role, target);
  }
  return choice;
}

bool is_over_a_matrix(const Contraction& pass) {
  return std::ranges::count_if(pass.modes, [](const Mode& mode) { return mode.group != Group::k; }) <= 2 &&
         std::ranges::none_of(pass.modes, [&](const Mode& mode) { return pass.picks_pointer(mode); });
}

/// An operand that cannot move in whole words counts on no alignment at all, so that one kernel serves every offcut.
Contraction without_partial_alignment(Contraction pass) {
  for (const Operand operand : {operand_a, operand_c, operand_d}) {
    const int element_bytes = pass.element_bytes(operand);
    const Mode* fastest = pass.fastest_mode(operand);
    if (fastest == nullptr || aligned_vector(pass, operand, *fastest) * element_bytes < useful_alignment_bytes)
      pass.storage(operand).alignment_bytes = element_bytes;
  }
  return pass;
}

/// The same pass at another size, with the same order of modes in each operand.
Contraction resized(Contraction pass, const StockSize& size) {
  const auto outputs = std::ranges::count_if(pass.modes, [](const Mode& mode) { return mode.group != Group::k; });
  for (Mode& mode : pass.modes) {
    const bool summed = mode.group == Group::k;
    const bool along = mode.stride[operand_a] == 1;
    mode.extent = summed ? size.slices : outputs == 1 ? size.width * size.lines : along ? size.width : size.lines;
    for (i64& stride : mode.stride) {
      if (stride != 0 && stride != 1) stride = summed ? size.lines * size.width : along ? size.lines : size.width;
    }
  }
  return pass;
}

std::vector<Solution> stock_sharings(const Contraction& pass, DirectRole role, const Target& usual_card) {
  auto& memo = LruCache<std::string, std::vector<Solution>>::lasting<StockSize>(1024);
  const auto& sizes = role == DirectRole::copy ? copy_sizes : reduction_sizes;
  std::string key = exact_key(resized(pass, sizes[0]), {}) + usual_card.arch;
  key += {static_cast<char>(role), static_cast<char>(pass.operands[operand_d].planes.count()),
          static_cast<char>(pass.operands[operand_a].padded)};
  return memo.get(std::move(key), [&] {
    std::vector<Solution> sharings;
    sharings.reserve(sizes.size());
    for (const StockSize& size : sizes)
      sharings.push_back(search_sharings(resized(pass, size), role, usual_card).solution);
    return sharings;
  });
}

}  // namespace

Launch pass_launch(const Contraction& pass, DirectRole role, const Target& usual_card, double spare_us) {
  constexpr double roughness = 1.15;  // of the quick estimate
  PassChoice stock;
  if (is_over_a_matrix(pass)) {
    const Contraction loose = without_partial_alignment(pass);
    for (const Solution& each : stock_sharings(loose, role, usual_card))
      stock.consider(each, loose, role, usual_card, spare_us / 4);
    if (stock.us <= roughness * predict_pass_us(pass, usual_card) + spare_us) return direct_launch(stock.plan);
  }
  const PassChoice own = search_sharings(pass, role, usual_card);
  if (own.plan.work_items == 0)
    throw Error(ErrorKind::unsupported, "a pass through workspace cannot run: " + own.refusal);
  return direct_launch(stock.us <= own.us + spare_us ? stock.plan : own.plan);
}

}  // namespace gemmsmith
