// The rules of docs/operations.md and docs/epilogues.md.
#include <fmt/format.h>

#include <set>

#include "generator/kernels/packing.hpp"
#include "generator/model/check.hpp"
#include "generator/model/lowering.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

/// Keeps a window's arithmetic, and its offsets, far from overflow.
constexpr i64 max_window_reach = i64{1} << 40;

/// The rules of one part of a problem.
class Rules {
 public:
  Rules(const Problem& problem, ProblemError::Part part, std::optional<Operand> operand = std::nullopt)
      : problem_(problem), part_(part), operand_(operand) {}

  template <class... Values>
  void require(bool holds, fmt::format_string<Values...> message, Values&&... values) const {
    if (!holds) fail(ErrorKind::invalid_argument, fmt::format(message, std::forward<Values>(values)...));
  }

  void support(bool holds, const std::string& message) const {
    if (!holds) fail(ErrorKind::unsupported, message);
  }

  [[noreturn]] void fail(ErrorKind kind, const std::string& message) const {
    throw ProblemError(kind, part_, operand_, message);
  }

  [[nodiscard]] i64 count(Operand operand, Label label) const {
    return std::ranges::count(problem_.tensor(operand).labels, label);
  }

  [[nodiscard]] bool has_its_type(Operand operand) const {
    return std::ranges::count(role_table[operand].types, problem_.tensor(operand).type) > 0;
  }

  void require_indices(Operand operand) const {
    require(problem_.has(operand), "{} must be given too", name_of(operand));
    require(problem_.tensor(operand).labels.size() == 1 && has_its_type(operand), "{} must be {}, with one index",
            name_of(operand), names_of(role_table[operand].types));
  }

 private:
  const Problem& problem_;
  ProblemError::Part part_;
  std::optional<Operand> operand_;
};

using Topic = ProblemError::Part;

bool is_gathered(const Problem& problem, Operand input, Label label) {
  return problem.label_of(indices_of(input)) == label;
}

bool is_position(const Problem& problem, Operand input, Label label) {
  return std::ranges::any_of(problem.structure.windows,
                             [&](const Window& w) { return w.operand == input && w.position == label; });
}

void check_own_extents(const Problem& problem, Operand operand) {
  const Tensor& tensor = problem.tensor(operand);
  for (std::size_t i = 0; i < tensor.own_extents.size(); ++i) {
    const Label label = tensor.labels[i];
    const bool is_free = operand <= operand_b
                             ? is_gathered(problem, operand, label) || is_position(problem, operand, label)
                             : has_own_extents(operand);
    Rules(problem, Topic::extents, operand)
        .require(is_free || tensor.own_extents[i] == problem.extents.at(label),
                 "index '{}' has two extents: {}, then {} in {}", label_text(label), problem.extents.at(label),
                 tensor.own_extents[i], name_of(operand));
  }
}

void check_blocks(const Problem& problem, Operand input, Operand operand) {
  const Rules rules(problem, Topic::scales, operand);
  const Role& role = role_table[operand];
  const Tensor& tensor = problem.tensor(operand);
  const std::string_view noun = role.key.substr(0, role.key.rfind('_'));
  rules.require(rules.has_its_type(operand), "{} must be {}, not {}", role.name, names_of(role.types),
                name_of(tensor.type));
  rules.support(problem.scalar_type() == Type::f32, fmt::format("{} are for a result that is computed in f32, not {}",
                                                                noun, name_of(problem.scalar_type())));
  rules.require(!role.needs_packed || is_packed(problem.tensors[input].type), "only packed weights have {}", noun);
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    const Label label = tensor.labels[i];
    rules.require(problem.depends_on(input, label) || label == problem.label_of(operand_group_ends),
                  "index '{}' of {} is not one of {}'s", label_text(label), name_of(operand), name_of(input));
    const i64 extent = problem.extents.at(label);
    const i64 own = problem.own_extent(operand, i);
    rules.require(extent == 0 || ((extent - 1) >> problem.block_bits(operand, i)) + 1 == own,
                  "{} have {} values along index '{}', and no power of two cuts its {} into that many blocks",
                  name_of(operand), own, label_text(label), extent);
  }
}

