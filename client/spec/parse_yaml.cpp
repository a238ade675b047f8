// YAML's events, and guards for the inputs on which its parser would spin or fill memory before it reports anything.
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "client/spec/refusal.hpp"
#include "client/spec/tree_builder.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

int line_of(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

/// Where the quoted text that opens at `at` closes.
std::size_t closing_quote(std::string_view text, std::size_t at, bool may_span_lines) {
  const char quote = text[at];
  const auto ends = [&](char letter) { return letter == quote || (letter == '\n' && !may_span_lines); };
  for (++at; at < text.size() && !ends(text[at]); ++at) at += quote == '"' && text[at] == '\\' ? 1 : 0;
  return at < text.size() && text[at] == quote ? at : at - 1;
}

/// The parser queues every token inside a bracket that might turn out to be a key, so a large file that is nested too
/// deeply would cost gigabytes before the first event. This follows just enough of YAML to count the brackets first.
/// It cannot tell a quote that opens a text of several lines from one inside such a text, so it is run both ways.
void refuse_deep_brackets(std::string_view text, bool quotes_span_lines) {
  const auto is_blank = [&](std::size_t at) { return at >= text.size() || contains(" \t\r\n", text.substr(at, 1)); };
  std::size_t depth = 0;
  bool before_value = true;  // elsewhere a quote is plain text, and so is a bracket outside all others
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto skip_until = [&](const char* ends) { at = std::min(text.find_first_of(ends, at), text.size()) - 1; };
    const bool was_before_value = std::exchange(before_value, false);
    switch (text[at]) {
      case '\n': before_value = was_before_value || depth == 0; break;
      case ',': before_value = depth > 0; break;
      case ':': before_value = depth > 0 || is_blank(at + 1); break;
      case ' ':
      case '\t':
      case '\r':
      case '-':
      case '?': before_value = was_before_value; break;
      case '#':
        if (at == 0 || is_blank(at - 1)) skip_until("\n");
        before_value = was_before_value;
        break;
      case '&':
      case '!':
        if (was_before_value) skip_until(" \t\n[]{},");
        before_value = was_before_value;
        break;
      case '"':
      case '\'':
        // Two single quotes stand for one, and here read as the end of one text and the start of another.
        if (was_before_value || text[at - 1] == text[at]) at = closing_quote(text, at, quotes_span_lines);
        break;
      case ']':
      case '}': depth -= depth > 0 ? 1 : 0; break;
      case '[':
      case '{':
        before_value = was_before_value || depth > 0;
        if (before_value && ++depth > max_nesting) {
          throw Refusal(1 + static_cast<int>(std::ranges::count(text.substr(0, at), '\n')),
                        "nesting is deeper than the limit of " + std::to_string(max_nesting) + " levels");
        }
        break;
      default: break;
    }
  }
}

/// The parser's messages are in its own terms, and the commonest causes cannot be seen in an editor. It may notice one
/// a line late.
[[noreturn]] void refuse_syntax(std::string_view text, const YAML::Exception& error) {
  const std::vector<std::string_view> lines = lines_of(text);
  const int noticed = std::min(line_of(error.mark), static_cast<int>(lines.size()));
  const std::string cause = "not valid YAML or JSON: ";
  for (int number = std::max(noticed - 1, 1); number <= noticed; ++number) {
    const std::string_view line = lines[number - 1];
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      throw Refusal(number, cause + "the line is indented with a tab; use spaces");
    }
    if (line.find("\u00A0") != std::string_view::npos) {
      throw Refusal(number, cause + "the line has a no-break space; use a plain one");
    }
    if (line.starts_with("```")) throw Refusal(number, cause + "remove the Markdown fence");
  }
  throw Refusal(line_of(error.mark),
                cause + printable(error.msg) + (noticed > 0 ? " at " + in_quotes(lines[noticed - 1]) : ""));
}

class YamlEvents final : public YAML::EventHandler {
 public:
  explicit YamlEvents(TreeBuilder& tree) : tree_(tree) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // Given a token that can start nothing, such as a comma, the parser reports empty documents for ever.
    if (mark.pos == document_start_) throw Refusal(line_of(mark), "not valid YAML or JSON: unexpected character");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { tree_.null(line_of(mark), anchor); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override { tree_.alias(line_of(mark), anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    tree_.scalar(line_of(mark), text, anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    tree_.open(line_of(mark), Node::Kind::list, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    tree_.open(line_of(mark), Node::Kind::map, anchor);
  }
  void OnSequenceEnd() override { tree_.close(); }
  void OnMapEnd() override { tree_.close(); }

 private:
  TreeBuilder& tree_;
  int document_start_ = -1;
};

}  // namespace

Document parse_yaml(std::string_view text) {
  for (const bool quotes_span_lines : {true, false}) refuse_deep_brackets(text, quotes_span_lines);
  TreeBuilder tree;
  YamlEvents events(tree);
  std::istringstream stream{std::string(text)};
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    refuse_syntax(text, error);
  }
  return std::move(tree).finish();
}

}  // namespace gemmsmith::client
