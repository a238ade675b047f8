#include "generator/families/tiled/shapes.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace gemmsmith {
namespace {

std::vector<i64> extents_of(const Contraction& arranged, Group group) {
  std::vector<i64> extents;
  for (const Mode& mode : arranged.modes) {
    if (mode.group == group && !is_gate(arranged, mode)) extents.push_back(mode.extent);
  }
  return extents;
}

/// The part of the tiles that holds elements. With `joins`, the last side's axis takes in all later modes.
double filled_by(const Sides& sides, const std::vector<i64>& extents, bool joins) {
  double filled = 1;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    i64 extent = extents[i];
    for (std::size_t j = i + 1; joins && i + 1 == sides.size() && j < extents.size(); ++j) extent *= extents[j];
    filled *= static_cast<double>(extent) / static_cast<double>(round_up<i64>(extent, sides[i]));
  }
  return filled;
}

/// Powers of two, and sides that just cover the extent.
std::set<int> sides_along(i64 extent, int size) {
  std::set<int> sides;
  const auto small = static_cast<int>(std::min<i64>(extent, size));
  for (const int side : {8, 16, 32, 64, 128, small, round_up(small, 8), static_cast<int>(std::bit_ceil<u32>(small))}) {
    if (side > 1 && side < size && size % side == 0 && (side < 2 * extent || side == 8)) sides.insert(side);
  }
  for (int side = 24; side < std::min<i64>(extent, size); side += 8) {
    if (extent % side == 0 && size % side == 0) sides.insert(side);
  }
  return sides;
}

/// Without a gate; along a ragged index, of a group that is larger than most.
i64 typical_extent(const Contraction& arranged, Group group) {
  i64 product = 1;
  for (const i64 extent : extents_of(arranged, group)) product *= extent;
  const int ragged = arranged.mode_of(arranged.structure().ragged);
  if (ragged < 0 || arranged.modes[ragged].group != group) return product;
  return std::min(product,
                  3 * product / arranged.modes[arranged.mode_of(arranged.label_of(operand_group_ends))].extent + 1);
}

/// Multiples of `unit`: the usual ones, and those that cover N, or its first mode, with little to spare.
std::set<int> widths_for(const Contraction& arranged, int unit, int widest) {
  const i64 n = typical_extent(arranged, Group::n);
  const i64 first = std::min(extents_of(arranged, Group::n)[0], n);
  std::set<int> widths;
  for (const int width : {16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256}) {
    if (width < n && width <= widest && width % unit == 0) widths.insert(width);
  }
  for (const i64 extent : {n, first}) {
    for (i64 tiles = 1; tiles <= 3; ++tiles) {
      const i64 width = round_up<i64>(ceil_div(extent, tiles), unit);
      if (width <= widest) widths.insert(static_cast<int>(width));
      const auto power = static_cast<i64>(std::bit_ceil<u64>(width));
      if (power <= widest && tiles == 1) widths.insert(static_cast<int>(power));
    }
  }
  for (i64 width = 2 * first; 2 * first % unit == 0 && first % 8 == 0 && first < n && width <= widest; width *= 2)
    widths.insert(static_cast<int>(width));
  return widths;
}

}  // namespace

std::vector<Shape> shapes_for(const Atom& atom, const Contraction& arranged) {
  std::vector<Shape> shapes;
  for (const Schedule& schedule : atom.schedules) {
    for (const int width : widths_for(arranged, atom.columns * schedule.warps_n, schedule.widest / atom.gates)) {
      shapes.push_back({schedule.rows, width, schedule.warps_m, schedule.warps_n, schedule.consumers});
    }
  }
  return shapes;
}

int take_shape(const Shape& shape, const Contraction& arranged, Solution& solution) {
  const int unit = solution.family == Family::wgmma ? 64 : shape.rows / shape.warps_m;
  const auto may_share_tile = [](const Mode& mode) {
    return mode.group == Group::batch && mode.extent > 1 && !mode.label;
  };
  const bool batched = std::ranges::any_of(arranged.modes, may_share_tile);
  const auto needed = static_cast<int>(std::min<i64>(shape.rows, round_up<i64>(arranged.extent(Group::m), unit)));
  const int m = batched ? needed : shape.rows;
  if (shape.rows % m != 0 || m > std::max(needed, 64) || (shape.consumers > 1 && solution.producers == 0)) return 0;
  solution.sides_of(Group::batch) = m < shape.rows ? Sides{shape.rows / m} : Sides{};
  solution.warps_m = shape.warps_m;
  solution.warps_n = shape.warps_n;
  solution.consumers = shape.consumers;
  return m;
}

