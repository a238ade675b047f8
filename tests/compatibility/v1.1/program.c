/* A program of version 1.1. It calls every function that this added to the C API and the BLAS library, on the host
 * device. Its argument is the folder of this release's library. */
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
#define IS(d, d0, d1, d2, d3) ((d)[0] == (d0) && (d)[1] == (d1) && (d)[2] == (d2) && (d)[3] == (d3))
#define EXTENTS(...) ((const int64_t[]){__VA_ARGS__})

/* Row-major, A * B is {19, 22, 43, 50}. B has a second matrix, for a second group or the other half of a gate. */
static const float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8, 1, 0, 0, -1};
static const float zero = 0, one = 1;
static gemmsmith_handle* handle;

static void set(gemmsmith_problem* problem, int operand, gemmsmith_type type, const char* letters,
                const int64_t* extents) {
  int32_t labels[3];
  int rank = 0;
  for (; letters[rank] != 0; ++rank) labels[rank] = (unsigned char)letters[rank];
  OK(gemmsmith_problem_set_tensor(problem, (gemmsmith_operand)operand, type, rank, labels, extents, NULL));
}

/* Every extent is 2. */
static gemmsmith_problem* product(const char* of_a, const char* of_b, const char* of_d) {
  gemmsmith_problem* problem = NULL;
  OK(gemmsmith_problem_create(&problem));
  set(problem, GEMMSMITH_A, GEMMSMITH_F32, of_a, EXTENTS(2, 2, 2));
  set(problem, GEMMSMITH_B, GEMMSMITH_F32, of_b, EXTENTS(2, 2, 2));
  set(problem, GEMMSMITH_D, GEMMSMITH_F32, of_d, EXTENTS(2, 2, 2));
  return problem;
}

static gemmsmith_options* options_for(const char* solution) {
  gemmsmith_options* options = NULL;
  OK(gemmsmith_options_create(&options));
  for (int operand = GEMMSMITH_A; operand <= GEMMSMITH_D; ++operand) {
    OK(gemmsmith_options_set_alignment(options, (gemmsmith_operand)operand, 4));
  }
  OK(gemmsmith_options_set_solution(options, solution));
  return options;
}

static gemmsmith_arguments given(const void* first, const void* second, void* d) {
  return (gemmsmith_arguments){
      .size = sizeof(gemmsmith_arguments), .alpha = &one, .a = first, .b = second, .beta = &zero, .d = d};
}

/* It takes the problem and the options. */
static void run_with(gemmsmith_problem* problem, gemmsmith_options* options, gemmsmith_arguments arguments) {
  gemmsmith_plan* plan = NULL;
  OK(gemmsmith_plan_create(handle, problem, options, &plan));
  OK(gemmsmith_plan_execute_with(plan, &arguments));
  gemmsmith_plan_destroy(plan);
  gemmsmith_options_destroy(options);
  gemmsmith_problem_destroy(problem);
}

static void run(gemmsmith_problem* problem, gemmsmith_arguments arguments) {
  run_with(problem, options_for("plain"), arguments);
}

static void ragged_groups(void) {
  float d[8] = {-1, -1, -1, -1};
  gemmsmith_arguments arguments = given(a, b, d);
  gemmsmith_problem* problem = product("mk", "gkn", "mn");
  set(problem, GEMMSMITH_GROUP_ENDS, GEMMSMITH_I32, "g", EXTENTS(2));
  OK(gemmsmith_problem_set_ragged(problem, 'm'));
  arguments.operands[GEMMSMITH_GROUP_ENDS] = (const int32_t[]){0, 1};
  run(problem, arguments);
  CHECK(IS(d, 1, -2, -1, -1));

  problem = product("mk", "kn", "gmn");
  set(problem, GEMMSMITH_GROUP_ENDS, GEMMSMITH_I64, "g", EXTENTS(2));
  OK(gemmsmith_problem_set_ragged(problem, 'k'));
  arguments.operands[GEMMSMITH_GROUP_ENDS] = (const int64_t[]){1, 2};
  run(problem, arguments);
  CHECK(IS(d, 5, 6, 15, 18) && IS(d + 4, 14, 16, 28, 32));
}

