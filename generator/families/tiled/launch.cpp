// From a tiling to its launches.
#include <algorithm>
#include <cmath>

#include "generator/emit/memo.hpp"
#include "generator/emit/unit.hpp"
#include "generator/families/arguments.hpp"
#include "generator/families/direct/direct.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/families/tiled/traffic.hpp"
#include "generator/families/windows.hpp"

namespace gemmsmith {
namespace {

using kernels::make_divisor;

/// Bands are as wide as makes the patch of resident clusters square, and run along the longer side of D.
kernels::Raster make_raster(const Tiling& tiling, i64 resident_clusters) {
  const kernels::TiledSpec& spec = tiling.spec;
  const i64 clusters_m = ceil_div<i64>(tiling.tiles(Group::m), spec.cluster_m);
  const i64 clusters_n = ceil_div<i64>(tiling.tiles(Group::n), spec.cluster_n);
  const int height = spec.space.size(Group::m) * spec.cluster_m;
  const int width = spec.space.size(Group::n) * spec.cluster_n;
  const bool bands_of_n = clusters_n * width <= clusters_m * height;
  const i64 across = bands_of_n ? clusters_n : clusters_m;
  const i64 length = bands_of_n ? clusters_m : clusters_n;

  const double aspect = bands_of_n ? 1.0 * height / width : 1.0 * width / height;
  const double square = std::sqrt(static_cast<double>(resident_clusters) * aspect);
  const i64 bands = std::clamp<i64>(std::lround(static_cast<double>(across) / square), 1, across);
  const i64 band_width = ceil_div(across, bands);
  const i64 last_band = (across - 1) / band_width;
  return {.tiles_m = static_cast<int>(tiling.tiles(Group::m)),
          .tiles_n = static_cast<int>(tiling.tiles(Group::n)),
          .bands_of_n = bands_of_n ? 1 : 0,
          .length = static_cast<int>(length),
          .clusters = make_divisor(tiling.clusters()),
          .band_clusters = make_divisor(band_width * length),
          .band_width = make_divisor(band_width),
          .last_band_width = make_divisor(across - last_band * band_width),
          .last_band = static_cast<int>(last_band)};
}

/// How many clusters read each tile of an input.
i64 readers_of(Operand operand, const Tiling& tiling) {
  return operand == operand_a ? ceil_div<i64>(tiling.tiles(Group::n), tiling.spec.cluster_n)
                              : ceil_div<i64>(tiling.tiles(Group::m), tiling.spec.cluster_m);
}

/// A large operand that will not be wanted again should not push out those that will.
bool is_passing(Operand operand, const Tiling& tiling, const Target& target) {
  constexpr double harmless_share = 0.25;  // of the L2: all four operands of that size fit in it together
  constexpr double repeated_loads = 1.5;   // of each byte: nearer to twice than to once
  const double size = tiling.product.distinct_bytes(operand) / static_cast<double>(target.l2_bytes);
  // Lines that neighbouring tiles share must stay for all of them.
  if (size <= harmless_share || traffic_of(tiling, operand, 0).overfetch > 0.01) return false;
  const auto is_buffered = [](const kernels::OperandSpec& extra) { return extra.path < kernels::Path::rows; };
  if (operand > operand_b) return size * static_cast<double>(1 + std::ranges::count_if(tiling.extras, is_buffered)) > 1;
  const bool one_wave = tiling.work_items() <= tiling.resident_clusters(target);
  // Windows that overlap, and a batch that shares the operand, read it again too.
  const auto extent = [&](Group group) { return static_cast<double>(tiling.product.extent(group)); };
  const double slices =
      tiling.spec.space.slice_axis < 0 ? 1 : static_cast<double>(tiling.extent(tiling.spec.space.slice_axis));
  const int ragged = tiling.spec.structure.ragged;
  const bool is_cut = ragged >= 0 && kernels::contains(tiling.spec.operands[operand].axes, ragged);
  const double loaded = extent(operand == operand_a ? Group::m : Group::n) * extent(Group::k) * extent(Group::batch) /
                        slices / (is_cut ? static_cast<double>(tiling.extent(tiling.spec.structure.groups)) : 1) /
                        (tiling.spec.operands[operand].type == Type::packed_i4 ? 2 : 1);
  const bool repeats =
      loaded * tiling.product.element_bytes(operand) > repeated_loads * tiling.product.distinct_bytes(operand);
  return !repeats && readers_of(operand, tiling) <= (one_wave ? 4 : 1);
}

/// Memory is quicker in runs of 256 bytes. Where a step takes half that from each row, the L2 fetches the next too.
bool fetches_ahead(Operand operand, const Tiling& tiling) {
  const kernels::TiledSpec& spec = tiling.spec;
  if (operand > operand_b || !spec.k_major(operand) || tiling.steps.per_slice != tiling.steps.total) return false;
  const kernels::Span first = spec.operands[operand].layout.along.spans[0];
  return first.side * tiling.product.element_bytes(operand) <= 128 && tiling.tiles(first.axis) >= 8 &&
         readers_of(operand, tiling) <= 4 && tiling.tiles(first.axis) == tiling.steps.total;
}

Location base_of(Operand operand, const Tiling& tiling) {
  Location location = tiling.product.storage(operand).location;
  location.offset_bytes += tiling.map_of(operand).shift_bytes;
  return location;
}

/// For TMA, a view's strides count steps of the map's last dimension.
void count_in_rest_steps(kernels::View& view, Operand operand, const Tiling& tiling) {
  const Contraction& product = tiling.product;
  const i64 step_bytes = tiling.map_of(operand).rest_step_bytes;
  for (std::size_t i = 0; i < product.modes.size() && step_bytes != 0; ++i)
    view.stride[i] = product.modes[i].stride[operand] * product.element_bytes(operand) / step_bytes;
}

void bind_operand(Operand operand, const Tiling& tiling, const Target& target,
                  ArgumentWriter<kernels::TiledArguments>& arguments) {
  if (operand == operand_c && !tiling.product.writes_result()) return;
  if (tiling.spec.operands[operand].path != kernels::Path::tma)
    return arguments.bind_view(arguments->views[operand], tiling.product, operand);
  TensorMapShape map = tiling.maps[operand].shape;
  if (fetches_ahead(operand, tiling)) map.l2_promotion_bytes = 256;
  arguments.bind(arguments->maps[operand], base_of(operand, tiling), map);
  arguments->passing[operand] = is_passing(operand, tiling, target);
  count_in_rest_steps(arguments->views[operand], operand, tiling);
}

void bind_structure(const Tiling& tiling, ArgumentWriter<kernels::TiledArguments>& arguments) {
  const Contraction& product = tiling.product;
  write_window_edges(product, arguments->windows);
  for (const Operand input : {operand_a, operand_b}) {
    if (const std::optional<Label> label = product.label_of(indices_of(product.role_of(input))))
      arguments->gathered[input].extent = static_cast<int>(product.own_extent(product.role_of(input), *label));
  }
  if (tiling.spec.structure.ragged >= 0) arguments.bind(arguments->groups.table, tiling.group_table);
  if (!tiling.has_ragged_output()) return;
  const i64 batches = tiling.tiles(Group::batch) / tiling.extent(tiling.spec.structure.groups);
  arguments->groups.items_per_tile = make_divisor(tiling.items_per_ragged_tile());
  arguments->groups.crossing = make_divisor(tiling.items_per_ragged_tile() / batches);
}

void append_extras(const Tiling& tiling, Launch& launch) {
  const auto uses_tma = [&](Operand operand) { return tiling.spec_of(operand).path == kernels::Path::tma; };
  for (const Operand operand : tiling.extra_operands()) {
    if (!uses_tma(operand)) continue;
    ArgumentWriter<kernels::TensorMap> map(launch);
    map.bind(*map, base_of(operand, tiling), tiling.map_of(operand).shape);
    map.finish();
  }
  append_extra_views(tiling.product, launch, [&](kernels::View& view, Operand operand) {
    if (uses_tma(operand)) count_in_rest_steps(view, operand, tiling);
  });
}

Launch group_table_launch(const Tiling& tiling) {
  using kernels::GroupTableArguments;
  const kernels::StructureSpec& structure = tiling.spec.structure;
  const Operand ends = tiling.product.place_of(operand_group_ends).value();
  Launch launch{.kernel = fixed_kernel("group_table", "", "GroupTableKernel"),
                .threads = GroupTableArguments::threads,
                .shared_bytes = GroupTableArguments::threads * 4};
  ArgumentWriter<GroupTableArguments> arguments(launch);
  arguments.bind(arguments->ends, tiling.product.storage(ends).location);
  arguments.bind(arguments->table, tiling.group_table);
  arguments->stride_bytes = tiling.stride(structure.groups, ends) * tiling.product.element_bytes(ends);
  arguments->type = tiling.product.storage(ends).type;
  arguments->groups = static_cast<int>(tiling.extent(structure.groups));
  arguments->extent = static_cast<int>(tiling.extent(structure.ragged));
  arguments->side = tiling.spec.space.axes[structure.ragged].side;
  arguments.finish();
  return launch;
}

void write_arguments(const Tiling& tiling, const Target& target, Launch& launch) {
  const kernels::TiledSpec& spec = tiling.spec;
  ArgumentWriter<kernels::TiledArguments> arguments(launch);
  arguments.bind_scalars(tiling.product);
  const Tiling::Tail& tail = tiling.tail;
  arguments->tail.first_item = static_cast<int>(tiling.work_items() - tail.items);
  arguments->work_items = static_cast<int>(arguments->tail.first_item + 2 * tail.shares);
  if (tail.items > 0) {
    arguments->tail.shares = static_cast<int>(tail.shares);
    arguments->tail.steps = static_cast<int>(tail.items * tiling.steps.total);
    arguments->tail.share_steps = make_divisor(tail.share_steps);
    arguments->tail.tile_steps = make_divisor(tiling.steps.total);
    arguments.bind(arguments->tail.sums, tail.sums);
  }
  arguments->raster = make_raster(tiling, tiling.resident_clusters(target));
  arguments->steps = tiling.steps;
  for (int axis = 0; axis < spec.space.rank; ++axis) {
    arguments->axes[axis].extent = tiling.extent(axis);
    arguments->axes[axis].tiles = make_divisor(tiling.tiles(axis));
  }
  for (std::size_t i = 0; i < tiling.product.modes.size(); ++i) {
    arguments->axes[i].mode_extent = make_divisor(tiling.product.modes[i].extent);
  }
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d})
    bind_operand(operand, tiling, target, arguments);
  if (const auto& guard = tiling.product.guard) {
    arguments.bind(arguments->guard.verdict, guard->verdict);
    arguments->guard.wanted = guard->wanted;
  }
  if (tiling.product.source) bind_structure(tiling, arguments);
  arguments.finish();
  append_extras(tiling, launch);
}

