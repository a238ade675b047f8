// What the words of a record mean.
#include <fmt/core.h>

#include "client/spec/gemm_record.hpp"
#include "client/spec/notation.hpp"
#include "client/spec/refusal.hpp"
#include "client/spec/values.hpp"
#include "client/text.hpp"
#include "generator/model/types.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::client {
namespace {

using Key = GemmRecord::Key;

struct VendorNames {
  Type type;
  std::array<std::string_view, 4> names;  // AMD's, NVIDIA's, BLAS's and CUTLASS's
};

constexpr std::array<VendorNames, 12> vendor_names{{
    {Type::f16, {"f16_r", "R_16F", "h"}},
    {Type::bf16, {"bf16_r", "R_16BF"}},
    {Type::f32, {"f32_r", "R_32F", "s"}},
    {Type::f64, {"f64_r", "R_64F", "d"}},
    {Type::c64, {"f32_c", "C_32F", "c", "cf32"}},
    {Type::c128, {"f64_c", "C_64F", "z", "cf64"}},
    {Type::i8, {"i8_r", "R_8I"}},
    {Type::i32, {"i32_r", "R_32I"}},
    {Type::e4m3, {"f8_r", "R_8F_E4M3", "", "fe4m3"}},
    {Type::e5m2, {"bf8_r", "R_8F_E5M2", "", "fe5m2"}},
    {Type::e4m3fnuz, {"f8_fnuz_r", "R_8F_E4M3_FNUZ"}},
    {Type::e5m2fnuz, {"bf8_fnuz_r", "R_8F_E5M2_FNUZ"}},
}};

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

class Conversion {
 public:
  Conversion(const GemmRecord& record, Collector& cases) : record_(record), cases_(cases) {
    for (int key = 0; key < Key::key_count; ++key) {
      nodes_[key] = {.kind = has(key) ? Node::Kind::scalar : Node::Kind::null, .text = record.values[key]};
    }
    if (has(Key::unsupported)) refuse(in_quotes(text(Key::unsupported)) + " changes the problem, and is not supported");
    item_.line = record.line;
    set_contraction(item_.problem, BlasLayout::contraction);
    for (const Key key : {Key::m, Key::n, Key::k})
      item_.problem.extents[(record.exchanges_m_and_n ? "nmk" : "mnk")[key]] = field(key).integer_from(0);
    item_.problem.extents['b'] = has(Key::batch) ? field(Key::batch).integer_from(0) : 1;
    read_types();
    read_layouts();
    item_.alpha = {real(Key::alpha, 1), real(Key::alpha_imaginary, 0)};
    item_.beta = {real(Key::beta, 0), real(Key::beta_imaginary, 0)};
    if (has(Key::count)) item_.count = field(Key::count).integer_from(0);
    if (!cases.options().drop_epilogues) read_epilogue();
    read_name();
  }

  Case finish() && { return std::move(item_); }

 private:
  [[nodiscard]] bool has(int key) const { return !record_.values[key].empty(); }
  [[nodiscard]] std::string_view text(int key) const { return record_.values[key]; }
  [[nodiscard]] Field field(int key) const { return {GemmRecord::word_for(key), record_.line, nodes_[key]}; }
  [[nodiscard]] i64 extent(Label label) const { return item_.problem.extents.at(label); }

  [[nodiscard]] std::optional<i64> integer(int key) const {
    return has(key) ? std::optional(field(key).integer()) : std::nullopt;
  }

  [[nodiscard]] double real(Key key, double otherwise) const {
    // Logged for a scalar in device memory.
    const bool is_unknown = is_among(text(key), words("?", "nan", ".nan")) || folded(text(key)).starts_with("0x");
    return !has(key) || (record_.is_logged && is_unknown) ? otherwise : field(key).real();
  }

  [[nodiscard]] bool flag(Key key) const { return is_on(text(key)) && field(key).boolean(); }

  /// hipBLASLt has one name for both encodings of fp8, and a GPU only one of them: fnuz on gfx94x.
  [[nodiscard]] bool fp8_is_fnuz() const {
    if (record_.fp8_is_fnuz) return *record_.fp8_is_fnuz;
    const std::string target = has(Key::target) ? std::string(text(Key::target)) : cases_.target();
    const bool is_fnuz = target.starts_with("gfx94");
    cases_.note(fmt::format(
        "f8_r and bf8_r are ambiguous, and are read as {}{}", is_fnuz ? "e4m3fnuz and e5m2fnuz" : "e4m3 and e5m2",
        target.empty() ? "; a line that names gfx942 before them makes them fnuz" : ", as on " + printable(target)));
    return is_fnuz;
  }

