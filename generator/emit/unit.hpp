// Writes the unit that is compiled for a kernel: its constants, its parts and its entry point.
#pragma once

#include <span>

#include "generator/kernels/direct_spec.hpp"
#include "generator/kernels/sparse_spec.hpp"
#include "generator/kernels/tiled/spec.hpp"
#include "generator/model/epilogue.hpp"
#include "generator/model/program.hpp"
#include "generator/model/solution.hpp"

namespace gemmsmith {

/// A class of kernels/tiled.
struct Part {
  std::string_view name;
  std::string_view header;
};

/// All that a tiled kernel is compiled for.
struct TiledUnit {
  const Part& atom;
  const kernels::TiledSpec& spec;
  std::vector<kernels::OperandSpec> extras;
  const Expression& epilogue;
};

Kernel tiled_kernel(Family family, const TiledUnit& unit);

/// The kernel that finishes stream-K's tiles.
Kernel tail_kernel(const TiledUnit& unit);

Kernel list_kernel(Family family, const TiledUnit& unit);

/// A tiled kernel with the general epilogue, which has the `Types` that `outputs` spells.
Kernel general_kernel(Family family, const TiledUnit& unit, std::string_view outputs);

/// A kernel that has no `Config`, from the header with that path. `variant` completes its name.
Kernel fixed_kernel(std::string_view header, std::string_view variant, std::string_view kernel_class);

Kernel direct_kernel(const kernels::DirectSpec& spec, std::span<const kernels::DirectOperand> extras,
                     const Expression& epilogue);

Kernel sparse_kernel(const kernels::SparseSpec& spec, std::span<const kernels::SparseOperand> extras,
                     const Expression& epilogue);

}  // namespace gemmsmith
