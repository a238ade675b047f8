// The direct family: contractions that are bound by memory, and the passes that pack operands and add up slices.
#pragma once

#include "generator/families/family.hpp"

namespace gemmsmith {

/// A direct kernel applied to one pass.
struct DirectPlan {
  Contraction pass;  // modes in the kernel's order
  kernels::DirectSpec spec{};
  std::vector<kernels::DirectOperand> extras;
  kernels::Steps steps{};
  i64 work_items = 0;
  int shared_bytes = 0;  // partial sums, then the stages

  [[nodiscard]] i64 tiles(int axis) const { return ceil_div<i64>(pass.modes[axis].extent, spec.sharing[axis].side()); }
};

/// A block has at most this many threads, and a thread this many products in a step and bytes of one operand.
constexpr int max_direct_threads = 256;
constexpr int max_direct_products = 256;
constexpr int max_fragment_bytes = 256;

/// What a block may have on any GPU.
constexpr int max_direct_shared_bytes = 48 << 10;

inline kernels::DirectRole role_for(const Contraction& canonical) {
  return canonical.unary ? kernels::DirectRole::reduce : kernels::DirectRole::multiply;
}

/// The operands that a kernel of this role always touches.
std::vector<Operand> operands_of(kernels::DirectRole role);

/// Whether a thread's box of the operand has the mode as a side. Both inputs span every sum, so that where one reads
/// zeros past its edge, the other does too.
inline bool spans(const Mode& mode, Operand operand) {
  if (mode.group == Group::k) return operand == operand_a || operand == operand_b;
  return operand == operand_c || operand == operand_d || mode.stride[operand] != 0;
}

/// Whether the operand may be loaded as words at any alignment, for which its view needs both its ends.
bool may_shift(const Contraction& pass, Operand operand);

/// The most elements of the operand that one aligned access along the mode can move.
int aligned_vector(const Contraction& pass, Operand operand, const Mode& mode);

/// With a split sum, D gains a last mode for the slices, whose stride is left to the caller.
Refusal make_direct_plan(const Contraction& pass, kernels::DirectRole role, const Solution& solution, DirectPlan& plan);

double predict_direct_us(const DirectPlan& plan, const Target& target);

/// A few sensible ways to share out the pass. With `may_split`, they count on a split sum to fill the GPU.
std::vector<Solution> propose_sharings(const Contraction& pass, kernels::DirectRole role, const Target& target,
                                       bool may_split);

Launch direct_launch(const DirectPlan& plan);

/// The launch of a pack or a reduction, shared out as the cost model thinks best. It may lose `spare_us` by taking
/// a kernel that serves many sizes. Both are judged on the architecture's usual card, with the shipped costs, so
/// that a library's code objects serve every card.
Launch pass_launch(const Contraction& pass, kernels::DirectRole role, const Target& usual_card, double spare_us);

/// What a pass may lose in a program that takes so long.
inline double spare_us(double program_us) { return 0.5 + 0.03 * program_us; }

/// A quick estimate of that launch's time.
double predict_pass_us(const Contraction& pass, const Target& target);

/// Whether a pass cannot both read and write whole sectors in one order.
bool transposes(const Contraction& pass);

// As `KernelFamily` describes them. Of the structures, it takes only windows.
bool suits_direct(const Contraction& canonical);
Refusal add_direct(const Contraction& canonical, const Solution& solution, const Target& target, Program& program);
std::optional<Prediction> predict_direct(const Contraction& canonical, const Solution& solution,
                                         const Conditions& conditions, const Target& target);
std::vector<Candidate> direct_candidates(const Contraction& canonical, const Conditions& conditions,
                                         const Target& target);
void vary_direct(Neighbourhood& neighbours);
int adapted_direct_split(const Contraction& canonical, const Solution& solution, i64 tuned_outputs,
                         const Target& target);

}  // namespace gemmsmith
