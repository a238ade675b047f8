#include "generator/families/family.hpp"

#include "generator/families/direct/direct.hpp"
#include "generator/families/gate.hpp"
#include "generator/families/general/general.hpp"
#include "generator/families/halves.hpp"
#include "generator/families/list.hpp"
#include "generator/families/modular/modular.hpp"
#include "generator/families/plain.hpp"
#include "generator/families/presum.hpp"
#include "generator/families/sparse.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/families/triangular.hpp"

namespace gemmsmith {
namespace {

bool is_list(const Contraction& c) { return c.structure().members.has_value(); }
bool is_triangular(const Contraction& c) { return c.structure().triangular.has_value(); }
bool is_sparse(const Contraction& c) { return c.structure().nonzeros.has_value(); }
bool is_usual(const Contraction& c) { return c.usual; }
bool suits_plain(const Contraction& c) { return !is_list(c) && !is_triangular(c); }
bool suits_tiles(const Contraction& c) { return suits_plain(c) && !is_sparse(c); }
bool suits_presums(const Contraction& c) { return !c.source && suits_direct(c); }

constexpr KernelFamily plain_family{suits_plain, add_plain, predict_plain};
constexpr KernelFamily direct_family{suits_direct,      add_direct,  predict_direct,
                                     direct_candidates, vary_direct, adapted_direct_split};
constexpr KernelFamily tiled_family{suits_tiles,      add_tiled,  predict_tiled,
                                    tiled_candidates, vary_tiled, adapted_tiled_split};
constexpr KernelFamily general_family{is_usual, add_general, predict_general, general_candidates};
constexpr KernelFamily presum_family{suits_presums, add_presummed, predict_presummed, presummed_candidates,
                                     vary_presummed};
constexpr KernelFamily apart_family{suits_apart, add_apart, predict_apart, apart_candidates, vary_apart};
constexpr KernelFamily list_family{is_list, add_list, predict_list, list_candidates};
constexpr KernelFamily triangular_family{is_triangular, add_triangular, predict_triangular, triangular_candidates};
constexpr KernelFamily sparse_family{is_sparse, add_sparse, predict_sparse, sparse_candidates, vary_sparse};
constexpr KernelFamily modular_family{suits_modular, add_modular, predict_modular, modular_candidates};
constexpr KernelFamily halves_family{suits_halves, add_halves, predict_halves, halves_candidates};

constexpr std::array families{&plain_family,  &direct_family,  &tiled_family, &general_family,
                              &presum_family, &apart_family,   &list_family,  &triangular_family,
                              &sparse_family, &modular_family, &halves_family};

}  // namespace

std::span<const KernelFamily* const> all_families() { return families; }

const KernelFamily& family_for(const Contraction& canonical, const Solution& solution) {
  constexpr std::array by_name{&plain_family,      &direct_family, &tiled_family,   &tiled_family, &tiled_family,
                               &triangular_family, &sparse_family, &modular_family, &halves_family};
  if (canonical.is_empty()) return plain_family;
  if (is_list(canonical)) return list_family;
  if (solution.family == Family::triangular) return triangular_family;
  if (solution.presum) return presum_family;
  if (solution.apart) return apart_family;
  return solution.general != General::no ? general_family : *by_name[static_cast<int>(solution.family)];
}

std::optional<Prediction> predict(const Contraction& canonical, const Solution& solution, const Conditions& conditions,
                                  const Target& target) {
  const KernelFamily& family = family_for(canonical, solution);
  const auto prediction =
      family.serves(canonical) ? family.predict(canonical, solution, conditions, target) : std::nullopt;
  return prediction && fits(canonical, prediction->workspace_bytes, conditions) ? prediction : std::nullopt;
}

void Neighbourhood::add(std::string_view parameter, const Solution& solution) {
  const auto [text, is_new] = seen_.insert(to_string(solution));
  const std::optional<Prediction> prediction = is_new ? predict(canonical, solution, conditions, target) : std::nullopt;
  if (prediction) found.push_back({{*text, prediction->us, prediction->workspace_bytes}, parameter});
}

std::set<int> Neighbourhood::splits() const {
  const int split = origin.split;
  std::set<int> near{split / 2, split - 1, split + 1, split + split / 2, 2 * split};
  near.erase(0);
  return near;
}

}  // namespace gemmsmith
