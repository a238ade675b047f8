// A kernel costs a hundred times more to compile than to check, so problems are drawn in groups. Each group's leader
// brings a solution and new kernels, until there is no room for more. The others are of its form and have its solution,
// and join only if they need no further kernel. Built-in kernels cost nothing, so each problem on them has a form of
// its own.
#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "generator/families/presum.hpp"
#include "generator/generator.hpp"
#include "generator/model/view.hpp"
#include "generator/support/parallel.hpp"
#include "tests/kernels/covering.hpp"
#include "tests/kernels/traits.hpp"
#include "tests/stress/coverage.hpp"
#include "tests/stress/operation_form.hpp"

namespace gemmsmith::stress {
namespace {

// One problem must cost the GPU no more than a few milliseconds.
constexpr i64 max_operand_bytes = i64{128} << 20;
constexpr i64 max_workspace_bytes = i64{128} << 20;
constexpr double max_predicted_us = 2000;

/// The plain kernel takes types as arguments, so it can afford every mix of them, but only at small sizes.
constexpr double max_plain_products = 0x1p20;
constexpr std::size_t max_plain_cohort = 10;

/// Random solutions are mostly refused.
constexpr int solution_attempts = 300;
constexpr int follower_attempts = 4;

constexpr std::array general_families{"direct", "wgmma", "mma", "fma"};

struct Draft {
  Sample sample;
  std::vector<tune::Unit> units;
};

struct Cohort {
  Dice dice;
  std::function<std::string(Dice&, Idle)> problem;  // draws the keys of one
  std::string solution;
  Origin origin = Origin::forced;
  std::vector<Sample> samples;
};

template <class AnyForm>
auto problems_of(AnyForm form) {
  return [form = std::move(form)](Dice& dice, Idle idle) { return form.problem(dice, idle); };
}

struct Leader {
  Cohort cohort;
  std::optional<Draft> draft;
};

/// A problem with all that is needed to try solutions on it.
struct Subject {
  explicit Subject(std::string from) : keys(std::move(from)), item(case_of(keys)), stated(item) {}

  std::string keys;
  client::Case item;
  Stated stated;
};

OperationKind operation_kind(std::size_t number) { return static_cast<OperationKind>(number % operation_kinds); }

template <class Item>
const Item& one_of(Dice& dice, const std::vector<Item>& items) {
  return items[dice.below(items.size())];
}

class Drawer {
 public:
  Drawer(const Options& options, const tune::DeviceFacts& device)
      : draw_{options, device}, target_(device.target), chooser_(device) {
    draw_.has_builtin = chooser_.has_builtin();
    if (!draw_.has_builtin) return;
    for (const Kernel& kernel : builtin_kernels(target_for(target_.arch))) builtin_.insert(tune::Unit(kernel).id);
  }

  Draw draw() && {
    const Options& options = draw_.options;
    const std::size_t problems = options.problems;
    lead(std::min(all_mixes().size(), problems / 10), options.kernels, &Drawer::plain_leader);
    lead(problems / 100, options.kernels, &Drawer::plain_operation_leader);
    if (draw_.has_builtin) lead(problems / 5, 0, &Drawer::builtin_leader);
    const std::size_t plain_cohorts = cohorts_.size();
    lead(covering_set().size(), options.kernels / 8, &Drawer::covering_leader);
    const std::size_t fixed_cohorts = cohorts_.size();
    lead(options.kernels / 40, options.kernels, &Drawer::rare_leader);
    lead(std::min<std::size_t>(basic_mixes().size() * all_families.size(), options.kernels / 8), options.kernels,
         &Drawer::typed_leader);
    lead(options.kernels / 6, std::min<std::size_t>(draw_.kernels.size() + options.kernels / 4, options.kernels),
         &Drawer::operation_leader);
    for (std::size_t before = 0; before < draw_.kernels.size() + 1 && has_room();) {
      before = draw_.kernels.size() + 1;
      lead((options.kernels - draw_.kernels.size()) / 2 + 4, options.kernels, &Drawer::random_leader);
    }

    follow(plain_cohorts, fixed_cohorts, std::min(2 * (fixed_cohorts - plain_cohorts), problems - count()));
    for (int round = 0; round < 100 && count() < problems; ++round) {
      follow(fixed_cohorts < cohorts_.size() ? fixed_cohorts : 0, cohorts_.size(), problems - count());
    }
    for (std::size_t i = 0; i < cohorts_.size(); ++i) {
      for (Sample& sample : cohorts_[i].samples) draw_.samples.emplace_back(std::move(sample)).group = i;
    }
    return std::move(draw_);
  }

