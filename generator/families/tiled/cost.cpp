// Predicts a tiled solution's time.
//
// An SM takes its tiles one after another. A step of a tile costs the slowest of the tensor cores, shared memory and
// the loads; an epilogue adds to that unless another consumer hides it. The whole cannot beat the memory's bandwidth.
#include <algorithm>
#include <cmath>

#include "generator/families/direct/direct.hpp"
#include "generator/families/footprint.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/families/tiled/traffic.hpp"

namespace gemmsmith {
namespace {

using kernels::Path;

/// Of the L2's time, in a ragged product. Its weights come from memory unevenly, and a cluster waits for its slowest
/// load.
constexpr double ragged_exposure = 0.1;

/// The constants are its base, so that formulas can name them bare.
class Model : TiledCosts {
 public:
  Model(const Tiling& tiling, const Conditions& conditions, const Target& target)
      : TiledCosts(target.costs->tiled),
        tiling_(tiling),
        spec_(tiling.spec),
        target_(target),
        reads_c_(conditions.expect_beta && tiling.product.writes_result()),
        items_(static_cast<double>(tiling.work_items())),
        resident_(static_cast<double>(tiling.resident_clusters(target))),
        waves_(std::ceil(items_ / resident_)),
        steps_(tiling.steps.per_slice),
        blocks_(spec_.streams ? resident_ * spec_.cluster() : items_ * spec_.cluster() / waves_),
        busy_sms_(std::min<double>(blocks_, target.sm_count)),
        neighbours_(std::ceil(blocks_ / target.sm_count)),
        input_bytes_{tiling.product.distinct_bytes(operand_a), tiling.product.distinct_bytes(operand_b)} {
    const double weight = std::min(edge_weight + 1 / waves_, 1.0);
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      if (operand != operand_c || reads_c_) traffic_[operand] = traffic_of(tiling, operand, weight);
      if (operand > operand_b && spec_.lead > 0) traffic_[operand].repeat(2);
    }
  }

  [[nodiscard]] double total_us() const {
    const double sm = sm_clocks() / target_.clocks_per_us;
    const double idle = std::max(1 - items_ * spec_.cluster() / target_.sm_count, 0.0);
    const double memory = memory_bytes() / target_.memory_bytes_per_us * (1 + idle_memory_weight * idle * idle);
    double us =
        launch_us + (spec_.cluster() > 1 ? cluster_launch_us : 0) + (spec_.blocks_per_sm == 1 ? full_sm_launch_us : 0);
    us += closely_overlapped(sm, memory) + (memory_exposure + shallow_exposure * shallowness()) * std::min(sm, memory);
    if (tiling_.tail.items > 0) us += tail_launch_us + finishing_clocks() / target_.clocks_per_us;
    if (spec_.structure.ragged >= 0) us += tail_launch_us;
    if (tiling_.has_ragged_output())
      us += ragged_exposure * waves_ * steps_ * l2_clocks() / target_.clocks_per_us * (spec_.cluster() > 1 ? 3 : 1);
    for (const Contraction& pack : tiling_.packs) us += pass_weight * predict_pass_us(pack, target_);
    return us + (tiling_.reduction ? predict_pass_us(*tiling_.reduction, target_) : 0);
  }

 private:
  [[nodiscard]] Path path(Operand operand) const { return spec_.operands[operand].path; }
  [[nodiscard]] int sharers(Operand operand) const { return operand == operand_a ? spec_.cluster_n : spec_.cluster_m; }

  template <class Cost>
  [[nodiscard]] double both_inputs(const Cost& cost) const {
    const auto share = [&](Operand o) {
      return spec_.operands[o].resident ? std::min(spec_.stages / (waves_ * tiling_.steps.total), 1.0) : 1;
    };
    return cost(operand_a) * share(operand_a) + cost(operand_b) * share(operand_b);
  }

  /// That loads can be ahead of the products.
  [[nodiscard]] double steps_ahead() const { return (spec_.stages - 1) / (1 + lead_depth * spec_.lead / spec_.stages); }

