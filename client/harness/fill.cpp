#include "client/harness/fill.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace gemmsmith::harness {
namespace {

constexpr int largest_integer = 8;  // e5m2 holds every integer up to here

constexpr int strays_in_64 = 6;          // of the places of a gather
constexpr double least_scale = 0x1p-10;  // a normal number in every type that a scale may be rounded to

/// The statistics of one real sum, in units of one product.
struct Walk {
  double terms = 0;
  double spread = 0;  // the square root of `terms`, or more where strides repeat products, which then never cancel

  Walk(const Geometry& geometry, i64 row_length) {
    if (!geometry.used[operand_a]) return;
    terms = static_cast<double>(size_of(geometry.terms) * row_length) * parts_of(geometry.types[operand_a]);
    spread = std::sqrt(terms * geometry.repeats);
  }

  /// What no partial sum exceeds. Integers get more room, since all may be as large as the largest.
  [[nodiscard]] double reach(Fill fill) const { return std::min(terms, (fill == Fill::integers ? 8 : 4) * spread); }
};

double magnitude(Complex scalar) { return std::abs(scalar.real) + std::abs(scalar.imaginary); }
double largest_of(const Values& values) { return values.scale * values.limit; }
double smallest_normal(Type type) { return power_of_two(1 - format_of(type).bias); }
double roundoff_of(Type type) { return power_of_two(-format_of(type).mantissa_bits - 1); }
bool solves(const Problem& problem) { return problem.structure.triangular && problem.structure.triangular->solves; }

/// What `(input - zeros) * scales` can be.
struct Factor {
  double largest;
  double grain;  // which divides it in the integer fill