 private:
  [[nodiscard]] std::size_t count() const {
    std::size_t all = 0;
    for (const Cohort& cohort : cohorts_) all += cohort.samples.size();
    return all;
  }

  [[nodiscard]] bool has_room() const {
    return std::ssize(draw_.kernels) < draw_.options.kernels && std::ssize(cohorts_) < draw_.options.problems;
  }

  /// Draws leaders side by side, and admits them in order while there are at most `kernel_limit` kernels.
  void lead(std::size_t wanted, std::size_t kernel_limit, void (Drawer::*make)(std::size_t, Leader&) const) {
    std::vector<Leader> leaders;
    while (leaders.size() < wanted) leaders.push_back({{Dice(draw_.options.seed << 32 ^ u64{0x9E3779B1} * ++serial_)}});
    parallel_for(wanted, draw_.options.jobs, [&](std::size_t i) { (this->*make)(i, leaders[i]); });

    for (auto& [cohort, draft] : leaders) {
      if (!draft || std::ssize(cohorts_) == draw_.options.problems) continue;
      const std::size_t added = new_kernels(draft->units);
      if (added > 0 && draw_.kernels.size() + added > kernel_limit) continue;
      for (const tune::Unit& unit : draft->units) {
        if (places_.try_emplace(unit.id, draw_.kernels.size()).second) draw_.kernels.push_back(unit);
      }
      cohort.solution = draft->sample.solution;
      enrol(std::move(*draft), cohort);
      cohorts_.push_back(std::move(cohort));
    }
  }

  /// Tries for `wanted` more problems, spread over a range of the cohorts.
  void follow(std::size_t first, std::size_t end, std::size_t wanted) {
    const std::size_t cohorts = end - first;
    const std::size_t turn = ++serial_ * 977;  // so that the remainder goes to others each time
    parallel_for(cohorts, draw_.options.jobs, [&](std::size_t i) {
      const std::size_t share = wanted / cohorts + ((i + turn) % cohorts < wanted % cohorts ? 1 : 0);
      for (std::size_t j = 0; j < share; ++j) add_follower(cohorts_[first + i]);
    });
  }

  void add_follower(Cohort& cohort) const {
    if (cohort.solution == "plain" && cohort.samples.size() >= max_plain_cohort) return;
    Dice& dice = cohort.dice;
    for (int attempt = 0; attempt < follower_attempts; ++attempt) {
      const Idle idle = attempt == 0 ? Idle::allowed : Idle::never;
      const Subject subject(cohort.problem(dice, idle));
      // The leader's solution need not be the library's choice here, and asking for that costs a search.
      const Origin origin = is_forced(cohort.origin) ? cohort.origin : Origin::forced;
      std::optional<Draft> draft = try_draft(subject, cohort.solution, origin, true);
      if (draft && cohort.origin == Origin::choice && cohort.samples.size() == 1) {
        if (std::optional<Draft> own = try_draft(subject, "", Origin::choice, true)) draft = own;
      }
      if (draft) return enrol(std::move(*draft), cohort);
    }
  }

  void enrol(Draft draft, Cohort& cohort) const {
    for (const tune::Unit& unit : draft.units) draft.sample.kernels.push_back(places_.at(unit.id));
    cohort.samples.push_back(std::move(draft.sample));
  }

