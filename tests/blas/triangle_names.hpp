// Calls any of the BLAS library's symbols with a triangle alike, and checks what it computes.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>

#include "tests/blas/names.hpp"
#include "tests/blas/plain_triangles.hpp"

namespace gemmsmith::blas_test {

template <class Scalar, class Int>
struct TriangleName {
  void operator()(const TriangleArguments<Scalar>& call) const {
    const Int m = call.m, n = call.n, k = call.k, lda = call.lda, ldb = call.ldb, ldc = call.ldc;
    const void *const a = call.a, *const b = call.b;
    void* const c = call.c;
    if (!is_cblas()) {
      const char *const uplo = &"uL"[call.uplo - upper], *const transa = &"ntcr"[call.transa - no_transpose];
      const void *const alpha = &call.alpha, *const beta = &call.beta;
      if (call.has_triangular_a()) {
        return call_symbol(name, &"Lr"[call.side - left], uplo, transa, &"Nu"[call.diag - non_unit], &m, &n, alpha, a,
                           &lda, c, &ldc);
      }
      if (routine != Routine::gemmt) return call_symbol(name, uplo, transa, &n, &k, alpha, a, &lda, beta, c, &ldc);
      return call_symbol(name, uplo, transa, &letters[call.transb - no_transpose], &n, &k, alpha, a, &lda, b, &ldb,
                         beta, c, &ldc);
    }
    const auto by_cblas = [&](auto alpha, auto beta) {
      if (call.has_triangular_a()) {
        return call_symbol(name, call.layout, call.side, call.uplo, call.transa, call.diag, m, n, alpha, a, lda, c,
                           ldc);
      }
      if (routine != Routine::gemmt)
        return call_symbol(name, call.layout, call.uplo, call.transa, n, k, alpha, a, lda, beta, c, ldc);
      call_symbol(name, call.layout, call.uplo, call.transa, call.transb, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    };
    if (std::is_floating_point_v<Scalar> || routine == Routine::herk) {
      return by_cblas(std::real(call.alpha), std::real(call.beta));
    }
    by_cblas(static_cast<const void*>(&call.alpha), static_cast<const void*>(&call.beta));
  }

  [[nodiscard]] bool is_cblas() const { return name.starts_with("cblas_"); }

  std::string name;
  Routine routine;
};

template <class Check>
void for_each_triangle_name(const Check& check) {
  const auto of_type = [&]<class Scalar>(const std::string& letter, Scalar /*type*/) {
    for (const auto& [stem, routine] :
         {std::pair("trsm", Routine::trsm), std::pair("trmm", Routine::trmm), std::pair("syrk", Routine::syrk),
          std::pair("herk", Routine::herk), std::pair("gemmt", Routine::gemmt), std::pair("gemmtr", Routine::gemmt)}) {
      if (routine == Routine::herk && std::is_floating_point_v<Scalar>) continue;
      for_each_name_of(letter + stem, [&, routine = routine]<class Int>(const std::string& name, Int /*type*/) {
        check(TriangleName<Scalar, Int>{name, routine});
      });
    }
  };
  of_type("s", 0.F);
  of_type("d", 0.0);
  of_type("c", std::complex<float>());
  of_type("z", std::complex<double>());
}

/// Each layout, triangle and operation, on numbers that keep the results exact, with NaN where A must not be read. An
/// empty sum has the least leading dimensions, 0 among them. Takes every `step`th form from `start`, and returns the
/// count of its calls.
template <class Scalar, class Int>
int expect_right_in_forms(const TriangleName<Scalar, Int>& name, int start = 0, int step = 1) {
  std::minstd_rand random(1);
  const auto draw = [&] { return small_integer<Scalar>(random); };
  const Routine routine = name.routine;
  int calls = 0;
  for (int form = start; form < (name.is_cblas() ? 64 : 32); form += step) {
    const bool first = form / 8 % 2 != 0, second = form / 16 % 2 != 0;
    const int layout = form < 32 ? column_major : row_major, transa = no_transpose + form % 4;
    const int transb = no_transpose + (form + form / 8) % 4;
    std::vector<Scalar> a(20), b(20), c(20);
    for (std::vector<Scalar>* matrix : {&a, &b, &c}) std::ranges::generate(*matrix, draw);
    std::vector<Scalar> expected = c;
    TriangleArguments<Scalar> call{
        {layout, transa, transb, 3, 3, 2, draw(), a.data(), 4, b.data(), 5, draw(), expected.data(), 6},
        routine,
        upper + form / 4 % 2};

    if (call.has_triangular_a()) {
      call.n = 2;
      call.side = first ? right : left;
      call.diag = second ? unit : non_unit;
      for (int i = 0; i < 16; ++i) {
        Scalar& element = a[call.place(i % 4, i / 4, call.lda)];
        if (i % 4 == i / 4) element = std::sqrt(Scalar(std::is_floating_point_v<Scalar> ? 4 : -4));
        if (!call.has(i % 4, i / 4)) element = NAN;
      }
    } else if (first && second) {
      call.k = 0;
      call.lda = has_adjacent_rows(layout, transa) ? 3 : 0;
      call.ldb = has_adjacent_rows(layout, transb) ? 0 : 3;
    }
    if (routine == Routine::syrk || routine == Routine::herk) {
      if (transa != no_transpose && transa != (routine == Routine::herk ? adjoint : transpose)) continue;
    }
    if (routine == Routine::herk) call.alpha = std::real(call.alpha), call.beta = std::real(call.beta);

    plain_triangle(call);
    call.c = c.data();
    name(call);
    ++calls;
    EXPECT_EQ(c, expected) << name.name << ", form " << form;
  }
  return calls;
}

}  // namespace gemmsmith::blas_test
