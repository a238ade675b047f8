#include "client/spec/structure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <limits>

#include "client/spec/letters.hpp"
#include "client/spec/matrix_market.hpp"
#include "client/text.hpp"
#include "generator/model/check.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

using Part = ProblemError::Part;

constexpr auto input_keys = words("a", "b");
constexpr auto blocks_keys = words("indices", "strides", "offset");
constexpr auto ragged_keys = words("index", "groups", "ends", "type", "strides", "offset");
constexpr auto gather_keys = words("index", "extent", "type", "strides", "offset");
constexpr auto triangle_keys = words("uplo", "row", "column", "hermitian");
constexpr auto triangular_keys = words("uplo", "unit", "solve");
constexpr auto window_keys = words("position", "tap", "extent", "stride", "dilation", "padding");
constexpr auto sparse_keys = words("nonzeros", "per_row", "pattern", "type", "file");

[[noreturn]] void refuse_part(Part part, const std::string& cause) {
  throw ProblemError(ErrorKind::invalid_argument, part, std::nullopt, cause);
}

bool flag_of(const Fields& map, std::string_view key) { return map.find(key) && map.at(key).boolean(); }

Type index_type_of(const Fields& map) {
  static constexpr auto names = words("i32", "i64", "int32", "int64");
  return map.find("type") && map.at("type").choice(names) % 2 == 1 ? Type::i64 : Type::i32;
}

Uplo uplo_of(const Field& field) {
  static constexpr auto names = words("lower", "upper", "L", "U");
  return field.choice(names) % 2 == 0 ? Uplo::lower : Uplo::upper;
}

/// Calls `read` with each input that the key's map has.
template <class Read>
void read_inputs(const Fields& problem, std::string_view key, const Read& read) {
  const auto field = find_switched_on(problem, key);
  if (!field) return;
  const Fields inputs(*field, input_keys);
  for (const Operand input : {operand_a, operand_b}) {
    if (const auto own = find_switched_on(inputs, input_keys[input])) read(input, *own);
  }
}

void read_gather(Operand input, const Field& field, Draft& draft) {
  const Fields gather(field, gather_keys);
  const Label label = label_of(gather.at("index"));
  draft.add(indices_of(input), {label}, index_type_of(gather), field.line());
  draft.read_layout(indices_of(input), gather);
  if (const auto extent = gather.find("extent")) draft.layouts[input].own_extents[label] = extent->integer_from(0);
}

/// Keys of one letter are the array's indices. They are in its order unless `indices` gives that.
void read_blocks(Operand operand, const Field& field, Draft& draft) {
  Tensor& tensor = draft.add(operand, {}, Type::f32, field.line());
  std::vector<Member> others;
  for (const Member& member : field.members()) {
    const std::optional<Label> label = label_of_key(*member.key);
    if (!label) {
      others.push_back(member);
    } else if (!member.merged || !tensor.has(*label)) {
      const Field block(member.key->text, member.key->line, *member.value);
      const i64 size = block.integer();
      if (size < 1 || !std::has_single_bit(static_cast<u64>(size)))
        block.expected("a block size that is a power of two");
      tensor.labels.push_back(*label);
      draft.layouts[operand].blocks[*label] = size;
    }
  }
  const Node rest{.kind = Node::Kind::map, .members = others};
  const Fields given(Field(field.key(), field.line(), rest), blocks_keys);
  draft.read_layout(operand, given);
  if (const auto indices = given.find("indices")) {
    constexpr std::string_view what = "the letters that have a block here, in the array's order";
    std::vector<Label> ordered = labels_of(*indices, what);
    if (!std::ranges::is_permutation(ordered, tensor.labels)) indices->expected(what);
    tensor.labels = std::move(ordered);
  }
}

void check_ends(const std::vector<i64>& ends, const Problem& problem, Label ragged) {
  const Tensor& array = problem.tensor(operand_group_ends);
  if (const i64 groups = problem.extents.at(array.labels[0]); std::ssize(ends) != groups) {
    refuse_part(Part::ragged, fmt::format("'ends' has {} numbers, but there are {} groups", ends.size(), groups));
  }
  if (ends.empty() || !problem.extents.contains(ragged)) return;
  if (ends.back() > problem.extents.at(ragged)) {
    refuse_part(Part::ragged, fmt::format("the last of 'ends' is {}, past the extent {} of index '{}'", ends.back(),
                                          problem.extents.at(ragged), label_text(ragged)));
  }
  if (array.type == Type::i32 && ends.back() > std::numeric_limits<int>::max()) {
    refuse_part(Part::ragged, "the last of 'ends' does not fit i32; give 'type: i64'");
  }
}

}  // namespace

