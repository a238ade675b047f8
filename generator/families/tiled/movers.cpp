// Each operand's layout in shared memory, and how its tiles get there or leave.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "generator/families/tiled/tiling.hpp"
#include "generator/families/windows.hpp"
#include "generator/kernels/packing.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

using kernels::Box;
using kernels::OperandSpec;
using kernels::Path;
using kernels::Span;

std::span<Span> spans_of(Box& box) { return {box.spans, static_cast<std::size_t>(box.rank)}; }

Box join(Box box, Box more) {
  for (const Span& span : spans_of(more)) box.spans[box.rank++] = span;
  return box;
}

Box without(Box box, Box other) {
  const auto is_in_other = [&](const Span& span) {
    return std::any_of(other.spans, other.spans + other.rank, [&](const Span& s) { return s.axis == span.axis; });
  };
  box.rank = static_cast<int>(std::remove_if(box.spans, box.spans + box.rank, is_in_other) - box.spans);
  return box;
}

Box box_of(const kernels::Space& space, Group group) {
  Box box{};
  for (int axis = 0; axis < space.rank; ++axis) {
    if (space.axes[axis].group == group && space.axes[axis].side > 1)
      box.spans[box.rank++] = {axis, space.axes[axis].side};
  }
  return box;
}

/// The spans by rising stride in the operand, with those that hold one element or repeat it last.
Box in_memory_order(Box box, Operand operand, const Tiling& tiling) {
  const auto key = [&](const Span& span) {
    const i64 stride = std::abs(tiling.stride(span.axis, operand));
    return std::pair(stride == 0 || span.side == 1, stride);
  };
  for (int i = 1; i < box.rank; ++i) {
    for (int j = i; j > 0 && key(box.spans[j]) < key(box.spans[j - 1]); --j) std::swap(box.spans[j], box.spans[j - 1]);
  }
  return box;
}

/// Sets `axes` and `linear_axes`.
void find_axes(Operand operand, const Tiling& tiling, OperandSpec& spec) {
  for (int axis = 0; axis < tiling.spec.space.rank; ++axis) {
    const std::span<const Mode> modes = tiling.modes_of(axis);
    bool varies = false;
    bool linear = true;
    for (std::size_t i = 0; i < modes.size(); ++i) {
      varies = varies || modes[i].stride[operand] != 0;
      linear = linear && (i == 0 || continues(modes[i - 1], modes[i], operand));
    }
    spec.axes |= varies ? 1U << axis : 0;
    spec.linear_axes |= linear ? 1U << axis : 0;
  }
}

void describe_operand(Operand operand, Tiling& tiling) {
  OperandSpec& spec = tiling.spec_of(operand);
  spec.type = tiling.product.storage(operand).type;
  spec.conjugate = tiling.product.storage(operand).conjugate;
  spec.rounds_to_tf32 = tiling.atom.truncates_f32 && operand <= operand_b;
  find_axes(operand, tiling, spec);
  for (int axis = 0; axis < tiling.spec.space.rank; ++axis) {
    spec.table_axes |= tiling.product.picks_pointer(tiling.modes_of(axis)[0], operand) ? 1U << axis : 0;
  }
}

/// Whether neighbours along the axis may differ in where they lie, or in whether they exist.
bool is_irregular(Operand operand, int axis, const Tiling& tiling) {
  const kernels::StructureSpec& s = tiling.spec.structure;
  if (operand > operand_b) return axis == s.row || axis == s.column;
  return axis == tiling.spec.inputs[operand].gathered || slides(tiling.product, operand, tiling.modes_of(axis)[0]);
}

