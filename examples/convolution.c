/* A one-dimensional convolution through the C API, with no GPU toolkit:
 *
 *     y[t, o] = sum over r and c of x[t + r, c] * w[o, r, c]
 *
 * The windows of x are never copied out. Giving t and r the same stride makes them overlap in place. */
#include <gemmsmith/gemmsmith.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 96, TAPS = 3, CHANNELS = 16, FILTERS = 24 };

static float x[STEPS + TAPS - 1][CHANNELS];
static float w[FILTERS][TAPS][CHANNELS];
static float y[STEPS][FILTERS];

static void check(gemmsmith_status status) {
  if (status == GEMMSMITH_SUCCESS) return;
  fprintf(stderr, "%s: %s\n", gemmsmith_status_name(status), gemmsmith_last_error());
  exit(EXIT_FAILURE);
}

static gemmsmith_plan* make_plan(gemmsmith_handle* handle) {
  gemmsmith_problem* problem = NULL;
  gemmsmith_plan* plan = NULL;
  check(gemmsmith_problem_create(&problem));
  check(gemmsmith_problem_set_tensor(problem, GEMMSMITH_A, GEMMSMITH_F32, 3, (int32_t[]){'t', 'r', 'c'},
                                     (int64_t[]){STEPS, TAPS, CHANNELS}, (int64_t[]){CHANNELS, CHANNELS, 1}));
  check(gemmsmith_problem_set_tensor(problem, GEMMSMITH_B, GEMMSMITH_F32, 3, (int32_t[]){'o', 'r', 'c'},
                                     (int64_t[]){FILTERS, TAPS, CHANNELS}, NULL));
  check(gemmsmith_problem_set_tensor(problem, GEMMSMITH_D, GEMMSMITH_F32, 2, (int32_t[]){'t', 'o'},
                                     (int64_t[]){STEPS, FILTERS}, NULL));
  check(gemmsmith_plan_create(handle, problem, NULL, &plan));
  gemmsmith_problem_destroy(problem);
  return plan;
}

static void* to_device(gemmsmith_handle* handle, const void* values, int64_t bytes) {
  void* memory = NULL;
  check(gemmsmith_allocate(handle, bytes, &memory));
  check(gemmsmith_copy(handle, memory, values, bytes, NULL));
  return memory;
}

/* Small integers, so that the sums are exact in any order. */
static void fill_inputs(void) {
  for (int c = 0; c < CHANNELS; ++c) {
    for (int t = 0; t < STEPS + TAPS - 1; ++t) x[t][c] = (float)((t * t + c) % 7 - 3);
    for (int i = 0; i < FILTERS * TAPS; ++i) w[i / TAPS][i % TAPS][c] = (float)((i + 2 * c) % 5 - 2);
  }
}

static int count_wrong(void) {
  int wrong = 0;
  for (int t = 0; t < STEPS; ++t) {
    for (int o = 0; o < FILTERS; ++o) {
      float sum = 0;
      for (int r = 0; r < TAPS; ++r) {
        for (int c = 0; c < CHANNELS; ++c) sum += x[t + r][c] * w[o][r][c];
      }
      wrong += y[t][o] != sum;
    }
  }
  return wrong;
}

int main(void) {
  gemmsmith_handle* handle = NULL;
  check(gemmsmith_handle_create(NULL, &handle)); /* $GEMMSMITH_DEVICE, or else the first GPU */
  gemmsmith_plan* plan = make_plan(handle);      /* this compiles, so make it once and run it often */

  fill_inputs();
  void* operands[] = {to_device(handle, x, sizeof(x)), to_device(handle, w, sizeof(w)),
                      to_device(handle, y, sizeof(y))};
  const float alpha = 1, beta = 0;
  check(gemmsmith_plan_execute(plan, &alpha, operands[0], operands[1], &beta, NULL, operands[2], NULL, 0, NULL));
  check(gemmsmith_copy(handle, y, operands[2], sizeof(y), NULL)); /* waits for the stream */

  const int wrong = count_wrong();
  printf("%s on %s: %d of %d outputs wrong\n", gemmsmith_plan_get_info(plan)->solution,
         gemmsmith_handle_get_device(handle)->model, wrong, STEPS * FILTERS);

  for (int i = 0; i < 3; ++i) check(gemmsmith_free(handle, operands[i]));
  gemmsmith_plan_destroy(plan);
  gemmsmith_handle_destroy(handle);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
