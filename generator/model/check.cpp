#include "generator/model/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/model/epilogue.hpp"
#include "generator/model/overlap.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

using Part = ProblemError::Part;

[[noreturn]] void refuse_part(Part part, std::optional<Operand> operand, const std::string& message) {
  const bool by_types = part == Part::types || part == Part::activation || part == Part::scales;
  const ErrorKind kind = by_types ? ErrorKind::unsupported : ErrorKind::invalid_argument;
  throw ProblemError(kind, part, operand, message);
}

template <class Value>
bool contains(const std::vector<Value>& values, Value value) {
  return std::ranges::find(values, value) != values.end();
}

std::string layout_text(const Problem& problem, Operand operand) {
  const Tensor& tensor = problem.tensor(operand);
  std::vector<i64> extents;
  extents.reserve(tensor.labels.size());
  for (const Label label : tensor.labels) extents.push_back(problem.extents.at(label));
  return fmt::format("strides [{}] over extents [{}]", fmt::join(tensor.strides, ", "), fmt::join(extents, ", "));
}

void check_tensor(const Problem& problem, Operand operand) {
  const Tensor& tensor = problem.tensor(operand);
  const std::string_view name = name_of(operand);
  const std::size_t rank = tensor.labels.size();
  if (rank > max_tensor_rank) {
    refuse_part(Part::labels, operand, fmt::format("{} has {} indices; the limit is {}", name, rank, max_tensor_rank));
  }
  for (const Label label : tensor.labels) {
    if (is_fused(operand) && !problem.tensors[operand_d].has(label) && label != problem.label_of(operand_group_ends) &&
        (operand != operand_bias || label != problem.structure.gate)) {
      refuse_part(Part::labels, operand, fmt::format("index '{}' of {} is not one of D's", label_text(label), name));
    }
    const auto extent = problem.extents.find(label);
    if (extent == problem.extents.end()) {
      refuse_part(Part::extents, operand, fmt::format("index '{}' of {} has no extent", label_text(label), name));
    }
    if (extent->second < 0) {
      refuse_part(Part::extents, operand,
                  fmt::format("index '{}' has the negative extent {}", label_text(label), extent->second));
    }
    if (operand >= operand_d && std::ranges::count(tensor.labels, label) > 1) {
      refuse_part(Part::labels, operand, fmt::format("index '{}' is repeated in {}", label_text(label), name));
    }
  }
  if (operand == operand_c && tensor.labels != problem.tensors[operand_d].labels) {
    refuse_part(Part::labels, operand, "C must have the indices of D, in the same order");
  }
  if (tensor.strides.size() != rank) {
    refuse_part(Part::strides, operand,
                fmt::format("{} needs {} strides, one for each index, but has {}", name, rank, tensor.strides.size()));
  }
  if (tensor.conjugate && operand != operand_a && operand != operand_b) {
    refuse_part(Part::conjugate, operand, fmt::format("{} cannot be conjugated; only A and B can", name));
  }
  if (!tensor.own_extents.empty() && (tensor.own_extents.size() != rank || std::ranges::min(tensor.own_extents) < 0)) {
    refuse_part(Part::extents, operand, fmt::format("{} needs an extent that is not negative for each index", name));
  }
  if (!try_view_of(problem, operand)) {
    refuse_part(Part::strides, operand,
                fmt::format("the span of {} in bytes passes 63 bits: {}", name, layout_text(problem, operand)));
  }
}

void check_types(const Problem& problem) {
  const auto& [a, b, c, d] = problem.tensors;
  const std::vector<Type> outputs = output_types(a.type, b.type);
  for (const Operand operand : {operand_d, operand_c}) {
    const Type type = problem.tensors[operand].type;
    if (contains(outputs, type)) continue;
    refuse_part(Part::types, outputs.empty() ? std::nullopt : std::optional(operand),
                fmt::format("unsupported mix of types: A is {}, B is {} and {} is {}. Supported: {}", name_of(a.type),
                            name_of(b.type), name_of(operand), name_of(type), supported_mixes()));
  }
  if ((c.type == Type::i32) != (d.type == Type::i32)) {
    refuse_part(Part::types, operand_c, "C and D must both be i32, or neither");
  }
  const bool splits = problem.compute == Compute::split;
  if (problem.compute != Compute::standard && a.type != Type::f32 && a.type != Type::c64 &&
      !(splits && bytes_of(a.type) >= 8)) {
    refuse_part(Part::types, std::nullopt,
                fmt::format("compute {} is for {} operands, not {}. Supported: {}", name_of(problem.compute),
                            splits ? "f32, f64, c64 and c128" : "f32 and c64", name_of(a.type), supported_mixes()));
  }
}

