// TRSM and TRMM, whose A is triangular, and SYRK, HERK and their X forms, which write one triangle of C.
#include <complex>

#include "runtime/frontends/cublas/request.hpp"

namespace gemmsmith::cublas {
namespace {

bool is_triangle(cublasFillMode_t uplo) { return uplo == CUBLAS_FILL_MODE_LOWER || uplo == CUBLAS_FILL_MODE_UPPER; }

struct TriangularRequest {
  cublasHandle_t handle;
  cublasSideMode_t side;
  cublasFillMode_t uplo;
  cublasOperation_t trans;
  cublasDiagType_t diag;
  i64 m;
  i64 n;
  const void* alpha;
  cublasComputeType_t compute;
  bool solves;
  Operand a;
  Operand b;
  Operand result;
  i64 batch = 1;
  bool of_pointers = false;

  Obstacle operator()(Call& call) const;
};

Obstacle TriangularRequest::operator()(Call& call) const {
  const bool is_right = side == CUBLAS_SIDE_RIGHT;
  const bool is_unit = diag == CUBLAS_DIAG_UNIT;
  if ((!is_right && side != CUBLAS_SIDE_LEFT) || !is_triangle(uplo) || (!is_unit && diag != CUBLAS_DIAG_NON_UNIT)) {
    return "a wrong side, fill mode or kind of diagonal";
  }
  const i64 order = is_right ? n : m;
  std::array<gemm::Matrix, 3> read;
  if (const Obstacle obstacle = read_operand(a, trans, order, order, read[0])) return obstacle;
  if (const Obstacle obstacle = read_operand(b, CUBLAS_OP_N, m, n, read[1])) return obstacle;
  if (const Obstacle obstacle = read_operand(result, CUBLAS_OP_N, m, n, read[2])) return obstacle;
  const gemm::Triangular form{solves, is_right, uplo == CUBLAS_FILL_MODE_UPPER, is_unit, *operation_of(trans)};
  call.gemm = triangular_gemm(form, m, n, read[0], read[1], read[2]);
  call.gemm.batch = batch;
  call.arguments = {.a = a.pointer, .b = b.pointer, .d = const_cast<void*>(result.pointer)};

  if (const Obstacle obstacle = set_batch(call, of_pointers)) return obstacle;
  if (const Obstacle obstacle = read_handle(handle, compute, call)) return obstacle;
  if (call.gemm.device_scalars != 0) return "an alpha in device memory, with a triangular A";
  call.gemm.compute = GEMMSMITH_COMPUTE_STANDARD;  // which is all that the built-in kernels have
  return set_scalars(call, alpha, gemm::zero.data(), false);
}

/// Which scalars are real. Only the Hermitian forms have any.
enum class Real { neither, beta, both };

template <class Part>
const void* as_complex(const void* real, std::array<std::byte, 16>& room) {
  return real == nullptr ? nullptr : new (&room) std::complex<Part>(*static_cast<const Part*>(real));
}

struct TriangleRequest {
  cublasHandle_t handle;
  cublasFillMode_t uplo;
  cublasOperation_t trans;
  i64 n;
  i64 k;
  const void* alpha;
  const void* beta;
  Operand a;
  Operand b;
  Operand c;
  cublasComputeType_t compute;
  Real real;

