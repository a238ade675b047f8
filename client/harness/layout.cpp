#include "client/harness/layout.hpp"

#include <cstdlib>

#include "client/harness/contents.hpp"
#include "generator/model/epilogue.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

constexpr i64 max_operand_bytes = i64{1} << 50;  // beyond any memory, and far from overflow
constexpr i64 least_gap_bytes = 64;              // between members

void require_room(i64 bytes) {
  if (bytes <= max_operand_bytes) return;
  throw Error(ErrorKind::out_of_memory, "an operand spans " + std::to_string(bytes) + " bytes");
}

/// Whether the operand's array is addressed by the index's own values, or by blocks of them.
bool follows(const Problem& problem, Operand operand, Label label) {
  if (operand > operand_b) return true;
  const auto slides = [&](const Window& window) { return window.operand == operand && window.position == label; };
  return problem.label_of(indices_of(operand)) != label && std::ranges::none_of(problem.structure.windows, slides) &&
         !(is_packed(problem.tensors[operand].type) && problem.summed_label(operand) == label);
}

/// The whole array, with nothing for an index that stands still.
Indices stored_indices(const Problem& problem, Operand operand, bool is_output) {
  const Structure& structure = problem.structure;
  if (structure.nonzeros && (operand == operand_a || operand == operand_columns))
    return {{0, {*structure.nonzeros, {1}}}};
  if (operand == operand_row_starts) return {{0, {problem.extents.at(problem.tensors[operand_a].labels[0]) + 1, {1}}}};

  const Tensor& tensor = problem.tensor(operand);
  Indices indices;
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    const Label label = tensor.labels[i];
    if (std::ranges::count(indices, label, &Index::label) > 0) continue;
    Axis axis{problem.own_extent(operand, i), {stride_of(problem, operand, label)}};
    if (const auto& triangle = structure.triangle; triangle && (operand == operand_c || is_output)) {
      axis.strides.side = side_stride(triangle->uplo, triangle->row, triangle->column, label);
    } else if (structure.triangular && operand == operand_a) {
      axis.strides.side =
          side_stride(structure.triangular->uplo, problem.row_label(), problem.summed_label(operand), label);
    }
    if (is_packed(tensor.type) && label == problem.summed_label(operand)) {
      axis.extent = round_up<i64>(tensor.type == Type::packed_i4 ? ceil_div<i64>(axis.extent, 2) : axis.extent, 64);
    }
    indices.push_back({label, axis});
  }
  return select(indices, operand_a, [](const Index& index) {
    return index.axis.extent == 0 || index.axis.strides.a != 0 || index.axis.strides.side != 0;
  });
}

Footprint footprint_of(const Indices& indices, i64 element_bytes, i64 offset) {
  i64 below_bytes = 0;
  i64 above_bytes = 0;
  if (size_of(indices) > 0) {
    above_bytes = element_bytes;
    for (const Index& index : indices) {
      const i64 reach_bytes = (index.axis.extent - 1) * index.axis.strides.a * element_bytes;
      (reach_bytes < 0 ? below_bytes : above_bytes) += std::abs(reach_bytes);
    }
  }
  require_room(below_bytes + above_bytes);
  const i64 lead_bytes = (offset % allocation_alignment * element_bytes - below_bytes) & (allocation_alignment - 1);
  return {lead_bytes + below_bytes, lead_bytes + below_bytes + above_bytes};
}

template <class Whole>
void write_as(Testbed& testbed, const std::vector<i64>& numbers, i64 stride, void* origin) {
  // Any gaps get what they hold already.
  std::vector<Whole> image((numbers.size() - 1) * std::abs(stride) + 1,
                           static_cast<Whole>(every_byte(poison_of(Type::i32))));
  const i64 below = stride < 0 ? std::ssize(image) - 1 : 0;
  for (i64 i = 0; i < std::ssize(numbers); ++i) image[below + i * stride] = static_cast<Whole>(numbers[i]);
  testbed.upload(static_cast<Whole*>(origin) - below, image.data(), std::ssize(image) * i64{sizeof(Whole)});
}

}  // namespace

i64 block_length(const Problem& problem, Operand blocks, Label label) {
  const std::vector<Label>& labels = problem.tensor(blocks).labels;
  const i64 count = problem.own_extent(blocks, std::ranges::find(labels, label) - labels.begin());
  i64 length = 1;
  while (ceil_div(problem.extents.at(label), length) > std::max<i64>(count, 1)) length *= 2;
  return length;
}

Layout::Layout(const client::Case& the_case) : Usage(the_case), outputs(outputs_of(the_case.problem)) {
  const Problem& problem = the_case.problem;
  const Structure& structure = problem.structure;
  if (the_case.in_place) in_d = structure.triangular ? operand_b : operand_c;
  if (structure.ragged) group_ends = group_ends_of(the_case);
  if (structure.nonzeros) pattern = pattern_of(the_case);
  for (const Operand operand : all_tensors) {
    if (!problem.has(operand)) continue;
    operands.push_back(operand);
    regions[operand].type = problem.tensor(operand).type;
  }

  const auto append = [&](const client::Case& one) {
    for (const Operand operand : operands) {
      auto& [type, whole, patches] = regions[operand];
      Indices indices = stored_indices(one.problem, operand, is_output(operand));
      const Footprint own = footprint_of(indices, bytes_of(type), the_case.offsets[operand]);
      if (patches.empty()) whole.origin_bytes = own.origin_bytes;
      const i64 start_bytes = patches.empty() ? 0 : round_up(whole.end_bytes + least_gap_bytes, allocation_alignment);
      whole.end_bytes = start_bytes + own.end_bytes;
      require_room(whole.end_bytes);
      patches.push_back({(start_bytes + own.origin_bytes - whole.origin_bytes) / bytes_of(type), std::move(indices)});
    }
  };
  structure.members ? for_each_member(the_case, append) : append(the_case);

  if (!structure.ragged) return;
  const i64 last_end = group_ends.empty() ? 0 : group_ends.back();
  for (const Operand operand : operands) {
    for (Index& index : regions[operand].patches[0].indices) {
      if (index.label != structure.ragged || !follows(problem, operand, index.label)) continue;
      index.axis.extent = ceil_div(last_end, has_blocks(operand) ? block_length(problem, operand, index.label) : 1);
    }
  }
}

bool Layout::write_indices(Testbed& testbed, Operand operand, void* origin) const {
  if (operand < operand_group_ends || operand > operand_columns) return false;
  const std::vector<i64>& numbers = operand == operand_group_ends   ? group_ends
                                    : operand == operand_row_starts ? pattern->row_starts
                                                                    : pattern->columns;
  if (numbers.empty()) return true;
  const Indices& indices = regions[operand].patches[0].indices;
  const i64 stride = indices.empty() ? 0 : indices[0].axis.strides.a;
  (regions[operand].type == Type::i32 ? write_as<int> : write_as<i64>)(testbed, numbers, stride, origin);
  return true;
}

}  // namespace gemmsmith::harness
