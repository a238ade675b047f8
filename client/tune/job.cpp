#include "client/tune/job.hpp"

#include <algorithm>
#include <utility>

#include "client/harness/geometry.hpp"

namespace gemmsmith::tune {
namespace {

using Kind = Request::Kind;
using State = Compilers::State;

// Device time for each solution. A screening only has to find the few within `close_ratio`; a final tells 1% apart.
constexpr double screening_ms = 3;
constexpr double final_ms = 30;
constexpr double hurried_final_ms = 12;  // for a job that had no time to climb

// A challenger's time over the default choice's.
constexpr double clear_win = 0.99;  // above this the default stays
constexpr double sure_win = 0.94;   // below this there is no rematch
constexpr double sound_win = 1.02;  // in place of `clear_win`, if only the default has a flaw

/// What a solution's place in a screening costs the device: loading and capturing it, and so many calls at least.
constexpr double place_s = 0.007;
constexpr double calls_in_screening = 6;

constexpr int fewest_in_screening = 3;  // fewer would not repay running the anchors again
constexpr int most_in_screening = 24;   // more are better chosen once these have been timed
constexpr int planned_screenings = 3;   // a climb gains more from several small screenings than from one large one
constexpr std::size_t entrants_per_straggler = 4;  // a screening starts without its slowest quarter to compile
constexpr std::size_t most_borrowed = 6;           // other problems' winners must not crowd out this one's candidates
constexpr int most_crashes = 16;                   // beyond this the device is at fault, not the solutions

// How much longer than its solutions are predicted to take a step may be, before it is taken to have hung.
constexpr double slack_of_a_race = 100;          // a race calls each solution some tens of times
constexpr double slack_of_a_validation = 5000;   // the reference is computed in a wider type, without tensor cores
constexpr double timeouts_in_a_validation = 12;  // filling and checking gigabytes takes long, whatever the kernel

/// Every solution has this kernel for a zero alpha, so its flaws tell none apart.
bool is_plain(const Unit& unit) { return unit.kernel.name.starts_with("plain"); }

}  // namespace

Conditions conditions_of(const client::Case& the_case, i64 workspace_limit_bytes) {
  Conditions conditions{.workspace_limit_bytes = workspace_limit_bytes, .expect_beta = the_case.beta != 0.0};
  for (const Operand operand : all_tensors) {
    conditions.alignment_bytes[operand] = static_cast<int>(harness::alignment_of(the_case, operand));
  }
  return conditions;
}

Job::Job(Commons& commons, const client::Case& the_case, std::size_t problem, double term_s, double share)
    : commons_(commons),
      problem_(the_case.problem),
      conditions_(conditions_of(the_case, commons.settings.workspace_limit_bytes)),
      start_s_(now_s()),
      term_s_(term_s),
      share_(share),
      ranked_(rank_candidates(problem_, conditions_, commons.device.target)),
      climb_(seeds(),
             [this](const std::string& solution) {
               return within_limits(variations(problem_, conditions_, commons_.device.target, solution));
             }),
      request_{.problem = problem},
      result_{.problem = problem} {
  if (std::ranges::any_of(problem_.extents, [](const auto& index) { return index.second == 0; })) {
    finish(Result::Status::skipped, "there is nothing to multiply");
  } else if (commons.device.is_timed) {
    ask(Kind::choose, {});
  } else {
    next_final();
  }
}

std::optional<Candidate> Job::assessed(const std::string& solution) const {
  return assess(problem_, conditions_, commons_.device.target, solution);
}

std::vector<Variation> Job::within_limits(const std::vector<Variation>& offers) const {
  std::vector<Variation> allowed;
  for (const auto& [candidate, parameter] : offers) {
    for (const std::string& solution : commons_.settings.limits.conform(candidate.solution)) {
      const std::optional<Candidate> conformed = solution == candidate.solution ? candidate : assessed(solution);
      if (conformed) allowed.push_back({*conformed, parameter});
    }
  }
  return allowed;
}

std::vector<Candidate> Job::seeds() const {
  const Limits& limits = commons_.settings.limits;
  std::vector<Variation> offers;
  offers.reserve(ranked_.size());
  for (const Candidate& candidate : ranked_) offers.push_back({candidate});
  // The built-in set has routes that the search lacks.
  const Contraction canonical = canonical_form(problem_, conditions_);
  if (canonical.usual && commons_.device.is_timed && !offers.empty()) {
    const Solution builtin =
        builtin_choices(canonical, with_modest_workspace(conditions_, canonical), commons_.device.target, false)
            .front()
            .solution;
    const std::optional<Candidate> candidate =
        builtin.general == General::no ? std::nullopt : assessed(to_string(builtin));
    if (candidate) offers.insert(offers.begin() + 1, {*candidate});
  }
  std::vector<Variation> allowed = within_limits(offers);
  // A limit such as another tile may need further changes, which the variations make.
  for (auto candidate = ranked_.begin(); allowed.empty() && candidate != ranked_.end(); ++candidate) {
    allowed = within_limits(variations(problem_, conditions_, commons_.device.target, candidate->solution));
  }

  std::vector<Candidate> borrowed;
  for (const std::string& winner : commons_.winners) {
    const std::optional<Candidate> candidate = limits.allow(winner) ? assessed(winner) : std::nullopt;
    if (candidate) borrowed.push_back(*candidate);
  }
  std::ranges::stable_sort(borrowed, {}, &Candidate::predicted_us);
  borrowed.resize(std::min(borrowed.size(), most_borrowed));

  std::vector<Candidate> seeds(allowed.size());
  std::ranges::transform(allowed, seeds.begin(), &Variation::candidate);
  if (!limits.empty()) std::ranges::stable_sort(seeds, {}, &Candidate::predicted_us);
  seeds.insert(seeds.end(), borrowed.begin(), borrowed.end());
  return seeds;
}

const std::vector<Unit>& Job::units_of(const std::string& solution) {
  const auto [place, is_new] = units_.try_emplace(solution);
  if (!is_new) return place->second;
  try {
    Program program = generate(problem_, conditions_, commons_.device.target, solution);
    for (std::vector<Launch>* launches : {&program.launches, &program.zero_alpha}) {
      for (Launch& launch : *launches) place->second.emplace_back(std::move(launch.kernel));
    }
  } catch (const Error&) {
    place->second.clear();  // the profiler meets the same refusal, and reports it as the solution's fault
  }
  return place->second;
}

/// That of the kernel that is furthest behind.
State Job::state_of(const std::string& solution) {
  State state = State::compiled;
  for (const Unit& unit : units_of(solution)) {
    if (commons_.compilers.state_of(unit) == State::failed) return State::failed;
    state = std::min(state, commons_.compilers.state_of(unit));
  }
  return state;
}

bool Job::is_essential(const std::string& solution) const {
  return request_.kind != Kind::screening || solution == result_.reference.solution ||
         solution == result_.untuned.solution;
}

bool Job::is_out(const std::string& solution) const { return !climb_.entrants().at(solution).fault.empty(); }

void Job::ask(Kind kind, const std::vector<std::string>& solutions, double budget_ms) {
  request_.kind = kind;
  request_.budget_ms = budget_ms;
  request_.solutions.clear();
  for (const std::string& solution : solutions) {
    if (solution.empty() || std::ranges::count(request_.solutions, solution) > 0) continue;
    request_.solutions.push_back(solution);
    units_of(solution);
  }
  waiting_since_s_ = now_s();
}

std::vector<const Unit*> Job::wanted(bool essential) const {
  std::vector<const Unit*> units;
  if (done_) return units;
  for (const std::string& solution : request_.solutions) {
    if (is_essential(solution) != essential) continue;
    for (const Unit& unit : units_.at(solution)) units.push_back(&unit);
  }
  return units;
}

bool Job::prepare() {
  if (done_) return false;
  if (request_.kind == Kind::choose) return true;

  const bool overdue = overrun_s() > 0;
  std::vector<std::string> late;
  bool all_started = true, any_started = false;  // of those
  for (const std::string& solution : request_.solutions) {
    if (const auto ban = commons_.banned.find(solution); ban != commons_.banned.end())
      disqualify(solution, ban->second);
    for (const Unit& unit : units_of(solution)) {
      const State state = commons_.compilers.state_of(unit);
      if (state == State::failed) disqualify(solution, commons_.compilers.failure_of(unit));
      if (state == State::compiled && !commons_.compilers.flaw_of(unit).empty() && !is_plain(unit))
        climb_.note_flaw(solution, commons_.compilers.flaw_of(unit));
    }
    if (is_out(solution) || state_of(solution) == State::compiled) continue;
    if (is_essential(solution)) return false;
    all_started = all_started && state_of(solution) == State::started;
    any_started = any_started || state_of(solution) == State::started;
    late.push_back(solution);
  }
  // The few that are slowest to compile would keep the other cores idle. They may join a later screening.
  const bool stragglers = all_started && late.size() * entrants_per_straggler <= request_.solutions.size();
  if (!stragglers && (!overdue || any_started)) return false;
  std::erase_if(request_.solutions, [&](const std::string& solution) {
    return is_out(solution) || std::ranges::count(late, solution) > 0;
  });
  for (const std::string& solution : late) climb_.withdraw(solution);

  const auto is_news = [&](const std::string& solution) {
    const Entrant& entrant = climb_.entrants().at(solution);
    return entrant.eligible && (request_.kind != Kind::screening || !entrant.score_us);
  };
  if (std::ranges::any_of(request_.solutions, is_news)) return true;
  take_readings({});
  return prepare();
}

double Job::patience_s() const {
  if (!commons_.device.is_timed) return std::numeric_limits<double>::infinity();  // the emulator reports deadlocks
  double predicted_s = 0;
  for (const std::string& solution : request_.solutions) {
    predicted_s = std::max(predicted_s, climb_.entrants().at(solution).candidate.predicted_us / 1e6);
  }
  const double timeout_s = commons_.settings.timeout_s;
  return request_.kind == Kind::validate ? timeouts_in_a_validation * timeout_s + slack_of_a_validation * predicted_s
                                         : timeout_s + slack_of_a_race * predicted_s;
}

void Job::take(const Reply& reply) {
  switch (reply.kind) {
    case Reply::Kind::readings: return take_readings(reply.readings);
    case Reply::Kind::refusal: return finish(Result::Status::skipped, reply.cause);
    case Reply::Kind::crash: return take_crash(reply);
  }
}

/// The request stands, and `prepare` takes the culprit out of it.
void Job::take_crash(const Reply& reply) {
  if (reply.culprit.empty()) {
    request_.solo_first = true;
  } else {
    commons_.banned.emplace(reply.culprit, reply.cause);
  }
  if (++crashes_ == most_crashes) finish(Result::Status::failed, "the device failed again and again: " + reply.cause);
}

void Job::take_readings(const std::vector<Reading>& readings) {
  if (request_.kind == Kind::choose) return start_climb(readings.front().solution);

  std::map<std::string, double> times_us;
  for (const Reading& reading : readings) {
    if (reading.fault.empty()) times_us[reading.solution] = reading.time_us;
    if (!reading.fault.empty()) disqualify(reading.solution, reading.fault);
    any_wrong_ |= reading.wrong;
  }
  if (request_.kind == Kind::screening) {
    climb_.record_screening(times_us);
    return next_screening({});
  }
  if (request_.kind == Kind::final) return take_final(times_us);
  if (times_us.empty()) return next_validation();
  result_.winner.solution = times_us.begin()->first;
  finish(Result::Status::tuned);
}

void Job::take_final(const std::map<std::string, double>& times_us) {
  const bool was_rematch = std::exchange(is_rematch_, false);
  const std::string& holder = result_.untuned.solution;
  const auto entrant = [&](const std::string& solution) -> const Entrant& { return climb_.entrants().at(solution); };
  const auto counted_us = [&](const std::string& solution) {
    if (solution != holder) return times_us.at(solution) * entrant(solution).handicap();
    return times_us.at(holder) * (entrant(holder).flaw.empty() ? clear_win : sound_win);
  };
  final_times_us_ = times_us;
  podium_.clear();
  for (const auto& [solution, time_us] : times_us) {
    if (entrant(solution).eligible) podium_.push_back(solution);
  }
  std::ranges::stable_sort(podium_, {}, counted_us);

  if (!was_rematch && std::ranges::count(podium_, holder) > 0 && podium_.front() != holder &&
      times_us.at(podium_.front()) > sure_win * times_us.at(holder)) {
    is_rematch_ = true;
    return ask(Kind::final, {podium_.front(), holder, result_.reference.solution}, request_.budget_ms);
  }
  // The reference and the untuned choice may have run only to be compared with: others that are left may be faster.
  const std::vector<std::string> finalists = climb_.finalists();
  while (!was_rematch && !podium_.empty() && std::ranges::count(finalists, podium_.back()) == 0) podium_.pop_back();
  next_validation();
}

void Job::start_climb(const std::string& untuned) {
  const auto enter = [&](const Candidate& candidate, Timed& role) {
    climb_.enter(candidate, commons_.settings.limits.allow(candidate.solution));
    role.solution = candidate.solution;
  };
  enter(ranked_.front(), result_.reference);
  if (const auto candidate = untuned.empty() ? std::nullopt : assessed(untuned)) enter(*candidate, result_.untuned);
  next_screening({result_.reference.solution, result_.untuned.solution});
}

void Job::next_screening(std::vector<std::string> field) {
  const bool is_first = !field.empty();
  if (!is_first && (overrun_s() > 0 || crashes_ >= most_crashes / 2)) return next_final();

  const Compilers& compilers = commons_.compilers;
  const double screening_s = term_s_ * share_ / planned_screenings;
  const double entrant_s = place_s + calls_in_screening * ranked_.front().predicted_us / 1e6;
  const auto affordable = [](double count, int most) {
    return static_cast<int>(std::clamp<double>(count, fewest_in_screening, most));
  };
  const i64 unused = commons_.settings.max_solutions - std::ssize(climb_.entrants());
  // A screening lasts as long as its slowest compilation. Once the leaders have been varied, that is too long for the
  // last few solutions of the allowance.
  if (screenings_++ >= 2 && unused <= compilers.count() / 2) return next_final();
  const std::vector<std::string> picked = climb_.pick(
      {.entrants = static_cast<int>(std::min<i64>(unused, affordable(screening_s / entrant_s, most_in_screening))),
       // In the first screening the reference takes a compiler too. With few cores, 8 still give a choice.
       .uncompiled =
           affordable(screening_s * compilers.count() / compilers.typical_s(), std::max(compilers.count(), 8)) -
           (is_first ? 1 : 0),
       .is_compiled = [&](const std::string& solution) { return state_of(solution) != State::untouched; }});
  if (!is_first && picked.empty()) return next_final();

  for (const std::vector<std::string>& more : {climb_.anchors(), picked}) {
    field.insert(field.end(), more.begin(), more.end());
  }
  ask(Kind::screening, field, screening_ms);
}

void Job::next_final() {
  std::vector<std::string> field = climb_.finalists();
  if (field.empty() && latest_fault_.empty())
    return finish(Result::Status::excluded, "no solution is within the limits");
  if (field.empty()) {
    return finish(any_wrong_ ? Result::Status::wrong : Result::Status::failed, "no solution works: " + latest_fault_);
  }
  if (!commons_.device.is_timed) return ask(Kind::validate, {field.front()});
  field.insert(field.end(), {result_.reference.solution, result_.untuned.solution});
  ask(Kind::final, field, term_s_ > 0 ? final_ms : hurried_final_ms);
}

void Job::next_validation() {
  if (podium_.empty()) return next_final();
  ask(Kind::validate, {podium_.front()});
  podium_.pop_front();
}

void Job::disqualify(const std::string& solution, const std::string& fault) {
  if (is_out(solution)) return;
  climb_.disqualify(solution, fault);
  latest_fault_ = solution + ": " + fault;
}

void Job::finish(Result::Status status, const std::string& reason) {
  done_ = true;
  result_.status = status;
  result_.reason = reason;
  result_.seconds = now_s() - start_s_;
}

Result Job::result() const {
  Result result = result_;
  for (Timed* role : {&result.winner, &result.reference, &result.untuned}) {
    const auto time = final_times_us_.find(role->solution);
    if (time != final_times_us_.end() && !is_out(role->solution)) role->time_us = time->second;
  }
  for (auto [solution, entrant] : climb_.entrants()) {
    if (!entrant.fault.empty() || !entrant.flaw.empty()) entrant.score_us.reset();
    result.entrants.push_back(std::move(entrant));
  }
  return result;
}

}  // namespace gemmsmith::tune
