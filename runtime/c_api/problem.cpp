// Problems, and the options for planning them.
#include <algorithm>
#include <bit>

#include "generator/model/types.hpp"
#include "generator/model/view.hpp"
#include "runtime/c_api/boundary.hpp"

namespace gs = gemmsmith;
using gs::refuse;
using gs::c_api::create;
using gs::c_api::enumerator;
using gs::c_api::guarded;
using gs::c_api::operand_of;
using gs::c_api::required;

namespace {

static_assert(GEMMSMITH_PACKED_E5M2 + 1 == gs::type_count && int{GEMMSMITH_EPILOGUE_TENSOR} == gs::operand_named);
static_assert(gs::tensor_count <= GEMMSMITH_OPERAND_LIMIT);
static_assert(GEMMSMITH_COMPUTE_SPLIT == static_cast<int>(gs::all_computes.back()));
static_assert(GEMMSMITH_ACTIVATION_SILU == static_cast<int>(gs::all_activations.back()));

/// No kernel gains from more, and it fits an int.
constexpr int64_t max_alignment_bytes = int64_t{1} << 30;

gs::Jit jit_of(gemmsmith_jit jit) { return enumerator<gs::Jit>(jit, GEMMSMITH_JIT_BUILTIN + 1, "gemmsmith_jit"); }

template <class Body>
gemmsmith_status on_options(gemmsmith_options* options, const Body& body) {
  return guarded([&] { body(required(options, "the options object").options); });
}

}  // namespace

gemmsmith_status gemmsmith_problem_create(gemmsmith_problem** problem) {
  return create(problem, [](gemmsmith_problem& /*made*/) {});
}

void gemmsmith_problem_destroy(gemmsmith_problem* problem) { delete problem; }

gemmsmith_status gemmsmith_problem_set_tensor(gemmsmith_problem* problem, gemmsmith_operand operand,
                                              gemmsmith_type type, int rank, const int32_t* labels,
                                              const int64_t* extents, const int64_t* strides) {
  return guarded([&] {
    const std::string name(gs::name_of(operand_of(operand)));
    if (rank < 0 || rank > gs::max_tensor_rank) {
      refuse(name + " has " + std::to_string(rank) + " indices; from 0 to " + std::to_string(gs::max_tensor_rank) +
             " are allowed");
    }
    if (rank > 0 && (labels == nullptr || extents == nullptr)) refuse("the labels or extents of " + name + " are null");

    gemmsmith_problem::Tensor stated;
    stated.extents.assign(extents, extents + rank);
    stated.tensor.type = enumerator<gs::Type>(type, gs::type_count, "gemmsmith_type");
    stated.tensor.labels.assign(labels, labels + rank);
    if (strides != nullptr) {
      stated.tensor.strides.assign(strides, strides + rank);
    } else {
      std::vector<gs::i64> stored = stated.extents;
      if (rank > 0 && is_packed(stated.tensor.type)) stored.back() = gemmsmith_packed_row_bytes(type, stored.back());
      stated.tensor.strides = gs::packed_strides(stored);
    }
    required(problem, "the problem").tensors[operand_of(operand)] = std::move(stated);
  });
}

gemmsmith_status gemmsmith_problem_set_conjugate(gemmsmith_problem* problem, gemmsmith_operand operand, int conjugate) {
  return guarded([&] {
    if (operand_of(operand) > gs::operand_b && conjugate != 0) refuse("only A and B can be conjugated");
    gemmsmith_problem& stated = required(problem, "the problem");
    if (operand <= GEMMSMITH_B) stated.conjugate[operand] = conjugate != 0;
  });
}

gemmsmith_status gemmsmith_problem_set_compute(gemmsmith_problem* problem, gemmsmith_compute compute) {
  return guarded([&] {
    required(problem, "the problem").rest.compute =
        enumerator<gs::Compute>(compute, gs::all_computes.size(), "gemmsmith_compute");
  });
}

gemmsmith_status gemmsmith_problem_set_activation(gemmsmith_problem* problem, gemmsmith_activation activation) {
  return guarded([&] {
    required(problem, "the problem").rest.activation =
        enumerator<gs::Activation>(activation, gs::all_activations.size(), "gemmsmith_activation");
  });
}

gemmsmith_status gemmsmith_problem_set_scaled(gemmsmith_problem* problem, int scaled) {
  return guarded([&] { required(problem, "the problem").rest.scaled = scaled != 0; });
}

gemmsmith_status gemmsmith_problem_set_device_scalars(gemmsmith_problem* problem, int device_scalars) {
  return guarded([&] { required(problem, "the problem").rest.device_scalars = device_scalars != 0; });
}

gemmsmith_status gemmsmith_problem_set_pointer_batch(gemmsmith_problem* problem, int32_t label) {
  return guarded([&] { required(problem, "the problem").rest.pointer_batch = label; });
}

gemmsmith_status gemmsmith_problem_check(const gemmsmith_problem* problem) {
  return guarded([&] { static_cast<void>(required(problem, "the problem").checked()); });
}

gemmsmith_status gemmsmith_options_create(gemmsmith_options** options) {
  return create(options, [](gemmsmith_options& /*made*/) {});
}

void gemmsmith_options_destroy(gemmsmith_options* options) { delete options; }

gemmsmith_status gemmsmith_options_set_alignment(gemmsmith_options* options, gemmsmith_operand operand, int64_t bytes) {
  return on_options(options, [&](gs::Options& chosen) {
    if (bytes <= 0 || !std::has_single_bit(static_cast<uint64_t>(bytes))) {
      refuse("an alignment of " + std::to_string(bytes) + " bytes is not a power of two");
    }
    chosen.conditions.alignment_bytes[operand_of(operand)] = static_cast<int>(std::min(bytes, max_alignment_bytes));
  });
}

gemmsmith_status gemmsmith_options_set_workspace_limit(gemmsmith_options* options, int64_t bytes) {
  return on_options(options, [&](gs::Options& chosen) {
    if (bytes < 0) refuse("a workspace limit of " + std::to_string(bytes) + " bytes is negative");
    chosen.conditions.workspace_limit_bytes = bytes;
  });
}

gemmsmith_status gemmsmith_options_set_solution(gemmsmith_options* options, const char* solution) {
  return on_options(options, [&](gs::Options& chosen) { chosen.solution = solution == nullptr ? "" : solution; });
}

gemmsmith_status gemmsmith_options_set_expect_beta(gemmsmith_options* options, int expect_beta) {
  return on_options(options, [&](gs::Options& chosen) { chosen.conditions.expect_beta = expect_beta != 0; });
}

gemmsmith_status gemmsmith_options_set_jit(gemmsmith_options* options, gemmsmith_jit jit) {
  return on_options(options, [&](gs::Options& chosen) { chosen.jit = jit_of(jit); });
}

gemmsmith_status gemmsmith_options_set_default_jit(gemmsmith_options* options, gemmsmith_jit jit) {
  return on_options(options, [&](gs::Options& chosen) { chosen.default_jit = jit_of(jit); });
}

gemmsmith_status gemmsmith_options_set_list_variations(gemmsmith_options* options, int list_variations) {
  return on_options(options, [&](gs::Options& chosen) { chosen.list_variations = list_variations != 0; });
}
