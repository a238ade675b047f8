// cuBLAS's TRSM, TRMM, SYRK and HERK. The forms for the four types differ only in what their pointers point to, so each
// is called through one signature.
#include "client/harness/cublas_library.hpp"

namespace gemmsmith::harness::cublas {
namespace {

template <class... Output>
using TriangularFunction = cublasStatus_t(cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t,
                                          cublasDiagType_t, int m, int n, const void* alpha, const void* a, int lda,
                                          const void* b, int ldb, Output...);

template <class... Second>
using UpdateFunction = cublasStatus_t(cublasHandle_t, cublasFillMode_t, cublasOperation_t, int n, int k,
                                      const void* alpha, const void* a, int lda, Second..., const void* beta, void* c,
                                      int ldc);

std::string symbol_of(const Problem& problem, const char* routine) {
  const Type type = problem.tensors[operand_d].type;
  const bool alike = std::ranges::all_of(problem.tensors, [&](const Tensor& tensor) { return tensor.type == type; });
  if (!alike || type < Type::f32 || type > Type::c128) {
    throw Error(ErrorKind::unsupported, "cuBLAS takes triangles only of f32, f64, c64 and c128");
  }
  return std::string("cublas") + "SDCZ"[static_cast<int>(type) - static_cast<int>(Type::f32)] + routine;
}

cublasFillMode_t fill_mode(Uplo uplo) { return uplo == Uplo::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER; }

}  // namespace

Contender triangular_contender(cublasHandle_t handle, const client::Case& the_case) {
  const TriangularCall form = as_triangular_call(the_case);
  if (form.solves && !the_case.in_place) throw Error(ErrorKind::unsupported, "cuBLAS solves only in place");
  const std::string symbol = symbol_of(the_case.problem, form.solves ? "trsm_v2" : "trmm_v2");
  auto* const solve = form.solves ? function_named<TriangularFunction<>>(symbol) : nullptr;
  auto* const multiply = form.solves ? nullptr : function_named<TriangularFunction<void*, int>>(symbol);
  const Scalar own_alpha = the_case.scalar(the_case.alpha);

  const auto run = [=](const Call& call) {
    enter(handle, call);
    const auto launch = [&](auto* function, auto... output) {
      check(function(handle, form.on_left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, fill_mode(form.uplo),
                     operation_of(form.a), form.unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, narrow(form.d.rows),
                     narrow(form.d.columns), call.alpha != nullptr ? call.alpha : &own_alpha, call.a,
                     narrow(form.a.leading), call.b, narrow(form.b.leading), output...),
            symbol.c_str());
    };
    form.solves ? launch(solve) : launch(multiply, call.d, narrow(form.d.leading));
  };
  return {form.solves ? "cuBLAS TRSM" : "cuBLAS TRMM", run, vendor_workspace_bytes};
}

Contender rank_update_contender(cublasHandle_t handle, const client::Case& the_case) {
  const RankUpdate form = as_rank_update(the_case);
  const Gemm gemm(the_case, form.gemm);
  const bool alone = gemm.a.leading == gemm.b.leading;
  const std::string symbol =
      symbol_of(the_case.problem, form.hermitian ? (alone ? "herk_v2" : "herkx") : (alone ? "syrk_v2" : "syrkx"));
  auto* const of_one = alone ? function_named<UpdateFunction<>>(symbol) : nullptr;
  auto* const of_two = alone ? nullptr : function_named<UpdateFunction<const void*, int>>(symbol);

  // Where the routine takes a real scalar, it finds the real part.
  const auto run = [=](const Call& call) {
    enter(handle, call);
    const auto launch = [&](auto* function, auto... second) {
      check(function(handle, fill_mode(form.uplo), gemm.a.operation, gemm.n, gemm.k, &gemm.alpha,
                     call.operand(gemm.a.operand), gemm.a.leading, second..., &gemm.beta, call.d, gemm.d.leading),
            symbol.c_str());
    };
    alone ? launch(of_one) : launch(of_two, call.operand(gemm.b.operand), gemm.b.leading);
  };
  // Even the forms for two inputs may take the product for symmetric, so neither is judged.
  const std::string name =
      std::string(form.hermitian ? "cuBLAS HERK" : "cuBLAS SYRK") + (alone ? " on one input" : "X");
  return {name, run, vendor_workspace_bytes, false};
}

}  // namespace gemmsmith::harness::cublas
