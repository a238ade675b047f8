#include "client/harness/operands.hpp"

namespace gemmsmith::harness {

void find_strays(Testbed& testbed, const std::byte* start, i64 bytes, Faults* faults) {
  testbed.run(CanaryPass{reinterpret_cast<const u64*>(start), bytes / word_bytes, faults}, bytes / word_bytes);
}

Operands::Operands(Testbed& testbed, const client::Case& the_case, const Layout& layout, const FillSpec& spec)
    : testbed_(testbed),
      layout_(layout),
      spec_(spec),
      triangular_(the_case.problem.structure.triangular),
      hermitian_(the_case.problem.structure.triangle && the_case.problem.structure.triangle->hermitian),
      tables_(testbed),
      arguments_(testbed, the_case, layout) {
  for (const Operand operand : layout.operands) {
    storage_[operand] = allocate(operand, spec.fill);
    if (!is_used(operand)) continue;
    for (const Patch& patch : layout.regions[operand].patches)
      spaces_[operand].push_back(tables_.space_of(patch.indices));
  }
  if (layout.in_d && (layout.needed[*layout.in_d] || spec.fill == Fill::random)) {
    storage_[*layout.in_d].elements = storage_[operand_d].elements;
  }
  Origins origins{};
  for (const Operand operand : layout.operands) origins[operand] = storage_[operand].elements.origin;
  call_ = arguments_.bind(origins);
  fill_inputs();
  if (layout.in_d) fill_outputs();
}

Operands::Storage Operands::allocate(Operand operand, Fill fill) const {
  const auto& [type, footprint, patches] = layout_.regions[operand];
  Storage storage{.elements = {type, nullptr}};
  const bool needed = operand >= usual_count || layout_.needed[operand];
  if ((fill == Fill::integers && !needed) || operand == layout_.in_d) return storage;

  const bool guarded = fill == Fill::random || layout_.is_output(operand);
  storage.bytes = guarded ? guard_bytes + round_up(footprint.end_bytes, word_bytes) + guard_bytes : footprint.end_bytes;
  storage.memory = testbed_.allocate(storage.bytes);
  storage.elements.origin = storage.memory.get() + (guarded ? guard_bytes : 0) + footprint.origin_bytes;
  return storage;
}

bool Operands::is_used(Operand operand) const {
  if (operand < usual_count) return layout_.used[operand];
  return layout_.used[has_blocks(operand) ? operand_a : operand_d];
}

void Operands::fill_inputs() {
  for (const Operand operand : layout_.operands) {
    const auto& [memory, bytes, elements] = storage_[operand];
    if (!memory) continue;
    const bool is_output = layout_.is_output(operand);
    testbed_.set_bytes(memory.get(), is_output ? canary : poison_of(elements.type), bytes);
    if (!is_output && !layout_.write_indices(testbed_, operand, elements.origin)) fill(operand);
  }
}

void Operands::fill_outputs() {
  for (const Operand output : layout_.outputs) {
    if (output == operand_d && layout_.in_d && is_used(*layout_.in_d)) {
      fill(*layout_.in_d);
    } else {
      fill_patches(output, {}, FillPass::Part::whole, true);
    }
  }
}

void Operands::replace_b(const Indices& outputs, Memory results) {
  new_b_ = std::move(results);
  new_b_space_ = tables_.space_of(outputs);
  fill(operand_b);
}

void Operands::fill(Operand operand) {
  using Part = FillPass::Part;
  if (operand == operand_b && new_b_) {
    const StorePass store{storage_[operand].elements, new_b_space_, reinterpret_cast<const double*>(new_b_.get())};
    tables_.ready().run(store, new_b_space_.size);
  } else if (operand == operand_a && triangular_) {
    fill_patches(operand, spec_.values[operand], Part::off_diagonal, false);
    if (!triangular_->unit) fill_patches(operand, spec_.diagonal, Part::diagonal, false);
  } else {
    const Part part = operand == operand_c && hermitian_ ? Part::with_real_diagonal : Part::whole;
    fill_patches(operand, spec_.values[operand], part, false);
  }
}

void Operands::fill_patches(Operand operand, const Values& values, FillPass::Part part, bool poison) {
  std::vector<FillPass> passes;
  passes.reserve(spaces_[operand].size());
  for (std::size_t i = 0; i < spaces_[operand].size(); ++i) {
    const i64 origin = layout_.regions[operand].patches[i].origin;
    passes.push_back({storage_[operand].elements, spaces_[operand][i], values, origin, part, poison});
  }
  tables_.run_all(passes);
}

void Operands::checksum_inputs(Findings* findings) const {
  for (const Operand operand : layout_.operands) {
    const Storage& input = storage_[operand];
    if (!input.memory || layout_.is_output(operand)) continue;
    // Each thread ends with an atomic addition to one cell, so it gets several words first.
    testbed_.run(ChecksumPass{input.memory.get(), input.bytes, &findings->checksums[operand]}, input.bytes / 64);
  }
}

}  // namespace gemmsmith::harness
