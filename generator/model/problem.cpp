#include "generator/model/problem.hpp"

#include <stdexcept>

namespace gemmsmith {

std::vector<Operand> Problem::operands() const {
  std::vector<Operand> all{operand_a, operand_b, operand_c, operand_d};
  for (const auto& [operand, tensor] : extras) all.push_back(operand);
  return all;
}

int Problem::block_bits(Operand operand, std::size_t place) const {
  const i64 last = extents.at(tensor(operand).labels[place]) - 1;
  int bits = 0;
  while (bits < 62 && last >> bits >= std::max<i64>(own_extent(operand, place), 1)) ++bits;
  return bits;
}

bool Problem::depends_on(Operand operand, Label label) const {
  const auto is_its_tap = [&](const Window& window) { return window.operand == operand && window.tap == label; };
  return tensor(operand).has(label) || std::ranges::any_of(structure.windows, is_its_tap);
}

bool Problem::is_summed(Label label) const {
  return (depends_on(operand_a, label) || depends_on(operand_b, label)) && !tensors[operand_d].has(label) &&
         label != structure.gate && label != label_of(operand_group_ends);
}

Label Problem::summed_label(Operand input) const {
  for (const Label label : tensors[input].labels) {
    if (is_summed(label)) return label;
  }
  throw std::logic_error("the operand has no summed index");
}

Label Problem::row_label() const {
  for (const Label label : tensors[operand_a].labels) {
    if (!tensors[operand_b].has(label)) return label;
  }
  throw std::logic_error("A has no index of its own");
}

bool Problem::is_usual() const {
  const Type a = tensors[operand_a].type;
  return !epilogue && extras.size() == (has(operand_bias) ? 1 : 0) && structure == Structure{} && !is_packed(a) &&
         !is_packed(tensors[operand_b].type) && scalar_type() == sum_type_of(a);
}

void Problem::set_csr(Type index_type, i64 nonzeros) {
  const std::vector<Label>& labels = tensors[operand_a].labels;
  structure.nonzeros = nonzeros;
  const auto add = [&](Operand operand, Label label, i64 count) {
    extras[operand] = {.type = index_type, .labels = {label}, .strides = {1}};
    if (count != extents.at(label)) extras[operand].own_extents = {count};
  };
  add(operand_row_starts, labels.at(0), std::min(extents.at(labels[0]), i64{1} << 62) + 1);
  add(operand_columns, labels.at(1), nonzeros);
}

Problem Problem::member(i64 number) const {
  const Members& members = structure.members.value();
  Problem one{.extents = extents,
              .tensors = tensors,
              .compute = compute,
              .activation = activation,
              .scaled = scaled,
              .device_scalars = device_scalars};
  auto extent = members.extents.begin() + number * std::ssize(extents);
  for (auto& [label, own] : one.extents) own = *extent++;
  for (int operand = 0; operand < operand_count; ++operand) {
    const i64 rank = std::ssize(tensors[operand].labels);
    const auto strides = members.strides[operand].begin() + number * rank;
    one.tensors[operand].strides.assign(strides, strides + rank);
  }
  return one;
}

void Problem::set_members(Members members) {
  const i64 rank = std::ssize(extents);
  i64 largest = -1;
  double most = -1;
  for (i64 number = 0; number < members.count; ++number) {
    double products = 1;
    for (i64 i = 0; i < rank; ++i) products *= static_cast<double>(members.extents.at(number * rank + i));
    if (largest < 0 || products > most) std::tie(largest, most) = std::pair(number, products);
  }
  structure.members = std::move(members);
  if (largest < 0) return;
  Problem one = member(largest);
  extents = std::move(one.extents);
  tensors = std::move(one.tensors);
}

}  // namespace gemmsmith
