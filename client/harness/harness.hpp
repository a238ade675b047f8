// Validates and times solutions of one case, by the rules of docs/validation.md.
//
//   api::Handle handle("host");
//   harness::Harness harness(handle);
//   harness::Report report = harness.run(the_case, harness::candidates_of(handle, the_case), {.timing = false});
#pragma once

#include <gemmsmith/gemmsmith.hpp>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/spec/case.hpp"
#include "generator/model/target.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::harness {

constexpr i64 no_workspace_limit = std::numeric_limits<i64>::max();

/// The kind that the C API had turned into this error's status.
ErrorKind kind_of(const api::Error& error);

/// Whether the request is at fault, and not the machine.
inline bool is_refusal(ErrorKind kind) { return kind == ErrorKind::invalid_argument || kind == ErrorKind::unsupported; }

/// What the handle plans for, which is more than the C API tells of a device.
const Target& target_of(const api::Handle& handle);

api::Problem api_problem(const Problem& problem);

/// What the harness plans with: the alignments that the case's offsets give, and whether beta is zero.
api::Options plan_options(const client::Case& the_case, i64 workspace_limit_bytes = no_workspace_limit);

/// Every solution that claims the case under `plan_options`, the library's choice first.
std::vector<std::string> candidates_of(const api::Handle& handle, const client::Case& the_case);

struct Settings {
  bool timing = true;     // the host device is never timed
  bool baseline = false;  // needs timing
  double budget_ms = 40;  // of device time, for each contender in the race
  i64 workspace_limit_bytes = no_workspace_limit;
  u64 seed = 0;
};

enum class Status { passed, failed, skipped };

struct Outcome {
  std::string solution;  // as its plan prints it; as it was asked for if there is no plan
  Status status = Status::skipped;
  std::string reason;  // empty if it passed

  /// What kept the solution from giving a result; nothing if it gave one, right or wrong. A refusal to plan
  /// (`invalid_argument`, `unsupported`) and a lack of memory are `skipped`; the others are `failed`.
  std::optional<ErrorKind> error_kind;

  /// The worst error beyond D's own rounding, as a fraction of the bound. It is at most 1 in a result that passes, and
  /// infinite for a NaN or for a miss where the result must be exact.
  double error = 0;

  std::optional<double> time_us;  // never for a wrong result
  i64 workspace_bytes = 0;
};

struct BaselineOutcome {
  std::string name;  // such as "cuBLASLt", and in brackets how its case differs; empty if there is no time
  std::optional<double> time_us;
  std::string reason;  // why there is no time, if one was asked for
};

struct Report {
  std::vector<Outcome> outcomes;  // one for each solution, in the order asked
  BaselineOutcome baseline;
};

/// Holds what cases can share: a stream, the harness's own kernels, device memory and the vendor's library. It is for
/// one thread at a time.
class Harness {
 public:
  /// `handle` must outlive the harness.
  explicit Harness(const api::Handle& handle);
  ~Harness();

  /// An empty string stands for the library's own choice. Solutions are compiled in parallel and timed in one race.
  /// Throws `Error` only when the device can no longer be used, naming the solution that broke it.
  Report run(const client::Case& the_case, const std::vector<std::string>& solutions = {""},
             const Settings& settings = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gemmsmith::harness
