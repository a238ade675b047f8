#include "client/output/progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

const std::string erase_line = "\r\x1b[K";
const std::string stop_wrapping = "\x1b[?7l";  // a line that wrapped could not be erased
const std::string resume_wrapping = "\x1b[?7h";

bool is_capable_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && kind != nullptr && std::string_view(kind) != "dumb";
}

}  // namespace

Progress::Progress() : on_terminal_(is_capable_terminal()) {}

void Progress::show(std::string_view text) {
  if (!on_terminal_) return;
  std::fputs((erase_line + stop_wrapping + printable(text) + resume_wrapping).c_str(), stderr);
  drawn_ = true;
}

void Progress::clear() {
  if (drawn_) std::fputs(erase_line.c_str(), stderr);
  drawn_ = false;
}

}  // namespace gemmsmith::client
