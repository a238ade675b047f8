#include "generator/families/triangular.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "generator/emit/unit.hpp"
#include "generator/families/arguments.hpp"
#include "generator/families/general/builtin.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/families/workspace.hpp"
#include "generator/kernels/diagonal_arguments.hpp"
#include "generator/model/keys.hpp"
#include "generator/support/lru_cache.hpp"

namespace gemmsmith {
namespace {

using kernels::DiagonalArguments;
using Factor = ScalarSlot::Which;

constexpr int widest_strip = DiagonalArguments::threads / DiagonalArguments::lanes;

struct Rows {
  i64 first, count;
};

/// One of the GEMMs takes no workspace. A generated kernel is chosen for the architecture's usual card, so that a
/// library's code objects serve every card.
BuiltinChoice choose_gemm(Contraction gemm, bool general, const Target& target) {
  // The key does not tell ample alignments apart, so the choice must not either.
  for (Storage& storage : gemm.operands)
    storage.alignment_bytes = std::min(storage.alignment_bytes, useful_alignment_bytes);
  const Conditions conditions{.workspace_limit_bytes = 0, .expect_beta = true};
  if (general) return builtin_choices(gemm, conditions, target, false).at(0);
  return LruCache<std::string, BuiltinChoice>::lasting<Rows>(1024).get(
      target.arch + exact_key(gemm, gemm.compute), [&] {
        const Target usual_card = target_for(target.arch);
        const std::vector<Candidate> tiled = tiled_candidates(gemm, conditions, usual_card);
        BuiltinChoice builtin = builtin_choices(gemm, conditions, usual_card, false).at(0);
        const auto best = std::ranges::min_element(tiled, {}, &Candidate::predicted_us);
        if (best == tiled.end() || builtin.prediction.us < 0.8 * best->predicted_us) return builtin;
        return BuiltinChoice{parse_solution(best->solution), {best->predicted_us}};
      });
}

/// Walks the recursion. With no program it only adds up the time.
class Recursion {
 public:
  Recursion(const Contraction& canonical, const Solution& solution, const Target& target, Program* program)
      : whole_(canonical.swapped ? swap_operands(canonical) : canonical),
        form_(whole_.structure().triangular.value()),
        solution_(solution),
        target_(target),
        program_(program),
        row_(whole_.modes[whole_.mode_of(whole_.source->row_label())]),
        column_(whole_.modes[whole_.mode_of(whole_.source->summed_label(operand_a))]) {
    std::erase_if(whole_.modes, [](const Mode& mode) { return mode.label.has_value(); });
    // Right-hand sides come first, and a batch of pointers last.
    std::ranges::stable_sort(whole_.modes, {}, [&](const Mode& mode) {
      return std::pair(whole_.picks_pointer(mode), mode.stride[operand_a] != 0);
    });
    row_.stride[operand_b] = column_.stride[operand_b];
  }

  Refusal run() {
    if (Refusal refusal = check(); !refusal.empty()) return refusal;
    if (solution_.copies) {
      multiply_copy();
    } else {
      recurse({0, row_.extent}, /*is_fresh=*/true);
    }
    if (program_ != nullptr) program_->workspace_bytes = total.workspace_bytes;
    return refusal_;
  }

  Prediction total;

 private:
  [[nodiscard]] Type type() const { return whole_.operands[operand_a].type; }
  [[nodiscard]] int shared_bytes() const { return kernels::diagonal_shared_bytes(solution_.block, bytes_of(type())); }

  [[nodiscard]] i64 extent_where(bool has_own_triangle) const {
    i64 product = 1;
    for (const Mode& mode : whole_.modes)
      product *= (mode.stride[operand_a] != 0) == has_own_triangle ? mode.extent : 1;
    return product;
  }

  [[nodiscard]] Refusal check() const {
    constexpr i64 largest_order = 1 << 18;  // whose triangle fills the largest GPU; planning walks every block
    const int block = solution_.block;
    if (row_.extent > largest_order) return fmt::format("its order is above {}", largest_order);
    if (block < 32 || block > 128 || !std::has_single_bit<u32>(block)) return "block is 32, 64 or 128";
    if (shared_bytes() > target_.shared_bytes)
      return fmt::format("it needs {} bytes of shared memory, and a block has {}", shared_bytes(),
                         target_.shared_bytes);
    if (solution_.copies && (form_.solves || whole_.operands[operand_a].table_stride != 0))
      return "copy is for a product, with no batch of pointers";
    if (whole_.modes.size() > DiagonalArguments::max_rank)
      return fmt::format("there are more than {} modes besides the triangle's", DiagonalArguments::max_rank);
    const double items = std::ceil(static_cast<double>(extent_where(false)) / widest_strip) *
                         static_cast<double>(extent_where(true)) * std::ceil(static_cast<double>(row_.extent) / block);
    return std::max(row_.extent, extent_where(false)) > max_axis_extent || items > max_axis_extent ? "it is too large"
                                                                                                   : "";
  }