  /// How badly the ring evens out the loads' delays. One that holds all of a block's steps has none to even out.
  [[nodiscard]] double shallowness() const {
    return spec_.producers > 0 && waves_ * steps_ > spec_.stages ? 1 / (steps_ahead() * steps_ahead()) : 0;
  }

  /// Of one step, with all busy SMs at it.
  [[nodiscard]] double l2_clocks() const {
    return both_inputs([&](Operand o) {
      return (traffic_[o].sector_bytes + l2_request_bytes * traffic_[o].requests) / sharers(o) * busy_sms_ /
             l2_bytes_per_clock;
    });
  }

  /// Requests for one line queue up at one slice of the L2, which shows when all SMs read a small operand.
  [[nodiscard]] double queue_clocks() const {
    return both_inputs([&](Operand o) {
      return traffic_[o].requests / sharers(o) * busy_sms_ * queued_request / (input_bytes_[o] / 128);
    });
  }

  [[nodiscard]] double tma_clocks() const {
    return both_inputs([&](Operand o) {
      const Traffic& t = traffic_[o];
      if (path(o) != Path::tma) return 0.0;
      return (t.boxes * tma_box + t.lines * tma_line + t.requests * tma_request + t.clipped_lines * tma_clipped_line) /
                 sharers(o) +
             t.empty_lines * tma_empty_line;
    });
  }

  [[nodiscard]] double gather_clocks(Operand o) const {
    return traffic_[o].warp_runs *
           ((path(o) == Path::shifted ? gather_shifted_run : gather_run) + gather_mode * traffic_[o].modes);
  }

  /// A gather whose every element lies in a line of its own waits for requests, not for bytes.
  [[nodiscard]] double scattered_clocks() const {
    return both_inputs([&](Operand o) {
      const double element_bytes = spec_.operands[o].layout.element_bytes;
      const bool scattered = path(o) != Path::tma && (traffic_[o].overfetch + 1) * element_bytes >= 128;
      return scattered ? traffic_[o].requests * scattered_request : 0;
    });
  }

  [[nodiscard]] double tensor_clocks() const {
    return spec_.rows.size() * spec_.space.size(Group::n) * spec_.tile_k() / tiling_.atom.products_per_clock;
  }

  /// Of a step's packed weights.
  [[nodiscard]] double decode_clocks() const {
    if (!spec_.decodes()) return 0;
    const double per_clock = spec_.operands[operand_a].type == Type::packed_i4 ? 26 : 14;
    const double lone = spec_.consumer_threads() * neighbours_ <= 128 ? 1.2 : 1;
    return spec_.rows.size() * spec_.warps_n * spec_.tile_k() / per_clock * lone;
  }

  /// Of one step of all the blocks on an SM.
  [[nodiscard]] double warp_multiply_clocks() const {
    const double warps = spec_.warps_m * spec_.warps_n;
    const double elements =
        (1.0 * spec_.rows.size() * spec_.warps_n + spec_.space.size(Group::n) * spec_.warps_m) * spec_.tile_k();
    const auto loads = [&](Operand o) { return tiling_.atom.fragment_loads[spec_.k_major(o) ? 1 : 0]; };
    const double loaded = (loads(operand_a) * spec_.rows.size() * spec_.warps_n +
                           loads(operand_b) * spec_.space.size(Group::n) * spec_.warps_m) *
                          spec_.tile_k();
    const double fragments = loaded * tiling_.product.element_bytes(operand_a) / fragment_bytes_per_clock;
    const double widening = elements * tiling_.atom.widened_components / widened_per_clock;
    const double busy = std::max({tensor_weight * tensor_clocks(), fragments, widening}) + fragment_weight * fragments +
                        widening_weight * widening + decode_clocks();
    const double clocks = neighbours_ * busy * (warps * neighbours_ <= 4 ? 1 + lone_warp_weight : 1) +
                          warp_step_overhead * 4 / (warps * neighbours_);
    const double gathers = gather_clocks(operand_a) + gather_clocks(operand_b);
    if (spec_.producers > 0) return clocks + gathers * (copy_weight + shallow_copy_weight / (spec_.stages - 1));
    return clocks + block_step_overhead / neighbours_ + own_gather_weight * gathers;
  }

