// Where a Matrix Market file has its entries. SuiteSparse reads it, and its values are not kept.
#pragma once

#include <filesystem>
#include <memory>

#include "client/spec/case.hpp"

namespace gemmsmith::client {

/// Both triangles of a symmetric matrix, and entries that repeat. Throws `invalid_argument`, naming the file.
std::shared_ptr<const SparsePattern> read_matrix_market(const std::filesystem::path& path);

}  // namespace gemmsmith::client