  Factor(const FillSpec& spec, Operand input)
      : largest(largest_of(spec.values[input]) + largest_of(spec.values[zeros_of(input)])),
        grain(spec.values[input].scale) {
    const Values& scales = spec.values[scales_of(input)];
    if (scales.limit == 0) return;
    largest *= largest_of(scales);
    grain *= scales.scale;
  }
};

/// The largest power of two that divides the scalar's parts; infinite for zero.
double grain_of(Complex scalar) {
  double grain = infinity();
  for (const double part : {scalar.real, scalar.imaginary}) {
    if (part == 0 || !std::isfinite(part)) continue;
    grain = std::min(grain, std::ldexp(1.0, std::ilogb(part)));
    while (std::fmod(part, grain) != 0) grain /= 2;
  }
  return grain;
}

/// Makes typical sums about as large as D holds exactly. A lost term then still shows in D, while partial sums that
/// were kept in a type no wider than D's have begun to round. Ones alone would make all sums even, or all odd.
int integer_limit(const Walk& walk, Type output) {
  if (is_integer(output)) return largest_integer;
  const double target = power_of_two(std::min(format_of(output).mantissa_bits + 1, 19));
  const auto mean_square = [](int limit) { return (limit + 1) * (2 * limit + 1) / 6.0; };
  int limit = largest_integer;
  while (limit > 2 && mean_square(limit) * walk.spread > target) --limit;
  return limit;
}

Values values_of(const Problem& problem, Operand operand, Fill fill, int factor_limit, u64 seed) {
  using Kind = Values::Kind;
  const auto range_of = [&](Operand role) {
    const Type type = problem.tensor(role).type;
    if (type == Type::packed_i4) return 8.0;
    return is_integer(type) || type == Type::packed_i8 ? power_of_two(8 * bytes_of(type) - 1) : 1;
  };
  for (const Operand input : {operand_a, operand_b}) {
    const bool whole = fill == Fill::integers;
    if (operand == indices_of(input)) {
      return {Kind::places, strays_in_64, static_cast<double>(gathered_extent(problem, input)), seed};
    }
    // Whole ones keep `(weight - zero) * scale` exact in 16 bits.
    if (operand == scales_of(input))
      return whole ? Values{Kind::integers, 2, 1, seed} : Values{Kind::uniform, 1, 1, seed, 0.25};
    if (operand == zeros_of(input)) {
      return whole ? Values{Kind::integers, 3, 1, seed} : Values{Kind::uniform, 1, range_of(input) / 2, seed};
    }
  }
  if (fill == Fill::random) return {Kind::uniform, 1, range_of(operand), seed};
  return {Kind::integers, operand < operand_c ? factor_limit : largest_integer, 1, seed};
}

/// Halves the inputs, which loses no bit, until D does not overflow. An fp8 output is left to saturate now and then.
void fit_output(const Problem& problem, const Geometry& geometry, double sum_reach, FillSpec& spec) {
  const Type output = geometry.types[operand_d];
  double room =
      decode(format_of(output), format_of(output).largest) * (is_fp8(output) ? 8 : 0.5) / std::abs(geometry.scale_d);
  if (problem.structure.gate) room = 4 * std::sqrt(room);  // two sums are multiplied, and seldom are both large
  const auto halve_above = [&](Operand operand, double least) {
    Values& values = spec.values[operand];
    if (values.scale <= least) return false;
    values.scale /= 2;
    values.least /= 2;
    return true;
  };
  const auto halve = [&](Operand operand) {
    if (operand < operand_c && halve_above(scales_of(operand), least_scale)) return true;
    const Type type = geometry.types[operand];
    return !is_packed(type) && halve_above(operand, is_integer(type) ? 2 : smallest_normal(type));
  };
  while (true) {
    const Factor a(spec, operand_a), b(spec, operand_b);
    if (!(magnitude(geometry.alpha) * (sum_reach * a.largest * b.largest) > room)) break;
    if (!(a.grain >= b.grain ? halve(operand_a) || halve(operand_b) : halve(operand_b) || halve(operand_a))) break;
  }
  while (magnitude(geometry.beta) * largest_of(spec.values[operand_c]) > room) {
    if (!halve(operand_c)) break;
  }
  while (largest_of(spec.values[operand_bias]) > room) {
    if (!halve(operand_bias)) break;
  }
}

/// Makes the diagonal at least 1, and the norm of the rest about a half, so that solving hardly magnifies an error.
void condition_triangle(const Walk& walk, FillSpec& spec) {
  Values& rest = spec.values[operand_a];
  spec.diagonal = {Values::Kind::uniform, 1, 2, rest.seed, 1};
  while (largest_of(rest) * walk.spread > 0.5) rest.scale /= 2;
}

/// The error of a sum as a fraction of its reach.
double sum_error(const Walk& walk, const Problem& problem) {
  const Type input = factor_type(problem);
  const double roundoff = roundoff_of(problem.scalar_type());
  double error = roundoff * walk.spread;  // additions that round to nearest err in a random walk of their own
  // Tensor cores truncate after every few products, and those errors all point towards zero.
  if (bytes_of(input) <= 2 || problem.compute == Compute::tf32) error += roundoff * walk.terms / 16;
  if (problem.compute == Compute::split && roundoff == roundoff_of(Type::f32)) {
    error += roundoff * walk.terms / 8 + 0x1p-20;
  }
  if (problem.compute == Compute::tf32) error += 0x1p-9;  // both factors may be cut to 11 bits
  if (is_fp8(input)) error += 0x1p-10;                    // their tensor cores keep 14 bits between promotions to f32
  // A weight is rounded up to four times, and the tokens' signs make a random walk of that.
  if (is_packed(problem.tensors[operand_a].type) || is_packed(problem.tensors[operand_b].type)) {
    error += roundoff_of(input) * (0.5 + 3.5 * walk.spread / std::max(walk.terms, 1.0));
  }
  return error;
}

/// Takes what is allowed of the activation's argument on to D. `grain` divides that argument if it is exact.
Allowance concluded(Allowance allowance, Type scalar_type, const Geometry& geometry, double grain) {
  constexpr double steepest_slope = 1.13;  // of GELU; SiLU's is 1.1
  auto& [reach, bound] = allowance;
  const double roundoff = roundoff_of(scalar_type);
  const double scale = std::abs(geometry.scale_d);
  if (geometry.activation == Activation::gelu || geometry.activation == Activation::silu) {
    const double coarseness = bytes_of(geometry.types[operand_d]) <= 2 ? 0x1p-12 : 0;
    bound = steepest_slope * bound + (8 * roundoff + coarseness) * reach;
  }
  const bool scales_exactly =
      scale == 1 || (scale == grain_of({scale, 0}) && grain * scale >= smallest_normal(Type::f32));
  reach *= scale;
  bound = scale * bound + (scales_exactly ? 0 : roundoff * reach + spacing(format_of(scalar_type), 0));
  return allowance;
}

}  // namespace

