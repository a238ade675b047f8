// The neighbours of a tiled solution. The cost model finds a good one; a tuner climbs from there by measuring these.
#include <algorithm>
#include <map>
#include <set>

#include "generator/families/tiled/shapes.hpp"
#include "generator/families/tiled/tiled.hpp"

namespace gemmsmith {
namespace {

constexpr int most_tuned_subtiles = 13;  // which cuts the widest odd tile, of 208 columns, into sixteens

/// Of the many solutions that one change may lead to, such as a swap with every shape, this many are kept.
constexpr std::size_t kept_of_many = 3;

class TiledVariations {
 public:
  explicit TiledVariations(Neighbourhood& neighbours)
      : neighbours_(neighbours),
        origin_(neighbours.origin),
        arranged_(arranged_for(origin_)),
        atom_(atom_for(origin_.family, neighbours.canonical, neighbours.target).value_or(Atom{})),
        room_bytes_(room_of(origin_)) {}

  void add_all() {
    vary_pipeline();
    vary_sides();
    vary_shape();
    vary_swap();
    vary_loaders();
    vary_storer_and_split();
  }

 private:
  struct Fit {
    Solution solution;
    double predicted_us = 0;
    int filling_split = 1;  // gives every multiprocessor one slice
  };
  using Fits = std::vector<Fit>;

  [[nodiscard]] Contraction arranged_for(const Solution& s) const { return arrange_modes(neighbours_.canonical, s); }

  /// Changes to a solution that shares its SM with a second block keep it so, where they can.
  [[nodiscard]] int room_of(const Solution& solution) const {
    Tiling tiling;
    const int half_bytes = shared_bytes_for(2, neighbours_.target);
    const bool shares =
        make_tiling(arranged_, solution, neighbours_.target, tiling).empty() && tiling.spec.blocks_per_sm > 1;
    return shares ? half_bytes : neighbours_.target.shared_bytes;
  }

  /// With as many stages as there is room for.
  [[nodiscard]] std::optional<Fit> fit_stages(const Contraction& arranged, Solution solution,
                                              int room_bytes = 0) const {
    const Target& target = neighbours_.target;
    Tiling tiling;
    const int fewest = std::max(solution.producers, 2);
    // A cluster along K may need more than the fewest, to hold its sums.
    solution.stages = fewest;
    while (!make_tiling(arranged, solution, target, tiling).empty()) {
      if (solution.cluster_k == 1 || ++solution.stages > 6) return std::nullopt;
    }
    solution.stages = fitting_stages(tiling, room_bytes > 0 ? room_bytes : room_bytes_);
    if (solution.stages <= fewest) solution.stages = fitting_stages(tiling, target.shared_bytes);
    const int whole_sums = solution.stages - solution.stages % tiling.steps.total;
    if (whole_sums >= fewest && (tiling.may_stay(operand_a) || tiling.may_stay(operand_b)))
      solution.stages = whole_sums;
    if (!set_stages(solution.stages, target, tiling).empty()) return std::nullopt;

    const i64 blocks = tiling.work_items() * tiling.spec.cluster();
    const i64 filling_split = std::min<i64>(target.sm_count * solution.split / blocks, tiling.steps.total / 2);
    return Fit{std::move(solution), predict_tiled_us(tiling, neighbours_.conditions, target),
               static_cast<int>(std::max<i64>(filling_split, 1))};
  }

  /// With each way in which its tile can leave.
  [[nodiscard]] Fits cuts_of(const Contraction& arranged, Solution solution) const {
    Fits fits;
    for (solution.subtiles = 1; solution.subtiles <= most_tuned_subtiles; ++solution.subtiles) {
      for (const int buffers : std::set{1, 2, solution.subtiles}) {
        solution.buffers = buffers;
        if (product_of(solution.sides_of(Group::n)) % (atom_.columns * solution.subtiles) != 0) continue;
        if (auto fit = fit_stages(arranged, solution)) fits.push_back(std::move(*fit));
      }
    }
    return fits;
  }

  /// With the cut that is predicted best, and its stages.
  [[nodiscard]] std::optional<Fit> fit_cut(const Contraction& arranged, const Solution& solution) const {
    Fits fits = cuts_of(arranged, solution);
    if (fits.empty()) return std::nullopt;
    return std::move(*std::ranges::min_element(fits, {}, &Fit::predicted_us));
  }

