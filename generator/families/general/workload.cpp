#include "generator/families/general/workload.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "generator/families/footprint.hpp"
#include "generator/families/general/general.hpp"
#include "generator/kernels/general/arguments.hpp"

namespace gemmsmith {
namespace {

constexpr double lanes = 32;

// As measured on an H100, over all kernels.
constexpr double weight_of_reading_c = 2.6;
constexpr double surcharge_for_split_sectors = 0.6;
constexpr double surcharge_for_crossed_sums = 4;
constexpr double cost_of_a_run_bytes = 12;
constexpr double cost_of_rereading_a_bytes = 12000;  // for a broadcast's copy: requests for one line queue up in the L2

constexpr double safety = 1 - 1e-9;  // keeps a bound below the price, however the two are rounded

constexpr double thin_size = 1 << kernels::thin_bits;

/// Of a thin kernel with so many outputs and terms, whose box has `sum_bits` along the sum.
Workload thin_load(double outputs, double terms, int sum_bits, Type sum_type) {
  const double box_terms = 1 << sum_bits;
  return {.items = whole(outputs * box_terms / thin_size),
          .steps = whole(terms / box_terms),
          .blocks_per_sm = kernels::thin_blocks_per_sm(bytes_of(sum_type))};
}

bool splits_sectors(const Contraction& contraction, Operand operand) {
  const i64 sector = sector_bytes / contraction.element_bytes(operand);
  return std::ranges::any_of(contraction.modes, [&](const Mode& mode) {
    return std::abs(mode.stride[operand]) != 1 && (mode.stride[operand] & (sector - 1)) != 0;
  });
}

}  // namespace

Workloads::Workloads(const Contraction& oriented, const Conditions& conditions, const Target& target)
    : oriented_(oriented), target_(target), epilogue_weight_(conditions.expect_beta ? weight_of_reading_c : 1) {
  extents_.fill(1);
  for (const Mode& mode : oriented.modes) extents_[static_cast<int>(mode.group)] *= static_cast<double>(mode.extent);
  for (const Operand operand : {operand_a, operand_b, operand_d}) {
    bytes_[operand] = oriented.distinct_bytes(operand);
    spreads_[operand][1] = spread(operand, true);
    spreads_[operand][0] = real(Group::batch) > 1 ? spread(operand, false) : spreads_[operand][1];
    if (operand == operand_d) continue;
    lines_[operand] = {lines_of(oriented, operand, outer_group_of(operand)), lines_of(oriented, operand, Group::k)};
    splits_sectors_[operand] = splits_sectors(oriented, operand);
    input_element_bytes_[operand] = oriented.element_bytes(operand);
  }
  input_us_ = (bytes_[operand_a] + bytes_[operand_b]) / target.memory_bytes_per_us;
  bytes_[operand_c] = conditions.expect_beta ? bytes_[operand_d] : 0;
  sum_bytes_ = real(Group::m) * real(Group::n) * real(Group::batch) * bytes_of(oriented.sum_type());
  output_us_ = {(bytes_[operand_c] + bytes_[operand_d]) / target.memory_bytes_per_us,
                sum_bytes_ / target.memory_bytes_per_us};
}

/// How many times as many sectors a warp touches as it would in a contiguous operand.
double Workloads::spread(Operand operand, bool tiles_batch) const {
  const double element_bytes = oriented_.element_bytes(operand);
  double closest = sector_bytes;  // in elements, along a mode of the tile
  double run = 1;                 // that the batch would break
  bool varies = false;
  for (const Mode& mode : oriented_.modes) {
    const auto stride = static_cast<double>(std::abs(mode.stride[operand]));
    varies = varies || stride != 0;
    if (stride == 0 || (mode.group == Group::batch && !tiles_batch)) continue;
    closest = std::min(closest, stride);
    run *= static_cast<double>(mode.extent);
  }
  if (!varies) return 1;
  return std::clamp(std::max(closest, sector_bytes / element_bytes / run), 1.0, sector_bytes / element_bytes);
}

double Workloads::product_bytes(const Route& route) const {
  double bytes = route.keeps_sums() ? sum_bytes_ : bytes_[operand_c] + bytes_[operand_d];
  for (const Operand operand : {operand_a, operand_b}) {
    bytes += !route.packs[operand] ? bytes_[operand]
                                   : real(outer_group_of(operand)) * real(Group::k) * real(Group::batch) *
                                         bytes_of(route.input_type(oriented_, operand));
  }
  return bytes;
}

Workload Workloads::pack(Operand operand, bool widens) const {
  const double elements = real(outer_group_of(operand)) * real(Group::k) * real(Group::batch);
  const int element_bytes = bytes_of(Route{.widens = widens}.input_type(oriented_, operand));
  Workload load = widens ? thin_load(elements, 1, 0, Type::f32)
                         : Workload{.items = whole(elements / (1 << kernels::copy_bits(element_bytes))),
                                    .blocks_per_sm = kernels::copy_blocks_per_sm(element_bytes)};
  load.bytes = bytes_[operand] * spreads_[operand][1] + elements * element_bytes;
  return load;
}

Workload Workloads::pack_of_d() const {
  constexpr double weight_of_narrow_stores = 1.5;
  const int element_bytes = oriented_.element_bytes(operand_d);
  const Mode* const fastest = oriented_.fastest_mode(operand_d);
  const bool is_narrow = element_bytes < 4 && !lines_of(oriented_, operand_d, fastest->group).whole_words;
  return {.items = whole(bytes_[operand_d] / (element_bytes << kernels::copy_bits(element_bytes))),
          .blocks_per_sm = kernels::copy_blocks_per_sm(element_bytes),
          .epilogue_weight = is_narrow ? weight_of_narrow_stores : 1,
          .bytes = bytes_[operand_d] * (1 + spreads_[operand_d][1])};
}

Workload Workloads::unpack(int split) const {
  const double outputs = real(Group::m) * real(Group::n) * real(Group::batch) * real(Group::broadcast);
  const int sum_bits = thin_sum_bits(static_cast<i64>(outputs), split, false, 1, target_);
  Workload load = thin_load(outputs, split, sum_bits, oriented_.sum_type());
  load.bytes = sum_bytes_ * split + (bytes_[operand_c] + bytes_[operand_d]) * spreads_[operand_d][1];
  return load;
}

Workload Workloads::thin(int split) const {
  const double outputs =
      real(Group::m) * real(Group::n) * real(Group::batch) * (split > 1 ? 1 : real(Group::broadcast));
  Workload load = thin_load(outputs, real(Group::k), thin_sum_bits(oriented_, split, target_), oriented_.sum_type());
  load.narrow = thin_size / lanes * (spreads_[operand_a][1] + spreads_[operand_b][1]);
  load.bytes = product_bytes({.via_workspace = split > 1});
  // This binds only where FP64 is cut down. With no pipeline, the units then idle for about half of each step.
  load.tensor_clocks = 2 * thin_size / atom_for(Family::fma, oriented_, target_).value_or(Atom{}).products_per_clock;
  return this->split(load, split);
}

std::array<double, 2> Workloads::least_us(const Member& member) const {
  const auto [m, n, k, batch] = member.sides;
  const Prices& prices = member.row->prices;
  const double terms = std::max(real(Group::k), k);
  const double products = std::max(real(Group::m), m) * std::max(real(Group::n), n) * terms * real(Group::batch);
  const auto time_with = [&](double path_terms, double output_us) {
    const double sm_us = std::max(products * member.least_product_clocks * us_per_shared_clock_,
                                  (member.least_item_clocks + path_terms * member.least_term_clocks) * us_per_clock_);
    return prices.start_us + safety * overlapped(sm_us, prices.memory * (input_us_ + output_us));
  };
  const bool may_keep = member.shape.storer != Storer::tma;
  return {time_with(terms, output_us_[0]),
          may_keep ? time_with(k, output_us_[1]) : std::numeric_limits<double>::infinity()};
}

double Workloads::least_thin_us(const Prices& prices) const {
  const double accesses = real(Group::m) * real(Group::n) * real(Group::k) * real(Group::batch) / lanes *
                          (spreads_[operand_a][1] + spreads_[operand_b][1]);
  return prices.start_us + safety * std::max(accesses * prices.narrow * us_per_shared_clock_,
                                             (prices.item + prices.step) * us_per_clock_);
}

double Workloads::least_unpack_us(const Prices& prices) const {
  return safety *
         overlapped((prices.item + prices.step) * us_per_clock_, prices.memory * (output_us_[0] + output_us_[1]));
}

Supply Workloads::supply(const Route& route) const {
  Supply supply{route, matrices(route), product_bytes(route)};
  const Mode* wide_sum = nullptr;  // only one mode of K can come first in the tile
  for (const Operand operand : {operand_a, operand_b}) {
    const Lines& own = lines(operand, route.k_major[operand]);
    bool wide = own.whole_words;
    if (route.packs[operand]) {
      const int word = 16 / bytes_of(route.input_type(oriented_, operand));
      wide = word > 1 && (!route.k_major[operand] || supply.matrices.extents[2] % word == 0);
    } else if (wide && route.k_major[operand]) {
      wide = wide_sum == nullptr || wide_sum == own.mode;
      wide_sum = own.mode;
    }
    supply.is_narrow[operand] = !wide;
  }
  // The tile's K is then shared between two modes, and each operand comes in runs of a sector or less.
  if (!route.packs[operand_a] && !route.packs[operand_b] && route.k_major[operand_a] && route.k_major[operand_b] &&
      lines(operand_a, true).mode != lines(operand_b, true).mode)
    supply.crossed_bytes = (bytes_[operand_a] + bytes_[operand_b]) * surcharge_for_crossed_sums;
  return supply;
}

Workload Workloads::tiled(const Member& member, const Supply& supply) const {
  const auto& [route, matrices, bytes, crossed_bytes, is_narrow] = supply;
  const auto [m, n, k, batch] = member.sides;
  Workload load{.blocks_per_sm = member.blocks_per_sm,
                .tensor_clocks = member.tensor_clocks,
                .epilogue_weight = route.keeps_sums() ? 1 : epilogue_weight_,
                .k_major = route.k_major,
                .bytes = bytes};
  const bool by_threads = member.shape.producers == 0;
  const int tiles_batch = batch > 1 ? 1 : 0;
#pragma GCC unroll 2
  for (const Operand operand : {operand_a, operand_b}) {
    const double side = operand == operand_a ? m : n;
    const double run_bytes = (route.k_major[operand] ? k : side) * input_element_bytes_[operand];
    load.bytes += bytes_[operand] * cost_of_a_run_bytes / run_bytes;
    if (splits_sectors_[operand] && !route.packs[operand])
      load.load_weight += surcharge_for_split_sectors * side / (m + n);
    if (by_threads && is_narrow[operand])
      load.narrow += side * k * batch / lanes * (route.packs[operand] ? 1 : spreads_[operand][tiles_batch]);
  }
  if (!by_threads) {
    const auto blocks = [&](Group group, double side, int cluster) {
      return whole(static_cast<double>(supply.matrices.extents[static_cast<int>(group)]) / (side * cluster)) * cluster;
    };
    load.items = blocks(Group::m, m, member.shape.cluster_m) * blocks(Group::n, n, member.shape.cluster_n) *
                 static_cast<double>(matrices.repeats);
    load.steps = blocks(Group::k, k, 1) * static_cast<double>(matrices.sum_repeats);
    return load;
  }
  load.items = whole(real(Group::m) * (route.via_workspace ? 1 : real(Group::broadcast)) / m) *
               whole(real(Group::n) / n) * whole(real(Group::batch) / batch);
  load.steps = whole(real(Group::k) / k);
  load.bytes += crossed_bytes;
  if (route.via_workspace) return load;
  load.narrow += m * n * batch / lanes * (spreads_[operand_d][tiles_batch] - 1) / load.steps;
  load.bytes += (real(Group::broadcast) - 1) * whole(real(Group::n) / n) * cost_of_rereading_a_bytes;
  return load;
}

Workload Workloads::split(Workload load, int slices) const {
  load.items *= slices;
  load.steps = whole(load.steps / slices);
  load.bytes += sum_bytes_ * (slices - 1);
  return load;
}

std::vector<PricedLoad> workloads_of(const Contraction& canonical, const Solution& solution,
                                     const Conditions& conditions, const Target& target, const BuiltinSet& set) {
  const Contraction oriented = solution.swap ? swap_operands(canonical) : canonical;
  const Workloads workloads(oriented, conditions, target);
  const Route route = Route::of(solution);
  std::vector<PricedLoad> loads;
  for (const Operand operand : {operand_a, operand_b}) {
    if (route.packs[operand])
      loads.push_back({&set.row_named(route.widens ? "unpack" : "copy"), workloads.pack(operand, route.widens)});
  }
  if (route.packs_d) {
    loads.insert(loads.end(), conditions.expect_beta ? 2 : 1, {&set.row_named("copy"), workloads.pack_of_d()});
  } else if (route.via_workspace) {
    loads.push_back({&set.row_named("unpack"), workloads.unpack(solution.split)});
  }
  if (solution.family == Family::direct) {
    loads.push_back({&set.row_named("thin"), workloads.thin(solution.split)});
    return loads;
  }

  Factors factors = Factors::of(oriented);
  if (route.widens) factors.a = factors.b = Type::bf16;
  const std::vector<Member> members = set.members(factors, target);
  const auto difference = [&](const Member& member) {
    const auto traits = [](const Solution& s) {
      return std::tuple(s.warps_m, s.warps_n, s.consumers, s.stages, s.cluster_m, s.cluster_n, s.subtiles, s.buffers,
                        stores_by_tma(s.storer) && s.swap);
    };
    const Solution& s = member.shape;
    return std::tuple(s.family != solution.family, s.producers != solution.producers, s.sides != solution.sides,
                      stores_by_tma(s.storer) != stores_by_tma(solution.storer), traits(s) != traits(solution),
                      (member.row->layouts & bit_of(solution.general)) == 0);
  };
  const auto member = std::ranges::min_element(members, {}, difference);
  if (member == members.end()) return {};
  loads.push_back({member->row, workloads.split(workloads.tiled(*member, workloads.supply(route)), solution.split)});
  return loads;
}

std::optional<Prediction> predict_general(const Contraction& canonical, const Solution& solution,
                                          const Conditions& conditions, const Target& target) {
  Program program;
  if (!add_general(canonical, solution, target, program).empty()) return std::nullopt;
  Prediction prediction{.workspace_bytes = program.workspace_bytes};
  const std::shared_ptr<const BuiltinSet> set = BuiltinSet::of(target);
  for (const auto& [row, load] : workloads_of(canonical, solution, conditions, target, *set))
    prediction.us += row->prices.time_us(load, target);
  return prediction;
}

}  // namespace gemmsmith
