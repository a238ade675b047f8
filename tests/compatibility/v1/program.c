/* A program of version 1.0. It calls every function of the C API, the BLAS library and the preload's header, on the
 * host device, and reads every field of every struct. */
#include <gemmsmith/cublas_preload.h>
#include <gemmsmith/gemmsmith.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, int line, const char* claim) {
  if (holds) return;
  fprintf(stderr, "program.c:%d: %s\nlast error: %s\n", line, claim, gemmsmith_last_error());
  exit(1);
}
#define CHECK(claim) check((claim) != 0, __LINE__, #claim)
#define OK(call) CHECK((call) == GEMMSMITH_SUCCESS)

/* Row-major, A * B is {19, 22, 43, 50}. */
static const float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, c[] = {1, 1, 1, 1};
static const float one = 1, two = 2;

static int is(const float* d, float d0, float d1, float d2, float d3) {
  return d[0] == d0 && d[1] == d1 && d[2] == d2 && d[3] == d3;
}

/* With a rank of 3, it has a batch of one. */
static gemmsmith_problem* product(int rank) {
  const int64_t extents[] = {2, 2, 1};
  const int64_t strides[] = {2, 1, 4};
  gemmsmith_problem* problem = NULL;
  OK(gemmsmith_problem_create(&problem));
  OK(gemmsmith_problem_set_tensor(problem, GEMMSMITH_A, GEMMSMITH_F32, rank, (int32_t[]){0, 2, 3}, extents, strides));
  OK(gemmsmith_problem_set_tensor(problem, GEMMSMITH_B, GEMMSMITH_F32, rank, (int32_t[]){2, 1, 3}, extents, NULL));
  OK(gemmsmith_problem_set_tensor(problem, GEMMSMITH_D, GEMMSMITH_F32, rank, (int32_t[]){0, 1, 3}, extents, strides));
  OK(gemmsmith_problem_set_conjugate(problem, GEMMSMITH_A, 1));
  OK(gemmsmith_problem_set_compute(problem, GEMMSMITH_COMPUTE_STANDARD));
  return problem;
}

static gemmsmith_options* plain_options(void) {
  gemmsmith_options* options = NULL;
  OK(gemmsmith_options_create(&options));
  for (int operand = GEMMSMITH_A; operand <= GEMMSMITH_BIAS; ++operand) {
    OK(gemmsmith_options_set_alignment(options, (gemmsmith_operand)operand, 4));
  }
  OK(gemmsmith_options_set_workspace_limit(options, 0));
  OK(gemmsmith_options_set_solution(options, "plain"));
  OK(gemmsmith_options_set_expect_beta(options, 1));
  OK(gemmsmith_options_set_list_variations(options, 0));
  return options;
}

/* It takes the problem, which a plan outlives. */
static gemmsmith_plan* plan_for(gemmsmith_handle* handle, gemmsmith_problem* problem) {
  gemmsmith_options* options = plain_options();
  gemmsmith_plan* plan = NULL;
  OK(gemmsmith_problem_check(problem));
  OK(gemmsmith_plan_create(handle, problem, options, &plan));
  gemmsmith_options_destroy(options);
  gemmsmith_problem_destroy(problem);
  return plan;
}

static void look_around(void) {
  CHECK(strncmp(gemmsmith_version(), "1.", 2) == 0);
  CHECK(strlen(gemmsmith_status_name(GEMMSMITH_NO_DEVICE)) > 0);

  gemmsmith_handle* none = NULL;
  CHECK(gemmsmith_handle_create("abacus", &none) == GEMMSMITH_INVALID_ARGUMENT);
  CHECK(strstr(gemmsmith_last_error(), "abacus"));

  gemmsmith_inventory* inventory = NULL;
  OK(gemmsmith_inventory_create(&inventory));
  int hosts = 0;
  for (int i = 0; gemmsmith_inventory_get_component(inventory, i) != NULL; ++i) {
    const gemmsmith_component* each = gemmsmith_inventory_get_component(inventory, i);
    CHECK(strlen(each->detail) > 0);
    hosts += each->kind == GEMMSMITH_COMPONENT_DEVICE && each->available && strncmp(each->name, "host", 4) == 0;
  }
  CHECK(hosts > 0);
  gemmsmith_inventory_destroy(inventory);
}