  /// Keeps the cut where it can stay.
  void add(std::string_view parameter, const Contraction& arranged, const Solution& solution) {
    std::optional<Fit> fit = fit_stages(arranged, solution);
    if (!fit) fit = fit_cut(arranged, solution);
    if (fit) neighbours_.add(parameter, fit->solution);
  }

  template <class Change>
  void change(std::string_view parameter, const Change& apply) {
    Solution solution = origin_;
    apply(solution);
    add(parameter, arranged_, solution);
  }

  void add_best(std::string_view parameter, Fits fits, std::size_t count) {
    std::ranges::stable_sort(fits, {}, &Fit::predicted_us);
    for (std::size_t i = 0; i < std::min(count, fits.size()); ++i) neighbours_.add(parameter, fits[i].solution);
  }

  void vary_pipeline() {
    for (const int room_bytes : {neighbours_.target.shared_bytes, shared_bytes_for(2, neighbours_.target),
                                 shared_bytes_for(3, neighbours_.target)}) {
      if (const auto fit = fit_stages(arranged_, origin_, room_bytes)) neighbours_.add("stages", fit->solution);
    }
    for (const int stages : {origin_.stages - 1, origin_.stages + 1}) {
      Solution solution = origin_;
      solution.stages = stages;
      neighbours_.add("stages", solution);
    }
    for (const auto& cluster : {std::pair{1, 1}, {2, 1}, {1, 2}, {2, 2}}) {
      change("cluster", [&](Solution& s) { std::tie(s.cluster_m, s.cluster_n) = cluster; });
    }
    change("stream", [&](Solution& s) { s.stream = !s.stream; });
    for (const int lead : {0, 1, 2, 3}) change("lead", [&](Solution& s) { s.lead = lead; });
    for (const int producers : {1, 2, 3, 4}) change("producers", [&](Solution& s) { s.producers = producers; });
    for (const int consumers : {1, 2, 3}) change("teams", [&](Solution& s) { s.consumers = consumers; });
    add_best("pieces", cuts_of(arranged_, origin_), 2 * kept_of_many);
  }

  /// Other lengths of a step, and other ways to make the same tile from several modes.
  void vary_sides() {
    std::vector<Sides> sums = sum_sides_for(atom_, arranged_);
    const int step = product_of(origin_.sides_of(Group::k));
    if (step < arranged_.extent(Group::k)) sums.push_back(sides_for(arranged_, Group::k, 2 * step).front());
    for (const Sides& sides : sums) change("k", [&](Solution& s) { s.sides_of(Group::k) = sides; });
    for (const Group group : {Group::m, Group::n}) {
      for (const Sides& sides : sides_for(arranged_, group, product_of(origin_.sides_of(group)))) {
        change(group == Group::m ? "m" : "n", [&](Solution& s) { s.sides_of(group) = sides; });
      }
    }
  }

  /// A solution whose sum is split gets the split that suits its new count of tiles.
  [[nodiscard]] std::optional<Fit> reshape(const Contraction& arranged, Solution solution, const Shape& shape) const {
    const int m = take_shape(shape, arranged, solution);
    if (m == 0) return std::nullopt;

    std::optional<Fit> best;
    for (const Sides& rows : sides_for(arranged, Group::m, m)) {
      for (const Sides& columns : sides_for(arranged, Group::n, shape.n)) {
        solution.sides_of(Group::m) = rows;
        solution.sides_of(Group::n) = columns;
        std::optional<Fit> fit = fit_cut(arranged, solution);
        if (fit && (!best || fit->predicted_us < best->predicted_us)) best = std::move(fit);
      }
    }
    if (!best || solution.split == 1 || best->filling_split == 1) return best;
    best->solution.split = best->filling_split;
    return fit_stages(arranged, best->solution);
  }

  [[nodiscard]] Shape own_shape() const {
    return {product_of(origin_.sides_of(Group::m)) * product_of(origin_.sides_of(Group::batch)),
            product_of(origin_.sides_of(Group::n)), origin_.warps_m, origin_.warps_n, origin_.consumers};
  }

  /// The shapes whose tiles have from half to twice the origin's area.
  [[nodiscard]] std::vector<Shape> similar_shapes(const Contraction& arranged) const {
    const int area = own_shape().rows * own_shape().n;
    std::vector<Shape> shapes = shapes_for(atom_, arranged);
    std::erase_if(shapes, [&](const Shape& s) { return s.rows * s.n > 2 * area || 2 * s.rows * s.n < area; });
    return shapes;
  }