void check_packed(const Problem& problem, Operand input) {
  const Tensor& tensor = problem.tensors[input];
  if (!is_packed(tensor.type)) return;
  const Rules rules(problem, Topic::strides, input);
  rules.require(std::ranges::count_if(tensor.labels, [&](Label label) { return problem.is_summed(label); }) == 1,
                "packed weights have one summed index");
  const Label summed = problem.summed_label(input);
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    const bool is_right = tensor.labels[i] == summed ? tensor.strides[i] == 1
                                                     : tensor.strides[i] % 16 == 0 || problem.own_extent(input, i) <= 1;
    rules.require(is_right, "packed weights have stride 1 along their sum, and else multiples of 16 bytes");
  }
  rules.support(!is_gathered(problem, input, summed) && !is_position(problem, input, summed),
                "packed weights cannot be gathered, or have a window, along their sum");
}

void check_gather(const Problem& problem, Operand input) {
  if (!problem.has(indices_of(input))) return;
  const Rules rules(problem, Topic::gather, indices_of(input));
  rules.require_indices(indices_of(input));
  const Label label = problem.label_of(indices_of(input)).value();
  rules.require(rules.count(input, label) == 1, "{} is gathered along index '{}', so it must have that once",
                name_of(input), label_text(label));
  rules.support(!is_position(problem, input, label), "an index cannot be both gathered and a window's position");
}

void check_ragged(const Problem& problem) {
  const std::optional<Label>& ragged = problem.structure.ragged;
  if (!ragged && !problem.has(operand_group_ends)) return;
  const Rules rules(problem, Topic::ragged);
  rules.require(ragged.has_value(), "there are group ends, but no index is ragged");
  rules.require_indices(operand_group_ends);
  const Label groups = problem.label_of(operand_group_ends).value();
  const Tensor& d = problem.tensors[operand_d];
  rules.require(*ragged != groups && *ragged != problem.structure.gate && groups != problem.structure.gate &&
                    (problem.tensors[operand_a].has(*ragged) || problem.tensors[operand_b].has(*ragged)),
                "the ragged index '{}' must be one of A's or B's, and neither the groups' nor a gate",
                label_text(*ragged));
  rules.require(d.has(*ragged) != d.has(groups), "D must have either the ragged index '{}' or that of its groups, '{}'",
                label_text(*ragged), label_text(groups));
}

void check_gate(const Problem& problem, Label gate) {
  const Rules rules(problem, Topic::gate);
  rules.require((problem.tensors[operand_a].has(gate) || problem.tensors[operand_b].has(gate)) &&
                    !problem.tensors[operand_d].has(gate),
                "the gate '{}' must be an index of A or B that D lacks", label_text(gate));
  rules.require(problem.extents.at(gate) == 2, "the gate '{}' has the extent {}, not 2", label_text(gate),
                problem.extents.at(gate));
}

void check_triangle(const Problem& problem, const Triangle& triangle) {
  const Rules rules(problem, Topic::triangle);
  const Tensor& d = problem.tensors[operand_d];
  rules.require(triangle.row != triangle.column && d.has(triangle.row) && d.has(triangle.column),
                "a triangle's row and column must be two indices of D");
  rules.require(problem.extents.at(triangle.row) == problem.extents.at(triangle.column),
                "a triangle must be square, not {} by {}", problem.extents.at(triangle.row),
                problem.extents.at(triangle.column));
}

/// That A's rows are its only free index, and that one index is summed, which B has too.
void check_matrix(const Problem& problem, const Rules& rules, std::string_view kind) {
  const auto& [a, b, c, d] = problem.tensors;
  const auto count = [](const Tensor& tensor, const auto& has) { return std::ranges::count_if(tensor.labels, has); };
  const auto is_summed = [&](Label label) { return !d.has(label); };
  const bool is_matrix = count(a, [&](Label label) { return !b.has(label); }) == 1 && count(a, is_summed) == 1 &&
                         count(b, is_summed) == 1 && d.has(problem.row_label()) &&
                         count(d, [&](Label label) { return !a.has(label) && !b.has(label); }) == 0;
  rules.require(is_matrix, "a {} A has one index that B lacks and one that D lacks, and B has all the others", kind);
}

