#include "generator/families/list.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "generator/emit/memo.hpp"
#include "generator/families/arguments.hpp"
#include "generator/families/tiled/shapes.hpp"
#include "generator/kernels/list_arguments.hpp"

namespace gemmsmith {
namespace {

constexpr std::array list_groups{Group::m, Group::n, Group::k, Group::batch};

/// Each member's modes, group by group. Indices become one mode where they are adjacent in every member.
class List {
 public:
  explicit List(const Contraction& canonical) : canonical_(canonical), members_(canonical.structure().members.value()) {
    const Contraction arranged = arrange_modes(canonical, {.family = Family::mma});
    for (const Mode& mode : arranged.modes) {
      if (!mode.label) continue;
      const Index index = index_of(*mode.label);
      std::vector<Run>& runs = runs_[static_cast<int>(mode.group)];
      if (all_members([&](i64 member) { return extent(member, index) == 1; })) continue;
      const auto is_continued = [&](const Run& run) {
        return all_members([&](i64 member) { return continues(mode_of(member, run), mode_of(member, {index})); });
      };
      const auto run = std::ranges::find_if(runs, is_continued);
      (run == runs.end() ? runs.emplace_back() : *run).push_back(index);
    }
    for (int group = 0; group < 3; ++group) runs_[group].resize(std::max<std::size_t>(runs_[group].size(), 1));
  }

  [[nodiscard]] i64 count() const { return members_.count; }
  [[nodiscard]] int rank(Group group) const { return static_cast<int>(runs_[static_cast<int>(group)].size()); }
  [[nodiscard]] int rank() const { return rank(Group::m) + rank(Group::n) + rank(Group::k) + rank(Group::batch); }

  template <class Visit>
  void for_modes(i64 member, const Visit& visit) const {
    for (const Group group : list_groups) {
      for (const Run& run : runs_[static_cast<int>(group)]) visit(group, mode_of(member, run));
    }
  }

  /// By `Group`.
  [[nodiscard]] std::array<double, 4> extents(i64 member) const {
    std::array<double, 4> products{1, 1, 1, 1};
    for (const Group group : list_groups) {
      for (const Run& run : runs_[static_cast<int>(group)]) {
        for (const Index& index : run) products[static_cast<int>(group)] *= static_cast<double>(extent(member, index));
      }
    }
    return products;
  }

 private:
  /// Where a label stands in a member's extents, and in the strides of each of the kernel's operands.
  struct Index {
    i64 place;
    std::array<std::vector<i64>, operand_count> stride_places;
  };
  using Run = std::vector<Index>;

  struct Strided {
    i64 extent = 1;
    std::array<i64, operand_count> stride{};
  };

  [[nodiscard]] Operand role_of(int operand) const {
    return operand <= operand_b ? canonical_.role_of(static_cast<Operand>(operand)) : static_cast<Operand>(operand);
  }

  [[nodiscard]] Index index_of(Label label) const {
    const Problem& problem = *canonical_.source;
    Index index{std::distance(problem.extents.begin(), problem.extents.find(label))};
    for (int operand = 0; operand < operand_count; ++operand) {
      const std::vector<Label>& labels = problem.tensors[role_of(operand)].labels;
      for (i64 i = 0; i < std::ssize(labels); ++i) {
        if (labels[i] == label) index.stride_places[operand].push_back(i);
      }
    }
    return index;
  }

  [[nodiscard]] i64 extent(i64 member, const Index& index) const {
    return members_.extents[member * std::ssize(canonical_.source->extents) + index.place];
  }

  /// Its strides are those of its first index that takes several values.
  [[nodiscard]] Strided mode_of(i64 member, const Run& run) const {
    Strided mode;
    for (const Index& index : run) {
      for (int operand = 0; operand < operand_count && mode.extent == 1 && extent(member, index) > 1; ++operand) {
        const i64 first = member * std::ssize(canonical_.source->tensors[role_of(operand)].labels);
        for (const i64 place : index.stride_places[operand])
          mode.stride[operand] = wrapped(mode.stride[operand], 1, members_.strides[role_of(operand)][first + place]);
      }
      mode.extent = wrapped(0, mode.extent, extent(member, index));
    }
    return mode;
  }

  /// An empty member may have any extents and strides beside its zero.
  static i64 wrapped(i64 x, i64 y, i64 z) { return static_cast<i64>(static_cast<u64>(x) + static_cast<u64>(y) * z); }

  static bool continues(const Strided& inner, const Strided& outer) {
    bool all = true;
    for (int i = 0; i < operand_count; ++i) all = all && wrapped(0, inner.stride[i], inner.extent) == outer.stride[i];
    return all || inner.extent <= 1 || outer.extent <= 1;
  }

  template <class Test>
  [[nodiscard]] bool all_members(const Test& test) const {
    i64 member = 0;
    while (member < count() && test(member)) ++member;
    return member == count();
  }

