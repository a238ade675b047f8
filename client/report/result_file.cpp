#include "client/report/result_file.hpp"

#include <nlohmann/json.hpp>

#include "client/output/record_writer.hpp"
#include "client/text.hpp"
#include "client/text_file.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::client {
namespace {

using Json = nlohmann::json;

constexpr std::string_view tuning_format = "gemmsmith tune";

/// An object of the file, whose fields are checked as they are taken. One that is missing reads as null or empty.
class Fields {
 public:
  Fields(const Json& object, std::string place) : object_(object), place_(std::move(place)) {
    if (!object.is_object() && !object.is_null()) fail(std::string("expected an object, found ") + object.type_name());
  }

  [[noreturn]] void fail(const std::string& cause) const { refuse_at(place_, printable(cause)); }

  [[nodiscard]] const Json& any(const std::string& key) const {
    static const Json null;
    const auto found = object_.find(key);
    return found == object_.end() ? null : *found;
  }

  [[nodiscard]] Fields object(const std::string& key) const { return {any(key), place_ + ": " + key}; }

  [[nodiscard]] std::string text(const std::string& key) const {
    const Json& value = expect(key, any(key).is_string(), "text");
    return value.is_null() ? "" : value.get<std::string>();
  }

  [[nodiscard]] Json amount(const std::string& key) const {
    return expect(key, any(key).is_number() && any(key).get<double>() >= 0, "a number that is not negative");
  }

  [[nodiscard]] bool is_false(const std::string& key) const {
    const Json& value = expect(key, any(key).is_boolean(), "true or false");
    return value.is_boolean() && !value.get<bool>();
  }

  /// All the fields, each taken by `take`.
  template <typename Value>
  [[nodiscard]] Json each(Value (Fields::*take)(const std::string&) const) const {
    Json taken = Json::object();
    for (const auto& field : object_.items()) taken[field.key()] = (this->*take)(field.key());
    return taken;
  }

 private:
  [[nodiscard]] const Json& expect(const std::string& key, bool holds, const std::string& what) const {
    if (!holds && !any(key).is_null()) fail(in_quotes(key) + " must be " + what);
    return any(key);
  }

  const Json& object_;
  std::string place_;
};

Json parse(const std::string& path, const std::string& place) {
  constexpr std::size_t limit_bytes = std::size_t{1} << 28;  // a browser opens little more
  std::string text;
  for (TextFile file(path, place); !file.ended();) {
    text += file.read();
    if (file.bytes_read() > limit_bytes) refuse_at(place, "is larger than the limit of 256 MiB");
  }
  if (contains(text, undecodable)) refuse_at(place, "is not text");
  if (text.empty()) refuse_at(place, "is empty");
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[its code] what and where; last read: any amount of the file"
    const std::string_view cause = message.substr(0, message.find("; last read")).substr(message.find("] ") + 2, 200);
    refuse_at(place, "is not the JSON that 'gemmsmith run --json' or 'tune --json' writes: " + printable(cause));
  }
}

/// Of the peers that race.py may have timed, the baseline is the one nearest to what a user would call instead.
void add_baseline(Json& shown, const Fields& record) {
  constexpr std::array<std::pair<const char*, const char*>, 4> peers{
      {{"blas", "torch.baddbmm"}, {"einsum", "torch.einsum"}, {"gemm", "a packed GEMM"}, {"copy", "a copy"}}};
  shown["baseline"] = record.text("baseline");
  shown["baseline_us"] = record.amount("baseline_us");
  for (const auto& [key, name] : peers) {
    const Json time_us = record.object("peer_us").amount(key);
    if (time_us.is_null()) continue;
    shown["baseline"] = name;
    shown["baseline_us"] = time_us;
    break;
  }
}

Json shown_problem(const Fields& record, bool on_gpu, bool is_tuning) {
  std::string status = record.text("status");
  if (is_tuning && status == "tuned") status = "passed";  // a winner has been validated
  if (status.empty()) record.fail("has no 'status'; if this is a spec, 'gemmsmith run SPEC --json FILE' gives results");
  if (status != "passed" && status != "failed" && status != "skipped") {
    record.fail("'status' must be passed, failed or skipped, not " + in_quotes(status));
  }
  const Fields problem = record.object("problem");
  Json shown{{"name", record.text("name")},
             {"status", status},
             {"reason", record.text("reason")},
             {"solution", record.text("solution")},
             {"error", record.amount("error")},
             {"operation", record.text("operation")},
             {"contraction", problem.text("contraction")},
             {"sizes", problem.object("sizes").each(&Fields::amount)},
             {"types", problem.object("types").each(&Fields::text)}};
  if (on_gpu && status == "passed") {
    for (const char* key : {"time_us", "tflops", "gb_per_s"}) shown[key] = record.amount(key);
    if (is_tuning) {
      shown.update({{"baseline", "the default choice"}, {"baseline_us", record.amount("untuned_us")}});
    } else {
      add_baseline(shown, record);
    }
  }
  return shown;
}

/// Files from race.py name no format.
void check_format(const Fields& file) {
  const std::string format = file.text("format");
  if (!format.empty() && format != "gemmsmith run" && format != tuning_format) {
    file.fail("has the format " + in_quotes(format) + ", not that of 'gemmsmith run --json' or 'tune --json'");
  }
  if (const Json version = file.amount("format_version"); !version.is_null() && version > format_version) {
    file.fail("its format is version " + version.dump() + ", newer than the version " + std::to_string(format_version) +
              " that this gemmsmith reads");
  }
}

}  // namespace

std::string read_result_file(const std::string& path) {
  const std::string place = path == "-" ? "standard input" : path;
  const Json json = parse(path, place);
  const Fields file(json, place);
  check_format(file);
  const Json& records = file.any("problems");
  if (!records.is_array()) file.fail("has no list of 'problems', so 'gemmsmith run --json' did not write it");

  const bool is_tuning = file.text("format") == tuning_format;
  const Fields device = file.object("device");
  const bool on_gpu = is_tuning ? !device.text("name").starts_with("host") : !device.is_false("is_gpu");
  Json shown{{"path", place},
             {"device", device.text("model")},
             {"on_gpu", on_gpu},
             {"complete", !file.is_false("complete")},
             {"versions", file.object("versions").each(&Fields::text)},
             {"problems", Json::array()}};
  for (std::size_t i = 0; i < records.size(); ++i) {
    shown["problems"].push_back(
        shown_problem({records[i], place + ": problem " + std::to_string(i + 1)}, on_gpu, is_tuning));
  }
  return shown.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace gemmsmith::client
