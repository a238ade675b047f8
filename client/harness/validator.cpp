#include "client/harness/validator.hpp"

#include <fmt/core.h>

#include "client/harness/reference.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::harness {
namespace {

constexpr i64 guard_bytes = i64{16} << 10;  // more than a tile's row can overshoot
constexpr i64 word_bytes = 8;
constexpr std::array inputs{operand_a, operand_b, operand_c, operand_bias};

/// About a tenth of a typical result: far more than any way of rounding, and far less than any misplaced element.
constexpr double loose_fraction_of_reach = 0x1p-7;

void find_strays(Testbed& testbed, const std::byte* start, i64 bytes, Faults* faults) {
  testbed.run(CanaryPass{reinterpret_cast<const u64*>(start), bytes / word_bytes, faults}, bytes / word_bytes);
}

}  // namespace

Validator::Validator(Testbed& testbed, const client::Case& the_case, Fill fill, u64 seed)
    : testbed_(testbed),
      geometry_(the_case),
      fill_(fill),
      in_place_(the_case.in_place),
      spec_(fill_spec_for(geometry_, the_case.problem.compute, fill, seed)),
      outputs_(testbed, geometry_.outputs),
      storage_{allocate(operand_a), allocate(operand_b), allocate(operand_c), allocate(operand_d),
               the_case.problem.has(operand_bias) ? allocate(operand_bias) : Storage{}},
      arguments_(testbed, the_case),
      findings_(testbed.allocate(sizeof(Findings))) {
  auto& [a, b, c, d, bias] = storage_;
  if (in_place_ && (geometry_.needed[operand_c] || fill_ == Fill::random)) c.elements = d.elements;
  call_ = arguments_.bind({.a = a.elements.origin,
                           .b = b.elements.origin,
                           .c = c.elements.origin,
                           .d = d.elements.origin,
                           .stream = testbed.stream(),
                           .bias = bias.elements.origin});

  fill_operands();
  Findings* findings = clear_findings();
  checksum_inputs(findings);
  untouched_ = testbed_.fetch(findings);

  if (in_place_) fill_output();
  const auto& tensors = the_case.problem.tensors;
  const Factors factors{a.elements, b.elements, tensors[operand_a].conjugate, tensors[operand_b].conjugate};
  expected_ = compute_reference(testbed_, geometry_, spec_, factors, c.elements, bias.elements);
}

Validator::Storage Validator::allocate(Operand operand) const {
  Storage storage{.elements = {geometry_.types[operand], nullptr}};
  if ((fill_ == Fill::integers && !geometry_.needed[operand]) || (operand == operand_c && in_place_)) return storage;

  const Footprint& footprint = geometry_.footprints[operand];
  const bool guarded = fill_ == Fill::random || operand == operand_d;
  storage.bytes = guarded ? guard_bytes + round_up(footprint.end_bytes, word_bytes) + guard_bytes : footprint.end_bytes;
  storage.memory = testbed_.allocate(storage.bytes);
  storage.elements.origin = storage.memory.get() + (guarded ? guard_bytes : 0) + footprint.origin_bytes;
  return storage;
}

void Validator::fill_operands() {
  for (const Operand operand : inputs) {
    const Storage& input = storage_[operand];
    if (!input.memory) continue;
    testbed_.set_bytes(input.memory.get(), poison_of(input.elements.type), input.bytes);
    if (!geometry_.used[operand]) continue;
    const DeviceSpace view(testbed_, geometry_.view(operand));
    testbed_.run(FillPass{input.elements, view.get(), operand, spec_.values[operand], false}, view.get().size);
  }
  if (const Storage& d = storage_[operand_d]; d.memory) testbed_.set_bytes(d.memory.get(), canary, d.bytes);
}

void Validator::fill_output() {
  const bool holds_c = in_place_ && geometry_.used[operand_c];
  const FillPass pass{storage_[operand_d].elements, outputs_.get(), operand_d, spec_.values[operand_c], !holds_c};
  testbed_.run(pass, outputs_.get().size);
}

Findings* Validator::clear_findings() {
  testbed_.set_bytes(findings_.get(), 0, sizeof(Findings));
  return reinterpret_cast<Findings*>(findings_.get());
}

void Validator::checksum_inputs(Findings* findings) {
  for (const Operand operand : inputs) {
    const Storage& input = storage_[operand];
    if (!input.memory) continue;
    // Each thread ends with an atomic addition to one cell, so it gets several words first.
    testbed_.run(ChecksumPass{input.memory.get(), input.bytes, &findings->checksums[operand]}, input.bytes / 64);
  }
}

