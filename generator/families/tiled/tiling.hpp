// A tiled solution applied to one contraction: its passes, and everything about the kernel that multiplies.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "generator/families/tiled/atoms.hpp"
#include "generator/kernels/tiled/spec.hpp"
#include "generator/model/canonical.hpp"
#include "generator/model/solution.hpp"

namespace gemmsmith {

/// Coordinates within a tiled kernel are 32-bit.
constexpr i64 max_axis_extent = (i64{1} << 30) - 4096;

struct Tiling {
  std::vector<Contraction> packs;        // copies into workspace, which run first
  Contraction product;                   // modes in the kernel's order
  std::optional<Contraction> reduction;  // takes sums from workspace to D
  i64 pass_workspace_bytes = 0;          // without the tail's

  Atom atom{};
  kernels::TiledSpec spec{};
  kernels::Steps steps{};
  int plane_axis = -1;

  /// Stream-K: the last work items, whose steps are dealt out again, and where the sums of their parts go.
  struct Tail {
    i64 items = 0;
    i64 shares = 0;
    int share_steps = 0;
    Location sums;
  } tail;

  /// How TMA moves an operand, if it does.
  struct Map {
    TensorMapShape shape;
    i64 rest_step_bytes = 0;  // the stride of the dimension for the axes of side 1
    i64 shift_bytes = 0;      // from the operand's location to the map's base
  };
  std::array<Map, operand_count> maps;

  // For the operands after D.
  std::vector<kernels::OperandSpec> extras;
  std::vector<Map> extra_maps;

  Location group_table;

  [[nodiscard]] kernels::OperandSpec& spec_of(Operand o) {
    return o < operand_count ? spec.operands[o] : extras[o - operand_count];
  }
  [[nodiscard]] const kernels::OperandSpec& spec_of(Operand o) const {
    return o < operand_count ? spec.operands[o] : extras[o - operand_count];
  }
  [[nodiscard]] Map& map_of(Operand o) { return o < operand_count ? maps[o] : extra_maps[o - operand_count]; }
  [[nodiscard]] const Map& map_of(Operand o) const {
    return o < operand_count ? maps[o] : extra_maps[o - operand_count];
  }
  [[nodiscard]] std::span<const Operand> extra_operands() const {
    return std::span(all_tensors).subspan(operand_count, extras.size());
  }
  [[nodiscard]] bool writes(Operand operand) const {
    return operand == operand_d || product.expression().writes(operand);
  }

  [[nodiscard]] TiledUnit unit() const { return {atom.part, spec, extras, product.expression()}; }

  /// What tells its kernel from others with the same spec.
  [[nodiscard]] std::string variant() const;

  [[nodiscard]] std::span<const Mode> modes_of(int axis) const {
    return std::span(product.modes).subspan(spec.space.axes[axis].first_mode, spec.space.axes[axis].modes);
  }
  [[nodiscard]] i64 extent(int axis) const;

  /// Along a ragged axis, these are of a typical group.
  [[nodiscard]] i64 tiles(int axis) const;

  /// Those of a triangle are its rectangle's.
  [[nodiscard]] i64 tiles(Group group) const;
  [[nodiscard]] i64 clusters() const;  // of one batch element
  [[nodiscard]] i64 work_items() const;

  /// Of all groups together, if their sizes are random.
  [[nodiscard]] double ragged_tiles() const;
  [[nodiscard]] i64 items_per_ragged_tile() const;
  [[nodiscard]] bool has_ragged_output() const {
    return spec.structure.ragged >= 0 && spec.space.axes[spec.structure.ragged].group != Group::k;
  }

  [[nodiscard]] i64 workspace_bytes() const {
    return pass_workspace_bytes + (tail.shares + tail.items) * spec.cluster() * tile_sum_bytes();
  }
  [[nodiscard]] int tile_sum_bytes() const {
    return spec.rows.size() * spec.space.size(Group::n) * bytes_of(product.sum_type());
  }

  /// Clusters that work at the same time.
  [[nodiscard]] i64 resident_clusters(const Target& target) const;

