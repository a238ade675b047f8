// From a general solution to its launches.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/families/general/box.hpp"
#include "generator/families/general/forms.hpp"
#include "generator/families/general/general.hpp"
#include "generator/families/general/route.hpp"
#include "generator/families/tiled/tiled.hpp"

namespace gemmsmith {
namespace {

using BoxWriter = ArgumentWriter<kernels::BoxArguments>;

constexpr std::array product_operands{operand_a, operand_b, operand_d};
constexpr std::array copy_operands{operand_a, operand_d};

int bits_of(i64 count) { return std::bit_width(static_cast<u64>(count - 1)); }

/// A pass with its launch, for the kernels that have no tile. Each block takes a few boxes, and all equally many.
Refusal finish_box_launch(const Box& box, int slices, const Target& target, BoxWriter& arguments, Launch& launch) {
  constexpr int most_blocks_per_sm = 32;  // enough to even out their times
  Refusal refusal = box.write_loops(slices, *arguments);
  const int items = std::max(arguments->work_items, 1);
  launch.blocks = ceil_div(items, ceil_div(items, most_blocks_per_sm * target.sm_count));
  launch.threads = kernels::box_threads;
  launch.persistent = true;
  arguments.finish();
  return refusal;
}

Refusal make_copy(const Contraction& pass, const Target& target, Launch& launch) {
  const int element_bytes = pass.element_bytes(operand_a);
  const int bits = kernels::copy_bits(element_bytes);
  Box box(pass, {.bits = {bits}, .pools_outputs = true});
  const Lines rows = lines_of(pass, operand_d, Group::m);
  const int word_bits = bits_of(16 / element_bytes);
  const bool wide = rows.whole_words && box.grow(*rows.mode, word_bits);
  if (Refusal refusal = box.complete(copy_operands); !refusal.empty()) return refusal;
  const Box::Order loads = box.order(operand_a, {Group::m});
  const Box::Order stores = box.order(operand_d, {Group::m});
  Box::stage(stores, loads, element_bytes);

  launch = {.kernel = copy_kernel(element_bytes), .shared_bytes = element_bytes << bits};
  BoxWriter arguments(launch);
  arguments->output.d.wide = wide;
  box.write_walk(operand_a, loads, arguments->inputs[operand_a], arguments);
  box.write_output(std::span(stores).subspan(wide ? word_bits : 0), arguments->output, arguments);
  return finish_box_launch(box, 1, target, arguments, launch);
}

/// The input that decides the order of the thin kernel's loads.
Operand larger_input(const Contraction& pass) {
  return pass.unary || pass.distinct_bytes(operand_a) >= pass.distinct_bytes(operand_b) ? operand_a : operand_b;
}

Refusal make_thin(const Contraction& pass, int slices, i64 slice_bytes, const Target& target, Launch& launch) {
  const bool multiplies = !pass.unary;
  const int sum_bits = thin_sum_bits(pass, slices, target);
  Box box(pass, {.bits = {kernels::thin_bits - sum_bits, 0, sum_bits}, .pools_outputs = true});
  Refusal refusal = multiplies ? box.complete(product_operands) : box.complete(copy_operands);
  if (!refusal.empty()) return refusal;
  const Box::Order loads = box.order(larger_input(pass), {Group::m, Group::k});
  Box::Order stores = box.order(operand_d, {Group::m});
  stores.append(box.order(operand_a, {Group::k}));
  const int sum_bytes = bytes_of(pass.sum_type());
  Box::stage(stores, loads, sum_bytes);

  launch = {.kernel = thin_kernel(pass.sum_type()), .shared_bytes = sum_bytes << kernels::thin_bits};
  BoxWriter arguments(launch);
  arguments.bind_scalars(pass);
  arguments->multiplies = multiplies;
  arguments->sum_bits = sum_bits;
  arguments->slice_bytes = slice_bytes;
  box.write_walk(operand_a, loads, arguments->inputs[operand_a], arguments);
  if (multiplies) box.write_walk(operand_b, loads, arguments->inputs[operand_b], arguments);
  for (int bit = kernels::thin_bits - sum_bits; bit < kernels::thin_bits; ++bit) {
    arguments->output.staged[bit] = stores[bit]->staged;
    stores[bit]->coordinates = kernels::nowhere;  // only one element of each sum is stored
  }
  box.write_output(stores, arguments->output, arguments);
  return finish_box_launch(box, slices, target, arguments, launch);
}

Box::Room room_of(const kernels::TiledSpec& spec) {
  Box::Room room;
  for (int group = 0; group < std::ssize(room.bits); ++group)
    room.bits[group] = bits_of(spec.space.size(static_cast<Group>(group)));
  return room;
}

/// Numbers a tile's rows or columns or steps by these bits, after `first` others.
Box::Order& numbered(Box::Order& bits, int first = 0) {
  for (Box::Bit* bit : bits) bit->index = first++;
  return bits;
}

/// Stages a subtile's sums for D's walk. The last bits of the columns count the subtiles.
template <class Arguments>
void write_tile_output(Box& box, const Box::Order& rows, const Box::Order& columns, const kernels::TiledSpec& spec,
                       int sum_bytes, kernels::Output& output, ArgumentWriter<Arguments>& arguments) {
  const int own_columns = bits_of(spec.columns.size());
  Box::Order stores = box.order(operand_d, {Group::m, Group::n, Group::batch});
  stores.erase_if([&](const Box::Bit* bit) { return bit->pool == Group::n && bit->index >= own_columns; });
  // As the lanes hold their sums in most atoms.
  const std::array lanes{columns[1], columns[2], rows[0], rows[1], rows[2]};
  Box::stage(stores, lanes, sum_bytes);
  stores.append(std::span(columns).subspan(own_columns));
  box.write_output(stores, output, arguments);
  u32* staged = output.staged;
  for (const Box::Bit* bit : rows) *staged++ = bit->staged;
  for (const Box::Bit* bit : std::span(columns).first(own_columns)) *staged++ = bit->staged;
}

/// An input's walk, with each bit's place in the tile. A wide walk leaves out the bits within a word.
void write_tile_input(Box& box, Operand operand, const Mode* wide, const kernels::TiledSpec& spec,
                      BoxWriter& arguments) {
  const kernels::TileLayout& layout = spec.operands[operand].layout;
  const Group outer = outer_group_of(operand);
  const int word_bits = bits_of(16 / layout.element_bytes);
  Box::Order loads = box.order(operand, {outer, Group::k, Group::batch});
  if (wide != nullptr) loads.erase_if([&](const Box::Bit* bit) { return bit->mode == wide && bit->level < word_bits; });
  kernels::Walk& walk = arguments->inputs[operand];
  box.write_walk(operand, loads, walk, arguments);
  walk.wide = wide != nullptr;
  const bool k_major = spec.k_major(operand);
  kernels::Place* place = walk.bits;
  for (const Box::Bit* bit : loads) {
    const int step = (bit->pool == Group::batch ? spec.space.size(outer) : 1) << bit->index;
    const bool along = (bit->pool == Group::k) == k_major;
    place++->shared = layout.offset(along ? step : 0, along ? 0 : step);
  }
}

Refusal make_gathered_product(const GeneralPasses& passes, const KernelForm& form, const Route& route, int slices,
                              const Target& target, Launch& launch) {
  const Contraction& product = passes.product;
  const kernels::TiledSpec& spec = form.tiling.spec;
  Box box(product, room_of(spec));
  // A word's elements must be the first along their tile's lines, which of two modes of K only one can be.
  std::array<const Mode*, 2> wide{};
  for (const Operand operand : {operand_a, operand_b}) {
    const Lines lines = lines_of(product, operand, route.along(operand));
    if (!lines.whole_words) continue;
    const bool is_taken = route.k_major[operand] && wide[operand_a] != nullptr && route.k_major[operand_a];
    if (is_taken ? lines.mode == wide[operand_a] : box.grow(*lines.mode, bits_of(16 / product.element_bytes(operand))))
      wide[operand] = lines.mode;
  }
  if (Refusal refusal = box.complete(product_operands); !refusal.empty()) return refusal;

  const auto order_for = [&](Operand operand) { return route.k_major[operand] ? operand_d : operand; };
  Box::Order rows = box.order(order_for(operand_a), {Group::m});
  Box::Order columns = box.order(order_for(operand_b), {Group::n});
  const bool b_leads = route.k_major[operand_b] && wide[operand_b] != nullptr;
  Box::Order terms = box.order(b_leads ? operand_b : operand_a, {Group::k});
  Box::Order batch = box.order(operand_d, {Group::batch});
  for (Box::Order* bits : {&rows, &columns, &terms, &batch}) numbered(*bits);
  rows.append(batch);

  launch = {
      .kernel = form.kernel, .threads = spec.threads(), .shared_bytes = spec.shared.total_bytes, .persistent = true};
  BoxWriter arguments(launch);
  arguments.bind_scalars(product);
  arguments->slice_bytes = passes.slice_bytes;
  for (const Operand operand : {operand_a, operand_b}) write_tile_input(box, operand, wide[operand], spec, arguments);
  write_tile_output(box, rows, columns, spec, bytes_of(product.sum_type()), arguments->output, arguments);
  Refusal refusal = box.write_loops(slices, *arguments);
  launch.blocks = arguments->work_items;
  launch.starts_early = gains_by_early_start(launch, ceil_div(arguments->steps, slices), target);
  arguments.finish();
  return refusal;
}

/// Puts the product's modes in the places of the stand-in's. Those that it lacks have one element.
Refusal take_modes(const GeneralPasses& passes, const Route& route, int slices, Tiling& tiling) {
  const Contraction& product = passes.product;
  const std::array lines{lines_of(product, operand_a, route.along(operand_a)),
                         lines_of(product, operand_b, route.along(operand_b))};
  const Matrices matrices =
      matrices_of(product, {.k_major = route.k_major, .via_workspace = route.keeps_sums()}, lines);
  if (!matrices.suits_tma || !lines[operand_a].suits_tma || !lines[operand_b].suits_tma)
    return "in place, its modes do not suit a general kernel on TMA";
  std::vector<Mode>& modes = tiling.product.modes;
  for (Mode& mode : modes) mode = {mode.group, 1};
  auto further_sum = modes.begin() + 3;
  auto further_output = modes.end() - further_output_modes;
  // Modes along which an input repeats come first, so that blocks which run together share it.
  for (const Mode& mode : product.modes) {
    const bool leads = mode.group <= Group::k && &mode == matrices.leads[static_cast<int>(mode.group)];
    Mode& place = leads                    ? modes[static_cast<int>(mode.group)]
                  : mode.group == Group::k ? *further_sum++
                                           : *further_output++;
    place = {place.group, mode.extent, mode.stride};
  }
  tiling.product.operands = product.operands;
  tiling.product.packs_d = product.packs_d;
  tiling.product.fusion = product.fusion;

  const i64 steps = tiling.tiles(Group::k);
  if (slices > steps) return fmt::format("its sum has only {} steps", steps);
  if (const int axis = tiling.spec.space.slice_axis; axis >= 0) {
    const i64 stride = passes.slice_bytes / product.element_bytes(operand_d);
    modes[axis] = {Group::batch, slices, {0, 0, stride, stride}};
  }
  if (steps > max_axis_extent ||
      static_cast<double>(tiling.clusters()) * static_cast<double>(tiling.tiles(Group::batch)) > max_axis_extent)
    return "there are too many steps or tiles";
  tiling.steps = {static_cast<int>(steps), static_cast<int>(ceil_div<i64>(steps, slices))};
  return {};
}

Refusal make_tma_product(const GeneralPasses& passes, const KernelForm& form, const Route& route, int slices,
                         const Target& target, Launch& launch) {
  Tiling tiling = form.tiling;
  const kernels::TiledSpec& spec = form.tiling.spec;
  const bool stores_by_tma = spec.operands[operand_d].path == kernels::Path::tma;
  Refusal refusal = take_modes(passes, route, slices, tiling);
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    if (refusal.empty() && spec.operands[operand].path == kernels::Path::tma)
      refusal = make_tma(operand, spec.operands[operand].boxes.sharers, tiling);
  }
  if (!refusal.empty()) return refusal;
  if (stores_by_tma) {
    tiling.product.extras = passes.product.extras;
    launch = tiled_launch(form.kernel, tiling, target);
    if (spec.extras > 0) launch.arguments.grow_to(sizeof(kernels::WithExtras<kernels::TiledArguments, 1>));
    return {};
  }