  /// `is_fresh`: nothing has touched these rows yet, so they are still B's, and lack alpha.
  void recurse(Rows rows, bool is_fresh) {  // NOLINT(misc-no-recursion)
    const Operand source = is_fresh ? operand_b : operand_d;
    if (rows.count <= solution_.block) return add_diagonal(rows, source, is_fresh ? Factor::alpha : Factor::one);
    const i64 half = static_cast<i64>(std::bit_floor<u64>(rows.count - 1));
    Rows early{rows.first, half};  // which the others depend on
    Rows late{rows.first + half, rows.count - half};
    if (form_.uplo == Uplo::upper) std::swap(early, late);
    if (form_.solves) {
      recurse(early, is_fresh);
      add_gemm(late, early, operand_d, source, {Factor::minus_one, is_fresh ? Factor::alpha : Factor::one});
      recurse(late, false);
    } else {
      recurse(late, true);
      add_gemm(late, early, operand_b, operand_d, {Factor::alpha, Factor::one});
      recurse(early, true);
    }
  }

  /// The copy takes the place of C, and has D's order.
  void multiply_copy() {
    std::vector<Mode*> modes{&row_};
    for (Mode& mode : whole_.modes) modes.push_back(&mode);
    std::ranges::stable_sort(modes, {}, [](const Mode* mode) { return std::abs(mode->stride[operand_d]); });
    i64 size = 1;
    for (Mode* mode : modes) {
      mode->stride[operand_c] = size;
      size = size == 1 ? padded_row(mode->extent, type()) : size * mode->extent;
    }
    Workspace workspace;
    whole_.operands[operand_c] = workspace.take(type(), size);
    whole_.operands[operand_c].padded = false;
    total.workspace_bytes = workspace.bytes();

    add_diagonal({0, row_.extent}, operand_b, Factor::alpha);
    for (i64 half = solution_.block; half < row_.extent; half *= 2) {
      const auto add = [&](Rows top, i64 below, i64 pairs) {
        const Rows bottom{top.first + half, below};
        const bool lower = form_.uplo == Uplo::lower;
        if (below > 0 && pairs > 0)
          add_gemm(lower ? bottom : top, lower ? top : bottom, operand_c, operand_d, {Factor::alpha, Factor::one},
                   {2 * half, pairs});
      };
      const i64 pairs = row_.extent / (2 * half);
      add({0, half}, half, pairs);
      add({2 * half * pairs, half}, row_.extent % (2 * half) - half, 1);
    }
  }

  [[nodiscard]] Storage moved(Operand operand, i64 row, i64 column = 0) const {
    Storage storage = whole_.operands[operand];
    const i64 bytes = (row * row_.stride[operand] + column * column_.stride[operand]) * bytes_of(type());
    storage.location.offset_bytes += bytes;
    storage.alignment_bytes = power_of_two_in(bytes, storage.alignment_bytes);
    return storage;
  }

  /// D[rows] = factors[0] * A[rows, terms] * factor[terms] + factors[1] * addend[rows]. `repeats` is a step along the
  /// diagonal, and a count.
  void add_gemm(Rows rows, Rows terms, Operand factor, Operand addend, std::array<Factor, 2> factors,
                Rows repeats = {0, 1}) {
    Contraction gemm{.operands = {moved(operand_a, rows.first, terms.first), moved(factor, terms.first),
                                  moved(addend, rows.first), moved(operand_d, rows.first)},
                     .compute = Compute::standard};
    const auto add = [&](i64 extent, i64 a, i64 b, const Mode& from, i64 step = 1) {
      gemm.modes.push_back(
          {output_group(a, b), extent, {a, b, step * from.stride[addend], step * from.stride[operand_d]}});
    };
    add(rows.count, row_.stride[operand_a], 0, row_);
    add(repeats.count, repeats.first * (row_.stride[operand_a] + column_.stride[operand_a]),
        repeats.first * row_.stride[factor], row_, repeats.first);
    for (const Mode& mode : whole_.modes) add(mode.extent, mode.stride[operand_a], mode.stride[factor], mode);
    gemm.modes.push_back({Group::k, terms.count, {column_.stride[operand_a], row_.stride[factor]}});
    fold_modes(gemm);
    const Mode* const fastest = gemm.fastest_mode(operand_d);
    if (fastest != nullptr && fastest->group == Group::m) gemm = swap_operands(std::move(gemm));

    const auto [solution, prediction] = choose_gemm(gemm, solution_.general != General::no, target_);
    total.us += prediction.us;
    if (program_ == nullptr || !refusal_.empty()) return;
    const std::size_t first = program_->launches.size();
    refusal_ = family_for(gemm, solution).add_launches(gemm, solution, target_, *program_);
    for (Launch& launch : std::span(program_->launches).subspan(first)) {
      for (ScalarSlot& slot : launch.scalars) slot.which = factors[slot.which == Factor::alpha ? 0 : 1];
    }
  }

