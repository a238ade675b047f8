// A case in a few words, for people.
#pragma once

#include <string>

#include "client/spec/case.hpp"

namespace gemmsmith::client {

/// Such as "k=64 m=8 n=16". Of a list, they are those of its largest member.
std::string sizes_text(const Problem& problem);

/// What makes it more than a dense product, such as "ragged, gather"; empty if nothing does.
std::string operation_of(const Problem& problem);

/// Strides of A, B and D, and whatever else differs from its default.
std::string details_text(const Case& item);

}  // namespace gemmsmith::client