  /// Other widths for the same warps, and the best width for each other height and division of labour.
  void vary_shape() {
    const Shape own = own_shape();
    const auto schedule_of = [](const Shape& s) { return std::tuple(s.rows, s.warps_m, s.warps_n, s.consumers); };
    std::vector<Shape> shapes = similar_shapes(arranged_);
    for (const int n : {own.n - 16, own.n - 8, own.n + 8, own.n + 16}) {
      if (n > 0 && n < arranged_.extent(Group::n) + 8) shapes.emplace_back(own).n = n;
    }
    std::map<decltype(schedule_of(own)), Fits> schedules;
    for (const Shape& shape : shapes) {
      if (schedule_of(shape) == schedule_of(own) && shape.n == own.n) continue;
      if (auto fit = reshape(arranged_, origin_, shape)) schedules[schedule_of(shape)].push_back(std::move(*fit));
    }
    for (auto& [schedule, fits] : schedules) {
      const bool same = schedule == schedule_of(own);
      add_best(same ? "n" : "shape", std::move(fits), same ? 2 * kept_of_many : 2);
    }
  }

  void vary_swap() {
    Solution swapped = origin_;
    swapped.swap = !swapped.swap;
    std::swap(swapped.loaders[0], swapped.loaders[1]);
    std::swap(swapped.cluster_m, swapped.cluster_n);
    const Contraction arranged = arranged_for(swapped);
    Fits fits;
    for (const Shape& shape : similar_shapes(arranged)) {
      if (auto fit = reshape(arranged, swapped, shape)) fits.push_back(std::move(*fit));
    }
    add_best("swap", std::move(fits), kept_of_many);
  }

  /// Loaders and storer set the order of the modes, so the sides may have to be made anew.
  void add_rearranged(std::string_view parameter, const Solution& solution) {
    const Contraction arranged = arranged_for(solution);
    std::optional<Fit> fit = fit_cut(arranged, solution);
    if (!fit) fit = reshape(arranged, solution, own_shape());
    if (fit) neighbours_.add(parameter, fit->solution);
  }

  void vary_loaders() {
    const Contraction oriented = origin_.swap ? swap_operands(neighbours_.canonical) : neighbours_.canonical;
    for (const Operand operand : {operand_a, operand_b}) {
      for (const Loader loader : loaders_for(atom_, oriented, operand, neighbours_.target)) {
        if (loader == origin_.loaders[operand]) continue;
        Solution solution = origin_;
        solution.loaders[operand] = loader;
        if (!may_gather_apart(atom_, oriented, neighbours_.target)) solution.producers = 0;
        if (!take_pipeline(oriented, neighbours_.target, solution)) continue;
        add_rearranged(operand == operand_a ? "a" : "b", solution);
      }
    }
  }

  void vary_storer_and_split() {
    std::set<int> splits = neighbours_.splits();
    if (const auto fit = fit_stages(arranged_, origin_)) splits.insert(fit->filling_split);
    for (const int split : splits) change("split", [&](Solution& s) { s.split = split; });

    // The slices may also be a cluster's blocks, all or some of them.
    for (const int cluster_k : {1, 2, 3, 4, 6, 8}) {
      if (cluster_k == origin_.cluster_k) continue;
      Solution solution = origin_;
      solution.stream = false;
      solution.cluster_m = solution.cluster_n = 1;
      solution.cluster_k = cluster_k;
      solution.split = origin_.split == 1 ? 1 : std::max(origin_.split * origin_.cluster_k / cluster_k, 1);
      if (solution.split == 1 && origin_.split > 1)
        solution.storer = solution.producers > 0 ? Storer::tma : Storer::threads;
      add_rearranged("cluster", solution);
    }

    for (const Storer storer : {Storer::tma, Storer::threads, Storer::workspace}) {
      if (storer == origin_.storer) continue;
      Solution solution = origin_;
      solution.storer = storer;
      for (const int split : storer == Storer::workspace ? splits : std::set{1}) {
        solution.split = split;
        add_rearranged(split == origin_.split ? "d" : "split", solution);
      }
    }
  }

  Neighbourhood& neighbours_;
  const Solution& origin_;
  const Contraction arranged_;
  const Atom atom_;
  const int room_bytes_;  // of shared memory
};

}  // namespace

void vary_tiled(Neighbourhood& neighbours) { TiledVariations(neighbours).add_all(); }

}  // namespace gemmsmith
