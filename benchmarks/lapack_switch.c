/* Preloaded ahead of the BLAS library, this lets lapack.py send a LAPACK's calls either there or straight to the BLAS,
 * within one process. It also counts them, and notes when each begins. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* With the lengths of its letters, each routine has 15 arguments in Fortran, and none is wider than a pointer. */
#define PARAMETERS                                                                                                     \
  void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, void *k, void *l, void *m, \
      void *n, void *o
typedef void Routine(PARAMETERS);

struct {
  Routine* targets[3];
  double* starts_s; /* of the first `room` calls, by the monotonic clock */
  int64_t room;
  int64_t calls;
  int64_t device_calls;
} lapack_switch;

static void note_call(void) {
  const int64_t call = lapack_switch.calls++;
  if (call >= lapack_switch.room) return;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  lapack_switch.starts_s[call] = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#define SWITCHED(name, place)                                                  \
  void name(PARAMETERS) {                                                      \
    note_call();                                                               \
    lapack_switch.targets[place](a, b, c, d, e, f, g, h, i, j, k, l, m, n, o); \
  }
SWITCHED(dgemm_, 0)
SWITCHED(dtrsm_, 1)
SWITCHED(dtrmm_, 2)

/* The library executes one plan for each call that it runs on the device. Its own count would slow the others down. */
typedef int Execute(void*, void*, void*, void*, void*, void*, void*, void*, int64_t, void*);

int gemmsmith_plan_execute(void* plan, void* alpha, void* a, void* b, void* beta, void* c, void* d, void* workspace,
                           int64_t workspace_bytes, void* stream) {
  static Execute* execute;
  if (execute == NULL) *(void**)&execute = dlsym(RTLD_NEXT, "gemmsmith_plan_execute");
  ++lapack_switch.device_calls;
  return execute(plan, alpha, a, b, beta, c, d, workspace, workspace_bytes, stream);
}
