#include "runtime/select/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/library/builtin.hpp"
#include "runtime/library/problem_text.hpp"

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

Query::Query(const Target& target, std::array<const Source*, 2> sources, const Problem& problem,
             const Conditions& conditions, const Reach& reach)
    : target_(target),
      problem_(problem),
      conditions_(conditions),
      reach_(reach),
      canonical_(canonical_form(problem, conditions)),
      modest_(with_modest_workspace(conditions, canonical_)),
      size_(size_of(canonical_)),
      sources_(sources) {}

std::string Query::key() const {
  std::string key = exact_key(canonical_, problem_.compute);
  const auto add = [&](i64 number) { key.append(reinterpret_cast<const char*>(&number), sizeof number); };
  add(conditions_.workspace_limit_bytes);
  add((conditions_.expect_beta ? 1 : 0) + (reach_.builtin ? 2 : 0));
  for (const Storage& storage : canonical_.operands) add(storage.alignment_bytes);
  return key;
}

void Query::add_exact() {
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

void Query::add_builtin(bool all) {
  if (!reach_.builtin) return;
  std::vector<BuiltinChoice> choices = choices_built_in(canonical_, modest_, target_, all);
  options_.reserve(options_.size() + choices.size());
  for (BuiltinChoice& choice : choices)
    add({Option::builtin, std::move(choice.solution), choice.prediction, choice.prediction.us});
}

void Query::add_neighbours() {
  std::set<const Solution*> seen;
  for (const Source* source : sources_) {
    if (source == nullptr) continue;
    const std::string problem_class = class_of(canonical_, problem_.compute);
    for (const auto& match : source->catalogue.neighbours(size_, problem_class, most_neighbours, max_distance)) {
      if (seen.insert(source->catalogue.solution_of(*match.line)).second) borrow(*source, *match.line, match.distance);
    }
  }
}

void Query::add_stored() {
  if (sources_[0] == nullptr) return;
  for (const IndexLine* line : sources_[0]->catalogue.distinct_solutions()) borrow(*sources_[0], *line, max_distance);
}

void Query::reprice_builtin() {
  for (Option& option : options_) {
    Solution twin = option.solution;
    twin.general = General::no;
    if (option.kind != Option::builtin || twin.producers == 0 || std::ranges::any_of(twin.loaders, packs)) continue;
    if (const std::optional<Prediction> prediction = predict(canonical_, twin, modest_, target_))
      option.score = option.prediction.us = std::max(option.score, prediction->us);
  }
  std::ranges::stable_sort(options_, {}, &Option::score);
}

void Query::add_search() {
  reprice_builtin();
  for (const Candidate& candidate : rank_candidates(canonical_, conditions_, target_)) {
    Solution solution = parse_solution(candidate.solution);
    // Without built-in kernels, the plain one is all that needs no compiling.
    const double saved_us = solution.family == Family::plain && !reach_.builtin ? worthwhile_gain_us : 0;
    const double score = (candidate.predicted_us - saved_us) * penalty_at(max_distance);
    add({Option::generated, std::move(solution), {candidate.predicted_us, candidate.workspace_bytes}, score});
  }
}

bool Query::is_settled() const {
  constexpr double tolerated_slowdown = 1.05;  // of a neighbour's solution, against what its measurement suggests
  if (options_.empty()) return false;
  const Option& best = options_[0];
  if (best.kind == Option::builtin) return best.prediction.us <= launch_us;
  return best.source == sources_[0] && best.distance <= close_distance &&
         best.prediction.us <= tolerated_slowdown * rescaled_us(*best.line, size_);
}

std::optional<Selection> Query::take() {
  for (bool first = true; !options_.empty(); options_.erase(options_.begin()), first = false) {
    const Option& option = options_[0];
    const bool at_hand = option.kind == Option::builtin && canonical_.usual;
    std::optional<Program> program = program_of(option.solution, at_hand);
    if (!program) continue;
    const bool for_want_of_code = !first && option.kind > Option::unfused && reach_.limit != Reach::compiler;
    std::string reason = for_want_of_code ? "none that ranks higher can run without compiling" : reason_for(option);
    return Selection{text_of(option), std::move(reason), option.prediction.us, at_hand, std::move(*program)};
  }
  return std::nullopt;
}

std::string Query::obstacles() const {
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

std::optional<Selection> Query::revived(std::optional<Selection> known) const {
  std::optional<Program> program = known ? program_of(parse_solution(known->solution), known->builtin) : std::nullopt;
  if (!program) return std::nullopt;
  known->program = std::move(*program);
  return known;
}

std::optional<Program> Query::program_of(const Solution& solution, bool at_hand) const {
  Program program;
  if (!make_program(canonical_, solution, conditions_, target_, program).empty()) return std::nullopt;
  if (!at_hand && reach_.limit != Reach::compiler && !reach_.available(program)) return std::nullopt;
  return program;
}

std::vector<RankedCandidate> Query::ranked() const {
  std::vector<RankedCandidate> ranked;
  std::set<std::string> seen;
  for (const Option& option : options_) {
    const std::optional<Prediction> prediction =
        option.kind <= Option::unfused ? predict(canonical_, option.solution, conditions_, target_) : option.prediction;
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

void Query::add(Option&& option) {
  options_.insert(std::ranges::upper_bound(options_, option.score, {}, &Option::score), std::move(option));
}

void Query::add_entries(Option::Kind kind, const Contraction& canonical) {
  for (const Source* source : sources_) {
    if (source == nullptr) continue;
    const std::string key = exact_key(canonical, problem_.compute);
    for (const IndexLine* line : source->catalogue.exact(size_of(canonical), key, conditions_.expect_beta)) {
      if (const Solution* solution = source->catalogue.solution_of(*line))
        add({kind, *solution, {}, -std::numeric_limits<double>::infinity(), source, line});
    }
  }
}

void Query::borrow(const Source& source, const IndexLine& line, float distance) {
  const Solution* const tuned = source.catalogue.solution_of(line);
  if (tuned == nullptr) return;
  Solution solution = *tuned;
  for (const int split : std::set{tuned->split, adapted_split(canonical_, *tuned, line.size.outputs(), target_)}) {
    solution.split = split;
    if (const std::optional<Prediction> prediction = predict(canonical_, solution, modest_, target_))
      add({Option::borrowed, solution, *prediction, prediction->us * penalty_at(distance), &source, &line, distance});
  }
}

std::string Query::text_of(const Option& option) {
  return option.kind <= Option::unfused ? std::string(option.line->solution) : to_string(option.solution);
}

std::string Query::origin_of(const Option& option) {
  if (option.line == nullptr) return option.kind == Option::builtin ? "the built-in set" : "the generator";
  if (option.kind == Option::exact) return option.source->name;
  if (option.kind == Option::unfused) return option.source->name + ", without the epilogue";
  const Size& size = option.line->size;
  return fmt::format("{}x{}x{}x{} in {}", size.m, size.n, size.k, size.batch, option.source->name);
}

std::string Query::reason_for(const Option& option) {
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

}  // namespace gemmsmith
