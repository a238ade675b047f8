// From modes to axes: their order, which of them count as one, and the layouts of operands that pass through workspace.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <tuple>

#include "generator/families/tiled/tiling.hpp"
#include "generator/families/workspace.hpp"

namespace gemmsmith {
namespace {

constexpr std::array tile_groups{Group::m, Group::n, Group::k, Group::batch};

/// Keeps the steps of a whole tail within 31 bits.
constexpr i64 max_streamed_steps = 1 << 19;

Group outer_group(Operand operand) { return operand == operand_a ? Group::m : Group::n; }

/// Zero strides sort last.
i64 stride_rank(const Mode& mode, Operand operand) {
  return mode.stride[operand] == 0 ? std::numeric_limits<i64>::max() : std::abs(mode.stride[operand]);
}

/// Operands whose fastest modes lead the group, in order, and the operand whose strides order the others.
struct Precedence {
  std::vector<Operand> leaders;
  Operand rest = operand_d;
};

Precedence precedence_in(Group group, const Contraction& contraction, const Solution& solution) {
  const auto in_place = [&](Operand operand) { return !packs(solution.loaders[operand]); };
  const auto heavier = [&](Operand x, Operand y) {
    return contraction.distinct_bytes(x) >= contraction.distinct_bytes(y) ? x : y;
  };
  if (group == Group::batch) return {{operand_d}};
  if (group == Group::k) {
    if (in_place(operand_a) && in_place(operand_b)) return {{operand_a, operand_b}, heavier(operand_a, operand_b)};
    const Operand fixed = in_place(operand_a)   ? operand_a
                          : in_place(operand_b) ? operand_b
                                                : heavier(operand_a, operand_b);
    return {{fixed}, fixed};
  }
  const Operand input = group == Group::m ? operand_a : operand_b;
  if (!in_place(input)) return {{operand_d}};
  if (solution.storer == Storer::workspace) return {{input}, input};
  return {{input, operand_d}, heavier(input, operand_d)};
}

/// Whether `next` may join an axis that ends with `last`.
bool may_join(const Contraction& contraction, const Solution& solution, const Mode& first, const Mode& last,
              const Mode& next) {
  if (contraction.picks_pointer(next) || first.label || next.label) return false;
  for (const Operand operand : {operand_a, operand_b, operand_d}) {
    const bool output = operand == operand_d;
    const bool in_workspace = output ? solution.storer == Storer::workspace : packs(solution.loaders[operand]);
    if (in_workspace || continues(last, next, operand)) continue;
    if (output ? solution.storer == Storer::tma : solution.loaders[operand] == Loader::tma) return false;
    // Threads can follow any modes, but a wide run must not straddle two.
    if (first.stride[operand] == 1 && first.extent * contraction.element_bytes(operand) % 16 != 0) return false;
  }
  return true;
}

Refusal add_axis(Tiling& tiling, std::span<const Mode> modes, int side) {
  kernels::Space& space = tiling.spec.space;
  std::vector<Mode>& all = tiling.product.modes;
  if (all.size() + modes.size() > kernels::max_modes)
    return fmt::format("there are more than {} modes", kernels::max_modes);
  if (side > 1 && tiling.product.picks_pointer(modes[0])) return "a batch of pointers has side 1";
  if (modes[0].extent > max_axis_extent) return fmt::format("an extent is above {}", max_axis_extent);
  space.axes[space.rank++] = {modes[0].group, side, static_cast<int>(all.size()), static_cast<int>(modes.size())};
  all.insert(all.end(), modes.begin(), modes.end());
  return {};
}

/// The axis of the group's last side takes in as many of the following modes as it may.
Refusal add_group(const Contraction& arranged, const Solution& solution, Group group, Tiling& tiling) {
  const auto in_group = [&](const Mode& mode) { return mode.group == group; };
  const auto begin = std::find_if(arranged.modes.begin(), arranged.modes.end(), in_group);
  std::span<const Mode> modes(begin, std::find_if_not(begin, arranged.modes.end(), in_group));
  const Sides& sides = solution.sides_of(group);
  const std::span<const Mode> gate = modes.last(!modes.empty() && is_gate(arranged, modes.back()) ? 1 : 0);
  modes = modes.first(modes.size() - gate.size());
  if (sides.size() > modes.size())
    return fmt::format("{} sides are given for a group of {} modes", sides.size(), modes.size());
  for (std::size_t i = 0; !modes.empty(); ++i) {
    std::size_t count = 1;
    if (i + 1 == sides.size() && sides[i] > 1) {
      for (i64 extent = modes[0].extent; count < modes.size(); extent *= modes[count++].extent) {
        if (modes[count].extent > max_axis_extent / extent) break;
        if (!may_join(arranged, solution, modes[0], modes[count - 1], modes[count])) break;
      }
    }
    Refusal refusal = add_axis(tiling, modes.first(count), i < sides.size() ? sides[i] : 1);
    if (!refusal.empty()) return refusal;
    modes = modes.subspan(count);
  }
  return gate.empty() ? Refusal{} : add_axis(tiling, gate, 2);
}

/// A step takes all the planes of its part of the sum.
Refusal add_planes(const Solution& solution, Tiling& tiling) {
  Mode planes{Group::k, tiling.spec.planes.count()};
  if (planes.extent == 1) return {};
  for (const Operand input : {operand_a, operand_b}) {
    const Storage& storage = tiling.product.operands[input];
    planes.stride[input] = storage.plane_bytes / bytes_of(storage.type);
    if (storage.planes.count() == 1 && solution.loaders[input] != Loader::pack_k)
      return "split and complex numbers reach wgmma as planes: give a=pack-k and b=pack-k";
  }
  tiling.plane_axis = tiling.spec.space.rank;
  return add_axis(tiling, {&planes, 1}, tiling.spec.planes.count());
}

Refusal add_slices(const Solution& solution, Tiling& tiling) {
  const i64 steps = tiling.tiles(Group::k);
  if (steps > max_axis_extent) return fmt::format("the sum has more than {} steps", max_axis_extent);
  if (steps < solution.cluster_k) return "a block of the cluster would have no step of the sum";
  const Mode slices{Group::batch, std::min<i64>(solution.split, steps / solution.cluster_k)};
  tiling.steps = {static_cast<int>(steps), static_cast<int>(ceil_div(steps, slices.extent * solution.cluster_k))};
  if (solution.stream && steps > max_streamed_steps)
    return fmt::format("stream-K takes a sum of at most {} steps", max_streamed_steps);
  if (solution.split == 1) return {};
  tiling.spec.space.slice_axis = tiling.spec.space.rank;

  return add_axis(tiling, {&slices, 1}, 1);
}

/// Gives the operand dense strides over the groups, fastest first, and returns its size.
i64 lay_out(Tiling& tiling, Operand operand, Type type, std::initializer_list<Group> groups) {
  const kernels::Space& space = tiling.spec.space;
  const auto is_constant = [&](const Mode& mode) { return mode.stride[operand] == 0; };
  i64 size = 1;
  bool first = true;
  for (const Group group : groups) {
    for (int axis = 0; axis < space.rank; ++axis) {
      if (space.axes[axis].group != group) continue;
      const bool repeats =
          group == Group::batch && axis != space.slice_axis && std::ranges::all_of(tiling.modes_of(axis), is_constant);
      if (repeats || axis == tiling.plane_axis || (axis == space.slice_axis && operand != operand_d)) continue;
      for (int i = 0; i < space.axes[axis].modes; ++i) {
        Mode& mode = tiling.product.modes[space.axes[axis].first_mode + i];
        mode.stride[operand] = size;
        size *= mode.extent;
      }
      if (first) size = padded_row(size, type);
      first = false;
    }
  }
  return size;
}

void add_pack(Operand operand, Loader loader, Workspace& workspace, Tiling& tiling) {
  Contraction& product = tiling.product;
  Contraction pack{product.modes};
  const Storage source = product.operands[operand];
  const Group outer = outer_group(operand);
  const kernels::Planes planes = tiling.spec.planes;
  const Type type = planes.count() > 1 ? Type::f32 : source.type;
  const i64 size = loader == Loader::pack_k ? lay_out(tiling, operand, type, {Group::k, outer, Group::batch})
                                            : lay_out(tiling, operand, type, {outer, Group::k, Group::batch});
  Storage packed = workspace.take(type, size * planes.count());
  packed.planes = planes;
  packed.plane_bytes = size * bytes_of(type);
  packed.conjugate = source.conjugate && planes.count() == 1;  // only planes are more than a copy
  product.operands[operand] = packed;
  pack.operands = {source, source, packed, packed};
  for (std::size_t i = 0; i < pack.modes.size(); ++i) {
    const i64 from = pack.modes[i].stride[operand];
    const i64 to = product.modes[i].stride[operand];
    pack.modes[i] = {output_group(from, 0), to == 0 ? 1 : pack.modes[i].extent, {from, 0, to, to}};
  }
  if (tiling.plane_axis >= 0) {
    product.modes[tiling.spec.space.axes[tiling.plane_axis].first_mode].stride[operand] = size;
  }
  fold_modes(pack);
  tiling.packs.push_back(std::move(pack));
}

void add_reduction(const Contraction& arranged, Workspace& workspace, Tiling& tiling) {
  Contraction& product = tiling.product;
  std::vector<Mode> modes = product.modes;
  const Mode* fastest = arranged.fastest_mode(operand_d);
  const Type type = product.sum_type();
  const i64 size = fastest != nullptr && fastest->group == Group::m
                       ? lay_out(tiling, operand_d, type, {Group::m, Group::n, Group::batch})
                       : lay_out(tiling, operand_d, type, {Group::n, Group::m, Group::batch});
  product.operands[operand_c] = product.operands[operand_d] = workspace.take(type, size);

  const kernels::Space& space = tiling.spec.space;
  for (std::size_t i = 0; i < modes.size(); ++i) {
    const i64 stride = product.modes[i].stride[operand_c] = product.modes[i].stride[operand_d];
    if (modes[i].group == Group::k) modes[i].extent = 1;
    if (space.slice_axis >= 0 && static_cast<int>(i) == space.axes[space.slice_axis].first_mode)
      modes[i].group = Group::k;
    modes[i].stride[operand_a] = stride;
    modes[i].stride[operand_b] = 0;
  }
  std::copy_if(arranged.modes.begin(), arranged.modes.end(), std::back_inserter(modes),
               [](const Mode& mode) { return mode.group == Group::broadcast; });
  tiling.reduction = reduction_pass(arranged, product.operands[operand_d], std::move(modes));
}

Refusal check_sizes(const Contraction& arranged, const Solution& solution, const Tiling& tiling) {
  const auto extent = [&](Group group) { return static_cast<double>(tiling.product.extent(group)); };
  const double m = extent(Group::m);
  const double n = extent(Group::n);
  const double k = extent(Group::k);
  const double kept = std::max(
      {packs(solution.loaders[operand_a]) ? m * k : 0, packs(solution.loaders[operand_b]) ? n * k : 0,
       solution.storer == Storer::workspace ? m * n * static_cast<double>(arranged.extent(Group::broadcast)) : 0});
  if (kept * extent(Group::batch) > max_workspace_elements) return "a pass would move more than 2^36 elements";
  // A cluster along K does a single work item, so the grid has to hold all their blocks.
  if (m * n * extent(Group::batch) > 0x1p62 || tiling.work_items() > max_axis_extent / solution.cluster_k) {
    return "there are too many tiles";
  }
  return {};
}

}  // namespace

Contraction arrange_modes(const Contraction& canonical, const Solution& solution) {
  Contraction contraction = solution.swap ? swap_operands(canonical) : canonical;
  std::vector<Mode>& modes = contraction.modes;
  // Without a pass to spread the results, what a broadcast repeats is computed again, as one more batch mode.
  for (Mode& mode : modes) {
    if (mode.group == Group::broadcast && solution.storer != Storer::workspace) mode.group = Group::batch;
  }
  for (const Group group : {Group::m, Group::n, Group::k}) {
    if (std::none_of(modes.begin(), modes.end(),
                     [&](const Mode& mode) { return mode.group == group && !is_gate(contraction, mode); })) {
      modes.push_back({group, 1});
    }
  }
  // Matrices leave nothing to choose, and selection comes here for every candidate.
  if (std::ranges::adjacent_find(modes, std::greater_equal{}, &Mode::group) == modes.end()) return contraction;

  std::vector<std::pair<std::tuple<Group, std::size_t, i64>, Mode>> keyed;
  for (const Mode& mode : modes) {
    const Precedence precedence = precedence_in(std::min(mode.group, Group::batch), contraction, solution);
    std::size_t place = 0;
    while (place < precedence.leaders.size() && contraction.fastest_mode(precedence.leaders[place]) != &mode) ++place;
    // The groups and a window's taps have no side. A gate's is implied, and `add_group` takes it from the very end.
    const auto is_tap = [&](const Window& window) { return window.tap == mode.label; };
    if (mode.label && (mode.label == contraction.label_of(operand_group_ends) ||
                       std::ranges::any_of(contraction.structure().windows, is_tap)))
      place = precedence.leaders.size() + 1;
    if (is_gate(contraction, mode)) place = precedence.leaders.size() + 2;
    keyed.push_back({{mode.group, place, stride_rank(mode, precedence.rest)}, mode});
  }
  std::stable_sort(keyed.begin(), keyed.end(), [](const auto& x, const auto& y) { return x.first < y.first; });
  std::transform(keyed.begin(), keyed.end(), modes.begin(), [](const auto& entry) { return entry.second; });
  return contraction;
}

Refusal make_axes(const Contraction& arranged, const Solution& solution, Tiling& tiling) {
  if (arranged.is_empty()) return "there is nothing to multiply";
  tiling.product.operands = arranged.operands;
  tiling.product.source = arranged.source;
  tiling.product.swapped = arranged.swapped;
  tiling.product.guard = arranged.guard;
  tiling.spec.guarded = arranged.guard.has_value();
  if (solution.storer != Storer::workspace || arranged.source) tiling.product.extras = arranged.extras;
  if (solution.storer != Storer::workspace) {
    tiling.product.epilogue = arranged.epilogue;
    tiling.product.fusion = tiling.spec.fusion = arranged.fusion;
  }
  tiling.product.modes.reserve(arranged.modes.size() + 2);
  for (const Group group : tile_groups) {
    Refusal refusal = group == Group::batch ? add_slices(solution, tiling) : Refusal{};
    if (refusal.empty()) refusal = add_group(arranged, solution, group, tiling);
    if (refusal.empty() && group == Group::k) refusal = add_planes(solution, tiling);
    if (!refusal.empty()) return refusal;
  }
  Refusal refusal = arranged.source ? describe_structure(tiling) : Refusal{};
  if (refusal.empty()) refusal = check_sizes(arranged, solution, tiling);
  if (!refusal.empty()) return refusal;

  Workspace workspace;
  if (const int groups = tiling.spec.structure.groups; groups >= 0) {
    tiling.group_table = workspace.take(Type::i64, tiling.extent(groups) + 1).location;
    tiling.steps.total = tiling.steps.per_slice = static_cast<int>(tiling.tiles(Group::k));
  }
  for (const Operand operand : {operand_a, operand_b}) {
    if (packs(solution.loaders[operand])) add_pack(operand, solution.loaders[operand], workspace, tiling);
  }
  if (solution.storer == Storer::workspace) add_reduction(arranged, workspace, tiling);
  if (tiling.reduction && tiling.reduction->modes.size() > kernels::max_modes) {
    return fmt::format("its reduction has more than {} modes", kernels::max_modes);
  }
  tiling.pass_workspace_bytes = workspace.bytes();
  return {};
}

}  // namespace gemmsmith