/// Threads move the widest aligned runs that the strides allow, or shifted ones where those would be narrow.
void use_threads(Operand operand, Tiling& tiling) {
  OperandSpec& spec = tiling.spec_of(operand);
  const Storage& storage = tiling.product.storage(operand);
  const int element_bytes = spec.layout.element_bytes;
  spec.walk = in_memory_order(join(spec.layout.along, spec.layout.across), operand, tiling);
  spec.path = Path::vectors;
  spec.vector = 1;
  spec.boxes = {};
  const Span first = spec.walk.spans[0];
  if (first.axis != spec.layout.along.spans[0].axis || tiling.stride(first.axis, operand) != 1 ||
      is_irregular(operand, first.axis, tiling))
    return;
  if (is_packed(spec.type)) {
    spec.vector = 16;
    return;
  }

  const bool linear = kernels::contains(spec.linear_axes, first.axis);
  const kernels::Axis& axis = tiling.spec.space.axes[first.axis];
  int bytes = power_of_two_in(storage.alignment_bytes | first.side * element_bytes, 16);
  for (int i = 0; i < static_cast<int>(tiling.product.modes.size()); ++i) {
    const bool continues_run = i >= axis.first_mode && i < axis.first_mode + (linear ? axis.modes : 1);
    if (!continues_run) bytes = power_of_two_in(tiling.product.modes[i].stride[operand] * element_bytes, bytes);
  }
  if (!linear) bytes = power_of_two_in(tiling.modes_of(first.axis)[0].extent * element_bytes, bytes);
  // A run is moved whole or not at all.
  if (operand != operand_d || !storage.padded)
    bytes = power_of_two_in(tiling.extent(first.axis) * element_bytes, bytes);
  if (first.axis == tiling.spec.structure.ragged) bytes = element_bytes;
  if (has_windows(tiling.product, operand)) {
    for (const Window& window : tiling.product.structure().windows)
      bytes = power_of_two_in(tiling.product.own_stride(window.operand, window.position) * element_bytes, bytes);
  }

  // A shifted load has to know the view's two ends.
  const bool has_ends = storage.table_stride == 0 && (operand > operand_b || !is_indirect(tiling.product, operand));
  if (bytes < 8 && linear && first.side * element_bytes % 16 == 0 && has_ends) {
    spec.path = Path::shifted;
    bytes = 16;
  }
  spec.vector = bytes / element_bytes;
}

Refusal make_input(Operand operand, const Solution& solution, Tiling& tiling) {
  const kernels::Space& space = tiling.spec.space;
  const Box own = box_of(space, operand == operand_a ? Group::m : Group::n);
  const Box outer = join(own, box_of(space, Group::batch));
  Box sum = box_of(space, Group::k);
  if (const Type type = tiling.product.operands[operand].type; is_packed(type)) {
    if (sum.rank > 1 || tiling.stride(sum.spans[0].axis, operand) != 1)
      return "packed weights take one side along k, their own";
    sum.spans[0].side = static_cast<int>(kernels::packed_row_bytes(type, sum.spans[0].side));
  }
  const bool by_tma = solution.producers > 0 && solution.loaders[operand] != Loader::gather;

  const int outer_axis = own.spans[0].axis;
  const int sum_axis = sum.spans[0].axis;
  const bool k_major = tiling.atom.k_major_only[operand] || tiling.stride(sum_axis, operand) == 1 ||
                       (tiling.stride(outer_axis, operand) != 1 &&
                        (tiling.contiguous(sum_axis, operand) || !tiling.contiguous(outer_axis, operand)));
  const int element_bytes = tiling.product.element_bytes(operand);
  const Box& lined = k_major ? sum : own;
  const int line_bytes = power_of_two_in(i64{by_tma ? lined.spans[0].side : lined.size()} * element_bytes, 128);
  if (line_bytes < 16)
    return fmt::format("the first side of {}'s tile is not a multiple of 16 bytes", name_of(operand));
  tiling.spec.operands[operand].layout = {k_major ? sum : outer, k_major ? outer : sum, element_bytes, line_bytes};

  if (by_tma) return make_tma(operand, operand == operand_a ? solution.cluster_n : solution.cluster_m, tiling);
  use_threads(operand, tiling);
  return {};
}

/// The epilogue's inputs have a tile only if they vary along both its rows and its columns.
Refusal make_extra(Operand operand, Tiling& tiling) {
  kernels::TiledSpec& spec = tiling.spec;
  OperandSpec& own = tiling.spec_of(operand);
  for (const Operand input : {operand_a, operand_b}) {
    if (operand == spec.inputs[input].scales || operand == spec.inputs[input].zeros)
      return describe_blocks(operand, input, tiling);
  }
  const auto varies_in = [&](Box box) {
    return std::ranges::any_of(spans_of(box), [&](Span span) { return kernels::contains(own.axes, span.axis); });
  };
  own.path = tiling.writes(operand) ? Path::vectors : Path::none;
  if (tiling.product.expression().reads(operand))
    own.path = !varies_in(spec.columns) ? Path::rows : !varies_in(spec.rows) ? Path::columns : Path::vectors;
  return {};
}

/// Calls `visit` for C, D and the extras that pass through the buffers with them.
template <class Visit>
void for_buffered(const Tiling& tiling, const Visit& visit) {
  visit(operand_c);
  visit(operand_d);
  for (const Operand operand : tiling.extra_operands()) {
    if (tiling.spec_of(operand).path < Path::rows) visit(operand);
  }
}

