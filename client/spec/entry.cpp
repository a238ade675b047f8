#include "client/spec/entry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "client/spec/extras.hpp"
#include "client/spec/letters.hpp"
#include "client/spec/members.hpp"
#include "client/spec/refusal.hpp"
#include "client/spec/structure.hpp"
#include "client/spec/sweep.hpp"
#include "client/spec/values.hpp"
#include "client/text.hpp"
#include "generator/model/check.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

constexpr auto spec_keys = words("defaults", "problems");
constexpr auto entry_keys =
    words("name", "contraction", "sizes", "order", "gemm", "type", "types", "compute", "a", "b", "c", "d", "alpha",
          "beta", "in_place", "count", "bias", "activation", "scales", "device_scalars", "pointer_batch", "epilogue",
          "tensors", "gate", "ragged", "gather", "members", "device_pointers", "block_scales", "zeros", "triangle",
          "triangular", "sparse", "windows");
constexpr auto gemm_keys =
    words("m", "n", "k", "batch", "transa", "transb", "lda", "ldb", "ldc", "stride_a", "stride_b", "stride_c");
constexpr auto types_keys = words("a", "b", "c", "d", "compute");
constexpr auto tensor_keys = words("strides", "offset", "conj");
constexpr auto operand_keys = words("a", "b", "c", "d");
constexpr std::array operands{operand_a, operand_b, operand_c, operand_d};

Compute compute_of(const Field& field) {
  static constexpr auto names = words("standard", "tf32", "split");
  return all_computes.at(field.choice(names));
}

/// One item of `problems`, read but not yet expanded.
class Entry {
 public:
  Entry(const Node& node, const std::optional<Fields>& defaults, bool needs_types)
      : fields_(Field("problem", node.line, node), entry_keys) {
    draft_.item.line = node.line;
    if (defaults) fields_.inherit(*defaults);
    fields_.keep_nearer("contraction", "gemm");
    if (fields_.find("gemm")) {
      read_gemm();
    } else if (fields_.find("contraction")) {
      read_contraction();
    } else {
      throw Refusal(node.line, "a problem needs 'contraction' or 'gemm'");
    }
    structure_.read(fields_, draft_);
    read_members();
    read_sizes();
    read_types(needs_types);
    read_call();
    read_tensors();
    read_extras(fields_, draft_);
    read_name();
  }

  /// Against the limit, where each member of a list counts.
  [[nodiscard]] i64 size() const { return sweep_.size() * (members_ ? std::max<i64>(members_->count(), 1) : 1); }

  void expand(Collector& cases) {
    for (i64 position = 0; position < sweep_.size(); ++position) {
      Case item = draft_.item;
      item.problem.extents = sweep_.at(position);
      const std::string sizes = sweep_.describe(item.problem.extents, !named_);
      const std::string name = sizes.empty() ? draft_.item.name : draft_.item.name + "/" + sizes;
      if (!cases.wants(name, draft_.item.name)) continue;
      item.name = name;
      if (draft_.blas) item.problem.extents.emplace('b', 1);
      try {
        if (members_) {
          members_->complete(item.problem, draft_);
        } else {
          structure_.complete(item, cases.file());
          draft_.lay_out(item.problem);
        }
        cases.add(std::move(item));
      } catch (const ProblemError& error) {
        refuse(line_of(error), name, error.what());
      } catch (const ScalarFault& fault) {
        refuse(fields_.at(fault.key).line(), name, fmt::format("'{}' is wrong: {}", fault.key, fault.what()));
      } catch (const Error& error) {
        refuse(sizes_line_, name, error.what());
      }
    }
  }

 private:
  void read_contraction() {
    Problem& problem = draft_.item.problem;
    read_at(fields_.at("contraction"), [&](std::string_view text) { set_contraction(problem, text); });
    draft_.item.name = contraction_of(problem);
    if (const auto order = fields_.find("order")) draft_.first_is_fastest = is_column_order(*order);
    const auto sizes = fields_.find_filled("sizes");
    set_sizes_line(sizes ? sizes->line() : draft_.item.line);
  }

  void set_sizes_line(int line) {
    sizes_line_ = line;
    for (const Operand operand : operands) draft_.layouts[operand].line = line;
  }

  /// Those of D first, so that the order within `sizes` never matters.
  [[nodiscard]] std::vector<Label> labels() const {
    std::vector<Label> all;
    const auto add = [&](const std::vector<Label>& some) {
      for (const Label label : some) {
        if (std::ranges::count(all, label) == 0) all.push_back(label);
      }
    };
    for (const Operand operand : {operand_d, operand_a, operand_b}) add(draft_.item.problem.tensors[operand].labels);
    add(structure_.further_labels());
    return all;
  }

  void read_members() {
    const auto members = find_switched_on(fields_, "members");
    const bool device_pointers = fields_.find("device_pointers") && fields_.at("device_pointers").boolean();
    if (members) {
      const Problem& problem = draft_.item.problem;
      if (!problem.extras.empty() || problem.structure != Structure()) members->refuse("goes with no other operation");
      members_.emplace(*members, device_pointers, labels());
    } else if (device_pointers && fields_.is_own("device_pointers")) {
      fields_.at("device_pointers").refuse("goes with 'members'");
    }
  }

