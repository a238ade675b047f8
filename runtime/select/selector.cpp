#include "runtime/select/selector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "generator/support/hash.hpp"
#include "runtime/library/builtin.hpp"
#include "runtime/library/problem_text.hpp"
#include "runtime/select/catalogue.hpp"

namespace gemmsmith {
namespace {

// Distances are those of `Catalogue::Match`.
constexpr float close_distance = 2;
constexpr float max_distance = 5;
constexpr std::size_t most_neighbours = 16;

/// A factor on a prediction: a measurement nearby is worth more than the model alone. The built-in set counts as being
/// at no distance and the generator's candidates at the most, so a compile has to gain 3%.
constexpr double penalty_at(float distance) { return 1 + 0.006 * distance; }

/// What is built in and takes no longer than this is mostly launch, which no other kernel would shorten.
constexpr double launch_us = 3;

double measured_us(const IndexLine& line) { return line.measured() ? parse_number<double>(line.time_us) : 0; }

/// What an entry's time suggests for another size, whether arithmetic or memory bounds it.
double rescaled_us(const IndexLine& line, const Size& size) {
  const auto work_of = [](const Size& s) {
    const auto real = [](i64 extent) { return static_cast<double>(std::max<i64>(extent, 1)); };
    const double m = real(s.m), n = real(s.n), k = real(s.k);  // NOLINT(readability-isolate-declaration)
    return std::pair(real(s.batch) * m * n * k, real(s.batch) * (m * k + n * k + m * n));
  };
  const auto [products, elements] = work_of(size);
  const auto [tuned_products, tuned_elements] = work_of(line.size);
  return launch_us +
         std::max(measured_us(line) - launch_us, 0.0) * std::max(products / tuned_products, elements / tuned_elements);
}

/// For a problem that general kernels do not take: the solutions that are built in for its kind of operation, whose
/// kernels may or may not be this very problem's, and the plain one where it is not much slower.
std::vector<BuiltinChoice> operation_choices(const Contraction& canonical, const Conditions& conditions,
                                             const Target& target) {
  constexpr double tolerable_us = 20;
  std::vector<BuiltinChoice> choices;
  for (const Solution& solution : builtin_operations(target.arch, operation_of(canonical))) {
    if (const auto prediction = predict(canonical, solution, conditions, target))
      choices.push_back({solution, *prediction});
  }
  const std::optional<Prediction> plain = predict(canonical, {}, conditions, target);
  if (plain && (plain->us < tolerable_us || canonical.is_empty())) choices.push_back({{}, *plain});
  return choices;
}

std::vector<BuiltinChoice> choices_built_in(const Contraction& canonical, const Conditions& conditions,
                                            const Target& target, bool all) {
  return canonical.usual ? builtin_choices(canonical, conditions, target, all)
                         : operation_choices(canonical, conditions, target);
}

}  // namespace

std::vector<RankedCandidate> builtin_candidates(const Problem& problem, const Conditions& conditions,
                                                const Target& target, bool all) {
  const Contraction canonical = canonical_form(problem, conditions);
  std::vector<RankedCandidate> ranked;
  const Conditions modest = with_modest_workspace(conditions, canonical);
  for (const auto& [solution, prediction] : choices_built_in(canonical, modest, target, all)) {
    ranked.push_back({{to_string(solution), prediction.us, prediction.workspace_bytes}, "the built-in set"});
  }
  std::ranges::stable_sort(ranked, {}, [](const RankedCandidate& each) { return each.candidate.predicted_us; });
  return ranked;
}

struct Selector::Source {
  Source(std::string name, std::string index, const std::string& origin, const Audience& audience)
      : name(std::move(name)), text(std::move(index)), catalogue(text, origin, audience.platform, audience.model) {}

  std::string name;
  std::string text;
  Catalogue catalogue;
};

/// One problem's options.
class Selector::Query {
 public:
  struct Option {
    enum Kind { exact, unfused, borrowed, builtin, generated };

    Kind kind;
    Solution solution;
    Prediction prediction;  // none for the first two kinds
    double score = 0;       // the lowest is taken
    const Source* source = nullptr;
    const IndexLine* line = nullptr;
    float distance = 0;
  };

  Query(const Selector& selector, const Problem& problem, const Conditions& conditions, const Reach& reach)
      : target_(selector.audience_.target),
        problem_(problem),
        conditions_(conditions),
        reach_(reach),
        canonical_(canonical_form(problem, conditions)),
        modest_(with_modest_workspace(conditions, canonical_)),
        size_(size_of(canonical_)),
        // The table has no code.
        sources_{selector.library_.get(), reach.limit == Reach::library ? nullptr : selector.table()} {}

