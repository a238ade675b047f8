// The structs that kernels are compiled for, as C++ initialisers.
#pragma once

#include <array>
#include <span>
#include <string>

#include "generator/kernels/direct_spec.hpp"
#include "generator/kernels/expression.hpp"
#include "generator/kernels/sparse_spec.hpp"
#include "generator/kernels/tiled/spec.hpp"

namespace gemmsmith {

// Each gives the members of a `Config`: the spec, the operands after D and the epilogue.
std::string config_of(const kernels::TiledSpec& spec, std::span<const kernels::OperandSpec> extras,
                      const kernels::Expression& epilogue);
std::string config_of(const kernels::DirectSpec& spec, std::span<const kernels::DirectOperand> extras,
                      const kernels::Expression& epilogue);
std::string config_of(const kernels::SparseSpec& spec, std::span<const kernels::SparseOperand> extras,
                      const kernels::Expression& epilogue);

/// Of `DirectRole`.
inline constexpr std::array role_names{"multiply", "reduce", "copy"};

}  // namespace gemmsmith
