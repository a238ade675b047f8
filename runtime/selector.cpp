#include "runtime/selector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "generator/given.hpp"
#include "runtime/library/catalogue.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith {
namespace {

// Distances are those of `Catalogue::Match`.
constexpr float close_distance = 2;
constexpr float max_distance = 5;
constexpr std::size_t most_neighbours = 8;
constexpr std::size_t most_borrowed_solutions = 4;

/// A measurement nearby is worth more than a prediction, so a prediction is raised by this share for each unit of
/// distance. The generator's candidates count as being at `max_distance`.
constexpr double doubt_per_distance = 0.006;

/// A close neighbour's solution that is predicted this much slower than its measurement suggests fits the size badly.
constexpr double tolerated_slowdown = 1.05;
constexpr double launch_us = 3;

constexpr std::size_t most_remembered = 1 << 14;

/// What a time measured at one size suggests for another, whether arithmetic or memory bounds it.
double scaled_us(double us, const Size& from, const Size& to) {
  const auto costs = [](const Size& size) {
    const auto real = [](i64 extent) { return static_cast<double>(std::max<i64>(extent, 1)); };
    const double m = real(size.m), n = real(size.n), k = real(size.k), batch = real(size.batch);
    return std::pair(batch * m * n * k, batch * (m * k + n * k + m * n));
  };
  const double growth = std::max(costs(to).first / costs(from).first, costs(to).second / costs(from).second);
  return launch_us + std::max(us - launch_us, 0.0) * growth;
}

double measured_us(const IndexLine& line) { return line.measured() ? parse_number<double>(line.time_us) : 0; }

}  // namespace

struct Selector::Source {
  /// Takes the index from `fixed_text` if it has any, else from the folder.
  Source(const std::string& folder, std::string_view fixed_text, const Audience& audience)
      : name(fixed_text.empty() ? "the library" : "the shipped table"),
        text(fixed_text.empty() ? read_index(folder) : ""),
        catalogue(fixed_text.empty() ? text : fixed_text, fixed_text.empty() ? index_path(folder) : name,
                  audience.platform, audience.model) {}

  std::string name;
  std::string text;
  Catalogue catalogue;
};

/// One problem's way through the steps.
class Selector::Query {
 public:
  struct Option {
    enum class Kind { exact, unfused, neighbour, stored, generated };
    Kind kind = Kind::generated;
    const Source* source = nullptr;
    const IndexLine* line = nullptr;
    const Solution* parsed = nullptr;  // the line's, as it was tuned
    int split = 1;                     // adapted to this size
    float distance = max_distance;
    Candidate candidate;  // a line's solution is only put into words when needed

    [[nodiscard]] double score() const { return candidate.predicted_us * (1 + doubt_per_distance * distance); }
  };
  using Options = std::vector<Option>;

  Query(const Selector& selector, const Problem& problem, const Conditions& conditions)
      : sources_(selector.sources()),
        target_(selector.audience_.target),
        problem_(problem),
        conditions_(conditions),
        canonical_(canonical_form(problem, conditions)),
        modest_(with_modest_workspace(conditions, canonical_)),
        size_(size_of(canonical_)),
        key_(exact_key(canonical_, problem.compute)) {}

  /// All that decides the choice.
  [[nodiscard]] std::string memory_key() const {
    std::string key = fmt::format("{} {} ", modest_.workspace_limit_bytes, conditions_.expect_beta);
    for (const Storage& storage : canonical_.operands) key += fmt::format("{} ", storage.alignment_bytes);
    return key + key_;
  }

  /// Entries for this very problem, and then those for the same problem without its epilogue.
  [[nodiscard]] Options exact() const {
    Options options;
    const auto add = [&](Option::Kind kind, const Size& size, const std::string& key) {
      for (const auto& source : sources_) {
        for (const IndexLine* line : source->catalogue.exact(size, key, conditions_.expect_beta)) {
          const Solution* solution = source->catalogue.solution_of(*line);
          if (solution != nullptr) options.push_back({kind, source.get(), line, solution, solution->split});
        }
      }
    };
    add(Option::Kind::exact, size_, key_);
    if (canonical_.fusion == Fusion{}) return options;
    const Problem bare{.extents = problem_.extents,
                       .tensors = problem_.tensors,
                       .compute = problem_.compute,
                       .pointer_batch = problem_.pointer_batch};
    const Contraction unfused = canonical_form(bare, conditions_);
    // A bias may keep modes apart that would else fold, and a solution's sides would then mean other tiles.
    if (unfused.modes.size() == canonical_.modes.size())
      add(Option::Kind::unfused, size_of(unfused), exact_key(unfused, bare.compute));
    return options;
  }

