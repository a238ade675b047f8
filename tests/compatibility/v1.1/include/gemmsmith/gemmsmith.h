/* gemmsmith's C API: D = alpha * sum(A * B) + beta * C over labelled indices with any strides.
 *
 * Open a handle on a device, state a problem, plan it once, and execute the plan as often as you like.
 *
 * - A function that can fail returns a status, and gemmsmith_last_error() then gives the cause.
 * - Handles, plans and explanations may be shared by threads. So may problems and options while nobody changes them.
 * - Every object keeps what it needs of the others, so they can be destroyed in any order. Destroying NULL is allowed.
 * - Structs only ever gain fields at their end. All but gemmsmith_arguments are owned by the library.
 * - Enumerations gain values. Take a status that you do not know for a failure. */
#ifndef GEMMSMITH_GEMMSMITH_H
#define GEMMSMITH_GEMMSMITH_H

/* NOLINTBEGIN: this header is C. */
#include <stdint.h>

/* Of this header. A program works with any library of the same major version and at least this minor one. */
#define GEMMSMITH_VERSION_MAJOR 1
#define GEMMSMITH_VERSION_MINOR 1
#define GEMMSMITH_VERSION_PATCH 0

#define GEMMSMITH_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gemmsmith_status {
  GEMMSMITH_SUCCESS = 0,
  GEMMSMITH_INVALID_ARGUMENT = 1, /* the request is wrong in itself */
  GEMMSMITH_UNSUPPORTED = 2,      /* it is well formed, but this solution, type mix or architecture cannot serve it */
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
  GEMMSMITH_C64 = 4,  /* two f32 */
  GEMMSMITH_C128 = 5, /* two f64 */
  GEMMSMITH_I8 = 6,
  GEMMSMITH_I32 = 7,
  GEMMSMITH_E4M3 = 8,
  GEMMSMITH_E5M2 = 9,
  GEMMSMITH_E4M3FNUZ = 10,
  GEMMSMITH_E5M2FNUZ = 11,
  GEMMSMITH_I64 = 12, /* for indices */

  /* Weights as gemmsmith_pack_weights arranges them, for A or B, against f16 or bf16. Such an operand has one summed
   * index, whose stride is 1. Its other strides count bytes, and they and its pointer are multiples of 16. */
  GEMMSMITH_PACKED_I4 = 13,
  GEMMSMITH_PACKED_I8 = 14,
  GEMMSMITH_PACKED_E4M3 = 15,
  GEMMSMITH_PACKED_E5M2 = 16,
  GEMMSMITH_TYPE_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_type;

