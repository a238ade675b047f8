// Rules that share out a pass among threads. Each rule takes one step, and a few choices between them give the
// proposals.
#include <algorithm>

#include "generator/families/direct/direct.hpp"
#include "generator/families/footprint.hpp"
#include "generator/families/windows.hpp"

namespace gemmsmith {
namespace {

using kernels::DirectRole;
using kernels::Sharing;

class Sharer {
 public:
  Sharer(const Contraction& pass, DirectRole role, const Target& target, bool may_split)
      : pass_(pass),
        role_(role),
        may_split_(may_split),
        wanted_blocks_(i64{4} * target.sm_count),
        sharing_(pass.modes.size()) {
    double largest = 0;
    for (const Operand operand : operands_of(role)) largest = std::max(largest, pass.distinct_bytes(operand));
    for (const Operand operand : operands_of(role)) {
      if (pass.distinct_bytes(operand) >= largest / 8) large_.push_back(operand);
    }
  }

  [[nodiscard]] Solution result() const { return {.family = Family::direct, .sharing = sharing_, .staged = staged_}; }

  /// Sends the operand through shared memory if it is large.
  void stage(Operand operand) {
    if (is_large(operand)) staged_ = static_cast<Staged>(static_cast<int>(staged_) | staged_bit(operand));
  }

  /// Gives each thread as wide an access as the operand's contiguous mode allows.
  void widen(Operand operand) {
    const Mode* mode = pass_.fastest_mode(operand);
    if (mode == nullptr || mode->stride[operand] != 1 || !is_large(operand) || is_staged(staged_, operand)) return;
    const int word = 16 / pass_.element_bytes(operand);
    int vector = aligned_vector(pass_, operand, *mode);
    if (operand != operand_d && may_shift(pass_, operand) && vector * pass_.element_bytes(operand) < 4 &&
        mode->extent >= word)
      vector = word;
    const auto index = static_cast<int>(mode - pass_.modes.data());
    while (vector > sharing_[index].vector && !attempt(index, {vector, 1, 1})) vector /= 2;
  }

  /// Keeps whole in each thread the short sums, and with `reuse`, the short modes along which a large input repeats.
  void keep_short_modes(bool reuse) {
    constexpr i64 short_extent = 16;
    for (const bool summed : {false, true}) {
      for (int i = 0; i < rank(); ++i) {
        const Mode& mode = pass_.modes[i];
        if (!may_grow(i)) continue;
        if ((mode.group == Group::k) != summed ||
            !(summed ? mode.extent <= short_extent : reuse && repeats_input(mode)))
          continue;
        const auto whole = static_cast<int>(mode.extent <= short_extent ? ceil_div<i64>(mode.extent, sharing_[i].vector)
                                                                        : std::max(4 / sharing_[i].vector, 1));
        for (int repeat = whole; repeat > 1; --repeat) {
          if (whole % repeat == 0 && attempt(i, {sharing_[i].vector, 1, repeat})) break;
        }
      }
    }
  }

  /// Adds threads where the large operands' contiguous runs are shortest, until all reach `run_bytes`.
  void lengthen_runs(double run_bytes) {
    std::vector<Operand> open = large_;
    std::erase_if(open, [&](Operand operand) { return is_staged(staged_, operand); });
    while (!open.empty()) {
      const auto shortest =
          std::min_element(open.begin(), open.end(), [&](Operand x, Operand y) { return run(x) < run(y); });
      const int next = closest_unfinished(*shortest, [](const Mode& /*mode*/) { return true; });
      if (run(*shortest) >= run_bytes || next < 0 || !add_threads(next)) open.erase(shortest);
    }
  }

  /// A staged operand's runs grow by any means: which thread takes an element does not matter to it.
  void lengthen_staged_runs(double run_bytes) {
    for (const Operand operand : large_) {
      while (is_staged(staged_, operand) && run(operand) < run_bytes) {
        const int next = closest_unfinished(operand, [](const Mode& /*mode*/) { return true; });
        if (next < 0 || !(add_threads(next) || double_repeat(next))) break;
      }
    }
  }