  [[nodiscard]] std::size_t new_kernels(const std::vector<tune::Unit>& units) const {
    return std::ranges::count_if(units, [&](const tune::Unit& unit) { return !places_.contains(unit.id); });
  }

  void plain_leader(std::size_t number, Leader& leader) const {
    Cohort& cohort = leader.cohort;
    const Mix mix = number < all_mixes().size() && draw_.options.problems >= 10 * std::ssize(all_mixes())
                        ? all_mixes()[number]
                        : random_mix(cohort.dice);
    for (int attempt = 0; attempt < 100 && !leader.draft; ++attempt) {
      cohort.problem = problems_of(Form(cohort.dice, mix, std::min(draw_.options.max_products, max_plain_products)));
      try_as_it_is("plain", Origin::forced, leader);
    }
  }

  void plain_operation_leader(std::size_t number, Leader& leader) const {
    const double max_products = std::min(draw_.options.max_products, max_plain_products);
    leader.cohort.problem = problems_of(OperationForm(leader.cohort.dice, operation_kind(number), max_products));
    try_as_it_is("plain", Origin::forced, leader);
  }

  /// The choice in the mode `builtin`, or one of those that it is preferred to, which reach more of the set.
  void builtin_leader(std::size_t number, Leader& leader) const {
    Dice& dice = leader.cohort.dice;
    if (number % 4 == 0) {
      leader.cohort.problem = problems_of(OperationForm(dice, operation_kind(number / 4), draw_.options.max_products));
    } else {
      leader.cohort.problem = problems_of(Form(dice, random_mix(dice), draw_.options.max_products));
    }
    number % 4 == 3 ? try_general("", leader) : try_as_it_is("", Origin::builtin, leader);
  }

  /// General kernels, presums and splits, which the search seldom proposes.
  void rare_leader(std::size_t number, Leader& leader) const {
    Dice& dice = leader.cohort.dice;
    for (int attempt = 0; attempt < 100 && !leader.draft; ++attempt) {
      if (number % 3 == 0) {
        const bool is_wide = number % 2 == 0 || !target_.has_wgmma;
        const Type type = is_wide ? dice.pick({Type::f64, Type::c128}) : dice.pick({Type::f32, Type::c64});
        try_leader({{type, type, type, type}, Compute::split}, Origin::forced,
                   is_wide ? Family::modular : Family::halves, leader);
      } else {
        leader.cohort.problem = problems_of(Form(dice, random_mix(dice), draw_.options.max_products));
        number % 3 == 1 ? try_general(general_families[number / 3 % general_families.size()], leader)
                        : try_presum(leader);
      }
    }
  }

  void covering_leader(std::size_t number, Leader& leader) const {
    Cohort& cohort = leader.cohort;
    std::string keys = covering_set()[number].problem;
    std::ranges::replace(keys, '\n', ' ');
    const Subject subject(keys);
    cohort.problem = [keys, input = subject.item.problem.tensors[operand_a].type](Dice& dice, Idle idle) {
      return keys + random_scalars(dice, input, idle);
    };
    leader.draft = try_draft(subject, covering_set()[number].solution, Origin::forced, false);
  }

  /// Each type in each family, which chance alone might miss.
  void typed_leader(std::size_t number, Leader& leader) const {
    const Mix mix = basic_mixes()[number / all_families.size()];
    const Family family = all_families[number % all_families.size()];
    if (family == Family::plain || !supports(target_, family, mix)) return;
    for (int attempt = 0; attempt < 100 && !leader.draft; ++attempt) try_leader(mix, Origin::forced, family, leader);
  }

