// What a tiled kernel knows of an operand by its number, and where a work item's part of it ends.
#pragma once

#include "layout.hpp"

namespace gemmsmith::kernels {

/// The operands after D that take this path, as a mask.
template <class Config>
GS_CONSTEXPR u32 extras_on(Path path) {
  u32 mask = 0;
  if constexpr (Config::spec.extras > 0) {
    for (int i = 0; i < Config::spec.extras; ++i)
      mask |= Config::extras[i].path == path ? 1U << (operand_count + i) : 0;
  }
  return mask;
}

template <class Config>
using ArgumentsOf = WithExtras<TiledArguments, Config::spec.extras, Config::spec.extra_maps>;

template <class Config, int O>
GS_DEVICE const View& view_of(const TiledArguments& args) {
  if constexpr (O < operand_count) {
    return args.views[O];
  } else {
    return extra_view(static_cast<const ArgumentsOf<Config>&>(args), Constant<O>{});
  }
}

template <class Config, int O>
GS_DEVICE const TensorMap* map_of(const TiledArguments& args) {
  if constexpr (O < operand_count) {
    return &args.maps[O];
  } else {
    constexpr int number = operand_spec<Config, O>.map;
    return &static_cast<const ArgumentsOf<Config>&>(args).extra_maps[number];
  }
}

/// Where a tile starts on every axis.
struct Origin : Point {
  int group_end;  // along the ragged axis, if there is one
};

/// The first coordinate on an axis that is not the tile's to touch.
template <class Config, int Axis>
GS_DEVICE int edge_of(const TiledArguments& args, const Origin& origin) {
  if constexpr (Axis == Config::spec.structure.ragged) return origin.group_end;
  return static_cast<int>(args.axes[Axis].extent);
}

/// Along their sum, packed weights are counted in bytes.
template <class Config, int O, int Axis>
GS_DEVICE int stored_place(int coordinate) {
  constexpr bool halves =
      operand_spec<Config, O>.type == Type::packed_i4 && Config::spec.space.axes[Axis].group == Group::k;
  return halves ? coordinate >> 1 : coordinate;
}

/// Where a point lies along the array that window `W` slides over.
template <class Config, int W>
GS_DEVICE int place_in_window(const TiledArguments& args, const Point& point) {
  constexpr WindowSpec window = Config::spec.structure.windows.each[W];
  return point.at[window.position] * window.stride + point.at[window.tap] * window.dilation - args.windows[W].padding;
}

}  // namespace gemmsmith::kernels
