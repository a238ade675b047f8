#include "client/harness/device_arguments.hpp"

#include "generator/model/types.hpp"

namespace gemmsmith::harness {

DeviceArguments::DeviceArguments(Testbed& testbed, const client::Case& the_case, const Layout& layout)
    : testbed_(testbed),
      tables_on_host_(the_case.problem.structure.members && !the_case.problem.structure.members->device_pointers) {
  const Problem& problem = the_case.problem;
  const auto upload_scalar = [&](std::complex<double> value) {
    const Scalar scalar = the_case.scalar(value);
    return upload(&scalar, bytes_of(problem.scalar_type()));
  };
  if (problem.device_scalars) {
    scalars_.alpha = upload_scalar(the_case.alpha);
    scalars_.beta = upload_scalar(the_case.beta);
  }
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    if (const auto& scale = the_case.scales[operand])
      scalars_.scales[operand] = static_cast<const float*>(upload_scalar(*scale));
    std::vector<i64>& offsets = pointer_offsets_bytes_[operand];
    if (problem.pointer_batch) {
      const i64 step_bytes = pointer_step_bytes(problem, operand);
      for (i64 i = 0; i < problem.extents.at(*problem.pointer_batch); ++i) offsets.push_back(i * step_bytes);
    } else if (problem.structure.members) {
      const Region& region = layout.regions[operand];
      for (const Patch& patch : region.patches) offsets.push_back(patch.origin * bytes_of(region.type));
    }
  }
}

Call DeviceArguments::bind(const Origins& origins) {
  Call call = scalars_;
  call.d = const_cast<void*>(table_of(operand_d, origins[operand_d]));
  const auto input = [&](Operand operand) {
    return origins[operand] == origins[operand_d] ? call.d : table_of(operand, origins[operand]);
  };
  call.a = input(operand_a);
  call.b = input(operand_b);
  call.c = input(operand_c);
  std::copy(origins.begin() + operand_count, origins.end(), call.extras.begin() + operand_count);
  call.stream = testbed_.stream();
  return call;
}

const void* DeviceArguments::table_of(Operand operand, const void* origin) {
  if (pointer_offsets_bytes_[operand].empty() || origin == nullptr) return origin;
  std::vector<const std::byte*> table;
  table.reserve(pointer_offsets_bytes_[operand].size());
  for (const i64 bytes : pointer_offsets_bytes_[operand])
    table.push_back(static_cast<const std::byte*>(origin) + bytes);
  if (tables_on_host_) return host_tables_.emplace_back(std::move(table)).data();
  return upload(table.data(), std::ssize(table) * i64{sizeof(void*)});
}

const void* DeviceArguments::upload(const void* source, i64 bytes) {
  void* target = memory_.emplace_back(testbed_.allocate(bytes)).get();
  testbed_.upload(target, source, bytes);
  return target;
}

}  // namespace gemmsmith::harness
