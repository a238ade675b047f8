#include "client/harness/pieces.hpp"

#include <cstdlib>

#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

bool is_derived(const Problem& problem, Operand input) {
  const Structure& structure = problem.structure;
  return problem.has(scales_of(input)) || problem.has(zeros_of(input)) || problem.has(indices_of(input)) ||
         is_packed(problem.tensors[input].type) || (structure.triangular && input == operand_a) ||
         std::ranges::count(structure.windows, input, &Window::operand) > 0;
}

/// The indices of a derived input's array, in the order of the input's own strides.
Tensor dense_tensor(const Problem& problem, Operand input) {
  Tensor dense{.type = problem.tensors[input].type, .conjugate = problem.tensors[input].conjugate};
  for (const auto& [label, extent] : problem.extents) {
    // Scales may differ between groups whose elements do not.
    const bool in_blocks =
        stride_of(problem, scales_of(input), label) != 0 || stride_of(problem, zeros_of(input), label) != 0;
    if (moves_with(problem, input, label) || in_blocks) dense.labels.push_back(label);
  }
  std::ranges::stable_sort(dense.labels, {}, [&](Label label) {
    return std::pair(!problem.tensors[input].has(label), std::abs(stride_of(problem, input, label)));
  });
  i64 size = 1;
  for (const Label label : dense.labels) {
    dense.strides.push_back(size);
    if (__builtin_mul_overflow(size, problem.extents.at(label), &size) || size > i64{1} << 50) {
      throw Error(ErrorKind::out_of_memory, "an input stands for more than 2^50 values");
    }
  }
  return dense;
}

}  // namespace

client::Case dense_case(const client::Case& the_case) {
  const Problem& problem = the_case.problem;
  client::Case dense = the_case;
  for (const Operand input : {operand_a, operand_b}) {
    if (is_derived(problem, input)) dense.problem.tensors[input] = dense_tensor(problem, input);
    for (const Operand extra : {scales_of(input), zeros_of(input), indices_of(input)})
      dense.problem.extras.erase(extra);
  }
  dense.problem.structure.windows.clear();
  if (problem.structure.nonzeros) {
    Tensor& sparse = dense.problem.tensors[operand_a];
    sparse.strides = {1, 0};
    sparse.own_extents.clear();
    i64& columns = dense.problem.extents.at(sparse.labels[1]);
    columns = std::min<i64>(columns, 1);
  }
  return dense;
}

std::optional<Derived> derived_input(const Problem& problem, Operand input, const FillSpec& spec) {
  if (!is_derived(problem, input)) return std::nullopt;
  const Tensor& own = problem.tensors[input];
  const Tensor dense = dense_tensor(problem, input);
  if (dense.labels.size() > Derived::max_rank) {
    throw Error(ErrorKind::unsupported, "such an input cannot be checked with more than 16 indices");
  }
  const auto place_in = [](const Tensor& tensor, Label label) {
    return std::ranges::find(tensor.labels, label) - tensor.labels.begin();
  };
  const auto digit_of = [&](Label label) {
    return Derived::Digit{dense.strides[place_in(dense, label)], problem.extents.at(label)};
  };
  const std::optional<Label> gathered = problem.label_of(indices_of(input));
  const std::optional<Triangular>& triangular = problem.structure.triangular;

  Derived derived{.type = own.type,
                  .place_type = gathered ? problem.tensor(indices_of(input)).type : Type::i32,
                  .values = spec.values[input],
                  .diagonal = spec.diagonal,
                  .scales = spec.values[scales_of(input)],
                  .zeros = spec.values[zeros_of(input)],
                  .places = spec.values[indices_of(input)],
                  .place_stride = gathered ? stride_of(problem, indices_of(input), *gathered) : 0,
                  .scaled = problem.has(scales_of(input)),
                  .shifted = problem.has(zeros_of(input)),
                  .triangular = triangular && input == operand_a,
                  .unit = triangular && triangular->unit,
                  .size = 1};
  for (const Label label : dense.labels) {
    const auto blocks_of = [&](Operand blocks) -> Derived::Blocks {
      if (!problem.has(blocks) || !problem.tensor(blocks).has(label)) return {1, 0};
      return {block_length(problem, blocks, label), stride_of(problem, blocks, label)};
    };
    Derived::Dimension& dimension = derived.dimensions[derived.rank++];
    dimension = {
        .digit = digit_of(label),
        .stride = stride_of(problem, input, label),
        .own_extent = own.has(label) ? problem.own_extent(input, place_in(own, label)) : problem.extents.at(label),
        .scales = blocks_of(scales_of(input)),
        .zeros = blocks_of(zeros_of(input)),
        .tap = {1, 1},
        .step = 1,
        .gathered = gathered == label,
        .packed = is_packed(own.type) && problem.summed_label(input) == label};
    if (derived.triangular) {
      dimension.side = side_stride(triangular->uplo, problem.row_label(), problem.summed_label(input), label);
    }
    for (const Window& window : problem.structure.windows) {
      if (window.operand != input || window.position != label) continue;
      dimension.tap = digit_of(window.tap);
      dimension.step = window.stride;
      dimension.dilation = window.dilation;
      dimension.padding = window.padding;
    }
    derived.size *= dimension.digit.extent;
  }
  return derived;
}

void for_each_piece(const client::Case& the_case, const Layout& layout,
                    const std::function<void(const client::Case&, const Placement&)>& visit) {
  const Problem& problem = the_case.problem;
  Placement placement;
  const auto offer = [&](const client::Case& piece) {
    if (Usage(piece).used[operand_d]) visit(piece, placement);
    ++placement.number;
  };
  if (problem.structure.members) {
    return for_each_member(the_case, [&](const client::Case& member) {
      for (const Operand operand : layout.operands) {
        placement.origins[operand] = layout.regions[operand].patches[placement.number].origin;
      }
      offer(member);
    });
  }
  if (!problem.structure.ragged) return offer(the_case);

  const Label ragged = *problem.structure.ragged;
  const Label groups = *problem.label_of(operand_group_ends);
  const std::optional<Triangle>& triangle = problem.structure.triangle;
  client::Case group = the_case;
  group.problem.structure.ragged.reset();
  group.problem.extras.erase(operand_group_ends);
  group.problem.extents.at(groups) = 1;
  for (const i64 end : layout.group_ends) {
    for (const Operand operand : layout.operands) {
      placement.origins[operand] = placement.number * stride_of(problem, operand, groups) +
                                   placement.start * stride_of(problem, operand, ragged);
    }
    if (triangle) {
      placement.side = placement.number * side_stride(triangle->uplo, triangle->row, triangle->column, groups) +
                       placement.start * side_stride(triangle->uplo, triangle->row, triangle->column, ragged);
    }
    group.problem.extents.at(ragged) = end - placement.start;
    offer(group);
    placement.start = end;
  }
}

std::vector<Piece> pieces_of(const Problem& problem, const client::Case& dense, const Layout& layout) {
  const bool derives = is_derived(problem, operand_a) || is_derived(problem, operand_b);
  std::vector<Piece> pieces;
  i64 entries = 0;
  for_each_piece(dense, layout, [&](const client::Case& piece, const Placement& placement) {
    Geometry& geometry = pieces.emplace_back(Piece{placement, Geometry(piece), entries}).geometry;
    if (derives && geometry.used[operand_a]) geometry.repeats = repeats_in(problem, geometry.terms);
    entries += size_of(geometry.outputs) / (problem.structure.gate ? 2 : 1) * parts_of(geometry.types[operand_d]);
  });
  return pieces;
}

}  // namespace gemmsmith::harness