  void read_sizes() {
    const auto is_implied = [&](Label label) { return members_ || structure_.implies(label); };
    if (draft_.blas) {
      const Fields gemm(fields_.at("gemm"), gemm_keys);
      for (const std::string_view key : {"m", "n", "k"}) {
        if (gemm.find(key) || !is_implied(key[0])) sweep_.add(key[0], gemm.at(key));
      }
      if (const auto batch = gemm.find("batch")) sweep_.add('b', *batch);
      for (const Label label : structure_.further_labels()) {
        if (sweep_.has(label) || label == 'b' || is_implied(label)) continue;
        throw Refusal(sizes_line_,
                      fmt::format("index '{}' has no extent in 'gemm'; use 'contraction'", utf8_of(label)));
      }
      return;
    }
    const auto sizes = fields_.find_filled("sizes");
    const std::map<Label, Field> extents = sizes ? extents_in(*sizes) : std::map<Label, Field>{};
    for (const Label label : labels()) {
      if (extents.contains(label)) {
        sweep_.add(label, extents.at(label));
      } else if (!is_implied(label)) {
        throw Refusal(sizes_line_, fmt::format("index '{}' has no extent in 'sizes'", utf8_of(label)));
      }
    }
  }

  static bool is_column_order(const Field& order) {
    static constexpr auto names = words("row", "column", "row-major", "column-major", "C", "F");
    return same_word(order.text(), "col") || order.choice(names) % 2 == 1;
  }

  [[nodiscard]] std::map<Label, Field> extents_in(const Field& sizes) const {
    const std::vector<Label> used = labels();
    std::map<Label, Field> extents;
    const bool shared = !fields_.is_own("sizes") || sizes.node().anchored;  // so it may name more than is used here
    for (const auto& [key, value, merged] : sizes.members()) {
      const std::optional<Label> label = label_of_key(*key);
      if (!label) {
        throw Refusal(key->line,
                      fmt::format("{} in 'sizes' is not an index: each is one letter", in_quotes(key->text)));
      }
      if (!extents.emplace(*label, Field(key->text, key->line, *value)).second) {
        throw Refusal(key->line, fmt::format("index {} is given two extents", in_quotes(key->text)));
      }
      if (!shared && !merged && std::ranges::count(used, *label) == 0) {
        throw Refusal(key->line, fmt::format("index {} is in 'sizes' but not in the contraction '{}' (case matters)",
                                             in_quotes(key->text), draft_.item.name));
      }
    }
    return extents;
  }

  void read_gemm() {
    if (fields_.is_own("sizes")) fields_.at("sizes").refuse("goes with 'contraction'; 'gemm' has m, n, k and batch");
    if (fields_.is_own("order") && !is_column_order(fields_.at("order"))) {
      fields_.at("order").refuse("cannot change 'gemm', which is column-major; use 'contraction' for row-major");
    }
    const Fields gemm(fields_.at("gemm"), gemm_keys);
    set_sizes_line(fields_.at("gemm").line());
    set_contraction(draft_.item.problem, BlasLayout::contraction);
    draft_.item.name = "gemm-";
    BlasLayout& blas = draft_.blas.emplace();
    for (const Operand operand : {operand_a, operand_b, operand_c}) {
      const std::string letter(operand_keys[operand]);
      BlasLayout::Matrix& matrix = blas.matrices[operand];
      if (const auto stride = gemm.find("stride_" + letter)) {
        matrix.batch_stride = stride->integer();
        draft_.layouts[operand].line = stride->line();
      }
      if (const auto leading = gemm.find("ld" + letter)) {
        matrix.leading_dimension = leading->integer();
        draft_.layouts[operand].line = leading->line();
      }
      if (operand == operand_c) break;
      const auto transpose = gemm.find("trans" + letter);
      const std::size_t choice = transpose ? transpose_of(*transpose) : 0;
      matrix.transposed = choice % 2 == 1;
      draft_.item.problem.tensors[operand].conjugate = choice >= 2;
      draft_.item.name += transpose_letters[choice];
    }
    draft_.layouts[operand_d].line = draft_.layouts[operand_c].line;
  }

  static std::size_t transpose_of(const Field& field) {
    if (same_word(field.text(), "true") || same_word(field.text(), "false")) return field.boolean() ? 1 : 0;
    return field.choice(transpose_letters);
  }

