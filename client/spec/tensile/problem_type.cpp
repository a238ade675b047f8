#include "client/spec/tensile/problem_type.hpp"

#include <algorithm>
#include <numeric>

#include "client/spec/notation.hpp"
#include "client/spec/refusal.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client::tensile {
namespace {

constexpr i64 max_indices = index_letters.size() - 1;  // int8x4 needs one more

constexpr auto refused_keys = words("GroupedGemm", "Sparse", "SparseA", "SwizzleTensorA", "SwizzleTensorB", "MXBlockA",
                                    "MXBlockB", "ScaleBlockSizeA", "FusedGemmA2A");
constexpr auto rounding_keys = words("StochasticRounding", "Fp16AltImpl", "Fp16AltImplRound");

void check_features(const Section& section, Collector& cases) {
  for (const std::string_view key : refused_keys) {
    if (const auto field = section.find_in_use(key)) field->refuse("changes the maths, and is not supported");
  }
  for (const std::string_view key : rounding_keys) {
    if (section.find_in_use(key)) cases.note(std::string(key) + " is ignored: values are rounded once, to nearest");
  }
  if (!section.flag("StridedBatched", true)) cases.note("StridedBatched is off, but batches are read as strided");
}

int index_of(const Field& field) {
  const i64 index = field.integer_from(0);
  if (index >= max_indices) field.expected("less than " + std::to_string(max_indices));
  return static_cast<int>(index);
}

bool holds(const std::vector<int>& indices, int index) { return std::ranges::count(indices, index) > 0; }

void set_output_rank(ProblemType& type, int rank) {
  type.indices[operand_d].order.resize(rank);
  std::iota(type.indices[operand_d].order.begin(), type.indices[operand_d].order.end(), 0);
}

void read_gemm_indices(const Section& section, ProblemType& type) {
  const int sum = type.is_batched ? 3 : 2;
  auto& [a, b, c, d] = type.indices;
  a.order = section.flag("TransposeA", false) ? std::vector{sum, 0} : std::vector{0, sum};
  b.order = section.flag("TransposeB", true) ? std::vector{1, sum} : std::vector{sum, 1};
  if (type.is_batched) {
    a.order.push_back(2);
    b.order.push_back(2);
  }
  set_output_rank(type, sum);
}

void read_contraction_indices(const Section& section, ProblemType& type) {
  for (const Operand operand : {operand_a, operand_b}) {
    std::vector<int>& order = type.indices[operand].order;
    const auto given = section.find("IndexAssignments" + std::string(name_of(operand)));
    if (!given) order = {operand, 2};
    for (const Field& item : given ? given->items() : std::vector<Field>{}) {
      if (holds(order, index_of(item))) item.refuse("repeats the index " + std::string(item.text()));
      order.push_back(index_of(item));
    }
  }
  const auto rank = section.find("NumIndicesC");
  set_output_rank(type, rank ? index_of(*rank) : 2);
}

void count_indices(const Field& map, ProblemType& type) {
  const auto& [a, b, c, d] = type.indices;
  for (const ProblemType::Indices& indices : type.indices) {
    for (const int index : indices.order) type.index_count = std::max(type.index_count, index + 1);
  }
  for (int index = 0; index < type.index_count; ++index) {
    const int inputs = int{holds(a.order, index)} + int{holds(b.order, index)};
    if (inputs == 0) map.refuse("has the index " + std::to_string(index) + " in neither A nor B");
    if (inputs == 1 && !holds(d.order, index)) {
      map.refuse("sums over the index " + std::to_string(index) + ", which must then be in both A and B");
    }
  }
}

void read_walks(const Section& section, Operand operand, ProblemType& type) {
  ProblemType::Indices& indices = type.indices[operand];
  const std::string letter(name_of(operand));
  const auto own_index = [&](const Field& field) {
    if (!holds(indices.order, index_of(field)))
      field.refuse("names the index " + std::string(field.text()) + ", which " + letter + " lacks");
    return index_of(field);
  };
  for (const Field& item : section.items("MirrorDims" + letter)) indices.mirrored.push_back(own_index(item));
  if (type.convolution) return;  // which sets its own strides
  for (const Field& item : section.items("SetConstStride" + letter)) {
    const std::vector<Field> pair = item.items();
    if (pair.size() < 2) item.expected("a list of [index, stride]");
    indices.constant_strides[own_index(pair[0])] = pair[1].integer();
  }
}

/// Labels the tensors, and names the type in Tensile's manner: "Cijk_Ailk_Bljk_f32".
void letter_indices(ProblemType& type) {
  for (const Operand operand : {operand_c, operand_a, operand_b}) {
    Tensor& tensor = type.prototype.tensors[operand];
    if (type.packs_four && operand != operand_c) tensor.labels.push_back(index_letters[type.index_count]);
    type.name += name_of(operand);
    for (const int index : type.indices[operand].order) {
      tensor.labels.push_back(index_letters[index]);
      type.name += index_letters[index];
    }
    type.name += tensor.conjugate ? "C_" : "_";
  }
  type.prototype.tensors[operand_d].labels = type.prototype.tensors[operand_c].labels;
  type.name += name_of(type.prototype.tensors[operand_a].type);
}

/// A convolution adds to its output only if it is a plain GEMM, and asks to.
bool uses_beta(const Section& section, const ProblemType& type) {
  if (!type.convolution) return section.flag("UseBeta", true);
  const std::vector<i64> ones{1, 1};
  const Convolution& convolution = *type.convolution;
  return section.flag("UseBeta", false) && convolution.filter == ones && convolution.stride == ones &&
         convolution.dilation == ones;
}

/// A stride that is not given continues from the one before it, so after a zero it is zero.
std::vector<i64> strides_of(const ProblemType::Indices& indices, std::vector<i64> strides, const Size& size) {
  strides.resize(indices.order.size(), unset);
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (const auto constant = indices.constant_strides.find(indices.order[i]);
        constant != indices.constant_strides.end()) {
      strides[i] = constant->second;
    }
    if (strides[i] != unset) continue;
    strides[i] = i == 0 ? 1 : times(strides[i - 1], size.extents[indices.order[i - 1]], size.line);
  }
  return strides;
}

}  // namespace

