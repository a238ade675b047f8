// How the emulator stops a kernel that breaks a rule of the hardware.
#pragma once

#include <fmt/core.h>

#include <string>

namespace gemmsmith::host {

// Out of line, so that the checks on hot paths stay small and the formatter is compiled once.
std::string format_text(fmt::string_view format, fmt::format_args arguments);
[[noreturn]] void throw_fault(fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
std::string text(fmt::format_string<Arguments...> format, Arguments... arguments) {
  return format_text(format, fmt::make_format_args(arguments...));
}

/// Throws `device_failure` with the cause alone: the scheduler adds the kernel, block and thread.
template <class... Arguments>
[[noreturn, gnu::cold]] void fault(fmt::format_string<Arguments...> format, Arguments... arguments) {
  throw_fault(format, fmt::make_format_args(arguments...));
}

}  // namespace gemmsmith::host