static void use_handle(gemmsmith_handle* handle) {
  const gemmsmith_device_info* device = gemmsmith_handle_get_device(handle);
  CHECK(strcmp(device->name, "host:sm_90a") == 0 && strlen(device->model) > 0 && strcmp(device->arch, "sm_90a") == 0);
  CHECK(!device->is_gpu && device->ordinal == 0 && device->sm_count > 1 && device->shared_bytes > 65536);
  CHECK(device->l2_bytes > 1 << 20 && device->memory_bytes > device->l2_bytes && device->memory_bytes_per_us > 1);
  for (int counter = GEMMSMITH_COUNTER_KERNELS_COMPILED; counter <= GEMMSMITH_COUNTER_COMPILE_US; ++counter) {
    CHECK(gemmsmith_handle_get_counter(handle, (gemmsmith_counter)counter) == 0);
  }
  OK(gemmsmith_handle_set_library(handle, NULL));

  void* memory = NULL;
  int on_device = 0;
  float column[4] = {0};
  OK(gemmsmith_allocate(handle, sizeof(a), &memory));
  OK(gemmsmith_is_device_memory(handle, memory, &on_device));
  OK(gemmsmith_copy(handle, memory, a, sizeof(a), NULL));
  OK(gemmsmith_copy_runs(handle, column, 4, memory, 8, 4, 2, NULL));
  OK(gemmsmith_synchronize(handle, NULL));
  OK(gemmsmith_free(handle, memory));
  CHECK(on_device && is(column, 1, 3, 0, 0));
}

static void multiply(gemmsmith_handle* handle) {
  float d[4];
  gemmsmith_plan* plan = plan_for(handle, product(2));
  const gemmsmith_plan_info* info = gemmsmith_plan_get_info(plan);
  CHECK(strcmp(info->solution, "plain") == 0 && info->workspace_bytes == 0 && info->launches == 1);
  CHECK(info->scalar_type == GEMMSMITH_F32 && info->predicted_us > 0.01);
  OK(gemmsmith_plan_execute(plan, &one, a, b, &two, c, d, NULL, 0, NULL));
  CHECK(is(d, 21, 24, 45, 52));
  gemmsmith_plan_destroy(plan);
}

static void multiply_with_everything(gemmsmith_handle* handle) {
  gemmsmith_problem* problem = product(3);
  OK(gemmsmith_problem_set_tensor(problem, GEMMSMITH_BIAS, GEMMSMITH_F32, 1, (int32_t[]){1}, (int64_t[]){2}, NULL));
  OK(gemmsmith_problem_set_activation(problem, GEMMSMITH_ACTIVATION_RELU));
  OK(gemmsmith_problem_set_scaled(problem, 1));
  OK(gemmsmith_problem_set_device_scalars(problem, 1));
  OK(gemmsmith_problem_set_pointer_batch(problem, 3));
  gemmsmith_plan* plan = plan_for(handle, problem);

  const float bias[] = {-200, 1};
  const float scales[] = {2, 3, 5, 7};
  float d[4];
  const float* inputs[] = {a, b, c};
  float* output = d;
  /* By position, since that is all that a compiled program knows. */
  const gemmsmith_arguments arguments = {sizeof(arguments), &one,       &inputs[0], &inputs[1], &two, &inputs[2],
                                         &output,           NULL,       0,          NULL,       bias, &scales[0],
                                         &scales[1],        &scales[2], &scales[3]};
  OK(gemmsmith_plan_execute_with(plan, &arguments));
  CHECK(is(d, 0, 7 * (6 * 22 + 10 + 1), 7 * (6 * 43 + 10 - 200), 7 * (6 * 50 + 10 + 1)));
  gemmsmith_plan_destroy(plan);
}

