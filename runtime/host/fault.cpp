#include "runtime/host/fault.hpp"

#include "generator/model/error.hpp"

namespace gemmsmith::host {

std::string format_text(fmt::string_view format, fmt::format_args arguments) { return fmt::vformat(format, arguments); }

void throw_fault(fmt::string_view format, fmt::format_args arguments) {
  throw Error(ErrorKind::device_failure, format_text(format, arguments));
}

}  // namespace gemmsmith::host
