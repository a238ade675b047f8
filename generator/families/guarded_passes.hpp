// What the families of `compute: split` share: passes that cut the inputs' rows into planes, and GEMMs that run only
// if a guard on the device has left the right verdict.
#pragma once

#include "generator/families/arguments.hpp"
#include "generator/families/family.hpp"
#include "generator/kernels/row_arguments.hpp"

namespace gemmsmith {

/// Whether the problem asks for a split, and is a bare product that such passes can read.
bool suits_guarded_passes(const Contraction& canonical);

/// With no program it only adds up the passes' time.
class GuardedPasses {
 public:
  Prediction total;

 protected:
  GuardedPasses(const Contraction& product, const Target& target, Program* program)
      : product_(product), target_(target), program_(program) {}

  /// Through the batch.
  [[nodiscard]] i64 rows_of(Operand input) const;

  [[nodiscard]] kernels::ModeList list_of(std::initializer_list<Group> groups, Operand first, Operand second) const;

  /// Null where there is no program. These passes are bound by memory and arithmetic alike.
  Launch* add_pass(double bytes, std::string_view header, const std::string& kernel, i64 blocks, int threads);

  /// One whose arguments are `RowArguments`, which `bind_rows` fills in.
  Launch* add_row_pass(Operand input, double bytes, std::string_view header, const std::string& kernel);

  template <class Arguments>
  void bind_rows(ArgumentWriter<Arguments>& arguments, Operand input, Location planes) const {
    arguments.bind(arguments->input, product_.operands[input].location);
    arguments.bind(arguments->planes, planes);
    arguments.bind(arguments->scales, scales_[input].location);
    arguments.bind(arguments->verdict, verdict_);
    arguments->rows = list_of({group_of(input), Group::batch}, input, input);
    arguments->terms = list_of({Group::k}, input, input);
    arguments->pitch = static_cast<int>(term_pitch_);
    arguments->conjugate = product_.operands[input].conjugate;
  }

  /// It takes no workspace. Its kernel is chosen for the architecture's usual card, so that a library serves every
  /// card.
  Refusal add_gemm(const Contraction& gemm, bool is_expected);

  static Group group_of(Operand input) { return input == operand_a ? Group::m : Group::n; }

  const Contraction& product_;
  const Target& target_;
  Program* program_;
  Type type_ = product_.operands[operand_a].type;
  i64 term_pitch_ = round_up<i64>(product_.extent(Group::k), kernels::RowArguments::pitch_unit);
  Location verdict_;
  std::array<Storage, 2> scales_;
};

}  // namespace gemmsmith