  [[nodiscard]] double promotion_clocks() const {
    if (spec_.transposes_in_registers()) return spec_.warps_m == 4 ? lone_transposition : transposition;
    if (!spec_.promotes()) return 0;
    const double promotions =
        spec_.rows.size() / 64.0 * spec_.planes.components * ceil_div(spec_.tile_k(), 4 * tiling_.atom.k);
    const double additions = spec_.space.size(Group::n) / 2.0;
    const int of_b = spec_.inputs[operand_b].scales;
    const bool by_column = of_b != 0 && tiling_.spec_of(static_cast<Operand>(of_b)).blocks.length > 1;
    const double scaling = spec_.has_blocks() ? 35 + (by_column ? 2.5 * additions : 0) : 0;
    return promotions * (scaling + (spec_.warps_m == 4 ? additions + promotion_wait : promotion_weight * additions));
  }

  [[nodiscard]] double multiply_clocks() const {
    if (!tiling_.atom.in_warpgroups) return warp_multiply_clocks();
    // An instruction reads 32 bytes for each of its 64 rows and its columns, and takes n / 2 clocks.
    const double n = spec_.space.size(Group::n);
    const double shared =
        (tensor_clocks() / (n / 2) * ((spec_.decodes() ? 0 : 64) + n) * 32 + fill_weight * spec_.shared.stage_bytes) /
        shared_bytes_per_clock;
    const double busy = std::max({tensor_clocks(), shared, min_step, decode_clocks()}) +
                        (spec_.warps_m == 4 ? 0.8 : 0.3) * std::min(tensor_clocks(), decode_clocks()) +
                        promotion_clocks() + shared_power * shared + l2_power * l2_clocks();
    const bool is_short = spec_.tile_k() * tiling_.product.element_bytes(operand_b) < 128;
    return busy * (1 + (is_short ? short_step_weight : 0) - idle_power * (1 - busy_sms_ / target_.sm_count)) +
           step_overhead + (spec_.warps_m == 4 ? lone_step_overhead : 0) + shallow_ring * busy * shallowness() +
           (spec_.cluster_m * spec_.cluster_n > 1 ? cluster_step : 0);
  }

  [[nodiscard]] double load_clocks() const {
    const double bytes = both_inputs([&](Operand o) { return traffic_[o].sector_bytes; });
    const double issue = both_inputs([&](Operand o) { return gather_clocks(o); });
    const double throughput =
        std::max({l2_clocks(), bytes / sm_bytes_per_clock, tma_clocks(), issue, scattered_clocks()}) + queue_clocks();
    if (spec_.producers == 0) return std::max(neighbours_ * throughput, uniform_latency / (spec_.stages - 1));
    const double round_trip = (latency + bytes / sm_bytes_per_clock + filling_weight * issue) / steps_ahead();
    const double turn = spec_.only_copies() ? copy_stall * issue : gather_latency + gather_stall * issue;
    const double copied = both_inputs([&](Operand o) { return path(o) == Path::tma ? 0 : traffic_[o].sector_bytes; });
    const bool crowded = spec_.blocks_per_sm * spec_.shared.total_bytes > tiling_.uncrowded_shared_bytes(target_);
    return std::max({throughput, round_trip, spec_.gathers() ? turn / spec_.producers : 0,
                     crowded ? copied / crowded_bytes_per_clock : 0});
  }

  [[nodiscard]] double store_tma_clocks() const {
    const Traffic& d = traffic_[operand_d];
    return path(operand_d) == Path::tma ? d.boxes * tma_box + d.lines * store_line + d.requests * store_request : 0;
  }

  /// Of one subtile, in the further operands that pass through its buffer.
  [[nodiscard]] double extra_bytes(bool written) const {
    double bytes = 0;
    for (const Operand extra : tiling_.extra_operands()) {
      const kernels::OperandSpec& spec = tiling_.spec_of(extra);
      if (spec.path < Path::rows && tiling_.writes(extra) == written) bytes += spec.layout.bytes();
    }
    return bytes * (spec_.lead > 0 ? 2 : 1);
  }

