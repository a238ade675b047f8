// Where a call runs: on the device, or in the program's own BLAS. Nothing here depends on the routine, which is a type
// of call with these, as in multiply.hpp:
//
//   sample_like(call, order, input, output)   for timing the program's BLAS
//   work_of(call), describe(call)
//   run_on_device(call, can_pass_on)          returns when the result is written. An `api::Error` from it leaves host
//                                             memory as it was
#pragma once

#include <array>
#include <exception>
#include <functional>
#include <string>

#include "generator/support/fork.hpp"
#include "runtime/frontends/blas/cpu_rate.hpp"
#include "runtime/frontends/blas/host_memory.hpp"
#include "runtime/frontends/blas/next.hpp"
#include "runtime/frontends/gemm/forwarding.hpp"
#include "runtime/frontends/gemm/gemm.hpp"

namespace gemmsmith::blas {

using gemm::i64;

/// One exported name.
struct Symbol {
  const char* routine;  // as messages and error handlers spell it
  Next next;
  CpuRate cpu_rate;
  std::atomic<bool> has_shortcut = false;  // known to pass small host calls on, and not to count them
};

struct Work {
  gemmsmith_type type;
  double flops;
  double copied_elements;  // to the device and back, if all operands are on the host
  std::array<const void*, 3> operands;
};

/// The device must save this much. Starting a driver takes some tenths of a second, which smaller gains may never
/// repay.
constexpr double least_saving_us = 2000;

/// Even the reference BLAS is this quick.
constexpr double slowest_cpu_flops_per_us = 1000;

/// No CPU takes long enough for the device to gain.
constexpr double most_flops_of_small_call = slowest_cpu_flops_per_us * least_saving_us;

enum class Outcome { empty, refused, run, passed_on };

/// For the log. Each call has one outcome.
void count(Outcome outcome);

/// Whether the program's BLAS can take the call, and no device is named.
bool may_pass_on(Symbol& symbol, const Work& work);

/// For host operands. It opens the device only if copying alone leaves it a chance, and its answer never changes.
bool is_device_quicker(Symbol& symbol, const Work& work, const CpuRate::Sample& sample);

/// Says, once in a process, that the device failed a call which the program's BLAS then took.
void warn_of_failure(const Symbol& symbol, const std::string& call, const std::exception& error);

/// BLAS has no status, and many a xerbla_ returns, so a call that cannot write its result ends the process.
[[noreturn]] void exit_for_failure(const Symbol& symbol, const std::string& call, const std::exception& error);

template <class Call>
using PassOn = std::type_identity_t<std::function<void(const Call&)>>;

template <class Call>
void weigh_and_route(Symbol& symbol, const Call& call, const PassOn<Call>& pass_on) {
  // The program's BLAS may call us while it works on a call that we passed on, as a CBLAS over Fortran does.
  if (gemm::Forwarding::is_under_way() && symbol.next.exists()) return pass_on(call);

  const auto forward = [&](const Call& forwarded) {
    const gemm::Forwarding forwarding;
    pass_on(forwarded);
  };
  const auto sample = [&](i64 order, const void* input, void* output) {
    const Call square = sample_like(call, order, input, output);
    forward(square);
    return work_of(square).flops;
  };

  bool can_pass_on = false;
  try {
    const Work work = work_of(call);
    can_pass_on = may_pass_on(symbol, work);
    if (!can_pass_on || is_device_quicker(symbol, work, std::cref(sample))) {
      const ForkGuard guard;
      run_on_device(call, can_pass_on);
      return count(Outcome::run);
    }
  } catch (const api::Error& error) {
    if (!can_pass_on) exit_for_failure(symbol, describe(call), error);
    warn_of_failure(symbol, describe(call), error);
  } catch (const std::exception& error) {
    exit_for_failure(symbol, describe(call), error);
  }
  count(Outcome::passed_on);
  forward(call);
}

/// Takes checked arguments and a result that is not empty. `pass_on(call)` gives a call to `symbol.next`.
template <class Call>
void route(Symbol& symbol, const Call& call, const PassOn<Call>& pass_on) {
  try {
    weigh_and_route(symbol, call, pass_on);
  } catch (const std::bad_alloc& error) {  // anything else is from the program's own code
    exit_for_failure(symbol, describe(call), error);
  }
}

}  // namespace gemmsmith::blas