  /// Shared memory and the L1 are one store, and a producer's copies in flight each hold a line of the L1. With more
  /// shared memory than this, too few of them fit.
  [[nodiscard]] int uncrowded_shared_bytes(const Target& target) const;

  /// Whether every tile of D needs the same tiles of this input. Reading those again and again would wear on a few
  /// lines of the L2, so they stay in the ring if its stages are a multiple of the sum's steps.
  [[nodiscard]] bool may_stay(Operand operand) const;

  /// Whether no neighbours among the accumulators are neighbours in D, so that they are staged one by one.
  [[nodiscard]] bool scatters() const {
    const int axis = spec.operands[operand_d].layout.along.spans[0].axis;
    return axis != spec.rows.spans[0].axis && axis != spec.columns.spans[0].axis;
  }

  /// In elements, of the axis's first mode.
  [[nodiscard]] i64 stride(int axis, Operand operand) const { return modes_of(axis)[0].stride[operand]; }

  /// Whether neighbours along the axis are neighbours in the operand.
  [[nodiscard]] bool contiguous(int axis, Operand operand) const {
    return stride(axis, operand) == 1 || extent(axis) == 1;
  }
};

/// Whether compiling it for every sum of a tile would take seconds.
inline bool is_long(const Expression& epilogue) { return epilogue.instructions() >= 12; }

inline bool is_gate(const Contraction& contraction, const Mode& mode) {
  return mode.label && mode.label == contraction.structure().gate;
}

/// Each group's modes in the order to which a solution's sides refer. It depends on `swap`, `loaders` and `storer`.
Contraction arrange_modes(const Contraction& canonical, const Solution& solution);

/// `arranged` comes from `arrange_modes`.
Refusal make_tiling(const Contraction& arranged, const Solution& solution, const Target& target, Tiling& tiling);

/// Changes the number of stages of a tiling that has been made.
Refusal set_stages(int stages, const Target& target, Tiling& tiling);

/// For stream-K: shares out the steps of the last wave's tiles among the card's blocks.
void plan_tail(const Target& target, Tiling& tiling);

/// How many clusters of this size the GPU runs at once, with one block on each SM.
int fitting_clusters(int cluster, const Target& target);

/// The most stages worth having in `room_bytes` of shared memory, or 0 if those that it has do not fit.
int fitting_stages(const Tiling& tiling, int room_bytes);

/// The shared memory with which so many blocks fit on an SM. NVIDIA reserves a KiB for each, and RDNA's SM has room for
/// two of the largest.
inline int shared_bytes_for(int blocks, const Target& target) {
  if (!is_amd(target.arch)) return (target.shared_bytes + 1024) / blocks - 1024;
  return std::min(target.shared_bytes, target.shared_bytes * 64 / target.warp_threads / blocks);
}

/// For the kernel that finishes stream-K's tiles, which has no stages.
Tiling tail_tiling(Tiling tiling);

inline bool gathers(const Solution& solution) {
  return solution.loaders[operand_a] == Loader::gather || solution.loaders[operand_b] == Loader::gather;
}

/// The steps of `make_tiling`, in order.
Refusal check_rules(const Atom& atom, const Solution& solution, const Target& target);
Refusal check_structure(const Contraction& arranged, const Solution& solution);
Refusal make_axes(const Contraction& arranged, const Solution& solution, Tiling& tiling);
Refusal describe_structure(Tiling& tiling);
Refusal make_movers(const Solution& solution, const Target& target, Tiling& tiling);

/// For scales or zeros within the sum, once their input has its layout.
Refusal describe_blocks(Operand operand, Operand input, Tiling& tiling);

/// Whether A or B is gathered or has windows, so that its strides alone do not find its elements.
bool is_indirect(const Contraction& contraction, Operand input);

/// Fills in the operand's tensor map and boxes, given its layout. `sharers` blocks load it together.
Refusal make_tma(Operand operand, int sharers, Tiling& tiling);

}  // namespace gemmsmith
