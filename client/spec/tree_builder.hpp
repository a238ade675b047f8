// Turns a parser's events into a `Document`, and holds it to its limits as it grows.
#pragma once

#include <optional>

#include "client/spec/document.hpp"

namespace gemmsmith::client {

class TreeBuilder {
 public:
  /// Numbers the anchors of one document, from 1.
  using Anchor = std::size_t;
  static constexpr Anchor no_anchor = 0;

  TreeBuilder();

  void null(int line, Anchor anchor = no_anchor);
  void scalar(int line, std::string_view text, Anchor anchor = no_anchor);
  void alias(int line, Anchor anchor);
  void open(int line, Node::Kind kind, Anchor anchor = no_anchor);
  void close();

  Document finish() && { return std::move(document_); }

 private:
  struct OpenNode {
    Node* node;
    Anchor anchor;
    std::size_t first_child;  // in `children_`
  };

  Node* create(int line, Node::Kind kind);
  void complete(Node* node, Anchor anchor);
  void attach(const Node* node);
  std::span<const Member> members_of(std::span<const Node* const> keys_and_values);

  template <class T>
  std::span<const T> keep(std::span<const T> values);

  Document document_;
  std::vector<OpenNode> open_;
  std::vector<const Node*> children_;  // of all open nodes, the innermost's last
  std::vector<const Node*> anchors_;
  std::size_t written_nodes_ = 0;
  std::size_t aliased_nodes_ = 0;
};

/// Nothing if the text is not JSON, which leaves it to the YAML parser to accept it or to say what is wrong.
std::optional<Document> parse_json(std::string_view text);

Document parse_yaml(std::string_view text);

}  // namespace gemmsmith::client
