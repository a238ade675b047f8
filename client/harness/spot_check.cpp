// The CPU's check of the reference.
#include "client/harness/reference.hpp"

#include <fmt/core.h>

#include <complex>
#include <cstdlib>
#include <numbers>
#include <set>

#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

// The CPU sums these in long double, one at a time, and must not take longer than the GPU does for all entries.
constexpr i64 max_terms_in_full = i64{1} << 18;
constexpr i64 max_random_entries = 32;

using Wide = std::complex<long double>;

/// A value, and the sum of the sizes of its terms, which limits how wrong a double-precision sum can be.
struct Exact {
  Wide value;
  long double size = 0;
};

long double magnitude(Wide value) { return std::abs(value.real()) + std::abs(value.imag()); }

Wide element(const SpotCheck& check, Operand operand, i64 offset) {
  const Sources& sources = check.sources;
  const Type type = check.piece.geometry.types[operand];
  offset += check.piece.origins[operand];
  const bool is_factor = operand < operand_c;
  const auto part = [&](int which) {
    if (is_factor && sources.derived[operand]) return sources.derived[operand]->at(offset, which);
    return round_to(type, sources.values[operand].at(offset, which));
  };
  const Wide value(part(0), is_complex(type) ? part(1) : 0);
  return is_factor && sources.conjugates[operand] ? std::conj(value) : value;
}

Exact sum_of(const SpotCheck& check, i64 output, i64 first_term, i64 end_term) {
  const Geometry& geometry = check.piece.geometry;
  const Offsets origin = offsets_at(geometry.outputs, output);
  Exact sum;
  const auto add = [&](i64 offset_a, i64 offset_b) {
    const Wide a = element(check, operand_a, offset_a);
    const Wide b = element(check, operand_b, offset_b);
    sum.value += a * b;
    sum.size += magnitude(a) * magnitude(b);
  };
  for (i64 term = first_term; term < end_term; ++term) {
    const Offsets at = offsets_at(geometry.terms, term, origin);
    if (const client::SparsePattern* pattern = check.sources.pattern) {
      for (i64 i = pattern->row_starts[at.a]; i < pattern->row_starts[at.a + 1]; ++i) {
        add(i, at.b + pattern->columns[i] * check.sources.sparse.column_stride);
      }
    } else {
      add(at.a, at.b);
    }
  }
  return sum;
}

/// By way of the logistic function, where the device has the textbook forms.
Wide activated(Activation activation, Wide value) {
  const long double x = value.real();
  const long double root = std::numbers::sqrt2_v<long double> * std::numbers::inv_sqrtpi_v<long double>;
  switch (activation) {
    case Activation::relu: return std::max(x, 0.0L);
    case Activation::gelu: return x / (1 + std::exp(-2 * root * x * (1 + 0.044715L * x * x)));
    case Activation::silu: return x / (1 + std::exp(-x));
    default: return value;
  }
}

struct Point {
  i64 output = 0;
  i64 term = 0;
};

/// The product whose element of the operand lies `distance` above its lowest, or as close below that as greed gets.
Point point_near(const Geometry& geometry, Operand operand, i64 distance) {
  Indices view = geometry.view(operand);
  std::ranges::reverse(view);
  Point point;
  for (const Index& index : view) {
    const auto& [extent, strides] = index.axis;
    const i64 steps = std::min(extent - 1, distance / std::abs(strides.of(operand)));
    distance -= steps * std::abs(strides.of(operand));
    const i64 coordinate = strides.of(operand) < 0 ? extent - 1 - steps : steps;
    point.output += coordinate * strides.expected;
    i64 weight = 1;
    for (const Index& summed : geometry.terms) {
      if (summed.label == index.label) point.term += coordinate * weight;
      weight *= summed.axis.extent;
    }
  }
  return point;
}

std::vector<Point> landmarks(const Geometry& geometry) {
  std::vector<Point> points;
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d, operand_bias}) {
    if (!geometry.used[operand]) continue;
    const i64 element_bytes = bytes_of(geometry.types[operand]);
    i64 span = 1;
    for (const Index& index : geometry.view(operand)) {
      span += (index.axis.extent - 1) * std::abs(index.axis.strides.of(operand));
    }
    points.push_back(point_near(geometry, operand, span - 1));
    for (const i64 boundary : {i64{1} << 31, i64{1} << 32}) {
      for (const i64 distance : {boundary - 1, boundary, boundary / element_bytes - 1, boundary / element_bytes}) {
        if (distance < span) points.push_back(point_near(geometry, operand, distance));
      }
    }
  }
  return points;
}

