#include "client/harness/validator.hpp"

#include <fmt/core.h>

namespace gemmsmith::harness {

Validator::Validator(Testbed& testbed, const client::Case& the_case, Fill fill, u64 seed)
    : testbed_(testbed),
      dissection_(the_case, fill, seed),
      operands_(testbed, the_case, dissection_.layout, dissection_.spec),
      expectation_(testbed, the_case.problem, dissection_, operands_),
      findings_(testbed.allocate(sizeof(Findings))) {
  Findings* findings = clear_findings();
  operands_.checksum_inputs(findings);
  untouched_ = testbed_.fetch(findings);
}

Findings* Validator::clear_findings() {
  testbed_.set_bytes(findings_.get(), 0, sizeof(Findings));
  return reinterpret_cast<Findings*>(findings_.get());
}

Slack Validator::slack_for(Rigour rigour) const {
  constexpr double most_padding = 64;  // zero terms that fill up a step, and are added like any other
  const auto& values = dissection_.spec.values;
  switch (rigour) {
    case Rigour::flushing:  // each factor loses less than the smallest normal f16, however far it has been scaled down
      return {0x1p-14 / values[operand_a].scale + 0x1p-14 / values[operand_b].scale};
    case Rigour::drifting: return {0x1p-24 * most_padding, 0x1p-24};
    case Rigour::loose:  // about a tenth of a typical result: more than any rounding, and less than a misplaced element
      return {0x1p-7};
    default: return {};
  }
}

Verdict Validator::judge(const Contender& contender, Rigour rigour) {
  const i64 workspace_bytes = round_up(contender.workspace_bytes, word_bytes);
  const Memory workspace = testbed_.allocate(workspace_bytes + guard_bytes);
  testbed_.set_bytes(workspace.get(), 0xFF, workspace_bytes);
  testbed_.set_bytes(workspace.get() + workspace_bytes, canary, guard_bytes);

  if (spoiled_) operands_.fill_inputs();
  spoiled_ = true;
  operands_.fill_outputs();
  Call call = operands_.call();
  call.workspace = workspace.get();
  call.workspace_bytes = contender.workspace_bytes;
  contender.run(call);
  testbed_.synchronize();  // so that a crash is not blamed on a pass

  Verdict verdict;
  std::string side_effect;
  for (const Operand output : dissection_.layout.outputs) {
    Findings* pooled = clear_findings();
    expectation_.compare(output, slack_for(rigour), pooled);
    find_strays(testbed_, operands_[output].memory.get(), operands_[output].bytes, &pooled->stray_bytes);
    find_strays(testbed_, workspace.get() + workspace_bytes, guard_bytes, &pooled->overrun_bytes);
    operands_.checksum_inputs(pooled);
    const Findings findings = testbed_.fetch(pooled);

    verdict.error = std::max(verdict.error, double_of(findings.worst_error));
    if (findings.wrong_elements.count > 0) {
      verdict.fault = expectation_.describe(output, findings.wrong_elements);
      break;
    }
    if (side_effect.empty()) side_effect = describe_side_effects(output, findings);
  }
  spoiled_ = !verdict.passed() || !side_effect.empty();
  if (verdict.passed() && rigour != Rigour::loose) verdict.fault = side_effect;
  if (!verdict.passed())
    verdict.fault += dissection_.spec.fill == Fill::integers ? " (integer fill)" : " (random fill)";
  return verdict;
}

std::string Validator::describe_side_effects(Operand output, const Findings& findings) const {
  const Problem& problem = dissection_.dense.problem;
  if (findings.stray_bytes.count > 0) {
    const i64 origin_bytes = guard_bytes + dissection_.layout.regions[output].footprint.origin_bytes;
    return fmt::format("{} bytes outside {}'s elements were written, the last at byte offset {}",
                       findings.stray_bytes.count, name_in(problem, output),
                       static_cast<i64>(findings.stray_bytes.last) - origin_bytes);
  }
  if (findings.overrun_bytes.count > 0) {
    return fmt::format("{} bytes past the workspace were written", findings.overrun_bytes.count);
  }
  for (const Operand operand : dissection_.layout.operands) {
    if (findings.checksums[operand] != untouched_.checksums[operand]) {
      return fmt::format("{} or the memory around it was modified", name_in(problem, operand));
    }
  }
  return "";
}

}  // namespace gemmsmith::harness