Launch tail_launch(const Tiling& tiling, const Target& target) {
  const Tiling tail = tail_tiling(tiling);
  const kernels::TiledSpec& spec = tail.spec;
  Launch launch{.kernel = remembered_unit(spec, tail.variant(), [&] { return tail_kernel(tail.unit()); }),
                .blocks = static_cast<u32>(tiling.tail.items * spec.cluster() * spec.subtiles),
                .threads = spec.consumer_threads(),
                .shared_bytes = spec.shared.total_bytes};
  write_arguments(tiling, target, launch);
  return launch;
}

/// For another card than the one that the tiling was made for.
double predict_on(const Target& card, const Tiling& tiling) {
  if (!tiling.spec.streams) return predict_tiled_us(tiling, {}, card);
  Tiling moved = tiling;
  plan_tail(card, moved);
  return predict_tiled_us(moved, {}, card);
}

}  // namespace

bool gains_by_early_start(const Launch& launch, i64 steps, const Target& target) {
  constexpr i64 threads_that_fill_an_sm = 512;
  constexpr i64 steps_that_repay_a_late_start = 4;
  return steps < steps_that_repay_a_late_start || launch.blocks == 1 ||
         i64{launch.blocks} * launch.threads > threads_that_fill_an_sm * target.sm_count;
}

