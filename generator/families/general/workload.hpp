// Counts what each launch of a general solution has to do, without making it. The set's prices turn that into times.
#pragma once

#include "generator/families/general/route.hpp"
#include "generator/families/general/set.hpp"

namespace gemmsmith {

/// What a route gives every kernel that lies at its end.
struct Supply {
  Route route;
  Matrices matrices;
  double bytes = 0;                 // that the product moves at least
  double crossed_bytes = 0;         // more, for threads
  std::array<bool, 2> is_narrow{};  // threads load A or B element by element
};

/// For one orientation of one problem.
class Workloads {
 public:
  Workloads(const Contraction& oriented, const Conditions& conditions, const Target& target);

  [[nodiscard]] const Lines& lines(Operand operand, bool k_major) const { return lines_[operand][k_major ? 1 : 0]; }
  [[nodiscard]] Matrices matrices(const Route& route) const {
    return matrices_of(oriented_, route, {lines(operand_a, route.k_major[0]), lines(operand_b, route.k_major[1])});
  }
  [[nodiscard]] Supply supply(const Route& route) const;

  [[nodiscard]] Workload pack(Operand operand, bool widens) const;
  [[nodiscard]] Workload pack_of_d() const;  // either way
  [[nodiscard]] Workload unpack(int split) const;
  [[nodiscard]] Workload thin(int split) const;

  // Times that cannot be beaten, and are much quicker to find than a price.

  /// Of the member on any route that finishes its sums, and on any that keeps them in workspace.
  [[nodiscard]] std::array<double, 2> least_us(const Member& member) const;

  /// Of the thin kernel, however its sum is split.
  [[nodiscard]] double least_thin_us(const Prices& prices) const;

  /// Of the pass that unpacks the sums, beyond its start.
  [[nodiscard]] double least_unpack_us(const Prices& prices) const;

  /// For memory to deliver A and B once.
  [[nodiscard]] double input_us() const { return input_us_; }

  /// With its sum unsplit.
  [[nodiscard]] Workload tiled(const Member& member, const Supply& supply) const;

  /// The same with its sum in slices.
  [[nodiscard]] Workload split(Workload load, int slices) const;

 private:
  [[nodiscard]] double real(Group group) const { return extents_[static_cast<int>(group)]; }
  [[nodiscard]] double product_bytes(const Route& route) const;
  [[nodiscard]] double spread(Operand operand, bool tiles_batch) const;

  const Contraction& oriented_;
  const Target& target_;
  std::array<std::array<Lines, 2>, 2> lines_;
  std::array<double, 5> extents_{};            // by `Group`
  std::array<double, operand_count> bytes_{};  // C's count only if beta is expected
  std::array<std::array<double, 2>, operand_count> spreads_{};
  std::array<bool, 2> splits_sectors_{};  // an input's rows start within them
  std::array<double, 2> input_element_bytes_{};
  double epilogue_weight_;
  double us_per_clock_ = 1 / target_.clocks_per_us;
  double us_per_shared_clock_ = us_per_clock_ / target_.sm_count;
  double input_us_;
  std::array<double, 2> output_us_{};  // for memory to take D, and the sums
  double sum_bytes_;                   // of one slice in workspace
};

struct PricedLoad {
  const SetRow* row;
  Workload load;
};

/// Those of all of a solution's launches. A shape that is not in the set is priced as the most similar one.
std::vector<PricedLoad> workloads_of(const Contraction& canonical, const Solution& solution,
                                     const Conditions& conditions, const Target& target, const BuiltinSet& set);

}  // namespace gemmsmith