static void gather(void) {
  float d[4];
  gemmsmith_arguments arguments = given(a, b, d);
  gemmsmith_problem* problem = product("mk", "nk", "mn");
  set(problem, GEMMSMITH_B, GEMMSMITH_F32, "nk", EXTENTS(4, 2));
  set(problem, GEMMSMITH_INDICES_A, GEMMSMITH_I32, "m", EXTENTS(2));
  set(problem, GEMMSMITH_INDICES_B, GEMMSMITH_I64, "n", EXTENTS(2));
  arguments.operands[GEMMSMITH_INDICES_A] = (const int32_t[]){1, 2};
  arguments.operands[GEMMSMITH_INDICES_B] = (const int64_t[]){3, 0};
  run(problem, arguments);
  CHECK(IS(d, -4, 39, 0, 0));
}

/* The second member is A's first column, as a row, times B's first column. */
static void list(int device_pointers) {
  float d[5] = {0};
  const void* pointers[3][2] = {{a, a}, {b, b}, {d, d + 4}};
  gemmsmith_problem* problem = product("mk", "kn", "mn");
  OK(gemmsmith_problem_set_members(problem, GEMMSMITH_A, 2, EXTENTS(2, 2, 1, 2), EXTENTS(2, 1, 1, 2)));
  OK(gemmsmith_problem_set_members(problem, GEMMSMITH_B, 2, EXTENTS(2, 2, 2, 1), EXTENTS(2, 1, 2, 1)));
  OK(gemmsmith_problem_set_members(problem, GEMMSMITH_D, 2, EXTENTS(2, 2, 1, 1), NULL));
  OK(gemmsmith_problem_set_device_pointers(problem, device_pointers));
  run_with(problem, options_for("builtin"), given(pointers[0], pointers[1], pointers[2]));
  CHECK(IS(d, 19, 22, 43, 50) && d[4] == 26);
}

static void scales(void) {
  float d[4];
  gemmsmith_arguments arguments = given(a, b, d);
  gemmsmith_problem* problem = product("mk", "kn", "mn");
  set(problem, GEMMSMITH_SCALES_A, GEMMSMITH_F32, "mk", EXTENTS(2, 1));
  set(problem, GEMMSMITH_SCALES_B, GEMMSMITH_F32, "k", EXTENTS(2));
  arguments.operands[GEMMSMITH_SCALES_A] = (const float[]){1, 10};
  arguments.operands[GEMMSMITH_SCALES_B] = (const float[]){2, -1};
  run(problem, arguments);
  CHECK(IS(d, -4, -4, 20, 40));
}

/* Every byte of two rows, each of which ends within its second or third line. */
static void packed_bytes(gemmsmith_type type) {
  enum { terms = 150 };
  const int bits = type == GEMMSMITH_PACKED_I4 ? 4 : 8;
  const int is_integer = type == GEMMSMITH_PACKED_I4 || type == GEMMSMITH_PACKED_I8;
  const int bytes = bits == 4 ? 128 : 192;
  const int line_terms = 512 / bits;
  unsigned char weights[2 * terms];
  unsigned char expected[2 * 192] = {0};
  unsigned char packed[2 * 192];
  for (int i = 0; i < 2 * terms; ++i) {
    const int stored = i * 37 % 251 % (1 << bits);
    const int term = i % terms % line_terms;
    const int pair = term / 8;
    const int in_word = bits == 4 ? pair / 4 * 32 + term % 2 * 16 + pair % 4 * 4 : pair * 16 + term % 2 * 8;
    const int bit = i / terms * bytes * 8 + i % terms / line_terms * 512 + term / 2 % 4 * 128 + in_word;
    weights[i] = (unsigned char)(is_integer ? stored - (1 << (bits - 1)) : stored);
    expected[bit / 8] |= (unsigned char)(stored << bit % 8);
  }
  memset(packed, 0xFF, sizeof(packed));
  CHECK(gemmsmith_packed_row_bytes(type, terms) == bytes);
  OK(gemmsmith_pack_weights(type, 2, terms, weights, packed));
  CHECK(memcmp(packed, expected, 2 * (size_t)bytes) == 0);
}