static void explain(gemmsmith_handle* handle) {
  gemmsmith_problem* problem = product(2);
  gemmsmith_options* options = plain_options();
  gemmsmith_explanation* explanation = NULL;
  OK(gemmsmith_explanation_create(handle, problem, options, &explanation));

  const gemmsmith_explanation_info* info = gemmsmith_explanation_get_info(explanation);
  CHECK(strlen(info->canonical_form) > 0 && strcmp(info->solution, "plain") == 0 && strlen(info->reason) > 0);
  CHECK(info->workspace_bytes == 0 && info->predicted_us > 0.01 && info->measured_us == 0);
  const gemmsmith_candidate* candidate = gemmsmith_explanation_get_candidate(explanation, 0);
  CHECK(strlen(candidate->solution) > 0 && candidate->predicted_us > 0.01 && candidate->workspace_bytes == 0);
  CHECK(strlen(candidate->origin) > 0 && candidate->measured_us == 0);
  const gemmsmith_launch* launch = gemmsmith_explanation_get_launch(explanation, 0);
  CHECK(strstr(launch->source, launch->kernel) && launch->blocks == 1 && launch->threads >= 32);
  CHECK(launch->cluster == 1 && launch->shared_bytes >= 0);
  CHECK(gemmsmith_explanation_get_launch(explanation, 1) == NULL);

  gemmsmith_explanation_destroy(explanation);
  gemmsmith_options_destroy(options);
  gemmsmith_problem_destroy(problem);
}

/* Both forms of a GEMM of 1 x 1 x 1, in which Scalar is what CBLAS takes for alpha and beta. */
#define CALL_BLAS(letter, Real, Scalar, as_scalar)                                                                   \
  void letter##gemm_(const char*, const char*, const int*, const int*, const int*, const void*, const void*,         \
                     const int*, const void*, const int*, const void*, void*, const int*);                           \
  void cblas_##letter##gemm(int, int, int, int, int, int, Scalar, const void*, int, const void*, int, Scalar, void*, \
                            int);                                                                                    \
  static void call_##letter##gemm(void) {                                                                            \
    const Real numbers[4][2] = {{2}, {3}, {5}, {7}};                                                                 \
    Real d[2] = {1};                                                                                                 \
    const int n = 1;                                                                                                 \
    letter##gemm_("N", "T", &n, &n, &n, numbers[0], numbers[1], &n, numbers[2], &n, numbers[3], d, &n);              \
    CHECK(d[0] == 37);                                                                                               \
    cblas_##letter##gemm(101, 111, 112, n, n, n, as_scalar(numbers[0]), numbers[1], n, numbers[2], n,                \
                         as_scalar(numbers[3]), d, n);                                                               \
    CHECK(d[0] == 30 + 7 * 37);                                                                                      \
  }
#define BY_VALUE(number) (*(number))
#define BY_ADDRESS(number) (number)
CALL_BLAS(s, float, float, BY_VALUE)
CALL_BLAS(d, double, double, BY_VALUE)
CALL_BLAS(c, float, const void*, BY_ADDRESS)
CALL_BLAS(z, double, const void*, BY_ADDRESS)

int main(void) {
  look_around();

  gemmsmith_handle* handle = NULL;
  OK(gemmsmith_handle_create("host", &handle));
  use_handle(handle);
  multiply(handle);
  multiply_with_everything(handle);
  explain(handle);
  gemmsmith_handle_destroy(handle);

  call_sgemm();
  call_dgemm();
  call_cgemm();
  call_zgemm();

#ifdef WITH_PRELOAD
  OK(gemmsmith_cublas_set_policy("auto"));
  OK(gemmsmith_cublas_set_policy("all"));
  OK(gemmsmith_cublas_set_policy("none"));
  CHECK(gemmsmith_cublas_get_counter(GEMMSMITH_CUBLAS_UNSUPPORTED) == 0);
#endif
  return 0;
}
