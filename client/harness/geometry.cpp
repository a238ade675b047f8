#include "client/harness/geometry.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

constexpr double max_products = 0x1p50;  // minutes of a large GPU's time

/// How many terms of a sum certainly multiply different pairs of elements: those along indices whose strides nest in
/// `first`, and along indices that stand still in `first` and nest in `second`.
double distinct_terms(const Indices& terms, Operand first, Operand second) {
  double count = 1;
  for (const Operand operand : {first, second}) {
    const auto counts = [&](const Index& index) { return operand == first || index.axis.strides.of(first) == 0; };
    i64 covered = 0;
    for (const Index& index : select(terms, operand, counts)) {
      const i64 stride = std::abs(index.axis.strides.of(operand));
      if (stride <= covered) continue;
      covered += (index.axis.extent - 1) * stride;
      count *= static_cast<double>(index.axis.extent);
    }
  }
  return count;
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

i64 stride_of(const Problem& problem, Operand operand, Label label) {
  if (!problem.has(operand)) return 0;
  const Tensor& tensor = problem.tensor(operand);
  u64 stride = 0;  // the strides on a diagonal may overflow before they cancel
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    if (problem.own_extent(operand, i) == 0) return 0;
    if (tensor.labels[i] == label) stride += static_cast<u64>(tensor.strides[i]);
  }
  return static_cast<i64>(stride);
}

bool moves_with(const Problem& problem, Operand input, Label label) {
  const auto slides = [&](const Window& window) { return window.operand == input && window.tap == label; };
  return problem.tensors[input].has(label) || std::ranges::any_of(problem.structure.windows, slides);
}

void for_each_member(const client::Case& list, const std::function<void(const client::Case&)>& visit) {
  const Members& members = *list.problem.structure.members;
  client::Case member = list;
  member.problem.structure.members.reset();
  auto next_extent = members.extents.begin();
  for (i64 number = 0; number < members.count; ++number) {
    for (auto& [label, extent] : member.problem.extents) extent = *next_extent++;
    for (int operand = 0; operand < operand_count; ++operand) {
      std::vector<i64>& strides = member.problem.tensors[operand].strides;
      std::copy_n(members.strides[operand].begin() + number * std::ssize(strides), strides.size(), strides.begin());
    }
    visit(member);
  }
}

Usage::Usage(const client::Case& the_case) {
  bool has_outputs = false;
  bool has_products = false;
  const auto look_at = [&](const client::Case& one) {
    bool has_terms = true;
    for (const auto& [label, extent] : one.problem.extents) {
      if (extent > 0) continue;
      if (one.problem.tensors[operand_d].has(label)) return;
      if (label == one.problem.label_of(operand_group_ends)) continue;  // without groups a call is made as with them
      if (moves_with(one.problem, operand_a, label) || moves_with(one.problem, operand_b, label)) has_terms = false;
    }
    has_outputs = true;
    has_products = has_products || has_terms;
  };
  const Problem& problem = the_case.problem;
  problem.structure.members ? for_each_member(the_case, look_at) : look_at(the_case);

  used[operand_a] = used[operand_b] = has_products && !is_zero(rounded(problem.scalar_type(), the_case.alpha));
  used[operand_c] = has_outputs && !is_zero(rounded(problem.scalar_type(), the_case.beta));
  used[operand_d] = has_outputs;
  used[operand_bias] = has_outputs && problem.has(operand_bias);
  needed = used;
  if (problem.device_scalars && has_outputs) {
    needed[operand_a] = needed[operand_b] = has_products;
    needed[operand_c] = true;
  }
}

double repeats_in(const Problem& problem, const Indices& terms) {
  Indices stored = terms;
  for (Index& index : stored) {
    // A gather may find one place again and again, and a window's positions are another's taps.
    const auto stride_in = [&](Operand input) {
      const auto slides = [&](const Window& window) {
        return window.operand == input && window.position == index.label;
      };
      const bool moved =
          problem.label_of(indices_of(input)) == index.label || std::ranges::any_of(problem.structure.windows, slides);
      return moved ? 0 : stride_of(problem, input, index.label);
    };
    index.axis.strides = {stride_in(operand_a), stride_in(operand_b)};
  }
  return static_cast<double>(size_of(terms)) /
         std::max(distinct_terms(stored, operand_a, operand_b), distinct_terms(stored, operand_b, operand_a));
}

