// What tuned solutions are looked up by. Both come from the canonical form, so the names and order of indices never
// matter.
#pragma once

#include <string>

#include "generator/model/canonical.hpp"

namespace gemmsmith {

/// No kernel gains from more alignment than this.
constexpr int useful_alignment_bytes = 16;

/// Bytes that are equal for two problems if and only if they are the same work. They may change between versions.
std::string exact_key(const Contraction& canonical, Compute compute);

/// A contraction seen from afar, as a batched GEMM.
struct Size {
  i64 m = 1, n = 1, k = 1, batch = 1;  // a broadcast counts as batch

  [[nodiscard]] i64 outputs() const { return m * n * batch; }
  bool operator==(const Size&) const = default;
};

Size size_of(const Contraction& canonical);

/// Problems of one class differ mostly in size, so a solution for one tends to suit the others. In `16.16.f32/mnk/kNn`
/// the parts are the types of A, B and D (those that share kernels go by their width), a letter for each mode outside
/// the batch, and the group of the fastest mode of A, B and D: a capital if 16-byte accesses cannot follow it.
std::string class_of(const Contraction& canonical, Compute compute);

/// The end of that, such as "+ragged-m+gather". It is empty for a dense product.
std::string operation_of(const Contraction& canonical);

}  // namespace gemmsmith
