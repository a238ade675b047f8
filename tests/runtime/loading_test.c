/* Loading the library starts no thread and no driver, it can be loaded, used and closed at will, and a child uses it
 * after a fork and again as it exits. Being C, this also holds the header to that language. */
#include <dirent.h>
#include <dlfcn.h>
#include <gemmsmith/gemmsmith.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition)
#define FUNCTION(name) __extension__((__typeof__(&(name)))dlsym(library, #name))
#define CALL(name, ...) REQUIRE(FUNCTION(name)(__VA_ARGS__) == 0)

static void* library;
static gemmsmith_handle* handle;
static gemmsmith_problem* problem;
static gemmsmith_options* options;
static gemmsmith_plan* plan;
static gemmsmith_explanation* explanation;

static void require(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", condition);
  _exit(1);
}

static int thread_count(void) {
  DIR* tasks = opendir("/proc/self/task");
  int entries = 0;
  while (readdir(tasks) != NULL) ++entries;
  closedir(tasks);
  return entries - 2;
}

static void compute_a_dot(void) {
  const int32_t labels[] = {'k'};
  const int64_t extents[] = {3};
  const float a[] = {1, 2, 3};
  const float alpha = 2;
  const float beta = 0;
  float d = 0;

  CALL(gemmsmith_handle_create, "host", &handle);
  CALL(gemmsmith_problem_create, &problem);
  CALL(gemmsmith_problem_set_tensor, problem, GEMMSMITH_A, GEMMSMITH_F32, 1, labels, extents, NULL);
  CALL(gemmsmith_problem_set_tensor, problem, GEMMSMITH_B, GEMMSMITH_F32, 1, labels, extents, NULL);
  CALL(gemmsmith_problem_set_tensor, problem, GEMMSMITH_D, GEMMSMITH_F32, 0, NULL, NULL, NULL);
  CALL(gemmsmith_options_create, &options);
  for (int operand = GEMMSMITH_A; operand <= GEMMSMITH_D; ++operand) {
    CALL(gemmsmith_options_set_alignment, options, (gemmsmith_operand)operand, sizeof(float));
  }
  CALL(gemmsmith_plan_create, handle, problem, options, &plan);
  CALL(gemmsmith_plan_execute, plan, &alpha, a, a, &beta, NULL, &d, NULL, 0, NULL);
  REQUIRE(d == 28);

  /* That plan has a built-in kernel. This writes a kernel's source, which the library remembers. */
  CALL(gemmsmith_options_set_solution, options, "direct,sharing=1x4");
  CALL(gemmsmith_explanation_create, handle, problem, options, &explanation);
}

static void destroy_all(void) {
  FUNCTION(gemmsmith_handle_destroy)(handle);
  FUNCTION(gemmsmith_problem_destroy)(problem);
  FUNCTION(gemmsmith_options_destroy)(options);
  FUNCTION(gemmsmith_plan_destroy)(plan);
  FUNCTION(gemmsmith_explanation_destroy)(explanation);
}

/* It is registered before the library is loaded, and so runs after the library's own static destructors. */
static void compute_at_exit(void) {
  if (library == NULL) return;
  destroy_all();
  compute_a_dot();
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  atexit(compute_at_exit);
  for (int i = 0; i < 20; ++i) {
    library = dlopen(argv[1], RTLD_NOW);
    REQUIRE(library != NULL);
    if (i % 2 == 1) {
      compute_a_dot();
      destroy_all();
    }
    REQUIRE(dlclose(library) == 0);
  }

  library = dlopen(argv[1], RTLD_NOW);
  REQUIRE(thread_count() == 1);
  REQUIRE(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) == NULL);
  REQUIRE(dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD) == NULL);

  const pid_t child = fork();
  compute_a_dot();
  if (child == 0) return 0;
  int status = 1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);

  /* With its objects still alive, as programs leave them. */
  REQUIRE(dlclose(library) == 0);
  library = NULL;
  return 0;
}
