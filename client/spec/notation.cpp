#include "client/spec/notation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "client/spec/values.hpp"
#include "client/text.hpp"
#include "generator/kernels/packing.hpp"
#include "generator/model/types.hpp"
#include "generator/model/view.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::client {
namespace {

struct Synonyms {
  Type type;
  std::array<std::string_view, 6> names;
};

constexpr std::array<Synonyms, all_types.size()> synonyms{{
    {Type::f16, {"fp16", "float16", "half"}},
    {Type::bf16, {"bfloat16", "bfloat"}},
    {Type::f32, {"fp32", "float32", "float", "single"}},
    {Type::f64, {"fp64", "float64", "double"}},
    {Type::c64, {"complex64", "cfloat", "complex_float", "complex_single", "float_complex", "single_complex"}},
    {Type::c128, {"complex128", "cdouble", "complex_double", "double_complex"}},
    {Type::i8, {"int8", "s8"}},
    {Type::i32, {"int32", "s32"}},
    {Type::e4m3, {"e4m3fn", "f8e4m3", "fp8_e4m3", "fp8_e4m3fn", "float8_e4m3", "float8_e4m3fn"}},
    {Type::e5m2, {"f8e5m2", "fp8_e5m2", "float8_e5m2"}},
    {Type::e4m3fnuz, {"f8e4m3fnuz", "fp8_e4m3fnuz", "float8_e4m3fnuz"}},
    {Type::e5m2fnuz, {"f8e5m2fnuz", "fp8_e5m2fnuz", "float8_e5m2fnuz"}},
}};

struct Ambiguity {
  std::array<std::string_view, 4> names;
  std::string_view cause;
};

constexpr std::array<Ambiguity, 4> ambiguities{{
    {{"complex32", "c32"}, "is ambiguous: it means two f16 to some and two f32 to others. Two f32 are c64"},
    {{"complex"}, "is ambiguous: write c64 for two f32, or c128 for two f64"},
    {{"fp8", "f8", "float8", "bf8"}, "is ambiguous: write e4m3, e5m2, e4m3fnuz or e5m2fnuz"},
    {{"tf32", "tfloat32"}, "is a way to multiply f32, not a type: write 'type: f32' and 'compute: tf32'"},
}};

std::vector<Label> labels_of(std::u32string_view letters, std::string_view contraction) {
  std::vector<Label> labels;
  for (const char32_t letter : letters) {
    if (!is_letter(static_cast<Label>(letter))) {
      refuse(fmt::format("the contraction {} has {} where an index letter belongs", in_quotes(contraction),
                         in_quotes(utf8_of(letter))));
    }
    labels.push_back(static_cast<Label>(letter));
  }
  if (labels.size() > max_tensor_rank) {
    refuse(fmt::format("a tensor has {} indices; the limit is {}", labels.size(), max_tensor_rank));
  }
  return labels;
}

}  // namespace

std::string letters_of(const Tensor& tensor) {
  std::string letters;
  for (const Label label : tensor.labels) letters += utf8_of(static_cast<char32_t>(label));
  return letters;
}

void set_contraction(Problem& problem, std::string_view text) {
  auto letters = code_points_of(text);
  if (!letters) refuse("the contraction is not valid UTF-8; save the file in that encoding");
  std::erase_if(*letters, [](char32_t c) { return c == ' ' || c == '\t' || c == '\n' || c == U'\u00A0'; });
  if (const std::size_t at = letters->find(U'\u2192'); at != std::u32string::npos) letters->replace(at, 1, U"->");

  const std::u32string_view all = *letters;
  const std::size_t comma = all.find(',');
  const std::size_t arrow = all.find(U"->");
  if (arrow == std::u32string::npos || comma > arrow || std::ranges::count(all, ',') != 1) {
    refuse(fmt::format("the contraction {} needs two inputs and an output, as in 'mk,kn->mn'", in_quotes(text)));
  }
  auto& [a, b, c, d] = problem.tensors;
  a.labels = labels_of(all.substr(0, comma), text);
  b.labels = labels_of(all.substr(comma + 1, arrow - comma - 1), text);
  c.labels = d.labels = labels_of(all.substr(arrow + 2), text);
}

std::string contraction_of(const Problem& problem) {
  const auto& [a, b, c, d] = problem.tensors;
  return letters_of(a) + "," + letters_of(b) + "->" + letters_of(d);
}

