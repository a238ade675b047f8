// What the baselines share in opening a vendor's library and in telling of its refusals.
#pragma once

#include <climits>
#include <string>
#include <vector>

#include "generator/kernels/base.hpp"
#include "generator/support/error.hpp"
#include "generator/support/shared_library.hpp"

namespace gemmsmith::harness {

/// A library or a function that is missing throws `unsupported`.
class VendorLibrary : public SharedLibrary {
 public:
  /// `name` is for messages, such as "cuBLAS".
  VendorLibrary(std::string name, const std::vector<std::string>& paths)
      : SharedLibrary(paths), name_(std::move(name)) {
    if (!is_open()) throw Error(ErrorKind::unsupported, name_ + " was not found: " + failure());
  }

  template <class Function>
  void bind(const std::string& symbol, Function*& function) const {
    if (!find(symbol.c_str(), function)) throw Error(ErrorKind::unsupported, name_ + " lacks " + symbol);
  }

 private:
  std::string name_;
};

/// A member that points to the vendor's function of the same name.
#define GS_VENDOR_FUNCTION(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)

/// A refusal is of the request, and leaves the device usable.
[[noreturn]] inline void fail_call(const std::string& call, const char* status, bool is_refusal) {
  throw Error(is_refusal ? ErrorKind::unsupported : ErrorKind::device_failure, call + " failed: " + status);
}

inline int narrow_for(const char* library, i64 size) {
  if (size <= INT_MAX) return static_cast<int>(size);
  throw Error(ErrorKind::unsupported, std::to_string(size) + " is beyond " + library + "'s 32-bit sizes");
}

}  // namespace gemmsmith::harness
