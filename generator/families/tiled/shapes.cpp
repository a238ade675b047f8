#include "generator/families/tiled/shapes.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace gemmsmith {
namespace {

std::vector<i64> extents_of(const Contraction& arranged, Group group) {
  std::vector<i64> extents;
  for (const Mode& mode : arranged.modes) {
    if (mode.group == group) extents.push_back(mode.extent);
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

/// Widths that wgmma takes: the usual ones, and those that cover N, or its first mode, with little to spare.
std::set<int> widths_for(const Contraction& arranged) {
  constexpr int widest = 256;
  const i64 n = arranged.extent(Group::n);
  const i64 first = extents_of(arranged, Group::n)[0];
  std::set<int> widths;
  for (const int width : {16, 32, 48, 64, 96, 128, 144, 160, 192, 208, 224, 256}) {
    if (width < n) widths.insert(width);
  }
  for (const i64 extent : {n, first}) {
    for (i64 tiles = 1; tiles <= 3; ++tiles) {
      const i64 width = round_up<i64>(ceil_div(extent, tiles), 8);
      if (width <= widest) widths.insert(static_cast<int>(width));
      if (width <= widest && tiles == 1) widths.insert(static_cast<int>(std::bit_ceil<u64>(width)));
    }
  }
  for (i64 width = 2 * first; first % 8 == 0 && first < n && width <= widest; width *= 2)
    widths.insert(static_cast<int>(width));
  return widths;
}

}  // namespace

std::vector<Shape> shapes_for(Family family, const Contraction& arranged) {
  if (family == Family::mma) return {{64, 64, 2, 2, 1}, {128, 32, 4, 1, 1}};

  struct Schedule {
    int rows, warps, teams, widest;
  };
  constexpr std::array schedules{Schedule{64, 4, 1, 128},   Schedule{128, 8, 1, 256},
                                 Schedule{192, 12, 1, 200}, Schedule{256, 8, 1, 208},  // cooperative
                                 Schedule{64, 4, 2, 256},   Schedule{128, 4, 2, 208},
                                 Schedule{192, 4, 2, 128},  Schedule{256, 4, 2, 96},  // ping-pong
                                 Schedule{384, 4, 2, 48},   Schedule{512, 4, 2, 48},
                                 Schedule{384, 12, 1, 72},  Schedule{768, 12, 1, 32}};
  std::vector<Shape> shapes;
  const std::set<int> widths = widths_for(arranged);
  for (const Schedule& schedule : schedules) {
    for (const int width : widths) {
      if (width <= schedule.widest) shapes.push_back({schedule.rows, width, schedule.warps, 1, schedule.teams});
    }
  }
  return shapes;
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

std::vector<Sides> sum_sides_for(Family family, const Contraction& arranged) {
  const i64 k = arranged.extent(Group::k);
  const std::vector<i64> extents = extents_of(arranged, Group::k);
  std::vector<int> sizes{16};
  if (family == Family::wgmma) {
    sizes = {k <= 16 ? 16 : k <= 32 ? 32 : 64};
    if (k > 32) sizes.push_back(32);
    if (k > 64) sizes.push_back(128);
    const i64 covering = round_up<i64>(extents[0] <= 128 ? extents[0] : ceil_div<i64>(extents[0], 2), 16);
    if (covering <= 128 && !std::has_single_bit(static_cast<u64>(covering)))
      sizes.push_back(static_cast<int>(covering));
  }
  std::vector<Sides> all;
  for (const int size : sizes) {
    for (Sides& sides : sides_for(arranged, Group::k, size)) all.push_back(std::move(sides));
  }
  return all;
}

std::vector<Loader> loaders_for(Family family, const Contraction& contraction, Operand operand) {
  const Mode* fastest = contraction.fastest_mode(operand);
  const int element_bytes = contraction.element_bytes(operand);
  const bool contiguous = fastest == nullptr || (fastest->stride[operand] == 1 && fastest->group != Group::batch);
  bool aligned = contraction.operands[operand].alignment_bytes >= 16;
  for (const Mode& mode : contraction.modes) {
    aligned =
        aligned && (&mode == fastest || (mode.stride[operand] >= 0 && mode.stride[operand] * element_bytes % 16 == 0));
  }
  const Group outer = operand == operand_a ? Group::m : Group::n;
  const bool matrices = extents_of(contraction, outer).size() <= 1 && extents_of(contraction, Group::k).size() <= 1;

  if (family == Family::mma) {
    return contiguous ? std::vector{Loader::gather} : std::vector{Loader::gather, Loader::pack_k};
  }
  if (contiguous && aligned && matrices) return {Loader::tma};
  std::vector<Loader> loaders{Loader::pack_k, Loader::gather};
  if (contiguous && aligned) loaders.insert(loaders.begin(), Loader::tma);
  if (fastest != nullptr && fastest->group == outer) loaders.push_back(Loader::pack_outer);
  return loaders;
}

}  // namespace gemmsmith
