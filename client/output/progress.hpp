// One line on standard error that says what is under way. It is drawn only on a terminal, and leaves no trace.
#pragma once

#include <string_view>

namespace gemmsmith::client {

class Progress {
 public:
  Progress();
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(std::string_view text);

  /// Call before printing anything else.
  void clear();

 private:
  bool on_terminal_;
  bool drawn_ = false;
};

}  // namespace gemmsmith::client
