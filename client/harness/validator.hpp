// One fill of a case with its reference, against which any number of contenders are judged.
#pragma once

#include <string>

#include "client/harness/expectation.hpp"

namespace gemmsmith::harness {

struct Verdict {
  std::string fault;  // empty if there is none
  double error = 0;   // the worst, as a fraction of the bound

  [[nodiscard]] bool passed() const { return fault.empty(); }
};

enum class Rigour {
  full,
  flushing,  // as `full`, but subnormal f16 factors may count as zero
  drifting,  // as `full`, but each addition may lose a bit, even between small integers
  loose,     // only that D is roughly right, for libraries that make other promises
};

class Validator {
 public:
  /// Throws `out_of_memory` or `unsupported` for a case that cannot be checked.
  Validator(Testbed& testbed, const client::Case& the_case, Fill fill, u64 seed = 0);
  Validator(const Validator&) = delete;
  Validator& operator=(const Validator&) = delete;

  /// Runs the contender once, on operands that earlier contenders have left no mark on.
  Verdict judge(const Contender& contender, Rigour rigour = Rigour::full);

 private:
  Findings* clear_findings();
  [[nodiscard]] Slack slack_for(Rigour rigour) const;
  [[nodiscard]] std::string describe_side_effects(Operand output, const Findings& findings) const;

  Testbed& testbed_;
  Dissection dissection_;
  Operands operands_;
  Expectation expectation_;
  Memory findings_;
  Findings untouched_{};  // with the checksums of the inputs as they were filled
  bool spoiled_ = false;  // the latest contender may have left something behind
};

}  // namespace gemmsmith::harness
