// The key `members`, which makes a problem a list: written out, or drawn from a seed.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "client/spec/draft.hpp"

namespace gemmsmith::client {

class MemberKeys {
 public:
  /// `labels` are the problem's indices.
  MemberKeys(const Field& members, bool device_pointers, std::vector<Label> labels);

  [[nodiscard]] i64 count() const { return count_; }

  /// Makes a list of a problem that has the extents which its members share. Throws `Refusal` or `invalid_argument`.
  void complete(Problem& problem, const Draft& draft) const;

 private:
  struct Written {
    std::map<Label, i64> extents;
    std::array<std::optional<std::vector<i64>>, operand_count> strides;
    int line = 0;
  };

  [[nodiscard]] Written read_member(const Field& field) const;

  std::vector<Label> labels_;
  bool device_pointers_;
  i64 count_ = 0;
  std::vector<Written> written_;
  std::optional<i64> largest_;  // of extents that are drawn
  i64 seed_ = 1;
};

}  // namespace gemmsmith::client