/// Lines follow D's fastest axis. Across them come first the axes along which the lanes of a warp differ.
Refusal lay_out_outputs(Tiling& tiling) {
  kernels::TiledSpec& spec = tiling.spec;
  const Box rows = spec.stored_rows();
  const Box all = in_memory_order(join(rows, spec.columns), operand_d, tiling);
  int narrowest = 16;
  for_buffered(tiling,
               [&](Operand operand) { narrowest = std::min(narrowest, tiling.product.element_bytes(operand)); });
  Box along{};
  while (along.rank == 0 || along.size() * narrowest % 16 != 0) {
    const Span next = all.spans[along.rank];
    if (!std::has_single_bit(static_cast<u32>(next.side)) && (along.rank > 0 || next.side * narrowest % 16 != 0)) {
      return "D's fastest sides must make a multiple of 16 bytes, or be powers of two";
    }
    along.spans[along.rank++] = next;
  }
  const bool along_rows = along.spans[0].axis == rows.spans[0].axis;
  const Box across = without(along_rows ? join(spec.columns, rows) : join(rows, spec.columns), along);
  for_buffered(tiling, [&](Operand operand) {
    const int element_bytes = tiling.product.element_bytes(operand);
    const int length_bytes = along.size() * element_bytes;
    const int swizzled_bytes = power_of_two_in(length_bytes, 128);
    const bool one_line = swizzled_bytes <= 32 && along.size() <= 256;
    tiling.spec_of(operand).layout = {along, across, element_bytes, one_line ? length_bytes : swizzled_bytes};
  });
  return {};
}

Refusal make_outputs(const Solution& solution, Tiling& tiling) {
  if (Refusal refusal = lay_out_outputs(tiling); !refusal.empty()) return refusal;
  bool d_by_tma = false;
  if (solution.producers > 0 && solution.storer != Storer::threads) {
    Refusal refusal = make_tma(operand_d, 1, tiling);
    d_by_tma = refusal.empty();
    if (!d_by_tma && solution.storer == Storer::tma) return refusal;
  }
  if (!d_by_tma) use_threads(operand_d, tiling);
  const bool same_type = tiling.spec.operands[operand_c].type == tiling.spec.operands[operand_d].type;
  // One thread refills a buffer by TMA, and it knows only when TMA has emptied it. So no output may leave by threads.
  bool inputs_by_tma = d_by_tma && same_type;
  for_buffered(tiling, [&](Operand operand) {
    if (operand != operand_d) inputs_by_tma = inputs_by_tma && make_tma(operand, 1, tiling).empty();
  });
  for_buffered(tiling, [&](Operand operand) {
    if (operand == operand_d) return;
    const bool by_tma = tiling.writes(operand) ? d_by_tma && make_tma(operand, 1, tiling).empty() : inputs_by_tma;
    if (!by_tma) use_threads(operand, tiling);
    if (by_tma && operand > operand_d) tiling.spec_of(operand).map = tiling.spec.extra_maps++;
  });
  return {};
}

bool suits_matrix_moves(const Tiling& tiling) {
  const OperandSpec& d = tiling.spec.operands[operand_d];
  return tiling.atom.matrix_map && bytes_of(d.type) == 2 && tiling.spec.operands[operand_c].type == d.type &&
         !tiling.scatters() && d.layout.along.spans[0].side % 8 == 0;
}

}  // namespace

Refusal make_movers(const Solution& solution, const Target& target, Tiling& tiling) {
  kernels::TiledSpec& spec = tiling.spec;
  spec.rows = join(box_of(spec.space, Group::m), box_of(spec.space, Group::batch));
  if (const int side = spec.rows.spans[spec.rows.rank - 1].side; spec.lead > 0 && (side % 2 != 0 || side == 2))
    return "with a lead, the last side of the rows is even and more than 2";
  spec.columns = box_of(spec.space, Group::n);
  spec.columns.rank -= spec.gates() - 1;
  spec.columns.spans[spec.columns.rank] = {};
  spec.columns.spans[spec.columns.rank - 1].side /= spec.subtiles;
  spec.value_type = tiling.product.sum_type();
  spec.rolls_subtiles = is_long(tiling.product.expression());
  spec.extras = static_cast<int>(tiling.product.extras.size());
  tiling.extras.resize(spec.extras);
  tiling.extra_maps.resize(spec.extras);
  for (const Operand operand : std::span(all_tensors).first(tiling.product.operand_end()))
    describe_operand(operand, tiling);

  Refusal refusal = make_input(operand_a, solution, tiling);
  if (refusal.empty()) refusal = make_input(operand_b, solution, tiling);
  for (const Operand operand : tiling.extra_operands()) {
    if (refusal.empty()) refusal = make_extra(operand, tiling);
  }
  if (refusal.empty()) refusal = make_outputs(solution, tiling);
  spec.stages_matrices = refusal.empty() && target.has_stmatrix && suits_matrix_moves(tiling);
  return refusal;
}

}  // namespace gemmsmith
