#include "generator/families/halves.hpp"

#include <fmt/format.h>

#include "generator/families/guarded_passes.hpp"
#include "generator/families/workspace.hpp"
#include "generator/kernels/halves/arguments.hpp"

namespace gemmsmith {
namespace {

class HalvesPasses : public GuardedPasses {
 public:
  HalvesPasses(const Contraction& product, const Target& target, Program* program)
      : GuardedPasses(product, target, program) {
    Workspace workspace;
    verdict_ = workspace.take(Type::i32, 1).location;
    for (const Operand input : {operand_a, operand_b}) {
      scales_[input] = workspace.take(type_, rows_of(input));
      reports_[input] = workspace.take(Type::i64, rows_of(input)).location;
      inputs_[input] = workspace.take(Type::f32, planes_.count() * rows_of(input) * term_pitch_);
    }
    total.workspace_bytes = workspace.bytes();
  }

  Refusal run() {
    if (!target_.has_wgmma) return "it needs wgmma, which " + target_.arch + " lacks";
    add_cuts(Type::f16);
    add_margin();
    if (Refusal refusal = add_gemm(product_of_planes(Type::f16), true); !refusal.empty()) return refusal;
    add_cuts(Type::f32);
    return add_gemm(product_of_planes(Type::f32), false);
  }

 private:
  void add_cuts(Type part) {
    for (const Operand input : {operand_a, operand_b}) {
      const i64 expected_bytes = part == Type::f16 ? 2 * rows_of(input) * term_pitch_ * bytes_of(type_) : 0;
      Launch* const launch = add_row_pass(input, static_cast<double>(expected_bytes), "halves/cut",
                                          fmt::format("CutKernel<Type::{}, Type::{}>", name_of(type_), name_of(part)));
      if (launch == nullptr) continue;
      ArgumentWriter<kernels::CutArguments> arguments(*launch);
      bind_rows(arguments, input, inputs_[input].location);
      arguments.bind(arguments->reports, reports_[input]);
      arguments.finish();
    }
  }

  void add_margin() {
    using kernels::MarginArguments;
    Launch* const launch = add_pass(0, "halves/margin", "MarginKernel", 1, MarginArguments::threads);
    if (launch == nullptr) return;
    launch->shared_bytes = MarginArguments::threads * sizeof(kernels::RowReport);
    ArgumentWriter<MarginArguments> arguments(*launch);
    for (const Operand input : {operand_a, operand_b}) {
      arguments.bind(arguments->reports[input], reports_[input]);
      arguments->rows[input] = static_cast<int>(rows_of(input));
    }
    arguments.bind(arguments->verdict, verdict_);
    arguments->terms = static_cast<int>(product_.extent(Group::k));
    arguments.finish();
  }

  /// It writes the caller's D. Planes of f16 bring their rows' scales as two more operands.
  [[nodiscard]] Contraction product_of_planes(Type part) const {
    using kernels::Op;
    constexpr u8 scale_a = operand_count, scale_b = operand_count + 1;
    const bool is_scaled = part == Type::f16;
    Contraction gemm = product_;
    std::erase_if(gemm.modes, [](const Mode& mode) { return mode.group == Group::k; });
    for (const Operand input : {operand_a, operand_b}) {
      i64 rows = 1;
      for (Mode& mode : gemm.modes) {
        if (mode.group != group_of(input) && mode.group != Group::batch) continue;
        mode.stride[input] = rows * term_pitch_;
        mode.stride[scale_a + input] = is_scaled ? rows : 0;
        rows *= mode.extent;
      }
      Storage& storage = gemm.operands[input] = inputs_[input];
      storage.type = part;
      storage.planes = planes_;
      storage.plane_bytes = rows * term_pitch_ * bytes_of(part);
    }
    gemm.modes.push_back({Group::k, term_pitch_, {1, 1}});
    gemm.usual = false;
    gemm.guard = {verdict_, is_scaled ? 0 : 1};
    if (is_scaled) {
      gemm.extras = {scales_[operand_a], scales_[operand_b]};
      gemm.epilogue = std::make_shared<Expression>(Expression{.size = 8,
                                                              .nodes = {{Op::sum},
                                                                        {Op::input, scale_a},
                                                                        {Op::input, scale_b},
                                                                        {Op::multiply, 0, 1},
                                                                        {Op::multiply, 3, 2},
                                                                        {Op::times_alpha, 4},
                                                                        {Op::plus_c, 5},
                                                                        {Op::store, 6, operand_d}}});
    }
    fold_modes(gemm);
    return gemm;
  }

  kernels::Planes planes_{is_complex(type_) ? 2 : 1, 2};
  std::array<Location, 2> reports_;
  std::array<Storage, 2> inputs_;  // with room for planes of either type
};

}  // namespace

bool suits_halves(const Contraction& c) {
  const Type type = c.operands[operand_a].type;
  return (type == Type::f32 || type == Type::c64) && suits_guarded_passes(c);
}

Refusal add_halves(const Contraction& canonical, const Solution& /*solution*/, const Target& target, Program& program) {
  HalvesPasses passes(canonical, target, &program);
  Refusal refusal = passes.run();
  program.workspace_bytes = passes.total.workspace_bytes;
  return refusal;
}

std::optional<Prediction> predict_halves(const Contraction& canonical, const Solution& /*solution*/,
                                         const Conditions& /*conditions*/, const Target& target) {
  HalvesPasses passes(canonical, target, nullptr);
  return passes.run().empty() ? std::optional(passes.total) : std::nullopt;
}

std::vector<Candidate> halves_candidates(const Contraction& canonical, const Conditions& conditions,
                                         const Target& target) {
  constexpr i64 least_side = 256;  // below which the passes cost more than they save
  if (std::min({canonical.extent(Group::m), canonical.extent(Group::n), canonical.extent(Group::k)}) < least_side)
    return {};
  const Solution solution{.family = Family::halves};
  const std::optional<Prediction> prediction = predict(canonical, solution, conditions, target);
  if (!prediction) return {};
  return {{to_string(solution), prediction->us, prediction->workspace_bytes}};
}

}  // namespace gemmsmith
