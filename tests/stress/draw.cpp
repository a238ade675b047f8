// A kernel costs a hundred times more to compile than to check, so problems are drawn in groups. Each group's leader
// brings a solution and new kernels, until there is no room for more. The others are of its form and have its solution,
// and join only if they need no further kernel.
#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>

#include "client/harness/geometry.hpp"
#include "generator/generator.hpp"
#include "generator/model/view.hpp"
#include "generator/support/parallel.hpp"
#include "runtime/library/index.hpp"
#include "runtime/library/library.hpp"
#include "runtime/select/selector.hpp"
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

Conditions harness_conditions(const client::Case& item) {
  Conditions conditions{.expect_beta = item.beta != 0.0};
  for (const Operand operand : all_tensors) {
    conditions.alignment_bytes[operand] = static_cast<int>(harness::alignment_of(item, operand));
  }
  return conditions;
}

template <class Item>
const Item& one_of(Dice& dice, const std::vector<Item>& items) {
  return items[dice.below(items.size())];
}

class Drawer {
 public:
  Drawer(const Options& options, const tune::DeviceFacts& device)
      : draw_{options, device},
        target_(device.target),
        selector_({target_, platform_of(target_.arch, device.is_gpu), device.model}, "", shipped_table()) {}

  Draw draw() && {
    const Options& options = draw_.options;
    const std::size_t problems = options.problems;
    lead(std::min(all_mixes().size(), problems / 10), options.kernels, &Drawer::plain_leader);
    const std::size_t plain_cohorts = cohorts_.size();
    lead(covering_set().size(), options.kernels / 8, &Drawer::covering_leader);
    const std::size_t fixed_cohorts = cohorts_.size();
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
      if (draw_.kernels.size() + new_kernels(draft->units) > kernel_limit) continue;
      for (const tune::Unit& unit : draft->units) {
        if (places_.try_emplace(unit.id, draw_.kernels.size()).second) draw_.kernels.push_back(unit);
      }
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
      const std::string keys = cohort.problem(dice, idle);
      const client::Case item = case_of(keys);
      // The leader's solution need not be the library's choice here, and asking for that costs a search.
      const bool is_choice = cohort.origin == Origin::choice;
      std::optional<Draft> draft =
          try_draft(keys, item, cohort.solution, is_choice ? Origin::forced : cohort.origin, true);
      if (draft && is_choice && cohort.samples.size() == 1) {
        if (std::optional<Draft> own = try_draft(keys, item, choice_for(item), Origin::choice, true)) draft = own;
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
    cohort.solution = "plain";
    const Mix mix = number < all_mixes().size() && draw_.options.problems >= 10 * std::ssize(all_mixes())
                        ? all_mixes()[number]
                        : random_mix(cohort.dice);
    for (int attempt = 0; attempt < 100 && !leader.draft; ++attempt) {
      cohort.problem = problems_of(Form(cohort.dice, mix, std::min(draw_.options.max_products, max_plain_products)));
      const std::string keys = cohort.problem(cohort.dice, Idle::never);
      leader.draft = try_draft(keys, case_of(keys), cohort.solution, cohort.origin, false);
    }
  }

  void covering_leader(std::size_t number, Leader& leader) const {
    Cohort& cohort = leader.cohort;
    std::string keys = covering_set()[number].problem;
    std::ranges::replace(keys, '\n', ' ');
    const client::Case item = case_of(keys);
    cohort.problem = [keys, input = item.problem.tensors[operand_a].type](Dice& dice, Idle idle) {
      return keys + random_scalars(dice, input, idle);
    };
    cohort.solution = covering_set()[number].solution;
    leader.draft = try_draft(keys, item, cohort.solution, cohort.origin, false);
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
    // Never the library's choice, which for these depends on whether it has built-in kernels.
    const Origin origin = dice.pick({Origin::candidate, Origin::candidate, Origin::variation, Origin::forced});
    for (int attempt = 0; attempt < 10 && !leader.draft; ++attempt) {
      const OperationForm form(dice, static_cast<OperationKind>(number % operation_kinds), draw_.options.max_products);
      const Family family = form.random_family(dice);
      leader.cohort.problem = problems_of(form);
      // Only tiles are drawn at random.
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

  void try_solution(Origin origin, Family family, Leader& leader) const {
    Cohort& cohort = leader.cohort;
    Dice& dice = cohort.dice;
    const std::string keys = cohort.problem(dice, Idle::never);
    const client::Case item = case_of(keys);
    cohort.origin = origin;
    for (int attempt = origin == Origin::forced ? solution_attempts : 1; attempt > 0 && !leader.draft; --attempt) {
      cohort.solution = random_solution(dice, item, origin, family);
      if (cohort.solution == "plain" && origin != Origin::choice) return;
      leader.draft = try_draft(keys, item, cohort.solution, cohort.origin, false);
    }
  }

  /// Of that family, where there is one.
  std::string random_solution(Dice& dice, const client::Case& item, Origin origin, Family family) const {
    const auto is_wanted = [&](const std::string& solution) { return solution.starts_with(name_of(family)); };
    if (origin == Origin::choice) return choice_for(item);
    if (origin == Origin::forced && family == Family::direct) return random_direct_solution(dice, item);
    while (origin == Origin::forced) {
      if (std::string solution = random_tiled_solution(dice, item); is_wanted(solution)) return solution;
    }

    const Conditions conditions = harness_conditions(item);
    std::vector<std::string> wanted, tiled;
    for (const Candidate& candidate : rank_candidates(item.problem, conditions, target_)) {
      if (is_wanted(candidate.solution)) wanted.push_back(candidate.solution);
      if (is_tiled(candidate.solution)) tiled.push_back(candidate.solution);
    }
    if (wanted.empty() && tiled.empty()) return "plain";
    std::string solution = one_of(dice, wanted.empty() ? tiled : wanted);
    for (int steps = origin == Origin::variation ? dice.pick({1, 2}) : 0; steps > 0; --steps) {
      const std::vector<Variation> neighbours = variations(item.problem, conditions, target_, solution);
      if (!neighbours.empty()) solution = one_of(dice, neighbours).candidate.solution;
    }
    return solution;
  }

  [[nodiscard]] std::string choice_for(const client::Case& item) const {
    return selector_.select(item.problem, harness_conditions(item)).solution;
  }

  /// Nothing if the solution refuses the problem, if it would take too long, or if a follower needs a new kernel.
  [[nodiscard]] std::optional<Draft> try_draft(const std::string& keys, const client::Case& item,
                                               const std::string& solution, Origin origin, bool follows) const {
    const Problem& problem = item.problem;
    const Conditions conditions = harness_conditions(item);
    Program program;
    try {
      program = generate(problem, conditions, target_, solution);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported && error.kind() != ErrorKind::invalid_argument) throw;
      return std::nullopt;
    }

    Draft draft{{.keys = keys, .forced = origin == Origin::choice ? "" : solution, .products = 1}};
    for (const std::vector<Launch>* launches : {&program.launches, &program.zero_alpha}) {
      for (const Launch& launch : *launches) draft.units.emplace_back(launch.kernel);
    }
    if (follows && new_kernels(draft.units) > 0) return std::nullopt;

    Sample& sample = draft.sample;
    sample.mix.compute = problem.compute;
    sample.workspace_bytes = program.workspace_bytes;
    for (const auto& [label, extent] : problem.extents) sample.products *= static_cast<double>(extent);
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      sample.mix.types[operand] = problem.tensors[operand].type;
      sample.operand_bytes += span_of(problem, operand).size() * bytes_of(problem.tensors[operand].type);
    }
    if (sample.operand_bytes > max_operand_bytes || sample.workspace_bytes > max_workspace_bytes) return std::nullopt;
    if (sample.products > max_plain_products) {
      const std::optional<Candidate> assessed = assess(problem, conditions, target_, solution);
      if (!assessed || assessed->predicted_us > max_predicted_us) return std::nullopt;
    }

    // With nothing to multiply, only the plain kernel runs, whatever the solution.
    const bool multiplies = sample.products > 0 && (item.alpha != 0.0 || problem.device_scalars);
    const Solution parsed = parse_solution(multiplies ? solution : "plain");
    sample.family = parsed.family;
    Evidence evidence{item, parsed, program, target_, origin, multiplies && item.alpha != 0.0};
    if (evidence.multiplies && parsed.family != Family::plain) {
      evidence.traits = traits_of(item, solution, conditions, target_);
    }
    sample.marks = marks_of(evidence);
    return draft;
  }

  Draw draw_;
  Target target_;
  Selector selector_;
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
