/* The declarations of cublas_preload.h in version 1.0. */
#ifndef GEMMSMITH_CUBLAS_PRELOAD_H
#define GEMMSMITH_CUBLAS_PRELOAD_H

/* NOLINTBEGIN: this header is C. */
#include <gemmsmith/gemmsmith.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gemmsmith_cublas_counter {
  GEMMSMITH_CUBLAS_TAKEN = 0,
  GEMMSMITH_CUBLAS_DECLINED = 1,
  GEMMSMITH_CUBLAS_UNSUPPORTED = 2,
  GEMMSMITH_CUBLAS_COUNTER_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_cublas_counter;
GEMMSMITH_API int64_t gemmsmith_cublas_get_counter(gemmsmith_cublas_counter counter);
GEMMSMITH_API gemmsmith_status gemmsmith_cublas_set_policy(const char* word);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
