// What the passes round a modular product are told at launch. families/modular/modular.hpp has the idea.
#pragma once

#include "../row_arguments.hpp"

namespace gemmsmith::kernels {

/// Of residues: one for each modulus, or for complex numbers two.
GS_CONSTEXPR int plane_count(bool complex) { return complex ? 32 : 15; }

struct ResidueArguments : RowArguments {
  static constexpr int limb_bits = 20;
  static constexpr int limbs = 3;  // of a real number

  /// The residue of a number is that of its limbs times these factors.
  struct Plane {
    int modulus;
    u32 reciprocal;
    int factors[2 * limbs];
  };

  double norm_squared;     // to which a row is scaled up, at most
  double magnitude_scale;  // from a scaled element to its magnitude
  Plane plane[plane_count(true)];
};

struct VerdictArguments {
  static constexpr int threads = 256;

  const char* sums;  // of products of magnitudes
  char* verdict;     // an int, which becomes 1 if any is too small
  char* moduli;      // of the planes, as ints
  int rows, columns, pitch;
  int least_sum;
  int modulus[plane_count(true)];
};

struct RemainderArguments : FinishArguments {
  static constexpr int threads = 256;
  static constexpr int run = 4;  // columns of a thread
  static constexpr int limb_bits = 40;

  /// A whole number below 2^120.
  struct Limbs {
    double at[3];
  };

  const char* planes;
  const char* row_scales[2];  // of A's rows and of B's
  const char* verdict;
  const char* c;
  char* d;
  ModeList rows, columns;  // the rows go on through the batch
  Divisor batch_rows;
  int pitch;
  Limbs product;  // of the moduli
  double top_reciprocal;
  Limbs weights[plane_count(true)];  // of each modulus; for complex numbers, in the real and the imaginary part
};

}  // namespace gemmsmith::kernels
