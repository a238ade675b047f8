/* Lets lapack.py use the LAPACK in NumPy's wheel, on a machine that has no other.
 *
 * That LAPACK was bound to its own BLAS when it was linked, so no preload can come between them. `divert` writes a jump
 * over the start of a routine, in this process's memory alone. This library then stands as the program's BLAS, and
 * reaches the same kernels through the wheel's CBLAS, which has entries of its own. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void Gemm(int, int, int, int64_t, int64_t, int64_t, double, const double*, int64_t, const double*, int64_t,
                  double, double*, int64_t);
typedef void Triangular(int, int, int, int, int, int64_t, int64_t, double, const double*, int64_t, double*, int64_t);

/* The wheel's CBLAS. */
Gemm* wheel_dgemm;
Triangular* wheel_dtrsm;
Triangular* wheel_dtrmm;

enum { column_major = 102, no_transpose = 111, upper = 121, non_unit = 131, left = 141 };

/* CBLAS numbers the two values of an argument in a row. */
static int code_of(const char* letter, char first_letter, int first_code) {
  return first_code + ((*letter & ~('a' - 'A')) != first_letter);
}

void dgemm_64_(const char* transa, const char* transb, const int64_t* m, const int64_t* n, const int64_t* k,
               const double* alpha, const double* a, const int64_t* lda, const double* b, const int64_t* ldb,
               const double* beta, double* c, const int64_t* ldc) {
  wheel_dgemm(column_major, code_of(transa, 'N', no_transpose), code_of(transb, 'N', no_transpose), *m, *n, *k, *alpha,
              a, *lda, b, *ldb, *beta, c, *ldc);
}

#define TRIANGULAR(name)                                                                                              \
  void name##_64_(const char* side, const char* uplo, const char* transa, const char* diag, const int64_t* m,         \
                  const int64_t* n, const double* alpha, const double* a, const int64_t* lda, double* b,              \
                  const int64_t* ldb) {                                                                               \
    wheel_##name(column_major, code_of(side, 'L', left), code_of(uplo, 'U', upper),                                   \
                 code_of(transa, 'N', no_transpose), code_of(diag, 'N', non_unit), *m, *n, *alpha, a, *lda, b, *ldb); \
  }
TRIANGULAR(dtrsm)
TRIANGULAR(dtrmm)

/* For x86-64. Returns 0, or -1 with errno set. */
int divert(unsigned char* routine, const void* target) {
  static const unsigned char jump[] = {0xFF, 0x25, 0, 0, 0, 0}; /* to the address that follows it */
  unsigned char* const page = routine - (uintptr_t)routine % (uintptr_t)sysconf(_SC_PAGESIZE);
  const size_t bytes = (size_t)(routine - page) + sizeof(jump) + sizeof(target);
  if (mprotect(page, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return -1;
  memcpy(routine, jump, sizeof(jump));
  memcpy(routine + sizeof(jump), (const void*)&target, sizeof(target));
  return mprotect(page, bytes, PROT_READ | PROT_EXEC);
}