/* The weights are {1, -2} in `type`, and the tokens {1, 2} in f16: 1 * (1 - 3) * 2 + 2 * (-2 - 3) * 2. */
static void packed_product(gemmsmith_type type, int side, unsigned char first, unsigned char second) {
  static const uint16_t tokens[8] __attribute__((aligned(16))) = {0x3C00, 0x4000};
  unsigned char packed[64] __attribute__((aligned(16)));
  float d __attribute__((aligned(16))) = 0;
  OK(gemmsmith_pack_weights(type, 1, 2, (const unsigned char[]){first, second}, packed));
  gemmsmith_arguments arguments = side == 0 ? given(packed, tokens, &d) : given(tokens, packed, &d);
  gemmsmith_problem* problem = product("k", "k", "");
  set(problem, GEMMSMITH_A + side, type, "k", EXTENTS(2));
  set(problem, GEMMSMITH_B - side, GEMMSMITH_F16, "k", EXTENTS(2));
  set(problem, GEMMSMITH_SCALES_A + side, GEMMSMITH_F32, "k", EXTENTS(1));
  set(problem, GEMMSMITH_ZEROS_A + side, GEMMSMITH_F32, "k", EXTENTS(1));
  arguments.operands[GEMMSMITH_SCALES_A + side] = &a[1];
  arguments.operands[GEMMSMITH_ZEROS_A + side] = &a[2];
  gemmsmith_options* options = options_for("plain");
  OK(gemmsmith_options_set_alignment(options, (gemmsmith_operand)(GEMMSMITH_A + side), 16));
  run_with(problem, options, arguments);
  CHECK(d == -24);
}

static void packed_weights(void) {
  for (int type = GEMMSMITH_PACKED_I4; type <= GEMMSMITH_PACKED_E5M2; ++type) packed_bytes((gemmsmith_type)type);
  CHECK(gemmsmith_packed_row_bytes(GEMMSMITH_I8, 64) == -1);
  packed_product(GEMMSMITH_PACKED_I4, 1, 1, 0xFE);
  packed_product(GEMMSMITH_PACKED_I8, 0, 1, 0xFE);
  packed_product(GEMMSMITH_PACKED_E4M3, 1, 0x38, 0xC0);
  packed_product(GEMMSMITH_PACKED_E5M2, 0, 0x3C, 0xC0);
}

static void triangle(void) {
  float d[4] = {-1, -1, -1, -1};
  gemmsmith_problem* problem = product("mk", "kn", "mn");
  OK(gemmsmith_problem_set_triangle(problem, GEMMSMITH_LOWER, 'm', 'n', 0));
  run(problem, given(a, b, d));
  CHECK(IS(d, 19, -1, 43, 50));

  /* The complex numbers {1 + 2i, 3 + 4i} times {5 + 6i, 7 + 8i}. */
  static const float column[] __attribute__((aligned(16))) = {1, 2, 3, 4},
                              row[] __attribute__((aligned(16))) = {5, 6, 7, 8};
  float complex_d[8] __attribute__((aligned(16))) = {0};
  gemmsmith_arguments arguments = given(column, row, complex_d);
  arguments.alpha = (const float[]){1, 0};
  arguments.beta = (const float[]){0, 0};
  OK(gemmsmith_problem_create(&problem));
  set(problem, GEMMSMITH_A, GEMMSMITH_C64, "m", EXTENTS(2));
  set(problem, GEMMSMITH_B, GEMMSMITH_C64, "n", EXTENTS(2));
  set(problem, GEMMSMITH_D, GEMMSMITH_C64, "mn", EXTENTS(2, 2));
  OK(gemmsmith_problem_set_triangle(problem, GEMMSMITH_UPPER, 'm', 'n', 1));
  run_with(problem, NULL, arguments);
  CHECK(IS(complex_d, -7, 0, -9, 22) && IS(complex_d + 4, 0, 0, -11, 0));
}