void StructureKeys::read(const Fields& problem, Draft& draft) {
  if (const auto ragged = find_switched_on(problem, "ragged")) read_ragged(*ragged, draft);
  if (const auto gate = find_switched_on(problem, "gate")) draft.item.problem.structure.gate = label_of(*gate);
  if (const auto gate = draft.item.problem.structure.gate) implied_extents_[*gate] = 2;
  if (const auto triangle = find_switched_on(problem, "triangle")) read_triangle(*triangle, draft);
  if (const auto triangular = find_switched_on(problem, "triangular")) read_triangular(*triangular, draft);
  if (const auto sparse = find_switched_on(problem, "sparse")) read_sparse(*sparse, draft);
  read_inputs(problem, "gather", [&](Operand input, const Field& own) { read_gather(input, own, draft); });
  read_inputs(problem, "block_scales",
              [&](Operand input, const Field& own) { read_blocks(scales_of(input), own, draft); });
  read_inputs(problem, "zeros", [&](Operand input, const Field& own) { read_blocks(zeros_of(input), own, draft); });
  read_inputs(problem, "windows", [&](Operand input, const Field& own) { read_windows(input, own, draft); });
}

void StructureKeys::read_ragged(const Field& field, Draft& draft) {
  const Fields ragged(field, ragged_keys);
  draft.item.problem.structure.ragged = label_of(ragged.at("index"));
  const Label groups = label_of(ragged.at("groups"), "the letter of the index that counts the groups, such as g");
  further_labels_.push_back(groups);
  draft.add(operand_group_ends, {groups}, index_type_of(ragged), field.line());
  draft.read_layout(operand_group_ends, ragged);
  const auto given = ragged.find("ends");
  if (!given) return;
  std::vector<i64>& ends = draft.item.contents.group_ends.emplace();
  for (const Field& end : given->items()) {
    const i64 last = ends.empty() ? 0 : ends.back();
    if (end.integer() < last) end.refuse(fmt::format("are cumulative, but fall from {} to {}", last, end.integer()));
    ends.push_back(end.integer());
  }
  implied_extents_[groups] = std::ssize(ends);
}

void StructureKeys::read_triangle(const Field& field, Draft& draft) {
  Triangle& triangle = draft.item.problem.structure.triangle.emplace();
  std::vector<Label> labels = draft.item.problem.tensors[operand_d].labels;
  if (draft.blas) labels.pop_back();
  if (labels.size() < 2) field.refuse("needs a D with two indices or more");
  triangle.row = labels[labels.size() - 2];
  triangle.column = labels.back();
  if (field.node().kind == Node::Kind::map) {
    const Fields given(field, triangle_keys);
    triangle.uplo = uplo_of(given.at("uplo"));
    triangle.hermitian = flag_of(given, "hermitian");
    if (given.find("row") || given.find("column")) {
      triangle.row = label_of(given.at("row"));
      triangle.column = label_of(given.at("column"));
    }
  } else {
    triangle.uplo = uplo_of(field);
  }
  square_ = {triangle.row, triangle.column};
}

void StructureKeys::read_triangular(const Field& field, Draft& draft) {
  Problem& problem = draft.item.problem;
  if (field.node().kind == Node::Kind::map) {
    const Fields given(field, triangular_keys);
    problem.structure.triangular = {uplo_of(given.at("uplo")), flag_of(given, "unit"), flag_of(given, "solve")};
  } else {
    problem.structure.triangular = {.uplo = uplo_of(field)};
  }
  const std::vector<Label>& labels = problem.tensors[operand_a].labels;
  const auto row = std::ranges::find_if(labels, [&](Label own) { return !problem.tensors[operand_b].has(own); });
  const auto column = std::ranges::find_if(labels, [&](Label own) { return !problem.tensors[operand_d].has(own); });
  if (row != labels.end() && column != labels.end()) square_ = {*row, *column};
}

void StructureKeys::read_windows(Operand input, const Field& field, Draft& draft) {
  for (const Field& item : field.node().kind == Node::Kind::list ? field.items() : std::vector{field}) {
    const Fields given(item, window_keys);
    Window window{.operand = input, .position = label_of(given.at("position")), .tap = label_of(given.at("tap"))};
    if (const auto stride = given.find("stride")) window.stride = stride->integer();
    if (const auto dilation = given.find("dilation")) window.dilation = dilation->integer();
    if (const auto padding = given.find("padding")) window.padding = padding->integer();
    draft.item.problem.structure.windows.push_back(window);
    further_labels_.push_back(window.tap);
    window_extents_.emplace_back();
    if (const auto extent = given.find("extent")) window_extents_.back() = extent->integer_from(0);
  }
}

