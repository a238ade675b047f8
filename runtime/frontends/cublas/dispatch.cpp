#include "runtime/frontends/cublas/dispatch.hpp"

#include <gemmsmith/cublas_preload.h>

#include <map>

#include "generator/support/environment.hpp"
#include "runtime/frontends/cublas/context.hpp"
#include "runtime/frontends/cublas/device.hpp"
#include "runtime/frontends/cublas/print.hpp"

namespace gemmsmith::cublas {
namespace {

/// cuBLAS launches one kernel for a grouped call, however its scalars and transposes vary.
constexpr std::size_t most_parts_that_win = 4;

constexpr std::uintptr_t workspace_alignment_bytes = 256;

enum class Policy { automatic, all, none };

std::optional<Policy> parse_policy(std::string_view word) {
  if (word == "auto") return Policy::automatic;
  if (word == "all") return Policy::all;
  if (word == "none") return Policy::none;
  return std::nullopt;
}

Policy policy_from_environment() {
  const std::string word = environment_text("GEMMSMITH_CUBLAS");
  if (const std::optional<Policy> policy = parse_policy(word)) return *policy;
  if (!word.empty()) print("GEMMSMITH_CUBLAS is '" + word + "', not auto, all or none, and is ignored");
  // A record holds only what ran here, and tuning may win what the cost model cannot.
  return environment_text("GEMMSMITH_RECORD").empty() ? Policy::automatic : Policy::all;
}

std::atomic<Policy>& policy() {
  static std::atomic<Policy> current = policy_from_environment();
  return current;
}

struct Counts {
  ~Counts() {
    const i64 taken = of[GEMMSMITH_CUBLAS_TAKEN];
    const i64 declined = of[GEMMSMITH_CUBLAS_DECLINED];
    const i64 unsupported = of[GEMMSMITH_CUBLAS_UNSUPPORTED];
    if (!gemm::is_logging() || taken + declined + unsupported == 0) return;
    print(std::to_string(taken) + " calls taken, " + std::to_string(declined) + " declined, " +
          std::to_string(unsupported) + " unsupported");
  }

  std::array<std::atomic<i64>, 3> of{};
};
constinit Counts counts;

Device* open_current_device() {
  const std::string name = current_device_name();
  if (name.empty()) return nullptr;
  try {
    return new Device(name);
  } catch (const api::Error& error) {
    print("all calls on " + name + " are left to cuBLAS: " + error.what());
    return nullptr;
  }
}

/// Null if gemmsmith cannot work in the current context.
Device* current_device() {
  static auto& mutex = *new std::mutex;
  static auto& devices = *new std::map<ContextId, Device*>;
  const ContextId context = current_context();
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = devices.try_emplace(context);
  if (is_new) entry->second = open_current_device();
  return entry->second;
}

/// The caller's workspace keeps a captured graph free of allocations. Where it does not fit, the pool steps in.
void choose_workspace(gemmsmith_arguments& arguments, i64 needed_bytes) {
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(arguments.workspace) % workspace_alignment_bytes == 0;
  if (is_aligned && arguments.workspace_bytes >= needed_bytes) return;
  arguments.workspace = nullptr;
  arguments.workspace_bytes = 0;
}

std::nullopt_t forward(gemmsmith_cublas_counter counter) {
  ++counts.of[counter];
  return std::nullopt;
}

std::nullopt_t forward_unsupported(const char* function, const char* cause) {
  if (gemm::is_logging()) print_once(std::string("a call of ") + function + " is unsupported: " + cause);
  return forward(GEMMSMITH_CUBLAS_UNSUPPORTED);
}

std::optional<cublasStatus_t> run(const char* function, std::span<Call> parts,
                                  std::span<const std::shared_ptr<const api::Plan>> plans) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    gemmsmith_arguments& arguments = parts[i].arguments;
    choose_workspace(arguments, plans[i]->info().workspace_bytes);
    arguments.size = sizeof(arguments);
    switch (gemmsmith_plan_execute_with(plans[i]->get(), &arguments)) {
      case GEMMSMITH_SUCCESS: parts[i].is_done = true; break;
      case GEMMSMITH_INVALID_ARGUMENT:
      case GEMMSMITH_UNSUPPORTED:
      case GEMMSMITH_OUT_OF_MEMORY: return forward_unsupported(function, gemmsmith_last_error());  // D is as it was
      default:
        print(std::string(function) + " failed: " + gemmsmith_last_error());
        return CUBLAS_STATUS_EXECUTION_FAILED;
    }
  }
  ++counts.of[GEMMSMITH_CUBLAS_TAKEN];
  return CUBLAS_STATUS_SUCCESS;
}

std::optional<cublasStatus_t> take_or_forward(const char* function, std::span<Call> parts) {
  Device* device = current_device();
  if (device == nullptr) return forward_unsupported(function, "no primary context is current, or it cannot be used");
  const bool is_choosing = policy() == Policy::automatic;
  if (is_choosing && parts.size() > most_parts_that_win) {
    if (gemm::is_logging()) {
      print_once(std::string("a call of ") + function + " is declined: its scalars or transposes change too often");
    }
    return forward(GEMMSMITH_CUBLAS_DECLINED);
  }

  std::shared_ptr<const api::Plan> only;  // spares most calls an allocation
  std::vector<std::shared_ptr<const api::Plan>> several(parts.size() > 1 ? parts.size() : 0);
  const std::span plans = several.empty() ? std::span(&only, 1) : std::span(several);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].groups.empty()) permit_split(parts[i].gemm);
    plans[i] = is_choosing ? device->plan_if_worthwhile(parts[i]) : device->plan_of(parts[i]);
    if (plans[i] == nullptr) return forward(is_choosing ? GEMMSMITH_CUBLAS_DECLINED : GEMMSMITH_CUBLAS_UNSUPPORTED);
  }
  return run(function, parts, plans);
}

}  // namespace

bool should_look() {
  if (Forwarding::is_under_way()) return false;
  if (policy() != Policy::none) return true;
  forward(GEMMSMITH_CUBLAS_DECLINED);
  return false;
}

std::optional<cublasStatus_t> dispatch(const char* function, std::span<Call> parts, Obstacle obstacle) noexcept {
  try {
    return obstacle != nullptr ? forward_unsupported(function, obstacle) : take_or_forward(function, parts);
  } catch (const std::exception&) {
    return CUBLAS_STATUS_ALLOC_FAILED;  // only the host's memory running out gets here
  }
}

extern "C" GEMMSMITH_API int64_t gemmsmith_cublas_get_counter(gemmsmith_cublas_counter counter) {
  return static_cast<std::size_t>(counter) < counts.of.size() ? counts.of[counter].load() : -1;
}

extern "C" GEMMSMITH_API gemmsmith_status gemmsmith_cublas_set_policy(const char* word) {
  const std::optional<Policy> parsed = parse_policy(word == nullptr ? "" : word);
  if (!parsed) return GEMMSMITH_INVALID_ARGUMENT;
  policy() = *parsed;
  return GEMMSMITH_SUCCESS;
}

}  // namespace gemmsmith::cublas
