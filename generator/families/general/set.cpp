#include "generator/families/general/set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <sstream>

#include "generator/families/footprint.hpp"
#include "generator/model/types.hpp"
#include "generator/support/environment.hpp"
#include "generator/support/error.hpp"
#include "generator/support/files.hpp"
#include "generator/support/lru_cache.hpp"

namespace gemmsmith {
namespace {

#include "builtin_sets.inc"

constexpr std::array<std::string_view, 4> layout_names{"kk", "kn", "mk", "mn"};

/// D's type, if a row's types include these inputs.
std::optional<Type> output_in(const std::string& types, const Factors& inputs) {
  std::string wanted(inputs.tf32 ? "tf32" : name_of(inputs.a));
  if (inputs.b != inputs.a) (wanted += '*') += name_of(inputs.b);
  std::istringstream list(types);
  for (std::string each; std::getline(list, each, ',');) {
    if (each == wanted) return output_types(inputs.a, inputs.b).at(0);
    if (each.starts_with(wanted + '>')) return parse_type(each.substr(wanted.size() + 1));
  }
  return std::nullopt;
}

/// The FMA units serve only where they keep up with the tensor cores, which other cards may then lack.
bool is_outdone(const Solution& shape, const Tiling& tiling, const Target& usual_card) {
  const std::optional<Atom> rival = atom_for(Family::mma, tiling.product, usual_card);
  return shape.family == Family::fma && rival && rival->products_per_clock > tiling.atom.products_per_clock;
}

}  // namespace

double Prices::time_us(const Workload& load, const Target& target) const {
  const double average = load.items / target.sm_count;
  const double busiest = whole(average);
  const double rounds = load.blocks_per_sm == 1 ? busiest : whole(average / load.blocks_per_sm);
  const double shares = load.blocks_per_sm == 1 ? average : busiest;
  const double step_weight =
      load.load_weight * (load.k_major[operand_a] ? 1 : m_major) * (load.k_major[operand_b] ? 1 : n_major);
  const double clocks =
      load.epilogue_weight * (rounds * item + shares * shared_item) +
      load.steps * (step_weight * (rounds * step + shares * shared_step) + shares * load.narrow * narrow);
  const double sm_us = std::max(clocks, busiest * load.steps * load.tensor_clocks) / target.clocks_per_us;
  const double memory_us = memory * load.bytes / target.memory_bytes_per_us;
  return start_us + overlapped(sm_us, memory_us);
}

BuiltinSet::BuiltinSet(std::string_view text) {
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    std::istringstream columns(line);
    SetRow& row = rows.emplace_back();
    std::string layouts;
    columns >> row.types >> layouts >> row.shape;
    for (const auto price : Prices::all()) columns >> row.prices.*price;
    if (!columns) refuse("this line of a built-in set lacks a column: " + line);
    for (std::size_t i = 0; i < all_layouts.size(); ++i)
      row.layouts |= layouts.find(layout_names[i]) == std::string::npos ? 0 : bit_of(all_layouts[i]);
  }
}

std::shared_ptr<const BuiltinSet> BuiltinSet::of(const Target& target) {
  auto& sets = LruCache<bool, std::shared_ptr<const BuiltinSet>>::lasting<BuiltinSet>(2);
  return sets.get(target.has_wgmma, [&] {
    const std::string path = environment_text("GEMMSMITH_BUILTIN_SET");
    if (path.empty()) return std::make_shared<const BuiltinSet>(target.has_wgmma ? hopper_set : portable_set);
    const std::optional<std::string> text = read_file(path);
    if (!text) refuse("GEMMSMITH_BUILTIN_SET: there is no file '" + path + "'");
    return std::make_shared<const BuiltinSet>(*text);
  });
}

const SetRow& BuiltinSet::row_named(std::string_view shape) const {
  const auto row = std::ranges::find(rows, shape, &SetRow::shape);
  if (row == rows.end()) refuse(fmt::format("the built-in set has no line for {}", shape));
  return *row;
}

std::vector<Member> BuiltinSet::members(const Factors& inputs, const Target& target) const {
  const Target usual_card = target_for(target.arch);  // for which a library's code is built
  std::vector<Member> members;
  for (const SetRow& row : rows) {
    const std::optional<Type> output = row.layouts == 0 ? std::nullopt : output_in(row.types, inputs);
    if (!output) continue;
    Member member{&row, parse_solution(row.shape), inputs};
    member.factors.d = *output;
    member.shape.general = static_cast<General>(std::countr_zero(row.layouts));
    if (is_amd(target.arch)) member.shape.stages = 2;
    Tiling tiling;
    if (!make_stand_in(member.shape, member.factors, usual_card, tiling).empty() ||
        is_outdone(member.shape, tiling, usual_card) ||
        !make_stand_in(member.shape, member.factors, target, tiling).empty()) {
      continue;
    }
    for (std::size_t group = 0; group < member.sides.size(); ++group)
      member.sides[group] = product_of(member.shape.sides[group]);
    member.blocks_per_sm = member.shape.producers > 0 ? 1 : tiling.spec.blocks_per_sm;
    const auto [m, n, k, batch] = member.sides;
    const Prices& prices = row.prices;
    const double least_weight = std::min(prices.m_major, 1.0) * std::min(prices.n_major, 1.0);
    const double step_clocks = least_weight * (prices.step / member.blocks_per_sm + prices.shared_step);
    member.tensor_clocks = m * n * k * batch / tiling.atom.products_per_clock;
    const double least_shares = member.blocks_per_sm == 1 ? 0 : 1;
    member.least_item_clocks = prices.item + least_shares * prices.shared_item;
    member.least_term_clocks = least_weight * (prices.step + least_shares * prices.shared_step) / k;
    member.least_product_clocks = std::max(step_clocks, member.tensor_clocks) / (m * n * k * batch);
    members.push_back(std::move(member));
  }
  return members;
}

std::string BuiltinSet::text() const {
  std::string text =
      "# types\tlayouts\tshape\tstart_us\titem\tstep\tshared_item\tshared_step\tnarrow\tm_major\tn_major\tmemory\n";
  for (const SetRow& row : rows) {
    std::vector<std::string_view> layouts;
    for (std::size_t i = 0; i < all_layouts.size(); ++i) {
      if ((row.layouts & bit_of(all_layouts[i])) != 0) layouts.push_back(layout_names[i]);
    }
    text += fmt::format("{}\t{}{}\t{}", row.types, fmt::join(layouts, ","), layouts.empty() ? "-" : "", row.shape);
    for (const auto price : Prices::all()) text += fmt::format("\t{:.4g}", row.prices.*price);
    text += '\n';
  }
  return text;
}

std::vector<Factors> all_factors() {
  std::vector<Factors> all{{Type::f32, Type::f32, Type::f32, true}};
  for (const Type a : all_types) {
    for (const Type b : all_types) {
      if (const std::vector<Type> outputs = output_types(a, b); !outputs.empty()) all.push_back({a, b, outputs[0]});
    }
  }
  return all;
}

}  // namespace gemmsmith
