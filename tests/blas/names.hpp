// What the tests of all routines share: the five names of each, a call by name, and numbers whose sums are exact.
#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <string>
#include <type_traits>

namespace gemmsmith::blas_test {

/// Calls `visit` with each name of a routine such as "dgemm", and an integer of the type that goes with it.
template <class Visit>
void for_each_name_of(const std::string& routine, const Visit& visit) {
  for (const std::string& name : {routine + "_", "cblas_" + routine}) visit(name, int{});
  for (const std::string& name : {routine + "_64_", "cblas_" + routine + "64_", "cblas_" + routine + "_64"}) {
    visit(name, std::int64_t{});
  }
}

/// The arguments' types must be the function's.
template <class... Types>
void call_symbol(const std::string& name, Types... arguments) {
  void* const function = dlsym(RTLD_DEFAULT, name.c_str());
  ASSERT_NE(function, nullptr) << name;
  reinterpret_cast<void (*)(Types...)>(function)(arguments...);
}

template <class Scalar>
Scalar small_integer(std::minstd_rand& random) {
  const auto part = [&] { return static_cast<float>(random() % 4 + 2); };
  Scalar value = part();
  if constexpr (!std::is_floating_point_v<Scalar>) value.imag(-part());
  return value;
}

}  // namespace gemmsmith::blas_test