Geometry::Geometry(const client::Case& the_case) : Usage(the_case) {
  const Problem& problem = the_case.problem;
  const auto& [a, b, c, d] = problem.tensors;
  const std::optional<Triangle>& triangle = problem.structure.triangle;
  Indices indices;
  std::optional<Index> gate;
  for (const auto& [label, extent] : problem.extents) {
    if (extent == 1 || !(a.has(label) || b.has(label) || d.has(label))) continue;
    const Offsets strides{stride_of(problem, operand_a, label),
                          stride_of(problem, operand_b, label),
                          stride_of(problem, operand_c, label),
                          stride_of(problem, operand_d, label),
                          0,
                          stride_of(problem, operand_bias, label),
                          triangle ? side_stride(triangle->uplo, triangle->row, triangle->column, label) : 0};
    (label == problem.structure.gate ? gate.emplace() : indices.emplace_back()) = {
        label, {extent, strides}, a.has(label), b.has(label)};
  }
  const Tensor& output = d;
  outputs = select(indices, operand_d, [&](const Index& index) { return output.has(index.label); });
  terms = select(indices, operand_a, [&](const Index& index) { return !output.has(index.label); });
  if (gate) outputs.push_back(*gate);

  i64 packed_stride = used[operand_d] ? 1 : 0;
  for (Index& index : outputs) {
    index.axis.strides.expected = packed_stride;
    packed_stride *= index.axis.extent;
  }
  for (int operand = 0; operand < usual_count; ++operand) {
    if (const Tensor* tensor = problem.find(static_cast<Operand>(operand))) types[operand] = tensor->type;
  }

  const auto scale = [&](Operand operand) { return round_to(Type::f32, the_case.scales[operand].value_or(1)); };
  if (used[operand_a]) {
    alpha = rounded(problem.scalar_type(), the_case.alpha);
    alpha.real = alpha.real * scale(operand_a) * scale(operand_b);
    repeats = repeats_in(problem, terms);
  }
  if (used[operand_c]) {
    beta = rounded(problem.scalar_type(), the_case.beta);
    beta.real *= scale(operand_c);
  }
  if (!has_expression(problem)) {
    activation = problem.activation;
    scale_d = scale(operand_d);
  }
  hermitian = triangle && triangle->hermitian;
  if (used[operand_a] && static_cast<double>(size_of(outputs)) * static_cast<double>(size_of(terms)) > max_products) {
    // Like a lack of memory, it is no fault of the problem or the solution.
    throw Error(ErrorKind::out_of_memory, "more than 2^50 products are too many to check");
  }
}

Indices Geometry::view(Operand operand) const {
  Indices all = outputs;
  all.insert(all.end(), terms.begin(), terms.end());
  return select(all, operand, [operand](const Index& index) { return index.axis.strides.of(operand) != 0; });
}

i64 pointer_step_bytes(const Problem& problem, Operand operand) {
  if (!problem.pointer_batch || operand > operand_d || problem.extents.at(*problem.pointer_batch) < 2) return 0;
  return stride_of(problem, operand, *problem.pointer_batch) * bytes_of(problem.tensors[operand].type);
}

i64 alignment_of(const client::Case& the_case, Operand operand) {
  if (!the_case.problem.has(operand)) return allocation_alignment;
  const i64 element_bytes = bytes_of(the_case.problem.tensor(operand).type);
  const i64 address = (the_case.offsets[operand] % allocation_alignment * element_bytes) |
                      pointer_step_bytes(the_case.problem, operand) | allocation_alignment;
  return address & -address;
}

Offsets offsets_at(const Indices& indices, i64 point, Offsets offsets) {
  for (const Index& index : indices) {
    offsets.advance(index.axis.strides, point % index.axis.extent);
    point /= index.axis.extent;
  }
  return offsets;
}

}  // namespace gemmsmith::harness
