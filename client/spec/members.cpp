#include "client/spec/members.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "client/spec/letters.hpp"
#include "client/spec/reader.hpp"
#include "client/text.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

constexpr auto seeded_keys = words("count", "largest", "seed");
constexpr auto member_keys = words("a", "b", "c", "d", "sizes");
constexpr auto strides_key = words("strides");

/// From 1 to `largest`, with a uniform logarithm. The standard's distributions differ between libraries; its engines do
/// not.
i64 draw_extent(std::mt19937_64& engine, i64 largest) {
  const double share = static_cast<double>(engine() >> 11) * 0x1p-53;
  return std::min(static_cast<i64>(std::pow(static_cast<double>(largest) + 1, share)), largest);
}

}  // namespace

MemberKeys::MemberKeys(const Field& members, bool device_pointers, std::vector<Label> labels)
    : labels_(std::move(labels)), device_pointers_(device_pointers) {
  if (members.node().kind == Node::Kind::list) {
    for (const Field& member : members.items()) written_.push_back(read_member(member));
    count_ = std::ssize(written_);
    return;
  }
  if (members.node().kind != Node::Kind::map) members.expected("a list of members, or {count, largest, seed}");
  const Fields seeded(members, seeded_keys);
  count_ = seeded.at("count").integer_from(0);
  if (count_ > max_problems) seeded.at("count").expected(fmt::format("at most {}", max_problems));
  largest_ = seeded.at("largest").integer_from(1);
  if (*largest_ > i64{1} << 40) seeded.at("largest").expected("at most 2^40");
  if (const auto seed = seeded.find("seed")) seed_ = seed->integer_from(0);
}

MemberKeys::Written MemberKeys::read_member(const Field& field) const {
  const Fields given(field, member_keys);
  Written member{.line = field.line()};
  for (int operand = 0; operand < operand_count; ++operand) {
    const auto own = given.find_filled(member_keys[operand]);
    if (own) member.strides[operand] = Fields(*own, strides_key).at("strides").integers();
  }
  const auto sizes = given.find_filled("sizes");
  if (!sizes) return member;
  for (const auto& [key, value, merged] : sizes->members()) {
    const Label label = label_of_key(*key).value_or(0);
    if (std::ranges::count(labels_, label) == 0) {
      throw Refusal(key->line, fmt::format("{} in a member's 'sizes' is not an index of the contraction (case matters)",
                                           in_quotes(key->text)));
    }
    if (!member.extents.emplace(label, Field(key->text, key->line, *value).integer_from(0)).second && !merged) {
      throw Refusal(key->line, fmt::format("index {} is given two extents", in_quotes(key->text)));
    }
  }
  return member;
}

void MemberKeys::complete(Problem& problem, const Draft& draft) const {
  Members members{.count = count_, .device_pointers = device_pointers_};
  std::mt19937_64 engine(static_cast<u64>(seed_));
  Draft own_draft = draft;
  for (i64 number = 0; number < count_; ++number) {
    const Written own = largest_ ? Written{.line = draft.item.line} : written_[number];
    const auto refuse_member = [&](const std::string& cause) {
      throw Refusal(own.line, fmt::format("member {} of 'members' {}", number + 1, cause));
    };
    Problem member = problem;
    for (const auto& [label, extent] : own.extents) member.extents[label] = extent;
    for (const Label label : labels_) {
      if (member.extents.contains(label)) continue;
      if (!largest_) refuse_member(fmt::format("has no extent for index '{}'", utf8_of(label)));
      member.extents[label] = draw_extent(engine, largest_.value_or(1));
    }
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      own_draft.layouts[operand].strides =
          own.strides[operand] ? own.strides[operand] : draft.layouts.at(operand).strides;
    }
    own_draft.lay_out(member);
    for (const auto& [label, extent] : member.extents) members.extents.push_back(extent);
    for (const Operand operand : {operand_a, operand_b, operand_d, operand_c}) {
      const Tensor& tensor = member.tensors[operand];
      if (tensor.strides.size() != tensor.labels.size()) {
        refuse_member(fmt::format("needs {} strides for {}, one for each index, but has {}", tensor.labels.size(),
                                  name_of(operand), tensor.strides.size()));
      }
      members.strides[operand].insert(members.strides[operand].end(), tensor.strides.begin(), tensor.strides.end());
    }
  }
  for (const Label label : labels_) problem.extents.emplace(label, 0);
  draft.lay_out(problem);
  problem.set_members(std::move(members));
}

}  // namespace gemmsmith::client
