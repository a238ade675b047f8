// The cost models' constants as variables, and their way back into the source.
#pragma once

#include <string>
#include <vector>

namespace gemmsmith::fit {

struct Constant {
  std::string file;  // from the root of the source tree
  int line = 0;
  std::string name;
  double written = 0;  // in the source
  double value = 0;    // that the model now uses

  /// With its family, as in tiled.latency.
  [[nodiscard]] std::string full_name() const;
};

using Constants = std::vector<Constant*>;

/// What loosen.cmake turns a declaration into. One within a function is enrolled when that first runs.
const double& enrol(const char* file, int line, const char* name, double value) noexcept;

/// Those whose name or full name matches one of the globs; with no globs, all. Throws for a glob that matches none.
Constants constants_matching(const std::vector<std::string>& globs);

/// To the digits that are written.
double rounded(double value);

/// Replaces the numbers that have changed. Throws, and writes nothing, if a line is not as it was compiled.
void write_back(const Constants& constants, const std::string& root);

}  // namespace gemmsmith::fit
