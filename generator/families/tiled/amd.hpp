// What differs for tiled kernels on AMD GPUs: their atoms, and how many registers a thread needs and has.
#pragma once

#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {

/// Nothing where the target's matrix cores do not take the types.
std::optional<Atom> matrix_core_atom(Type a, Type b, const Target& target);

/// `atom` is the FMA atom, as NVIDIA's GPUs have it.
Atom fma_atom_for_amd(Atom atom, Type type, const Target& target);

/// Sets how many blocks share an SM.
Refusal plan_amd_registers(const Target& target, Tiling& tiling);

}  // namespace gemmsmith