  /// For one subtile to leave the SM.
  [[nodiscard]] double write_clocks() const {
    const Traffic& d = traffic_[operand_d];
    const double bytes = d.sector_bytes + l2_request_bytes * d.requests + extra_bytes(/*written=*/true);
    return std::max({bytes * busy_sms_ / store_bytes_per_clock, bytes / sm_store_bytes_per_clock, store_tma_clocks()});
  }

  [[nodiscard]] double staging_clocks() const {
    const kernels::TileLayout& layout = spec_.operands[operand_d].layout;
    const double halves = spec_.lead > 0 ? 2 : 1;
    const double scattered = tiling_.scatters() ? scattered_staging * layout.bytes() / layout.element_bytes : 0;
    const double computed = 1.0 * layout.bytes() / layout.element_bytes * tiling_.product.expression().instructions() /
                            (tiling_.product.expression().coarse ? 256 : 128);
    const double bytes =
        halves * layout.bytes() * (reads_c_ ? 2 : 1) + extra_bytes(/*written=*/false) + extra_bytes(/*written=*/true);
    return bytes / staging_bytes_per_clock + halves * (scattered + computed) + subtile_overhead +
           (spec_.rolls_subtiles && spec_.subtiles > 1 && spec_.cluster_k == 1 ? rolled_subtile : 0);
  }

  /// TMA empties buffers in the background; threads, and subtiles that wait for a buffer, hold the consumer up.
  [[nodiscard]] double epilogue_clocks() const {
    const Traffic& d = traffic_[operand_d];
    const double staging = staging_clocks();
    const double warpgroups = spec_.consumer_threads() / 128.0;
    if (spec_.cluster_k > 1) {
      return tile_overhead + exchange_overhead + staging +
             tiling_.tile_sum_bytes() * (1.0 * spec_.cluster_k / spec_.subtiles + 0.25) / exchange_bytes_per_clock;
    }
    const bool has_inputs = reads_c_ || extra_bytes(/*written=*/false) > 0;
    const bool from_l2 = has_inputs && path(operand_c) == Path::tma && tiling_.atom.in_warpgroups;  // just prefetched
    double clocks = tile_overhead + spec_.subtiles * staging;
    if (path(operand_d) == Path::tma) {
      // With a lead, one half works out a long expression while the other waits for its buffer.
      const double filling = spec_.lead > 0 && spec_.rolls_subtiles ? 0 : staging;
      const double turn = filling + write_clocks() + store_latency + (from_l2 ? refill_latency : 0);
      const double wait = std::max(write_clocks(), turn / spec_.buffers) - staging;
      clocks += (spec_.subtiles - spec_.buffers) * std::max(wait, 0.0);
    } else {
      const double run = (path(operand_d) == Path::shifted ? store_shifted_run : store_run) + store_mode * d.modes;
      clocks += spec_.subtiles * std::max(write_clocks(), d.warp_runs * run / warpgroups);
    }
    if (!has_inputs || from_l2) return clocks;
    const int fetched_late = spec_.subtiles - (path(operand_c) == Path::tma ? spec_.buffers : 0);
    return clocks + fetched_late * (c_latency + gather_stall * gather_clocks(operand_c) / warpgroups);
  }

  /// For the kernel after stream-K's to pick up the parts of the tail's tiles, and store them.
  [[nodiscard]] double finishing_clocks() const {
    const double parts = steps_ / tiling_.tail.share_steps + 1;
    const double subtiles =
        std::max(static_cast<double>(tiling_.tail.items) * spec_.cluster() * spec_.subtiles / target_.sm_count, 1.0);
    return subtiles * (parts * tiling_.tile_sum_bytes() / spec_.subtiles / tail_bytes_per_clock + write_clocks());
  }

