#include "generator/families/sparse.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "generator/emit/unit.hpp"
#include "generator/families/arguments.hpp"
#include "generator/families/tiled/tiling.hpp"

namespace gemmsmith {
namespace {

using kernels::SparseSpec;

constexpr int most_lane_bytes = 64;

/// The matrix is A, and the modes are the rows and then the dense columns. Along the first, B has the sum's stride.
struct SparseProduct {
  SparseProduct(const Contraction& canonical, const Solution& solution)
      : pass(canonical.swapped ? swap_operands(canonical) : canonical) {
    Mode rows = pass.modes[pass.mode_of(pass.source->row_label())];
    const Mode sum = pass.modes[pass.mode_of(pass.source->summed_label(operand_a))];
    terms = sum.extent;
    rows.stride[operand_a] = 0;
    rows.stride[operand_b] = sum.stride[operand_b];
    std::erase_if(pass.modes, [](const Mode& mode) { return mode.label.has_value(); });
    std::ranges::stable_sort(pass.modes, {}, [](const Mode& mode) { return std::abs(mode.stride[operand_b]); });
    if (pass.modes.empty()) pass.modes.push_back({Group::n, 1});
    for (const Mode& mode : pass.modes) columns *= mode.extent;
    pass.modes.insert(pass.modes.begin(), rows);

    spec = {
        .space = {.rank = 2, .axes = {{Group::m, 1, 0, 1}, {Group::n, 1, 1, static_cast<int>(pass.modes.size()) - 1}}},
        .extras = static_cast<int>(pass.extras.size()),
        .index_type = pass.source->tensor(operand_columns).type,
        .value_type = pass.sum_type(),
        .lanes = solution.lanes,
        .vector = solution.vector,
        .span = solution.span,
        .fusion = pass.fusion};
    for (int operand = 0; operand < pass.operand_end(); ++operand) {
      const Storage& storage = pass.storage(operand);
      (operand < operand_count ? spec.operands[operand] : extras.emplace_back()) = {storage.type, vector_of(operand),
                                                                                    storage.conjugate};
    }
  }

  [[nodiscard]] int vector_of(int operand) const {
    const int element_bytes = bytes_of(pass.storage(operand).type);
    int bytes = power_of_two_in(pass.storage(operand).alignment_bytes | spec.vector * element_bytes, 16);
    for (const Mode& mode : pass.modes) {
      if (&mode != &pass.modes[1]) bytes = power_of_two_in(mode.stride[operand] * element_bytes, bytes);
    }
    return pass.modes[1].stride[operand] == 1 ? bytes / element_bytes : 1;
  }

  [[nodiscard]] Refusal check(const Target& target) const {
    if (!std::has_single_bit<u32>(spec.lanes) || spec.lanes > 64) return "lanes is a power of two up to 64";
    if (!std::has_single_bit<u32>(spec.vector) || pass.modes[1].extent % spec.vector != 0 ||
        spec.vector * bytes_of(spec.value_type) > most_lane_bytes)
      return fmt::format("vector is a power of two that divides the first mode of N, in at most {} bytes",
                         most_lane_bytes);
    if (std::abs(pass.modes[0].stride[operand_b]) > max_axis_extent / pass.element_bytes(operand_b))
      return "the dense rows are too far apart";
    if (terms == 0) return "it has no columns";
    if (spec.span < SparseSpec::long_row) return fmt::format("span is at least {}", SparseSpec::long_row);
    if (spec.span > 16384 || spec.shared_bytes() > target.shared_bytes) return "its span needs too much shared memory";
    if (pass.modes.size() > kernels::max_modes || columns > max_axis_extent || spans() > max_axis_extent / strips())
      return "there are too many modes, columns or spans";
    return {};
  }

  [[nodiscard]] i64 nonzeros() const { return pass.structure().nonzeros.value(); }
  [[nodiscard]] i64 spans() const { return (pass.modes[0].extent + nonzeros()) / spec.span + 1; }
  [[nodiscard]] i64 strips() const { return ceil_div<i64>(columns, i64{spec.lanes} * spec.vector); }