/// Checks `device[slice][output][part]`, where each of the `slices` covers `length` terms.
void compare(const SpotCheck& check, const double* device, i64 slices, i64 length,
             const std::function<Exact(i64 output, i64 slice)>& exact_of) {
  const Geometry& geometry = check.piece.geometry;
  const i64 outputs = size_of(geometry.outputs);
  const i64 entries = slices * outputs;
  const int parts = parts_of(geometry.types[operand_d]);

  const auto compare_run = [&](i64 first, i64 count) {
    std::vector<double> found(count * parts);
    check.testbed.download(found.data(), device + first * parts, count * parts * i64{sizeof(double)});
    for (i64 i = 0; i < count; ++i) {
      const i64 output = (first + i) % outputs;
      const i64 slice = (first + i) / outputs;
      const Exact exact = exact_of(output, slice);
      const Wide value(found[i * parts], parts == 2 ? found[i * parts + 1] : 0);
      if (!std::isfinite(static_cast<double>(exact.size)))
        continue;  // the other triangle, or a scalar is beyond comparing
      if (magnitude(value - exact.value) <= 0x1p-48L * exact.size + 0x1p-1060L) continue;
      throw Error(ErrorKind::device_failure,
                  fmt::format("the reference has ({}, {}) for slice {} of output {}, where the CPU has ({}, {})",
                              value.real(), value.imag(), slice, output, exact.value.real(), exact.value.imag()));
    }
  };

  if (entries <= max_terms_in_full / length) return compare_run(0, entries);
  std::set<i64> chosen{0, entries - 1};
  for (const Point& point : landmarks(geometry)) {
    chosen.insert(std::min(point.term / length, slices - 1) * outputs + point.output);
  }
  for (i64 i = 0; i < std::min(max_checked_terms / length, max_random_entries); ++i) {
    chosen.insert(static_cast<i64>(random_bits(check.sources.values[operand_c].seed, -1 - i) % entries));
  }
  for (const i64 entry : chosen) compare_run(entry, 1);
}

}  // namespace

void SpotCheck::check_slices(const Slices& slices) const {
  compare(*this, slices.sums, slices.count, slices.length,
          [&](i64 output, i64 slice) { return sum_of(*this, output, slices.begin(slice), slices.end(slice)); });
}

void SpotCheck::check_results(const double* expected) const {
  const Geometry& geometry = piece.geometry;
  const i64 terms = geometry.used[operand_a] ? size_of(geometry.terms) : 0;
  const Wide alpha(geometry.alpha.real, geometry.alpha.imaginary);
  const Wide beta(geometry.beta.real, geometry.beta.imaginary);
  const client::SparsePattern* pattern = sources.pattern;
  const i64 row_length = pattern != nullptr ? std::ssize(pattern->columns) / std::ssize(pattern->row_starts) + 1 : 1;
  compare(*this, expected, 1, std::max<i64>(terms * row_length, 1), [&](i64 output, i64 /*slice*/) -> Exact {
    const Offsets at = offsets_at(geometry.outputs, output, {.side = piece.side});
    if (at.side < 0) return {.size = infinity()};
    const Exact sum = sum_of(*this, output, 0, terms);
    Wide addend = geometry.used[operand_c] ? element(*this, operand_c, at.c) : 0;
    if (geometry.hermitian && at.side == 0) addend.imag(0);
    const Wide bias = geometry.used[operand_bias] ? element(*this, operand_bias, at.bias) : 0;
    const Wide result = alpha * sum.value + beta * addend + bias;
    if (is_integer(geometry.types[operand_d])) {
      // It is below 2^63, so exact until it wraps.
      return {.value = activated(geometry.activation, static_cast<int>(static_cast<i64>(result.real())))};
    }
    const long double scale = geometry.scale_d;
    const long double size = magnitude(alpha) * sum.size + magnitude(beta) * magnitude(addend) + magnitude(bias);
    return {scale * activated(geometry.activation, result), std::abs(scale) * size};
  });
}

}  // namespace gemmsmith::harness
