// Where this runtime lies. An installation can be moved, so it has no path compiled in.
#pragma once

#include <string>

namespace gemmsmith {

/// The file of the shared library or program that holds this runtime; empty for a program.
std::string own_module();

/// lib/gemmsmith of this runtime's installation or build, which holds the built-in library and the helper.
std::string private_folder();

}  // namespace gemmsmith