static void triangular_matrix(void) {
  float d[4];
  gemmsmith_problem* problem = product("mk", "kn", "mn");
  OK(gemmsmith_problem_set_triangular(problem, GEMMSMITH_UPPER, 1, 0));
  run_with(problem, options_for(NULL), given(a, b, d));
  CHECK(IS(d, 19, 22, 7, 8));

  problem = product("mk", "kn", "mn");
  OK(gemmsmith_problem_set_triangular(problem, GEMMSMITH_LOWER, 0, 1));
  run_with(problem, options_for(NULL), given(a, d, d));
  CHECK(IS(d, 19, 22, -12.5F, -14.5F));
}

/* The matrix is {0, 1, 3, 2}. */
static void sparse_matrix(void) {
  float d[4];
  gemmsmith_arguments arguments = given(a, b, d);
  gemmsmith_problem* problem = product("mk", "kn", "mn");
  OK(gemmsmith_problem_set_csr(problem, GEMMSMITH_I64, 3));
  arguments.operands[GEMMSMITH_CSR_ROW_OFFSETS] = (const int64_t[]){0, 1, 3};
  arguments.operands[GEMMSMITH_CSR_COLUMN_INDICES] = (const int64_t[]){1, 1, 0};
  run(problem, arguments);
  CHECK(IS(d, 7, 8, 29, 34));
}

/* Four positions read B's first seven at {-1, 2}, {1, 4}, {3, 6} and {5, 8}. */
static void window(void) {
  float d[4];
  gemmsmith_problem* problem = product("t", "p", "p");
  set(problem, GEMMSMITH_B, GEMMSMITH_F32, "p", EXTENTS(7));
  set(problem, GEMMSMITH_D, GEMMSMITH_F32, "p", EXTENTS(4));
  OK(gemmsmith_problem_add_window(problem, GEMMSMITH_B, 'p', 4, 't', 2, 2, 1, 3));
  run(problem, given(a, b, d));
  CHECK(IS(d, 14, 8, 8, 0));
}

static void gate(void) {
  float d[4];
  gemmsmith_problem* problem = product("mk", "gkn", "mn");
  OK(gemmsmith_problem_set_gate(problem, 'g'));
  OK(gemmsmith_problem_set_activation(problem, GEMMSMITH_ACTIVATION_RELU));
  run(problem, given(a, b, d));
  CHECK(IS(d, 19, -44, 129, -200));
}

static void epilogue(void) {
  float d[4];
  float pre[4];
  gemmsmith_arguments arguments = given(a, b, d);
  gemmsmith_problem* problem = product("mk", "kn", "mn");
  OK(gemmsmith_problem_set_epilogue(problem, "pre = acc - shift; d = min(pre, 40) * 2", 2,
                                    (const char*[]){"shift", "pre"}));
  set(problem, GEMMSMITH_EPILOGUE_TENSOR, GEMMSMITH_F32, "n", EXTENTS(2));
  set(problem, GEMMSMITH_EPILOGUE_TENSOR + 1, GEMMSMITH_F32, "mn", EXTENTS(2, 2));
  arguments.operands[GEMMSMITH_EPILOGUE_TENSOR] = b;
  arguments.operands[GEMMSMITH_EPILOGUE_TENSOR + 1] = pre;
  gemmsmith_options* options = options_for("plain");
  OK(gemmsmith_options_set_alignment(options, GEMMSMITH_EPILOGUE_TENSOR, 4));
  OK(gemmsmith_options_set_alignment(options, (gemmsmith_operand)(GEMMSMITH_EPILOGUE_TENSOR + 1), 4));
  run_with(problem, options, arguments);
  CHECK(IS(pre, 14, 16, 38, 44) && IS(d, 28, 32, 76, 80));
}