i64 plus(i64 left, i64 right, int line) {
  i64 sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) throw Refusal(line, "a tensor's span passes 63 bits");
  return sum;
}

i64 times(i64 left, i64 right, int line) {
  i64 product = 0;
  if (__builtin_mul_overflow(left, right, &product)) throw Refusal(line, "a tensor's span passes 63 bits");
  return product;
}

ProblemType ProblemType::read(const Field& map, const Call& call, const Dialect& dialect, bool is_lowered,
                              Collector& cases) {
  static constexpr auto operations =
      words("GEMM", "TensorContraction", "ConvolutionForward", "ConvolutionBackwardData", "ConvolutionBackwardWeights");
  const Section section(map);
  const auto named = section.find("OperationType");
  const std::string_view operation = operations[named ? named->choice(operations) : 0];
  ProblemType type{.call = call, .is_gemm = operation == "GEMM", .is_batched = section.flag("Batched", false)};
  check_features(section, cases);
  read_types(section, dialect, type, cases);

  if (type.is_gemm) {
    read_gemm_indices(section, type);
  } else if (operation == "TensorContraction" || is_lowered) {
    read_contraction_indices(section, type);
  } else if (operation == "ConvolutionForward") {
    const Node nothing;
    lower_convolution(section.find("ConvolutionConfig").value_or(Field("ConvolutionConfig", map.line(), nothing)),
                      type);
  } else {
    named->refuse("is " + std::string(operation) + ", and backward convolutions are not supported");
  }
  type.indices[operand_c] = type.indices[operand_d];
  count_indices(map, type);
  read_walks(section, operand_a, type);
  read_walks(section, operand_b, type);
  for (const Operand input : {operand_a, operand_b}) {
    if (!type.convolution) read_pads(section, input, type);
  }
  letter_indices(type);
  if (!uses_beta(section, type)) type.call.beta = 0;
  return type;
}

Case ProblemType::case_of(const Size& size) const {
  Case item{.name = name,
            .problem = prototype,
            .alpha = call.alpha,
            .beta = call.beta,
            .scales = scales,
            .count = size.count,
            .line = size.line};
  for (int index = 0; index < index_count; ++index) {
    item.problem.extents[index_letters[index]] = size.extents[index];
    item.name += (index == 0 ? "/" : "x") + std::to_string(size.extents[index]);
  }
  if (packs_four) item.problem.extents[index_letters[index_count]] = 4;

  for (int operand = 0; operand < operand_count; ++operand) {
    const std::vector<int>& order = indices[operand].order;
    std::vector<i64> strides = strides_of(indices[operand], size.strides[operand], size);
    const i64 unit = packs_four && operand < operand_c ? 4 : 1;
    i64& offset = item.offsets[operand];
    offset = call.offsets[operand] * unit;
    for (std::size_t i = 0; i < order.size(); ++i) {
      strides[i] = times(strides[i], unit, size.line);
      if (!holds(indices[operand].mirrored, order[i])) continue;
      // The walk starts at the far end. Only the alignment of that end matters, and it keeps the offset small.
      constexpr i64 period = 256;
      offset += (std::max<i64>(size.extents[order[i]] - 1, 0) % period) * (strides[i] & (period - 1)) % period;
      strides[i] = times(strides[i], -1, size.line);
    }
    if (unit > 1) strides.insert(strides.begin(), 1);
    item.problem.tensors[operand].strides = std::move(strides);
  }
  for (const Operand input : {operand_a, operand_b}) add_windows(*this, input, size, item.problem);
  if (item.problem.has(operand_bias) && item.problem.tensor(operand_bias).strides.back() == unset) {
    Tensor* const bias = &item.problem.tensor(operand_bias);
    bias->strides.back() = item.problem.extents.at(bias->labels[0]);
  }
  const auto& [a, b, c, d] = item.problem.tensors;
  item.in_place = call.in_place && c.strides == d.strides && item.offsets[operand_c] == item.offsets[operand_d];
  return item;
}

}  // namespace gemmsmith::client::tensile
