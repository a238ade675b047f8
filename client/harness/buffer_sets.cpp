#include "client/harness/buffer_sets.hpp"

#include <numeric>

#include "client/harness/fill.hpp"
#include "client/harness/tables.hpp"

namespace gemmsmith::harness {
namespace {

constexpr i64 max_sets = 256;        // no graph goes round more
constexpr i64 set_alignment = 1024;  // every set is then as well aligned as the first, for any kernel

/// Twice the L2 lies between two uses of a set, since its eviction is not strictly by age. Validation needs the memory
/// too.
i64 set_count(const gemmsmith_device_info& device, i64 touched_bytes, i64 set_bytes) {
  const i64 wanted = 1 + ceil_div(2 * device.l2_bytes, std::max<i64>(touched_bytes, 1));
  const i64 affordable = device.memory_bytes / 8 / std::max<i64>(set_bytes, 1);
  return std::clamp<i64>(std::min(wanted, affordable), 1, max_sets);
}

/// Data sets a GPU's power draw, and so its clock: zeros would flatter every contender.
Values timed_values(const Problem& problem, Operand operand) {
  const u64 seed = scramble(1 + operand);
  for (const Operand input : {operand_a, operand_b}) {
    if (operand != indices_of(input)) continue;
    return {Values::Kind::places, 0, static_cast<double>(gathered_extent(problem, input)), seed};
  }
  if (operand == operand_a && problem.structure.triangular) return {Values::Kind::normal, 1, 0x1p-24, seed};
  const Type type = problem.tensor(operand).type;
  const double deviation = type == Type::packed_i4 ? 3 : is_integer(type) || type == Type::packed_i8 ? 32 : 1;
  return {Values::Kind::normal, 1, deviation, seed};
}

/// Puts numbers of size 1 on the diagonal of each set's triangle.
void fill_diagonals(Tables& tables, const Region& region, void* origin, i64 sets, i64 pitch_bytes) {
  Indices indices = region.patches[0].indices;
  indices.push_back({.axis = {sets, {pitch_bytes / bytes_of(region.type)}}});
  const double size = 1 / std::sqrt(parts_of(region.type));
  const Values signs{Values::Kind::uniform, 1, size, 0, size};
  tables.run_all(
      std::vector<FillPass>{{{region.type, origin}, tables.space_of(indices), signs, 0, FillPass::Part::diagonal}});
}

}  // namespace

BufferSets::BufferSets(Testbed& testbed, const gemmsmith_device_info& device, const client::Case& the_case,
                       i64 workspace_bytes) {
  const Problem& problem = the_case.problem;
  const Layout layout(the_case);
  std::array<i64, tensor_count> pitch_bytes{};
  i64 touched_bytes = 0;
  for (const Operand operand : layout.operands) {
    if ((operand < usual_count && !layout.needed[operand]) || operand == layout.in_d) continue;
    const auto& [type, footprint, patches] = layout.regions[operand];
    pitch_bytes[operand] = round_up(std::max<i64>(footprint.end_bytes, 1), set_alignment);
    i64 elements = 0;
    for (const Patch& patch : patches) elements += size_of(patch.indices);
    touched_bytes += std::min(elements * bytes_of(type), footprint.end_bytes);
  }
  const i64 sets = set_count(device, touched_bytes, std::accumulate(pitch_bytes.begin(), pitch_bytes.end(), i64{0}));

  Tables tables(testbed);
  std::vector<Origins> origins(sets);
  for (const Operand operand : layout.operands) {
    if (pitch_bytes[operand] == 0) continue;
    const Region& region = layout.regions[operand];
    std::byte* start = memory_.emplace_back(testbed.allocate(sets * pitch_bytes[operand])).get();
    const Space all = tables.space_of({{.axis = {sets * pitch_bytes[operand] / bytes_of(region.type), {.a = 1}}}});
    tables.ready().run(FillPass{{region.type, start}, all, timed_values(problem, operand)}, all.size);

    std::byte* origin = start + region.footprint.origin_bytes;
    if (operand == operand_a && problem.structure.triangular)
      fill_diagonals(tables, region, origin, sets, pitch_bytes[operand]);
    for (i64 set = 0; set < sets; ++set, origin += pitch_bytes[operand]) {
      origins[set][operand] = origin;
      layout.write_indices(testbed, operand, origin);
    }
  }

  // Not 1 unless it was, since that may take a quicker path.
  client::Case timed = the_case;
  const bool tames_alpha = layout.in_d == operand_b && std::abs(the_case.alpha) != 1 && the_case.alpha != 0.0;
  if (tames_alpha) timed.alpha = the_case.alpha.imag() == 0 ? -1.0 : the_case.alpha / std::abs(the_case.alpha);
  alpha_ = timed.scalar(timed.alpha);
  arguments_.emplace(testbed, timed, layout);

  void* workspace = memory_.emplace_back(testbed.allocate(workspace_bytes)).get();
  for (Origins& set : origins) {
    if (layout.in_d) set[*layout.in_d] = set[operand_d];
    Call& call = calls_.emplace_back(arguments_->bind(set));
    call.workspace = workspace;
    call.workspace_bytes = workspace_bytes;
    if (tames_alpha && !problem.device_scalars) call.alpha = &alpha_;
  }
  testbed.synchronize();
}

}  // namespace gemmsmith::harness
