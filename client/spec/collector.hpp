// What happens to a problem whatever format it came in: it is counted, filtered, retyped and checked.
#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "client/spec/reader.hpp"

namespace gemmsmith::client {

/// A scalar that the problem's types cannot hold.
struct ScalarFault : std::invalid_argument {
  ScalarFault(std::string_view scalar, const std::string& cause) : std::invalid_argument(cause), key(scalar) {}

  std::string_view key;  // "alpha" or "beta"
};

class Collector {
 public:
  explicit Collector(ReadOptions options) : options_(std::move(options)) {}

  [[nodiscard]] const ReadOptions& options() const { return options_; }

  /// Empty if there is none.
  const std::string& target();

  void start_file(const std::string& file);
  [[nodiscard]] const std::string& file() const { return file_; }

  /// Tells the user something about the current file, once.
  void note(const std::string& text);

  /// Counts problems against the limit. A reader announces them all before it expands any, so refusing costs nothing.
  void announce(i64 problems, int line);

  /// Whether the filters let a name through. The problems of a sweep also answer to the name of the whole.
  [[nodiscard]] bool wants(const std::string& name, const std::string& sweep_name) const;

  /// Returns the case's position. Throws `ProblemError` or `ScalarFault`, for the reader to place.
  std::size_t add(Case item);

  void add_calls(std::size_t position, i64 count);

  std::vector<Case> finish() && { return std::move(cases_); }

 private:
  ReadOptions options_;
  std::optional<std::string> target_;
  std::string file_;
  std::set<std::string> notes_;
  i64 announced_ = 0;
  std::vector<Case> cases_;
};

}  // namespace gemmsmith::client
