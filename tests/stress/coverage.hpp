// What the problems of a run have between them, as a table of features by family.
#pragma once

#include <set>

#include "tests/stress/stress.hpp"

namespace gemmsmith::stress {

inline constexpr std::array all_families{Family::plain,  Family::direct,  Family::wgmma,
                                         Family::mma,    Family::fma,     Family::triangular,
                                         Family::sparse, Family::modular, Family::halves};

/// For a dense product.
bool supports(const Target& target, Family family, const Mix& mix);

/// All that decides which rows a problem counts in.
struct Evidence {
  const client::Case& item;
  const Solution& solution;
  const Program& program;
  const Target& target;
  Origin origin;
  bool multiplies;               // no extent is zero, nor is alpha
  std::set<std::string> traits;  // of tests/kernels/traits.hpp; none unless it multiplies
};

Marks marks_of(const Evidence& evidence);

/// The rows of loaders, ways of storing D, splits, pipelines, kinds of kernel and operations.
Marks path_marks();

enum class Rows { all, paths };

/// Prints the table. False if the samples lack something that the device supports, unless the options allow that.
bool report_coverage(const Draw& draw, const Samples& samples, Rows shown);

}  // namespace gemmsmith::stress
