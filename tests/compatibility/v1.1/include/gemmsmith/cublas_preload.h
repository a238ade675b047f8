/* What libgemmsmith_cublas.so offers besides cuBLAS's own functions. A program that is only sometimes run under the
 * preload finds these with dlsym(RTLD_DEFAULT, ...). */
#ifndef GEMMSMITH_CUBLAS_PRELOAD_H
#define GEMMSMITH_CUBLAS_PRELOAD_H

/* NOLINTBEGIN: this header is C. */
#include <gemmsmith/gemmsmith.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gemmsmith_cublas_counter {
  GEMMSMITH_CUBLAS_TAKEN = 0,       /* calls that ran on gemmsmith's kernels */
  GEMMSMITH_CUBLAS_DECLINED = 1,    /* calls that the policy left to cuBLAS */
  GEMMSMITH_CUBLAS_UNSUPPORTED = 2, /* calls that only cuBLAS can serve, or refuse */
  GEMMSMITH_CUBLAS_COUNTER_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_cublas_counter;

/* For the whole process so far. -1 for a counter that this version does not have. */
GEMMSMITH_API int64_t gemmsmith_cublas_get_counter(gemmsmith_cublas_counter counter);

/* "auto", "all" or "none", in place of $GEMMSMITH_CUBLAS, for every thread from now on. Any other word gives
 * GEMMSMITH_INVALID_ARGUMENT and changes nothing. */
GEMMSMITH_API gemmsmith_status gemmsmith_cublas_set_policy(const char* word);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