  void add_diagonal(Rows rows, Operand source, Factor factor) {
    // A launch with its loads and stores, a column's wait for the one before it, and an element's share of the SM.
    constexpr double start_us = 3.5;
    constexpr double column_clocks = 60;
    constexpr double element_clocks = 0.035;
    const i64 blocks = ceil_div<i64>(rows.count, solution_.block);
    const i64 sides_per_sm = ceil_div<i64>(extent_where(false) * blocks * extent_where(true), target_.sm_count);
    const i64 width = std::min<i64>(round_up<i64>(sides_per_sm, 4), widest_strip);  // whole warps
    const i64 strips = ceil_div(extent_where(false), width);
    const i64 items = strips * blocks * extent_where(true);
    const int sharing = items > target_.sm_count && 2 * shared_bytes() <= target_.shared_bytes ? 2 : 1;  // an SM
    const auto order = static_cast<double>(std::min<i64>(rows.count, solution_.block));
    const double clocks =
        order * (column_clocks + element_clocks * order * static_cast<double>(width)) * (is_complex(type()) ? 2 : 1);
    total.us += static_cast<double>(ceil_div<i64>(items, target_.sm_count)) *
                (start_us / sharing + clocks / target_.clocks_per_us);
    if (program_ == nullptr) return;

    const std::string kernel =
        fmt::format("DiagonalKernel<Type::{}, {}, {}>", name_of(type()), solution_.block, form_.solves);
    Launch& launch = program_->launches.emplace_back();
    launch = {.kernel = fixed_kernel(
                  "diagonal", fmt::format("{}_{}_{}", form_.solves ? "trsm" : "trmm", name_of(type()), solution_.block),
                  kernel),
              .blocks = static_cast<u32>(items),
              .threads = DiagonalArguments::threads,
              .shared_bytes = shared_bytes(),
              .persistent = true};
    ArgumentWriter<DiagonalArguments> arguments(launch);
    arguments.bind(arguments->alpha, factor);
    const std::array operands{operand_a, source, operand_c, operand_d};
    for (int i = 0; i < operand_count; ++i) {
      if (i == operand_c && !solution_.copies) continue;
      const Storage storage = moved(operands[i], rows.first, i == operand_a ? rows.first : 0);
      arguments.bind(arguments->data[i], storage.location);
      if (storage.table_stride != 0) arguments.bind(arguments->tables[i], {storage.location.buffer});
      arguments->row_bytes[i] = row_.stride[operands[i]] * bytes_of(type());
      for (std::size_t loop = 0; loop < whole_.modes.size(); ++loop) {
        const Mode& mode = whole_.modes[loop];
        arguments->loops[loop].extent = kernels::make_divisor(mode.extent);
        arguments->loops[loop].stride_bytes[i] =
            whole_.picks_pointer(mode) ? 0 : mode.stride[operands[i]] * bytes_of(type());
      }
    }
    arguments->column_bytes = column_.stride[operand_a] * bytes_of(type());
    arguments->rows = static_cast<int>(rows.count);
    arguments->sides = static_cast<int>(extent_where(false));
    arguments->width = static_cast<int>(width);
    arguments->is_first = program_->launches.size() == 1;
    arguments->rank = static_cast<int>(whole_.modes.size());
    arguments->side_rank =
        static_cast<int>(std::ranges::count(whole_.modes, 0, [](const Mode& m) { return m.stride[operand_a]; }));
    arguments->work_items = static_cast<int>(items);
    arguments->strips = kernels::make_divisor(strips);
    arguments->blocks = kernels::make_divisor(blocks);
    arguments->upper = form_.uplo == Uplo::upper;
    arguments->unit = form_.unit;
    arguments->conjugate = whole_.operands[operand_a].conjugate;
    arguments.finish();
  }

  Contraction whole_;  // without the triangle's two modes
  Triangular form_;
  const Solution& solution_;
  const Target& target_;
  Program* program_;
  Mode row_;  // with B's stride along the columns, so that it has the rows of every operand
  Mode column_;
  Refusal refusal_;
};

}  // namespace

Refusal add_triangular(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  return Recursion(canonical, solution, target, &program).run();
}

std::optional<Prediction> predict_triangular(const Contraction& canonical, const Solution& solution,
                                             const Conditions& /*conditions*/, const Target& target) {
  Recursion recursion(canonical, solution, target, nullptr);
  return recursion.run().empty() ? std::optional(recursion.total) : std::nullopt;
}

std::vector<Candidate> triangular_candidates(const Contraction& canonical, const Conditions& conditions,
                                             const Target& target) {
  std::vector<Candidate> candidates;
  for (int block = 128; block >= 32 && candidates.size() < (canonical.structure().triangular->solves ? 2U : 4U);
       block /= 2) {
    for (const bool copies : {false, true}) {
      const Solution solution{.family = Family::triangular, .block = block, .copies = copies};
      if (const std::optional<Prediction> prediction = predict(canonical, solution, conditions, target))
        candidates.push_back({to_string(solution), prediction->us, prediction->workspace_bytes});
    }
  }
  return candidates;
}

}  // namespace gemmsmith
