// Every operation written the obvious way, from the words of its manual, with a fault planted on request. It reads the
// operands where they lie, so it runs only on the host's testbed.
#pragma once

#include "client/harness/contender.hpp"
#include "client/spec/case.hpp"

namespace gemmsmith::harness {

enum class Fault {
  none,
  drops_last_term,
  keeps_few_bits,  // of each factor

  moves_group_boundary,
  writes_past_last_end,
  multiplies_past_last_end_by_zero,

  clamps_places,
  truncates_places,  // to 32 bits
  reads_padding,

  skips_last_member,
  overruns_member,
  reuses_first_members_a,

  uses_first_scale,
  ignores_zeros,
  swaps_nibbles,

  writes_other_triangle,
  keeps_imaginary_diagonal,
  reads_other_triangle,
  reads_unit_diagonal,
  overwrites_b_too_early,

  drops_repeated_columns,
  skips_empty_rows,

  swaps_gate,
  skips_further_outputs,
  overruns_further_outputs,
  rereads_rounded_outputs,
  takes_tanh_for_erf,
  makes_less_inclusive,
  rounds_ties_up,
};

Contender operation_stand_in(const client::Case& the_case, Fault fault = Fault::none);

}  // namespace gemmsmith::harness
