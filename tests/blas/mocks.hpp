// Libraries that a test loads when it chooses to. Each gives its controls as a variable with a C name.
#pragma once

#include <atomic>
#include <cstddef>

namespace gemmsmith::blas_test {

/// `mock_blas`. Like the reference, it lacks OpenBLAS's liberties, and its CBLAS calls Fortran through the loader.
struct MockBlas {
  std::atomic<int> calls = 0;  // each once, though one name may call another
  std::atomic<int> refusals = 0;
  std::atomic<double> us_per_flop = 0;  // which it sleeps. It computes only products with fewer than 16 rows
  std::atomic<double> us_per_call = 0;  // likewise

  /// Calls dgemm_ from within this library, as a LAPACK that is linked with it would.
  void (*square_a_number)(double* number);
};

/// `mock_gpu`: the mock CUDA driver, with memory.
struct MockGpu {
  /// It does as a program would, and so starts the driver.
  void* (*allocate)(std::size_t bytes, bool is_managed, int ordinal);
  void (*pin)(void* memory, std::size_t bytes);
  bool (*has_started)();
  void (*cut_down_f64)();

  /// Since the last look.
  int (*take_launches)();

  /// Runs `job` twice, and the second time fails the last call of that name.
  void (*fail_last)(const char* name, void (*job)());

  bool is_out_of_memory = false;
};

/// `mock_hsa`. It knows one address, and null means that it has not started.
using MockHsa = const void*;

}  // namespace gemmsmith::blas_test
