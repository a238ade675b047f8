#include "client/harness/evaluation.hpp"

#include <algorithm>

#include "client/harness/peers.hpp"
#include "client/harness/race.hpp"
#include "client/harness/validator.hpp"

namespace gemmsmith::harness {
namespace {

constexpr double screening_share_of_budget = 1.0 / 6;  // the vendor has a dozen offers, which then cost two budgets

void record(Outcome& outcome, Status status, const Error& error) {
  outcome.status = status;
  outcome.reason = error.what();
  outcome.error_kind = error.kind();
}

/// A crash on a GPU ruins its context for good, and then nothing more can be learnt.
void require_live_device(Testbed& testbed, const std::string& culprit, const Error& error) {
  try {
    testbed.synchronize();
  } catch (const Error&) {
    throw Error(ErrorKind::device_failure, culprit + " broke the device: " + error.what());
  }
}

class Run {
 public:
  Run(const Evaluation& evaluation, const std::vector<Planned>& entrants)
      : evaluation_(evaluation), testbed_(evaluation.testbed) {
    report_.outcomes.resize(entrants.size());
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      Outcome& outcome = report_.outcomes[i];
      if (const std::optional<Error>& failure = entrants[i].failure) {
        const bool skipped = is_refusal(failure->kind()) || failure->kind() == ErrorKind::out_of_memory;
        record(outcome, skipped ? Status::skipped : Status::failed, *failure);
        continue;
      }
      const Contender& contender = *entrants[i].contender;
      outcome = {.solution = contender.name, .status = Status::passed, .workspace_bytes = contender.workspace_bytes};
      standing_.push_back({&contender, &outcome});
    }
  }

  Report finish() && {
    validate(Fill::integers);
    validate(Fill::random);
    const std::string obstacle = evaluation_.settings.timing ? time() : "nothing is timed";
    if (evaluation_.settings.baseline && !obstacle.empty()) report_.baseline.reason = obstacle;
    return std::move(report_);
  }

 private:
  struct Entry {
    const Contender* contender;
    Outcome* outcome;
  };

  void validate(Fill fill) {
    if (standing_.empty()) return;
    try {
      validator_.emplace(testbed_, evaluation_.the_case, fill, evaluation_.settings.seed);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory && error.kind() != ErrorKind::unsupported) throw;
      for (const Entry& entry : standing_) {
        record(*entry.outcome, Status::skipped, error);
        if (is_refusal(error.kind())) entry.outcome->error_kind.reset();  // or it would count as the solution's
      }
      standing_.clear();
    }
    for (const Entry& entry : standing_) judge(*entry.contender, *entry.outcome, rigour_for(fill));
    std::erase_if(standing_, [](const Entry& entry) { return entry.outcome->status != Status::passed; });
  }

  [[nodiscard]] Rigour rigour_for(Fill fill) const {
    const std::string_view arch = evaluation_.device.arch == nullptr ? "" : evaluation_.device.arch;
    const Type input = factor_type(evaluation_.the_case.problem);
    // The matrix cores of gfx90a take subnormal factors for zero, and random f16 data has some.
    if (arch == "gfx90a" && input == Type::f16 && fill == Fill::random) return Rigour::flushing;
    // RDNA's WMMA and dot products err even where every partial sum is a small integer. The emulator's do not.
    const bool is_rdna = evaluation_.device.is_gpu != 0 && (arch.starts_with("gfx11") || arch.starts_with("gfx12"));
    return is_rdna && (input == Type::f16 || input == Type::bf16) ? Rigour::drifting : Rigour::full;
  }

  void judge(const Contender& contender, Outcome& outcome, Rigour rigour) {
    try {
      const Verdict verdict = validator_->judge(contender, rigour);
      outcome.status = verdict.passed() ? Status::passed : Status::failed;
      outcome.reason = verdict.fault;
      outcome.error = std::max(outcome.error, verdict.error);
    } catch (const Error& error) {
      require_live_device(testbed_, contender.name, error);
      record(outcome, error.kind() == ErrorKind::out_of_memory ? Status::skipped : Status::failed, error);
    }
  }

