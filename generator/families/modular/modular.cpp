#include "generator/families/modular/modular.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "generator/families/guarded_passes.hpp"
#include "generator/families/modular/moduli.hpp"
#include "generator/families/workspace.hpp"

namespace gemmsmith {
namespace {

using kernels::Op;

constexpr i64 most_terms = 1 << 16;  // for which `residue_of` takes every sum
constexpr int most_panels = 64;

Contraction panel_of(Contraction whole, std::size_t mode, i64 first, i64 extent) {
  whole.modes[mode].extent = extent;
  for (int operand = 0; operand < operand_count; ++operand) {
    Storage& storage = whole.operands[operand];
    const i64 bytes = first * whole.modes[mode].stride[operand] * bytes_of(storage.type);
    storage.location.offset_bytes += bytes;
    storage.alignment_bytes = power_of_two_in(bytes, storage.alignment_bytes);
  }
  fold_modes(whole);
  return whole;
}

/// Halves the batch while there is one, and then the longer of M and N. None if it cannot be cut so often.
std::vector<Contraction> panels_of(const Contraction& whole, int count) {
  std::vector<Contraction> panels{whole};
  while (std::ssize(panels) < count) {
    std::vector<Contraction> halves;
    for (const Contraction& panel : panels) {
      const Group longer = panel.extent(Group::m) >= panel.extent(Group::n) ? Group::m : Group::n;
      const Group group = panel.extent(Group::batch) > 1 ? Group::batch : longer;
      if (panel.extent(group) == 1) return {};
      std::size_t mode = panel.modes.size() - 1;
      while (panel.modes[mode].group != group) --mode;
      const i64 extent = panel.modes[mode].extent;
      const i64 half = extent > 512 ? round_up<i64>(extent / 2, 128) : extent / 2;
      halves.push_back(panel_of(panel, mode, 0, half));
      halves.push_back(panel_of(panel, mode, half, extent - half));
    }
    panels = std::move(halves);
  }
  return panels;
}

/// The passes of one panel.
class Passes : public GuardedPasses {
 public:
  Passes(const Contraction& panel, const Target& target, Program* program) : GuardedPasses(panel, target, program) {
    Workspace workspace;
    verdict_ = workspace.take(Type::i32, 1).location;
    moduli_operand_ = workspace.take(Type::i32, kernels::plane_count(true));
    for (const Operand input : {operand_a, operand_b}) {
      scales_[input] = workspace.take(Type::f64, rows_of(input));
      inputs_[input] = workspace.take(Type::i8, (planes_ + 1) * rows_of(input) * term_pitch_);
    }
    outputs_ = workspace.take(Type::i8, planes_ * rows_of(operand_a) * column_pitch_);
    total.workspace_bytes = workspace.bytes();
  }

  Refusal run() {
    add_residues(operand_a);
    add_residues(operand_b);
    Refusal refusal = add_gemm(magnitudes(), true);
    add_verdict();
    if (refusal.empty()) refusal = add_gemm(residues(), true);
    add_remainders();
    Contraction native = product_;
    native.compute = Compute::standard;
    native.guard = {verdict_, 1};
    return refusal.empty() ? add_gemm(native, false) : refusal;
  }

 private:
  void add_residues(Operand input) {
    using kernels::ResidueArguments;
    Launch* const launch =
        add_row_pass(input, static_cast<double>(rows_of(input) * term_pitch_ * (2 * bytes_of(type_) + planes_ + 1)),
                     "modular/residues", fmt::format("ResidueKernel<Type::{}>", name_of(type_)));
    if (launch == nullptr) return;
    ArgumentWriter<ResidueArguments> arguments(*launch);
    bind_rows(arguments, input, inputs_[input].location);
    arguments->norm_squared = norm_ * norm_;
    arguments->magnitude_scale = magnitude_scale_;
    std::ranges::copy(moduli_.planes, arguments->plane);
    arguments.finish();
  }

  /// Of `count` planes, from number `first` on.
  [[nodiscard]] Contraction product_of_planes(i64 first, i64 count, Storage output) const {
    const i64 m = product_.extent(Group::m), n = product_.extent(Group::n);
    const std::array plane{rows_of(operand_a) * term_pitch_, rows_of(operand_b) * term_pitch_,
                           rows_of(operand_a) * column_pitch_};
    Contraction gemm{.modes = {{Group::m, m, {term_pitch_, 0, column_pitch_, column_pitch_}},
                               {Group::n, n, {0, term_pitch_, 1, 1}},
                               {Group::k, term_pitch_, {1, 1}},
                               {Group::batch,
                                product_.extent(Group::batch),
                                {m * term_pitch_, n * term_pitch_, m * column_pitch_, m * column_pitch_}},
                               {Group::batch, count, {plane[0], plane[1], plane[2], plane[2], 1}}},
                     .operands = {inputs_[0], inputs_[1], output, output}};
    for (const Operand input : {operand_a, operand_b})
      gemm.operands[input].location.offset_bytes += first * plane[input];
    return gemm;
  }

  /// Its sums lie where the residues of D will.
  [[nodiscard]] Contraction magnitudes() const {
    Storage sums = outputs_;
    sums.type = Type::i32;
    Contraction gemm = product_of_planes(planes_, 1, sums);
    fold_modes(gemm);
    return gemm;
  }

  [[nodiscard]] Contraction residues() const {
    Contraction gemm = product_of_planes(0, planes_, outputs_);
    gemm.extras = {moduli_operand_};
    gemm.epilogue = std::make_shared<Expression>(Expression{
        .size = 4, .nodes = {{Op::sum}, {Op::input, operand_count}, {Op::residue, 0, 1}, {Op::store, 2, operand_d}}});
    gemm.usual = false;
    gemm.guard = {verdict_, 0};
    fold_modes(gemm);
    return gemm;
  }

