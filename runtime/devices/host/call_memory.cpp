#include "runtime/devices/host/call_memory.hpp"

#include <algorithm>
#include <span>

#include "generator/model/epilogue.hpp"
#include "generator/model/types.hpp"
#include "generator/model/view.hpp"

namespace gemmsmith::host {
namespace {

void add_members(const Call& call, std::vector<Region>& regions) {
  const Problem& list = *call.problem;
  for (i64 number = 0; number < list.structure.members.value().count; ++number) {
    const Problem member = list.member(number);
    for (const Operand operand : {operand_a, operand_b, operand_d, operand_c}) {
      const View view = view_of(member, operand);
      if (call.operands[operand] == nullptr || view.empty) continue;
      regions.emplace_back(name_of(operand).data(), static_cast<const void* const*>(call.operands[operand])[number],
                           view, operand == operand_d);
    }
  }
}

}  // namespace

GlobalMemory memory_of(const Call& call, bool only_a) {
  const Problem& problem = *call.problem;
  const std::optional<Members>& members = problem.structure.members;
  const std::vector<Operand> outputs = outputs_of(problem);
  std::vector<Region> regions;
  if (members) add_members(call, regions);
  std::vector<Operand> operands = problem.operands();
  std::swap(operands[operand_c], operands[operand_d]);  // so that a message names D, where they are one
  for (const Operand operand : operands) {
    if (call.operands[operand] == nullptr) continue;
    std::span<const void* const> bases(&call.operands[operand], 1);
    if ((problem.pointer_batch || members) && operand < operand_count) {
      const i64 count = members ? members->count : problem.extents.at(*problem.pointer_batch);
      bases = {static_cast<const void* const*>(bases[0]), static_cast<std::size_t>(count)};
      const View table{.element_bytes = sizeof(void*), .axes = {{.extent = count, .stride = 1}}};
      regions.emplace_back("an array of pointers", bases.data(), table, false);
    }
    const View view = view_of(problem, operand);
    if (view.empty || members || (only_a && operand != operand_a)) continue;
    for (const void* base : bases)
      regions.emplace_back(name_of(operand).data(), base, view, std::ranges::count(outputs, operand) > 0);
  }
  const View scalar{.element_bytes = bytes_of(problem.scalar_type())};
  for (const void* base :
       {call.scalars[0], call.scalars[1], call.scales[0], call.scales[1], call.scales[2], call.scales[3]}) {
    if (base != nullptr) regions.emplace_back("a scalar", base, scalar, false);
  }
  if (call.workspace != nullptr && call.workspace_bytes > 0 && !only_a) {
    const View bytes{.element_bytes = 1, .axes = {{.extent = call.workspace_bytes, .stride = 1}}};
    regions.emplace_back("the workspace", call.workspace, bytes, true);
  }
  return GlobalMemory(std::move(regions));
}

}  // namespace gemmsmith::host
