#include "runtime/plan/plan.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <span>
#include <stdexcept>

#include "generator/model/types.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith {
namespace {

/// Null in a buffer that the call must not touch.
const std::byte* address_of(const Location& location, const Call& call) {
  const void* base = call.start_of(location.buffer);
  return base == nullptr ? nullptr : static_cast<const std::byte*>(base) + location.offset_bytes;
}

/// Or an empty D. Of a list, whether that holds for every member.
bool has_empty_sum(const Problem& problem) {
  const std::optional<Members>& members = problem.structure.members;
  if (!members) return std::ranges::any_of(problem.extents, [](const auto& index) { return index.second == 0; });
  const i64 rank = std::ssize(problem.extents);
  for (i64 member = 0; member < members->count; ++member) {
    if (std::ranges::count(std::span(members->extents).subspan(member * rank, rank), 0) == 0) return false;
  }
  return true;
}

}  // namespace

Plan::Plan(std::shared_ptr<Handle> handle, Problem problem, const Conditions& conditions, Program program,
           Reach::Limit limit)
    : handle_(std::move(handle)),
      problem_(std::move(problem)),
      scalar_type_(problem_.scalar_type()),
      empty_sum_(has_empty_sum(problem_)),
      program_(std::move(program)),
      check_(problem_, conditions.alignment_bytes, workspace_bytes()) {
  if (const std::string& record = handle_->settings().record; !record.empty()) {
    tally_ = tally_for(record, problem_, conditions);
  }
  functions_ = handle_->kernels().get_all(program_, limit);
  auto function = functions_.begin();
  for (std::vector<Launch>* launches : {&program_.launches, &program_.zero_alpha}) {
    for (Launch& launch : *launches) {
      if (launch.arguments.size() > max_argument_bytes)
        throw std::logic_error("the arguments of " + launch.kernel.name + " pass the limit");
      if (launch.persistent) launch.blocks = handle_->device().persistent_blocks(**function, launch);
      ++function;
      std::string().swap(launch.kernel.source);  // programs keep plans by the thousand, and new memory is slow to touch
    }
  }
  program_.on_other_cards.clear();
}

void Plan::execute(const Inputs& inputs) const {
  if (program_.launches.empty()) return;
  if (inputs.alpha == nullptr) refuse("alpha is null");
  if (inputs.beta == nullptr) refuse("beta is null");
  const bool zero_alpha = !problem_.device_scalars && is_zero(scalar_type_, inputs.alpha);
  Call call = checked_call(inputs, zero_alpha);
  if (tally_) ++(*tally_)[call.operands[operand_c] == nullptr ? 0 : 1];

  try {
    enqueue(zero_alpha, call, inputs);
  } catch (const Error& error) {
    // Every other kind promises that D is as it was, and callers rely on that to try another way.
    throw call.has_launched ? Error(ErrorKind::device_failure, error.what()) : error;
  }
}

void Plan::enqueue(bool zero_alpha, Call& call, const Inputs& inputs) const {
  Device& device = handle_->device();
  const DeviceScope scope(device);
  const std::vector<std::byte> table = filled_table(call);
  const auto run_all = [&] {
    if (!table.empty()) device.upload(call.workspace, table, call.stream);
    std::size_t next = zero_alpha ? program_.launches.size() : 0;
    for (const Launch& launch : zero_alpha ? program_.zero_alpha : program_.launches) {
      const Function& function = *functions_[next++];
      if (launch.packs_c && call.operands[operand_c] == nullptr) continue;
      run(launch, function, call, inputs);
      call.has_launched = true;
    }
  };
  if (call.workspace_bytes == 0 || call.workspace != nullptr) return run_all();

  call.workspace = device.acquire_workspace(call.workspace_bytes, call.stream);
  try {
    run_all();
  } catch (...) {
    device.release_workspace(call.workspace, call.stream);
    throw;
  }
  device.release_workspace(call.workspace, call.stream);
}

Call Plan::checked_call(const Inputs& inputs, bool zero_alpha) const {
  Call call{.problem = &problem_, .stream = inputs.stream};
  const auto use = [&](Operand operand, const void* pointer) {
    call.operands[operand] = check_.checked_pointer(operand, pointer);
  };
  const bool multiplies = !zero_alpha && !empty_sum_;
  if (problem_.structure.triangular && !is_zero(scalar_type_, inputs.beta))
    refuse("with a triangular A, beta must be zero");
  if (multiplies) {
    use(operand_a, inputs.a);
    use(operand_b, inputs.b);
  }
  if (problem_.device_scalars || !is_zero(scalar_type_, inputs.beta)) use(operand_c, inputs.c);
  use(operand_d, inputs.d);
  for (const Operand extra : std::span(all_tensors).subspan(operand_count)) {
    const bool is_of_factors = role_table[extra].input.has_value();
    if (problem_.has(extra) ? multiplies || !is_of_factors : inputs.extras[extra] != nullptr)
      use(extra, inputs.extras[extra]);
  }
  if (problem_.device_scalars) call.scalars = {inputs.alpha, inputs.beta};
  call.scales = inputs.scales;
  if ((!zero_alpha || !program_.table.bytes.empty()) && workspace_bytes() > 0) {
    if (inputs.workspace != nullptr) check_.check_workspace(inputs.workspace, inputs.workspace_bytes);
    call.workspace = inputs.workspace;
    call.workspace_bytes = workspace_bytes();
  }
  check_.check_scalars(call);
  check_.check_overlaps(call);
  return call;
}

std::vector<std::byte> Plan::filled_table(const Call& call) const {
  std::vector<std::byte> bytes = program_.table.bytes;
  for (const Table::Slot& slot : program_.table.slots) {
    std::array<const void*, operand_count> pointers{};
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      if (call.operands[operand] == nullptr || (operand <= operand_b && !slot.has_terms)) continue;
      pointers[operand] = static_cast<const void* const*>(call.operands[operand])[slot.member];
      check_.check_member(operand, slot.member, pointers[operand]);
    }
    if (program_.table.swapped) std::swap(pointers[operand_a], pointers[operand_b]);
    std::memcpy(bytes.data() + slot.at, pointers.data(), sizeof pointers);
  }
  return bytes;
}

void Plan::run(const Launch& launch, const Function& function, const Call& call, const Inputs& inputs) const {
  Device& device = handle_->device();
  alignas(kernels::TensorMap) std::byte arguments[max_argument_bytes];
  launch.arguments.copy_to(arguments);

  for (const PointerSlot& slot : launch.pointers) {
    const std::byte* address = address_of(slot.location, call);
    std::memcpy(arguments + slot.at, &address, sizeof(address));
  }
  for (const TensorMapSlot& slot : launch.tensor_maps) {
    const std::byte* address = address_of(slot.location, call);
    if (address != nullptr)
      device.encode_tensor_map(slot.shape, address, *new (arguments + slot.at) kernels::TensorMap{});
  }
  for (const ScalarSlot& slot : launch.scalars) {
    using enum ScalarSlot::Which;
    const Scalar constant = slot.which > beta ? make_scalar(scalar_type_, slot.which == one ? 1 : -1) : Scalar{};
    const void* scalar = slot.which == alpha ? inputs.alpha : slot.which == beta ? inputs.beta : &constant;
    std::memcpy(arguments + slot.at, scalar, bytes_of(scalar_type_));
  }
  device.launch(function, launch, arguments, call);
}

}  // namespace gemmsmith