  [[nodiscard]] std::optional<Type> type(Key key) const {
    if (!has(key)) return std::nullopt;
    const std::string_view name = without_prefix(field(key).text(), "CUDA_");
    if (same_word(name, "f8_r") && fp8_is_fnuz()) return Type::e4m3fnuz;
    if (same_word(name, "bf8_r") && fp8_is_fnuz()) return Type::e5m2fnuz;
    const std::optional<Type> known = vendor_type(name);
    return known ? known : type_named(name);
  }

  void read_types() {
    auto& [a, b, c, d] = item_.problem.tensors;
    const std::optional<Type> both = type(Key::type);
    if (!both && !has(Key::type_a) && !cases_.options().type) {
      cases_.note("with no type given, f32 is assumed; --type sets another");
    }
    a.type = type(Key::type_a).value_or(both.value_or(Type::f32));
    b.type = type(Key::type_b).value_or(both.value_or(a.type));
    d.type = type(Key::type_d).value_or(type(Key::type_c).value_or(usual_output_type(a.type, b.type)));
    c.type = type(Key::type_c).value_or(d.type);
    if (!is_fp8(a.type) && (contains(text(Key::compute), "f8") || contains(text(Key::compute), "32F_8"))) {
      field(Key::compute).refuse("rounds the operands to fp8, which is not supported");
    }
    if (contains(text(Key::compute), "64") && a.type != Type::f64 && a.type != Type::c128) {
      field(Key::compute).refuse("is wider than the sums that these operands have here");
    }
    if (a.type != Type::f32 && a.type != Type::c64) return;

    // A call that allowed f16 or bf16 products of f32 operands allows tf32, which keeps the bits of both.
    static constexpr auto narrow =
        words("tf32", "xf32", "xf32_r", "f32_f16_r", "f32_bf16_r", "f32_fast_f16_r", "f32_fast_bf16_r", "32F_FAST_TF32",
              "32F_FAST_16F", "32F_FAST_16BF", "x", "32XF", "32F_16F", "32F_16BF");
    std::string_view compute = record_.values[Key::compute];
    for (const std::string_view prefix : {"c_", "c", "CUBLAS_", "COMPUTE_"}) compute = without_prefix(compute, prefix);
    if (is_among(compute, narrow)) item_.problem.compute = Compute::tf32;
    if (same_word(compute, "split")) item_.problem.compute = Compute::split;
  }

  /// As a position in `transpose_letters`.
  [[nodiscard]] std::size_t transpose(Operand operand) const {
    const int key = int{Key::transa} + operand;
    Node node = nodes_[key];
    if (!has(key)) {
      if (!has(Key::transposes)) return 0;
      if (field(Key::transposes).text().size() != 2) field(Key::transposes).expected("two letters such as TN");
      node = {.kind = Node::Kind::scalar, .text = field(Key::transposes).text().substr(operand, 1)};
    }
    node.text = without_prefix(without_prefix(node.text, "CUBLAS_"), "OP_");
    const Field given(GemmRecord::word_for(key), record_.line, node);
    if (is_among(node.text, words("true", "false", "yes", "no", "0", "1"))) return given.boolean() ? 1 : 0;
    return node.text == "CONJG" ? 2 : given.choice(transpose_letters);
  }

  [[nodiscard]] bool is_row_major(int own_key) const {
    static constexpr auto rows = words("row", "row_major", "order_row", "t");
    static constexpr auto columns = words("column", "col", "column_major", "col_major", "order_col", "n");
    const int key = has(own_key) ? own_key : int{Key::order};
    if (!has(key) || (key == Key::order && parse_integer(text(key)))) return false;  // a table may number its rows
    if (!is_among(text(key), rows) && !is_among(text(key), columns)) field(key).expected("row or column");
    return is_among(text(key), rows);
  }

  void read_layouts() {
    item_.name = "gemm-";
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      Tensor& tensor = item_.problem.tensors[operand];
      const std::size_t choice = operand < operand_c ? transpose(operand) : 0;
      if (operand < operand_c) item_.name += transpose_letters[choice];
      tensor.conjugate = choice >= 2 && is_complex(tensor.type);

      // C and D each take from the other what they lack.
      const int other = operand < operand_c ? operand : operand_c + operand_d - operand;
      const auto own = [&](int first) { return first + (has(first + operand) ? int{operand} : other); };
      BlasLayout::Matrix matrix{.transposed = (choice % 2 == 1) != is_row_major(own(Key::order_a)),
                                .leading_dimension = integer(own(Key::lda)),
                                .batch_stride = integer(own(Key::stride_a))};
      if (extent('b') == 1 && matrix.batch_stride == 0) matrix.batch_stride.reset();
      const i64 rows = extent(tensor.labels[matrix.transposed ? 1 : 0]);
      if (record_.is_logged && matrix.leading_dimension.value_or(rows) < rows) {
        field(int{Key::lda} + operand).refuse(fmt::format("is less than the matrix's {} rows", rows));
      }
      tensor.strides = BlasLayout{{matrix, matrix, matrix}}.strides(item_.problem, operand);
    }
    if (is_on(text(Key::pointer_batch)) && extent('b') > 1) item_.problem.pointer_batch = 'b';
    item_.in_place = flag(Key::in_place);
  }

