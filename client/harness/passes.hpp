// Passes over memory that fill operands and check results, written once for the CPU and the device.
//
// A pass is a plain struct of arguments with a call operator. A GPU runs it on many threads, each taking a share of
// the items; the CPU runs it once, with all of them. Only `Findings` ever comes back.
#pragma once

#include "client/harness/numbers.hpp"
#include "client/harness/values.hpp"
#include "generator/kernels/operand.hpp"

namespace gemmsmith::harness {

/// Items `first`, `first + step` and so on.
struct Share {
  i64 first;
  i64 step;
};

// The two ways in which threads pool what they find.
#if GS_CUDA
GS_DEVICE unsigned long long* as_atomic(u64& cell) { return reinterpret_cast<unsigned long long*>(&cell); }
GS_DEVICE void pool_sum(u64& cell, u64 value) {
  if (value != 0) atomicAdd(as_atomic(cell), static_cast<unsigned long long>(value));
}
GS_DEVICE void pool_max(u64& cell, u64 value) {
  if (value > cell) atomicMax(as_atomic(cell), static_cast<unsigned long long>(value));
}
#elif GS_HIP
GS_DEVICE void pool_sum(u64& cell, u64 value) {
  if (value != 0) __atomic_fetch_add(&cell, value, __ATOMIC_RELAXED);
}
GS_DEVICE void pool_max(u64& cell, u64 value) {
  if (value > cell) __atomic_fetch_max(&cell, value, __ATOMIC_RELAXED);
}
#else
inline void pool_sum(u64& cell, u64 value) { cell += value; }
inline void pool_max(u64& cell, u64 value) { cell = kernels::max_of(cell, value); }
#endif

/// Counts faulty items and remembers the last. All zeros means none.
struct Faults {
  u64 count;
  u64 last;

  GS_DEVICE void add(i64 item) {
    ++count;
    last = static_cast<u64>(item);
  }

  GS_DEVICE void pool_into(Faults& all) const {
    if (count == 0) return;
    pool_sum(all.count, count);
    pool_max(all.last, last);
  }
};

/// What the checks of one run find. It starts as zeros.
struct Findings {
  u64 worst_error;  // the bits of a double that is not negative, which order like integers
  Faults wrong_elements;
  Faults stray_bytes;           // around and between the elements of an output
  Faults overrun_bytes;         // past the workspace
  u64 checksums[tensor_count];  // of the inputs
};

/// Element offsets, or strides, in each operand and in the packed array of expected results.
struct Offsets {
  i64 a, b, c, d, expected, bias;
  i64 side;  // of a triangle: positive within it, zero on the diagonal and where there is none

  GS_DEVICE void advance(const Offsets& strides, i64 steps) {
    a += steps * strides.a;
    b += steps * strides.b;
    c += steps * strides.c;
    d += steps * strides.d;
    expected += steps * strides.expected;
    bias += steps * strides.bias;
    side += steps * strides.side;
  }

  [[nodiscard]] GS_DEVICE i64 of(int operand) const {
    if (operand < 2) return operand == 0 ? a : b;
    return operand == 2 ? c : operand == 3 ? d : bias;
  }
};

/// One index of the user's problem.
struct Axis {
  i64 extent;
  Offsets strides;
};

/// Several indices counted as one, the first fastest.
struct Space {
  const Axis* axes;  // in the device's memory
  int rank;
  i64 size;

  [[nodiscard]] GS_DEVICE Offsets at(i64 point, Offsets offsets = {}) const {
    GS_ROLLED
    for (int i = 0; i + 1 < rank; ++i) {
      const i64 rest = point / axes[i].extent;
      offsets.advance(axes[i].strides, point - rest * axes[i].extent);
      point = rest;
    }
    if (rank > 0) offsets.advance(axes[rank - 1].strides, point);
    return offsets;
  }
};

GS_CONSTEXPR u64 every_byte(u8 byte) { return u64{byte} * 0x0101010101010101; }

/// Gives each element of a view its value or, if `poison`, NaN.
struct FillPass {
  static constexpr const char* name = "fill";

  /// Of a triangle. The other one is left alone.
  enum class Part : int { whole, with_real_diagonal, off_diagonal, diagonal };

  Elements elements;
  Space space;  // whose strides in A are the view's
  Values values;
  i64 origin;  // of the view
  Part part;
  bool poison;

  [[nodiscard]] GS_DEVICE i64 items() const { return space.size; }

