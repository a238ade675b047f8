#include "generator/families/general/route.hpp"

#include <algorithm>

#include "generator/families/tiled/tiling.hpp"
#include "generator/families/workspace.hpp"

namespace gemmsmith {
namespace {

constexpr int index_of(Group group) { return static_cast<int>(group); }

/// The groups of an operand in workspace, fastest first. The sums lie as much like D as they can.
std::array<Group, 2> groups_of(const Contraction& oriented, const Route& route, Operand operand) {
  if (operand != operand_d) {
    return route.k_major[operand] ? std::array{Group::k, outer_group_of(operand)}
                                  : std::array{outer_group_of(operand), Group::k};
  }
  const Mode* fastest = oriented.fastest_mode(operand_d);
  const bool along_m = route.packs_d ? route.swaps : fastest != nullptr && fastest->group == Group::m;
  return along_m ? std::array{Group::m, Group::n} : std::array{Group::n, Group::m};
}

Type stored_type(const Contraction& oriented, const Route& route, Operand operand) {
  if (operand != operand_d) return route.input_type(oriented, operand);
  return route.packs_d ? oriented.operands[operand_d].type : oriented.sum_type();
}

i64 elements_in_workspace(const Contraction& oriented, const Route& route, const Matrices& matrices, Operand operand) {
  const auto [first, second] = groups_of(oriented, route, operand);
  const i64 row = matrices.extents[index_of(first)];
  return padded_row(row, stored_type(oriented, route, operand)) * (oriented.extent(first) / row) *
         oriented.extent(second) * oriented.extent(Group::batch);
}

/// Gives the operand its strides in workspace. Each group's lead comes first.
void lay_out(const Contraction& oriented, const Route& route, const Matrices& matrices, Operand operand,
             std::vector<Mode>& modes) {
  const auto [first, second] = groups_of(oriented, route, operand);
  for (Mode& mode : modes) mode.stride[operand] = 0;
  i64 size = 1;
  const auto take = [&](const Mode& mode) {
    modes[&mode - oriented.modes.data()].stride[operand] = size;
    size *= mode.extent;
  };
  for (const Group group : {first, second, Group::batch}) {
    const Mode* const lead = group == Group::batch ? nullptr : matrices.leads[index_of(group)];
    const bool pads = group == first;
    if (lead != nullptr) take(*lead);
    if (pads && !matrices.joined[index_of(first)]) size = padded_row(size, stored_type(oriented, route, operand));
    for (const Mode& mode : oriented.modes) {
      if (mode.group == group && &mode != lead) take(mode);
    }
    if (pads && matrices.joined[index_of(first)]) size = padded_row(size, stored_type(oriented, route, operand));
  }
}

/// The pass that copies one operand, from where it lies in `source` to where another lies in `target`. Both have the
/// same modes.
Contraction copy_pass(const Contraction& source, Operand from, const Contraction& target, Operand to) {
  Contraction pass{.operands = {source.operands[from], source.operands[from], target.operands[to], target.operands[to]},
                   .unary = true};
  pass.operands[operand_b].table_stride = 0;
  pass.modes.reserve(source.modes.size());
  for (std::size_t i = 0; i < source.modes.size(); ++i) {
    const i64 read = source.modes[i].stride[from];
    const i64 written = target.modes[i].stride[to];
    if (written != 0)
      pass.modes.push_back({output_group(read, 0), source.modes[i].extent, {read, 0, written, written}});
  }
  fold_modes(pass);
  return pass;
}

}  // namespace

Route Route::of(const Solution& solution) {
  return {.packs = {gemmsmith::packs(solution.loaders[operand_a]), gemmsmith::packs(solution.loaders[operand_b])},
          .k_major = {is_k_major(solution.general, operand_a), is_k_major(solution.general, operand_b)},
          .via_workspace = solution.storer >= Storer::workspace || solution.split > 1,
          .packs_d = solution.storer == Storer::pack,
          .widens = solution.widen,
          .swaps = solution.swap};
}

Lines lines_of(const Contraction& contraction, Operand operand, Group along) {
  const Storage& storage = contraction.operands[operand];
  const int word = 16 / bytes_of(storage.type);
  Lines lines{.aligned = storage.alignment_bytes >= 16};
  bool group_is_empty = true;
  bool rises = true;
  for (const Mode& mode : contraction.modes) {
    const i64 stride = mode.stride[operand];
    group_is_empty = group_is_empty && mode.group != along;
    rises = rises && stride >= 0;
    if (stride == 1 && mode.group == along && lines.mode == nullptr) {
      lines.mode = &mode;
    } else if ((stride & (word - 1)) != 0) {
      lines.aligned = false;
    }
  }
  lines.aligned = lines.aligned && (lines.mode != nullptr || group_is_empty);
  lines.suits_tma = lines.aligned && rises && storage.table_stride == 0;
  // Words are copied as they are, so never conjugated. Workspace's padding may hold anything, which only the sum minds.
  lines.whole_words = lines.aligned && !storage.conjugate && lines.mode != nullptr && word > 1 &&
                      lines.mode->extent >= word &&
                      ((lines.mode->extent & (word - 1)) == 0 || (storage.padded && along != Group::k));
  return lines;
}

Matrices matrices_of(const Contraction& oriented, const Route& route, const std::array<Lines, 2>& lines) {
  const auto [packs_a, packs_b] = route.packs;
  Matrices matrices{.joined = {packs_a && route.via_workspace, packs_b && route.via_workspace, packs_a && packs_b}};
  const auto lead_with = [&](const Mode* mode) {
    if (mode == nullptr) return;
    const bool is_tiled = mode->group <= Group::k;
    if (is_tiled && matrices.leads[index_of(mode->group)] == nullptr) matrices.leads[index_of(mode->group)] = mode;
    matrices.suits_tma = matrices.suits_tma && is_tiled && matrices.leads[index_of(mode->group)] == mode;
  };
  if (!packs_a) lead_with(lines[operand_a].mode);
  if (!packs_b) lead_with(lines[operand_b].mode);
  if (!route.via_workspace) lead_with(oriented.fastest_mode(operand_d));
  const std::array fixed = matrices.leads;
  for (const Mode& mode : oriented.modes) {
    if (mode.group > Group::k || fixed[index_of(mode.group)] != nullptr) continue;
    const Mode*& lead = matrices.leads[index_of(mode.group)];
    if (lead == nullptr || mode.extent > lead->extent) lead = &mode;
  }

  const bool joins_batch = packs_a && packs_b && route.via_workspace;
  int sum_modes = 0;
  int output_modes = 0;
  for (const Mode& mode : oriented.modes) {
    const int group = index_of(mode.group);
    if (mode.group <= Group::k && (matrices.joined[group] || &mode == matrices.leads[group])) {
      matrices.extents[group] *= mode.extent;
    } else if (mode.group != Group::broadcast || !route.via_workspace) {
      (mode.group == Group::k ? matrices.sum_repeats : matrices.repeats) *= mode.extent;
      ++(mode.group == Group::k ? sum_modes : output_modes);
    }
  }
  matrices.suits_tma =
      matrices.suits_tma && sum_modes <= further_sum_modes && (joins_batch || output_modes <= further_output_modes) &&
      std::max({std::ranges::max(matrices.extents), matrices.repeats, matrices.sum_repeats}) <= max_axis_extent &&
      (route.via_workspace || oriented.operands[operand_d].table_stride == 0);
  return matrices;
}

bool is_within_limits(const Contraction& oriented, const Route& route, int split) {
  const auto extent = [&](Group group) { return static_cast<double>(oriented.extent(group)); };
  const double largest = std::max({route.packs[operand_a] ? extent(Group::m) * extent(Group::k) : 0,
                                   route.packs[operand_b] ? extent(Group::n) * extent(Group::k) : 0,
                                   route.via_workspace ? extent(Group::m) * extent(Group::n) * split : 0});
  return largest * extent(Group::batch) <= max_workspace_elements;
}

i64 workspace_bytes_of(const Contraction& oriented, const Route& route, const Matrices& matrices, int split) {
  Workspace workspace;
  for (const Operand operand : {operand_a, operand_b, operand_d}) {
    if (!(operand == operand_d ? route.via_workspace : route.packs[operand])) continue;
    workspace.take(stored_type(oriented, route, operand),
                   elements_in_workspace(oriented, route, matrices, operand) * (operand == operand_d ? split : 1));
  }
  return workspace.bytes();
}

bool may_pack_d(const Contraction& oriented) {
  return oriented.fusion == Fusion{} && oriented.operands[operand_c].type == oriented.operands[operand_d].type &&
         oriented.extent(Group::broadcast) == 1 && oriented.extent(Group::m) > 1 && oriented.extent(Group::n) > 1;
}

GeneralPasses passes_of(Contraction oriented, const Route& route, int split) {
  if (!route.has_passes()) return {.product = std::move(oriented)};
  GeneralPasses passes{.product = oriented};
  const Matrices matrices = matrices_of(
      oriented, route,
      {lines_of(oriented, operand_a, route.along(operand_a)), lines_of(oriented, operand_b, route.along(operand_b))});
  Contraction& product = passes.product;
  Workspace workspace;
  const auto move_to_workspace = [&](Operand operand, int copies) {
    const i64 elements = elements_in_workspace(oriented, route, matrices, operand);
    lay_out(oriented, route, matrices, operand, product.modes);
    product.operands[operand] = workspace.take(stored_type(oriented, route, operand), elements * copies);
    return elements;
  };

  for (const Operand operand : {operand_a, operand_b}) {
    if (!route.packs[operand]) continue;
    move_to_workspace(operand, 1);
    passes.packs.push_back(copy_pass(oriented, operand, product, operand));
  }

  if (route.packs_d) {
    move_to_workspace(operand_d, 1);
    for (Mode& mode : product.modes) mode.stride[operand_c] = mode.stride[operand_d];
    product.operands[operand_c] = product.operands[operand_d];
    product.packs_d = true;
    passes.pack_of_c = copy_pass(oriented, operand_c, product, operand_c);
    passes.unpack = copy_pass(product, operand_d, oriented, operand_d);
  } else if (route.via_workspace) {
    const i64 slice_elements = move_to_workspace(operand_d, split);
    std::vector<Mode> unpacked;
    unpacked.reserve(oriented.modes.size() + 1);
    unpacked.push_back({Group::k, split, {slice_elements}});
    for (std::size_t i = 0; i < oriented.modes.size(); ++i) {
      Mode& mode = product.modes[i];
      mode.stride[operand_c] = mode.stride[operand_d];
      mode.stride[operand_bias] = 0;
      if (mode.group == Group::k) continue;
      Mode& output = unpacked.emplace_back(oriented.modes[i]);
      output.stride[operand_a] = mode.stride[operand_d];
      output.stride[operand_b] = 0;
    }
    std::erase_if(product.modes, [](const Mode& mode) { return mode.group == Group::broadcast; });
    product.operands[operand_c] = product.operands[operand_d];
    product.extras.clear();
    product.epilogue = nullptr;
    product.fusion = {};
    passes.unpack = reduction_pass(oriented, product.operands[operand_d], std::move(unpacked));
    passes.slice_bytes = slice_elements * product.element_bytes(operand_d);
  }
  fold_modes(product);
  passes.workspace_bytes = workspace.bytes();
  return passes;
}

}  // namespace gemmsmith
