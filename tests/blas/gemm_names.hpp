// Calls any of the BLAS library's GEMM symbols alike, and checks what it computes.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/blas/names.hpp"
#include "tests/blas/plain_gemm.hpp"

namespace gemmsmith::blas_test {

template <class Scalar, class Int>
struct GemmName {
  void operator()(const Arguments<Scalar>& call) const {
    const Int m = call.m, n = call.n, k = call.k, lda = call.lda, ldb = call.ldb, ldc = call.ldc;
    const auto by_cblas = [&](auto alpha, auto beta) {
      call_symbol(name, call.layout, call.transa, call.transb, m, n, k, alpha, untyped(call.a), lda, untyped(call.b),
                  ldb, beta, static_cast<void*>(call.c), ldc);
    };
    if (!is_cblas()) {
      call_symbol(name, &"ntcr"[call.transa - no_transpose], &letters[call.transb - no_transpose], &m, &n, &k,
                  untyped(&call.alpha), untyped(call.a), &lda, untyped(call.b), &ldb, untyped(&call.beta),
                  static_cast<void*>(call.c), &ldc);
    } else if constexpr (std::is_floating_point_v<Scalar>) {
      by_cblas(call.alpha, call.beta);
    } else {
      by_cblas(untyped(&call.alpha), untyped(&call.beta));
    }
  }

  [[nodiscard]] bool is_cblas() const { return name.starts_with("cblas_"); }
  static const void* untyped(const void* pointer) { return pointer; }

  std::string name;
};

template <class Check>
void for_each_name(const Check& check) {
  const auto of_type = [&]<class Scalar>(const std::string& routine, Scalar /*type*/) {
    for_each_name_of(routine,
                     [&]<class Int>(const std::string& name, Int /*type*/) { check(GemmName<Scalar, Int>{name}); });
  };
  of_type("sgemm", 0.F);
  of_type("dgemm", 0.0);
  of_type("cgemm", std::complex<float>());
  of_type("zgemm", std::complex<double>());
}

/// Each layout and pair of operations, on small integers. An empty sum has the least leading dimensions, 0 among them.
/// Returns the count of its calls.
template <class Scalar, class Int>
int expect_right_in_every_form(const GemmName<Scalar, Int>& gemm) {
  std::minstd_rand random(1);
  const auto draw = [&] { return small_integer<Scalar>(random); };
  int calls = 0;
  for (const int layout : gemm.is_cblas() ? std::vector{row_major, column_major} : std::vector{column_major}) {
    for (int form = 0; form < 32; ++form, ++calls) {
      const int transa = no_transpose + form % 4, transb = no_transpose + form / 4 % 4;
      const int m = 3, n = 2, k = form < 16 ? 4 : 0;
      const auto ld = [&](int operation, int rows, int columns) {
        return (has_adjacent_rows(layout, operation) ? rows : columns) + (k > 0 ? 1 : 0);
      };
      std::vector<Scalar> a(20), b(20), c(20);
      for (std::vector<Scalar>* matrix : {&a, &b, &c}) std::ranges::generate(*matrix, draw);
      const std::vector<Scalar> a_before = a, b_before = b;
      std::vector<Scalar> expected = c;
      Arguments<Scalar> call{layout,
                             transa,
                             transb,
                             m,
                             n,
                             k,
                             draw(),
                             a.data(),
                             ld(transa, m, k),
                             b.data(),
                             ld(transb, k, n),
                             draw(),
                             expected.data(),
                             ld(no_transpose, m, n)};
      plain_gemm(call);
      call.c = c.data();
      gemm(call);
      EXPECT_EQ(c, expected) << gemm.name << ", layout " << layout << ", form " << form;
      EXPECT_TRUE(a == a_before && b == b_before);
    }
  }
  return calls;
}

}  // namespace gemmsmith::blas_test
