#include "runtime/frontends/blas/route.hpp"

#include <cstdio>
#include <cstdlib>

#include "generator/support/environment.hpp"
#include "runtime/frontends/blas/device.hpp"

namespace gemmsmith::blas {
namespace {

constexpr int device_failure_status = 3;  // as the command's

/// Of pageable memory over PCI Express, which one core has to stage.
constexpr double link_bytes_per_us = 8000;

/// The device must be predicted to be this many times as quick, since a link may be slower than that, or shared.
constexpr double least_speedup = 2;

double stated_cpu_flops_per_us() {
  try {
    return 1000.0 * environment_number("GEMMSMITH_BLAS_CPU_GFLOPS", 0);
  } catch (const Error& error) {
    std::fprintf(stderr, "gemmsmith: %s, so the rate is measured\n", error.what());
    return 0;
  }
}

/// The environment, as it was at the first call.
struct Policy {
  bool is_device_named = !environment_text("GEMMSMITH_DEVICE").empty();
  bool is_recording = !environment_text("GEMMSMITH_RECORD").empty();
  bool is_counting = is_recording || gemm::is_logging();  // otherwise threads are spared the shared counters
  double cpu_flops_per_us = stated_cpu_flops_per_us();    // zero to measure it
};

/// It is never destroyed.
const Policy& policy() {
  static constinit std::atomic<const Policy*> known = nullptr;
  if (known == nullptr) {
    const ForkGuard guard;
    static const Policy* const read = new Policy;
    known = read;
  }
  return *known;
}

struct Counts {
  ~Counts() {
    const auto [empty, refused, run, passed_on] = std::array<long, 4>{of[0], of[1], of[2], of[3]};
    const long calls = empty + refused + run + passed_on;
    if (calls == 0) return;
    if (gemm::is_logging()) {
      std::fprintf(stderr, "gemmsmith: BLAS: %ld calls, %ld run on the device, %ld refused, %ld passed on\n", calls,
                   run, refused, passed_on);
    }
    if (policy().is_recording && passed_on > 0) {
      std::fprintf(stderr,
                   "gemmsmith: GEMMSMITH_RECORD leaves out %ld calls that were passed on to the program's BLAS; with "
                   "GEMMSMITH_DEVICE none is\n",
                   passed_on);
    }
  }

  std::array<std::atomic<long>, 4> of{};  // by Outcome
};
constinit Counts counts;

/// Any handle has the record written at exit. With none, an earlier run's file would pass for this run's.
void start_record() {
  gemmsmith_handle* handle = nullptr;
  if (gemmsmith_handle_create("host", &handle) != GEMMSMITH_SUCCESS) {
    std::fprintf(stderr, "gemmsmith: GEMMSMITH_RECORD: %s\n", gemmsmith_last_error());
  }
  gemmsmith_handle_destroy(handle);
}

/// It is tried once, so that all calls get one answer.
Device* device_if_any() {
  static Device* const device = []() -> Device* {
    try {
      return &Device::instance();
    } catch (const api::Error& error) {
      if (error.status() != GEMMSMITH_NO_DEVICE || gemm::is_logging()) {
        std::fprintf(stderr, "gemmsmith: every call on host memory goes to the program's BLAS: %s\n", error.what());
      }
      return nullptr;
    }
  }();
  return device;
}

}  // namespace

void count(Outcome outcome) {
  if (!policy().is_counting) return;
  const bool is_first = counts.of[static_cast<int>(outcome)]++ == 0;
  if (is_first && outcome == Outcome::passed_on && policy().is_recording) start_record();
}

bool may_pass_on(Symbol& symbol, const Work& work) {
  if (policy().is_device_named || !symbol.next.exists()) return false;
  if (!symbol.has_shortcut && !policy().is_counting) symbol.has_shortcut = true;
  return are_in_host_memory(work.operands[0], work.operands[1], work.operands[2]);
}

bool is_device_quicker(Symbol& symbol, const Work& work, const CpuRate::Sample& sample) {
  const auto beats_cpu = [&](double device_us) {
    const double break_even = work.flops / (least_speedup * device_us + least_saving_us);
    if (break_even <= slowest_cpu_flops_per_us) return false;
    if (policy().cpu_flops_per_us > 0) return policy().cpu_flops_per_us < break_even;
    return !symbol.cpu_rate.reaches(break_even, device_us, symbol.next.name(), work.type, sample);
  };
  const double copy_us = work.copied_elements * gemm::bytes_of(work.type) / link_bytes_per_us;
  if (!beats_cpu(copy_us)) return false;

  double kernel_us = 0;
  {
    const ForkGuard guard;
    Device* const device = device_if_any();
    if (device == nullptr) return false;
    kernel_us = work.flops / device->flops_per_us(work.type);
  }
  return beats_cpu(copy_us + kernel_us);
}

void warn_of_failure(const Symbol& symbol, const std::string& call, const std::exception& error) {
  static std::atomic_flag has_warned;
  if (has_warned.test_and_set() && !gemm::is_logging()) return;
  std::fprintf(stderr, "gemmsmith: %s with %s goes to the program's BLAS, as will any such call that fails: %s\n",
               symbol.routine, call.c_str(), error.what());
}

void exit_for_failure(const Symbol& symbol, const std::string& call, const std::exception& error) {
  std::fprintf(stderr, "gemmsmith: %s failed with %s: %s\n", symbol.routine, call.c_str(), error.what());
  static std::atomic_flag exiting;  // only one thread may run the exit handlers
  if (exiting.test_and_set()) std::_Exit(device_failure_status);
  std::exit(device_failure_status);
}

}  // namespace gemmsmith::blas