  void add_verdict() {
    using kernels::VerdictArguments;
    Launch* const launch = add_pass(static_cast<double>(4 * product_.outputs()), "modular/verdict", "VerdictKernel",
                                    rows_of(operand_a), VerdictArguments::threads);
    if (launch == nullptr) return;
    ArgumentWriter<VerdictArguments> arguments(*launch);
    arguments.bind(arguments->sums, outputs_.location);
    arguments.bind(arguments->verdict, verdict_);
    arguments.bind(arguments->moduli, moduli_operand_.location);
    arguments->rows = static_cast<int>(rows_of(operand_a));
    arguments->columns = static_cast<int>(product_.extent(Group::n));
    arguments->pitch = static_cast<int>(column_pitch_);
    arguments->least_sum = static_cast<int>(std::ceil(0x1p54 * norm_ * magnitude_scale_ * magnitude_scale_));
    std::ranges::transform(moduli_.planes, arguments->modulus, &kernels::ResidueArguments::Plane::modulus);
    arguments.finish();
  }

  void add_remainders() {
    using kernels::RemainderArguments;
    Launch* const launch =
        add_pass(static_cast<double>(product_.outputs() * (planes_ + bytes_of(type_))), "modular/remainders",
                 fmt::format("RemainderKernel<Type::{}, {}>", name_of(type_), product_.fusion.device_scalars),
                 rows_of(operand_a), RemainderArguments::threads);
    if (launch == nullptr) return;
    ArgumentWriter<RemainderArguments> arguments(*launch);
    arguments.bind_scalars(product_);
    arguments.bind(arguments->planes, outputs_.location);
    for (const Operand input : {operand_a, operand_b})
      arguments.bind(arguments->row_scales[input], scales_[input].location);
    arguments.bind(arguments->verdict, verdict_);
    arguments.bind(arguments->c, product_.operands[operand_c].location);
    arguments.bind(arguments->d, product_.operands[operand_d].location);
    arguments->rows = list_of({Group::m, Group::batch}, operand_c, operand_d);
    arguments->columns = list_of({Group::n}, operand_c, operand_d);
    arguments->batch_rows = kernels::make_divisor(product_.extent(Group::m));
    arguments->pitch = static_cast<int>(column_pitch_);
    arguments->product = moduli_.product_limbs;
    arguments->top_reciprocal = std::ldexp(1 / moduli_.product, 2 * RemainderArguments::limb_bits);
    std::ranges::copy(moduli_.weights, arguments->weights);
    arguments.finish();
  }

  const Moduli& moduli_ = moduli_for(is_complex(type_));
  i64 planes_ = std::ssize(moduli_.planes);
  i64 column_pitch_ = round_up<i64>(product_.extent(Group::n), 16);
  double norm_ = std::sqrt(0.49 * moduli_.product);  // R
  double magnitude_scale_ =
      64 * std::sqrt(static_cast<double>(product_.extent(Group::k))) / norm_;  // for 32 to 64 on average

  Storage moduli_operand_;
  std::array<Storage, 2> inputs_;
  Storage outputs_;
};

Refusal run_panels(const Contraction& canonical, const Solution& solution, const Target& target, Program* program,
                   Prediction& total) {
  if (solution.panels > most_panels || !std::has_single_bit<u32>(solution.panels))
    return fmt::format("panels is a power of two up to {}", most_panels);
  const std::vector<Contraction> panels = panels_of(canonical, solution.panels);
  for (const Contraction& panel : panels) {
    Passes passes(panel, target, program);
    if (Refusal refusal = passes.run(); !refusal.empty()) return refusal;
    total = {total.us + passes.total.us, std::max(total.workspace_bytes, passes.total.workspace_bytes)};
  }
  return panels.empty() ? "it is too small for so many panels" : "";
}

}  // namespace

bool suits_modular(const Contraction& c) {
  const Type type = c.operands[operand_a].type;
  return (type == Type::f64 || type == Type::c128) && c.extent(Group::k) <= most_terms && suits_guarded_passes(c);
}

Refusal add_modular(const Contraction& canonical, const Solution& solution, const Target& target, Program& program) {
  Prediction total;
  Refusal refusal = run_panels(canonical, solution, target, &program, total);
  program.workspace_bytes = total.workspace_bytes;
  return refusal;
}

std::optional<Prediction> predict_modular(const Contraction& canonical, const Solution& solution,
                                          const Conditions& /*conditions*/, const Target& target) {
  Prediction total;
  return run_panels(canonical, solution, target, nullptr, total).empty() ? std::optional(total) : std::nullopt;
}

/// The fewest panels that fit.
std::vector<Candidate> modular_candidates(const Contraction& canonical, const Conditions& conditions,
                                          const Target& target) {
  constexpr i64 least_side = 256;  // below which the passes cost more than any native GEMM
  if (std::min({canonical.extent(Group::m), canonical.extent(Group::n), canonical.extent(Group::k)}) < least_side)
    return {};
  for (Solution solution{.family = Family::modular}; solution.panels <= most_panels; solution.panels *= 2) {
    const auto is_too_large = [&](const Contraction& panel) {
      return Passes(panel, target, nullptr).total.workspace_bytes > conditions.workspace_limit_bytes;
    };
    if (std::ranges::any_of(panels_of(canonical, solution.panels), is_too_large)) continue;
    if (const std::optional<Prediction> prediction = predict(canonical, solution, conditions, target))
      return {{to_string(solution), prediction->us, prediction->workspace_bytes}};
  }
  return {};
}

}  // namespace gemmsmith