  const Contraction& canonical_;
  const Members& members_;
  std::array<std::vector<Run>, 4> runs_;
};

General own_layout(const Contraction& canonical) {
  const auto is_k_fastest = [&](Operand input) {
    const Mode* const fastest = canonical.fastest_mode(input);
    return fastest == nullptr || fastest->group == Group::k;
  };
  return layout_with({is_k_fastest(operand_a), is_k_fastest(operand_b)});
}

/// That of a dense product whose every axis then takes the list's modes. Threads move single elements, since each
/// member has its own alignment.
Refusal make_list_tiling(const Contraction& canonical, const List& list, const Solution& s, const Target& target,
                         Tiling& tiling) {
  const auto has_one_side = [](const Sides& sides) { return sides.size() == 1; };
  if (s.family < Family::mma || s.family > Family::fma || s.producers > 0 || s.swap || s.split > 1 || s.stream ||
      s.cluster_k > 1 || s.presum || s.apart || s.storer != Storer::threads || !s.sides_of(Group::batch).empty() ||
      !std::all_of(s.sides.begin(), s.sides.begin() + 3, has_one_side) ||
      s.loaders != std::array{Loader::gather, Loader::gather})
    return "a list takes mma or fma with one side for each of m, n and k, a=gather, b=gather and d=threads, and no "
           "more";
  if (list.rank() > kernels::max_modes) return fmt::format("there are more than {} modes", kernels::max_modes);
  constexpr i64 side = 4096;
  const General layout = s.general == General::no ? own_layout(canonical) : s.general;
  const i64 a_k = is_k_major(layout, operand_a) ? 1 : side;
  const i64 b_k = is_k_major(layout, operand_b) ? 1 : side;
  Contraction stand_in{.modes = {{Group::m, side, {side / a_k, 0, side, side}},
                                 {Group::n, side, {0, side / b_k, 1, 1}},
                                 {Group::k, side, {a_k, b_k}}},
                       .operands = canonical.operands,
                       .compute = canonical.compute,
                       .epilogue = canonical.epilogue,
                       .fusion = canonical.fusion};
  if (list.rank(Group::batch) > 0)
    stand_in.modes.push_back({Group::batch, 2, {side * side, side * side, side * side, side * side}});
  if (Refusal refusal = make_tiling(stand_in, s, target, tiling); !refusal.empty()) return refusal;

  kernels::TiledSpec& spec = tiling.spec;
  u32 linear_axes = 0;
  for (int axis = 0, first_mode = 0; axis < spec.space.rank; first_mode += spec.space.axes[axis++].modes) {
    spec.space.axes[axis].first_mode = first_mode;
    spec.space.axes[axis].modes = list.rank(spec.space.axes[axis].group);
    linear_axes |= spec.space.axes[axis].modes == 1 ? 1U << axis : 0;
  }
  for (kernels::OperandSpec& operand : spec.operands) {
    operand.path = kernels::Path::vectors;
    operand.vector = 1;
    operand.linear_axes = linear_axes;
  }
  spec.blocks_per_sm = std::min(spec.blocks_per_sm, std::max(384 / spec.threads(), 1));  // a record takes registers
  return {};
}

struct Share {
  i64 member;
  double tiles, steps;
};

/// The members that have outputs, those with the longest sums first.
Refusal share_out(const List& list, const kernels::TiledSpec& spec, std::vector<Share>& shares) {
  double all_tiles = 0;
  for (i64 member = 0; member < list.count(); ++member) {
    const std::array<double, 4> extents = list.extents(member);
    const auto tiles = [&](Group group) {
      return std::ceil(extents[static_cast<int>(group)] / spec.space.size(group));
    };
    const Share share{member, tiles(Group::m) * tiles(Group::n) * tiles(Group::batch), tiles(Group::k)};
    if (share.tiles == 0) continue;
    all_tiles += share.tiles;
    if (std::max(std::ranges::max(extents), all_tiles) > max_axis_extent)
      return "an extent, or the count of tiles, is above 2^30";
    shares.push_back(share);
  }
  std::ranges::stable_sort(shares, std::greater{}, &Share::steps);
  return {};
}

i64 table_bytes(const List& list, i64 members) {
  return round_up<i64>(members * (kernels::list_record_bytes(list.rank()) + i64{sizeof(int)}), workspace_alignment);
}

/// Returns the count of work items.
int write_table(const Contraction& canonical, const List& list, const std::vector<Share>& shares, Table& table) {
  table.bytes.resize(table_bytes(list, std::ssize(shares)));
  std::size_t at = 0;
  const auto put = [&](const auto& value) {
    std::memcpy(table.bytes.data() + at, &value, sizeof value);
    at += sizeof value;
  };
  for (const Share& share : shares) {
    if (!canonical.structure().members->device_pointers) table.slots.push_back({at, share.member, share.steps > 0});
    for (int operand = 0; operand < operand_count; ++operand) put(share.member);
    list.for_modes(share.member, [&](Group /*group*/, const auto& mode) {
      auto own = kernels::ListMode();
      own.extent = kernels::make_divisor(std::clamp<i64>(mode.extent, 1, max_axis_extent));
      own.extent.value = static_cast<u32>(mode.extent);
      for (int operand = 0; operand < operand_count; ++operand)
        own.stride_bytes[operand] =
            static_cast<i64>(static_cast<u64>(mode.stride[operand]) * bytes_of(canonical.operands[operand].type));
      put(own);
    });
  }
  int items = 0;
  for (const Share& share : shares) put(std::exchange(items, items + static_cast<int>(share.tiles)));
  table.swapped = canonical.swapped;
  return items;
}

}  // namespace

Refusal add_list(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  const List list(canonical);
  Tiling tiling;
  std::vector<Share> shares;
  Refusal refusal = make_list_tiling(canonical, list, solution, target, tiling);
  if (refusal.empty()) refusal = share_out(list, tiling.spec, shares);
  if (!refusal.empty() || shares.empty()) return refusal;
  const int items = write_table(canonical, list, shares, program.table);
  program.workspace_bytes = std::ssize(program.table.bytes);

  const kernels::TiledSpec& spec = tiling.spec;
  const Kernel kernel =
      remembered_unit(spec, tiling.variant(), [&] { return list_kernel(solution.family, tiling.unit()); });
  for (const bool multiplies : {true, false}) {
    Launch& launch = (multiplies ? program.launches : program.zero_alpha).emplace_back();
    launch = {.kernel = kernel,
              .blocks = static_cast<u32>(items),
              .threads = spec.threads(),
              .shared_bytes = spec.shared.total_bytes,
              .persistent = true};
    ArgumentWriter<kernels::ListArguments> arguments(launch);
    arguments.bind_scalars(canonical);
    arguments->work_items = items;
    arguments->members = static_cast<int>(shares.size());
    arguments->multiplies = multiplies;
    arguments.bind(arguments->records, {Buffer::workspace});
    arguments.bind(arguments->first_items,
                   {Buffer::workspace, std::ssize(shares) * kernels::list_record_bytes(list.rank())});
    for (int operand = 0; operand < operand_count && canonical.structure().members->device_pointers; ++operand)
      arguments.bind(arguments->pointers[operand], {canonical.operands[operand].location.buffer});
    arguments.finish();
  }
  return {};
}

/// The SMs share the tiles' steps, unless one tile's take longer by themselves. These prices are estimates.
std::optional<Prediction> predict_list(const Contraction& canonical, const Solution& solution,
                                       const Conditions& /*conditions*/, const Target& target) {
  constexpr double start_us = 7;  // with the table's upload and the search in it
  constexpr double tile_steps = 3;
  constexpr double clocks_per_element = 0.12;
  constexpr double latency_clocks = 500;
  const List list(canonical);
  Tiling tiling;
  std::vector<Share> shares;
  if (!make_list_tiling(canonical, list, solution, target, tiling).empty() ||
      !share_out(list, tiling.spec, shares).empty())
    return std::nullopt;
  const kernels::TiledSpec& spec = tiling.spec;
  const auto load_clocks = [&](Operand input) {
    const bool is_across = spec.k_major(input) != is_k_major(own_layout(canonical), input);
    return spec.operands[input].walk.size() * clocks_per_element * (is_across ? 3 : 1);
  };
  const double step =
      1.0 * spec.rows.size() * spec.space.size(Group::n) * spec.tile_k() / tiling.atom.products_per_clock +
      load_clocks(operand_a) + load_clocks(operand_b);
  double steps = 0;
  for (const Share& share : shares) steps += share.tiles * (share.steps + tile_steps);
  const double longest = shares.empty() ? 0 : (shares[0].steps + tile_steps) * (step + latency_clocks);
  return Prediction{start_us + std::hypot(steps * step / target.sm_count, longest) / target.clocks_per_us,
                    table_bytes(list, std::ssize(shares))};
}

std::vector<Candidate> list_candidates(const Contraction& canonical, const Conditions& conditions,
                                       const Target& target) {
  std::vector<Candidate> candidates;
  for (const Family family : {Family::mma, Family::fma}) {
    const std::optional<Atom> atom = atom_for(family, canonical, target);
    if (!atom || !candidates.empty()) continue;
    const int usual_k = std::min(128 / canonical.element_bytes(operand_a), atom->usual_k > 0 ? atom->usual_k : 32);
    for (const Schedule& schedule : atom->schedules) {
      for (const int n : {32, 64, 16}) {
        if (n == 16 && !candidates.empty()) continue;  // for want of registers
        if (schedule.consumers > 1 || schedule.rows > 128 || n > schedule.widest) continue;
        const Solution solution{.family = family,
                                .sides = {Sides{schedule.rows}, Sides{n}, Sides{std::max(usual_k, atom->k)}},
                                .loaders = {Loader::gather, Loader::gather},
                                .storer = Storer::threads,
                                .warps_m = schedule.warps_m,
                                .warps_n = schedule.warps_n,
                                .stages = is_amd(target.arch) ? 2 : 3};
        if (const std::optional<Prediction> prediction = predict_list(canonical, solution, conditions, target))
          candidates.push_back({to_string(solution), prediction->us, prediction->workspace_bytes});
      }
    }
  }
  return candidates;
}

}  // namespace gemmsmith