Type type_named(std::string_view name) {
  if (const auto type = parse_type(name)) return *type;
  std::string_view bare = name;
  for (const std::string_view package : {"torch.", "numpy.", "np."}) {
    if (bare.starts_with(package)) bare.remove_prefix(package.size());
  }
  std::vector<std::string_view> ours;
  for (const auto& [type, names] : synonyms) {
    if (same_word(bare, name_of(type)) || is_among(bare, names)) return type;
    ours.push_back(name_of(type));
  }
  for (const Type type : packed_types) {
    if (same_word(bare, name_of(type))) return type;
    ours.push_back(name_of(type));
  }
  for (const auto& [names, cause] : ambiguities) {
    if (is_among(bare, names)) refuse(fmt::format("{} {}", in_quotes(name), cause));
  }
  refuse(fmt::format("unknown type {}; the types are {}", in_quotes(name), fmt::join(ours, ", ")));
}

Type usual_output_type(Type a, Type b) {
  const std::vector<Type> outputs = output_types(a, b);
  return outputs.empty() ? a : outputs.front();  // the check of the problem refuses the mix
}

Type usual_output_type(const Problem& problem) {
  const Type a = problem.tensors[operand_a].type;
  const bool has_scales = problem.has(operand_scales_a) || problem.has(operand_scales_b);
  return a == Type::i8 && has_scales ? Type::bf16 : usual_output_type(a, problem.tensors[operand_b].type);
}

i64 own_extent_along(const Problem& problem, Operand operand, Label label) {
  const std::vector<Label>& labels = problem.tensor(operand).labels;
  return problem.own_extent(operand, static_cast<std::size_t>(std::ranges::find(labels, label) - labels.begin()));
}

void set_own_extent(Problem& problem, Operand operand, Label label, i64 extent) {
  Tensor& tensor = problem.tensor(operand);
  std::vector<i64> own;
  bool differs = false;
  for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
    own.push_back(tensor.labels[i] == label ? extent : problem.own_extent(operand, i));
    differs = differs || own.back() != problem.extents.at(tensor.labels[i]);
  }
  tensor.own_extents = differs ? std::move(own) : std::vector<i64>();
}

std::string types_of(const Problem& problem) {
  const auto& [a, b, c, d] = problem.tensors;
  std::string text(name_of(a.type));
  if (b.type != a.type) text += fmt::format(",{}", name_of(b.type));
  if (c.type != d.type) text += fmt::format("+{}", name_of(c.type));
  if (d.type != a.type || b.type != a.type || c.type != d.type) text += fmt::format("->{}", name_of(d.type));
  if (problem.compute != Compute::standard) text += fmt::format("/{}", name_of(problem.compute));
  return text;
}

std::vector<i64> default_strides(const Problem& problem, Operand operand, bool first_is_fastest) {
  const Tensor& tensor = problem.tensor(operand);
  std::vector<std::size_t> places(tensor.labels.size());  // the slowest first
  std::iota(places.begin(), places.end(), 0);
  if (first_is_fastest) std::ranges::reverse(places);
  const auto is_packed_along = [&](std::size_t i) {
    return is_packed(tensor.type) && problem.is_summed(tensor.labels[i]);
  };
  std::ranges::stable_partition(places, std::not_fn(is_packed_along));

  std::vector<i64> extents;
  for (const std::size_t place : places) {
    const i64 extent = problem.own_extent(operand, place);
    if (is_packed_along(place) && extent > i64{1} << 60) refuse("a row of packed weights passes 2^60 terms");
    extents.push_back(is_packed_along(place) ? kernels::packed_row_bytes(tensor.type, std::max<i64>(extent, 1))
                                             : extent);
  }
  const std::vector<i64> in_order = packed_strides(extents);
  std::vector<i64> strides(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) strides[places[i]] = in_order[i];
  return strides;
}

std::vector<i64> BlasLayout::strides(const Problem& problem, Operand operand) const {
  const Matrix& matrix = matrices[std::min(operand, operand_c)];
  const i64 stored_rows = problem.own_extent(operand, matrix.transposed ? 1 : 0);
  const i64 stored_columns = problem.own_extent(operand, matrix.transposed ? 0 : 1);
  const i64 leading = matrix.leading_dimension.value_or(std::max<i64>(stored_rows, 1));
  i64 batch_stride = matrix.batch_stride.value_or(0);
  if (!matrix.batch_stride && __builtin_mul_overflow(leading, stored_columns, &batch_stride)) {
    refuse(
        fmt::format("the span of {} passes 63 bits: {} columns, {} apart", name_of(operand), stored_columns, leading));
  }
  if (matrix.transposed) return {leading, 1, batch_stride};
  return {1, leading, batch_stride};
}

}  // namespace gemmsmith::client
