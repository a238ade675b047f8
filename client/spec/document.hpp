// YAML and JSON as one kind of tree, in which every value knows its line and every scalar is still text.
//
// The parsers' own trees do not serve: one has no lines, and the other is slow and follows aliases without bound.
// Here an alias shares its node, merge keys are already resolved, and depth and expanded size are limited, so code
// that reads a tree may walk it freely.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

namespace gemmsmith::client {

constexpr std::size_t max_nesting = 32;

struct Node;

struct Member {
  const Node* key = nullptr;  // a scalar
  const Node* value = nullptr;
  bool merged = false;  // brought by `<<`: it follows the map's own members and yields to any before it
};

struct Node {
  enum class Kind : char { null, scalar, list, map };

  Kind kind = Kind::null;
  bool anchored = false;
  int line = 0;
  std::size_t expanded_size = 1;  // in nodes, with aliases written out
  std::string_view text;
  std::span<const Node* const> items;
  std::span<const Member> members;  // in order; a key written twice is here twice
};

struct Document {
  std::unique_ptr<std::pmr::monotonic_buffer_resource> memory;
  std::vector<const Node*> roots;  // one for each part of a YAML stream that is not empty
};

/// Throws `Refusal`.
Document parse_document(std::string_view text);

}  // namespace gemmsmith::client
