// The built-in library is an ordinary one, whose index has a marker for each platform: an entry for an empty problem,
// with the solution `builtin`. It stands for the code of all `builtin_kernels`, whichever version builds it.
#pragma once

#include <string>
#include <string_view>

#include "generator/model/solution.hpp"
#include "runtime/library/library.hpp"

namespace gemmsmith {

/// In a marker; and as a forced solution it means the built-in set's choice.
constexpr std::string_view builtin_solution = "builtin";

/// The other operations have no general kernels. configs/builtin/operations.tsv lists typical problems with solutions,
/// whose kernels then serve all problems of their types and layouts, at any size.
std::vector<LibraryEntry> builtin_operation_entries(const std::string& arch);

/// The distinct solutions of those whose `operation_of` is this.
std::vector<Solution> builtin_operations(const std::string& arch, const std::string& operation);

LibraryEntry builtin_marker(std::string platform);

/// Whether the folder's index has the platform's marker. Throws as `Library::read` does.
bool has_builtin(const std::string& folder, std::string_view platform);

}  // namespace gemmsmith
