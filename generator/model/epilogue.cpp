// A recursive descent, which appends each operation to the expression as soon as it has read the operands.
#include "generator/model/epilogue.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <span>

#include "generator/model/types.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {
namespace {

bool starts_name(char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool continues_name(char c) { return starts_name(c) || is_digit(c); }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

struct Builtin {
  std::string_view name;
  int arguments;
  Op op;  // the last of its operations
};

// clang-format off
/// Those that are not simply an operation from `Op::floor` on, under its own name.
constexpr auto other_builtins = std::to_array<Builtin>(
    {{"abs", 1, Op::absolute}, {"clamp", 3, Op::minimum}, {"conj", 1, Op::conjugate}, {"max", 2, Op::maximum},
     {"min", 2, Op::minimum}, {"pow", 2, Op::exp}, {"relu", 1, Op::relu}, {"rsqrt", 1, Op::sqrt},
     {"where", 3, Op::where}});
// clang-format on

/// All of them, in alphabetical order.
constexpr auto builtins = [] {
  constexpr int first = static_cast<int>(Op::floor);
  std::array<Builtin, other_builtins.size() + kernels::op_count - first> all{};
  auto* next = std::ranges::copy(other_builtins, all.data()).out;
  for (int op = first; op < kernels::op_count; ++op)
    *next++ = {spelling_of(static_cast<Op>(op)), 1, static_cast<Op>(op)};
  std::ranges::sort(all, {}, &Builtin::name);
  return all;
}();

bool suits(Op op, Type type) {
  if (is_complex(type)) return op <= Op::divide || op == Op::conjugate;
  return type != Type::i32 || (op != Op::divide && op < Op::floor);
}

// NOLINTBEGIN(misc-no-recursion): `unary` limits the depth
class EpilogueParser {
 public:
  EpilogueParser(const Epilogue& epilogue, Type type, bool gated)
      : text_(epilogue.text), names_(epilogue.names), type_(type), gated_(gated) {}

  Expression parse() && {
    check_names();
    if (text_.size() > max_epilogue_bytes)
      refuse(fmt::format("the epilogue has more than {} bytes", max_epilogue_bytes));
    for (skip_separators(); at_ < text_.size(); skip_separators()) {
      assignment();
      skip_blanks();
      if (at_ < text_.size() && text_[at_] != ';' && text_[at_] != '\n') fail(at_, "expected an operator or ';'");
    }
    if (!values_.contains("d")) refuse("the epilogue does not assign d");
    for (const std::string& name : names_) {
      if (!values_.contains(name)) refuse(fmt::format("the epilogue does not use the tensor '{}'", name));
    }
    append(result_, {Op::store, values_.at("d"), operand_d});
    return result_;
  }

 private:
  void check_names() const {
    if (names_.size() > max_named) refuse(fmt::format("an epilogue has at most {} tensors", max_named));
    for (const std::string& name : names_) {
      if (name.empty() || !starts_name(name[0]) || !std::ranges::all_of(name, continues_name))
        refuse(fmt::format("'{}' cannot name a tensor: use ASCII letters, digits and '_'", name));
      if (name == "acc" || name == "d") refuse(fmt::format("'{}' cannot name a tensor: it has its own meaning", name));
      if (std::ranges::count(names_, name) > 1) refuse(fmt::format("two tensors are named '{}'", name));
    }
  }

  [[noreturn]] void fail(std::size_t at, std::string_view cause) const {
    const std::string_view before = text_.substr(0, at);
    const i64 line = 1 + std::ranges::count(before, '\n');
    const std::size_t column = at - before.rfind('\n');  // `npos` is one before the start
    refuse(fmt::format("the epilogue is wrong at {}column {}: {}", line > 1 ? fmt::format("line {}, ", line) : "",
                       column, cause));
  }

  // A new line ends an assignment, but not within brackets.
  void skip_blanks() {
    while (at_ < text_.size() && is_blank(text_[at_]) && (text_[at_] != '\n' || brackets_ > 0)) ++at_;
  }

  void skip_separators() {
    while (at_ < text_.size() && (is_blank(text_[at_]) || text_[at_] == ';')) ++at_;
  }

  bool take(std::string_view token) {
    skip_blanks();
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(at_, fmt::format("expected '{}'", token));
  }

  std::string_view name() {
    const std::size_t start = at_;
    while (at_ < text_.size() && (at_ == start ? starts_name : continues_name)(text_[at_])) ++at_;
    return text_.substr(start, at_ - start);
  }

  [[nodiscard]] std::optional<u8> tensor_named(std::string_view name) const {
    const auto found = std::ranges::find(names_, name);
    return found == names_.end() ? std::nullopt : std::optional<u8>(operand_named + (found - names_.begin()));
  }

  /// `at` is the place to blame.
  u8 add(std::size_t at, Op op, u8 x = 0, u8 y = 0, u8 z = 0) {
    if (!suits(op, type_)) fail(at, fmt::format("this is not for values of {}", name_of(type_)));
    const auto is_same = [&](const kernels::Node& n) { return n.op == op && n.x == x && n.y == y && n.z == z; };
    const std::span nodes(result_.nodes, result_.size);
    if (const auto known = std::ranges::find_if(nodes, is_same); known != nodes.end())
      return static_cast<u8>(known - nodes.begin());
    if (result_.size + 1 == max_epilogue_nodes)
      fail(at, fmt::format("there are over {} operations", max_epilogue_nodes));
    return append(result_, {op, x, y, z});
  }

  u8 constant(std::size_t at, double value) {
    const std::span known(result_.constants, result_.constant_count);
    const auto place = static_cast<u8>(std::ranges::find(known, value) - known.begin());
    if (place == Expression::max_constants) fail(at, fmt::format("there are over {} numbers", place));
    if (place == result_.constant_count) result_.constants[result_.constant_count++] = value;
    return add(at, Op::constant, place);
  }

  void assignment() {
    const std::size_t at = at_;
    const std::string_view target = name();
    if (target.empty()) fail(at, "expected a name to assign, such as d");
    expect("=");
    const u8 value = either();
    if (target == "acc") fail(at, "acc cannot be assigned");
    const std::optional<u8> tensor = tensor_named(target);
    if (const auto [known, is_new] = values_.emplace(target, value); !is_new) {
      const bool was_read = tensor && !result_.writes(*tensor);
      fail(at, fmt::format("'{}' is {}", target, was_read ? "read before it is assigned" : "assigned twice"));
    }
    if (tensor) add(at, Op::store, value, *tensor);
  }

  u8 truth(std::size_t at, u8 value) { return add(at, Op::not_equal, value, constant(at, 0)); }

  u8 either() {
    u8 left = both();
    while (take("||") || take("|")) {
      const std::size_t at = at_ - 1;
      left = truth(at, left);
      left = add(at, Op::maximum, left, truth(at, both()));
    }
    return left;
  }

  u8 both() {
    u8 left = comparison();
    while (take("&&") || take("&")) {
      const std::size_t at = at_ - 1;
      left = truth(at, left);
      left = add(at, Op::minimum, left, truth(at, comparison()));
    }
    return left;
  }

  u8 comparison() {
    constexpr std::array<std::pair<std::string_view, Op>, 6> operators{{{"<=", Op::less_equal},
                                                                        {">=", Op::less_equal},
                                                                        {"<", Op::less},
                                                                        {">", Op::less},
                                                                        {"==", Op::equal},
                                                                        {"!=", Op::not_equal}}};
    const u8 left = terms();
    const std::size_t at = at_;
    for (const auto& [token, op] : operators) {
      if (!take(token)) continue;
      const u8 right = terms();
      return token[0] == '>' ? add(at, op, right, left) : add(at, op, left, right);
    }
    return left;
  }

  u8 terms() {
    u8 left = factors();
    while (take("+") || take("-")) {
      const std::size_t at = at_ - 1;
      left = add(at, text_[at] == '+' ? Op::add : Op::subtract, left, factors());
    }
    return left;
  }

  u8 factors() {
    u8 left = unary();
    while (take("*") || take("/")) {
      const std::size_t at = at_ - 1;
      left = add(at, text_[at] == '*' ? Op::multiply : Op::divide, left, unary());
    }
    return left;
  }

  u8 unary() {
    skip_blanks();
    const std::size_t at = at_;
    if (++depth_ > max_epilogue_depth) fail(at, fmt::format("it nests over {} deep", max_epilogue_depth));
    u8 value = 0;
    if (take("-")) {
      value = add(at, Op::negate, unary());
    } else if (take("+")) {
      value = unary();
    } else {
      value = primary();
      if (take("**")) value = power(at, value, unary());
    }
    --depth_;
    return value;
  }

  [[nodiscard]] std::optional<double> value_of(u8 number) const {
    const kernels::Node& node = result_.nodes[number];
    if (node.op == Op::constant) return result_.constants[node.x];
    const std::optional<double> negated = node.op == Op::negate ? value_of(node.x) : std::nullopt;
    return negated ? std::optional(-*negated) : std::nullopt;
  }

  u8 power(std::size_t at, u8 base, u8 exponent) {
    constexpr double most_multiplied = 64;
    const double known = value_of(exponent).value_or(NAN);
    const double size = std::abs(known);
    if (size != 0.5 && (size != std::floor(size) || size > most_multiplied))
      return add(at, Op::exp, add(at, Op::multiply, exponent, add(at, Op::log, base)));
    const u8 value = size == 0.5 ? add(at, Op::sqrt, base) : whole_power(at, base, static_cast<int>(size));
    return known < 0 ? add(at, Op::divide, constant(at, 1), value) : value;
  }

  u8 whole_power(std::size_t at, u8 base, int exponent) {
    if (exponent <= 1) return exponent == 0 ? constant(at, 1) : base;
    const u8 root = whole_power(at, base, exponent / 2);
    const u8 square = add(at, Op::multiply, root, root);
    return exponent % 2 == 0 ? square : add(at, Op::multiply, square, base);
  }

  u8 primary() {
    const std::size_t at = at_;
    if (take("(")) {
      ++brackets_;
      const u8 value = either();
      expect(")");
      --brackets_;
      return value;
    }
    if (at < text_.size() && (is_digit(text_[at]) || text_[at] == '.')) return number();
    const std::string_view word = name();
    if (word.empty()) fail(at, "expected a number, a name or '('");
    if (take("(")) return call(at, word);
    if (word == "acc") return accumulator(at);
    if (const auto known = values_.find(word); known != values_.end()) return known->second;
    const std::optional<u8> tensor = tensor_named(word);
    if (!tensor) fail(at, fmt::format("'{}' is no tensor, and has not been assigned", word));
    return values_[word] = add(at, Op::input, *tensor);
  }

  u8 number() {
    const std::size_t at = at_;
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at, text_.data() + text_.size(), value);
    if (error != std::errc()) fail(at, "this is no number, or is out of range");
    at_ = end - text_.data();
    const bool fits = type_ == Type::i32 ? value == std::floor(value) && value < 0x1p31
                                         : bytes_of(type_) == (is_complex(type_) ? 16 : 8) || value <= 0x1.FFFFFEp127;
    if (!fits) fail(at, fmt::format("this number is no value of {}", name_of(type_)));
    return constant(at, value);
  }

  u8 accumulator(std::size_t at) {
    if (take("[") != gated_)
      fail(at, gated_ ? "with a gate, write acc[0] or acc[1]" : "only a gate gives acc an index");
    if (!gated_) return add(at, Op::sum);
    const bool second = take("1");
    if (!second && !take("0")) fail(at_, "expected 0 or 1");
    expect("]");
    return add(at, Op::sum, second ? 1 : 0);
  }

  u8 call(std::size_t at, std::string_view word) {
    const auto* const builtin = std::ranges::find(builtins, word, &Builtin::name);
    if (builtin == builtins.end()) {
      std::vector<std::string_view> known;
      std::ranges::transform(builtins, std::back_inserter(known), &Builtin::name);
      fail(at, fmt::format("'{}' is not one of the functions {}", word, fmt::join(known, ", ")));
    }
    ++brackets_;
    std::vector<u8> given{either()};
    while (take(",")) given.push_back(either());
    expect(")");
    --brackets_;
    if (std::ssize(given) != builtin->arguments)
      fail(at, fmt::format("{} takes {} argument(s), not {}", word, builtin->arguments, given.size()));
    given.resize(3);
    if (word == "pow") return power(at, given[0], given[1]);
    if (word == "clamp") return add(at, Op::minimum, add(at, Op::maximum, given[0], given[1]), given[2]);
    const u8 value = add(at, builtin->op, given[0], given[1], given[2]);
    return word == "rsqrt" ? add(at, Op::divide, constant(at, 1), value) : value;
  }

  std::string_view text_;
  const std::vector<std::string>& names_;
  Type type_;
  bool gated_;
  std::size_t at_ = 0;
  int depth_ = 0;
  int brackets_ = 0;
  std::map<std::string_view, u8> values_;  // of the names that have been assigned or read
  Expression result_ = Expression();
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Expression parse_epilogue(const Epilogue& epilogue, Type scalar_type, bool gated) {
  return EpilogueParser(epilogue, scalar_type, gated).parse();
}

std::string compact_text(const Epilogue& epilogue) {
  std::string text;
  int brackets = 0;
  for (const char c : epilogue.text) {
    brackets += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c == '\n' && brackets == 0) text += ';';
    if (!is_blank(c)) text += c;
  }
  return text;
}

std::vector<Operand> outputs_of(const Problem& problem) {
  std::vector<Operand> outputs{operand_d};
  if (!problem.epilogue) return outputs;
  const Expression expression = parse_epilogue(problem);
  for (const auto& [operand, tensor] : problem.extras) {
    if (expression.writes(operand)) outputs.push_back(operand);
  }
  return outputs;
}

}  // namespace gemmsmith