i64 gathered_extent(const Problem& problem, Operand input) {
  const std::vector<Label>& labels = problem.tensors[input].labels;
  return problem.own_extent(input, std::ranges::find(labels, *problem.label_of(indices_of(input))) - labels.begin());
}

FillSpec fill_spec_for(const Problem& problem, const Geometry& longest, Fill fill, u64 seed, i64 row_length) {
  const Walk walk(longest, row_length);
  const int factor_limit = integer_limit(walk, longest.types[operand_d]);
  FillSpec spec{fill};
  for (const Operand operand : all_tensors) {
    if (!problem.has(operand)) continue;
    const u64 own_seed = random_bits(scramble(seed), 1 + operand + operand_count * static_cast<int>(fill));
    spec.values[operand] = values_of(problem, operand, fill, factor_limit, own_seed);
  }
  if (!is_integer(problem.scalar_type())) fit_output(problem, longest, walk.reach(fill), spec);
  spec.diagonal = spec.values[operand_a];
  if (solves(problem)) condition_triangle(walk, spec);
  return spec;
}

Allowance allowance_for(const Problem& problem, const Geometry& piece, const FillSpec& spec, i64 row_length) {
  const Type scalar_type = problem.scalar_type();
  if (is_integer(scalar_type)) return {};  // sums wrap, and are exact

  const Walk walk(piece, row_length);
  const double roundoff = roundoff_of(scalar_type);
  const double least_step = spacing(format_of(scalar_type), 0);
  const Factor a(spec, operand_a), b(spec, operand_b);
  const Values &c = spec.values[operand_c], &bias = spec.values[operand_bias];
  const double sum_reach = walk.reach(spec.fill) * a.largest * b.largest;
  if (solves(problem) && piece.used[operand_a]) {
    const double on_diagonal = parts_of(scalar_type) * largest_of(spec.diagonal) * b.largest;
    const double reach = magnitude(piece.alpha) * (sum_reach + on_diagonal);
    return {reach, 2 * reach * (sum_error(walk, problem) + 8 * roundoff) + 8 * least_step};
  }

  const double product_reach = magnitude(piece.alpha) * sum_reach;
  Allowance allowance{product_reach + magnitude(piece.beta) * largest_of(c) + largest_of(bias)};
  const bool exact_sums = spec.fill == Fill::integers && sum_reach * roundoff <= a.grain * b.grain;
  const double grain = std::min({grain_of(piece.alpha) * a.grain * b.grain, grain_of(piece.beta) * c.scale,
                                 piece.used[operand_bias] ? bias.scale : infinity()});
  if (exact_sums && allowance.reach * roundoff <= grain && grain >= smallest_normal(scalar_type)) {
    return concluded(allowance, scalar_type, piece, grain);
  }

  allowance.bound = 8 * (roundoff * allowance.reach + least_step);  // of applying alpha and beta
  if (!exact_sums) allowance.bound += product_reach * sum_error(walk, problem);
  return concluded(allowance, scalar_type, piece, 0);
}

}  // namespace gemmsmith::harness