Launch tiled_launch(Kernel kernel, const Tiling& tiling, const Target& target) {
  const kernels::TiledSpec& spec = tiling.spec;
  // Uniform warps gain nothing by staying, and leave it to the hardware to fit as many blocks as it can.
  const bool stays = (spec.producers > 0 && spec.cluster_k == 1) || spec.streams;
  const i64 items = std::max(tiling.work_items(), tiling.tail.shares);
  // Groups may have twice as many tiles as random ones would.
  const i64 clusters =
      stays ? std::min(tiling.has_ragged_output() ? 2 * items : items, tiling.resident_clusters(target)) : items;
  // Blocks that start early go wherever there is room, so two may share an SM while another idles. That is harmless
  // only if they wait for TMA, or if there are SMs to spare.
  const bool is_light =
      (tiling.atom.in_warpgroups && !spec.gathers()) || 2 * clusters * spec.cluster() <= target.sm_count;
  const bool may_share_sm = spec.producers == 0 || (spec.blocks_per_sm > 1 && is_light);
  Launch launch{
      .kernel = std::move(kernel),
      .blocks = static_cast<u32>(clusters * spec.cluster()),
      .threads = spec.threads(),
      .cluster = spec.cluster(),
      .shared_bytes = std::max(spec.shared.total_bytes, may_share_sm ? 0 : shared_bytes_for(2, target) + 1024),
      .persistent = spec.cluster_k == 1};
  launch.starts_early = spec.producers > 0 || gains_by_early_start(launch, tiling.steps.per_slice, target);
  write_arguments(tiling, target, launch);
  return launch;
}

