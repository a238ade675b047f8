// General kernels, each as it is compiled. A tiled one is worked out once, for a stand-in problem of its types and
// layout that has every mode it has room for. A real problem then only brings other extents and strides.
#pragma once

#include <memory>

#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {

/// What a kernel multiplies. D's type counts only where TMA stores it.
struct Factors {
  Type a, b, d;
  bool tf32 = false;

  /// Of a problem's permissions, a general kernel uses only tf32 for f32.
  static Factors of(const Contraction& product);
};

struct KernelForm {
  Tiling tiling;
  Kernel kernel;
  Refusal refusal;
};

/// The stand-in's tiling, for a solution that is general and tiled.
Refusal make_stand_in(const Solution& solution, const Factors& factors, const Target& target, Tiling& tiling);

/// It is remembered.
std::shared_ptr<const KernelForm> form_of(const Solution& solution, const Factors& factors, const Target& target);

/// Whether a tiled kernel's general epilogue has this type for C, D or the bias. The thin kernel has all.
constexpr bool has_output(Type input, Type output) {
  return output == sum_type_of(input) || (bytes_of(output) == 2 && (output == input || is_fp8(input)));
}

inline bool has_outputs(Type input, const Contraction& pass) {
  return has_output(input, pass.operands[operand_c].type) && has_output(input, pass.operands[operand_d].type) &&
         (!pass.has(operand_bias) || has_output(input, pass.storage(operand_bias).type));
}

/// Whether a kernel that stores by TMA adds a bias. That has D's type and lies along D's lines, or is a null pointer.
bool adds_bias(const Solution& solution, Type output);

/// Whether the pass fuses no more than such a bias, and C has D's type. `line` is D's contiguous mode.
bool suits_tma_epilogue(const Contraction& pass, const Mode* line);

Kernel thin_kernel(Type sum_type);
Kernel copy_kernel(int element_bytes);

}  // namespace gemmsmith