  /// Says why there was no race, if there was none.
  std::string time() {
    if (testbed_.stopwatch() == nullptr) return "the host device is not timed";
    if (standing_.empty()) return "no solution passed";
    if (!Usage(evaluation_.the_case).used[operand_d]) return "there is nothing to compute";

    std::vector<Contender> field;
    i64 workspace_bytes = evaluation_.settings.baseline ? vendor_workspace_bytes : 0;
    for (const Entry& entry : standing_) {
      field.push_back(*entry.contender);
      workspace_bytes = std::max(workspace_bytes, entry.contender->workspace_bytes);
    }
    try {
      sets_.emplace(testbed_, evaluation_.device, evaluation_.the_case, workspace_bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      return error.what();
    }
    const std::optional<Contender> baseline = evaluation_.settings.baseline ? pick_baseline() : std::nullopt;
    if (baseline) field.push_back(*baseline);

    const std::vector<Timing> timings =
        race(*testbed_.stopwatch(), sets_->calls(), field, evaluation_.settings.budget_ms);
    for (std::size_t i = 0; i < standing_.size(); ++i) {
      Outcome& outcome = *standing_[i].outcome;
      outcome.time_us = timings[i].time_us;
      if (!outcome.time_us) {
        record(outcome, Status::failed, Error(ErrorKind::device_failure, "not captured: " + timings[i].failure));
      }
    }
    if (baseline) report_.baseline = {baseline->name, timings.back().time_us, timings.back().failure};
    return "";
  }

  /// The vendor's best at the first peer of the case that it can run.
  std::optional<Contender> pick_baseline() {
    std::string obstacle;
    for (const Peer& peer : peers_of(evaluation_.the_case)) {
      try {
        Contender best = screen(peer);
        const std::string notes = peer.difference + (peer.difference.empty() || best.capturable ? "" : ", ") +
                                  (best.capturable ? "" : "both without graphs");
        if (!notes.empty()) best.name += " (" + notes + ")";
        return best;
      } catch (const Error& error) {
        require_live_device(testbed_, "the baseline", error);
        if (obstacle.empty()) obstacle = error.what();
      }
    }
    report_.baseline.reason = obstacle;
    return std::nullopt;
  }

  /// The winner's time there is dropped: the best of many noisy times is too good. Throws why there is none.
  Contender screen(const Peer& peer) {
    std::vector<Contender> offers = evaluation_.vendor().contenders(testbed_, peer.the_case);
    const bool is_same = peer.difference.empty();
    if (!is_same) peer_sets_.emplace(testbed_, evaluation_.device, peer.the_case, vendor_workspace_bytes);
    const std::vector<Call>& calls = (is_same ? sets_ : peer_sets_)->calls();

    // Calls outside a graph let each load its code and study its operands, or refuse.
    std::string obstacle = "the vendor offers nothing";
    std::erase_if(offers, [&](const Contender& offer) {
      try {
        for (const Call& call : calls) offer.run(call);
        testbed_.synchronize();
        return false;
      } catch (const Error& error) {
        require_live_device(testbed_, offer.name, error);
        obstacle = error.what();
        return true;
      }
    });
    const double budget_ms = screening_share_of_budget * evaluation_.settings.budget_ms;
    std::vector<Timing> screening = race(*testbed_.stopwatch(), calls, offers, budget_ms);
    while (!screening.empty()) {
      const auto best =
          std::ranges::min_element(screening, {}, [](const Timing& t) { return t.time_us.value_or(infinity()); });
      const auto offer = offers.begin() + (best - screening.begin());
      std::string fault = best->failure;
      if (best->time_us && is_same && offer->judged) fault = validator_->judge(*offer, Rigour::loose).fault;
      if (fault.empty()) return is_same ? *offer : on_peer_sets(*offer);
      obstacle = offer->name + ": " + fault;
      screening.erase(best);
      offers.erase(offer);
    }
    throw Error(ErrorKind::unsupported, obstacle);
  }

  /// Goes round the peer's sets, whatever it is given.
  [[nodiscard]] Contender on_peer_sets(Contender offer) const {
    offer.run = [run = offer.run, &calls = peer_sets_->calls(), turn = std::size_t{0}](const Call& /*call*/) mutable {
      run(calls[turn++ % calls.size()]);
    };
    return offer;
  }

  const Evaluation& evaluation_;
  Testbed& testbed_;
  Report report_;
  std::vector<Entry> standing_;         // those that have passed so far
  std::optional<Validator> validator_;  // the latest, since a large one takes most of the memory
  std::optional<BufferSets> sets_;
  std::optional<BufferSets> peer_sets_;  // for a baseline that runs another case
};

}  // namespace

Report Evaluation::run(const std::vector<Planned>& entrants) const { return Run(*this, entrants).finish(); }

}  // namespace gemmsmith::harness