  GS_DEVICE void operator()(Share share) const {
    for (i64 point = share.first; point < space.size; point += share.step) {
      const Offsets at = space.at(point, {origin});
      if (at.side < 0 || part == (at.side == 0 ? Part::off_diagonal : Part::diagonal)) continue;
      for (int p = 0; p < parts_of(elements.type); ++p) {
        const bool unread = poison || (p == 1 && at.side == 0 && part == Part::with_real_diagonal);
        elements.write_code(at.a, p,
                            unread ? every_byte(poison_of(elements.type)) : values.code_at(elements.type, at.a, p));
      }
    }
  }
};

/// How far `got` is from every value within rounding of `expected`, in units of `bound`. A zero bound asks for the
/// correctly rounded value itself, and an infinite one around NaN allows anything.
GS_DEVICE double error_of(Type type, double got, double expected, double bound) {
  if (bound == infinity() && is_nan(expected)) return 0;
  if (is_nan(got) || is_nan(expected)) return is_nan(got) && is_nan(expected) ? 0 : infinity();
  if (got == round_to(type, expected)) return 0;
  if (bound == 0) return infinity();
  const Format format = format_of(type);
  const double largest = decode(format, format.largest);
  if (fabs(got) > largest) {
    if (is_fp8(type)) return infinity();
    got = got < 0 ? -largest : largest;  // an overflow is as right as the last value before it
  }
  if (is_fp8(type)) expected = fmax(-largest, fmin(expected, largest));
  return fmax(0.0, fabs(got - expected) - spacing(format, got) / 2) / bound;
}

constexpr u8 canary = 0xC5;

/// The bound of each entry: a sum of what applies.
struct Tolerance {
  double common;
  const double* of_row;    // of a sparse A, whose stride is 1 along its rows
  const double* of_entry;  // in the order of the expected results

  [[nodiscard]] GS_DEVICE double at(i64 row, i64 entry) const {
    return common + (of_row != nullptr ? of_row[row] : 0) + (of_entry != nullptr ? of_entry[entry] : 0);
  }
};

/// Checks every element of an output, and turns the right ones into canaries: if all is well, its buffer holds nothing
/// else.
struct ComparePass {
  static constexpr const char* name = "compare";
  Elements d;
  Space outputs;
  const double* expected;
  i64 first_entry;  // of these outputs, in `expected`
  Tolerance tolerance;
  bool hermitian;
  i64 first_side;
  Findings* findings;

  [[nodiscard]] GS_DEVICE i64 items() const { return outputs.size; }

  GS_DEVICE void operator()(Share share) const {
    const int parts = parts_of(d.type);
    double worst = 0;
    Faults wrong{};
    for (i64 output = share.first; output < outputs.size; output += share.step) {
      const Offsets at = outputs.at(output, {.side = first_side});
      for (int part = 0; part < parts && at.side >= 0; ++part) {
        const i64 entry = first_entry + output * parts + part;
        const bool zero = hermitian && part == 1 && at.side == 0;
        const double error =
            error_of(d.type, d.read(at.d, part), zero ? 0 : expected[entry], zero ? 0 : tolerance.at(at.a, entry));
        worst = fmax(worst, error);
        if (error <= 1) {
          d.write_code(at.d, part, every_byte(canary));
        } else {
          wrong.add(entry);
        }
      }
    }
    pool_max(findings->worst_error, bits_of(worst));
    wrong.pool_into(findings->wrong_elements);
  }
};

/// Finds the bytes that are not canaries.
struct CanaryPass {
  static constexpr const char* name = "find_strays";
  const u64* words;
  i64 word_count;
  Faults* faults;

  GS_DEVICE void operator()(Share share) const {
    Faults strays{};
    for (i64 word = share.first; word < word_count; word += share.step) {
      u64 changed = words[word] ^ every_byte(canary);
      for (i64 byte = 8 * word; changed != 0; ++byte, changed >>= 8) {
        if ((changed & 0xFF) != 0) strays.add(byte);
      }
    }
    strays.pool_into(*faults);
  }
};

/// Adds up a hash of each word and its position, so that any change to one word changes the sum.
struct ChecksumPass {
  static constexpr const char* name = "checksum";
  const void* start;  // aligned to 8 bytes
  i64 bytes;
  u64* checksum;

  GS_DEVICE void operator()(Share share) const {
    u64 sum = 0;
    for (i64 word = share.first; word < bytes / 8; word += share.step) {
      sum += random_bits(static_cast<const u64*>(start)[word], word);
    }
    for (i64 byte = bytes / 8 * 8 + share.first; byte < bytes; byte += share.step) {
      sum += random_bits(static_cast<const u8*>(start)[byte], byte);
    }
    pool_sum(*checksum, sum);
  }
};

/// Small passes in one launch, with a block for each. Its kernel's name is theirs after "many_".
template <class Pass>
struct ManyPasses {
  const Pass* passes;
  i64 count;

  GS_DEVICE void operator()(Share of_block, Share of_thread) const {
    for (i64 i = of_block.first; i < count; i += of_block.step) passes[i](of_thread);
  }
};

}  // namespace gemmsmith::harness
