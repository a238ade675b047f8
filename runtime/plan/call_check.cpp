#include "runtime/plan/call_check.hpp"

#include <cstdint>

#include "generator/model/epilogue.hpp"
#include "generator/model/keys.hpp"
#include "generator/model/types.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {
namespace {

constexpr int pointer_bytes = sizeof(void*);

std::string named(Operand operand) { return std::string(name_of(operand)); }

/// `bytes` is a power of two.
bool is_aligned(const void* pointer, std::uintptr_t bytes) {
  return (reinterpret_cast<std::uintptr_t>(pointer) & (bytes - 1)) == 0;
}

View view_of_bytes(i64 bytes) {
  if (bytes <= 1) return {.element_bytes = 1, .empty = bytes == 0, .span = {.end = bytes}};
  return {.element_bytes = 1, .axes = {{.extent = bytes, .stride = 1}}, .span = {.end = bytes}};
}

/// With a triangular A, B's summed index stands for D's rows.
bool has_same_axes(const Problem& problem, const View& input, const View& output) {
  const auto matches = [&](View::Axis axis) {
    if (problem.structure.triangular && axis.label == problem.summed_label(operand_a)) axis.label = problem.row_label();
    return std::ranges::count(output.axes, axis) == 1;
  };
  return input.axes.size() == output.axes.size() && std::ranges::all_of(input.axes, matches);
}

}  // namespace

CallCheck::CallCheck(const Problem& problem, const std::array<int, tensor_count>& alignment_bytes, i64 workspace_bytes)
    : fusion_(problem.fusion()),
      has_tables_(problem.pointer_batch || problem.structure.members),
      scalar_bytes_(bytes_of(problem.scalar_type())),
      workspace_bytes_(workspace_bytes) {
  const View workspace = view_of_bytes(workspace_bytes);
  const std::vector<Operand> outputs = outputs_of(problem);
  std::vector<View> output_views;
  output_views.reserve(outputs.size());
  for (const Operand output : outputs)
    output_views.push_back(is_table(output) ? View{.empty = true} : view_of(problem, output));
  const i64 pointers = problem.pointer_batch ? problem.extents.at(*problem.pointer_batch) : 0;

  pairs_.reserve((operand_count + problem.extras.size()) * (outputs.size() + (workspace_bytes > 0 ? 1 : 0)) -
                 outputs.size());
  for (const Operand operand : problem.operands()) {
    const Type type = problem.tensor(operand).type;
    const bool is_like_d =
        operand == operand_d || (operand == operand_c && problem.tensors[operand_c] == problem.tensors[operand_d]);
    const View view = is_table(operand) ? view_of_bytes(pointers * pointer_bytes)
                      : is_like_d       ? output_views[0]
                                        : view_of(problem, operand);
    facts_[operand] = {bytes_of(type), alignment_bytes[operand], view.empty && !is_table(operand), is_packed(type)};
    if (workspace_bytes > 0) pairs_.push_back({operand, std::nullopt, false, {view, workspace}});
    // Each element of these is read before the one in its place is written.
    const bool is_read_first = operand == operand_c || (operand == operand_b && problem.structure.triangular) ||
                               (is_named(operand) && std::ranges::count(outputs, operand) == 0);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (operand == outputs[i]) continue;
      const bool is_alike =
          is_read_first && type == problem.tensor(outputs[i]).type && has_same_axes(problem, view, output_views[i]);
      pairs_.push_back({operand, outputs[i], is_alike, {view, output_views[i]}});
    }
  }
  if (fusion_.device_scalars || fusion_.scaled) {
    scalar_with_d_.emplace(view_of_bytes(scalar_bytes_), output_views[0]);
    scalar_with_workspace_.emplace(view_of_bytes(scalar_bytes_), workspace);
  }
}

