#include "generator/families/general/box.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "generator/families/footprint.hpp"

namespace gemmsmith {
namespace {

/// What a new run costs, in bytes that could have moved meanwhile.
constexpr double run_cost_bytes = 64;

}  // namespace

Box::Box(const Contraction& pass, const Room& room) : pass_(pass), room_(room), sides_(pass.modes.size()) {
  bits_.reserve(std::reduce(room.bits.begin(), room.bits.end()));  // orders point into it
  for (const Mode& mode : pass.modes) side(mode).is_open = mode.extent > 1 && !pass.picks_pointer(mode);
}

Group Box::pool_of(const Mode& mode) const {
  if (mode.group == Group::k) return Group::k;
  return room_.pools_outputs || mode.group == Group::broadcast ? Group::m : mode.group;
}

bool Box::may_grow(const Mode& mode) const {
  return side(mode).is_open && room_.bits[static_cast<int>(pool_of(mode))] > 0;
}

bool Box::grow(const Mode& mode, int bits) {
  for (; bits > 0 && may_grow(mode); --bits) {
    --room_.bits[static_cast<int>(pool_of(mode))];
    bits_.push_back({pool_of(mode), &mode, side(mode).bits++});
    side(mode).is_open = boxes(mode) > 1;
  }
  return bits == 0;
}

Box::Run Box::run_of(Operand operand) const {
  const i64 element_bytes = pass_.element_bytes(operand);
  i64 covered = 1;  // in elements
  for (i64 last_stride = 0;;) {
    const Mode* next = nullptr;
    for (const Mode& mode : pass_.modes) {
      const i64 stride = std::abs(mode.stride[operand]);
      if (stride > last_stride && (next == nullptr || stride < std::abs(next->stride[operand]))) next = &mode;
    }
    last_stride = next == nullptr ? 0 : std::abs(next->stride[operand]);
    // A gap within a sector does not end a run.
    if (next == nullptr || (last_stride - covered) * element_bytes >= sector_bytes)
      return {static_cast<double>(covered * element_bytes), nullptr};
    covered += last_stride * (std::min(i64{1} << side(*next).bits, next->extent) - 1);
    if (boxes(*next) > 1) return {static_cast<double>(covered * element_bytes), next};
  }
}

Refusal Box::complete(std::span<const Operand> operands) {
  // An operand that is small in memory is still moved for every box, so all count for something.
  std::array<double, usual_count> weights{};
  std::array<Run, usual_count> runs{};
  for (const Operand operand : operands) weights[operand] = pass_.distinct_bytes(operand);
  const double all_bytes = std::reduce(weights.begin(), weights.end());
  for (const Operand operand : operands) {
    weights[operand] = 0.15 + 0.5 * weights[operand] / all_bytes;
    runs[operand] = run_of(operand);
  }

  while (true) {
    std::array<double, usual_count> run_costs{};
    for (const Operand operand : operands) run_costs[operand] = weights[operand] * run_cost_bytes / runs[operand].bytes;
    const double cost = 1 + std::reduce(run_costs.begin(), run_costs.end());
    const Mode* best = nullptr;
    double best_cost = std::numeric_limits<double>::infinity();
    for (const Mode& mode : pass_.modes) {
      if (!may_grow(mode)) continue;
      double doubled_cost = cost;
      for (const Operand operand : operands) doubled_cost -= runs[operand].next == &mode ? run_costs[operand] / 2 : 0;
      // An odd count of boxes gains half an empty one.
      if (const i64 count = boxes(mode); count % 2 != 0) doubled_cost *= 1 + 1 / static_cast<double>(count);
      if (doubled_cost < best_cost) std::tie(best, best_cost) = std::pair(&mode, doubled_cost);
    }
    if (best == nullptr) break;
    grow(*best, 1);
    for (const Operand operand : operands) {
      if (runs[operand].next == best) runs[operand] = run_of(operand);
    }
  }
  for (int pool = 0; pool < std::ssize(room_.bits); ++pool)
    bits_.insert(bits_.end(), std::exchange(room_.bits[pool], 0), {static_cast<Group>(pool), nullptr});
  return lay_out_fields();
}

Refusal Box::lay_out_fields() {
  int used = 0;
  for (const Mode& mode : pass_.modes) {
    Side& own = side(mode);
    if (boxes(mode) << own.bits == mode.extent) continue;
    own.field = used;
    used += own.bits + 1;
    if (used > std::countr_zero(kernels::nowhere)) return "its box passes the edges of too many modes";
    guards_ |= 1U << (used - 1);
  }
  for (Bit& bit : bits_) {
    if (bit.mode != nullptr)
      bit.coordinates = side(*bit.mode).field < 0 ? 0 : 1U << (side(*bit.mode).field + bit.level);
  }
  return {};
}

u32 Box::excess_of(const Mode& mode) const {
  const Side& own = side(mode);
  return own.field < 0 ? 0 : static_cast<u32>((boxes(mode) << own.bits) - mode.extent) << own.field;
}

i64 Box::offset_of(const Bit& bit, Operand operand) const {
  return bit.mode == nullptr ? 0 : bit.mode->stride[operand] * pass_.element_bytes(operand) * (i64{1} << bit.level);
}

Box::Order Box::order(Operand operand, std::initializer_list<Group> pools) {
  // After the bits along which the operand varies come those along which it repeats, and then the spare ones.
  const auto key = [&](const Bit* bit) {
    if (bit->mode == nullptr) return ~u64{0};
    return bit->mode->stride[operand] == 0 ? ~u64{1}
                                           : static_cast<u64>(std::abs(bit->mode->stride[operand])) << bit->level;
  };
  Order order;
  order.reserve(bits_.size());
  for (Bit& bit : bits_) {
    if (std::ranges::find(pools, bit.pool) == pools.end()) continue;
    order.push_back(&bit);
    for (auto place = order.end() - 1; place != order.begin() && key(&bit) < key(place[-1]); --place)
      std::swap(place[0], place[-1]);
  }
  return order;
}

void Box::stage(std::span<Bit* const> read, std::span<Bit* const> written, int element_bytes) {
  constexpr u32 bank_bytes = 4;
  constexpr u32 line_bytes = 128;  // over all banks
  const u32 slot_bytes = std::max<u32>(element_bytes, bank_bytes);
  for (std::size_t i = 0; i < read.size(); ++i) read[i]->staged = element_bytes << i;

  const auto lanes = written.first(std::min<std::size_t>(std::countr_zero(line_bytes / slot_bytes), written.size()));
  u32 free = line_bytes - slot_bytes;
  for (const Bit* bit : lanes) free &= ~bit->staged;
  for (Bit* bit : lanes) {
    if (bit->staged < line_bytes) continue;
    bit->staged |= free & -free;
    free &= free - 1;
  }
}

Refusal Box::write_loops(int slices, kernels::BoxArguments& arguments) const {
  constexpr i64 most_boxes = i64{1} << 30;
  // Blocks that run together should share the smaller input, and else lie close to each other in the larger operands.
  const bool a_is_larger = pass_.distinct_bytes(operand_a) > pass_.distinct_bytes(operand_b);
  const auto key = [&](const Mode* mode) {
    const bool repeats_larger = mode->group == (a_is_larger ? Group::n : Group::m) && !room_.pools_outputs;
    i64 closest = std::numeric_limits<i64>::max();
    for (const Operand operand : {a_is_larger ? operand_a : operand_b, operand_d}) {
      if (mode->stride[operand] != 0) closest = std::min(closest, std::abs(mode->stride[operand]));
    }
    return std::tuple(mode->group == Group::k, pass_.picks_pointer(*mode), !repeats_larger, closest, mode);
  };
  std::vector<const Mode*> looped;
  looped.reserve(pass_.modes.size());
  for (const Mode& mode : pass_.modes) {
    if (boxes(mode) > 1 || pass_.picks_pointer(mode)) {
      looped.push_back(&mode);
    } else {
      arguments.excess += excess_of(mode);
    }
  }
  if (looped.size() > kernels::BoxArguments::max_loops) return "there are too many modes";
  std::ranges::sort(looped, {}, key);

  i64 items = slices;
  i64 steps = 1;
  for (const Mode* mode : looped) {
    i64& count = mode->group == Group::k ? steps : items;
    if (boxes(*mode) > most_boxes / count) return "there are too many steps or tiles";
    count *= boxes(*mode);
    kernels::Loop& loop = arguments.loops[arguments.loop_count++];
    loop.boxes = kernels::make_divisor(boxes(*mode));
    loop.excess = excess_of(*mode);
    for (const Operand operand : std::span(all_tensors).first(usual_count)) {
      if (pass_.has(operand) && !pass_.picks_pointer(*mode, operand))
        loop.stride_bytes[operand] = offset_of({.mode = mode, .level = side(*mode).bits}, operand);
    }
    arguments.has_pointers = arguments.has_pointers || pass_.picks_pointer(*mode);
    if (mode->group != Group::k) arguments.output_loops = arguments.loop_count;
  }
  arguments.work_items = static_cast<int>(items);
  arguments.steps = static_cast<int>(steps);
  arguments.slices = kernels::make_divisor(slices);
  return {};
}

}  // namespace gemmsmith
