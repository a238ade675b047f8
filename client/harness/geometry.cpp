#include "client/harness/geometry.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

constexpr double max_products = 0x1p50;          // minutes of a large GPU's time
constexpr i64 max_operand_bytes = i64{1} << 50;  // beyond any memory, and far from overflow

bool has(const Tensor& tensor, Label label) { return std::ranges::count(tensor.labels, label) > 0; }

bool is_empty(const Problem& problem, const Tensor& tensor) {
  return std::ranges::any_of(tensor.labels, [&](Label label) { return problem.extents.at(label) == 0; });
}

/// The strides of an empty operand can be anything, and are taken as zero.
i64 stride_of(const Problem& problem, Operand operand, Label label) {
  if (!problem.has(operand)) return 0;
  const Tensor& tensor = problem.tensor(operand);
  u64 stride = 0;  // the strides on a diagonal may overflow before they cancel
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    if (tensor.labels[i] == label) stride += static_cast<u64>(tensor.strides[i]);
  }
  return is_empty(problem, tensor) ? 0 : static_cast<i64>(stride);
}

Footprint footprint_of(const client::Case& the_case, Operand operand, const Indices& view) {
  const Tensor& tensor = the_case.problem.tensor(operand);
  const i64 element_bytes = bytes_of(tensor.type);
  i64 below_bytes = 0;
  i64 above_bytes = is_empty(the_case.problem, tensor) ? 0 : element_bytes;
  for (const Index& index : view) {
    const i64 reach_bytes = (index.axis.extent - 1) * index.axis.strides.of(operand) * element_bytes;
    (reach_bytes < 0 ? below_bytes : above_bytes) += std::abs(reach_bytes);
  }
  if (below_bytes + above_bytes > max_operand_bytes) {
    throw Error(ErrorKind::out_of_memory, "an operand spans " + std::to_string(below_bytes + above_bytes) + " bytes");
  }
  const i64 shift_bytes = the_case.offsets[operand] % allocation_alignment * element_bytes;
  const i64 lead_bytes = (shift_bytes - below_bytes) & (allocation_alignment - 1);
  return {lead_bytes, lead_bytes + below_bytes, lead_bytes + below_bytes + above_bytes};
}

Complex rounded(Type type, std::complex<double> scalar) {
  return {round_to(type, scalar.real()), round_to(type, scalar.imag())};
}

bool is_zero(Complex scalar) { return scalar.real == 0 && scalar.imaginary == 0; }

}  // namespace

i64 size_of(const Indices& indices) {
  u64 size = 1;  // the others' product may overflow before it meets a zero
  for (const Index& index : indices) size *= static_cast<u64>(index.axis.extent);
  return static_cast<i64>(size);
}

Indices select(const Indices& indices, Operand operand, const std::function<bool(const Index&)>& keep) {
  Indices kept;
  std::ranges::copy_if(indices, std::back_inserter(kept), keep);
  std::ranges::sort(kept, {}, [operand](const Index& index) {
    return std::pair(std::abs(index.axis.strides.of(operand)), index.label);
  });
  return kept;
}

Geometry::Geometry(const client::Case& the_case) {
  const Problem& problem = the_case.problem;
  const auto& [a, b, c, d] = problem.tensors;
  Indices indices;
  for (const auto& [label, extent] : problem.extents) {
    if (extent == 1 || !(has(a, label) || has(b, label) || has(d, label))) continue;
    const Offsets strides{stride_of(problem, operand_a, label),
                          stride_of(problem, operand_b, label),
                          stride_of(problem, operand_c, label),
                          stride_of(problem, operand_d, label),
                          0,
                          stride_of(problem, operand_bias, label)};
    indices.push_back({label, {extent, strides}, has(a, label), has(b, label)});
  }
  const Tensor& output = d;
  outputs = select(indices, operand_d, [&](const Index& index) { return has(output, index.label); });
  terms = select(indices, operand_a, [&](const Index& index) { return !has(output, index.label); });

  used[operand_d] = size_of(outputs) > 0;
  i64 packed_stride = used[operand_d] ? 1 : 0;
  for (Index& index : outputs) {
    index.axis.strides.expected = packed_stride;
    packed_stride *= index.axis.extent;
  }

  alpha = rounded(sum_type_of(a.type), the_case.alpha);
  beta = rounded(sum_type_of(a.type), the_case.beta);
  used[operand_a] = used[operand_b] = used[operand_d] && size_of(terms) > 0 && !is_zero(alpha);
  used[operand_c] = used[operand_d] && !is_zero(beta);
  used[operand_bias] = used[operand_d] && problem.has(operand_bias);
  needed = used;
  if (problem.device_scalars && used[operand_d]) {
    needed[operand_a] = needed[operand_b] = size_of(terms) > 0;
    needed[operand_c] = true;
  }
  const auto scale = [&](Operand operand) { return round_to(Type::f32, the_case.scales[operand].value_or(1)); };
  alpha = used[operand_a] ? Complex{alpha.real * scale(operand_a) * scale(operand_b), alpha.imaginary} : Complex{};
  beta = used[operand_c] ? Complex{beta.real * scale(operand_c), beta.imaginary} : Complex{};
  activation = problem.activation;
  scale_d = scale(operand_d);
  if (used[operand_a] && static_cast<double>(size_of(outputs)) * static_cast<double>(size_of(terms)) > max_products) {
    // Like a lack of memory, it is no fault of the problem or the solution.
    throw Error(ErrorKind::out_of_memory, "more than 2^50 products are too many to check");
  }

  for (const Operand operand : all_tensors) {
    if (!problem.has(operand)) continue;
    types[operand] = problem.tensor(operand).type;
    footprints[operand] = footprint_of(the_case, operand, view(operand));
  }
}

Indices Geometry::view(Operand operand) const {
  Indices all = outputs;
  all.insert(all.end(), terms.begin(), terms.end());
  return select(all, operand, [operand](const Index& index) { return index.axis.strides.of(operand) != 0; });
}

i64 pointer_step_bytes(const Problem& problem, Operand operand) {
  if (!problem.pointer_batch || operand == operand_bias || problem.extents.at(*problem.pointer_batch) < 2) return 0;
  return stride_of(problem, operand, *problem.pointer_batch) * bytes_of(problem.tensors[operand].type);
}

i64 alignment_of(const client::Case& the_case, Operand operand) {
  if (!the_case.problem.has(operand)) return allocation_alignment;
  const i64 element_bytes = bytes_of(the_case.problem.tensor(operand).type);
  const i64 address = (the_case.offsets[operand] % allocation_alignment * element_bytes) |
                      pointer_step_bytes(the_case.problem, operand) | allocation_alignment;
  return address & -address;
}

DeviceSpace::DeviceSpace(Testbed& testbed, const Indices& indices) {
  space_ = {.axes = nullptr, .rank = static_cast<int>(indices.size()), .size = size_of(indices)};
  if (indices.empty()) return;
  std::vector<Axis> axes(indices.size());
  std::ranges::transform(indices, axes.begin(), &Index::axis);
  const auto bytes = static_cast<i64>(axes.size() * sizeof(Axis));
  axes_ = testbed.allocate(bytes);
  testbed.upload(axes_.get(), axes.data(), bytes);
  space_.axes = reinterpret_cast<const Axis*>(axes_.get());
}

Offsets offsets_at(const Indices& indices, i64 point, Offsets offsets) {
  for (const Index& index : indices) {
    offsets.advance(index.axis.strides, point % index.axis.extent);
    point /= index.axis.extent;
  }
  return offsets;
}

}  // namespace gemmsmith::harness