  /// The best first.
  [[nodiscard]] Options neighbours() const {
    const std::string problem_class = class_of(canonical_, problem_.compute);
    Options nearest;
    for (const auto& source : sources_) {
      for (const auto& [line, distance] :
           source->catalogue.neighbours(size_, problem_class, most_neighbours, max_distance)) {
        nearest.push_back(
            {.kind = Option::Kind::neighbour, .source = source.get(), .line = line, .distance = distance});
      }
    }
    if (sources_.size() > 1) std::ranges::stable_sort(nearest, {}, &Option::distance);

    Options options;
    std::size_t borrowed = 0;
    for (auto each = nearest.begin(); each != nearest.end() && borrowed < most_borrowed_solutions; ++each) {
      const auto repeats = [&](const Option& other) { return other.line->solution == each->line->solution; };
      if (std::none_of(nearest.begin(), each, repeats) && borrow(*each, options)) ++borrowed;
    }
    std::ranges::stable_sort(options, {}, &Option::score);
    return options;
  }

  /// Whether the best of the neighbours makes the generator's search needless.
  [[nodiscard]] bool suffices(const Option& best) const {
    return best.distance <= close_distance &&
           best.candidate.predicted_us <=
               tolerated_slowdown * scaled_us(measured_us(*best.line), best.line->size, size_);
  }

  /// Joins the generator's candidates to the neighbours' and, if asked, every solution in the library that fits.
  [[nodiscard]] Options widen(Options options, bool with_all_stored) const {
    if (with_all_stored && !sources_.empty() && !sources_[0]->text.empty()) {
      for (const IndexLine* line : sources_[0]->catalogue.distinct_solutions()) {
        borrow({.kind = Option::Kind::stored, .source = sources_[0].get(), .line = line}, options);
      }
      std::ranges::stable_sort(options, {}, &Option::score);
    }
    // The generator's own order is kept, since it puts the plain kernel ahead of those that barely beat it.
    Options all;
    auto next = options.begin();
    for (Candidate& candidate : rank_candidates(problem_, conditions_, target_)) {
      Option generated{.candidate = std::move(candidate)};
      while (next != options.end() && next->score() <= generated.score()) all.push_back(*next++);
      all.push_back(std::move(generated));
    }
    all.insert(all.end(), next, options.end());
    return all;
  }

  [[nodiscard]] std::optional<Selection> take(const Option& option, const Available& available) const {
    Selection selection;
    if (!make_program(canonical_, solution_of(option), conditions_, target_, selection.program).empty() ||
        (available && !available(selection.program))) {
      return std::nullopt;
    }
    selection.solution = text_of(option);
    selection.reason = reason_for(option);
    if (available && option.kind != Option::Kind::exact) selection.reason += ", of those compiled (GEMMSMITH_JIT=0)";
    return selection;
  }

  [[nodiscard]] std::optional<RankedCandidate> describe(const Option& option) const {
    RankedCandidate ranked{option.candidate, origin_of(option)};
    ranked.candidate.solution = text_of(option);
    if (option.kind != Option::Kind::exact && option.kind != Option::Kind::unfused) return ranked;
    const std::optional<Prediction> prediction = predict(canonical_, *option.parsed, conditions_, target_);
    if (!prediction) return std::nullopt;
    ranked.candidate.predicted_us = prediction->us;
    ranked.candidate.workspace_bytes = prediction->workspace_bytes;
    if (option.kind == Option::Kind::exact) ranked.measured_us = measured_us(*option.line);
    return ranked;
  }

 private:
  /// Adds another problem's solution, with its own split and with one for this size. Says whether either can run.
  bool borrow(Option option, Options& options) const {
    option.parsed = option.source->catalogue.solution_of(*option.line);
    if (option.parsed == nullptr) return false;
    const std::size_t before = options.size();
    const auto add = [&](const Solution& solution) {
      const std::optional<Prediction> prediction = predict(canonical_, solution, modest_, target_);
      if (!prediction) return;
      option.split = solution.split;
      option.candidate = {.predicted_us = prediction->us, .workspace_bytes = prediction->workspace_bytes};
      options.push_back(option);
    };
    add(*option.parsed);
    option.split = adapted_split(canonical_, *option.parsed, option.line->size.outputs(), target_);
    if (option.split != option.parsed->split) add(solution_of(option));
    return options.size() > before;
  }