void check_fusion(const Problem& problem) {
  const Type input = problem.tensors[operand_a].type;
  const Type scalar_type = problem.scalar_type();
  if (const Tensor* const bias = problem.find(operand_bias)) {
    std::vector<Type> allowed = bias_types(input, problem.tensors[operand_b].type);
    std::erase_if(allowed, [&](Type type) { return sum_type_of(type) != scalar_type; });
    if (!contains(allowed, bias->type)) {
      refuse_part(Part::types, operand_bias,
                  fmt::format("the bias is {}, but with {} operands it must be {}", name_of(bias->type), name_of(input),
                              names_of(allowed)));
    }
  }
  const bool smooth = problem.activation == Activation::gelu || problem.activation == Activation::silu;
  if (is_complex(input) ? problem.activation != Activation::none : scalar_type == Type::i32 && smooth) {
    refuse_part(Part::activation, std::nullopt,
                fmt::format("the activation {} is not for {} operands", name_of(problem.activation), name_of(input)));
  }
  if (problem.scaled && scalar_type != Type::f32) {
    refuse_part(Part::scales, std::nullopt,
                fmt::format("scales are for operands that are summed in f32, not {}", name_of(input)));
  }
}

void check_pointer_batch(const Problem& problem, Label label) {
  for (const Operand operand : {operand_a, operand_b, operand_d, operand_c}) {
    if (std::ranges::count(problem.tensors[operand].labels, label) != 1) {
      refuse_part(Part::pointer_batch, operand,
                  fmt::format("index '{}' is a batch of pointers, so {} must have it once", label_text(label),
                              name_of(operand)));
    }
    // This leaves room for the nominal strides.
    const View view = view_of(problem, operand);
    const double bytes = static_cast<double>(view.span.size()) * view.element_bytes + 4096;
    if (bytes * static_cast<double>(std::max<i64>(problem.extents.at(label), 1)) > 0x1p60) {
      refuse_part(Part::pointer_batch, operand,
                  fmt::format("the batch of {} spans more than 2^60 bytes", name_of(operand)));
    }
  }
}

/// Zero strides let the sum be longer than any span.
void check_sum_length(const Problem& problem) {
  i64 terms = 1;
  bool overflows = false;
  for (const auto& [label, extent] : problem.extents) {
    if (extent == 0 && (problem.depends_on(operand_a, label) || problem.depends_on(operand_b, label))) return;
    if (problem.is_summed(label)) overflows = __builtin_mul_overflow(terms, extent, &terms) || overflows;
  }
  if (overflows) refuse_part(Part::extents, std::nullopt, "the product of the summed extents passes 63 bits");
}

void check_output_addresses(const Problem& problem, Operand output) {
  const Overlap overlap = self_overlap(view_of(problem, output));
  if (overlap == Overlap::no) return;
  const std::string layout = layout_text(problem, output);
  if (overlap == Overlap::yes)
    refuse_part(Part::strides, output, fmt::format("two elements of {} share an address: {}", name_of(output), layout));
  throw ProblemError(
      ErrorKind::unsupported, Part::strides, output,
      fmt::format("{} is too finely interleaved to tell whether two of its elements share an address: {}",
                  name_of(output), layout));
}

}  // namespace

void check(const Problem& problem) {
  // D comes before C, which usually takes its layout from D and would take the blame for it.
  for (const Operand operand : {operand_a, operand_b, operand_d, operand_c}) check_tensor(problem, operand);
  for (const auto& [operand, tensor] : problem.extras) check_tensor(problem, operand);
  if (problem.pointer_batch) check_pointer_batch(problem, *problem.pointer_batch);
  check_types(problem);
  check_fusion(problem);
  if (!problem.is_usual()) check_structure(problem);
  check_sum_length(problem);
  for (const Operand output : outputs_of(problem)) check_output_addresses(problem, output);
}

}  // namespace gemmsmith
