#include "runtime/frontends/cublas/task.hpp"

namespace gemmsmith::cublas {
namespace {

constexpr std::array inputs{GEMMSMITH_A, GEMMSMITH_B};

gemmsmith_operand scales_of(gemmsmith_operand input) {
  return input == GEMMSMITH_A ? GEMMSMITH_SCALES_A : GEMMSMITH_SCALES_B;
}

void add_scales(api::Problem& problem, const gemm::Gemm& gemm, gemmsmith_operand input, Scaling scaling) {
  const auto blocks_in = [](i64 extent, i64 block) { return (extent + block - 1) / block; };
  const std::int32_t label = input == GEMMSMITH_A ? +'m' : +'n';
  const i64 lines = input == GEMMSMITH_A ? gemm.m : gemm.n;
  const i64 segments = blocks_in(gemm.k, 128);
  const gemmsmith_operand scales = scales_of(input);
  if (scaling == Scaling::lines) problem.set_tensor(scales, GEMMSMITH_F32, {label}, {lines});
  if (scaling == Scaling::segments) problem.set_tensor(scales, GEMMSMITH_F32, {'k', label}, {segments, lines});
  if (scaling == Scaling::blocks) {
    problem.set_tensor(scales, GEMMSMITH_F32, {label, 'k'}, {blocks_in(lines, 128), segments},
                       {4 * blocks_in(segments, 4), 1});
  }
}

/// An expression takes the place of the bias and the activation.
api::Problem problem_with_second_output(gemm::Gemm gemm, const gemm::Matrix& output) {
  const bool has_bias = std::exchange(gemm.has_bias, 0) != 0;
  gemm.activation = GEMMSMITH_ACTIVATION_NONE;
  api::Problem problem = problem_of(gemm);
  problem.set_tensor(Task::second_output, output.type, {'m', 'n', 'b'}, {gemm.m, gemm.n, gemm.batch},
                     {output.row_stride, output.column_stride, output.batch_stride});
  if (has_bias) {
    problem.set_tensor(Task::named_bias, gemm.bias.type, {'m', 'b'}, {gemm.m, gemm.batch},
                       {gemm.bias.row_stride, gemm.bias.batch_stride});
    problem.set_epilogue("pre = acc + bias; d = gelu_tanh(pre)", {"pre", "bias"});
  } else {
    problem.set_epilogue("pre = acc; d = gelu_tanh(pre)", {"pre"});
  }
  return problem;
}

i64 count_members(const Task& task) {
  i64 count = 0;
  for (const Group& group : task.groups) count += group.count;
  return count;
}

api::Problem list_of(const Task& task) {
  api::Problem problem;
  for (const gemmsmith_operand operand : {GEMMSMITH_A, GEMMSMITH_B, GEMMSMITH_D}) {
    const bool is_a = operand == GEMMSMITH_A;
    const bool is_b = operand == GEMMSMITH_B;
    std::vector<i64> extents;
    std::vector<i64> strides;
    for (const Group& group : task.groups) {
      const auto [row_stride, column_stride] = group.strides[std::min(operand, GEMMSMITH_C)];
      for (i64 member = 0; member < group.count; ++member) {
        extents.insert(extents.end(), {is_b ? group.k : group.m, is_a ? group.k : group.n});
        strides.insert(strides.end(), {row_stride, column_stride});
      }
    }
    const gemm::Matrix& matrix = task.gemm.matrices[operand];
    problem.set_tensor(operand, matrix.type, {is_b ? 'k' : 'm', is_a ? 'k' : 'n'}, {extents[0], extents[1]},
                       {strides[0], strides[1]});
    problem.set_members(operand, count_members(task), extents.data(), strides.data());
    if (matrix.conjugate != 0) problem.set_conjugate(operand);
  }
  problem.set_device_pointers().set_compute(task.gemm.compute);
  return problem;
}

}  // namespace

std::size_t TaskHash::operator()(const Task& task) const {
  const std::size_t hash = gemm::GemmHash()(task.gemm);
  if (task.groups.empty()) return hash;
  const std::string_view bytes(reinterpret_cast<const char*>(task.groups.data()), task.groups.size() * sizeof(Group));
  return hash ^ std::hash<std::string_view>()(bytes);
}

api::Problem problem_of(const Task& task) {
  if (!task.groups.empty()) return list_of(task);
  api::Problem problem =
      task.before_gelu ? problem_with_second_output(task.gemm, *task.before_gelu) : problem_of(task.gemm);
  for (const gemmsmith_operand input : inputs) add_scales(problem, task.gemm, input, task.scalings[input]);
  return problem;
}

api::Options options_of(const Task& task) {
  api::Options options = options_of(task.gemm);
  if (task.before_gelu) {
    options.set_alignment(Task::second_output, task.before_gelu->alignment_bytes);
    options.set_alignment(Task::named_bias, task.gemm.bias.alignment_bytes);
  }
  return options;
}

std::string describe(const Task& task) {
  std::string text = describe(task.gemm);
  for (const gemmsmith_operand input : inputs) {
    constexpr std::array names{"", "-scales=vector", "-scales=1x128", "-scales=128x128"};
    if (task.scalings[input] == Scaling::none) continue;
    text += std::string(" ") + "AB"[input] + names.at(static_cast<std::size_t>(task.scalings[input]));
  }
  if (task.before_gelu) text += std::string(" aux=") + gemm::name_of(task.before_gelu->type);
  return task.groups.empty() ? text : "a list of " + std::to_string(count_members(task)) + " from " + text;
}

}  // namespace gemmsmith::cublas