  [[nodiscard]] const Reach& reach() const { return reach_; }

  /// All of the query that decides the result of a search.
  [[nodiscard]] std::string key() const {
    std::string key = exact_key(canonical_, problem_.compute);
    const auto add = [&](i64 number) { key.append(reinterpret_cast<const char*>(&number), sizeof number); };
    add(conditions_.workspace_limit_bytes);
    add((conditions_.expect_beta ? 1 : 0) + (reach_.builtin ? 2 : 0));
    for (const Storage& storage : canonical_.operands) add(storage.alignment_bytes);
    return key;
  }

  /// Entries for this very problem, and then those for the same problem without its epilogue.
  void add_exact() {
    if (sources_ == decltype(sources_){}) return;
    add_entries(Option::exact, canonical_);
    if (canonical_.source || (canonical_.fusion == Fusion{} && canonical_.usual)) return;
    const Problem bare{.extents = problem_.extents,
                       .tensors = problem_.tensors,
                       .compute = problem_.compute,
                       .pointer_batch = problem_.pointer_batch};
    const Contraction unfused = canonical_form(bare, conditions_);
    // A bias may keep modes apart that would else fold, and a solution's sides would then mean other tiles.
    if (unfused.modes.size() == canonical_.modes.size()) add_entries(Option::unfused, unfused);
  }

  void add_builtin(bool all) {
    if (!reach_.builtin) return;
    std::vector<BuiltinChoice> choices = choices_built_in(canonical_, modest_, target_, all);
    options_.reserve(options_.size() + choices.size());
    for (BuiltinChoice& choice : choices)
      add({Option::builtin, std::move(choice.solution), choice.prediction, choice.prediction.us});
  }

  void add_neighbours() {
    std::set<const Solution*> seen;
    for (const Source* source : sources_) {
      if (source == nullptr) continue;
      const std::string problem_class = class_of(canonical_, problem_.compute);
      for (const auto& match : source->catalogue.neighbours(size_, problem_class, most_neighbours, max_distance)) {
        if (seen.insert(source->catalogue.solution_of(*match.line)).second)
          borrow(*source, *match.line, match.distance);
      }
    }
  }

  /// Every solution in the library, for want of anything better.
  void add_stored() {
    if (sources_[0] == nullptr) return;
    for (const IndexLine* line : sources_[0]->catalogue.distinct_solutions()) borrow(*sources_[0], *line, max_distance);
  }

  /// The set's prices and the generator's model differ by more than a compile has to gain. So a built-in kernel that
  /// the model knows, as it stands, is not believed to be quicker than the model says.
  void reprice_builtin() {
    for (Option& option : options_) {
      Solution twin = option.solution;
      twin.general = General::no;
      if (option.kind != Option::builtin || twin.producers == 0 || std::ranges::any_of(twin.loaders, packs)) continue;
      if (const std::optional<Prediction> prediction = predict(canonical_, twin, modest_, target_))
        option.score = option.prediction.us = std::max(option.score, prediction->us);
    }
    std::ranges::stable_sort(options_, {}, &Option::score);
  }

  void add_search() {
    reprice_builtin();
    for (const Candidate& candidate : rank_candidates(canonical_, conditions_, target_)) {
      Solution solution = parse_solution(candidate.solution);
      // Without built-in kernels, the plain one is all that needs no compiling.
      const double saved_us = solution.family == Family::plain && !reach_.builtin ? worthwhile_gain_us : 0;
      const double score = (candidate.predicted_us - saved_us) * penalty_at(max_distance);
      add({Option::generated, std::move(solution), {candidate.predicted_us, candidate.workspace_bytes}, score});
    }
  }

  /// Whether a search could hardly better the best so far.
  [[nodiscard]] bool is_settled() const {
    constexpr double tolerated_slowdown = 1.05;  // of a neighbour's solution, against what its measurement suggests
    if (options_.empty()) return false;
    const Option& best = options_[0];
    if (best.kind == Option::builtin) return best.prediction.us <= launch_us;
    return best.source == sources_[0] && best.distance <= close_distance &&
           best.prediction.us <= tolerated_slowdown * rescaled_us(*best.line, size_);
  }

