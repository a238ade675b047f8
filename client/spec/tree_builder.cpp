#include "client/spec/tree_builder.hpp"

#include <algorithm>
#include <string>
#include <unordered_set>

#include "client/spec/refusal.hpp"

namespace gemmsmith::client {
namespace {

// Aliases may stand for this many nodes. That lets every problem of a spec reuse a large template, while a bomb, which
// grows exponentially, passes it within a few levels.
constexpr std::size_t free_aliased_nodes = 1'000'000;
constexpr std::size_t aliased_nodes_per_written_node = 200;

void merge_into(std::vector<Member>& members, std::span<const Node* const> sources) {
  std::unordered_set<std::string_view> present;
  for (const Member& member : members) present.insert(member.key->text);
  for (const Node* source : sources) {
    if (source->kind != Node::Kind::map) throw Refusal(source->line, "'<<' can merge only maps");
    for (const Member& member : source->members) {
      if (present.insert(member.key->text).second) members.push_back({member.key, member.value, true});
    }
  }
}

}  // namespace

Document parse_document(std::string_view text) {
  // JSON is nearly a subset of YAML, but its own parser is many times faster and knows surrogate pairs.
  if (auto document = parse_json(text)) return std::move(*document);
  return parse_yaml(text);
}

TreeBuilder::TreeBuilder() : document_{.memory = std::make_unique<std::pmr::monotonic_buffer_resource>()} {}

template <class T>
std::span<const T> TreeBuilder::keep(std::span<const T> values) {
  T* kept = std::pmr::polymorphic_allocator<T>(document_.memory.get()).allocate(values.size());
  std::uninitialized_copy(values.begin(), values.end(), kept);
  return {kept, values.size()};
}

void TreeBuilder::null(int line, Anchor anchor) { complete(create(line, Node::Kind::null), anchor); }

void TreeBuilder::scalar(int line, std::string_view text, Anchor anchor) {
  Node* node = create(line, Node::Kind::scalar);
  node->text = {keep<char>(text).data(), text.size()};
  complete(node, anchor);
}

void TreeBuilder::alias(int line, Anchor anchor) {
  if (anchor >= anchors_.size() || anchors_[anchor] == nullptr) {
    throw Refusal(line, "an alias refers to a value that contains it");
  }
  ++written_nodes_;
  aliased_nodes_ += anchors_[anchor]->expanded_size;
  if (aliased_nodes_ > free_aliased_nodes + aliased_nodes_per_written_node * written_nodes_) {
    throw Refusal(line, "aliases expand to more than " + std::to_string(aliased_nodes_per_written_node) +
                            " times the size of the file, which is the limit");
  }
  attach(anchors_[anchor]);
}

void TreeBuilder::open(int line, Node::Kind kind, Anchor anchor) {
  if (open_.size() == max_nesting) {
    throw Refusal(line, "nesting is deeper than the limit of " + std::to_string(max_nesting) + " levels");
  }
  if (anchor < anchors_.size()) anchors_[anchor] = nullptr;  // the number may be left from an earlier document
  open_.push_back({create(line, kind), anchor, children_.size()});
}

void TreeBuilder::close() {
  const auto [node, anchor, first_child] = open_.back();
  const auto children = std::span<const Node* const>(children_).subspan(first_child);
  if (node->kind == Node::Kind::list) {
    node->items = keep(children);
  } else {
    node->members = members_of(children);
  }
  for (const Node* item : node->items) node->expanded_size += item->expanded_size;
  for (const Member& member : node->members) node->expanded_size += 1 + member.value->expanded_size;
  children_.resize(first_child);
  open_.pop_back();
  complete(node, anchor);
}

Node* TreeBuilder::create(int line, Node::Kind kind) {
  ++written_nodes_;
  return std::pmr::polymorphic_allocator<>(document_.memory.get()).new_object<Node>(Node{.kind = kind, .line = line});
}

void TreeBuilder::complete(Node* node, Anchor anchor) {
  if (anchor != no_anchor) {
    node->anchored = true;
    anchors_.resize(std::max(anchors_.size(), anchor + 1));
    anchors_[anchor] = node;
  }
  attach(node);
}

void TreeBuilder::attach(const Node* node) {
  if (!open_.empty()) {
    children_.push_back(node);
  } else if (node->kind != Node::Kind::null) {
    document_.roots.push_back(node);
  }
}

std::span<const Member> TreeBuilder::members_of(std::span<const Node* const> keys_and_values) {
  std::vector<Member> members;
  std::vector<const Node*> merged;
  members.reserve(keys_and_values.size() / 2);
  for (std::size_t i = 0; i + 1 < keys_and_values.size(); i += 2) {
    const Node* key = keys_and_values[i];
    const Node* value = keys_and_values[i + 1];
    if (key->kind != Node::Kind::scalar) throw Refusal(key->line, "a key must be a word; is there a stray comma?");
    if (key->text != "<<") {
      members.push_back({key, value});
    } else if (value->kind == Node::Kind::list) {
      merged.insert(merged.end(), value->items.begin(), value->items.end());
    } else {
      merged.push_back(value);
    }
  }
  if (!merged.empty()) merge_into(members, merged);
  return keep<Member>(members);
}

}  // namespace gemmsmith::client
