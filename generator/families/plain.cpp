#include "generator/families/plain.hpp"

#include <algorithm>

#include "generator/families/arguments.hpp"
#include "generator/kernels/plain/arguments.hpp"
#include "generator/model/types.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {
namespace {

using kernels::PlainArguments;

constexpr i64 blocks_per_sm = 8;

i64 resident_threads(const Target& target) { return target.sm_count * blocks_per_sm * PlainArguments::threads; }

/// A gate is not, nor the groups of an index that D has.
bool is_in_d(const Contraction& contraction, const Mode& mode) {
  return mode.label ? contraction.source->tensors[operand_d].has(*mode.label) : mode.group != Group::k;
}

i64 elements_of_d(const Contraction& contraction) {
  i64 product = 1;
  for (const Mode& mode : contraction.modes) product *= is_in_d(contraction, mode) ? mode.extent : 1;
  return product;
}

/// Of each of them, on average.
i64 terms_of(const Contraction& contraction) {
  const i64 terms = contraction.extent(Group::k);
  if (!contraction.source) return terms;
  const Problem& problem = *contraction.source;
  if (const auto& nonzeros = problem.structure.nonzeros)
    return *nonzeros / std::max<i64>(problem.extents.at(problem.row_label()), 1);
  const bool is_cut = problem.structure.ragged && problem.is_summed(*problem.structure.ragged);
  return is_cut ? terms / std::max<i64>(problem.extents.at(problem.label_of(operand_group_ends).value()), 1) : terms;
}

/// Threads share an output while that fills the GPU and leaves each a few terms.
int lanes_for(const Contraction& contraction, const Target& target) {
  const i64 terms = terms_of(contraction);
  const i64 outputs = elements_of_d(contraction);
  int lanes = 1;
  while (lanes < PlainArguments::threads && i64{lanes} * 4 <= terms &&
         outputs <= resident_threads(target) / lanes / 2) {
    lanes *= 2;
  }
  return lanes;
}

template <class Arguments>
void write_common(const Contraction& contraction, const Target& target, ArgumentWriter<Arguments>& arguments) {
  arguments.bind_scalars(contraction);
  arguments->fusion = contraction.fusion;
  arguments->lanes = lanes_for(contraction, target);
  arguments->outputs = elements_of_d(contraction);
  arguments->terms = contraction.extent(Group::k);
}

/// Neighbouring threads write neighbouring elements of D. A batch of pointers comes last.
std::vector<const Mode*> by_stride_in_d(const Contraction& contraction) {
  std::vector<const Mode*> modes;
  modes.reserve(contraction.modes.size());
  for (const Mode& mode : contraction.modes) modes.push_back(&mode);
  std::ranges::sort(modes, {}, [](const Mode* mode) { return std::pair(std::abs(mode->stride[operand_d]), mode); });
  return modes;
}

void write_usual(const Contraction& contraction, const Target& target, Launch& launch) {
  using kernels::UsualArguments;
  ArgumentWriter<UsualArguments> arguments(launch);
  write_common(contraction, target, arguments);
  for (int operand = 0; operand < contraction.operand_end(); ++operand) {
    const Storage& storage = contraction.storage(operand);
    arguments.bind(arguments->data[operand], storage.location);
    if (storage.table_stride != 0) arguments.bind(arguments->tables[operand], {storage.location.buffer});
    arguments->types[operand] = storage.type;
  }
  arguments->conjugate[operand_a] = contraction.operands[operand_a].conjugate;
  arguments->conjugate[operand_b] = contraction.operands[operand_b].conjugate;
  for (const Mode* const mode : by_stride_in_d(contraction)) {
    const auto bytes = [&](Operand operand) {
      const bool strided = contraction.has(operand) && !contraction.picks_pointer(*mode, operand);
      return strided ? mode->stride[operand] * contraction.element_bytes(operand) : 0;
    };
    if (contraction.picks_pointer(*mode)) arguments->outputs_per_pointer = contraction.outputs() / mode->extent;
    if (mode->group == Group::k) {
      arguments->sum_modes[arguments->sum_rank++] = {mode->extent, {bytes(operand_a), bytes(operand_b)}};
    } else if (arguments->output_rank < UsualArguments::max_output_rank) {
      arguments->output_modes[arguments->output_rank++] = {
          mode->extent, {bytes(operand_a), bytes(operand_b), bytes(operand_c), bytes(operand_d), bytes(operand_bias)}};
    } else {
      throw Error(ErrorKind::unsupported, "D has more than 2^48 elements");
    }
  }
  arguments.finish();
}

void write_adjustments(const Contraction& pass, Operand input, kernels::StructuredArguments::Input& arguments) {
  std::array roles = all_tensors;
  std::ranges::stable_partition(roles, [](Operand role) { return !is_scale(role); });
  for (const Operand role : roles) {
    const std::optional<Operand> place = pass.place_of(role);
    if (place && pass.storage(*place).within_sum && role_table[role].input == input)
      arguments.adjustments[arguments.adjustment_count++] = {role_table[role].op, static_cast<u8>(*place)};
  }
}

/// `pass` has its modes in the kernel's order, and A and B in their own places.
void write_structure(const Contraction& pass, kernels::StructuredArguments& arguments) {
  const Structure& structure = pass.structure();
  const auto place_of = [&](Operand role) { return int{pass.place_of(role).value_or(operand_a)}; };
  arguments.gate = pass.mode_of(structure.gate);
  arguments.ragged = pass.mode_of(structure.ragged);
  arguments.groups = pass.mode_of(pass.label_of(operand_group_ends));
  arguments.ends = place_of(operand_group_ends);
  arguments.row = arguments.column = -1;
  if (const std::optional<Triangle>& triangle = structure.triangle) {
    arguments.row = pass.mode_of(triangle->row);
    arguments.column = pass.mode_of(triangle->column);
    if (triangle->uplo == Uplo::upper) std::swap(arguments.row, arguments.column);
    arguments.hermitian = triangle->hermitian;
  }
  arguments.row_starts = place_of(operand_row_starts);
  arguments.columns = place_of(operand_columns);
  arguments.nonzeros = structure.nonzeros.value_or(0);
  for (const Window& w : structure.windows) {
    arguments.windows[arguments.window_count++] = {w.operand,
                                                   pass.mode_of(w.position),
                                                   pass.mode_of(w.tap),
                                                   w.stride,
                                                   w.dilation,
                                                   w.padding,
                                                   pass.own_extent(w.operand, w.position)};
  }
  for (const Operand input : {operand_a, operand_b}) {
    const std::optional<Label> gathered = pass.label_of(indices_of(input));
    const int packed = is_packed(pass.operands[input].type) ? pass.mode_of(pass.source->summed_label(input)) : -1;
    arguments.inputs[input] = {.indices = place_of(indices_of(input)),
                               .gathered = pass.mode_of(gathered),
                               .packed = packed,
                               .gathered_extent = gathered ? pass.own_extent(input, *gathered) : 0};
    write_adjustments(pass, input, arguments.inputs[input]);
    if (packed >= 0) arguments.tensors[input].stride_bytes[packed] = 0;
  }
}

void write_structured(const Contraction& contraction, const Target& target, Launch& launch) {
  using kernels::StructuredArguments;
  Contraction pass = contraction.swapped ? swap_operands(contraction) : contraction;
  if (pass.modes.size() > StructuredArguments::max_rank)
    throw Error(ErrorKind::unsupported, "it has more than " + std::to_string(StructuredArguments::max_rank) + " modes");
  const auto kind_of = [&](const Mode& mode) { return mode.group == Group::k ? 1 : is_in_d(pass, mode) ? 0 : 2; };
  std::ranges::stable_sort(
      pass.modes, {}, [&](const Mode& mode) { return std::pair(kind_of(mode), std::abs(mode.stride[operand_d])); });

  ArgumentWriter<StructuredArguments> arguments(launch);
  write_common(pass, target, arguments);
  arguments->epilogue = pass.expression();
  for (const Mode& mode : pass.modes) {
    arguments->extents[arguments->rank++] = mode.extent;
    if (kind_of(mode) <= 0) arguments->output_rank = arguments->rank;
    if (kind_of(mode) <= 1) arguments->sum_end = arguments->rank;
  }
  for (const Operand operand : std::span(all_tensors).first(pass.operand_end())) {
    StructuredArguments::Tensor& tensor = arguments->tensors[operand];
    arguments.bind(tensor.data, pass.storage(operand).location);
    tensor.type = pass.storage(operand).type;
    tensor.conjugate = pass.storage(operand).conjugate;
    for (int i = 0; i < arguments->rank; ++i) {
      tensor.stride_bytes[i] =
          static_cast<i64>(static_cast<u64>(pass.modes[i].stride[operand]) * bytes_of(tensor.type));
      tensor.block_bits[i] = pass.block_bits(operand, pass.modes[i]);
    }
  }
  write_structure(pass, *arguments);
  arguments.finish();
}

}  // namespace