  /// The best option that can run and is within reach. Those before it are dropped.
  std::optional<Selection> take() {
    for (; !options_.empty(); options_.erase(options_.begin())) {
      const Option& option = options_[0];
      const bool at_hand = option.kind == Option::builtin && canonical_.usual;
      if (std::optional<Program> program = program_of(option.solution, at_hand))
        return Selection{text_of(option), reason_for(option), option.prediction.us, at_hand, std::move(*program)};
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_options() const { return !options_.empty(); }

  /// Why no solution runs the problem, in the words of those that ask the least.
  [[nodiscard]] std::string obstacles() const {
    const bool suits_plain = !problem_.structure.members && !problem_.structure.triangular;
    std::set<Refusal> refusals;
    for (const Solution& solution :
         suits_plain ? std::vector<Solution>(1) : builtin_operations(target_.arch, operation_of(canonical_))) {
      Program program;
      refusals.insert(make_program(canonical_, solution, conditions_, target_, program));
    }
    refusals.erase("");
    return fmt::to_string(fmt::join(refusals, "; "));
  }

  /// A remembered choice with its program, if it is within reach.
  [[nodiscard]] std::optional<Selection> revived(std::optional<Selection> known) const {
    std::optional<Program> program = known ? program_of(parse_solution(known->solution), known->builtin) : std::nullopt;
    if (!program) return std::nullopt;
    known->program = std::move(*program);
    return known;
  }

  [[nodiscard]] std::optional<Program> program_of(const Solution& solution, bool at_hand = false) const {
    Program program;
    if (!make_program(canonical_, solution, conditions_, target_, program).empty()) return std::nullopt;
    if (!at_hand && reach_.limit != Reach::compiler && !reach_.available(program)) return std::nullopt;
    return program;
  }

  [[nodiscard]] std::vector<RankedCandidate> ranked() const {
    std::vector<RankedCandidate> ranked;
    std::set<std::string> seen;
    for (const Option& option : options_) {
      const std::optional<Prediction> prediction = option.kind <= Option::unfused
                                                       ? predict(canonical_, option.solution, conditions_, target_)
                                                       : option.prediction;
      // A list of what is built in or in the library leaves out what a plan could not have.
      if (reach_.limit == Reach::library && (option.kind != Option::builtin || !canonical_.usual) &&
          !program_of(option.solution))
        continue;
      if (!prediction || !seen.insert(text_of(option)).second) continue;
      ranked.push_back({{text_of(option), prediction->us, prediction->workspace_bytes},
                        origin_of(option),
                        option.kind == Option::exact ? measured_us(*option.line) : 0});
    }
    return ranked;
  }

 private:
  void add(Option&& option) {
    options_.insert(std::ranges::upper_bound(options_, option.score, {}, &Option::score), std::move(option));
  }

  void add_entries(Option::Kind kind, const Contraction& canonical) {
    for (const Source* source : sources_) {
      if (source == nullptr) continue;
      const std::string key = exact_key(canonical, problem_.compute);
      for (const IndexLine* line : source->catalogue.exact(size_of(canonical), key, conditions_.expect_beta)) {
        if (const Solution* solution = source->catalogue.solution_of(*line))
          add({kind, *solution, {}, -std::numeric_limits<double>::infinity(), source, line});
      }
    }
  }

  /// Adds another problem's solution, with its own split and with one for this size.
  void borrow(const Source& source, const IndexLine& line, float distance) {
    const Solution* const tuned = source.catalogue.solution_of(line);
    if (tuned == nullptr) return;
    Solution solution = *tuned;
    for (const int split : std::set{tuned->split, adapted_split(canonical_, *tuned, line.size.outputs(), target_)}) {
      solution.split = split;
      if (const std::optional<Prediction> prediction = predict(canonical_, solution, modest_, target_))
        add({Option::borrowed, solution, *prediction, prediction->us * penalty_at(distance), &source, &line, distance});
    }
  }

  /// An entry keeps its own spelling.
  static std::string text_of(const Option& option) {
    return option.kind <= Option::unfused ? std::string(option.line->solution) : to_string(option.solution);
  }

  static std::string origin_of(const Option& option) {
    if (option.line == nullptr) return option.kind == Option::builtin ? "the built-in set" : "the generator";
    if (option.kind == Option::exact) return option.source->name;
    if (option.kind == Option::unfused) return option.source->name + ", without the epilogue";
    const Size& size = option.line->size;
    return fmt::format("{}x{}x{}x{} in {}", size.m, size.n, size.k, size.batch, option.source->name);
  }

  static std::string reason_for(const Option& option) {
    switch (option.kind) {
      case Option::exact:
        if (!option.line->measured()) return option.source->name + " has it for this problem, not measured";
        return fmt::format("{} has it tuned for this problem: {} us on {}", option.source->name, option.line->time_us,
                           option.line->model);
      case Option::unfused: return option.source->name + " has it for this problem without its epilogue";
      case Option::borrowed: return "it serves " + origin_of(option) + ", and ranks first";
      case Option::builtin: return "it is built in, and ranks first";
      default:
        return option.solution.family == Family::plain ? "no other is predicted to gain enough to be worth compiling"
                                                       : "it has the shortest predicted time";
    }
  }

  const Target& target_;
  const Problem& problem_;
  const Conditions& conditions_;
  const Reach& reach_;
  Contraction canonical_;
  Conditions modest_;
  Size size_;
  std::array<const Source*, 2> sources_;  // the library and the table, or null
  std::vector<Option> options_;           // by score
};

Selector::Selector(Audience audience, const std::string& library, std::string_view table, DiskCache disk)
    : audience_(std::move(audience)), table_text_(table), choices_(std::move(disk)) {
  if (!library.empty())
    library_ = std::make_unique<Source>("the library", read_index(library), index_path(library), audience_);
}

Selector::~Selector() = default;

bool Selector::library_has_builtin() const { return library_ && library_->catalogue.has_builtin(); }

const Selector::Source* Selector::table() const {
  std::call_once(table_read_, [this] {
    const std::string name = "the shipped table";
    if (!table_text_.empty()) table_ = std::make_unique<Source>(name, std::string(table_text_), name, audience_);
  });
  return table_.get();
}

std::string Selector::key_of(const Query& query) const {
  std::call_once(context_made_, [this] {
    // The rest of a target follows from its architecture.
    const Target& target = audience_.target;
    context_ = digest_of(fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {}\n{}", generator_stamp(),
                                     hash_of(library_ ? library_->text : std::string_view()), hash_of(table_text_),
                                     target.sm_count, target.shared_bytes, target.l2_bytes, target.memory_bytes_per_us,
                                     target.clocks_per_us, target.f16_rate, target.f32_rate, target.f64_rate,
                                     audience_.platform, audience_.model, costs_text(*target.costs)));
  });
  return context_ + query.key();
}

std::optional<Selection> Selector::without_search(Query& query) const {
  const Reach& reach = query.reach();
  query.add_exact();
  if (std::optional<Selection> selection = query.take()) return selection;
  if (reach.limit != Reach::library) {
    if (std::optional<Selection> selection = query.revived(choices_.find(key_of(query)))) return selection;
  }
  query.add_builtin(/*all=*/false);
  query.add_neighbours();
  return query.is_settled() || (reach.builtin && reach.limit != Reach::compiler) ? query.take() : std::nullopt;
}

Selection Selector::by_search(Query& query) const {
  const bool may_compile = query.reach().limit == Reach::compiler;
  if (!may_compile) query.add_stored();
  query.add_search();
  const bool compiling_may_help = !may_compile && query.has_options();
  std::optional<Selection> selection = query.take();
  if (!selection && !compiling_may_help)
    throw Error(ErrorKind::unsupported, "no solution can run this problem: " + query.obstacles());
  if (!selection) {
    throw Error(ErrorKind::compiler_failure,
                "no kernel for this problem is in a library or the cache, and GEMMSMITH_JIT=0 forbids compiling one; "
                "'gemmsmith generate' builds a library, or rebuilds one of another version");
  }
  if (may_compile) choices_.store(key_of(query), *selection);
  return std::move(*selection);
}

Selection Selector::select(const Problem& problem, const Conditions& conditions, const Reach& reach) const {
  Query query(*this, problem, conditions, reach);
  const bool pins = reach.limit == Reach::cache;
  std::optional<Selection> selection = pins ? query.revived(choices_.find_pinned(key_of(query))) : std::nullopt;
  if (selection) return std::move(*selection);
  selection = without_search(query);
  if (!selection) selection = by_search(query);
  if (pins) choices_.pin(key_of(query), *selection);
  return std::move(*selection);
}

std::optional<Selection> Selector::recall(const Problem& problem, const Conditions& conditions,
                                          const Reach& reach) const {
  Query query(*this, problem, conditions, reach);
  return without_search(query);
}

std::vector<RankedCandidate> Selector::candidates(const Problem& problem, const Conditions& conditions,
                                                  const Reach& reach) const {
  Query query(*this, problem, conditions, reach);
  query.add_exact();
  query.add_builtin(/*all=*/reach.limit == Reach::library);
  query.add_neighbours();
  if (reach.limit != Reach::library) query.add_search();
  return query.ranked();
}

double Selector::tuned_us(const Problem& problem, const Conditions& conditions) const {
  const Reach reach{.limit = Reach::library, .available = [](const Program&) { return true; }};
  Query query(*this, problem, conditions, reach);
  query.add_exact();
  const std::vector<RankedCandidate> usable = query.ranked();
  return usable.empty() ? 0 : usable[0].measured_us;
}

}  // namespace gemmsmith