  void operation_leader(std::size_t number, Leader& leader) const {
    Dice& dice = leader.cohort.dice;
    const Origin origin =
        dice.pick({Origin::choice, Origin::candidate, Origin::candidate, Origin::variation, Origin::forced});
    for (int attempt = 0; attempt < 10 && !leader.draft; ++attempt) {
      const OperationForm form(dice, operation_kind(number), draw_.options.max_products);
      const Family family = form.random_family(dice);
      leader.cohort.problem = problems_of(form);
      // Only tiles and direct kernels are drawn at random.
      try_solution(origin == Origin::forced && family > Family::fma ? Origin::variation : origin, family, leader);
    }
  }

  void random_leader(std::size_t /*number*/, Leader& leader) const {
    Dice& dice = leader.cohort.dice;
    const Mix mix = random_mix(dice);
    const Origin origin = dice.pick({Origin::choice, Origin::candidate, Origin::variation, Origin::forced});
    const Family family = dice.pick({Family::direct, Family::wgmma, Family::wgmma, Family::mma, Family::fma});
    if (origin != Origin::forced || supports(target_, family, mix)) try_leader(mix, origin, family, leader);
  }

  void try_leader(const Mix& mix, Origin origin, Family family, Leader& leader) const {
    leader.cohort.problem = problems_of(Form(leader.cohort.dice, mix, draw_.options.max_products));
    try_solution(origin, family, leader);
  }

  void try_as_it_is(const std::string& solution, Origin origin, Leader& leader) const {
    Cohort& cohort = leader.cohort;
    cohort.origin = origin;
    leader.draft = try_draft(Subject(cohort.problem(cohort.dice, Idle::never)), solution, origin, false);
  }

  void try_general(std::string_view family, Leader& leader) const {
    Cohort& cohort = leader.cohort;
    const Subject subject(cohort.problem(cohort.dice, Idle::never));
    const auto ranked = builtin_candidates(subject.stated.problem, subject.stated.conditions, target_, /*all=*/true);
    const std::string& solution = one_of(cohort.dice, ranked).candidate.solution;
    if (solution != "plain" && solution.starts_with(family))
      leader.draft = try_draft(subject, solution, cohort.origin, false);
  }

  void try_presum(Leader& leader) const {
    Cohort& cohort = leader.cohort;
    const Subject subject(cohort.problem(cohort.dice, Idle::never));
    const Contraction canonical = canonical_form(subject.stated.problem, subject.stated.conditions);
    if (!gains_by_presums(canonical)) return;
    const std::vector<Candidate> candidates = presummed_candidates(canonical, subject.stated.conditions, target_);
    cohort.origin = Origin::candidate;
    if (candidates.empty()) return;
    leader.draft = try_draft(subject, one_of(cohort.dice, candidates).solution, cohort.origin, false);
  }

  void try_solution(Origin origin, Family family, Leader& leader) const {
    if (origin == Origin::choice) return try_as_it_is("", origin, leader);
    Cohort& cohort = leader.cohort;
    const Subject subject(cohort.problem(cohort.dice, Idle::never));
    cohort.origin = origin;
    for (int attempt = origin == Origin::forced ? solution_attempts : 1; attempt > 0 && !leader.draft; --attempt) {
      const std::string solution = origin == Origin::forced ? any_solution(cohort.dice, subject, family)
                                                            : proposed_solution(cohort.dice, subject, origin, family);
      if (solution == "plain") return;
      leader.draft = try_draft(subject, solution, origin, false);
    }
  }

  static std::string any_solution(Dice& dice, const Subject& subject, Family family) {
    if (family == Family::direct) return random_direct_solution(dice, subject.item);
    if (family == Family::halves) return "halves";
    if (family == Family::modular) return dice.pick({"modular", "modular", "modular,panels=2", "modular,panels=4"});
    while (true) {
      std::string solution = random_tiled_solution(dice, subject.item);
      if (solution.starts_with(name_of(family))) return solution;
    }
  }

