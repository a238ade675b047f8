#include "client/spec/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "client/spec/reader.hpp"

namespace gemmsmith::client {
namespace {

constexpr std::array<std::string_view, 3> range_keys{"from", "to", "step"};
constexpr i64 too_many = max_problems + 1;

i64 extent_of(const Field& field) {
  const i64 extent = field.integer();
  if (extent < 0) field.refuse(fmt::format("has the negative extent {}", extent));
  return extent;
}

}  // namespace

void Sweep::Index::append(const Field& number_or_range) {
  if (number_or_range.node().kind != Node::Kind::map) {
    runs.push_back({.position = size++, .first = extent_of(number_or_range)});
    return;
  }
  const Fields range(number_or_range, range_keys);
  const i64 from = extent_of(range.at("from"));
  const i64 to = extent_of(range.at("to"));
  const i64 step = range.find("step") ? range.at("step").integer() : 1;
  if (step == 0 || (to != from && (to < from) != (step < 0))) {
    number_or_range.refuse(fmt::format("has a range that never ends: from {} to {} in steps of {}", from, to, step));
  }
  runs.push_back({.position = size, .first = from, .step = step});
  size += std::min((to - from) / step, too_many) + 1;
}

void Sweep::add(Label label, const Field& extents) {
  Index& index = indices_.emplace_back(Index{.label = label, .name = extents.key()});
  if (extents.node().kind != Node::Kind::list) return index.append(extents);
  for (const Field& item : extents.items()) index.append(item);
  if (index.size == 0) extents.refuse("has no extent: its list is empty");
}

bool Sweep::has(Label label) const { return std::ranges::find(indices_, label, &Index::label) != indices_.end(); }

i64 Sweep::size() const {
  i64 size = 1;
  for (const Index& index : indices_) size = std::min(size * std::min(index.size, too_many), too_many);
  return size;
}

std::map<Label, i64> Sweep::at(i64 position) const {
  std::map<Label, i64> extents;
  for (std::size_t i = indices_.size(); i-- > 0;) {
    const Index& index = indices_[i];
    const i64 within = position % index.size;
    position /= index.size;
    const Run& run = *std::prev(std::ranges::upper_bound(index.runs, within, {}, &Run::position));
    extents[index.label] = run.first + (within - run.position) * run.step;
  }
  return extents;
}

std::string Sweep::describe(const std::map<Label, i64>& extents, bool all) const {
  std::string text;
  for (const Index& index : indices_) {
    if (!all && index.size == 1) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", index.name, extents.at(index.label));
  }
  return text;
}

}  // namespace gemmsmith::client
