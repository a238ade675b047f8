// A problem bound to loaded kernels. It never changes once made, so threads and streams share it freely.
#pragma once

#include <memory>
#include <span>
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

  [[nodiscard]] i64 workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] int launch_count() const { return static_cast<int>(steps_.size()); }
  [[nodiscard]] Type scalar_type() const { return scalar_type_; }

  [[nodiscard]] bool accepts_workspace(const Inputs& inputs) const {
    return inputs.workspace == nullptr || workspace_bytes_ == 0 || inputs.workspace_bytes >= workspace_bytes_;
  }

  void execute(const Inputs& inputs) const;

 private:
  struct Step {
    Launch launch;
    const Function* function = nullptr;
  };

  [[nodiscard]] std::vector<Step> bind(std::vector<Launch> launches, std::span<const Function* const> functions) const;
  [[nodiscard]] Call checked_call(const Inputs& inputs, bool zero_alpha) const;
  void enqueue(const std::vector<Step>& steps, Call& call, const Inputs& inputs) const;
  [[nodiscard]] std::vector<std::byte> filled_table(const Call& call) const;
  void run(const Step& step, const Call& call, const Inputs& inputs) const;

  std::shared_ptr<Handle> handle_;
  Problem problem_;
  Type scalar_type_;
  bool empty_sum_;  // or an empty D, for which nothing runs
  i64 workspace_bytes_;
  CallCheck check_;
  std::shared_ptr<Tally> tally_;  // null unless recording
  Table table_;
  std::vector<Step> steps_;
  std::vector<Step> zero_alpha_steps_;
};

}  // namespace gemmsmith
