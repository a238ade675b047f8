// A problem bound to loaded kernels. It never changes once made, so threads and streams share it freely.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/plan/call_check.hpp"
#include "runtime/plan/recorder.hpp"
#include "runtime/plan/selection.hpp"

namespace gemmsmith {

/// What one execution is given. gemmsmith_arguments documents each.
struct Inputs {
  const void* alpha = nullptr;
  const void* a = nullptr;
  const void* b = nullptr;
  const void* beta = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  void* workspace = nullptr;
  i64 workspace_bytes = 0;
  Stream stream = nullptr;
  std::array<const void*, operand_count> scales{};
  std::array<const void*, tensor_count> extras{};  // the operands after D, by role
};

class Plan {
 public:
  /// Compiles and loads the program, which was generated for this checked problem under these conditions.
  Plan(std::shared_ptr<Handle> handle, Problem problem, const Conditions& conditions, Program program,
       Reach::Limit limit = Reach::compiler);

  [[nodiscard]] i64 workspace_bytes() const { return program_.workspace_bytes; }
  [[nodiscard]] int launch_count() const { return static_cast<int>(program_.launches.size()); }
  [[nodiscard]] Type scalar_type() const { return scalar_type_; }

  [[nodiscard]] bool accepts_workspace(const Inputs& inputs) const {
    return inputs.workspace == nullptr || workspace_bytes() == 0 || inputs.workspace_bytes >= workspace_bytes();
  }

  void execute(const Inputs& inputs) const;

 private:
  [[nodiscard]] Call checked_call(const Inputs& inputs, bool zero_alpha) const;
  void enqueue(bool zero_alpha, Call& call, const Inputs& inputs) const;
  [[nodiscard]] std::vector<std::byte> filled_table(const Call& call) const;
  void run(const Launch& launch, const Function& function, const Call& call, const Inputs& inputs) const;

  std::shared_ptr<Handle> handle_;
  Problem problem_;
  Type scalar_type_;
  bool empty_sum_;                          // or an empty D, for which nothing runs
  Program program_;                         // without its kernels' sources
  std::vector<const Function*> functions_;  // in the order of `kernels_of`
  CallCheck check_;
  std::shared_ptr<Tally> tally_;  // null unless recording
};

}  // namespace gemmsmith