void check_triangular(const Problem& problem) {
  const Rules rules(problem, Topic::triangular);
  rules.support(problem.extras.empty() && !problem.epilogue && problem.fusion() == Fusion{} &&
                    problem.structure == Structure{.triangular = problem.structure.triangular},
                "a triangular A goes with no epilogue, no scalars in device memory and no other operation");
  rules.support(bytes_of(problem.tensors[operand_a].type) >= 4, "a triangular A is f32, f64, c64 or c128");
  rules.support(!problem.tensors[operand_b].conjugate || !is_complex(problem.tensors[operand_b].type),
                "with a triangular A, B cannot be conjugated");
  check_matrix(problem, rules, "triangular");
  const i64 rows = problem.extents.at(problem.row_label());
  const i64 columns = problem.extents.at(problem.summed_label(operand_a));
  rules.require(rows == columns, "a triangular A must be square, not {} by {}", rows, columns);
}

void check_sparse(const Problem& problem) {
  const std::optional<i64>& nonzeros = problem.structure.nonzeros;
  if (!nonzeros && !problem.has(operand_row_starts) && !problem.has(operand_columns)) return;
  const Rules rules(problem, Topic::sparse);
  rules.require(nonzeros.value_or(-1) >= 0, "a CSR matrix needs a count of nonzeros that is not negative");
  const auto is_other = [](const auto& extra) {
    return !is_fused(extra.first) && extra.first != operand_row_starts && extra.first != operand_columns;
  };
  rules.support(problem.structure == Structure{.nonzeros = nonzeros} &&
                    std::ranges::none_of(problem.extras, is_other) && !is_packed(problem.tensors[operand_a].type) &&
                    !is_packed(problem.tensors[operand_b].type),
                "a sparse A goes with no other operation but an epilogue");
  rules.require(problem.tensors[operand_a].labels.size() == 2, "a sparse A has two indices");
  check_matrix(problem, rules, "sparse");
  rules.require(problem.row_label() == problem.tensors[operand_a].labels[0], "a sparse A's second index is summed");
  for (const Operand operand : {operand_row_starts, operand_columns}) {
    rules.require_indices(operand);
    const i64 count = operand == operand_columns ? *nonzeros : problem.extents.at(problem.row_label()) + 1;
    rules.require(problem.own_extent(operand, 0) == count && problem.tensor(operand).strides[0] == 1 &&
                      problem.tensor(operand).type == problem.tensor(operand_row_starts).type,
                  "{} must be {} contiguous numbers, of the same type as the other indices", name_of(operand), count);
  }
}

void check_windows(const Problem& problem) {
  const Rules rules(problem, Topic::windows);
  const std::vector<Window>& windows = problem.structure.windows;
  rules.support(windows.size() <= max_windows, fmt::format("there are at most {} windows", max_windows));
  std::set<Label> used;
  for (const Window& w : windows) {
    rules.support(w.operand == windows[0].operand && w.operand <= operand_b, "only one of A and B can have windows");
    rules.require(rules.count(w.operand, w.position) == 1 && rules.count(w.operand, w.tap) == 0 &&
                      used.insert(w.position).second && used.insert(w.tap).second,
                  "{} must have a window's position '{}' once and lack its tap '{}', and each window needs its own",
                  name_of(w.operand), label_text(w.position), label_text(w.tap));
    rules.require(problem.extents.contains(w.tap) && problem.extents.at(w.tap) >= 0, "the tap '{}' has no extent",
                  label_text(w.tap));
    rules.require(w.stride > 0 && w.dilation > 0 && w.padding >= 0,
                  "a window's stride and dilation must be positive, and its padding not negative");
    const Tensor& tensor = problem.tensors[w.operand];
    const auto real = [](i64 value) { return static_cast<double>(value); };
    const double reach = real(w.stride) * (real(problem.extents.at(w.position)) + 1) + real(w.padding) +
                         real(w.dilation) * (real(problem.extents.at(w.tap)) + 1);
    const i64 stride = tensor.strides[std::ranges::find(tensor.labels, w.position) - tensor.labels.begin()];
    rules.support(reach < max_window_reach && reach * std::abs(real(stride)) < 0x1p56, "a window reaches too far");
  }
}

