// The version of the JSON that the commands write, for its writer and its readers.
#pragma once

namespace gemmsmith::client {

/// A new key leaves it as it is. It rises only if a reader of the old version would misread the file.
constexpr int format_version = 1;

}  // namespace gemmsmith::client