  /// The other threads go to the outputs while that leaves blocks enough, and else to the sum.
  void fill_block() {
    while (true) {
      const int output = closest_unfinished(large_[0], [](const Mode& mode) { return mode.group != Group::k; });
      const int sum = closest_unfinished(large_[0], [](const Mode& mode) { return mode.group == Group::k; });
      const bool prefers_sum = output < 0 || (sum >= 0 && output_tiles() < 2 * wanted_blocks_);
      if (!add_threads(prefers_sum ? sum : output)) return;
    }
  }

  /// Unrolls until a thread has `bytes` in flight, so long as the GPU stays full.
  void deepen(int bytes) {
    while (bytes_in_flight() < bytes) {
      const int sum = closest_unfinished(large_[0], [](const Mode& mode) { return mode.group == Group::k; });
      if (sum >= 0 && double_repeat(sum)) continue;
      if (output_tiles() < ceil_div<i64>(2 * wanted_blocks_, may_split_ ? steps() : 1)) return;
      // A thread's own outputs go far apart, leaving the near ones to its neighbours.
      int best = -1;
      for (int i = 0; i < rank(); ++i) {
        if (pass_.modes[i].group == Group::k || !may_grow(i)) continue;
        if (best < 0 || waste_if_doubled(i) <= waste_if_doubled(best)) best = i;
      }
      if (best < 0 || !double_repeat(best)) return;
    }
  }

 private:
  [[nodiscard]] int rank() const { return static_cast<int>(sharing_.size()); }
  [[nodiscard]] bool is_large(Operand operand) const { return std::count(large_.begin(), large_.end(), operand) > 0; }
  [[nodiscard]] i64 tiles(int i) const { return ceil_div<i64>(pass_.modes[i].extent, sharing_[i].side()); }
  [[nodiscard]] bool may_grow(int i) const { return tiles(i) > 1 && !pass_.picks_pointer(pass_.modes[i]); }

  [[nodiscard]] i64 tiles_where(bool summed) const {
    i64 product = 1;
    for (int i = 0; i < rank(); ++i) product *= (pass_.modes[i].group == Group::k) == summed ? tiles(i) : 1;
    return product;
  }
  [[nodiscard]] i64 output_tiles() const { return tiles_where(false); }
  [[nodiscard]] i64 steps() const { return tiles_where(true); }

  [[nodiscard]] double waste_if_doubled(int i) const {
    const auto extent = static_cast<double>(pass_.modes[i].extent);
    return std::round(16 * static_cast<double>(round_up<i64>(pass_.modes[i].extent, i64{2} * sharing_[i].side())) /
                      extent);
  }

  /// Overlapping windows repeat much of theirs.
  [[nodiscard]] bool repeats_input(const Mode& mode) const {
    if (slides(pass_, operand_a, mode) || slides(pass_, operand_b, mode)) return true;
    return std::any_of(large_.begin(), large_.end(), [&](Operand o) { return o != operand_d && mode.stride[o] == 0; });
  }

  [[nodiscard]] int elements(Operand operand) const {
    int product = 1;
    for (int i = 0; i < rank(); ++i) product *= spans(pass_.modes[i], operand) ? sharing_[i].each() : 1;
    return product;
  }

  [[nodiscard]] int bytes_in_flight() const {
    int inputs = 0;
    for (const Operand operand : large_)
      inputs += operand == operand_d ? 0 : elements(operand) * pass_.element_bytes(operand);
    return inputs > 0 ? inputs : elements(operand_d) * pass_.element_bytes(operand_d);
  }

  [[nodiscard]] double run(Operand operand) const {
    Footprint footprint(pass_.element_bytes(operand));
    for (int i = 0; i < rank(); ++i) {
      const Mode& mode = pass_.modes[i];
      footprint.add(mode.stride[operand] * pass_.element_bytes(operand),
                    std::min<i64>(sharing_[i].side(), mode.extent));
    }
    return footprint.run_bytes();
  }

  /// The mode with the operand's smallest stride, among those that qualify and take several tiles; or -1.
  template <class Qualifies>
  [[nodiscard]] int closest_unfinished(Operand operand, const Qualifies& qualifies) const {
    const auto key = [&](int i) {
      return std::pair(pass_.modes[i].stride[operand] == 0, std::abs(pass_.modes[i].stride[operand]));
    };
    int best = -1;
    for (int i = 0; i < rank(); ++i) {
      if (may_grow(i) && qualifies(pass_.modes[i]) && (best < 0 || key(i) < key(best))) best = i;
    }
    return best;
  }