std::optional<Prediction> predict_tiled(const Contraction& canonical, const Solution& solution,
                                        const Conditions& conditions, const Target& target) {
  Tiling tiling;
  if (!make_tiling(arrange_modes(canonical, solution), solution, target, tiling).empty()) return std::nullopt;
  return Prediction{predict_tiled_us(tiling, conditions, target), tiling.workspace_bytes()};
}

Refusal add_tiled(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  Tiling tiling;
  if (Refusal refusal = make_tiling(arrange_modes(canonical, solution), solution, target, tiling); !refusal.empty()) {
    return refusal;
  }
  const bool has_passes = !tiling.packs.empty() || tiling.reduction;
  const Target usual_card = target_for(target.arch);
  const double spare = has_passes ? spare_us(predict_on(usual_card, tiling)) : 0;
  for (const Contraction& pack : tiling.packs)
    program.launches.push_back(pass_launch(pack, kernels::DirectRole::copy, usual_card, spare));
  if (tiling.spec.structure.ragged >= 0) program.launches.push_back(group_table_launch(tiling));
  const auto emit = [&] { return tiled_kernel(solution.family, tiling.unit()); };
  program.launches.push_back(tiled_launch(remembered_unit(tiling.spec, tiling.variant(), emit), tiling, target));
  if (tiling.tail.items > 0) {
    program.launches.push_back(tail_launch(tiling, target));
  } else if (tiling.spec.streams) {
    program.on_other_cards.push_back(tail_launch(tiling, target).kernel);
  }
  if (tiling.reduction)
    program.launches.push_back(pass_launch(*tiling.reduction, kernels::DirectRole::reduce, usual_card, spare));
  program.workspace_bytes = tiling.workspace_bytes();
  return {};
}

}  // namespace gemmsmith
