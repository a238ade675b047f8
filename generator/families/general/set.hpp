// The built-in set as data: configs/builtin has a file for Hopper, and a portable one for every other architecture.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "generator/families/general/forms.hpp"

namespace gemmsmith {

/// Rounds a count up. It is exact below 2^52, and much quicker than `std::ceil` where that is no single instruction.
inline double whole(double count) {
  const double nearest = count + 0x1p52 - 0x1p52;
  return nearest + (nearest < count ? 1 : 0);
}

/// What one launch has to do.
struct Workload {
  double items = 0;                         // boxes or tiles, times slices
  double steps = 1;                         // of each
  int blocks_per_sm = 1;                    // at a time
  double narrow = 0;                        // accesses of a warp to single elements, in each step
  double tensor_clocks = 0;                 // of a step, at this card's best
  double epilogue_weight = 1;               // on the price of an item
  double load_weight = 1;                   // on the price of a step
  std::array<bool, 2> k_major{true, true};  // A and B, in the tile
  double bytes = 0;                         // of memory
};

/// What a kernel takes for it, in clocks of one SM unless named otherwise. They are fitted to measurements.
struct Prices {
  double start_us;
  double item, step;                // on the longest path through an SM
  double shared_item, shared_step;  // for each that an SM has: these grow with the whole GPU's load
  double narrow;
  double m_major, n_major;  // a step with such an A or B, against one with K contiguous
  double memory;            // against a copy

  static constexpr std::array<double Prices::*, 9> all() {
    return {&Prices::start_us, &Prices::item,    &Prices::step,    &Prices::shared_item, &Prices::shared_step,
            &Prices::narrow,   &Prices::m_major, &Prices::n_major, &Prices::memory};
  }

  [[nodiscard]] double time_us(const Workload& load, const Target& target) const;
};

/// A line of the file: one shape of kernel, for some types and layouts.
struct SetRow {
  std::string types;     // such as f16,bf16 or e4m3>bf16 or tf32
  unsigned layouts = 0;  // a bit for each value of `General`
  std::string shape;     // a solution without its route, or one of copy, thin and unpack
  Prices prices{};
};

/// A row for one problem's types.
struct Member {
  const SetRow* row;
  Solution shape;
  Factors factors;
  std::array<double, 4> sides;  // by `Group`
  int blocks_per_sm;
  double tensor_clocks;
  double least_item_clocks;     // on the longest path
  double least_term_clocks;     // likewise, for each term of a sum
  double least_product_clocks;  // of a full SM
};

class BuiltinSet {
 public:
  /// Throws `invalid_argument`, naming the line.
  explicit BuiltinSet(std::string_view text);

  /// The architecture's, or the file that GEMMSMITH_BUILTIN_SET names, which is for the script that chooses sets.
  static std::shared_ptr<const BuiltinSet> of(const Target& target);

  [[nodiscard]] const SetRow& row_named(std::string_view shape) const;

  /// Those that this card can run for these inputs.
  [[nodiscard]] std::vector<Member> members(const Factors& inputs, const Target& target) const;

  [[nodiscard]] std::string text() const;

  std::vector<SetRow> rows;
};

/// Every pair of inputs that a kernel may multiply.
std::vector<Factors> all_factors();

constexpr unsigned bit_of(General layout) { return 1U << static_cast<int>(layout); }
inline constexpr std::array all_layouts{General::kk, General::kn, General::mk, General::mn};

}  // namespace gemmsmith