  /// Makes the change if registers and shared memory allow it.
  bool attempt(int i, Sharing sharing) {
    std::swap(sharing_[i], sharing);
    int products = 1;
    for (const Sharing& each : sharing_) products *= each.each();
    bool fits = products <= max_direct_products;
    int threads = 1;
    for (const Sharing& each : sharing_) threads *= each.threads;
    int staged_bytes = 0;
    for (const Operand operand : operands_of(role_)) {
      const int register_bytes = std::max(pass_.element_bytes(operand), role_ == DirectRole::copy ? 2 : 4);
      fits = fits && elements(operand) * register_bytes <= max_fragment_bytes;
      if (is_staged(staged_, operand)) staged_bytes += threads * elements(operand) * pass_.element_bytes(operand);
    }
    fits = fits && staged_bytes <= max_direct_shared_bytes * 7 / 8;  // the rest is for padding
    if (!fits) sharing_[i] = sharing;
    return fits;
  }

  bool double_repeat(int i) { return attempt(i, {sharing_[i].vector, sharing_[i].threads, 2 * sharing_[i].repeat}); }

  /// Doubles the mode's threads. An output mode that is nearly covered gets just enough to cover it.
  bool add_threads(int i) {
    if (i < 0) return false;
    int others = 1;
    for (int j = 0; j < rank(); ++j) others *= j == i ? 1 : sharing_[j].threads;
    const i64 covering = ceil_div<i64>(pass_.modes[i].extent, sharing_[i].each());
    const int room = max_direct_threads / others;
    int threads = 2 * sharing_[i].threads;
    if (pass_.modes[i].group != Group::k && covering <= std::min(2 * threads, room))
      threads = static_cast<int>(covering);
    if (pass_.modes[i].group != Group::k && threads > room && 4 * room >= 5 * sharing_[i].threads) threads = room;
    return threads <= room && attempt(i, {sharing_[i].vector, threads, sharing_[i].repeat});
  }

  const Contraction& pass_;
  DirectRole role_;
  bool may_split_;
  i64 wanted_blocks_;
  std::vector<Operand> large_;  // operands that account for much of the traffic
  std::vector<Sharing> sharing_;
  Staged staged_ = Staged::none;
};

}  // namespace

std::vector<Solution> propose_sharings(const Contraction& pass, DirectRole role, const Target& target, bool may_split) {
  // What is done for the inputs and for D, and how long runs must be before threads go elsewhere.
  enum Treatment { narrow, wide, staged };
  struct Recipe {
    Treatment inputs, output;
    double run_bytes;
  };
  constexpr std::array recipes{Recipe{wide, wide, 512},     Recipe{wide, narrow, 512},  Recipe{narrow, wide, 512},
                               Recipe{narrow, narrow, 512}, Recipe{staged, wide, 256},  Recipe{staged, narrow, 128},
                               Recipe{wide, staged, 256},   Recipe{staged, staged, 128}};
  std::vector<Solution> proposals;
  for (const Recipe& recipe : recipes) {
    for (const bool reuse : {true, false}) {
      Sharer sharer(pass, role, target, may_split);
      const auto treatment = [&](Operand operand) { return operand == operand_d ? recipe.output : recipe.inputs; };
      for (const Operand operand : operands_of(role)) {
        if (treatment(operand) == staged) sharer.stage(operand);
        if (treatment(operand) == wide) sharer.widen(operand);
      }
      sharer.keep_short_modes(reuse);
      sharer.lengthen_runs(recipe.run_bytes);
      sharer.lengthen_staged_runs(recipe.run_bytes);
      sharer.fill_block();
      for (const int bytes : {32, 64, 128}) {
        sharer.deepen(bytes);
        Solution solution = sharer.result();
        const auto same = [&](const Solution& other) {
          return other.sharing == solution.sharing && other.staged == solution.staged;
        };
        if (std::none_of(proposals.begin(), proposals.end(), same)) proposals.push_back(std::move(solution));
      }
    }
  }
  return proposals;
}

}  // namespace gemmsmith