  launch = tiled_launch(form.kernel, tiling, target);
  Contraction tile = tiling.product;
  tile.extras = passes.product.extras;
  tile.modes.resize(2);
  Box::Room room = room_of(spec);
  room.bits[static_cast<int>(Group::k)] = 0;
  Box box(tile, room);
  box.grow(tile.modes[0], room.bits[0]);
  box.grow(tile.modes[1], room.bits[1]);
  if (refusal = box.complete({}); !refusal.empty()) return refusal;
  Box::Order rows = box.order(operand_d, {Group::m});
  Box::Order columns = box.order(operand_d, {Group::n});
  ArgumentWriter<kernels::TileOutput> arguments(launch);
  write_tile_output(box, numbered(rows), numbered(columns), spec, bytes_of(tile.sum_type()), arguments->output,
                    arguments);
  tiling.product.extras = tile.extras;
  if (tile.has(operand_bias)) arguments.bind_view(arguments->bias, tiling.product, operand_bias);
  for (const int axis : {0, 1}) arguments->excess[axis] = box.excess_of(tile.modes[axis]);
  arguments.finish();
  launch.arguments.grow_to(sizeof(kernels::GeneralTiledArguments));
  return {};
}

Refusal check_route(const Contraction& oriented, const Solution& s, const Route& route) {
  if (!is_within_limits(oriented, route, s.split)) return "a pass would move more than 2^36 elements";
  if (s.family == Family::direct) return s.general == General::yes ? "" : "the direct family has only general=yes";
  if (s.split > 1 && s.storer != Storer::workspace) return "a split sum needs d=workspace";
  if (s.widen && (!is_fp8(oriented.operands[operand_a].type) || route.packs != std::array{true, true}))
    return "only fp8 is widened, as both operands are packed";
  for (const Operand operand : {operand_a, operand_b}) {
    const Loader loader = s.loaders[operand];
    if (packs(loader) && (loader == Loader::pack_k) != route.k_major[operand])
      return "a pack must have the kernel's layout";
    if (loader == Loader::tma && s.producers == 0) return "TMA needs a producer";
    if (s.producers > 0 && !packs(loader) && oriented.operands[operand].conjugate) return "TMA cannot conjugate";
  }
  if (route.packs_d && !may_pack_d(oriented))
    return "d=pack takes matrices with no epilogue and no broadcast, and one type for C and D";
  if (route.via_workspace) return {};
  if (s.storer == Storer::tma) {
    if (!suits_tma_epilogue(oriented, lines_of(oriented, operand_d, s.swap ? Group::m : Group::n).mode))
      return "a general kernel that stores by TMA has one type for C and D, and fuses only such a bias along D's lines";
    const bool lacks_bias = oriented.fusion.biased && !adds_bias(s, oriented.operands[operand_d].type);
    return lacks_bias ? "with d=tma, a general kernel's bias needs a type of 16 bits and a tile with registers to spare"
                      : "";
  }
  return has_outputs(route.input_type(oriented, operand_a), oriented) ? "" : "these output types need d=workspace";
}

Refusal make_product(const GeneralPasses& passes, const Solution& solution, const Route& route, const Target& target,
                     Launch& launch) {
  if (solution.family == Family::direct)
    return make_thin(passes.product, solution.split, passes.slice_bytes, target, launch);
  const std::shared_ptr<const KernelForm> form = form_of(solution, Factors::of(passes.product), target);
  if (!form->refusal.empty()) return form->refusal;
  return solution.producers > 0 ? make_tma_product(passes, *form, route, solution.split, target, launch)
                                : make_gathered_product(passes, *form, route, solution.split, target, launch);
}

}  // namespace

