// A batch of matrix products, in the terms that BLAS and cuBLAS use, and its translation to the C API. The BLAS library
// and the cuBLAS preload describe each call this way, and keep their plans by it.
#pragma once

#include <gemmsmith/gemmsmith.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "generator/support/lru_cache.hpp"

namespace gemmsmith::gemm {

using i64 = std::int64_t;

/// Kernels gain nothing from more, so pointers that have this much share a plan.
constexpr int full_alignment_bytes = 16;

enum class Operation { none, transpose, adjoint, conjugate };

inline bool transposes(Operation operation) {
  return operation == Operation::transpose || operation == Operation::adjoint;
}

/// An operand as it enters the product: A has m rows and k columns however it is stored. Strides count elements.
struct Matrix {
  i64 row_stride = 0;
  i64 column_stride = 0;
  i64 batch_stride = 0;
  gemmsmith_type type = GEMMSMITH_F32;
  std::int16_t alignment_bytes = full_alignment_bytes;
  std::int16_t conjugate = 0;

  bool operator==(const Matrix&) const = default;
};

enum class Structure : std::uint8_t {
  none,
  triangle,  // of C and D, as in GEMMT and SYRK
  hermitian_triangle,
  triangular_product,  // with a triangular A, as in TRMM
  triangular_solve,
};

/// It has no padding, so that its bytes can be hashed and compared.
struct Gemm {
  i64 m = 0;
  i64 n = 0;
  i64 k = 0;
  i64 batch = 1;
  std::array<Matrix, 4> matrices;  // by gemmsmith_operand
  Matrix bias;                     // it varies along m and the batch
  gemmsmith_compute compute = GEMMSMITH_COMPUTE_STANDARD;
  gemmsmith_activation activation = GEMMSMITH_ACTIVATION_NONE;
  Structure structure = Structure::none;
  std::uint8_t is_upper = 0;  // of the triangle that the structure has
  std::uint8_t is_unit = 0;
  std::uint8_t reads_c = 0;
  std::uint8_t has_bias = 0;
  std::uint8_t scaled = 0;
  std::uint8_t device_scalars = 0;
  std::uint8_t pointer_batch = 0;

  [[nodiscard]] bool has_triangular_a() const { return structure >= Structure::triangular_product; }
  bool operator==(const Gemm& other) const { return std::memcmp(this, &other, sizeof(Gemm)) == 0; }
};
static_assert(std::has_unique_object_representations_v<Gemm>);

struct GemmHash {
  std::size_t operator()(const Gemm& gemm) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(&gemm), sizeof(gemm)});
  }
};

inline bool is_complex(gemmsmith_type type) { return type == GEMMSMITH_C64 || type == GEMMSMITH_C128; }

/// Of a product of real or complex matrices, counting those of the parts.
[[gnu::always_inline]] inline double flops_of(gemmsmith_type type, double m, double n, double k) {
  return (gemm::is_complex(type) ? 8 : 2) * m * n * k;
}

inline std::int16_t alignment_bytes_of(const void* pointer) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(pointer) | full_alignment_bytes;
  return static_cast<std::int16_t>(bits & -bits);
}

/// `operation` applied to a column-major matrix at `pointer`, whose columns start `ld` elements apart.
inline Matrix column_major(gemmsmith_type type, Operation operation, const void* pointer, i64 ld) {
  const bool transposed = transposes(operation);
  const bool conjugated = operation == Operation::adjoint || operation == Operation::conjugate;
  return {.row_stride = transposed ? ld : 1,
          .column_stride = transposed ? 1 : ld,
          .type = type,
          .alignment_bytes = alignment_bytes_of(pointer),
          .conjugate = conjugated && is_complex(type)};
}

/// How TRSM or TRMM applies its A, as the caller says it.
struct Triangular {
  bool solves = false;
  bool is_right = false;
  bool is_upper = false;  // as it is stored
  bool is_unit = false;
  Operation operation = Operation::none;
};

/// `a` is op(A), and `b` and `d` are m by n. From the right, it is the problem of their transposes.
Gemm triangular_gemm(const Triangular& form, i64 m, i64 n, Matrix a, Matrix b, Matrix d);

int bytes_of(gemmsmith_type type);
const char* name_of(gemmsmith_type type);

/// f32, f64, c64 or c128.
inline bool is_blas_type(gemmsmith_type type) { return type >= GEMMSMITH_F32 && type <= GEMMSMITH_C128; }

/// The type of alpha and beta for an A of this type.
gemmsmith_type scalar_type_of(gemmsmith_type type);

/// Of any scalar type.
inline constexpr std::array<double, 2> zero{};

template <class Part, int Count>
bool all_parts_zero(const void* scalar) {
  std::array<Part, Count> parts{};
  std::memcpy(parts.data(), scalar, sizeof(parts));
  return parts == std::array<Part, Count>{};
}

inline bool is_zero(gemmsmith_type scalar_type, const void* scalar) {
  switch (scalar_type) {
    case GEMMSMITH_I32: return all_parts_zero<std::int32_t, 1>(scalar);
    case GEMMSMITH_F64: return all_parts_zero<double, 1>(scalar);
    case GEMMSMITH_C64: return all_parts_zero<float, 2>(scalar);
    case GEMMSMITH_C128: return all_parts_zero<double, 2>(scalar);
    default: return all_parts_zero<float, 1>(scalar);
  }
}

/// Gives a GEMM of standard accuracy the permission in GEMMSMITH_BLAS_COMPUTE. Needs the matrices and the structure.
void permit_split(Gemm& gemm);

/// Whether it has that permission and is large enough to gain by it, which is worth waiting for the compiler.
bool gains_by_split(const Gemm& gemm);

api::Problem problem_of(const Gemm& gemm);
api::Options options_of(const Gemm& gemm);

/// For a call that another library can serve, and that may have no built-in kernel. Unless GEMMSMITH_JIT says so it
/// compiles nothing, and throws an `api::Error` if that leaves no quick kernel.
api::Plan ready_plan(const api::Handle& handle, const api::Problem& problem, api::Options options);

/// One line, for logs.
std::string describe(const Gemm& gemm);

/// Whether GEMMSMITH_LOG is on.
bool is_logging();

/// What has been worked out for each distinct GEMM. The kernels stay in the handle, so an evicted entry costs little.
template <class Entry>
struct Cache : LruCache<Gemm, std::shared_ptr<Entry>, GemmHash> {
  Cache() : LruCache<Gemm, std::shared_ptr<Entry>, GemmHash>(8192) {}
};

}  // namespace gemmsmith::gemm
