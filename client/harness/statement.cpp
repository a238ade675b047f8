// A case as a program would state it to the public API.
#include "client/harness/geometry.hpp"
#include "client/harness/harness.hpp"

namespace gemmsmith::harness {
namespace {

// The C API numbers its types, operands and compute modes as the model does.
static_assert(static_cast<int>(Type::packed_e5m2) == GEMMSMITH_PACKED_E5M2 &&
              static_cast<int>(operand_named) == GEMMSMITH_EPILOGUE_TENSOR &&
              static_cast<int>(Uplo::upper) == GEMMSMITH_UPPER &&
              static_cast<int>(Compute::split) == GEMMSMITH_COMPUTE_SPLIT);

void state_members(const Problem& problem, const Members& members, api::Problem& stated) {
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    const std::vector<Label>& labels = problem.tensors[operand].labels;
    std::vector<i64> extents(members.count * labels.size());
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const i64 place = std::distance(problem.extents.begin(), problem.extents.find(labels[i]));
      for (i64 member = 0; member < members.count; ++member) {
        extents[member * labels.size() + i] = members.extents[member * problem.extents.size() + place];
      }
    }
    stated.set_members(static_cast<gemmsmith_operand>(operand), members.count, extents.data(),
                       members.strides[operand].data());
  }
  stated.set_device_pointers(members.device_pointers);
}

void state_structure(const Problem& problem, api::Problem& stated) {
  const auto& [ragged, gate, triangle, triangular, nonzeros, windows, members] = problem.structure;
  if (ragged) stated.set_ragged(*ragged);
  if (gate) stated.set_gate(*gate);
  if (triangle) {
    stated.set_triangle(static_cast<gemmsmith_uplo>(triangle->uplo), triangle->row, triangle->column,
                        triangle->hermitian);
  }
  if (triangular) {
    stated.set_triangular(static_cast<gemmsmith_uplo>(triangular->uplo), triangular->unit, triangular->solves);
  }
  if (nonzeros) stated.set_csr(static_cast<gemmsmith_type>(problem.tensor(operand_row_starts).type), *nonzeros);
  for (const Window& window : windows) {
    stated.add_window(static_cast<gemmsmith_operand>(window.operand), window.position,
                      problem.extents.at(window.position), window.tap, problem.extents.at(window.tap), window.stride,
                      window.padding, window.dilation);
  }
  if (members) state_members(problem, *members, stated);
}

}  // namespace

api::Problem api_problem(const Problem& problem) {
  api::Problem stated;
  for (const Operand operand : all_tensors) {
    if (!problem.has(operand) || operand == operand_row_starts || operand == operand_columns) continue;
    Tensor tensor = problem.tensor(operand);
    // The library is not told where the pointers of a batch point.
    for (std::size_t i = 0; operand < operand_count && i < tensor.labels.size(); ++i) {
      if (tensor.labels[i] == problem.pointer_batch) tensor.strides[i] = 0;
    }
    const auto which = static_cast<gemmsmith_operand>(operand);
    std::vector<i64> extents(tensor.labels.size());
    for (std::size_t i = 0; i < extents.size(); ++i) extents[i] = problem.own_extent(operand, i);
    stated.set_tensor(which, static_cast<gemmsmith_type>(tensor.type), tensor.labels, extents, tensor.strides);
    if (tensor.conjugate) stated.set_conjugate(which);
  }
  stated.set_compute(static_cast<gemmsmith_compute>(problem.compute));
  stated.set_activation(static_cast<gemmsmith_activation>(problem.activation));
  stated.set_scaled(problem.scaled).set_device_scalars(problem.device_scalars);
  if (problem.pointer_batch) stated.set_pointer_batch(*problem.pointer_batch);
  if (problem.epilogue) stated.set_epilogue(problem.epilogue->text, problem.epilogue->names);
  state_structure(problem, stated);
  return stated;
}

api::Options plan_options(const client::Case& the_case, i64 workspace_limit_bytes) {
  api::Options options;
  for (const Operand operand : all_tensors) {
    options.set_alignment(static_cast<gemmsmith_operand>(operand), alignment_of(the_case, operand));
  }
  options.set_expect_beta(the_case.beta != 0.0).set_workspace_limit(workspace_limit_bytes);
  return options;
}

}  // namespace gemmsmith::harness