int thin_sum_bits(i64 outputs, i64 terms, bool terms_are_contiguous, int split, const Target& target) {
  constexpr int warp_bits = 5;
  // A warp's loads should be contiguous, whether along the sum or not, and beyond that each SM have a box.
  // More boxes would not all fit at once, and each costs its start and its folding.
  const i64 filling_outputs = std::max<i64>(outputs / ceil_div(target.sm_count, split), 1);
  const int least_output_bits = terms_are_contiguous ? 0 : std::min(warp_bits, bits_of(outputs));
  const int output_bits = std::max(bits_of(filling_outputs + 1) - 1, least_output_bits);
  return std::min(std::max(kernels::thin_bits - output_bits, terms_are_contiguous ? warp_bits : 0),
                  bits_of(ceil_div<i64>(terms, split)));
}

int thin_sum_bits(const Contraction& pass, int split, const Target& target) {
  const Mode* const fastest = pass.fastest_mode(larger_input(pass));
  return thin_sum_bits(pass.outputs(), pass.extent(Group::k), fastest != nullptr && fastest->group == Group::k, split,
                       target);
}

Refusal add_general(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  Contraction oriented = solution.swap ? swap_operands(canonical) : canonical;
  const Route route = Route::of(solution);
  Refusal refusal = check_route(oriented, solution, route);
  if (!refusal.empty()) return refusal;
  const GeneralPasses passes = passes_of(std::move(oriented), route, solution.split);
  program.launches.reserve(program.launches.size() + passes.packs.size() + (passes.pack_of_c ? 1 : 0) + 1 +
                           (passes.unpack ? 1 : 0));
  for (const Contraction& pack : passes.packs) {
    Launch& launch = program.launches.emplace_back();
    if (refusal.empty())
      refusal = route.widens ? make_thin(pack, 1, 0, target, launch) : make_copy(pack, target, launch);
  }
  if (refusal.empty() && passes.pack_of_c) {
    refusal = make_copy(*passes.pack_of_c, target, program.launches.emplace_back());
    program.launches.back().packs_c = true;
  }
  if (refusal.empty()) refusal = make_product(passes, solution, route, target, program.launches.emplace_back());
  if (refusal.empty() && passes.unpack) {
    Launch& launch = program.launches.emplace_back();
    refusal =
        route.packs_d ? make_copy(*passes.unpack, target, launch) : make_thin(*passes.unpack, 1, 0, target, launch);
  }
  program.workspace_bytes = passes.workspace_bytes;
  return refusal;
}

}  // namespace gemmsmith