  static Solution solution_of(const Option& option) {
    if (option.line == nullptr) return parse_solution(option.candidate.solution);
    Solution solution = *option.parsed;
    solution.split = option.split;
    return solution;
  }

  static std::string text_of(const Option& option) {
    if (option.line == nullptr) return option.candidate.solution;
    return option.split == option.parsed->split ? std::string(option.line->solution) : to_string(solution_of(option));
  }

  static std::string origin_of(const Option& option) {
    if (option.line == nullptr) return "the generator";
    if (option.kind == Option::Kind::exact) return option.source->name;
    if (option.kind == Option::Kind::unfused) return option.source->name + ", without the epilogue";
    const Size& size = option.line->size;
    return fmt::format("{}x{}x{}x{} in {}", size.m, size.n, size.k, size.batch, option.source->name);
  }

  static std::string reason_for(const Option& option) {
    switch (option.kind) {
      case Option::Kind::exact:
        if (!option.line->measured()) return option.source->name + " has it for this problem, not measured";
        return fmt::format("{} has it tuned for this problem: {} us on {}", option.source->name, option.line->time_us,
                           option.line->model);
      case Option::Kind::unfused: return option.source->name + " has it for this problem without its epilogue";
      case Option::Kind::neighbour: return "it was tuned for the neighbour " + origin_of(option) + ", and ranks first";
      case Option::Kind::stored: return "it serves " + origin_of(option) + ", and ranks first";
      default: return "it has the shortest predicted time";
    }
  }

  const std::vector<std::unique_ptr<Source>>& sources_;
  const Target& target_;
  const Problem& problem_;
  const Conditions& conditions_;
  Contraction canonical_;
  Conditions modest_;
  Size size_;
  std::string key_;
};

Selector::Selector(Audience audience, const std::string& library, std::string_view table)
    : audience_(std::move(audience)), table_(table) {
  if (!library.empty()) sources_.push_back(std::make_unique<Source>(library, "", audience_));
}

Selector::~Selector() = default;

const std::vector<std::unique_ptr<Selector::Source>>& Selector::sources() const {
  std::call_once(table_read_, [this] {
    if (!table_.empty()) sources_.push_back(std::make_unique<Source>("", table_, audience_));
  });
  return sources_;
}

Selection Selector::select(const Problem& problem, const Conditions& conditions, const Available& available) const {
  const Query query(*this, problem, conditions);
  for (const Query::Option& option : query.exact()) {
    if (std::optional<Selection> selection = query.take(option, available)) return std::move(*selection);
  }
  Query::Options options = query.neighbours();
  if (!options.empty() && query.suffices(options[0])) {
    if (std::optional<Selection> selection = query.take(options[0], available)) return std::move(*selection);
  }

  const std::string key = query.memory_key();
  std::unique_lock lock(mutex_);
  if (const auto found = remembered_.find(key); found != remembered_.end()) {
    Selection selection = found->second;
    lock.unlock();
    selection.program = generate(problem, conditions, audience_.target, selection.solution);
    return selection;
  }
  lock.unlock();

  for (const Query::Option& option : query.widen(std::move(options), available != nullptr)) {
    std::optional<Selection> selection = query.take(option, available);
    if (!selection) continue;
    lock.lock();
    if (remembered_.size() == most_remembered) remembered_.clear();
    remembered_[key] = {selection->solution, selection->reason};
    return std::move(*selection);
  }
  throw Error(ErrorKind::compiler_failure,
              "no kernel for this problem is in a library or the cache, and GEMMSMITH_JIT=0 forbids compiling one; "
              "'gemmsmith generate' builds a library, or rebuilds one of another version");
}

std::vector<RankedCandidate> Selector::candidates(const Problem& problem, const Conditions& conditions) const {
  const Query query(*this, problem, conditions);
  std::vector<RankedCandidate> ranked;
  std::set<std::string> seen;
  for (const Query::Options& options : {query.exact(), query.widen(query.neighbours(), false)}) {
    for (const Query::Option& option : options) {
      std::optional<RankedCandidate> described = query.describe(option);
      if (described && seen.insert(described->candidate.solution).second) ranked.push_back(std::move(*described));
    }
  }
  return ranked;
}

}  // namespace gemmsmith
