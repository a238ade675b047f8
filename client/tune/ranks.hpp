// This process's place in a job of `mpirun` or `srun`. Ranks never talk to each other: each works out its share of the
// problems by the same rule, and they meet only at the library's lock. So the launcher's environment is all it takes.
#pragma once

#include <functional>
#include <string>

namespace gemmsmith::tune {

struct Rank {
  int index = 0;
  int count = 1;
  int local_index = 0;  // among those on this node
  int local_count = 1;

  /// Knows Open MPI, MPICH and Slurm. Throws `invalid_argument` for numbers that make no sense.
  static Rank from_environment(const std::function<const char*(const char*)>& variable);

  /// Whether the problem at this place in the order of weights is this rank's.
  [[nodiscard]] bool owns(std::size_t place) const { return static_cast<int>(place % count) == index; }

  /// A path of this rank's own: out.json becomes out.2.json.
  [[nodiscard]] std::string own_path(const std::string& path) const;

  /// Those that it is bound to, or else its share of the node's.
  [[nodiscard]] int cores() const;
};

}  // namespace gemmsmith::tune
