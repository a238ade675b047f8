#include "runtime/library/catalogue.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_set>

#include "generator/model/error.hpp"

namespace gemmsmith {
namespace {

/// What counts as distance in an entry that was tuned on another model.
constexpr float foreign_distance = 0.25F;

constexpr int no_class = -1;

float log_of(i64 extent) { return extent <= 1 ? 0 : std::log2(static_cast<float>(extent)); }

std::array<float, 4> logs_of(const Size& size) {
  return {log_of(size.m), log_of(size.n), log_of(size.k), log_of(size.batch)};
}

/// It does not depend on how the canonical form groups the outputs, so an exact entry is found by any version.
float log_work_of(const Size& size) { return log_of(size.outputs()) + log_of(size.k); }

}  // namespace

Catalogue::Catalogue(std::string_view text, std::string origin, std::string_view platform, std::string_view model)
    : origin_(std::move(origin)), lines_(split_index(text, origin_)) {
  points_.reserve(lines_.size());
  for (int i = 0; i < std::ssize(lines_); ++i) {
    const IndexLine& line = lines_[i];
    if (!serves(line.platform, platform)) continue;
    const int class_number =
        line.measured() ? class_numbers_.try_emplace(line.problem_class, i).first->second : no_class;
    const int foreignness = line.platform != platform ? 2 : static_cast<int>(line.model != model);
    points_.push_back({log_work_of(line.size), logs_of(line.size), class_number, i, foreignness});
  }
  std::ranges::stable_sort(points_, {}, &Point::log_work);
}

std::vector<const IndexLine*> Catalogue::exact(const Size& size, const std::string& key, bool expect_beta) const {
  std::vector<std::tuple<bool, int, bool, const IndexLine*>> ranked;
  for (const Point& point : std::ranges::equal_range(points_, log_work_of(size), {}, &Point::log_work)) {
    const IndexLine& line = lines_[point.line];
    if (line.size.k != size.k || line.size.outputs() != size.outputs()) continue;
    if (const Key& own = key_of(point.line); own.bytes == key) {
      ranked.emplace_back(!line.measured(), point.foreignness, own.expect_beta != expect_beta, &line);
    }
  }
  std::ranges::sort(ranked);
  std::vector<const IndexLine*> found(ranked.size());
  std::ranges::transform(ranked, found.begin(), [](const auto& each) { return std::get<const IndexLine*>(each); });
  return found;
}

std::vector<Catalogue::Match> Catalogue::neighbours(const Size& size, std::string_view problem_class, std::size_t count,
                                                    float max_distance) const {
  const auto known = class_numbers_.find(problem_class);
  if (known == class_numbers_.end()) return {};
  const int class_number = known->second;
  const float log_work = log_work_of(size);
  const std::array<float, 4> logs = logs_of(size);

  std::vector<Match> nearest;
  nearest.reserve(count + 1);
  const auto visit = [&](const Point& point) {
    if (std::abs(point.log_work - log_work) > max_distance) return false;
    if (point.class_number != class_number) return true;
    float distance = point.foreignness > 0 ? foreign_distance : 0;
    for (std::size_t i = 0; i < logs.size(); ++i) distance += std::abs(point.log_size[i] - logs[i]);
    if (distance > max_distance) return true;
    nearest.insert(std::ranges::upper_bound(nearest, distance, {}, &Match::distance), {&lines_[point.line], distance});
    if (nearest.size() > count) nearest.pop_back();
    if (nearest.size() == count) max_distance = nearest.back().distance;
    return true;
  };
  auto above = std::ranges::lower_bound(points_, log_work, {}, &Point::log_work);
  auto below = std::make_reverse_iterator(above);
  for (bool up = true, down = true; up || down;) {
    up = up && above != points_.end() && visit(*above++);
    down = down && below != points_.rend() && visit(*below++);
  }
  return nearest;
}

std::vector<const IndexLine*> Catalogue::distinct_solutions() const {
  std::unordered_set<std::string_view> seen;
  std::vector<const IndexLine*> found;
  for (const Point& point : points_) {
    if (seen.insert(lines_[point.line].solution).second) found.push_back(&lines_[point.line]);
  }
  return found;
}

const Solution* Catalogue::solution_of(const IndexLine& line) const {
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = solutions_.try_emplace(line.solution);
  try {
    if (is_new) place->second = parse_solution(line.solution);
  } catch (const Error&) {
    return nullptr;
  }
  return place->second ? &*place->second : nullptr;
}

const Catalogue::Key& Catalogue::key_of(int line) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = keys_.find(line); known != keys_.end()) return known->second;
  const LibraryEntry entry = parse_entry(lines_[line], origin_);
  return keys_[line] = {exact_key(canonical_form(entry.problem, entry.conditions), entry.problem.compute),
                        entry.conditions.expect_beta};
}

}  // namespace gemmsmith