  void read_epilogue() {
    if (has(Key::extra)) refuse_extra(text(Key::extra));
    Problem& problem = item_.problem;
    bool has_bias = flag(Key::bias);
    for (const Key key : {Key::activation, Key::epilogue}) {  // such as "relu" or "EPILOGUE_GELU_BIAS"
      static constexpr auto fillers = words("cublaslt", "rocblaslt", "epilogue", "default", "ext", "identity");
      for (const std::string_view word : split(same_word(text(key), "gelu_tanh") ? "gelu" : text(key), "_+ ")) {
        const auto activation = same_word(word, "swish") ? Activation::silu : parse_activation(folded(word));
        if (same_word(word, "bias")) {
          has_bias = true;
        } else if (activation && problem.activation == Activation::none) {
          problem.activation = *activation;
        } else if (is_on(word) && !is_among(word, fillers)) {
          refuse_extra(text(key));
        }
      }
    }
    if (has_bias) {
      const Type usual = usual_bias_type(problem.tensors[operand_d].type);
      problem.extras[operand_bias] = {
          same_word(text(Key::type_bias), "default") ? usual : type(Key::type_bias).value_or(usual), {'m'}, {1}};
      if (const i64 stride = integer(Key::stride_bias).value_or(0); stride != 0 && extent('b') > 1) {
        problem.extras[operand_bias] = {problem.tensor(operand_bias).type, {'m', 'b'}, {1, stride}};
      }
    }
    for (int operand = 0; operand < operand_count; ++operand) {
      static constexpr auto single = words("1", "true", "yes", "s", "scalar", "f32_r");
      const int key = operand < operand_c && has(Key::scale_ab) ? int{Key::scale_ab} : int{Key::scale_a} + operand;
      if (!is_on(text(key)) || (operand <= operand_b && read_blocks(static_cast<Operand>(operand), text(key))))
        continue;
      if (!is_among(text(key), single) && !folded(text(key)).starts_with("0x")) {
        refuse_extra(fmt::format("{}: {}", GemmRecord::word_for(key), text(key)));
      }
      problem.scaled = true;
      item_.scales[operand] = 1;
    }
  }

  /// Says whether the word is one for many scales. They lie as cuBLASLt has them, and a batch shares them.
  bool read_blocks(Operand input, std::string_view mode) {
    constexpr i64 block = 128;
    const Label free = input == operand_a ? Label{'m'} : Label{'n'};
    const auto blocks = [&](Label label) { return (extent(label) - 1) / block + (extent(label) > 0 ? 1 : 0); };
    Problem& problem = item_.problem;
    const Operand scales = scales_of(input);
    if (is_among(mode, words("rowwise", "vector", "2", "OUTER_VEC_32F"))) {
      problem.extras[scales] = {.labels = {free}, .strides = {1}};
    } else if (same_word(mode, "VEC128_32F")) {
      problem.extras[scales] = {.labels = {'k', free}, .strides = {extent(free), 1}};
      set_own_extent(problem, scales, 'k', blocks('k'));
    } else if (same_word(mode, "BLK128x128_32F")) {
      problem.extras[scales] = {.labels = {free, 'k'}, .strides = {round_up<i64>(blocks('k'), 4), 1}};
      for (const Label label : {free, Label{'k'}}) set_own_extent(problem, scales, label, blocks(label));
    }
    return problem.has(scales);
  }

  [[noreturn]] static void refuse_extra(std::string_view feature) { refuse(in_quotes(feature) + " " + unfused_cause); }

  void read_name() {
    item_.name += fmt::format("/m={},n={},k={}", extent('m'), extent('n'), extent('k'));
    if (extent('b') != 1) item_.name += fmt::format(",batch={}", extent('b'));
    if (has(Key::name)) item_.name = field(Key::name).text();
    if (has(Key::group)) item_.name = fmt::format("{}/{}", field(Key::group).text(), item_.name);
    if (!code_points_of(item_.name)) field(Key::name).refuse("is not valid UTF-8; save the file in that encoding");
  }

  const GemmRecord& record_;
  Collector& cases_;
  std::array<Node, Key::key_count> nodes_;
  Case item_;
};

}  // namespace

std::optional<Type> vendor_type(std::string_view name) {
  for (const auto& [type, names] : vendor_names) {
    if (!name.empty() && is_among(name, names)) return type;
  }
  return std::nullopt;
}

Case GemmRecord::to_case(Collector& cases) const {
  try {
    return Conversion(*this, cases).finish();
  } catch (const Error& error) {
    throw Refusal(line, error.what());
  }
}

}  // namespace gemmsmith::client