void StructureKeys::read_sparse(const Field& field, Draft& draft) {
  Fields sparse(field, sparse_keys);
  sparse.keep_nearer("nonzeros", "per_row");
  for (const std::string_view key : {"nonzeros", "per_row", "pattern"}) sparse.keep_nearer("file", key);
  const std::vector<Label> labels = draft.item.problem.tensors[operand_a].labels;
  if (labels.size() != 2) field.refuse("needs a 'contraction' whose A has two indices: its rows, then its columns");
  draft.add(operand_row_starts, {labels[0]}, index_type_of(sparse), field.line());
  draft.add(operand_columns, {labels[1]}, index_type_of(sparse), field.line());
  if (const auto pattern = sparse.find("pattern")) {
    draft.item.contents.pattern = static_cast<Contents::Pattern>(pattern->choice(pattern_names));
  }
  if (const auto nonzeros = sparse.find("nonzeros")) {
    draft.item.problem.structure.nonzeros = nonzeros->integer_from(0);
  } else if (const auto per_row = sparse.find("per_row")) {
    per_row_ = per_row->integer_from(0);
  } else if (const auto file = sparse.find("file"); file && !file->text().empty()) {
    matrix_file_ = file->text();
    for (const Label label : labels) implied_extents_[label] = 0;  // until the file is read
  } else {
    field.refuse("needs 'nonzeros', 'per_row' or 'file'");
  }
}

bool StructureKeys::implies(Label label) const {
  return implied_extents_.contains(label) || (square_ && square_->second == label && square_->first != label);
}

void StructureKeys::complete(Case& item, const std::string& spec) {
  Problem& problem = item.problem;
  if (!matrix_file_.empty() && !matrix_) {
    try {
      matrix_ = read_matrix_market(std::filesystem::path(spec).parent_path() / matrix_file_);
    } catch (const Error& error) {
      refuse_part(Part::sparse, error.what());
    }
    implied_extents_[problem.tensors[operand_a].labels[0]] = std::ssize(matrix_->row_starts) - 1;
    implied_extents_[problem.tensors[operand_a].labels[1]] = matrix_->column_count;
  }
  problem.extents.insert(implied_extents_.begin(), implied_extents_.end());
  if (square_ && problem.extents.contains(square_->first)) {
    problem.extents.emplace(square_->second, problem.extents.at(square_->first));
  }
  if (const auto& ends = item.contents.group_ends) check_ends(*ends, problem, problem.structure.ragged.value_or(0));
  complete_windows(problem);
  if (problem.has(operand_columns)) complete_sparse(item);
}

void StructureKeys::complete_windows(Problem& problem) const {
  for (std::size_t i = 0; i < window_extents_.size(); ++i) {
    const Window& window = problem.structure.windows[i];
    if (!problem.tensor(window.operand).has(window.position)) continue;  // for the check to name
    // By default the last tap of the last position is the last of a like padding at the far end.
    const auto times = [](i64 left, i64 right) {
      return static_cast<long double>(left) * static_cast<long double>(right);
    };
    const long double reach = times(problem.extents.at(window.position) - 1, window.stride) +
                              times(problem.extents.at(window.tap) - 1, window.dilation) + 1 - times(2, window.padding);
    set_own_extent(problem, window.operand, window.position,
                   window_extents_[i].value_or(static_cast<i64>(std::clamp(reach, 0.0L, 0x1p62L))));
  }
}

void StructureKeys::complete_sparse(Case& item) const {
  Problem& problem = item.problem;
  const std::vector<Label>& labels = problem.tensors[operand_a].labels;
  const i64 rows = problem.extents.at(labels[0]);
  const i64 columns = problem.extents.at(labels[1]);
  i64 nonzeros = problem.structure.nonzeros.value_or(0);
  if (rows > i64{1} << 62 || (per_row_ && __builtin_mul_overflow(*per_row_, rows, &nonzeros))) {
    refuse_part(Part::sparse, "the count of rows or of nonzeros passes 63 bits");
  }
  if (matrix_) {
    const i64 file_rows = std::ssize(matrix_->row_starts) - 1;
    if (rows != file_rows || columns != matrix_->column_count) {
      refuse_part(Part::sparse, fmt::format("{} is {} by {}, but 'sizes' makes A {} by {}", in_quotes(matrix_file_),
                                            file_rows, matrix_->column_count, rows, columns));
    }
    item.contents.matrix = matrix_;
    nonzeros = std::ssize(matrix_->columns);
  }
  if (nonzeros > 0 && (rows == 0 || columns == 0)) {
    refuse_part(Part::sparse, fmt::format("a matrix of {} by {} has no room for {} nonzeros", rows, columns, nonzeros));
  }
  problem.set_csr(problem.tensor(operand_columns).type, nonzeros);
}

}  // namespace gemmsmith::client