double Validator::slack_for(Rigour rigour) const {
  constexpr double most_padding = 64;  // zero terms that fill up a step, and are added like any other
  switch (rigour) {
    case Rigour::flushing:  // each factor loses less than the smallest normal f16, however far it has been scaled down
      return 0x1p-14 / spec_.values[operand_a].scale + 0x1p-14 / spec_.values[operand_b].scale;
    case Rigour::drifting: return 0x1p-24 * (static_cast<double>(size_of(geometry_.terms)) + most_padding);
    case Rigour::loose: return loose_fraction_of_reach;
    default: return 0;
  }
}

Verdict Validator::judge(const Contender& contender, Rigour rigour) {
  const i64 workspace_bytes = round_up(contender.workspace_bytes, word_bytes);
  const Memory workspace = testbed_.allocate(workspace_bytes + guard_bytes);
  testbed_.set_bytes(workspace.get(), 0xFF, workspace_bytes);
  testbed_.set_bytes(workspace.get() + workspace_bytes, canary, guard_bytes);

  if (spoiled_) fill_operands();
  spoiled_ = true;
  fill_output();
  const Storage& d = storage_[operand_d];
  Call call = call_;
  call.workspace = workspace.get();
  call.workspace_bytes = contender.workspace_bytes;
  contender.run(call);
  testbed_.synchronize();  // so that a crash is not blamed on a pass

  const double bound = spec_.bound + slack_for(rigour) * spec_.reach;
  const auto* expected = reinterpret_cast<const double*>(expected_.get());
  Findings* pooled = clear_findings();
  testbed_.run(ComparePass{d.elements, outputs_.get(), expected, bound, pooled}, outputs_.get().size);
  find_strays(testbed_, d.memory.get(), d.bytes, &pooled->stray_bytes);
  find_strays(testbed_, workspace.get() + workspace_bytes, guard_bytes, &pooled->overrun_bytes);
  checksum_inputs(pooled);
  const Findings findings = testbed_.fetch(pooled);

  Verdict verdict{.fault = findings.wrong_elements.count > 0 ? describe_wrong_element(findings.wrong_elements, bound)
                                                             : describe_side_effects(findings),
                  .error = double_of(findings.worst_error)};
  spoiled_ = !verdict.passed();
  if (rigour == Rigour::loose && findings.wrong_elements.count == 0) verdict.fault.clear();
  if (!verdict.passed()) verdict.fault += fill_ == Fill::integers ? " (integer fill)" : " (random fill)";
  return verdict;
}

std::string Validator::describe_wrong_element(const Faults& wrong, double bound) const {
  const Elements& d = storage_[operand_d].elements;
  const int parts = parts_of(d.type);
  const auto item = static_cast<i64>(wrong.last);

  std::string position;
  for (const Index& index : geometry_.outputs) {
    const i64 coordinate = item / parts / index.axis.strides.expected % index.axis.extent;
    position += fmt::format("{}{}={}", position.empty() ? "" : ", ", label_text(index.label), coordinate);
  }
  u64 code = 0;  // little-endian, so a narrow part lands in the low bits
  const i64 part_offset = offsets_at(geometry_.outputs, item / parts).d * parts + item % parts;
  testbed_.download(&code, static_cast<const std::byte*>(d.origin) + part_offset * d.part_bytes(), d.part_bytes());
  const double expected = testbed_.fetch(reinterpret_cast<const double*>(expected_.get()) + item);

  const char* part = parts == 1 ? "" : item % 2 == 0 ? ".real" : ".imag";
  const std::string wanted = bound == 0 ? fmt::format("exactly {}", round_to(d.type, expected))
                                        : fmt::format("{} within {:.3g}", expected, bound);
  return fmt::format("{} of {} values are wrong: D[{}]{} is {} but should be {}", wrong.count,
                     outputs_.get().size * parts, position, part, value_of(d.type, code), wanted);
}

std::string Validator::describe_side_effects(const Findings& findings) const {
  if (findings.stray_bytes.count > 0) {
    const i64 offset_bytes =
        static_cast<i64>(findings.stray_bytes.last) - guard_bytes - geometry_.footprints[operand_d].origin_bytes;
    return fmt::format("{} bytes outside D's elements were written, the last at byte offset {}",
                       findings.stray_bytes.count, offset_bytes);
  }
  if (findings.overrun_bytes.count > 0) {
    return fmt::format("{} bytes past the workspace were written", findings.overrun_bytes.count);
  }
  for (const Operand operand : inputs) {
    if (findings.checksums[operand] != untouched_.checksums[operand]) {
      return fmt::format("{} or the memory around it was modified", name_of(operand));
    }
  }
  return "";
}

}  // namespace gemmsmith::harness