static void modes_of_compiling(void) {
  for (int jit = GEMMSMITH_JIT_CACHED; jit <= GEMMSMITH_JIT_BUILTIN; ++jit) {
    float d[4] = {0};
    gemmsmith_options* options = options_for("plain");
    OK(gemmsmith_options_set_jit(options, (gemmsmith_jit)jit));
    run_with(product("mk", "kn", "mn"), options, given(a, b, d));
    CHECK(IS(d, 19, 22, 43, 50));
  }

  /* Nothing ever compiles this epilogue, so no cache has its kernel. */
  gemmsmith_problem* problem = product("k", "k", "");
  OK(gemmsmith_problem_set_epilogue(problem, "d = acc * 1.1011", 0, NULL));
  for (int is_default = 0; is_default < 2; ++is_default) {
    gemmsmith_plan* plan = NULL;
    gemmsmith_options* options = options_for("direct,sharing=1x32");
    OK(gemmsmith_options_set_default_jit(options, is_default ? GEMMSMITH_JIT_CACHED : GEMMSMITH_JIT_WAIT));
    if (!is_default) OK(gemmsmith_options_set_jit(options, GEMMSMITH_JIT_CACHED));
    CHECK(gemmsmith_plan_create(handle, problem, options, &plan) == GEMMSMITH_COMPILER_FAILURE);
    gemmsmith_options_destroy(options);
  }
  gemmsmith_problem_destroy(problem);
}

