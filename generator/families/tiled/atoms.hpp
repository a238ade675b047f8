// What the generator knows about each atom, the part of a tiled kernel that multiplies. The rules, the search and the
// cost model take its shapes, rate and registers from here.
#pragma once

#include <optional>
#include <span>

#include "generator/emit/unit.hpp"
#include "generator/kernels/tiled/spec.hpp"
#include "generator/model/canonical.hpp"
#include "generator/model/solution.hpp"

namespace gemmsmith {

/// A way to divide a tile among warps, and the widest tile worth trying with it.
struct Schedule {
  int rows;
  int warps_m, warps_n;
  int consumers;
  int widest;
};

struct Atom {
  Part part;

  // A warp's rows and columns, and a step of the sum, are multiples of these.
  int rows, columns, k;

  double products_per_clock;  // of an SM, counting a complex or split product as one
  std::span<const Schedule> schedules;

  int sum_registers = 1;                  // for each accumulator
  double row_registers = 0;               // for fragments: for each of a warp's rows,
  int fragment_registers = 0;             // and beside those
  bool in_warpgroups = false;             // wgmma, which loads no fragments
  std::array<bool, 2> k_major_only = {};  // for A and B, in shared memory
  bool matrix_map = true;                 // its sums lie as stmatrix takes them
  bool truncates_f32 = false;             // to tf32, so the loaders must round
  int widened_components = 0;             // of each element that it loads, which it converts to f64
  kernels::Planes planes = {};            // several must be made by a pass

  int gates = 1;  // a tile has so many times the columns that a solution names
  kernels::MatrixInstruction instruction = {};
  int usual_k = 0;  // of a step; 0 for 128 bytes
  std::array<double, 2> fragment_loads{
      1, 1};  // time of an element's load, in its bytes: from tiles across K, and along it
};

/// The family's atom for the contraction's types on this target, if it has one.
std::optional<Atom> atom_for(Family family, const Contraction& contraction, const Target& target);

}  // namespace gemmsmith
