// A C++17 program of version 1.1, which calls every method that this added to the wrapper, on the host device. Its
// argument is the folder of this release's library.
#include <array>
#include <cstdio>
#include <gemmsmith/gemmsmith.hpp>

namespace {

namespace api = gemmsmith::api;
using Matrix = std::array<float, 4>;
using Labels = std::vector<std::int32_t>;
using Operands = std::vector<std::pair<gemmsmith_operand, const void*>>;

// Row-major, A * B is {19, 22, 43, 50}. B has a second matrix, for a second group or the other half of a gate.
alignas(16) constexpr Matrix a{1, 2, 3, 4};
alignas(16) constexpr std::array<float, 8> b{5, 6, 7, 8, 1, 0, 0, -1};
constexpr float zero = 0;
constexpr float one = 1;

void require(bool holds, const char* subject) {
  if (!holds) throw std::logic_error(std::string(subject) + " no longer works");
}

// Every extent is 2.
api::Problem product(const Labels& of_a = {'m', 'k'}, const Labels& of_b = {'k', 'n'},
                     const Labels& of_d = {'m', 'n'}) {
  api::Problem problem;
  for (const auto& [operand, labels] : {std::pair(GEMMSMITH_A, of_a), {GEMMSMITH_B, of_b}, {GEMMSMITH_D, of_d}}) {
    problem.set_tensor(operand, GEMMSMITH_F32, labels, std::vector<std::int64_t>(labels.size(), 2));
  }
  return problem;
}

Matrix result(const api::Handle& handle, const api::Problem& problem, const Operands& operands = {},
              const char* solution = "plain") {
  alignas(16) Matrix d{};
  gemmsmith_arguments arguments{};
  arguments.alpha = &one;
  arguments.a = a.data();
  arguments.b = b.data();
  arguments.beta = &zero;
  arguments.d = d.data();
  for (const auto& [operand, pointer] : operands) arguments.operands[operand] = pointer;
  api::Options options;
  options.set_default_jit(GEMMSMITH_JIT_CACHED).set_jit(GEMMSMITH_JIT_WAIT).set_solution(solution);
  api::Plan(handle, problem, options).execute(arguments);
  return d;
}

void operations(const api::Handle& handle) {
  const std::array<std::int32_t, 3> counts{0, 1, 2};
  const Labels two_matrices{'g', 'k', 'n'};
  api::Problem ragged = product({'m', 'k'}, two_matrices);
  ragged.set_ragged('m').set_tensor(GEMMSMITH_GROUP_ENDS, GEMMSMITH_I32, {'g'}, {2});
  require(result(handle, ragged, {{GEMMSMITH_GROUP_ENDS, &counts[1]}}) == Matrix{19, 22, 3, -4}, "ragged groups");
  require(result(handle, product({'m', 'k'}, two_matrices).set_gate('g')) == Matrix{19, -44, 129, -200}, "a gate");

  require(result(handle, product().set_triangle(GEMMSMITH_LOWER, 'm', 'n')) == Matrix{19, 0, 43, 50}, "a triangle");
  require(result(handle, product().set_triangle(GEMMSMITH_UPPER, 'm', 'n', false)) == Matrix{19, 22, 0, 50},
          "the other triangle");
  require(result(handle, product().set_triangular(GEMMSMITH_UPPER, true, false), {}, "") == Matrix{19, 22, 7, 8},
          "a triangular matrix");

  const Operands csr{{GEMMSMITH_CSR_ROW_OFFSETS, counts.data()}, {GEMMSMITH_CSR_COLUMN_INDICES, counts.data()}};
  require(result(handle, product().set_csr(GEMMSMITH_I32, 2), csr) == Matrix{5, 6, 14, 16}, "a CSR matrix");
}

void windows(const api::Handle& handle) {
  const auto filter = [] {
    api::Problem problem = product({'t'}, {'p'}, {'p'});
    problem.set_tensor(GEMMSMITH_B, GEMMSMITH_F32, {'p'}, {7}).set_tensor(GEMMSMITH_D, GEMMSMITH_F32, {'p'}, {4});
    return problem;
  };
  require(result(handle, filter().add_window(GEMMSMITH_B, 'p', 4, 't', 2)) == Matrix{17, 20, 23, 10}, "a window");
  require(result(handle, filter().add_window(GEMMSMITH_B, 'p', 4, 't', 2, 2, 1, 3)) == Matrix{14, 8, 8, 0},
          "a window's stride, padding and dilation");
}

void epilogues(const api::Handle& handle) {
  static_assert(api::epilogue_tensor(0) == GEMMSMITH_EPILOGUE_TENSOR);
  require(result(handle, product().set_epilogue("d = acc + 1")) == Matrix{20, 23, 44, 51}, "an epilogue");

  alignas(16) Matrix pre{};
  api::Problem problem = product();
  problem.set_epilogue("pre = acc - shift; d = -pre", {"shift", "pre"})
      .set_tensor(api::epilogue_tensor(0), GEMMSMITH_F32, {'n'}, {2})
      .set_tensor(api::epilogue_tensor(1), GEMMSMITH_F32, {'m', 'n'}, {2, 2});
  const Matrix d =
      result(handle, problem, {{api::epilogue_tensor(0), b.data()}, {api::epilogue_tensor(1), pre.data()}});
  require(d == Matrix{-14, -16, -38, -44} && pre == Matrix{14, 16, 38, 44}, "an epilogue's tensors");
}

void list(const api::Handle& handle) {
  const std::array<std::int64_t, 2> extents{2, 2};
  const std::array<std::int64_t, 2> transposed{1, 2};
  api::Problem problem = product();
  problem.set_members(GEMMSMITH_A, 1, extents.data()).set_members(GEMMSMITH_B, 1, extents.data());
  problem.set_members(GEMMSMITH_D, 1, extents.data(), transposed.data())
      .set_device_pointers(false)
      .set_device_pointers();
  Matrix d{};
  std::array<const float*, 3> pointers{a.data(), b.data(), d.data()};
  api::Plan(handle, problem, api::Options().set_solution("builtin"))
      .execute(&one, pointers.data(), &pointers[1], &zero, nullptr, &pointers[2]);
  require(d == Matrix{19, 43, 22, 50}, "a list");
}

void packing() {
  const std::array<std::int8_t, 3> weights{-8, 7, 1};
  std::array<std::uint8_t, 64> packed{};
  api::pack_weights(GEMMSMITH_PACKED_I4, 1, 3, weights.data(), packed.data());
  require(packed[0] == 0 && packed[2] == 15 && packed[16] == 9, "packing weights");
}

void measured_time(api::Handle& handle, const char* library) {
  api::Problem problem;
  problem.set_tensor(GEMMSMITH_A, GEMMSMITH_BF16, {'m', 'k'}, {512, 1024})
      .set_tensor(GEMMSMITH_B, GEMMSMITH_BF16, {'g', 'n', 'k'}, {4, 256, 1024})
      .set_tensor(GEMMSMITH_D, GEMMSMITH_BF16, {'m', 'n'}, {512, 256})
      .set_tensor(GEMMSMITH_GROUP_ENDS, GEMMSMITH_I32, {'g'}, {4})
      .set_ragged('m');
  require(api::measured_us(handle, problem) == 0, "looking for a time with no library");
  handle.set_library(library);
  require(api::measured_us(handle, problem) == 7.25, "a measured time");
}

}  // namespace

int main(int count, char** words) {
  try {
    require(count == 2, "the command line");
    api::Handle handle("host");
    operations(handle);
    windows(handle);
    epilogues(handle);
    list(handle);
    packing();
    measured_time(handle, words[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