  /// A candidate or a variation of one: of that family, where there is one.
  std::string proposed_solution(Dice& dice, const Subject& subject, Origin origin, Family family) const {
    const auto& [problem, conditions] = subject.stated;
    std::vector<std::string> wanted, tiled;
    for (const Candidate& candidate : rank_candidates(problem, conditions, target_)) {
      if (candidate.solution.starts_with(name_of(family))) wanted.push_back(candidate.solution);
      if (is_tiled(candidate.solution)) tiled.push_back(candidate.solution);
    }
    if (wanted.empty() && tiled.empty()) return "plain";
    std::string solution = one_of(dice, wanted.empty() ? tiled : wanted);
    for (int steps = origin == Origin::variation ? dice.pick({1, 2}) : 0; steps > 0; --steps) {
      const std::vector<Variation> neighbours = variations(problem, conditions, target_, solution);
      if (!neighbours.empty()) solution = one_of(dice, neighbours).candidate.solution;
    }
    return solution;
  }

  /// Nothing if the solution refuses the problem, if it would take too long, or if a follower or the mode `builtin`
  /// needs a new kernel. `forced` is for the origins that force one.
  [[nodiscard]] std::optional<Draft> try_draft(const Subject& subject, const std::string& forced, Origin origin,
                                               bool follows) const {
    const client::Case& item = subject.item;
    const Problem& problem = item.problem;
    const auto& [stated, conditions] = subject.stated;
    const std::optional<Choice> choice = chooser_.choose(stated, options_for(item, {"", forced, origin}));
    if (!choice || (origin == Origin::builtin && choice->jit != Jit::builtin)) return std::nullopt;
    const std::string& solution = choice->solution;
    const Program& program = choice->program;

    Draft draft{{{subject.keys, solution, origin}}};
    for (const Kernel* kernel : kernels_of(program)) {
      tune::Unit unit(*kernel);
      if (origin != Origin::builtin && !builtin_.contains(unit.id)) draft.units.push_back(std::move(unit));
    }
    if (follows && new_kernels(draft.units) > 0) return std::nullopt;

    Sample& sample = draft.sample;
    sample.products = 1;
    sample.mix.compute = problem.compute;
    sample.workspace_bytes = program.workspace_bytes;
    for (const auto& [label, extent] : problem.extents) sample.products *= static_cast<double>(extent);
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      sample.mix.types[operand] = problem.tensors[operand].type;
      sample.operand_bytes += span_of(problem, operand).size() * bytes_of(problem.tensors[operand].type);
    }
    if (sample.operand_bytes > max_operand_bytes || sample.workspace_bytes > max_workspace_bytes) return std::nullopt;
    if (sample.products > max_plain_products) {
      const std::optional<Candidate> assessed = assess(stated, conditions, target_, solution);
      if (!assessed || assessed->predicted_us > max_predicted_us) return std::nullopt;
    }

    // With nothing to multiply, only the plain kernel runs, whatever the solution.
    const bool multiplies = sample.products > 0 && (item.alpha != 0.0 || problem.device_scalars);
    const Solution parsed = parse_solution(multiplies ? solution : "plain");
    sample.family = parsed.family;
    Evidence evidence{item, parsed, program, target_, origin, multiplies && item.alpha != 0.0};
    if (evidence.multiplies && parsed.family != Family::plain) {
      evidence.traits = traits_of({.problem = stated}, solution, conditions, target_);
    }
    sample.marks = marks_of(evidence);
    return draft;
  }

  Draw draw_;
  Target target_;
  Chooser chooser_;
  std::unordered_set<std::size_t> builtin_;  // the numbers of the built-in set's kernels
  std::vector<Cohort> cohorts_;
  std::unordered_map<std::size_t, std::size_t> places_;  // of the kernels, by their numbers
  u64 serial_ = 0;
};

}  // namespace

Samples Draw::all() const {
  Samples pointers(samples.size());
  std::ranges::transform(samples, pointers.begin(), [](const Sample& sample) { return &sample; });
  return pointers;
}

Draw draw_problems(const Options& options, const tune::DeviceFacts& device) { return Drawer(options, device).draw(); }

}  // namespace gemmsmith::stress
