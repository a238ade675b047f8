// A kind of problem: what a kernel knows when it is compiled, such as types, the order of the strides and how well they
// are aligned. Extents, padding and scalars are left open, so the problems of one form tend to share their kernels.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "tests/generator/problems.hpp"

namespace gemmsmith::stress {

struct Mix {
  std::array<Type, operand_count> types;
  Compute compute = Compute::standard;

  auto operator<=>(const Mix&) const = default;
};

/// All that a dense product may have.
const std::vector<Mix>& all_mixes();

/// One for each type of A and each `compute`, with the usual output.
std::vector<Mix> basic_mixes();

/// Each type of A with each `compute` is about as likely as any other, however many outputs it has.
Mix random_mix(Dice& dice);

/// Whether a problem may have an extent or an alpha of zero, and so nothing to multiply.
enum class Idle { allowed, never };

/// The keys `alpha` and `beta`, each after a comma.
std::string random_scalars(Dice& dice, Type input, Idle idle);

class Form {
 public:
  Form(Dice& dice, const Mix& mix, double max_products);

  /// The keys of one valid problem.
  std::string problem(Dice& dice, Idle idle) const;

 private:
  struct Index {
    char letter;
    int role;       // a bit for each of A, B and D that has it
    i64 least;      // extent
    bool is_fixed;  // else its extent is a multiple of `least` with as many factors of 2, up to 16
  };

  /// An index in an operand.
  struct Place {
    int index;
    int sign;       // of its stride; 0 for a zero stride
    bool overlaps;  // the next stride is half of what it spans
    int padding;    // of the next stride past a multiple of 16; negative for none
  };

  struct Layout {
    std::vector<Place> places;
    std::vector<int> order;  // of the places, fastest first
    int first_stride;
    int offset;  // any odd multiple of it will do
  };

  void draw_indices(Dice& dice);
  [[nodiscard]] std::vector<int> draw_letters(Dice& dice, int operand_bit) const;
  [[nodiscard]] Layout draw_layout(Dice& dice, const std::vector<int>& indices, bool is_output) const;
  void draw_fusion(Dice& dice);
  std::vector<i64> draw_extents(Dice& dice) const;
  [[nodiscard]] std::string letters_of(const Layout& layout) const;
  static std::string keys_of(Dice& dice, const Layout& layout, const std::vector<i64>& extents);

  Mix mix_;
  double max_products_;
  bool is_tidy_;  // aligned, as TMA needs it
  std::vector<Index> indices_;
  std::array<Layout, operand_count> layouts_;
  std::array<bool, 2> conjugate_{};
  bool has_own_c_ = false;
  bool is_scaled_ = false;
  std::string fused_keys_;
};

}  // namespace gemmsmith::stress
