#include "runtime/call_check.hpp"

#include <cstdint>

#include "generator/model/error.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorKind::invalid_argument, message); }

std::string named(Operand operand) { return std::string(name_of(operand)); }

/// `bytes` is a power of two.
bool is_aligned(const void* pointer, std::uintptr_t bytes) {
  return (reinterpret_cast<std::uintptr_t>(pointer) & (bytes - 1)) == 0;
}

View view_of_bytes(i64 bytes) {
  return {.element_bytes = 1, .axes = {{.extent = bytes, .stride = 1}}, .span = {.end = bytes}};
}

}  // namespace

CallCheck::CallCheck(const Problem& problem, const std::array<int, operand_count>& alignment_bytes, i64 workspace_bytes)
    : alignment_bytes_(alignment_bytes), workspace_bytes_(workspace_bytes) {
  const View d = view_of(problem, operand_d);
  const View workspace = view_of_bytes(workspace_bytes);
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    const View view = view_of(problem, operand);
    element_bytes_[operand] = view.element_bytes;
    if (workspace_bytes > 0) with_workspace_.emplace_back(view, workspace);
    if (operand != operand_d) with_d_.emplace_back(view, d);
    if (operand == operand_c) {
      c_is_like_d_ = view.axes == d.axes && problem.tensors[operand_c].type == problem.tensors[operand_d].type;
    }
  }
}

void CallCheck::check_pointer(Operand operand, const void* pointer) const {
  if (pointer == nullptr) {
    refuse(named(operand) + " is null" + (operand == operand_c ? ", and beta is not zero" : ""));
  }
  if (is_aligned(pointer, alignment_bytes_[operand])) return;
  if (!is_aligned(pointer, element_bytes_[operand])) {
    refuse(named(operand) + " is not aligned to its element of " + std::to_string(element_bytes_[operand]) + " bytes");
  }
  refuse(named(operand) + " is not aligned to the " + std::to_string(alignment_bytes_[operand]) +
         " bytes that the plan was made for; plan with its actual alignment");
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

void CallCheck::check_overlaps(const Call& call) const {
  const void* d = call.operands[operand_d];
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    const void* pointer = call.operands[operand];
    if (pointer == nullptr) continue;
    if (call.workspace != nullptr && with_workspace_[operand].at(pointer, call.workspace) == Overlap::yes) {
      refuse("the workspace overlaps " + named(operand));
    }
    if (operand == operand_d || (operand == operand_c && c_is_like_d_ && pointer == d)) continue;
    if (with_d_[operand].at(pointer, d) == Overlap::yes) {
      refuse(operand == operand_c ? "C overlaps D without being the same view"
                                  : "D shares an element with " + named(operand));
    }
  }
}

}  // namespace gemmsmith
