// What all routines share of BLAS's two calling conventions: the names of symbols, the codes of operations, and the
// handlers of bad arguments.
#pragma once

#include <complex>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <vector>

#include "runtime/frontends/blas/part.hpp"
#include "runtime/frontends/blas/route.hpp"

// A routine defines FORTRAN(function, "ROUTINE", Int, handler, ...) and CBLAS, likewise, and these give it every name.
// With 64-bit integers, OpenBLAS and the reference agree in Fortran and differ in C.
#define GS_BLAS_NAMES(FORTRAN, CBLAS, name, NAME, ...)                                 \
  FORTRAN(name##_, #NAME, int, xerbla_, __VA_ARGS__)                                   \
  FORTRAN(name##_64_, #NAME, std::int64_t, xerbla_64_, __VA_ARGS__)                    \
  CBLAS(cblas_##name, "cblas_" #name, int, cblas_xerbla, __VA_ARGS__)                  \
  CBLAS(cblas_##name##64_, "cblas_" #name, std::int64_t, cblas_xerbla64_, __VA_ARGS__) \
  CBLAS(cblas_##name##_64, "cblas_" #name, std::int64_t, cblas_xerbla_64, __VA_ARGS__)

#define GS_BLAS_COMPLEX_TYPES(FORTRAN, CBLAS, name, NAME, ...)                                                   \
  GS_BLAS_NAMES(FORTRAN, CBLAS, c##name, C##NAME, GEMMSMITH_C64, std::complex<float> __VA_OPT__(, ) __VA_ARGS__) \
  GS_BLAS_NAMES(FORTRAN, CBLAS, z##name, Z##NAME, GEMMSMITH_C128, std::complex<double> __VA_OPT__(, ) __VA_ARGS__)

#define GS_BLAS_TYPES(FORTRAN, CBLAS, name, NAME, ...)                                              \
  GS_BLAS_NAMES(FORTRAN, CBLAS, s##name, S##NAME, GEMMSMITH_F32, float __VA_OPT__(, ) __VA_ARGS__)  \
  GS_BLAS_NAMES(FORTRAN, CBLAS, d##name, D##NAME, GEMMSMITH_F64, double __VA_OPT__(, ) __VA_ARGS__) \
  GS_BLAS_COMPLEX_TYPES(FORTRAN, CBLAS, name, NAME, __VA_ARGS__)

/// Opens the body of an entry point.
#define GS_BLAS_SYMBOL(function, routine)                   \
  static constinit Symbol symbol{routine, Next(#function)}; \
  symbol.next.find_once(__builtin_return_address(0))

// The handlers are the program's, or its BLAS's. Defining them here would take their place in every other routine too.
extern "C" {
#define GS_HANDLER [[gnu::weak, gnu::visibility("default")]] void
GS_HANDLER xerbla_(const char* routine, const int* position, std::size_t length);
GS_HANDLER xerbla_64_(const char* routine, const std::int64_t* position, std::size_t length);
GS_HANDLER cblas_xerbla(int position, const char* routine, const char* format, ...);
GS_HANDLER cblas_xerbla64_(std::int64_t position, const char* routine, const char* format, ...);
GS_HANDLER cblas_xerbla_64(std::int64_t position, const char* routine, const char* format, ...);
#undef GS_HANDLER
[[gnu::weak, gnu::visibility("default")]] extern int RowMajorStrg;
}

namespace gemmsmith::blas {

/// Fortran passes the length of each string after the other arguments. C callers often do not, so we never read it.
constexpr std::size_t letter_length = 1;

/// Only a letter gives a letter.
constexpr char upper_case(char letter) { return static_cast<char>(letter & ~('a' - 'A')); }

// Both conventions number the operations as `gemm::Operation` does. The last is OpenBLAS's addition.
constexpr std::string_view fortran_operations = "NTCR";
constexpr int cblas_no_transpose = 111;

inline std::optional<gemm::Operation> fortran_operation(char letter) {
  switch (upper_case(letter)) {
    case 'N': return gemm::Operation::none;
    case 'T': return gemm::Operation::transpose;
    case 'C': return gemm::Operation::adjoint;
    case 'R': return gemm::Operation::conjugate;
    default: return std::nullopt;
  }
}

inline std::optional<gemm::Operation> cblas_operation(int code) {
  if (code < cblas_no_transpose || code >= cblas_no_transpose + std::ssize(fortran_operations)) return std::nullopt;
  return static_cast<gemm::Operation>(code - cblas_no_transpose);
}

inline const char* fortran_code(gemm::Operation operation) { return &fortran_operations[static_cast<int>(operation)]; }
inline int cblas_code(gemm::Operation operation) { return cblas_no_transpose + static_cast<int>(operation); }

/// An argument with two values, which CBLAS numbers in a row and Fortran gives by letters.
struct Choice {
  [[nodiscard]] constexpr std::optional<bool> of_fortran(char letter) const {
    if (upper_case(letter) != letters[0] && upper_case(letter) != letters[1]) return std::nullopt;
    return (upper_case(letter) == letters[1]) == second_means;
  }
  [[nodiscard]] constexpr std::optional<bool> of_cblas(int code) const {
    if (code != first_code && code != first_code + 1) return std::nullopt;
    return (code != first_code) == second_means;
  }
  [[nodiscard]] constexpr const char* fortran_code(bool value) const { return &letters[value == second_means ? 1 : 0]; }
  [[nodiscard]] constexpr int cblas_code(bool value) const { return first_code + (value == second_means ? 1 : 0); }

  const char* letters;
  int first_code;
  bool second_means = true;
};
constexpr Choice row_major{"RC", 101, false};
constexpr Choice upper{"UL", 121, false};
constexpr Choice unit{"NU", 131};
constexpr Choice right{"LR", 141};

/// CBLAS passes real scalars by value and complex ones by address.
template <class Scalar>
using CblasScalar = std::conditional_t<std::is_floating_point_v<Scalar>, Scalar, const void*>;

inline const void* address_of(const float& scalar) { return &scalar; }
inline const void* address_of(const double& scalar) { return &scalar; }
inline const void* address_of(const void* scalar) { return scalar; }

template <class Scalar>
CblasScalar<Scalar> cblas_scalar_at(const void* address) {
  if constexpr (std::is_floating_point_v<Scalar>) {
    return *static_cast<const Scalar*>(address);
  } else {
    return address;
  }
}

[[gnu::always_inline]] inline bool only_conjugates(char letter) { return upper_case(letter) == 'R'; }
[[gnu::always_inline]] inline bool only_conjugates(int code) { return code == cblas_no_transpose + 3; }

/// Whether a call goes to the program's BLAS at once and as it came, which then also checks its arguments. LAPACK makes
/// calls that take 100 ns, so there is no time to read them first.
template <class Code>
[[gnu::always_inline]] inline bool takes_shortcut(const Symbol& symbol, gemmsmith_type type,
                                                  const Code (&operations)[2], const i64 (&lds)[3],
                                                  const i64 (&sizes)[3], const void* const (&operands)[3]) {
  return symbol.has_shortcut && !only_conjugates(operations[0]) && !only_conjugates(operations[1]) && lds[0] > 0 &&
         lds[1] > 0 && lds[2] > 0 && gemm::flops_of(type, sizes[0], sizes[1], sizes[2]) <= most_flops_of_small_call &&
         are_in_host_memory(operands[0], operands[1], operands[2]);
}

/// Makes an input one that the reference BLAS takes, and not only OpenBLAS. `rows` and `columns` are those of
/// op(matrix). Returns the conjugated copy that `matrix` then points to, if any.
template <class Scalar>
[[nodiscard]] std::vector<Scalar> make_standard(gemm::Operation& operation, i64 rows, i64 columns, const void*& matrix,
                                                i64& ld, Part part = Part::whole) {
  std::vector<Scalar> copy;
  ld = std::max<i64>(ld, 1);
  if (operation != gemm::Operation::conjugate) return copy;
  operation = gemm::Operation::none;
  if constexpr (!std::is_floating_point_v<Scalar>) {
    if (rows == 0 || columns == 0) return copy;
    copy.resize(rows * columns);
    for (i64 j = 0; j < columns; ++j) {
      const auto [first, end] = rows_in(part, rows, j);
      for (i64 i = first; i < end; ++i) copy[i + j * rows] = std::conj(static_cast<const Scalar*>(matrix)[i + j * ld]);
    }
    matrix = copy.data();
    ld = rows;
  }
  return copy;
}

inline void print_refusal(const Symbol& symbol, int position) {
  std::fprintf(stderr, "gemmsmith: argument %d of %s has an illegal value\n", position, symbol.routine);
}

template <class Int>
void refuse_argument(const Symbol& symbol, int position, void (*handler)(const char*, const Int*, std::size_t)) {
  count(Outcome::refused);
  if (handler == nullptr) return print_refusal(symbol, position);
  const std::string padded = std::string(symbol.routine) + ' ';
  const Int info = position;
  handler(padded.c_str(), &info, padded.size());
}

template <class Int>
void refuse_argument(const Symbol& symbol, int position, void (*handler)(Int, const char*, const char*, ...)) {
  count(Outcome::refused);
  if (handler == nullptr) return print_refusal(symbol, position);
  if (&RowMajorStrg != nullptr) RowMajorStrg = 0;  // or Netlib's handler would undo a swap that is already undone
  handler(position, symbol.routine, "");
}

}  // namespace gemmsmith::blas