typedef enum gemmsmith_compute {
  GEMMSMITH_COMPUTE_STANDARD = 0,
  GEMMSMITH_COMPUTE_TF32 = 1,  /* f32 and c64 operands may be rounded to tf32 */
  GEMMSMITH_COMPUTE_SPLIT = 2, /* f32, f64, c64 and c128 products may be made from several narrow ones */
  GEMMSMITH_COMPUTE_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_compute;

typedef enum gemmsmith_operand {
  GEMMSMITH_A = 0,
  GEMMSMITH_B = 1,
  GEMMSMITH_C = 2,
  GEMMSMITH_D = 3,
  GEMMSMITH_BIAS = 4,

  /* A stands for (A - zeros) * scales, and B likewise. They are f32, over any of their operand's indices. Along each
   * they have one value for a block: the least power of two for which ceil(extent / block) is their own extent. Only a
   * packed operand has zeros. */
  GEMMSMITH_SCALES_A = 5,
  GEMMSMITH_SCALES_B = 6,
  GEMMSMITH_ZEROS_A = 7,
  GEMMSMITH_ZEROS_B = 8,

  /* The rest are i32 or i64 of rank 1. */

  /* Along their index, A is read at the places that these give, and has an extent of its own. A place outside it reads
   * as zero. */
  GEMMSMITH_INDICES_A = 9,
  GEMMSMITH_INDICES_B = 10,
  GEMMSMITH_GROUP_ENDS = 11,      /* see gemmsmith_problem_set_ragged */
  GEMMSMITH_CSR_ROW_OFFSETS = 12, /* see gemmsmith_problem_set_csr, which sets these two */
  GEMMSMITH_CSR_COLUMN_INDICES = 13,

  GEMMSMITH_EPILOGUE_TENSOR = 14, /* and the seven after it: see gemmsmith_problem_set_epilogue */
  GEMMSMITH_OPERAND_LIMIT = 32,
  GEMMSMITH_OPERAND_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_operand;

typedef enum gemmsmith_activation {
  GEMMSMITH_ACTIVATION_NONE = 0,
  GEMMSMITH_ACTIVATION_RELU = 1,
  GEMMSMITH_ACTIVATION_GELU = 2, /* x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) */
  GEMMSMITH_ACTIVATION_SILU = 3, /* x / (1 + exp(-x)) */
  GEMMSMITH_ACTIVATION_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_activation;

typedef enum gemmsmith_uplo {
  GEMMSMITH_LOWER = 0, /* row >= column */
  GEMMSMITH_UPPER = 1,
  GEMMSMITH_UPLO_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_uplo;

typedef struct gemmsmith_inventory gemmsmith_inventory;
typedef struct gemmsmith_handle gemmsmith_handle;
typedef struct gemmsmith_problem gemmsmith_problem;
typedef struct gemmsmith_options gemmsmith_options;
typedef struct gemmsmith_plan gemmsmith_plan;
typedef struct gemmsmith_explanation gemmsmith_explanation;

/* A CUstream or cudaStream_t of the device's primary context, or a hipStream_t. NULL is the default stream. The host
 * device ignores it.
 */
typedef void* gemmsmith_stream;

/* Of the library that is loaded, such as "1.1.0". */
GEMMSMITH_API const char* gemmsmith_version(void);

/* A few words for people. */
GEMMSMITH_API const char* gemmsmith_status_name(gemmsmith_status status);

/* The cause of this thread's latest failure, valid until its next one. */
GEMMSMITH_API const char* gemmsmith_last_error(void);

/* ---- What this machine has ---- */

typedef enum gemmsmith_component_kind {
  GEMMSMITH_COMPONENT_DEVICE = 0,
  GEMMSMITH_COMPONENT_COMPILER = 1,
  GEMMSMITH_COMPONENT_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_component_kind;

typedef struct gemmsmith_component {
  gemmsmith_component_kind kind;
  int available;
  const char* name;   /* for an available device, what gemmsmith_handle_create takes */
  const char* detail; /* model or version; if it is not available, why */
} gemmsmith_component;

/* Looks for devices and compilers. GPUs come before the host device. */
GEMMSMITH_API gemmsmith_status gemmsmith_inventory_create(gemmsmith_inventory** inventory);
GEMMSMITH_API void gemmsmith_inventory_destroy(gemmsmith_inventory* inventory);

/* NULL past the last. */
GEMMSMITH_API const gemmsmith_component* gemmsmith_inventory_get_component(const gemmsmith_inventory* inventory,
                                                                           int index);

/* ---- Handles: a device and the kernels loaded on it ---- */

typedef struct gemmsmith_device_info {
  const char* name;  /* such as "cuda:0" or "host:sm_90a" */
  const char* model; /* such as "NVIDIA H100 80GB HBM3" */
  const char* arch;  /* such as "sm_90a" */
  int is_gpu;        /* 0 for the host device, whose memory is the process's own */
  int ordinal;
  int sm_count;
  int shared_bytes; /* the most that one block may have */
  int64_t l2_bytes;
  int64_t memory_bytes;
  double memory_bytes_per_us; /* expected of a large copy, reads and writes together */
} gemmsmith_device_info;

typedef enum gemmsmith_counter {
  GEMMSMITH_COUNTER_KERNELS_COMPILED = 0,
  GEMMSMITH_COUNTER_KERNELS_FROM_CACHE = 1, /* the one on disk */
  GEMMSMITH_COUNTER_KERNELS_FROM_LIBRARY = 2,
  GEMMSMITH_COUNTER_COMPILE_US = 3, /* summed over threads */
  GEMMSMITH_COUNTER_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_counter;

/* `device` is "cuda[:N]", "hip[:N]" or "host[:ARCH]". NULL or "" stands for $GEMMSMITH_DEVICE, else the first GPU;
 * with no GPU that fails with GEMMSMITH_NO_DEVICE. Keep a handle alive while its kernels run or a graph holds them. */
GEMMSMITH_API gemmsmith_status gemmsmith_handle_create(const char* device, gemmsmith_handle** handle);
GEMMSMITH_API void gemmsmith_handle_destroy(gemmsmith_handle* handle);
GEMMSMITH_API const gemmsmith_device_info* gemmsmith_handle_get_device(const gemmsmith_handle* handle);

/* Takes tuned solutions and code objects from the library in `folder`, in place of $GEMMSMITH_LIBRARY or an earlier
 * one. NULL or "" stands for none. Plans already made do not change. A missing or damaged library gives
 * GEMMSMITH_INVALID_ARGUMENT and one of a newer format GEMMSMITH_UNSUPPORTED, and the handle stays as it was. */
GEMMSMITH_API gemmsmith_status gemmsmith_handle_set_library(gemmsmith_handle* handle, const char* folder);

/* -1 for a counter that this version does not have. */
GEMMSMITH_API int64_t gemmsmith_handle_get_counter(const gemmsmith_handle* handle, gemmsmith_counter counter);

/* Device memory, aligned to 256 bytes, for callers with no GPU toolkit of their own. */
GEMMSMITH_API gemmsmith_status gemmsmith_allocate(gemmsmith_handle* handle, int64_t bytes, void** memory);
GEMMSMITH_API gemmsmith_status gemmsmith_free(gemmsmith_handle* handle, void* memory);

/* Copies between any two of host and device memory after the stream's earlier work, and waits for the copy. */
GEMMSMITH_API gemmsmith_status gemmsmith_copy(gemmsmith_handle* handle, void* target, const void* source, int64_t bytes,
                                              gemmsmith_stream stream);

/* Likewise for `count` runs of `bytes` each, such as a matrix's columns, whose starts lie a pitch apart. It touches
 * nothing between them. */
GEMMSMITH_API gemmsmith_status gemmsmith_copy_runs(gemmsmith_handle* handle, void* target, int64_t target_pitch_bytes,
                                                   const void* source, int64_t source_pitch_bytes, int64_t bytes,
                                                   int64_t count, gemmsmith_stream stream);

/* Whether `pointer` is into this GPU's own or managed memory; on the host device, into memory from gemmsmith_allocate.
 */
GEMMSMITH_API gemmsmith_status gemmsmith_is_device_memory(gemmsmith_handle* handle, const void* pointer, int* result);

GEMMSMITH_API gemmsmith_status gemmsmith_synchronize(gemmsmith_handle* handle, gemmsmith_stream stream);

/* ---- Problems ---- */

GEMMSMITH_API gemmsmith_status gemmsmith_problem_create(gemmsmith_problem** problem);
GEMMSMITH_API void gemmsmith_problem_destroy(gemmsmith_problem* problem);

/* States one operand by `rank` labels, extents and strides. Equal labels are one index, and strides count elements.
 * NULL strides mean packed, the last index fastest. A, B and D must be set; C is laid out like D unless set.
 * There is a bias only if it is set. It has any of D's indices, and any type that D may have but an fp8 one. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_tensor(gemmsmith_problem* problem, gemmsmith_operand operand,
                                                            gemmsmith_type type, int rank, const int32_t* labels,
                                                            const int64_t* extents, const int64_t* strides);

/* For A and B. It has no effect on real types. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_conjugate(gemmsmith_problem* problem, gemmsmith_operand operand,
                                                               int conjugate);
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_compute(gemmsmith_problem* problem, gemmsmith_compute compute);

/* With a bias and the next two calls, a problem becomes
 *
 *     D = scale_d * activation(alpha * scale_a * scale_b * sum(A * B) + beta * scale_c * C + bias)
 *
 * Activations are for real types, and for integers there is only ReLU. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_activation(gemmsmith_problem* problem,
                                                                gemmsmith_activation activation);

/* Lets each execution give any of the four scales. It is for problems whose sums are f32. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_scaled(gemmsmith_problem* problem, int scaled);

/* Makes alpha and beta pointers to device memory, which the kernels read when they run. A, B and C must then all be
 * given. A zero alpha still keeps the values of A and B out of D, NaN included, and a zero beta those of C. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_device_scalars(gemmsmith_problem* problem, int device_scalars);

/* Makes the index `label`, which A, B and D must each have once, a batch of pointers. Each of A, B, C and D is then
 * given as an array in device memory that holds a pointer for each value of the index, and their strides along it are
 * ignored. The options' alignments are promises about those pointers. Executing cannot check them, nor overlaps. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_pointer_batch(gemmsmith_problem* problem, int32_t label);

/* Finishes each element by an expression, such as "pre = acc + bias; d = gelu(pre) + skip", in place of a bias and an
 * activation. `acc` is alpha * sum + beta * C. `names[i]` is the operand GEMMSMITH_EPILOGUE_TENSOR + i, of at most 8.
 * One that is assigned is an output with all of D's indices, and any other an input with some of them. NULL stands for
 * none. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_epilogue(gemmsmith_problem* problem, const char* text, int count,
                                                              const char* const* names);

/* Keeps apart the sums for the two values of `label`, an index of A or B that D lacks. An epilogue has them as acc[0]
 * and acc[1]; without one, D = activation(acc[0]) * acc[1]. A bias may have the index too. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_gate(gemmsmith_problem* problem, int32_t label);

/* Cuts the index `label` into groups, which the index of GEMMSMITH_GROUP_ENDS counts. Group g has its values from
 * ends[g - 1], or 0, up to ends[g]. If D has `label` it lacks the groups' index, and past the last end it is untouched.
 * If `label` is summed, D has the groups' index. Only kernels read the ends. Ends that fall or pass the extent leave
 * D's values undefined, but cause no access outside the operands. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_ragged(gemmsmith_problem* problem, int32_t label);

/* Makes the problem a list of `count` members, which share its labels and types. `extents` and `strides` hold, member
 * after member, what gemmsmith_problem_set_tensor takes for the operand, whose own are then ignored. A, B and D need
 * this, and C if it was set. Each is then given as an array of `count` pointers on the host. Executing does not check
 * overlaps among them, and takes some 200 bytes of workspace for each member, whatever the limit. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_members(gemmsmith_problem* problem, gemmsmith_operand operand,
                                                             int64_t count, const int64_t* extents,
                                                             const int64_t* strides);

/* Puts a list's arrays of pointers in device memory. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_device_pointers(gemmsmith_problem* problem, int device_pointers);

/* Reads and writes only one triangle of C and D, over two of their indices with one extent, as GEMMT and SYRK do. With
 * `hermitian`, as in HERK, imaginary parts on the diagonal are read and written as zero. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_triangle(gemmsmith_problem* problem, gemmsmith_uplo uplo,
                                                              int32_t row, int32_t column, int hermitian);

/* Makes A triangular, and never reads its other triangle, nor with `unit` its diagonal. Its rows are the one index that
 * B lacks, and its columns the one that is summed. D = alpha * A * B as in TRMM, or with `solve`, as in TRSM,
 * D = alpha * inverse(A) * B. D may be B itself, with the same strides. Beta is zero. It is for f32, f64, c64 and c128.
 */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_triangular(gemmsmith_problem* problem, gemmsmith_uplo uplo,
                                                                int unit, int solve);

/* Makes A a CSR matrix, whose first index is its rows and whose second is summed. Its strides are ignored, and its
 * pointer is to its `nonzeros` values. GEMMSMITH_CSR_ROW_OFFSETS then holds rows + 1 of `index_type`, and
 * GEMMSMITH_CSR_COLUMN_INDICES one for each value, in any order and with any repeats. A column that is out of range is
 * never followed: at worst, it adds zero times the first row of B. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_set_csr(gemmsmith_problem* problem, gemmsmith_type index_type,
                                                         int64_t nonzeros);

/* Slides a window along the index `position` of A or B, which is stated with the array's own extent. The operand is
 * read at position * stride + tap * dilation - padding, and is zero outside the array. `positions` and `taps` are the
 * extents of the two indices. One operand may have up to three windows. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_add_window(gemmsmith_problem* problem, gemmsmith_operand operand,
                                                            int32_t position, int64_t positions, int32_t tap,
                                                            int64_t taps, int64_t stride, int64_t padding,
                                                            int64_t dilation);

/* Of the forms that gemmsmith_pack_weights makes. That of a type never changes: a later version adds types. */
#define GEMMSMITH_PACKING_VERSION 1

/* The bytes of a packed row of `terms` weights; -1 for a type that is not packed. */
GEMMSMITH_API int64_t gemmsmith_packed_row_bytes(gemmsmith_type type, int64_t terms);

/* Packs `rows` by `terms` weights, row after row, on the host. Each is given in one byte: a signed integer in the
 * type's range, or fp8. Unsigned integers fit once half the range is taken from them and from their zeros. */
GEMMSMITH_API gemmsmith_status gemmsmith_pack_weights(gemmsmith_type type, int64_t rows, int64_t terms,
                                                      const void* weights, void* packed);

/* Makes the checks that planning makes, with no device. */
GEMMSMITH_API gemmsmith_status gemmsmith_problem_check(const gemmsmith_problem* problem);

/* ---- Options for planning. Wherever options are taken, NULL stands for the defaults. ---- */

GEMMSMITH_API gemmsmith_status gemmsmith_options_create(gemmsmith_options** options);
GEMMSMITH_API void gemmsmith_options_destroy(gemmsmith_options* options);

/* Promises that the operand's pointer will be a multiple of `bytes`, a power of two. The default is 16, and for scales,
 * zeros and indices their element's size. */
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_alignment(gemmsmith_options* options, gemmsmith_operand operand,
                                                               int64_t bytes);

/* The default is no limit. Every problem but a list has a solution that needs none. */
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_workspace_limit(gemmsmith_options* options, int64_t bytes);

/* Forces a solution, in its printed form, or with "builtin" the built-in set's choice. NULL or "" leaves the choice to
 * the library. */
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_solution(gemmsmith_options* options, const char* solution);

/* Hints that beta will not be zero. It only steers the choice: every plan serves every beta. */
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_expect_beta(gemmsmith_options* options, int expect_beta);

/* Where a plan's kernels may come from. Without a built-in kernel for the device, BACKGROUND and BUILTIN mean WAIT. */
typedef enum gemmsmith_jit {
  GEMMSMITH_JIT_CACHED = 0,     /* only what is built in, in the library or in the kernel cache */
  GEMMSMITH_JIT_WAIT = 1,       /* the best plan, compiled now unless a built-in one is nearly as good */
  GEMMSMITH_JIT_BACKGROUND = 2, /* a ready plan at once, replaced by a better one when it has run enough to repay it */
  GEMMSMITH_JIT_BUILTIN = 3,    /* only what is built in or in the library */
  GEMMSMITH_JIT_MAX_ENUM = 0x7FFFFFFF
} gemmsmith_jit;

/* The first overrides $GEMMSMITH_JIT, and the second holds where that is not set. With none of them, plans wait. */
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_jit(gemmsmith_options* options, gemmsmith_jit jit);
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_default_jit(gemmsmith_options* options, gemmsmith_jit jit);

/* For tuners. An explanation's candidates are then the solutions that differ from its own in one parameter, and the
 * origin of each is that parameter. Plans ignore it. */
GEMMSMITH_API gemmsmith_status gemmsmith_options_set_list_variations(gemmsmith_options* options, int list_variations);

/* ---- Plans ---- */

typedef struct gemmsmith_plan_info {
  const char* solution;
  int64_t workspace_bytes;
  int launches;               /* kernels that one execution launches */
  gemmsmith_type scalar_type; /* of alpha and beta: i32 for an i32 result, f32 for narrow inputs, else A's own */
  double predicted_us;        /* of one execution on the device, by the cost model */
} gemmsmith_plan_info;

/* Chooses a solution and does all the compiling and loading that it needs. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_create(gemmsmith_handle* handle, const gemmsmith_problem* problem,
                                                     const gemmsmith_options* options, gemmsmith_plan** plan);
GEMMSMITH_API void gemmsmith_plan_destroy(gemmsmith_plan* plan);

/* Under GEMMSMITH_JIT_BACKGROUND a plan may switch once to a better solution, and this then returns another struct.
 * Both last as long as the plan, and the workspace that either states is enough for every call. */
GEMMSMITH_API const gemmsmith_plan_info* gemmsmith_plan_get_info(const gemmsmith_plan* plan);

/* Queues the plan on `stream`. It never compiles or synchronises, and can be captured in a graph.
 *
 * `alpha` and `beta` point to values of the plan's scalar type, on the host unless the problem says otherwise. Each
 * operand's pointer is to its element (0, ..., 0) in device memory. A and B are not read when alpha is zero, nor C when
 * beta is, and may then be NULL. C may be D itself. `workspace` is aligned to 256 bytes; if it is NULL, workspace comes
 * from the handle's own pool, in stream order. A refusal leaves D as it was. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_execute(const gemmsmith_plan* plan, const void* alpha, const void* a,
                                                      const void* b, const void* beta, const void* c, void* d,
                                                      void* workspace, int64_t workspace_bytes,
                                                      gemmsmith_stream stream);

/* All that one execution is given. Start from zeros, and set `size` to sizeof(gemmsmith_arguments). */
typedef struct gemmsmith_arguments {
  int64_t size;

  /* As for gemmsmith_plan_execute. */
  const void* alpha;
  const void* a;
  const void* b;
  const void* beta;
  const void* c;
  void* d;
  void* workspace;
  int64_t workspace_bytes;
  gemmsmith_stream stream;

  const void* bias; /* its element (0, ..., 0) in device memory, if the problem has one; else NULL */

  /* Each is in device memory, or NULL for 1. Only a scaled problem takes any. */
  const float* scale_a;
  const float* scale_b;
  const float* scale_c;
  const float* scale_d;

  /* By gemmsmith_operand, those after the bias that the problem has. An empty one may be NULL. */
  const void* operands[GEMMSMITH_OPERAND_LIMIT];
} gemmsmith_arguments;

/* gemmsmith_plan_execute for any plan, those with further operands included. */
GEMMSMITH_API gemmsmith_status gemmsmith_plan_execute_with(const gemmsmith_plan* plan,
                                                           const gemmsmith_arguments* arguments);

/* The time that was measured when this very problem was tuned into the handle's library, or 0 if it was not. It only
 * looks the problem up, and so costs less than a plan or an explanation. */
GEMMSMITH_API gemmsmith_status gemmsmith_handle_get_measured_us(gemmsmith_handle* handle,
                                                                const gemmsmith_problem* problem,
                                                                const gemmsmith_options* options, double* us);

/* ---- Explanations: what planning would do, with nothing compiled ---- */

typedef struct gemmsmith_explanation_info {
  const char* canonical_form; /* a few lines of text */
  const char* solution;       /* the one that a plan would take */
  const char* reason;
  int64_t workspace_bytes;
  double predicted_us;
  double measured_us; /* 0 unless that solution was tuned for this very problem */
} gemmsmith_explanation_info;

typedef struct gemmsmith_candidate {
  const char* solution;
  double predicted_us;
  int64_t workspace_bytes;
  const char* origin; /* the generator, a library or the shipped table, with the size that it was tuned for */
  double measured_us; /* 0 unless it was tuned for this very problem */
} gemmsmith_candidate;

typedef struct gemmsmith_launch {
  const char* kernel; /* the entry point's name */
  const char* source; /* self-contained: `nvcc -std=c++20` compiles it as it is */
  int64_t blocks;
  int threads;      /* of each block */
  int cluster;      /* blocks in each */
  int shared_bytes; /* of each block */
} gemmsmith_launch;

GEMMSMITH_API gemmsmith_status gemmsmith_explanation_create(gemmsmith_handle* handle, const gemmsmith_problem* problem,
                                                            const gemmsmith_options* options,
                                                            gemmsmith_explanation** explanation);
GEMMSMITH_API void gemmsmith_explanation_destroy(gemmsmith_explanation* explanation);
GEMMSMITH_API const gemmsmith_explanation_info* gemmsmith_explanation_get_info(
    const gemmsmith_explanation* explanation);

/* The solutions that can run the problem, the most promising first. NULL past the last. */
GEMMSMITH_API const gemmsmith_candidate* gemmsmith_explanation_get_candidate(const gemmsmith_explanation* explanation,
                                                                             int index);

/* The launches of the chosen solution, in order. NULL past the last. */
GEMMSMITH_API const gemmsmith_launch* gemmsmith_explanation_get_launch(const gemmsmith_explanation* explanation,
                                                                       int index);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
