#include "runtime/frontends/gemm/gemm.hpp"

#include <algorithm>
#include <cstdio>

#include "generator/support/environment.hpp"

namespace gemmsmith::gemm {
namespace {

constexpr std::array operands{GEMMSMITH_A, GEMMSMITH_B, GEMMSMITH_C, GEMMSMITH_D};

struct TypeFacts {
  const char* name;
  int bytes;
  gemmsmith_type scalar_type;
};

const TypeFacts& facts_of(gemmsmith_type type) {
  static constexpr std::array<TypeFacts, 10> facts{{{"f16", 2, GEMMSMITH_F32},
                                                    {"bf16", 2, GEMMSMITH_F32},
                                                    {"f32", 4, GEMMSMITH_F32},
                                                    {"f64", 8, GEMMSMITH_F64},
                                                    {"c64", 8, GEMMSMITH_C64},
                                                    {"c128", 16, GEMMSMITH_C128},
                                                    {"i8", 1, GEMMSMITH_I32},
                                                    {"i32", 4, GEMMSMITH_I32},
                                                    {"e4m3", 1, GEMMSMITH_F32},
                                                    {"e5m2", 1, GEMMSMITH_F32}}};
  return facts.at(type);
}

bool environment_permits_split() {
  const std::string word = environment_word("GEMMSMITH_BLAS_COMPUTE");
  if (!word.empty() && word != "standard" && word != "split") {
    std::fprintf(stderr, "gemmsmith: GEMMSMITH_BLAS_COMPUTE is '%s', not standard or split, and is ignored\n",
                 word.c_str());
  }
  return word == "split";
}

std::string describe_structure(const Gemm& gemm) {
  if (gemm.structure == Structure::none) return "";
  constexpr std::array names{"", "-triangle", "-hermitian", "-trmm", "-trsm"};
  return std::string(gemm.is_unit != 0 ? " unit-" : " ") + (gemm.is_upper != 0 ? "upper" : "lower") +
         names.at(static_cast<std::size_t>(gemm.structure));
}

}  // namespace

Gemm triangular_gemm(const Triangular& form, i64 m, i64 n, Matrix a, Matrix b, Matrix d) {
  if (form.is_right) {
    std::swap(m, n);
    for (Matrix* matrix : {&a, &b, &d}) std::swap(matrix->row_stride, matrix->column_stride);
  }
  const bool is_flipped = transposes(form.operation) != form.is_right;
  return {.m = m,
          .n = n,
          .k = m,
          .matrices = {a, b, d, d},
          .structure = form.solves ? Structure::triangular_solve : Structure::triangular_product,
          .is_upper = form.is_upper != is_flipped,
          .is_unit = form.is_unit};
}

int bytes_of(gemmsmith_type type) { return facts_of(type).bytes; }

const char* name_of(gemmsmith_type type) { return facts_of(type).name; }

gemmsmith_type scalar_type_of(gemmsmith_type type) { return facts_of(type).scalar_type; }

void permit_split(Gemm& gemm) {
  static const bool is_permitted = environment_permits_split();
  if (is_permitted && gemm.compute == GEMMSMITH_COMPUTE_STANDARD && gemm.structure == Structure::none &&
      is_blas_type(gemm.matrices[GEMMSMITH_A].type)) {
    gemm.compute = GEMMSMITH_COMPUTE_SPLIT;
  }
}

bool gains_by_split(const Gemm& gemm) {
  constexpr double least_order = 2048;
  constexpr i64 least_extent = 512;  // a thinner product spends its time on cutting up the operands
  return gemm.compute == GEMMSMITH_COMPUTE_SPLIT && std::min({gemm.m, gemm.n, gemm.k}) >= least_extent &&
         gemm.batch * flops_of(gemm.matrices[GEMMSMITH_A].type, gemm.m, gemm.n, gemm.k) >=
             flops_of(GEMMSMITH_F64, least_order, least_order, least_order);
}

api::Problem problem_of(const Gemm& gemm) {
  api::Problem problem;
  for (const gemmsmith_operand operand : operands) {
    const Matrix& matrix = gemm.matrices[operand];
    const bool is_a = operand == GEMMSMITH_A;
    const bool is_b = operand == GEMMSMITH_B;
    problem.set_tensor(operand, matrix.type, {is_b ? 'k' : 'm', is_a ? 'k' : 'n', 'b'},
                       {is_b ? gemm.k : gemm.m, is_a ? gemm.k : gemm.n, gemm.batch},
                       {matrix.row_stride, matrix.column_stride, matrix.batch_stride});
    if (matrix.conjugate != 0) problem.set_conjugate(operand);
  }
  if (gemm.has_bias != 0) {
    problem.set_tensor(GEMMSMITH_BIAS, gemm.bias.type, {'m', 'b'}, {gemm.m, gemm.batch},
                       {gemm.bias.row_stride, gemm.bias.batch_stride});
  }
  if (gemm.pointer_batch != 0) problem.set_pointer_batch('b');
  const gemmsmith_uplo uplo = gemm.is_upper != 0 ? GEMMSMITH_UPPER : GEMMSMITH_LOWER;
  if (gemm.has_triangular_a()) {
    problem.set_triangular(uplo, gemm.is_unit != 0, gemm.structure == Structure::triangular_solve);
  } else if (gemm.structure != Structure::none) {
    problem.set_triangle(uplo, 'm', 'n', gemm.structure == Structure::hermitian_triangle);
  }
  problem.set_compute(gemm.compute).set_activation(gemm.activation);
  problem.set_scaled(gemm.scaled != 0).set_device_scalars(gemm.device_scalars != 0);
  return problem;
}

api::Options options_of(const Gemm& gemm) {
  api::Options options;
  for (const gemmsmith_operand operand : operands) {
    options.set_alignment(operand, gemm.matrices[operand].alignment_bytes);
  }
  if (gemm.has_bias != 0) options.set_alignment(GEMMSMITH_BIAS, gemm.bias.alignment_bytes);
  options.set_expect_beta(gemm.reads_c != 0);
  options.set_default_jit(gains_by_split(gemm) ? GEMMSMITH_JIT_WAIT : GEMMSMITH_JIT_BUILTIN);
  return options;
}

api::Plan ready_plan(const api::Handle& handle, const api::Problem& problem, api::Options options) {
  constexpr double most_plain_us = 5;  // it is then mostly launch, as any other kernel would be
  try {
    api::Plan plan(handle, problem, options.set_default_jit(GEMMSMITH_JIT_CACHED));
    if (std::string_view(plan.info().solution) != "plain" || plan.info().predicted_us <= most_plain_us) return plan;
  } catch (const api::Error& error) {
    // With no mode named nothing was compiled, so this only says that a kernel is missing.
    if (error.status() != GEMMSMITH_COMPILER_FAILURE || !environment_text("GEMMSMITH_JIT").empty()) throw;
  }
  throw api::Error(GEMMSMITH_UNSUPPORTED, "no quick kernel for it is at hand; GEMMSMITH_JIT=wait compiles one");
}

std::string describe(const Gemm& gemm) {
  using std::to_string;
  std::string text = to_string(gemm.m) + "x" + to_string(gemm.n) + "x" + to_string(gemm.k);
  if (gemm.batch != 1) text += "x" + to_string(gemm.batch);
  for (const gemmsmith_operand operand : operands) {
    if (operand == GEMMSMITH_C && gemm.reads_c == 0) continue;
    const Matrix& matrix = gemm.matrices[operand];
    text += std::string(" ") + "ABCD"[operand] + "=" + name_of(matrix.type) + "[" + to_string(matrix.row_stride) + "," +
            to_string(matrix.column_stride) + (gemm.batch != 1 ? "," + to_string(matrix.batch_stride) : "") + "]";
    if (matrix.alignment_bytes < full_alignment_bytes) text += "@" + to_string(matrix.alignment_bytes);
  }
  text += describe_structure(gemm) + std::array{"", " tf32", " split"}.at(gemm.compute);
  if (gemm.pointer_batch != 0) text += " pointers";
  if (gemm.device_scalars != 0) text += " device-scalars";
  if (gemm.scaled != 0) text += " scaled";
  if (gemm.has_bias != 0) text += " bias";
  return text + std::array{"", " relu", " gelu", " silu"}.at(gemm.activation);
}

bool is_logging() {
  static const bool logging = environment_switch("GEMMSMITH_LOG", false);
  return logging;
}

}  // namespace gemmsmith::gemm