  [[nodiscard]] double sm_clocks() const {
    const double multiply = multiply_clocks();
    const double load = load_clocks();
    const double step = closely_overlapped(multiply, load);
    const double epilogue = epilogue_clocks();
    const double products = steps_ * multiply;
    // Consumers, or blocks on one SM, multiply while others start and store.
    const double led =
        steps_ > spec_.stages ? std::min(std::min(spec_.lead, spec_.stages - 1) * multiply, epilogue) * lead_gain : 0;
    const double ends = epilogue - led + (spec_.producers == 0 ? uniform_start : 0);
    const double overlap = spec_.consumers * neighbours_;
    const double consumers = overlap == 1 ? products + ends
                                          : std::max(products + hidden_epilogue * ends * neighbours_,
                                                     (products / neighbours_ + ends) / spec_.consumers);
    const double moves = std::max({steps_ * load, steps_ * tma_clocks() + spec_.subtiles * store_tma_clocks(),
                                   neighbours_ * spec_.subtiles * write_clocks()});
    const double start = latency + (spec_.gathers() ? gather_start : 0);
    const double before_last = start + load + (waves_ - 1) * closely_overlapped(consumers, moves);
    if (tiling_.tail.items > 0) {
      return before_last + tiling_.tail.share_steps * step * tail_step_weight +
             2 * tiling_.tile_sum_bytes() / tail_bytes_per_clock;
    }
    return before_last + steps_ * step + epilogue + (path(operand_d) == Path::tma ? write_clocks() : 0);
  }

  [[nodiscard]] double weight_of(Operand operand, double bytes) const {
    const bool in_workspace = tiling_.product.operands[operand].location.buffer == Buffer::workspace;
    if (in_workspace && operand != operand_d && bytes < 0.4 * static_cast<double>(target_.l2_bytes))
      return cached_weight;
    const Traffic& t = traffic_[operand];
    if (operand == operand_d) return write_weight + write_run_bytes / t.run_bytes;
    const bool reread = operand != operand_c && tiling_.tiles(operand == operand_a ? Group::n : Group::m) > 1;
    return read_weight + (reread ? reread_weight / sharers(operand) : 0) + read_run_bytes / t.run_bytes +
           std::min(t.overfetch, 3.0) * (spec_.cluster() > 1 ? paired_overfetch_weight : overfetch_weight);
  }

  [[nodiscard]] double memory_bytes() const {
    double total =
        partial_sector_bytes * traffic_[operand_d].partial_sectors * spec_.subtiles * items_ * spec_.cluster();
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      if (operand == operand_c && !reads_c_) continue;
      const double bytes = tiling_.product.distinct_bytes(operand);
      total += bytes * weight_of(operand, bytes) * (operand > operand_b && spec_.structure.row >= 0 ? 0.5 : 1);
    }
    for (const Operand extra : tiling_.extra_operands()) {
      if (tiling_.spec_of(extra).path < Path::rows) total += tiling_.product.distinct_bytes(extra);
    }
    // Blocks at different places in the sum share their loads only if the operands stay in the L2.
    const double cached = tail_cached_part * static_cast<double>(target_.l2_bytes);
    const double missed = std::max(1 - cached / (input_bytes_[0] + input_bytes_[1]), 0.0);
    const double step_bytes = both_inputs([&](Operand o) { return traffic_[o].sector_bytes / sharers(o); });
    return total + tail_reread_weight * missed * step_bytes * steps_ * static_cast<double>(tiling_.tail.items) *
                       spec_.cluster();
  }

  const Tiling& tiling_;
  const kernels::TiledSpec& spec_;
  const Target& target_;
  bool reads_c_;
  double items_;
  double resident_;  // clusters
  double waves_;
  double steps_;   // of a block's tile
  double blocks_;  // that work at the same time
  double busy_sms_;
  double neighbours_;  // blocks that share an SM, each of which has only its share of every rate
  std::array<double, 2> input_bytes_;
  std::array<Traffic, operand_count> traffic_;
};

}  // namespace

double predict_tiled_us(const Tiling& tiling, const Conditions& conditions, const Target& target) {
  return Model(tiling, conditions, target).total_us();
}

}  // namespace gemmsmith
