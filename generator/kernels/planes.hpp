// Tensor cores take real numbers of 11 bits. An f32 or c64 operand reaches them as planes of such numbers,
// in tf32 or f16.
#pragma once

#include "base.hpp"

namespace gemmsmith::kernels {

/// Planes are numbered: real, imaginary, and then the low parts of those. A low part is what rounding left over.
struct Planes {
  int components = 1;  // 2 for complex numbers
  int levels = 1;      // 2 for a high and a low part

  [[nodiscard]] GS_CONSTEXPR int count() const { return components * levels; }
  [[nodiscard]] GS_CONSTEXPR int number(int component, int level) const { return component + components * level; }
};

}  // namespace gemmsmith::kernels