Kernel plain_kernel(Type sum_type, bool structured) {
  const std::string type(name_of(sum_type));
  const std::string name = (structured ? "plain_structured_" : "plain_") + type;
  return {name, std::string("#include \"plain/") + (structured ? "structured" : "usual") +
                    ".hpp\"\n\nusing Kernel = gemmsmith::kernels::PlainKernel<gemmsmith::kernels::" +
                    (structured ? "Structured" : "Usual") + "Form<gemmsmith::Type::" + type + ">>;\nGS_ENTRY_POINT(" +
                    name + ", Kernel)\n"};
}

Launch plain_launch(const Contraction& contraction, const Target& target) {
  const i64 blocks =
      ceil_div<i64>(elements_of_d(contraction), PlainArguments::threads / lanes_for(contraction, target));
  // All that it does for a triangular A is to write zeros.
  const bool structured = !contraction.usual && !contraction.structure().triangular;
  Launch launch{.kernel = plain_kernel(contraction.sum_type(), structured),
                .blocks = static_cast<u32>(std::min(blocks, target.sm_count * blocks_per_sm)),
                .threads = PlainArguments::threads,
                .shared_bytes = PlainArguments::threads * bytes_of(contraction.sum_type()),
                .persistent = true};
  (structured ? write_structured : write_usual)(contraction, target, launch);
  return launch;
}

