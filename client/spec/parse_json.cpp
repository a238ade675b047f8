// JSON's events, with the line numbers that its parser does not report.
#include <iterator>
#include <nlohmann/json.hpp>

#include "client/spec/tree_builder.hpp"

namespace gemmsmith::client {
namespace {

using Json = nlohmann::json;

/// Walks the text for the parser and keeps `*token_line` at the last character passed that is not white space. The
/// parser looks only one character ahead, so that is the line of the token that it reports.
struct LineCountingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  int* token_line;
  int line = 1;

  reference operator*() const { return *at; }
  bool operator==(const LineCountingIterator& other) const { return at == other.at; }
  LineCountingIterator& operator++() {
    if (*at == '\n') ++line;
    if (*at > ' ') *token_line = line;
    ++at;
    return *this;
  }
};

class JsonEvents final : public nlohmann::json_sax<Json> {
 public:
  JsonEvents(TreeBuilder& tree, const int& line) : tree_(tree), line_(line) {}

  bool null() override {
    tree_.null(line_);
    return true;
  }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return scalar(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return scalar(text); }
  bool string(string_t& text) override { return scalar(text); }
  bool key(string_t& text) override { return scalar(text); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Node::Kind::map); }
  bool start_array(std::size_t /*size*/) override { return open(Node::Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

 private:
  bool scalar(std::string_view text) {
    tree_.scalar(line_, text);
    return true;
  }
  bool open(Node::Kind kind) {
    tree_.open(line_, kind);
    return true;
  }
  bool close() {
    tree_.close();
    return true;
  }

  TreeBuilder& tree_;
  const int& line_;
};

}  // namespace

std::optional<Document> parse_json(std::string_view text) {
  int line = 1;
  TreeBuilder tree;
  JsonEvents events(tree, line);
  const LineCountingIterator begin{text.data(), &line};
  const LineCountingIterator end{text.data() + text.size(), &line};
  constexpr bool to_the_end = true;
  constexpr bool allow_comments = true;
  if (!Json::sax_parse(begin, end, &events, Json::input_format_t::json, to_the_end, allow_comments))
    return std::nullopt;
  return std::move(tree).finish();
}

}  // namespace gemmsmith::client