static void measured_time(const char* library) {
  double us = -1;
  gemmsmith_problem* problem = product("mk", "k", "m");
  set(problem, GEMMSMITH_A, GEMMSMITH_F32, "mk", EXTENTS(512, 1024));
  set(problem, GEMMSMITH_B, GEMMSMITH_F32, "k", EXTENTS(1024));
  set(problem, GEMMSMITH_D, GEMMSMITH_F32, "m", EXTENTS(512));
  OK(gemmsmith_handle_get_measured_us(handle, problem, NULL, &us));
  CHECK(us == 0);
  OK(gemmsmith_handle_set_library(handle, library));
  OK(gemmsmith_handle_get_measured_us(handle, problem, NULL, &us));
  CHECK(us == 26.25);
  gemmsmith_problem_destroy(problem);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names. */

/* Each of these declares one routine, in Fortran's form and in that of CBLAS, and calls both. Column-major, X is
 * {1, 3; 2, 4} and Y is {5, 7; 6, 8}. A triangle of the result is the lower one, and that of X the upper one. */
#define BLAS_CALLS(T, Int, fortran_call, cblas_call, c0, c1, c2, c3)    \
  {                                                                     \
    const T x[] = {1, 2, 3, 4}, y[] = {5, 6, 7, 8}, two = 2, three = 3; \
    const Int n = 2;                                                    \
    T c[] = {1, 1, 1, 1};                                               \
    (void)y, (void)three;                                               \
    fortran_call;                                                       \
    CHECK(IS(c, c0, c1, c2, c3));                                       \
    c[0] = c[1] = c[2] = c[3] = 1;                                      \
    cblas_call;                                                         \
    CHECK(IS(c, c0, c1, c2, c3));                                       \
  }
#define GEMM(T, Scalar, pass, Int, fortran, cblas)                                                                 \
  void fortran(const char*, const char*, const Int*, const Int*, const Int*, const void*, const void*, const Int*, \
               const void*, const Int*, const void*, void*, const Int*);                                           \
  void cblas(int, int, int, Int, Int, Int, Scalar, const void*, Int, const void*, Int, Scalar, void*, Int);        \
  BLAS_CALLS(T, Int, fortran("N", "T", &n, &n, &n, &two, x, &n, y, &n, &three, c, &n),                             \
             cblas(102, 111, 112, n, n, n, pass two, x, n, y, n, pass three, c, n), 55, 79, 63, 91)
#define GEMMT(T, Scalar, pass, Int, fortran, cblas)                                                                 \
  void fortran(const char*, const char*, const char*, const Int*, const Int*, const void*, const void*, const Int*, \
               const void*, const Int*, const void*, void*, const Int*);                                            \
  void cblas(int, int, int, int, Int, Int, Scalar, const void*, Int, const void*, Int, Scalar, void*, Int);         \
  BLAS_CALLS(T, Int, fortran("L", "N", "T", &n, &n, &two, x, &n, y, &n, &three, c, &n),                             \
             cblas(102, 122, 111, 112, n, n, pass two, x, n, y, n, pass three, c, n), 55, 79, 1, 91)
#define SYRK(T, Scalar, pass, Int, fortran, cblas)                                                                  \
  void fortran(const char*, const char*, const Int*, const Int*, const void*, const void*, const Int*, const void*, \
               void*, const Int*);                                                                                  \
  void cblas(int, int, int, Int, Int, Scalar, const void*, Int, Scalar, void*, Int);                                \
  BLAS_CALLS(T, Int, fortran("L", "N", &n, &n, &two, x, &n, &three, c, &n),                                         \
             cblas(102, 122, 111, n, n, pass two, x, n, pass three, c, n), 23, 31, 1, 43)
#define TRIANGULAR(T, Scalar, pass, Int, fortran, cblas, top, bottom)                                                \
  void fortran(const char*, const char*, const char*, const char*, const Int*, const Int*, const void*, const void*, \
               const Int*, void*, const Int*);                                                                       \
  void cblas(int, int, int, int, int, Int, Int, Scalar, const void*, Int, void*, Int);                               \
  BLAS_CALLS(T, Int, fortran("L", "U", "N", "N", &n, &n, &two, x, &n, c, &n),                                        \
             cblas(102, 141, 121, 111, 131, n, n, pass two, x, n, c, n), top, bottom, top, bottom)
#define TRMM(...) TRIANGULAR(__VA_ARGS__, 8, 8)
#define TRSM(...) TRIANGULAR(__VA_ARGS__, 0.5F, 0.5F)

#define WIDTHS(ROUTINE, name, ...)                                                                                    \
  {ROUTINE(__VA_ARGS__, int, name##_, cblas_##name)} {ROUTINE(__VA_ARGS__, int64_t, name##_64_, cblas_##name##64_)} { \
    ROUTINE(__VA_ARGS__, int64_t, name##_64_, cblas_##name##_64)                                                      \
  }
#define ROUTINES(letter, ...)                \
  WIDTHS(GEMM, letter##gemm, __VA_ARGS__)    \
  WIDTHS(GEMMT, letter##gemmt, __VA_ARGS__)  \
  WIDTHS(GEMMT, letter##gemmtr, __VA_ARGS__) \
  WIDTHS(SYRK, letter##syrk, __VA_ARGS__)    \
  WIDTHS(TRMM, letter##trmm, __VA_ARGS__)    \
  WIDTHS(TRSM, letter##trsm, __VA_ARGS__)

static void blas(void) {
  ROUTINES(s, float, float, +)
  ROUTINES(d, double, double, +)
  ROUTINES(c, float _Complex, const void*, &)
  ROUTINES(z, double _Complex, const void*, &)
  WIDTHS(SYRK, cherk, float _Complex, float, (float))
  WIDTHS(SYRK, zherk, double _Complex, double, (double))
}
/* NOLINTEND(bugprone-macro-parentheses) */

int main(int count, char** words) {
  CHECK(count == 2);
  OK(gemmsmith_handle_create("host", &handle));
  ragged_groups();
  gather();
  list(0);
  list(1);
  scales();
  packed_weights();
  triangle();
  triangular_matrix();
  sparse_matrix();
  window();
  gate();
  epilogue();
  modes_of_compiling();
  blas();
  measured_time(words[1]);
  gemmsmith_handle_destroy(handle);
  return 0;
}