void check_members(const Problem& problem, const Members& members) {
  const Rules rules(problem, Topic::members);
  const Structure& s = problem.structure;
  rules.support(problem.extras.empty() && !problem.epilogue && !s.gate && !s.triangle && s.windows.empty() &&
                    problem.scalar_type() == sum_type_of(problem.tensors[operand_a].type) &&
                    !is_packed(problem.tensors[operand_a].type) && !is_packed(problem.tensors[operand_b].type),
                "a list has no operand after D, and goes with no other operation");
  const auto fits = [&](const auto& values, const auto& each) {
    return std::ssize(values) == members.count * std::ssize(each);
  };
  bool is_whole = members.count >= 0 && fits(members.extents, problem.extents);
  for (int i = 0; i < operand_count; ++i) is_whole = is_whole && fits(members.strides[i], problem.tensors[i].labels);
  rules.require(is_whole, "each member of a list needs all extents and strides");
  for (i64 number = 0; number < members.count; ++number) {
    try {
      check(problem.member(number));
    } catch (const ProblemError& error) {
      rules.fail(error.kind(), fmt::format("member {}: {}", number, error.what()));
    }
  }
}

void check_epilogue(const Problem& problem) {
  const Rules rules(problem, Topic::epilogue);
  const std::size_t names = problem.epilogue ? problem.epilogue->names.size() : 0;
  rules.require(names <= max_named, "an epilogue has at most {} tensors", max_named);
  for (int i = 0; i < max_named; ++i) {
    const bool has_tensor = problem.has(named_operand(i));
    if (i < static_cast<int>(names)) {
      rules.require(has_tensor, "the epilogue's '{}' has no tensor", problem.epilogue->names[i]);
    } else {
      rules.require(!has_tensor, "the epilogue has no name for its tensor {}", i);
    }
  }
  if (!problem.epilogue) return;
  rules.require(!problem.has(operand_bias) && problem.activation == Activation::none,
                "with an epilogue, write the bias and the activation in it, where the activation gelu is gelu_tanh");
  Expression expression;
  try {
    expression = parse_epilogue(problem);
  } catch (const Error& error) {
    rules.fail(error.kind(), error.what());
  }
  for (int i = 0; i < static_cast<int>(names); ++i) {
    const Rules own(problem, Topic::epilogue, named_operand(i));
    const Tensor& tensor = problem.tensor(named_operand(i));
    const std::string& name = problem.epilogue->names[i];
    const bool output = expression.writes(named_operand(i));
    const std::vector<Type> types = epilogue_types(problem.scalar_type(), output);
    own.support(std::ranges::count(types, tensor.type) > 0,
                fmt::format("the tensor '{}' is {}, but must be {}", name, name_of(tensor.type), names_of(types)));
    for (const Label label : problem.tensors[operand_d].labels) {
      own.require(!output || tensor.has(label) || problem.extents.at(label) == 1,
                  "the tensor '{}' is assigned, so it needs D's index '{}'", name, label_text(label));
    }
  }
}

}  // namespace

void check_structure(const Problem& problem) {
  const Structure& structure = problem.structure;
  check_windows(problem);
  for (const Operand input : {operand_a, operand_b}) check_gather(problem, input);
  check_ragged(problem);
  if (structure.gate) check_gate(problem, *structure.gate);
  if (structure.triangle) check_triangle(problem, *structure.triangle);
  if (structure.triangular) check_triangular(problem);
  check_sparse(problem);
  for (const Operand operand : problem.operands()) check_own_extents(problem, operand);
  for (const Operand input : {operand_a, operand_b}) {
    check_packed(problem, input);
    for (const auto& [operand, tensor] : problem.extras) {
      if (has_blocks(operand) && role_table[operand].input == input) check_blocks(problem, input, operand);
    }
  }
  check_epilogue(problem);
  if (structure.members) check_members(problem, *structure.members);

  Rules(problem, Topic::pointer_batch)
      .support(!problem.pointer_batch || structure.triangular, "a batch of pointers goes only with the usual epilogue");
  Rules(problem, Topic::epilogue)
      .support(operand_count + list_operands(problem).size() <= max_operands,
               fmt::format("there are more than {} operands", max_operands));
  const auto indices = std::ranges::count_if(problem.extents, [](const auto& index) { return index.second != 1; });
  Rules(problem, Topic::labels)
      .support(indices <= max_structured_modes,
               fmt::format("such a problem has at most {} indices whose extent is not 1", max_structured_modes));
}

}  // namespace gemmsmith