const void* CallCheck::checked_pointer(Operand operand, const void* pointer) const {
  const auto& [element_bytes, alignment_bytes, is_empty, holds_packed_weights] = facts_[operand];
  if (element_bytes == 0)
    refuse(operand == operand_bias ? "a bias is given, but the problem has none"
                                   : "a pointer is given for " + named(operand) + ", which the problem lacks");
  if (is_empty) return nullptr;
  if (pointer == nullptr) {
    if (operand == operand_bias) refuse("the bias is null; gemmsmith_plan_execute_with takes it");
    if (operand > operand_bias)
      refuse("the pointer for " + named(operand) + " is null; gemmsmith_plan_execute_with takes it");
    if (operand != operand_c) refuse(named(operand) + " is null");
    refuse(fusion_.device_scalars ? "C is null, and beta is in device memory" : "C is null, and beta is not zero");
  }
  if (is_table(operand)) {
    if (!is_aligned(pointer, pointer_bytes)) refuse(named(operand) + "'s array of pointers is not aligned to 8 bytes");
    return pointer;
  }
  if (is_aligned(pointer, alignment_bytes)) return pointer;
  if (holds_packed_weights && !is_aligned(pointer, useful_alignment_bytes))
    refuse(named(operand) + " is not aligned to 16 bytes, as packed weights must be");
  if (!is_aligned(pointer, element_bytes)) {
    refuse(named(operand) + " is not aligned to its element of " + std::to_string(element_bytes) + " bytes");
  }
  refuse(named(operand) + " is not aligned to the " + std::to_string(alignment_bytes) +
         " bytes that the plan was made for; plan with its actual alignment");
}

void CallCheck::check_member(Operand operand, i64 member, const void* pointer) const {
  if (pointer != nullptr && is_aligned(pointer, facts_[operand].element_bytes)) return;
  refuse(named(operand) + " of member " + std::to_string(member) +
         (pointer == nullptr ? " is null" : " is not aligned to its element"));
}

void CallCheck::check_workspace(const void* workspace, i64 bytes) const {
  if (bytes < workspace_bytes_) {
    refuse("the workspace has " + std::to_string(bytes) + " bytes, but the plan needs " +
           std::to_string(workspace_bytes_));
  }
  if (!is_aligned(workspace, workspace_alignment)) {
    refuse("the workspace is not aligned to " + std::to_string(workspace_alignment) + " bytes");
  }
}

void CallCheck::check_scalars(const Call& call) const {
  constexpr std::array names{"alpha", "beta", "scale_a", "scale_b", "scale_c", "scale_d"};
  for (int i = 0; i < std::ssize(names); ++i) {
    const auto buffer = static_cast<Buffer>(static_cast<int>(Buffer::alpha) + i);
    const void* pointer = call.start_of(buffer);
    if (pointer == nullptr) continue;
    const auto fault = [&](const std::string& cause) { refuse(names[i] + cause); };
    if (buffer >= Buffer::scale_a && !fusion_.scaled) fault(" is given, but the problem is not scaled");
    if (!is_aligned(pointer, scalar_bytes_))
      fault(" is not aligned to its " + std::to_string(scalar_bytes_) + " bytes");
    if (scalar_with_d_->at(pointer, call.operands[operand_d]) == Overlap::yes) fault(" lies in D");
    if (call.workspace != nullptr && scalar_with_workspace_->at(pointer, call.workspace) == Overlap::yes)
      fault(" lies in the workspace");
  }
}

void CallCheck::check_overlaps(const Call& call) const {
  for (const auto& [operand, output, may_coincide, test] : pairs_) {
    const void* const pointer = call.operands[operand];
    const void* const other = output ? call.operands[*output] : call.workspace;
    if (pointer == nullptr || other == nullptr || (may_coincide && pointer == other) ||
        test.at(pointer, other) != Overlap::yes)
      continue;
    if (!output) refuse("the workspace overlaps " + named(operand));
    refuse(operand == operand_c ? "C overlaps " + named(*output) + " without being the same view"
                                : named(*output) + " shares an element with " + named(operand));
  }
}

}  // namespace gemmsmith
