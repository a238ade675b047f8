#include "client/fit/measurements.hpp"

#include <fstream>
#include <memory>
#include <nlohmann/json.hpp>

#include "client/spec/reader.hpp"
#include "client/tune/card.hpp"
#include "client/tune/job.hpp"
#include "generator/families/direct/direct.hpp"
#include "generator/families/tiled/tiled.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::fit {
namespace {

using Json = nlohmann::ordered_json;

bool is_held_back(const Contraction& canonical) {
  constexpr u64 scrambler = 0x9e3779b97f4a7c15;
  const u64 key = static_cast<u64>(canonical.outputs()) * scrambler + static_cast<u64>(canonical.extent(Group::k));
  return (key * scrambler >> 32) % 5 == 0;
}

/// Null if the solution cannot run. A plan or a tiling costs far more than its price, so it is made once.
std::function<double()> predictor(const std::shared_ptr<const Setting>& setting, const Solution& solution) {
  const auto& [canonical, conditions, target] = *setting;
  if (!predict(canonical, solution, conditions, target)) return nullptr;
  if (solution.family == Family::direct && solution.split == 1) {
    const auto plan = std::make_shared<DirectPlan>();
    if (!make_direct_plan(canonical, kernels::DirectRole::multiply, solution, *plan).empty()) return nullptr;
    return [setting, plan] { return predict_direct_us(*plan, setting->target); };
  }
  if (solution.family == Family::plain || solution.family == Family::direct) {
    return [setting, solution] {
      return predict(setting->canonical, solution, setting->conditions, setting->target).value_or(Prediction{}).us;
    };
  }
  const auto tiling = std::make_shared<Tiling>();
  if (!make_tiling(arrange_modes(canonical, solution), solution, target, *tiling).empty()) return nullptr;
  return [setting, tiling] { return predict_tiled_us(*tiling, setting->conditions, setting->target); };
}

void read_race(const Json& record, const Target& target, const std::string& path, Readings& readings) {
  const Json spec{{"problems", Json::array({record.at("problem")})}};
  const client::Case item = client::parse_spec(spec.dump(), path).at(0);
  const Conditions conditions = tune::conditions_of(item);
  const auto setting = std::make_shared<Setting>(Setting{canonical_form(item.problem, conditions), conditions, target});

  Race race{.name = item.name, .held_back = is_held_back(setting->canonical), .setting = setting};
  for (const Json& candidate : record.value("candidates", Json::array())) {
    if (!candidate.at("time_us").is_number() || candidate.at("time_us") <= 0) continue;
    Measurement measurement{.solution = candidate.at("solution"), .time_us = candidate.at("time_us")};
    try {
      const Solution solution = parse_solution(measurement.solution);
      measurement.family = solution.family;
      if (solution.presum || solution.apart) continue;  // its time is that of several problems
      if (solution.general != General::no) {
        race.general.push_back(std::move(measurement));
        continue;
      }
      measurement.predict_us = predictor(setting, solution);
    } catch (const Error&) {
      measurement.predict_us = nullptr;
    }
    if (measurement.predict_us) {
      race.measurements.push_back(std::move(measurement));
    } else {
      ++readings.unusable;
    }
  }
  if (!race.measurements.empty() || !race.general.empty()) readings.races.push_back(std::move(race));
}

}  // namespace

void read_races(const std::string& path, Readings& readings) {
  std::ifstream in(path);
  if (!in) refuse("cannot read " + path);
  try {
    const Json file = Json::parse(in);
    Target target = tune::card_in(file.at("device"));
    if (readings.arch.empty()) *readings.costs = *target.costs;
    if (!readings.arch.empty() && readings.arch != target.arch) {
      refuse(path + " was measured on " + target.arch + " and the files before it on " + readings.arch +
             ": fit each by itself");
    }
    readings.arch = target.arch;
    target.costs = readings.costs;
    for (const Json& record : file.at("problems")) read_race(record, target, path, readings);
  } catch (const Json::exception& error) {
    refuse(path + " is not what 'gemmsmith tune --json' writes: " + error.what());
  }
}

}  // namespace gemmsmith::fit
