// The user's limits on the solutions that may win, such as `cluster=1` or `family=wgmma`. Limits on one key are
// alternatives; those on different keys must all hold.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace gemmsmith::tune {

class Limits {
 public:
  Limits() = default;

  /// Throws `invalid_argument` for a key or a value that no solution has.
  explicit Limits(const std::vector<std::string>& texts);

  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] bool allow(const std::string& solution) const;

  /// The solution with each key that breaks a limit set to its allowed values in turn. These may be unable to run.
  [[nodiscard]] std::vector<std::string> conform(const std::string& solution) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace gemmsmith::tune
