// From what a caller has stated, piece by piece, to a checked problem.
#include <fmt/core.h>

#include "generator/model/check.hpp"
#include "generator/model/types.hpp"
#include "generator/model/view.hpp"
#include "runtime/c_api/boundary.hpp"

namespace gs = gemmsmith;
using gs::refuse;

namespace {

using Stated = gemmsmith_problem::Tensor;

const Stated& stated_tensor(const gemmsmith_problem& stated, gs::Operand operand) {
  auto found = stated.tensors.find(operand);
  if (found == stated.tensors.end() && operand == gs::operand_c) found = stated.tensors.find(gs::operand_d);
  if (found == stated.tensors.end()) refuse(std::string(gs::name_of(operand)) + " has not been set");
  return found->second;
}

/// Whether the extent that was stated is the array's alone, and says nothing of the index.
bool is_own_extent(const gemmsmith_problem& stated, gs::Operand operand, gs::Label label) {
  if (operand > gs::operand_b) return gs::has_own_extents(operand);
  const auto indices = stated.tensors.find(gs::indices_of(operand));
  const auto slides = [&](const gs::Window& window) { return window.operand == operand && window.position == label; };
  return (indices != stated.tensors.end() && indices->second.tensor.has(label)) ||
         std::ranges::any_of(stated.rest.structure.windows, slides);
}

[[noreturn]] void refuse_extents(gs::Label label, gs::i64 first, gs::i64 second, gs::Operand operand) {
  refuse(fmt::format("index '{}' has two extents: {}, then {} in {}", gs::label_text(label), first, second,
                     gs::name_of(operand)));
}

gs::Members members_of(const gemmsmith_problem& stated, const gs::Problem& problem) {
  constexpr gs::i64 unset = std::numeric_limits<gs::i64>::min();
  gs::Members members{.count = -1, .device_pointers = stated.device_pointers};
  for (const gs::Operand operand : {gs::operand_a, gs::operand_b, gs::operand_d, gs::operand_c}) {
    const Stated& own = stated_tensor(stated, operand);
    if (!own.members || (members.count >= 0 && own.members->count != members.count))
      refuse(fmt::format("in a list, {} needs as many members as the other operands", gs::name_of(operand)));
    members.count = own.members->count;
    members.extents.resize(members.count * problem.extents.size(), unset);
    const gs::i64 rank = std::ssize(own.extents);
    for (gs::i64 i = 0; i < rank; ++i) {
      const gs::Label label = own.tensor.labels[i];
      const gs::i64 place = std::distance(problem.extents.begin(), problem.extents.find(label));
      for (gs::i64 member = 0; member < members.count; ++member) {
        gs::i64& known = members.extents[member * problem.extents.size() + place];
        const gs::i64 extent = own.members->extents[member * rank + i];
        if (known != unset && known != extent)
          refuse(fmt::format("member {}: index '{}' has two extents: {}, then {} in {}", member, gs::label_text(label),
                             known, extent, gs::name_of(operand)));
        known = extent;
      }
    }
    std::vector<gs::i64>& strides = members.strides[operand] = own.members->strides;
    for (auto next = own.members->extents.begin(); strides.size() < own.members->extents.size(); next += rank)
      std::ranges::copy(gs::packed_strides({next, next + rank}), std::back_inserter(strides));
  }
  return members;
}

}  // namespace

gs::Problem gemmsmith_problem::checked() const {
  gs::Problem problem = rest;
  const bool is_list = std::ranges::any_of(tensors, [](const auto& each) { return each.second.members.has_value(); });
  const auto add = [&](gs::Operand operand, gs::Tensor& tensor) {
    const Stated& stated = stated_tensor(*this, operand);
    tensor = stated.tensor;
    tensor.conjugate = operand <= gs::operand_b && conjugate[operand];
    for (std::size_t i = 0; i < stated.extents.size(); ++i) {
      if (is_own_extent(*this, operand, tensor.labels[i])) {
        tensor.own_extents = stated.extents;
        continue;
      }
      const auto [label, extent] = *problem.extents.try_emplace(tensor.labels[i], stated.extents[i]).first;
      if (extent != stated.extents[i] && !is_list) refuse_extents(label, extent, stated.extents[i], operand);
    }
  };
  for (const gs::Operand operand : {gs::operand_a, gs::operand_b, gs::operand_d, gs::operand_c})
    add(operand, problem.tensors[operand]);
  for (auto extra = tensors.upper_bound(gs::operand_d); extra != tensors.end(); ++extra)
    add(extra->first, problem.extras[extra->first]);

  if (const std::optional<gs::i64>& nonzeros = problem.structure.nonzeros) {
    if (problem.tensors[gs::operand_a].labels.size() != 2) refuse("a sparse A has two indices");
    problem.set_csr(index_type, *nonzeros);
    problem.tensors[gs::operand_a].strides = {std::max<gs::i64>(stated_tensor(*this, gs::operand_a).extents[1], 1), 1};
  }
  if (is_list) problem.set_members(members_of(*this, problem));
  if (device_pointers && !is_list) refuse("only a list can have its pointers in device memory");
  gs::check(problem);
  return problem;
}