std::vector<Sides> sides_for(const Contraction& arranged, Group group, int size) {
  const std::vector<i64> extents = extents_of(arranged, group);
  std::vector<Sides> all{{size}};
  for (const int first : extents.size() > 1 ? sides_along(extents[0], size) : std::set<int>{}) {
    all.push_back({first, size / first});
    const int rest = size / first;
    if (extents.size() < 3 || filled_by(all.back(), extents, false) > 0.9) continue;
    for (const int second : sides_along(extents[1], rest)) all.push_back({first, second, rest / second});
  }
  double best = 0;
  for (const Sides& sides : all) best = std::max(best, filled_by(sides, extents, false));
  std::erase_if(all, [&](const Sides& sides) { return filled_by(sides, extents, true) < 0.7 * best; });
  return all;
}

std::vector<Sides> sum_sides_for(const Atom& atom, const Contraction& arranged) {
  const i64 k = arranged.extent(Group::k);
  const std::vector<i64> extents = extents_of(arranged, Group::k);
  // A step is usually 128 bytes of each row.
  const int usual = atom.usual_k > 0
                        ? atom.usual_k
                        : std::max(128 / arranged.element_bytes(operand_a) / atom.planes.levels, 2 * atom.k);
  const int first = std::clamp(static_cast<int>(std::bit_ceil<u64>(std::min<i64>(k, usual))), atom.k, usual);
  std::vector<int> sizes{first};
  if (first == usual) sizes.push_back(usual / 2);
  if (k > usual) sizes.push_back(2 * usual);
  const i64 longest = i64{2} * usual;
  const i64 covering = round_up<i64>(extents[0] <= longest ? extents[0] : ceil_div<i64>(extents[0], 2), atom.k);
  if (covering <= longest && !std::has_single_bit(static_cast<u64>(covering)))
    sizes.push_back(static_cast<int>(covering));
  std::vector<Sides> all;
  for (const int size : sizes) {
    for (Sides& sides : sides_for(arranged, Group::k, size)) all.push_back(std::move(sides));
  }
  return all;
}

std::vector<Loader> loaders_for(const Atom& atom, const Contraction& contraction, Operand operand,
                                const Target& target) {
  if (atom.planes.count() > 1) return {contraction.operands[operand].planes.count() > 1 ? Loader::tma : Loader::pack_k};
  const Mode* fastest = contraction.fastest_mode(operand);
  const int element_bytes = contraction.element_bytes(operand);
  const bool contiguous =
      fastest == nullptr || (fastest->stride[operand] == 1 && fastest->group != Group::batch &&
                             (!fastest->label || fastest->label != contraction.structure().ragged) &&
                             (fastest->group == Group::k || !atom.k_major_only[operand]));
  bool aligned = contraction.operands[operand].alignment_bytes >= 16 && contraction.operands[operand].table_stride == 0;
  for (const Mode& mode : contraction.modes) {
    aligned =
        aligned && (&mode == fastest || (mode.stride[operand] >= 0 && mode.stride[operand] * element_bytes % 16 == 0));
  }
  const Group outer = operand == operand_a ? Group::m : Group::n;
  const bool matrices = extents_of(contraction, outer).size() <= 1 && extents_of(contraction, Group::k).size() <= 1;

  if (is_packed(contraction.operands[operand].type) || is_indirect(contraction, operand)) {
    const bool is_gathered = contraction.label_of(indices_of(contraction.role_of(operand))).has_value();
    return contiguous && aligned && target.has_tma && !is_gathered ? std::vector{Loader::tma, Loader::gather}
                                                                   : std::vector{Loader::gather};
  }
  if (contiguous && aligned && matrices) {
    if (!target.has_tma) return {Loader::gather};
    // An atom for single warps may need the gather, to match the other operand.
    return atom.in_warpgroups ? std::vector{Loader::tma} : std::vector{Loader::tma, Loader::gather};
  }
  std::vector<Loader> loaders{Loader::pack_k, Loader::gather};
  if (contiguous && aligned && target.has_tma) loaders.insert(loaders.begin(), Loader::tma);
  if (fastest != nullptr && fastest->group == outer && !atom.k_major_only[operand])
    loaders.push_back(Loader::pack_outer);
  return loaders;
}

bool may_gather_apart(const Atom& atom, const Contraction& contraction, const Target& target) {
  return target.has_tma && !atom.in_warpgroups && contraction.element_bytes(operand_a) >= 4;
}

bool take_pipeline(const Contraction& contraction, const Target& target, Solution& solution) {
  const bool only_copies = contraction.label_of(operand_indices_a) || contraction.label_of(operand_indices_b);
  if (gathers(solution)) solution.cluster_m = solution.cluster_n = 1;
  if (solution.family == Family::wgmma) {
    solution.producers = !gathers(solution) || only_copies ? 1 : solution.warps_m * solution.consumers > 4 ? 2 : 3;
    return true;
  }
  solution.producers = gathers(solution) ? std::min(solution.producers, 1) : target.has_tma ? 1 : 0;
  if (solution.producers > 0) return true;
  if (solution.storer == Storer::tma) solution.storer = Storer::threads;
  return std::ranges::count(solution.loaders, Loader::tma) == 0;
}

}  // namespace gemmsmith
