// Forced solutions that between them take every path through the device code. A kernel costs far more to compile than
// to run, so each takes several paths at once, and has ragged edges and more tiles than the host device has blocks.
#pragma once

#include <ostream>
#include <span>

namespace gemmsmith {

struct Cover {
  const char* name;
  const char* problem;  // for `case_of`
  const char* solution;
  const char* traits;  // what it is here for, in the words of traits.hpp
};

inline std::ostream& operator<<(std::ostream& stream, const Cover& cover) { return stream << cover.name; }

std::span<const Cover> covering_set();

}  // namespace gemmsmith
