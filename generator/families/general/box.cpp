#include "generator/families/general/box.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "generator/families/footprint.hpp"

namespace gemmsmith {
namespace {

/// What a new run costs, in bytes that could have moved meanwhile.
constexpr double run_cost_bytes = 64;

}  // namespace

Box::Box(const Contraction& pass, const Room& room) : pass_(pass), room_(room) {
  for (const Mode& mode : pass.modes) {
    const bool joins_m = mode.group != Group::k && (room.pools_outputs || mode.group == Group::broadcast);
    sides_.push_back(
        {&mode, joins_m ? Group::m : mode.group, mode.extent > 1 && !pass.picks_pointer(mode), mode.extent});
  }
}

void Box::double_side(Side& own) {
  --room_.bits[static_cast<int>(own.pool)];
  bits_.push_back({own.pool, own.mode, own.bits++});
  own.boxes = (own.boxes + 1) >> 1;
  own.is_open = own.boxes > 1;
}

bool Box::grow(const Mode& mode, int bits) {
  for (Side& own = side(mode); bits > 0 && may_grow(own); --bits) double_side(own);
  return bits == 0;
}

/// Finds where the run ends now. The sides before its `next` are whole, so they never change.
void Box::follow(Run& run) const {
  const i64 element_bytes = pass_.element_bytes(run.operand);
  i64 covered = run.before;
  do {
    if (run.next != nullptr) {
      covered += run.stride * (std::min(i64{1} << run.next->bits, run.next->mode->extent) - 1);
      if (run.next->boxes > 1) break;
    }
    run.before = covered;
    run.next = nullptr;
    const i64 last_stride = std::exchange(run.stride, std::numeric_limits<i64>::max());
    for (const Side& own : sides_) {
      const i64 stride = std::abs(own.mode->stride[run.operand]);
      if (stride > last_stride && stride < run.stride) std::tie(run.next, run.stride) = std::pair(&own, stride);
    }
    // A gap within a sector does not end a run.
    if (run.next != nullptr && (run.stride - covered) * element_bytes >= sector_bytes) run.next = nullptr;
  } while (run.next != nullptr);
  run.cost = run.weight * run_cost_bytes / static_cast<double>(covered * element_bytes);
}

Refusal Box::complete(std::span<const Operand> operands) {
  std::array<Run, 3> all_runs{};
  const std::span runs = std::span(all_runs).first(operands.size());
  double all_bytes = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    runs[i] = {operands[i], pass_.distinct_bytes(operands[i])};
    all_bytes += runs[i].weight;
  }
  for (Run& run : runs) {
    // An operand that is small in memory is still moved for every box, so all count for something.
    run.weight = 0.15 + 0.5 * run.weight / all_bytes;
    follow(run);
  }

  while (true) {
    const auto& [first, second, third] = all_runs;
    const double cost = 1 + (first.cost + second.cost + third.cost);
    Side* best = nullptr;
    double best_cost = std::numeric_limits<double>::infinity();
    for (Side& own : sides_) {
      if (!may_grow(own)) continue;
      const auto saving = [&](const Run& run) { return run.next == &own ? run.cost / 2 : 0; };
      double doubled_cost = cost - saving(first) - saving(second) - saving(third);
      // An odd count of boxes gains half an empty one.
      if (own.boxes % 2 != 0) doubled_cost *= 1 + 1 / static_cast<double>(own.boxes);
      if (doubled_cost < best_cost) std::tie(best, best_cost) = std::pair(&own, doubled_cost);
    }
    if (best == nullptr) break;
    double_side(*best);
    for (Run& run : runs) {
      if (run.next == best) follow(run);
    }
  }
  for (int pool = 0; pool < std::ssize(room_.bits); ++pool) {
    for (; room_.bits[pool] > 0; --room_.bits[pool]) bits_.push_back({static_cast<Group>(pool), nullptr});
  }
  return lay_out_fields();
}

Refusal Box::lay_out_fields() {
  int used = 0;
  for (Side& own : sides_) {
    if (own.boxes << own.bits == own.mode->extent) continue;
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
  return own.field < 0 ? 0 : static_cast<u32>((own.boxes << own.bits) - mode.extent) << own.field;
}

Box::Order Box::order(Operand operand, std::initializer_list<Group> pools) {
  unsigned wanted = 0;
  for (const Group pool : pools) wanted |= 1U << static_cast<int>(pool);
  Order order;
  for (Bit& bit : bits_) {
    if (!kernels::contains(wanted, static_cast<int>(bit.pool))) continue;
    // After the bits along which the operand varies come those along which it repeats, and then the spare ones.
    const u64 key = bit.mode == nullptr ? ~u64{0}
                    : bit.mode->stride[operand] == 0
                        ? ~u64{1}
                        : static_cast<u64>(std::abs(bit.mode->stride[operand])) << bit.level;
    bit.key = key;
    order.push_back(&bit);
    Bit** place = order.end() - 1;
    for (; place != order.begin() && key < place[-1]->key; --place) place[0] = place[-1];
    *place = &bit;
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
  struct Looped {
    int rank;
    i64 closest;
    const Mode* mode;

    auto operator<=>(const Looped&) const = default;
  };
  SmallVector<Looped, 8> looped;
  for (const Mode& mode : pass_.modes) {
    const bool picks_pointer = pass_.picks_pointer(mode);
    if (side(mode).boxes <= 1 && !picks_pointer) {
      arguments.excess += excess_of(mode);
      continue;
    }
    const bool repeats_larger = mode.group == (a_is_larger ? Group::n : Group::m) && !room_.pools_outputs;
    i64 closest = std::numeric_limits<i64>::max();
    for (const Operand operand : {a_is_larger ? operand_a : operand_b, operand_d}) {
      if (mode.stride[operand] != 0) closest = std::min(closest, std::abs(mode.stride[operand]));
    }
    looped.push_back({mode.group == Group::k ? 3 : picks_pointer ? 2 : repeats_larger ? 0 : 1, closest, &mode});
    arguments.has_pointers = arguments.has_pointers || picks_pointer;
  }
  if (looped.size() > kernels::BoxArguments::max_loops) return "there are too many modes";
  std::sort(looped.begin(), looped.end());

  i64 items = slices;
  i64 steps = 1;
  for (const auto& [rank, closest, mode] : looped) {
    const Side& own = side(*mode);
    i64& count = mode->group == Group::k ? steps : items;
    if (own.boxes > most_boxes / count) return "there are too many steps or tiles";
    count *= own.boxes;
    kernels::Loop& loop = arguments.loops[arguments.loop_count++];
    loop.boxes = kernels::make_divisor(own.boxes);
    loop.excess = excess_of(*mode);
    for (const Operand operand : std::span(all_tensors).first(std::min(pass_.operand_end(), usual_count))) {
      if (!pass_.picks_pointer(*mode, operand))
        loop.stride_bytes[operand] = mode->stride[operand] * pass_.element_bytes(operand) << own.bits;
    }
    if (mode->group != Group::k) arguments.output_loops = arguments.loop_count;
  }
  arguments.work_items = static_cast<int>(items);
  arguments.steps = static_cast<int>(steps);
  arguments.slices = kernels::make_divisor(slices);
  return {};
}

}  // namespace gemmsmith
