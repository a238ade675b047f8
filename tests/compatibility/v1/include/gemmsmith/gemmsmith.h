/* The declarations of gemmsmith.h in version 1.0. */
#ifndef GEMMSMITH_GEMMSMITH_H
#define GEMMSMITH_GEMMSMITH_H

/* NOLINTBEGIN: this header is C. */
#include <stdint.h>

#define GEMMSMITH_VERSION_MAJOR 1
#define GEMMSMITH_VERSION_MINOR 0
#define GEMMSMITH_VERSION_PATCH 0

#define GEMMSMITH_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gemmsmith_status {
  GEMMSMITH_SUCCESS = 0,
  GEMMSMITH_INVALID_ARGUMENT = 1,
  GEMMSMITH_UNSUPPORTED = 2,
  GEMMSMITH_NO_DEVICE = 3,
  GEMMSMITH_COMPILER_FAILURE = 4,
  GEMMSMITH_DEVICE_FAILURE = 5,
  GEMMSMITH_OUT_OF_MEMORY = 6,
  GEMMSMITH_INTERNAL_ERROR = 7,
  GEMMSMITH_STATUS_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_status;

typedef enum gemmsmith_type {
  GEMMSMITH_F16 = 0,
  GEMMSMITH_BF16 = 1,
  GEMMSMITH_F32 = 2,
  GEMMSMITH_F64 = 3,
  GEMMSMITH_C64 = 4,
  GEMMSMITH_C128 = 5,
  GEMMSMITH_I8 = 6,
  GEMMSMITH_I32 = 7,
  GEMMSMITH_E4M3 = 8,
  GEMMSMITH_E5M2 = 9,
  GEMMSMITH_E4M3FNUZ = 10,
  GEMMSMITH_E5M2FNUZ = 11,
  GEMMSMITH_TYPE_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_type;

typedef enum gemmsmith_compute {
  GEMMSMITH_COMPUTE_STANDARD = 0,
  GEMMSMITH_COMPUTE_TF32 = 1,
  GEMMSMITH_COMPUTE_SPLIT = 2,
  GEMMSMITH_COMPUTE_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_compute;

typedef enum gemmsmith_operand {
  GEMMSMITH_A = 0,
  GEMMSMITH_B = 1,
  GEMMSMITH_C = 2,
  GEMMSMITH_D = 3,
  GEMMSMITH_BIAS = 4,
  GEMMSMITH_OPERAND_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_operand;

typedef enum gemmsmith_activation {
  GEMMSMITH_ACTIVATION_NONE = 0,
  GEMMSMITH_ACTIVATION_RELU = 1,
  GEMMSMITH_ACTIVATION_GELU = 2,
  GEMMSMITH_ACTIVATION_SILU = 3,
  GEMMSMITH_ACTIVATION_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_activation;

typedef struct gemmsmith_inventory gemmsmith_inventory;
typedef struct gemmsmith_handle gemmsmith_handle;
typedef struct gemmsmith_problem gemmsmith_problem;
typedef struct gemmsmith_options gemmsmith_options;
typedef struct gemmsmith_plan gemmsmith_plan;
typedef struct gemmsmith_explanation gemmsmith_explanation;

typedef void* gemmsmith_stream;
GEMMSMITH_API const char* gemmsmith_version(void);
GEMMSMITH_API const char* gemmsmith_status_name(gemmsmith_status status);
GEMMSMITH_API const char* gemmsmith_last_error(void);

typedef enum gemmsmith_component_kind {
  GEMMSMITH_COMPONENT_DEVICE = 0,
  GEMMSMITH_COMPONENT_COMPILER = 1,
  GEMMSMITH_COMPONENT_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_component_kind;

typedef struct gemmsmith_component {
  gemmsmith_component_kind kind;
  int available;
  const char* name;
  const char* detail;
} gemmsmith_component;
GEMMSMITH_API gemmsmith_status gemmsmith_inventory_create(gemmsmith_inventory** inventory);
GEMMSMITH_API void gemmsmith_inventory_destroy(gemmsmith_inventory* inventory);
GEMMSMITH_API const gemmsmith_component* gemmsmith_inventory_get_component(const gemmsmith_inventory* inventory,
                                                                           int index);

typedef struct gemmsmith_device_info {
  const char* name;
  const char* model;
  const char* arch;
  int is_gpu;
  int ordinal;
  int sm_count;
  int shared_bytes;
  int64_t l2_bytes;
  int64_t memory_bytes;
  double memory_bytes_per_us;
} gemmsmith_device_info;

typedef enum gemmsmith_counter {
  GEMMSMITH_COUNTER_KERNELS_COMPILED = 0,
  GEMMSMITH_COUNTER_KERNELS_FROM_CACHE = 1,
  GEMMSMITH_COUNTER_KERNELS_FROM_LIBRARY = 2,
  GEMMSMITH_COUNTER_COMPILE_US = 3,
  GEMMSMITH_COUNTER_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_counter;
GEMMSMITH_API gemmsmith_status gemmsmith_handle_create(const char* device, gemmsmith_handle** handle);
GEMMSMITH_API void gemmsmith_handle_destroy(gemmsmith_handle* handle);
GEMMSMITH_API const gemmsmith_device_info* gemmsmith_handle_get_device(const gemmsmith_handle* handle);
GEMMSMITH_API gemmsmith_status gemmsmith_handle_set_library(gemmsmith_handle* handle, const char* folder);
GEMMSMITH_API int64_t gemmsmith_handle_get_counter(const gemmsmith_handle* handle, gemmsmith_counter counter);
GEMMSMITH_API gemmsmith_status gemmsmith_allocate(gemmsmith_handle* handle, int64_t bytes, void** memory);
GEMMSMITH_API gemmsmith_status gemmsmith_free(gemmsmith_handle* handle, void* memory);
GEMMSMITH_API gemmsmith_status gemmsmith_copy(gemmsmith_handle* handle, void* target, const void* source, int64_t bytes,
                                              gemmsmith_stream stream);
GEMMSMITH_API gemmsmith_status gemmsmith_copy_runs(gemmsmith_handle* handle, void* target, int64_t target_pitch_bytes,
                                                   const void* source, int64_t source_pitch_bytes, int64_t bytes,
                                                   int64_t count, gemmsmith_stream stream);
GEMMSMITH_API gemmsmith_status gemmsmith_is_device_memory(gemmsmith_handle* handle, const void* pointer, int* result);
GEMMSMITH_API gemmsmith_status gemmsmith_synchronize(gemmsmith_handle* handle, gemmsmith_stream stream);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_create(gemmsmith_problem** problem);
GEMMSMITH_API void gemmsmith_problem_destroy(gemmsmith_problem* problem);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_tensor(gemmsmith_problem* problem, gemmsmith_operand operand,
                                                            gemmsmith_type type, int rank, const int32_t* labels,
                                                            const int64_t* extents, const int64_t* strides);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_conjugate(gemmsmith_problem* problem, gemmsmith_operand operand,
                                                               int conjugate);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_compute(gemmsmith_problem* problem, gemmsmith_compute compute);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_activation(gemmsmith_problem* problem,
                                                                gemmsmith_activation activation);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_scaled(gemmsmith_problem* problem, int scaled);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_device_scalars(gemmsmith_problem* problem, int device_scalars);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_pointer_batch(gemmsmith_problem* problem, int32_t label);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_check(const gemmsmith_problem* problem);
GEMMSMITH_API gemmsmith_status gemmsmith_options_create(gemmsmith_options** options);
GEMMSMITH_API void gemmsmith_options_destroy(gemmsmith_options* options);
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_alignment(gemmsmith_options* options, gemmsmith_operand operand,
                                                               int64_t bytes);
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_workspace_limit(gemmsmith_options* options, int64_t bytes);
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_solution(gemmsmith_options* options, const char* solution);
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_expect_beta(gemmsmith_options* options, int expect_beta);
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_list_variations(gemmsmith_options* options, int list_variations);

typedef struct gemmsmith_plan_info {
  const char* solution;
  int64_t workspace_bytes;
  int launches;
  gemmsmith_type scalar_type;
  double predicted_us;
} gemmsmith_plan_info;
GEMMSMITH_API gemmsmith_status gemmsmith_plan_create(gemmsmith_handle* handle, const gemmsmith_problem* problem,
                                                     const gemmsmith_options* options, gemmsmith_plan** plan);
GEMMSMITH_API void gemmsmith_plan_destroy(gemmsmith_plan* plan);
GEMMSMITH_API const gemmsmith_plan_info* gemmsmith_plan_get_info(const gemmsmith_plan* plan);
GEMMSMITH_API gemmsmith_status gemmsmith_plan_execute(const gemmsmith_plan* plan, const void* alpha, const void* a,
                                                      const void* b, const void* beta, const void* c, void* d,
                                                      void* workspace, int64_t workspace_bytes,
                                                      gemmsmith_stream stream);

typedef struct gemmsmith_arguments {
  int64_t size;

  const void* alpha;
  const void* a;
  const void* b;
  const void* beta;
  const void* c;
  void* d;
  void* workspace;
  int64_t workspace_bytes;
  gemmsmith_stream stream;

  const void* bias;

  const float* scale_a;
  const float* scale_b;
  const float* scale_c;
  const float* scale_d;
} gemmsmith_arguments;
GEMMSMITH_API gemmsmith_status gemmsmith_plan_execute_with(const gemmsmith_plan* plan,
                                                           const gemmsmith_arguments* arguments);

typedef struct gemmsmith_explanation_info {
  const char* canonical_form;
  const char* solution;
  const char* reason;
  int64_t workspace_bytes;
  double predicted_us;
  double measured_us;
} gemmsmith_explanation_info;

typedef struct gemmsmith_candidate {
  const char* solution;
  double predicted_us;
  int64_t workspace_bytes;
  const char* origin;
  double measured_us;
} gemmsmith_candidate;

typedef struct gemmsmith_launch {
  const char* kernel;
  const char* source;
  int64_t blocks;
  int threads;
  int cluster;
  int shared_bytes;
} gemmsmith_launch;
GEMMSMITH_API gemmsmith_status gemmsmith_explanation_create(gemmsmith_handle* handle, const gemmsmith_problem* problem,
                                                            const gemmsmith_options* options,
                                                            gemmsmith_explanation** explanation);
GEMMSMITH_API void gemmsmith_explanation_destroy(gemmsmith_explanation* explanation);
GEMMSMITH_API const gemmsmith_explanation_info* gemmsmith_explanation_get_info(
    const gemmsmith_explanation* explanation);
GEMMSMITH_API const gemmsmith_candidate* gemmsmith_explanation_get_candidate(const gemmsmith_explanation* explanation,
                                                                             int index);
GEMMSMITH_API const gemmsmith_launch* gemmsmith_explanation_get_launch(const gemmsmith_explanation* explanation,
                                                                       int index);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