  Contraction pass;
  i64 terms = 0;
  i64 columns = 1;
  SparseSpec spec{};
  std::vector<kernels::SparseOperand> extras;
};

}  // namespace

Refusal add_sparse(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  const SparseProduct product(canonical, solution);
  if (Refusal refusal = product.check(target); !refusal.empty()) return refusal;
  const Contraction& pass = product.pass;

  Launch& launch = program.launches.emplace_back();
  launch = {.kernel = sparse_kernel(product.spec, product.extras, pass.expression()),
            .blocks = static_cast<u32>(product.spans() * product.strips()),
            .threads = SparseSpec::threads,
            .shared_bytes = product.spec.shared_bytes(),
            .persistent = true};
  ArgumentWriter<kernels::SparseArguments> arguments(launch);
  arguments.bind_scalars(pass);
  arguments.bind(arguments->row_starts, {static_cast<Buffer>(operand_row_starts)});
  arguments.bind(arguments->column_indices, {static_cast<Buffer>(operand_columns)});
  arguments->rows = pass.modes[0].extent;
  arguments->terms = product.terms;
  arguments->nonzeros = product.nonzeros();
  arguments->term_bytes = static_cast<int>(pass.modes[0].stride[operand_b] * pass.element_bytes(operand_b));
  arguments->columns = static_cast<int>(product.columns);
  arguments->work_items = static_cast<int>(launch.blocks);
  arguments->spans = kernels::make_divisor(product.spans());
  for (std::size_t i = 1; i < pass.modes.size(); ++i)
    arguments->axes[i].mode_extent = kernels::make_divisor(pass.modes[i].extent);
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d})
    arguments.bind_view(arguments->views[operand], pass, operand);
  arguments.finish();
  append_extra_views(pass, launch);
  return {};
}

/// The pattern is not known, so this takes the columns to be anywhere. Its prices are estimates.
std::optional<Prediction> predict_sparse(const Contraction& canonical, const Solution& solution,
                                         const Conditions& /*conditions*/, const Target& target) {
  constexpr double start_us = 5;
  constexpr double cached_part = 0.4;  // of the L2
  constexpr double l2_speed = 1.8;     // against memory
  const SparseProduct product(canonical, solution);
  if (!product.check(target).empty()) return std::nullopt;
  const Contraction& pass = product.pass;
  const SparseSpec& spec = product.spec;
  const auto real = [](i64 count) { return static_cast<double>(count); };
  const double visits = real(product.nonzeros()) * real(product.strips());
  const double strip_bytes =
      real(std::min<i64>(i64{spec.lanes} * spec.vector, product.columns)) * pass.element_bytes(operand_b);
  const bool is_contiguous = std::abs(pass.modes[1].stride[operand_b]) <= 1;
  const double fetched_bytes = is_contiguous ? strip_bytes + 48 : strip_bytes / pass.element_bytes(operand_b) * 32;
  const double missed = std::max(
      1 - cached_part * real(target.l2_bytes) / (real(product.terms) * real(product.strips()) * fetched_bytes), 0.0);
  const double bytes = visits * (pass.element_bytes(operand_a) + bytes_of(spec.index_type) + missed * fetched_bytes) +
                       3 * real(pass.modes[0].extent) * real(product.columns) * pass.element_bytes(operand_d);
  const double instructions =
      visits * spec.lanes * (8 + spec.vector + 2.0 * spec.vector / spec.operands[operand_b].vector);
  const double issue_us = instructions / (64.0 * target.sm_count * target.clocks_per_us);
  return Prediction{
      start_us + std::hypot(std::max(bytes, visits * fetched_bytes / l2_speed) / target.memory_bytes_per_us, issue_us)};
}

std::vector<Candidate> sparse_candidates(const Contraction& canonical, const Conditions& conditions,
                                         const Target& target) {
  constexpr std::size_t most_kept = 6;
  constexpr i64 least_waves = 8;  // a span is as long as that, and three blocks on an SM, allow
  std::vector<Candidate> candidates;
  Solution solution{.family = Family::sparse};
  for (solution.vector = 1; solution.vector * bytes_of(canonical.sum_type()) <= 16; solution.vector *= 2) {
    for (solution.lanes = 1; solution.lanes <= 32; solution.lanes *= 2) {
      const SparseProduct product(canonical, solution);
      const i64 work =
          (product.pass.modes[0].extent + product.nonzeros()) / (least_waves * target.sm_count) * product.strips();
      // The rows of B that the running blocks use should stay in the L2.
      const bool is_narrow = solution.lanes * solution.vector * bytes_of(canonical.sum_type()) <= 64;
      solution.span = static_cast<int>(std::bit_floor<u64>(std::clamp<i64>(work, 512, is_narrow ? 4096 : 2048)));
      while (solution.span > 512 && 3 * SparseProduct(canonical, solution).spec.shared_bytes() > target.shared_bytes)
        solution.span /= 2;
      if (const std::optional<Prediction> prediction = predict(canonical, solution, conditions, target))
        candidates.push_back({to_string(solution), prediction->us});
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::predicted_us);
  candidates.resize(std::min(candidates.size(), most_kept));
  return candidates;
}

void vary_sparse(Neighbourhood& neighbours) {
  constexpr std::array<std::pair<std::string_view, int Solution::*>, 3> sizes{
      {{"lanes", &Solution::lanes}, {"vector", &Solution::vector}, {"span", &Solution::span}}};
  for (const auto& [name, size] : sizes) {
    Solution solution = neighbours.origin;
    for (const int other : {solution.*size / 2, solution.*size * 2}) {
      solution.*size = other;
      if (other > 0) neighbours.add(name, solution);
    }
  }
}

}  // namespace gemmsmith
