// The AMD architectures that have matrix-core kernels, and the types that their cores take.
#pragma once

#include <array>
#include <string>

#include "generator/model/problem.hpp"

namespace gemmsmith {

inline const std::array<std::string, 5> amd_architectures{"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"};

inline bool matrix_cores_take(const std::string& arch, const Problem& problem) {
  const auto takes = [&](Type type) {
    if (type == Type::f16 || type == Type::bf16) return true;
    if (is_fnuz(type)) return arch == "gfx942";
    return is_fp8(type) ? arch == "gfx950" : arch.starts_with("gfx9");
  };
  return takes(problem.tensors[operand_a].type) && takes(problem.tensors[operand_b].type);
}

}  // namespace gemmsmith
