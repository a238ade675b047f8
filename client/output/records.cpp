#include "client/output/records.hpp"

#include <algorithm>
#include <functional>

#include "client/output/case_json.hpp"
#include "client/output/case_text.hpp"
#include "client/tune/card.hpp"
#include "runtime/library/build.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith::client {
namespace {

using Json = Records::Json;

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json if_timed(double us) { return us > 0 ? Json(us) : Json(); }

void add_problem(const Case& item, Json& record) {
  if (const std::string operation = operation_of(item.problem); !operation.empty()) record["operation"] = operation;
  record["problem"] = case_json(item);
}

Json solution_json(const Result& result, const SolutionResult& each, harness::Status status,
                   const std::string& reason) {
  const auto time_us = status == harness::Status::passed ? each.outcome.time_us : std::nullopt;
  const Rates rates = rates_of(result, time_us);
  const bool gave_result = each.outcome.status != harness::Status::skipped && !each.outcome.error_kind;
  Json json;
  json["status"] = name_of(status);
  if (!reason.empty()) json["reason"] = reason;
  json["solution"] = each.outcome.solution;
  json["time_us"] = or_null(time_us);
  json["predicted_us"] = or_null(each.predicted_us);
  json["tflops"] = or_null(rates.tflops);
  json["gb_per_s"] = or_null(rates.gigabytes_per_s);
  json["ratio"] = or_null(rates.ratio);
  json["error"] = gave_result ? Json(each.outcome.error) : Json();
  json["workspace_bytes"] = each.outcome.workspace_bytes;
  return json;
}

Json result_json(const Result& result, bool with_candidates) {
  Json json;
  json["name"] = result.item->name;
  json.update(solution_json(result, result.chosen(), result.status, result.reason));
  json["baseline"] = result.baseline.name.empty() ? Json() : Json(result.baseline.name);
  json["baseline_us"] = or_null(result.baseline.time_us);
  if (!result.baseline.reason.empty()) json["baseline_reason"] = result.baseline.reason;
  add_problem(*result.item, json);
  if (!with_candidates) return json;
  for (const SolutionResult& each : result.solutions) {
    json["candidates"].push_back(solution_json(result, each, each.outcome.status, each.outcome.reason));
  }
  return json;
}

Json summary_json(const Summary& summary) {
  Json json{{"passed", summary.passed}, {"failed", summary.failed}, {"skipped", summary.skipped}};
  if (summary.compared > 0) {
    json["geomean_ratio"] = summary.mean_ratio;
    json["min_ratio"] = summary.least_ratio;
  }
  return json;
}

Json tuning_json(const Case& item, const tune::Result& result) {
  constexpr std::array statuses{"tuned", "skipped", "skipped", "failed", "failed"};
  Json json{{"name", item.name}, {"status", statuses[static_cast<int>(result.status)]}};
  if (!result.reason.empty()) json["reason"] = result.reason;
  json["solution"] = result.winner.solution;
  json["time_us"] = if_timed(result.winner.time_us);
  const Rates rates = rates_of(item, result.winner.time_us);
  json["tflops"] = or_null(rates.tflops);
  json["gb_per_s"] = or_null(rates.gigabytes_per_s);
  json["untuned"] = result.untuned.solution;
  json["untuned_us"] = if_timed(result.untuned.time_us);
  json["reference"] = result.reference.solution;
  json["reference_us"] = if_timed(result.reference.time_us);
  json["elapsed_s"] = result.seconds;
  add_problem(item, json);
  json["candidates"] = Json::array();
  for (const tune::Entrant& entrant : result.entrants) {
    Json& candidate = json["candidates"].emplace_back(Json{{"solution", entrant.candidate.solution},
                                                           {"time_us", or_null(entrant.score_us)},
                                                           {"predicted_us", entrant.candidate.predicted_us},
                                                           {"workspace_bytes", entrant.candidate.workspace_bytes}});
    if (!entrant.flaw.empty()) candidate["reason"] = entrant.flaw;
    if (!entrant.fault.empty()) candidate["reason"] = entrant.fault;
  }
  return json;
}

Json explanation_json(const Case& item, const api::Explanation& explanation) {
  const gemmsmith_explanation_info& info = explanation.info();
  Json json{{"name", item.name},        {"canonical_form", info.canonical_form},   {"solution", info.solution},
            {"reason", info.reason},    {"workspace_bytes", info.workspace_bytes}, {"candidates", Json::array()},
            {"launches", Json::array()}};
  for (const gemmsmith_candidate& candidate : explanation.candidates()) {
    json["candidates"].push_back({{"solution", candidate.solution},
                                  {"predicted_us", candidate.predicted_us},
                                  {"workspace_bytes", candidate.workspace_bytes},
                                  {"origin", candidate.origin},
                                  {"measured_us", if_timed(candidate.measured_us)}});
  }
  for (const gemmsmith_launch& launch : explanation.launches()) {
    json["launches"].push_back({{"kernel", launch.kernel},
                                {"blocks", launch.blocks},
                                {"threads", launch.threads},
                                {"cluster", launch.cluster},
                                {"shared_bytes", launch.shared_bytes}});
  }
  return json;
}

Json component_json(const gemmsmith_component& component) {
  return {{"kind", component.kind == GEMMSMITH_COMPONENT_DEVICE ? "device" : "compiler"},
          {"name", component.name},
          {"available", component.available != 0},
          {"detail", component.detail}};
}

Json entry_json(const LibraryEntry& entry) {
  return {{"platform", entry.platform},
          {"model", entry.model},
          {"problem", problem_text(entry.problem, entry.conditions)},
          {"solution", entry.solution},
          {"time_us", if_timed(entry.time_us)},
          {"reference", entry.reference},
          {"reference_us", if_timed(entry.reference_us)}};
}

}  // namespace

