// A library's index as selection sees it: the entries that serve one device, found by problem or by nearness.
//
// Entries are sorted by their amount of work. Two sizes are at least as far apart as their amounts of work, so the
// search for neighbours walks outwards from its own place and soon stops.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "generator/solution.hpp"
#include "runtime/library/index.hpp"

namespace gemmsmith {

class Catalogue {
 public:
  struct Match {
    const IndexLine* line = nullptr;
    float distance = 0;  // the doublings and halvings of m, n, k and batch that lead from one size to the other
  };

  /// `text` must outlive the catalogue. Throws as `split_index` does.
  Catalogue(std::string_view text, std::string origin, std::string_view platform, std::string_view model);

  /// The entries for this very problem, the most fitting first.
  std::vector<const IndexLine*> exact(const Size& size, const std::string& key, bool expect_beta) const;

  /// Up to `count` measured entries of the class, the nearest first.
  std::vector<Match> neighbours(const Size& size, std::string_view problem_class, std::size_t count,
                                float max_distance) const;

  /// One entry for each distinct solution.
  std::vector<const IndexLine*> distinct_solutions() const;

  /// Null if this version cannot read it.
  const Solution* solution_of(const IndexLine& line) const;

 private:
  struct Point {
    float log_work = 0;
    std::array<float, 4> log_size{};
    int class_number = 0;
    int line = 0;
    int foreignness = 0;  // 0 for this device's model, 1 for another, 2 for the GPU that this device emulates
  };

  struct Key {
    std::string bytes;
    bool expect_beta = false;
  };

  const Key& key_of(int line) const;

  std::string origin_;
  std::vector<IndexLine> lines_;
  std::vector<Point> points_;
  std::unordered_map<std::string_view, int> class_numbers_;

  // What is parsed only when needed.
  mutable std::mutex mutex_;
  mutable std::unordered_map<int, Key> keys_;
  mutable std::unordered_map<std::string_view, std::optional<Solution>> solutions_;
};

}  // namespace gemmsmith