double predict_plain_us(const Contraction& contraction, const Target& target) {
  const auto& [launch_us, us_per_round, us_per_division, slowness] = target.costs->plain;
  const double lanes = lanes_for(contraction, target);
  const double waves =
      static_cast<double>(elements_of_d(contraction)) * lanes / static_cast<double>(resident_threads(target));
  constexpr double structured_slowness = 5;  // it works out every address from scratch
  const double rounds =
      (static_cast<double>(terms_of(contraction)) / lanes + 1) * (contraction.usual ? 1 : structured_slowness);
  const auto sum_rank = static_cast<double>(std::ranges::count(contraction.modes, Group::k, &Mode::group));
  const double output_rank = static_cast<double>(contraction.modes.size()) - sum_rank;
  const double divisions = (rounds - 1) * std::max(sum_rank - 1, 0.0) + std::max(output_rank - 2, 0.0);
  const double bytes = contraction.distinct_bytes(operand_a) + contraction.distinct_bytes(operand_b) +
                       contraction.distinct_bytes(operand_d);
  return launch_us + (waves > 1 ? 4 * waves : 1) * rounds * us_per_round +
         std::max(4 * waves, 1.0) * divisions * us_per_division + slowness * bytes / target.memory_bytes_per_us;
}

}  // namespace gemmsmith
