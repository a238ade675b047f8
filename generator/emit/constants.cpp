#include "generator/emit/constants.hpp"

#include <fmt/format.h>

#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace): this file spells out that namespace's structs

/// "{x, y}", where `text(i)` gives each of `count` items.
template <class Text>
std::string list(int count, const Text& text, std::string_view separator = ", ") {
  std::string result = "{";
  for (int i = 0; i < count; ++i) result += fmt::format("{}{}", i == 0 ? "" : separator, text(i));
  return result + "}";
}

std::string text_of(const Box& box) {
  const auto span = [&](int i) { return fmt::format("{{{}, {}}}", box.spans[i].axis, box.spans[i].side); };
  return fmt::format("{{{}, {}}}", box.rank, list(box.rank, span));
}

std::string text_of(const Space& space) {
  constexpr std::array names{"m", "n", "k", "batch", "broadcast"};
  const auto axis = [&](int i) {
    const Axis& a = space.axes[i];
    return fmt::format("{{Group::{}, {}, {}, {}}}", names[static_cast<int>(a.group)], a.side, a.first_mode, a.modes);
  };
  return fmt::format("{{.rank = {}, .axes = {}, .slice_axis = {}}}", space.rank, list(space.rank, axis),
                     space.slice_axis);
}

std::string text_of(const Fusion& fusion) {
  return fmt::format("{{.device_scalars = {}, .scaled = {}, .biased = {}, .activation = Activation::{}}}",
                     fusion.device_scalars, fusion.scaled, fusion.biased, name_of(fusion.activation));
}

std::string text_of(const TmaBoxes& boxes) {
  const auto loop = [&](int i) {
    return fmt::format("{{{}, {}, {}}}", boxes.loops[i].dimension, boxes.loops[i].count, boxes.loops[i].step);
  };
  return fmt::format("{{.rank = {}, .axes = {}, .loop_count = {}, .loops = {}, .sharers = {}}}", boxes.rank,
                     list(boxes.rank, [&](int i) { return boxes.axes[i]; }), boxes.loop_count,
                     list(boxes.loop_count, loop), boxes.sharers);
}

std::string path_of(const OperandSpec& operand) {
  constexpr std::array names{"tma", "vectors", "shifted", "rows", "columns", "blocks", "none"};
  const std::string path = fmt::format("Path::{}", names[static_cast<int>(operand.path)]);
  if (operand.path == Path::tma) return path + ", .boxes = " + text_of(operand.boxes);
  return fmt::format("{}, .vector = {}, .walk = {}", path, operand.vector, text_of(operand.walk));
}

std::string text_of(const OperandSpec& operand) {
  const TileLayout& layout = operand.layout;
  const BlockSpec& blocks = operand.blocks;
  return fmt::format(
      "\n          {{.type = Type::{}, .layout = {{.along = {}, .across = {}, .element_bytes = {}, .line_bytes = {}}},"
      "\n           .axes = {:#b}, .linear_axes = {:#b}, .table_axes = {:#b}, .path = {},"
      "\n           .resident = {}, .conjugate = {}, .rounds_to_tf32 = {}, .offset_bytes = {}, .map = {}{}}}",
      name_of(operand.type), text_of(layout.along), text_of(layout.across), layout.element_bytes, layout.line_bytes,
      operand.axes, operand.linear_axes, operand.table_axes, path_of(operand), operand.resident, operand.conjugate,
      operand.rounds_to_tf32, operand.offset_bytes, operand.map,
      operand.path != Path::blocks
          ? ""
          : fmt::format(",\n           .blocks = {{.bits = {{{}}}, .length = {}, .depth = {}}}",
                        fmt::join(blocks.bits, ", "), blocks.length, blocks.depth));
}

std::string text_of(const Windows& windows) {
  const auto window = [&](int i) {
    const auto& [position, tap, stride, dilation] = windows.each[i];
    return fmt::format("{{{}, {}, {}, {}}}", position, tap, stride, dilation);
  };
  return fmt::format("{{{}, {}, {}}}", windows.operand, windows.count, list(windows.count, window));
}

