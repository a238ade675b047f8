#include "generator/families/guarded_passes.hpp"

#include "generator/emit/unit.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/families/workspace.hpp"

namespace gemmsmith {

bool suits_guarded_passes(const Contraction& c) {
  const auto extent = [&](Group group) { return static_cast<double>(c.extent(group)); };
  const double m = extent(Group::m), n = extent(Group::n);
  const double most_elements = std::max(m * n, std::max(m, n) * extent(Group::k)) * extent(Group::batch);
  return c.compute == Compute::split && c.usual && !c.epilogue && c.modes.size() <= kernels::ModeList::max_rank &&
         c.extent(Group::broadcast) == 1 && c.extent(Group::k) <= max_axis_extent / 2 &&
         std::max(c.extent(Group::m), c.extent(Group::n)) <= max_axis_extent / c.extent(Group::batch) &&
         most_elements <= max_workspace_elements &&
         std::ranges::none_of(c.modes, [&](const Mode& mode) { return c.picks_pointer(mode); });
}

i64 GuardedPasses::rows_of(Operand input) const {
  return product_.extent(group_of(input)) * product_.extent(Group::batch);
}

kernels::ModeList GuardedPasses::list_of(std::initializer_list<Group> groups, Operand first, Operand second) const {
  kernels::ModeList list{.size = 1};
  for (const Group group : groups) {
    for (const Mode& mode : product_.modes) {
      if (mode.group != group) continue;
      list.modes[list.rank++] = {kernels::make_divisor(mode.extent),
                                 {mode.stride[first] * bytes_of(type_), mode.stride[second] * bytes_of(type_)}};
      list.size *= static_cast<int>(mode.extent);
    }
  }
  return list;
}

Launch* GuardedPasses::add_pass(double bytes, std::string_view header, const std::string& kernel, i64 blocks,
                                int threads) {
  total.us += 4 + 1.5 * bytes / target_.memory_bytes_per_us;
  if (program_ == nullptr) return nullptr;
  return &program_->launches.emplace_back(Launch{.kernel = fixed_kernel(header, name_of(type_), kernel),
                                                 .blocks = static_cast<u32>(blocks),
                                                 .threads = threads,
                                                 .persistent = true});
}

Launch* GuardedPasses::add_row_pass(Operand input, double bytes, std::string_view header, const std::string& kernel) {
  using kernels::RowArguments;
  Launch* const launch =
      add_pass(bytes, header, kernel, ceil_div<i64>(rows_of(input), RowArguments::block_rows), RowArguments::threads);
  if (launch != nullptr) launch->shared_bytes = RowArguments::shared_bytes;
  return launch;
}

Refusal GuardedPasses::add_gemm(const Contraction& gemm, bool is_expected) {
  if (program_ == nullptr && !is_expected) return {};
  const std::vector<Candidate> candidates =
      tiled_candidates(gemm, {.workspace_limit_bytes = 0}, target_for(target_.arch));
  if (candidates.empty()) return "no tile suits one of its products";
  const Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::predicted_us);
  total.us += is_expected ? best.predicted_us : 0;
  return program_ == nullptr ? Refusal{} : add_tiled(gemm, parse_solution(best.solution), target_, *program_);
}

}  // namespace gemmsmith