  /// `type` gives A and B, `types` gives single operands, and D and C follow from those before them.
  void read_types(bool needed) {
    Problem& problem = draft_.item.problem;
    std::array<std::optional<Type>, operand_count> types;
    auto& [a, b, c, d] = types;
    types_line_ = draft_.item.line;
    if (const auto type = fields_.find("type")) {
      a = b = read_at(*type, type_named);
      types_line_ = type->line();
    }
    if (const auto compute = fields_.find_filled("compute")) problem.compute = compute_of(*compute);
    if (const auto map = fields_.find("types"); map && !fields_.is_nearer("type", "types")) {
      const Fields given(*map, types_keys);
      types_line_ = map->line();
      for (const Operand operand : operands) {
        if (const auto type = given.find(operand_keys[operand])) types[operand] = read_at(*type, type_named);
      }
      if (const auto compute = given.find_filled("compute"); compute && !fields_.is_nearer("compute", "types")) {
        if (fields_.is_own("compute")) compute->refuse("is given twice: in 'types' and beside it");
        problem.compute = compute_of(*compute);
      }
    }
    if (!a || !b) {
      if (!needed) return;
      throw Refusal(types_line_, "a problem needs 'type', or 'types' with a and b, here or in 'defaults'");
    }
    problem.tensors[operand_a].type = *a;
    problem.tensors[operand_b].type = *b;
    if (!d) d = usual_output_type(problem);
    for (const Operand operand : operands) problem.tensors[operand].type = types[operand].value_or(*d);
  }

  void read_call() {
    if (const auto alpha = fields_.find("alpha")) draft_.item.alpha = alpha->complex();
    if (const auto beta = fields_.find("beta")) draft_.item.beta = beta->complex();
    if (const auto in_place = fields_.find("in_place")) draft_.item.in_place = in_place->boolean();
    if (const auto count = fields_.find("count")) draft_.item.count = count->integer_from(0);
  }

  void read_tensors() {
    read_tensor(operand_a);
    read_tensor(operand_b);
    if (draft_.item.in_place && draft_.item.problem.structure.triangular) {
      draft_.item.offsets[operand_d] = draft_.item.offsets[operand_b];
    }
    read_tensor(operand_d);
    draft_.item.offsets[operand_c] = draft_.item.offsets[operand_d];
    read_tensor(operand_c);
  }

  void read_tensor(Operand operand) {
    const auto map = fields_.find_filled(operand_keys[operand]);
    if (!map) return;
    const Fields tensor(*map, tensor_keys);
    if (operand == operand_c) draft_.layouts[operand].line = map->line();
    draft_.read_layout(operand, tensor);
    if (const auto conj = tensor.find("conj")) {
      if (conj->boolean() && operand >= operand_c) conj->refuse("is for a and b only");
      draft_.item.problem.tensors[operand].conjugate = conj->boolean();
    }
  }

  void read_name() {
    const auto name = fields_.find_filled("name");
    named_ = name && !name->text().empty();
    if (!named_) return;
    if (!code_points_of(name->text())) name->refuse("is not valid UTF-8; save the file in that encoding");
    draft_.item.name = trimmed(name->text());
  }

  [[nodiscard]] int line_of(const ProblemError& error) const {
    using Part = ProblemError::Part;
    static constexpr std::array<std::pair<Part, std::string_view>, 12> keys{{{Part::activation, "activation"},
                                                                             {Part::scales, "scales"},
                                                                             {Part::pointer_batch, "pointer_batch"},
                                                                             {Part::epilogue, "epilogue"},
                                                                             {Part::gate, "gate"},
                                                                             {Part::ragged, "ragged"},
                                                                             {Part::gather, "gather"},
                                                                             {Part::members, "members"},
                                                                             {Part::triangle, "triangle"},
                                                                             {Part::triangular, "triangular"},
                                                                             {Part::sparse, "sparse"},
                                                                             {Part::windows, "windows"}}};
    const Operand operand = error.operand().value_or(operand_d);
    if (operand >= operand_count && draft_.layouts.contains(operand)) return draft_.layouts.at(operand).line;
    for (const auto& [part, key] : keys) {
      if (part == error.part() && fields_.find(key)) return fields_.at(key).line();
    }
    switch (error.part()) {
      case Part::labels: return fields_.at(draft_.blas ? "gemm" : "contraction").line();
      case Part::extents: return sizes_line_;
      case Part::strides: return draft_.layouts.at(std::min(operand, operand_d)).line;
      case Part::types: return types_line_;
      default: return draft_.item.line;
    }
  }

  [[noreturn]] static void refuse(int line, const std::string& name, const std::string& cause) {
    throw Refusal(line, fmt::format("problem {}: {}", in_quotes(name), cause));
  }

  Fields fields_;
  Draft draft_;
  bool named_ = false;
  Sweep sweep_;
  StructureKeys structure_;
  std::optional<MemberKeys> members_;

  // Where to point when the finished problem is refused.
  int sizes_line_ = 0;
  int types_line_ = 0;
};

}  // namespace

void read_entries(const Node& root, Collector& cases) {
  const Fields spec(Field("spec", root.line, root), spec_keys, /*anchors_allowed=*/true);
  std::optional<Fields> defaults;
  if (const auto field = spec.find_filled("defaults")) defaults.emplace(*field, entry_keys);

  // Entries are read twice rather than kept: once to count them all, and once to expand them.
  const std::vector<Field> problems = spec.at("problems").items();
  const auto entry_of = [&](const Field& problem) { return Entry(problem.node(), defaults, !cases.options().type); };
  for (const Field& problem : problems) cases.announce(entry_of(problem).size(), problem.line());
  for (const Field& problem : problems) entry_of(problem).expand(cases);
}

}  // namespace gemmsmith::client