/// The fields that a dense product leaves alone.
std::string structure_fields(const TiledSpec& spec) {
  const StructureSpec& s = spec.structure;
  const auto input = [&](int i) {
    const auto& [scales, zeros, indices, gathered] = spec.inputs[i];
    return fmt::format("{{.scales = {}, .zeros = {}, .indices = {}, .gathered = {}}}", scales, zeros, indices,
                       gathered);
  };
  std::string text;
  if (std::max({s.gate, s.ragged, s.row, s.windows.operand}) >= 0) {
    text += fmt::format(
        ",\n      .structure = {{.gate = {}, .ragged = {}, .groups = {}, .row = {}, .column = {}, .hermitian = {},"
        "\n                    .windows = {}}}",
        s.gate, s.ragged, s.groups, s.row, s.column, s.hermitian, text_of(s.windows));
  }
  if (spec.has_blocks() || spec.is_indexed()) text += ",\n      .inputs = " + list(2, input);
  return text;
}

/// The fields that only AMD's kernels set.
std::string wave_fields(const TiledSpec& spec) {
  if (!spec.prefetches) return "";
  const auto& [k, factors, interleaves_sums] = spec.instruction;
  return fmt::format(
      ",\n      .warp_threads = {}, .prefetches = true, .instruction = {{.k = {}, .factors = {}, .interleaves_sums = "
      "{}}}",
      spec.warp_threads, k, factors, interleaves_sums);
}

std::string text_of(const TiledSpec& spec) {
  const SharedPlan& plan = spec.shared;
  return fmt::format(R"({{
      .space = {},
      .rows = {}, .columns = {},
      .operands = {},
      .planes = {{{}, {}}}, .stages = {}, .producers = {}, .consumers = {}, .warps_m = {}, .warps_n = {},
      .cluster_m = {}, .cluster_n = {}, .cluster_k = {}, .streams = {}, .subtiles = {}, .buffers = {},
      .blocks_per_sm = {}, .moves_registers = {}, .adds_c = {}, .stages_matrices = {},
      .shared = {{.stage_bytes = {}, .b_offset = {}, .staging = {}, .buffer_bytes = {}, .storer_bytes = {},
                 .barriers = {}, .total_bytes = {}}},
      .fusion = {},
      .value_type = Type::{}, .extras = {}, .extra_maps = {}, .rolls_subtiles = {}, .promoted_k = {},
      .lead = {}, .guarded = {}{}{}}})",
                     text_of(spec.space), text_of(spec.rows), text_of(spec.columns),
                     list(
                         operand_count, [&](int i) { return text_of(spec.operands[i]); }, ","),
                     spec.planes.components, spec.planes.levels, spec.stages, spec.producers, spec.consumers,
                     spec.warps_m, spec.warps_n, spec.cluster_m, spec.cluster_n, spec.cluster_k, spec.streams,
                     spec.subtiles, spec.buffers, spec.blocks_per_sm, spec.moves_registers, spec.adds_c,
                     spec.stages_matrices, plan.stage_bytes, plan.b_offset, plan.staging, plan.buffer_bytes,
                     plan.storer_bytes, plan.barriers, plan.total_bytes, text_of(spec.fusion), name_of(spec.value_type),
                     spec.extras, spec.extra_maps, spec.rolls_subtiles, spec.promoted_k, spec.lead, spec.guarded,
                     structure_fields(spec), wave_fields(spec));
}

std::string text_of(const Stage& stage) {
  if (!stage.used()) return "";
  return fmt::format(",\n           .stage = {{.row = {}, .rows = {}, .vector = {}, .pitch = {}, .offset_bytes = {}}}",
                     text_of(stage.row), text_of(stage.rows), stage.vector, stage.pitch, stage.offset_bytes);
}

