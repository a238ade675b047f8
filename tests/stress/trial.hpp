// A problem and the way to plan it. The draw and all stages plan through here, so that they agree on its kernels.
#pragma once

#include <memory>
#include <string>

#include "client/tune/profiler.hpp"
#include "runtime/plan/selection.hpp"

namespace gemmsmith::stress {

/// Of a solution. The first two are the library's own, in the modes `wait` and `builtin`. The others are forced.
enum class Origin { choice, builtin, candidate, variation, forced };

constexpr bool is_forced(Origin origin) { return origin > Origin::builtin; }

struct Trial {
  std::string keys;  // for `case_of`
  std::string solution;
  Origin origin = Origin::forced;
};

api::Options options_for(const client::Case& item, const Trial& trial);

/// The shell command that repeats it.
std::string command_for(const std::string& device, const Trial& trial);

/// A case as the library sees it, which is less than the harness knows: a batch of pointers has no strides.
struct Stated {
  explicit Stated(const client::Case& item);

  Problem problem;
  Conditions conditions;
};

/// The library's selection for a device that is not open, with the built-in library and the table that it would find.
class Chooser {
 public:
  explicit Chooser(const tune::DeviceFacts& device);

  [[nodiscard]] bool has_builtin() const { return handle_->has_builtin(); }

  /// Nothing if the solution refuses the problem.
  [[nodiscard]] std::optional<Choice> choose(const Problem& stated, const api::Options& options) const;

 private:
  std::unique_ptr<Handle> handle_;
};

}  // namespace gemmsmith::stress
