#include "client/harness/gemm_list.hpp"

#include "client/harness/pieces.hpp"
#include "generator/model/view.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

/// An empty sum, which still scales C, is the GEMM of one term with that taken away.
GemmCall gemm_of(const client::Case& piece) {
  if (Usage(piece).used[operand_a] || piece.alpha == 0.0) return as_gemm_call(piece);
  client::Case padded = piece;
  for (auto& [label, extent] : padded.problem.extents) extent = std::max<i64>(extent, 1);
  for (const Operand input : {operand_a, operand_b}) {
    Tensor& tensor = padded.problem.tensors[input];
    std::vector<i64> extents(tensor.labels.size());
    std::ranges::transform(tensor.labels, extents.begin(),
                           [&](Label label) { return padded.problem.extents.at(label); });
    tensor.strides = packed_strides(extents);
    tensor.conjugate = false;
  }
  GemmCall gemm = as_gemm_call(padded);
  gemm.k = 0;
  return gemm;
}

}  // namespace

GemmList::GemmList(Testbed& testbed, const client::Case& the_case) : testbed_(testbed) {
  const Problem& problem = the_case.problem;
  for_each_piece(the_case, Layout(the_case), [&](const client::Case& piece, const Placement& placement) {
    Entry& entry = entries_.emplace_back(Entry{.gemm = gemm_of(piece), .number = placement.number});
    std::copy_n(placement.origins.begin(), operand_count, entry.origins.begin());
  });
  if (entries_.empty()) throw Error(ErrorKind::unsupported, "there is nothing to compute");
  for (int operand = 0; operand < operand_count; ++operand)
    element_bytes_[operand] = bytes_of(problem.tensors[operand].type);
  if (const auto& members = problem.structure.members) {
    members_ = members->count;
    device_pointers_ = members->device_pointers;
  }
}

Call GemmList::call_of(std::size_t entry, Call whole) {
  whole.a = pointer_of(entries_[entry], operand_a, whole.a);
  whole.b = pointer_of(entries_[entry], operand_b, whole.b);
  whole.c = pointer_of(entries_[entry], operand_c, whole.c);
  whole.d = const_cast<void*>(pointer_of(entries_[entry], operand_d, whole.d));
  return whole;
}

const void* GemmList::pointer_of(const Entry& entry, Operand operand, const void* given) {
  if (given == nullptr) return nullptr;
  if (!members_) return static_cast<const std::byte*>(given) + entry.origins[operand] * element_bytes_[operand];
  if (!device_pointers_) return static_cast<const void* const*>(given)[entry.number];
  const auto [copy, is_new] = copies_.try_emplace(given, *members_);
  if (is_new) testbed_.download(copy->second.data(), given, *members_ * i64{sizeof(void*)});
  return copy->second[entry.number];
}

}  // namespace gemmsmith::harness