  Obstacle operator()(Call& call) const;
};

Obstacle TriangleRequest::operator()(Call& call) const {
  const bool is_hermitian = real != Real::neither;
  const bool is_complex = a.type == CUDA_C_32F || a.type == CUDA_C_64F;
  const cublasOperation_t mirror = is_hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
  if (!is_triangle(uplo)) return "a wrong fill mode";
  if (is_complex && trans != CUBLAS_OP_N && trans != mirror) return "the other routine's transpose";
  const Request product{handle, trans,  trans == CUBLAS_OP_N ? mirror : CUBLAS_OP_N, n, n, k, alpha, beta, a, b,
                        c,      compute};
  if (const Obstacle obstacle = product.read_product(call)) return obstacle;
  call.gemm.structure = is_hermitian ? gemm::Structure::hermitian_triangle : gemm::Structure::triangle;
  call.gemm.is_upper = uplo == CUBLAS_FILL_MODE_UPPER;
  if (!is_hermitian) return set_scalars(call, alpha, beta, false);

  if (call.gemm.device_scalars != 0) return "real scalars in device memory, with complex operands";
  const auto widen = a.type == CUDA_C_32F ? as_complex<float> : as_complex<double>;
  return set_scalars(call, real == Real::both ? widen(alpha, call.widened[0]) : alpha, widen(beta, call.widened[1]),
                     false);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
// clang-format off

#define GS_TRIANGULAR_SHAPE(Int) cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,                  \
                                 cublasOperation_t trans, cublasDiagType_t diag, Int m, Int n
#define GS_TRIANGULAR_ARGUMENTS handle, side, uplo, trans, diag, m, n, alpha

#define GS_TRSM(name, Int, T, type, compute)                                                                           \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_TRIANGULAR_SHAPE(Int), const T* alpha, const T* a, Int lda, T* b,    \
                                               Int ldb) {                                                              \
    static Next next(#name);                                                                                           \
    const TriangularRequest request{GS_TRIANGULAR_ARGUMENTS, compute, true, {a, type, lda}, {b, type, ldb},            \
                                    {b, type, ldb}};                                                                   \
    return intercept(next, request, GS_TRIANGULAR_ARGUMENTS, a, lda, b, ldb);                                          \
  }

#define GS_TRSM_POINTERS(name, Int, T, type, compute)                                                                  \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_TRIANGULAR_SHAPE(Int), const T* alpha, const T* const* a, Int lda,   \
                                               T* const* b, Int ldb, Int batch) {                                      \
    static Next next(#name);                                                                                           \
    const TriangularRequest request{GS_TRIANGULAR_ARGUMENTS, compute, true, {a, type, lda}, {b, type, ldb},            \
                                    {b, type, ldb}, batch, true};                                                      \
    return intercept(next, request, GS_TRIANGULAR_ARGUMENTS, a, lda, b, ldb, batch);                                   \
  }

#define GS_TRMM(name, Int, T, type, compute)                                                                           \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_TRIANGULAR_SHAPE(Int), const T* alpha, const T* a, Int lda,          \
                                               const T* b, Int ldb, T* c, Int ldc) {                                   \
    static Next next(#name);                                                                                           \
    const TriangularRequest request{GS_TRIANGULAR_ARGUMENTS, compute, false, {a, type, lda}, {b, type, ldb},           \
                                    {c, type, ldc}};                                                                   \
    return intercept(next, request, GS_TRIANGULAR_ARGUMENTS, a, lda, b, ldb, c, ldc);                                  \
  }

#define GS_TRIANGLE_SHAPE(Int) cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, Int n, Int k
#define GS_TRIANGLE_ARGUMENTS handle, uplo, trans, n, k, alpha

#define GS_RANK_K(name, Int, Factor, real, T, type, compute)                                                           \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_TRIANGLE_SHAPE(Int), const Factor* alpha, const T* a, Int lda,       \
                                               const Factor* beta, T* c, Int ldc) {                                    \
    static Next next(#name);                                                                                           \
    const TriangleRequest request{GS_TRIANGLE_ARGUMENTS, beta, {a, type, lda}, {a, type, lda}, {c, type, ldc},         \
                                  compute, real};                                                                      \
    return intercept(next, request, GS_TRIANGLE_ARGUMENTS, a, lda, beta, c, ldc);                                      \
  }

#define GS_RANK_KX(name, Int, Factor, real, T, type, compute)                                                          \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_TRIANGLE_SHAPE(Int), const T* alpha, const T* a, Int lda,            \
                                               const T* b, Int ldb, const Factor* beta, T* c, Int ldc) {               \
    static Next next(#name);                                                                                           \
    const TriangleRequest request{GS_TRIANGLE_ARGUMENTS, beta, {a, type, lda}, {b, type, ldb}, {c, type, ldc},         \
                                  compute, real};                                                                      \
    return intercept(next, request, GS_TRIANGLE_ARGUMENTS, a, lda, b, ldb, beta, c, ldc);                              \
  }

#define GS_TRIANGLES(stem, T, ...)                                                                                     \
  GS_BOTH_WIDTHS(GS_TRSM, stem##trsm_v2, T, __VA_ARGS__)                                                               \
  GS_BOTH_WIDTHS(GS_TRSM_POINTERS, stem##trsmBatched, T, __VA_ARGS__)                                                  \
  GS_BOTH_WIDTHS(GS_TRMM, stem##trmm_v2, T, __VA_ARGS__)                                                               \
  GS_BOTH_WIDTHS(GS_RANK_K, stem##syrk_v2, T, Real::neither, T, __VA_ARGS__)                                           \
  GS_BOTH_WIDTHS(GS_RANK_KX, stem##syrkx, T, Real::neither, T, __VA_ARGS__)

#define GS_HERMITIAN(stem, Part, ...)                                                                                  \
  GS_BOTH_WIDTHS(GS_RANK_K, stem##herk_v2, Part, Real::both, __VA_ARGS__)                                              \
  GS_BOTH_WIDTHS(GS_RANK_KX, stem##herkx, Part, Real::beta, __VA_ARGS__)

GS_TRIANGLES(cublasS, float, CUDA_R_32F, CUBLAS_COMPUTE_32F)
GS_TRIANGLES(cublasD, double, CUDA_R_64F, CUBLAS_COMPUTE_64F)
GS_TRIANGLES(cublasC, cuComplex, CUDA_C_32F, CUBLAS_COMPUTE_32F)
GS_TRIANGLES(cublasZ, cuDoubleComplex, CUDA_C_64F, CUBLAS_COMPUTE_64F)
GS_HERMITIAN(cublasC, float, cuComplex, CUDA_C_32F, CUBLAS_COMPUTE_32F)
GS_HERMITIAN(cublasZ, double, cuDoubleComplex, CUDA_C_64F, CUBLAS_COMPUTE_64F)

// clang-format on
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

}  // namespace gemmsmith::cublas
