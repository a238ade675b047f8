// Moves an operand's tile with TMA. One thread calls each function.
#pragma once

#include "operands.hpp"

namespace gemmsmith::kernels {

template <class Config, int O>
struct TmaMover {
  static constexpr OperandSpec spec = operand_spec<Config, O>;
  static constexpr bool uses_tma = true;
  static constexpr int bytes = spec.layout.bytes();

  GS_DEVICE TmaMover(const TiledArguments& /*args*/, u32 /*thread*/) {}

  static GS_DEVICE void set_up(const TiledArguments& args) { prefetch_tensor_map(map_of<Config, O>(args)); }

  /// The barrier must expect `bytes`. Of the blocks in the mask `sharers`, this one is number `sharer`.
  static GS_DEVICE void load(const TiledArguments& args, const Origin& origin, SharedAddress tile,
                             SharedAddress barrier, int sharer = 0, u16 sharers = 1) {
    for_own_boxes(args, origin, sharer, [&](int box, const int(&at)[5]) {
      if constexpr (own_boxes == box_count) {
        tma_load<rank>(tile + box * box_bytes, map_of<Config, O>(args), at, barrier, policy(args));
      } else {
        tma_load_multicast<rank>(tile + box * box_bytes, map_of<Config, O>(args), at, barrier, sharers, policy(args));
      }
    });
  }

  static GS_DEVICE void prefetch(const TiledArguments& args, const Origin& origin, int sharer = 0) {
    for_own_boxes(args, origin, sharer,
                  [&](int /*box*/, const int(&at)[5]) { tma_prefetch<rank>(map_of<Config, O>(args), at); });
  }

  /// The caller commits.
  static GS_DEVICE void store(const TiledArguments& args, const Origin& origin, SharedAddress tile) {
    for_own_boxes(args, origin, 0, [&](int box, const int(&at)[5]) {
      tma_store<rank>(map_of<Config, O>(args), at, tile + box * box_bytes, policy(args));
    });
  }

 private:
  static constexpr int windows = Config::spec.structure.windows.count_over(O);
  static constexpr int rank = spec.boxes.rank;
  static constexpr bool rewinds = rank > 2 && spec.boxes.axes[max_of(rank - 2, 0)] == TmaBoxes::rewind;
  static constexpr int box_count = spec.boxes.count();
  static constexpr int box_bytes = bytes / box_count;
  static constexpr int own_boxes = box_count / spec.boxes.sharers;

  static GS_DEVICE u64 policy(const TiledArguments& args) {
    return cache_policy(args.passing[O < operand_count ? O : operand_d]);
  }

  /// Calls `body(box, coordinates)` for this block's part of the boxes.
  template <class Body>
  static GS_DEVICE void for_own_boxes(const TiledArguments& args, const Origin& origin, int sharer, const Body& body) {
    const auto visit = [&](int i) {
      const int box = own_boxes == box_count ? i : sharer * own_boxes + i;
      int at[5] = {};
      locate(at, args, origin, box);
      body(box, at);
    };
    if constexpr (own_boxes <= TmaBoxes::most_unrolled) {
      GS_UNROLL
      for (int i = 0; i < own_boxes; ++i) visit(i);
    } else {
      GS_ROLLED
      for (int i = 0; i < own_boxes; ++i) visit(i);
    }
  }

  static GS_CONSTEXPR u32 rest_axes() {
    constexpr TmaBoxes boxes = spec.boxes;
    u32 mask = spec.axes;
    for (int i = 0; i < rank; ++i) mask &= boxes.axes[i] < 0 ? ~0U : ~(1U << boxes.axes[i]);
    constexpr StructureSpec own = Config::spec.structure;
    for (int w = 0; w < windows; ++w) mask &= ~(1U << own.windows.each[w].tap);
    return mask;
  }

  /// TMA is slow to fill in zeros. So a box that lies wholly past the edge repeats an earlier one, where that reaches
  /// only sums which are not stored.
  template <int Dimension>
  static GS_CONSTEXPR bool may_repeat() {
    constexpr bool is_summed = Config::spec.space.axes[spec.boxes.axes[Dimension]].group == Group::k;
    return O <= operand_b && windows == 0 && !is_summed;
  }

  template <int Dimension>
  static GS_DEVICE int edge(const TiledArguments& args) {
    constexpr int axis = spec.boxes.axes[Dimension];
    return static_cast<int>(args.axes[axis].extent);
  }

  static GS_DEVICE void locate(int (&at)[5], const TiledArguments& args, const Origin& origin, u32 box) {
    for_constant<rank>([&](auto dimension) {
      constexpr int axis = spec.boxes.axes[dimension];
      if constexpr (axis == TmaBoxes::rest) {
        at[dimension] = static_cast<int>(
            offset_of<Config::spec.space, rest_axes(), spec.linear_axes>(origin, view_of<Config, O>(args), args.axes));
      } else if constexpr (axis == TmaBoxes::rewind) {
        at[dimension] = TmaBoxes::horizon;
      } else {
        at[dimension] = stored_place<Config, O, axis>(origin.at[axis]);
        for_constant<windows>([&](auto w) {
          if constexpr (Config::spec.structure.windows.each[w].position == axis)
            at[dimension] = place_in_window<Config, w>(args, origin);
        });
      }
    });
    for_constant<rank>([&](auto dimension) {
      constexpr int ragged = Config::spec.structure.ragged;
      if constexpr (rewinds && spec.boxes.axes[dimension] == ragged) {
        constexpr int mode = Config::spec.space.axes[spec.boxes.axes[dimension]].first_mode;
        at[dimension] += TmaBoxes::horizon - origin.group_end;
        at[rank - 1] += origin.group_end * static_cast<int>(view_of<Config, O>(args).stride[mode]);
      }
    });
    for_constant<spec.boxes.loop_count>([&](auto i) {
      constexpr TmaBoxes::Loop loop = spec.boxes.loops[i];
      constexpr u32 below = spec.boxes.boxes_below(i);
      const int moved = at[loop.dimension] + static_cast<int>(box / below % loop.count * loop.step);
      if (!may_repeat<loop.dimension>() || moved < edge<loop.dimension>(args)) at[loop.dimension] = moved;
    });
    if constexpr (spec.layout.element_bytes == 16) at[0] *= 2;  // TMA's largest element has 8 bytes
  }
};

}  // namespace gemmsmith::kernels