std::string text_of(const DirectOperand& o) {
  return fmt::format(
      "\n          {{.type = Type::{}, .axes = {:#b}, .table_axes = {:#b}, .fragment = {}, .vector = {},"
      "\n           .shifted = {}, .conjugate = {}{}}}",
      name_of(o.type), o.axes, o.table_axes, text_of(o.fragment), o.vector, o.shifted, o.conjugate, text_of(o.stage));
}

std::string text_of(const DirectSpec& spec) {
  const auto sharing = [&](int i) {
    return fmt::format("{{{}, {}, {}}}", spec.sharing[i].vector, spec.sharing[i].threads, spec.sharing[i].repeat);
  };
  const auto operand = [&](int i) { return text_of(spec.operands[i]); };
  return fmt::format(R"({{
      .role = DirectRole::{},
      .space = {},
      .sharing = {}, .threads = {}, .terms = {},
      .operands = {}, .extras = {},
      .planes = {{{}, {}}},
      .fusion = {}, .windows = {}}})",
                     role_names[static_cast<int>(spec.role)], text_of(spec.space), list(spec.space.rank, sharing),
                     text_of(spec.threads), text_of(spec.terms), list(operand_count, operand, ","), spec.extras,
                     spec.planes.components, spec.planes.levels, text_of(spec.fusion), text_of(spec.windows));
}

std::string text_of(const SparseOperand& operand) {
  return fmt::format("{{Type::{}, {}, {}}}", name_of(operand.type), operand.vector, operand.conjugate);
}

std::string text_of(const SparseSpec& spec) {
  return fmt::format(R"({{
      .space = {},
      .operands = {}, .extras = {},
      .index_type = Type::{}, .value_type = Type::{}, .lanes = {}, .vector = {}, .span = {},
      .fusion = {}}})",
                     text_of(spec.space), list(operand_count, [&](int i) { return text_of(spec.operands[i]); }),
                     spec.extras, name_of(spec.index_type), name_of(spec.value_type), spec.lanes, spec.vector,
                     spec.span, text_of(spec.fusion));
}

std::string text_of(const Expression& expression) {
  const auto node = [&](int i) {
    const auto [op, x, y, z] = expression.nodes[i];
    return fmt::format("{}{{Op::{}, {}, {}, {}}}", i % 4 == 0 ? "\n          " : "", spelling_of(op), x, y, z);
  };
  const auto constant = [&](int i) { return fmt::format("{:a}", expression.constants[i]); };
  return fmt::format("{{\n      .size = {}, .nodes = {},\n      .constants = {}, .coarse = {}}}", expression.size,
                     list(expression.size, node), list(expression.constant_count, constant), expression.coarse);
}

template <class Spec, class Extra>
std::string members_of(std::string_view spec_type, const Spec& spec, std::string_view extra_type,
                       std::span<const Extra> extras, const Expression& epilogue) {
  std::string text = fmt::format("  static constexpr {} spec = {};\n", spec_type, text_of(spec));
  if (!extras.empty()) {
    text += fmt::format("  static constexpr {} extras[] = {};\n", extra_type,
                        list(
                            static_cast<int>(extras.size()), [&](int i) { return text_of(extras[i]); }, ","));
  }
  return text + fmt::format("  static constexpr Expression epilogue = {};\n", text_of(epilogue));
}

}  // namespace

std::string config_of(const TiledSpec& spec, std::span<const OperandSpec> extras, const Expression& epilogue) {
  return members_of("TiledSpec", spec, "OperandSpec", extras, epilogue);
}

std::string config_of(const DirectSpec& spec, std::span<const DirectOperand> extras, const Expression& epilogue) {
  return members_of("DirectSpec", spec, "DirectOperand", extras, epilogue);
}

std::string config_of(const SparseSpec& spec, std::span<const SparseOperand> extras, const Expression& epilogue) {
  return members_of("SparseSpec", spec, "SparseOperand", extras, epilogue);
}

}  // namespace gemmsmith