void write_cases(const Destinations& destinations, const std::vector<Case>& cases) {
  Records{
      .size = cases.size(),
      .at = [&](std::size_t i) { return case_json(cases[i]); },
      .csv_columns = {"name",     "contraction",    "sizes",         "types.a",         "types.b",      "types.c",
                      "types.d",  "types.compute",  "a.strides",     "a.offset",        "a.conj",       "b.strides",
                      "b.offset", "b.conj",         "c.strides",     "c.offset",        "d.strides",    "d.offset",
                      "alpha",    "beta",           "in_place",      "count",           "bias",         "activation",
                      "scales",   "device_scalars", "pointer_batch", "epilogue",        "tensors",      "gate",
                      "ragged",   "gather",         "members",       "device_pointers", "block_scales", "zeros",
                      "triangle", "triangular",     "sparse",        "windows"}}
      .write(destinations);
}

void write_results(const Destinations& destinations, const RunRecord& run) {
  Json versions{{"gemmsmith", gemmsmith_version()}};
  for (const gemmsmith_component& component : run.components) {
    if (component.available != 0 && component.kind == GEMMSMITH_COMPONENT_COMPILER) {
      versions[component.name] = component.detail;
    }
  }
  const gemmsmith_device_info& info = run.handle.device();
  const Json device = tune::card_json(harness::target_of(run.handle), Json{{"name", info.name},
                                                                           {"model", info.model},
                                                                           {"is_gpu", info.is_gpu != 0},
                                                                           {"memory_bytes", info.memory_bytes}});
  Records{.format = "gemmsmith run",
          .head = {{"device", device},
                   {"versions", versions},
                   {"complete", run.complete},
                   {"summary", summary_json(summarise(run.results))}},
          .size = run.results.size(),
          .at = [&run](std::size_t i) { return result_json(run.results[i], run.with_candidates); },
          .csv_columns = {"name", "status", "solution", "time_us", "predicted_us", "tflops", "gb_per_s", "error",
                          "workspace_bytes", "baseline", "baseline_us", "ratio", "reason"}}
      .write(destinations);
}

void write_tunings(const Destinations& destinations, const TuningRecord& run) {
  const Json device = tune::card_json(run.device.target, Json{{"name", run.device.name}, {"model", run.device.model}});
  // In the spec's order, as `run` writes its records: a report pairs problems of one name by their order.
  std::vector<std::reference_wrapper<const tune::Result>> results(run.results.begin(), run.results.end());
  std::ranges::sort(results, {}, &tune::Result::problem);
  Records{.format = "gemmsmith tune",
          .head = {{"device", device}, {"versions", {{"gemmsmith", gemmsmith_version()}}}},
          .size = results.size(),
          .at = [&](std::size_t i) { return tuning_json(run.cases[results[i].get().problem], results[i]); },
          .csv_columns = {"name", "status", "solution", "time_us", "untuned", "untuned_us", "reference", "reference_us",
                          "elapsed_s", "reason"}}
      .write(destinations);
}

void write_explanations(const Destinations& destinations, const std::vector<Case>& cases,
                        const std::vector<api::Explanation>& explanations) {
  Records{.format = "gemmsmith explain",
          .size = explanations.size(),
          .at = [&](std::size_t i) { return explanation_json(cases[i], explanations[i]); },
          .csv_columns = {"name", "solution", "workspace_bytes", "reason"}}
      .write(destinations);
}

void write_library(const Destinations& destinations, const Library& library, const BuildReport& built) {
  const std::vector<const LibraryEntry*> entries = library.entries();
  Records{.format = "gemmsmith library",
          .head = {{"summary",
                    {{"code_objects", built.kernels}, {"compiled", built.compiled}, {"code_bytes", built.bytes}}}},
          .list_key = "entries",
          .size = entries.size(),
          .at = [&](std::size_t i) { return entry_json(*entries[i]); },
          .csv_columns = {"platform", "model", "problem", "solution", "time_us", "reference", "reference_us"}}
      .write(destinations);
}

void write_components(const Destinations& destinations, std::span<const gemmsmith_component> components) {
  Records{.format = "gemmsmith devices",
          .list_key = "components",
          .size = components.size(),
          .at = [&](std::size_t i) { return component_json(components[i]); },
          .csv_columns = {"kind", "name", "available", "detail"}}
      .write(destinations);
}

}  // namespace gemmsmith::client
